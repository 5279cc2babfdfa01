//! Lays physical registers out over variables.
//!
//! Register units will not do as variables: `$eax` and `$rax` have the same units, and units have no widths. So each
//! register is cut into pieces of *containers*. A container is a register of one of the target's listed classes, such
//! as `$rax`, or else a unit, which is as wide as the widest register that has only it.

use std::cmp::Reverse;
use std::rc::Rc;

use isa::{ClassId, Description, Reg, SubRegIdx, Subtarget, Unit};
use model::{Function, Operand};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::program::{Slice, Variable, VariableId};
use crate::targets::{self, Target};

/// The width of a register that is in no class, and of a part whose width is not recorded.
const DEFAULT_BITS: u32 = 64;

/// The variables of the physical registers that some functions of one target mention.
pub struct Storage {
    pub(crate) variables: Vec<Variable>,
    places: FxHashMap<Reg, Rc<Place>>,
    /// For each class in use, the member that its virtual registers are laid out like.
    samples: FxHashMap<ClassId, Reg>,
    /// For the first variable of each scalable register in use, the rest of that register.
    pub(crate) scalable_parts: FxHashMap<VariableId, SmallVec<[Slice; 2]>>,
}

/// Where the bits of a register are.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place {
    /// From the lowest bits up.
    pub slices: SmallVec<[Slice; 2]>,
    /// What the containers have above the register, which a write may clear.
    pub above: SmallVec<[Slice; 1]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Container {
    Register(Reg),
    Unit(Unit),
}

#[derive(Clone, Copy)]
struct Piece {
    container: Container,
    offset: u32,
    bits: u32,
}

impl Storage {
    /// `more` are registers that will be asked about though no operand names them.
    pub fn of(functions: &[&Function], more: &[Reg]) -> Storage {
        let (first, target) = (functions[0], targets::of(functions[0].isa));
        let isa = first.isa;
        let mut regs = more.to_vec();
        regs.extend(target.unnamed_registers.iter().filter_map(|name| isa.reg_named(name)));
        let mut samples = FxHashMap::default();
        for function in functions {
            regs.extend(function.operands.iter().filter_map(|operand| operand.reg()));
            for class in function.vregs().filter_map(|vreg| function.vreg(vreg).class()) {
                samples.entry(class).or_insert_with(|| sample(isa, class));
            }
        }
        regs.extend(samples.values());
        regs.retain(|&reg| reg != Reg::NONE);
        regs.sort_unstable();
        regs.dedup();
        let parts: Vec<Reg> = regs.iter().flat_map(|&reg| isa.sub_regs(reg)).map(|(_, part)| part).collect();

        let mut cutter = Cutter::new(&first.subtarget, target);
        let mut pieces = FxHashMap::default();
        for &reg in regs.iter().chain(&parts) {
            pieces.entry(reg).or_insert_with(|| cutter.pieces(reg));
        }
        // Each container is named after the widest register that starts it.
        let mut containers = FxHashMap::<Container, (u32, Reg)>::default();
        let mut order = Vec::new();
        for &reg in regs.iter().chain(&parts) {
            for piece in &pieces[&reg] {
                let (bits, name) = match piece.container {
                    Container::Register(root) => (cutter.root_bits(root).unwrap_or(piece.bits), root),
                    Container::Unit(_) => (piece.offset + piece.bits, reg),
                };
                let known = containers.entry(piece.container).or_insert_with(|| {
                    order.push(piece.container);
                    (0, name)
                });
                let is_alone = pieces[&reg].len() == 1;
                if bits > known.0
                    || (bits == known.0 && is_alone && pieces.get(&known.1).is_some_and(|it| it.len() > 1))
                {
                    *known = (bits, name);
                }
            }
        }

        let mut variables = Vec::new();
        let mut starts = FxHashMap::default();
        let mut counts = FxHashMap::<Reg, u32>::default();
        for container in order {
            let (bits, name) = containers[&container];
            starts.insert(container, (variables.len() as u32, bits));
            for start in (0..bits).step_by(target.variable_bits as usize) {
                let count = counts.entry(name).or_default();
                variables.push(Variable {
                    bits: target.variable_bits.min(bits - start),
                    register: Some((name, *count)),
                    is_per_lane: (target.is_per_lane)(isa.reg_name(name)),
                });
                *count += 1;
            }
        }
        let place = |pieces: &[Piece]| {
            let mut place = Place::default();
            for &Piece { container, offset, bits } in pieces {
                let (first, all_bits) = starts[&container];
                place.slices.extend(cut(first, target.variable_bits, offset, bits));
                place.above.extend(cut(
                    first,
                    target.variable_bits,
                    offset + bits,
                    all_bits.saturating_sub(offset + bits),
                ));
            }
            Rc::new(place)
        };
        let places: FxHashMap<_, _> = pieces.iter().map(|(&reg, pieces)| (reg, place(pieces))).collect();
        let mut scalable_parts = FxHashMap::default();
        for reg in isa.class_named(target.scalable_class).into_iter().flat_map(|class| isa.class_members(class)) {
            if let Some((low, rest)) = places.get(&reg).and_then(|place| place.slices.split_first()) {
                scalable_parts.insert(low.variable, rest.into());
            }
        }
        Storage { variables, places, samples, scalable_parts }
    }

    /// Whether it will do for another function of the same target.
    pub fn covers(&self, function: &Function) -> bool {
        let is_placed = |operand: &Operand| {
            let part = |reg| operand.subreg.map_or(Some(reg), |part| function.isa.sub_reg(reg, part));
            operand
                .reg()
                .is_none_or(|reg| reg == Reg::NONE || part(reg).is_some_and(|it| self.places.contains_key(&it)))
        };
        let mut classes = function.vregs().filter_map(|vreg| function.vreg(vreg).class());
        function.operands.iter().all(is_placed) && classes.all(|class| self.samples.contains_key(&class))
    }

    pub(crate) fn place(&self, reg: Reg) -> Option<&Rc<Place>> {
        self.places.get(&reg)
    }

    /// The bits of `reg`, from the lowest up. Empty if it is not one of the registers that were asked for.
    pub fn slices(&self, reg: Reg) -> &[Slice] {
        self.place(reg).map_or(&[], |place| &place.slices)
    }

    pub(crate) fn registers(&self) -> impl Iterator<Item = (Reg, &Place)> {
        self.places.iter().map(|(&reg, place)| (reg, &**place))
    }

    /// The place of a member of `class`, and of a part of it.
    pub(crate) fn sample(&self, isa: &Description, class: ClassId, part: Option<SubRegIdx>) -> Option<&Rc<Place>> {
        let whole = *self.samples.get(&class)?;
        self.place(part.map_or(Some(whole), |part| isa.sub_reg(whole, part))?)
    }
}

impl Place {
    pub fn bits(&self) -> u32 {
        self.slices.iter().map(|slice| slice.bits).sum()
    }

    /// The lowest `bits` bits, with the rest above them.
    pub fn narrowed(&self, bits: u32) -> Place {
        let (mut narrow, mut left) = (Place::default(), bits);
        for &slice in &self.slices {
            let kept = left.min(slice.bits);
            left -= kept;
            if kept > 0 {
                narrow.slices.push(Slice { bits: kept, ..slice });
            }
            if kept < slice.bits {
                narrow.above.push(Slice { offset: slice.offset + kept, bits: slice.bits - kept, ..slice });
            }
        }
        narrow.above.extend_from_slice(&self.above);
        narrow
    }
}

/// Some bits of a run of variables that are each `variable_bits` wide.
pub(crate) fn cut(first: u32, variable_bits: u32, offset: u32, bits: u32) -> impl Iterator<Item = Slice> {
    let (mut at, end) = (offset, offset + bits);
    std::iter::from_fn(move || {
        let offset = at % variable_bits;
        let slice =
            Slice { variable: first + at / variable_bits, offset, bits: (variable_bits - offset).min(end - at) };
        at += slice.bits;
        (slice.bits > 0).then_some(slice)
    })
}

/// A member with as many parts as any of the first few has.
fn sample(isa: &Description, class: ClassId) -> Reg {
    let members = isa.class_members(class).take(8);
    members.min_by_key(|&reg| Reverse(isa.sub_regs(reg).len())).unwrap_or(Reg::NONE)
}

struct Cutter<'s> {
    subtarget: &'s Subtarget,
    isa: &'static Description,
    classes: Vec<ClassId>,
    /// The parts of the registers that are containers. They are listed when one is first needed.
    parts: Option<FxHashMap<Reg, Piece>>,
}

impl<'s> Cutter<'s> {
    fn new(subtarget: &'s Subtarget, target: &Target) -> Cutter<'s> {
        let isa = subtarget.description();
        let classes = target.container_classes.iter().filter_map(|name| isa.class_named(name)).collect();
        Cutter { subtarget, isa, classes, parts: None }
    }

    fn root_bits(&self, reg: Reg) -> Option<u32> {
        let class = self.classes.iter().find(|&&class| self.isa.class_contains(class, reg))?;
        Some(self.subtarget.class_bits(*class))
    }

    fn pieces(&mut self, reg: Reg) -> SmallVec<[Piece; 2]> {
        let isa = self.isa;
        if let Some(piece) = self.whole_piece(reg, None) {
            return [piece].into_iter().collect();
        }
        let mut parts: Vec<(SubRegIdx, Reg)> = isa.sub_regs(reg).collect();
        parts.sort_by_key(|&(index, part)| (Reverse((isa.units(part).len(), isa.subreg_bits(index))), index));
        let (mut taken, mut found) = (Vec::new(), Vec::new());
        for (index, part) in parts {
            if isa.units(part).any(|(unit, _)| taken.contains(&unit)) {
                continue;
            }
            if let Some(piece) = self.whole_piece(part, isa.subreg_bits(index)) {
                taken.extend(isa.units(part).map(|(unit, _)| unit));
                found.push(((isa.subreg_offset(index).unwrap_or(u32::MAX), index), piece));
            }
        }
        found.sort_by_key(|&(position, _)| position);
        let mut pieces: SmallVec<[Piece; 2]> = found.into_iter().map(|(_, piece)| piece).collect();
        for (unit, _) in isa.units(reg).filter(|(unit, _)| !taken.contains(unit)) {
            pieces.push(Piece { container: Container::Unit(unit), offset: 0, bits: DEFAULT_BITS });
        }
        // A register may be wider than its parts together, and yet have no unit of its own for the rest.
        let covered: u32 = pieces.iter().map(|piece| piece.bits).sum();
        if let Some(last @ Piece { container: Container::Unit(_), .. }) = pieces.last_mut() {
            last.bits += self.class_bits(reg).unwrap_or(0).saturating_sub(covered);
        }
        pieces
    }

    /// `None` if the register lies in several containers.
    fn whole_piece(&mut self, reg: Reg, bits: Option<u32>) -> Option<Piece> {
        if let Some(bits) = self.root_bits(reg) {
            return Some(Piece { container: Container::Register(reg), offset: 0, bits });
        }
        if self.isa.sub_regs(reg).any(|(_, part)| self.root_bits(part).is_some()) {
            return None;
        }
        if let Some(&piece) = self.parts().get(&reg) {
            return Some(piece);
        }
        let mut units = self.isa.units(reg);
        let (Some((unit, _)), None) = (units.next(), units.next()) else { return None };
        let bits = bits.or_else(|| self.class_bits(reg)).filter(|&bits| bits > 0).unwrap_or(DEFAULT_BITS);
        Some(Piece { container: Container::Unit(unit), offset: 0, bits })
    }

    fn parts(&mut self) -> &FxHashMap<Reg, Piece> {
        let (isa, classes, subtarget) = (self.isa, &self.classes, self.subtarget);
        self.parts.get_or_insert_with(|| {
            let mut parts = FxHashMap::default();
            for &class in classes {
                for root in isa.class_members(class) {
                    for (index, part) in isa.sub_regs(root) {
                        if let Some((offset, bits)) = isa.subreg_offset(index).zip(isa.subreg_bits(index))
                            && bits > 0
                            && offset + bits <= subtarget.class_bits(class)
                        {
                            parts.insert(part, Piece { container: Container::Register(root), offset, bits });
                        }
                    }
                }
            }
            parts
        })
    }

    fn class_bits(&self, reg: Reg) -> Option<u32> {
        let classes = self.isa.classes().filter(|&class| self.isa.class_contains(class, reg));
        classes.map(|class| self.subtarget.class_bits(class)).max()
    }
}
