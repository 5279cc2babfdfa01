//! The counters of pending work, and the instructions that wait for them.

use super::work::Wiring;
use crate::backend::amdgpu::counters::{self, Field};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::insert;
use crate::backend::amdgpu::late::op::{Class, Op};
use crate::backend::amdgpu::names::WAITEXP;

/// As gfx12 divides them. Before it, `Load` is vmcnt, `Lds` is lgkmcnt and `Store` is vscnt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Counter {
    Load,
    Export,
    Lds,
    Store,
    Sample,
    Ray,
    Scalar,
    /// Accesses whose address is not yet translated, and which may be replayed.
    Replay,
    Async,
    Tensor,
    /// VALU results that are not yet written. This and the next need waits only in the expert scheduling mode.
    Alu,
    /// The vector sources that memory instructions have not yet read.
    Source,
}

use Counter::*;

impl Counter {
    pub const ALL: [Counter; 12] = [Load, Export, Lds, Store, Sample, Ray, Scalar, Replay, Async, Tensor, Alu, Source];
    /// In the order of the fields of `S_WAITCNT`. They come first in the enum, so that they can index those fields.
    const OF_WAITCNT: [Counter; 3] = [Load, Export, Lds];
    const OF_DEPCTR: [(Counter, Field); 2] = [(Alu, counters::VA_VDST), (Source, counters::VM_VSRC)];

    pub fn name(self, generation: u32) -> &'static str {
        match (self, generation < 12) {
            (Load, true) => "vmcnt",
            (Lds, true) => "lgkmcnt",
            (Store, true) => "vscnt",
            (Load, false) => "loadcnt",
            (Lds, false) => "dscnt",
            (Store, false) => "storecnt",
            (Export, _) => "expcnt",
            (Sample, _) => "samplecnt",
            (Ray, _) => "bvhcnt",
            (Scalar, _) => "kmcnt",
            (Replay, _) => "xcnt",
            (Async, _) => "asynccnt",
            (Tensor, _) => "tensorcnt",
            (Alu, _) => counters::VA_VDST.name,
            (Source, _) => counters::VM_VSRC.name,
        }
    }

    /// Whether it counts memory instructions that have vector sources.
    pub fn covers_sources(self) -> bool {
        matches!(self, Load | Store | Sample | Ray | Lds)
    }

    /// The count that waits for nothing.
    pub fn greatest(self, generation: u32) -> u8 {
        match self {
            Load | Export | Lds => counters::waitcnt(generation)[self as usize].greatest(),
            Ray | Source => 7,
            Alu => 15,
            Scalar => 31,
            _ => 63,
        }
    }
}

/// For each counter, the count that is waited for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Wait([Option<u8>; Counter::ALL.len()]);

impl Wait {
    pub const EVERYTHING: Wait = Wait([Some(0); Counter::ALL.len()]);

    /// What `op` waits for before it runs.
    pub fn of(op: &Op, wiring: &Wiring) -> Wait {
        if !op.is(Class::NO_OP | Class::VALU) {
            return Wait::default();
        }
        let generation = wiring.generation;
        let (name, operand) = (op.instr.name().trim_end_matches("_soft"), op.number().unwrap_or(-1));
        let single = |counter: Counter, count: i64| {
            let count = u8::try_from(count).ok().filter(|&count| count < counter.greatest(generation));
            Wait::from_iter(count.map(|count| (counter, count)))
        };
        let packed = |counters: &[Counter], fields: &[Field]| {
            counters.iter().zip(fields).filter_map(|(&counter, field)| Some((counter, field.get(operand)?))).collect()
        };
        if wiring.is_expert && name == "S_WAITCNT_DEPCTR" {
            return Counter::OF_DEPCTR
                .iter()
                .filter_map(|&(counter, field)| Some((counter, field.get(operand)?)))
                .collect();
        }
        if !op.is(Class::WAIT) {
            return op.instr.named_immediate(WAITEXP).map_or(Wait::default(), |count| single(Export, count));
        }
        match name {
            "S_WAITCNT" if generation < 12 => packed(&Counter::OF_WAITCNT, &counters::waitcnt(generation)),
            "S_WAITCNT" | "S_WAIT_IDLE" => Wait::EVERYTHING,
            "S_WAIT_LOADCNT_DSCNT" => packed(&[Load, Lds], &counters::LOADCNT_DSCNT),
            "S_WAIT_STORECNT_DSCNT" => packed(&[Store, Lds], &counters::STORECNT_DSCNT),
            _ => {
                let written = name.rsplit('_').next().unwrap_or_default();
                let named = Counter::ALL.into_iter().find(|it| it.name(generation).eq_ignore_ascii_case(written));
                named.map_or(Wait::default(), |counter| single(counter, operand))
            }
        }
    }

    pub fn get(self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }

    pub fn counts(self) -> impl Iterator<Item = (Counter, u8)> {
        Counter::ALL.into_iter().filter_map(move |counter| Some((counter, self.get(counter)?)))
    }

    /// In the assembler's words: `vmcnt(2) lgkmcnt(0)`.
    pub fn describe(self, generation: u32) -> String {
        let words = self.counts().map(|(counter, count)| format!("{}({count})", counter.name(generation)));
        words.collect::<Vec<_>>().join(" ")
    }

    /// The instructions that make this wait.
    pub fn spell(self, gpu: &Gpu) -> Vec<String> {
        let spell = |name: &str, operand| insert::spell(gpu.function, name, operand);
        if gpu.generation >= 12 {
            let line = |(counter, count): (Counter, u8)| match Counter::OF_DEPCTR.iter().find(|row| row.0 == counter) {
                Some(&(_, field)) => insert::spell_dependency_wait(gpu.function, field, count),
                None => spell(&format!("S_WAIT_{}", counter.name(gpu.generation).to_uppercase()), count.into()),
            };
            return self.counts().map(line).collect();
        }
        let fields = counters::waitcnt(gpu.generation);
        let no_wait = counters::no_wait(&fields);
        let packed = self.counts().filter_map(|(counter, count)| Some((fields.get(counter as usize)?, count)));
        let operand = packed.fold(no_wait, |operand, (field, count)| field.set(operand, count));
        let stores = self.get(Store).map(|count| format!("S_WAITCNT_VSCNT undef $sgpr_null, {count}"));
        (operand != no_wait).then(|| spell("S_WAITCNT", operand)).into_iter().chain(stores).collect()
    }
}

/// The weakest wait that meets every demand.
impl FromIterator<(Counter, u8)> for Wait {
    fn from_iter<T: IntoIterator<Item = (Counter, u8)>>(demands: T) -> Wait {
        let mut wait = Wait::default();
        for (counter, count) in demands {
            let least = &mut wait.0[counter as usize];
            *least = Some(least.map_or(count, |least| least.min(count)));
        }
        wait
    }
}
