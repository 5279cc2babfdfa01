//! The changes between releases that text can be carried over mechanically.
//!
//! They serve code and CHECK lines alike, and a CHECK line does not parse. So they work on words, not on the model.

use isa::{Description, Reg};
use mir::Span;
use model::diagnostic::Edit;
use model::{AsmFlags, AsmKind};

#[derive(Clone, Copy)]
pub(super) enum Change {
    /// This part of an opcode's name became that.
    Opcode(&'static str, &'static str),
    /// Registers got other names, and kept their classes and encodings.
    Registers,
    /// The opcode lost the immediate that was its first source.
    FillerDropped(&'static str),
    /// The opcodes with this in their name got a last source, for which 0 means what they did before.
    ZeroAdded(&'static str),
    /// llc prints the words of inline asm by name, and no longer as a number with a comment.
    AsmWords,
    /// llc prints the block of a call site by name, and no longer by position.
    CallBlocks,
    /// A pass of this name got that one.
    Pass(&'static str, &'static str),
}

/// The release that made the change, and the target, unless it concerns all. Of two rows that fit, the first holds.
#[rustfmt::skip]
const CHANGES: &[(u32, Option<&str>, Change)] = {
    use Change::*;
    const ALL: Option<&str> = None;
    &[
        (22, Some("AArch64"), Opcode("DOT_ZZZ_S", "DOT_ZZZ_BtoS")),
        (22, Some("AArch64"), Opcode("DOT_ZZZ_D", "DOT_ZZZ_HtoD")),
        (22, Some("AArch64"), Opcode("DOT_ZZZI_S", "DOT_ZZZI_BtoS")),
        (22, Some("AArch64"), Opcode("DOT_ZZZI_D", "DOT_ZZZI_HtoD")),
        (22, Some("NVPTX"), Opcode("ADDi", "ADD")),
        (22, Some("NVPTX"), Opcode("SUBi", "SUB")),
        (22, Some("NVPTX"), Opcode("ANDb", "AND_b")),
        (22, Some("NVPTX"), Opcode("ORb", "OR_b")),
        (22, Some("RISCV"), Opcode("_AQ_RL", "_AQRL")),
        (22, Some("X86"), Pass("lowertilecopy", "x86-lower-tile-copy")),
        (22, Some("X86"), Pass("tileconfig", "x86-tile-config")),
        (22, Some("X86"), Pass("x86-avoid-SFB", "x86-avoid-sfb")),
        (22, Some("X86"), Pass("x86-codegen", "x86-fp-stackifier")),
        (22, Some("X86"), Pass("x86-fixup-LEAs", "x86-fixup-leas")),
        (22, Some("X86"), Pass("x86-optimize-LEAs", "x86-optimize-leas")),
        (22, Some("X86"), Pass("x86-pseudo", "x86-expand-pseudo")),

        (23, ALL, FillerDropped("SUBREG_TO_REG")),
        (23, ALL, Opcode("_ZERO_UNDEF", "_ZERO_POISON")),
        (23, ALL, AsmWords),
        (23, ALL, Pass("prologepilog", "prolog-epilog")),
        (23, Some("AArch64"), Pass("aarch64-post-coalescer-pass", "aarch64-post-coalescer")),
        (23, Some("AArch64"), Pass("aarch64-simdinstr-opt", "aarch64-simd-instr-opt")),
        (23, Some("AMDGPU"), Opcode("_LDS_D2", "_LDS_d2")),
        (23, Some("AMDGPU"), Opcode("TENSOR_LOAD_TO_LDS", "TENSOR_LOAD_TO_LDS_d4")),
        (23, Some("AMDGPU"), Opcode("TENSOR_STORE_FROM_LDS", "TENSOR_STORE_FROM_LDS_d4")),
        (23, Some("AMDGPU"), ZeroAdded("_LDS")),
        (23, Some("ARM"), Opcode("CMNz", "CMN")),
        (23, Some("RISCV"), Opcode("VQDOT", "VDOT4A")),
        (23, Some("X86"), Opcode("rre", "rte")),
        (23, Some("X86"), Opcode("rri", "rti")),

        (24, ALL, CallBlocks),
        (24, ALL, Pass("irtranslator", "ir-translator")),
        (24, ALL, Pass("livedebugvalues", "live-debug-values")),
        (24, ALL, Pass("postrapseudos", "post-ra-pseudos")),
        (24, ALL, Pass("processimpdefs", "process-implicit-defs")),
        (24, ALL, Pass("regbankselect", "reg-bank-select")),
        (24, ALL, Pass("slotindexes", "slot-indexes")),
        (24, ALL, Pass("twoaddressinstruction", "two-address-instruction")),
        (24, ALL, Pass("virtregrewriter", "virt-reg-rewriter")),
        (24, Some("AArch64"), Opcode("G_DUP", "G_SPLAT_VECTOR")),
        (24, Some("AArch64"), Opcode("_ZPmZZ", "_ZPmZ")),
        (24, Some("AMDGPU"), Opcode("_OP_SEL_", "_op_sel_")),
        (24, Some("Mips"), Registers),
        (24, Some("NVPTX"), Opcode("rr", "")),
        (24, Some("NVPTX"), Opcode("ri", "")),
        (24, Some("NVPTX"), Opcode("ir", "")),
        (24, Some("NVPTX"), Opcode("rrr", "")),
        (24, Some("NVPTX"), Opcode("rri", "")),
        (24, Some("RISCV"), Pass("riscv-expand-atomic-pseudo", "riscv-expand-pseudo-atomics")),
        (24, Some("RISCV"), Pass("riscv-expand-pseudo", "riscv-expand-pseudo-pre-emit")),
        (24, Some("RISCV"), Pass("riscv-post-ra-expand-pseudo", "riscv-expand-pseudo-post-ra")),
        (24, Some("RISCV"), Pass("riscv-prera-expand-pseudo", "riscv-expand-pseudo-pre-ra")),
    ]
};

/// No change looks further than this from its cue, so that a line of any length takes linear time.
const REACH: usize = 400;

/// A change that was made in the chosen release or an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Upgrade<'a> {
    pub since: u32,
    pub change: Change,
    now: &'static Description,
    /// Gives the target's description in an earlier release.
    describe: &'a dyn Fn(u32) -> Option<&'static Description>,
}

impl<'a> Upgrade<'a> {
    pub fn all(
        now: &'static Description,
        describe: &'a dyn Fn(u32) -> Option<&'static Description>,
    ) -> impl Iterator<Item = Upgrade<'a>> + Clone {
        let rows = CHANGES.iter().filter(move |(since, target, _)| {
            *since <= now.release() && target.is_none_or(|target| target == now.name())
        });
        rows.map(move |&(since, _, change)| Upgrade { since, change, now, describe })
    }

    /// What every outdated place contains.
    pub fn cue(self) -> &'static str {
        match self.change {
            Change::Opcode(old, _) | Change::Pass(old, _) | Change::FillerDropped(old) | Change::ZeroAdded(old) => old,
            Change::Registers => "$",
            Change::AsmWords => " /* ",
            Change::CallBlocks => "{ bb: ",
        }
    }

    /// The edits for the cues in `span`, which lies within one line.
    pub fn edits(self, text: &str, span: Span) -> impl Iterator<Item = Edit> {
        let cues = text[span].match_indices(self.cue());
        cues.filter_map(move |(_, cue)| self.edit(text, Span::of(cue, text)))
    }

    fn edit(self, text: &str, cue: Span) -> Option<Edit> {
        let (before, after) = surroundings(text, cue);
        let edit = |old: &str, new: String| Edit { span: Span::of(old, text), text: new };
        let word = || {
            let start = cue.start as usize - (before.len() - before.trim_end_matches(is_word).len());
            &text[start..cue.end as usize + (after.len() - after.trim_start_matches(is_word).len())]
        };
        let operands = || after.trim_start_matches(is_word).strip_prefix(' ');
        let earlier = || (self.describe)(self.since - 1);
        match self.change {
            Change::Opcode(old, new) => {
                let written = Some(word()).filter(|&word| self.now.opcode_named(word).is_none())?;
                earlier()?.opcode_named(written)?;
                Some(edit(written, self.now.opcode_named(&written.replacen(old, new, 1))?.name().to_owned()))
            }
            Change::Registers => {
                let written = after.split(|c| !is_word(c)).next().filter(|&name| self.now.reg_named(name).is_none())?;
                let successor = successor(earlier()?, earlier()?.reg_named(written)?, self.now)?;
                Some(edit(written, self.now.reg_name(successor).to_owned()))
            }
            Change::FillerDropped(opcode) => {
                let operands = operands()?.trim_start();
                if word() != opcode {
                    return None;
                }
                let (filler, rest) = operands.split_once(',').map(|(filler, rest)| (filler, rest.trim_start()))?;
                let is_filler = filler.trim().parse::<i64>().is_ok() && !rest.starts_with("%subreg");
                is_filler.then(|| edit(&operands[..operands.len() - rest.len()], String::new()))
            }
            Change::ZeroAdded(_) => {
                let (old, new) = (earlier()?.opcode_named(word())?, self.now.opcode_named(word())?);
                let (sources, _) = operands()?.split_once(", implicit")?;
                let lacks_it = new.slot_count() == old.slot_count() + 1
                    && sources.split(',').count() == old.slot_count() - old.def_count();
                lacks_it.then(|| edit(&sources[sources.len()..], ", 0".to_owned()))
            }
            Change::AsmWords => {
                let number = before.rsplit(' ').next().filter(|number| stands_for_number(number))?;
                let (words, _) = after.split_once(" */").filter(|(words, _)| is_asm_word(words))?;
                let end = cue.end + (words.len() + " */".len()) as u32;
                Some(Edit { span: Span { end, ..Span::of(number, text) }, text: words.to_owned() })
            }
            Change::CallBlocks => {
                let (position, _) = after.split_once(", offset:").filter(|(number, _)| stands_for_number(number))?;
                Some(edit(position, format!("'%bb.{position}'")))
            }
            Change::Pass(_, new) => {
                let is_whole = !after.starts_with(|c| is_word(c) || c == '-') && before.ends_with(['=', ',', ' ']);
                (is_whole && names_passes(before)).then(|| edit(&text[cue], new.to_owned()))
            }
        }
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The text before and after `cue`, on its line and within [`REACH`].
fn surroundings(text: &str, cue: Span) -> (&str, &str) {
    let (before, after) = (&text[..cue.start as usize], &text[cue.end as usize..]);
    let start = before.char_indices().rev().take(REACH).take_while(|&(_, c)| c != '\n').last();
    let end = after.char_indices().take(REACH).take_while(|&(_, c)| c != '\n').last();
    (&before[start.map_or(before.len(), |(at, _)| at)..], &after[..end.map_or(0, |(at, c)| at + c.len_utf8())])
}

/// The one new name that has the class and the encoding of `reg`.
fn successor(old: &Description, reg: Reg, new: &Description) -> Option<Reg> {
    let class = new.class_named(old.class_mir_name(old.minimal_class(reg)?))?;
    let mut candidates = new.class_members(class).filter(|&candidate| {
        new.encoding(candidate) == old.encoding(reg) && old.reg_named(new.reg_name(candidate)).is_none()
    });
    let only = candidates.next()?;
    candidates.next().is_none().then_some(only)
}

/// Digits, or one of FileCheck's regular expressions.
fn stands_for_number(word: &str) -> bool {
    word.parse::<u64>().is_ok() || (word.starts_with("{{") && word.ends_with("}}"))
}

fn is_asm_word(words: &str) -> bool {
    let first = words.split([' ', ':']).next().unwrap_or_default();
    first == "attdialect"
        || AsmFlags::KEYWORDS.iter().any(|&(keyword, _)| keyword == first)
        || AsmKind::ALL.iter().any(|kind| kind.keyword() == first)
}

/// Whether `before` ends within the value of an option that takes passes. `-passes` has other names for them.
fn names_passes(before: &str) -> bool {
    const OPTIONS: [&str; 7] =
        ["run-pass", "start-before", "start-after", "stop-before", "stop-after", "print-before", "print-after"];
    let option = before.trim_end_matches(|c| c != '=' && c != ' ').trim_end_matches(['=', ' ']);
    OPTIONS.iter().any(|name| option.ends_with(name))
}
