//! The substitutions that can be known from the test alone: `DEFINE:` and `%if`.

use rustc_hash::FxHashMap;

/// A definition may mention itself, so expansion stops at this depth, and once it has added this many bytes.
const MAX_DEPTH: usize = 16;
const MAX_GROWTH: usize = 4096;

/// Whether the word starts with a substitution that lit replaces by a path, such as `%t` or `%/S`.
pub(super) fn is_path(word: &str) -> bool {
    let name = word.trim_start_matches(['%', '/']).split(|c: char| !c.is_alphabetic()).next();
    matches!(name, Some("s" | "S" | "p" | "t" | "T"))
}

#[derive(Default)]
pub(super) struct Definitions(FxHashMap<String, String>);

impl Definitions {
    /// Takes `%{name} = value`.
    pub fn add(&mut self, definition: &str) {
        if let Some((name, value)) = definition.split_once('=') {
            self.0.insert(name.trim().to_owned(), value.trim().to_owned());
        }
    }

    /// The line as it may be run. Conditions depend on how LLVM was built, so it is given for both outcomes.
    pub fn expand(&self, line: &str) -> Vec<String> {
        let mut expanded = String::new();
        let mut budget = MAX_GROWTH;
        self.substitute(line, 0, &mut budget, &mut expanded);
        if expanded.contains("%if ") {
            vec![take_branches(&expanded, true), take_branches(&expanded, false)]
        } else {
            vec![expanded]
        }
    }

    fn substitute(&self, text: &str, depth: usize, budget: &mut usize, out: &mut String) {
        for piece in text.split_inclusive('}') {
            let (plain, name) = piece.split_at(piece.rfind("%{").unwrap_or(piece.len()));
            out.push_str(plain);
            match self.0.get(name).filter(|value| depth < MAX_DEPTH && value.len() <= *budget) {
                Some(value) => {
                    *budget -= value.len();
                    self.substitute(value, depth + 1, budget, out);
                }
                None => out.push_str(name),
            }
        }
    }
}

/// Resolves each `%if CONDITION %{ ... %} %else %{ ... %}` as if all conditions were `outcome`.
fn take_branches(line: &str, outcome: bool) -> String {
    let mut pieces = line.split('%');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    // For each open branch, whether its text is kept.
    let mut open = Vec::new();
    let mut upcoming = None;
    for piece in pieces {
        let is_kept = |open: &[bool]| open.last().copied().unwrap_or(true);
        let (percent, text) = if piece.starts_with("if ") || piece.trim_end() == "else" {
            upcoming = Some(piece.starts_with("if ") == outcome);
            continue;
        } else if let Some((text, is_taken)) = piece.strip_prefix('{').zip(upcoming.take()) {
            open.push(is_taken && is_kept(&open));
            ("", text)
        } else if let Some(text) = piece.strip_prefix('}') {
            open.pop();
            ("", text)
        } else {
            ("%", piece)
        };
        if is_kept(&open) {
            kept.extend([percent, text]);
        }
    }
    kept
}
