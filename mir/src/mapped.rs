//! Text that is made from another, with the map back.

use crate::Span;

/// Text that knows which part of a source each of its pieces was written for.
#[derive(Default)]
pub struct MappedText {
    pub text: String,
    /// They cover the text, in order.
    pieces: Vec<Piece>,
}

struct Piece {
    start: u32,
    origin: Span,
    /// The piece starts with the very text of its origin.
    is_copy: bool,
}

impl MappedText {
    pub fn with_capacity(bytes: usize, pieces: usize) -> MappedText {
        MappedText { text: String::with_capacity(bytes), pieces: Vec::with_capacity(pieces) }
    }

    #[inline]
    pub fn copy(&mut self, origin: Span, source: &str) {
        self.pieces.push(Piece { start: self.text.len() as u32, origin, is_copy: true });
        self.text.push_str(&source[origin]);
    }

    /// Adds text that stands for `origin`.
    #[inline]
    pub fn write(&mut self, origin: Span, text: &str) {
        self.pieces.push(Piece { start: self.text.len() as u32, origin, is_copy: false });
        self.text.push_str(text);
    }

    /// The part of the source that `span` was written for.
    pub fn origin(&self, span: Span) -> Span {
        let piece_at = |offset| &self.pieces[self.pieces.partition_point(|it| it.start <= offset).max(1) - 1];
        let (first, last) = (piece_at(span.start), piece_at(span.end.saturating_sub(1).max(span.start)));
        let within = |piece: &Piece, offset: u32| (piece.origin.start + (offset - piece.start)).min(piece.origin.end);
        let start = if first.is_copy { within(first, span.start) } else { first.origin.start };
        let end = if last.is_copy { within(last, span.end) } else { last.origin.end };
        Span { start, end: end.max(start) }
    }

    /// Where the source's text at `offset` stands in this text, if it does.
    pub fn offset_of(&self, offset: u32) -> Option<u32> {
        let pieces = self.pieces.iter().filter(|piece| piece.origin.touches(offset));
        let piece = pieces.min_by_key(|piece| (!piece.is_copy, piece.origin.range().len()))?;
        Some(piece.start + if piece.is_copy { offset - piece.origin.start } else { 0 })
    }
}
