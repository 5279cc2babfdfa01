//! Register operands and their types.

use super::lexer::Kind;
use super::parser::{Parser, Result, error};
use super::{Operand, OperandKind, RegisterFlags, RegisterOperand};
use crate::{Element, ScalarKind, Type};

impl Parser<'_> {
    #[inline]
    pub(super) fn at_register(&self) -> bool {
        match self.token.kind {
            Kind::PhysicalRegister | Kind::VirtualRegister => true,
            Kind::Word => self.word() == "_" || RegisterFlags::from_keyword(self.word()).is_some(),
            _ => false,
        }
    }

    pub(super) fn register(&mut self, flags: RegisterFlags) -> Result<Operand> {
        let start = self.token.span;
        let mut register = RegisterOperand { flags, ..RegisterOperand::default() };
        while self.at(Kind::Word)
            && let Some(flag) = RegisterFlags::from_keyword(self.word())
        {
            if register.flags.contains(flag) {
                return Err(error(self.token.span, format!("`{}` says nothing new here", self.word())));
            }
            register.flags |= flag;
            self.bump();
        }
        let is_virtual = self.at(Kind::VirtualRegister);
        if !is_virtual && !self.at(Kind::PhysicalRegister) && self.word() != "_" {
            return Err(self.expected("a register after the flags"));
        }
        register.name = self.bump();
        if self.eat(Kind::Dot) {
            register.subreg = self.expect(Kind::Word, "a sub-register index after `.`")?;
        }
        if self.eat(Kind::Colon) {
            register.class = self.expect(Kind::Word, "a register class, a bank or `_` after `:`")?;
        }
        let is_def = register.flags.contains(RegisterFlags::DEF);
        if self.eat(Kind::OpenParen) {
            if !is_def && self.eat_word("tied-def") {
                register.tied_def = Some(self.integer("the index of the tied result")?);
            } else {
                register.ty = Some(self.low_level_type()?);
            }
            self.expect(Kind::CloseParen, "`)`")?;
        }

        let span = self.since(start);
        let fault = if !is_virtual && !register.subreg.is_empty() {
            "only a virtual register can have a sub-register index"
        } else if !is_virtual && !register.class.is_empty() {
            "only a virtual register can have a class or a bank"
        } else if !is_virtual && is_def && register.ty.is_some() {
            // llc ignores a type on a physical use.
            "only a virtual register can have a type"
        } else if is_def && register.flags.contains(RegisterFlags::KILLED) {
            "a definition cannot be `killed`; an unused one is `dead`"
        } else if !is_def && register.flags.contains(RegisterFlags::DEAD) {
            "a use cannot be `dead`; a last use is `killed`"
        } else {
            return Ok(Operand { span, kind: OperandKind::Register(register) });
        };
        Err(error(span, fault))
    }

    pub(super) fn low_level_type(&mut self) -> Result<Type> {
        if !self.eat(Kind::Less) {
            return self.element("a type such as `s32`, `p0` or `<2 x s16>`");
        }
        let scalable = self.eat_word("vscale");
        if scalable {
            self.times()?;
        }
        let count = self.token.span;
        let lanes = self.integer("the number of elements")?;
        if lanes == 0 {
            return Err(error(count, "a vector needs at least one element"));
        }
        self.times()?;
        let span = self.token.span;
        // llc reads a brain float of any size as `bf16` here.
        let bits = self.word().strip_prefix("bf").and_then(|digits| digits.parse::<u16>().ok());
        let element = if bits.is_some_and(|bits| bits > 0) {
            self.bump();
            Type { kind: ScalarKind::BrainFloat, ..Element::Scalar { bits: 16 }.into() }
        } else {
            self.element("an element type such as `s32` or `p0`")?
        };
        if element.element == (Element::Scalar { bits: 0 }) {
            return Err(error(span, "a vector's elements need at least one bit"));
        }
        self.expect(Kind::Greater, "`>`")?;
        Ok(Type { lanes, scalable, ..element })
    }

    fn times(&mut self) -> Result {
        if self.eat_word("x") { Ok(()) } else { Err(self.expected("`x`")) }
    }

    #[inline]
    fn element(&mut self, what: &str) -> Result<Type> {
        let (letter, digits) = self.word().split_at(self.word().bytes().take_while(u8::is_ascii_lowercase).count());
        let number = digits.parse::<u64>().ok();
        let scalar = |kind, bits| Type { kind, ..Element::Scalar { bits: bits as u32 }.into() };
        let element = match (letter, number) {
            ("s", Some(bits @ ..0x1_0000)) => scalar(ScalarKind::Any, bits),
            ("i", Some(bits @ ..0x1_0000)) => scalar(ScalarKind::Integer, bits),
            ("f", Some(bits @ 1..0x1_0000)) => scalar(ScalarKind::Float, bits),
            ("bf", Some(16)) => scalar(ScalarKind::BrainFloat, 16),
            ("p", Some(space @ ..0x100_0000)) => Element::Pointer { address_space: space as u32 }.into(),
            ("s", Some(_)) => return Err(error(self.token.span, "a scalar has at most 65535 bits")),
            ("p", Some(_)) => return Err(error(self.token.span, "an address space must fit 24 bits")),
            _ => return Err(self.expected(what)),
        };
        self.bump();
        Ok(element)
    }
}
