//! One instruction: results, flags, opcode, operands, annotations and memory operands.

use super::lexer::Kind;
use super::parser::{Parser, Result, error, unknown_spelling};
use super::{
    Annotation, AnnotationKind, Instruction, InstructionFlags, MetadataRole, Operand, OperandKind, RegisterFlags,
    RegisterOperand,
};
use crate::{Run, Span, release};

impl Parser<'_> {
    /// Reads up to the end of the line or a `{`, whatever stands there.
    pub(super) fn instruction(&mut self) -> Instruction {
        let (start, checkpoint) = (self.token.span, self.checkpoint());
        let body = &self.body;
        let (operands, memory) = (body.operands.len(), body.memory.len());
        let (annotations, references) = (body.annotations.len(), body.references.len());

        let mut instruction = Instruction { opcode: Span::at(start.start), ..Instruction::default() };
        if let Err(error) = self.instruction_parts(&mut instruction) {
            self.errors.push(error);
            instruction.is_broken = true;
            let read = self.body.operands[operands..].last().map_or(start.start, |operand| operand.span.end);
            self.rewind(checkpoint);
            self.salvage_registers(read);
        }
        instruction.span = self.since(start);
        instruction.operands = Run::since(operands, &self.body.operands);
        instruction.memory = Run::since(memory, &self.body.memory);
        instruction.annotations = Run::since(annotations, &self.body.annotations);
        instruction.references = Run::since(references, &self.body.references);
        instruction
    }

    /// Keeps the registers of a broken line from `offset` on, so that later stages know what it might define.
    fn salvage_registers(&mut self, offset: u32) {
        while !self.at_line_end() {
            let (token, checkpoint) = (self.token, self.checkpoint());
            self.bump();
            match token.kind {
                Kind::PhysicalRegister | Kind::VirtualRegister if token.span.start >= offset => {
                    let register = RegisterOperand { name: token.span, ..RegisterOperand::default() };
                    self.body.operands.push(Operand { span: token.span, kind: OperandKind::Register(register) });
                }
                Kind::OpenBrace if self.at_line_end() => return self.rewind(checkpoint),
                _ => {}
            }
        }
    }

    /// Reads the results and counts them as it goes, so that those before a fault are known to be results.
    fn results(&mut self, count: &mut u32) -> Result {
        if let Some(read) = self.fast_results() {
            *count = read;
            return Ok(());
        }
        while self.at_register() {
            let result = self.register(RegisterFlags::DEF)?;
            self.body.operands.push(result);
            *count += 1;
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        if *count > 0 {
            self.expect(Kind::Equal, "`=` after the results")?;
        }
        Ok(())
    }

    fn instruction_parts(&mut self, instruction: &mut Instruction) -> Result {
        self.results(&mut instruction.result_count)?;
        instruction.flags = self.instruction_flags();
        if self.at(Kind::BlockLabel) {
            return Err(error(self.token.span, "a block label must start its line"));
        }
        instruction.opcode = self.expect(Kind::Word, "an opcode")?;
        let opcode = &self.text[instruction.opcode];
        let may_be_flag = opcode.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        if may_be_flag && self.at_flag_or_opcode() {
            return Err(unknown_spelling(instruction.opcode, format!("`{opcode}` is not an instruction flag")));
        }

        loop {
            self.fast_operands();
            if self.at_end_of_operands() || self.keyword_of_annotation().is_some() {
                break;
            }
            let operand = self.operand(opcode)?;
            let is_expression = self.at(Kind::Newline) && self.text[operand.span].starts_with("!DIExpression");
            self.body.operands.push(operand);
            if is_expression {
                self.refuse_code_after_expression()?;
            }
            if may_be_flag && self.at(Kind::Equal) {
                return Err(unknown_spelling(instruction.opcode, format!("`{opcode}` is not a register flag")));
            }
            self.operand_separator()?;
        }
        self.annotations()?;
        if self.eat(Kind::ColonColon) {
            while !self.at_line_end() {
                self.memory_operand()?;
                if self.at(Kind::OpenBrace) && opcode == "BUNDLE" {
                    self.note_releases(release::BUNDLES_HAVE_MEMORY);
                    break;
                } else if !self.at_line_end() {
                    self.expect(Kind::Comma, "`,` before the next memory operand")?;
                }
            }
        }
        if self.at_line_end() || self.at(Kind::OpenBrace) { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// llc loses a line break that follows a `!DIExpression(...)`, so the next line runs on as a further operand.
    fn refuse_code_after_expression(&self) -> Result {
        let next = self.token_after_blank_lines();
        let message = "llc reads this as part of the instruction above, which ends in a `!DIExpression`; \
                       give that one a `debug-location`";
        if next.kind == Kind::End { Ok(()) } else { Err(error(next.span, message)) }
    }

    /// Of the words that start an operand, only one has capitals.
    fn at_flag_or_opcode(&self) -> bool {
        (self.word().contains(char::is_uppercase) && self.word() != "CustomRegMask")
            || self.keyword(InstructionFlags::KEYWORDS).is_some()
    }

    fn instruction_flags(&mut self) -> InstructionFlags {
        let mut flags = InstructionFlags::empty();
        while self.word().starts_with(|c: char| c.is_ascii_lowercase())
            && let Some(flag) = self.keyword(InstructionFlags::KEYWORDS)
        {
            flags |= flag;
            self.bump_keyword();
        }
        flags
    }

    #[inline]
    pub(super) fn at_end_of_operands(&self) -> bool {
        matches!(self.token.kind, Kind::Newline | Kind::End | Kind::ColonColon | Kind::OpenBrace)
    }

    #[inline]
    fn operand_separator(&mut self) -> Result {
        if self.at_end_of_operands() || self.eat(Kind::Comma) {
            return Ok(());
        }
        Err(self.expected("`,` before the next operand"))
    }

    #[inline]
    fn keyword_of_annotation(&self) -> Option<AnnotationKind> {
        if self.at(Kind::Word) { self.keyword(&AnnotationKind::KEYWORDS) } else { None }
    }

    fn annotations(&mut self) -> Result {
        let mut previous = None;
        while let Some(kind) = self.keyword_of_annotation().filter(|&kind| Some(kind as u8) > previous) {
            previous = Some(kind as u8);
            let keyword = self.bump_keyword();
            let value = self.token.span;
            match kind {
                AnnotationKind::PreSymbol | AnnotationKind::PostSymbol => {
                    self.expect(Kind::McSymbol, "a symbol such as `<mcsymbol .Ltmp0>`")?;
                }
                AnnotationKind::HeapAllocMarker | AnnotationKind::PcSections | AnnotationKind::MemoryModel => {
                    self.metadata_reference(MetadataRole::Any)?;
                }
                AnnotationKind::CfiType | AnnotationKind::DebugNumber => self.unsigned("a number")?,
                AnnotationKind::DeactivationSymbol => self.global()?,
                AnnotationKind::DebugLocation => self.debug_location(0)?,
            }
            self.body.annotations.push(Annotation { kind, span: self.since(keyword), value: self.since(value) });
            // The comma is optional after the last three, and llc overlooks one that ends the line.
            match kind {
                AnnotationKind::CfiType | AnnotationKind::DebugNumber | AnnotationKind::DebugLocation => {
                    self.eat(Kind::Comma);
                }
                _ => self.operand_separator()?,
            }
        }
        Ok(())
    }
}
