//! Assembly, written as MIR.

use std::fmt::Write;

use asm::{Block, Instruction, Line, Program, Value};
use isa::{Description, OpcodeFlags};
use memchr::memmem;
use mir::{MappedText, Span};

/// It stands for a line that cannot be read. The rules take it that such inline asm has waited for everything.
const UNKNOWN_LINE: &str = "INLINEASM &s_wait, 1";
const COMMENT_KEYWORD: &str = "mirverify:";

pub(crate) fn of(text: &str, program: &Program, isa: &'static Description) -> MappedText {
    let comments = memmem::find_iter(text.as_bytes(), COMMENT_KEYWORD).filter_map(|at| comment_at(text, at));
    let out = MappedText::with_capacity(2 * text.len(), text.len() / 8);
    let mut writer = Writer { text, isa, out, comments: Vec::from_iter(comments), next_comment: 0 };
    writer.module(program);
    for (index, function) in program.functions.iter().enumerate() {
        writer.function(index, function);
    }
    writer.out
}

/// From the keyword to the end of its line, if a comment starts with it.
fn comment_at(text: &str, at: usize) -> Option<Span> {
    let is_first_word = text[..at].trim_end_matches([' ', '\t']).ends_with([';', '#', '/']);
    is_first_word.then(|| Span::of(text[at..].split(['\n', '\r']).next().unwrap_or_default(), text))
}

struct Writer<'a> {
    text: &'a str,
    isa: &'static Description,
    out: MappedText,
    /// The comments that start with `mirverify:`.
    comments: Vec<Span>,
    next_comment: usize,
}

impl Writer<'_> {
    /// Writes the IR module. It gives each function a work-group so small that no register is beyond its budget.
    fn module(&mut self, program: &Program) {
        // Above the first function a comment holds for the file.
        let first = program.functions[0].name;
        self.comments_before(first.start, "# ");
        self.out.write(first, "--- |\n");
        for (index, function) in program.functions.iter().enumerate() {
            let convention = if function.is_callable { "ccc" } else { "amdgpu_kernel" };
            _ = writeln!(self.out.text, "  define {convention} void @f{index}() #0 {{ unreachable }}");
        }
        self.out.text.push_str("  attributes #0 = { \"amdgpu-flat-work-group-size\"=\"256,256\" }\n...\n");
    }

    fn function(&mut self, index: usize, function: &asm::Function) {
        self.out.write(function.name, "---\n");
        self.comments_before(function.name.start, "# ");
        self.out.write(function.name, "");
        let lds_bytes = function.descriptor.as_ref().and_then(|it| u32::try_from(it.lds_bytes?).ok()).unwrap_or(0);
        let is_entry = !function.is_callable;
        _ = write!(
            self.out.text,
            "name: f{index}\nmachineFunctionInfo:\n  isEntryFunction: {is_entry}\n  ldsSize: {lds_bytes}\nbody: |\n"
        );
        // Code that no known path leads to is checked from its own start.
        let cut_off = function.blocks.iter().zip(0..).filter(|(block, _)| !block.is_reachable).map(|(_, index)| index);
        let starts = Vec::from_iter([0].into_iter().chain(cut_off));
        if is_entry && starts.len() > 1 {
            self.label(function.blocks.len(), Span::at(function.name.start), &starts);
        }
        for (index, block) in function.blocks.iter().enumerate() {
            self.label(index, block.label.unwrap_or(Span::at(block.lines[0].span.start)), &block.successors);
            for line in &block.lines {
                self.line(line, block, function.is_callable);
            }
        }
        self.out.text.push_str("...\n");
    }

    fn label(&mut self, number: usize, origin: Span, successors: &[usize]) {
        let successors: Vec<_> = successors.iter().map(|successor| format!("%bb.{successor}")).collect();
        self.out.write(origin, &format!("  bb.{number}:\n    successors: {}\n", successors.join(", ")));
    }

    fn line(&mut self, line: &Line, block: &Block, is_callable: bool) {
        self.comments_before(line.span.start, "    ; ");
        self.out.write(line.span, "    ");
        match &line.instruction {
            Ok(it) if is_callable && it.name == "S_SETPC_B64" && &self.text[it.operands[0].span] == "s[30:31]" => {
                self.out.write(it.mnemonic, "S_SETPC_B64_return ");
                self.out.write(it.operands[0].span, "$sgpr30_sgpr31");
            }
            Ok(it) => instruction(&mut self.out, self.isa, it, block.successors.first().copied(), |span| span),
            Err(_) => self.out.write(line.span, UNKNOWN_LINE),
        }
        if let Some(&comment) = self.comments.get(self.next_comment)
            && self.text.get(line.span.end as usize..comment.start as usize).is_some_and(|gap| !gap.contains('\n'))
        {
            self.comments_before(comment.end, " ; ");
        } else {
            self.out.text.push('\n');
        }
    }

    fn comments_before(&mut self, offset: u32, start: &str) {
        while let Some(&comment) = self.comments.get(self.next_comment).filter(|comment| comment.start < offset) {
            self.next_comment += 1;
            self.out.write(comment, start);
            self.out.copy(comment, self.text);
            self.out.write(comment, "\n");
        }
    }
}

/// `target` is the block that a branch goes to, and `place` gives the origin of one of the instruction's spans.
pub(crate) fn instruction(
    out: &mut MappedText,
    isa: &Description,
    instruction: &Instruction,
    target: Option<usize>,
    place: impl Fn(Span) -> Span,
) {
    let (opcode, mnemonic) = (instruction.opcode, place(instruction.mnemonic));
    let (results, sources) = instruction.operands.split_at(opcode.def_count().min(instruction.operands.len()));
    let operand = |out: &mut MappedText, operand: &asm::Operand| {
        out.write(place(operand.span), "");
        match (operand.value, target) {
            (Value::Register(reg), _) => out.text.extend(["$", isa.reg_name(reg)]),
            (Value::Absent, _) => out.text.push_str("$noreg"),
            (Value::Immediate(_), Some(block)) if opcode.is(OpcodeFlags::BRANCH) => _ = write!(out.text, "%bb.{block}"),
            (Value::Immediate(0), _) => out.text.push('0'),
            (Value::Immediate(number), _) => _ = write!(out.text, "{number}"),
        }
    };
    for (index, result) in results.iter().enumerate() {
        operand(out, result);
        out.text.push_str(if index + 1 == results.len() { " = " } else { ", " });
    }
    out.write(mnemonic, instruction.name);
    let mut separator = " ";
    for source in sources {
        out.text.push_str(std::mem::replace(&mut separator, ", "));
        operand(out, source);
    }
    out.write(mnemonic, "");
    let definitions = opcode.implicit_defs().map(|reg| ("implicit-def $", reg));
    for (keyword, reg) in definitions.chain(opcode.implicit_uses().map(|reg| ("implicit $", reg))) {
        out.text.extend([std::mem::replace(&mut separator, ", "), keyword, isa.reg_name(reg)]);
    }
    // Before gfx9 a flat instruction is also the way to global memory, and then it does not count as LDS.
    if instruction.generation < 9 && instruction.name.starts_with("FLAT_") {
        let access = if opcode.is(OpcodeFlags::MAY_LOAD) { "load" } else { "store" };
        _ = write!(out.text, " :: ({access} (s32), addrspace 1)");
    }
}
