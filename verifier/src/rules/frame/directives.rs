//! CFI directives, and the table that an unwinder makes of them.

use isa::Reg;
use model::{Function, Instr, InstrId, Traits};
use rustc_hash::FxHashMap;
use semantics::program::VariableId;

use super::analysis::Lifted;

#[derive(Clone, Copy)]
pub(super) enum Directive {
    /// It sets the CFA's register, its offset or both.
    Cfa(Option<Reg>, Option<i64>),
    Adjust(i64),
    /// A register is saved at this offset from the CFA.
    Offset(Reg, i64),
    /// A register is saved at this offset from the CFA's register.
    RelativeOffset(Reg, i64),
    /// A register holds its own value again.
    Restore(Reg),
    /// A register is in another one, or nowhere.
    Elsewhere(Reg),
    Remember,
    Recall,
    /// A DWARF expression gives the CFA.
    CfaExpression,
    /// A DWARF expression gives the place of some register.
    RegisterExpression,
    /// The size of the arguments that have been pushed for a call. A dump has no text for it.
    ArgumentSize,
    Irrelevant,
}

impl Directive {
    pub fn all(function: &Function) -> FxHashMap<InstrId, Directive> {
        let directives = function.instructions_with(Traits::META).filter(|instr| instr.name() == "CFI_INSTRUCTION");
        directives.map(|instr| (instr.id(), Directive::of(instr).unwrap_or(Directive::CfaExpression))).collect()
    }

    fn of(instr: Instr) -> Option<Directive> {
        use Directive::*;
        let mut words = instr.operand_text(0).split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let (keyword, first, second) = (words.next()?, words.next(), words.next());
        let reg = || instr.function.isa.reg_named(first?.strip_prefix('$')?);
        // llc keeps 32 bits of an offset.
        let number = |word: Option<&str>| Some(i64::from(word?.parse::<i64>().ok()? as i32));
        Some(match keyword {
            "def_cfa" => Cfa(Some(reg()?), Some(number(second)?)),
            "def_cfa_register" => Cfa(Some(reg()?), None),
            "def_cfa_offset" => Cfa(None, Some(number(first)?)),
            "adjust_cfa_offset" => Adjust(number(first)?),
            "offset" => Offset(reg()?, number(second)?),
            "rel_offset" => RelativeOffset(reg()?, number(second)?),
            "restore" | "same_value" => Restore(reg()?),
            "register" | "undefined" => Elsewhere(reg()?),
            "remember_state" => Remember,
            "restore_state" => Recall,
            "negate_ra_sign_state" | "negate_ra_sign_state_with_pc" | "llvm_set_ra_state" => Irrelevant,
            "escape" => match first? {
                "0x00" | "0x2e" => ArgumentSize,
                "0x10" | "0x16" => RegisterExpression,
                _ => CfaExpression,
            },
            _ => return None,
        })
    }

    pub fn register(self) -> Option<Reg> {
        use Directive::*;
        match self {
            Cfa(reg, _) => reg,
            Offset(reg, _) | RelativeOffset(reg, _) | Restore(reg) | Elsewhere(reg) => Some(reg),
            _ => None,
        }
    }
}

/// What the directives say at one point.
#[derive(Clone)]
pub(super) struct Row {
    /// A register and an offset, unless an expression gives the CFA.
    pub cfa: Option<(Reg, i64)>,
    /// The directive that last changed the CFA.
    pub cfa_by: Option<InstrId>,
    pub saves: Vec<Save>,
}

#[derive(Clone, Copy)]
pub(super) struct Save {
    pub reg: Reg,
    pub variable: VariableId,
    /// From the CFA. `None` if the register is not in the frame.
    pub offset: Option<i64>,
    pub by: InstrId,
}

impl Row {
    pub fn on_entry(lifted: &Lifted) -> Row {
        Row { cfa: Some((lifted.abi.stack_pointer, lifted.abi.pushed_by_call)), cfa_by: None, saves: Vec::new() }
    }

    /// Obeys `instr`, if it is a directive. `remembered` is the unwinder's stack of rows.
    pub fn apply(&mut self, lifted: &Lifted, instr: Instr, remembered: &mut Vec<Row>) {
        if !instr.has(Traits::META) {
            return;
        }
        let Some(&directive) = lifted.directives.get(&instr.id()) else { return };
        let (by, cfa) = (instr.id(), self.cfa);
        match directive {
            Directive::Cfa(reg, offset) => {
                self.set_cfa(reg.or(cfa.map(|(reg, _)| reg)).zip(offset.or(cfa.map(|(_, offset)| offset))), by);
            }
            Directive::Adjust(bytes) => self.set_cfa(cfa.map(|(reg, offset)| (reg, offset.wrapping_add(bytes))), by),
            Directive::CfaExpression => self.set_cfa(None, by),
            Directive::Offset(reg, offset) => self.set_place(lifted, reg, Some(offset), by),
            Directive::RelativeOffset(reg, offset) => {
                self.set_place(lifted, reg, cfa.map(|(_, own)| offset.wrapping_sub(own)), by);
            }
            Directive::Elsewhere(reg) => self.set_place(lifted, reg, None, by),
            Directive::Restore(reg) => self.saves.retain(|save| Some(save.variable) != lifted.variable_of(reg)),
            Directive::Remember => remembered.push(self.clone()),
            Directive::Recall => match remembered.pop() {
                Some(row) => *self = Row { cfa_by: Some(by), ..row },
                None => self.set_cfa(None, by),
            },
            Directive::RegisterExpression | Directive::ArgumentSize | Directive::Irrelevant => {}
        }
    }

    fn set_cfa(&mut self, cfa: Option<(Reg, i64)>, by: InstrId) {
        (self.cfa, self.cfa_by) = (cfa, Some(by));
    }

    fn set_place(&mut self, lifted: &Lifted, reg: Reg, offset: Option<i64>, by: InstrId) {
        if let Some(variable) = lifted.variable_of(reg) {
            self.saves.retain(|save| save.variable != variable);
            self.saves.push(Save { reg, variable, offset, by });
        }
    }
}
