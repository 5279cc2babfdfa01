//! AMDGPU, from gfx6 on.

mod budget;
mod checks;
mod constants;
mod function_info;
mod gpu;
mod immediates;
mod landmarks;
mod launch;
mod lints;
mod mnemonics;
mod names;

use isa::{ClassId, Opcode, OpcodeFlags, Reg};

use self::gpu::{Gpu, Model};
use self::landmarks::Landmarks;
use super::{Backend, Branch, Exit, frame};
use crate::Rule;
use crate::model::{Block, Function, Instr, Operand, Reserved, Traits, Value};
use crate::print::tree::Mapping;
use crate::report::Report;
use crate::schema::Field;

pub(super) struct Amdgpu;

impl Backend for Amdgpu {
    fn function_info(&self) -> Option<&'static [Field]> {
        Some(function_info::FIELDS)
    }

    fn complete_header(&self, function: &Function, header: &mut Mapping) {
        header.edit("machineFunctionInfo", |info| launch::complete(&Gpu::of(function), info));
    }

    fn stack_ids(&self) -> Option<&'static [&'static str]> {
        Some(&["default", "sgpr-spill", "noalloc"])
    }

    fn register_flags(&self) -> Option<&'static [&'static str]> {
        Some(&["WWM_REG"])
    }

    fn mnemonic(&self, opcode: Opcode, written: &str) -> Result<i64, String> {
        match opcode.name() {
            "S_DELAY_ALU" => mnemonics::delay(written),
            other => Err(format!("{other} has no named immediates")),
        }
    }

    fn spell_immediate(&self, opcode: Opcode, value: i64) -> Option<String> {
        (opcode.name() == "S_DELAY_ALU").then(|| mnemonics::spell_delay(value))
    }

    fn explain_immediate(&self, function: &Function, opcode: Opcode, slot: usize, value: i64) -> Option<String> {
        immediates::explain(&Gpu::of(function), opcode, slot, value)
    }

    fn explain_field(&self, key: &str, value: i64) -> Option<String> {
        immediates::explain_field(key, value)
    }

    fn encoding(&self, function: &Function, reg: Reg) -> Option<u16> {
        immediates::encoding(&Gpu::of(function), reg)
    }

    fn has_custom_memory(&self, name: &str) -> bool {
        name == "GWSResource"
    }

    /// In wave32, an implicit `$vcc` means `$vcc_lo`.
    fn adjust(&self, function: &mut Function) {
        let Model { is_wave32, landmarks: &Landmarks { vcc, vcc_lo, .. }, .. } = *Gpu::of(function);
        if !function.cpu_is_known || !is_wave32 {
            return;
        }
        let is_adjusted = |traits: Traits| {
            traits.contains(Traits::IMPLICIT) && !traits.intersects(Traits::IN_BUNDLE | Traits::INLINE_ASM)
        };
        for instr in function.instrs.iter().filter(|instr| is_adjusted(instr.traits)) {
            for operand in &mut function.operands[instr.operands.range()] {
                if operand.is_implicit() && operand.value == Value::Physical(vcc) {
                    operand.value = Value::Physical(vcc_lo);
                }
            }
        }
    }

    fn reserve(&self, function: &Function, reserved: &mut Reserved) {
        budget::reserve(&Gpu::of(function), reserved);
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        let gpu = Gpu::of(function);
        let mask = match (function.calling_convention().unwrap_or("ccc"), gpu.is_gfx90a) {
            _ if !function.cpu_is_known => return None,
            ("ccc" | "fastcc" | "coldcc", false) => "csr_amdgpu",
            ("ccc" | "fastcc" | "coldcc", true) => "csr_amdgpu_gfx90ainsts",
            ("amdgpu_gfx" | "amdgpu_gfx_whole_wave", false) => "csr_amdgpu_si_gfx",
            ("amdgpu_gfx" | "amdgpu_gfx_whole_wave", true) => "csr_amdgpu_si_gfx_gfx90ainsts",
            ("amdgpu_cs_chain_preserve", _) => "csr_amdgpu_cs_chainpreserve",
            (other, _) => return other.starts_with("amdgpu_").then(Vec::new),
        };
        frame::preserved(function, mask, &["sgpr_32", "vgpr_32", "agpr_32"])
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        let trailing =
            block.top_level().rev().take_while(|instr| instr.is(OpcodeFlags::TERMINATOR) || instr.is_debug());
        let Some(first) = trailing.filter(|instr| instr.is(OpcodeFlags::TERMINATOR)).last() else {
            return Some(Exit::FallThrough);
        };
        // The `_term` pseudos are ordinary moves that have to stay at the end of the block.
        let mut rest = block
            .top_level()
            .skip_while(|instr| instr.id() != first.id())
            .skip_while(|instr| instr.name().ends_with("_term"));
        let Some(branch) = rest.next() else { return Some(Exit::FallThrough) };
        match branch.name().strip_prefix("S_CBRANCH_") {
            None if branch.name() == "S_BRANCH" => Some(Exit::Jump(Branch::at(branch, 0)?)),
            Some("SCC0" | "SCC1" | "VCCZ" | "VCCNZ" | "EXECZ" | "EXECNZ") => match rest.next() {
                None => Some(Exit::Conditional(Branch::at(branch, 0)?)),
                Some(jump) if jump.name() == "S_BRANCH" => {
                    Some(Exit::TwoWay(Branch::at(branch, 0)?, Branch::at(jump, 0)?))
                }
                Some(_) => None,
            },
            _ => None,
        }
    }

    fn allows_register_in_pc_relative_slot(&self) -> bool {
        false
    }

    fn composition(&self, function: &Function, class: ClassId) -> Option<(usize, &'static str)> {
        let bits = function.subtarget.class_bits(class) as usize;
        let kind = Gpu::of(function).kinds.kind(class)?;
        (bits >= 32 && bits.is_multiple_of(32)).then_some((bits / 32, kind.name()))
    }

    fn copy_converts(&self, copy: Instr) -> bool {
        // A VGPR becomes a condition by a compare with 0.
        let (function, [result, source, ..]) = (copy.function, copy.operands()) else { return false };
        result.reg().is_some_and(|reg| function.isa.reg_name(reg) == "vcc")
            && function.class_of(source).and_then(|class| function.composition(class)) == Some((1, "VGPR"))
    }

    fn accumulator<'f>(&self, instr: Instr<'f>) -> Option<&'f Operand<'f>> {
        instr.named(const { isa::Key::new("src2") }).filter(|_| instr.name().starts_with("V_MFMA"))
    }

    fn may_use_setjmp_exceptions(&self, _: &Function) -> bool {
        false
    }

    fn vector_index_bits(&self, _: &Function) -> Option<u64> {
        Some(32)
    }

    fn check_instructions(&self, function: &Function, report: &mut Report) {
        checks::run(&Gpu::of(function), report);
    }

    fn lint(&self, function: &Function, report: &mut Report) {
        lints::run(&Gpu::of(function), report);
    }

    fn rules(&self) -> Vec<&'static Rule> {
        [checks::RULES, lints::RULES].concat()
    }
}
