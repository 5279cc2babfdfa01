//! An open document.

use std::cell::OnceCell;
use std::path::PathBuf;

use isa::Triple;
use llc::oracle::Opinion;
use model::diagnostic::{Diagnostic, Severity};
use model::{Function, Progress};
use tower_lsp::lsp_types::{Position, Range, Url};
use verifier::{Assembly, File, Options};

use super::configuration::Configuration;
use super::extensions::Status;
use super::llc::Inquiry;
use super::text::Text;
use super::{comparison, convert};
use crate::ide;
use crate::ide::diagnostics::Cache;
use crate::ide::log::{Placement, Sections};

/// From this size on, a keystroke is not worth checking the whole text for each release.
const LARGE_TEXT_BYTES: usize = 128 << 10;
/// An edit that is longer was not typed.
const KEYSTROKE_BYTES: usize = 64;

pub struct Document {
    /// Only a key, which goes back to the client as it came.
    pub uri: Url,
    /// Where to look for settings.
    pub path: PathBuf,
    pub version: i32,
    pub text: Text,
    pub configuration: Configuration,
    cache: Cache,
    /// The release that the text chose when it was last asked. Asking checks the whole file.
    release: OnceCell<u32>,
    /// How far the text showed its code to have come when it was opened. Deleting a wait can delete the evidence.
    first_stage: OnceCell<Progress>,
    /// The text has changed enough that errors are a reason to ask again.
    release_may_be_stale: bool,
    /// What the text is, once that has been asked.
    kind: OnceCell<Result<Kind, String>>,
    /// What the user's llc said of this very text, beyond its functions.
    from_llc: Vec<Diagnostic>,
    /// The llc that has answered since the settings last changed.
    pub llc: Option<PathBuf>,
    pub inquiry: Inquiry,
    /// The version that the user has asked to compare the text with.
    pub baseline: Option<String>,
    /// A proof answers first, and the runs follow.
    pub effort: compare::Effort,
    /// The client has not been sent the diagnostics of this text and configuration.
    pub is_unpublished: bool,
    pub published_status: Option<Status>,
}

type Checked = (Status, Vec<Diagnostic>);

enum Kind {
    Mir,
    /// With the options that it was read with.
    Log(Sections, Box<Options>),
    /// AMDGPU assembly.
    Assembly,
    /// Other assembly, or some other `.log` or `.txt` file, which is left alone.
    Foreign,
}

impl Document {
    pub fn new(uri: Url, path: PathBuf, version: i32, text: Text, configuration: Configuration) -> Document {
        Document {
            uri,
            path,
            version,
            text,
            configuration,
            cache: Cache::default(),
            release: OnceCell::new(),
            first_stage: OnceCell::new(),
            release_may_be_stale: false,
            kind: OnceCell::new(),
            from_llc: Vec::new(),
            llc: None,
            inquiry: Inquiry::Idle,
            baseline: None,
            effort: compare::Effort::Proof,
            is_unpublished: true,
            published_status: None,
        }
    }

    pub fn edit(&mut self, range: Option<Range>, new_text: &str) {
        let before = self.text.as_str().len();
        self.text.edit(range, new_text);
        let after = self.text.as_str().len();
        let is_keystroke = new_text.len().max(before.abs_diff(after)) <= KEYSTROKE_BYTES;
        self.release_may_be_stale |= after < LARGE_TEXT_BYTES || !is_keystroke;
        self.changed();
    }

    /// Keystrokes do not make a large text choose its release again, so saving does.
    pub fn saved(&mut self) {
        if self.text.as_str().len() >= LARGE_TEXT_BYTES {
            (self.release_may_be_stale, self.is_unpublished) = (true, true);
        }
    }

    fn changed(&mut self) {
        self.effort = compare::Effort::Proof;
        (self.kind, self.from_llc, self.is_unpublished) = (OnceCell::new(), Vec::new(), true);
    }

    fn kind(&self) -> Result<&Kind, String> {
        let find = || {
            let text = self.text.as_str();
            let (log, options) = self.configuration.read(
                |options| Sections::read(text, options),
                |log, options| log.as_ref()?.with_last_file(options, triple),
            )?;
            let is_plain = self.path.extension().is_some_and(|extension| extension == "log" || extension == "txt");
            Ok(match log {
                Some(sections) => Kind::Log(sections, Box::new(options.clone())),
                None if asm::is_assembly(&self.path, text) => {
                    if asm::is_amdgpu(text) {
                        Kind::Assembly
                    } else {
                        Kind::Foreign
                    }
                }
                None if is_plain && !text.lines().any(|line| line.starts_with("body:")) => Kind::Foreign,
                None => Kind::Mir,
            })
        };
        self.kind.get_or_init(find).as_ref().map_err(String::clone)
    }

    pub fn log(&self) -> Option<(&Sections, &Options)> {
        let Ok(Kind::Log(sections, options)) = self.kind() else { return None };
        Some((sections, options))
    }

    /// `None` if the text is no AMDGPU assembly.
    pub fn assembly(&self) -> Option<Result<Assembly<'_>, String>> {
        let open = || {
            self.configuration
                .read(|options| Assembly::open(self.text.as_str(), options), |it, _| Some(triple(&it.file().ok()?)))
        };
        matches!(self.kind(), Ok(Kind::Assembly)).then(|| Ok(open()?.0))
    }

    fn check_assembly(&self) -> Result<Option<Checked>, String> {
        let Some(assembly) = self.assembly().transpose()? else { return Ok(None) };
        let file = assembly.file().map_err(|refusal| refusal.to_string())?;
        let mut status = convert::status(self.uri.clone(), &file);
        if assembly.names_cpu {
            status.source = "`.amdgcn_target`".to_owned();
        }
        Ok(Some((status, assembly.check(&file))))
    }

    /// Takes llc's opinion of the present text. That of a function holds until the function is edited.
    pub fn hear(&mut self, opinion: Opinion) {
        self.release.take();
        if let Ok((file, cache)) = self.open() {
            cache.replace(&file, opinion.by_function);
        }
        (self.from_llc, self.is_unpublished) = (opinion.about_file, true);
    }

    pub fn configure(&mut self, configuration: Configuration) {
        (self.configuration, self.cache, self.llc) = (configuration, Cache::default(), None);
        self.changed();
        self.release.take();
    }

    /// The file and its cache, or why it cannot be checked.
    pub fn open(&mut self) -> Result<(File<'_>, &mut Cache), String> {
        Ok((open(&self.text, &self.configuration, &self.release, &self.first_stage)?, &mut self.cache))
    }

    /// What the file is checked for, and its diagnostics. `None` if `should_stop` cut the work short.
    pub fn check(&mut self, should_stop: &mut impl FnMut() -> bool) -> Result<Option<Checked>, String> {
        let no_status = || convert::no_status(self, "nothing");
        match self.kind()? {
            Kind::Mir => {}
            Kind::Assembly => return self.check_assembly(),
            Kind::Foreign => return Ok(Some((no_status(), Vec::new()))),
            Kind::Log(sections, options) => {
                let status = sections.with_last_file(options, |file| convert::status(self.uri.clone(), file));
                return Ok(Some((status.unwrap_or_else(no_status), sections.diagnostics())));
            }
        }
        let may_choose_again = self.release_may_be_stale && self.release.get().is_some() && self.text_chooses_release();
        let mut outcome = self.check_mir(should_stop);
        // Errors may mean that the text has become that of another release.
        if may_choose_again && is_refused(&outcome) {
            self.release.take();
            outcome = self.check_mir(should_stop);
        }
        self.release_may_be_stale &= matches!(outcome, Ok(None));
        outcome
    }

    fn check_mir(&mut self, should_stop: &mut impl FnMut() -> bool) -> Result<Option<Checked>, String> {
        let file = open(&self.text, &self.configuration, &self.release, &self.first_stage)?;
        let Some(mut found) = self.cache.check(&file, should_stop) else { return Ok(None) };
        settings::suggest_llc(&file, &self.path, &mut found);
        found.extend_from_slice(&self.from_llc);
        let comparison = self.baseline.as_deref().map(|old| comparison::of(old, &file, self.effort, &mut found));
        Ok(Some((Status { comparison, llc: self.llc.clone(), ..convert::status(self.uri.clone(), &file) }, found)))
    }

    fn text_chooses_release(&self) -> bool {
        self.configuration.settings.as_ref().is_ok_and(|settings| !settings.options.release.is_named())
    }

    pub fn is_mir(&self) -> bool {
        matches!(self.kind(), Ok(Kind::Mir))
    }

    /// `None` if the text is not MIR, or cannot be checked.
    pub fn file(&self) -> Option<File<'_>> {
        self.is_mir().then(|| open(&self.text, &self.configuration, &self.release, &self.first_stage).ok())?
    }

    /// Like [`Self::at`], for a feature that changes nothing, and so serves a log too.
    pub fn look<T>(
        &self,
        position: Position,
        feature: impl FnOnce(&Function, u32, Placement) -> Option<T>,
    ) -> Option<T> {
        let Some((sections, options)) = self.log() else {
            return self.at(position, |function, offset| feature(function, offset, Placement::Same));
        };
        sections.look(options, self.text.offset(position), |file, offset, placement| {
            file.with_function(ide::function_at(file, offset)?, |function| feature(function, offset, placement))
        })
    }

    /// Asks a feature about the function at `position`.
    pub fn at<T>(&self, position: Position, feature: impl FnOnce(&Function, u32) -> Option<T>) -> Option<T> {
        let (file, offset) = (self.file()?, self.text.offset(position));
        file.with_function(ide::function_at(&file, offset)?, |function| feature(function, offset))
    }
}

/// Whether the text could not be checked, or has an error that is no difference from the baseline.
fn is_refused(outcome: &Result<Option<Checked>, String>) -> bool {
    let is_error = |found: &Diagnostic| found.severity() == Severity::Error && !found.rule.compares();
    match outcome {
        Ok(Some((_, found))) => found.iter().any(is_error),
        Ok(None) => false,
        Err(_) => true,
    }
}

fn open<'a>(
    text: &'a Text,
    configuration: &'a Configuration,
    release: &OnceCell<u32>,
    first_stage: &OnceCell<Progress>,
) -> Result<File<'a>, String> {
    let open_with = |options: &Options| {
        let options = release.get().map_or_else(|| options.clone(), |&release| options.assuming(release));
        File::open(text.as_str(), &Options { shown_stage: first_stage.get().copied().unwrap_or_default(), ..options })
    };
    let (file, _) = configuration.read(open_with, |file, _| Some(triple(file)))?;
    _ = release.set(file.release().number);
    first_stage.get_or_init(|| file.shown_stage());
    Ok(file)
}

fn triple(file: &File) -> Triple {
    file.targets[0].triple.clone()
}
