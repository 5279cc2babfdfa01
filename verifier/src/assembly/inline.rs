//! Inline asm in final MIR. The function is written again with the instructions that each string holds, and the rules
//! for waits and hazards run on that.

use mir::{MappedText, Span};
use model::diagnostic::{Diagnostic, Reason, Report};
use model::{Function, Instr, Progress, Traits, Value, Waiting};

use super::view;
use super::wording::Wording;

/// It stands for text that cannot be read. The rules take it for no wait.
const UNKNOWN_TEXT: &str = "INLINEASM &unknown, 1";

/// A function's text with its inline asm written as instructions.
pub(crate) struct Expansion {
    pub view: MappedText,
    /// The function in the view.
    pub span: Span,
    /// The strings in the file, in order.
    strings: Vec<Span>,
    /// The first text that cannot be read, as a span of the view, and why.
    unread: Option<(Span, String)>,
}

impl Expansion {
    pub fn of(function: &Function) -> Expansion {
        let (text, whole) = (function.text, function.syntax.span);
        let line_start = |offset: u32| text[..offset as usize].rfind('\n').map_or(0, |newline| newline as u32 + 1);
        let mut copied = line_start(whole.start);
        let span = Span::at(whole.start - copied);
        let mut expansion = Expansion { view: MappedText::default(), span, strings: Vec::new(), unread: None };
        for instr in function.instructions_with(Traits::INLINE_ASM) {
            let own = instr.syntax().span;
            let before = &text[line_start(own.start) as usize..];
            expansion.view.copy(Span { start: copied, end: own.start }, text);
            expansion.add(instr, &before[..before.len() - before.trim_start_matches([' ', '\t']).len()]);
            copied = own.end;
        }
        expansion.view.copy(Span { start: copied, end: whole.end.max(copied) }, text);
        expansion.span.end = expansion.view.text.len() as u32;
        expansion
    }

    fn add(&mut self, instr: Instr, indent: &str) {
        let (function, string) = (instr.function, instr.operand_span(0));
        self.strings.push(string);
        let code = substituted(instr);
        let lines = asm::snippet(&code.text, &function.subtarget);
        for (index, line) in lines.iter().enumerate() {
            if index > 0 {
                self.view.text.extend(["\n", indent]);
            }
            match &line.instruction {
                Ok(it) => view::instruction(&mut self.view, function.isa, it, None, |span| code.origin(span)),
                Err(asm::Unread(reason)) => {
                    let start = self.view.text.len();
                    self.view.write(code.origin(line.span), UNKNOWN_TEXT);
                    self.unread.get_or_insert_with(|| (Span::new(start, self.view.text.len()), reason.clone()));
                }
            }
        }
        // The operands of inline asm with no code only keep the compiler from moving code, and are no accesses.
        if lines.is_empty() {
            self.view.write(string, "KILL");
        }
    }

    /// What the instruction at `offset` in `instr` waits for or is awaited by, with spans in the file.
    /// `expanded` is the model of the view.
    pub fn waiting(&self, expanded: &Function, instr: Instr, offset: u32) -> Option<Waiting> {
        let start = |it: Instr| self.view.origin(it.opcode_span()).start;
        let starts = instr.opcode_span().start..=offset.max(instr.opcode_span().start);
        let mut waiting = expanded.instructions().rfind(|&it| starts.contains(&start(it)))?.waiting()?;
        let (Waiting::For(partners) | Waiting::AwaitedBy(partners)) = &mut waiting;
        for partner in partners {
            *partner = self.view.origin(*partner);
        }
        Some(waiting)
    }

    /// `expanded` is the model of the view. The findings have spans in `text`, which is the file's.
    pub fn check(&self, expanded: &Function, progress: Progress, text: &str) -> Vec<Diagnostic> {
        let mut report = Report::default();
        if let Some((span, reason)) = &self.unread {
            report.skip("this inline asm", || Reason::new(*span, reason.as_str()));
        }
        (expanded.backend.checks.timing)(expanded, progress, &mut report);
        let (mut found, wording) = (report.finish(expanded), Wording::new(expanded, &self.view, text));
        let is_assembly = |span: Span| {
            let next = self.strings.partition_point(|string| string.start <= span.start);
            self.strings[..next].last().is_some_and(|string| string.covers(span))
        };
        for diagnostic in &mut found {
            wording.for_inline_asm(diagnostic, is_assembly);
        }
        // llc does not look into the string, so its cautions hold only between its own instructions.
        let lenient = expanded.rules.without_cautions();
        found.retain(|diagnostic| {
            let mut spans = diagnostic.related.iter().map(|related| related.span).chain([diagnostic.span]);
            lenient.wants(diagnostic) || !spans.any(is_assembly)
        });
        found
    }
}

/// The string as the assembler gets it: without escapes, and with the operands in place of `$0`.
fn substituted(instr: Instr) -> MappedText {
    let (text, mut out) = (instr.function.text, MappedText::default());
    let groups: Vec<_> = instr.asm_groups().map(|(index, _)| index + 1).collect();
    let operand = |number: &str| {
        let operand = instr.operand(*groups.get(number.parse::<usize>().ok()?)?)?;
        Some(match (operand.reg(), operand.value) {
            (Some(reg), _) => asm::spell_register(instr.function.isa.reg_name(reg)),
            (_, Value::Immediate(number)) => number.to_string(),
            _ => "symbol".to_owned(),
        })
    };
    let mut rest = instr.operand_text(0).trim_start_matches('&').trim_matches('"');
    out.write(instr.operand_span(0), "");
    while !rest.is_empty() {
        let digits = |from: usize| rest[from..].bytes().take_while(u8::is_ascii_digit).count();
        let (length, replacement) = match rest.as_bytes() {
            [b'\\', b'\\', ..] | [b'$', b'$', ..] => (2, Some(rest[..1].to_owned())),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                let byte = u8::from_str_radix(&rest[1..3], 16).ok().filter(u8::is_ascii);
                (3, Some(byte.map_or('?', char::from).to_string()))
            }
            [b'$', b'{', ..] => {
                let length = rest.find('}').map_or(rest.len(), |end| end + 1);
                let sign = if rest[..length].ends_with(":n}") { "-" } else { "" };
                // `${:uid}` is a number that makes a label unique.
                (length, Some(operand(&rest[2..2 + digits(2)]).map_or("0".to_owned(), |it| format!("{sign}{it}"))))
            }
            // An operand that the instruction lacks must not pass for a symbol.
            [b'$', b'0'..=b'9', ..] => (1 + digits(1), operand(&rest[1..1 + digits(1)]).or(Some("v[]".to_owned()))),
            _ => (1 + rest.bytes().skip(1).take_while(|byte| !matches!(byte, b'\\' | b'$')).count(), None),
        };
        let origin = Span::of(&rest[..length], text);
        match replacement {
            Some(replacement) => out.write(origin, &replacement),
            None => out.copy(origin, text),
        }
        rest = &rest[length..];
    }
    out
}
