//! The flag words of inline asm, where they are spelled out: `sideeffect attdialect`, `regdef:VGPR_32`.

use mir::{Span, body};
use model::{AsmFlags, AsmGroup, AsmKind};
use smallvec::SmallVec;

use super::Resolver;

impl Resolver<'_, '_> {
    /// The number that the operand at `index` stands for.
    pub(super) fn asm_word(&mut self, span: Span, index: usize) -> Option<i64> {
        let tokens: SmallVec<[Span; 8]> = body::tokens(self.text, span).map(|token| token.span).collect();
        if index == AsmFlags::OPERAND {
            self.asm_flags(&tokens)
        } else {
            self.asm_group(span, &tokens).map(|group| group.0)
        }
    }

    fn asm_flags(&mut self, tokens: &[Span]) -> Option<i64> {
        tokens.iter().try_fold(0, |flags, &token| {
            let word = &self.text[token];
            match AsmFlags::KEYWORDS.iter().find(|(keyword, _)| *keyword == word) {
                Some((_, flag)) => Some(flags | flag.bits()),
                None if word == "attdialect" => Some(flags),
                None => self.unknown_spelling(token, format!("`{word}` is not a flag of inline asm")),
            }
        })
    }

    fn asm_group(&mut self, span: Span, tokens: &[Span]) -> Option<AsmGroup> {
        let words: SmallVec<[&str; 8]> = tokens.iter().map(|&token| &self.text[token]).collect();
        let is_named = |kind: &AsmKind| Some(&kind.keyword()) == words.first() && *kind != AsmKind::Function;
        let Some(kind) = AsmKind::ALL.into_iter().find(is_named) else {
            return self.unknown_spelling(
                span,
                "expected `regdef`, `regdef-ec`, `reguse`, `clobber`, `imm` or `mem`".to_owned(),
            );
        };
        let (group, is_foldable) = (AsmGroup::of_one(kind), kind.is_allocated() && words.last() == Some(&"foldable"));
        let end = if is_foldable { words.len() - 1 } else { words.len() };
        let group = match words[1..end] {
            [] => group,
            ["tiedto", ":", other] if !is_foldable => {
                match other.strip_prefix('$').and_then(|digits| digits.parse().ok()) {
                    Some(number) => group.with_tie(number),
                    None => return self.refuse(tokens[3], "expected the number of a group, such as `$0`".to_owned()),
                }
            }
            [":", letters] if kind == AsmKind::Memory => match group.with_memory_constraint(letters) {
                Some(group) => group,
                None => return self.unknown_spelling(tokens[2], format!("`{letters}` is not a memory constraint")),
            },
            [":", name] if kind.is_allocated() => {
                let isa = self.isa;
                let Some(class) = isa.class_named(&name.to_ascii_lowercase()) else {
                    self.unknown("register class", tokens[2], isa.classes().map(|class| isa.class_name(class)));
                    return None;
                };
                group.with_class(class)
            }
            [":", _] => group,
            _ => return self.unknown_spelling(span, "expected `KIND`, `KIND:CLASS` or `KIND tiedto:$N`".to_owned()),
        };
        Some(if is_foldable { group.foldable() } else { group })
    }
}
