//! llc's options, as far as a run that only verifies has them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use mir::TargetFlags;
use verifier::printer::Defaults;

const WHAT_IS_RUN: &str = "`mirverify llc` only reads and verifies MIR: give it -run-pass=none, \
                           -run-pass=machineverifier or -passes='machine-function(verify)'";

/// These change neither llc's verdict nor its text. A value needs `=`.
#[rustfmt::skip]
const NO_OP_SWITCHES: &[&str] = &[
    "verify-machineinstrs", "verify-each", "disable-verify", "verify-misched", "verify-coalescing", "verify-regalloc",
    "global-isel", "fast-isel", "enable-new-pm", "emit-call-site-info", "debug-entry-values",
    "experimental-debug-variable-locations", "enable-subreg-liveness", "enable-misched", "enable-post-misched",
    "disable-symbolication", "asm-verbose", "function-sections", "data-sections", "debugify-and-strip-all-safe",
    "O0", "O1", "O2", "O3",
];

/// The same, for those whose value may also be the next argument.
const NO_OP_OPTIONS: &[&str] =
    &["O", "filetype", "global-isel-abort", "code-model", "float-abi", "regalloc", "amdhsa-code-object-version"];

/// The words that a pipeline which only verifies is made of.
const VERIFYING_PASSES: &[&str] = &["verify", "module", "function", "machine-function", "no-op-machine-function"];

#[derive(Debug, PartialEq)]
pub struct Arguments {
    pub input: PathBuf,
    pub output: PathBuf,
    pub flags: TargetFlags,
    pub defaults: Defaults,
}

impl Arguments {
    /// `flags` holds what was given before the word `llc`.
    pub fn parse(words: Vec<OsString>, mut flags: TargetFlags) -> anyhow::Result<Arguments> {
        let (mut input, mut output, mut defaults, mut verifies) = (None, None, Defaults::Shown, false);
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let Some((name, attached)) = word.to_str().and_then(TargetFlags::split) else {
                ensure!(input.replace(PathBuf::from(word)).is_none(), "llc takes one input file");
                continue;
            };
            let mut raw_value = || {
                attached.map(OsString::from).or_else(|| words.next()).with_context(|| format!("-{name} needs a value"))
            };
            let mut value = || anyhow::Ok(raw_value()?.to_string_lossy().into_owned());
            match name {
                "o" => output = Some(PathBuf::from(raw_value()?)),
                _ if TargetFlags::has(name) => flags.set(name, &value()?),
                _ if TargetFlags::has_switch(name) => flags.set(name, &is_on(name, attached)?.to_string()),
                "x" => ensure!(value()? == "mir", "`mirverify llc` reads only MIR, so -x must be `mir`"),
                "simplify-mir" => defaults = if is_on(name, attached)? { Defaults::Omitted } else { Defaults::Shown },
                "run-pass" => verifies |= only_verifies(&value()?, &["none", "machineverifier"])?,
                "passes" => verifies |= only_verifies(&value()?, VERIFYING_PASSES)?,
                "start-before" | "start-after" | "stop-before" | "stop-after" => {
                    bail!("-{name} runs passes; {WHAT_IS_RUN}")
                }
                _ if NO_OP_SWITCHES.contains(&name) => {}
                _ if NO_OP_OPTIONS.contains(&name) => _ = value()?,
                _ => bail!("`mirverify llc` does not have llc's option -{name}"),
            }
        }
        ensure!(verifies, "{WHAT_IS_RUN}");
        let input = input.unwrap_or_else(|| "-".into());
        Ok(Arguments { output: output.unwrap_or_else(|| default_output(&input)), input, flags, defaults })
    }
}

fn is_on(name: &str, value: Option<&str>) -> anyhow::Result<bool> {
    match value {
        None | Some("" | "1" | "true" | "True" | "TRUE") => Ok(true),
        Some("0" | "false" | "False" | "FALSE") => Ok(false),
        Some(other) => bail!("-{name} takes `true` or `false`, not `{other}`"),
    }
}

/// Whether the pipeline names any pass. It is an error if one is not among `allowed`.
fn only_verifies(pipeline: &str, allowed: &[&str]) -> anyhow::Result<bool> {
    let mut passes = pipeline.split([',', '(', ')']).filter(|pass| !pass.is_empty());
    if let Some(other) = passes.clone().find(|pass| !allowed.contains(pass)) {
        bail!("cannot run the pass `{other}`; {WHAT_IS_RUN}");
    }
    Ok(passes.next().is_some())
}

/// As llc names it, although what goes there is MIR.
fn default_output(input: &Path) -> PathBuf {
    match input.extension() {
        _ if input.as_os_str() == "-" => "-".into(),
        Some(extension) if extension == "mir" => input.with_extension("s"),
        _ => [input.as_os_str(), ".s".as_ref()].into_iter().collect::<OsString>().into(),
    }
}
