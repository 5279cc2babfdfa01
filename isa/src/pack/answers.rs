//! Packs the answers that [`crate::recorded`] reads.

use super::register_rules::Lessons;
use super::{Packer, optional};
use crate::facts::{Branches, RegisterSamples};
use crate::format::*;
use crate::recorded::{Ending, LONGEST, Role, position};

impl Packer<'_> {
    pub(super) fn answers(&mut self) {
        if let Some(branches) = &self.facts.branches {
            self.branches(branches);
        }
        if let Some(samples) = &self.facts.register_samples {
            self.register_rules(samples);
        }

        let Self { facts, tables } = self;
        if let Some(keys) = &facts.function_info {
            tables.function_info.push(tables.info_keys.add(keys.iter().map(|key| InfoKeyRecord {
                key: tables.bytes.text(&key.key),
                default: tables.bytes.text(&key.default),
                shape: key.shape as u8,
                stops_branch_analysis: key.stops_branch_analysis.into(),
            })));
        }
        if let Some(constants) = &facts.constants {
            tables.constants.push(ConstantsRecord {
                stack_ids: tables.bytes.text(&constants.stack_ids.join(" ")),
                allows_register_in_pc_relative_slot: constants.allows_register_in_pc_relative_slot.into(),
                has_scalar_kinds: constants.has_scalar_kinds.map_or(0, |answer| u8::from(answer) + 1),
            });
        }
        if facts.constants.is_some() || facts.register_samples.is_some() {
            for variant in &facts.variants {
                let constants = facts.constants.as_ref().and_then(|constants| constants.triples.get(&variant.triple));
                let kind = facts.register_samples.as_ref().and_then(|registers| registers.kinds.get(&variant.triple));
                tables.variant_answers.push(VariantAnswers {
                    kind: optional(kind.copied()),
                    vector_index_bits: constants.map_or(0, |constants| constants.vector_index_bits).into(),
                    local_area_offset: constants.map_or(0, |constants| constants.local_area_offset).into(),
                });
            }
        }
        if let Some(by_triple) = &facts.special_registers {
            for variant in &facts.variants {
                let registers = by_triple.get(&variant.triple).copied().unwrap_or_default();
                tables.variant_registers.push(VariantRegisters {
                    stack_pointer: optional(registers.stack_pointer),
                    exception_pointer: optional(registers.exception_pointer),
                    exception_selector: optional(registers.exception_selector),
                });
            }
        }
    }

    fn branches(&mut self, branches: &Branches) {
        let count = branches.predicated.len();
        let ending = |sequence: &[Role]| Ending::decode(*branches.endings.get(position(sequence, count))? as usize);
        let may_lead = |role| {
            let mut tails = sequences(count).into_iter().filter(|tail| tail.len() < LONGEST);
            tails.all(|tail| ending(&[&[role], &tail[..]].concat()) == ending(&tail).map(Ending::shifted))
        };
        let bits = |(role, &is_predicated): (Role, &bool)| {
            let may_lead = role == Role::ORDINARY || may_lead(role);
            let predicated = if is_predicated { RoleBits::PREDICATED } else { 0 };
            if may_lead { predicated | RoleBits::MAY_LEAD } else { predicated }
        };
        let stops_at_ordinary = sequences(count).iter().all(|sequence| {
            let start = sequence.iter().rposition(|&role| role == Role::ORDINARY).map_or(0, |last| last + 1);
            let of_tail = ending(&sequence[start..]);
            ending(sequence) == (0..start).fold(of_tail, |ending, _| ending.map(Ending::shifted))
        });
        let tables = &mut self.tables;
        tables.branches.push(BranchesRecord {
            roles: tables.bytes.add((0..u8::MAX).map(Role).zip(&branches.predicated).map(bits)),
            endings: tables.bytes.add(branches.endings.iter().map(|&code| code as u8)),
            looks_into_bundles: branches.looks_into_bundles.into(),
            stops_at_ordinary: stops_at_ordinary.into(),
        });
    }

    fn register_rules(&mut self, registers: &RegisterSamples) {
        let Self { facts, tables } = self;
        let lessons = Lessons::new(facts, registers);
        for rules in [lessons.rules(|sample| Some(sample.reserved)), lessons.rules(|sample| sample.saved)] {
            let Some(rules) = rules else { break };
            tables.duties.push(tables.register_rules.add(rules.into_iter().map(|(registers, tree)| {
                RegisterRuleRecord { registers: tables.bytes.set(registers), decisions: tables.decisions.add(tree) }
            })));
        }
        for name in &lessons.circumstances {
            tables.circumstances.push(tables.bytes.text(name));
        }
    }
}

/// Every sequence of roles that is recorded, in the order of [`position`].
pub(crate) fn sequences(role_count: usize) -> Vec<Vec<Role>> {
    let (mut all, mut next) = (vec![Vec::new()], 0);
    while let Some(start) = all.get(next).filter(|start: &&Vec<Role>| start.len() < LONGEST).cloned() {
        all.extend((0..role_count as u8).map(|role| [&start[..], &[Role(role)]].concat()));
        next += 1;
    }
    all
}
