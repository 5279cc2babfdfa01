//! Compares the dumps on both sides of a pass.

use compare::{Effort, Outcome};
use mir::body::InstructionFlags;
use mir::{LineIndex, Span};
use model::Function;
use self_cell::self_cell;
use verifier::{File, Options};

use super::{MirView, Pass, Section};

/// These make spill slots.
const ALLOCATORS: [&str; 4] = ["greedy", "regallocbasic", "regallocfast", "regallocpbqp"];
const FRAME_LOWERING: [&str; 2] = ["prologepilog", "prolog-epilog"];

/// What a dump does not show of a function's frame, but its history does.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) struct FrameHistory {
    /// Spill slots are the stack objects that the first allocator did not start with.
    first_spill_slot: Option<u32>,
    is_lowered: bool,
}

self_cell!(
    struct Opened {
        owner: MirView,
        #[covariant]
        dependent: File,
    }
);

self_cell!(
    /// A dump as a function. The one after a pass is kept, as it is the one before the next.
    pub(super) struct Parsed {
        owner: (Opened, mir::Function),
        #[covariant]
        dependent: Function,
    }
);

impl Parsed {
    /// `None` unless the section has a whole dump.
    fn of(section: &Section, options: &Options, release: u32) -> Option<Parsed> {
        section.excerpt.dump.as_ref().filter(|dump| dump.is_complete)?;
        let opened = Opened::try_new(MirView::of(section, options)?, |it| it.open(options, Some(release))).ok()?;
        let file = opened.borrow_dependent();
        let syntax = mir::Function::parse(file.text, *file.outline.functions.first()?);
        Some(Parsed::new((opened, syntax), |(opened, syntax)| {
            let file = opened.borrow_dependent();
            file.resolve(syntax, &file.targets[0])
        }))
    }

    fn view(&self) -> &MirView {
        self.borrow_owner().0.borrow_owner()
    }

    fn recall(&mut self, history: FrameHistory) {
        self.with_dependent_mut(|_, function| {
            for object in function.frame.objects.iter_mut().filter(|object| !object.is_fixed) {
                object.is_spill_slot |= history.first_spill_slot.is_some_and(|first| object.id >= first);
            }
            function.frame.saves_are_known |= history.is_lowered;
        });
    }
}

/// The outcome of what `pass` made of `before`, with its spans in `after`. `kept` has the dump before, if that has been
/// parsed, and is left with the one after.
pub(super) fn compare(
    pass: Option<&Pass>,
    [before, after]: [&Section; 2],
    history: &mut FrameHistory,
    kept: &mut Option<Parsed>,
    options: &Options,
) -> Outcome {
    let unproven = |reason: &str| Outcome::unproven(Span::at(0), format_args!("not compared: {reason}"));
    let has_failed = |section: &Section| {
        section.excerpt.dump.as_ref().is_some_and(|it| it.property(&section.excerpt.text, "FailedISel").is_some())
    };
    let earlier = kept.take();
    if has_failed(before) || has_failed(after) {
        return unproven("GlobalISel has given up, and the function is selected afresh");
    }
    let Some(release) = after.release.map(|release| release.number) else {
        return unproven("the dump was not checked");
    };
    let old =
        earlier.filter(|it| it.borrow_dependent().release == release).or_else(|| Parsed::of(before, options, release));
    let (Some(mut old), Some(mut new)) = (old, Parsed::of(after, options, release)) else {
        return unproven("a part of a dump is missing");
    };

    let (name, was) = (pass.and_then(|pass| pass.argument.as_deref()).unwrap_or_default(), old.borrow_dependent());
    // A log may start late, or leave out the passes that changed nothing.
    let has_prologue = |function: &Function| {
        function.properties.no_vregs
            && function
                .instructions()
                .any(|it| it.has_flag(InstructionFlags::FRAME_SETUP) && !it.has(model::Traits::META))
    };
    if history.first_spill_slot.is_none() && (ALLOCATORS.contains(&name) || FRAME_LOWERING.contains(&name)) {
        let locals = was.frame.objects.iter().filter(|object| !object.is_fixed);
        history.first_spill_slot = Some(locals.map(|object| object.id.saturating_add(1)).max().unwrap_or(0));
    }
    history.is_lowered |= has_prologue(was) && !FRAME_LOWERING.contains(&name) && was.isa.name() != "AMDGPU";
    old.recall(*history);
    history.is_lowered |= FRAME_LOWERING.contains(&name);
    new.recall(*history);

    let lines = [before, after].map(|section| LineIndex::of(&section.excerpt.text));
    let old_line = |span: Span| before.excerpt.lines_before + lines[0].line(old.view().row_in(before, span));
    let new_line = |span: Span| after.excerpt.lines_before + lines[1].line(new.view().origin(span));
    let mut outcome = compare::functions(
        old.borrow_dependent(),
        new.borrow_dependent(),
        [&old_line, &new_line],
        Effort::ProofAndRuns,
    );
    for diagnostic in &mut outcome.diagnostics {
        new.view().map_to_log(diagnostic);
        diagnostic.pass = pass.and_then(|pass| pass.argument.clone());
    }
    *kept = Some(new);
    outcome
}
