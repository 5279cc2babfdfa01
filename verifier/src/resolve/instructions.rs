//! Opcodes and operands, put in llc's order and tied as llc ties them.

use isa::{Opcode, OpcodeFlags, Reg, SubRegIdx};
use mir::body::{self, OperandKind, RegisterFlags, RegisterOperand};
use mir::{Run, ScalarKind, Span, Type};
use model::diagnostic::{Edit, Fix};
use model::{BlockId, Coverage, InstrData, OpcodeInfo, Operand, Traits, Value, release};
use smallvec::SmallVec;

use super::Resolver;
use super::faults::{MISSING_IMPLICIT_OPERAND, SYNTAX};

impl<'f> Resolver<'f, '_> {
    pub(super) fn instructions(&mut self) {
        let (body, opcodes) = (&self.function.syntax.body, self.function.machine.opcodes);
        let Some(stand_in) = opcodes.named("KILL") else { return };
        let mut bundle_start = 0;
        for (index, block) in body.blocks.iter().enumerate() {
            for syntax in block.instructions.of(&body.instructions) {
                let start = self.function.operands.len();
                let mut traits = traits_of_line(syntax);
                let resolved = self.instruction(syntax, &mut traits);
                let operands = Run::since(start, &self.function.operands);
                if resolved.is_none() {
                    traits |= Traits::BROKEN | Traits::MUTED;
                    self.admit_lost_definitions(operands);
                }
                let info = resolved.unwrap_or(stand_in);
                let (flags, traits) = (info.opcode.flags(), traits | info.traits);
                let instrs = &mut self.function.instrs;
                if syntax.is_in_bundle {
                    instrs[bundle_start].flags |= flags;
                } else {
                    bundle_start = instrs.len();
                }
                instrs.push(InstrData { info, flags, traits, operands, block: BlockId::new(index) });
                self.function.traits |= traits;
            }
        }
    }

    /// Adds the instruction's operands and their `traits`, and returns its opcode unless it is broken.
    fn instruction(&mut self, syntax: &'f body::Instruction, traits: &mut Traits) -> Option<&'static OpcodeInfo> {
        let (opcodes, body) = (self.function.machine.opcodes, &self.function.syntax.body);
        let info = opcodes.named(&self.text[syntax.opcode]);
        // The names on a line with a syntax error may be mere fragments, so they are not reported.
        let coverage = self.coverage;
        if syntax.is_broken {
            self.coverage = Coverage::NoDescription;
        }
        let start = self.function.operands.len();
        let mut is_intact = !syntax.is_broken && self.references(syntax.references.of(&body.references));
        for written in syntax.operands.of(&body.operands) {
            let mut operand = Operand {
                value: Value::Other,
                flags: RegisterFlags::empty(),
                subreg: None,
                tied_to: None,
                syntax: written,
            };
            let resolved = match &written.kind {
                OperandKind::Register(register) => self.register(&mut operand, register, traits),
                _ => self
                    .other_operand(written, self.function.operands.len() - start, info, traits)
                    .map(|value| operand.value = value),
            };
            is_intact &= resolved.is_some();
            self.function.operands.push(operand);
        }
        if !syntax.is_broken {
            for memory in syntax.memory.of(&body.memory) {
                // A release can refuse only a vector of one lane, or a scalar kind if it is too old to have those.
                if let Some(ty) =
                    memory.ty.filter(|ty| ty.lanes == 1 || !self.function.has(release::SCALARS_HAVE_KINDS))
                {
                    is_intact &= self.reads_type(ty, memory.span);
                }
            }
        }
        self.coverage = coverage;
        if info.is_none() && !syntax.is_broken {
            self.unknown_opcode(syntax.opcode, start);
        }

        let info = info?;
        if self.dropped_opcode(syntax.opcode) || !is_intact {
            return None;
        }
        let ties = if traits.contains(Traits::TIE) { self.written_ties(start)? } else { Ties::new() };
        self.implicit_operands(syntax, info.opcode, start)?;
        arrange(&mut self.function.operands[start..], info, *traits | info.traits, &ties);
        Some(info)
    }

    /// The value of any operand but a register.
    fn other_operand(
        &mut self,
        written: &body::Operand,
        index: usize,
        info: Option<&OpcodeInfo>,
        traits: &mut Traits,
    ) -> Option<Value> {
        let span = written.span;
        match written.kind {
            OperandKind::Immediate(value) => return Some(Value::Immediate(value)),
            OperandKind::Block(number) => {
                return self.function.blocks_by_number.get(&number).copied().map(Value::Block);
            }
            OperandKind::SubRegIndex(name) => return Some(Value::Immediate(self.subreg(name)?.index() as i64)),
            OperandKind::Intrinsic(name) if !self.intrinsic(name) => return None,
            OperandKind::Mnemonic => {
                return match self.function.backend.notation.mnemonic(&self.function, info?.opcode, &self.text[span]) {
                    Ok(value) => Some(Value::Immediate(value)),
                    Err(_) if self.coverage == Coverage::NoDescription => None,
                    Err(message) => self.unknown_spelling(span, message),
                };
            }
            OperandKind::AsmKeywords if !self.spelling(span, release::ASM_WORDS_HAVE_KEYWORDS) => return None,
            OperandKind::AsmKeywords => return self.asm_word(span, index).map(Value::Immediate),
            OperandKind::TypedInteger { .. } | OperandKind::NamedMask
                if info.is_some_and(|info| info.traits.contains(Traits::INLINE_ASM))
                    && !self.spelling(span, release::ASM_TAKES_ANY_WORD) =>
            {
                return None;
            }
            OperandKind::NamedMask if self.isa.mask_named(&self.text[span]).is_none() => {
                self.unknown_word(span);
                return None;
            }
            OperandKind::NamedMask | OperandKind::CustomMask(_) => *traits |= Traits::MASK,
            OperandKind::ShuffleMask(lanes) if lanes.len() < 2 && self.function.has(release::SHUFFLES_NEED_VECTORS) => {
                self.report.add(&SYNTAX, span, "a shuffle mask needs at least two lanes").may_have_changed();
                return None;
            }
            _ => {}
        }
        Some(Value::Other)
    }

    #[cold]
    fn unknown_word(&mut self, span: Span) {
        let (isa, written) = (self.isa, &self.text[span]);
        if isa.reg_named(written).is_some() {
            let fix = Fix::offered(format!("Replace with `${written}`"), span, format!("${written}"));
            self.report.add(&SYNTAX, span, format!("a physical register is written `${written}`")).fix(fix);
        } else {
            self.unknown("operand keyword or register mask", span, isa.masks().map(|mask| mask.name()));
        }
    }

    /// As [`Self::refuse`], for what a later release may read.
    pub(super) fn unknown_spelling<T>(&mut self, span: Span, message: String) -> Option<T> {
        self.unknown_syntax(&SYNTAX, span, message).may_have_changed();
        None
    }

    pub(super) fn refuse<T>(&mut self, span: Span, message: String) -> Option<T> {
        self.report.add(&SYNTAX, span, message);
        None
    }

    #[inline]
    fn register(&mut self, operand: &mut Operand, register: &RegisterOperand, traits: &mut Traits) -> Option<()> {
        operand.flags = register.flags;
        *traits |= Traits::of_flags(register.flags) | Traits::TIE.when(register.tied_def.is_some());
        operand.value = match self.text.as_bytes()[register.name.start as usize] {
            b'%' => {
                let vreg = self.vreg(register.name);
                let is_read = register.ty.is_none_or(|ty| self.reads_type(ty, operand.syntax.span));
                let ty = register.ty.map(|ty| if is_read { self.function.as_held(ty) } else { ty.without_kind() });
                let is_typed = self.declare(vreg, register, ty, operand.syntax.span);
                *traits |= Traits::UNTYPED.when(!is_typed) | Traits::MUTED.when(!is_read);
                Value::Virtual(vreg)
            }
            sigil => {
                *traits |= Traits::PHYSICAL;
                if register.ty.is_some() && !self.function.reads(release::PHYSICAL_USES_MAY_HAVE_TYPES) {
                    self.type_on_physical(register.name, operand.syntax.span);
                }
                Value::Physical(if sigil == b'$' { self.physical(register.name)? } else { Reg::NONE })
            }
        };
        if !register.subreg.is_empty() {
            *traits |= Traits::SUBREGISTER;
            operand.subreg = Some(self.subreg(register.subreg)?);
        }
        Some(())
    }

    /// Whether the release reads a type. If it does not, that is reported.
    #[inline]
    fn reads_type(&mut self, ty: Type, span: Span) -> bool {
        let function = &self.function;
        if ty.kind != ScalarKind::Any && !function.reads(release::SCALARS_HAVE_KINDS) {
            let (release, since) = (function.release, release::SCALARS_HAVE_KINDS.first);
            let message = format!("llc {release} does not read `{ty}`; it needs LLVM {since} or later");
            self.report.add(&SYNTAX, span, message).may_have_changed();
            return false;
        }
        if ty.lanes == 1 && !ty.scalable && !function.reads(release::VECTORS_MAY_HAVE_ONE_LANE) {
            self.report.add(&SYNTAX, span, "a vector of fixed length needs at least two lanes").may_have_changed();
            return false;
        }
        true
    }

    #[cold]
    fn type_on_physical(&mut self, name: Span, operand: Span) {
        let ty = Span { start: name.end, end: operand.end };
        let fix = self.upgrade(Fix::safe("Drop the type", ty, ""));
        self.report.add(&SYNTAX, ty, "only a virtual register can have a type").may_have_changed().fix(fix);
    }

    fn subreg(&mut self, span: Span) -> Option<SubRegIdx> {
        let isa = self.isa;
        let index = isa.subreg_named(&self.text[span]);
        if index.is_none() {
            self.unknown_register_name(
                "sub-register index",
                span,
                "",
                isa.subregs().map(|index| isa.subreg_name(index)),
            );
        }
        index
    }

    /// The pairs of definition and use that `(tied-def N)` asks for.
    fn written_ties(&mut self, start: usize) -> Option<Ties> {
        let mut ties = Ties::new();
        let count = self.function.operands.len() - start;
        for (index, operand) in self.function.operands[start..].iter().enumerate() {
            let OperandKind::Register(RegisterOperand { tied_def: Some(def), .. }) = *operand.kind() else { continue };
            let def = def as usize;
            let fault = match self.function.operands[start..].get(def) {
                None => format!("there is no operand {def} to tie to; the last is {}", count - 1),
                Some(other) if !other.is_def() => {
                    format!("operand {def} is not a definition, so nothing can be tied to it")
                }
                Some(_) if ties.iter().any(|&(taken, _)| taken == def) => format!("operand {def} is already tied"),
                Some(_) if index > usize::from(u16::MAX) || def > usize::from(u16::MAX) => continue,
                Some(_) => {
                    ties.push((def, index));
                    continue;
                }
            };
            return self.refuse(operand.syntax.span, fault);
        }
        Some(ties)
    }

    fn implicit_operands(&mut self, syntax: &body::Instruction, opcode: Opcode, start: usize) -> Option<()> {
        // Only llc's parser requires the implicit operands. Passes may narrow them, so a dump need not have them.
        let is_dumped = self.context.dumped.is_some();
        if is_dumped || opcode.is_generic() || opcode.is(OpcodeFlags::CALL | OpcodeFlags::VARIADIC) {
            return Some(());
        }
        let operands = &self.function.operands[start..];
        let wanted =
            opcode.implicit_defs().map(|reg| (reg, true)).chain(opcode.implicit_uses().map(|reg| (reg, false)));
        let is_listed =
            |(reg, is_def)| operands.iter().rev().any(|o| o.value == Value::Physical(reg) && o.is_def() == is_def);
        let missing: Vec<(Reg, bool)> = wanted.filter(|&wanted| !is_listed(wanted)).collect();
        if missing.is_empty() {
            return Some(());
        }
        let message = format!("{} must list `{}`", opcode.name(), self.spell_implicit(&missing));
        let fix = self.list_implicit(syntax, opcode, operands, &missing);
        self.report.add(&MISSING_IMPLICIT_OPERAND, syntax.opcode, message).fix(fix);
        None
    }

    fn spell_implicit(&self, operands: &[(Reg, bool)]) -> String {
        let spell =
            |&(reg, is_def)| format!("implicit{} ${}", if is_def { "-def" } else { "" }, self.isa.reg_name(reg));
        operands.iter().map(spell).collect::<Vec<_>>().join(", ")
    }

    /// Adds each of `missing`, or widens the part of it that is listed in its place, as `$vcc_lo` is for `$vcc`.
    fn list_implicit(
        &self,
        syntax: &body::Instruction,
        opcode: Opcode,
        operands: &[Operand],
        missing: &[(Reg, bool)],
    ) -> Fix {
        let (mut edits, mut absent) = (Vec::new(), Vec::new());
        for &(reg, is_def) in missing {
            let is_spare = |part| !opcode.implicit_defs().chain(opcode.implicit_uses()).any(|wanted| wanted == part);
            let is_part = |operand: &&Operand| {
                self.isa.sub_regs(reg).any(|(_, part)| operand.reg() == Some(part) && is_spare(part))
                    && edits.iter().all(|edit: &Edit| edit.span != operand.span())
            };
            match operands.iter().filter(|operand| operand.is_implicit() && operand.is_def() == is_def).find(is_part) {
                Some(part) => edits.push(Edit { span: part.span(), text: format!("${}", self.isa.reg_name(reg)) }),
                None => absent.push((reg, is_def)),
            }
        }
        if !absent.is_empty() {
            let added = self.spell_implicit(&absent);
            let (end, text) = match operands.get(syntax.result_count as usize..).and_then(<[_]>::last) {
                Some(last) => (last.syntax.span.end, format!(", {added}")),
                None if syntax.annotations.is_empty() => (syntax.opcode.end, format!(" {added}")),
                None => (syntax.opcode.end, format!(" {added},")),
            };
            edits.push(Edit { span: Span::at(end), text });
        }
        edits.sort_by_key(|edit| edit.span);
        // Where an optional result says whether the flags are written, a new definition would hide an earlier value.
        let safe = !(opcode.is(OpcodeFlags::HAS_OPTIONAL_DEF) && absent.iter().any(|&(_, is_def)| is_def));
        Fix { title: format!("List `{}`", self.spell_implicit(missing)), safe, edits }
    }

    /// A broken line may define any register that it names.
    fn admit_lost_definitions(&mut self, operands: Run) {
        for vreg in operands.of(&self.function.operands).iter().filter_map(Operand::vreg) {
            self.function.vregs[vreg.index()].may_have_lost_def = true;
        }
    }
}

fn traits_of_line(syntax: &body::Instruction) -> Traits {
    Traits::MEMORY_OPERAND.when(!syntax.memory.is_empty())
        | Traits::INSTRUCTION_FLAG.when(!syntax.flags.is_empty())
        | Traits::OPENS_BUNDLE.when(syntax.opens_bundle)
        | Traits::IN_BUNDLE.when(syntax.is_in_bundle)
}

type Ties = SmallVec<[(usize, usize); 2]>;

/// Moves implicit registers to the end, then sets the flags and ties that the opcode and the text ask for.
#[inline]
fn arrange(operands: &mut [Operand], info: &OpcodeInfo, traits: Traits, written_ties: &Ties) {
    let is_asm = traits.contains(Traits::INLINE_ASM);
    if traits.contains(Traits::IMPLICIT) && !is_asm && !operands.is_sorted_by_key(Operand::is_implicit) {
        operands.sort_by_key(Operand::is_implicit);
    }
    if info.traits.intersects(Traits::TIE | Traits::EARLY_CLOBBER) {
        constrain(operands, info.opcode);
    }
    for &(def, using) in written_ties {
        // llc has four bits for the index, and can recover a larger one only for these two.
        let def = if is_asm || info.name == "STATEPOINT" { def } else { def.min(14) };
        tie(operands, def, using);
    }
    if traits.contains(Traits::DEBUG) {
        for operand in operands.iter_mut().filter(|operand| operand.is_use()) {
            operand.flags |= RegisterFlags::DEBUG_USE;
        }
    }
}

fn constrain(operands: &mut [Operand], opcode: Opcode) {
    for (index, slot) in opcode.slots().enumerate().take(operands.len()) {
        let operand = &mut operands[index];
        if !operand.is_register() || operand.is_implicit() {
            continue;
        }
        if slot.is_early_clobber() {
            operand.flags |= RegisterFlags::EARLY_CLOBBER;
        }
        if let Some(def) = slot.tied_to()
            && operand.is_use()
        {
            tie(operands, def, index);
        }
    }
}

fn tie(operands: &mut [Operand], def: usize, using: usize) {
    for (one, other) in [(def, using), (using, def)] {
        if let Some(operand) = operands.get_mut(one).filter(|operand| operand.is_register()) {
            operand.tied_to = Some(other as u16);
        }
    }
}
