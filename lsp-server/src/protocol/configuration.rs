//! The settings of a document, and whether the files that they came from have changed since.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use isa::Triple;
use llc::Llc;
use mir::TargetFlags;
use model::release::Release;
use serde_json::{Map, Value, json};
use settings::{CONFIG_FILE_NAME, Finder, Overrides, Settings};
use verifier::{Options, Refusal};

use super::extensions::EditorSettings;

/// Our settings among the editor's, which has them bare or under `mirverify`. `None` if it speaks only of others.
pub fn our_section(settings: Value) -> Option<Map<String, Value>> {
    let Value::Object(mut all) = settings else { return None };
    if let Some(Value::Object(section)) = all.remove("mirverify") {
        return Some(section);
    }
    // An object is the section of another tool, which may well be called `llvm`.
    let known = json!(EditorSettings::default());
    all.retain(|key, value| known.get(key).is_some() && !value.is_object());
    (!all.is_empty()).then_some(all)
}

/// The oldest release that can be imported.
const OLDEST_RELEASE: u32 = 19;

/// What the user has asked for, outside any file.
#[derive(Clone, PartialEq)]
pub struct Wishes {
    pub overrides: Overrides,
    pub llc: Option<Llc>,
}

/// `23`, `"23"` or `"24+"`. An empty string is none.
fn release(setting: Value) -> Result<Option<Release>, String> {
    let written = setting.as_str().map_or_else(|| setting.to_string(), |text| text.trim().to_owned());
    match (!written.is_empty()).then(|| written.parse::<Release>()).transpose() {
        Ok(Some(release)) if release.number < OLDEST_RELEASE => {
            Err(format!("mirverify.llvm is {release}, but the oldest release is {OLDEST_RELEASE}"))
        }
        parsed => parsed.map_err(|error| format!("mirverify.llvm: {error}")),
    }
}

/// The editor's settings on top of those of the command line. Paths are relative to `root`.
pub fn wishes(editor: Value, command_line: &Wishes, root: &Path) -> Result<Wishes, String> {
    let blame = |error: &dyn std::error::Error| format!("the editor's mirverify settings: {error}");
    let editor: EditorSettings = serde_json::from_value(editor).map_err(|error| blame(&error))?;
    let base = command_line.overrides.clone();
    let word = |value: Option<String>| value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let rules = |names: Option<Vec<String>>| {
        let named = names
            .filter(|names| !names.is_empty())
            .map(|names| settings::REGISTRY.select(names.iter().map(|name| name.trim())));
        named.transpose().map_err(|error| blame(&error))
    };
    let target_files = editor.target_files.into_iter().flatten().filter(|path| !path.as_os_str().is_empty());
    let release = editor.llvm.map(release).transpose()?.flatten().or(base.release);
    let overrides = Overrides {
        flags: TargetFlags {
            triple: word(editor.triple).or(base.flags.triple),
            cpu: word(editor.cpu).or(base.flags.cpu),
            features: word(editor.features).or(base.flags.features),
            ..base.flags
        },
        release,
        stage: base.stage,
        config: base.config,
        target_files: base.target_files.into_iter().chain(target_files.map(|path| root.join(path))).collect(),
        select: rules(editor.select)?.or(base.select),
        ignore: rules(editor.ignore)?.or(base.ignore),
        interface: base.interface,
    };
    let named = word(editor.llc).map(|path| match path.strip_prefix("~/").zip(dirs::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => PathBuf::from(path),
    });
    // The working directory is the project, which must not supply the program.
    if named.as_ref().is_some_and(|path| path.is_relative() && path.iter().count() > 1) {
        return Err("mirverify.llc must be an absolute path, or the name of a program on PATH".to_owned());
    }
    Ok(Wishes { overrides, llc: Llc::chosen(named, Llc::DEFAULT_SECONDS) })
}

pub struct Configuration {
    /// The settings, or why there are none.
    pub settings: Result<Arc<Settings>, String>,
    other_targets: Option<OtherTargets>,
    sources: Vec<(PathBuf, Option<Stamp>)>,
}

/// An editor's settings hold for every file that it opens, so a CPU is set only for the targets that have it.
struct OtherTargets {
    having_cpu: Vec<&'static str>,
    /// With no CPU and no features.
    options: Options,
}

impl OtherTargets {
    fn of(options: &Options) -> Option<OtherTargets> {
        let TargetFlags { triple: None, arch: None, cpu: Some(cpu), .. } = &options.flags else { return None };
        let having = options.catalog.iter().filter(|description| description.knows_cpu(cpu));
        let having_cpu: Vec<_> = having.map(|description| description.name()).collect();
        // A CPU that no target has is a mistake, which must be shown.
        let options = (!having_cpu.is_empty()).then(|| Options { flags: TargetFlags::default(), ..options.clone() })?;
        Some(OtherTargets { having_cpu, options })
    }

    fn include(&self, triple: Option<Triple>) -> bool {
        let description =
            triple.and_then(|triple| self.options.catalog.nearest(&triple, self.options.release.number()));
        description.is_some_and(|description| !self.having_cpu.contains(&description.name()))
    }
}

type Stamp = (SystemTime, u64);

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = fs::metadata(path).or_else(|_| fs::symlink_metadata(path)).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Configuration {
    pub fn load(wishes: &Result<Wishes, String>, document: &Path) -> Configuration {
        let Wishes { overrides, .. } = match wishes {
            Ok(wishes) => wishes,
            Err(reason) => {
                return Configuration { settings: Err(reason.clone()), other_targets: None, sources: Vec::new() };
            }
        };
        let stamped = |path: PathBuf| (path.clone(), stamp(&path));
        // A configuration may yet appear in any folder above.
        let folder = document.parent().unwrap_or(document);
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let candidates = folder.ancestors().map(|above| above.join(CONFIG_FILE_NAME));
        let mut sources: Vec<_> =
            candidates.chain(overrides.config.clone()).chain(settings::store_folder()).map(stamped).collect();

        let found = Finder::new(overrides.clone()).settings_for(document);
        match &found {
            Ok(settings) => sources.extend(settings.target_files.iter().cloned().map(stamped)),
            Err(error) => sources.push(stamped(error.path.clone())),
        }
        let other_targets = found.as_ref().ok().and_then(|settings| OtherTargets::of(&settings.options));
        Configuration { settings: found.map_err(|error| error.to_string()), other_targets, sources }
    }

    /// Reads a text with the options that suit its target, and returns those too.
    pub fn read<'a, T>(
        &'a self,
        read: impl Fn(&'a Options) -> Result<T, Refusal>,
        triple_of: impl Fn(&T, &Options) -> Option<Triple>,
    ) -> Result<(T, &'a Options), String> {
        let options = &self.settings.as_ref()?.options;
        let result = read(options);
        if let Some(others) = &self.other_targets
            && result.as_ref().ok().is_none_or(|found| others.include(triple_of(found, options)))
            && let Ok(found) = read(&others.options)
            && others.include(triple_of(&found, &others.options))
        {
            return Ok((found, &others.options));
        }
        result.map(|found| (found, options)).map_err(|refusal| refusal.to_string())
    }

    pub fn is_stale(&self) -> bool {
        self.sources.iter().any(|(path, seen)| stamp(path) != *seen)
    }
}
