//! Any target that is described by hand: the constraints on its operands.

use isa::{Choice, Condition, Constraint, Key, Opcode, Reg};
use mir::body::OperandKind;
use model::diagnostic::Report;
use model::{Backend, Checks, Function, Glossary, Instr, Operand, Value, rule};

use super::recorded;
use crate::rules::classes::OPERAND_REGISTER_CLASS;
use crate::rules::operands::OPERAND_KIND;

rule! {
    /// An immediate is not among the values that a hand-written description allows for its slot.
    static OPERAND_VALUE: Error "operand-value" with "--target-file=isa/examples/hsail.toml -mtriple=hsail64"
    bad "$s0 = ADD_F32 2, 0, $s1, $s2, 0"
    good "$s0 = ADD_F32 1, 0, $s1, $s2, 0"
}

pub(super) static BACKEND: Backend = Backend {
    glossary: &Described,
    checks: Checks { errors: check_instructions, rules: &[&[&OPERAND_VALUE]], ..Checks::NONE },
    ..recorded::BACKEND
};

struct Described;

impl Glossary for Described {
    fn explain_immediate(&self, _: &Function, opcode: Opcode, slot: usize, value: i64) -> Option<String> {
        opcode.constraints().nth(slot)?.fixed()?.iter().find_map(|choice| match choice {
            Choice::Named(name, named) if *named == value => Some(name.to_string()),
            _ => None,
        })
    }

    fn encoding(&self, _: &Function, _: Reg) -> Option<u16> {
        None
    }
}

fn check_instructions(function: &Function, report: &mut Report) {
    for instr in function.instructions() {
        for (index, constraint) in instr.opcode().constraints().enumerate().take(instr.operands().len()) {
            check_operand(instr, index, constraint, report);
        }
    }
}

fn check_operand(instr: Instr, index: usize, constraint: &Constraint, report: &mut Report) {
    let (function, operand) = (instr.function, &instr.operands()[index]);
    let is_generic = operand.vreg().is_some() && function.class_of(operand).is_none();
    if is_generic && instr.opcode().slot(index).is_some_and(|slot| slot.raw_class().is_some()) {
        // The rule for generic registers reports this.
        return;
    }
    // A case whose conditions cannot be decided may be the one that applies, so what it accepts is no error.
    let mut choices: Vec<Choice> = Vec::new();
    for case in constraint.cases() {
        let answers = || case.conditions.iter().map(|condition| holds(condition, instr));
        if answers().any(|answer| answer == Some(false)) {
            continue;
        }
        if case.choices.iter().any(|choice| accepts(choice, operand, function)) {
            return;
        }
        let earlier = choices.len();
        for choice in &case.choices {
            if !choices[..earlier].contains(choice) {
                choices.push(choice.clone());
            }
        }
        if answers().all(|answer| answer.is_some()) {
            break;
        }
    }

    let (written, class) = (instr.operand_text(index), function.class_of(operand));
    let takes_class = choices.iter().any(|choice| matches!(choice, Choice::Class(..)));
    let (rule, found) = match (operand.value, class) {
        (_, Some(class)) if takes_class => {
            (&OPERAND_REGISTER_CLASS, format!("`{written}` is {}", function.describe_class(class)))
        }
        (Value::Immediate(value), _) if choices.iter().any(Choice::is_immediate) => {
            (&OPERAND_VALUE, format!("this is {value}"))
        }
        (Value::Physical(Reg::NONE), _) => (&OPERAND_KIND, "this is `$noreg`".to_owned()),
        (Value::Virtual(_), None) if takes_class => (&OPERAND_REGISTER_CLASS, format!("`{written}` has no class")),
        _ => (&OPERAND_KIND, format!("this is {}", operand.describe())),
    };
    let (slot, wanted, context) = (instr.slot_name(index), Choice::describe_all(&choices), context(constraint, instr));
    let message = format!("{context}{slot} needs {wanted}, but {found}");
    // No llc reads this target, so the headline is our own. The rules that all targets share may add llc's.
    report.operand(rule, instr, index, "Operand does not meet its constraint", message);
}

/// `None` if the triple is a guess, or the deciding operand is itself at fault or no plain immediate.
fn holds(condition: &Condition, instr: Instr) -> Option<bool> {
    match condition {
        Condition::Triple(triples) => known_triple(instr.function).map(|known| triples.iter().any(|t| **t == *known)),
        Condition::Operand(name, values) => {
            deciding_value(instr, name).map(|(value, _)| values.iter().any(|choice| choice.allows(value)))
        }
    }
}

fn known_triple(function: &Function) -> Option<&'static str> {
    function.triple_is_known.then(|| function.subtarget.described_triple())
}

/// The immediate in the operand called `name`, and the choice that allows it.
fn deciding_value(instr: Instr, name: &str) -> Option<(i64, &'static Choice)> {
    let index = instr.opcode().slot_named(Key::new(name))?;
    let value = instr.operand(index)?.immediate()?;
    let choices = instr.opcode().constraints().nth(index)?.fixed()?;
    Some((value, choices.iter().find(|choice| choice.allows(value))?))
}

/// What decided among the cases: "with segment 3 (group), ".
fn context(constraint: &Constraint, instr: Instr) -> String {
    let mut facts: Vec<String> = Vec::new();
    for case in constraint.cases() {
        for condition in &case.conditions {
            let fact = match condition {
                Condition::Triple(_) => known_triple(instr.function).map(|triple| format!("the triple {triple}")),
                Condition::Operand(name, _) => deciding_value(instr, name).map(|decided| match decided {
                    (_, named @ Choice::Named(..)) => format!("{name} {named}"),
                    (value, _) => format!("{name} {value}"),
                }),
            };
            facts.extend(fact.filter(|fact| !facts.contains(fact)));
        }
        if case.conditions.iter().all(|condition| holds(condition, instr) == Some(true)) {
            break;
        }
    }
    if facts.is_empty() { String::new() } else { format!("with {}, ", facts.join(" and ")) }
}

fn accepts(choice: &Choice, operand: &Operand, function: &Function) -> bool {
    use OperandKind::*;
    match (choice, operand.value) {
        (Choice::Anything, _) => true,
        (_, Value::Immediate(value)) => choice.allows(value),
        (&Choice::Class(class, _), Value::Physical(reg)) => function.isa.class_contains(class, reg),
        (&Choice::Class(class, _), Value::Virtual(vreg)) => {
            function.vreg(vreg).class().is_some_and(|own| function.isa.is_subclass(own, class))
        }
        (Choice::Register, value) => operand.is_register() && value != Value::Physical(Reg::NONE),
        (Choice::NoRegister, value) => value == Value::Physical(Reg::NONE),
        (Choice::Immediate, _) => matches!(operand.kind(), TypedInteger { .. } | Float { .. }),
        (Choice::Symbol, _) => matches!(
            operand.kind(),
            Global | ExternalSymbol | McSymbol | BlockAddress | Constant(_) | JumpTable(_) | TargetIndex
        ),
        (Choice::Stack, _) => operand.is_frame_index(),
        (Choice::Block, _) => operand.block().is_some(),
        (Choice::Class(..) | Choice::Range(_) | Choice::Named(..), _) => false,
    }
}
