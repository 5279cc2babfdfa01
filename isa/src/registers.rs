//! Registers, classes, sub-register indices, banks and masks.

use std::fmt;

use zerocopy::little_endian::U16;

use crate::format::{
    ClassRecord, PartRecord, RegisterRecord, RegisterRun, RegisterShape, SubRegMap, TypeRecord, present,
};
use crate::{BankId, ClassId, Description, LaneMask, Reg, SubRegIdx, Unit};

#[inline]
pub(crate) fn optional_class(field: U16) -> Option<ClassId> {
    present(field).map(ClassId)
}

/// Physical registers.
impl Description {
    #[inline]
    fn register(&self, reg: Reg) -> &'static RegisterRecord {
        &self.tables.registers[reg.index()]
    }

    #[inline]
    fn shape(&self, reg: Reg) -> &'static RegisterShape {
        &self.tables.register_shapes[usize::from(self.register(reg).shape.get())]
    }

    /// By its name in MIR: lower case, without `$`. `noreg` gives [`Reg::NONE`].
    #[inline]
    pub fn reg_named(&self, name: &str) -> Option<Reg> {
        self.tables.register_names.position(name).map(Reg::from_index)
    }

    #[inline]
    pub fn reg_name(&self, reg: Reg) -> &'static str {
        self.tables.register_names.get(reg.index())
    }

    /// [`Reg::NONE`] comes first.
    #[inline]
    pub fn regs(&self) -> impl ExactSizeIterator<Item = Reg> + Clone + use<> {
        (0..self.reg_count()).map(Reg::from_index)
    }

    /// [`Reg::NONE`] is counted.
    #[inline]
    pub fn reg_count(&self) -> usize {
        self.tables.registers.len()
    }

    #[inline]
    pub fn unit_count(&self) -> usize {
        self.target.unit_count.get() as usize
    }

    /// The register's units in ascending order, each with the lanes of the register that it makes up.
    #[inline]
    pub fn units(&self, reg: Reg) -> impl ExactSizeIterator<Item = (Unit, LaneMask)> + Clone + use<> {
        let first = self.register(reg).first_unit.get();
        let units = self.shape(reg).units.of(self.tables.units);
        units.iter().map(move |unit| (Unit(first.wrapping_add(unit.offset.get())), unit.lanes.get()))
    }

    #[inline]
    fn parts(&self, reg: Reg) -> &'static [PartRecord] {
        self.shape(reg).parts.of(self.tables.parts)
    }

    /// All parts of the register, however deep, but not itself.
    #[inline]
    pub fn sub_regs(&self, reg: Reg) -> impl ExactSizeIterator<Item = (SubRegIdx, Reg)> + Clone + use<> {
        let parts = self.parts(reg).iter();
        parts.map(move |part| (SubRegIdx::at(part.subreg.get().into()), Reg(reg.0.wrapping_add(part.offset.get()))))
    }

    #[inline]
    pub fn sub_reg(&self, reg: Reg, index: SubRegIdx) -> Option<Reg> {
        let parts = self.parts(reg);
        let found = parts.binary_search_by_key(&index.position(), |part| part.subreg.get().into()).ok()?;
        Some(Reg(reg.0.wrapping_add(parts[found].offset.get())))
    }

    /// Whether the registers share a unit.
    #[inline]
    pub fn overlap(&self, a: Reg, b: Reg) -> bool {
        let mut others = self.units(b).map(|(unit, _)| unit).peekable();
        self.units(a).any(|(unit, _)| {
            while others.next_if(|&other| other < unit).is_some() {}
            others.peek() == Some(&unit)
        })
    }

    /// Whether any other register overlaps this one.
    #[inline]
    pub fn has_aliases(&self, reg: Reg) -> bool {
        self.shape(reg).has_aliases != 0
    }

    #[inline]
    pub fn encoding(&self, reg: Reg) -> u16 {
        self.register(reg).encoding.get()
    }

    /// Whether it is in an allocatable class. It may still be reserved.
    #[inline]
    pub fn is_allocatable(&self, reg: Reg) -> bool {
        self.shape(reg).allocatable != 0
    }

    #[inline]
    pub fn is_constant(&self, reg: Reg) -> bool {
        self.shape(reg).constant != 0
    }

    /// Whether it has one on any subtarget.
    #[inline]
    pub fn has_dwarf_number(&self, reg: Reg) -> bool {
        self.shape(reg).has_dwarf_number != 0
    }

    /// LLVM's `getMinimalPhysRegClass`.
    #[inline]
    pub fn minimal_class(&self, reg: Reg) -> Option<ClassId> {
        optional_class(self.shape(reg).minimal_class)
    }

    /// LLVM's `getPhysRegBaseClass`, which few targets define.
    #[inline]
    pub fn base_class(&self, reg: Reg) -> Option<ClassId> {
        optional_class(self.shape(reg).base_class)
    }

    /// Whether any triple, CPU, `reserve*` feature or kind of frame that the extractor tried reserves it.
    #[inline]
    pub fn was_ever_reserved(&self, reg: Reg) -> bool {
        self.shape(reg).ever_reserved != 0
    }
}

/// Register classes.
impl Description {
    #[inline]
    fn class(&self, class: ClassId) -> &'static ClassRecord {
        &self.tables.classes[class.index()]
    }

    /// By its name in MIR, which is lower case.
    #[inline]
    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.tables.class_names.position(name).map(ClassId::from_index)
    }

    /// By the number that inline assembly uses.
    #[inline]
    pub fn class_numbered(&self, number: i64) -> Option<ClassId> {
        usize::try_from(number).ok().filter(|&index| index < self.tables.classes.len()).map(ClassId::from_index)
    }

    /// As LLVM's messages spell it: `VReg_160`.
    #[inline]
    pub fn class_name(&self, class: ClassId) -> &'static str {
        self.tables.class_llvm_names.get(class.index())
    }

    /// As MIR spells it: `vreg_160`.
    #[inline]
    pub fn class_mir_name(&self, class: ClassId) -> &'static str {
        self.tables.class_names.get(class.index())
    }

    #[inline]
    pub fn classes(&self) -> impl ExactSizeIterator<Item = ClassId> + Clone + use<> {
        (0..self.tables.classes.len()).map(ClassId::from_index)
    }

    #[inline]
    pub fn class_contains(&self, class: ClassId, reg: Reg) -> bool {
        self.tables.contains(self.class(class).member_set, reg.index())
    }

    /// In the order of the class's definition.
    #[inline]
    pub fn class_members(&self, class: ClassId) -> impl ExactSizeIterator<Item = Reg> + Clone + use<> {
        Members { runs: self.class(class).members.of(self.tables.register_runs), taken: 0 }
    }

    #[inline]
    pub fn class_is_allocatable(&self, class: ClassId) -> bool {
        self.class(class).allocatable != 0
    }

    #[inline]
    pub fn class_lanes(&self, class: ClassId) -> LaneMask {
        self.class(class).lanes.get()
    }

    /// LLVM's `TSFlags`.
    #[inline]
    pub fn class_flags(&self, class: ClassId) -> u8 {
        self.class(class).flags
    }

    /// A class is its own subclass.
    #[inline]
    pub fn is_subclass(&self, sub: ClassId, of: ClassId) -> bool {
        self.tables.contains(self.class(of).subclasses, sub.index())
    }

    #[inline]
    fn look_up(&self, map: SubRegMap, index: SubRegIdx) -> Option<u16> {
        let entries = map.entries.of(self.tables.subreg_entries);
        let found = entries.binary_search_by_key(&index.position(), |entry| entry.subreg.get().into()).ok()?;
        map.values.of(self.tables.halves).get(usize::from(entries[found].value.get())).map(|value| value.get())
    }

    /// The largest subclass whose members all have this part. For X86 the answer is that of 64-bit mode.
    #[inline]
    pub fn subclass_with_subreg(&self, class: ClassId, index: SubRegIdx) -> Option<ClassId> {
        self.look_up(self.class(class).supporting_subclasses, index).map(ClassId)
    }

    /// The class of this part of the members.
    #[inline]
    pub fn subreg_class(&self, class: ClassId, index: SubRegIdx) -> Option<ClassId> {
        self.look_up(self.class(class).part_classes, index).map(ClassId)
    }

    /// The largest subclass of `a` whose members all have their part `index` in `b`.
    #[inline]
    pub fn matching_super_class(&self, a: ClassId, b: ClassId, index: SubRegIdx) -> Option<ClassId> {
        let candidates = self.tables.class_sets.get(usize::from(self.look_up(self.class(b).super_classes, index)?))?;
        // A class comes before its subclasses.
        let mut subclasses = self.class(a).subclasses.intersection(*candidates, self.tables.bytes);
        subclasses.find(|&class| class >= a.index()).map(ClassId::from_index)
    }

    #[inline]
    fn class_types(&self, class: ClassId) -> &'static [TypeRecord] {
        self.class(class).types.of(self.tables.types)
    }

    /// Whether the class holds this scalar (`lanes` is 0) or vector type on some subtarget.
    #[inline]
    pub(crate) fn class_holds_type(&self, class: ClassId, element_bits: u32, lanes: u32, scalable: bool) -> bool {
        self.class_types(class).iter().any(|held| {
            let shape = (held.element_bits.get(), held.lanes.get(), held.scalable != 0);
            held.element_bits == 0 || shape == (element_bits, lanes, scalable)
        })
    }
}

#[derive(Clone)]
struct Members {
    runs: &'static [RegisterRun],
    /// Of the first run. No run is empty.
    taken: u16,
}

impl Iterator for Members {
    type Item = Reg;

    #[inline]
    fn next(&mut self) -> Option<Reg> {
        let (run, later) = self.runs.split_first()?;
        let member = run.first.get().wrapping_add(run.step.get().cast_unsigned().wrapping_mul(self.taken));
        self.taken += 1;
        if run.count == self.taken {
            *self = Members { runs: later, taken: 0 };
        }
        Some(Reg(member))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.runs.iter().map(|run| usize::from(run.count.get())).sum::<usize>() - usize::from(self.taken);
        (left, Some(left))
    }
}

impl ExactSizeIterator for Members {}

/// Sub-register indices.
impl Description {
    #[inline]
    pub fn subreg_named(&self, name: &str) -> Option<SubRegIdx> {
        self.tables.subreg_names.position(name).map(SubRegIdx::at)
    }

    /// By the number that stands for it in an immediate operand.
    #[inline]
    pub fn subreg_numbered(&self, number: i64) -> Option<SubRegIdx> {
        let position = usize::try_from(number).ok()?.checked_sub(1)?;
        (position < self.tables.subregs.len()).then(|| SubRegIdx::at(position))
    }

    #[inline]
    pub fn subreg_name(&self, index: SubRegIdx) -> &'static str {
        self.tables.subreg_names.get(index.position())
    }

    #[inline]
    pub fn subregs(&self) -> impl ExactSizeIterator<Item = SubRegIdx> + Clone + use<> {
        (0..self.tables.subregs.len()).map(SubRegIdx::at)
    }

    #[inline]
    pub fn subreg_bits(&self, index: SubRegIdx) -> Option<u32> {
        present(self.tables.subregs[index.position()].bits).map(u32::from)
    }

    /// In bits.
    #[inline]
    pub fn subreg_offset(&self, index: SubRegIdx) -> Option<u32> {
        present(self.tables.subregs[index.position()].offset).map(u32::from)
    }

    #[inline]
    pub fn subreg_lanes(&self, index: SubRegIdx) -> LaneMask {
        self.tables.subregs[index.position()].lanes.get()
    }
}

/// Register banks and masks.
impl Description {
    /// By its name in MIR, which is lower case.
    #[inline]
    pub fn bank_named(&self, name: &str) -> Option<BankId> {
        self.tables.bank_names.position(name).map(BankId::from_index)
    }

    /// As LLVM's messages spell it: `VGPR`.
    #[inline]
    pub fn bank_name(&self, bank: BankId) -> &'static str {
        self.tables.text(self.tables.banks[bank.index()].llvm_name)
    }

    /// As MIR spells it: `vgpr`.
    #[inline]
    pub fn bank_mir_name(&self, bank: BankId) -> &'static str {
        self.tables.bank_names.get(bank.index())
    }

    #[inline]
    pub fn banks(&self) -> impl ExactSizeIterator<Item = BankId> + Clone + use<> {
        (0..self.tables.banks.len()).map(BankId::from_index)
    }

    /// Several banks may cover one class.
    #[inline]
    pub fn bank_covers(&self, bank: BankId, class: ClassId) -> bool {
        self.tables.contains(self.tables.banks[bank.index()].classes, class.index())
    }

    /// By its name in MIR, which is lower case.
    #[inline]
    pub fn mask_named(&'static self, name: &str) -> Option<RegMask> {
        let index = self.tables.mask_names.position(name)?;
        Some(RegMask { description: self, index })
    }

    pub fn masks(&'static self) -> impl ExactSizeIterator<Item = RegMask> + Clone {
        (0..self.tables.masks.len()).map(move |index| RegMask { description: self, index })
    }
}

/// The registers that survive a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RegMask {
    description: &'static Description,
    index: usize,
}

impl RegMask {
    #[inline]
    pub fn index(self) -> usize {
        self.index
    }

    /// As MIR spells it.
    #[inline]
    pub fn name(self) -> &'static str {
        self.description.tables.mask_names.get(self.index)
    }

    #[inline]
    pub fn preserves(self, reg: Reg) -> bool {
        let tables = &self.description.tables;
        tables.contains(tables.masks[self.index], reg.index())
    }
}

impl fmt::Debug for RegMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
