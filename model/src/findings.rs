//! Findings on the blocks, instructions and operands of a function.

use std::borrow::Cow;

use mir::Span;

use crate::diagnostic::{Diagnostic, Finding, Message, Report, Rule, Subject};
use crate::{Block, Coverage, Function, Instr};

impl Report {
    /// A warning on `span`, a part of `instr`. It is dropped if the instruction has an error.
    pub fn warn(&mut self, rule: &'static Rule, instr: Instr, span: Span, message: impl Into<Message>) -> &mut Finding {
        self.add(rule, span, message).within(instr.id())
    }

    /// What llc reports against one operand. All that is wrong with one register in one instruction is one fault.
    pub fn operand(
        &mut self,
        rule: &'static Rule,
        instr: Instr,
        index: usize,
        headline: impl Into<Cow<'static, str>>,
        message: impl Into<Message>,
    ) -> &mut Finding {
        let finding = self.add(rule, instr.operand_span(index), message).caused_by(instr.first_mention(index));
        finding.llc(headline, Subject::Operand(instr.id(), index))
    }

    /// What llc reports against a whole instruction, of which `span` is the part to blame.
    pub fn instruction(
        &mut self,
        rule: &'static Rule,
        instr: Instr,
        span: Span,
        headline: impl Into<Cow<'static, str>>,
        message: impl Into<Message>,
    ) -> &mut Finding {
        self.add(rule, span, message).llc(headline, Subject::Instruction(instr.id()))
    }

    /// What llc reports against a block.
    pub fn block(
        &mut self,
        rule: &'static Rule,
        block: Block,
        span: Span,
        headline: impl Into<Cow<'static, str>>,
        message: impl Into<Message>,
    ) -> &mut Finding {
        self.add(rule, span, message).llc(headline, Subject::Block(block.id()))
    }

    /// One diagnostic for each fault of `function`, in source order.
    pub fn finish(mut self, function: &Function) -> Vec<Diagnostic> {
        self.drop_within(|id| function.instr(id).is_muted());
        if function.machine.coverage == Coverage::NoDescription {
            self.forget_skipped();
        }
        self.into_diagnostics(&function.name, |id| function.instr(id).block().id())
    }
}
