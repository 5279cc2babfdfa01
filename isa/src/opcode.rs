//! Opcodes and the slots of their explicit operands.

use std::fmt;
use std::hash::{Hash, Hasher};

use zerocopy::little_endian::U16;

use crate::format::{Numbers, OpcodeRecord, OpcodeShape, SlotRecord, present};
use crate::registers::optional_class;
use crate::{ClassId, Constraint, Description, Key, Reg};

impl Description {
    #[inline]
    pub fn opcode_named(&'static self, name: &str) -> Option<Opcode> {
        self.opcode_at(self.tables.opcode_names.position(name)?)
    }

    /// The inverse of [`Opcode::index`].
    #[inline]
    pub fn opcode_at(&'static self, index: usize) -> Option<Opcode> {
        Some(Opcode { description: self, record: *self.tables.opcodes.get(index)?, index: index as u32 })
    }

    #[inline]
    pub fn opcodes(&'static self) -> impl ExactSizeIterator<Item = Opcode> + Clone {
        let records = self.tables.opcodes.iter().enumerate();
        records.map(move |(index, &record)| Opcode { description: self, record, index: index as u32 })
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
    pub(crate) description: &'static Description,
    record: OpcodeRecord,
    index: u32,
}

impl Opcode {
    /// LLVM's number for it.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }

    #[inline]
    fn shape(self) -> &'static OpcodeShape {
        &self.description.tables.opcode_shapes[usize::from(self.record.shape.get())]
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.description.tables.opcode_names.get(self.index())
    }

    #[inline]
    pub fn flags(self) -> OpcodeFlags {
        OpcodeFlags::from_bits_retain(self.shape().flags.get())
    }

    /// Whether it has any of the flags.
    #[inline]
    pub fn is(self, flags: OpcodeFlags) -> bool {
        self.flags().intersects(flags)
    }

    /// LLVM's `TSFlags`.
    #[inline]
    pub fn target_flags(self) -> u64 {
        self.description.tables.target_flags[usize::from(self.record.target_flags.get())].get()
    }

    /// Whether every target has it: `COPY`, `G_ADD`.
    #[inline]
    pub fn is_standard(self) -> bool {
        self.shape().standard != 0
    }

    /// Whether it is a standard `G_*` opcode.
    #[inline]
    pub fn is_generic(self) -> bool {
        self.shape().generic != 0
    }

    /// How many of the first slots are results.
    #[inline]
    pub fn def_count(self) -> usize {
        self.shape().def_count.get().into()
    }

    #[inline]
    fn slot_ids(self) -> &'static [U16] {
        self.shape().slots.of(self.description.tables.halves)
    }

    #[inline]
    pub fn slots(self) -> impl ExactSizeIterator<Item = Slot> + DoubleEndedIterator + Clone {
        self.slot_ids().iter().map(move |&id| Slot::at(self.description, id))
    }

    #[inline]
    pub fn slot(self, index: usize) -> Option<Slot> {
        Some(Slot::at(self.description, *self.slot_ids().get(index)?))
    }

    #[inline]
    pub fn slot_count(self) -> usize {
        self.shape().slots.len()
    }

    #[inline]
    pub fn slot_named(self, key: Key) -> Option<usize> {
        self.slots().position(|slot| slot.record.key == key.0)
    }

    /// What each slot accepts, if the opcode was described by hand.
    pub fn constraints(self) -> impl ExactSizeIterator<Item = &'static Constraint> + Clone {
        self.description.constraints.get(self.index()).map_or(&[][..], Vec::as_slice).iter().map(|shared| &**shared)
    }

    /// The uses and the definitions.
    #[inline]
    fn implicit(self) -> (&'static [U16], &'static [U16]) {
        let shape = self.shape();
        shape.implicit.of(self.description.tables.halves).split_at(shape.implicit_use_count.get().into())
    }

    #[inline]
    pub fn implicit_uses(self) -> impl ExactSizeIterator<Item = Reg> + Clone {
        self.implicit().0.iter().map(|reg| Reg(reg.get()))
    }

    #[inline]
    pub fn implicit_defs(self) -> impl ExactSizeIterator<Item = Reg> + Clone {
        self.implicit().1.iter().map(|reg| Reg(reg.get()))
    }

    /// An extra that only some targets have, such as `mimg.data_dwords`.
    #[inline]
    pub fn fact(self, key: Key) -> Option<i64> {
        let tables = &self.description.tables;
        let row = Some(tables.opcode_fact_rows.get(self.index())).filter(|&row| row != 0)?;
        let column = tables.facts.iter().find(|column| column.key == key.0)?;
        let cell = Numbers::new(row + 1, column.cell_bits.into(), column.cells.of(tables.fact_cells))?.get(row);
        column.values.of(tables.fact_values).get(cell.checked_sub(1)?).map(|value| value.get())
    }
}

impl PartialEq for Opcode {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.description == other.description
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
    #[inline]
    fn at(description: &'static Description, id: U16) -> Slot {
        Slot { description, record: &description.tables.slots[usize::from(id.get())] }
    }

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
