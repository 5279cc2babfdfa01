//! The layout of a description file: a header, a directory, and one array of records for each table.
//!
//! Numbers are little-endian and unaligned, so the file is read where it lies. Raise [`FORMAT_VERSION`] with any
//! change to this module, [`FeatureSet`] or [`crate::Key`], and add a migration: users keep files of the old format.

use std::marker::PhantomData;

use zerocopy::little_endian::{I64, U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::features::FeatureSet;

/// The version of the description files that this crate reads and writes.
pub const FORMAT_VERSION: u32 = 1;
pub(crate) const MAGIC: [u8; 8] = *b"mirvisa\0";

/// "None", in a 16-bit field.
pub(crate) const ABSENT: u16 = u16::MAX;

#[inline]
pub(crate) fn present(field: U16) -> Option<u16> {
    Some(field.get()).filter(|&value| value != ABSENT)
}

/// A run of a table of `T`.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C, packed)]
pub(crate) struct Span<T> {
    start: U32,
    len: U32,
    table: PhantomData<T>,
}

impl<T> Span<T> {
    pub fn new(start: usize, len: usize) -> Self {
        Self { start: (start as u32).into(), len: (len as u32).into(), table: PhantomData }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len.get() as usize
    }

    #[inline]
    pub fn get(self, table: &[T]) -> Option<&[T]> {
        table.get(self.start.get() as usize..)?.get(..self.len.get() as usize)
    }

    /// For spans that are known to be good.
    #[inline]
    pub fn of(self, table: &[T]) -> &[T] {
        self.get(table).unwrap_or_default()
    }
}

/// A run of [`Tables::bytes`] that is UTF-8.
pub(crate) type Text = Span<u8>;

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
        #[repr(C)]
        pub(crate) struct $name { $($(#[$field_doc])* pub $field: $type,)* }
    )*};
}

records! {
    /// The only part that keeps its layout in every version.
    Header {
        magic: [u8; 8],
        version: U32,
        /// The [`hash`] of all that follows.
        checksum: U64,
    }
    /// A set of small numbers, with the empty bytes at both ends left out.
    BitSet {
        bytes: Span<u8>,
        skipped_bytes: U16,
    }
    TargetRecord {
        name: Text,
        release: U32,
        unit_count: U32,
        /// Empty, or the two opcodes.
        call_frame: Span<U32>,
        handwritten: u8,
        stack_grows_down: u8,
        /// In the order of [`crate::NameKind`].
        named_values: [Span<NamedValue>; 4],
    }
    OpcodeRecord {
        name: Text,
        flags: U64,
        target_flags: U64,
        slots: Span<SlotRecord>,
        implicit_uses: Span<U16>,
        implicit_defs: Span<U16>,
        facts: Span<FactRecord>,
        def_count: U16,
        availability: U16,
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
    FactRecord {
        key: U32,
        value: I64,
    }
    /// Units and parts are relative to the register, so that all tuples of one shape share their lists.
    RegisterRecord {
        name: Text,
        units: Span<UnitRecord>,
        parts: Span<PartRecord>,
        first_unit: U16,
        encoding: U16,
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
        name: Text,
        lanes: U64,
        bits: U16,
        offset: U16,
    }
    ClassRecord {
        name: Text,
        llvm_name: Text,
        members: Span<U16>,
        member_set: BitSet,
        subclasses: BitSet,
        types: Span<TypeRecord>,
        projections: Span<ProjectionRecord>,
        lanes: U64,
        flags: u8,
        allocatable: u8,
    }
    TypeRecord {
        element_bits: U32,
        lanes: U32,
        scalable: u8,
    }
    ProjectionRecord {
        /// The position in [`Tables::subregs`], by which the list is sorted.
        subreg: U16,
        supporting_subclass: U16,
        part_class: U16,
        /// Sorted.
        super_classes: Span<U16>,
    }
    BankRecord {
        name: Text,
        llvm_name: Text,
        classes: BitSet,
    }
    MaskRecord {
        name: Text,
        preserved: BitSet,
    }
    NamedValue {
        name: Text,
        value: I64,
    }
    IntrinsicRecord {
        name: Text,
        overloaded: u8,
        convergent: u8,
        accesses_memory: u8,
    }
    /// A CPU, or a feature, which is in its own set.
    FeaturesRecord {
        name: Text,
        features: FeatureSet,
    }
    VariantRecord {
        triple: Text,
        traits: TripleTraits,
        mode: U16,
        data_layout: Text,
        pointers: Span<PointerRecord>,
        reserved: BitSet,
        /// Three: with no CPU, with `generic`, and what is added to any other.
        features: Span<FeatureSet>,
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
    /// A node of the tree that chooses a mode. The first is the root. "Yes" leads to the next node.
    ChoiceRecord {
        /// A [`Question`], or anything else for a leaf.
        question: u8,
        /// The feature or the mode.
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
}

/// The values of [`ChoiceRecord::question`].
pub(crate) struct Question;

impl Question {
    pub const LEAF: u8 = 0;
    pub const HAS_FEATURE: u8 = 1;
    pub const VARIANT_DEFAULTS_TO_MODE: u8 = 2;
}

macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident: $record:ty,)*) => {
        pub(crate) struct Tables<'a> { $($(#[$doc])* pub $name: &'a [$record],)* }

        #[derive(Default)]
        pub(crate) struct OwnedTables { $(pub $name: Vec<$record>,)* }

        impl<'a> Tables<'a> {
            /// Finds the tables in what follows the header, without looking inside them.
            pub fn read(body: &'a [u8]) -> Option<Self> {
                const COUNT: usize = [$(stringify!($name)),*].len();
                let ([$($name),*], mut rest) = <[U32; COUNT]>::read_from_prefix(body).ok()?;
                let tables = Self { $($name: take(&mut rest, $name)?,)* };
                rest.is_empty().then_some(tables)
            }
        }

        impl OwnedTables {
            pub fn write(&self) -> Vec<u8> {
                let directory = [$(U32::new(self.$name.len() as u32)),*];
                let body = [directory.as_bytes(), $(self.$name.as_bytes()),*].concat();
                let header = Header { magic: MAGIC, version: FORMAT_VERSION.into(), checksum: hash(&body).into() };
                [header.as_bytes(), &body].concat()
            }
        }
    };
}

// Small tables come first, so that a short run touches few pages. An `_index` is a hash table over the names of
// the table before it.
tables! {
    target: TargetRecord,
    variants: VariantRecord,
    pointers: PointerRecord,
    modes: ModeRecord,
    choices: ChoiceRecord,
    machines: MachineRecord,
    named_values: NamedValue,
    banks: BankRecord,
    bank_index: U32,
    masks: MaskRecord,
    mask_index: U32,
    cpus: FeaturesRecord,
    cpu_index: U32,
    features: FeaturesRecord,
    feature_index: U32,
    feature_sets: FeatureSet,
    availabilities: AvailabilityRecord,
    words: U32,
    subregs: SubRegRecord,
    subreg_index: U32,
    types: TypeRecord,
    classes: ClassRecord,
    class_index: U32,
    units: UnitRecord,
    parts: PartRecord,
    registers: RegisterRecord,
    register_index: U32,
    halves: U16,
    projections: ProjectionRecord,
    facts: FactRecord,
    slots: SlotRecord,
    opcodes: OpcodeRecord,
    opcode_index: U32,
    intrinsics: IntrinsicRecord,
    intrinsic_index: U32,
    /// Names and bit sets.
    bytes: u8,
}

fn take<'a, T: FromBytes + Immutable>(rest: &mut &'a [u8], count: U32) -> Option<&'a [T]> {
    let (table, after) = <[T]>::ref_from_prefix_with_elems(rest, count.get() as usize).ok()?;
    *rest = after;
    Some(table)
}

/// A record that can be found by name.
pub(crate) trait Named {
    fn name(&self) -> Text;
}

macro_rules! named {
    ($($record:ty),*) => {$(
        impl Named for $record {
            #[inline]
            fn name(&self) -> Text {
                self.name
            }
        }
    )*};
}

named!(
    OpcodeRecord,
    RegisterRecord,
    SubRegRecord,
    ClassRecord,
    BankRecord,
    MaskRecord,
    IntrinsicRecord,
    FeaturesRecord
);

impl<'a> Tables<'a> {
    #[inline]
    pub fn text(&self, text: Text) -> &'a str {
        str::from_utf8(text.of(self.bytes)).unwrap_or_default()
    }

    #[inline]
    pub fn contains(&self, set: BitSet, member: usize) -> bool {
        let position = (member / 8).wrapping_sub(set.skipped_bytes.get().into());
        set.bytes.of(self.bytes).get(position).is_some_and(|byte| byte >> (member % 8) & 1 != 0)
    }

    /// The position of the record with this name. An index holds positions plus one, and 0 where it is empty.
    #[inline]
    pub fn find(&self, index: &[U32], records: &[impl Named], name: &str) -> Option<usize> {
        for bucket in buckets(name.as_bytes(), index.len()) {
            let position = (index[bucket].get() as usize).checked_sub(1)?;
            if records.get(position)?.name().of(self.bytes) == name.as_bytes() {
                return Some(position);
            }
        }
        None
    }
}

/// Where a name may be in an index whose size is a power of two, in the order to look.
#[inline]
pub(crate) fn buckets(name: &[u8], size: usize) -> impl Iterator<Item = usize> + use<> {
    let first = (hash(name) >> 32) as usize;
    (0..size).map(move |step| first.wrapping_add(step) & (size - 1))
}

/// The same on every platform. Each step is a bijection, so a change within one word always changes the result.
#[inline]
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = bytes.as_chunks();
    let hash = words.iter().fold(bytes.len() as u64, |hash, word| mix(hash, u64::from_le_bytes(*word)));
    mix(mix(hash, rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))), 0)
}
