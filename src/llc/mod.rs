//! `mirverify llc`: stands in for llc in tests that only read and verify MIR.

mod arguments;

use std::env::consts::{ARCH, OS};
use std::ffi::OsString;
use std::path::Path;
use std::{fs, process};

use anyhow::{Context, ensure};
use mir::ir::Module;
use mir::{Outline, TargetFlags};
use settings::Finder;
use verifier::printer::LlcFailure;
use verifier::{File, Options, printer};

use self::arguments::Arguments;
use crate::input::Input;
use crate::{Status, terminal};

/// `flags` were given before the word `llc`.
pub fn run(words: Vec<OsString>, flags: TargetFlags, finder: &Finder) -> anyhow::Result<Status> {
    let Arguments { input, output, mut flags, defaults } = Arguments::parse(words, flags)?;
    let input = Input::named(&input);
    let path = if input.is_stdin() { "<stdin>".into() } else { input.path.to_string_lossy() };
    let bytes = input.read().with_context(|| path.to_string())?;
    let (text, encoding_fault) = verifier::decode(&bytes);
    if let Some(fault) = encoding_fault {
        return Ok(fail(LlcFailure::refusing(&text, &path, &fault)));
    }

    // llc reads neither RUN lines nor settings, and has no way to switch a check off.
    if !flags.names_target() {
        flags.triple = Some(default_triple(&text));
    }
    let options =
        Options { flags, rules: settings::REGISTRY.defaults(), ..finder.settings_for(&input.path)?.options.clone() };
    let file = File::open(&text, &options)?;
    let triple = &file.targets[0].triple;
    ensure!(
        options.catalog.nearest(triple, file.release().number).is_some(),
        "there is no description of the target `{triple}`; `mirverify target import` adds one"
    );

    let is_discarded = output == Path::new("/dev/null");
    match printer::llc(&file, &path, (!is_discarded).then_some(defaults)) {
        Err(failure) => return Ok(fail(failure)),
        Ok(_) if is_discarded => {}
        Ok(mir) if output == Path::new("-") => terminal::print_source(mir)?,
        Ok(mir) => fs::write(&output, mir).with_context(|| format!("cannot write {}", output.display()))?,
    }
    Ok(Status::Clean)
}

/// That of the IR module, or else of this machine.
fn default_triple(text: &str) -> String {
    let in_module = Outline::of(text).module.and_then(|span| Module::skim(text, span).triple);
    in_module.map_or_else(|| format!("{ARCH}-unknown-{OS}"), str::to_owned)
}

/// Ends as llc does, since LLVM's `not` tells an exit status from a signal.
fn fail(failure: LlcFailure) -> Status {
    let (LlcFailure::Refusal(message) | LlcFailure::Abort(message)) = &failure;
    terminal::say(message.lines().map(terminal::harmless).collect::<Vec<_>>().join("\n"));
    match failure {
        LlcFailure::Refusal(_) => Status::Faulty,
        LlcFailure::Abort(_) => process::abort(),
    }
}
