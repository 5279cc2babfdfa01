//! The words of a diagnostic.

use std::fmt;
use std::ops::Deref;

/// Text that knows where its optional clauses start, so that they can be withdrawn without a search of the prose.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Message {
    text: String,
    /// In text order.
    clauses: Vec<(Clause, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Clause {
    /// What the author may have meant.
    Guess,
    /// The user's LLVM may be newer than the tables.
    Caveat,
}

impl Message {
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
        Message { text, clauses: Vec::new() }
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
