//! The machine code of a function: blocks, instructions and operands, in flat tables.

mod blocks;
mod fast_path;
mod floats;
mod instructions;
mod lexer;
mod memory;
mod metadata;
mod operands;
mod parser;
mod registers;
mod syntax;
#[cfg(test)]
mod tests;

pub(crate) use lexer::is_name_byte;
pub use lexer::{Kind as TokenKind, Token, tokens};
use parser::Parser;
pub use syntax::*;

use crate::{Span, SyntaxError};

impl Body {
    pub(crate) fn parse(text: &str, span: Span, errors: &mut Vec<SyntaxError>) -> Body {
        let mut parser = Parser::new(text, span);
        // Typical densities, so that the two large tables seldom move.
        parser.body.instructions.reserve(span.range().len() / 40);
        parser.body.operands.reserve(span.range().len() / 12);
        parser.blocks();
        errors.append(&mut parser.errors);
        parser.body
    }
}

/// One operand that stands alone in a header field, such as `'$sgpr32'`, `'%stack.0'` or `'!12'`.
#[derive(Debug)]
pub struct Fragment {
    pub operand: Operand,
    pub references: Vec<Reference>,
}

impl Fragment {
    pub fn parse(text: &str, span: Span) -> Result<Fragment, SyntaxError> {
        let mut parser = Parser::new(text, span);
        let operand = parser.standalone_operand()?;
        parser.expect_end()?;
        Ok(Fragment { operand, references: parser.body.references })
    }
}

/// An item of `machineMetadataNodes`, such as `'!9 = distinct !{!9, !"scope"}'`.
#[derive(Debug)]
pub struct MetadataDefinition {
    pub id: u32,
    pub references: Vec<Reference>,
}

impl MetadataDefinition {
    pub fn parse(text: &str, span: Span) -> Result<MetadataDefinition, SyntaxError> {
        let mut parser = Parser::new(text, span);
        let id = parser.metadata_definition()?;
        Ok(MetadataDefinition { id, references: parser.body.references })
    }
}

/// Reads an item of `prefetch-targets`, such as `'bb_id 1 0, 2'`. llc ignores whatever follows it.
pub fn prefetch_target(text: &str, span: Span) -> Result<(), SyntaxError> {
    let mut parser = Parser::new(text, span);
    if !parser.eat_word("bb_id") {
        return Err(parser.expected("`bb_id`"));
    }
    parser.block_id()?;
    parser.expect(TokenKind::Comma, "the block's id, that of its clone, `,` and the number of a call")?;
    parser.integer::<u32>("the number of a call").map(drop)
}
