//! Compares the dumps on both sides of a pass.

use compare::{Effort, Lifted, Outcome};
use mir::body::InstructionFlags;
use mir::{LineIndex, Span};
use model::Function;
use verifier::Options;

use super::parsed::Parsed;
use super::{MirView, Pass, Section};

const FRAME_LOWERING: [&str; 2] = ["prologepilog", "prolog-epilog"];

/// What a dump does not show of a function's frame, but its history does.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) struct FrameHistory {
    /// Spill slots are the stack objects that the first allocator did not start with.
    first_spill_slot: Option<u32>,
    is_lowered: bool,
}

impl FrameHistory {
    fn apply(self, parsed: &mut Parsed) {
        parsed.with_dependent_mut(|_, function| {
            for object in function.frame.objects.iter_mut().filter(|object| !object.is_fixed) {
                object.is_spill_slot |= self.first_spill_slot.is_some_and(|first| object.id >= first);
            }
            function.frame.saves_are_known |= self.is_lowered;
        });
    }
}

/// What has been made of the dump after one pass, which is the dump before the next.
#[derive(Default)]
pub(super) struct Kept {
    pub parsed: Option<Parsed>,
    pub lifted: Option<Lifted>,
}

/// The outcome of what `pass` made of `before`, with its spans in `after`. `kept` is of the dump before, and is left
/// with the one after. `parsed` is that one, if it is at hand.
pub(super) fn compare(
    pass: Option<&Pass>,
    [before, after]: [&Section; 2],
    parsed: Option<Parsed>,
    history: &mut FrameHistory,
    kept: &mut Kept,
    options: &Options,
) -> Outcome {
    let unproven = |reason: &str| Outcome::unproven(Span::at(0), format_args!("not compared: {reason}"));
    let has_failed = |section: &Section| {
        section.excerpt.dump.as_ref().is_some_and(|it| it.property(&section.excerpt.text, "FailedISel").is_some())
    };
    let Kept { parsed: earlier, mut lifted } = std::mem::take(kept);
    if has_failed(before) || has_failed(after) {
        return unproven("GlobalISel has given up, and the function is selected afresh");
    }
    let Some(release) = after.release.map(|release| release.number) else {
        return unproven("the dump was not checked");
    };
    let fits = |parsed: &Parsed| parsed.function().release == release;
    let earlier = earlier.filter(fits);
    let was_kept = earlier.is_some();
    let whole = |section: &Section, parsed: Option<Parsed>| {
        section.excerpt.dump.as_ref().filter(|dump| dump.is_complete)?;
        parsed.or_else(|| Some(Parsed::check(MirView::of(section, options)?, options, Some(release)).ok()?.0))
    };
    let (Some(mut old), Some(mut new)) = (whole(before, earlier), whole(after, parsed.filter(fits))) else {
        return unproven("a part of a dump is missing");
    };

    let (name, was) = (pass.and_then(|pass| pass.argument.as_deref()).unwrap_or_default(), old.function());
    let history_so_far = *history;
    // A log may start late, or leave out the passes that changed nothing.
    let has_prologue = |function: &Function| {
        function.properties.no_vregs
            && function
                .instructions()
                .any(|it| it.has_flag(InstructionFlags::FRAME_SETUP) && !it.has(model::Traits::META))
    };
    let is_allocator = pass.is_some_and(Pass::allocates_registers);
    if history.first_spill_slot.is_none() && (is_allocator || FRAME_LOWERING.contains(&name)) {
        let locals = was.frame.objects.iter().filter(|object| !object.is_fixed);
        history.first_spill_slot = Some(locals.map(|object| object.id.saturating_add(1)).max().unwrap_or(0));
    }
    history.is_lowered |= has_prologue(was) && !FRAME_LOWERING.contains(&name) && was.isa.name() != "AMDGPU";
    history.apply(&mut old);
    if !was_kept || *history != history_so_far {
        lifted = None;
    }
    history.is_lowered |= FRAME_LOWERING.contains(&name);
    history.apply(&mut new);

    let lines = [before, after].map(|section| LineIndex::of(&section.excerpt.text));
    let old_line = |span: Span| before.excerpt.lines_before + lines[0].line(old.view().row_in(before, span));
    let new_line = |span: Span| after.excerpt.lines_before + lines[1].line(new.view().origin(span));
    let mut outcome = compare::functions(
        old.function(),
        new.function(),
        [&old_line, &new_line],
        Effort::ProofAndFewRuns,
        &mut lifted,
    );
    for diagnostic in &mut outcome.diagnostics {
        new.view().map_to_log(diagnostic);
        diagnostic.pass = pass.and_then(|pass| pass.argument.clone());
    }
    *kept = Kept { parsed: Some(new), lifted };
    outcome
}
