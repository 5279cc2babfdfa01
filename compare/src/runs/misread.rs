//! Finds an unchanged instruction that now reads another value.
//!
//! That is a difference even where no run shows its effect, as most effects need a rare input. But passes do change
//! values whose other bits no one needs. So it counts only if both versions compute both values, and hold them in the
//! same way: the edit has changed nothing but which of them arrives.

use std::collections::VecDeque;
use std::hash::Hash;

use fixedbitset::FixedBitSet;
use isa::OpcodeFlags;
use mir::body::{InstructionFlags, RegisterFlags};
use model::diagnostic::{Diagnostic, Related};
use model::{Function, InstrId};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::interpreter::{Inputs, Lanes, Read, Setting, Step, mix};
use semantics::{Key, key};

use super::lockstep::{Run, Then};
use super::story::{NEW, OLD, Story, is_active, shape, text};
use super::{Bench, wording};
use crate::pair::{Pair, Version};
use crate::rules::CHANGED_VALUE;

/// Over how many accesses a stored value may be forwarded to a load.
const MAX_FORWARDED: usize = 256;
/// Among how many executions of a moved instruction its counterpart is sought.
const MAX_SKIPPED: usize = 256;

/// What can be told of the edit from the texts alone.
pub(super) struct Edit {
    /// Virtual registers have become physical ones, so an instruction is unchanged if its opcode and constants are.
    allocates: bool,
    /// The versions have the same blocks, edges and branches.
    pub keeps_cfg: bool,
    /// They have the same instructions too, in another order.
    pub is_schedule: bool,
    /// For each instruction of each version, its name: the key by which the versions' instructions are matched.
    names: [Vec<Key>; 2],
    /// The names that some block has more of in one version, or all of them if the blocks do not correspond.
    moved: FxHashSet<Key>,
    /// The names of which one version has more than the other.
    changed: FxHashSet<Key>,
    /// If the edit only reorders: the names that each version has once, in the same block. Their executions correspond.
    in_place: FxHashSet<Key>,
    /// For each version, the names of the instructions whose results nothing needs.
    dead: [FxHashSet<Key>; 2],
}

impl Edit {
    pub fn of(pair: &Pair) -> Edit {
        let functions = [pair.old.function, pair.new.function];
        let [was, now] = functions.map(|function| {
            let renamable = function.operands.iter().filter(|it| it.has(RegisterFlags::RENAMABLE)).count();
            (function.operands.iter().any(|it| it.vreg().is_some()), renamable)
        });
        let allocates = was.0 && (!now.0 || now.1 > was.1);
        let names = functions
            .map(|function| function.instructions().map(if allocates { shape } else { text }).collect::<Vec<_>>());
        let changed = if allocates { FxHashSet::default() } else { unbalanced(names.each_ref()).copied().collect() };
        let dead = [(&pair.old.program, &names[OLD]), (&pair.new.program, &names[NEW])].map(|(program, names)| {
            let live: FixedBitSet =
                program.code().filter_map(|value| program.node(value).instr).map(InstrId::index).collect();
            names.iter().enumerate().filter(|&(index, _)| !live.contains(index)).map(|(_, &name)| name).collect()
        });
        let keeps_cfg = outline(functions[OLD]) == outline(functions[NEW]);
        let only_reorders = keeps_cfg && !allocates && changed.is_empty();
        let in_place = if only_reorders { in_place(functions, &names) } else { FxHashSet::default() };
        let moved = if keeps_cfg { moved(functions, &names) } else { names.iter().flatten().copied().collect() };
        Edit {
            moved,
            allocates,
            dead,
            in_place,
            keeps_cfg,
            is_schedule: only_reorders && names[OLD] != names[NEW],
            names,
            changed,
        }
    }
}

/// The items of which one version has more than the other.
fn unbalanced<T: Hash + Eq>(versions: [impl IntoIterator<Item = T>; 2]) -> impl Iterator<Item = T> {
    let mut surplus = FxHashMap::<T, isize>::default();
    for (items, sign) in versions.into_iter().zip([1, -1]) {
        for item in items {
            *surplus.entry(item).or_default() += sign;
        }
    }
    surplus.into_iter().filter(|&(_, surplus)| surplus != 0).map(|(item, _)| item)
}

fn moved(functions: [&Function; 2], names: &[Vec<Key>; 2]) -> FxHashSet<Key> {
    let placed = |side: usize| names[side].iter().zip(functions[side].instructions().map(|instr| instr.block().id()));
    unbalanced([OLD, NEW].map(placed)).map(|(&name, _)| name).collect()
}

fn in_place(functions: [&Function; 2], names: &[Vec<Key>; 2]) -> FxHashSet<Key> {
    let [was, now] = [OLD, NEW].map(|side| {
        let mut blocks = FxHashMap::default();
        for (instr, &name) in functions[side].instructions().zip(&names[side]) {
            blocks.entry(name).and_modify(|block| *block = None).or_insert(Some(instr.block().id()));
        }
        blocks
    });
    was.keys().copied().filter(|name| was[name].is_some() && now.get(name) == was.get(name)).collect()
}

fn outline(function: &Function) -> Vec<Key> {
    let of_block = |block: model::Block| {
        let branches = block.instructions().filter(|it| it.is(OpcodeFlags::BRANCH));
        let targets =
            |branch: model::Instr| branch.operands().iter().filter_map(model::Operand::block).collect::<Vec<_>>();
        key((
            block.successors().map(|it| it.id()).collect::<Vec<_>>(),
            branches.map(|it| (shape(it), targets(it))).collect::<Vec<_>>(),
        ))
    };
    function.blocks().map(of_block).collect()
}

/// A step of the new version, and what it read in each.
#[derive(Clone, Copy)]
struct Misread<'m> {
    number: u32,
    reads: [&'m Read; 2],
}

impl Bench<'_> {
    /// The first misread in a run, and the work that the search took. `effect` describes its consequence.
    pub(super) fn misread(
        &self,
        inputs: &Inputs,
        setting: Setting,
        effect: Option<&str>,
    ) -> (Option<Diagnostic>, usize) {
        let run = self.run(inputs, Setting { records_steps: true, ..setting }, Then::Finish);
        let is_real = setting.forced.is_empty() && run.records.iter().all(|it| !it.has_guessed && !it.is_uncertain);
        // Lowering a frame moves so many values that a misread needs an effect to be believed.
        let lacks_effect = self.pair.has_other_frame() && effect.is_none();
        if self.pair.sets_up_kernel || lacks_effect || !(self.edit.keeps_cfg || is_real) {
            return (None, run.work);
        }
        let story = Story::new(self, &run);
        let misread = story.first_misread(&self.edit).filter(|it| effect.is_some() || !story.is_made_good(it.number));
        (misread.map(|it| story.changed_value(story.step(NEW, it.number), it.reads, effect)), 2 * run.work)
    }
}

impl<'s> Story<'s> {
    fn first_misread(&self, edit: &Edit) -> Option<Misread<'s>> {
        let name = |side: usize, number: u32| edit.names[side][self.step(side, number).instr.index()];
        let is_lost = |side: usize, number: &u32| {
            let is_ignored = edit.allocates && self.step(side, *number).is_move;
            // A value that comes one iteration early is among those that the other version reads.
            edit.in_place.contains(&name(side, *number))
                || (!is_ignored && !self.known[1 - side].contains(&self.signatures[side][*number as usize]))
        };
        let ends = self.ends_of_common_path(edit);
        let sites = [OLD, NEW].map(|side| self.sites(edit, side));
        let site = |side: usize, number: u32| sites[side][number as usize];
        let [mut lost, mut moved] = [(); 2].map(|()| FxHashMap::<Key, VecDeque<u32>>::default());
        for number in 0..ends[OLD] {
            let Some(site) = site(OLD, number) else { continue };
            if is_lost(OLD, &number) {
                lost.entry(site).or_default().push_back(number);
            }
            if self.lane_count > 1 && edit.moved.contains(&site) {
                moved.entry(site).or_default().push_back(number);
            }
        }
        // A step that runs in other lanes is at fault only once those lanes of its result are read.
        let mut in_other_lanes = FxHashMap::<u32, Misread>::default();
        let mut harmless_so_far = None;
        for number in (0..ends[NEW]).filter(|number| is_lost(NEW, number)) {
            let Some(site) = site(NEW, number) else { continue };
            let in_more_lanes = moved.get_mut(&site).and_then(|executions| self.in_more_lanes(executions, number));
            let Some(counterpart) = in_more_lanes.or_else(|| lost.get_mut(&site)?.pop_front()) else { continue };
            if self.signatures[OLD][counterpart as usize] == self.signatures[NEW][number as usize] {
                continue;
            }
            let steps = [self.step(OLD, counterpart), self.step(NEW, number)];
            let has_other_lanes =
                (0..self.lane_count).any(|lane| is_active(steps[OLD], lane) != is_active(steps[NEW], lane));
            let mut results = steps[OLD].results.iter().zip(&steps[NEW].results);
            let is_access = self.pair.new.instr(steps[NEW].instr).is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE);
            // A comparison gives the same on all but a few values.
            let is_comparison = edit.in_place.contains(&name(NEW, number))
                && self.pair.new.instr(steps[NEW].instr).opcode().is(OpcodeFlags::COMPARE);
            let matters = results.any(|(was, now)| self.differ(steps, [&was.0, &now.0]))
                || (!has_other_lanes && (is_access || is_comparison || steps[NEW].results.is_empty()));
            for reads in self.other_reads(edit, steps) {
                // Passes mark the inputs of a copy `undef` where no one needs that part of its result.
                let is_dropped = self.pair.new.instr(steps[NEW].instr).opcode().is_standard()
                    && self.reads_undef(steps[NEW], reads[NEW]);
                let is_excused = is_dropped
                    || self.may_associate(steps[NEW], reads[OLD])
                    || self.may_forward(reads)
                    || self.is_ambient(reads);
                let misread = (!is_excused && self.are_mixed_up(edit, reads)).then_some(Misread { number, reads });
                let earlier = reads[NEW].writer.and_then(|writer| in_other_lanes.get(&writer).copied());
                if matters && let Some(first) = earlier.or(harmless_so_far).or(misread) {
                    return Some(first);
                }
                if has_other_lanes {
                    in_other_lanes.extend(misread.map(|it| (number, it)));
                } else {
                    harmless_so_far = harmless_so_far.or(misread);
                }
            }
        }
        None
    }

    /// Takes the old execution that has the results of a new step, and has them in further lanes. An instruction that
    /// has sunk into a divergent branch of a loop runs in fewer lanes, and in some iterations not at all.
    fn in_more_lanes(&self, executions: &mut VecDeque<u32>, number: u32) -> Option<u32> {
        let now = self.step(NEW, number);
        let covers = |&execution: &u32| {
            let was = self.step(OLD, execution);
            (0..self.lane_count).all(|lane| is_active(was, lane) || !is_active(now, lane))
                && (0..self.lane_count).any(|lane| is_active(was, lane) && !is_active(now, lane))
                && !was.results.iter().zip(&now.results).any(|(a, b)| self.differ([was, now], [&a.0, &b.0]))
        };
        let position = executions.iter().take(MAX_SKIPPED).position(covers)?;
        executions.drain(..=position).next_back()
    }

    /// For each step, what its counterpart has to share with it. A new prologue or epilogue has no counterpart.
    fn sites(&self, edit: &Edit, side: usize) -> Vec<Option<Key>> {
        let (mut sites, mut branches) = (Vec::new(), 0);
        for step in &self.run.records[side].steps {
            let (instr, name) = (self.version(side).instr(step.instr), edit.names[side][step.instr.index()]);
            let is_of_frame =
                instr.syntax().flags.intersects(InstructionFlags::FRAME_SETUP | InstructionFlags::FRAME_DESTROY);
            // An instruction that has stayed in its block runs at the same point of the path.
            let site = if edit.moved.contains(&name) { name } else { mix(name, branches) };
            sites.push((!(is_of_frame && self.pair.has_other_frame())).then_some(site));
            branches += u64::from(step.is_branch);
        }
        sites
    }

    /// Whether a step has changed places with another of its opcode whose result it read, as in `(a + b) + c`.
    fn may_associate(&self, step: &Step, was: &Read) -> bool {
        let reader = self.pair.new.instr(step.instr);
        was.writer.is_some_and(|writer| {
            let is_lost = !self.known[NEW].contains(&self.signatures[OLD][writer as usize]);
            let earlier = self.pair.old.instr(self.step(OLD, writer).instr);
            let has_same_result = earlier
                .operand(0)
                .zip(reader.operand(0))
                .is_some_and(|(a, b)| a.is_def() && a.reg().is_some() && a.reg() == b.reg());
            is_lost && has_same_result && earlier.name() == reader.name() && !reader.is(OpcodeFlags::MAY_LOAD)
        })
    }

    /// Whether the old value comes from a load with no known meaning, and the new one has been stored just before.
    fn may_forward(&self, [was, now]: [&'s Read; 2]) -> bool {
        let (touches, writer) = (&self.run.records[OLD].touches, self.provenance(OLD, was).1.writer);
        let position = touches.partition_point(|touch| touch.step < writer);
        let Some(load) = touches.get(position).filter(|it| it.step == writer && it.address.is_none()) else {
            return false;
        };
        let earlier =
            touches[..position].iter().rev().take(MAX_FORWARDED).take_while(|it| it.barriers == load.barriers);
        let mut stores = earlier.filter(|it| it.is_store).filter_map(|it| it.step);
        stores.any(|store| self.step(OLD, store).reads.iter().any(|it| it.value.get(0).value == now.value.get(0).value))
    }

    /// Whether the reads are of a rounding mode that a call may well have left alone, or of a stack pointer that has
    /// only now got its place.
    fn is_ambient(&self, reads: [&Read; 2]) -> bool {
        let ambient = [semantics::float_control(self.pair.old.function), self.pair.interface.stack_pointer];
        let mut slices = ambient.into_iter().flatten().flat_map(|reg| self.pair.storage.slices(reg));
        slices.any(|slice| Some(slice.variable) == reads[OLD].variable)
            && reads.iter().any(|read| read.value.get(0).uncertain != 0)
    }

    fn reads_undef(&self, step: &Step, read: &Read) -> bool {
        let operand = read.operand.and_then(|index| self.pair.new.instr(step.instr).operand(index.into()));
        operand.is_some_and(|operand| operand.has(RegisterFlags::UNDEF))
    }

    /// How many steps each version makes up to the first branch that they take differently, or barrier that only one
    /// has.
    fn ends_of_common_path(&self, edit: &Edit) -> [u32; 2] {
        let Run { records, events, .. } = self.run;
        let turn = records[OLD]
            .branches
            .iter()
            .zip(&records[NEW].branches)
            .position(|(was, now)| was.1 != now.1)
            .filter(|_| edit.keeps_cfg);
        let barrier = events[OLD].iter().zip(&events[NEW]).position(|(was, now)| was.shape != now.shape);
        [OLD, NEW].map(|side| {
            let steps = &records[side].steps;
            let mut branches = (1..).zip(steps).filter(|(_, step)| step.is_branch);
            let at_turn = turn.and_then(|turn| branches.nth(turn)).map(|(count, _)| count);
            let at_barrier = barrier.and_then(|barrier| events[side][barrier].step);
            at_turn.into_iter().chain(at_barrier).min().unwrap_or(steps.len() as u32)
        })
    }

    /// Whether the new value is not the old one, in a lane that both steps run in.
    fn differ(&self, steps: [&Step; 2], [was, now]: [&Lanes; 2]) -> bool {
        let mut lanes = (0..self.lane_count).filter(|&lane| steps.iter().all(|step| is_active(step, lane)));
        let is_wave = was.is_uniform() && now.is_uniform();
        let differs = |lane| was.get(lane).difference(now.get(lane)).0 != 0;
        (is_wave && differs(0)) || lanes.any(differs)
    }

    /// The registers whose values differ, beyond being commuted by an allocator.
    fn other_reads(&self, edit: &Edit, steps: [&'s Step; 2]) -> Vec<[&'s Read; 2]> {
        let [was, now] = steps.map(|step| &step.reads);
        // What is read beside the operands, such as the mask of lanes, goes by the banks of the registers.
        let is_alike = |(a, b): (&Read, &Read)| {
            if edit.allocates { a.operand.is_some() == b.operand.is_some() } else { a.operand == b.operand }
        };
        if was.len() != now.len() || !was.iter().zip(now).all(is_alike) {
            return Vec::new();
        }
        let is_same = |old: usize, new: usize| {
            was[old].bits == now[new].bits && !self.differ(steps, [&was[old].value, &now[new].value])
        };
        let mut gone: Vec<usize> = (0..was.len()).filter(|&at| !is_same(at, at)).collect();
        let mut come = gone.clone();
        if edit.allocates && self.pair.new.instr(steps[NEW].instr).opcode().is(OpcodeFlags::COMMUTABLE) {
            gone.retain(|&old| come.iter().position(|&new| is_same(old, new)).map(|at| come.remove(at)).is_none());
        }
        let reads = gone.into_iter().zip(come).map(|(old, new)| [&was[old], &now[new]]);
        reads.filter(|[was, now]| was.bits == now.bits && was.variable.and(now.variable).is_some()).collect()
    }

    /// Whether the reads are of two values that both versions make and hold alike.
    fn are_mixed_up(&self, edit: &Edit, reads: [&'s Read; 2]) -> bool {
        let origin = |side: usize| {
            let (steps, source) = self.provenance(side, reads[side]);
            let name = |number: u32| edit.names[side][self.step(side, number).instr.index()];
            if steps.iter().any(|&number| edit.changed.contains(&name(number))) {
                return None;
            }
            let Some(writer) = source.writer else {
                let variable = source.variable.map(|it| self.version(side).program.variables[it as usize]);
                return Some(key(variable.and_then(|it| it.register)));
            };
            let signature = self.signatures[side][writer as usize];
            let is_shared = self.known[1 - side].contains(&signature) || edit.dead[1 - side].contains(&name(writer));
            if edit.allocates {
                is_shared.then_some(signature)
            } else {
                // What made the old value may now come later, and read something else in its turn.
                (is_shared || side == OLD).then(|| name(writer))
            }
        };
        let lanes = || (0..self.lane_count).map(|lane| reads.map(|read| read.value.get(lane)));
        let is_clobbered = lanes().any(|[was, now]| now.undefined & !was.undefined != 0);
        let is_certain = lanes().all(|[_, now]| now.uncertain == 0 || now.undefined == 0);
        // Moves are traced by their values, which may be equal by chance. Unless they may have changed, the last one
        // decides.
        let [was, now] = [OLD, NEW]
            .map(|side| reads[side].writer.map(|writer| edit.names[side][self.step(side, writer).instr.index()]));
        let has_other_writer = if edit.allocates { reads[NEW].operand.is_some() } else { was != now };
        is_certain
            && origin(OLD).zip(origin(NEW)).is_some_and(|(was, now)| (was != now && has_other_writer) || is_clobbered)
    }

    /// Whether what depends on a step goes on to compute a result of the old version, as after a reassociation.
    fn is_made_good(&self, first: u32) -> bool {
        let mut affected = FxHashSet::from_iter([first]);
        (first + 1..self.signatures[NEW].len() as u32).any(|number| {
            let step = self.step(NEW, number);
            let is_new = !self.known[OLD].contains(&self.signatures[NEW][number as usize]);
            if !is_new || !step.reads.iter().any(|read| read.writer.is_some_and(|writer| affected.contains(&writer))) {
                return false;
            }
            affected.insert(number);
            // Small numbers come out the same by chance, and a select may have passed over the wrong value.
            let result = wording::main_result(step).first().map_or(0, |(value, _)| value.get(0).value);
            let is_telling = result.count_ones() > 4 && step.reads.iter().all(|read| read.value.get(0).value != result);
            !step.is_move
                && is_telling
                && !self.is_suspect(number)
                && self.pair.new.instr(step.instr).opcode().def_count() > 0
        })
    }

    pub(super) fn changed_value(&self, step: &Step, [was, now]: [&'s Read; 2], effect: Option<&str>) -> Diagnostic {
        let (pair, reader) = (self.pair, self.pair.new.instr(step.instr));
        let name_of = |version: &Version, read: &Read| {
            let (reg, _) = version.program.variables[read.variable? as usize].register?;
            Some(format!("`${}`", version.function.isa.reg_name(wording::narrowest(pair, reg))))
        };
        let (span, what) = match now.operand.map(usize::from) {
            Some(index) => (reader.operand_span(index), format!("`{}`", reader.operand_text(index))),
            None => (reader.opcode_span(), name_of(&pair.new, now).unwrap_or_else(|| "a register".to_owned())),
        };
        let ((old_steps, old_source), (new_steps, _)) = (self.provenance(OLD, was), self.provenance(NEW, now));
        let writer = new_steps.first().map(|&it| self.step(NEW, it).instr);
        let is_lost = |lane| now.value.get(lane).undefined & !was.value.get(lane).undefined != 0;
        let is_undefined = (0..self.lane_count).any(|lane| is_active(step, lane) && is_lost(lane));
        let present = match writer {
            Some(by) if is_undefined && pair.new.instr(by).is(OpcodeFlags::CALL) => {
                format!("after the call on line {} has clobbered it", pair.new.line(by))
            }
            Some(by) if is_undefined => format!("after line {} has left it undefined", pair.new.line(by)),
            Some(by) => format!("from line {}", pair.new.line(by)),
            None if is_undefined => "while it is undefined".to_owned(),
            None => "as it was on entry to the function".to_owned(),
        };
        let places: Vec<InstrId> = old_steps.iter().filter_map(|&it| self.place_in_new(it)).collect();
        let former = match (places.iter().find(|&&it| Some(it) != writer), old_steps.last()) {
            (Some(&place), _) => format!("the value from line {}", pair.new.line(place)),
            (None, _) if old_source.writer.is_none() => name_of(&pair.old, old_source)
                .map_or("another value".to_owned(), |name| format!("what {name} held on entry")),
            (None, _) if !places.is_empty() => "another value from that line".to_owned(),
            (None, last) => last.map_or("another value".to_owned(), |&it| {
                format!("the result of {}", pair.in_old(self.step(OLD, it).instr))
            }),
        };
        let mut related = Vec::from_iter(effect.map(|effect| Related { span, message: effect.to_owned() }));
        let mut seen = FxHashSet::from_iter([step.instr]);
        for (position, &number) in new_steps.iter().enumerate() {
            let label = match position {
                0 => "it now reads this",
                _ if position + 1 == new_steps.len() => "which is made here",
                _ => "by way of this",
            };
            related.extend(
                seen.insert(self.step(NEW, number).instr).then(|| self.related(self.step(NEW, number).instr, label)),
            );
        }
        related.extend(places.into_iter().filter(|&it| seen.insert(it)).map(|it| self.related(it, "it read this")));
        let message = format!("`{}` now reads {what} {present}; before, it read {former}", reader.name());
        Diagnostic { related, ..Diagnostic::new(&CHANGED_VALUE, span, message) }
    }
}
