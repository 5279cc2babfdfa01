//! The variables of one function's virtual registers and spill slots.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use isa::{ClassId, SubRegIdx};
use model::{Function, VReg};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Emitter;
use crate::program::{Slice, Variable, VariableId};
use crate::storage::{Place, Storage, cut};
use crate::targets::Target;

/// The greatest width of a generic register or a spill slot.
pub(super) const MAX_PLACE_BITS: u32 = 1 << 15;

/// An owner as a whole, or one of its subregisters.
type Part = (Owner, Option<SubRegIdx>);

pub(crate) struct Places<'p> {
    function: &'p Function<'p>,
    target: &'static Target,
    storage: &'p Storage,
    /// Virtual registers with no bank that hold one value for the whole wave.
    uniform: FxHashSet<VReg>,
    /// The first variable of each.
    owners: RefCell<FxHashMap<Owner, VariableId>>,
    known: RefCell<FxHashMap<Part, Rc<Place>>>,
    /// The [`Target::narrow_classes`], with their widths.
    narrow_classes: Vec<(ClassId, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Virtual(VReg),
    /// Where the predecessors leave the input of the phi that defines this register.
    PhiInput(VReg),
    /// What a read of this many bits gets if it is marked `undef`.
    Nothing(u32),
    /// One variable of a spill slot. A slot has a set for the spills of each kind of register.
    Slot {
        id: u32,
        index: u32,
        is_per_lane: bool,
    },
}

impl<'p> Places<'p> {
    pub fn new(function: &'p Function<'p>, target: &'static Target, storage: &'p Storage) -> Places<'p> {
        let uniform = target.wave.map(|wave| (wave.uniform_registers)(function)).unwrap_or_default();
        let narrow_classes = target.narrow_classes.iter().filter_map(|name| function.isa.class_named(name));
        let narrow_classes = narrow_classes.map(|class| (class, function.subtarget.class_bits(class))).collect();
        Places {
            function,
            target,
            storage,
            uniform,
            owners: RefCell::default(),
            known: RefCell::default(),
            narrow_classes,
        }
    }

    /// `None` if the register has neither class nor type, or no such part.
    pub(super) fn of_virtual(&self, emitter: &Emitter, owner: Owner, part: Option<SubRegIdx>) -> Option<Rc<Place>> {
        Some(Rc::clone(match self.known.borrow_mut().entry((owner, part)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.lay_out(emitter, owner, part)?),
        }))
    }

    fn lay_out(&self, emitter: &Emitter, owner: Owner, part: Option<SubRegIdx>) -> Option<Rc<Place>> {
        let (Owner::Virtual(vreg) | Owner::PhiInput(vreg)) = owner else { return None };
        let (function, register) = (self.function, self.function.vreg(vreg));
        let type_bits = register.ty.map(|ty| function.bits(ty).clamp(1, u64::from(u32::MAX)) as u32);
        let is_lane_bit =
            |class| self.target.wave.is_some() && (type_bits == Some(1) || function.subtarget.class_bits(class) == 1);
        let Some(class) = register.class().filter(|&class| !is_lane_bit(class)) else {
            let bits = type_bits.or(register.class().map(|_| 1)).filter(|&bits| bits <= MAX_PLACE_BITS)?;
            let first = self.first_variable(emitter, owner, || {
                let is_per_lane = self.is_generic_per_lane(vreg);
                let slices = cut(0, self.target.variable_bits, 0, bits);
                slices.map(|slice| Variable { bits: slice.bits, register: None, is_per_lane }).collect()
            });
            let (offset, bits) = match part {
                Some(part) => function.isa.subreg_offset(part).zip(function.isa.subreg_bits(part)),
                None => Some((0, bits)),
            }
            .filter(|(offset, part_bits)| offset + part_bits <= bits)?;
            let slices = cut(first, self.target.variable_bits, offset, bits).collect();
            return Some(Rc::new(Place { slices, above: SmallVec::new() }));
        };

        // The register gets variables like those of a member of its class.
        let whole = self.storage.sample(function.isa, class, None)?;
        let mut models: SmallVec<[VariableId; 4]> =
            whole.slices.iter().chain(&whole.above).map(|it| it.variable).collect();
        models.sort_unstable();
        models.dedup();
        let first = self.first_variable(emitter, owner, || {
            let like = |&model: &VariableId| Variable { register: None, ..self.storage.variables[model as usize] };
            models.iter().map(like).collect()
        });
        let own = |slice: &Slice| {
            Some(Slice { variable: first + models.binary_search(&slice.variable).ok()? as u32, ..*slice })
        };
        let sample = self.storage.sample(function.isa, class, part)?;
        let place = Place {
            slices: sample.slices.iter().map(own).collect::<Option<_>>()?,
            above: sample.above.iter().filter_map(own).collect(),
        };
        let is_scalable = register.ty.is_some_and(|ty| ty.scalable);
        let narrower = type_bits.filter(|_| !is_scalable).or(self.narrow_bits(class));
        Some(Rc::new(match narrower {
            Some(bits) if part.is_none() && bits < place.bits() => place.narrowed(bits),
            _ => place,
        }))
    }

    /// The width of a class that uses only the low bits of its members.
    pub(super) fn narrow_bits(&self, class: ClassId) -> Option<u32> {
        self.narrow_classes.iter().find(|(narrow, _)| *narrow == class).map(|&(_, bits)| bits)
    }

    /// Some bits of a spill slot.
    pub(super) fn of_slot(&self, emitter: &Emitter, id: u32, is_per_lane: bool, offset: u32, bits: u32) -> Place {
        if self.owners.borrow().contains_key(&Owner::Slot { id, index: 0, is_per_lane: !is_per_lane }) {
            let obstacle =
                emitter.instr.get().map(|instr| (instr, "uses a spill slot that holds both scalars and vectors"));
            let program = &mut emitter.program.borrow_mut();
            program.obstacle = program.obstacle.or(obstacle);
        }
        let variable = Variable { bits: self.target.variable_bits, register: None, is_per_lane };
        let own = |slice: Slice| {
            let owner = Owner::Slot { id, index: slice.variable, is_per_lane };
            Slice { variable: self.first_variable(emitter, owner, || vec![variable]), ..slice }
        };
        Place { slices: cut(0, self.target.variable_bits, offset, bits).map(own).collect(), above: SmallVec::new() }
    }

    pub(super) fn never_written(&self, emitter: &Emitter, bits: u32) -> Slice {
        let make = || vec![Variable { bits, register: None, is_per_lane: false }];
        Slice { variable: self.first_variable(emitter, Owner::Nothing(bits), make), offset: 0, bits }
    }

    fn is_generic_per_lane(&self, vreg: VReg) -> bool {
        let (isa, register) = (self.function.isa, self.function.vreg(vreg));
        self.target.wave.is_some()
            && match (register.class(), register.bank()) {
                (Some(class), _) => self.function.subtarget.class_bits(class) == 1,
                (None, Some(bank)) => isa.bank_mir_name(bank) != "sgpr",
                (None, None) => !self.uniform.contains(&vreg),
            }
    }

    fn first_variable(&self, emitter: &Emitter, owner: Owner, make: impl FnOnce() -> Vec<Variable>) -> VariableId {
        *self.owners.borrow_mut().entry(owner).or_insert_with(|| {
            let variables = &mut emitter.program.borrow_mut().variables;
            let first = variables.len() as VariableId;
            variables.extend(make());
            first
        })
    }
}
