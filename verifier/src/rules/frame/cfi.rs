//! Holds the CFI directives to what the code does.

use isa::Os;
use mir::body::InstructionFlags;
use model::diagnostic::Reason;
use model::{Block, Function, Instr, InstrId, Progress, Traits, rule};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::program::VariableId;

use super::analysis::Analysis;
use super::directives::{Directive, Row, Save};
use super::stack_pointer::is_ordinary_call;
use super::state::{Base, State};
use super::{Found, popping, signed};

rule! {
    /// The CFA or a saved register is not where the CFI directives say.
    ///
    /// An exception, a debugger or a profiler that unwinds from there gets a wrong return address or wrong registers.
    /// With asynchronous unwind tables (`uwtable`) the directives must be right throughout, though one may sum up
    /// several steps. Otherwise they must be right at calls.
    pub(super) static WRONG_CFI: Warning "wrong-cfi" with "-mtriple=x86_64"
    bad "frameInfo: { stackSize: 8 }\n\nframe-setup PUSH64r undef $rax, implicit-def $rsp, implicit $rsp\nframe-setup CFI_INSTRUCTION def_cfa_offset 8\nCALL64pcrel32 &abort, csr_64, implicit $rsp, implicit $ssp"
    good "frameInfo: { stackSize: 8 }\n\nframe-setup PUSH64r undef $rax, implicit-def $rsp, implicit $rsp\nframe-setup CFI_INSTRUCTION def_cfa_offset 16\nCALL64pcrel32 &abort, csr_64, implicit $rsp, implicit $ssp"
}

const CHECK: &str = "CFI";

pub(super) fn check(analysis: &Analysis, found: &mut Found) {
    let function = analysis.function;
    if analysis.directives.is_empty() {
        return;
    }
    // Such a frame does not start at a return address that stays in its place.
    if analysis.abi.error_code > 0 || (popping::moves_own_arguments(function) && has_tail_call_area(analysis)) {
        return found.skip(CHECK, || Reason::new(function.name_span(), "the calling convention moves the CFA"));
    }
    let mut checker = Checker {
        analysis,
        found,
        escapes: analysis.escapes(),
        names_every_save: !analysis.directives.values().any(|it| matches!(it, Directive::RegisterExpression)),
        is_laid_out: is_laid_out(analysis),
        was_wrong: false,
        misplaced: FxHashSet::default(),
    };
    let is_asynchronous = is_asynchronous(analysis);
    for (block, row) in function.blocks().zip(rows_at_tops(analysis, checker.is_laid_out)) {
        let Some((mut row, mut remembered)) = row else { continue };
        let lagging = lagging(analysis, block);
        analysis.replay(block, |instr, state| {
            let is_call = is_ordinary_call(instr);
            if is_call || (is_asynchronous && is_code(instr)) {
                if !lagging.contains(&instr.id()) {
                    checker.check_cfa(instr, &row, state);
                }
                checker.check_saves(instr, is_call, &row, state);
            }
            row.apply(analysis, instr, &mut remembered);
        });
    }
}

fn is_code(instr: Instr) -> bool {
    !instr.has(Traits::META | Traits::DEBUG)
}

/// The instructions at which the CFA may be out of date, as llc often describes several steps with one directive.
///
/// Such a directive follows before any call, and none comes directly before them.
fn lagging(analysis: &Analysis, block: Block) -> FxHashSet<InstrId> {
    let (mut lagging, mut catches_up, mut next) = (FxHashSet::default(), false, None);
    for instr in block.instructions().rev() {
        if is_code(instr) {
            catches_up &= !is_ordinary_call(instr);
            lagging.extend(catches_up.then(|| instr.id()));
            next = Some(instr.id());
        } else if let Some(Directive::Cfa(..) | Directive::Adjust(_) | Directive::CfaExpression) =
            analysis.directives.get(&instr.id())
        {
            if let Some(next) = next {
                lagging.remove(&next);
            }
            catches_up = true;
        }
    }
    lagging
}

fn has_tail_call_area(analysis: &Analysis) -> bool {
    let is_convention = matches!(analysis.function.calling_convention(), Some("tailcc" | "swifttailcc"));
    is_convention || analysis.returns().iter().any(|(_, state)| state.get(analysis.stack_pointer) != analysis.entry())
}

fn is_asynchronous(analysis: &Analysis) -> bool {
    let function = analysis.function;
    let is_asked = function.attribute("uwtable").is_some_and(|kind| kind != "sync");
    // llc leaves epilogues undescribed on Darwin, and in AArch64 code that is optimised for size.
    let may_be_waived = !function.triple_is_known
        || function.subtarget.triple().os() == Os::Darwin
        || (function.isa.name() == "AArch64" && function.attribute("minsize").is_some());
    let describes_epilogue =
        || analysis.directives.keys().any(|&id| function.instr(id).has_flag(InstructionFlags::FRAME_DESTROY));
    is_asked && (!may_be_waived || describes_epilogue())
}

/// Whether the directives are meant to be read in the order of the text.
///
/// One of llc's last passes adds those that make up for the layout. Until then they hold along the edges of the CFG.
fn is_laid_out(analysis: &Analysis) -> bool {
    let function = analysis.function;
    let makes_up_for_layout = |block: Block| {
        let Some(first) = block.instructions().next().filter(|_| !block.is_entry()) else { return false };
        matches!(analysis.directives.get(&first.id()), Some(Directive::Cfa(..)))
            && !first.has_flag(InstructionFlags::FRAME_SETUP)
            && !first.has_flag(InstructionFlags::FRAME_DESTROY)
    };
    // X86 has a pair of these around a call that clobbers the frame pointer.
    let recalls =
        function.isa.name() != "X86" && analysis.directives.values().any(|it| matches!(it, Directive::Recall));
    let is_final = function.progress >= if function.is_dump() { Progress::HasCfi } else { Progress::Final }
        || recalls
        || function.blocks().any(makes_up_for_layout);
    is_final && !has_sections(function)
}

/// Each section starts a table of its own.
fn has_sections(function: &Function) -> bool {
    function.blocks().any(|block| block.syntax().section.is_some())
}

/// For each block that control comes to, the row at its top and the remembered rows that it recalls.
fn rows_at_tops(analysis: &Analysis, is_laid_out: bool) -> Vec<Option<(Row, Vec<Row>)>> {
    let function = analysis.function;
    let mut tops = vec![None; function.blocks().len()];
    let pass = |block: Block, row: &mut Row, remembered: &mut Vec<Row>| {
        for instr in block.instructions() {
            row.apply(analysis, instr, remembered);
        }
    };
    if is_laid_out {
        let (mut row, mut remembered) = (Row::on_entry(analysis), Vec::new());
        for block in function.blocks() {
            let recalls = |it: &Instr| {
                it.has(Traits::META) && matches!(analysis.directives.get(&it.id()), Some(Directive::Recall))
            };
            let unused = remembered.len().saturating_sub(block.instructions().filter(recalls).count());
            tops[block.id().index()] = Some((row.clone(), remembered[unused..].to_vec()));
            pass(block, &mut row, &mut remembered);
        }
        return tops;
    }
    for &block in function.cfg().reverse_post_order() {
        let (mut row, _) = tops[block.index()].get_or_insert_with(|| (Row::on_entry(analysis), Vec::new())).clone();
        pass(function.block(block), &mut row, &mut Vec::new());
        for successor in function.block(block).successors() {
            tops[successor.id().index()].get_or_insert_with(|| (row.clone(), Vec::new()));
        }
    }
    tops
}

struct Checker<'c, 'f> {
    analysis: &'c Analysis<'f>,
    found: &'c mut Found,
    escapes: FxHashMap<VariableId, InstrId>,
    is_laid_out: bool,
    names_every_save: bool,
    /// The CFA was wrong where it was last checked. It is reported again only after it has been right.
    was_wrong: bool,
    /// The variables whose places have been reported.
    misplaced: FxHashSet<VariableId>,
}

impl<'f> Checker<'_, 'f> {
    fn check_saves(&mut self, instr: Instr, is_call: bool, row: &Row, state: &State) {
        for save in &row.saves {
            self.check_save(instr, save, state);
        }
        if is_call && self.names_every_save && !self.was_wrong {
            self.check_unnamed_saves(instr, row, state);
        }
    }

    fn check_cfa(&mut self, instr: Instr, row: &Row, state: &State) {
        let (analysis, function) = (self.analysis, self.analysis.function);
        let directive = row.cfa_by.map(|by| function.instr(by));
        let Some((variable, (reg, stated))) = row.cfa.and_then(|cfa| Some((analysis.variable_of(cfa.0)?, cfa))) else {
            let span = directive.unwrap_or(instr).operand_span(0);
            return self.found.skip(CHECK, || Reason::new(span, "the CFA that this gives cannot be followed"));
        };
        let held = state.held(variable);
        let right = analysis.offset_of(held.value).map(|offset| analysis.abi.pushed_by_call.wrapping_sub(offset));
        if right.is_none() && !held.value.is_entry_of(variable, 1) {
            return self.found.skip(CHECK, || analysis.why_lost(held.value, instr));
        }
        let is_wrong = right != Some(stated);
        if std::mem::replace(&mut self.was_wrong, is_wrong) || !is_wrong {
            return;
        }
        let name = analysis.name(reg);
        let truth = match right {
            Some(right) => format!("it is `{name} {}`", signed(right)),
            None => format!("`{name}` holds the caller's value"),
        };
        let claim = format!("`{name} {}`", signed(stated));
        let mut related = vec![(instr.opcode_span(), "an unwinder goes wrong from here".to_owned())];
        // Whichever comes last is to blame: the directive, or a write that no directive follows.
        let write =
            held.by.filter(|by| Some(by.index()) > row.cfa_by.map(InstrId::index) && by.index() < instr.id().index());
        let (span, message) = match (write, directive) {
            (None, Some(directive)) if directive.block() == instr.block() || !self.is_laid_out => {
                (directive.operand_span(0), format!("this puts the CFA at {claim}, but {truth}"))
            }
            _ => {
                related = Vec::from_iter(directive.map(|it| (it.operand_span(0), "the directive in force".to_owned())));
                let (at, place) = write.map_or((instr, "here"), |write| (function.instr(write), "after this"));
                (at.opcode_span(), format!("the directives leave the CFA at {claim}, but {place} {truth}"))
            }
        };
        self.found.warn(&WRONG_CFI, span, message, related);
    }

    fn check_save(&mut self, instr: Instr, save: &Save, state: &State) {
        let analysis = self.analysis;
        let Some(stated) = save.offset else { return };
        let slot = state.slot(analysis.entry().plus(analysis.abi.pushed_by_call.wrapping_add(stated)));
        if slot
            .is_some_and(|slot| slot.held.value.is_entry_of(save.variable, 1) || slot.held.value.base == Base::Unknown)
        {
            return;
        }
        if let Some(&by) = self.escapes.get(&save.variable) {
            let span = analysis.function.instr(by).opcode_span();
            return self.found.skip(CHECK, || Reason::new(span, "this save or reload cannot be followed"));
        }
        if !self.misplaced.insert(save.variable) {
            return;
        }
        let mut related = vec![(instr.opcode_span(), "an unwinder goes wrong from here".to_owned())];
        let truth = match self.place_of(save.variable, state) {
            Some((right, by)) => {
                related.push((by.opcode_span(), "it is saved here".to_owned()));
                format!("its offset is {right}")
            }
            None => "it is not saved there".to_owned(),
        };
        let message = format!("this puts `{}` at offset {stated} from the CFA, but {truth}", analysis.name(save.reg));
        self.found.warn(&WRONG_CFI, analysis.function.instr(save.by).operand_span(0), message, related);
    }

    /// An unwinder takes a register that no directive names to hold the caller's value.
    fn check_unnamed_saves(&mut self, call: Instr, row: &Row, state: &State) {
        let analysis = self.analysis;
        for &(reg, slice) in &analysis.preserved {
            let is_link = semantics::return_address(analysis.function).any(|link| link == reg);
            let is_kept = !is_link && state.get(slice).is_entry_of(slice.variable, 1);
            if !is_kept
                && analysis.variable_of(reg) == Some(slice.variable)
                && row.saves.iter().all(|save| save.variable != slice.variable)
                && let Some((offset, by)) = self.place_of(slice.variable, state)
                && self.misplaced.insert(slice.variable)
            {
                let message =
                    format!("no directive says that `{}` is saved at offset {offset} from the CFA", analysis.name(reg));
                self.found.warn(
                    &WRONG_CFI,
                    call.opcode_span(),
                    message,
                    vec![(by.opcode_span(), "it is saved here".to_owned())],
                );
            }
        }
    }

    /// The offset from the CFA at which a variable is saved, and the instruction that saves it.
    fn place_of(&self, variable: VariableId, state: &State) -> Option<(i64, Instr<'f>)> {
        let analysis = self.analysis;
        state.saves_of(variable).find_map(|slot| {
            let offset = analysis.offset_of(slot.address)?.wrapping_sub(analysis.abi.pushed_by_call);
            Some((offset, analysis.function.instr(slot.held.by?)))
        })
    }
}
