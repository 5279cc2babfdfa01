//! One operand.

use mir::Type;
use mir::body::{OperandKind, RegisterFlags};
use model::{Constraint, Function, Instr, Operand, VReg, Value, release};

use super::literals::{self, respaced};
use super::state::{Dialect, Printer};
use super::{floats, ir};

/// The parts of a register operand that only some of its mentions show.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    /// The keyword of an explicit definition.
    pub def: bool,
    pub class: bool,
    pub tie: Option<usize>,
    pub ty: Option<Type>,
}

const REGISTER_FLAGS: [(&str, RegisterFlags); 7] = [
    ("internal", RegisterFlags::INTERNAL),
    ("dead", RegisterFlags::DEAD),
    ("killed", RegisterFlags::KILLED),
    ("undef", RegisterFlags::UNDEF),
    ("early-clobber", RegisterFlags::EARLY_CLOBBER),
    ("renamable", RegisterFlags::RENAMABLE),
    ("debug-use", RegisterFlags::DEBUG_USE),
];

/// A dump cuts a mask's registers short after this many.
const MASK_REGISTERS_SHOWN: usize = 33;

impl<'f> Printer<'f> {
    pub(super) fn register(&mut self, instr: Instr, operand: &Operand, extras: Extras) {
        let (function, is_faithful) = (self.function, self.dialect == Dialect::Faithful);
        self.out.push_str(match (operand.is_implicit(), operand.is_def()) {
            (true, true) => "implicit-def ",
            (true, false) => "implicit ",
            (false, true) if extras.def => "def ",
            (false, _) => "",
        });
        self.keywords(&REGISTER_FLAGS, |flag| match flag {
            _ if !operand.has(flag) => false,
            RegisterFlags::RENAMABLE => is_faithful || instr.may_rename(operand),
            RegisterFlags::DEBUG_USE => is_faithful && !instr.is_debug(),
            _ => true,
        });
        match operand.value {
            Value::Virtual(vreg) => self.out.push_str(&self.numbering.vreg(vreg)),
            // A back end may have put another register in the model, which llc's parser would refuse.
            _ if is_faithful && operand.reg().is_some() => self.out.push_str(&function.text[operand.span()]),
            Value::Physical(reg) => self.out.extend(["$", function.isa.reg_name(reg)]),
            _ => {}
        }
        if let Some(part) = operand.subreg {
            self.out.extend([".", function.isa.subreg_name(part)]);
        }
        if let Some(vreg) = operand.vreg()
            && extras.class
        {
            self.out.extend([":", class_or_bank(function, vreg)]);
        }
        if let Some(def) = extras.tie {
            put!(self.out, "(tied-def {def})");
        }
        // The grammar has room for a tie or a type, but not for both.
        if let Some(ty) = extras.ty
            && (!is_faithful || extras.tie.is_none())
        {
            put!(self.out, "({ty})");
        }
    }

    /// Any operand but a register.
    pub(super) fn operand(&mut self, instr: Instr, operand: &Operand<'f>) {
        let (text, span) = (self.function.text, operand.syntax.span);
        let source = respaced(text, span);
        let flags_end = if source.starts_with("target-flags") { source.find(')').map_or(0, |at| at + 1) } else { 0 };
        let (target_flags, written) = (&source[..flags_end], source[flags_end..].trim_start());
        if !target_flags.is_empty() {
            self.out.extend([target_flags, " "]);
        }
        let spelling = match operand.value {
            Value::Block(block) => Some(format!("%bb.{}", self.numbering.block(self.function.block(block)))),
            _ if self.dialect == Dialect::Faithful => None,
            Value::Immediate(value) => Some(
                self.function
                    .backend
                    .notation
                    .spell_immediate(self.function, instr.opcode(), value)
                    .unwrap_or_else(|| value.to_string()),
            ),
            _ => self.llcs_spelling(instr, operand, written),
        };
        self.out.push_str(spelling.as_deref().unwrap_or(written));
    }

    /// `None` if it is as written.
    fn llcs_spelling(&self, instr: Instr, operand: &Operand<'f>, written: &str) -> Option<String> {
        match *operand.kind() {
            OperandKind::Stack(_) | OperandKind::FixedStack(_) | OperandKind::JumpTable(_) => {
                self.numbering.renumber(written)
            }
            OperandKind::TypedInteger { bits: 1, value } => Some(format!("i1 {}", value != 0)),
            OperandKind::TypedInteger { bits: bits @ ..=64, value } => Some(format!("i{bits} {value}")),
            OperandKind::Float { .. } if self.function.has(release::FLOATS_ARE_PRINTED_IN_THEIR_FORMAT) => {
                floats::in_own_format(written)
            }
            OperandKind::Float { .. } => floats::as_double(written),
            OperandKind::Global | OperandKind::ExternalSymbol | OperandKind::Constant(_) => {
                Some(literals::symbol(written.strip_suffix(" + 0").unwrap_or(written)))
            }
            OperandKind::ShuffleMask(_) => Some(written.replace("-1,", "undef,").replace("-1)", "undef)")),
            OperandKind::Intrinsic(name) => {
                let intrinsic = self.function.isa.intrinsic_named(&mir::ir::decode_name(&self.function.text[name]))?;
                Some(format!("intrinsic(@{})", intrinsic.name()))
            }
            OperandKind::Metadata => match ir::node(self.function, &self.function.text[operand.syntax.span])? {
                node if node.starts_with("!DIExpression") && node.ends_with(')') => Some(node.to_owned()),
                node if self.dialect == Dialect::Dump && ir::shows_variable(instr) => {
                    Some(format!("!\"{}\"", ir::field(node, "name")?))
                }
                _ => None,
            },
            OperandKind::NamedMask if self.dialect != Dialect::Dump => None,
            OperandKind::NamedMask | OperandKind::CustomMask(_) => self.mask(operand),
            _ => None,
        }
    }

    fn mask(&self, operand: &Operand<'f>) -> Option<String> {
        let (isa, is_preserved) = (self.function.isa, operand.preserved(self.function)?);
        let preserved: Vec<_> = isa.regs().filter(|&reg| is_preserved(reg)).collect();
        let names = preserved.iter().map(|&reg| format!("${}", isa.reg_name(reg)));
        if self.dialect != Dialect::Dump {
            return Some(format!("CustomRegMask({})", names.collect::<Vec<_>>().join(",")));
        }
        let shown: String = names.take(MASK_REGISTERS_SHOWN).map(|name| format!(" {name}")).collect();
        Some(match preserved.len().saturating_sub(MASK_REGISTERS_SHOWN) {
            0 => format!("<regmask{shown}>"),
            others => format!("<regmask{shown} and {others} more...>"),
        })
    }
}

pub(super) fn class_or_bank(function: &Function, vreg: VReg) -> &'static str {
    match function.vreg(vreg).constraint {
        Some((Constraint::Class(class), _)) => function.isa.class_mir_name(class),
        Some((Constraint::Bank(Some(bank)), _)) => function.isa.bank_mir_name(bank),
        _ => "_",
    }
}
