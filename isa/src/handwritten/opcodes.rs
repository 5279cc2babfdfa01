//! Families of opcodes, and the groups of operands that they share.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::Vocabulary;
use super::machine::Registers;
use super::source::{Fields, Result, Text, Value};
use super::template::{self, Bindings, Budget};
use super::{Constraints, make_room};
use crate::facts::{self, Facts};
use crate::{Choice, Condition, Constraint, OpcodeFlags, SlotKind};

const MAX_OPCODES: usize = 50_000;
const MAX_OPERANDS: usize = 64;
const MAX_GROUP_DEPTH: usize = 8;

const KEYS: &[&str] =
    &["name", "for", "results", "operands", "flags", "implicit-uses", "implicit-defs", "tied", "early-clobber"];

#[derive(Clone, Copy)]
enum Flag {
    Plain(OpcodeFlags),
    /// Its position in [`Facts::call_frame_opcodes`].
    CallFrame(usize),
}

const FLAGS: [(&str, Flag); 13] = [
    ("terminator", Flag::Plain(OpcodeFlags::TERMINATOR)),
    ("branch", Flag::Plain(OpcodeFlags::BRANCH.union(OpcodeFlags::TERMINATOR))),
    (
        "indirect-branch",
        Flag::Plain(OpcodeFlags::INDIRECT_BRANCH.union(OpcodeFlags::BRANCH).union(OpcodeFlags::TERMINATOR)),
    ),
    ("return", Flag::Plain(OpcodeFlags::RETURN.union(OpcodeFlags::TERMINATOR))),
    ("barrier", Flag::Plain(OpcodeFlags::BARRIER)),
    ("call", Flag::Plain(OpcodeFlags::CALL)),
    ("loads", Flag::Plain(OpcodeFlags::MAY_LOAD)),
    ("stores", Flag::Plain(OpcodeFlags::MAY_STORE)),
    ("side-effects", Flag::Plain(OpcodeFlags::UNMODELED_SIDE_EFFECTS)),
    ("convergent", Flag::Plain(OpcodeFlags::CONVERGENT)),
    ("variadic", Flag::Plain(OpcodeFlags::VARIADIC)),
    ("call-frame-setup", Flag::CallFrame(0)),
    ("call-frame-destroy", Flag::CallFrame(1)),
];

struct Reader<'a> {
    registers: &'a Registers,
    vocabulary: Vocabulary<'a>,
    groups: FxHashMap<&'a str, Value<'a>>,
    budget: &'a Budget,
    /// The opcodes that set up and destroy a call frame, each with the flag that says so.
    call_frame: [Option<(u32, Text<'a>)>; 2],
}

struct Operand<'a> {
    name: String,
    constraint: Arc<Constraint>,
    written: Text<'a>,
}

pub(super) fn read<'a>(
    root: Fields<'a>,
    registers: &'a Registers,
    vocabulary: Vocabulary<'a>,
    budget: &'a Budget,
    facts: &mut Facts,
) -> Result<Constraints> {
    let groups = root.entries("groups")?.into_iter().map(|(name, operands)| (name.text, operands)).collect();
    let mut reader = Reader { registers, vocabulary, groups, budget, call_frame: [None; 2] };
    let standard_count = facts.opcodes.len();
    let mut numbers: FxHashMap<_, _> = facts.opcodes.iter().map(|opcode| opcode.name.clone()).zip(0..).collect();
    let mut constraints = vec![Vec::new(); standard_count];

    for family in root.items("opcodes") {
        let family = family.fields(KEYS)?;
        let names = family.require("name")?;
        let mut rows = if family.get("for").is_some() { Vec::new() } else { vec![Vec::new()] };
        for table in family.items("for") {
            rows.extend(template::combinations(table, budget)?);
        }
        if rows.is_empty() || names.items().next().is_none() {
            return Err(names.fault("this family has no opcodes, as its `name` or its `for` is empty"));
        }
        for bindings in &rows {
            template::for_each(names.items(), bindings, budget, |name| {
                let number = facts.opcodes.len();
                make_room(number - standard_count, MAX_OPCODES, "opcodes", name)?;
                if let Some(other) = numbers.insert(name.name()?.to_owned(), number) {
                    let how = if other < standard_count { "by LLVM for every target" } else { "twice" };
                    return Err(name.fault(format!("the opcode `{}` is defined {how}", name.text)));
                }
                let (opcode, operands) = reader.opcode(name, number as u32, family, bindings)?;
                facts.opcodes.push(opcode);
                constraints.push(operands.into_iter().map(|operand| operand.constraint).collect());
                Ok(())
            })?;
        }
    }
    facts.call_frame_opcodes = match reader.call_frame {
        [Some((setup, _)), Some((destroy, _))] if setup != destroy => Some((setup, destroy)),
        [None, None] => None,
        [_, Some((_, flag))] | [Some((_, flag)), _] => {
            return Err(
                flag.fault("call frames need one `call-frame-setup` opcode and one `call-frame-destroy` opcode")
            );
        }
    };
    Ok(constraints)
}

impl<'a> Reader<'a> {
    fn opcode(
        &mut self,
        name: Text,
        number: u32,
        family: Fields<'a>,
        bindings: &Bindings,
    ) -> Result<(facts::Opcode, Vec<Operand<'a>>)> {
        let mut operands = Vec::new();
        self.operands(family.items("results"), bindings, 0, &mut operands)?;
        let result_count = operands.len();
        self.operands(family.items("operands"), bindings, 0, &mut operands)?;
        for (index, operand) in operands.iter().enumerate() {
            self.check_conditions(operand, &operands, name.text)?;
            if index < result_count && !choices(&operand.constraint).all(Choice::is_register) {
                return Err(operand.written.fault(format!("`{}` is a result, so it must be a register", operand.name)));
            }
        }

        let mut slots: Vec<_> = operands.iter().map(slot).collect();
        let (results, sources) = operands.split_at(result_count);
        let mut tied = FxHashSet::default();
        for (source, result) in family.entries("tied")? {
            let result = result.text()?;
            let to = position(result, "result", results)?;
            if !tied.insert(to) {
                return Err(result.fault("another operand is tied to this result"));
            }
            slots[result_count + position(source, "operand", sources)?].tied_to = Some(to as u16);
        }
        for result in family.items("early-clobber") {
            let result = result.text()?;
            self.budget.spend(1, result)?;
            slots[position(result, "result", results)?].early_clobber = true;
        }
        let opcode = facts::Opcode {
            name: name.text.to_owned(),
            flags: self.flags(family, number)?.bits(),
            def_count: result_count as u16,
            slots,
            implicit_uses: self.registers.list(family.items("implicit-uses"), bindings, self.budget)?,
            implicit_defs: self.registers.list(family.items("implicit-defs"), bindings, self.budget)?,
            ..facts::Opcode::default()
        };
        Ok((opcode, operands))
    }

    fn flags(&mut self, family: Fields<'a>, opcode: u32) -> Result<OpcodeFlags> {
        let mut flags = OpcodeFlags::empty();
        for written in family.items("flags") {
            let written = written.text()?;
            self.budget.spend(1, written)?;
            match written.among("flag", &FLAGS)? {
                Flag::Plain(plain) => flags |= plain,
                Flag::CallFrame(end) if self.call_frame[end].is_none() => {
                    self.call_frame[end] = Some((opcode, written))
                }
                Flag::CallFrame(_) => return Err(written.fault(format!("only one opcode can be `{}`", written.text))),
            }
        }
        Ok(flags)
    }

    /// Adds the operands that `items` stand for: each is `name: constraint` or `@group`.
    fn operands(
        &self,
        items: impl Iterator<Item = Value<'a>>,
        bindings: &Bindings,
        depth: usize,
        operands: &mut Vec<Operand<'a>>,
    ) -> Result {
        for item in items {
            let written = item.text()?;
            if let Some(group) = written.text.strip_prefix('@').map(|group| written.part(group)) {
                if depth == MAX_GROUP_DEPTH {
                    return Err(
                        group.fault(format!("groups nest more than {depth} deep; does this one include itself?"))
                    );
                }
                for name in template::expand(group, bindings, self.budget)? {
                    let unknown = || group.becomes(&name).unknown("group", self.groups.keys().copied());
                    let members = self.groups.get(&name[..]).ok_or_else(unknown)?;
                    self.operands(members.items(), bindings, depth + 1, operands)?;
                }
                continue;
            }
            let (names, constraint) =
                written.split_once(":").ok_or_else(|| written.fault("expected `name: constraint` or `@group`"))?;
            // White space expands to no items, but it is read again for each opcode, so length is charged too.
            self.budget.spend(written.text.len() / 64, written)?;
            let constraint = self.vocabulary.constraint(constraint, bindings)?;
            for name in template::expand(names, bindings, self.budget)? {
                make_room(operands.len(), MAX_OPERANDS, "operands in an opcode", names)?;
                if operands.iter().any(|other| other.name == name) {
                    return Err(names.fault(format!("the opcode already has an operand `{name}`")));
                }
                names.becomes(&name).name()?;
                operands.push(Operand { name, constraint: constraint.clone(), written });
            }
        }
        Ok(())
    }

    /// An operand may depend only on one that depends on nothing, so that no chain of them can be a cycle.
    fn check_conditions(&self, operand: &Operand, all: &[Operand], opcode: &str) -> Result {
        for condition in operand.constraint.cases.iter().flat_map(|case| &case.conditions) {
            self.budget.spend(1, operand.written)?;
            let Condition::Operand(subject, _) = condition else { continue };
            let problem = match all.iter().find(|other| other.name == **subject) {
                None => {
                    let unknown = operand.written.becomes(subject).unknown("operand", all.iter().map(|o| &o.name[..]));
                    format!("an {}", unknown.message)
                }
                Some(other) if other.constraint.fixed().is_none() => format!("`{subject}`, which has cases itself"),
                Some(_) => continue,
            };
            return Err(operand.written.fault(format!("in {opcode}, `{}` depends on {problem}", operand.name)));
        }
        Ok(())
    }
}

fn position(name: Text, what: &str, operands: &[Operand]) -> Result<usize> {
    let names = || operands.iter().map(|operand| &operand.name[..]);
    names().position(|other| other == name.text).ok_or_else(|| name.unknown(what, names()))
}

fn choices(constraint: &Constraint) -> impl Iterator<Item = &Choice> + Clone {
    constraint.cases.iter().flat_map(|case| &case.choices)
}

/// As much of the constraint as LLVM's own tables could say.
fn slot(operand: &Operand) -> facts::Slot {
    let choices = choices(&operand.constraint);
    let kind = if choices.clone().all(Choice::is_register) {
        SlotKind::Register
    } else if choices.clone().all(Choice::is_immediate) {
        SlotKind::Immediate
    } else {
        SlotKind::Unknown
    };
    let mut classes = choices.filter_map(|choice| match choice {
        Choice::Class(class, _) => Some(Some(class.0)),
        Choice::Register | Choice::Anything => Some(None),
        _ => None,
    });
    let class = classes.next().filter(|&first| classes.all(|other| other == first)).flatten();
    facts::Slot {
        name: Some(operand.name.clone()),
        kind: kind.number(),
        raw_class: class,
        classes: vec![class],
        ..facts::Slot::default()
    }
}
