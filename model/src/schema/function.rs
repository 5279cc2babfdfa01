//! The keys that every target shares, in the order in which llc writes them.

use super::Field;
use super::Shape::{self, *};

const U32: Shape = Unsigned(32);

#[rustfmt::skip]
pub const FUNCTION: &[Field] = &[
    Field::required("name", Text, "The function's name, which the IR module must define if there is one."),
    Field::optional("alignment", AlignmentOrZero, "The alignment of the function's code, in bytes."),
    Field::flag("exposesReturnsTwice", "The function calls something like `setjmp`."),
    Field::flag("legalized", "GlobalISel's legalizer has run."),
    Field::flag("regBankSelected", "Every generic register has a bank."),
    Field::flag("selected", "No generic instruction or register is left."),
    Field::flag("failedISel", "GlobalISel gave up on the function, so llc does not verify it."),
    Field::flag("tracksRegLiveness", "Live-in lists and `killed` and `dead` flags are accurate, and are verified."),
    Field::flag("hasWinCFI", "The function has Windows unwind directives."),
    Field::optional("noPhis", Bool, "The function has no PHI. It is inferred if absent.").since(20),
    Field::optional("isSSA", Bool, "Each virtual register is defined once, and whole. It is inferred if absent.").since(20),
    Field::optional("noVRegs", Bool, "The function has no virtual register. It is inferred if absent.").since(20),
    Field::optional("hasFakeUses", Bool, "The function may have `FAKE_USE`. It is inferred if absent.").since(20),
    Field::flag("callsEHReturn", "The function calls `llvm.eh.return`."),
    Field::flag("callsUnwindInit", "The function calls `llvm.eh.unwind.init`."),
    Field::flag("hasEHCatchret", "The function has a `catchret`.").removed_in(21).elsewhere("hasEHContTarget"),
    Field::flag("hasEHContTarget", "The function has a target of exception continuation.").since(21).elsewhere("hasEHCatchret"),
    Field::flag("hasEHScopes", "The function has exception scopes."),
    Field::flag("hasEHFunclets", "The function has exception funclets."),
    Field::flag("isOutlined", "The machine outliner made the function."),
    Field::flag("debugInstrRef", "Debug values refer to instructions instead of registers."),
    Field::flag("failsVerification", "Later passes skip the verifier. Loading the file does not."),
    Field::flag("tracksDebugUserValues", "Debug instructions use only registers that have a definition."),
    Field::new("registers", List(&Mapping(REGISTER)), "[]", "Virtual registers, with their classes or banks."),
    Field::new("liveins", List(&Mapping(LIVE_IN)), "[]", "The registers that hold the function's arguments."),
    Field::optional("calleeSavedRegisters", List(&Text), "Replaces the calling convention's callee-saved registers."),
    Field::optional("frameInfo", Mapping(FRAME), "The stack frame."),
    Field::new("fixedStack", List(&Mapping(FIXED_OBJECT)), "[]", "Stack objects at fixed offsets: `%fixed-stack.N`."),
    Field::new("stack", List(&Mapping(OBJECT)), "[]", "Stack objects: `%stack.N`."),
    Field::new("entry_values", List(&Mapping(ENTRY_VALUE)), "[]", "Variables that are a register's value on entry."),
    Field::new("callSites", List(&Mapping(CALL_SITE)), "[]", "The registers that carry each call's arguments."),
    Field::new("debugValueSubstitutions", List(&Mapping(SUBSTITUTION)), "[]", "Where numbered values have moved."),
    Field::new("constants", List(&Mapping(CONSTANT)), "[]", "The constant pool: `%const.N`."),
    Field::optional("machineFunctionInfo", FunctionInfo, "The target's own facts about the function."),
    Field::optional("jumpTable", Mapping(JUMP_TABLES), "Jump tables: `%jump-table.N`."),
    Field::optional("machineMetadataNodes", List(&Text), "Metadata that only the machine code uses."),
    Field::optional("calledGlobals", List(&Mapping(CALLED_GLOBAL)), "The global that each call calls.").since(20),
    Field::optional("prefetch-targets", List(&Text), "The calls that code is prefetched for.").since(23),
    Field::optional("body", Text, "The machine code."),
];

const REGISTER: &[Field] = &[
    Field::required("id", U32, "The `N` of `%N`."),
    Field::required("class", Text, "A register class, a bank, or `_` for a generic register with no bank."),
    Field::new("preferred-register", Text, "''", "A hint for the register allocator."),
    Field::new("flags", List(&Text), "[  ]", "The target's own flags.").since(20),
    Field::optional("split-from", Text, "The register that this one was split from.").since(23),
    Field::optional("assigned-phys", Text, "The physical register that the allocator has chosen.").since(23),
    Field::optional("anti-hints", List(&Text), "Registers that should not get the same physical register.").since(24),
];

const LIVE_IN: &[Field] = &[
    Field::required("reg", Text, "A physical register."),
    Field::new("virtual-reg", Text, "''", "The virtual register that it is copied to."),
];

const FRAME_POINTER_POLICIES: &[&str] = &["none", "non-leaf", "all", "reserved", "non-leaf-no-reserve"];

const FRAME: &[Field] = &[
    Field::flag("isFrameAddressTaken", "The function calls `llvm.frameaddress`."),
    Field::flag("isReturnAddressTaken", "The function calls `llvm.returnaddress`."),
    Field::flag("hasStackMap", "The function has a stack map."),
    Field::flag("hasPatchPoint", "The function has a patch point."),
    Field::new("stackSize", Unsigned(64), "0", "The size of the frame, in bytes."),
    Field::new("offsetAdjustment", Signed(32), "0", "A correction to the offsets of stack objects."),
    Field::new("maxAlignment", U32, "0", "The greatest alignment of any stack object."),
    Field::flag("adjustsStack", "The function moves the stack pointer after its prologue, as for a call."),
    Field::flag("hasCalls", "The function makes calls."),
    Field::new(
        "framePointerPolicy",
        OneOf(FRAME_POINTER_POLICIES),
        "none",
        "When there is a frame pointer. With `none`, the attribute decides.",
    )
    .since(23),
    Field::new("stackProtector", Text, "''", "The stack object that holds the guard value."),
    Field::new("functionContext", Text, "''", "The stack object that holds the `setjmp` context."),
    Field::new("maxCallFrameSize", U32, "4294967295", "The largest call frame. The default means not yet known."),
    Field::new("cvBytesOfCalleeSavedRegisters", U32, "0", "The size of the saved registers, for CodeView."),
    Field::flag("hasOpaqueSPAdjustment", "Something, such as inline asm, moves the stack pointer unpredictably."),
    Field::flag("hasVAStart", "The function calls `llvm.va_start`."),
    Field::flag("hasMustTailInVarArgFunc", "The function is variadic and has a `musttail` call."),
    Field::flag("hasTailCall", "The function has a tail call."),
    Field::flag("isCalleeSavedInfoValid", "It has been decided which callee-saved registers are saved."),
    Field::new("localFrameSize", U32, "0", "The size of the block of local objects."),
    Field::new("savePoint", Text, "''", "The block that gets the prologue.").removed_in(22),
    Field::new("restorePoint", Text, "''", "The block that gets the epilogue.").removed_in(22),
    Field::optional("savePoint", List(&Mapping(POINT)), "The blocks that get the prologue.").since(22),
    Field::optional("restorePoint", List(&Mapping(POINT)), "The blocks that get the epilogue.").since(22),
];

const POINT: &[Field] = &[
    Field::required("point", Text, "A block."),
    Field::new("registers", List(&Text), "[]", "The registers that are saved or restored there."),
];

const OFFSET: Field = Field::new("offset", Signed(64), "0", "The offset from the incoming stack pointer.");
const ALIGNMENT: Field = Field::optional("alignment", AlignmentOrZero, "The alignment, in bytes.");
const STACK_NAMES: [&str; 7] =
    ["default", "sgpr-spill", "scalable-vector", "wasm-local", "noalloc", "scalable-predicate-vector", "avr-align"];

/// With the first `count` of [`STACK_NAMES`].
const fn stack_id(count: usize) -> Field {
    let names: &[&str] = &STACK_NAMES;
    Field::new("stack-id", OneOf(names.split_at(count).0), "default", "The stack that the object is on.")
}

const SAVED: Field = Field::new("callee-saved-register", Text, "''", "The register that is saved in the object.");
const RESTORED: Field = Field::new("callee-saved-restored", Bool, "true", "The epilogue restores that register.");
const VARIABLE: Field = Field::new("debug-info-variable", Text, "''", "A `DILocalVariable`.");
const EXPRESSION: Field = Field::new("debug-info-expression", Text, "''", "A `DIExpression`.");
const LOCATION: Field = Field::new("debug-info-location", Text, "''", "A `DILocation`.");

const FIXED_OBJECT: &[Field] = &[
    Field::required("id", U32, "The `N` of `%fixed-stack.N`."),
    Field::new("type", OneOf(&["default", "spill-slot"]), "default", "What the object is for."),
    OFFSET,
    Field::new("size", Unsigned(64), "0", "The size, in bytes."),
    ALIGNMENT,
    stack_id(5).removed_in(22),
    stack_id(6).since(22).removed_in(24),
    stack_id(7).since(24),
    Field::flag("isImmutable", "The function never writes the object.").unless("type", "spill-slot"),
    Field::flag("isAliased", "An IR value may point at the object.").unless("type", "spill-slot"),
    SAVED,
    RESTORED,
    VARIABLE,
    EXPRESSION,
    LOCATION,
];

const OBJECT: &[Field] = &[
    Field::required("id", U32, "The `N` of `%stack.N`."),
    Field::new("name", Text, "''", "The IR `alloca` that the object stands for."),
    Field::new("type", OneOf(&["default", "spill-slot", "variable-sized"]), "default", "What the object is for."),
    OFFSET,
    Field::required("size", Unsigned(64), "The size, in bytes.").unless("type", "variable-sized"),
    ALIGNMENT,
    stack_id(5).removed_in(22),
    stack_id(6).since(22).removed_in(24),
    stack_id(7).since(24),
    SAVED,
    RESTORED,
    Field::optional("local-offset", Signed(64), "The offset in the block of local objects."),
    VARIABLE,
    EXPRESSION,
    LOCATION,
];

const ENTRY_VALUE: &[Field] = &[
    Field::required("entry-value-register", Text, "A physical register."),
    Field { is_required: true, ..VARIABLE },
    Field { is_required: true, ..EXPRESSION },
    Field { is_required: true, ..LOCATION },
];

const CALL_BLOCK: Field = Field::required("bb", Text, "The call's block.").since(24);
const CALL_BLOCK_POSITION: Field = Field::required("bb", U32, "The position of the call's block.").removed_in(24);
const CALL_OFFSET: Field = Field::required("offset", U32, "The position of the call in its block.");

const CALL_SITE: &[Field] = &[
    CALL_BLOCK,
    CALL_BLOCK_POSITION,
    CALL_OFFSET,
    Field::new("fwdArgRegs", List(&Mapping(FORWARDED)), "[]", "The arguments that are passed in registers."),
    Field::optional("calleeTypeIds", List(&Unsigned(64)), "The types that an indirect callee may have.").since(22),
];

const FORWARDED: &[Field] =
    &[Field::required("arg", Unsigned(16), "The argument's position."), Field::required("reg", Text, "Its register.")];

const CALLED_GLOBAL: &[Field] = &[
    CALL_BLOCK,
    CALL_BLOCK_POSITION,
    CALL_OFFSET,
    Field::required("callee", Text, "The global's name."),
    Field::required("flags", U32, "The target flags of the reference."),
];

const SUBSTITUTION: &[Field] = &[
    Field::required("srcinst", U32, "The old instruction number."),
    Field::required("srcop", U32, "The old operand."),
    Field::required("dstinst", U32, "The new instruction number."),
    Field::required("dstop", U32, "The new operand."),
    Field::required("subreg", U32, "The part of the new operand that holds the value, or 0."),
];

const CONSTANT: &[Field] = &[
    Field::required("id", U32, "The `N` of `%const.N`."),
    Field::new("value", Text, "''", "An IR constant, with its type."),
    ALIGNMENT,
    Field::flag("isTargetSpecific", "The entry is in the target's own form, which llc cannot read."),
];

const JUMP_TABLE_KINDS: &[&str] = &[
    "block-address",
    "gp-rel64-block-address",
    "gp-rel32-block-address",
    "label-difference32",
    "label-difference64",
    "inline",
    "custom32",
];

const JUMP_TABLES: &[Field] = &[
    Field::required("kind", OneOf(JUMP_TABLE_KINDS), "How an entry is encoded."),
    Field::new("entries", List(&Mapping(JUMP_TABLE)), "[]", "The tables."),
];

const JUMP_TABLE: &[Field] = &[
    Field::required("id", U32, "The `N` of `%jump-table.N`."),
    Field::new("blocks", List(&Text), "[]", "The table's targets."),
];

/// A value of `stack-id`.
#[derive(Debug)]
pub struct Stack {
    pub name: &'static str,
    /// As a dump shows it.
    pub number: u8,
    /// Its objects lie in the function's frame, so they have a say in how that is aligned.
    pub is_in_frame: bool,
    /// Its objects are `vscale` times as large as they say.
    pub is_scalable: bool,
}

const STACKS: [Stack; 7] = [
    Stack { name: "default", number: 0, is_in_frame: true, is_scalable: false },
    Stack { name: "sgpr-spill", number: 1, is_in_frame: false, is_scalable: false },
    Stack { name: "scalable-vector", number: 2, is_in_frame: true, is_scalable: true },
    Stack { name: "wasm-local", number: 3, is_in_frame: false, is_scalable: false },
    Stack { name: "scalable-predicate-vector", number: 4, is_in_frame: true, is_scalable: true },
    Stack { name: "avr-align", number: 5, is_in_frame: false, is_scalable: false },
    Stack { name: "noalloc", number: 255, is_in_frame: false, is_scalable: false },
];

impl Stack {
    pub fn numbered(number: u8) -> Option<&'static Stack> {
        STACKS.iter().find(|stack| stack.number == number)
    }

    pub fn named(name: &str) -> Option<&'static Stack> {
        STACKS.iter().find(|stack| stack.name == name)
    }
}
