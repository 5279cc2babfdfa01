//! What the code of a dump shows of the `machineFunctionInfo` that the dump leaves out.

use isa::{OpcodeFlags, Reg};
use mir::body::RegisterFlags;
use model::{Function, Instr, Operand};
use rustc_hash::FxHashSet;

use super::launch;

/// The ABI's stack, frame and base pointers.
const POINTERS: [&str; 3] = ["sgpr32", "sgpr33", "sgpr34"];

/// Every register that the header may name and the code may read where it has no value.
pub(super) fn may_be_set_aside(function: &Function) -> Vec<Reg> {
    let has_whole_wave_code = function.instructions().any(|instr| moves_lane(instr) || starts_whole_wave(instr));
    let mut registers: Vec<Reg> = POINTERS.iter().filter_map(|name| function.isa.reg_named(name)).collect();
    let may_be_named =
        |&reg: &Reg| is_in(function, reg, "sgpr_128") || (has_whole_wave_code && is_vector(function, reg));
    registers.extend(function.instructions().flat_map(fixed_registers).filter(may_be_named));
    registers.sort_unstable();
    registers.dedup();
    registers
}

/// The callee-saved registers that the entry block stores before it has named them.
pub(super) fn saved_unlisted(function: &Function) -> Vec<Reg> {
    let Some(entry) = function.blocks().next() else { return Vec::new() };
    let callee_saved = function.callee_saved_registers();
    let mut named: FxHashSet<Reg> = entry.live_ins().iter().map(|live_in| live_in.reg).collect();
    let mut saved = Vec::new();
    for instr in entry.instructions() {
        let saves = instr.is(OpcodeFlags::MAY_STORE) || moves_lane(instr);
        for operand in instr.operands() {
            let Some(reg) = operand.reg().filter(|&reg| named.insert(reg)) else { continue };
            let is_fixed_read = operand.is_use() && !operand.has(RegisterFlags::RENAMABLE);
            if saves && is_fixed_read && callee_saved.as_ref().is_none_or(|all| all.contains(&reg)) {
                saved.push(reg);
            }
        }
    }
    saved
}

/// Keys of `machineFunctionInfo`, each with its value in YAML.
pub(super) fn evident_info(function: &Function) -> Vec<(&'static str, String)> {
    let (isa, renamed) = (function.isa, function.renamed_units());
    let is_free = |reg: &Reg| isa.units(*reg).all(|(unit, _)| !renamed.contains(unit.index()));
    let quoted = |reg| format!("'${}'", isa.reg_name(reg));
    let is_entry = is_entry(function);
    let mut info = Vec::from_iter(is_entry.then(|| ("isEntryFunction", "true".to_owned())));
    info.extend(scratch_descriptor(function, is_free).map(|reg| ("scratchRSrcReg", quoted(reg))));
    for (key, name) in [("frameOffsetReg", POINTERS[1]), ("stackPtrOffsetReg", POINTERS[0])] {
        let is_used =
            |reg: &Reg| !is_entry || function.instructions().flat_map(fixed_registers).any(|other| other == *reg);
        info.extend(isa.reg_named(name).filter(is_free).filter(is_used).map(|reg| (key, quoted(reg))));
    }
    let whole_wave: Vec<_> = whole_wave_registers(function).into_iter().filter(is_free).map(quoted).collect();
    info.extend((!whole_wave.is_empty()).then(|| ("wwmReservedRegs", format!("[ {} ]", whole_wave.join(", ")))));
    info
}

/// Only a kernel or a shader ends the program, unless it traps.
fn is_entry(function: &Function) -> bool {
    match function.calling_convention() {
        Some(convention) => launch::is_entry_convention(convention),
        None => {
            function.instructions().any(|instr| matches!(instr.name(), "S_ENDPGM" | "SI_RETURN_TO_EPILOG"))
                && !function.instructions().any(|instr| matches!(instr.name(), "SI_RETURN" | "S_SETPC_B64_return"))
        }
    }
}

/// The four SGPRs that a buffer access to the stack names, or else those that are handed on before they get a value.
fn scratch_descriptor(function: &Function, is_free: impl Fn(&Reg) -> bool) -> Option<Reg> {
    let is_candidate = |reg: &Reg| is_in(function, *reg, "sgpr_128") && is_free(reg);
    let is_private = |instr: &Instr| {
        instr.name().starts_with("BUFFER_") && function.text[instr.syntax().span].contains("addrspace 5")
    };
    let accessed = function.instructions().filter(is_private).flat_map(fixed_registers).find(is_candidate);
    accessed.or_else(|| {
        let live_ins = function.blocks().flat_map(|block| block.live_ins());
        let mut has_value: FxHashSet<Reg> = live_ins.map(|live_in| live_in.reg).collect();
        function.instructions().find_map(|instr| {
            let (defs, uses): (Vec<_>, Vec<_>) = instr.operands().iter().partition(|operand| operand.is_def());
            let hands_on = instr.name() == "COPY" || instr.is(OpcodeFlags::CALL);
            let mut read = uses.into_iter().filter_map(Operand::reg).filter(|reg| hands_on && is_candidate(reg));
            let found = read.find(|reg| !has_value.contains(reg));
            has_value.extend(defs.into_iter().filter_map(Operand::reg));
            found
        })
    })
}

/// The VGPRs that hold spilled SGPRs, and those that are written while all lanes are on.
fn whole_wave_registers(function: &Function) -> Vec<Reg> {
    let (mut registers, mut is_whole_wave) = (Vec::new(), false);
    for instr in function.instructions() {
        let is_exec = |reg| function.isa.reg_name(reg).starts_with("exec");
        if instr.operands().iter().any(|operand| operand.is_def() && operand.reg().is_some_and(is_exec)) {
            is_whole_wave = starts_whole_wave(instr);
        }
        let is_meant = |operand: &&Operand| moves_lane(instr) || (is_whole_wave && operand.is_def());
        for reg in instr.operands().iter().filter(is_meant).filter_map(Operand::reg) {
            let parts = function.isa.sub_regs(reg).map(|(_, part)| part);
            registers.extend([reg].into_iter().chain(parts).filter(|&part| is_in(function, part, "vgpr_32")));
        }
    }
    registers.sort_unstable();
    registers.dedup();
    registers
}

/// The physical registers of an instruction that the allocator did not choose.
fn fixed_registers(instr: Instr<'_>) -> impl Iterator<Item = Reg> {
    instr.operands().iter().filter(|operand| !operand.has(RegisterFlags::RENAMABLE)).filter_map(Operand::reg)
}

fn moves_lane(instr: Instr) -> bool {
    ["SI_SPILL_S32_TO_VGPR", "SI_RESTORE_S32_FROM_VGPR", "V_WRITELANE", "V_READLANE", "SI_SPILL_WWM", "WWM_COPY"]
        .iter()
        .any(|start| instr.name().starts_with(start))
}

fn starts_whole_wave(instr: Instr) -> bool {
    let turns_all_on =
        instr.name().contains("OR_SAVEEXEC") && instr.operand(1).and_then(Operand::immediate) == Some(-1);
    turns_all_on || instr.name().starts_with("ENTER_STRICT")
}

fn is_in(function: &Function, reg: Reg, class: &str) -> bool {
    function.isa.class_named(class).is_some_and(|class| function.isa.class_contains(class, reg))
}

fn is_vector(function: &Function, reg: Reg) -> bool {
    ["vgpr", "agpr"].iter().any(|kind| function.isa.reg_name(reg).starts_with(kind))
}
