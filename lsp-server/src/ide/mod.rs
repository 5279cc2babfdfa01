//! Editor features, one to a file. Half-typed text is the normal case for all of them.

pub mod assembly;
pub mod completion;
pub mod diagnostics;
#[cfg(test)]
mod fixture;
mod header;
pub mod hints;
pub mod hover;
mod line;
pub mod log;
pub mod navigation;
pub mod signature;
pub mod skeleton;
pub mod structure;
pub mod tidy;
pub mod tokens;

use edit::places::code;
pub use edit::places::line_at;
use mir::Span;
use model::{Function, Instr};
use verifier::File;

/// The function that holds `offset`.
pub fn function_at(file: &File, offset: u32) -> Option<Span> {
    functions_in(file, Span::at(offset)).next()
}

fn functions_in(file: &File, range: Span) -> impl Iterator<Item = Span> {
    let functions = if file.is_readable() { &file.outline.functions[..] } else { &[] };
    functions.iter().copied().filter(move |&function| meet(function, range))
}

/// Whether the spans overlap or touch.
pub fn meet(a: Span, b: Span) -> bool {
    a.start <= b.end && b.start <= a.end
}

/// A line that starts in the first column is a key of the header, even just after the code.
fn is_in_code(function: &Function, offset: u32) -> bool {
    code(function).is_some_and(|code| code.touches(offset)) && line_at(function.text, offset).start != offset
}

fn instruction_at<'f>(function: &'f Function<'f>, offset: u32) -> Option<Instr<'f>> {
    function.instructions().find(|instr| instr.syntax().span.touches(offset))
}
