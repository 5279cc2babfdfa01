//! Tries to explain a difference by something that a pass may rightly assume, and shrinks the input if that fails.

use rustc_hash::FxHashSet;
use semantics::interpreter::{Input, Inputs, Setting, UnknownResults};

use super::Bench;
use super::difference::Difference;
use super::lockstep::{Ending, Run, Then};
use super::order;

/// How many runs may go into making an input smaller.
const MAX_SHRINKING_RUNS: usize = 120;

pub(super) enum Confirmation {
    Counterexample,
    /// The input breaks a promise, or has hit an object by chance.
    Void,
    /// It rests on accesses that have changed places, so [`order`] decides.
    Reordered,
    Inconclusive,
}

impl Bench<'_> {
    /// The setting in which a counterexample has to hold.
    pub(super) fn wary_setting(&self) -> Setting<'_> {
        Setting {
            layout: &self.layouts[1],
            keeps_all_promises: true,
            extends_values: self.may_extend_values,
            ..self.setting()
        }
    }

    /// For an input on which an ordinary run has found a certain difference.
    pub(super) fn confirm(&self, inputs: &Inputs) -> (Confirmation, Run) {
        let wary = self.run(inputs, self.wary_setting(), Then::Finish);
        let confirmation = match &wary.ending {
            Ending::Differs(Difference { is_certain: true, .. }) => {
                let may_stray = self.pair.old.function.is_dump() || self.pair.new.function.frame.local_frame_size > 0;
                if order::has_overlapping_crossing(&wary) {
                    Confirmation::Reordered
                } else if wary.records[0].has_strayed {
                    Confirmation::Void
                } else if (wary.records[1].has_strayed && may_stray) || self.rests_on_merged_objects(&wary) {
                    Confirmation::Inconclusive
                } else if self.differs_leniently(inputs) {
                    Confirmation::Counterexample
                } else {
                    Confirmation::Inconclusive
                }
            }
            Ending::Differs(_) => Confirmation::Inconclusive,
            Ending::Agreed | Ending::TooLong | Ending::Undefined => Confirmation::Void,
        };
        (confirmation, wary)
    }

    /// Whether the difference remains if uninterpreted functions have every property that a pass might rely on.
    fn differs_leniently(&self, inputs: &Inputs) -> bool {
        let lenient = Setting { is_lenient: true, ..self.wary_setting() };
        let differs = |unknown_results: UnknownResults| {
            let run = self.run(inputs, Setting { unknown_results, ..lenient }, Then::Stop);
            matches!(run.ending, Ending::Differs(Difference { is_certain: true, .. }))
        };
        let differs_with_zeros = || {
            let unknown_results = UnknownResults::Zero(&FxHashSet::default());
            let run = self.run(inputs, Setting { unknown_results, ..lenient }, Then::Finish);
            differs(UnknownResults::Zero(&run.records[0].applications))
        };
        [UnknownResults::Random, UnknownResults::Xor, UnknownResults::Or].into_iter().all(differs)
            && (!self.one_sided.operators || differs_with_zeros())
    }

    /// Once objects share a place, an address says little, and what a call leaves in one is in the other too.
    fn rests_on_merged_objects(&self, run: &Run) -> bool {
        self.may_move_objects() && (run.records[0].has_given_away_objects || self.pair.has_gained_frame)
    }

    /// An input that is zero but for a few small values, and is still a counterexample. `None` if there is no such
    /// input.
    pub(super) fn shrink(&self, inputs: &Inputs) -> Option<Inputs> {
        let run = self.run(inputs, self.wary_setting(), Then::Stop);
        let Ending::Differs(difference) = &run.ending else { return None };
        let mut seen = FxHashSet::default();
        let reads = run.records.iter().flat_map(|record| &record.inputs).filter(|read| seen.insert(read.input));
        let lane = self.lanes[difference.lane.unwrap_or(0)];
        let mut kept: Vec<(Input, u128)> =
            reads.map(|it| (it.input, inputs.value(it.input, lane, it.input_bits))).collect();
        kept.retain(|&(_, value)| value != 0);

        let mut budget = MAX_SHRINKING_RUNS.min(4 + 4_000_000 / run.work.max(1));
        let mut holds = |values: &[(Input, u128)]| {
            budget = budget.checked_sub(1)?;
            let (confirmation, _) = self.confirm(&inputs.with_only(values));
            matches!(confirmation, Confirmation::Counterexample).then_some(())
        };
        holds(&kept)?;
        let mut size = kept.len().div_ceil(2);
        while size > 0 {
            let mut start = 0;
            while start < kept.len() {
                let fewer = [&kept[..start], &kept[(start + size).min(kept.len())..]].concat();
                match holds(&fewer) {
                    Some(()) => kept = fewer,
                    None => start += size,
                }
            }
            size /= 2;
        }
        for index in 0..kept.len().min(4) {
            let value = kept[index].1;
            let top_bit_of_word = 1 << (value as u32).max(1).ilog2();
            for simpler in [1, 2, top_bit_of_word, 1 << value.ilog2(), value & 0xff, value & 0xffff_ffff] {
                let mut other = kept.clone();
                other[index].1 = simpler;
                if simpler != 0 && simpler < value && holds(&other).is_some() {
                    kept = other;
                    break;
                }
            }
        }
        Some(inputs.with_only(&kept))
    }
}
