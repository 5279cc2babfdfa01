//! Blocks: their headings, successors, live-ins and bundles.

use mir::body::{BlockFlags, IrName, ListKind};
use model::Block;
use rustc_hash::FxHashSet;

use super::Defaults;
use super::state::{Dialect, Printer};

/// A probability is a fraction of this.
pub(super) const CERTAIN: u64 = 1 << 31;

impl<'f> Printer<'f> {
    pub(super) fn body(&mut self, defaults: Defaults) {
        for block in self.function.blocks() {
            if !block.is_entry() {
                self.blank_line();
            }
            self.out.push_str("  ");
            self.heading(block);
            let before_lists = self.out.len();
            if self.dialect == Dialect::Faithful {
                self.written_successors(block);
            } else {
                self.successors_unless_implied(block, defaults);
            }
            if !block.syntax().live_ins.is_empty() {
                self.out.push_str("    ");
                self.live_ins(block);
                self.out.push('\n');
            }
            if self.out.len() > before_lists && block.instructions().len() > 0 {
                self.blank_line();
            }
            self.instructions(block, "    ");
        }
    }

    fn blank_line(&mut self) {
        self.out.push_str(if self.dialect == Dialect::Llc { "  \n" } else { "\n" });
    }

    /// The name of the IR block, if it is one that a label can hold.
    pub(super) fn block_name(&self, block: Block) -> &'f str {
        let name = match block.syntax().ir_block {
            Some(IrName::Named(name)) if !self.function.text[name].starts_with('"') => name,
            _ => block.syntax().name,
        };
        &self.function.text[name]
    }

    pub(super) fn heading(&mut self, block: Block) {
        let (syntax, text, name) = (block.syntax(), self.function.text, self.block_name(block));
        put!(self.out, "bb.{}{}{name}", self.numbering.block(block), if name.is_empty() { "" } else { "." });

        let ir_block = |name| match name {
            IrName::Named(name) => format!("%ir-block.{}", &text[name]),
            IrName::Slot(slot) => format!("%ir-block.{slot}"),
        };
        let flags = |wanted: BlockFlags| {
            let present = BlockFlags::KEYWORDS.iter().filter(move |&&(_, flag)| (syntax.flags & wanted).contains(flag));
            present.map(|&(keyword, _)| keyword.to_owned())
        };
        let mut attributes = Vec::from_iter(syntax.ir_block.filter(|_| name.is_empty()).map(ir_block));
        attributes.extend(flags(BlockFlags::ADDRESS_TAKEN));
        attributes.extend(syntax.address_taken_ir_block.map(|ir| format!("ir-block-address-taken {}", ir_block(ir))));
        attributes.extend(flags(!BlockFlags::ADDRESS_TAKEN));
        attributes.extend(syntax.alignment.filter(|&bytes| bytes > 1).map(|bytes| format!("align {bytes}")));
        let padding = text[syntax.heading].split(['(', ',', ')']).map(str::trim).find(|it| it.starts_with("max-bytes"));
        attributes.extend(padding.map(str::to_owned));
        attributes.extend(syntax.section.map(|section| format!("bbsections {}", &text[section])));
        attributes.extend(syntax.id.map(|id| format!("bb_id {}", &text[id])));
        attributes.extend((syntax.call_frame_size > 0).then(|| format!("call-frame-size {}", syntax.call_frame_size)));
        if !attributes.is_empty() {
            put!(self.out, " ({})", attributes.join(", "));
        }
        self.out.push_str(":\n");
    }

    fn written_successors(&mut self, block: Block) {
        if block.list(ListKind::Successors).is_some() {
            self.out.push_str("    ");
            self.successors(block, block.written_successors().iter().map(|written| written.probability.map(u64::from)));
            self.out.push('\n');
        }
    }

    /// llc leaves out what its parser would work out again.
    fn successors_unless_implied(&mut self, block: Block, defaults: Defaults) {
        let mut seen = FxHashSet::default();
        let implied = block.implied_successors().filter(|&successor| seen.insert(successor));
        let are_implied = implied.eq(block.successors().map(Block::id));
        let probabilities = probabilities(block);
        let even_share = CERTAIN / probabilities.len().max(1) as u64;
        let shows_probabilities = defaults == Defaults::Shown
            || (probabilities.len() > 1 && normalised(&probabilities).iter().any(|&share| share != even_share));
        if !are_implied || (shows_probabilities && !probabilities.is_empty()) {
            self.out.push_str("    ");
            self.successors(block, probabilities.iter().map(|&share| shows_probabilities.then_some(share)));
            self.out.push('\n');
        }
    }

    pub(super) fn successors(&mut self, block: Block, probabilities: impl Iterator<Item = Option<u64>>) {
        self.out.push_str(if block.successors().len() == 0 { "successors:" } else { "successors: " });
        self.separated(block.successors().zip(probabilities), |printer, (successor, probability)| {
            put!(printer.out, "%bb.{}", printer.numbering.block(successor));
            if let Some(probability) = probability {
                put!(printer.out, "({probability:#010x})");
            }
        });
    }

    pub(super) fn live_ins(&mut self, block: Block) {
        self.out.push_str("liveins: ");
        self.separated(block.syntax().live_ins.of(&self.function.syntax.body.live_ins), |printer, live_in| {
            printer.out.push_str(&printer.function.text[live_in.register]);
            if let Some(lanes) = live_in.lanes.filter(|&lanes| lanes != u64::MAX) {
                put!(printer.out, ":0x{lanes:016X}");
            }
        });
    }

    pub(super) fn instructions(&mut self, block: Block<'f>, indentation: &str) {
        for instr in block.top_level() {
            let opens_bundle = instr.syntax().opens_bundle;
            self.out.push_str(indentation);
            self.instruction(instr);
            self.out.push_str(if opens_bundle { " {\n" } else { "\n" });
            for member in instr.bundle().skip(1) {
                self.out.extend([indentation, "  "]);
                self.instruction(member);
                self.out.push('\n');
            }
            if opens_bundle {
                self.out.extend([indentation, "}\n"]);
            }
        }
    }
}

/// The probability that llc gives each successor, with llc's rounding.
pub(super) fn probabilities(block: Block) -> Vec<u64> {
    let count = block.successors().len();
    match block.written_successors() {
        [] => vec![CERTAIN / count.max(1) as u64; count],
        written => normalised(&Vec::from_iter(written.iter().map(|edge| edge.probability.unwrap_or(0).into()))),
    }
}

fn normalised(weights: &[u64]) -> Vec<u64> {
    let share = |weight: u64, total: u64| (weight * CERTAIN + total / 2) / total;
    match weights.iter().sum() {
        0 => weights.iter().map(|_| share(1, weights.len() as u64)).collect(),
        total => weights.iter().map(|&weight| share(weight, total)).collect(),
    }
}
