//! The tables of a description file. They are little-endian and unaligned, so a file is read where it lies.
//!
//! To store something new, add a line to `tables!` below, fill the table in `pack`, and check in `check` any number in
//! it that is used as an index. In an older file the table is empty, and an older program passes over it, so the
//! format's version stays. To say more about each opcode or register, add a table that runs parallel to theirs.
//!
//! Users keep their files. Changing a record or the name of a table, or [`crate::Key`], takes a new version and a
//! migration.

pub(crate) mod container;
mod hash;
pub(crate) mod names;
mod numbers;
mod pool;

use zerocopy::little_endian::{I16, I64, U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub use self::container::FORMAT_VERSION;
pub(crate) use self::container::{Directory, Header, Sections};
pub(crate) use self::hash::{checksum, hash};
pub(crate) use self::names::Names;
pub(crate) use self::numbers::Numbers;
pub(crate) use self::pool::{BitSet, MAX_RECORDS, Span, Text};

/// "None", in a 16-bit field.
pub(crate) const ABSENT: u16 = u16::MAX;

#[inline]
pub(crate) fn present(field: U16) -> Option<u16> {
    Some(field.get()).filter(|&value| value != ABSENT)
}

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
        #[repr(C)]
        pub(crate) struct $name { $($(#[$field_doc])* pub $field: $type,)* }
    )*};
}
pub(crate) use records;

records! {
    TargetRecord {
        unit_count: U32,
        /// Empty, or the two opcodes.
        call_frame: Span<U32>,
        handwritten: u8,
        stack_grows_down: u8,
        /// In the order of [`crate::NameKind`].
        named_values: [Span<NamedValue>; 4],
    }
    /// Positions in [`Tables::opcode_shapes`] and [`Tables::target_flags`].
    OpcodeRecord {
        shape: U16,
        target_flags: U16,
    }
    /// What many opcodes have in common.
    OpcodeShape {
        flags: U64,
        /// Positions in [`Tables::slots`].
        slots: Span<U16>,
        /// The uses, then the definitions.
        implicit: Span<U16>,
        implicit_use_count: U16,
        def_count: U16,
        standard: u8,
        generic: u8,
    }
    SlotRecord {
        /// Empty if it has none.
        name: Text,
        key: U32,
        /// One for each mode.
        classes: Span<U16>,
        raw_class: U16,
        tied_to: U16,
        kind: u8,
        early_clobber: u8,
        optional_def: u8,
        predicate: u8,
    }
    /// One column of the facts about opcodes. [`Tables::opcode_fact_rows`] gives the row.
    FactRecord {
        key: U32,
        /// The distinct values of this fact.
        values: Span<I64>,
        /// [`Numbers`], one for each row: a position in `values` plus one, or 0 where the fact is absent.
        cells: Span<u8>,
        cell_bits: u8,
    }
    RegisterRecord {
        /// A position in [`Tables::register_shapes`].
        shape: U16,
        first_unit: U16,
        encoding: U16,
    }
    /// Units and parts are relative to the register, so that like tuples have one shape.
    RegisterShape {
        units: Span<UnitRecord>,
        parts: Span<PartRecord>,
        minimal_class: U16,
        base_class: U16,
        allocatable: u8,
        constant: u8,
        has_aliases: u8,
        has_dwarf_number: u8,
        ever_reserved: u8,
    }
    UnitRecord {
        offset: U16,
        lanes: U64,
    }
    PartRecord {
        /// The position in [`Tables::subregs`], by which the list is sorted.
        subreg: U16,
        /// Added to the register's number, wrapping.
        offset: U16,
    }
    SubRegRecord {
        lanes: U64,
        bits: U16,
        offset: U16,
    }
    ClassRecord {
        members: Span<RegisterRun>,
        member_set: BitSet,
        subclasses: BitSet,
        types: Span<TypeRecord>,
        supporting_subclasses: SubRegMap,
        part_classes: SubRegMap,
        /// Its values are positions in [`Tables::class_sets`].
        super_classes: SubRegMap,
        lanes: U64,
        flags: u8,
        allocatable: u8,
    }
    /// Registers whose numbers are evenly spaced.
    RegisterRun {
        first: U16,
        step: I16,
        count: U16,
    }
    /// From sub-register indices to numbers. The entries only say which indices have the same number, and many
    /// classes agree on that.
    SubRegMap {
        entries: Span<SubRegEntry>,
        values: Span<U16>,
    }
    SubRegEntry {
        /// The position in [`Tables::subregs`], by which the list is sorted.
        subreg: U16,
        /// A position in [`SubRegMap::values`].
        value: U16,
    }
    TypeRecord {
        element_bits: U32,
        lanes: U32,
        scalable: u8,
    }
    BankRecord {
        llvm_name: Text,
        classes: BitSet,
    }
    NamedValue {
        name: Text,
        value: I64,
    }
    VariantRecord {
        triple: Text,
        traits: TripleTraits,
        mode: U16,
        data_layout: Text,
        pointers: Span<PointerRecord>,
        reserved: BitSet,
        /// With no CPU, with `generic`, and what is added to any other.
        features: [BitSet; 3],
    }
    /// What triples are compared by.
    #[derive(PartialEq, Eq, Hash, Debug)]
    TripleTraits {
        /// The key of the architecture without its version.
        family: U32,
        arch: U32,
        os: u8,
        environment: u8,
    }
    PointerRecord {
        address_space: U32,
        bits: U32,
        index_bits: U32,
    }
    ModeRecord {
        class_bits: Span<U32>,
        legal_superclasses: Span<U16>,
        bank_bits: Span<U32>,
    }
    /// A node of a decision tree, such as the one that chooses a mode. The first is the root.
    /// "Yes" leads to the next node.
    ChoiceRecord {
        /// A [`Question`], or anything else for a leaf.
        question: u8,
        /// What the question is about, or the answer at a leaf.
        subject: U16,
        /// A later node.
        if_no: U32,
    }
    MachineRecord {
        cpu: U16,
        wave_size: u8,
    }
    /// Sets of machines.
    AvailabilityRecord {
        present: BitSet,
        absent: BitSet,
    }
    BranchesRecord {
        /// [`RoleBits`].
        roles: Span<u8>,
        endings: Span<u8>,
        looks_into_bundles: u8,
        stops_at_ordinary: u8,
    }
    RegisterRuleRecord {
        registers: BitSet,
        /// A tree whose leaves are [`Verdict`]s. Its nodes are numbered from its root.
        decisions: Span<ChoiceRecord>,
    }
    InfoKeyRecord {
        key: Text,
        default: Text,
        shape: u8,
        stops_branch_analysis: u8,
    }
    ConstantsRecord {
        /// With spaces between them.
        stack_ids: Text,
        allows_register_in_pc_relative_slot: u8,
        /// The answer plus one, or 0.
        has_scalar_kinds: u8,
    }
    VariantAnswers {
        /// Triples of one kind reserve and save the same registers.
        kind: U16,
        /// 0 if it is not known.
        vector_index_bits: U16,
        local_area_offset: I16,
    }
    /// Each may be [`ABSENT`].
    VariantRegisters {
        stack_pointer: U16,
        exception_pointer: U16,
        exception_selector: U16,
    }
}

/// The values of [`ChoiceRecord::question`].
pub(crate) struct Question;

impl Question {
    pub const LEAF: u8 = 0;
    pub const HAS_FEATURE: u8 = 1;
    pub const VARIANT_DEFAULTS_TO_MODE: u8 = 2;
    // Only the rules for registers ask these.
    pub const HAS_FEATURE_OF_CPU: u8 = 3;
    pub const TRIPLE_IS_OF_KIND: u8 = 4;
    pub const CIRCUMSTANCE_HOLDS: u8 = 5;
}

/// The leaves of [`RegisterRuleRecord::decisions`].
pub(crate) struct Verdict;

impl Verdict {
    pub const NO: u16 = 0;
    pub const YES: u16 = 1;
    pub const MAYBE: u16 = 2;
}

pub(crate) struct RoleBits;

impl RoleBits {
    pub const PREDICATED: u8 = 1;
    pub const MAY_LEAD: u8 = 2;
}

/// The bits of [`Tables::intrinsics`].
pub(crate) struct IntrinsicBits;

impl IntrinsicBits {
    pub const OVERLOADED: u32 = 1;
    pub const CONVERGENT: u32 = 2;
    pub const ACCESSES_MEMORY: u32 = 4;
}

/// A kind of table: a slice of records, [`Numbers`] or [`Names`].
pub(crate) trait Table<'a>: Sized {
    /// What the packer fills.
    type Owned: Default;

    /// Finds the table's sections without looking inside them.
    fn read(directory: Directory<'a>, name: &str) -> Option<Self>;

    fn write(owned: &Self::Owned, name: &str, sections: &mut Sections);
}

macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        pub(crate) struct Tables<'a> { $($(#[$doc])* pub $name: $type,)* }

        #[derive(Default)]
        pub(crate) struct OwnedTables<'a> { $(pub $name: <$type as Table<'a>>::Owned,)* }

        impl<'a> Tables<'a> {
            pub fn read(directory: Directory<'a>) -> Option<Self> {
                Some(Self { $($name: Table::read(directory, stringify!($name))?,)* })
            }
        }

        impl<'a> OwnedTables<'a> {
            pub fn sections(&self) -> Sections<'static> {
                let mut sections = Sections::new();
                $(<$type>::write(&self.$name, stringify!($name), &mut sections);)*
                sections.retain(|(_, section)| section.count > 0);
                sections
            }
        }
    };
}

// Small tables come first, so that a short run touches few pages. `x_names` runs parallel to the table of each `x`.
tables! {
    // These three are the `Label`.
    name: &'a [u8],
    release: &'a [U32],
    families: &'a [U32],

    target: &'a [TargetRecord],
    variants: &'a [VariantRecord],
    pointers: &'a [PointerRecord],
    modes: &'a [ModeRecord],
    choices: &'a [ChoiceRecord],
    machines: &'a [MachineRecord],
    availabilities: &'a [AvailabilityRecord],
    named_values: &'a [NamedValue],
    /// Each of these three has one entry, or none if it was not recorded.
    branches: &'a [BranchesRecord],
    constants: &'a [ConstantsRecord],
    function_info: &'a [Span<InfoKeyRecord>],
    info_keys: &'a [InfoKeyRecord],
    variant_answers: &'a [VariantAnswers],
    variant_registers: &'a [VariantRegisters],
    /// The rules for each [`crate::recorded::Duty`] that was recorded.
    duties: &'a [Span<RegisterRuleRecord>],
    register_rules: &'a [RegisterRuleRecord],
    decisions: &'a [ChoiceRecord],
    circumstances: &'a [Text],
    /// The features of each.
    cpus: &'a [BitSet],
    cpu_names: Names<'a>,
    /// Each with all that it implies.
    features: &'a [BitSet],
    feature_names: Names<'a>,
    banks: &'a [BankRecord],
    bank_names: Names<'a>,
    /// The registers that each preserves.
    masks: &'a [BitSet],
    mask_names: Names<'a>,
    subregs: &'a [SubRegRecord],
    subreg_names: Names<'a>,

    /// Texts and bit sets.
    bytes: &'a [u8],
    halves: &'a [U16],
    words: &'a [U32],

    classes: &'a [ClassRecord],
    class_names: Names<'a>,
    class_llvm_names: Names<'a>,
    types: &'a [TypeRecord],
    register_runs: &'a [RegisterRun],
    subreg_entries: &'a [SubRegEntry],
    class_sets: &'a [BitSet],

    units: &'a [UnitRecord],
    parts: &'a [PartRecord],
    register_shapes: &'a [RegisterShape],
    registers: &'a [RegisterRecord],
    register_names: Names<'a>,

    slots: &'a [SlotRecord],
    opcode_shapes: &'a [OpcodeShape],
    target_flags: &'a [U64],
    opcodes: &'a [OpcodeRecord],
    /// A position in `availabilities` plus one, or 0.
    opcode_availabilities: Numbers<'a>,
    /// Row 0 has no facts.
    opcode_fact_rows: Numbers<'a>,
    opcode_names: Names<'a>,
    facts: &'a [FactRecord],
    fact_values: &'a [I64],
    fact_cells: &'a [u8],

    /// For each mnemonic, where its forms end in the two tables after these.
    mnemonics: Numbers<'a>,
    mnemonic_names: Names<'a>,
    form_opcodes: Numbers<'a>,
    /// Positions in `layout_names`.
    form_layouts: Numbers<'a>,
    layout_names: Names<'a>,

    /// [`IntrinsicBits`]. A bundled target leaves every table `intrinsic*` to the standard description.
    intrinsics: Numbers<'a>,
    intrinsic_names: Names<'a>,
}

/// A file that holds these descriptions.
pub(crate) fn write_file(descriptions: &[Sections]) -> Vec<u8> {
    let body = container::write_body(descriptions);
    [Header { version: FORMAT_VERSION, checksum: checksum(&body) }.write(), body].concat()
}

impl<'a> Tables<'a> {
    #[inline]
    pub fn text(&self, text: Text) -> &'a str {
        str::from_utf8(text.of(self.bytes)).unwrap_or_default()
    }

    #[inline]
    pub fn contains(&self, set: BitSet, member: usize) -> bool {
        set.contains(self.bytes, member)
    }
}
