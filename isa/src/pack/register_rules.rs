//! Learns from samples when a register is reserved, or saved.
//!
//! Registers that fare alike in every sample get one decision tree, which is right for each sample. Where samples
//! that no question tells apart disagree, the verdict is "maybe".

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::{tree_node, with_implied};
use crate::facts::{Facts, FunctionSample, RegisterSamples, Trial};
use crate::format::{ChoiceRecord, Question, Verdict};
use crate::recorded::Circumstance;

/// A deeper tree would be learning noise.
const MAX_DEPTH: usize = 32;

struct Test {
    question: u8,
    subject: u16,
    /// The samples for which the answer is yes.
    yes: FixedBitSet,
}

/// The samples, and the questions that can tell them apart.
pub(super) struct Lessons<'a> {
    registers: &'a RegisterSamples,
    samples: Vec<(&'a Trial, &'a FunctionSample)>,
    pub circumstances: Vec<String>,
    /// About circumstances and the triple.
    tests: Vec<Test>,
    /// One for each feature.
    feature_tests: Vec<Test>,
}

impl<'a> Lessons<'a> {
    pub fn new(facts: &Facts, registers: &'a RegisterSamples) -> Self {
        let trials = &registers.trials;
        let samples: Vec<_> =
            trials.iter().flat_map(|trial| trial.samples.iter().map(move |sample| (trial, sample))).collect();
        let test = |question, subject, holds: &dyn Fn(&Trial, &FunctionSample) -> bool| Test {
            question,
            subject,
            yes: select(&samples, |&(trial, sample)| holds(trial, sample)),
        };

        let models: BTreeSet<_> = trials.iter().filter_map(|trial| trial.relocation.as_ref()).collect();
        let mut circumstances = registers.circumstances.clone();
        circumstances.extend(models.iter().map(|model| format!("relocation:{model}")));
        let parsed: Vec<_> = circumstances.iter().map(|name| Circumstance::parse(name)).collect();
        let about_circumstance = |(subject, &asked): (u16, &Option<Circumstance>)| {
            test(Question::CIRCUMSTANCE_HOLDS, subject, &|trial, sample| {
                let given = sample.circumstances.iter().filter_map(|&given| *parsed.get(given)?);
                let mut given = given.chain(trial.relocation.as_deref().map(Circumstance::Relocation));
                asked.is_some_and(|asked| given.any(|given| implies(given, asked)))
            })
        };
        let about_kind = |kind| test(Question::TRIPLE_IS_OF_KIND, kind, &|trial, _| trial.kind == kind);
        let kinds: BTreeSet<_> = trials.iter().map(|trial| trial.kind).collect();
        let tests = kinds.into_iter().map(about_kind).chain((0..).zip(&parsed).map(about_circumstance)).collect();

        // These are unknown while the CPU is not known.
        let of_cpus = with_implied(facts, facts.cpus.iter().flat_map(|cpu| cpu.features.iter().copied()));
        let about_feature = |feature: u16| {
            let question =
                if of_cpus.contains(feature.into()) { Question::HAS_FEATURE_OF_CPU } else { Question::HAS_FEATURE };
            test(question, feature, &|trial, _| trial.features.binary_search(&feature).is_ok())
        };
        let feature_tests = (0..facts.features.len() as u16).map(about_feature).collect();
        Lessons { registers, samples, circumstances, tests, feature_tests }
    }

    /// Each group of registers with its tree, or `None` if a sample has no `set`.
    pub fn rules(&self, set: impl Fn(&FunctionSample) -> Option<usize>) -> Option<Vec<(Vec<u16>, Vec<ChoiceRecord>)>> {
        let sets: Vec<usize> = self.samples.iter().map(|(_, sample)| set(sample)).collect::<Option<_>>()?;
        let mut sets_of_register = BTreeMap::<u16, BTreeSet<usize>>::new();
        for &set in &sets.iter().copied().collect::<BTreeSet<_>>() {
            for &register in self.registers.sets.get(set)? {
                sets_of_register.entry(register).or_default().insert(set);
            }
        }
        let mut groups = BTreeMap::<BTreeSet<usize>, Vec<u16>>::new();
        for (register, sets) in sets_of_register {
            groups.entry(sets).or_default().push(register);
        }

        let rule = |(members_of, registers): (BTreeSet<usize>, Vec<u16>)| {
            let causes = self.causes(|sample| set(sample).is_some_and(|set| members_of.contains(&set)));
            let causes = causes.into_iter().filter_map(|feature| self.feature_tests.get(usize::from(feature)));
            let tiers = [self.tests.iter().chain(causes).collect(), self.feature_tests.iter().collect()];
            let mut tree = Tree { tiers, wanted: select(&sets, |set| members_of.contains(set)), nodes: Vec::new() };
            tree.grow(&select(&sets, |_| true), 0);
            (registers, tree.nodes)
        };
        Some(groups.into_iter().map(rule).collect())
    }

    /// The features that were seen to change a verdict. CPUs have many in common, so others may explain the samples
    /// by chance.
    fn causes(&self, verdict: impl Fn(&FunctionSample) -> bool) -> BTreeSet<u16> {
        let trials = &self.registers.trials;
        let mut causes = BTreeSet::new();
        for kind in trials.iter().map(|trial| trial.kind).collect::<BTreeSet<_>>() {
            let of_kind = || trials.iter().filter(|trial| trial.kind == kind && trial.relocation.is_none());
            // The trial with the most samples is the baseline, and each other trial is one step away from it.
            let Some(default) = of_kind().max_by_key(|trial| trial.samples.len()) else { continue };
            let usual: BTreeMap<_, _> = default.samples.iter().map(|it| (&it.circumstances, verdict(it))).collect();
            let (mut innocent, mut changes) = (BTreeSet::<u16>::new(), Vec::new());
            for trial in of_kind() {
                let [own, others] = [trial, default].map(|it| it.features.iter().copied().collect::<BTreeSet<_>>());
                let differs =
                    |it: &FunctionSample| usual.get(&it.circumstances).is_some_and(|&usual| usual != verdict(it));
                if trial.samples.iter().any(differs) {
                    changes.push(&own ^ &others)
                } else {
                    innocent.extend(&own ^ &others)
                }
            }
            // The smallest difference is the best evidence, and explains any larger one that shares a feature with it.
            changes.sort_by_key(BTreeSet::len);
            for change in changes {
                if change.is_disjoint(&causes) {
                    causes.extend(change.difference(&innocent));
                }
            }
        }
        causes
    }
}

fn select<T>(items: &[T], is_wanted: impl Fn(&T) -> bool) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(items.len());
    set.extend((0..items.len()).filter(|&position| is_wanted(&items[position])));
    set
}

fn implies(given: Circumstance, asked: Circumstance) -> bool {
    match (given, asked) {
        (Circumstance::Alignment(given), Circumstance::Alignment(asked)) => given >= asked,
        _ => given == asked,
    }
}

struct Tree<'t> {
    /// A later tier is asked only if no test of an earlier one helps.
    tiers: [Vec<&'t Test>; 2],
    /// The samples for which the verdict is yes.
    wanted: FixedBitSet,
    nodes: Vec<ChoiceRecord>,
}

impl Tree<'_> {
    fn grow(&mut self, samples: &FixedBitSet, depth: usize) {
        let wanted = samples & &self.wanted;
        let (all, positive) = (samples.count_ones(..), wanted.count_ones(..));
        let impurity_after = |test: &Test| {
            let (all_yes, positive_yes) = (samples.intersection_count(&test.yes), wanted.intersection_count(&test.yes));
            impurity(positive_yes, all_yes) + impurity(positive - positive_yes, all - all_yes)
        };
        let tiers = if (1..all).contains(&positive) && depth < MAX_DEPTH { &self.tiers[..] } else { &[] };
        let best = tiers.iter().find_map(|tier| {
            let scored = tier.iter().map(|&test| (impurity_after(test), test));
            scored.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(after, _)| after < impurity(positive, all) - 1e-9)
        });
        let Some((_, test)) = best else {
            let verdict = match positive {
                0 => Verdict::NO,
                _ if positive == all => Verdict::YES,
                _ => Verdict::MAYBE,
            };
            return self.nodes.push(tree_node(Question::LEAF, verdict));
        };
        let node = self.nodes.len();
        self.nodes.push(tree_node(test.question, test.subject));
        self.grow(&(samples & &test.yes), depth + 1);
        self.nodes[node].if_no = (self.nodes.len() as u32).into();
        let mut others = samples.clone();
        others.difference_with(&test.yes);
        self.grow(&others, depth + 1);
    }
}

/// The Gini impurity, weighted by the number of samples.
fn impurity(positive: usize, all: usize) -> f64 {
    (positive * (all - positive)) as f64 / all.max(1) as f64
}
