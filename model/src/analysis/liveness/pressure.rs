//! Counts the registers that live values take up.

use std::collections::BTreeMap;

use isa::{BankId, ClassId, LaneMask, Reg};
use rustc_hash::FxHashMap;

use super::{Steps, all_lanes};
use crate::analysis::lane_flow::Effect;
use crate::{Function, InstrId, VReg, Value};

/// What each key of the solution costs while it is live.
pub(super) struct Weights {
    by_key: FxHashMap<usize, Weight>,
}

#[derive(Clone, Copy)]
struct Weight {
    kind: &'static str,
    /// The number of registers that all of `lanes` take up.
    size: usize,
    lanes: LaneMask,
    /// The physical register that a unit counts towards. It is taken while any of its units is live.
    home: Option<Reg>,
}

impl Weight {
    fn of(self, live: LaneMask) -> usize {
        (self.size * (live & self.lanes).count_ones() as usize).div_ceil(self.lanes.count_ones().max(1) as usize)
    }
}

impl Weights {
    pub fn of(steps: &Steps) -> Weights {
        let (function, isa) = (steps.function, steps.function.isa);
        let bank_bits: Vec<_> = isa.banks().map(|bank| register_bits(function, bank)).collect();
        let virtuals = function.vregs().map(|vreg| {
            let (size, kind) = virtual_size(function, vreg, &bank_bits);
            (vreg.index(), Weight { kind, size, lanes: all_lanes(function, vreg), home: None })
        });
        let units = steps.units.holders().filter_map(|(unit, holders)| {
            let allocatable = holders.iter().filter(|&&reg| isa.is_allocatable(reg));
            let mut homes = allocatable.filter_map(|&reg| Some((reg, isa.base_class(reg).or(isa.minimal_class(reg))?)));
            let narrowest_composed = homes.clone().rfind(|&(_, class)| function.composition(class).is_some());
            let (home, class) = narrowest_composed.or_else(|| homes.next())?;
            let (size, kind) = class_size(function, class);
            Some((steps.key(unit), Weight { kind, size, lanes: 1, home: Some(home) }))
        });
        Weights { by_key: virtuals.chain(units).collect() }
    }

    pub fn gauge(&self) -> Gauge<'_> {
        Gauge { weights: self, live: FxHashMap::default(), live_units: FxHashMap::default(), levels: Vec::new() }
    }
}

fn class_size(function: &Function, class: ClassId) -> (usize, &'static str) {
    let widest = || function.isa.class_name(function.subtarget.largest_legal_superclass(class));
    function.backend.glossary.demand(function, class).unwrap_or_else(|| (1, widest()))
}

fn virtual_size(function: &Function, vreg: VReg, bank_bits: &[Option<u64>]) -> (usize, &'static str) {
    let register = function.vreg(vreg);
    match (register.class(), register.bank()) {
        (Some(class), _) => class_size(function, class),
        (_, Some(bank)) => {
            let size = register.ty.zip(bank_bits[bank.index()]).map(|(ty, bits)| function.bits(ty).div_ceil(bits));
            (size.unwrap_or(1).min(u32::MAX.into()) as usize, function.isa.bank_name(bank))
        }
        _ => (1, "generic"),
    }
}

/// The width of one register of a bank that is named for a kind of register.
fn register_bits(function: &Function, bank: BankId) -> Option<u64> {
    let is_single = |&class: &ClassId| function.composition(class) == Some((1, function.isa.bank_name(bank)));
    function.isa.classes().find(is_single).map(|class| function.subtarget.class_bits(class).into())
}

/// Follows the live set through a block.
pub(super) struct Gauge<'w> {
    weights: &'w Weights,
    live: FxHashMap<usize, LaneMask>,
    live_units: FxHashMap<Reg, usize>,
    levels: Vec<Level>,
}

struct Level {
    now: usize,
    peak: Peak,
}

/// The most registers of one kind that are live at once in a block.
#[derive(Clone, Copy)]
pub struct Peak {
    pub kind: &'static str,
    pub registers: usize,
    /// `None` is the top of the block.
    pub after: Option<InstrId>,
}

impl Peak {
    pub fn by_name(self) -> (String, usize) {
        (self.kind.to_owned(), self.registers)
    }
}

impl Gauge<'_> {
    pub fn apply(&mut self, effect: Effect) {
        let Some(&weight) = self.weights.by_key.get(&effect.key) else { return };
        let live = self.live.entry(effect.key).or_default();
        let (mut before, mut after) = (*live, effect.on(*live));
        *live = after;
        if let Some(home) = weight.home {
            let units = self.live_units.entry(home).or_default();
            let others = *units - before as usize;
            *units = others + after as usize;
            if others > 0 {
                (before, after) = (1, 1);
            }
        }
        let at = self.levels.iter().position(|level| level.peak.kind == weight.kind).unwrap_or_else(|| {
            self.levels.push(Level { now: 0, peak: Peak { kind: weight.kind, registers: 0, after: None } });
            self.levels.len() - 1
        });
        self.levels[at].now = self.levels[at].now + weight.of(after) - weight.of(before);
    }

    /// Notes the levels after an instruction, or at the top of the block.
    pub fn record(&mut self, after: Option<InstrId>) {
        for Level { now, peak } in self.levels.iter_mut().filter(|level| level.now >= level.peak.registers) {
            *peak = Peak { registers: *now, after, ..*peak };
        }
    }

    /// The peaks that were recorded since the last call.
    pub fn take_peaks(&mut self) -> Vec<Peak> {
        self.levels.sort_by_key(|level| level.peak.kind);
        let mut peaks = Vec::new();
        for level in self.levels.iter_mut().filter(|level| level.peak.registers > 0) {
            peaks.push(level.peak);
            level.peak.registers = 0;
        }
        peaks
    }

    /// The live registers of one kind, physical ones first.
    pub fn live(&self, kind: &str) -> Vec<(Value, LaneMask, usize)> {
        let mut live = BTreeMap::new();
        for (&key, &lanes) in self.live.iter().filter(|&(_, &lanes)| lanes != 0) {
            let weight = self.weights.by_key[&key];
            let (rank, value) = match weight.home {
                _ if weight.kind != kind => continue,
                Some(home) => ((false, home.index()), Value::Physical(home)),
                None => ((true, key), Value::Virtual(VReg::new(key))),
            };
            live.insert(rank, (value, if lanes == weight.lanes { LaneMask::MAX } else { lanes }, weight.of(lanes)));
        }
        live.into_values().collect()
    }
}
