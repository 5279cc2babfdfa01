//! Findings on assembly that was written as MIR, in the words and places of the assembly.

use std::cell::OnceCell;

use mir::{MappedText, Span};
use model::diagnostic::{Diagnostic, Fix};
use model::{Function, Instr};
use rustc_hash::FxHashMap;

use crate::backend::amdgpu;

pub(crate) struct Wording<'a> {
    function: &'a Function<'a>,
    view: &'a MappedText,
    source: &'a str,
    /// How the source first writes each opcode.
    mnemonics: OnceCell<FxHashMap<&'static str, &'a str>>,
}

impl<'a> Wording<'a> {
    pub fn new(function: &'a Function<'a>, view: &'a MappedText, source: &'a str) -> Wording<'a> {
        Wording { function, view, source, mnemonics: OnceCell::new() }
    }

    /// For a file of assembly.
    pub fn for_file(&self, diagnostic: &mut Diagnostic) {
        diagnostic.message = self.translate(&diagnostic.message, true).into();
        for related in &mut diagnostic.related {
            related.message = self.translate(&related.message, true);
        }
        let fixes = std::mem::take(&mut diagnostic.fixes).into_iter().filter_map(|fix| {
            let site = self.site(&fix)?;
            // Nothing may come between the program counter and the distance that is added to it.
            if site.preceding().take(3).any(|earlier| earlier.name().starts_with("S_GETPC")) {
                return None;
            }
            let start = self.view.origin(site.opcode_span()).start;
            let before = &self.source[..start as usize];
            let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
            let newline = if self.source[start as usize..].split('\n').next()?.ends_with('\r') { "\r\n" } else { "\n" };
            self.in_assembly(&fix, start, &format!("{newline}{indent}"))
        });
        diagnostic.fixes = fixes.collect();
        self.place(diagnostic);
    }

    /// For MIR in which only the text at `is_assembly` was assembly.
    pub fn for_inline_asm(&self, diagnostic: &mut Diagnostic, is_assembly: impl Fn(Span) -> bool) {
        diagnostic.message = self.translate(&diagnostic.message, false).into();
        let fixes = std::mem::take(&mut diagnostic.fixes).into_iter().filter_map(|mut fix| {
            let mnemonic = self.view.origin(self.site(&fix)?.opcode_span());
            if is_assembly(mnemonic) {
                // A string without quotes cannot take another line.
                let is_quoted = self.source[..mnemonic.start as usize].rsplit('&').next()?.starts_with('"');
                return self.in_assembly(&fix, mnemonic.start, "\\0A").filter(|_| is_quoted);
            }
            fix.edits[0].span = self.view.origin(fix.edits[0].span);
            Some(fix)
        });
        diagnostic.fixes = fixes.collect();
        self.place(diagnostic);
    }

    fn place(&self, diagnostic: &mut Diagnostic) {
        diagnostic.span = self.view.origin(diagnostic.span);
        for related in &mut diagnostic.related {
            related.span = self.view.origin(related.span);
        }
    }

    /// The instruction before which a fix inserts its lines.
    fn site(&self, fix: &Fix) -> Option<Instr<'a>> {
        let (start, instructions) = (fix.edits.first()?.span.start, &self.function.syntax.body.instructions);
        self.function.instructions().nth(instructions.binary_search_by_key(&start, |it| it.span.start).ok()?)
    }

    fn in_assembly(&self, fix: &Fix, start: u32, separator: &str) -> Option<Fix> {
        let lines = fix.edits.first()?.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines = lines.map(|line| self.assemble(line)).collect::<Option<Vec<_>>>()?;
        let text: String = lines.iter().flat_map(|line| [line.as_str(), separator]).collect();
        Some(Fix::offered(amdgpu::title_of_insertion(&lines), Span::at(start), text))
    }

    /// One of the waits and nops that the rules offer.
    fn assemble(&self, line: &str) -> Option<String> {
        let function = self.function;
        if let Some((name, operand)) = line.split_once(' ')
            && let Some(opcode) = function.isa.opcode_named(name).filter(|opcode| opcode.slot_count() == 1)
        {
            let named = || function.backend.notation.mnemonic(function, opcode, operand).ok();
            return Some(asm::spell_wait(name, operand.parse().ok().or_else(named)?, amdgpu::generation(function)));
        }
        let (result, rest) = line.split_once(" = ").unwrap_or(("", line));
        let mut words = rest.split([' ', ',']).take_while(|&word| word != "implicit");
        let mnemonic = words.next()?.trim_end_matches("_e32").to_ascii_lowercase();
        let operands = [result].into_iter().chain(words).filter(|&word| !word.is_empty() && word != "undef");
        let operands: Vec<_> = operands.map(|word| asm::spell_register(word.trim_start_matches('$'))).collect();
        Some(format!("{mnemonic} {}", operands.join(", ")).trim_end().to_owned())
    }

    /// Opcodes get their mnemonics, and if `is_all_assembly`, registers and MIR's own words change too.
    fn translate(&self, message: &str, is_all_assembly: bool) -> String {
        let mnemonics = self.mnemonics.get_or_init(|| {
            let written = |instr: Instr| (instr.name(), &self.source[self.view.origin(instr.opcode_span())]);
            self.function.instructions().rev().map(written).collect()
        });
        let is_word_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
        let message = if is_all_assembly {
            &message.replace("`implicit-def $", "`$").replace("`implicit $", "`$")
        } else {
            message
        };
        let mut translated = String::new();
        for piece in message.split_inclusive(|c| !is_word_part(c)) {
            let word = piece.trim_end_matches(|c| !is_word_part(c));
            match (mnemonics.get(word), word.strip_prefix('$')) {
                (Some(mnemonic), _) => translated += mnemonic,
                (_, Some(register)) if is_all_assembly => translated += &asm::spell_register(register),
                _ if is_all_assembly && (word.starts_with("S_") || word.starts_with("V_")) => {
                    translated += &word.to_ascii_lowercase()
                }
                _ => translated += word,
            }
            translated += &piece[word.len()..];
        }
        translated
    }
}
