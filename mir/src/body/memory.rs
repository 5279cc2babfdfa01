//! Memory operands: what follows `::`.

use super::lexer::Kind;
use super::parser::{Parser, Result, error};
use super::{MemoryFlags, MemoryMetadata, MemoryOperand, MetadataRole, Ordering, Referent};
use crate::{Element, Run, Type};

impl Parser<'_> {
    pub(super) fn memory_operand(&mut self) -> Result {
        let (start, references) = (self.token.span, self.body.references.len());
        let mut memory = MemoryOperand::default();
        self.parenthesised(|parser| {
            memory.flags = parser.memory_flags()?;
            if parser.eat_word("syncscope") {
                memory.scope = Some(parser.parenthesised(|parser| parser.expect(Kind::String, "a quoted scope"))?);
            }
            memory.ordering = parser.ordering();
            memory.failure_ordering = parser.ordering();
            memory.ty = parser.memory_type()?;
            if parser.at(Kind::Word) {
                parser.memory_pointer(&mut memory)?;
            }
            while parser.eat(Kind::Comma) {
                parser.memory_attribute(&mut memory)?;
            }
            Ok(())
        })?;
        memory.span = self.since(start);
        memory.references = Run::since(references, &self.body.references);
        self.body.memory.push(memory);
        Ok(())
    }

    fn memory_flags(&mut self) -> Result<MemoryFlags> {
        let mut flags = MemoryFlags::empty();
        loop {
            if self.at(Kind::String) {
                self.refer_with(Kind::String, "a flag", Referent::MemoryFlag)?;
            } else if let Some(flag) = self.keyword(&MemoryFlags::KEYWORDS) {
                if flags.contains(flag) {
                    return Err(error(self.token.span, format!("`{}` is given twice", self.word())));
                }
                flags |= flag;
                self.bump();
            } else {
                break;
            }
        }
        flags.set(MemoryFlags::LOAD, self.eat_word("load"));
        flags.set(MemoryFlags::STORE, self.eat_word("store"));
        if !flags.intersects(MemoryFlags::LOAD | MemoryFlags::STORE) {
            return Err(self.expected("`load` or `store`"));
        }
        // llc takes a second `store` after either word.
        if !flags.contains(MemoryFlags::LOAD) {
            self.eat_word("store");
        }
        Ok(flags)
    }

    fn ordering(&mut self) -> Option<Ordering> {
        let ordering = self.keyword(&Ordering::KEYWORDS)?;
        self.bump();
        Some(ordering)
    }

    fn memory_type(&mut self) -> Result<Option<Type>> {
        if self.eat_word("unknown-size") {
            Ok(None)
        } else if self.at(Kind::OpenParen) {
            self.parenthesised(Self::low_level_type).map(Some)
        } else {
            let bytes: u64 = self.integer("an ordering, or a size such as `(s32)`")?;
            Ok(Some(Element::Scalar { bits: bytes.wrapping_mul(8) as u32 }.into()))
        }
    }

    fn memory_pointer(&mut self, memory: &mut MemoryOperand) -> Result {
        let (access, preposition) =
            match (memory.flags.contains(MemoryFlags::LOAD), memory.flags.contains(MemoryFlags::STORE)) {
                (true, true) => ("load store", "on"),
                (true, false) => ("load", "from"),
                (false, _) => ("store", "into"),
            };
        if !self.eat_word(preposition) {
            return Err(self.expected(&format!("`{preposition}` before the address of a `{access}`")));
        }
        let start = self.token.span;
        match (self.token.kind, self.word()) {
            (Kind::IrValue, _) => {
                let name = self.ir_name("%ir.")?;
                self.refer(start, Referent::IrValue(name));
            }
            (Kind::Global, _) => self.global()?,
            (Kind::Stack | Kind::FixedStack, _) => self.numbered_operand().map(drop)?,
            (Kind::QuotedIr, _) | (_, "stack" | "got" | "jump-table" | "constant-pool" | "unknown-address") => {
                self.bump();
            }
            (_, "call-entry") => {
                self.bump();
                if !self.eat(Kind::ExternalSymbol) {
                    self.global()?;
                }
            }
            (_, "custom") => {
                self.bump();
                self.refer_with(Kind::String, "a quoted name", Referent::CustomMemory)?;
            }
            _ => return Err(self.expected("an address such as `%ir.p` or `%stack.0`")),
        }
        memory.pointer = Some(self.since(start));
        memory.offset = self.offset()?;
        Ok(())
    }

    fn memory_attribute(&mut self, memory: &mut MemoryOperand) -> Result {
        let keyword = self.token_text();
        if let Some(&(_, kind)) = MemoryMetadata::KEYWORDS.iter().find(|&&(known, _)| known == keyword) {
            self.bump_keyword();
            return self.metadata_reference(MetadataRole::Memory(kind)).map(drop);
        }
        if !matches!(keyword, "align" | "basealign" | "addrspace") {
            return Err(
                self.expected("`align`, `basealign`, `addrspace`, `!tbaa`, `!alias.scope`, `!noalias` or `!range`")
            );
        }
        let start = self.bump_keyword();
        if keyword == "addrspace" {
            memory.address_space = Some(self.integer("an address space")?);
            return Ok(());
        }
        let alignment = self.alignment()?;
        if keyword == "align" && memory.offset.cast_unsigned() & (alignment - 1) != 0 {
            let message = format!("an offset of {} is not aligned to {alignment}; use `basealign`", memory.offset);
            return Err(error(self.since(start), message));
        }
        memory.alignment = Some(alignment);
        Ok(())
    }
}
