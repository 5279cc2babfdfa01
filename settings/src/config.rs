//! Reads `mirverify.toml`.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use mir::TargetFlags;
use model::diagnostic::RuleSet;
use model::release::Release;
use serde::Deserialize;
use toml::Spanned;

use crate::Error;

/// Goes up when a key changes its meaning, so that an older mirverify can say what is wrong.
const VERSION: u32 = 1;

pub(crate) struct Config {
    pub release: Option<Release>,
    pub target: TargetFlags,
    pub target_files: Vec<PathBuf>,
    pub rules: RuleSet,
    pub deny_warnings: bool,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            release: None,
            target: TargetFlags::default(),
            target_files: Vec::new(),
            rules: crate::REGISTRY.defaults(),
            deny_warnings: false,
        }
    }
}

/// The part of the file that every version can read.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    #[serde(rename = "version")]
    _version: u32,
    llvm: Option<Spanned<toml::Value>>,
    mtriple: Option<String>,
    mcpu: Option<String>,
    mattr: Option<String>,
    target_files: Vec<PathBuf>,
    select: Option<Vec<Spanned<String>>>,
    ignore: Vec<Spanned<String>>,
    deny_warnings: bool,
}

impl Config {
    pub fn read(path: &Path) -> Result<Config, Error> {
        let text = fs::read_to_string(path).map_err(|error| Error::new(path, error))?;
        let text = text.trim_start_matches('\u{feff}');
        let fault = |span: Option<Range<usize>>, message: &str| Error {
            position: span.and_then(|span| position(text, span.start)),
            ..Error::new(path, message.trim_end())
        };
        let toml_fault = |error: toml::de::Error| fault(error.span(), error.message());

        let Versioned { version } = toml::from_str(text).map_err(toml_fault)?;
        if let Some(version) = version.filter(|version| *version.get_ref() > VERSION) {
            let message = format!("this mirverify reads only version {VERSION} of this file; upgrade mirverify");
            return Err(fault(Some(version.span()), &message));
        }
        let written: Written = toml::from_str(text).map_err(toml_fault)?;

        let named = |name: &Spanned<String>| {
            crate::REGISTRY
                .select([name.get_ref().as_str()])
                .map_err(|unknown| fault(Some(name.span()), &unknown.to_string()))
        };
        let mut rules = if written.select.is_some() { RuleSet::empty() } else { crate::REGISTRY.defaults() };
        for name in written.select.iter().flatten() {
            rules.add(&named(name)?);
        }
        for name in &written.ignore {
            rules.remove(&named(name)?);
        }
        // `23` is a number, and `"24+"` a string.
        let release = |value: Spanned<toml::Value>| {
            let written = value.get_ref().as_str().map_or_else(|| text[value.span()].to_owned(), str::to_owned);
            let number = value.get_ref().as_integer().map(|number| number.to_string());
            number.unwrap_or(written).parse().map_err(|message: String| fault(Some(value.span()), &message))
        };
        let folder = path.parent().unwrap_or(Path::new(""));
        Ok(Config {
            release: written.llvm.map(release).transpose()?,
            target: TargetFlags {
                triple: written.mtriple,
                cpu: written.mcpu,
                features: written.mattr,
                ..TargetFlags::default()
            },
            target_files: written.target_files.iter().map(|file| folder.join(file)).collect(),
            rules,
            deny_warnings: written.deny_warnings,
        })
    }
}

fn position(text: &str, offset: usize) -> Option<(usize, usize)> {
    let before = text.get(..offset)?;
    Some((before.split('\n').count(), before.rsplit('\n').next()?.chars().count() + 1))
}
