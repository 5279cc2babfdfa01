//! Branches, calls, the pseudos of divergent control flow, and what concerns only timing.

use isa::OpcodeFlags;
use mir::body::OperandKind;
use model::{Function, Instr, InstrId, Operand, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{bits_of, crosses_lanes, exec, set_exec, vcc, wave_size, write_bits};
use crate::lift::{Expr, Lifter};
use crate::targets::{Join, Row, nothing, row};

pub(super) const ROWS: &[Row] = &[
    row("S_BRANCH", |l, _| l.jump(0)),
    row("S_CBRANCH_SCC{0,1}", |l, p| l.branch_if(if p[0] == "1" { l.get("scc")? } else { !l.get("scc")? }, 0)),
    row("S_CBRANCH_{VCC,EXEC}{Z,NZ}", |l, p| {
        let mask = if p[0] == "VCC" { l.get(vcc(l))? } else { exec(l)? };
        l.branch_if(if p[1] == "Z" { mask.eq(0) } else { mask.ne(0) }, 0)
    }),
    row("SI_WATERFALL_LOOP", |l, _| l.branch_if(exec(l)?.ne(0), 0)),
    row("SI_{IF,ELSE}", |l, p| {
        l.set("scc", l.undefined(1))?;
        l.branch_if(!diverge(l, p[0] == "ELSE", 0, 1)?, 2)
    }),
    row("SI_IF_BREAK", |l, _| {
        l.set("scc", l.undefined(1))?;
        add_breaking_lanes(l, 1)
    }),
    row("SI_LOOP", |l, _| {
        l.set("scc", l.undefined(1))?;
        l.branch_if(!leave_loop(l, 0)?, 1)
    }),
    row("SI_END_CF", |l, _| {
        l.set("scc", l.undefined(1))?;
        join(l)
    }),
    row("SI_INIT_EXEC", |l, _| set_exec(l, l.operand(0, wave_size(l))?)),
    row("SI_PS_LIVE", |l, _| l.write(0, exec(l).filter(|_| has_only_live_lanes(l.instr))?)),
    row("G_INTRINSIC{,_CONVERGENT}{,_W_SIDE_EFFECTS}", |l, _| match intrinsic(l.instr)? {
        name @ ("if" | "else") => l.write(0, diverge(l, name == "else", 1, 3)?),
        "if.break" => add_breaking_lanes(l, 2),
        "loop" => l.write(0, leave_loop(l, 2)?),
        "end.cf" => join(l),
        _ => None,
    }),
    row("{SI_CALL,G_SI_CALL,S_SWAPPC_B64}", |l, _| l.call(l.read(1)?)),
    row("SI_CALL_ISEL", |l, _| l.call(l.read(0)?)),
    row("SI_TCRETURN{,_GFX}", |l, _| l.tail_call(l.read(0).filter(|_| l.immediate(2) == Some(0))?)),
    row("SI_RETURN", |l, _| l.return_with(0, &[])),
    row("S_SETPC_B64_return", |l, _| l.return_with(1, &[]).filter(|()| l.instr.operand_text(0) == "$sgpr30_sgpr31")),
    row("S_ENDPGM", |l, _| l.end_program(1)),
    row("ADJCALLSTACK{DOWN,UP}", |l, p| l.adjust_call_frame(p[0] == "DOWN")),
    row("SI_PC_ADD_REL_OFFSET{,64}", |l, p| {
        let low = symbol(l, 1)?;
        if p[0].is_empty() {
            l.set("scc", l.undefined(1))?;
        }
        let high = if p[0].is_empty() && l.immediate(2).is_none() { symbol(l, 2)? } else { low };
        l.write(0, low.zext(32).concat(high.extract(32, 32)))
    }),
    // Only the sum with a symbol is seen, so the symbol may as well hold all of it. See `relocate`.
    row("S_GETPC_B64{,_pseudo}", |l, _| l.write(0, l.constant(0, 64))),
    row("S_BARRIER", |l, _| l.barrier("barrier", &[])),
    row("S_BARRIER_{SIGNAL_IMM,WAIT}", |l, p| l.barrier(p[0], &[l.operand(0, 32)?])),
    // Tests give `S_NOP` operands in order to use a value.
    row("S_NOP", |l, _| l.mark_use(1)),
    row("S_WAIT{CNT,_}*", |l, p| (!p[1].contains("EVENT") && l.instr.result_count() == 0).then_some(())),
    row(
        "{S_CLAUSE,S_DELAY_ALU,S_SETPRIO,S_SLEEP,S_INST_PREFETCH,V_NOP_e32,IGLP_OPT,SCHED_BARRIER,SCHED_GROUP_BARRIER}",
        nothing,
    ),
    // It marks where no lane is active, and emits nothing.
    row("SI_MASKED_UNREACHABLE", nothing),
];

/// How the opcodes start that kill lanes, or that need helper lanes or all lanes switched on.
const CHANGES_LIVE_LANES: [&str; 15] = [
    "DS_DIRECT",
    "DS_PARAM",
    "ENTER_",
    "IMAGE_",
    "LDS_",
    "SI_DEMOTE",
    "SI_INIT",
    "SI_KILL",
    "SI_PS_LIVE",
    "SOFT_WQM",
    "STRICT_",
    "S_WQM",
    "V_INTERP",
    "V_SET_INACTIVE",
    "WQM",
];

/// Whether every active lane at `query` is one of a real pixel.
fn has_only_live_lanes(query: Instr) -> bool {
    let changes_lanes = |other: Instr| CHANGES_LIVE_LANES.iter().any(|start| other.name().starts_with(start));
    query.function.attribute("amdgpu-ps-wqm-outputs").is_none()
        && !query.function.instructions().any(|other| other.id() != query.id() && changes_lanes(other))
}

/// All that feeds a marker of whole-wave or whole-quad mode will run in that mode.
pub(super) fn in_more_lanes(function: &Function) -> FxHashSet<InstrId> {
    let is_marker = |instr: &Instr| {
        matches!(instr.name(), "STRICT_WWM" | "STRICT_WQM" | "WQM" | "SOFT_WQM")
            || matches!(intrinsic(*instr), Some("strict.wwm" | "wwm" | "strict.wqm" | "wqm" | "softwqm"))
    };
    let mut pending: Vec<Instr> = function.instructions().filter(is_marker).collect();
    if pending.is_empty() {
        return FxHashSet::default();
    }
    let (mut found, mut definitions) = (FxHashSet::default(), FxHashMap::<VReg, Vec<Instr>>::default());
    for instr in function.instructions() {
        for vreg in instr.operands().iter().filter(|it| it.is_def()).filter_map(Operand::vreg) {
            definitions.entry(vreg).or_default().push(instr);
        }
    }
    while let Some(instr) = pending.pop() {
        let reads_mask = |it: &Operand| !it.is_implicit() && function.text[it.span()].starts_with("$exec");
        let is_mask = instr.name().starts_with("V_CMP") || instr.operands().iter().any(reads_mask);
        if is_mask || crosses_lanes(instr) || instr.name().starts_with("V_READFIRSTLANE") {
            found.insert(instr.id());
        }
        for vreg in instr.operands().iter().filter(|it| it.is_use()).filter_map(Operand::vreg) {
            pending.extend(definitions.remove(&vreg).unwrap_or_default());
        }
    }
    found
}

/// The name of the intrinsic that a generic instruction calls, after `llvm.amdgcn.`.
fn intrinsic(instr: Instr<'_>) -> Option<&str> {
    let OperandKind::Intrinsic(name) = *instr.operand(instr.result_count())?.kind() else { return None };
    instr.function.text[name].strip_prefix("llvm.amdgcn.")
}

/// Leaves only the lanes of a mask active, and writes the others to a result. It gives whether any are active.
fn diverge<'e>(l: &'e Lifter, is_else: bool, result: usize, mask: usize) -> Option<Expr<'e>> {
    let mask = bits_of(l, mask, wave_size(l))?;
    let all = if is_else { exec(l)? | mask } else { exec(l)? };
    set_exec(l, all & mask)?;
    write_bits(l, result, (all & mask) ^ all)?;
    Some((all & mask).ne(0))
}

/// The operands are the lanes that leave a loop now, then those that have left it.
fn add_breaking_lanes(l: &Lifter, first: usize) -> Option<()> {
    write_bits(l, 0, (exec(l)? & bits_of(l, first, wave_size(l))?) | bits_of(l, first + 1, wave_size(l))?)
}

/// It gives whether the last lane has left.
fn leave_loop<'e>(l: &'e Lifter, mask: usize) -> Option<Expr<'e>> {
    let remaining = exec(l)? & !bits_of(l, mask, wave_size(l))?;
    set_exec(l, remaining)?;
    Some(remaining.eq(0))
}

/// The operand that has the lanes which an `else` or the end of a region makes active again.
fn joining_mask(instr: Instr) -> Option<usize> {
    match (instr.name(), intrinsic(instr)) {
        ("SI_END_CF", _) => Some(0),
        ("SI_ELSE", _) | (_, Some("end.cf")) => Some(1),
        (_, Some("else")) => Some(3),
        _ => None,
    }
}

fn join(l: &Lifter) -> Option<()> {
    set_exec(l, exec(l)? | bits_of(l, joining_mask(l.instr)?, wave_size(l))?)
}

/// Lowering puts the join at the top of the block, unless the block itself makes the mask.
pub(super) fn joins_lanes(instr: Instr) -> Option<Join> {
    if instr.name() == "SI_INIT_EXEC" {
        return Some(Join { lift: |l| set_exec(l, l.operand(0, wave_size(l))?), is_all_of_it: true, source: None });
    }
    let mut mask = instr.operand(joining_mask(instr)?)?.value;
    let mut source = None;
    for earlier in instr.preceding().filter(|earlier| !earlier.is_phi()) {
        if earlier.operands().iter().any(|it| it.is_def() && it.value == mask) {
            let copied = earlier
                .operand(1)
                .filter(|it| earlier.name() == "COPY" && it.vreg().is_some() && instr.function.properties.is_ssa)?;
            (mask, source) = (copied.value, Some(earlier.id()));
        }
    }
    let lift = if source.is_some() { |l: &Lifter| set_exec(l, exec(l)? | bits_of(l, 1, wave_size(l))?) } else { join };
    Some(Join { lift, is_all_of_it: instr.result_count() == 0, source })
}

pub(super) fn ends_code(instr: Instr) -> bool {
    instr.opcode().is_generic() && matches!(intrinsic(instr), Some("if" | "else" | "loop"))
}

/// The intrinsics that change `$exec` take effect at the branch that reads them, and so does a negation in between.
pub(super) fn in_order_of_effect(instrs: Vec<Instr>) -> Vec<Instr> {
    let mut deferred = FxHashSet::default();
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for instr in instrs {
        let reads_deferred =
            instr.operands().iter().any(|it| it.is_use() && it.vreg().is_some_and(|it| deferred.contains(&it)));
        if ends_code(instr) || reads_deferred || instr.is(OpcodeFlags::TERMINATOR) {
            deferred.extend(instr.operands().iter().filter(|it| it.is_def()).filter_map(|it| it.vreg()));
            late.push(instr);
        } else if late.last().is_some_and(|last| last.is(OpcodeFlags::TERMINATOR)) {
            late.push(instr);
        } else {
            early.push(instr);
        }
    }
    early.append(&mut late);
    early
}

/// The masks of the control-flow intrinsics, their conditions for branches, and what is copied to or from those.
pub(super) fn mask_registers(function: &Function) -> FxHashSet<VReg> {
    let (mut pending, mut linked) = (Vec::new(), FxHashMap::<VReg, Vec<VReg>>::default());
    for instr in function.instructions().filter(|instr| instr.opcode().is_standard()) {
        let registers = || instr.operands().iter().filter_map(|operand| operand.vreg());
        let is_wide = |vreg: &VReg| function.vreg(*vreg).ty.is_some_and(|ty| function.bits(ty) > 1);
        if matches!(intrinsic(instr), Some("if" | "else" | "loop" | "if.break" | "end.cf")) {
            pending.extend(registers().filter(is_wide).chain(registers().take(instr.result_count())));
        } else if (instr.is_phi() || instr.name() == "COPY") && registers().all(|vreg| is_wide(&vreg)) {
            for (a, b) in registers().zip(registers().skip(1)) {
                linked.entry(a).or_default().push(b);
                linked.entry(b).or_default().push(a);
            }
        }
    }
    for instr in
        function.instructions().filter(|instr| ["SI_IF", "SI_ELSE", "SI_LOOP", "SI_END_CF"].contains(&instr.name()))
    {
        let masks = instr.operands().iter().filter_map(|operand| operand.vreg());
        pending.extend(masks.filter(|&vreg| function.vreg(vreg).ty.is_some_and(|ty| function.bits(ty) > 1)));
    }
    let mut masks = FxHashSet::default();
    while let Some(vreg) = pending.pop() {
        if masks.insert(vreg) {
            pending.extend(linked.remove(&vreg).into_iter().flatten());
        }
    }
    masks
}

/// The address that an operand relative to the program counter leads to.
fn symbol<'e>(l: &'e Lifter, index: usize) -> Option<Expr<'e>> {
    match l.target_flags(index) {
        "" | "amdgpu-rel32-lo" | "amdgpu-rel32-hi" | "amdgpu-rel64" => l.address(index),
        "amdgpu-gotprel32-lo" | "amdgpu-gotprel32-hi" | "amdgpu-gotprel64" => l.got_entry(index),
        _ => None,
    }
}

pub(super) fn relocate<'e>(l: &'e Lifter, index: usize, flags: &str) -> Option<Expr<'e>> {
    let address = if flags.starts_with("amdgpu-abs") {
        l.address(index)?
    } else {
        let start = l.instr.preceding().take(MAX_SEQUENCE).find(|instr| instr.name().starts_with("S_GETPC_B64"))?;
        let (_, distance) = additions_to_pc(start)?.into_iter().find(|(instr, _)| instr.id() == l.instr.id())?;
        symbol(l, index)? - distance
    };
    Some(if flags.ends_with("-hi") { address.extract(32, 32) } else { address })
}

const MAX_SEQUENCE: usize = 8;

/// If the instructions after `S_GETPC_B64` just add a symbol to it: the additions, each with the distance in bytes of
/// its literal from the address that was read.
fn additions_to_pc(start: Instr) -> Option<Vec<(Instr, u32)>> {
    let (isa, pair) = (start.function.isa, start.operand(0)?.reg()?);
    let half = |name| isa.sub_reg(pair, isa.subreg_named(name)?);
    let (mut additions, mut bytes) = (Vec::new(), 0);
    for instr in start.following().filter(|instr| !instr.is_debug()).take(MAX_SEQUENCE) {
        let updates = |reg| [0, 1].iter().all(|&index| instr.operand(index).is_some_and(|it| it.reg() == reg));
        let is_relative = instr.operand_text(2).contains("rel");
        match (instr.name(), additions.len()) {
            ("S_SEXT_I32_I16", 0) if updates(half("sub1")) => bytes += 4,
            ("S_NOP" | "S_DELAY_ALU" | "S_WAITCNT_DEPCTR", _) => bytes += 4,
            ("S_ADD_U32", 0) if updates(half("sub0")) && is_relative => {
                additions.push((instr, bytes + 4));
                bytes += 8;
            }
            ("S_ADDC_U32", 1) if updates(half("sub1")) && is_relative => {
                additions.push((instr, bytes + 4));
                return Some(additions);
            }
            ("S_ADD_U64", 0) if updates(Some(pair)) && is_relative => return Some(vec![(instr, bytes + 4)]),
            _ => return None,
        }
    }
    None
}

pub(super) fn governs(instr: Instr) -> Option<usize> {
    let following = || instr.following().filter(|next| !next.is_debug());
    let up_to = |is_last: fn(Instr) -> bool| following().position(is_last).map_or(following().count(), |at| at + 1);
    match instr.name() {
        "S_GETPC_B64" | "S_GETPC_B64_pseudo" if additions_to_pc(instr).is_none() => {
            let is_relative = |next: Instr| {
                next.operands().iter().any(|it| {
                    matches!(it.kind(), OperandKind::Global | OperandKind::ExternalSymbol | OperandKind::McSymbol)
                })
            };
            let before_next = following().take_while(|next| !next.name().starts_with("S_GETPC_B64"));
            let is_addition = |&(_, next): &(usize, Instr)| {
                (next.name().starts_with("S_ADD") || next.name().starts_with("S_SUB")) && is_relative(next)
            };
            Some(before_next.enumerate().filter(is_addition).last().map_or(0, |(at, _)| at + 1))
        }
        "S_SET_GPR_IDX_ON" => Some(up_to(|next| next.name() == "S_SET_GPR_IDX_OFF")),
        "S_SET_VGPR_MSB" if instr.operand(0).and_then(|mode| mode.immediate()).is_none_or(|mode| mode & 0xff != 0) => {
            Some(up_to(|next| next.name() == "S_SET_VGPR_MSB"))
        }
        _ => None,
    }
}
