//! Cuts registers and spill slots into cells of one width, so that a virtual register, a physical one and a slot can
//! be compared piece by piece.
//!
//! Register units will not do for this. `$eax` and `$rax` have the same units, and of two members of one Arm class,
//! `$d0` has two and `$d16` one. So each unit is cut into as many *grains* as a register has bits in it. A virtual
//! register is laid out like a member of its class.

use std::ops::Range;
use std::rc::Rc;

use isa::{ClassId, Reg, SubRegIdx, Unit};
use mir::body::OperandKind;
use model::{Function, Operand, StackObject, VReg, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A generic register is only ever named whole, so its first cells can stand for it. No class that it could be copied
/// to is wider.
const MAX_GENERIC_CELLS: usize = 128;
const MAX_SLOT_CELLS: usize = 4096;

pub(super) type Cell = usize;

/// A piece of a physical register, by a name that both versions share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Grain {
    pub unit: Unit,
    index: u16,
}

/// One unit of a register. They sort from the lowest bits up.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Leaf {
    /// The offset and the index of the widest part that has only this unit.
    position: Option<(u32, SubRegIdx)>,
    unit: Unit,
    /// In grains.
    width: usize,
}

/// The cells that an operand names.
#[derive(Clone)]
pub(super) struct Place {
    base: Cell,
    footprint: Rc<Footprint>,
}

struct Footprint {
    /// From the lowest bits up.
    named: Vec<usize>,
    /// These and the rest of their units, which a write does not keep.
    spoiled: Vec<usize>,
}

impl Place {
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell> {
        self.footprint.named.iter().map(|offset| self.base + offset)
    }

    pub fn spoiled(&self) -> impl Iterator<Item = Cell> {
        self.footprint.spoiled.iter().map(|offset| self.base + offset)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Physical(Reg),
    Class(ClassId, Option<SubRegIdx>),
    Plain(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Virtual(VReg),
    Slot { is_fixed: bool, id: u32 },
}

impl Owner {
    fn of_slot(slot: &StackObject) -> Owner {
        Owner::Slot { is_fixed: slot.is_fixed, id: slot.id }
    }
}

pub(super) struct Cells<'f> {
    function: &'f Function<'f>,
    grain_bits: u32,
    /// The physical registers that have cells.
    regs: Vec<Reg>,
    /// What each of the first cells is. Those of virtual registers and slots follow, as they are asked for.
    grains: Vec<Grain>,
    units: FxHashMap<Unit, Range<Cell>>,
    bases: FxHashMap<Owner, Cell>,
    slot_widths: FxHashMap<Owner, usize>,
    count: usize,
    layouts: FxHashMap<Reg, Rc<[Grain]>>,
    footprints: FxHashMap<Form, Rc<Footprint>>,
}

impl<'f> Cells<'f> {
    /// `regs` are all the physical registers that will be asked about.
    pub fn of(function: &'f Function<'f>, mut regs: Vec<Reg>) -> Cells<'f> {
        let part_widths = function.isa.subregs().filter_map(|part| function.isa.subreg_bits(part));
        regs.sort_unstable();
        regs.dedup();
        let mut cells = Cells {
            function,
            grain_bits: part_widths.filter(|bits| matches!(bits, 8 | 16)).min().unwrap_or(32),
            regs: Vec::new(),
            grains: Vec::new(),
            units: FxHashMap::default(),
            bases: FxHashMap::default(),
            slot_widths: FxHashMap::default(),
            count: 0,
            layouts: FxHashMap::default(),
            footprints: FxHashMap::default(),
        };
        let mut grains = Vec::new();
        regs.iter().for_each(|&reg| grains.extend_from_slice(&cells.layout(reg)));
        grains.sort_unstable_by_key(|grain| (grain.unit, grain.index));
        grains.dedup();
        for (cell, grain) in grains.iter().enumerate() {
            cells.units.entry(grain.unit).or_insert(cell..cell).end = cell + 1;
        }
        Cells { count: grains.len(), grains, regs, ..cells }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// `None` unless the cell is physical.
    pub fn grain(&self, cell: Cell) -> Option<Grain> {
        self.grains.get(cell).copied()
    }

    /// The number of cells that hold `bits`.
    pub fn covering(&self, bits: u64) -> usize {
        bits.div_ceil(self.grain_bits.into()).clamp(1, MAX_SLOT_CELLS as u64) as usize
    }

    /// `None` unless the operand is a register other than `$noreg`.
    pub fn of_operand(&mut self, operand: &Operand) -> Option<Place> {
        self.of_part(operand, operand.subreg)
    }

    /// A part of the whole register that an operand mentions.
    pub fn of_part(&mut self, operand: &Operand, part: Option<SubRegIdx>) -> Option<Place> {
        let Value::Virtual(vreg) = operand.value else {
            let reg = operand.reg()?;
            return Some(self.of_reg(part.and_then(|part| self.function.isa.sub_reg(reg, part)).unwrap_or(reg)));
        };
        let register = self.function.vreg(vreg);
        let [whole, named] = match register.class() {
            Some(class) => [Form::Class(class, None), Form::Class(class, part)],
            None => {
                let bits = register.ty.map_or(u64::MAX, |ty| self.function.bits(ty));
                [Form::Plain(self.covering(bits).min(MAX_GENERIC_CELLS)); 2]
            }
        };
        Some(Place { base: self.base(Owner::Virtual(vreg), whole), footprint: self.footprint(named) })
    }

    pub fn of_reg(&mut self, reg: Reg) -> Place {
        Place { base: 0, footprint: self.footprint(Form::Physical(reg)) }
    }

    /// Makes room in a slot, before it is first asked for. A register has more cells than its size if it is scalable,
    /// or if its units are single bits.
    pub fn widen_slot(&mut self, slot: &StackObject, cells: usize) {
        let width = self.slot_widths.entry(Owner::of_slot(slot)).or_default();
        *width = cells.max(*width);
    }

    pub fn of_slot(&mut self, slot: &StackObject) -> Place {
        let spilled = self.slot_widths.get(&Owner::of_slot(slot)).copied().unwrap_or(0);
        let form = Form::Plain(self.covering(slot.size.saturating_mul(8)).max(spilled));
        let base = self.base(Owner::of_slot(slot), form);
        Place { base, footprint: self.footprint(form) }
    }

    /// The cells that a call with this mask does not keep.
    pub fn clobbered(&mut self, mask: &Operand<'f>) -> Vec<Cell> {
        let (function, isa) = (self.function, self.function.isa);
        let Some(preserves) = mask.preserved(function) else { return Vec::new() };
        let mut kept = FxHashSet::default();
        for whole in self.regs.clone() {
            for reg in isa.sub_regs(whole).map(|(_, part)| part).chain([whole]) {
                if preserves(reg) || isa.is_constant(reg) || (reg == whole && is_reserved(function, reg)) {
                    kept.extend(self.layout(reg).iter().copied());
                }
            }
        }
        (0..self.grains.len()).filter(|&cell| !kept.contains(&self.grains[cell])).collect()
    }

    fn base(&mut self, owner: Owner, form: Form) -> Cell {
        if let Some(&base) = self.bases.get(&owner) {
            return base;
        }
        let base = self.count;
        self.count += self.footprint(form).named.len();
        self.bases.insert(owner, base);
        base
    }

    fn footprint(&mut self, form: Form) -> Rc<Footprint> {
        if let Some(known) = self.footprints.get(&form) {
            return known.clone();
        }
        let footprint = Rc::new(match form {
            Form::Physical(reg) => {
                let layout = self.layout(reg);
                let run = |unit| self.units.get(&unit).cloned().unwrap_or_default();
                Footprint {
                    named: layout.iter().filter_map(|grain| run(grain.unit).nth(grain.index.into())).collect(),
                    spoiled: self.function.isa.units(reg).flat_map(|(unit, _)| run(unit)).collect(),
                }
            }
            Form::Class(class, None) => Footprint::whole(self.class_width(class)),
            Form::Class(class, Some(part)) => {
                let width = self.class_width(class);
                self.part_of_class(class, part, width).unwrap_or_else(|| Footprint::whole(width))
            }
            Form::Plain(width) => Footprint::whole(width),
        });
        self.footprints.insert(form, footprint.clone());
        footprint
    }

    fn class_width(&mut self, class: ClassId) -> usize {
        let isa = self.function.isa;
        match isa.class_members(class).next() {
            // A register of one unit may be wider than a class that it is in, as `$xmm0` is in that of floats.
            Some(member) if isa.units(member).len() > 1 => self.layout(member).len(),
            _ => self.covering(self.function.subtarget.class_bits(class).into()),
        }
    }

    fn part_of_class(&mut self, class: ClassId, part: SubRegIdx, width: usize) -> Option<Footprint> {
        let isa = self.function.isa;
        let (member, part) = isa.class_members(class).find_map(|member| Some((member, isa.sub_reg(member, part)?)))?;
        let (whole, part) = (self.layout(member), self.layout(part));
        let whole = &whole[..width.min(whole.len())];
        Some(Footprint {
            named: part.iter().filter_map(|grain| whole.iter().position(|other| other == grain)).collect(),
            spoiled: (0..whole.len()).filter(|&at| part.iter().any(|grain| grain.unit == whole[at].unit)).collect(),
        })
    }

    /// The grains of a register. They are from the lowest bits up if the target gives offsets, and else in an order
    /// that is the same for all registers that are built alike.
    fn layout(&mut self, reg: Reg) -> Rc<[Grain]> {
        if let Some(known) = self.layouts.get(&reg) {
            return known.clone();
        }
        let (isa, subtarget) = (self.function.isa, &self.function.subtarget);
        let bits = |reg| isa.base_class(reg).or(isa.minimal_class(reg)).map(|class| subtarget.class_bits(class));
        let mut leaves: Vec<_> = isa.units(reg).map(|(unit, _)| Leaf { position: None, unit, width: 1 }).collect();
        for (index, part) in isa.sub_regs(reg).filter(|&(_, part)| isa.units(part).len() == 1) {
            let width = self.covering(bits(part).or(isa.subreg_bits(index)).unwrap_or(0).into());
            let is_its_unit = |unit| isa.units(part).any(|(own, _)| own == unit);
            if let Some(leaf) = leaves.iter_mut().find(|leaf| is_its_unit(leaf.unit) && leaf.width <= width) {
                leaf.position = Some((isa.subreg_offset(index).unwrap_or(u32::MAX), index));
                leaf.width = width;
            }
        }
        leaves.sort_unstable();
        // Bits that are in no part, such as the upper half of `$rax`, go with the last unit.
        let in_parts: usize = leaves.iter().map(|leaf| leaf.width).sum();
        if let Some(last) = leaves.last_mut() {
            last.width += self.covering(bits(reg).unwrap_or(0).into()).saturating_sub(in_parts);
        }
        let grains = |&Leaf { unit, width, .. }: &Leaf| (0..width as u16).map(move |index| Grain { unit, index });
        let layout: Rc<[Grain]> = leaves.iter().flat_map(grains).collect();
        self.layouts.insert(reg, layout.clone());
        layout
    }
}

impl Footprint {
    fn whole(width: usize) -> Footprint {
        Footprint { named: (0..width).collect(), spoiled: (0..width).collect() }
    }
}

/// Whether a register is kept from the allocator, as far as can be told.
pub(super) fn is_reserved(function: &Function, reg: Reg) -> bool {
    let reserved = function.reserved();
    reserved.contains(reg) || (reserved.may_contain(reg) && function.isa.was_ever_reserved(reg))
}

/// The stack objects, by the operands that name them.
pub(super) struct StackObjects<'f>(FxHashMap<(bool, u32), &'f StackObject>);

impl<'f> StackObjects<'f> {
    pub fn of(function: &'f Function<'f>) -> StackObjects<'f> {
        StackObjects(function.frame.objects.iter().map(|object| ((object.is_fixed, object.id), object)).collect())
    }

    pub fn get(&self, is_fixed: bool, id: u32) -> Option<&'f StackObject> {
        self.0.get(&(is_fixed, id)).copied()
    }

    pub fn named_by(&self, operand: &Operand) -> Option<&'f StackObject> {
        match *operand.kind() {
            OperandKind::Stack(id) => self.get(false, id),
            OperandKind::FixedStack(id) => self.get(true, id),
            _ => None,
        }
    }

    pub fn slot_named_by(&self, operand: &Operand) -> Option<&'f StackObject> {
        self.named_by(operand).filter(|object| object.is_spill_slot)
    }
}
