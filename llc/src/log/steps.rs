//! Compares the dumps on both sides of each scheduler and allocator.

use compare::Verdict;
use mir::{LineIndex, Span};
use model::diagnostic::{Diagnostic, Severity};
use verifier::Options;

use super::{MirView, Pass, Section};

/// These make spill slots.
const ALLOCATORS: [&str; 4] = ["greedy", "regallocbasic", "regallocfast", "regallocpbqp"];
const REORDERING_OR_RENAMING: [&str; 5] =
    ["machine-scheduler", "post-RA-sched", "postmisched", "virt-reg-rewriter", "virtregrewriter"];
const SLOT_SHARING: &str = "stack-slot-coloring";

/// What the comparisons of one function in one run of llc have to remember.
#[derive(Default)]
pub struct Steps {
    /// A dump does not mark spill slots. They are the stack objects that the first allocator did not start with.
    first_spill_slot: Option<u32>,
}

impl Steps {
    /// The verdict on what `pass` made of `before`, and the errors, with their spans in `after`. `None` unless the pass
    /// is a scheduler or an allocator, and both dumps are whole.
    pub fn compare(
        &mut self,
        pass: &Pass,
        [before, after]: [&Section; 2],
        options: &Options,
    ) -> Option<(Verdict, Vec<Diagnostic>)> {
        let name = pass.argument.as_deref()?;
        let is_compared = ALLOCATORS.contains(&name)
            || REORDERING_OR_RENAMING.contains(&name)
            || (name == SLOT_SHARING && self.first_spill_slot.is_some());
        let is_whole = |section: &Section| section.excerpt.dump.as_ref().is_some_and(|dump| dump.is_complete);
        if !is_compared || !is_whole(before) || !is_whole(after) {
            return None;
        }
        let release = Some(after.release?.number);
        let transcripts = [MirView::of(before, options)?, MirView::of(after, options)?];
        let [old, new] = [transcripts[0].open(options, release).ok()?, transcripts[1].open(options, release).ok()?];
        let [was, now] = [*old.outline.functions.first()?, *new.outline.functions.first()?];
        let syntax = [mir::Function::parse(old.text, was), mir::Function::parse(new.text, now)];
        let mut functions = [old.resolve(&syntax[0], &old.targets[0]), new.resolve(&syntax[1], &new.targets[0])];
        if ALLOCATORS.contains(&name) {
            let locals = functions[0].frame.objects.iter().filter(|object| !object.is_fixed);
            self.first_spill_slot.get_or_insert(locals.map(|object| object.id.saturating_add(1)).max().unwrap_or(0));
        }
        for object in functions.iter_mut().flat_map(|function| &mut function.frame.objects) {
            object.is_spill_slot = !object.is_fixed && self.first_spill_slot.is_some_and(|first| object.id >= first);
        }

        let lines = [before, after].map(|section| LineIndex::of(&section.excerpt.text));
        let old_line = |span: Span| before.excerpt.lines_before + lines[0].line(transcripts[0].origin(span));
        let new_line = |span: Span| after.excerpt.lines_before + lines[1].line(transcripts[1].origin(span));
        let mut found = compare::functions(&functions[0], &functions[1], [&old_line, &new_line]);
        let verdict = Verdict::of(&found);
        // llc knows more about aliasing than a dump shows, so a doubt is no reason to blame a pass.
        found.retain(|it| it.severity() == Severity::Error && options.rules.contains(it.rule));
        for diagnostic in &mut found {
            transcripts[1].map_to_log(diagnostic);
            diagnostic.pass.clone_from(&pass.argument);
        }
        Some((verdict, found))
    }
}
