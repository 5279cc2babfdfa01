//! A whole text: its directives, labels and instructions.

use isa::Subtarget;
use mir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expression::{evaluate, split_name};
use crate::instruction::{Instruction, Reader};
use crate::lines::{self, split_label, without_comments};
use crate::{Unsupported, flow};

pub struct Program {
    /// In text order. Each has a block.
    pub functions: Vec<Function>,
    pub is_disassembly: bool,
}

pub struct Function {
    /// Empty if the code has no label.
    pub name: Span,
    pub blocks: Vec<Block>,
    /// It returns as the calling convention says, so that its caller may leave work pending.
    pub is_callable: bool,
    pub descriptor: Option<Descriptor>,
    /// Among its lines, the position of the first jump whose target is not known.
    pub lost_jump: Option<usize>,
}

pub struct Block {
    pub label: Option<Span>,
    pub lines: Vec<Line>,
    /// Positions among the function's blocks. That of a branch is first.
    pub successors: Vec<usize>,
    pub is_reachable: bool,
}

pub struct Line {
    /// Without its label and comment.
    pub span: Span,
    pub instruction: Result<Instruction, Unread>,
}

/// Why a line cannot be read.
pub struct Unread(pub String);

/// What `.amdhsa_kernel` declares. A value that only the assembler can work out is left out.
#[derive(Default, Clone)]
pub struct Descriptor {
    pub next_free_vgpr: Option<i64>,
    pub next_free_sgpr: Option<i64>,
    pub accum_offset: Option<i64>,
    pub lds_bytes: Option<i64>,
}

/// The code of a text, before it is cut into functions and blocks.
#[derive(Default)]
pub(crate) struct Listing<'a> {
    pub lines: Vec<Line>,
    /// Each with the position of the line that it stands before.
    pub labels: Vec<(&'a str, usize)>,
    /// For disassembly, the address of each line. The upper bits count the sections.
    pub addresses: Vec<Option<u64>>,
    pub function_names: FxHashSet<&'a str>,
    pub descriptors: FxHashMap<&'a str, Descriptor>,
    pub is_disassembly: bool,
}

const RAW_WORDS: [&str; 12] =
    [".long", ".int", ".word", ".short", ".byte", ".quad", ".2byte", ".4byte", ".8byte", ".inst", ".incbin", ".octa"];

/// The blocks that hold no code, and what ends each.
const SKIPPED: [(&str, &str); 4] = [
    (".amdgpu_metadata", ".end_amdgpu_metadata"),
    (".amdgpu_pal_metadata", ".end_amdgpu_pal_metadata"),
    (".amd_amdgpu_hsa_metadata", ".end_amd_amdgpu_hsa_metadata"),
    (".amd_kernel_code_t", ".end_amd_kernel_code_t"),
];

impl Program {
    pub fn read(text: &str, subtarget: &Subtarget) -> Result<Program, Unsupported> {
        let code = without_comments(text);
        let listing = Scan::new(text, &code, subtarget).run()?;
        let is_disassembly = listing.is_disassembly;
        let functions = flow::functions(&code, listing);
        if functions.is_empty() { Err(Unsupported::NoCode) } else { Ok(Program { functions, is_disassembly }) }
    }
}

/// The text of inline asm, which has to run from its first line to its last.
pub fn snippet(text: &str, subtarget: &Subtarget) -> Vec<Line> {
    let code = without_comments(text);
    let unread = |span, reason: &str| Line { span, instruction: Err(Unread(reason.to_owned())) };
    let whole = Span::new(0, text.len());
    match Scan::new(text, &code, subtarget).run() {
        Ok(listing) if listing.lines.iter().any(flow::leaves_block) => vec![unread(whole, "it has a branch")],
        Ok(listing) => listing.lines,
        Err(_) => vec![unread(whole, "it has a directive that only the assembler can expand")],
    }
}

struct Scan<'a> {
    text: &'a str,
    /// The same without comments.
    code: &'a str,
    cpu: &'a str,
    reader: Reader<'a>,
    listing: Listing<'a>,
    is_in_code: bool,
    /// What `.previous` and `.popsection` go back to.
    was_in_code: bool,
    sections: u64,
    skipped_until: Option<&'static str>,
    kernel: Option<&'a str>,
}

impl<'a> Scan<'a> {
    fn new(text: &'a str, code: &'a str, subtarget: &'a Subtarget) -> Scan<'a> {
        Scan {
            text,
            code,
            cpu: subtarget.cpu(),
            reader: Reader::new(code, subtarget),
            listing: Listing::default(),
            is_in_code: true,
            was_in_code: true,
            sections: 0,
            skipped_until: None,
            kernel: None,
        }
    }

    fn run(mut self) -> Result<Listing<'a>, Unsupported> {
        for (number, whole) in (1..).zip(self.code.lines()) {
            let mut line = whole.trim();
            if let Some(end) = self.skipped_until {
                self.skipped_until = Some(end).filter(|end| !line.starts_with(end));
                continue;
            }
            if line.starts_with("Disassembly of section")
                || (self.listing.lines.is_empty() && line.contains("file format "))
            {
                self.listing.is_disassembly = true;
                self.sections += 1;
                continue;
            }
            while let Some((label, rest)) = split_label(line) {
                if self.is_in_code {
                    self.listing.labels.push((label, self.listing.lines.len()));
                }
                line = rest;
            }
            let (word, rest) = split_name(line);
            let rest = rest.trim_start();
            if line.is_empty() || line == "..." {
                continue;
            } else if lines::is_for_preprocessor(line.as_bytes()) {
                return Err(Unsupported::Preprocessor { line: number, cpu: self.cpu.to_owned() });
            } else if let Some(value) = rest.strip_prefix('=') {
                self.define(word, value);
            } else if word.starts_with('.') && !self.listing.is_disassembly {
                self.directive(number, word, rest)?;
            } else if self.is_in_code {
                let span = Span::of(line, self.code);
                let address = lines::address(&self.text[span.end as usize..Span::of(whole, self.code).end as usize]);
                self.listing.addresses.push(address.map(|address| address ^ self.sections << 48));
                self.listing.lines.push(Line { span, instruction: self.reader.read(line).map_err(Unread) });
            }
        }
        if let Some(end) = self.skipped_until {
            let span = Span::at(self.code.trim_end().len() as u32);
            self.listing.addresses.push(None);
            self.listing.lines.push(Line { span, instruction: Err(Unread(format!("`{end}` is missing"))) });
        }
        Ok(self.listing)
    }

    fn define(&mut self, name: &'a str, expression: &str) {
        match evaluate(expression, &self.reader.symbols) {
            Some(value) => self.reader.symbols.insert(name, value),
            None => self.reader.symbols.remove(name),
        };
    }

    fn directive(&mut self, number: usize, word: &str, rest: &'a str) -> Result<(), Unsupported> {
        let (first, others) = rest.split_once(',').unwrap_or((rest, ""));
        let first = first.trim().trim_matches('"');
        let cpu = || self.cpu.to_owned();
        match word {
            ".set" | ".equ" | ".equiv" => self.define(first, others),
            ".text" => self.enter(true),
            ".data" | ".rodata" | ".bss" => self.enter(false),
            ".section" | ".pushsection" => {
                let flags = others.split('"').nth(1).unwrap_or_default();
                self.enter(first.starts_with(".text") || flags.contains('x') || others.contains("execinstr"));
            }
            ".previous" | ".popsection" => self.enter(self.was_in_code),
            ".type" if !others.contains("function") => {}
            ".type" | ".amdgpu_hsa_kernel" => _ = self.listing.function_names.insert(first),
            ".size" => self.reader.banks = 0,
            ".amdhsa_kernel" => {
                self.kernel = Some(first);
                self.listing.function_names.insert(first);
            }
            _ if word.starts_with(".amdhsa_") => self.declare(word, rest),
            _ if word.starts_with(".if")
                || [".macro", ".rept", ".rep", ".irp", ".irpc", ".include"].contains(&word) =>
            {
                return Err(Unsupported::Macro { line: number, word: word.to_owned(), cpu: cpu() });
            }
            _ if self.is_in_code && RAW_WORDS.contains(&word) => {
                return Err(Unsupported::RawWords { line: number, cpu: cpu() });
            }
            _ => self.skipped_until = SKIPPED.iter().find(|row| row.0 == word).map(|row| row.1),
        }
        Ok(())
    }

    fn enter(&mut self, is_code: bool) {
        self.was_in_code = std::mem::replace(&mut self.is_in_code, is_code);
    }

    fn declare(&mut self, word: &str, expression: &str) {
        let Some(kernel) = self.kernel else { return };
        let descriptor = self.listing.descriptors.entry(kernel).or_default();
        let field = match word {
            ".amdhsa_next_free_vgpr" => &mut descriptor.next_free_vgpr,
            ".amdhsa_next_free_sgpr" => &mut descriptor.next_free_sgpr,
            ".amdhsa_accum_offset" => &mut descriptor.accum_offset,
            ".amdhsa_group_segment_fixed_size" => &mut descriptor.lds_bytes,
            _ => return,
        };
        *field = evaluate(expression, &self.reader.symbols);
    }
}
