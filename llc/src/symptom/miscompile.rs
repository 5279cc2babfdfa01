//! Tells one difference between llc's input and its output from another.

use compare::{Comparison, Effort, Verdict};
use mir::Span;
use model::diagnostic::{Diagnostic, Severity};
use model::{Instr, Operand};
use verifier::File;

#[derive(Debug)]
pub struct Miscompile {
    /// Never empty.
    differences: Vec<Difference>,
}

#[derive(Debug)]
struct Difference {
    kind: Kind,
    /// The counterexample, and what the instruction to blame does wrong.
    sentences: Vec<String>,
    /// That instruction, as llc wrote it.
    instruction: Option<String>,
}

/// What a reduction must keep of a difference.
#[derive(Debug, PartialEq, Eq)]
struct Kind {
    function: String,
    rule: &'static str,
    opcode: &'static str,
    /// Nothing reads the instruction's result, so it hardly matters where it stands.
    is_unused: bool,
}

impl Miscompile {
    /// How llc's `output` differs from its `input`, or else what is known of the two.
    pub fn of(input: &File, output: &File) -> Result<Miscompile, String> {
        let comparison = Comparison::of(input, output, None, Effort::ProofAndRuns);
        let errors = comparison.diagnostics.iter().filter(|found| found.severity() == Severity::Error);
        // An output that we cannot read also counts as `differs`, but shows nothing about the pass.
        let is_of_behaviour = |found: &&Diagnostic| compare::RULES.iter().any(|rule| rule.name == found.rule.name);
        let is_of_timing = |found: &&Diagnostic| found.rule.severity == Severity::Warning;
        let errors = errors.filter(|found| is_of_behaviour(found) || is_of_timing(found));
        let differences: Vec<_> = errors.map(|found| Difference::new(found, input, output)).collect();
        if !differences.is_empty() {
            return Ok(Miscompile { differences });
        }
        let reason = comparison.diagnostics.first().map(|found| format!(": {}", found.message)).unwrap_or_default();
        Err(match comparison.verdict() {
            Verdict::Differs => format!("llc's output cannot be read{reason}"),
            verdict => format!("the verdict on llc's output is `{verdict}`{reason}"),
        })
    }

    /// Keeps only the differences that are like the first one of `other`. `None` if there is none.
    pub fn like(mut self, other: &Miscompile) -> Option<Miscompile> {
        self.differences.retain(|difference| difference.kind == other.differences[0].kind);
        (!self.differences.is_empty()).then_some(self)
    }

    pub fn description(&self) -> Vec<String> {
        let Difference { kind, sentences, instruction } = &self.differences[0];
        let mut lines = vec![format!("llc miscompiles `{}`:", kind.function)];
        lines.extend(sentences.iter().map(|sentence| format!("  {sentence}")));
        if let Some(instruction) = instruction {
            lines.extend([
                "It first goes wrong at this instruction of llc's output:".to_owned(),
                format!("  {instruction}"),
            ]);
        }
        lines
    }
}

impl Difference {
    fn new(found: &Diagnostic, input: &File, output: &File) -> Difference {
        let blamed =
            with_instruction(output, found.span, |instr| (instr.syntax().span, instr.name(), is_unused(instr)));
        let (span, opcode, is_unused) = blamed.unwrap_or((Span::at(0), "", false));
        let details = found.related.iter().filter(|related| span.covers(related.span)).map(|it| it.message.clone());
        let sentences = [found.message.to_string()].into_iter().chain(details);
        Difference {
            kind: Kind {
                function: found.function.clone().unwrap_or_default(),
                rule: found.rule.name,
                opcode,
                is_unused,
            },
            sentences: sentences.map(|sentence| without_lines(&sentence, input, output)).collect(),
            instruction: blamed.map(|_| output.text[span].to_owned()),
        }
    }
}

/// Reads the first instruction that overlaps `span`.
fn with_instruction<T>(file: &File, span: Span, read: impl FnOnce(Instr) -> T) -> Option<T> {
    let overlaps = |other: Span| other.start <= span.end && span.start <= other.end;
    let function = *file.outline.functions.iter().find(|&&function| overlaps(function))?;
    file.with_function(function, |function| function.instructions().find(|it| overlaps(it.syntax().span)).map(read))
}

fn is_unused(instr: Instr) -> bool {
    let results: Vec<_> =
        instr.operands().iter().filter(|operand| operand.is_def()).filter_map(Operand::vreg).collect();
    let mut reads = instr.function.instructions().flat_map(Instr::operands).filter(|operand| operand.is_use());
    !results.is_empty() && !reads.any(|operand| operand.vreg().is_some_and(|vreg| results.contains(&vreg)))
}

/// Names instructions in place of their lines. The sentence is to stand in a test, where lines move and llc's output
/// is not at hand.
fn without_lines(sentence: &str, input: &File, output: &File) -> String {
    let mut parts = sentence.split(" line ");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|character: char| character.is_ascii_digit());
        let file = if rest.starts_with(" of the old version") { input } else { output };
        let number = part[..part.len() - rest.len()].parse::<usize>().ok();
        let line = number.and_then(|number| file.text.lines().nth(number.checked_sub(1)?));
        match line.and_then(|line| with_instruction(file, Span::of(line, file.text), |instr| instr.name())) {
            Some(_) if kept.ends_with(" on") => kept = format!("{}{rest}", kept.trim_end_matches(" on")),
            Some(opcode) => kept += &format!(" the `{opcode}`{rest}"),
            None => kept += &format!(" line {part}"),
        }
    }
    kept.replace("that line", "that instruction")
}
