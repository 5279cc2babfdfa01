//! Writing for people: colour, closed pipes, and text that must not steer the terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::AnsiColor;

/// Buffered standard output, which discards what it is given once the reader has gone. The work goes on, so the exit
/// status is the same with and without `| head`.
pub struct Stdout {
    writer: BufWriter<AutoStream<io::Stdout>>,
    pub has_colour: bool,
    pub is_closed: bool,
}

impl Stdout {
    pub fn new() -> Stdout {
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        // Nothing is ever stripped: a diff or a fixed file must come through byte for byte.
        let choice = if has_colour { ColorChoice::Always } else { ColorChoice::AlwaysAnsi };
        Stdout { writer: BufWriter::new(AutoStream::new(io::stdout(), choice)), has_colour, is_closed: false }
    }

    fn unless_closed(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if !self.is_closed {
            match write(&mut self.writer) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_closed = true,
                other => return other,
            }
        }
        Ok(())
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(|writer| writer.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed(|writer| writer.flush())
    }
}

/// Prints text that came from a user's file, such as MIR. A pipe or a file gets every byte, and a terminal no
/// character that would steer it.
pub fn print_source(text: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = Stdout::new();
    if io::stdout().is_terminal() {
        for line in String::from_utf8_lossy(text.as_ref()).lines() {
            writeln!(stdout, "{}", harmless(line))?;
        }
    } else {
        stdout.write_all(text.as_ref())?;
    }
    stdout.flush()
}

/// Writes a line to standard error. If that fails there is nobody to tell.
pub fn say(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// Says why a job could not be done.
pub fn complain(reason: impl Display) {
    let style = AnsiColor::BrightRed.on_default().bold();
    let reason = reason.to_string();
    say(format_args!("{style}error{style:#}: {}", reason.lines().map(harmless).collect::<Vec<_>>().join("\n  ")));
}

/// Says what was left undone, though the job as a whole was done.
pub fn warn(reason: impl Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    say(format_args!("{style}warning{style:#}: {}", harmless(&reason.to_string())));
}

/// Makes visible the characters that would move the cursor, start a line or reorder the text. Tabs stay.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let picture = |character: char| match character {
        '\t' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(character)),
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    };
    if text.chars().all(|character| picture(character).is_none()) {
        return text.into();
    }
    text.chars().map(|character| picture(character).unwrap_or(character)).collect()
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rows of cells, with each column as wide as its widest cell.
pub fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{:width$}  ", harmless(cell))).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
