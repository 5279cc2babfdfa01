//! The rules for what llc's parser refuses.

use model::diagnostic::Rule;
use model::rule;

pub(crate) static RULES: &[&Rule] = &[
    &SYNTAX,
    &UNKNOWN_NAME,
    &UNDESCRIBED_NAME,
    &UNDEFINED_REFERENCE,
    &DUPLICATE_DEFINITION,
    &HEADER_KEY,
    &HEADER_VALUE,
    &REGISTER_DECLARATION,
    &MISSING_IMPLICIT_OPERAND,
    &FUNCTION_PROPERTY,
];

rule! {
    /// The text does not follow the grammar of MIR, or uses a spelling that the chosen release does not read.
    ///
    /// Checking goes on with the next line. Registers on the broken line count as defined.
    pub static SYNTAX: Error "syntax" in_every_release true
    bad "$vgpr0 = V_MOV_B32_e32 0 implicit $exec"
    good "$vgpr0 = V_MOV_B32_e32 0, implicit $exec"
}

rule! {
    /// The target has no opcode, register, class, bank, sub-register index, mask, flag or intrinsic of this name.
    pub(crate) static UNKNOWN_NAME: Error "unknown-name"
    bad "$sgpr0 = S_MOVE_B32 0"
    good "$sgpr0 = S_MOV_B32 0"
}

rule! {
    /// A name, key or spelling is unknown, and may be new in the chosen LLVM release.
    ///
    /// It may be a typo, or it may be new. The instruction is not checked. `mirverify target import` makes a
    /// description of your own LLVM, after which an unknown opcode, register or class is an error. Keys and keywords
    /// are in no description, so they stay warnings in releases after the bundled ones.
    pub static UNDESCRIBED_NAME: Warning "undescribed-name" with "--llvm=99 -mtriple=amdgcn -mcpu=gfx900"
    bad "$sgpr0 = S_NEWLY_ADDED_B32 0"
    good "$sgpr0 = S_MOV_B32 0"
}

rule! {
    /// The code names a block, stack object, constant, jump table, call, IR value, global or metadata that is missing.
    pub(crate) static UNDEFINED_REFERENCE: Error "undefined-reference" in_every_release true
    bad "bb.0:\n  S_BRANCH %bb.2\nbb.1:\n  S_ENDPGM 0"
    good "bb.0:\n  S_BRANCH %bb.1\nbb.1:\n  S_ENDPGM 0"
}

rule! {
    /// Two blocks, registers, stack objects, constants, jump tables or metadata nodes have the same number.
    pub(super) static DUPLICATE_DEFINITION: Error "duplicate-definition" in_every_release true
    bad "bb.0:\n  S_NOP 0\nbb.0:\n  S_ENDPGM 0"
    good "bb.0:\n  S_NOP 0\nbb.1:\n  S_ENDPGM 0"
}

rule! {
    /// A key of the header or of `machineFunctionInfo` is unknown, removed, repeated or missing.
    pub(crate) static HEADER_KEY: Error "header-key" in_every_release true
    bad "machineFunctionInfo:\n  scratchWaveOffsetReg: '$sgpr4'\n\nS_ENDPGM 0"
    good "machineFunctionInfo:\n  stackPtrOffsetReg: '$sgpr32'\n\nS_ENDPGM 0"
}

rule! {
    /// A value in the header or in `machineFunctionInfo` has the wrong type, range or register class.
    pub(super) static HEADER_VALUE: Error "header-value"
    bad "machineFunctionInfo:\n  frameOffsetReg: '$vgpr33'\n\nS_ENDPGM 0"
    good "machineFunctionInfo:\n  frameOffsetReg: '$sgpr33'\n\nS_ENDPGM 0"
}

rule! {
    /// A virtual register has no class, bank or type, or has two that disagree.
    ///
    /// A class or bank is given after `:` at any mention, or under `registers`. A generic register also needs its type
    /// at each definition.
    pub(super) static REGISTER_DECLARATION: Error "register-declaration" in_every_release true
    bad "%0 = S_MOV_B32 0"
    good "%0:sreg_32 = S_MOV_B32 0"
}

rule! {
    /// An instruction does not list a register that its opcode reads or writes implicitly.
    ///
    /// llc never adds one, and wants the very same register: an alias will not do.
    pub(super) static MISSING_IMPLICIT_OPERAND: Error "missing-implicit-operand"
    bad "$vgpr0 = V_MOV_B32_e32 0"
    good "$vgpr0 = V_MOV_B32_e32 0, implicit $exec"
}

rule! {
    /// The code contradicts a property of its function, such as `isSSA`, `noPhis`, `noVRegs` or `selected`.
    pub static FUNCTION_PROPERTY: Error "function-property" in_every_release true
    bad "isSSA: true\n\n%0:sreg_32 = S_MOV_B32 0\n%0:sreg_32 = S_MOV_B32 1"
    good "isSSA: true\n\n%0:sreg_32 = S_MOV_B32 0\n%1:sreg_32 = S_MOV_B32 1"
}
