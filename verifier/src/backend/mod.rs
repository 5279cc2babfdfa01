//! What LLVM keeps as logic for each target, and so cannot be dumped into a description.

mod aarch64;
mod amdgpu;
mod arm;
mod described;
mod fault;
mod frame;
mod riscv;
mod x86;

use isa::{ClassId, Description, Opcode, Origin, Reg, SubRegIdx};

use crate::model::{Block, BlockId, Function, Instr, Operand, Reserved};
use crate::print::tree::Mapping;
use crate::report::Report;
use crate::rules::Rule;
use crate::schema::Field;

const BACKENDS: &[(&str, &dyn Backend)] = &[
    ("AArch64", &aarch64::AArch64),
    ("AMDGPU", &amdgpu::Amdgpu),
    ("ARM", &arm::Arm),
    ("RISCV", &riscv::RiscV),
    ("X86", &x86::X86),
];

pub(crate) fn for_description(isa: &Description) -> &'static dyn Backend {
    if isa.origin() == Origin::Handwritten {
        return &described::Described;
    }
    BACKENDS.iter().find(|(name, _)| *name == isa.name()).map_or(&Unknown, |&(_, backend)| backend)
}

/// The registers of a class that the release may not have.
fn members(isa: &'static Description, class: &str) -> impl Iterator<Item = Reg> + use<> {
    isa.class_named(class).into_iter().flat_map(|class| isa.class_members(class))
}

/// The rules that only a backend reports.
pub(crate) fn rules() -> impl Iterator<Item = &'static Rule> {
    BACKENDS.iter().flat_map(|(_, backend)| backend.rules()).chain(described::Described.rules())
}

/// Each default answers "not known", so that the checks that need the answer are skipped.
pub(crate) trait Backend: Sync {
    /// The keys of `machineFunctionInfo`.
    fn function_info(&self) -> Option<&'static [Field]> {
        None
    }

    /// Adds to the header what llc works out for this target before it writes it.
    fn complete_header(&self, _function: &Function, _header: &mut Mapping) {}

    /// Where local objects start, from the stack pointer before the call.
    fn local_area_offset(&self, _function: &Function) -> i64 {
        0
    }

    /// The values that `stack-id` may have.
    fn stack_ids(&self) -> Option<&'static [&'static str]> {
        None
    }

    /// The `flags` that a virtual register may have.
    fn register_flags(&self) -> Option<&'static [&'static str]> {
        None
    }

    /// The value of an immediate in the target's own notation, or what is wrong with it.
    fn mnemonic(&self, _opcode: Opcode, _written: &str) -> Result<i64, String> {
        Err("this target has no named immediates".to_owned())
    }

    /// The inverse of [`Self::mnemonic`], where llc writes one.
    fn spell_immediate(&self, _opcode: Opcode, _value: i64) -> Option<String> {
        None
    }

    /// What `value` means in a slot of `opcode`.
    fn explain_immediate(&self, _function: &Function, _opcode: Opcode, _slot: usize, _value: i64) -> Option<String> {
        None
    }

    /// What `value` means under a key of `machineFunctionInfo`.
    fn explain_field(&self, _key: &str, _value: i64) -> Option<String> {
        None
    }

    /// The number that stands for `reg` in an instruction word.
    fn encoding(&self, function: &Function, reg: Reg) -> Option<u16> {
        Some(function.isa.encoding(reg))
    }

    /// The comment that llc writes after an immediate.
    fn immediate_comment(&self, _instr: Instr, _index: usize, _value: i64) -> Option<String> {
        None
    }

    /// Whether a memory operand may say `custom "name"`.
    fn has_custom_memory(&self, _name: &str) -> bool {
        true
    }

    /// Makes the changes that llc makes between parsing a function and verifying it.
    fn adjust(&self, _function: &mut Function) {}

    fn reserve(&self, _function: &Function, reserved: &mut Reserved) {
        reserved.doubt_all();
    }

    /// The registers that the function's calling convention preserves.
    fn callee_saved(&self, _function: &Function) -> Option<Vec<Reg>> {
        None
    }

    /// How a block ends, if llc's branch analysis understands it.
    fn exit<'f>(&self, _block: Block<'f>) -> Option<Exit<'f>> {
        None
    }

    fn is_predicated(&self, _instr: Instr) -> bool {
        false
    }

    /// Whether `instr` is a terminator whose result can be neither spilled nor copied.
    fn is_unspillable_terminator(&self, _instr: Instr) -> bool {
        false
    }

    fn allows_register_in_pc_relative_slot(&self) -> bool {
        true
    }

    /// The sub-register index that a class must have for llc to allow it `part`.
    fn stricter_part(&self, _function: &Function, part: SubRegIdx) -> SubRegIdx {
        part
    }

    /// The number and kind of the registers that make up a member of `class`, such as 5 and "VGPR".
    fn composition(&self, _function: &Function, _class: ClassId) -> Option<(usize, &'static str)> {
        None
    }

    /// Whether a `COPY` is one of those that the target turns into a conversion, so that its widths may differ.
    fn copy_converts(&self, _copy: Instr) -> bool {
        false
    }

    /// The source that may be the very register of an `early-clobber` result, though it may not overlap it in part.
    fn accumulator<'f>(&self, _instr: Instr<'f>) -> Option<&'f Operand<'f>> {
        None
    }

    /// Whether exceptions may be handled with `setjmp` and `longjmp`.
    fn may_use_setjmp_exceptions(&self, _function: &Function) -> bool {
        true
    }

    /// The width of the index of `G_EXTRACT_VECTOR_ELT`.
    fn vector_index_bits(&self, _function: &Function) -> Option<u64> {
        None
    }

    /// Reports what llc's own checks of this target's instructions would.
    fn check_instructions(&self, _function: &Function, _report: &mut Report) {}

    /// Reports what llc lets through on this target.
    fn lint(&self, _function: &Function, _report: &mut Report) {}

    fn rules(&self) -> Vec<&'static Rule> {
        Vec::new()
    }
}

/// A target of which only the tables are known.
struct Unknown;

impl Backend for Unknown {}

#[derive(Clone, Copy)]
pub(crate) enum Exit<'f> {
    FallThrough,
    Jump(Branch<'f>),
    /// A conditional branch that otherwise falls through.
    Conditional(Branch<'f>),
    /// A conditional branch, then a jump.
    TwoWay(Branch<'f>, Branch<'f>),
}

/// A branch instruction and the operand that names its target.
#[derive(Clone, Copy)]
pub(crate) struct Branch<'f> {
    pub instr: Instr<'f>,
    pub operand: usize,
    pub target: BlockId,
}

impl<'f> Branch<'f> {
    /// `None` if that operand is not a block.
    pub fn at(instr: Instr<'f>, operand: usize) -> Option<Branch<'f>> {
        Some(Branch { instr, operand, target: instr.operand(operand)?.block()? })
    }
}
