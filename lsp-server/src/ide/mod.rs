//! Editor features, one to a file. Half-typed text is the normal case for all of them.

pub mod completion;
pub mod diagnostics;
#[cfg(test)]
mod fixture;
pub mod graph;
mod header;
pub mod hints;
pub mod hover;
mod line;
pub mod mentions;
pub mod rename;
pub mod signature;
pub mod structure;
pub mod tokens;

use memchr::{memchr, memrchr};
use mir::Span;
use verifier::File;
use verifier::model::{Function, Instr};

/// The function that holds `offset`.
pub fn function_at(file: &File, offset: u32) -> Option<Span> {
    functions_in(file, Span::at(offset)).next()
}

fn functions_in(file: &File, range: Span) -> impl Iterator<Item = Span> {
    let functions = if file.is_readable() { &file.outline.functions[..] } else { &[] };
    functions.iter().copied().filter(move |&function| meet(function, range))
}

/// Calls `read` with the model of a function, for the first of the file's targets.
pub fn with_model<T>(file: &File, function: Span, read: impl FnOnce(&Function) -> T) -> T {
    let syntax = mir::Function::parse(file.text, function);
    read(&file.resolve(&syntax, &file.targets[0]))
}

/// Whether the spans overlap or touch.
pub fn meet(a: Span, b: Span) -> bool {
    a.start <= b.end && b.start <= a.end
}

/// The line that holds `offset`, without its `\n`.
pub fn line_at(text: &str, offset: u32) -> Span {
    let (before, after) = text.as_bytes().split_at(offset as usize);
    let start = memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    Span::new(start, before.len() + memchr(b'\n', after).unwrap_or(after.len()))
}

/// The machine code of a function.
fn code(function: &Function) -> Option<Span> {
    function.header.get("body")?.content()
}

/// A line that starts in the first column is a key of the header, even just after the code.
fn is_in_code(function: &Function, offset: u32) -> bool {
    code(function).is_some_and(|code| code.touches(offset)) && line_at(function.text, offset).start != offset
}

fn instruction_at<'f>(function: &'f Function<'f>, offset: u32) -> Option<Instr<'f>> {
    function.instructions().find(|instr| instr.syntax().span.touches(offset))
}
