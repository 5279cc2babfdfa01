//! Proves that a new version of a function computes what the old one did, or shows where it does not.
//!
//! **The idea** is to follow values, not names. Opcodes are uninterpreted: an instruction's results depend on its
//! [shape](shapes) and on the values that it reads, and on nothing else that is known. So two versions with one CFG are
//! equivalent if the instructions that have effects correspond, read the same values, and keep their order wherever
//! that matters. Registers, copies, spills and the places of pure instructions are then free to change.
//!
//! **The steps.** The first three look at each version by itself.
//! 1. [`cells`] cuts registers and spill slots into pieces that virtual and physical registers have in common, and
//!    [`roles`] says how much freedom each instruction has.
//! 2. [`lower`] finds the [value](values) in each cell that is read. This is the one dataflow problem.
//! 3. [`fingerprints`] hashes what each instruction computes.
//! 4. [`pairing`] uses the hashes to guess which instruction is which.
//! 5. [`proof`] checks the reads of each pair, and [`order`] the pairs that have changed places.
//! 6. [`findings`] puts the outcome in words. Nothing is reported before this.
//!
//! **Precision is lost** in that every path is taken to be feasible, and in that no two opcodes are known to be related.
//! Whatever depends on an instruction that only one version has is a doubt, and never an error.
//!
//! **Taken on trust** are the old version's memory operands, that a plain access to a spill slot moves bits unchanged,
//! and that a copy which only one version has acts on all the threads that need it.

mod aliasing;
mod cells;
mod comparison;
mod findings;
mod fingerprints;
mod lower;
mod order;
mod pairing;
mod proof;
mod roles;
mod shapes;
mod values;
mod version;

use std::collections::BTreeSet;

use isa::OpcodeFlags;
use mir::Span;
use model::diagnostic::Diagnostic;
use model::spelling::count;
use model::{Block, Function};

pub use self::comparison::{Comparison, Verdict};
pub use self::findings::{LineOf, RULES};
use self::findings::{MEMORY_ORDER, UNPROVEN, Wording};
use self::pairing::Pairing;
use self::proof::Doubt;
use self::version::Version;

/// What differs between two versions of a function, in source order. If nothing does, they are proved equivalent.
pub fn functions<'f>(old: &'f Function<'f>, new: &'f Function<'f>, lines: [LineOf; 2]) -> Vec<Diagnostic> {
    let mut found = match obstacle(old, new, lines[0]) {
        Some((span, reason)) => vec![Diagnostic::new(&UNPROVEN, span, format!("not compared: {reason}"))],
        None => differences(old, new, lines),
    };
    found.iter_mut().for_each(|diagnostic| diagnostic.function = Some(new.name.to_string()));
    found.sort_by_key(|diagnostic| diagnostic.span.start);
    found
}

fn differences<'f>(old: &'f Function<'f>, new: &'f Function<'f>, [old_line, new_line]: [LineOf; 2]) -> Vec<Diagnostic> {
    let [old, new] = Version::both([old, new]);
    let pairing = Pairing::of(&old, &new);
    let mut outcome = proof::run(&pairing);
    let (crossings, is_complete) = order::crossings(&pairing);
    outcome.doubts.extend((!is_complete).then_some(Doubt::TooCostly));
    let wording = Wording { pairing: &pairing, old_line, new_line };
    let misreads = outcome.misreads.iter().map(|misread| wording.misread(misread));
    misreads.chain(crossings.iter().map(|it| wording.crossing(it))).chain(wording.doubts(&outcome.doubts)).collect()
}

/// Why the two cannot be compared at all, and where to say so.
fn obstacle(old: &Function, new: &Function, old_line: LineOf) -> Option<(Span, String)> {
    let name = new.name_span();
    if old.isa != new.isa {
        return Some((name, "the old version is for another target".to_owned()));
    }
    if let Some(span) = unreadable(new) {
        return Some((span, "this could not be read".to_owned()));
    }
    if let Some(span) = unreadable(old) {
        return Some((name, format!("line {} of the old version could not be read", old_line(span))));
    }
    if old.blocks().len() != new.blocks().len() {
        let (was, now) = (count(old.blocks().len(), "block"), new.blocks().len());
        return Some((name, format!("the CFG has changed, from {was} to {now}")));
    }
    let successors = |block: Block| block.edges().1.iter().copied().collect::<BTreeSet<_>>();
    if let Some((_, block)) = old.blocks().zip(new.blocks()).find(|&(was, now)| successors(was) != successors(now)) {
        return Some((block.syntax().label, format!("the CFG has changed: {} has other successors", block.name())));
    }
    // Values are taken to leave a block at its end.
    let straggler = |block: Block| {
        let rest = block.top_level().skip_while(|instr| !instr.is(OpcodeFlags::TERMINATOR));
        let mut rest = rest.filter(|instr| !instr.is_debug());
        rest.find(|instr| !instr.is(OpcodeFlags::TERMINATOR)).map(|instr| instr.opcode_span())
    };
    let span =
        old.blocks().zip(new.blocks()).find_map(|(was, now)| straggler(now).filter(|_| straggler(was).is_none()))?;
    Some((span, "this now comes after a terminator".to_owned()))
}

fn unreadable(function: &Function) -> Option<Span> {
    let broken = function.instructions().find(|instr| instr.is_broken()).map(|instr| instr.syntax().span);
    let garbled = function.syntax.errors.first().map(|error| error.span);
    broken.or(garbled).or((!function.cfg_is_intact).then(|| function.name_span()))
}
