//! Compares what can be observed of the two versions at a barrier.

use model::InstrId;
use semantics::interpreter::{Address, Bits, Event, Lanes, Machine, Setting, Stop, Trace};
use semantics::mask;
use semantics::program::{Argument, Effect, Mark, Role};

use super::Bench;

#[derive(Clone)]
pub(super) struct Difference {
    pub what: What,
    /// It rests on nothing that may rightly differ.
    pub is_certain: bool,
    /// Where each version was.
    pub instrs: [Option<InstrId>; 2],
    /// The steps that made the values, if steps are recorded.
    pub steps: [Option<u32>; 2],
    /// The position of the lane among those that are modelled, if the value is one of each lane.
    pub lane: Option<usize>,
}

#[derive(Clone)]
pub(super) enum What {
    Argument {
        argument: Argument,
        values: [Bits; 2],
        is_return: bool,
    },
    Memory {
        address: Address,
        values: [Bits; 2],
        bytes: u32,
    },
    LostArgument(isa::Reg),
    /// They have come to different barriers, or one to none.
    Event,
    /// A store with no known address, or a mark, is in only one version or has other operands.
    Trace(Option<Mark>),
    Trap,
    Hang,
}

impl Bench<'_> {
    /// The first certain difference, or else the first.
    pub(super) fn compare(
        &self,
        stops: [&Stop; 2],
        mut machines: [&mut Machine; 2],
        setting: Setting,
    ) -> Option<Difference> {
        let events = stops.map(|stop| if let Stop::Event(event) = stop { Some(event) } else { None });
        let here = |what, is_certain| Difference {
            what,
            is_certain,
            instrs: events.map(|event| event?.instr),
            steps: events.map(|event| event?.step),
            lane: None,
        };
        let is_known = |event: Option<&Event>| {
            event.is_none_or(|it| it.call.is_known || !self.one_sided.shapes.contains(&it.call.shape))
        };
        match stops {
            [Stop::Event(was), Stop::Event(now)] if was.call.shape == now.call.shape => {}
            [Stop::End, Stop::End] => {}
            [_, &Stop::Trap { instr, is_certain }] => {
                return Some(Difference { instrs: [None, instr], ..here(What::Trap, is_certain) });
            }
            [_, Stop::OutOfSteps] => return Some(here(What::Hang, true)),
            // A tail call is a call and a return.
            [Stop::Event(was), Stop::Event(now)]
                if self.is_call(was, 0) && self.is_call(now, 1) && is_last(was) != is_last(now) =>
            {
                return Some(here(What::Event, false));
            }
            // After a call that does not return, it does not matter what comes.
            [Stop::End, _] if machines[0].record.barriers > 0 => return None,
            _ => {
                return Some(here(
                    What::Event,
                    is_known(events[0]) && is_known(events[1]) && !matches!(stops[0], Stop::End),
                ));
            }
        }

        let mut found = Vec::new();
        if let [Some(was), Some(now)] = events {
            self.compare_arguments([was, now], &mut machines, setting, &mut found, &here);
        }
        let is_return = events[0].is_some_and(|event| matches!(event.call.effect, Effect::Return));
        let [old, new] = [&machines[0].memory, &machines[1].memory];
        let mut addresses: Vec<[Address; 2]> =
            old.visible(is_return).chain(new.visible(is_return)).map(|at| [at, at]).collect();
        let is_call = events[0]
            .and_then(|event| event.instr)
            .is_some_and(|it| self.pair.old.instr(it).is(isa::OpcodeFlags::CALL));
        if is_call
            && !is_return
            && let Some(pointers) = self.stack_pointers(events, setting)
        {
            let is_argument = |at: &&Address| at.offset.wrapping_sub(pointers[0]) < 1 << 12;
            let in_new =
                |at: Address| Address { offset: at.offset.wrapping_sub(pointers[0]).wrapping_add(pointers[1]), ..at };
            addresses.extend(old.outgoing().iter().filter(is_argument).map(|&at| [at, in_new(at)]));
        }
        let differs = |&[was, now]: &[Address; 2]| old.byte_at(was).bits().difference(new.byte_at(now).bits());
        addresses.retain(|it| differs(it).0 != 0);
        if let Some(&[was, now]) = addresses.iter().min_by_key(|it| (differs(it).1 == 0, it[0])) {
            // It is shown as wide as it was stored.
            let touches = machines.iter().flat_map(|machine| machine.record.touches.iter().rev());
            let covers = |it: &&semantics::interpreter::Touch| {
                it.is_store
                    && it.address.is_some_and(|at| {
                        (at.space, at.lane) == (was.space, was.lane)
                            && was.offset.wrapping_sub(at.offset) < it.bytes.into()
                    })
            };
            let (start, bytes) =
                touches.into_iter().find(covers).map_or((was, 1), |it| (it.address.unwrap_or(was), it.bytes));
            let other = Address { offset: now.offset.wrapping_sub(was.offset.wrapping_sub(start.offset)), ..now };
            let read = |memory: &semantics::interpreter::Memory, at: Address| {
                (0..bytes)
                    .fold(Bits::default(), |all, index| all.insert(index * 8, 8, memory.byte_at(at.plus(index)).bits()))
            };
            let is_in_frame = setting.layout.is_own_stack(was.space, was.offset) && self.has_odd_frame();
            found.push(Difference {
                steps: [old.byte_at(was).writer, new.byte_at(now).writer],
                lane: setting.lanes.iter().position(|&lane| lane == was.lane).filter(|_| setting.lanes.len() > 1),
                ..here(
                    What::Memory { address: start, values: [read(old, start), read(new, other)], bytes },
                    differs(&[was, now]).1 != 0 && !is_in_frame,
                )
            });
        }
        found.extend(self.compare_traces([&machines[0].record.traces, &machines[1].record.traces]));
        let first_certain = found.iter().position(|difference| difference.is_certain);
        (!found.is_empty()).then(|| found.swap_remove(first_certain.unwrap_or(0)))
    }

    fn is_call(&self, event: &Event, side: usize) -> bool {
        event.instr.is_some_and(|id| [&self.pair.old, &self.pair.new][side].instr(id).is(isa::OpcodeFlags::CALL))
    }

    /// Objects are not where their offsets say, or a callee moves the stack pointer.
    fn has_odd_frame(&self) -> bool {
        let frame = &self.pair.new.function.frame;
        frame.has_variable_sized_objects()
            || frame.max_alignment > 16
            || frame
                .objects
                .iter()
                .any(|object| object.stack.is_none_or(|stack| stack.is_in_frame && stack.number != 0))
    }

    fn stack_pointers(&self, events: [Option<&Event>; 2], setting: Setting) -> Option<[u64; 2]> {
        let pointer = |event: Option<&Event>| {
            let position = event?.call.arguments.iter().position(|argument| argument.role == Role::StackPointer)?;
            Some(event?.arguments[position].get(0).value as u64 / setting.layout.stack_pointer_scale)
        };
        Some([pointer(events[0])?, pointer(events[1])?])
    }

    fn compare_arguments(
        &self,
        [was, now]: [&Event; 2],
        machines: &mut [&mut Machine; 2],
        setting: Setting,
        found: &mut Vec<Difference>,
        here: &dyn Fn(What, bool) -> Difference,
    ) {
        let (pair, is_return) = (self.pair, matches!(was.call.effect, Effect::Return));
        let is_active = |event: &Event, lane| event.lanes.as_ref().is_none_or(|lanes| lanes.get(lane).is_set());
        let has_other_frame = pair.has_other_frame();
        // The shape of a barrier that is no call says nothing of which lanes take part.
        if let Some(lane) = (0..setting.lanes.len()).find(|&lane| is_active(was, lane) != is_active(now, lane)) {
            let is_known = was.lanes.is_some() && now.lanes.is_some() && !(is_return && was.call.arguments.is_empty());
            let is_certain =
                [was, now].iter().flat_map(|event| &event.lanes).all(|lanes| lanes.get(lane).uncertain == 0);
            found.extend(is_known.then(|| Difference { lane: Some(lane), ..here(What::Event, is_certain) }));
        }
        for (position, (&argument, old)) in was.call.arguments.iter().zip(&was.arguments).enumerate() {
            let is_same = |other: &Argument| (other.role, other.register) == (argument.role, argument.register);
            let rank = was.call.arguments[..position].iter().filter(|other| is_same(other)).count();
            let Some(index) = (0..now.arguments.len()).filter(|&index| is_same(&now.call.arguments[index])).nth(rank)
            else {
                let what = argument.register.map_or(What::Event, |(reg, _)| What::LostArgument(reg));
                found.extend((old.get(0).undefined == 0).then(|| here(what, false)));
                continue;
            };
            let (new, bits) = (&now.arguments[index], pair.old.program.node(argument.value).bits);
            let on_entry = |machine: &mut Machine| {
                let (reg, part) = argument.register?;
                let slice = pair.storage.slices(reg).get(part as usize)?;
                Some(machine.entry_value(slice.variable).map(|it| it.extract(slice.offset, slice.bits)))
            };
            let (expected, is_certain) = match argument.role {
                Role::Operand => (old.clone(), bits == pair.new.program.node(now.call.arguments[index].value).bits),
                Role::StackPointer if has_other_frame && !is_return => continue,
                Role::StackPointer if has_other_frame => {
                    let entry = setting.layout.stack_pointer(pair.new.function);
                    (
                        Lanes::Uniform(Bits::exact(entry.into())),
                        !self.has_odd_frame() && semantics::keeps_stack_pointer(pair.new.function),
                    )
                }
                Role::StackPointer => (old.clone(), is_return),
                Role::Reserved
                    if has_other_frame
                        && argument.register.map(|it| it.0) != semantics::execution_mask(pair.old.function) =>
                {
                    continue;
                }
                Role::InactiveLanes if has_other_frame => continue,
                Role::Reserved | Role::InactiveLanes => (old.clone(), false),
                Role::CalleeSaved => match on_entry(machines[1]) {
                    Some(entry) if pair.has_gained_frame => (entry, !pair.new.function.is_dump()),
                    Some(entry)
                        if (0..setting.lanes.len()).all(|lane| entry.get(lane).value == new.get(lane).value) =>
                    {
                        continue;
                    }
                    // One that the old version has not kept is for a later pass to save.
                    Some(entry) if entry.get(0).value != old.get(0).value => (old.clone(), false),
                    _ => (old.clone(), pair.old.function.has_laid_out_frame() && !pair.new.function.is_dump()),
                },
            };
            let is_uniform = expected.is_uniform() && new.is_uniform();
            let is_seen =
                |&lane: &usize| argument.role == Role::InactiveLanes || (is_active(was, lane) && is_active(now, lane));
            for lane in (0..setting.lanes.len()).filter(is_seen) {
                let values = [expected.get(lane), new.get(lane)];
                let (differing, certain) = values[0].difference(values[1]);
                if differing & mask(bits) != 0 {
                    let is_address =
                        |it: &Bits| setting.layout.is_own_stack(setting.layout.stack_space, it.value as u64);
                    let has_moved =
                        argument.role == Role::Operand && values.iter().all(is_address) && self.may_move_objects();
                    let what = What::Argument { argument, values, is_return };
                    found.push(Difference {
                        lane: (!is_uniform).then_some(lane),
                        ..here(what, is_certain && certain != 0 && !has_moved)
                    });
                    break;
                }
            }
        }
    }

    /// Whether the address of an object may rightly be another.
    pub(super) fn may_move_objects(&self) -> bool {
        let used = |version: &crate::pair::Version| {
            let symbols = version.program.symbols.iter();
            let objects = symbols.filter(|(_, it)| matches!(it, semantics::program::Symbol::StackObject(at) if !version.function.frame.objects[*at].is_spill_slot));
            objects.count()
        };
        let (old, new) = (&self.pair.old, &self.pair.new);
        self.has_odd_frame() || (used(new) < used(old) && !new.function.has_laid_out_frame())
    }

    fn compare_traces(&self, traces: [&[Trace]; 2]) -> Option<Difference> {
        let pair = self.pair;
        let has_mark = |version: &crate::pair::Version, mark| {
            version.program.calls.iter().any(|it| matches!(it.effect, Effect::Mark(own) if own == mark))
        };
        let is_compared = |trace: &&Trace| match trace.mark {
            None | Some(Mark::Use) => true,
            // Lowering the frame makes the first kind, and does away with the second.
            Some(Mark::UnwindDirective | Mark::CallFrame) if pair.has_other_frame() => false,
            Some(mark @ Mark::CallFrame) => has_mark(&pair.new, mark),
            Some(mark) => has_mark(&pair.old, mark),
        };
        let [mut was, mut now] = traces.map(|traces| traces.iter().filter(is_compared).collect::<Vec<_>>());
        for traces in [&mut was, &mut now] {
            traces.sort_by_key(|trace| (trace.mark, trace.hash));
            traces.dedup_by(|a, b| a.mark.is_some() && (a.mark, a.hash) == (b.mark, b.hash));
        }
        let lacks = |others: &[&Trace], trace: &Trace| {
            others.binary_search_by_key(&(trace.mark, trace.hash), |it| (it.mark, it.hash)).is_err()
        };
        let gone = was.iter().find(|trace| lacks(&now, trace));
        // Passes add directives to say again what a block inherits.
        let added = now.iter().find(|trace| lacks(&was, trace) && trace.mark != Some(Mark::UnwindDirective));
        let either = gone.or(added)?;
        Some(Difference {
            what: What::Trace(either.mark),
            is_certain: gone.iter().chain(&added).all(|trace| !trace.is_uncertain),
            instrs: [gone, added].map(|trace| trace?.instr),
            steps: [gone, added].map(|trace| trace?.step),
            lane: None,
        })
    }
}

fn is_last(event: &Event) -> bool {
    matches!(event.call.effect, Effect::Return)
}
