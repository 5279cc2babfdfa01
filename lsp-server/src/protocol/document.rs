//! An open document.

use std::path::PathBuf;

use tower_lsp::lsp_types::{Position, Url};
use verifier::File;
use verifier::model::Function;

use super::configuration::Configuration;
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
    /// The client has not been sent the diagnostics of this text and configuration.
    pub is_unpublished: bool,
    pub published_status: Option<Status>,
}

impl Document {
    pub fn configure(&mut self, configuration: Configuration) {
        (self.configuration, self.cache, self.is_unpublished) = (configuration, Cache::default(), true);
    }

    /// The file and its cache, or why it cannot be checked.
    pub fn open(&mut self) -> Result<(File<'_>, &mut Cache), String> {
        Ok((open(&self.text, &self.configuration)?, &mut self.cache))
    }

    pub fn file(&self) -> Option<File<'_>> {
        open(&self.text, &self.configuration).ok()
    }

    /// Asks a feature about the function at `position`.
    pub fn at<T>(&self, position: Position, feature: impl FnOnce(&Function, u32) -> Option<T>) -> Option<T> {
        let (file, offset) = (self.file()?, self.text.offset(position));
        ide::with_model(&file, ide::function_at(&file, offset)?, |function| feature(function, offset))
    }
}

fn open<'a>(text: &'a Text, configuration: &'a Configuration) -> Result<File<'a>, String> {
    let settings = configuration.settings.as_ref()?;
    File::open(text.as_str(), &settings.options).map_err(|refusal| refusal.to_string())
}
