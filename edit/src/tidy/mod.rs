//! Makes a dump into the file that a reviewer wants. No real instruction changes, and comments and names stay.
//!
//! The work is done in stages, each of which reads what the one before it wrote.

mod blocks;
mod defaults;
mod pointers;
mod references;
mod registers;
mod renumber;
mod run_line;
mod stub;
#[cfg(test)]
mod tests;

use model::diagnostic::{Diagnostic, Edit};
use verifier::printer::Defaults;
use verifier::{File, Options, Refusal};

pub use self::run_line::{with_comment, with_only_run_line};
use crate::checks::Checks;
use crate::text::{apply, in_functions};
use crate::{numbering, verdict};

/// What to do beyond what is always done.
#[derive(Debug, Clone)]
pub struct Wishes {
    pub(crate) ir: Ir,
    pub(crate) run_pass: Option<String>,
}

/// How much of the IR stays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ir {
    Whole,
    /// With the triple, CPU and features even if the RUN lines give them, for a command that does not.
    StubWithTarget,
    Stub,
}

impl Wishes {
    /// Whether to keep only the IR that the machine code cannot do without, and a pass to write a RUN line for.
    pub fn new(drops_ir: bool, run_pass: Option<String>) -> Wishes {
        Wishes { ir: if drops_ir { Ir::Stub } else { Ir::Whole }, run_pass }
    }
}

#[derive(Debug)]
pub struct Tidied {
    pub text: String,
    /// What was left undone, and why.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// With the errors that keep llc from reading the file.
    #[error("it cannot be read")]
    Unreadable(Vec<Diagnostic>),
    #[error("{0}")]
    NoRunLine(String),
    #[error("the result would have a new error: {0}")]
    WouldBreak(String),
}

pub fn tidy(text: &str, options: &Options, wishes: &Wishes) -> Result<Tidied, Error> {
    let options = &verdict::options(options, &[]);
    let original = File::open(text, options)?;
    let obstacles = |file: &File| verifier::printer::file(file, Defaults::Omitted).err();
    let at_first = obstacles(&original);
    // References to IR that is not there are no obstacle if they are to go.
    let may_be_fixed =
        || wishes.ir != Ir::Whole && original.is_readable() && parsed(&original).all(|it| it.errors.is_empty());
    if let Some(errors) = &at_first
        && !may_be_fixed()
    {
        return Err(Error::Unreadable(errors.clone()));
    }

    let tidied = rewrite(&original, wishes)?;
    let result = File::open(&tidied.text, &options.assuming(original.release().number))?;
    match at_first {
        Some(errors) if obstacles(&result).is_some() => return Err(Error::Unreadable(errors)),
        // In a file that llc could not read, faults may have been hidden.
        Some(_) => {}
        None => {
            if let Some(fault) = verdict::added(&verdict::faults(&original, &[]), &verdict::faults(&result, &[])) {
                let found = result.check().into_iter().rfind(|found| found.rule.name == fault.rule);
                return Err(Error::WouldBreak(found.map(|found| found.message.to_string()).unwrap_or_default()));
            }
        }
    }
    drop(result);
    Ok(tidied)
}

/// Tidies whatever can be read. It is for the caller to see that the result is sound.
pub(crate) fn rewrite(original: &File, wishes: &Wishes) -> Result<Tidied, Error> {
    let text = original.text;
    let mut draft = Draft { text: text.to_owned(), options: original.options.assuming(original.release().number) };
    let mut notes = Vec::new();
    if let Some(pass) = &wishes.run_pass {
        draft.text = apply(text, run_line::write(original, pass)?);
        notes.extend(run_line::vet(pass)?);
    }
    if wishes.ir != Ir::Whole {
        let with_ir = draft.text.clone();
        draft.edit(|file| in_functions(file, references::remove))?;
        draft.edit(|file| stub::replace_module(file, wishes.ir == Ir::StubWithTarget))?;
        if draft.text != with_ir {
            notes.extend(need_for_ir(original));
        }
    }

    let numbered_at_first = parsed(original).map(|function| numbering::registers(text, &function));
    let mut are_folded = Vec::new();
    draft.edit(|file| registers::fold(file, numbered_at_first, &mut are_folded, &mut notes))?;
    draft.edit(|file| renumber::all(file, &are_folded, &mut notes))?;
    draft.edit(|file| {
        in_functions(file, |function, edits| {
            defaults::remove(function, edits);
            blocks::remove_inferred_successors(function, edits);
        })
    })?;
    draft.edit(|file| in_functions(file, blocks::remove_blank_lines))?;
    Ok(Tidied { text: draft.text, notes })
}

/// Why a test may no longer pass without its IR.
fn need_for_ir(original: &File) -> Option<String> {
    let checks = Checks::of(original.text, &original.outline);
    let stale = checks.all().filter(|pattern| references::are_in(pattern)).min_by_key(|pattern| pattern.as_ptr());
    match stale {
        Some(first) => Some(format!("update the checks that expect the IR, such as `{first}`")),
        None if checks.test_anything() => {
            Some("run the test again: its passes or checks may have read the IR".to_owned())
        }
        None => None,
    }
}

fn parsed(file: &File) -> impl Iterator<Item = mir::Function> {
    file.outline.functions.iter().map(|&span| mir::Function::parse(file.text, span))
}

struct Draft {
    text: String,
    /// With the release of the original. A stage may remove the keys by which that was recognised.
    options: Options,
}

impl Draft {
    fn edit(&mut self, stage: impl FnOnce(&File) -> Vec<Edit>) -> Result<(), Refusal> {
        let edits = stage(&File::open(&self.text, &self.options)?);
        self.text = apply(&self.text, edits);
        Ok(())
    }
}
