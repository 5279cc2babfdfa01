//! The pages that diagnostics link to. They are files in the user's cache, so that they match this binary.

use std::fs;

use model::diagnostic::Rule;
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::Url;

#[derive(Default)]
pub struct RulePages {
    written: FxHashMap<&'static str, Option<Url>>,
}

impl RulePages {
    /// `None` if the page cannot be written.
    pub fn link(&mut self, rule: &'static Rule) -> Option<Url> {
        self.written.entry(rule.name).or_insert_with(|| write(rule)).clone()
    }
}

fn write(rule: &Rule) -> Option<Url> {
    let folder = dirs::cache_dir()?.join("mirverify").join("rules").join(env!("CARGO_PKG_VERSION"));
    let path = folder.join(format!("{}.md", rule.name));
    let page = format!("# {} ({})\n\n{}", rule.name, rule.severity, rule.documentation());
    if !fs::read_to_string(&path).is_ok_and(|old| old == page) {
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, page));
        written.inspect_err(|error| tracing::warn!(?path, %error, "cannot write a rule's page")).ok()?;
    }
    Url::from_file_path(path).ok()
}
