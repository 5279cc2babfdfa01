//! Metadata: references to nodes, and the nodes that may be written in place.

use super::lexer::Kind;
use super::parser::{Parser, Result, error};
use super::{MetadataRole, Referent};
use crate::{MAX_NESTING, release};

impl Parser<'_> {
    /// `!12`
    pub(super) fn metadata_reference(&mut self, role: MetadataRole) -> Result<u32> {
        let start = self.token.span;
        let id = self.metadata_id()?;
        self.refer(start, Referent::Metadata { id, role });
        Ok(id)
    }

    fn metadata_id(&mut self) -> Result<u32> {
        self.expect(Kind::Exclaim, "metadata such as `!12`")?;
        self.integer("a number after `!`")
    }

    pub(super) fn metadata_operand(&mut self) -> Result {
        match self.token_text() {
            "!DIExpression" => self.expression(),
            "!DILocation" => self.debug_location(0),
            _ => self.metadata_reference(MetadataRole::Any).map(drop),
        }
    }

    fn expression(&mut self) -> Result {
        self.bump();
        self.parenthesised(|parser| {
            if parser.at(Kind::CloseParen) {
                return Ok(());
            }
            parser.separated(|parser| {
                if parser.word().starts_with("DW_OP_") || parser.word().starts_with("DW_ATE_") {
                    parser.bump();
                    return Ok(());
                }
                parser.integer::<u64>("a DWARF operation or a number").map(drop)
            })
        })
    }

    /// `!12` or `!DILocation(...)`, inside `depth` others.
    pub(super) fn debug_location(&mut self, depth: usize) -> Result {
        if self.token_text() != "!DILocation" {
            return self.metadata_reference(MetadataRole::Location).map(drop);
        }
        let start = self.bump();
        if depth == MAX_NESTING {
            return Err(error(start, format!("locations nested more than {MAX_NESTING} levels deep are not read")));
        }
        let (mut has_line, mut has_scope) = (false, false);
        self.parenthesised(|parser| {
            parser.separated(|parser| {
                let field = parser.word();
                parser.note_releases(crate::Releases::of_keyword(field));
                let span = parser.expect(Kind::Word, "a field such as `line` or `scope`")?;
                parser.expect(Kind::Colon, "`:`")?;
                has_line |= field == "line";
                has_scope |= field == "scope";
                match field {
                    "line" | "column" | "atomGroup" | "atomRank" => parser.integer::<u64>("a number").map(drop),
                    "scope" => parser.metadata_reference(MetadataRole::Scope).map(drop),
                    "irlayers" => parser.metadata_reference(MetadataRole::Any).map(drop),
                    "inlinedAt" => parser.debug_location(depth + 1),
                    "isImplicitCode" if parser.eat_word("true") || parser.eat_word("false") => Ok(()),
                    "isImplicitCode" => Err(parser.expected("`true` or `false`")),
                    _ => Err(error(span, format!("a location has no field `{field}`"))),
                }
            })
        })?;
        if has_line && has_scope {
            Ok(())
        } else {
            Err(error(self.since(start), "a location needs `line` and `scope`"))
        }
    }

    /// `!9 = distinct !{!9, !"scope"}`
    pub(super) fn metadata_definition(&mut self) -> Result<u32> {
        let id = self.metadata_id()?;
        self.expect(Kind::Equal, "`=`")?;
        self.eat_word("distinct");
        let (start, references) = (self.checkpoint(), self.body.references.len());
        if let Err(error) = self.tuple() {
            self.body.references.truncate(references);
            self.rewind(start);
            self.ir_node().ok_or(error)?;
        }
        Ok(id)
    }

    /// Passes over a node in the IR's own grammar, and notes what it refers to.
    fn ir_node(&mut self) -> Option<()> {
        let node = self.text[self.token.span.start as usize..].trim_end();
        let is_whole =
            (node.starts_with("!{") && node.ends_with('}')) || (self.at(Kind::MetadataWord) && node.ends_with(')'));
        self.note_releases(release::MACHINE_METADATA_IS_IR);
        while !self.at(Kind::End) {
            if !self.at(Kind::Exclaim)
                || !self.text[self.token.span.end as usize..].starts_with(|c: char| c.is_ascii_digit())
            {
                self.bump();
            } else {
                self.metadata_reference(MetadataRole::Any).ok()?;
            }
        }
        is_whole.then_some(())
    }

    fn tuple(&mut self) -> Result {
        self.expect(Kind::Exclaim, "a node such as `!{...}`")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        if !self.at(Kind::CloseBrace) {
            self.separated(|parser| {
                let start = parser.checkpoint();
                if parser.eat(Kind::Exclaim) && parser.eat(Kind::String) {
                    return Ok(());
                }
                parser.rewind(start);
                parser.metadata_reference(MetadataRole::Any).map(drop)
            })?;
        }
        self.expect(Kind::CloseBrace, "`}`").map(drop)
    }
}
