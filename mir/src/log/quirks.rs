//! The parts of a dumped instruction that MIR spells in another way, or that refer to the IR. The rest is MIR.

use crate::Span;
use crate::body::{AnnotationKind, is_name_byte};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// `; a.c:2:3`
    Comment,
    /// `<regmask $a $b and 3 more...>`
    Mask {
        /// `$a $b`
        listed: Span,
        unlisted: usize,
    },
    /// ` [sideeffect] [attdialect]`, after the text of inline asm.
    AsmFlags,
    /// `$1:[reguse:GR32]`, which starts a group of inline asm's operands.
    AsmGroup {
        /// `reguse:GR32`
        words: Span,
        /// How many operands the group has.
        size: usize,
    },
    /// `!12`, `!"name"`, a label's `"name"`, `!DILocation(...)` or `<0x55e1c0>`. A `!DIExpression` is none.
    Metadata {
        /// The word that it is the value of, such as `debug-location` or `!tbaa`. It is empty for an operand.
        keyword: Span,
    },
    /// The `.name` after `%stack.0`.
    StackName,
    /// `%ir.p`, or an IR constant in backquotes.
    IrPointer,
    /// The `%subreg.` before a number that is no sub-register index.
    SubRegPrefix,
    /// `%ir-block.name`
    IrBlock,
    /// `custom "name"`, or a pointer that llc could not name.
    UnreadablePointer,
    /// `@name`, unless it is an intrinsic's.
    Global,
    /// `(tied-def 0)`, which a dump has even where the opcode implies it.
    Tie,
    /// The `(s32)` after a tie. MIR can have only one of them.
    TypeAfterTie,
    /// The label of a CFI directive.
    CfiLabel,
    /// What stands for a CFI directive that llc has no text for.
    UnspeltCfi,
    /// `float +qnan` or `half -snan(0x1)`, which llc prints and cannot read.
    NamedNan,
    /// The symbol of an annotation that another follows with no comma, as it does where there are no operands.
    SymbolBeforeAnnotation,
}

/// The quirks of the instruction at `code`, in text order.
pub fn quirks(text: &str, code: Span) -> impl Iterator<Item = (Span, Quirk)> {
    let mut scanner = Scanner { text: &text[..code.end as usize], start: code.start as usize, at: code.start as usize };
    std::iter::from_fn(move || scanner.next())
}

/// The bytes at which a quirk may start, or text that hides one.
const IS_SUSPECT: [bool; 256] = {
    let (mut table, suspects, mut index) = ([false; 256], b";<[!%`@(\"+-", 0);
    while index < suspects.len() {
        table[suspects[index] as usize] = true;
        index += 1;
    }
    table
};

struct Scanner<'a> {
    /// Up to the end of the instruction.
    text: &'a str,
    start: usize,
    at: usize,
}

impl<'a> Scanner<'a> {
    fn next(&mut self) -> Option<(Span, Quirk)> {
        loop {
            let start = self.at + self.text.as_bytes()[self.at..].iter().position(|&b| IS_SUSPECT[usize::from(b)])?;
            self.at = start + 1;
            if let Some((start, quirk)) = self.quirk_at(start) {
                return Some((Span::new(start, self.at), quirk));
            }
        }
    }

    /// Reads on from the suspect byte at `start`, and gives the quirk that ends there, with its start.
    #[inline]
    fn quirk_at(&mut self, start: usize) -> Option<(usize, Quirk)> {
        let before = &self.text[self.start..start];
        let quirk = match self.text.as_bytes()[start] {
            b'%' if self.eat("stack.") => {
                self.skip_while(|byte| byte.is_ascii_digit());
                let start = self.at;
                self.eat(".").then(|| self.skip_stack_name())?;
                return Some((start, Quirk::StackName));
            }
            b'%' if self.eat("ir.<badref>") => Quirk::UnreadablePointer,
            b'%' if self.eat("ir.") => self.name(Quirk::IrPointer),
            b'%' if self.eat("subreg.") => {
                self.rest().starts_with(|c: char| c.is_ascii_digit()).then_some(Quirk::SubRegPrefix)?
            }
            b'%' if self.eat("ir-block.") => self.name(Quirk::IrBlock),
            b'(' if self.eat("tied-def ") => self.through(')', Quirk::Tie),
            b'(' if before.ends_with(')') => self.through(')', Quirk::TypeAfterTie),
            b'@' if !before.ends_with("intrinsic(") => self.name(Quirk::Global),
            b'`' => self.through('`', Quirk::IrPointer),
            b'"' if before.ends_with("DBG_LABEL ") => {
                // Nothing in the name is escaped.
                self.at += self.rest().rfind('"').map_or(0, |length| length + 1);
                self.metadata(before)
            }
            b'"' => {
                let quirk = self.through('"', Quirk::UnreadablePointer);
                return before.ends_with(" custom ").then(|| (start - "custom ".len(), quirk));
            }
            b';' => {
                self.at = self.text.len();
                Quirk::Comment
            }
            b'+' | b'-' if before.ends_with(' ') => return self.nan(before),
            b'[' => return self.asm_word(before, start),
            b'<' if self.eat("regmask") => self.mask(),
            b'<' if self.eat("unserializable cfi directive>") => Quirk::UnspeltCfi,
            b'<' if self.eat("mcsymbol ") => {
                let quirk = self.through('>', Quirk::CfiLabel);
                if before.ends_with("-instr-symbol ") && starts_annotation(self.rest()) {
                    return Some((start, Quirk::SymbolBeforeAnnotation));
                }
                let opcode = before.trim_end().rsplit(' ').nth(1);
                return (opcode == Some("CFI_INSTRUCTION")).then_some((start, quirk));
            }
            b'<' if self.eat("0x") || self.eat("badref") => self.through('>', self.metadata(before)),
            b'!' => self.node().then(|| self.metadata(before))?,
            _ => return None,
        };
        Some((start, quirk))
    }

    /// Reads what follows a sign.
    fn nan(&mut self, before: &str) -> Option<(usize, Quirk)> {
        if self.eat("nan(") || self.eat("snan(") {
            self.through(')', ());
        } else if !self.eat("qnan") {
            return None;
        }
        let ty = before.trim_end().rfind(' ')? + 1;
        Some((self.start + ty, Quirk::NamedNan))
    }

    /// Reads what follows a `!`, and says whether it is a node.
    fn node(&mut self) -> bool {
        if self.eat("\"") {
            self.through('"', ());
            return true;
        }
        let word = self.skip_while(is_name_byte);
        if !self.rest().starts_with(['(', '{']) {
            return word.starts_with(|c: char| c.is_ascii_digit());
        }
        let mut depth = 0_usize;
        for byte in self.rest().bytes() {
            self.at += 1;
            match byte {
                b'(' | b'{' => depth += 1,
                b')' | b'}' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
        word != "DIExpression"
    }

    fn metadata(&self, before: &'a str) -> Quirk {
        let word = before.strip_suffix(' ').and_then(|before| before.rsplit(' ').next()).unwrap_or(&before[..0]);
        let is_keyword = word.starts_with(|c: char| c == '!' || c.is_ascii_lowercase()) && !word.ends_with(',');
        Quirk::Metadata { keyword: Span::of(if is_keyword { word } else { &before[before.len()..] }, self.text) }
    }

    fn mask(&mut self) -> Quirk {
        let contents = self.skip_while(|byte| byte != b'>');
        self.eat(">");
        let (listed, more) = contents.split_once(" and ").unwrap_or((contents, ""));
        let unlisted = super::dump::number_at(more).unwrap_or(0);
        Quirk::Mask { listed: Span::of(listed.trim(), self.text), unlisted }
    }

    fn asm_word(&mut self, before: &str, bracket: usize) -> Option<(usize, Quirk)> {
        let words = Span::of(self.skip_while(|byte| byte != b']'), self.text);
        self.eat("]");
        if before.ends_with(' ') {
            while self.eat(" [") {
                self.through(']', ());
            }
            return Some((bracket - 1, Quirk::AsmFlags));
        }
        let before = before.strip_suffix(':')?.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('$')?;
        Some((self.start + before.len(), Quirk::AsmGroup { words, size: group_size(self.rest()) }))
    }

    /// The name of an `alloca` is not quoted, whatever it holds.
    fn skip_stack_name(&mut self) {
        let start = self.at;
        let name = self.skip_while(|byte| !b",);".contains(&byte));
        let ends = [" + ", " - ", " :: "].into_iter().filter_map(|end| name.find(end));
        self.at = start + ends.min().unwrap_or(name.len());
    }

    fn name(&mut self, quirk: Quirk) -> Quirk {
        if self.eat("\"") {
            return self.through('"', quirk);
        }
        self.skip_while(is_name_byte);
        quirk
    }

    fn through<T>(&mut self, last: char, value: T) -> T {
        self.at = self.rest().find(last).map_or(self.text.len(), |length| self.at + length + 1);
        value
    }

    fn skip_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let skipped = &rest[..rest.bytes().take_while(|&byte| accept(byte)).count()];
        self.at += skipped.len();
        skipped
    }

    #[inline]
    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.text.as_bytes()[self.at..].starts_with(prefix.as_bytes());
        self.at += if is_there { prefix.len() } else { 0 };
        is_there
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }
}

/// Whether `rest`, the text after a value, goes on with an annotation and no comma.
pub fn starts_annotation(rest: &str) -> bool {
    rest.strip_prefix(' ').is_some_and(|rest| AnnotationKind::KEYWORDS.iter().any(|(word, _)| rest.starts_with(word)))
}

/// A dump does not show a group's size, so it is counted in `rest`, the text after the group's word.
fn group_size(rest: &str) -> usize {
    const ANNOTATIONS: [&str; 6] = ["debug-", "pcsections", "mmra", "pre-instr", "post-instr", "heap-alloc"];
    let (mut all, mut explicit) = (0, 0);
    for operand in rest.split(", ").skip(1).filter(|operand| !operand.starts_with("%ir-block.")) {
        if operand.starts_with('$') && operand.contains(":[") {
            return all;
        }
        if operand.starts_with(['!', '<']) || ANNOTATIONS.iter().any(|keyword| operand.starts_with(keyword)) {
            break;
        }
        all += 1;
        if !operand.starts_with("implicit") {
            explicit += 1;
        }
        if operand.contains(" :: ") {
            break;
        }
    }
    // Implicit registers may be in the last group or follow it, and llc takes either.
    explicit.max(all.min(1))
}
