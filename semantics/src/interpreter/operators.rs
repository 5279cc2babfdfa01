//! Applies an operator to the lanes of its operands.

use smallvec::SmallVec;

use super::value::{Bits, Lanes, mix, mix_wide, noise};
use super::{Comparison, Machine};
use crate::operator::MAX_OPERANDS;
use crate::program::Value;
use crate::{FloatOperator, Operator, mask};

impl Machine<'_> {
    pub(super) fn apply(&mut self, node: Value, operator: Operator, operands: &[Value]) -> Lanes {
        let (program, lanes) = (self.program, self.setting.lanes);
        let bits = program.node(node).bits;
        let count = lanes.len();
        match operator {
            Operator::Active => return self.value(operands[1]).clone(),
            Operator::LaneId => return Lanes::from_fn(count, false, |lane| Bits::exact(lanes[lane].into())),
            Operator::LaneBit => return self.lane_bits(operands[0]),
            Operator::Ballot => {
                let others = Bits { uncertain: mask(bits), ..Bits::default() };
                let bit = self.value(operands[0]);
                let all = (0..count).fold(others, |all, lane| all.insert(lanes[lane].into(), 1, bit.get(lane)));
                return Lanes::Uniform(all.extract(0, bits));
            }
            Operator::ReadLane => return Lanes::Uniform(self.read_lane(operands[0], operands[1], bits)),
            Operator::KeptOrZero => {
                let junk = self.undefined(bits);
                return self.value(operands[0]).map(|kept| if kept.value | kept.undefined == 0 { kept } else { junk });
            }
            Operator::Eq | Operator::Ult | Operator::Slt if !self.compared.put(node as usize) => {
                let active = self.active_lanes();
                let lane = lanes.iter().position(|lane| active >> lane & 1 == 1).unwrap_or(0);
                let both = [0, 1].map(|index| self.value(operands[index]).get(lane));
                self.record.comparisons.push(Comparison { node, operands: both, bits: program.node(operands[0]).bits });
            }
            _ => {}
        }
        const NOTHING: Bits = Bits { value: 0, undefined: 0, uncertain: 0, origin: None };
        let (mut values, mut is_uniform) = ([(&Lanes::Uniform(NOTHING), 1); MAX_OPERANDS], true);
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = (self.value(operand), program.node(operand).bits);
            is_uniform &= value.0.is_uniform();
        }
        // Which input a value is traced to varies from run to run, so that steering gets to try each.
        let prefers_last = mix(self.inputs.seed() + self.inputs.overrides.len() as u64, node.into()) % 2 == 1;
        Lanes::from_fn(count, is_uniform, |lane| {
            let of_lane = values.map(|(value, bits)| (value.lane(lane), bits));
            match operator {
                Operator::Float(operator) => self.float(operator, bits, &of_lane[..operands.len()]),
                _ => Bits::apply(operator, bits, &of_lane[..operands.len()], prefers_last),
            }
        })
    }

    /// Nearly every vector instruction asks this of the same mask.
    fn lane_bits(&mut self, mask: Value) -> Lanes {
        let (mask, lanes) = (self.value(mask), self.setting.lanes);
        if let (Lanes::Uniform(mask), Some((known, bits))) = (mask, &self.lane_bits)
            && mask == known
        {
            return bits.clone();
        }
        let bits = Lanes::from_fn(lanes.len(), false, |lane| mask.get(lane).extract(lanes[lane].into(), 1));
        if let &Lanes::Uniform(mask) = mask {
            self.lane_bits = Some((mask, bits.clone()));
        }
        bits
    }

    fn read_lane(&self, value: Value, lane: Value, bits: u32) -> Bits {
        let (value, number) = (self.value(value), self.value(lane).get(0));
        let uncertain = |read: Bits| Bits { uncertain: mask(bits), ..read };
        match self.setting.lanes.iter().position(|&lane| u128::from(lane) == number.value) {
            _ if value.is_uniform() => value.get(0),
            // llc reads one lane of a value that it knows to be the same in all, as the inputs of a run may not be.
            Some(lane) if self.setting.one_sided.lane_reads && self.of_all_active_lanes(value, bits).uncertain != 0 => {
                uncertain(value.get(lane))
            }
            Some(lane) if number.uncertain | number.undefined == 0 => value.get(lane),
            _ => uncertain(value.get(0)),
        }
    }

    fn float(&self, operator: FloatOperator, bits: u32, operands: &[(&Bits, u32)]) -> Bits {
        let values: SmallVec<[_; 4]> = operands.iter().map(|(operand, bits)| (operand.value, *bits)).collect();
        let all_if = |holds: bool| if holds { mask(bits) } else { 0 };
        let (&(environment, _), numbers) = values.split_last().unwrap_or((&(0, 1), &[]));
        let is_fusable = matches!(operator, FloatOperator::Add | FloatOperator::Sub | FloatOperator::FusedMulAdd);
        let (value, is_uncertain) = match operator.evaluate(bits, numbers) {
            Some(outcome) if environment == 0 => (outcome.bits, outcome.depends_on_machine),
            // Another mode gives another result, which is not known.
            Some(outcome) => (noise(mix_wide(mix_wide(0, outcome.bits), environment), bits), false),
            None => {
                (noise(numbers.iter().fold(operator as u64, |state, &(value, _)| mix_wide(state, value)), bits), true)
            }
        };
        let is_uncertain = is_uncertain || (is_fusable && self.setting.one_sided.fused_floats);
        Bits {
            value,
            undefined: all_if(operands.iter().any(|(operand, _)| operand.undefined != 0)),
            uncertain: all_if(is_uncertain || operands.iter().any(|(operand, _)| operand.uncertain != 0)),
            origin: operands.iter().find_map(|(operand, _)| operand.origin),
        }
    }
}
