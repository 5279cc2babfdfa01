//! The command that makes a test of the pass that broke a function.

use std::path::Path;

use llc::log::Job;
use llc::log::blame::Story;
use model::diagnostic::Severity;

/// `job` is `None` if `input` is a log.
pub fn command(story: &Story, input: &Path, job: Option<&Job>) -> Option<String> {
    let fault = story.breaks.last()?;
    let pass = fault.pass.as_ref()?;
    let test = format!("{}.mir", pass.argument.as_ref()?);
    let Some(job) = job else {
        let log = if input.as_os_str() == "-" { "LOG".into() } else { input.to_string_lossy() };
        let (before, function) = (format!("--before={}", pass.name()), format!("--function={}", story.name));
        return Some(format!("{} > {}", quoted(["mirverify", "extract", &log, &before, &function]), quoted([&*test])));
    };

    let (cutting, mut options) = job.isolating(pass)?;
    let llc = job.llc.program().to_string_lossy();
    let errors = || fault.findings.diagnostics.iter().filter(|found| found.severity() == Severity::Error);
    let goal = if errors().next().is_none() {
        // llc does not see what only we warn of, so it cannot be asked to keep that.
        let cutting = cutting?;
        return Some(format!(
            "{} > {}",
            quoted([&*llc].into_iter().chain(cutting.iter().map(String::as_str))),
            quoted([&*test])
        ));
    } else if errors().all(|error| error.rule.compares()) {
        "--miscompiles"
    } else {
        if errors().any(|error| !error.llc_reports.is_empty())
            && !options.iter().any(|it| it.ends_with("-verify-machineinstrs"))
        {
            options.push("-verify-machineinstrs".to_owned());
        }
        "--crashes"
    };
    let file = if cutting.is_some() { "-".into() } else { input.to_string_lossy() };
    let reduce = ["mirverify", "reduce", &format!("--llc={llc}"), goal, &file, "-o", &test, "--"];
    let reduce = quoted(reduce.into_iter().chain(options.iter().map(String::as_str)));
    Some(match cutting {
        Some(cutting) => {
            format!("{} | {reduce}", quoted([&*llc].into_iter().chain(cutting.iter().map(String::as_str))))
        }
        None => reduce,
    })
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| shell_escape::escape(word.into())).collect::<Vec<_>>().join(" ")
}
