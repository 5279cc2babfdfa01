//! Runs a model of the hardware forward over every path.

use model::analysis::dataflow::{Direction, Problem, Solution};
use model::diagnostic::{Reason, Report};
use model::{Block, Function};

use super::op::{Class, Op};

pub(super) trait Simulation {
    type State: Clone + Default + PartialEq;
    type Finding;

    fn on_entry(&self) -> Self::State;

    /// The worst of `states`, in a form that does not depend on their order.
    fn join(&self, states: &[&Self::State]) -> Self::State;

    /// After a fault, the state is as if the fault had been fixed, so that it is found once.
    fn step(&self, state: &mut Self::State, op: &Op, found: &mut Vec<Self::Finding>);
}

/// A join settles in about as many rounds as there are loops around it. The limit keeps the cost in step with the code.
const MOST_ROUNDS: u8 = 16;

pub(super) struct Outcome<'f, Finding> {
    /// In the code that can be reached, in text order.
    pub found: Vec<Finding>,
    /// A join that was still changing at the limit, so that some paths through it were not followed.
    unsettled: Option<Block<'f>>,
}

impl<Finding> Outcome<'_, Finding> {
    /// The findings, with a note if `check` is incomplete.
    pub fn noting(self, check: &'static str, report: &mut Report) -> Vec<Finding> {
        if let Some(block) = self.unsettled {
            report.skip(check, || Reason::new(block.syntax().label, "too many loops meet here to follow every path"));
        }
        self.found
    }
}

pub(super) fn run<'f, S: Simulation>(
    function: &'f Function<'f>,
    ops: &[Op],
    simulation: &S,
) -> Outcome<'f, S::Finding> {
    let blocks = || function.blocks();
    let (joined, found) = (blocks().map(|_| None).collect(), blocks().map(|_| Vec::new()).collect());
    let mut run = Run { simulation, ops, joined, found, rounds: vec![0; blocks().len()] };
    Solution::of(function, &mut run);
    let unsettled = blocks().find(|block| run.rounds[block.id().index()] > MOST_ROUNDS);
    Outcome { found: run.found.into_iter().flatten().collect(), unsettled }
}

struct Run<'a, S: Simulation> {
    simulation: &'a S,
    ops: &'a [Op<'a>],
    /// All that has ever reached each join. A step that fixes a fault is not monotone, so joins only ever grow.
    joined: Vec<Option<S::State>>,
    /// How often each join has been worked out.
    rounds: Vec<u8>,
    /// The findings of the latest visit to each block, which in the end is the one with its final input.
    found: Vec<Vec<S::Finding>>,
}

impl<'f, S: Simulation> Problem<'f> for Run<'_, S> {
    type Fact = S::State;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn meet(&mut self, block: Block<'f>, arrivals: &[(Block<'f>, &S::State)]) -> S::State {
        let is_join = block.is_entry() || block.predecessors().len() != 1;
        if !is_join && let [(_, only)] = arrivals {
            return (*only).clone();
        }
        let (joined, rounds) = (&mut self.joined[block.id().index()], &mut self.rounds[block.id().index()]);
        *rounds = rounds.saturating_add(1);
        if let Some(last) = joined.as_ref()
            && *rounds > MOST_ROUNDS
        {
            return last.clone();
        }
        let earlier = joined.take().or_else(|| block.is_entry().then(|| self.simulation.on_entry()));
        let states = Vec::from_iter(arrivals.iter().map(|&(_, state)| state).chain(&earlier));
        joined.insert(self.simulation.join(&states)).clone()
    }

    fn transfer(&mut self, block: Block<'f>, input: &S::State) -> S::State {
        let (mut state, found) = (input.clone(), &mut self.found[block.id().index()]);
        found.clear();
        if block.function.cfg().is_reachable(block.id()) {
            let ops = self.ops[block.syntax().instructions.range()].iter().filter(|op| op.is(Class::REAL));
            for op in ops {
                self.simulation.step(&mut state, op, found);
            }
        }
        state
    }
}
