//! An open document.

use std::cell::OnceCell;
use std::path::PathBuf;

use isa::Fit;
use tower_lsp::lsp_types::{Position, Url};
use verifier::model::Function;
use verifier::{Diagnostic, File, Severity};

use super::configuration::Configuration;
use super::convert;
use super::extensions::Status;
use super::text::Text;
use crate::ide::{self, diagnostics::Cache};

pub struct Document {
    /// Only a key, which goes back to the client as it came.
    pub uri: Url,
    /// Where to look for settings.
    pub path: PathBuf,
    pub version: i32,
    pub text: Text,
    pub configuration: Configuration,
    pub cache: Cache,
    /// The release that the text chose when it was last asked. Asking checks the whole file.
    pub release: OnceCell<u32>,
    /// The client has not been sent the diagnostics of this text and configuration.
    pub is_unpublished: bool,
    pub published_status: Option<Status>,
}

impl Document {
    pub fn configure(&mut self, configuration: Configuration) {
        (self.configuration, self.cache, self.is_unpublished) = (configuration, Cache::default(), true);
        self.release.take();
    }

    /// The file and its cache, or why it cannot be checked.
    pub fn open(&mut self) -> Result<(File<'_>, &mut Cache), String> {
        Ok((open(&self.text, &self.configuration, &self.release)?, &mut self.cache))
    }

    /// What the file is checked for, and its diagnostics. `None` if `should_stop` cut the work short.
    pub fn check(
        &mut self,
        should_stop: &mut impl FnMut() -> bool,
    ) -> Result<Option<(Status, Vec<Diagnostic>)>, String> {
        let (uri, is_remembered) = (self.uri.clone(), self.release.get().is_some());
        let outcome = self.open().map(|(file, cache)| {
            let found = cache.check(&file, &mut *should_stop)?;
            Some((convert::status(uri, &file), found))
        });
        // Errors may mean that the text has become that of another release.
        let is_clean = |found: &[Diagnostic]| found.iter().all(|found| found.severity() != Severity::Error);
        let stands = outcome.as_ref().is_ok_and(|checked| checked.as_ref().is_none_or(|(_, found)| is_clean(found)));
        let is_open =
            self.configuration.settings.as_ref().is_ok_and(|settings| settings.options.catalog.fit() == Fit::Open);
        if stands || !is_remembered || !is_open {
            return outcome;
        }
        self.release.take();
        self.check(should_stop)
    }

    pub fn file(&self) -> Option<File<'_>> {
        open(&self.text, &self.configuration, &self.release).ok()
    }

    /// Asks a feature about the function at `position`.
    pub fn at<T>(&self, position: Position, feature: impl FnOnce(&Function, u32) -> Option<T>) -> Option<T> {
        let (file, offset) = (self.file()?, self.text.offset(position));
        ide::with_model(&file, ide::function_at(&file, offset)?, |function| feature(function, offset))
    }
}

fn open<'a>(text: &'a Text, configuration: &'a Configuration, release: &OnceCell<u32>) -> Result<File<'a>, String> {
    let settings = configuration.settings.as_ref()?;
    let file = match release.get() {
        Some(&release) => File::reopen(text.as_str(), &settings.options, release),
        None => File::open(text.as_str(), &settings.options),
    };
    file.inspect(|file| _ = release.set(file.release().number)).map_err(|refusal| refusal.to_string())
}
