//! AMDGPU, from gfx6 on.

mod budget;
mod checks;
mod constants;
mod dumps;
mod function_info;
mod gpu;
mod immediates;
mod late;
mod launch;
mod lints;
mod lookups;
mod mnemonics;
mod names;
mod occupancy;

use asm::counters;
use isa::{ClassId, Opcode, OpcodeFlags, Reg, Triple};
use model::schema::tree::Mapping;
use model::{
    Backend, Block, Checks, Constants, CpuInTriple, Exit, Function, Glossary, Instr, Logic, Notation, Occupancy,
    Operand, Reserved, Traits, Value, Waiting, release,
};

use self::gpu::{Gpu, Kind, Model};
pub(crate) use self::late::{
    awaits_expansion, has_inline_code, kinds, may_be_final, note_unknown_stage, title_of_insertion,
};
use self::lookups::Lookups;
use super::{frame, recorded};

pub(super) static BACKEND: Backend = Backend {
    constants: Constants {
        register_flags: Some(&["WWM_REG"]),
        custom_memory: Some(&["GWSResource"]),
        likely_triples: &["amdgcn-amd-amdhsa"],
        has_scalar_kinds: Some(true),
        ..Constants::PLAIN
    },
    logic: &Amdgpu,
    notation: &Amdgpu,
    glossary: &Amdgpu,
    checks: Checks {
        errors: |function, report| checks::run(&Gpu::of(function), report),
        warnings: |function, report| {
            lints::run(&Gpu::of(function), report);
            late::run(&Gpu::of(function), report);
        },
        progress: |function| late::progress(&Gpu::of(function)),
        timing: |function, progress, report| late::check(&Gpu::of(function), progress, &|_| true, report),
        rules: &[checks::RULES, lints::RULES, late::RULES],
    },
};

struct Amdgpu;

/// 6 to 13: the first part of the `gfx` number.
pub(crate) fn generation(function: &Function) -> u32 {
    Gpu::of(function).generation
}

impl Logic for Amdgpu {
    /// `amdgpu9.0a` is gfx90a, and `amdgpu10.3` is gfx10-3-generic.
    fn cpu_in_triple(&self, triple: &Triple) -> Option<CpuInTriple> {
        let version = triple.arch().strip_prefix("amdgpu")?;
        let cpu = match version.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("gfx{major}-{minor}-generic"),
            Some((major, minor)) => format!("gfx{major}{minor}"),
            None if version.is_empty() => String::new(),
            // These have no generic GPU.
            None if matches!(version, "6" | "7") => format!("gfx{version}00"),
            None if version == "8" => "gfx801".to_owned(),
            None => format!("gfx{version}-generic"),
        };
        Some(CpuInTriple { cpu, plain: triple.with_march("amdgcn"), releases: release::AMDGPU_TRIPLES_NAME_THE_GPU })
    }

    /// In wave32, an implicit `$vcc` means `$vcc_lo`.
    fn adjust(&self, function: &mut Function) {
        let Model { is_wave32, lookups: &Lookups { vcc, vcc_lo, .. }, .. } = *Gpu::of(function);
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

    /// A kernel with preloaded arguments has two entries. The first loads them, and jumps over the second, which is
    /// empty.
    fn omits_live_ins(&self, block: Block) -> bool {
        let is_second_entry = |next: Block| next.predecessors().len() == 0 && next.top_level().next().is_none();
        block.is_entry() && block.function.blocks().nth(1).is_some_and(is_second_entry)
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

    fn may_be_set_aside(&self, function: &Function) -> Vec<Reg> {
        dumps::may_be_set_aside(function)
    }

    fn saved_unlisted(&self, function: &Function) -> Vec<Reg> {
        dumps::saved_unlisted(function)
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        recorded::exit(block)
    }

    fn class_fault(&self, instr: Instr, operand: &Operand) -> Option<(&'static model::diagnostic::Rule, String)> {
        checks::misalignment(&Gpu::of(instr.function), instr, operand)
    }

    fn copy_converts(&self, copy: Instr) -> bool {
        // A VGPR becomes a condition by a compare with 0.
        let (function, [result, source, ..]) = (copy.function, copy.operands()) else { return false };
        result.reg().is_some_and(|reg| function.isa.reg_name(reg) == "vcc")
            && function.class_of(source).and_then(|class| function.composition(class)) == Some((1, "VGPR"))
    }

    fn accumulator<'f>(&self, instr: Instr<'f>) -> Option<&'f Operand<'f>> {
        if instr.name().starts_with("V_MFMA") { instr.named(const { isa::Key::new("src2") }) } else { None }
    }

    fn may_use_setjmp_exceptions(&self, _: &Function) -> bool {
        false
    }
}

impl Notation for Amdgpu {
    fn mnemonic(&self, function: &Function, opcode: Opcode, written: &str) -> Result<i64, String> {
        match (opcode.name(), mnemonics::counters_of(&Gpu::of(function), opcode)) {
            ("S_DELAY_ALU", _) => mnemonics::delay(written),
            (_, Some(counters)) if function.reads(release::AMDGPU_WAITS_HAVE_NAMES) => {
                mnemonics::wait(&counters, written, function.cpu_is_known)
            }
            (other, _) => Err(format!("{other} has no named immediates in LLVM {}", function.release)),
        }
    }

    fn spell_immediate(&self, function: &Function, opcode: Opcode, value: i64) -> Option<String> {
        if opcode.name() == "S_DELAY_ALU" {
            return Some(mnemonics::spell_delay(value));
        }
        let counters = mnemonics::counters_of(&Gpu::of(function), opcode)?;
        function.has(release::AMDGPU_WAITS_HAVE_NAMES).then(|| mnemonics::spell_wait(&counters, value))
    }

    fn evident_info(&self, function: &Function) -> Vec<(&'static str, String)> {
        dumps::evident_info(function)
    }

    fn complete_header(&self, function: &Function, header: &mut Mapping) {
        header.edit("machineFunctionInfo", |info| launch::complete(&Gpu::of(function), info));
    }
}

impl Glossary for Amdgpu {
    fn explain_immediate(&self, function: &Function, opcode: Opcode, slot: usize, value: i64) -> Option<String> {
        immediates::explain(&Gpu::of(function), opcode, slot, value)
    }

    fn explain_field(&self, key: &str, value: i64) -> Option<String> {
        immediates::explain_field(key, value)
    }

    fn named_immediates(&self, function: &Function, opcode: Opcode) -> Vec<String> {
        match mnemonics::counters_of(&Gpu::of(function), opcode) {
            Some(counters) if function.reads(release::AMDGPU_WAITS_HAVE_NAMES) => mnemonics::full_waits(&counters),
            _ => Vec::new(),
        }
    }

    fn is_encoded_form(&self, opcode: Opcode) -> bool {
        // Images and dual issue have no form that all generations share.
        let is_only_form = names::Format::IMAGE.has(opcode) || opcode.name().starts_with("V_DUAL_");
        !opcode.is(OpcodeFlags::PSEUDO) && !is_only_form
    }

    fn waiting(&self, instr: Instr) -> Option<Waiting> {
        late::waiting(&Gpu::of(instr.function), instr)
    }

    fn encoding(&self, function: &Function, reg: Reg) -> Option<u16> {
        immediates::encoding(&Gpu::of(function), reg)
    }

    fn composition(&self, function: &Function, class: ClassId) -> Option<(usize, &'static str)> {
        let bits = function.subtarget.class_bits(class) as usize;
        let kind = Gpu::of(function).kinds.kind(class)?;
        (bits >= 32 && bits.is_multiple_of(32)).then_some((bits / 32, kind.name()))
    }

    /// A value that may be in either kind of vector register is counted among the VGPRs, as llc's scheduler does.
    fn demand(&self, function: &Function, class: ClassId) -> Option<(usize, &'static str)> {
        let kinds = Gpu::of(function).kinds;
        let kind = kinds.kind(class).or(kinds.includes(class, Kind::Vgpr).then_some(Kind::Vgpr))?;
        Some((function.subtarget.class_bits(class).div_ceil(32) as usize, kind.name()))
    }

    fn occupancy(&self, function: &Function, peak: &dyn Fn(&str) -> usize, dynamic_lds: u32) -> Option<Occupancy> {
        occupancy::of(&Gpu::of(function), peak, dynamic_lds)
    }
}
