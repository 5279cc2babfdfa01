//! Holds the comparison to an interpreter: what it proves runs alike, what it refutes does not, and it proves most of
//! what a scheduler, an allocator and the placement of blocks do.

use std::collections::BTreeMap;

use mirverify_compare::Verdict;
use verifier::Options;

use crate::programs::{CARRY, FIRST_PAIR, Home, Instr, Meaning, Opcode, Part, Place, Program, VARIABLES, hash};

/// `MIRVERIFY_PROGRAMS` sets another number.
const PROGRAMS: u64 = 300;
/// The physical registers below this hold the arguments, and then serve for reloads.
const FIRST_ALLOCATED: u32 = 4;

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = hash(self.0);
        (self.0 % limit as u64) as usize
    }

    fn shuffled(&mut self) -> Vec<u32> {
        let mut numbers: Vec<u32> = (0..VARIABLES).collect();
        numbers.sort_by_cached_key(|_| self.below(1 << 30));
        numbers
    }

    fn word(&mut self) -> Place {
        let number = self.below(VARIABLES as usize) as u32;
        Place(variable(number), Part::Half(if number >= FIRST_PAIR { self.below(2) as u32 } else { 0 }))
    }

    fn pair(&mut self) -> Place {
        Place(variable(FIRST_PAIR + self.below(2) as u32), Part::Both)
    }

    fn instr(&mut self) -> Instr {
        let (offset, base) = (4 * self.below(3) as u32, Place(variable(self.below(2) as u32), Part::Half(0)));
        match self.below(12) {
            0 => instr(Opcode::Constant(self.below(2) as u32), &[self.word()], &[]),
            1 | 2 => instr(Opcode::Copy, &[self.word()], &[self.word()]),
            3 => instr(Opcode::Copy, &[self.pair()], &[self.pair()]),
            4 | 5 => instr(Opcode::Shift, &[self.word()], &[self.word(), self.word()]),
            6 => instr(Opcode::WideShift, &[self.pair()], &[self.word(), self.pair()]),
            7 => instr(Opcode::Add, &[self.word(), CARRY], &[self.word(), self.word()]),
            8 => instr(Opcode::AddWithCarry, &[self.word(), CARRY], &[self.word(), self.word(), CARRY]),
            9 => instr(Opcode::Load { offset }, &[self.word()], &[base]),
            10 => instr(Opcode::Store { offset }, &[], &[base, self.word()]),
            _ => instr(Opcode::Barrier, &[], &[]),
        }
    }

    /// The first block gives every variable a value, and many the same. The branches may form any graph.
    fn program(&mut self) -> Program {
        let count = 2 + self.below(5);
        let start = |number| match whole(variable(number)) {
            place if place.1 == Part::Both => {
                instr(Opcode::Copy, &[place], &[Place(Home::Physical(number % 2), place.1)])
            }
            place if number % 2 == 0 => instr(Opcode::Copy, &[place], &[Place(Home::Physical(0), place.1)]),
            place => instr(Opcode::Constant(0), &[place], &[]),
        };
        let mut blocks = vec![Vec::from_iter((0..VARIABLES).map(start))];
        blocks.extend((1..count).map(|_| Vec::from_iter((0..self.below(7)).map(|_| self.instr()))));
        for (number, block) in blocks[..count - 1].iter_mut().enumerate() {
            block.push(instr(
                Opcode::Branch { to: 1 + self.below(count - 1), if_set: self.below(2) == 0 },
                &[],
                &[CARRY],
            ));
            block.push(instr(Opcode::Jump { to: number + 1 }, &[], &[]));
        }
        blocks[count - 1].push(instr(Opcode::End, &[], &[self.word(), self.word(), self.pair()]));
        for (id, instr) in blocks.iter_mut().flatten().enumerate() {
            instr.id = id;
        }
        Program(blocks)
    }

    /// Moves a line, within its block or to any other, or changes a register that it reads.
    fn edit(&mut self, Program(blocks): &mut Program) {
        let from = self.below(blocks.len());
        let (at, kind) = (self.below(blocks[from].len()), self.below(4));
        if kind == 0 {
            let mut words = blocks[from][at].reads.iter_mut().filter(|it| it.1 != Part::Both && **it != CARRY);
            if let Some(place) = words.next_back().filter(|place| !matches!(place.0, Home::Slot(_))) {
                *place = match place.0 {
                    Home::Physical(_) => Place(Home::Physical(self.below(10) as u32), place.1),
                    _ => self.word(),
                };
            }
        } else if at < body_length(&blocks[from]) {
            let (line, to) = (blocks[from].remove(at), if kind == 1 { self.below(blocks.len()) } else { from });
            let at = self.below(body_length(&blocks[to]) + 1);
            blocks[to].insert(at, line);
        }
    }

    /// Sends an edge elsewhere, or inverts a branch.
    fn misdirect(&mut self, Program(blocks): &mut Program) {
        let (from, other) = (self.below(blocks.len()), 1 + self.below(blocks.len() - 1));
        let at = blocks[from].len().saturating_sub(1 + self.below(2));
        match &mut blocks[from][at].opcode {
            Opcode::Branch { if_set, .. } if self.below(2) == 0 => *if_set = !*if_set,
            Opcode::Branch { to, .. } | Opcode::Jump { to } => *to = other,
            _ => {}
        }
    }

    /// Inverts branches, splits edges, duplicates blocks for one of their predecessors, and shuffles all but the first.
    fn lay_out(&mut self, Program(blocks): &mut Program) {
        for _ in 0..=self.below(3) {
            let (from, count) = (self.below(blocks.len()), blocks.len());
            let [.., branch, jump] = &mut blocks[from][..] else { continue };
            let (Opcode::Branch { to: taken, if_set }, Opcode::Jump { to: otherwise }) =
                (&mut branch.opcode, &mut jump.opcode)
            else {
                continue;
            };
            match self.below(3) {
                0 => (*taken, *otherwise, *if_set) = (*otherwise, *taken, !*if_set),
                1 => {
                    let to = std::mem::replace(taken, count);
                    blocks.push(vec![instr(Opcode::Jump { to }, &[], &[])]);
                }
                _ => {
                    let tail = std::mem::replace(otherwise, count);
                    blocks.push(blocks[tail].clone());
                }
            }
        }
        let mut order = Vec::from_iter(0..blocks.len());
        order[1..].sort_by_cached_key(|_| self.below(1 << 30));
        *blocks = order.iter().map(|&old| blocks[old].clone()).collect();
        for line in blocks.iter_mut().flatten() {
            if let Opcode::Branch { to, .. } | Opcode::Jump { to } = &mut line.opcode {
                *to = order.iter().position(|old| old == to).unwrap();
            }
        }
    }

    /// Swaps neighbours that do not depend on each other.
    fn schedule(&mut self, Program(blocks): &mut Program) {
        let clash = |a: &[Place], b: &[Place]| {
            a.iter().flat_map(|it| it.cells()).any(|cell| b.iter().any(|it| it.cells().contains(&cell)))
        };
        for block in blocks.iter_mut().filter(|block| body_length(block) > 1) {
            for _ in 0..3 * block.len() {
                let at = self.below(body_length(block) - 1);
                let (a, b) = (&block[at], &block[at + 1]);
                let keeps_order = match (a.opcode, b.opcode) {
                    (Opcode::Load { .. }, Opcode::Load { .. }) => false,
                    (
                        Opcode::Load { offset } | Opcode::Store { offset },
                        Opcode::Load { offset: other } | Opcode::Store { offset: other },
                    ) => offset == other || a.reads[0] != b.reads[0],
                    (a, b) => [a, b]
                        .iter()
                        .all(|it| matches!(it, Opcode::Load { .. } | Opcode::Store { .. } | Opcode::Barrier)),
                };
                if !(keeps_order
                    || clash(&a.writes, &b.writes)
                    || clash(&a.writes, &b.reads)
                    || clash(&a.reads, &b.writes))
                {
                    block.swap(at, at + 1);
                }
            }
        }
    }

    /// Gives each variable another number, a physical register or a spill slot, or rematerialises it.
    fn allocate(&mut self, program: &Program) -> Program {
        let numbers = self.shuffled();
        let mut homes = BTreeMap::new();
        for (old, &new) in (0..VARIABLES).zip(&numbers) {
            let renamed = Home::Virtual { number: 10 + new, is_pair: old >= FIRST_PAIR };
            homes.insert(
                variable(old),
                [renamed, Home::Physical(FIRST_ALLOCATED + new), Home::Slot(new)][self.below(3)],
            );
        }
        let constant = |home| {
            let mut writers = program.0.iter().flatten().filter(|it| it.writes.iter().any(|place| place.0 == home));
            writers.next().filter(|it| matches!(it.opcode, Opcode::Constant(_)) && writers.next().is_none())
        };
        let rewrite = |line: &Instr| {
            let (mut line, mut before, mut after) = (line.clone(), Vec::new(), Vec::new());
            // The first block reads the arguments, and so has to spill through another register.
            let scratch = [3, 2, 1, 0].map(Home::Physical);
            let places = line.writes.iter_mut().map(|it| (it, true)).chain(line.reads.iter_mut().map(|it| (it, false)));
            for ((place, is_write), scratch) in places.filter(|(it, _)| homes.contains_key(&it.0)).zip(scratch) {
                let (old, home) = (place.0, homes[&place.0]);
                let (slot, register) = (Place(home, whole(old).1), Place(scratch, whole(old).1));
                *place = Place(if matches!(home, Home::Slot(_)) { scratch } else { home }, place.1);
                if place.0 == scratch {
                    let fill = match constant(old) {
                        Some(constant) => instr(constant.opcode, &[register], &[]),
                        None => instr(Opcode::Copy, &[register], &[slot]),
                    };
                    before.extend((!is_write || *place != register).then_some(fill));
                    after.extend(is_write.then(|| instr(Opcode::Copy, &[slot], &[register])));
                }
            }
            before.into_iter().chain([line]).chain(after)
        };
        Program(program.0.iter().map(|block| block.iter().flat_map(rewrite).collect()).collect())
    }
}

/// How many instructions come before the terminators.
fn body_length(block: &[Instr]) -> usize {
    block
        .iter()
        .take_while(|it| !matches!(it.opcode, Opcode::Branch { .. } | Opcode::Jump { .. } | Opcode::End))
        .count()
}

fn variable(number: u32) -> Home {
    Home::Virtual { number, is_pair: number >= FIRST_PAIR }
}

fn whole(home: Home) -> Place {
    Place(home, if matches!(home, Home::Virtual { is_pair: true, .. }) { Part::Both } else { Part::Half(0) })
}

fn instr(opcode: Opcode, writes: &[Place], reads: &[Place]) -> Instr {
    Instr { id: usize::MAX, opcode, writes: writes.to_vec(), reads: reads.to_vec() }
}

/// Gives `test` each program, and counts the verdicts that it returns.
fn for_all(test: impl Fn(&mut Dice, &Program, &Options) -> Verdict) -> impl Fn(Verdict) -> f64 {
    let programs = std::env::var("MIRVERIFY_PROGRAMS").map_or(PROGRAMS, |number| number.parse().unwrap());
    let options = crate::options("amdgcn gfx900");
    let verdicts = Vec::from_iter((0..programs).map(Dice).map(|mut dice| {
        let program = dice.program();
        test(&mut dice, &program, &options)
    }));
    move |verdict| verdicts.iter().filter(|&&it| it == verdict).count() as f64 / programs as f64
}

/// The verdict, and all that is needed to understand a wrong one.
fn compare(options: &Options, before: &Program, after: &Program) -> (Verdict, String) {
    let (before, after) = (before.text(), after.text());
    let comparison = crate::compare(options, &before, &after);
    let messages = Vec::from_iter(comparison.diagnostics.iter().map(|found| found.message.to_string()));
    (comparison.verdict(), format!("{:?}: {messages:#?}\n{before}\n{after}", comparison.verdict()))
}

fn runs_alike(before: &Program, after: &Program) -> bool {
    (0..48).all(|seed| before.run(seed, Meaning::Real).agrees_with(&after.run(seed, Meaning::Real)))
}

#[test]
fn schedules_and_allocations_are_never_refuted_and_nearly_all_proved() {
    let share = for_all(|dice, before, options| {
        let (mut after, steps) = (before.clone(), 1 + dice.below(3));
        if steps & 1 != 0 {
            dice.schedule(&mut after);
        }
        if steps & 2 != 0 {
            after = dice.allocate(&after);
        }
        let (verdict, story) = compare(options, before, &after);
        assert!(runs_alike(before, &after), "the test's own rewrite is wrong: {story}");
        assert!(verdict != Verdict::Differs, "{story}");
        verdict
    });
    assert!(share(Verdict::Proved) > 0.9, "{}", share(Verdict::Proved));
}

#[test]
fn changes_of_layout_are_never_refuted_and_mostly_proved() {
    let share = for_all(|dice, before, options| {
        let mut after = before.clone();
        dice.lay_out(&mut after);
        let (verdict, story) = compare(options, before, &after);
        assert!(runs_alike(before, &after), "the test's own rewrite is wrong: {story}");
        assert!(verdict != Verdict::Differs, "{story}");
        verdict
    });
    assert!(share(Verdict::Proved) + share(Verdict::Unchanged) > 0.75);
}

#[test]
fn what_is_proved_runs_alike() {
    let share = for_all(|dice, before, options| {
        let mut after = if dice.below(2) == 0 { dice.allocate(before) } else { before.clone() };
        for _ in 0..=dice.below(2) {
            if dice.below(4) == 0 { dice.misdirect(&mut after) } else { dice.edit(&mut after) }
        }
        if dice.below(2) == 0 {
            dice.lay_out(&mut after);
        }
        let (verdict, story) = compare(options, before, &after);
        assert!(verdict > Verdict::Proved || runs_alike(before, &after), "{story}");
        verdict
    });
    assert!(share(Verdict::Proved) > 0.2 && share(Verdict::Differs) > 0.2);
}

#[test]
fn what_is_refuted_reads_another_value_on_some_path() {
    let share = for_all(|dice, before, options| {
        let mut after = before.clone();
        dice.edit(&mut after);
        let (verdict, story) = compare(options, before, &after);
        let differs = |seed| before.run(seed, Meaning::Free) != after.run(seed, Meaning::Free);
        assert!(verdict != Verdict::Differs || (0..2_000).any(differs), "{story}");
        verdict
    });
    assert!(share(Verdict::Differs) > 0.15 && share(Verdict::Unproven) < 0.1);
}
