//! What llc prints about a function that fails its verifier: a dump of the function, then the reports.

use mir::yaml::Node;
use model::diagnostic::{LlcReport, Subject};
use model::{Block, Function, InstrId, StackObject, release};

use super::blocks::{self, CERTAIN};
use super::operands::Extras;
use super::state::{Dialect, Printer};

/// Each report repeats its whole instruction, so without a limit the text could grow with the square of the input.
const MAX_REPORT_BYTES: usize = 16 << 20;

/// The one report whose operand shows its type.
const SHOWS_TYPE: &str = "Type mismatch in generic instruction";

pub(crate) fn with_reports(function: &Function, reports: &[&LlcReport]) -> String {
    let mut printer = Printer::new(function, Dialect::Dump);
    put!(printer.out, "\n# Machine code for function {}: {}\n", function.name, properties(function).join(", "));
    printer.frame_objects();
    printer.tables();
    printer.function_live_ins();
    for block in function.blocks() {
        printer.dump_block(block);
    }
    put!(printer.out, "\n# End machine code for function {}.\n", function.name);
    let limit = printer.out.len() + MAX_REPORT_BYTES;
    for (shown, report) in reports.iter().enumerate() {
        if printer.out.len() > limit {
            put!(printer.out, "\n({} more reports are left out)\n", reports.len() - shown);
            break;
        }
        printer.report(report);
    }
    printer.out + &format!("LLVM ERROR: Found {} machine code errors.\n", reports.len())
}

fn properties(function: &Function) -> Vec<&'static str> {
    let (properties, is_set) =
        (function.properties, |key| function.header.get(key).and_then(Node::boolean) == Some(true));
    let all = [
        ("IsSSA", properties.is_ssa),
        ("NoPHIs", properties.no_phis),
        ("TracksLiveness", properties.tracks_liveness),
        ("NoVRegs", properties.no_vregs),
        ("Legalized", is_set("legalized")),
        ("RegBankSelected", properties.reg_bank_selected),
        ("Selected", properties.selected),
        ("TiedOpsRewritten", properties.ties_are_rewritten),
        ("FailsVerification", is_set("failsVerification")),
        ("TracksDebugUserValues", properties.tracks_debug_user_values),
    ];
    all.into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect()
}

fn alignment(item: Node) -> i128 {
    item.get("alignment").and_then(Node::integer).unwrap_or(1).max(1)
}

impl<'f> Printer<'f> {
    fn frame_objects(&mut self) {
        let mut objects = Vec::from_iter(&self.function.frame.objects);
        let fixed = objects.partition_point(|object| object.is_fixed);
        objects[..fixed].reverse();
        if !objects.is_empty() {
            self.out.push_str("Frame Objects:\n");
        }
        for (index, object) in (-(fixed as i64)..).zip(objects) {
            put!(self.out, "  fi#{index}: ");
            self.frame_object(object);
        }
        if !self.function.frame.objects.is_empty() && self.function.has(release::SAVE_POINTS_ARE_LISTS) {
            self.out.push_str("save/restore points:\n");
            self.points("save");
            self.points("restore");
        }
    }

    fn points(&mut self, kind: &str) {
        let frame = self.function.header.get("frameInfo");
        let points = frame.into_iter().flat_map(|frame| frame.list(&format!("{kind}Point")));
        let blocks: Vec<_> = points.filter_map(|point| self.numbering.renumber(point.get("point")?.raw()?)).collect();
        match blocks[..] {
            [] => put!(self.out, "{kind} points are empty\n"),
            _ => put!(self.out, "{kind} points:\n{}\n", blocks.join("\n")),
        }
    }

    fn frame_object(&mut self, object: &StackObject) {
        if let Some(stack) = object.stack
            && !object.is_on_default_stack()
        {
            put!(self.out, "id={} ", stack.number);
        }
        match object.size {
            0 => self.out.push_str("variable sized"),
            size => put!(self.out, "size={size}"),
        }
        put!(self.out, ", align={}{}", object.alignment, if object.is_fixed { ", fixed" } else { "" });
        match object.offset.wrapping_sub(self.function.subtarget.local_area_offset()) {
            0 => self.out.push_str(", at location [SP]\n"),
            offset => put!(self.out, ", at location [SP{offset:+}]\n"),
        }
    }

    fn tables(&mut self) {
        let header = self.function.header;
        let tables: Vec<_> = header.get("jumpTable").into_iter().flat_map(|tables| tables.list("entries")).collect();
        if !tables.is_empty() {
            self.out.push_str("Jump Tables:\n");
            for (index, table) in tables.into_iter().enumerate() {
                let blocks = table.list("blocks").filter_map(|block| self.numbering.renumber(block.raw()?));
                let blocks: String = blocks.map(|block| format!(" {block}")).collect();
                put!(self.out, "%jump-table.{index}:{blocks}\n");
            }
            self.out.push('\n');
        }
        for (index, constant) in header.list("constants").enumerate() {
            let typed = constant.get("value").and_then(Node::string).unwrap_or_default();
            let type_end = if typed.starts_with('<') { "> " } else { " " };
            let value = typed.split_once(type_end).map_or(&*typed, |(_, value)| value);
            let title = if index == 0 { "Constant Pool:\n" } else { "" };
            put!(self.out, "{title}  cp#{index}: {value}, align={}\n", alignment(constant));
        }
    }

    fn function_live_ins(&mut self) {
        let live_ins: Vec<_> = self.function.header.list("liveins").collect();
        if live_ins.is_empty() {
            return;
        }
        self.out.push_str("Function Live Ins: ");
        self.separated(live_ins, |printer, live_in| {
            let field = |key| live_in.get(key).and_then(Node::raw).unwrap_or_default().trim();
            printer.out.push_str(field("reg"));
            if let Some(vreg) = printer.numbering.renumber(field("virtual-reg")) {
                put!(printer.out, " in {vreg}");
            }
        });
        self.out.push('\n');
    }

    fn dump_block(&mut self, block: Block<'f>) {
        self.out.push('\n');
        self.heading(block);
        let before_lists = self.out.len();
        if block.predecessors().len() > 0 {
            self.out.push_str("; predecessors: ");
            self.separated(block.predecessors(), |printer, other| put!(printer.out, "%bb.{}", other.id().index()));
            self.out.push('\n');
        }
        if block.successors().len() > 0 {
            let probabilities = blocks::probabilities(block);
            self.out.push_str("  ");
            self.successors(block, probabilities.iter().copied().map(Some));
            self.out.push_str("; ");
            self.separated(block.successors().zip(probabilities), |printer, (other, share)| {
                let percent = (share as f64 / CERTAIN as f64 * 1e4).round_ties_even() / 100.0;
                put!(printer.out, "%bb.{}({percent:.2}%)", other.id().index());
            });
            self.out.push('\n');
        }
        if !block.live_ins().is_empty() && self.function.properties.tracks_liveness {
            self.out.push_str("  ");
            self.live_ins(block);
        }
        if self.out.len() > before_lists {
            self.out.push('\n');
        }
        self.instructions(block, "  ");
    }

    fn report(&mut self, report: &LlcReport) {
        let function = self.function;
        put!(self.out, "\n*** Bad machine code: {} ***\n- function:    {}\n", report.headline, function.name);
        match report.subject {
            Subject::Function => {}
            Subject::Block(id) => self.name_block(function.block(id)),
            Subject::Instruction(id) => self.name_instruction(id),
            Subject::Operand(id, index) => {
                self.name_instruction(id);
                self.name_operand(id, index, report.headline == SHOWS_TYPE);
            }
        }
        if let Some(detail) = &report.detail {
            put!(self.out, "{detail}\n");
        }
        for (lead, id) in &report.quoted {
            self.out.push_str(lead);
            self.instruction(function.instr(*id));
            self.out.push_str(if report.subject == Subject::Function { "\n\n" } else { "\n" });
        }
    }

    fn name_block(&mut self, block: Block) {
        // Where llc has the block's address in memory, this has its offset in the file.
        let (number, name, place) = (block.id().index(), self.block_name(block), block.syntax().label.start);
        put!(self.out, "- basic block: %bb.{number} {name} ({place:#x})\n");
    }

    fn name_instruction(&mut self, id: InstrId) {
        let instr = self.function.instr(id);
        self.name_block(instr.block());
        self.out.push_str("- instruction: ");
        self.instruction(instr);
        self.out.push('\n');
    }

    fn name_operand(&mut self, id: InstrId, index: usize, shows_type: bool) {
        let instr = self.function.instr(id);
        let Some(operand) = instr.operand(index) else { return };
        put!(self.out, "- operand {index}:   ");
        if operand.is_register() {
            // Out of its instruction, every tie is shown as one to operand 0.
            let tie = (!operand.is_def() && operand.tied_to().is_some()).then_some(0);
            let ty = if shows_type { self.function.type_of(operand) } else { None };
            self.register(instr, operand, Extras { def: false, class: true, tie, ty });
        } else {
            self.operand(instr, operand);
        }
        self.out.push('\n');
    }
}
