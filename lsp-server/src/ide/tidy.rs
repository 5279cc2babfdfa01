//! Tidying, as source actions.

use edit::tidy::{Error, Wishes, tidy};
use mir::{LineIndex, Span};
use model::diagnostic::Edit;
use verifier::File;

use super::line_at;

pub struct Action {
    /// Editors match kinds by prefix. Neither kind is a prefix of the other, so that tidying on each save drops no IR.
    pub kind: &'static str,
    title: &'static str,
    verb: &'static str,
    drops_ir: bool,
}

pub const ACTIONS: [Action; 2] = [
    Action { kind: "source.tidy", title: "Tidy", verb: "tidy", drops_ir: false },
    Action { kind: "source.dropIr", title: "Tidy and drop the IR", verb: "drop the IR", drops_ir: true },
];

impl Action {
    /// The title, which says what is left undone, and the edit. Or why nothing can change, as a sentence.
    pub fn on(&self, file: &File) -> Result<(String, Edit), String> {
        let refusal = |reason: &str| format!("Cannot {}: {reason}", self.verb);
        let tidied = match tidy(file.text, &file.options.assuming_nothing(), &Wishes::new(self.drops_ir, None)) {
            Ok(tidied) if tidied.text == file.text => return Err(refusal("there is nothing to change")),
            Ok(tidied) => tidied,
            Err(Error::Unreadable(faults)) if !faults.is_empty() => {
                let line = LineIndex::of(file.text).line(faults[0].span);
                return Err(refusal(&format!("line {line} cannot be read ({})", &*faults[0].message)));
            }
            Err(error) => return Err(refusal(&error.to_string())),
        };
        let note = tidied.notes.first().map(|note| format!(" ({note})")).unwrap_or_default();
        Ok((format!("{}{note}", self.title), difference(file.text, &tidied.text)))
    }
}

/// One edit, which leaves out the lines at either end that stay.
fn difference(old: &str, new: &str) -> Edit {
    let same_start = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let start = line_at(old, same_start as u32).start as usize;
    let [old_lines, new_lines] = [old, new].map(|text| text[start..].split_inclusive('\n').rev());
    let same_end: usize =
        old_lines.zip(new_lines).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum();
    Edit { span: Span::new(start, old.len() - same_end), text: new[start..new.len() - same_end].to_owned() }
}
