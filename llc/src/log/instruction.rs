//! One dumped instruction, written out as MIR.

use isa::Description;
use mir::Span;
use mir::log::{Quirk, quirks, starts_annotation};
use model::{AsmFlags, AsmGroup, AsmKind};

use super::ir::split_at_name;
use super::writer::Writer;

pub(super) const ASM_CLASSES: &str =
    "the release, by which the classes of inline asm are numbered (name it with --llvm)";
/// Stands in for metadata that is not known. No module defines a node of this number.
const UNKNOWN_NODE: &str = "!999999999";
const DEBUG_INFORMATION: &str = "debug information";

/// What becomes of a quirk.
enum Change {
    Keep,
    /// The text is left out.
    Drop(Span),
    /// The text is left out with the comma that parts it from its neighbours.
    DropOperand(Span),
    Replace(String),
}

impl<'a> Writer<'a> {
    pub(super) fn instruction(&mut self, indent: &str, code: Span) {
        if self.for_llc.is_some() && self.log[code].starts_with("DBG_") {
            return self.lose(DEBUG_INFORMATION);
        }
        self.out.text.push_str(indent);
        let mut rest = code;
        for (span, quirk) in quirks(self.log, code) {
            let (gone, text) = match self.change(span, quirk, code) {
                Change::Keep => continue,
                Change::Drop(gone) => (gone, None),
                Change::DropOperand(gone) => (with_comma(self.log, gone, rest), None),
                Change::Replace(text) => (span, Some(text)),
            };
            self.out.copy(Span { end: gone.start.max(rest.start), ..rest }, self.log);
            if let Some(text) = text {
                self.out.write(gone, &text);
            }
            rest.start = gone.end.clamp(rest.start, rest.end);
        }
        self.out.copy(rest, self.log);
    }

    fn change(&mut self, span: Span, quirk: Quirk, code: Span) -> Change {
        let (text, is_for_llc) = (&self.log[span], self.for_llc.is_some());
        match quirk {
            Quirk::Comment | Quirk::StackName | Quirk::TypeAfterTie | Quirk::CfiLabel | Quirk::SubRegPrefix => {
                Change::Drop(span)
            }
            Quirk::Mask { listed, unlisted } => match self.mask(text, &self.log[listed], unlisted) {
                Some(mask) => Change::Replace(mask),
                None => {
                    self.lose("the register masks that the dump shows only in part");
                    Change::DropOperand(span)
                }
            },
            Quirk::UnspeltCfi => {
                self.lose("the CFI directives that llc does not print, which do nothing here");
                Change::Replace("escape 0x00".to_owned())
            }
            Quirk::AsmFlags => {
                let flags = AsmFlags::KEYWORDS.iter().filter(|(keyword, _)| text.contains(&format!("[{keyword}]")));
                Change::Replace(format!(", {}", flags.map(|(_, flag)| flag.bits()).sum::<i64>()))
            }
            Quirk::AsmGroup { words, size } => {
                // Classes are numbered anew in each release, and llc's verifier does not look at them.
                let isa = if is_for_llc { self.descriptions.first().copied() } else { None };
                if self.log[words].starts_with("reg") {
                    self.lose(ASM_CLASSES);
                }
                asm_group(&self.log[words], size, isa).map_or(Change::Keep, |it| Change::Replace(it.0.to_string()))
            }
            Quirk::NamedNan => nan_as_bits(text).map_or(Change::Keep, Change::Replace),
            Quirk::SymbolBeforeAnnotation => Change::Replace(format!("{text},")),
            Quirk::Metadata { .. } if !is_for_llc => {
                let comma = if starts_annotation(&self.log[span.end as usize..]) { "," } else { "" };
                let node = self.known().and_then(|known| known.nodes.get(text)).map_or(UNKNOWN_NODE, String::as_str);
                Change::Replace(format!("{node}{comma}"))
            }
            Quirk::Metadata { keyword } => {
                self.lose(if &self.log[keyword] == "debug-location" { DEBUG_INFORMATION } else { "metadata" });
                Change::DropOperand(keyword.to(span))
            }
            Quirk::IrPointer if !is_for_llc || (text.starts_with('`') && !text.contains(['@', '%'])) => Change::Keep,
            Quirk::IrPointer | Quirk::UnreadablePointer => {
                self.lose("the IR values that memory operands point to");
                Change::Replace("unknown-address".to_owned())
            }
            Quirk::Global if is_for_llc => self.global(text),
            Quirk::IrBlock if is_for_llc => self.ir_block(text),
            Quirk::Tie if is_for_llc && is_implied(&self.log[Span { end: span.start, ..code }]) => Change::Drop(span),
            _ => Change::Keep,
        }
    }

    fn global(&mut self, text: &str) -> Change {
        let written = split_at_name(text).map_or("", |(_, name, _)| name);
        // Numbered globals must be declared in sequence, so an unnamed global is given a name.
        let renamed = written.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("unnamed.{written}"));
        let name = renamed.as_deref().unwrap_or(written);
        if let Some(for_llc) = &mut self.for_llc {
            for_llc.globals.insert(name.to_owned());
        }
        renamed.map_or(Change::Keep, |name| Change::Replace(format!("@{name}")))
    }

    fn ir_block(&mut self, text: &str) -> Change {
        let written = text.trim_start_matches("%ir-block.");
        let is_number = written.starts_with(|c: char| c.is_ascii_digit());
        let name = if is_number { format!("unnamed.{written}") } else { written.to_owned() };
        let operand = format!("%ir-block.{name}");
        if let Some(for_llc) = &mut self.for_llc {
            for_llc.ir_blocks.insert(name);
        }
        Change::Replace(operand)
    }

    /// The operand for a mask that preserves the `listed` registers, and so many more after them.
    fn mask(&mut self, text: &'a str, listed: &str, unlisted: usize) -> Option<String> {
        self.has_masks = true;
        let descriptions = &self.descriptions;
        let operand = || {
            let names: Vec<&str> = listed.split_whitespace().collect();
            let named = descriptions.iter().find_map(|isa| mask_name(isa, &names, unlisted)).map(str::to_owned);
            named.or_else(|| (unlisted == 0).then(|| format!("CustomRegMask({})", names.join(","))))
        };
        self.masks.entry(text).or_insert_with(operand).clone()
    }
}

/// The word for `reguse:GR32 foldable`, `mem:m` or `reguse tiedto:$0`. It has a class only if `isa` is given.
fn asm_group(words: &str, size: usize, isa: Option<&Description>) -> Option<AsmGroup> {
    let mut words = words.split(' ');
    let first = words.next()?;
    let (keyword, detail) = first.split_once(':').unwrap_or((first, ""));
    let kind = AsmKind::ALL.into_iter().find(|kind| kind.keyword() == keyword)?;
    let group = AsmGroup::of(kind, size);
    let group = match isa.and_then(|isa| isa.class_named(&detail.to_ascii_lowercase())) {
        _ if kind == AsmKind::Memory => group.with_memory_constraint(detail).unwrap_or(group),
        Some(class) => group.with_class(class),
        None => group,
    };
    words.try_fold(group, |group, word| match word.strip_prefix("tiedto:$") {
        Some(other) => Some(group.with_tie(other.parse().ok()?)),
        None => (word == "foldable").then(|| group.foldable()),
    })
}

/// `float f0x7FC00000` for `float +qnan`.
fn nan_as_bits(text: &str) -> Option<String> {
    let (ty, value) = text.split_once(' ')?;
    // The x87 format stores the leading bit of the significand, which is set like those of the exponent.
    let (bits, fraction_bits) = match ty {
        "half" => (16, 10),
        "bfloat" => (16, 7),
        "float" => (32, 23),
        "double" | "ppc_fp128" => (64, 52),
        "x86_fp80" => (80, 63),
        "fp128" => (128, 112),
        _ => return None,
    };
    let payload = value.split_once("(0x").map_or("0", |(_, digits)| digits.trim_end_matches(')'));
    let sign = if value.starts_with('-') { 1 << (bits - 1) } else { 0 };
    let exponent = (1_u128 << (bits - 1)) - (1 << fraction_bits);
    let quiet = if value.contains("snan") { 0 } else { 1 << (fraction_bits - 1) };
    let all = sign | exponent | quiet | u128::from_str_radix(payload, 16).ok()?;
    Some(if ty == "ppc_fp128" {
        format!("{ty} 0xM{all:016X}{:016X}", 0)
    } else {
        format!("{ty} f0x{all:0digits$X}", digits = bits / 4)
    })
}

/// `None` unless the masks that fit all preserve the same registers.
fn mask_name(isa: &'static Description, listed: &[&str], unlisted: usize) -> Option<&'static str> {
    let listed: Vec<_> = listed.iter().map(|name| isa.reg_named(name.strip_prefix('$')?)).collect::<Option<_>>()?;
    let preserved = |mask: isa::RegMask| isa.regs().filter(move |&reg| mask.preserves(reg));
    let mut fitting = isa.masks().filter(|&mask| {
        listed.iter().all(|&reg| mask.preserves(reg))
            && preserved(mask).take(listed.len()).eq(listed.iter().copied())
            && preserved(mask).count() == listed.len() + unlisted
    });
    let first = fitting.next()?;
    fitting.all(|other| preserved(other).eq(preserved(first))).then(|| first.name())
}

/// Whether the opcode ties the operand that `before`, the start of an instruction, ends in.
fn is_implied(before: &str) -> bool {
    let is_implicit = before.rsplit(", ").next().is_some_and(|operand| operand.contains("implicit "));
    !is_implicit && !before.contains("INLINEASM") && !before.contains("STATEPOINT")
}

/// `operand` with the comma before it, or else with that after it.
fn with_comma(log: &str, operand: Span, rest: Span) -> Span {
    let before = &log[Span { end: operand.start.max(rest.start), ..rest }];
    if before.ends_with(", ") {
        Span { start: operand.start - 2, ..operand }
    } else if log[operand.end as usize..].starts_with(", ") {
        Span { end: operand.end + 2, ..operand }
    } else {
        if before.ends_with(' ') { Span { start: operand.start - 1, ..operand } } else { operand }
    }
}
