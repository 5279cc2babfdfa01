//! What each target fills in: all that LLVM keeps as logic, and so cannot be dumped into a description.
//!
//! Each default answers "not known", so that the checks that need the answer are skipped.

use isa::{ClassId, Opcode, Reg, SubRegIdx, Triple};

use crate::diagnostic::{Report, Rule};
use crate::release::Releases;
use crate::schema::tree::Mapping;
use crate::{Block, BlockId, Function, Instr, Occupancy, Operand, Progress, Reserved, Waiting};

pub struct Backend {
    pub constants: Constants,
    pub logic: &'static dyn Logic,
    pub notation: &'static dyn Notation,
    pub glossary: &'static dyn Glossary,
    pub checks: Checks,
}

impl Backend {
    /// A target of which only the tables are known.
    pub const UNKNOWN: Backend = Backend {
        constants: Constants::UNKNOWN,
        logic: &Unknown,
        notation: &Unknown,
        glossary: &Unknown,
        checks: Checks::NONE,
    };
}

struct Unknown;

impl Logic for Unknown {}
impl Notation for Unknown {}
impl Glossary for Unknown {}

/// What holds for every function of the target. What the description has recorded is filled in from there.
pub struct Constants {
    /// The values that `stack-id` may have.
    pub stack_ids: Option<&'static [&'static str]>,
    /// The `flags` that a virtual register may have.
    pub register_flags: Option<&'static [&'static str]>,
    /// The names that may follow `custom` in a memory operand.
    pub custom_memory: Option<&'static [&'static str]>,
    pub allows_register_in_pc_relative_slot: bool,
    /// If false, a slot with no class may be meant for a register, as PowerPC's for a condition field is.
    pub gives_registers_a_class: bool,
    /// An instruction may name a virtual register that is defined later, as the annotations of SPIR-V do.
    pub has_forward_references: bool,
    /// If false, [`Logic::exit`] gives up on blocks that llc understands.
    pub knows_branches: bool,
    /// Whether `i32` and `f32` are types of their own, in the releases that read them.
    pub has_scalar_kinds: Option<bool>,
    /// The triples that opcodes and registers cannot tell apart, the likeliest first. Empty if there is just one.
    pub likely_triples: &'static [&'static str],
    /// The options of llc that come to the same as a feature: the option, its value, and the feature.
    pub features_of_options: &'static [(&'static str, &'static str, &'static str)],
}

impl Constants {
    pub const UNKNOWN: Constants = Constants {
        stack_ids: None,
        register_flags: None,
        custom_memory: None,
        allows_register_in_pc_relative_slot: true,
        gives_registers_a_class: false,
        has_forward_references: false,
        knows_branches: false,
        has_scalar_kinds: None,
        likely_triples: &[],
        features_of_options: &[],
    };

    /// Those of a target that adds nothing of its own to MIR.
    pub const PLAIN: Constants = Constants {
        register_flags: Some(&[]),
        custom_memory: Some(&[]),
        gives_registers_a_class: true,
        has_scalar_kinds: Some(false),
        ..Constants::UNKNOWN
    };
}

/// The target's own rules.
#[derive(Clone, Copy)]
pub struct Checks {
    /// Reports what llc's own checks of this target's instructions would.
    pub errors: fn(&Function, &mut Report),
    /// Reports what llc lets through on this target.
    pub warnings: fn(&Function, &mut Report),
    /// How far the function is known to have come.
    pub progress: fn(&Function) -> Progress,
    /// Reports the waits and nops that are missing from a function which has come so far.
    pub timing: fn(&Function, Progress, &mut Report),
    pub rules: &'static [&'static [&'static Rule]],
}

impl Checks {
    pub const NONE: Checks = Checks {
        errors: |_, _| {},
        warnings: |_, _| {},
        progress: |_| Progress::Early,
        timing: |_, _, _| {},
        rules: &[],
    };
}

/// The answers that the shared rules need.
pub trait Logic: Sync {
    /// Whether llc puts the block before a function's code without listing the registers that pass through it.
    fn omits_live_ins(&self, _block: Block) -> bool {
        false
    }

    /// The CPU that a triple names in its architecture, if it is of that kind.
    fn cpu_in_triple(&self, _triple: &Triple) -> Option<CpuInTriple> {
        None
    }

    /// Makes the changes that llc makes between parsing a function and verifying it.
    fn adjust(&self, _function: &mut Function) {}

    fn reserve(&self, _function: &Function, reserved: &mut Reserved) {
        reserved.add_maybe_all();
    }

    /// What the stack pointer must be a multiple of at a call.
    fn stack_alignment(&self, _function: &Function) -> Option<u64> {
        None
    }

    /// The registers that the function's calling convention preserves.
    fn callee_saved(&self, _function: &Function) -> Option<Vec<Reg>> {
        None
    }

    /// The registers that a header and a frame which are not shown could reserve, or leave with the caller's values.
    fn may_be_set_aside(&self, function: &Function) -> Vec<Reg> {
        let allocatable = || function.isa.regs().filter(|&reg| function.isa.is_allocatable(reg)).collect();
        self.callee_saved(function).unwrap_or_else(allocatable)
    }

    /// The callee-saved registers that a dump's prologue saves but llc does not list as saved. They count as live.
    fn saved_unlisted(&self, _: &Function) -> Vec<Reg> {
        Vec::new()
    }

    /// The opcodes that open and close a call frame.
    fn call_frame_opcodes(&self, function: &Function) -> Option<(Opcode, Opcode)> {
        function.isa.call_frame_opcodes()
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

    /// The sub-register index that a class must have for llc to allow it `part`.
    fn stricter_part(&self, _function: &Function, part: SubRegIdx) -> SubRegIdx {
        part
    }

    /// A better rule and message for a register that is not of its slot's class.
    fn class_fault(&self, _instr: Instr, _operand: &Operand) -> Option<(&'static Rule, String)> {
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
}

/// How llc reads and writes what is the target's own.
pub trait Notation: Sync {
    /// The value of an immediate in the target's own notation, or what is wrong with it.
    fn mnemonic(&self, _function: &Function, _opcode: Opcode, _written: &str) -> Result<i64, String> {
        Err("this target has no named immediates".to_owned())
    }

    /// The inverse of [`Self::mnemonic`], where llc writes one.
    fn spell_immediate(&self, _function: &Function, _opcode: Opcode, _value: i64) -> Option<String> {
        None
    }

    /// The comment that llc writes after an immediate.
    fn immediate_comment(&self, _instr: Instr, _index: usize, _value: i64) -> Option<String> {
        None
    }

    /// Adds to the header what llc works out for this target before it writes it.
    fn complete_header(&self, _function: &Function, _header: &mut Mapping) {}

    /// The entries of `machineFunctionInfo`, as YAML, that the code of a dump shows.
    fn evident_info(&self, _function: &Function) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// What numbers and classes mean, for messages and the editor. No verdict depends on it.
pub trait Glossary: Sync {
    /// What `value` means in a slot of `opcode`.
    fn explain_immediate(&self, _function: &Function, _opcode: Opcode, _slot: usize, _value: i64) -> Option<String> {
        None
    }

    /// What `value` means under a key of `machineFunctionInfo`.
    fn explain_field(&self, _key: &str, _value: i64) -> Option<String> {
        None
    }

    /// The commonest names for the immediate of `opcode`, if it has any.
    fn named_immediates(&self, _function: &Function, _opcode: Opcode) -> Vec<String> {
        Vec::new()
    }

    /// Whether the opcode is one that llc puts in another's place only as it emits the code.
    fn is_encoded_form(&self, _opcode: Opcode) -> bool {
        false
    }

    /// How `instr` is paired with others by the target's explicit waits.
    fn waiting(&self, _instr: Instr) -> Option<Waiting> {
        None
    }

    /// The number that stands for `reg` in an instruction word.
    fn encoding(&self, function: &Function, reg: Reg) -> Option<u16> {
        Some(function.isa.encoding(reg))
    }

    /// The number and kind of the registers that make up a member of `class`, such as 5 and "VGPR".
    fn composition(&self, _function: &Function, _class: ClassId) -> Option<(usize, &'static str)> {
        None
    }

    /// Like [`Self::composition`], for what a live member of `class` is likely to take up.
    fn demand(&self, function: &Function, class: ClassId) -> Option<(usize, &'static str)> {
        self.composition(function, class)
    }

    /// How many waves fit at once, given the peak of each kind of register, and LDS that the header does not list.
    fn occupancy(&self, _function: &Function, _peak: &dyn Fn(&str) -> usize, _dynamic_lds: u32) -> Option<Occupancy> {
        None
    }
}

pub struct CpuInTriple {
    /// Empty if the triple leaves it open.
    pub cpu: String,
    /// The same triple, with the architecture that all releases know.
    pub plain: Triple,
    /// Those that read the triple as it is written.
    pub releases: Releases,
}

#[derive(Clone, Copy)]
pub enum Exit<'f> {
    FallThrough,
    Jump(Branch<'f>),
    /// A conditional branch that otherwise falls through.
    Conditional(Branch<'f>),
    /// A conditional branch, then a jump.
    TwoWay(Branch<'f>, Branch<'f>),
}

/// A branch instruction and the operand that names its target.
#[derive(Clone, Copy)]
pub struct Branch<'f> {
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
