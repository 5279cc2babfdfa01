//! The totals of a run.

use super::Arguments;
use crate::Status;
use crate::terminal::count;

#[derive(Default)]
pub struct Summary {
    pub status: Status,
    pub checked: usize,
    pub failed: usize,
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    /// Errors that `--lit` let pass.
    pub expected: usize,
    /// Findings that have a safe fix.
    pub fixable: usize,
    /// Files that were fixed, or would be.
    pub changed: usize,
}

impl Summary {
    pub fn add(&mut self, other: &Summary) {
        self.status = self.status.max(other.status);
        self.checked += other.checked;
        self.failed += other.failed;
        self.errors += other.errors;
        self.warnings += other.warnings;
        self.notes += other.notes;
        self.expected += other.expected;
        self.fixable += other.fixable;
        self.changed += other.changed;
    }

    /// `None` if all that there is to say has been said as an error.
    pub fn sentences(&self, arguments: &Arguments) -> Option<String> {
        if self.checked == 0 {
            return (self.failed == 0).then(|| "Found no .mir files.".to_owned());
        }
        let errors = match (self.errors, self.expected) {
            (0, 0) => "no errors".to_owned(),
            (0, _) => "no unexpected errors".to_owned(),
            (errors, _) => count(errors, "error"),
        };
        let others = [(self.warnings, "warning"), (self.notes, "note"), (self.expected, "expected error")];
        let others = others.iter().filter(|(number, _)| *number > 0).map(|&(number, noun)| count(number, noun));
        let findings: Vec<String> = [errors].into_iter().chain(others).collect();
        let mut text = format!("Checked {}: {}.", count(self.checked, "file"), findings.join(", "));
        if self.changed > 0 {
            text +=
                &format!(" {} {}.", if arguments.diff { "Would fix" } else { "Fixed" }, count(self.changed, "file"));
        } else if self.fixable > 0 && !arguments.fix {
            text += &format!(" --fix mends {} of them.", self.fixable);
        }
        if self.failed > 0 {
            text += &format!(" Could not check {}.", count(self.failed, "file"));
        }
        Some(text)
    }
}
