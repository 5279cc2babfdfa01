//! Instructions, and the choice of what each of their operands shows.

use isa::{OpcodeFlags, SlotKind};
use mir::Type;
use mir::body::{InstructionFlags, OperandKind, RegisterOperand};
use model::{Instr, Operand, release};

use super::inline_asm::AsmWords;
use super::ir;
use super::literals::respaced;
use super::operands::Extras;
use super::state::{Dialect, Printer};

const NOT_IN_DUMPS: InstructionFlags = InstructionFlags::NO_CONVERGENT.union(InstructionFlags::UNPREDICTABLE);

impl<'f> Printer<'f> {
    pub(super) fn instruction(&mut self, instr: Instr<'f>) {
        let (function, syntax) = (self.function, instr.syntax());
        if self.is_verbatim || instr.is_broken() {
            return self.out.push_str(&respaced(function.text, syntax.span));
        }
        let results = instr.operands().iter().take_while(|operand| operand.is_def() && !operand.is_implicit()).count();
        let mut line = Line {
            instr,
            results,
            shows_ties: self.dialect == Dialect::Dump || !ties_follow_from_opcode(instr),
            typed_groups: 0,
            asm_words: AsmWords::of(instr),
        };
        self.separated(0..results, |printer, index| printer.operand_in(&mut line, index));
        if results > 0 {
            self.out.push_str(" = ");
        }
        let hidden = if self.dialect == Dialect::Dump { NOT_IN_DUMPS } else { InstructionFlags::empty() };
        self.keywords(InstructionFlags::KEYWORDS, |flag| instr.has_flag(flag) && !hidden.contains(flag));
        self.out.push_str(instr.name());

        let mut separator = " ";
        for index in results..instr.operands().len() {
            let is_bracketed = self.dialect == Dialect::Dump && line.asm_words.has_flags_at(index);
            self.out.push_str(if is_bracketed { " " } else { separator });
            self.operand_in(&mut line, index);
            separator = ", ";
        }
        for annotation in syntax.annotations.of(&function.syntax.body.annotations) {
            self.out.extend([separator, &respaced(function.text, annotation.span)]);
            separator = ", ";
        }
        if !instr.memory().is_empty() {
            self.out.push_str(" :: ");
            self.separated(instr.memory(), Self::memory_operand);
        }
        if self.dialect == Dialect::Dump {
            self.out.push_str(&ir::source_comment(instr));
        }
    }

    fn operand_in(&mut self, line: &mut Line<'f>, index: usize) {
        let (instr, operand) = (line.instr, &line.instr.operands()[index]);
        if operand.is_register() {
            let extras = self.extras(line, index);
            return self.register(instr, operand, extras);
        }
        let Some(value) = operand.immediate() else { return self.operand(instr, operand) };
        if let Some(word) = line.asm_words.describe(self, index, value, operand) {
            return self.out.push_str(&word);
        }
        if self.dialect == Dialect::Llc
            && let Some(comment) = self.function.backend.notation.immediate_comment(instr, index, value)
        {
            self.operand(instr, operand);
            return put!(self.out, " /* {comment} */");
        }
        match self.function.isa.subreg_numbered(value) {
            _ if !holds_subreg_index(instr, index) => self.operand(instr, operand),
            Some(part) => put!(self.out, "%subreg.{}", self.function.isa.subreg_name(part)),
            None if self.dialect == Dialect::Faithful => self.operand(instr, operand),
            None => put!(self.out, "%subreg.{}", value.cast_unsigned()),
        }
    }

    fn extras(&self, line: &mut Line, index: usize) -> Extras {
        let (operand, is_result) = (&line.instr.operands()[index], index < line.results);
        let is_undefined = operand.vreg().is_some_and(|vreg| self.function.vreg(vreg).def_count == 0);
        let llcs = Extras {
            def: !is_result,
            class: is_result || is_undefined || self.dialect == Dialect::Dump,
            tie: if line.shows_ties && !operand.is_def() { operand.tied_to() } else { None },
            ty: line.type_to_show(index),
        };
        if self.dialect != Dialect::Faithful {
            return llcs;
        }
        // llc's own output loses the class of a register whose definitions all stand right of `=`, and some types.
        let declares = operand.is_def() || is_undefined;
        let is_tied_by_text =
            matches!(operand.kind(), OperandKind::Register(RegisterOperand { tied_def: Some(_), .. }));
        Extras {
            class: declares,
            tie: if is_tied_by_text { operand.tied_to() } else { None },
            ty: if declares { self.function.type_of(operand).or(llcs.ty) } else { llcs.ty },
            ..llcs
        }
    }
}

/// What is known of the instruction that is being written.
struct Line<'f> {
    instr: Instr<'f>,
    /// The number of operands left of `=`.
    results: usize,
    shows_ties: bool,
    /// One bit for each group of slots whose common type has been shown.
    typed_groups: u64,
    asm_words: AsmWords,
}

impl Line<'_> {
    fn type_to_show(&mut self, index: usize) -> Option<Type> {
        let (opcode, ty) = (self.instr.opcode(), self.instr.function.type_of(self.instr.operand(index)?)?);
        match opcode.slot(index).map(|slot| slot.kind()) {
            Some(SlotKind::GenericType(group)) if !opcode.is(OpcodeFlags::VARIADIC) => {
                let bit = 1 << (group % 64);
                let is_first = self.typed_groups & bit == 0;
                self.typed_groups |= bit;
                is_first.then_some(ty)
            }
            _ => Some(ty),
        }
    }
}

fn ties_follow_from_opcode(instr: Instr) -> bool {
    let is_as_declared = |(index, operand): (usize, &Operand)| {
        !operand.is_use() || operand.tied_to() == instr.opcode().slot(index).and_then(|slot| slot.tied_to())
    };
    instr.operands().iter().enumerate().all(is_as_declared)
}

fn holds_subreg_index(instr: Instr, index: usize) -> bool {
    match instr.name() {
        "EXTRACT_SUBREG" => index == 2,
        "SUBREG_TO_REG" if instr.function.has(release::SUBREG_TO_REG_HAS_NO_FILLER) => index == 2,
        "INSERT_SUBREG" | "SUBREG_TO_REG" => index == 3,
        "REG_SEQUENCE" => index > 1 && index.is_multiple_of(2),
        _ => false,
    }
}
