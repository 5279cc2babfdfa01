//! The words of a diagnostic.

use std::fmt;
use std::ops::{Deref, Range};

/// Text that knows where its optional clauses start, so that they can be withdrawn without a search of the prose.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Message {
    text: String,
    /// In text order.
    clauses: Vec<(Clause, usize)>,
    /// Where the text names the CPU that the function was checked for.
    cpu: Option<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Clause {
    /// What the author may have meant.
    Guess,
    /// The user's LLVM may judge otherwise.
    Caveat,
}

impl Message {
    /// The three parts joined. Messages that differ only in `cpu` are reported as one finding.
    pub fn naming_cpu(before: &str, cpu: &str, after: &str) -> Message {
        Message { cpu: Some(before.len()..before.len() + cpu.len()), ..Message::from([before, cpu, after].concat()) }
    }

    /// The CPU that was given to [`Self::naming_cpu`].
    pub fn cpu(&self) -> Option<&str> {
        self.cpu.clone().map(|range| &self.text[range])
    }

    pub fn without_cpu(&self) -> String {
        let mut text = self.text.clone();
        if let Some(range) = self.cpu.clone() {
            text.replace_range(range, "");
        }
        text
    }

    /// Puts `text` before the message.
    pub fn prepend(&mut self, text: &str) {
        self.text.insert_str(0, text);
        for (_, start) in &mut self.clauses {
            *start += text.len();
        }
        if let Some(cpu) = &mut self.cpu {
            *cpu = cpu.start + text.len()..cpu.end + text.len();
        }
    }

    pub fn push_str(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn push_clause(&mut self, clause: Clause, text: &str) {
        self.clauses.push((clause, self.text.len()));
        self.text.push_str(text);
    }

    /// Goes back to what the message was before it got `clause`, if it has that.
    pub fn withdraw(&mut self, clause: Clause) {
        if let Some(index) = self.clauses.iter().position(|&(kind, _)| kind == clause) {
            self.text.truncate(self.clauses[index].1);
            self.clauses.truncate(index);
        }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Message {
        Message { text, clauses: Vec::new(), cpu: None }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Message {
        Message::from(text.to_owned())
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
