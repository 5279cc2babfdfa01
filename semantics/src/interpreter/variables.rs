//! Reads and writes variables, in the lanes that are active.

use super::{Bits, Lanes, Machine, Read};
use crate::mask;
use crate::program::{Slice, Value, VariableId};

impl Machine<'_> {
    pub(super) fn variable(&mut self, variable: VariableId) -> Lanes {
        if let Some(known) = &self.variables[variable as usize] {
            return known.clone();
        }
        let value = self.entry_value(variable);
        self.variables[variable as usize].insert(value).clone()
    }

    pub(super) fn get(&mut self, slice: Slice, operand: Option<u16>) -> Lanes {
        let mut value = self.variable(slice.variable);
        if slice.bits < self.program.variables[slice.variable as usize].bits {
            value = value.map(|bits| bits.extract(slice.offset, slice.bits));
        }
        if let Some(step) = self.record.steps.last_mut() {
            let writer = self.writers[slice.variable as usize];
            step.reads.push(Read {
                operand,
                variable: Some(slice.variable),
                value: value.clone(),
                bits: slice.bits,
                writer,
            });
        }
        value
    }

    pub(super) fn set(&mut self, slice: Slice, value: Value, lanes: Option<Value>) {
        let variable = self.program.variables[slice.variable as usize];
        let (mut value, lanes) = (self.value(value).clone(), lanes.map(|lanes| self.value(lanes).clone()));
        // Until they are made legal, copies may put a value of each lane in a scalar register. None may be added.
        if !variable.is_per_lane && !value.is_uniform() && variable.bits > 1 && !self.is_reference {
            value = Lanes::Uniform(self.of_all_active_lanes(&value, slice.bits));
        }
        if let Some(step) = self.record.steps.last_mut() {
            // The result that the instruction is named for goes first.
            let is_named =
                self.function.instr(step.instr).operand(0).is_some_and(|it| it.is_def() && !it.is_implicit());
            let is_flags = variable
                .register
                .is_some_and(|(reg, _)| self.function.instr(step.instr).opcode().implicit_defs().any(|it| it == reg));
            // What is cleared above a register is no part of it.
            let is_piece =
                is_named && !is_flags && slice.offset == 0 && (step.named_results == 0 || slice.bits == variable.bits);
            let position = if is_piece { step.named_results } else { step.results.len() };
            step.named_results += usize::from(is_piece);
            step.results.insert(position, (value.clone(), slice.bits));
            step.lanes = step.lanes.take().or(lanes.clone());
            // Clearing what is above a register does not make it another step's value.
            if slice.offset == 0 || self.writers[slice.variable as usize].is_none() {
                self.writers[slice.variable as usize] = self.step();
            }
        }
        let count = self.setting.lanes.len();
        let is_surely_active = |active: &Bits| active.is_set() && active.undefined | active.uncertain == 0;
        let keeps_lanes =
            lanes.as_ref().is_some_and(|lanes| !(0..count).all(|lane| is_surely_active(lanes.lane(lane))));
        if slice.bits < variable.bits || keeps_lanes {
            let old = self.variable(slice.variable);
            let is_uniform = old.is_uniform() && value.is_uniform() && lanes.as_ref().is_none_or(Lanes::is_uniform);
            value = Lanes::from_fn(count, is_uniform, |lane| {
                let (old, active) = (old.get(lane), lanes.as_ref().map_or(Bits::exact(1), |lanes| lanes.get(lane)));
                let new = if active.is_set() { old.insert(slice.offset, slice.bits, value.get(lane)) } else { old };
                let all_if = |marked: u128| if marked == 0 { 0 } else { mask(variable.bits) };
                Bits {
                    undefined: new.undefined | all_if(active.undefined),
                    uncertain: new.uncertain | all_if(active.uncertain),
                    ..new
                }
            });
        } else if lanes.is_some() && value.is_uniform() {
            // The lanes that are not modelled keep other values.
            value = Lanes::from_fn(count, false, |lane| value.get(lane));
        }
        self.variables[slice.variable as usize] = Some(value);
        if !self.record.idle_blocks.is_empty() && self.active_lanes() != 0 {
            self.record.idle_blocks.remove(&(self.record.blocks.len() - 1));
        }
    }

    /// The value that the lanes have in common. It is uncertain if they have none.
    pub(super) fn of_all_active_lanes(&self, value: &Lanes, bits: u32) -> Bits {
        let active = self.active_lanes();
        let mut each = (0..self.setting.lanes.len())
            .filter(|&lane| active >> self.setting.lanes[lane] & 1 == 1)
            .map(|lane| value.get(lane));
        let first = each.next().unwrap_or(value.get(0));
        if each.all(|other| other.value == first.value) { first } else { Bits { uncertain: mask(bits), ..first } }
    }

    pub(super) fn active_lanes(&self) -> u128 {
        let slices = self.execution_mask;
        let part = |slice: &Slice| self.variables[slice.variable as usize].as_ref().map_or(0, |it| it.get(0).value);
        if slices.is_empty() { 1 } else { slices.iter().rfold(0, |high, slice| high << slice.bits | part(slice)) }
    }
}
