//! Cuts a RUN line into commands, as lit's shell does.

use std::iter::Peekable;
use std::str::Chars;

use crate::TargetFlags;

#[derive(Debug, Default)]
pub struct Command {
    /// The program and its arguments, without redirections and without `not` and `env` in front.
    pub words: Vec<String>,
    /// It is run under `not`.
    pub is_negated: bool,
    /// It takes `%s` as an argument or as standard input.
    pub reads_test_file: bool,
}

impl Command {
    /// Without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    /// `llc`, `llc-22`, `llc.exe`, or a substitution such as `%llc_dwarf`.
    pub fn is_llc(&self) -> bool {
        let suffix = self.program().trim_start_matches('%').strip_prefix("llc");
        suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(['-', '_', '.']))
    }

    pub fn is_file_check(&self) -> bool {
        self.program().contains("FileCheck")
    }

    fn drop_wrappers(&mut self) {
        let mut wrappers = 0;
        while let Some(word) = self.words.get(wrappers) {
            wrappers += match word.as_str() {
                "not" | "!" => {
                    self.is_negated ^= true;
                    1
                }
                "env" | "--crash" | "-i" | "{" => 1,
                "-u" => 2,
                assignment if assignment.contains('=') => 1,
                _ => break,
            };
        }
        self.words.drain(..wrappers.min(self.words.len()));
    }
}

/// The name and the value of each option among the words of an LLVM tool whose only input is the test file. So any
/// other word is the value of the option before it.
pub fn options(words: &[String]) -> impl Iterator<Item = (&str, Option<&str>)> {
    words.iter().enumerate().filter_map(|(at, word)| {
        let (name, attached) = TargetFlags::split(word)?;
        let is_value = |next: &&str| ["o", "mattr"].contains(&name) || !(next.starts_with('-') || is_test_file(next));
        Some((name, attached.or(words.get(at + 1).map(String::as_str).filter(is_value))))
    })
}

/// The word as a RUN line must have it, so that lit and the shell leave it as it is. `None` if it has several lines.
pub fn quote(word: &str) -> Option<String> {
    if word.contains(char::is_control) {
        return None;
    }
    let is_plain =
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.,+=/:".contains(&byte));
    Some(if is_plain { word.to_owned() } else { format!("'{}'", word.replace('%', "%%").replace('\'', r#"'"'"'"#)) })
}

fn is_test_file(word: &str) -> bool {
    matches!(word, "%s" | "%/s")
}

enum Token {
    Word(String),
    Input,
    Output,
    Pipe,
    Separator,
}

pub(super) fn commands(line: &str) -> Vec<Command> {
    let mut characters = line.chars().peekable();
    let mut tokens = std::iter::from_fn(|| token(&mut characters)).chain([Token::Separator]).peekable();
    let mut commands = Vec::new();
    let mut command = Command::default();
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => {
                command.reads_test_file |= is_test_file(&word);
                command.words.push(word);
            }
            Token::Input => {}
            Token::Output => drop(tokens.next_if(|token| matches!(token, Token::Word(_)))),
            Token::Pipe | Token::Separator => {
                command.drop_wrappers();
                let passes_file_on = matches!(token, Token::Pipe) && command.program() == "cat";
                let next = Command { reads_test_file: passes_file_on && command.reads_test_file, ..Command::default() };
                commands.push(std::mem::replace(&mut command, next));
            }
        }
    }
    commands
}

fn token(characters: &mut Peekable<Chars>) -> Option<Token> {
    while characters.next_if(|next| next.is_whitespace()).is_some() {}
    let is_operator = |next: &char| matches!(next, '<' | '>' | '|' | '&' | ';' | '(' | ')');
    if let Some(operator) = characters.next_if(is_operator) {
        let second = characters.next_if(|&next| matches!((operator, next), ('|', '|') | ('&' | '>', '&' | '>')));
        return Some(match (operator, second) {
            ('<', _) => Token::Input,
            ('>', _) | ('&', Some('>')) => Token::Output,
            ('|', None) => Token::Pipe,
            _ => Token::Separator,
        });
    }
    characters.peek()?;
    let mut word = String::with_capacity(32);
    while let Some(character) = characters.next_if(|next| !next.is_whitespace() && !is_operator(next)) {
        match character {
            '\'' | '"' => word.extend(characters.by_ref().take_while(|&next| next != character)),
            '\\' => word.extend(characters.next()),
            _ => word.push(character),
        }
    }
    let is_descriptor = matches!(&*word, "1" | "2") && characters.peek() == Some(&'>');
    if is_descriptor { token(characters) } else { Some(Token::Word(word)) }
}
