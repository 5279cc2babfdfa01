//! The totals of a run.

use std::collections::BTreeMap;

use model::diagnostic::Severity;
use model::release::Release;

use super::Arguments;
use crate::Status;
use crate::terminal::count;

#[derive(Default)]
pub struct Summary {
    pub status: Status,
    pub checked: usize,
    pub failed: usize,
    /// Files that are no MIR as they stand.
    pub skipped: usize,
    /// Functions in which a check was skipped.
    pub partly_checked: usize,
    pub found: Tally,
    /// The findings that have a safe fix.
    pub fixable: Tally,
    /// Errors that `--lit` let pass.
    pub expected: usize,
    /// Files that were fixed, or would be.
    pub changed: usize,
    /// The number of files whose text chose each release, other than the newest.
    pub chosen: BTreeMap<Release, usize>,
}

#[derive(Default)]
pub struct Tally {
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
}

impl Summary {
    pub fn add(&mut self, other: &Summary) {
        self.status = self.status.max(other.status);
        self.checked += other.checked;
        self.failed += other.failed;
        self.skipped += other.skipped;
        self.partly_checked += other.partly_checked;
        self.found.add(&other.found);
        self.fixable.add(&other.fixable);
        self.expected += other.expected;
        self.changed += other.changed;
        for (&release, files) in &other.chosen {
            *self.chosen.entry(release).or_default() += files;
        }
    }

    /// `None` if all that there is to say has been said as an error.
    pub fn sentences(&self, arguments: &Arguments) -> Option<String> {
        let skipped = (self.skipped > 0).then(|| format!("Skipped {}.", count(self.skipped, "file")));
        if self.checked == 0 {
            return skipped;
        }
        let mut findings = self.found.phrases();
        if self.found.errors == 0 {
            findings.insert(0, if self.expected == 0 { "no errors" } else { "no unexpected errors" }.to_owned());
        }
        findings.extend((self.expected > 0).then(|| count(self.expected, "expected error")));
        let mut text = format!("Checked {}: {}.", count(self.checked, "file"), findings.join(", "));
        if !self.chosen.is_empty() {
            let phrase = |(release, &files): (&Release, &usize)| {
                let share = if files < self.checked { format!(" for {}", count(files, "file")) } else { String::new() };
                format!("LLVM {release}{share}")
            };
            text += &format!(" The text chose {}.", Vec::from_iter(self.chosen.iter().map(phrase)).join(", "));
        }
        if self.partly_checked > 0 {
            let verb = if self.partly_checked == 1 { "was" } else { "were" };
            text += &format!(" {} {verb} only partly checked.", count(self.partly_checked, "function"));
        }
        text.extend(skipped.map(|sentence| format!(" {sentence}")));
        let fixable = self.fixable.phrases();
        if self.changed > 0 {
            text +=
                &format!(" {} {}.", if arguments.diff { "Would fix" } else { "Fixed" }, count(self.changed, "file"));
        } else if !fixable.is_empty() && !arguments.fix {
            text += &format!(" --fix can correct {}.", fixable.join(" and "));
        }
        if self.failed > 0 {
            text += &format!(" Could not check {}.", count(self.failed, "file"));
        }
        Some(text)
    }
}

impl Tally {
    pub fn count(&mut self, severity: Severity) {
        match severity {
            Severity::Error => self.errors += 1,
            Severity::Warning => self.warnings += 1,
            Severity::Note => self.notes += 1,
        }
    }

    fn add(&mut self, other: &Tally) {
        self.errors += other.errors;
        self.warnings += other.warnings;
        self.notes += other.notes;
    }

    /// "2 errors", "1 note".
    fn phrases(&self) -> Vec<String> {
        let all = [(self.errors, "error"), (self.warnings, "warning"), (self.notes, "note")];
        all.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun)).collect()
    }
}
