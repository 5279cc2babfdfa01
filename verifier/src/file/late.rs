//! What the checks of final AMDGPU code need from beyond one function's model.

use memchr::memmem;
use model::diagnostic::{Diagnostic, Report};
use model::{Function, Instr, Progress, Waiting};

use super::setup::Setup;
use super::{File, Target};
use crate::assembly::inline::Expansion;
use crate::backend::amdgpu;

/// Only this many functions are asked how far the file has come, so that a keystroke stays cheap.
const MOST_WITNESSES: usize = 16;

/// llc takes all functions of a file through the same passes, so one that may be final is as far as the others show.
pub(super) fn settle_stage(file: &File, setup: &Setup, function: &mut Function, report: &mut Report) {
    if function.progress > Progress::Early || function.is_dump() || !amdgpu::may_be_final(function) {
        return;
    }
    function.progress = (function.backend.checks.progress)(function);
    if function.progress < Progress::Final {
        function.progress = function.progress.max(shown_stage(file, setup));
    }
    if function.progress == Progress::Early {
        amdgpu::note_unknown_stage(function, report);
    }
}

pub(super) fn shown_stage(file: &File, setup: &Setup) -> Progress {
    *setup.shown_stage.get_or_init(|| {
        let (target, mut shown) = (&setup.chosen.targets[0], file.options.shown_stage);
        if !file.is_readable || target.description(&setup.options).0.name() != "AMDGPU" {
            return shown;
        }
        for &span in file.outline.functions.iter().take(MOST_WITNESSES) {
            if shown < Progress::Final
                && memmem::find(file.text[span].as_bytes(), b"tracksDebugUserValues: true").is_some()
            {
                let syntax = mir::Function::parse(file.text, span);
                let mut function = file.resolve_for(setup, file.text, &syntax, target, &mut Report::default());
                // What is declared of one function says nothing of the others.
                function.progress = Progress::Early;
                shown = shown.max((function.backend.checks.progress)(&function));
            }
        }
        shown
    })
}

/// Adds the missing waits and hazards of a function with inline asm, which the rules have left alone.
pub(super) fn check_inline_asm(
    file: &File,
    setup: &Setup,
    function: &Function,
    target: &Target,
    found: &mut Vec<Diagnostic>,
) {
    let Some(progress) = amdgpu::awaits_expansion(function) else { return };
    let check = |expansion: &Expansion, expanded: &Function| expansion.check(expanded, progress, file.text);
    found.extend(with_expansion(file, setup, function, target, check));
    found.sort_by_key(|diagnostic| diagnostic.span);
}

impl File<'_> {
    /// Like [`Instr::waiting`], but inline asm counts as the instructions in it, and `offset` chooses among them.
    pub fn waiting(&self, target: &Target, instr: Instr, offset: u32) -> Option<Waiting> {
        if !amdgpu::has_inline_code(instr.function) {
            return instr.waiting();
        }
        let read = |expansion: &Expansion, expanded: &Function| expansion.waiting(expanded, instr, offset);
        with_expansion(self, self.setup(), instr.function, target, read)
    }
}

fn with_expansion<T>(
    file: &File,
    setup: &Setup,
    function: &Function,
    target: &Target,
    read: impl FnOnce(&Expansion, &Function) -> T,
) -> T {
    let expansion = Expansion::of(function);
    let syntax = mir::Function::parse(&expansion.view.text, expansion.span);
    let mut expanded = file.resolve_for(setup, &expansion.view.text, &syntax, target, &mut Report::default());
    expanded.progress = function.progress;
    read(&expansion, &expanded)
}
