//! Blocks: their headings, their lists, and the bundles that their instructions form.

use super::lexer::Kind;
use super::parser::{Parser, Result, error};
use super::{Block, BlockFlags, IrName, List, ListKind, LiveIn, Reference, Referent, Successor};
use crate::{Run, Span, release};

const MAX_PADDING: &str = "max-bytes-for-alignment";

impl Parser<'_> {
    pub(super) fn blocks(&mut self) {
        while self.at(Kind::Newline) {
            self.next_line();
        }
        while !self.at(Kind::End) {
            let block = self.block();
            self.body.blocks.push(block);
        }
    }

    fn block(&mut self) -> Block {
        let mut block = Block { label: self.token.span, ..Block::default() };
        let references = self.body.references.len();
        if let Err(error) = self.heading(&mut block) {
            self.errors.push(error);
            block.is_broken = true;
            self.skip_rest_of_heading(block.label);
        }
        block.heading = self.since(block.label);
        block.references = Run::since(references, &self.body.references);

        let body = &self.body;
        let (lists, successors, live_ins) = (body.lists.len(), body.successors.len(), body.live_ins.len());
        let instructions = body.instructions.len();
        self.contents();
        block.lists = Run::since(lists, &self.body.lists);
        block.successors = Run::since(successors, &self.body.successors);
        block.live_ins = Run::since(live_ins, &self.body.live_ins);
        block.instructions = Run::since(instructions, &self.body.instructions);
        block
    }

    fn heading(&mut self, block: &mut Block) -> Result {
        if !self.at(Kind::BlockLabel) {
            return Err(self.expected("a block label such as `bb.0:` before the first instruction"));
        }
        let (number, name) = self.numbered()?;
        (block.number, block.name) = (Some(number), name);
        if self.at(Kind::OpenParen) {
            self.parenthesised(|parser| parser.separated(|parser| parser.block_attribute(block)))?;
            let heading = self.since(block.label);
            if block.alignment.is_none() && self.text[heading].contains(MAX_PADDING) {
                return Err(error(heading, format!("`{MAX_PADDING}` needs `align`")));
            }
        }
        self.expect(Kind::Colon, "`:` after the block's label").map(drop)
    }

    /// Skips a broken heading, but not an instruction that stands where the heading is missing.
    fn skip_rest_of_heading(&mut self, label: Span) {
        let start = self.checkpoint();
        let mut ends_in_colon = false;
        while !self.at_line_end() {
            ends_in_colon = self.at(Kind::Colon);
            self.bump();
        }
        if !ends_in_colon && !self.text[label].starts_with("bb") {
            self.rewind(start);
        }
    }

    fn block_attribute(&mut self, block: &mut Block) -> Result {
        if self.at(Kind::IrBlock) {
            block.ir_block = Some(self.ir_block()?);
        } else if let Some(flag) = self.keyword(BlockFlags::KEYWORDS) {
            block.flags |= flag;
            self.bump_keyword();
        } else if self.eat_word("ir-block-address-taken") {
            block.address_taken_ir_block = Some(self.ir_block()?);
        } else if self.eat_word("align") {
            block.alignment = Some(self.alignment()?);
        } else if self.word() == MAX_PADDING {
            self.bump_keyword();
            self.integer::<u32>("a number of bytes")?;
        } else if self.eat_word("call-frame-size") {
            block.call_frame_size = self.integer("the size of the call frame")?;
        } else if self.eat_word("bbsections") {
            block.section = Some(match self.word() {
                "Exception" | "Cold" => self.bump(),
                _ => {
                    let number = self.token.span;
                    self.unsigned("a section number, `Exception` or `Cold`").map(|()| number)?
                }
            });
        } else if self.eat_word("bb_id") {
            let start = self.token.span;
            self.block_id()?;
            block.id = Some(self.since(start));
        } else if !self.at(Kind::Comma) && !self.at(Kind::CloseParen) {
            return Err(self.expected("a block attribute"));
        }
        Ok(())
    }

    /// What follows `bb_id`: the block's own number, and perhaps that of its clone.
    pub(super) fn block_id(&mut self) -> Result {
        if self.at(Kind::Float) {
            self.note_releases(release::BLOCK_IDS_HAVE_SEPARATORS);
            self.bump();
            return Ok(());
        }
        self.unsigned("the block's id")?;
        let (before_comma, comma) = (self.checkpoint(), self.token.span);
        if self.eat(Kind::Comma) {
            if !self.at(Kind::Integer) {
                self.note_releases_of(comma, release::COMMAS_MAY_END_BLOCK_IDS);
                self.rewind(before_comma);
                return Ok(());
            }
            self.note_releases(release::BLOCK_IDS_HAVE_SEPARATORS);
        }
        if self.at(Kind::Integer) { self.unsigned("the clone's id") } else { Ok(()) }
    }

    fn ir_block(&mut self) -> Result<IrName> {
        let start = self.token.span;
        if !self.at(Kind::IrBlock) {
            return Err(self.expected("an IR block such as `%ir-block.entry`"));
        }
        let name = self.ir_name("%ir-block.")?;
        self.refer(start, Referent::IrBlock(name));
        Ok(name)
    }

    fn contents(&mut self) {
        let first_instruction = self.body.instructions.len();
        let mut open_bundle: Option<Span> = None;
        // A `{` that was refused still has its `}`, which is no second fault.
        let mut refused_bundles = 0;
        let mut at_line_start = false;
        loop {
            match self.token.kind {
                Kind::End => break,
                Kind::BlockLabel if at_line_start => break,
                Kind::Newline => {
                    self.next_line();
                    at_line_start = true;
                    continue;
                }
                Kind::CloseBrace => {
                    let brace = self.bump();
                    if refused_bundles > 0 {
                        refused_bundles -= 1;
                    } else if open_bundle.take().is_none() {
                        self.errors.push(error(brace, "this `}` closes no bundle"));
                    }
                }
                Kind::Word if matches!(self.word(), "successors" | "liveins") => {
                    self.list(self.body.instructions.len() > first_instruction);
                }
                _ => {
                    let mut instruction = self.instruction();
                    instruction.is_in_bundle = open_bundle.is_some();
                    if self.at(Kind::OpenBrace) {
                        let brace = self.bump();
                        instruction.opens_bundle = open_bundle.is_none();
                        if *open_bundle.get_or_insert(brace) != brace {
                            self.errors.push(error(brace, "a bundle cannot be inside another"));
                            refused_bundles += 1;
                        }
                    }
                    self.body.instructions.push(instruction);
                }
            }
            at_line_start = false;
        }
        if open_bundle.is_some() && refused_bundles == 0 {
            let end = if self.at(Kind::End) { Span::at(self.last_line_end()) } else { self.token.span };
            self.errors.push(error(end, "expected `}`: the bundle before this is still open"));
        }
    }

    fn last_line_end(&self) -> u32 {
        self.text[..self.token.span.start as usize].trim_end().len() as u32
    }

    fn list(&mut self, is_late: bool) {
        let kind = if self.word() == "liveins" { ListKind::LiveIns } else { ListKind::Successors };
        let keyword = self.bump();
        let mut outcome = self.list_items(kind);
        if is_late {
            outcome =
                Err(error(keyword, format!("`{}` must come before the block's instructions", &self.text[keyword])));
        }
        while !self.at_line_end() {
            self.bump();
        }
        self.body.lists.push(List { kind, span: self.since(keyword), is_broken: outcome.is_err() });
        self.errors.extend(outcome.err());
    }

    fn list_items(&mut self, kind: ListKind) -> Result {
        self.expect(Kind::Colon, "`:`")?;
        if !self.at_line_end() {
            self.separated(if kind == ListKind::LiveIns { Self::live_in } else { Self::successor })?;
        }
        if self.at_line_end() { Ok(()) } else { Err(self.expected("`,` or the end of the line")) }
    }

    fn live_in(&mut self) -> Result {
        let register = self.expect(Kind::PhysicalRegister, "a physical register")?;
        let lanes = if self.eat(Kind::Colon) { Some(self.any_integer("a lane mask")?) } else { None };
        self.body.live_ins.push(LiveIn { register, lanes });
        Ok(())
    }

    fn successor(&mut self) -> Result {
        let span = self.token.span;
        if !self.at(Kind::Block) {
            return Err(self.expected("a block such as `%bb.1`"));
        }
        let (number, name) = self.numbered()?;
        let mut probability = None;
        if self.at(Kind::OpenParen) {
            probability = Some(self.parenthesised(|parser| parser.any_integer("a branch probability"))?);
        }
        let block = Reference { span, to: Referent::Block { number, name } };
        self.body.successors.push(Successor { block, probability, span: self.since(span) });
        Ok(())
    }
}
