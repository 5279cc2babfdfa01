//! Operands other than registers.

use super::floats::FLOAT_FORMATS;
use super::lexer::Kind;
use super::parser::{Parser, Result, error, unknown_spelling};
use super::{Operand, OperandKind, Referent, RegisterFlags, RegisterOperand};
use crate::{Run, Span};

const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "sgt", "sge", "slt", "sle", "ugt", "uge", "ult", "ule"];
const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];

#[rustfmt::skip]
const ASM_KEYWORDS: [&str; 15] = [
    "sideeffect", "mayload", "maystore", "isconvergent", "alignstack", "unwind", "attdialect", "inteldialect",
    "regdef", "regdef-ec", "reguse", "clobber", "imm", "mem", "func",
];

#[derive(Clone, Copy)]
enum CfiArgument {
    Register,
    Offset,
    Number,
    Bytes,
    /// Any number of them: a register, a lane and a size.
    Lanes,
    OffsetOrSymbol,
}

const CFI_DIRECTIVES: [(&str, &[CfiArgument]); 22] = {
    use CfiArgument::*;
    [
        ("same_value", &[Register]),
        ("offset", &[Register, Offset]),
        ("rel_offset", &[Register, Offset]),
        ("def_cfa_register", &[Register]),
        ("def_cfa_offset", &[Offset]),
        ("adjust_cfa_offset", &[Offset]),
        ("def_cfa", &[Register, Offset]),
        ("llvm_def_aspace_cfa", &[Register, Offset, Number]),
        ("remember_state", &[]),
        ("restore", &[Register]),
        ("restore_state", &[]),
        ("undefined", &[Register]),
        ("register", &[Register, Register]),
        ("window_save", &[]),
        ("negate_ra_sign_state", &[]),
        ("negate_ra_sign_state_with_pc", &[]),
        ("escape", &[Bytes]),
        ("llvm_register_pair", &[Register, Register, Number, Register, Number]),
        ("llvm_vector_registers", &[Register, Lanes]),
        ("llvm_vector_offset", &[Register, Number, Register, Number, Offset]),
        ("llvm_vector_register_mask", &[Register, Register, Number, Register, Number]),
        ("llvm_set_ra_state", &[Number, OffsetOrSymbol]),
    ]
};

impl Parser<'_> {
    #[inline]
    pub(super) fn operand(&mut self, opcode: &str) -> Result<Operand> {
        if self.at_register() {
            return self.register(RegisterFlags::empty());
        }
        let start = self.token.span;
        if self.eat_word("target-flags") {
            self.target_flags()?;
            if self.at_register() {
                return Err(error(self.since(start), "a register cannot have target flags"));
            }
        }
        let kind = if self.at(Kind::Word) { self.word_operand(opcode)? } else { self.sigil_operand()? };
        Ok(Operand { span: self.since(start), kind })
    }

    /// An operand in a header field, where a register has no flags, index or class.
    pub(super) fn standalone_operand(&mut self) -> Result<Operand> {
        if !self.at(Kind::PhysicalRegister) && !self.at(Kind::VirtualRegister) {
            return self.operand("");
        }
        let name = self.bump();
        Ok(Operand { span: name, kind: OperandKind::Register(RegisterOperand { name, ..RegisterOperand::default() }) })
    }

    fn target_flags(&mut self) -> Result {
        let mut is_first = true;
        self.parenthesised(|parser| {
            parser.separated(|parser| {
                let flag = Referent::TargetFlag { is_first: std::mem::take(&mut is_first) };
                parser.refer_with(Kind::Word, "the name of a target flag", flag)
            })
        })
    }

    fn sigil_operand(&mut self) -> Result<OperandKind> {
        let kind = match self.token.kind {
            Kind::Integer => return self.immediate(),
            Kind::SubRegIndex => return Ok(OperandKind::SubRegIndex(self.bump().skip("%subreg.".len()))),
            Kind::Block | Kind::Stack | Kind::FixedStack | Kind::JumpTable => return self.numbered_operand(),
            Kind::Exclaim | Kind::MetadataWord => return self.metadata_operand().map(|()| OperandKind::Metadata),
            Kind::Dot => {
                self.bump();
                self.eat(Kind::Integer);
                self.expect(Kind::Word, "an operand's name after `.`")?;
                return Ok(OperandKind::Mnemonic);
            }
            Kind::Constant => self.numbered_operand()?,
            Kind::Global => self.global().map(|()| OperandKind::Global)?,
            Kind::ExternalSymbol => self.token_as(OperandKind::ExternalSymbol),
            Kind::McSymbol => self.token_as(OperandKind::McSymbol),
            Kind::Hex => return Err(error(self.token.span, "an immediate must be written in decimal")),
            _ => return Err(self.expected("an operand")),
        };
        self.offset()?;
        Ok(kind)
    }

    fn token_as(&mut self, kind: OperandKind) -> OperandKind {
        self.bump();
        kind
    }

    #[inline]
    fn immediate(&mut self) -> Result<OperandKind> {
        let span = self.bump();
        let digits = &self.text[span];
        let value = digits.parse::<i64>().or_else(|_| digits.parse::<u64>().map(u64::cast_signed));
        value.map(OperandKind::Immediate).map_err(|_| error(span, "an immediate must fit 64 bits"))
    }

    /// A block, a stack object, a constant or a jump table.
    pub(super) fn numbered_operand(&mut self) -> Result<OperandKind> {
        let token = self.token;
        let (number, name) = self.numbered()?;
        let (kind, referent) = match token.kind {
            Kind::Block => (OperandKind::Block(number), Referent::Block { number, name }),
            Kind::Stack => (OperandKind::Stack(number), Referent::Stack { number, name }),
            Kind::FixedStack => (OperandKind::FixedStack(number), Referent::FixedStack(number)),
            Kind::Constant => (OperandKind::Constant(number), Referent::Constant(number)),
            _ => (OperandKind::JumpTable(number), Referent::JumpTable(number)),
        };
        self.refer(token.span, referent);
        Ok(kind)
    }

    pub(super) fn global(&mut self) -> Result {
        let start = self.token.span;
        if !self.at(Kind::Global) {
            return Err(self.expected("a global such as `@name`"));
        }
        let name = self.ir_name("@")?;
        self.refer(start, Referent::Global(name));
        Ok(())
    }

    fn word_operand(&mut self, opcode: &str) -> Result<OperandKind> {
        if let Some(format) = self.keyword(&FLOAT_FORMATS) {
            return self.float(format);
        }
        if let Some(arguments) = self.keyword(&CFI_DIRECTIVES) {
            return self.cfi_directive(arguments);
        }
        let word = self.word();
        let span = self.bump_keyword();
        Ok(match word {
            "intpred" => self.parenthesised(|parser| parser.predicate(&INTEGER_PREDICATES))?,
            "floatpred" => self.parenthesised(|parser| parser.predicate(&FLOAT_PREDICATES))?,
            "intrinsic" => {
                let name = self.parenthesised(|parser| parser.expect(Kind::Global, "a name such as `@llvm.trap`"))?;
                OperandKind::Intrinsic(name.skip(1))
            }
            "shufflemask" => self.parenthesised(Self::shuffle_mask)?,
            "CustomRegMask" => OperandKind::CustomMask(self.parenthesised(Self::mask_registers)?),
            "liveout" => {
                if self.parenthesised(Self::mask_registers)?.is_empty() {
                    return Err(error(self.since(span), "`liveout` needs at least one register"));
                }
                OperandKind::LiveOut
            }
            "lanemask" => OperandKind::LaneMask(self.parenthesised(|parser| parser.any_integer("a lane mask"))?),
            "dbg-instr-ref" => self.parenthesised(Self::instruction_reference)?,
            "blockaddress" => {
                self.parenthesised(Self::block_address)?;
                self.offset().map(|_| OperandKind::BlockAddress)?
            }
            "target-index" => {
                self.parenthesised(|parser| parser.refer_with(Kind::Word, "the index's name", Referent::TargetIndex))?;
                self.offset().map(|_| OperandKind::TargetIndex)?
            }
            _ if opcode.starts_with("INLINEASM") && ASM_KEYWORDS.contains(&word) => {
                while matches!(self.token.kind, Kind::Word | Kind::Colon | Kind::PhysicalRegister) {
                    self.bump_keyword();
                }
                OperandKind::AsmKeywords
            }
            _ => self.plain_word(span)?,
        })
    }

    /// An operand that starts with the word at `span`, which has been read and is no keyword.
    fn plain_word(&mut self, span: Span) -> Result<OperandKind> {
        let word = &self.text[span];
        Ok(match word.strip_prefix('i').map(str::parse) {
            Some(Ok(bits)) => self.typed_integer(span, bits)?,
            _ if self.at(Kind::Integer) => {
                return Err(unknown_spelling(span, "expected an integer type such as `i32`"));
            }
            _ if self.at(Kind::PhysicalRegister) || self.at(Kind::VirtualRegister) => {
                return Err(unknown_spelling(span, format!("`{word}` is not a register flag")));
            }
            _ if !self.at_end_of_operands() && !self.at(Kind::Comma) => {
                return Err(unknown_spelling(span, format!("`{word}` is not a keyword, and no `,` follows it")));
            }
            _ => OperandKind::NamedMask,
        })
    }

    fn typed_integer(&mut self, ty: Span, bits: u32) -> Result<OperandKind> {
        if !(1..=1 << 23).contains(&bits) {
            return Err(error(ty, "an integer type has from 1 to 8388608 bits"));
        }
        let value: i128 = match self.word() {
            "true" if bits == 1 => 1,
            "false" if bits == 1 => 0,
            _ if !self.at(Kind::Integer) => return Err(self.expected("an integer")),
            _ => self.token_text().parse().unwrap_or(i128::MAX),
        };
        self.bump();
        let unused = 128_u32.saturating_sub(bits);
        let value = (value << unused >> unused).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Ok(OperandKind::TypedInteger { bits, value })
    }

    fn predicate(&mut self, names: &[&str]) -> Result<OperandKind> {
        if !names.contains(&self.word()) {
            return Err(self.expected(&format!("one of {}", names.join(", "))));
        }
        Ok(self.token_as(OperandKind::Predicate))
    }

    fn shuffle_mask(&mut self) -> Result<OperandKind> {
        let start = self.body.shuffle_lanes.len();
        self.separated(|parser| {
            let lane = if parser.eat_word("undef") { -1 } else { parser.integer("a lane number or `undef`")? };
            parser.body.shuffle_lanes.push(lane);
            Ok(())
        })?;
        Ok(OperandKind::ShuffleMask(Run::since(start, &self.body.shuffle_lanes)))
    }

    fn mask_registers(&mut self) -> Result<Run> {
        let start = self.body.references.len();
        self.separated(|parser| {
            if parser.at(Kind::CloseParen) {
                return Ok(());
            }
            parser.refer_with(Kind::PhysicalRegister, "a physical register", Referent::Register)
        })?;
        Ok(Run::since(start, &self.body.references))
    }

    fn instruction_reference(&mut self) -> Result<OperandKind> {
        self.integer::<u64>("an instruction number")?;
        self.expect(Kind::Comma, "`,`")?;
        self.integer::<u64>("an operand index")?;
        Ok(OperandKind::InstructionReference)
    }

    fn block_address(&mut self) -> Result {
        let start = self.token.span;
        if !self.at(Kind::Global) {
            return Err(self.expected("a function such as `@name`"));
        }
        let function = self.ir_name("@")?;
        self.expect(Kind::Comma, "`,`")?;
        if !self.at(Kind::IrBlock) {
            return Err(self.expected("an IR block such as `%ir-block.entry`"));
        }
        let block = self.ir_name("%ir-block.")?;
        self.refer(start, Referent::BlockAddress { function, block });
        Ok(())
    }

    fn cfi_directive(&mut self, arguments: &[CfiArgument]) -> Result<OperandKind> {
        self.bump_keyword();
        self.cfi_arguments(arguments).map(|()| OperandKind::Cfi)
    }

    fn cfi_arguments(&mut self, arguments: &[CfiArgument]) -> Result {
        use CfiArgument::*;
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                self.expect(Kind::Comma, "`,`")?;
            }
            match argument {
                Register => self.refer_with(Kind::PhysicalRegister, "a physical register", Referent::DwarfRegister)?,
                OffsetOrSymbol if self.eat(Kind::McSymbol) => {}
                Offset | OffsetOrSymbol if self.token_text().parse::<u32>().is_ok() => _ = self.bump(),
                Offset | OffsetOrSymbol => self.integer::<i32>("an offset").map(drop)?,
                Number => self.integer::<u32>("a number").map(drop)?,
                Lanes => self.separated(|parser| parser.cfi_arguments(&[Register, Number, Number]))?,
                Bytes => self.separated(|parser| match parser.token.kind {
                    Kind::Hex => parser.any_integer::<u8>("a byte").map(drop),
                    _ => Err(parser.expected("a byte in hexadecimal")),
                })?,
            }
        }
        Ok(())
    }
}
