//! A block's successors against its branches, and what its heading claims.

use isa::OpcodeFlags;
use mir::Span;
use mir::body::{BlockFlags, IrName, ListKind, Referent};
use mir::ir::decode_name;
use model::diagnostic::{Finding, Fix, Reason, Report, Rule, Subject};
use model::{Block, BlockId, Branch, Exit, Facts, Function, rule};
use smallvec::SmallVec;

use super::phis;

pub(super) static RULES: &[&Rule] = &[&SUCCESSOR_LIST, &BLOCK_ENDING, &BLOCK_HEADING];

rule! {
    /// A block's successors are not the blocks that it branches or falls through to.
    ///
    /// Without a `successors` line, llc takes the blocks that the instructions name, and the next block unless a
    /// barrier ends this one. Landing pads and `asm goto` targets may always be listed.
    static SUCCESSOR_LIST: Error "successor-list" in_every_release true
    bad "bb.0:\n  successors: %bb.2\n  S_CBRANCH_EXECZ %bb.2, implicit $exec\nbb.1:\n  S_NOP 0\nbb.2:\n  S_ENDPGM 0"
    good "bb.0:\n  successors: %bb.2, %bb.1\n  S_CBRANCH_EXECZ %bb.2, implicit $exec\nbb.1:\n  S_NOP 0\nbb.2:\n  S_ENDPGM 0"
}

rule! {
    /// The last instruction of a block does not fit the way that the block ends.
    ///
    /// A jump must be last, and nothing may stop a conditional branch from falling through into a next block.
    static BLOCK_ENDING: Error "block-ending" in_every_release true
    bad "bb.0:\n  S_CBRANCH_EXECZ %bb.0, implicit $exec"
    good "bb.0:\n  S_CBRANCH_EXECZ %bb.0, implicit $exec\nbb.1:\n  S_ENDPGM 0"
}

rule! {
    /// A block has a live-in or an attribute that it cannot have.
    ///
    /// While a function has PHIs, values pass between blocks in virtual registers, so only the entry block, landing
    /// pads and `asm goto` targets may have allocatable live-ins.
    static BLOCK_HEADING: Error "block-heading" in_every_release true
    bad "tracksRegLiveness: true\nnoPhis: false\n\nbb.0:\n  liveins: $vgpr0\nbb.1:\n  liveins: $vgpr0\n  S_ENDPGM 0"
    good "tracksRegLiveness: true\nnoPhis: true\n\nbb.0:\n  liveins: $vgpr0\nbb.1:\n  liveins: $vgpr0\n  S_ENDPGM 0"
}

/// The personalities that allow a block several landing pads.
const SCOPED_PERSONALITIES: [&str; 6] = [
    "__CxxFrameHandler3",
    "_except_handler3",
    "_except_handler4",
    "__C_specific_handler",
    "ProcessCLRException",
    "__gxx_wasm_personality_v0",
];

pub(super) fn check_repeats(function: &Function, report: &mut Report) {
    if !function.cfg_is_intact {
        return;
    }
    let mut last_source = vec![None; function.blocks().len()];
    for block in function.blocks() {
        for (index, successor) in block.successors().enumerate() {
            if last_source[successor.id().index()].replace(block.id()) == Some(block.id()) {
                let (span, message) = (successor_span(block, index), format!("{} is listed twice", successor.name()));
                let headline = "MBB has duplicate entries in its predecessor list.";
                report
                    .block(&SUCCESSOR_LIST, successor, span, headline, message)
                    .llc("MBB has duplicate entries in its successor list.", Subject::Block(block.id()))
                    .caused_by(block.syntax().label);
            }
        }
    }
}

pub(super) fn check(function: &Function, report: &mut Report) {
    if !function.backend.constants.knows_branches && function.blocks().len() > 1 {
        let words = || format!("it is not known how {} branches", function.isa.name());
        report.skip("successor lists", || Reason::new(function.name_span(), words()));
    }
    for block in function.blocks() {
        check_live_ins(block, report);
        check_address(block, report);
        if !function.cfg_is_intact {
            continue;
        }
        check_landing_pads(block, report);
        if let Some(exit) = function.backend.logic.exit(block)
            && block.is_intact()
        {
            check_ending(block, exit, report);
            check_targets(block, exit, report);
        }
    }
}

fn check_address(block: Block, report: &mut Report) {
    let function = block.function;
    let (name, span) = match block.syntax().address_taken_ir_block {
        Some(IrName::Named(name)) => (decode_name(&function.text[name]), name),
        Some(IrName::Slot(slot)) => (slot.to_string().into(), block.syntax().label),
        None => return,
    };
    // Without a module, only the function's own code can name its one block.
    let is_taken = match function.module {
        Some(module) => module.takes_address_of(&function.name, &name),
        None => function.syntax.body.references.iter().any(|found| matches!(found.to, Referent::BlockAddress { .. })),
    };
    if !is_taken {
        let headline = "ir-block-address-taken is associated with basic block not used by a blockaddress.";
        report.block(&BLOCK_HEADING, block, span, headline, "no `blockaddress` refers to this IR block");
    }
}

fn check_live_ins(block: Block, report: &mut Report) {
    let function = block.function;
    if !function.properties.tracks_liveness || !function.knows(Facts::PROPERTIES) {
        return;
    }
    let may_have_any =
        function.properties.no_phis || block.is_entry() || block.is_entered_abnormally() || block.syntax().is_broken;
    for live_in in block.live_ins() {
        let name = &function.text[live_in.span];
        if live_in.reg == isa::Reg::NONE {
            let headline = "MBB live-in list contains non-physical register";
            report.block(&BLOCK_HEADING, block, live_in.span, headline, "`$noreg` cannot be a live-in");
        } else if !may_have_any
            && function.isa.is_allocatable(live_in.reg)
            && !function.reserved().may_contain(live_in.reg)
        {
            let headline =
                "MBB has allocatable live-in, but isn't entry, landing-pad, or inlineasm-br-indirect-target.";
            let message = format!(
                "`{name}` is allocatable, so while the function has PHIs it can be live into the entry block only"
            );
            report
                .block(&BLOCK_HEADING, block, live_in.span, headline, message)
                .detail(format!("- p. register: {name}"))
                .caused_by(block.live_ins()[0].span);
        }
    }
}

fn check_landing_pads(block: Block, report: &mut Report) {
    let function = block.function;
    let mut pads = block
        .successors()
        .enumerate()
        .filter(|(_, successor)| successor.syntax().flags.contains(BlockFlags::LANDING_PAD));
    let Some((_, first)) = pads.next() else { return };
    let Some((index, _)) = pads.find(|&(_, pad)| pad != first) else { return };
    let personality = function.ir.and_then(|ir| ir.personality.as_deref());
    let mark = if function.subtarget.triple().arch() == "arm64ec" { "#" } else { "" };
    let is_scoped =
        personality.is_some_and(|name| SCOPED_PERSONALITIES.contains(&name.strip_prefix(mark).unwrap_or(name)));
    let (label, ir_block) = (block.syntax().name, block.syntax().ir_block);
    let ir_block = if label.is_empty() { ir_block } else { Some(IrName::Named(label)) };
    let may_dispatch = function.backend.logic.may_use_setjmp_exceptions(function)
        && function.ir.zip(ir_block).is_some_and(|(ir, name)| ir.may_end_in_switch(name, function.text));
    if !is_scoped && !may_dispatch {
        let message = "with this function's personality, a block can have only one landing pad among its successors";
        let headline = "MBB has more than one landing pad successor";
        report.block(&SUCCESSOR_LIST, block, successor_span(block, index), headline, message);
    }
}

fn check_ending(block: Block, exit: Exit, report: &mut Report) {
    let Some(last) = block.top_level().next_back() else { return };
    let (is_barrier, is_terminator) = (last.is(OpcodeFlags::BARRIER), last.is(OpcodeFlags::TERMINATOR));
    let (way, must_be_barrier) = match exit {
        Exit::FallThrough if block.function.backend.logic.is_predicated(last) => return,
        Exit::FallThrough => ("unconditional fall-through", false),
        Exit::Jump(_) => ("unconditional branch", true),
        Exit::Conditional(_) => ("conditional branch/fall-through", false),
        Exit::TwoWay(..) => ("conditional branch/branch", true),
    };
    let (complaint, message) = match (must_be_barrier, is_barrier) {
        (false, true) => {
            ("ends with a barrier instruction", "the block should fall through, but control never passes this")
        }
        (true, false) => ("doesn't end with a barrier instruction", "nothing may follow the block's jump"),
        _ if is_terminator || matches!(exit, Exit::FallThrough) => return,
        _ => ("the branch isn't a terminator instruction", "only terminators may follow the block's branch"),
    };
    report.block(&BLOCK_ENDING, block, last.opcode_span(), format!("MBB exits via {way} but {complaint}!"), message);
}

fn check_targets(block: Block, exit: Exit, report: &mut Report) {
    const HEADLINES: [&str; 2] = [
        "MBB exits via jump or conditional branch, but its target isn't a CFG successor!",
        "MBB exits via conditional branch, but its target isn't a CFG successor!",
    ];
    let function = block.function;
    let (branches, falls_through): (SmallVec<[Branch; 2]>, bool) = match exit {
        Exit::FallThrough => (SmallVec::new(), true),
        Exit::Jump(jump) => ([jump][..].into(), false),
        Exit::Conditional(branch) => ([branch][..].into(), true),
        Exit::TwoWay(branch, jump) => ([branch, jump].into(), false),
    };
    let next = if falls_through { block.next() } else { None };
    let targets: SmallVec<[BlockId; 3]> =
        branches.iter().map(|branch| branch.target).chain(next.map(Block::id)).collect();
    let is_expected = |successor: Block| targets.contains(&successor.id()) || successor.is_entered_abnormally();
    // However many symptoms there are, one list is wrong.
    let as_one_fault = |finding: &mut Finding| {
        _ = finding.caused_by(block.syntax().label).fix(rewrite_list(block, &targets, is_expected))
    };

    for (branch, headline) in branches.iter().zip(HEADLINES) {
        let target = function.block(branch.target);
        if !block.has_successor(target) {
            let message = format!("this branches to {}, which is not among the block's successors", target.name());
            let finding =
                report.block(&SUCCESSOR_LIST, block, branch.instr.operand_span(branch.operand), headline, message);
            as_one_fault(point_at_list(finding, block));
        }
    }
    match (exit, next) {
        (Exit::Conditional(branch), None) => {
            let message = "if this branch is not taken, control falls off the end of the function";
            let headline = "MBB conditionally falls through out of function!";
            report.block(&BLOCK_ENDING, block, branch.instr.opcode_span(), headline, message);
        }
        (Exit::Conditional(branch), Some(next)) if !block.has_successor(next) => {
            let headline = "MBB exits via conditional branch/fall-through but the CFG successors don't match \
                the actual successors!";
            let message =
                format!("this can fall through to {}, which is not among the block's successors", next.name());
            as_one_fault(point_at_list(
                report.block(&SUCCESSOR_LIST, block, branch.instr.opcode_span(), headline, message),
                block,
            ));
        }
        _ => {}
    }
    let unexpected = block.successors().enumerate().filter(|&(_, successor)| !is_expected(successor));
    for (rank, (index, successor)) in unexpected.enumerate() {
        let headline =
            "MBB has unexpected successors which are not branch targets, fallthrough, EHPads, or inlineasm_br targets.";
        let message =
            format!("{} is a successor, but the block neither branches nor falls through to it", successor.name());
        // The findings are merged into the first, so only that needs a place and a fix.
        if rank == 0 {
            as_one_fault(report.block(&SUCCESSOR_LIST, block, successor_span(block, index), headline, message));
        } else {
            report.block(&SUCCESSOR_LIST, block, block.syntax().label, headline, message);
        }
    }
}

fn point_at_list<'r>(finding: &'r mut Finding, block: Block) -> &'r mut Finding {
    match block.list(ListKind::Successors) {
        Some(list) => finding.related(list.span, "the successors"),
        None => finding,
    }
}

/// Where a successor is listed, or the operand or label from which llc infers it.
fn successor_span(block: Block, index: usize) -> Span {
    let inferred = || {
        let id = block.successors().nth(index)?.id();
        let mut operands = block.top_level().filter(|instr| !instr.is_phi()).flat_map(|instr| instr.operands());
        operands.find(|operand| operand.block() == Some(id)).map(|operand| operand.span())
    };
    let written = block.written_successors().get(index).map(|written| written.block.span);
    written.or_else(inferred).unwrap_or(block.syntax().label)
}

/// Makes the list match the branches. Adding to it is safe; dropping from it takes the branches' word over the list's.
fn rewrite_list(block: Block, targets: &[BlockId], is_expected: impl Fn(Block) -> bool) -> Option<Fix> {
    let (function, list) = (block.function, block.list(ListKind::Successors)?);
    let written = block.written_successors();
    if written.first().is_some_and(|first| !list.span.covers(first.span)) {
        return None;
    }
    let kept = block.successors().zip(written).filter(|&(successor, _)| is_expected(successor));
    let mut entries: Vec<String> = kept.map(|(_, written)| function.text[written.span].to_owned()).collect();
    let only_adds = entries.len() == written.len();
    for target in targets.iter().map(|&id| function.block(id)).filter(|&target| !block.has_successor(target)) {
        if !entries.contains(&target.name()) {
            entries.push(target.name());
        }
    }
    let text = format!("successors: {}", entries.join(", ")).trim_end().to_owned();
    let title = if only_adds { "Add the missing successors" } else { "List the blocks that are branched to" };
    // A PHI with no input for the new edge suggests that the successor list is right.
    let is_awaited = |target: Block| phis::leading(target).all(|phi| phis::pairs(phi).any(|(_, from)| from == block));
    let safe = only_adds && targets.iter().all(|&id| is_awaited(function.block(id)));
    Some(Fix { safe, ..Fix::safe(title, list.span, text) })
}
