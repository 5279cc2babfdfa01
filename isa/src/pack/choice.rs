//! Learns how a subtarget chooses its mode.
//!
//! LLVM keeps that choice in C++, so all we have is samples: subtargets and the modes that they had. This grows a
//! decision tree that gets each of them right. CPUs have many features in common, and several may explain the
//! samples by chance, so the tree asks about the suspects first, then the triple, and only then about the rest.

use rustc_hash::FxHashMap;

use super::tree_node;
use crate::facts::Facts;
use crate::features::FeatureSet;
use crate::format::{ChoiceRecord, Question};

struct Sample {
    features: FeatureSet,
    variant_mode: u16,
    mode: u16,
}

#[derive(Clone, Copy)]
struct Test {
    question: u8,
    subject: u16,
}

impl Test {
    fn split<'a>(self, samples: &[&'a Sample]) -> (Vec<&'a Sample>, Vec<&'a Sample>) {
        samples.iter().partition(|sample| match self.question {
            Question::HAS_FEATURE => sample.features.contains(self.subject.into()),
            _ => sample.variant_mode == self.subject,
        })
    }
}

pub(super) fn learn(facts: &Facts) -> Vec<ChoiceRecord> {
    let defaults = facts.variants.iter().map(|variant| (variant, &variant.default_features, variant.mode));
    let others = facts
        .samples
        .iter()
        .filter_map(|sample| Some((facts.variants.get(usize::from(sample.variant))?, &sample.features, sample.mode)));
    let samples: Vec<_> = defaults
        .chain(others)
        .map(|(variant, features, mode)| Sample {
            features: features.iter().copied().collect(),
            variant_mode: variant.mode,
            mode,
        })
        .collect();

    let feature = |subject| Test { question: Question::HAS_FEATURE, subject };
    let variant = |subject| Test { question: Question::VARIANT_DEFAULTS_TO_MODE, subject };
    let tiers = [
        facts.suspect_features.iter().copied().map(feature).collect(),
        (0..facts.modes.len() as u16).map(variant).collect(),
        (0..facts.features.len() as u16).map(feature).collect(),
    ];
    let mut tree = Vec::new();
    grow(&mut tree, &samples.iter().collect::<Vec<_>>(), &tiers);
    tree
}

fn grow(tree: &mut Vec<ChoiceRecord>, samples: &[&Sample], tiers: &[Vec<Test>]) {
    let best_of = |tests: &Vec<Test>| {
        let splits = tests.iter().map(|&test| (test, test.split(samples)));
        splits
            .filter(|(_, (yes, no))| !yes.is_empty() && !no.is_empty())
            .min_by(|(_, a), (_, b)| (impurity(&a.0) + impurity(&a.1)).total_cmp(&(impurity(&b.0) + impurity(&b.1))))
    };
    let mode = samples.first().map_or(0, |sample| sample.mode);
    let mixed = samples.iter().any(|sample| sample.mode != mode);
    let Some((test, (yes, no))) = mixed.then(|| tiers.iter().find_map(best_of)).flatten() else {
        return tree.push(tree_node(Question::LEAF, mode));
    };
    let node = tree.len();
    tree.push(tree_node(test.question, test.subject));
    grow(tree, &yes, tiers);
    tree[node].if_no = (tree.len() as u32).into();
    grow(tree, &no, tiers);
}

/// The Gini impurity, weighted by the number of samples.
fn impurity(samples: &[&Sample]) -> f64 {
    let mut counts = FxHashMap::<u16, usize>::default();
    for sample in samples {
        *counts.entry(sample.mode).or_default() += 1;
    }
    let total = samples.len() as f64;
    total - counts.values().map(|count| count * count).sum::<usize>() as f64 / total
}
