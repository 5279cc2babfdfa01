//! Opcodes and the slots of their explicit operands.

use std::fmt;
use std::hash::{Hash, Hasher};

use zerocopy::little_endian::U16;

use crate::format::{OpcodeRecord, SlotRecord, Span, present};
use crate::registers::optional_class;
use crate::{ClassId, Constraint, Description, Key, Reg};

impl Description {
    #[inline]
    pub fn opcode_named(&'static self, name: &str) -> Option<Opcode> {
        self.opcode_at(self.tables.find(self.tables.opcode_index, self.tables.opcodes, name)?)
    }

    /// The inverse of [`Opcode::index`].
    #[inline]
    pub fn opcode_at(&'static self, index: usize) -> Option<Opcode> {
        Some(Opcode { description: self, record: self.tables.opcodes.get(index)? })
    }

    #[inline]
    pub fn opcodes(&'static self) -> impl ExactSizeIterator<Item = Opcode> + Clone {
        self.tables.opcodes.iter().map(move |record| Opcode { description: self, record })
    }

    /// The opcodes that set up and destroy a call frame.
    #[inline]
    pub fn call_frame_opcodes(&'static self) -> Option<(Opcode, Opcode)> {
        let [setup, destroy] = self.target.call_frame.of(self.tables.words) else { return None };
        self.opcode_at(setup.get() as usize).zip(self.opcode_at(destroy.get() as usize))
    }

    /// The class that the slot requires in each mode, for when the subtarget is not known.
    #[inline]
    pub fn slot_class_everywhere(&self, slot: Slot) -> impl ExactSizeIterator<Item = Option<ClassId>> + Clone + use<> {
        slot.classes().iter().map(|&class| optional_class(class))
    }
}

bitflags::bitflags! {
    /// LLVM's `MCID` flags.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct OpcodeFlags: u64 {
        const PRE_ISEL = 1 << 0;
        const VARIADIC = 1 << 1;
        const HAS_OPTIONAL_DEF = 1 << 2;
        const PSEUDO = 1 << 3;
        const META = 1 << 4;
        const RETURN = 1 << 5;
        const EH_SCOPE_RETURN = 1 << 6;
        const CALL = 1 << 7;
        const BARRIER = 1 << 8;
        const TERMINATOR = 1 << 9;
        const BRANCH = 1 << 10;
        const INDIRECT_BRANCH = 1 << 11;
        const COMPARE = 1 << 12;
        const MOVE_IMM = 1 << 13;
        const MOVE_REG = 1 << 14;
        const BITCAST = 1 << 15;
        const SELECT = 1 << 16;
        const DELAY_SLOT = 1 << 17;
        const FOLDABLE_AS_LOAD = 1 << 18;
        const MAY_LOAD = 1 << 19;
        const MAY_STORE = 1 << 20;
        const MAY_RAISE_FP_EXCEPTION = 1 << 21;
        const PREDICABLE = 1 << 22;
        const NOT_DUPLICABLE = 1 << 23;
        const UNMODELED_SIDE_EFFECTS = 1 << 24;
        const COMMUTABLE = 1 << 25;
        const CONVERTIBLE_TO_3_ADDR = 1 << 26;
        const USES_CUSTOM_INSERTER = 1 << 27;
        const HAS_POST_ISEL_HOOK = 1 << 28;
        const REMATERIALIZABLE = 1 << 29;
        const CHEAP_AS_A_MOVE = 1 << 30;
        const EXTRA_SRC_REG_ALLOC_REQ = 1 << 31;
        const EXTRA_DEF_REG_ALLOC_REQ = 1 << 32;
        const REG_SEQUENCE = 1 << 33;
        const EXTRACT_SUBREG = 1 << 34;
        const INSERT_SUBREG = 1 << 35;
        const CONVERGENT = 1 << 36;
        const ADD = 1 << 37;
        const TRAP = 1 << 38;
        const VARIADIC_OPS_ARE_DEFS = 1 << 39;
        const AUTHENTICATED = 1 << 40;
    }
}

#[derive(Clone, Copy)]
pub struct Opcode {
    description: &'static Description,
    pub(crate) record: &'static OpcodeRecord,
}

impl Opcode {
    /// LLVM's number for it.
    #[inline]
    pub fn index(self) -> usize {
        (std::ptr::from_ref(self.record).addr() - self.description.tables.opcodes.as_ptr().addr())
            / size_of::<OpcodeRecord>()
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.description.tables.text(self.record.name)
    }

    #[inline]
    pub fn flags(self) -> OpcodeFlags {
        OpcodeFlags::from_bits_retain(self.record.flags.get())
    }

    /// Whether it has any of the flags.
    #[inline]
    pub fn is(self, flags: OpcodeFlags) -> bool {
        self.flags().intersects(flags)
    }

    /// LLVM's `TSFlags`.
    #[inline]
    pub fn target_flags(self) -> u64 {
        self.record.target_flags.get()
    }

    /// Whether every target has it: `COPY`, `G_ADD`.
    #[inline]
    pub fn is_standard(self) -> bool {
        self.record.standard != 0
    }

    /// Whether it is a standard `G_*` opcode.
    #[inline]
    pub fn is_generic(self) -> bool {
        self.record.generic != 0
    }

    /// How many of the first slots are results.
    #[inline]
    pub fn def_count(self) -> usize {
        self.record.def_count.get().into()
    }

    #[inline]
    fn slot_records(self) -> &'static [SlotRecord] {
        self.record.slots.of(self.description.tables.slots)
    }

    #[inline]
    pub fn slots(self) -> impl ExactSizeIterator<Item = Slot> + DoubleEndedIterator + Clone {
        self.slot_records().iter().map(move |record| Slot { description: self.description, record })
    }

    #[inline]
    pub fn slot(self, index: usize) -> Option<Slot> {
        Some(Slot { description: self.description, record: self.slot_records().get(index)? })
    }

    #[inline]
    pub fn slot_count(self) -> usize {
        self.record.slots.len()
    }

    #[inline]
    pub fn slot_named(self, key: Key) -> Option<usize> {
        self.slot_records().iter().position(|slot| slot.key == key.0)
    }

    /// What each slot accepts, if the opcode was described by hand.
    pub fn constraints(self) -> impl ExactSizeIterator<Item = &'static Constraint> + Clone {
        self.description.constraints.get(self.index()).map_or(&[][..], Vec::as_slice).iter().map(|shared| &**shared)
    }

    #[inline]
    fn regs(self, list: Span<U16>) -> impl ExactSizeIterator<Item = Reg> + Clone {
        list.of(self.description.tables.halves).iter().map(|reg| Reg(reg.get()))
    }

    #[inline]
    pub fn implicit_uses(self) -> impl ExactSizeIterator<Item = Reg> + Clone {
        self.regs(self.record.implicit_uses)
    }

    #[inline]
    pub fn implicit_defs(self) -> impl ExactSizeIterator<Item = Reg> + Clone {
        self.regs(self.record.implicit_defs)
    }

    /// An extra that only some targets have, such as `mimg.data_dwords`.
    #[inline]
    pub fn fact(self, key: Key) -> Option<i64> {
        let facts = self.record.facts.of(self.description.tables.facts);
        facts.iter().find(|fact| fact.key == key.0).map(|fact| fact.value.get())
    }
}

impl PartialEq for Opcode {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.record, other.record)
    }
}

impl Eq for Opcode {}

impl Hash for Opcode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.index().hash(state);
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The place of one explicit operand. [`crate::Subtarget::slot_class`] gives the class that it requires.
#[derive(Clone, Copy)]
pub struct Slot {
    description: &'static Description,
    record: &'static SlotRecord,
}

impl Slot {
    /// Of LLVM's targets only AMDGPU has names.
    #[inline]
    pub fn name(self) -> Option<&'static str> {
        self.key().map(|_| self.description.tables.text(self.record.name))
    }

    #[inline]
    pub fn key(self) -> Option<Key> {
        (self.record.name.len() != 0).then_some(Key(self.record.key.get()))
    }

    #[inline]
    pub fn kind(self) -> SlotKind {
        match self.record.kind {
            0 | 5 => SlotKind::Unknown,
            1 => SlotKind::Immediate,
            2 => SlotKind::Register,
            3 => SlotKind::Memory,
            4 => SlotKind::PcRel,
            number @ 6..=11 => SlotKind::GenericType(number - 6),
            12 => SlotKind::GenericImmediate,
            number => SlotKind::Target(number),
        }
    }

    /// The slot that must hold the same register.
    #[inline]
    pub fn tied_to(self) -> Option<usize> {
        present(self.record.tied_to).map(usize::from)
    }

    #[inline]
    pub fn is_early_clobber(self) -> bool {
        self.record.early_clobber != 0
    }

    #[inline]
    pub fn is_optional_def(self) -> bool {
        self.record.optional_def != 0
    }

    #[inline]
    pub fn is_predicate(self) -> bool {
        self.record.predicate != 0
    }

    /// The class as declared, unless LLVM looks it up by pointer kind or hardware mode.
    #[inline]
    pub fn raw_class(self) -> Option<ClassId> {
        optional_class(self.record.raw_class)
    }

    /// One for each mode.
    #[inline]
    pub(crate) fn classes(self) -> &'static [U16] {
        self.record.classes.of(self.description.tables.halves)
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").field("name", &self.name()).field("kind", &self.kind()).finish_non_exhaustive()
    }
}

/// LLVM's operand type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum SlotKind {
    Unknown,
    Immediate,
    Register,
    Memory,
    PcRel,
    /// A register of a generic opcode. Slots with the same number, counted from 0, have the same type.
    GenericType(u8),
    GenericImmediate,
    /// A type of the target's own, by LLVM's number, which changes from release to release.
    Target(u8),
}

impl SlotKind {
    /// LLVM's number for it.
    pub fn number(self) -> u8 {
        match self {
            Self::Unknown => 0,
            Self::Immediate => 1,
            Self::Register => 2,
            Self::Memory => 3,
            Self::PcRel => 4,
            Self::GenericType(index) => index.saturating_add(6),
            Self::GenericImmediate => 12,
            Self::Target(number) => number,
        }
    }
}
