//! The syntax of a function's body, as the parser leaves it.

use bitflags::bitflags;

use crate::{Run, Span, Type};

/// Each [`Run`] below indexes the table here that has the same name.
#[derive(Debug, Default)]
pub struct Body {
    pub blocks: Vec<Block>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub memory: Vec<MemoryOperand>,
    pub annotations: Vec<Annotation>,
    pub references: Vec<Reference>,
    pub successors: Vec<Successor>,
    pub live_ins: Vec<LiveIn>,
    pub lists: Vec<List>,
    /// The lanes of all shuffle masks; -1 stands for `undef`.
    pub shuffle_lanes: Vec<i64>,
}

#[derive(Debug, Clone, Default)]
pub struct Block {
    /// `bb.3.loop`
    pub label: Span,
    /// From the label to its colon.
    pub heading: Span,
    /// `None` if the label is missing or unreadable.
    pub number: Option<u32>,
    /// `loop`, which names an IR block. Empty if there is none.
    pub name: Span,
    pub flags: BlockFlags,
    pub ir_block: Option<IrName>,
    pub address_taken_ir_block: Option<IrName>,
    pub alignment: Option<u64>,
    pub call_frame_size: u32,
    /// The text after `bbsections`.
    pub section: Option<Span>,
    /// The text after `bb_id`.
    pub id: Option<Span>,
    /// What the heading refers to.
    pub references: Run,
    pub lists: Run,
    pub successors: Run,
    pub live_ins: Run,
    pub instructions: Run,
    /// The heading has a syntax error.
    pub is_broken: bool,
}

bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct BlockFlags: u8 {
        const ADDRESS_TAKEN = 1;
        const LANDING_PAD = 1 << 1;
        const INLINE_ASM_TARGET = 1 << 2;
        const FUNCLET_ENTRY = 1 << 3;
        const SCOPE_ENTRY = 1 << 4;
        const CLEANUP_FUNCLET_ENTRY = 1 << 5;
        const CONTINUATION_TARGET = 1 << 6;
    }
}

impl BlockFlags {
    pub const KEYWORDS: &'static [(&'static str, BlockFlags)] = &[
        ("machine-block-address-taken", Self::ADDRESS_TAKEN),
        ("landing-pad", Self::LANDING_PAD),
        ("inlineasm-br-indirect-target", Self::INLINE_ASM_TARGET),
        ("ehfunclet-entry", Self::FUNCLET_ENTRY),
        ("ehscope-entry", Self::SCOPE_ENTRY),
        ("cleanup-funclet-entry", Self::CLEANUP_FUNCLET_ENTRY),
        ("ehcont-target", Self::CONTINUATION_TARGET),
    ];
}

/// A `successors:` or `liveins:` line. A block may have several of each.
#[derive(Debug, Clone, Copy)]
pub struct List {
    pub kind: ListKind,
    pub span: Span,
    pub is_broken: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    Successors,
    LiveIns,
}

#[derive(Debug, Clone, Copy)]
pub struct Successor {
    pub block: Reference,
    pub probability: Option<u32>,
    /// The reference and its probability.
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub struct LiveIn {
    /// With its `$`.
    pub register: Span,
    pub lanes: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Instruction {
    /// From the first token to the last, without a `{`.
    pub span: Span,
    /// Empty if the line broke before its opcode.
    pub opcode: Span,
    pub flags: InstructionFlags,
    /// In text order. The first `result_count` stand left of `=`.
    pub operands: Run,
    pub result_count: u32,
    pub memory: Run,
    pub annotations: Run,
    /// Everything that the instruction refers to, other than through its register operands and its opcode.
    pub references: Run,
    pub opens_bundle: bool,
    pub is_in_bundle: bool,
    /// The line has a syntax error. Its operands are whatever could be read, and every register after the error.
    pub is_broken: bool,
}

bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct InstructionFlags: u32 {
        const FRAME_SETUP = 1;
        const FRAME_DESTROY = 1 << 1;
        const NO_NANS = 1 << 2;
        const NO_INFINITIES = 1 << 3;
        const NO_SIGNED_ZEROS = 1 << 4;
        const RECIPROCAL = 1 << 5;
        const CONTRACT = 1 << 6;
        const APPROXIMATE = 1 << 7;
        const REASSOCIATE = 1 << 8;
        const NO_UNSIGNED_WRAP = 1 << 9;
        const NO_SIGNED_WRAP = 1 << 10;
        const EXACT = 1 << 11;
        const NO_FP_EXCEPTION = 1 << 12;
        const NO_MERGE = 1 << 13;
        const UNPREDICTABLE = 1 << 14;
        const NO_CONVERGENT = 1 << 15;
        const NON_NEGATIVE = 1 << 16;
        const DISJOINT = 1 << 17;
        const NO_UNSIGNED_SIGNED_WRAP = 1 << 18;
        const SAME_SIGN = 1 << 19;
        const IN_BOUNDS = 1 << 20;
        const LIVE_RANGE_SPLIT = 1 << 21;
        const NON_NULL = 1 << 22;
    }
}

impl InstructionFlags {
    /// In the order in which llc prints them.
    pub const KEYWORDS: &'static [(&'static str, InstructionFlags)] = &[
        ("frame-setup", Self::FRAME_SETUP),
        ("frame-destroy", Self::FRAME_DESTROY),
        ("nnan", Self::NO_NANS),
        ("ninf", Self::NO_INFINITIES),
        ("nsz", Self::NO_SIGNED_ZEROS),
        ("arcp", Self::RECIPROCAL),
        ("contract", Self::CONTRACT),
        ("afn", Self::APPROXIMATE),
        ("reassoc", Self::REASSOCIATE),
        ("nuw", Self::NO_UNSIGNED_WRAP),
        ("nsw", Self::NO_SIGNED_WRAP),
        ("exact", Self::EXACT),
        ("nofpexcept", Self::NO_FP_EXCEPTION),
        ("nomerge", Self::NO_MERGE),
        ("unpredictable", Self::UNPREDICTABLE),
        ("noconvergent", Self::NO_CONVERGENT),
        ("nneg", Self::NON_NEGATIVE),
        ("disjoint", Self::DISJOINT),
        ("nusw", Self::NO_UNSIGNED_SIGNED_WRAP),
        ("samesign", Self::SAME_SIGN),
        ("inbounds", Self::IN_BOUNDS),
        ("lr-split", Self::LIVE_RANGE_SPLIT),
        ("nonnull", Self::NON_NULL),
    ];
}

/// A keyword and its value after an instruction's operands, such as `debug-location !7`.
#[derive(Debug, Clone, Copy)]
pub struct Annotation {
    pub kind: AnnotationKind,
    pub span: Span,
    pub value: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AnnotationKind {
    PreSymbol,
    PostSymbol,
    HeapAllocMarker,
    PcSections,
    MemoryModel,
    CfiType,
    DeactivationSymbol,
    DebugNumber,
    DebugLocation,
}

impl AnnotationKind {
    /// In the only order that llc reads.
    pub const KEYWORDS: [(&'static str, AnnotationKind); 9] = [
        ("pre-instr-symbol", Self::PreSymbol),
        ("post-instr-symbol", Self::PostSymbol),
        ("heap-alloc-marker", Self::HeapAllocMarker),
        ("pcsections", Self::PcSections),
        ("mmra", Self::MemoryModel),
        ("cfi-type", Self::CfiType),
        ("deactivation-symbol", Self::DeactivationSymbol),
        ("debug-instr-number", Self::DebugNumber),
        ("debug-location", Self::DebugLocation),
    ];
}

#[derive(Debug, Clone, Copy)]
pub struct Operand {
    /// The whole operand, its flags included.
    pub span: Span,
    pub kind: OperandKind,
}

#[derive(Debug, Clone, Copy)]
pub enum OperandKind {
    Register(RegisterOperand),
    Immediate(i64),
    /// `i32 7`. The value is read as signed, and saturates.
    TypedInteger {
        bits: u32,
        value: i64,
    },
    /// `float 1.0`
    Float {
        bits: u32,
    },
    Block(u32),
    Stack(u32),
    FixedStack(u32),
    Constant(u32),
    JumpTable(u32),
    Global,
    ExternalSymbol,
    McSymbol,
    BlockAddress,
    TargetIndex,
    /// The name after `%subreg.`
    SubRegIndex(Span),
    /// The name after `@`.
    Intrinsic(Span),
    Metadata,
    Cfi,
    /// Any bare word. It can only be valid as the name of a register mask.
    NamedMask,
    /// The registers, as a run of [`Body::references`].
    CustomMask(Run),
    LiveOut,
    LaneMask(u64),
    Predicate,
    /// A run of [`Body::shuffle_lanes`].
    ShuffleMask(Run),
    InstructionReference,
    /// An immediate in a target's own notation, such as `.id0_VALU_DEP_1`.
    Mnemonic,
    /// An inline-asm flag word that is spelled out, such as `regdef:VGPR_32`.
    AsmKeywords,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct RegisterOperand {
    /// As written, plus `DEF` left of `=`.
    pub flags: RegisterFlags,
    /// `$vgpr0`, `%3`, `%sum` or `_`.
    pub name: Span,
    /// The name after `.`, or empty.
    pub subreg: Span,
    /// The class, bank or `_` after `:`, or empty.
    pub class: Span,
    pub ty: Option<Type>,
    pub tied_def: Option<u32>,
}

bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct RegisterFlags: u16 {
        const DEF = 1;
        const IMPLICIT = 1 << 1;
        const DEAD = 1 << 2;
        const KILLED = 1 << 3;
        const UNDEF = 1 << 4;
        const INTERNAL = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const DEBUG_USE = 1 << 7;
        const RENAMABLE = 1 << 8;
    }
}

impl RegisterFlags {
    #[inline]
    pub fn from_keyword(word: &str) -> Option<RegisterFlags> {
        Some(match word {
            "implicit" => Self::IMPLICIT,
            "implicit-def" => Self::IMPLICIT | Self::DEF,
            "def" => Self::DEF,
            "dead" => Self::DEAD,
            "killed" => Self::KILLED,
            "undef" => Self::UNDEF,
            "internal" => Self::INTERNAL,
            "early-clobber" => Self::EARLY_CLOBBER,
            "debug-use" => Self::DEBUG_USE,
            "renamable" => Self::RENAMABLE,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct MemoryOperand {
    /// With its parentheses.
    pub span: Span,
    pub flags: MemoryFlags,
    /// The string in `syncscope(...)`, with its quotes.
    pub scope: Option<Span>,
    pub ordering: Option<Ordering>,
    pub failure_ordering: Option<Ordering>,
    /// `None` for `unknown-size`.
    pub ty: Option<Type>,
    /// What follows `from`, `into` or `on`, without its offset.
    pub pointer: Option<Span>,
    pub offset: i64,
    /// The last `align` or `basealign`.
    pub alignment: Option<u64>,
    pub address_space: Option<u32>,
    /// Its target flags, its pointer and its metadata.
    pub references: Run,
}

impl MemoryOperand {
    /// Whether the access is volatile or atomic.
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(MemoryFlags::VOLATILE) || self.ordering.is_some()
    }

    /// The id of the node of this kind. As for llc, the last one counts.
    pub fn metadata(&self, body: &Body, kind: MemoryMetadata) -> Option<u32> {
        self.references.of(&body.references).iter().rev().find_map(|reference| match reference.to {
            Referent::Metadata { id, role } if role == MetadataRole::Memory(kind) => Some(id),
            _ => None,
        })
    }
}

bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u8 {
        const LOAD = 1;
        const STORE = 1 << 1;
        const VOLATILE = 1 << 2;
        const NON_TEMPORAL = 1 << 3;
        const DEREFERENCEABLE = 1 << 4;
        const INVARIANT = 1 << 5;
    }
}

impl MemoryFlags {
    /// The flags that may precede `load` or `store`.
    pub const KEYWORDS: [(&'static str, MemoryFlags); 4] = [
        ("volatile", Self::VOLATILE),
        ("non-temporal", Self::NON_TEMPORAL),
        ("dereferenceable", Self::DEREFERENCEABLE),
        ("invariant", Self::INVARIANT),
    ];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ordering {
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

impl Ordering {
    pub const KEYWORDS: [(&'static str, Ordering); 6] = [
        ("unordered", Self::Unordered),
        ("monotonic", Self::Monotonic),
        ("acquire", Self::Acquire),
        ("release", Self::Release),
        ("acq_rel", Self::AcquireRelease),
        ("seq_cst", Self::SequentiallyConsistent),
    ];
}

/// A mention of something that is defined elsewhere: in the function, the IR module or the target.
#[derive(Debug, Clone, Copy)]
pub struct Reference {
    pub span: Span,
    pub to: Referent,
}

#[derive(Debug, Clone, Copy)]
pub enum Referent {
    /// `name` is empty unless the reference repeats the block's name.
    Block {
        number: u32,
        name: Span,
    },
    Stack {
        number: u32,
        name: Span,
    },
    FixedStack(u32),
    Constant(u32),
    JumpTable(u32),
    Global(IrName),
    IrValue(IrName),
    IrBlock(IrName),
    BlockAddress {
        function: IrName,
        block: IrName,
    },
    Metadata {
        id: u32,
        role: MetadataRole,
    },
    /// A physical register in a mask.
    Register,
    /// A physical register in a CFI directive.
    DwarfRegister,
    /// Only the first of an operand's target flags may be a direct one.
    TargetFlag {
        is_first: bool,
    },
    TargetIndex,
    /// This and the next are strings, with their quotes.
    MemoryFlag,
    CustomMemory,
    /// A keyword or a form that only these releases read.
    Spelling(crate::Releases),
}

/// The name of an IR entity, after its sigil.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IrName {
    /// As written; see [`decode_name`](crate::ir::decode_name).
    Named(Span),
    Slot(u32),
}

/// What a metadata node is used as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetadataRole {
    Any,
    Location,
    Scope,
    Memory(MemoryMetadata),
}

/// What a metadata node says of an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryMetadata {
    Tbaa,
    AliasScope,
    NoAlias,
    NoAliasAddressSpace,
    Range,
    CacheHint,
}

impl MemoryMetadata {
    /// In the order in which llc prints them.
    pub const KEYWORDS: [(&'static str, MemoryMetadata); 6] = [
        ("!tbaa", Self::Tbaa),
        ("!alias.scope", Self::AliasScope),
        ("!noalias", Self::NoAlias),
        ("!noalias.addrspace", Self::NoAliasAddressSpace),
        ("!range", Self::Range),
        ("!mem.cache_hint", Self::CacheHint),
    ];
}
