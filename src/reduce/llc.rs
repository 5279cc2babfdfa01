//! `--crashes` and `--miscompiles`: a text is interesting while llc does the same wrong thing with it.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use llc::child::Output;
use llc::symptom::{Crash, Miscompile};
use llc::{CommandLine, Llc};
use verifier::{File, Options};

use super::test::{Probe, Run, Test, tail};
use crate::terminal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Crash,
    Miscompile,
}

/// The test, and the input with the RUN line that does what the test does.
pub fn prepare(
    llc: &Llc,
    goal: Goal,
    given: &[String],
    input: &File,
    limit: Option<Duration>,
) -> anyhow::Result<(Test, String)> {
    let command = CommandLine::new(input, given);
    if !command.left_out.is_empty() {
        let options = command.left_out.join(" ");
        terminal::warn(format_args!(
            "llc does not get `{options}` of the RUN line; to pass that on, give it after `--`"
        ));
    }
    ensure!(
        goal == Goal::Crash || command.writes_mir(),
        "--miscompiles needs the pass, in the RUN line or as in `-- -run-pass=machine-cp`"
    );
    let test_of = |command: &CommandLine| {
        let text = edit::tidy::with_only_run_line(input, &command.words(), command.writes_mir())?;
        let (llc, arguments) = (llc.clone(), command.arguments());
        let test = match goal {
            Goal::Crash => Test::new(Crashing { llc, arguments, last: None }, &text, limit)?,
            Goal::Miscompile => {
                let rules = input.options.registry.defaults();
                let options = Options { flags: command.target(), rules, ..input.options.clone() };
                Test::new(Miscompiling { llc, arguments, options, last: None }, &text, limit)?
            }
        };
        anyhow::Ok((test, text))
    };
    // Tests have the verifier on, and it keeps the search to valid code. But it must not get in the way of the fault.
    let plain = test_of(&command)?;
    let verifying = command.verifying().and_then(|command| test_of(&command).ok());
    Ok(verifying.filter(|(test, _)| test.probe.description() == plain.0.probe.description()).unwrap_or(plain))
}

struct Crashing {
    llc: Llc,
    arguments: Vec<String>,
    last: Option<Crash>,
}

impl Probe for Crashing {
    fn start(&self, text: &str, limit: Duration) -> anyhow::Result<Run> {
        Ok(Run::new(self.llc.within(limit).spawn(&self.arguments, text.as_bytes())?, None))
    }

    fn judge(&mut self, _: &str, output: &Output) -> anyhow::Result<()> {
        let Some(crash) = Crash::of(output) else {
            bail!("llc does not crash with `{}`{}", self.arguments.join(" "), tail(&output.stderr));
        };
        ensure!(self.last.as_ref().is_none_or(|last| last.is_same(&crash)), "this is another crash");
        self.last = Some(crash);
        Ok(())
    }

    fn description(&self) -> Vec<String> {
        self.last.iter().flat_map(Crash::description).collect()
    }
}

struct Miscompiling {
    llc: Llc,
    arguments: Vec<String>,
    options: Options,
    last: Option<Miscompile>,
}

impl Probe for Miscompiling {
    fn start(&self, text: &str, limit: Duration) -> anyhow::Result<Run> {
        Ok(Run::new(self.llc.within(limit).spawn(&self.arguments, text.as_bytes())?, None))
    }

    fn judge(&mut self, text: &str, output: &Output) -> anyhow::Result<()> {
        if let Some(crash) = Crash::of(output) {
            bail!("{}\n--crashes would keep that", crash.description().join("\n"));
        }
        if output.status.is_some_and(|status| !status.success()) {
            bail!("llc fails with `{}`{}", self.arguments.join(" "), tail(&output.stderr));
        }
        ensure!(!output.is_cut, "llc's output is too long");
        let written = String::from_utf8_lossy(&output.stdout);
        let after = File::open(&written, &self.options)?;
        // llc's output has all the keys that show its release, and a tidy input has none of them.
        let options = self.options.assuming(after.release().number);
        let found = Miscompile::of(&File::open(text, &options)?, &after).map_err(|reason| anyhow!(reason))?;
        let found = match &self.last {
            Some(last) => found.like(last).context("this is another difference")?,
            None => found,
        };
        self.last = Some(found);
        Ok(())
    }

    fn description(&self) -> Vec<String> {
        self.last.iter().flat_map(Miscompile::description).collect()
    }
}
