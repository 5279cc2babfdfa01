//! Runs accesses and uninterpreted functions.

use std::rc::Rc;

use model::InstrId;

use super::inputs::Input;
use super::memory::{Address, WHOLE_WAVE};
use super::record::UndefinedUse;
use super::value::{Bits, Lanes, mix, mix_wide, noise};
use super::{Event, InputRead, Machine, Read, Touch, Trace, UnknownResults};
use crate::program::{Access, Argument, Call, Effect, Kind, Mark, Role, Value};
use crate::{Key, Operator, mask};

impl<'m> Machine<'m> {
    /// `None` if what it does is undefined.
    pub(super) fn access(&mut self, node: Value, access: &Access) -> Option<Lanes> {
        let instr = self.program.node(node).instr;
        let (bits, numbers) = (access.bytes * 8, self.setting.lanes);
        let (address, lanes) = (self.value(access.address).clone(), access.lanes.map(|it| self.value(it).clone()));
        let stored = access.stored.map(|it| self.value(it).clone());
        let count = if lanes.is_some() || !address.is_uniform() { numbers.len() } else { 1 };
        let (mut loaded, mut writer) = (vec![Bits::default(); count], None);
        for (lane, result) in loaded.iter_mut().enumerate() {
            let (address, active) = (address.get(lane), lanes.as_ref().map_or(Bits::exact(1), |lanes| lanes.get(lane)));
            let is_uncertain = address.uncertain | active.uncertain != 0;
            if !active.is_set() {
                *result = self.undefined(bits);
                continue;
            }
            if active.undefined != 0 && self.is_reference {
                return None;
            }
            let number = if lanes.is_some() { numbers[lane] } else { WHOLE_WAVE };
            let at = Address { space: access.space, lane: number, offset: self.defined_bits(address, 0, instr) as u64 };
            let layout = self.setting.layout;
            // A pass may add a push, which the call's frame makes up for, but old code means what it says.
            let is_meant = self.is_reference && layout.is_below_floating_pointer(at.offset);
            self.record.has_strayed |= !self.is_laid_out && !is_meant && layout.is_stray(at.space, at.offset);
            self.record.touches.push(Touch {
                instr,
                is_store: stored.is_some(),
                address: Some(at),
                lane: number,
                stored: stored.as_ref().map(|stored| stored.get(lane).value),
                is_in_frame: layout.is_own_stack(at.space, at.offset),
                fixed_base: address
                    .origin
                    .is_none()
                    .then(|| layout.symbol_at(at.offset).map_or(0, |(_, offset)| at.offset - offset)),
                node,
                bytes: access.bytes,
                key: [at.space as u64, at.lane.into(), access.bytes.into(), stored.is_some().into()]
                    .into_iter()
                    .fold(at.offset, mix),
                claims: Rc::clone(&access.claims),
                barriers: self.record.barriers,
                is_reachable: self.memory.is_reachable(at),
                step: self.step(),
            });
            if let Some(stored) = &stored {
                self.record.is_uncertain |= is_uncertain;
                self.memory.store(at, access.bytes, stored.get(lane), self.step());
                continue;
            }
            let (value, written_by, input) = self.memory.load(at, access.bytes, access.claims.is_constant);
            let read = input.map(|input| InputRead { input, offset: (at.offset % 8 * 8) as u32, bits, input_bits: 64 });
            let origin = read.and_then(|read| self.note_input(read)).or(value.origin).or(address.origin);
            *result = Bits { origin, uncertain: if is_uncertain { mask(bits) } else { value.uncertain }, ..value };
            writer = writer.or(written_by);
        }
        self.work += count * 4;
        let loaded = Lanes::from_fn(count, false, |lane| loaded[lane]);
        if let Some(step) = self.record.steps.last_mut() {
            step.lanes = step.lanes.take().or(lanes);
            match stored {
                Some(stored) => {
                    step.results.extend([(stored, bits), (address, self.program.node(access.address).bits)])
                }
                None => step.reads.push(Read { operand: None, variable: None, value: loaded.clone(), bits, writer }),
            }
        }
        Some(loaded)
    }

    /// A hash that stands for the results, or the event to stop at.
    pub(super) fn call(&mut self, node: Value, call: &'m Call) -> Result<Lanes, Event<'m>> {
        let (instr, count) = (self.program.node(node).instr, self.setting.lanes.len());
        let lanes = call.lanes.map(|it| self.value(it).clone());
        let active: Vec<usize> = match &lanes {
            Some(lanes) => (0..count).filter(|&lane| lanes.get(lane).is_set()).collect(),
            None => vec![0],
        };
        let is_one_sided = !call.is_known && self.setting.one_sided.shapes.contains(&call.shape);
        if let Some(step) = self.record.steps.last_mut() {
            step.lanes = step.lanes.take().or(lanes.clone());
        }
        if matches!(call.effect, Effect::Barrier | Effect::Return) && (call.is_known || !active.is_empty()) {
            let arguments: Vec<Lanes> = call.arguments.iter().map(|it| self.value(it.value).clone()).collect();
            for (argument, _) in arguments.iter().zip(&call.arguments).filter(|(_, it)| it.role == Role::Operand) {
                for &lane in &active {
                    self.memory.give_away(argument.get(lane).value);
                }
            }
            self.record.is_uncertain |= is_one_sided && !call.is_ordered_access;
            self.record.has_given_away_objects = self.memory.has_given_away_objects();
            self.pending = Some(node);
            return Err(Event { call, instr, arguments, lanes, step: self.step() });
        }

        if !matches!(call.effect, Effect::Mark(mark) if mark != Mark::Use) {
            for argument in &call.arguments {
                for &lane in &active {
                    self.defined_bits(self.value(argument.value).get(lane), call.shape, instr);
                }
            }
        }
        let mut token = self.token(call, &active, is_one_sided);
        match &call.effect {
            Effect::Load(claims) | Effect::Store(claims) => {
                let is_store = matches!(call.effect, Effect::Store(_));
                for &lane in &active {
                    let number = if lanes.is_some() { self.setting.lanes[lane] } else { WHOLE_WAVE };
                    let hash = mix_wide(number.into(), token.get(lane).value);
                    let (barriers, step, claims) = (self.record.barriers, self.step(), Rc::clone(claims));
                    self.record.touches.push(Touch {
                        instr,
                        is_store,
                        address: None,
                        lane: number,
                        stored: None,
                        is_in_frame: false,
                        fixed_base: None,
                        node,
                        bytes: 0,
                        key: hash,
                        claims,
                        barriers,
                        is_reachable: true,
                        step,
                    });
                    if is_store {
                        let is_uncertain = token.get(lane).uncertain != 0;
                        self.record.traces.push(Trace {
                            mark: None,
                            shape: call.shape,
                            hash,
                            is_uncertain,
                            instr,
                            step,
                        });
                        // It may well store an address that it is given, or store through it.
                        for argument in &call.arguments {
                            let value = self.value(argument.value).get(lane).value;
                            self.memory.give_away(value);
                            self.store_arguments.insert(value);
                        }
                    }
                }
                // With the address of an earlier store, a load may be known to give what that has stored.
                let is_shared = |it: &Argument| self.store_arguments.contains(&self.value(it.value).get(0).value);
                if !is_store && lanes.is_none() && call.arguments.iter().any(is_shared) {
                    token = token.map(|bits| Bits { uncertain: 1, ..bits });
                }
                self.record.is_uncertain |= is_store && is_one_sided;
                if !claims.is_constant && !self.setting.is_lenient {
                    token = token
                        .map(|bits| Bits { value: mix_wide(self.record.barriers.into(), bits.value).into(), ..bits });
                }
            }
            Effect::Mark(Mark::Lifetime) => {
                self.memory.forget_object(self.value(call.arguments[0].value).get(0).value as u64)
            }
            &Effect::Mark(mark) => {
                for &lane in &active {
                    let (hash, step) = (token.get(lane).value as u64, self.step());
                    self.record.traces.push(Trace {
                        mark: Some(mark),
                        shape: call.shape,
                        hash,
                        is_uncertain: mark != Mark::Use || token.get(lane).uncertain != 0,
                        instr,
                        step,
                    });
                }
            }
            _ => {}
        }
        Ok(token)
    }

    /// The value, with zeros for its undefined bits. That is fair while both versions have them in the same places.
    fn defined_bits(&mut self, bits: Bits, user: Key, instr: Option<InstrId>) -> u128 {
        if bits.undefined != 0 {
            self.record
                .undefined_uses
                .entry(mix_wide(user, bits.undefined))
                .or_insert(UndefinedUse { instr, count: 0 })
                .count += 1;
        }
        bits.value & !bits.undefined
    }

    fn token(&self, call: &Call, active: &[usize], is_one_sided: bool) -> Lanes {
        let is_lenient = self.setting.is_lenient;
        let of_lane = |lane: usize| {
            let mut token = Bits { value: mix(self.inputs.seed(), call.shape).into(), ..Bits::default() };
            let (mut hash, mut is_uncertain) = (token.value as u64, is_one_sided);
            for argument in &call.arguments {
                let (bits, width) = (self.value(argument.value).get(lane), self.program.node(argument.value).bits);
                // A pass may know that the upper half of a register is not looked at, or that two operands commute.
                let value = bits.value & !bits.undefined & if is_lenient && width == 64 { mask(32) } else { u128::MAX };
                hash = if is_lenient && call.may_commute {
                    hash.wrapping_add(mix_wide(0, value))
                } else {
                    mix_wide(hash, value)
                };
                if let Some((reg, _)) = argument.register {
                    hash = mix(hash, reg.index() as u64);
                }
                is_uncertain |= bits.uncertain != 0;
                token.origin = token.origin.or(bits.origin);
            }
            Bits { value: hash.into(), uncertain: is_uncertain.into(), ..token }
        };
        let count = self.setting.lanes.len();
        if !call.crosses_lanes {
            return Lanes::from_fn(count, call.arguments.iter().all(|it| self.value(it.value).is_uniform()), of_lane);
        }
        let all = active.iter().fold(Bits::exact(call.shape.into()), |all, &lane| {
            let own = of_lane(lane);
            Bits {
                value: mix_wide(mix(all.value as u64, lane as u64), own.value).into(),
                uncertain: all.uncertain | own.uncertain,
                ..own
            }
        });
        let all = Bits { uncertain: all.uncertain | u128::from(is_one_sided), ..all };
        Lanes::from_fn(count, false, |lane| Bits { value: mix(all.value as u64, lane as u64).into(), ..all })
    }

    pub(super) fn output(&mut self, call: Value, name: Key, bits: u32) -> Lanes {
        let Kind::Call(index) = self.program.node(call).kind else { return Lanes::Uniform(Bits::default()) };
        let callee = &self.program.calls[index as usize];
        if matches!(callee.effect, Effect::Barrier) {
            return self.input(Input::Result { barrier: self.record.barriers, name }, bits, callee.lanes.is_some());
        }
        let tokens = self.value(call).clone();
        if let (kind @ (UnknownResults::Xor | UnknownResults::Or), Effect::None, 2..) =
            (self.setting.unknown_results, &callee.effect, bits)
        {
            // Two arguments that commute are passed as the lesser, and their exclusive or.
            let is_xor = matches!(kind, UnknownResults::Xor);
            let is_counted =
                |value: &Value| !is_xor || !matches!(self.program.node(*value).kind, Kind::Apply(Operator::Least, _));
            let arguments = || callee.arguments.iter().map(|argument| argument.value).filter(is_counted);
            return Lanes::from_fn(self.setting.lanes.len(), tokens.is_uniform(), |lane| {
                let all = arguments()
                    .map(|it| self.value(it).get(lane))
                    .map(|it| it.value & !it.undefined)
                    .fold(0, |all, it| if is_xor { all ^ it } else { all | it });
                Bits {
                    value: all & mask(bits),
                    uncertain: if tokens.get(lane).uncertain == 0 { 0 } else { mask(bits) },
                    ..tokens.get(lane)
                }
            });
        }
        let zeros = if let UnknownResults::Zero(known) = self.setting.unknown_results { Some(known) } else { None };
        if zeros.is_some() && self.is_reference {
            self.record.applications.extend((0..self.setting.lanes.len()).map(|lane| tokens.get(lane).value as u64));
        }
        // A condition has no bits to know of, and decides what is reached.
        let is_zero = |token: Bits| {
            bits > 1 && zeros.is_some_and(|known| self.is_reference || known.contains(&(token.value as u64)))
        };
        tokens.map(|token| Bits {
            value: if is_zero(token) { 0 } else { noise(mix(token.value as u64, name), bits) },
            uncertain: if token.uncertain == 0 { 0 } else { mask(bits) },
            ..token
        })
    }

    /// Goes on past the barrier that the run has stopped at.
    pub(super) fn pass(&mut self, event: Value) {
        self.record.barriers += 1;
        self.record.traces.clear();
        self.store_arguments.clear();
        if !self.setting.is_lenient {
            self.work += self.memory.pass_barrier() / 8;
        }
        let instr = self.program.node(event).instr.map(|id| self.function.instr(id));
        if instr.is_some_and(|instr| instr.is(isa::OpcodeFlags::CALL)) {
            let pointer = self.setting.stack_pointer.and_then(|reg| self.setting.storage.slices(reg).first());
            let top = pointer.map(|slice| self.variable(slice.variable).get(0).value as u64);
            self.memory.pass_call(top);
        }
    }
}
