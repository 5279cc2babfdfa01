//! Cuts the pieces of a log into lines, and takes a terminal's escape codes out of them.

use anstream::adapter::strip_str;
use memchr::memchr;

use crate::Span;

/// The rest of a longer line is not read.
const MAX_LINE_SIZE: usize = 16 << 20;

pub(super) const ESCAPE: u8 = 0x1b;

/// A line whose end has not come yet.
#[derive(Default)]
pub(super) struct Pending {
    /// No more than [`MAX_LINE_SIZE`] bytes of it.
    start: Vec<u8>,
    /// Of all that has come.
    size: u64,
}

/// The text at `offset`, and what follows it, stands `removed` bytes later in the log.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shift {
    pub offset: u32,
    pub removed: u32,
}

impl Pending {
    /// Hands `take` each line that ends in `bytes`, with its size in the log.
    #[inline]
    pub fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(&[u8], u64)) {
        while !bytes.is_empty() {
            let (line, rest) = bytes.split_at(memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1));
            let is_whole = line.ends_with(b"\n");
            if is_whole && self.size == 0 && line.len() <= MAX_LINE_SIZE {
                take(line, line.len() as u64);
            } else {
                self.start.extend_from_slice(&line[..line.len().min(MAX_LINE_SIZE.saturating_sub(self.start.len()))]);
                self.size += line.len() as u64;
                if is_whole {
                    self.start.extend((!self.start.ends_with(b"\n")).then_some(b'\n'));
                    std::mem::take(self).finish(&mut take);
                }
            }
            bytes = rest;
        }
    }

    pub fn finish(self, take: impl FnOnce(&[u8], u64)) {
        take(&self.start, self.size);
    }
}

pub(super) fn without_escapes(line: &str) -> (String, Vec<Shift>) {
    let (mut plain, mut shifts) = (String::with_capacity(line.len()), Vec::new());
    // A code that is left open must not swallow the end of the line.
    let (words, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
    for piece in strip_str(words).chain([ending]) {
        let offset = plain.len() as u32;
        shifts.push(Shift { offset, removed: Span::of(piece, line).start - offset });
        plain.push_str(piece);
    }
    (plain, shifts)
}
