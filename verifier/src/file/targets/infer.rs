//! Tells the target of a file that names none, from its opcodes and registers.
//!
//! Targets share names (`$r0`, `$x1`, `ADD`), and a wrong guess gives false errors. So a description must know most
//! of both kinds of name, and more of them than any other. In a file that is just being started there are too few
//! names for that, and one of them is half typed.

use isa::{Description, Opcode, Origin, Triple};
use mir::{Outline, Span};
use model::spelling;
use rustc_hash::FxHashSet;

use crate::{Options, backend};

/// How many bytes of the functions are looked at.
const SAMPLE_SIZE: usize = 32 << 10;

/// This many bytes are enough if they have [`CONCLUSIVE_OPCODES`] opcodes, and a common target knows all their names.
const SHORT_SAMPLE_SIZE: usize = 2 << 10;
const CONCLUSIVE_OPCODES: usize = 5;

/// Fewer opcodes than this may all be another target's too: `RET` and `$d0` are both AArch64's and M68k's.
const TELLING_OPCODES: usize = 3;

/// The other descriptions are opened only if none of these knows every name, or the names are few.
const COMMON: [&str; 5] = ["AArch64", "AMDGPU", "ARM", "RISCV", "X86"];

#[derive(Default)]
struct Sample<'a> {
    /// Only those that are not standard.
    opcodes: FxHashSet<&'a str>,
    registers: FxHashSet<&'a str>,
    /// Register classes and banks.
    classes: FxHashSet<&'a str>,
}

/// The triples that the file may be for. They are all of one target.
pub(super) fn triples(text: &str, outline: &Outline, options: &Options) -> Option<Vec<Triple>> {
    let description = description(text, outline, options)?;
    let likely = match backend::for_description(description).constants.likely_triples {
        [] if description.origin() == Origin::Handwritten => vec![description.default_triple()],
        [] => description.distinct_triples(),
        listed => listed.to_vec(),
    };
    Some(likely.into_iter().map(Triple::parse).collect())
}

fn description(text: &str, outline: &Outline, options: &Options) -> Option<&'static Description> {
    let (release, cpu) = (options.release.number(), options.flags.cpu.as_deref().or(options.defaults.cpu.as_deref()));
    let short = Sample::take(text, outline, Description::standard(release), SHORT_SAMPLE_SIZE);
    if short.opcodes.len() >= CONCLUSIVE_OPCODES
        && let Some(common) = short.choose(&options.catalog.in_use(release, |name| COMMON.contains(&name)), cpu)
        && short.score(common) == Some(short.len())
    {
        return Some(common);
    }
    let sample = Sample::take(text, outline, Description::standard(release), SAMPLE_SIZE);
    let among = |is_wanted: fn(&str) -> bool| sample.choose(&options.catalog.in_use(release, is_wanted), cpu);
    Some(match among(|name| COMMON.contains(&name)) {
        Some(common) if sample.len() == 0 => common,
        Some(common) if sample.score(common) == Some(sample.len()) => {
            if sample.opcodes.len() < TELLING_OPCODES {
                among(|_| true)?
            } else {
                common
            }
        }
        None if sample.len() == 0 && cpu.is_none() => return None,
        common => among(|_| true).or(common)?,
    })
}

impl<'a> Sample<'a> {
    fn take(text: &'a str, outline: &Outline, standard: &'static Description, mut budget: usize) -> Sample<'a> {
        let mut sample = Sample::default();
        for &function in &outline.functions {
            let start = function.start as usize;
            let mut end = start;
            for line in text[function].split_inclusive('\n') {
                let code = line.split(['#', ';']).next().unwrap_or_default();
                // A long list of `registers:` must not use up the sample.
                if !code.trim_start().starts_with("- ") {
                    let Some(rest) = budget.checked_sub(code.len()) else { break };
                    budget = rest;
                }
                sample.add_line(code);
                end += line.len();
            }
            let syntax = mir::Function::parse(text, Span::new(start, end));
            let opcodes = syntax.body.instructions.iter().map(|instruction| &text[instruction.opcode]);
            sample.opcodes.extend(opcodes.filter(|name| !name.is_empty() && standard.opcode_named(name).is_none()));
            if end < function.end as usize {
                break;
            }
        }
        sample
    }

    fn add_line(&mut self, code: &'a str) {
        let name = |rest: &'a str| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        let is_telling = |name: &&str| name.starts_with(|c: char| c.is_ascii_lowercase()) && *name != "noreg";
        self.registers.extend(code.split('$').skip(1).filter_map(name).filter(is_telling));
        let after_virtual_register =
            code.split('%').skip(1).filter_map(|rest| rest[name(rest)?.len()..].strip_prefix(':'));
        let classes = after_virtual_register.chain(code.split_once("class: ").map(|(_, rest)| rest.trim_start()));
        self.classes.extend(classes.filter_map(name).filter(is_telling));
    }

    fn len(&self) -> usize {
        self.opcodes.len() + self.registers.len() + self.classes.len()
    }

    fn choose(&self, descriptions: &[&'static Description], cpu: Option<&str>) -> Option<&'static Description> {
        let only = |is_meant: &dyn Fn(&'static Description) -> bool| {
            let mut meant = descriptions.iter().copied().filter(|description| is_meant(description));
            let only = meant.next()?;
            meant.next().is_none().then_some(only)
        };
        cpu.and_then(|cpu| only(&|description| description.knows_cpu(cpu) && self.is_being_typed_for(description)))
            .or_else(|| self.best(descriptions))
            .or_else(|| only(&|description| self.len() > 1 && self.is_being_typed_for(description)))
    }

    /// The description that knows more of the names than any other.
    fn best(&self, descriptions: &[&'static Description]) -> Option<&'static Description> {
        let scored = descriptions.iter().filter_map(|&description| Some((self.score(description)?, description)));
        let mut scores: Vec<_> = scored.collect();
        scores.sort_by_key(|&(score, _)| score);
        let (score, best) = scores.pop()?;
        let is_tied = scores.last().is_some_and(|&(second, _)| second == score);
        // `$vg` is a register of AArch64, and the start of `$vgpr0`.
        let may_be_unfinished = (self.len(), self.registers.len()) == (1, 1)
            && descriptions.iter().any(|&other| other != best && self.is_being_typed_for(other));
        (!is_tied && !may_be_unfinished).then_some(best)
    }

    /// Whether the description knows every name, or all but one, which is the start of one that it knows.
    fn is_being_typed_for(&self, description: &'static Description) -> bool {
        let is_class = |name: &str| description.class_named(name).is_some() || description.bank_named(name).is_some();
        let opcodes = self.opcodes.iter().filter(|name| description.opcode_named(name).is_none());
        let registers = self.registers.iter().filter(|name| description.reg_named(name).is_none());
        let classes = self.classes.iter().filter(|name| !is_class(name));
        let continues = spelling::starts_with;
        match [opcodes.take(2).collect::<Vec<_>>(), registers.take(2).collect(), classes.take(2).collect()]
            .each_ref()
            .map(Vec::as_slice)
        {
            [[], [], []] => true,
            [[start], [], []] => description.opcodes().any(|opcode| continues(opcode.name(), start)),
            [[], [start], []] => description.regs().any(|reg| continues(description.reg_name(reg), start)),
            [[], [], [start]] => description.classes().any(|class| continues(description.class_mir_name(class), start)),
            _ => false,
        }
    }

    /// How many of the names the description knows, if that is enough.
    fn score(&self, description: &'static Description) -> Option<usize> {
        let count =
            |names: &FxHashSet<&str>, knows: &dyn Fn(&str) -> bool| names.iter().filter(|name| knows(name)).count();
        let opcodes = count(&self.opcodes, &|name| description.opcode_named(name).is_some());
        let registers = count(&self.registers, &|name| description.reg_named(name).is_some())
            + count(&self.classes, &|name| {
                description.class_named(name).is_some() || description.bank_named(name).is_some()
            });
        // One name in four may be a typo, and one in any file, as long as most are right.
        let is_mostly_known = |known: usize, all: usize| 4 * (all - known) <= all.max(4);
        let (known, all) = (opcodes + registers, self.len());
        let is_enough = is_mostly_known(opcodes, self.opcodes.len()) && is_mostly_known(known, all) && 2 * known > all;
        let own_opcodes = || description.opcodes().filter(|opcode| !opcode.is_standard()).map(Opcode::name);
        // Among so many targets, an opcode of one that is not described is bound to resemble another's.
        let may_be_typo = COMMON.contains(&description.name()) || !description.is_upstream();
        let is_typo = |name: &&str| may_be_typo && isa::spelling::nearest(name, own_opcodes()).is_some();
        (is_enough && (opcodes > 0 || self.opcodes.iter().all(is_typo))).then_some(known)
    }
}
