//! An instruction, with its opcode and operands resolved.

use isa::{Key, Opcode, OpcodeFlags};
use mir::body::{self, Annotation, AnnotationKind, InstructionFlags, MemoryOperand};
use mir::{Run, Span};

use crate::{Block, BlockId, Function, InstrId, OpcodeInfo, Operand, Traits};

pub struct InstrData {
    pub info: &'static OpcodeInfo,
    /// What the instruction answers for itself and for any bundle that it opens.
    pub flags: OpcodeFlags,
    pub traits: Traits,
    pub operands: Run,
    pub block: BlockId,
}

#[derive(Clone, Copy)]
pub struct Instr<'f> {
    pub function: &'f Function<'f>,
    data: &'f InstrData,
    id: InstrId,
}

impl<'f> Instr<'f> {
    #[inline]
    pub(crate) fn new(function: &'f Function<'f>, id: InstrId) -> Self {
        Instr { function, data: &function.instrs[id.index()], id }
    }

    #[inline]
    pub fn id(self) -> InstrId {
        self.id
    }

    #[inline]
    pub fn syntax(self) -> &'f body::Instruction {
        &self.function.syntax.body.instructions[self.id.index()]
    }

    #[inline]
    pub fn block(self) -> Block<'f> {
        self.function.block(self.data.block)
    }

    /// A broken instruction passes for a `KILL`, of which no rule asks anything.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.data.info.opcode
    }

    /// The opcode in the text, even of a broken instruction.
    pub fn written_opcode(self) -> Option<Opcode> {
        self.function.isa.opcode_named(&self.function.text[self.opcode_span()])
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.data.info.name
    }

    /// llc's parser refuses the line. Any register on it may be defined by it.
    #[inline]
    pub fn is_broken(self) -> bool {
        self.has(Traits::BROKEN)
    }

    /// The line is broken, or names a register that a reported fault has left unknown. Findings on it are dropped.
    #[inline]
    pub fn is_muted(self) -> bool {
        self.has(Traits::MUTED)
    }

    /// Whether the instruction, or any member of a bundle that it opens, has one of `flags`.
    #[inline]
    pub fn is(self, flags: OpcodeFlags) -> bool {
        self.data.flags.intersects(flags)
    }

    /// Whether the instruction itself has any of `traits`.
    #[inline]
    pub fn has(self, traits: Traits) -> bool {
        self.data.traits.intersects(traits)
    }

    #[inline]
    pub fn has_flag(self, flag: InstructionFlags) -> bool {
        self.syntax().flags.contains(flag)
    }

    /// Whether the instruction is inside braces.
    #[inline]
    pub fn is_in_bundle(self) -> bool {
        self.has(Traits::IN_BUNDLE)
    }

    /// The instructions before this one in its block, nearest first.
    pub fn preceding(self) -> impl Iterator<Item = Instr<'f>> {
        let first = self.block().syntax().instructions.range().start;
        self.function.instructions_in(Run::new(first, self.id.index())).rev()
    }

    /// The instructions after this one in its block.
    pub fn following(self) -> impl Iterator<Item = Instr<'f>> {
        let end = self.block().syntax().instructions.range().end;
        self.function.instructions_in(Run::new(self.id.index() + 1, end))
    }

    /// This instruction and the members of any bundle that it opens.
    #[inline]
    pub fn bundle(self) -> impl DoubleEndedIterator<Item = Instr<'f>> + ExactSizeIterator + Clone {
        let start = self.id.index();
        let members = if self.has(Traits::OPENS_BUNDLE) { &self.function.instrs[start + 1..] } else { &[] };
        let members = members.iter().take_while(|data| data.traits.contains(Traits::IN_BUNDLE)).count();
        self.function.instructions_in(Run::new(start, start + 1 + members))
    }

    #[inline]
    pub fn is_phi(self) -> bool {
        self.has(Traits::PHI)
    }

    #[inline]
    pub fn is_debug(self) -> bool {
        self.has(Traits::DEBUG)
    }

    #[inline]
    pub fn is_inline_asm(self) -> bool {
        self.has(Traits::INLINE_ASM)
    }

    /// In llc's order: results, other explicit operands, implicit registers. Slots are matched by position in this.
    #[inline]
    pub fn operands(self) -> &'f [Operand<'f>] {
        self.data.operands.of(&self.function.operands)
    }

    #[inline]
    pub fn operand(self, index: usize) -> Option<&'f Operand<'f>> {
        self.operands().get(index)
    }

    /// The operand in the slot with this name.
    #[inline]
    pub fn named(self, name: Key) -> Option<&'f Operand<'f>> {
        self.operand(self.opcode().slot_named(name)?)
    }

    #[inline]
    pub fn named_immediate(self, name: Key) -> Option<i64> {
        self.named(name)?.immediate()
    }

    /// Whether an operand may be renamed. `renamable` is ignored if the opcode has extra allocation constraints.
    pub fn may_rename(self, operand: &Operand) -> bool {
        let constraints =
            if operand.is_def() { OpcodeFlags::EXTRA_DEF_REG_ALLOC_REQ } else { OpcodeFlags::EXTRA_SRC_REG_ALLOC_REQ };
        operand.has(body::RegisterFlags::RENAMABLE) && operand.reg().is_some() && !self.opcode().is(constraints)
    }

    /// The number of results: those of the opcode, and for a variadic one any explicit definitions after them.
    pub fn result_count(self) -> usize {
        let declared = self.opcode().def_count();
        let extra =
            self.operands().iter().skip(declared).take_while(|operand| operand.is_def() && !operand.is_implicit());
        declared + if self.opcode().is(OpcodeFlags::VARIADIC) { extra.count() } else { 0 }
    }

    #[inline]
    pub fn memory(self) -> &'f [MemoryOperand] {
        self.syntax().memory.of(&self.function.syntax.body.memory)
    }

    pub fn annotation(self, kind: AnnotationKind) -> Option<&'f Annotation> {
        self.syntax().annotations.of(&self.function.syntax.body.annotations).iter().find(|note| note.kind == kind)
    }

    #[inline]
    pub fn opcode_span(self) -> Span {
        self.syntax().opcode
    }

    /// The [`Operand::span`] of an operand, or the opcode's if there is no such operand.
    pub fn operand_span(self, index: usize) -> Span {
        self.operand(index).map_or(self.opcode_span(), Operand::span)
    }

    /// Where the instruction first names the register that is at `index`. For any other operand, its own span.
    pub fn first_mention(self, index: usize) -> Span {
        // Only nearby operands are searched, so that an instruction with thousands stays cheap.
        let is_same = |&at: &usize| {
            self.operand(at).zip(self.operand(index)).is_some_and(|(a, b)| a.is_register() && a.value == b.value)
        };
        self.operand_span((index.saturating_sub(32)..index).find(is_same).unwrap_or(index))
    }

    /// The text of [`Self::operand_span`].
    pub fn operand_text(self, index: usize) -> &'f str {
        &self.function.text[self.operand_span(index)]
    }

    /// How a message names a slot: `vaddr4`, or `operand 2 of COPY` if it has no name.
    pub fn slot_name(self, index: usize) -> String {
        match self.opcode().slot(index).and_then(|slot| slot.name()) {
            Some(name) => name.to_owned(),
            None if index == 0 && self.opcode().def_count() == 1 => format!("the result of {}", self.name()),
            None => format!("operand {index} of {}", self.name()),
        }
    }
}
