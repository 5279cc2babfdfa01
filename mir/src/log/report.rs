//! The verifier's `*** Bad machine code ***` reports, and where in a dump they point.

use rustc_hash::FxHashMap;

use super::margin::without_slot_index;
use super::{Dump, Line};
use crate::Span;

#[derive(Debug, Clone, Default)]
pub struct Report {
    pub headline: Span,
    pub function: Option<Span>,
    pub block: Option<u32>,
    pub instruction: Option<Span>,
    /// Its position, and its text.
    pub operand: Option<(usize, Span)>,
    /// The other lines, such as `- v. register: %5`.
    pub details: Vec<Span>,
}

/// What a report is about, by position in its dump.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Site {
    pub block: Option<usize>,
    /// A report only quotes its instruction, so these are all in the block that read the same, or the first few.
    pub instructions: Vec<usize>,
}

/// Keeps the cost down where a block has thousands of equal instructions, each with its report.
const MAX_LOOKALIKES: usize = 256;

impl Report {
    /// Takes in `line`, a slice of `text`.
    pub(super) fn read(&mut self, line: &str, text: &str) {
        let field = line.strip_prefix("- ").and_then(|field| field.split_once(':'));
        match field.map(|(key, value)| (key, value.trim())) {
            Some(("function", name)) => self.function = Some(Span::of(name, text)),
            Some(("basic block", block)) => self.block = block.strip_prefix("%bb.").and_then(super::dump::number_at),
            Some(("instruction", code)) => self.instruction = Some(Span::of(without_slot_index(code), text)),
            Some((key, operand)) if key.starts_with("operand ") => {
                self.operand = key["operand ".len()..].parse().ok().map(|index| (index, Span::of(operand, text)));
            }
            _ => self.details.push(Span::of(line, text)),
        }
    }
}

impl Dump {
    /// The site of each of `reports`. Both they and the dump have their spans in `text`.
    pub fn sites(&self, text: &str, reports: &[Report]) -> Vec<Site> {
        let mut blocks = FxHashMap::default();
        let mut instructions = FxHashMap::<_, Vec<usize>>::default();
        let (mut block, mut count) = (None, 0);
        for (span, line) in self.syntax(text) {
            match line {
                Line::Label { number, .. } => {
                    block = Some(number);
                    let position = blocks.len();
                    blocks.entry(number).or_insert(position);
                }
                Line::Instruction { .. } => {
                    let lookalikes = instructions.entry((block, gist(&text[span]))).or_default();
                    lookalikes.extend((lookalikes.len() < MAX_LOOKALIKES).then_some(count));
                    count += 1;
                }
                _ => {}
            }
        }
        let site = |report: &Report| {
            let lookalikes = report.instruction.and_then(|code| instructions.get(&(report.block, gist(&text[code]))));
            let block = report.block.and_then(|number| blocks.get(&number).copied());
            Site { block, instructions: lookalikes.cloned().unwrap_or_default() }
        };
        reports.iter().map(site).collect()
    }
}

/// The part of an instruction that a report and a dump spell alike. They number metadata and IR values differently.
fn gist(instruction: &str) -> &str {
    let ends = [" :: ", "debug-location", "!", "<0x", ";"].iter().filter_map(|mark| instruction.find(mark));
    instruction[..ends.min().unwrap_or(instruction.len())].trim_end_matches([' ', ',', '{'])
}
