//! The tables of opcodes, and what else the lifter has to know of each target.
//!
//! A wrong row is a false proof. A row that cannot vouch for an instruction, as for an operand that it does not expect,
//! gives `None`, and the instruction is then uninterpreted.

mod aarch64;
mod amdgpu;
mod generic;
mod pattern;
mod riscv;
mod standard;
mod x86;

use isa::{Description, Opcode, Reg};
use model::{Function, Instr, PerDescription, SparseTable, VReg};
use rustc_hash::FxHashSet;

use crate::claims::Reach;
use crate::lift::{Expr, Lifter, Location};

/// A family of opcodes.
pub(crate) struct Row {
    /// See [`pattern`].
    pub pattern: &'static str,
    /// It is given what each choice in the pattern has matched.
    pub lift: fn(&Lifter, &[&str]) -> Option<()>,
}

const fn row(pattern: &'static str, lift: fn(&Lifter, &[&str]) -> Option<()>) -> Row {
    Row { pattern, lift }
}

/// The row of an opcode that does nothing to any value.
fn nothing(_: &Lifter, _: &[&str]) -> Option<()> {
    Some(())
}

pub(crate) struct Target {
    pub rows: &'static [&'static [Row]],
    /// The classes whose members are each kept in one piece. See [`crate::storage`].
    pub container_classes: &'static [&'static str],
    /// The class of the scalable registers, whose low bits are a container.
    pub scalable_class: &'static str,
    /// The classes that use only the low bits of their members.
    pub narrow_classes: &'static [&'static str],
    /// The width of the widest variable.
    pub variable_bits: u32,
    /// What a write does to the bits above its register, given the widths of the register and of its container.
    pub above: fn(Instr, u32, u32) -> Above,
    /// They read as zero, and ignore writes.
    pub zero_registers: &'static [&'static str],
    /// They stand for registers that a later pass chooses.
    pub placeholder_registers: &'static [&'static str],
    /// Those that rows may name though no operand does.
    pub unnamed_registers: &'static [&'static str],
    /// Those, beside the stack pointer, that calls and pseudos list as defined and yet leave as they are.
    pub ambient_registers: &'static [&'static str],
    /// What a return goes by, if it is a register.
    pub return_address: &'static [&'static str],
    pub float_control: &'static str,
    pub stack_address_space: u32,
    /// The value of a symbol operand with target flags.
    pub relocate: for<'e> fn(&'e Lifter, usize, &str) -> Option<Expr<'e>>,
    /// Whether an operand of so many bits gets a number as it is written.
    pub encodes: fn(&Lifter, i64, u32) -> bool,
    pub reach: fn(Instr, Option<u32>) -> Reach,
    /// What the address of an access of so many bytes has to be a multiple of, or zero.
    pub needed_alignment: fn(Instr, u64) -> u64,
    /// How many of the following instructions get their meaning from their place after this one.
    pub governs: fn(Instr) -> Option<usize>,
    /// Whether an opcode chooses among the parts of an implicit operand at run time.
    pub indexes_registers: fn(Instr) -> bool,
    /// The members of a bundle read their operands together.
    pub has_packets: bool,
    /// By the name of a physical register.
    pub is_per_lane: fn(&str) -> bool,
    pub wave: Option<&'static Wave>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Above {
    Zero,
    Kept,
    Undefined,
    Unknown,
}

/// What is particular to a target whose threads run in lockstep under a mask.
pub(crate) struct Wave {
    pub execution_mask: fn(&Function) -> &'static str,
    /// The virtual registers with no bank that hold masks of lanes.
    pub uniform_registers: fn(&Function) -> FxHashSet<VReg>,
    /// Whether an instruction acts on the active lanes.
    pub is_vector: fn(&Lifter) -> bool,
    pub crosses_lanes: fn(Instr) -> bool,
    pub writes_inactive_lanes: fn(Instr) -> bool,
    /// The instructions that see which lanes are active, and for which a later pass will activate more.
    pub in_more_lanes: fn(&Function) -> FxHashSet<model::InstrId>,
    /// An operand as a mask of this width, or as one bit for each lane, if it is the other.
    pub convert_condition: for<'e> fn(&'e Lifter, usize, u32) -> Option<Expr<'e>>,
    /// Where a generic access goes, given its address space and whether each lane makes its own.
    pub locate: for<'e> fn(Expr<'e>, u32, bool) -> Option<Location<'e>>,
    /// Whether an instruction that is no terminator yet will be one.
    pub ends_code: fn(Instr) -> bool,
    /// Moves the instructions that [`Self::ends_code`] picks down to the terminators.
    pub in_order_of_effect: for<'i> fn(Vec<Instr<'i>>) -> Vec<Instr<'i>>,
    /// What an instruction does at the start of its block, wherever in it it stands.
    pub joins_lanes: fn(Instr) -> Option<Join>,
}

pub(crate) struct Join {
    pub lift: fn(&Lifter) -> Option<()>,
    /// The instruction does nothing more.
    pub is_all_of_it: bool,
    /// The copy that makes the mask, which [`Self::lift`] is then given instead.
    pub source: Option<model::InstrId>,
}

/// A target with no rows of its own.
const PLAIN: Target = Target {
    rows: &[],
    container_classes: &[],
    scalable_class: "",
    narrow_classes: &[],
    variable_bits: crate::MAX_BITS,
    above: |_, _, _| Above::Unknown,
    zero_registers: &[],
    placeholder_registers: &[],
    unnamed_registers: &[],
    ambient_registers: &[],
    return_address: &[],
    float_control: "",
    stack_address_space: 0,
    relocate: |_, _, _| None,
    encodes: |_, _, _| true,
    reach: |_, _| Reach::ANYWHERE,
    needed_alignment: |_, _| 0,
    governs: |_| None,
    indexes_registers: |_| false,
    has_packets: false,
    is_per_lane: |_| false,
    wave: None,
};

static ARM: Target = Target { governs: predicated_block, return_address: &["lr"], ..PLAIN };
static LOONGARCH: Target = Target { zero_registers: &["r0"], return_address: &["r1"], ..PLAIN };
static MIPS: Target = Target { zero_registers: &["zero", "zero_64"], return_address: &["ra", "ra_64"], ..PLAIN };
static SYSTEMZ: Target = Target { return_address: &["r14d"], ..PLAIN };
static HEXAGON: Target = Target { has_packets: true, ..PLAIN };
static OTHER: Target = PLAIN;

/// An IT block, or its vector twin, has as many members as its mask has bits above the lowest set one, and one more.
fn predicated_block(instr: Instr) -> Option<usize> {
    let mask = match instr.name() {
        "t2IT" => instr.operand(1),
        name if name.starts_with("MVE_VPST") || name.starts_with("MVE_VPT") => instr.operand(0),
        _ => return None,
    };
    Some(4 - mask.and_then(|mask| mask.immediate()).map_or(0, |mask| mask.trailing_zeros().min(3)) as usize)
}

pub(crate) fn of(isa: &Description) -> &'static Target {
    match isa.name() {
        "AArch64" => &aarch64::TARGET,
        "AMDGPU" => &amdgpu::TARGET,
        "ARM" => &ARM,
        "Hexagon" => &HEXAGON,
        "LoongArch" => &LOONGARCH,
        "Mips" => &MIPS,
        "RISCV" => &riscv::TARGET,
        "SystemZ" => &SYSTEMZ,
        "X86" => &x86::TARGET,
        _ => &OTHER,
    }
}

/// The first row whose pattern the opcode's name matches, and what the pattern's choices have matched.
pub(crate) fn row_of(isa: &'static Description, opcode: Opcode) -> Option<(&'static Row, &'static [&'static str])> {
    type Match = Option<(&'static Row, Vec<&'static str>)>;
    static MATCHES: PerDescription<SparseTable<Match>> = PerDescription::new();
    let find = || {
        let tables = if opcode.is_standard() { &[standard::ROWS, generic::ROWS][..] } else { &[] };
        let mut rows = of(isa).rows.iter().chain(tables).copied().flatten();
        rows.find_map(|row| Some((row, pattern::matches(row.pattern, opcode.name())?)))
    };
    let (row, parts) = MATCHES.get(isa, || SparseTable::new(isa.opcodes().len())).get(opcode.index(), find).as_ref()?;
    Some((row, parts))
}

/// The pattern of the row that an opcode is lifted by, or of its formula if it is in AMDGPU's vector ALU.
pub fn family(isa: &'static Description, opcode: Opcode) -> Option<&'static str> {
    match row_of(isa, opcode)? {
        (Row { pattern: "V_*", .. }, parts) => amdgpu::formula_pattern(parts[0]),
        (row, _) => Some(row.pattern),
    }
}

pub fn stack_pointer(function: &Function) -> Option<Reg> {
    let by_name = match function.isa.name() {
        "AArch64" => "sp",
        "AMDGPU" => "sgpr32",
        "RISCV" => "x2",
        "X86" if function.subtarget.has("64bit-mode") => "rsp",
        "X86" => "esp",
        _ => return function.subtarget.stack_pointer(),
    };
    // A kernel that calls nothing has no stack pointer.
    function
        .isa
        .reg_named(by_name)
        .filter(|&reg| function.reserved().may_contain(reg) && !amdgpu::allocates(function, reg))
}

/// The registers that a return goes by.
pub fn return_address(function: &Function) -> impl Iterator<Item = Reg> {
    of(function.isa).return_address.iter().filter_map(|name| function.isa.reg_named(name))
}

/// The register that chooses the active threads, on a target that has one.
pub fn execution_mask(function: &Function) -> Option<Reg> {
    function.isa.reg_named((of(function.isa).wave?.execution_mask)(function))
}

/// Whether each thread of a wave has a register of its own by this name.
pub fn is_per_lane(function: &Function, reg: Reg) -> bool {
    (of(function.isa).is_per_lane)(function.isa.reg_name(reg))
}

/// Whether the hardware starts the function, and no caller.
pub fn is_kernel(function: &Function) -> bool {
    of(function.isa).wave.is_some()
        && function.instructions().any(|it| matches!(it.name(), "S_ENDPGM" | "SI_RETURN_TO_EPILOG"))
}

/// The register that chooses the rounding mode.
pub fn float_control(function: &Function) -> Option<Reg> {
    function.isa.reg_named(of(function.isa).float_control)
}

/// Whether every callee leaves the stack pointer as it found it.
pub fn keeps_stack_pointer(function: &Function) -> bool {
    let is_plain = function.calling_convention().is_none_or(|name| ["ccc", "fastcc"].contains(&name));
    let has_calls = || function.instructions().any(|instr| instr.is(isa::OpcodeFlags::CALL));
    (is_plain && function.subtarget.pointer_bits(0) == 64 && !of(function.isa).rows.is_empty()) || !has_calls()
}

/// Whether a callee or the caller may go by a reserved register, rather than set it afresh.
pub fn outlives_calls(function: &Function, reg: Reg) -> bool {
    const SCRATCH: [&str; 12] =
        ["vl", "vtype", "vxrm", "vxsat", "m0", "scc", "ssp", "itstate", "ffr", "vg", "pc", "sf_vcix_state"];
    let name = function.isa.reg_name(reg);
    !SCRATCH.contains(&name) && !of(function.isa).zero_registers.contains(&name) && !function.isa.is_constant(reg)
}
