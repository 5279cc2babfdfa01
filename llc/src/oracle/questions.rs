//! The command lines that llc is asked with.

use mir::TargetFlags;
use model::{Interface, Setting};
use verifier::{File, TargetSource};

use crate::options::{Kind, LlcOption};

/// They make llc read and verify MIR from standard input, and write it back.
const JUST_VERIFY: [&str; 6] = ["-run-pass=none", "-emit-call-site-info", "-x=mir", "-o", "-", "-"];

#[derive(PartialEq)]
pub(super) struct Question {
    /// llc's arguments, or why it cannot be asked.
    pub arguments: Result<Vec<String>, String>,
    pub expects_failure: bool,
    /// The options of the RUN line that llc does not get, and that may have a say.
    pub left_out: Vec<String>,
}

/// One for each target. llc gets its options as the user wrote them, since it may know more of them than we do.
pub(super) fn of(file: &File) -> Vec<Question> {
    let (flags, target) = (&file.options.flags, &file.targets[0]);
    let in_module = file.module.as_ref().and_then(|module| module.triple);
    let question = |mut llc: TargetFlags, others: Vec<LlcOption>, is_known: bool, expects_failure| {
        for (name, value) in flags.iter() {
            llc.set(name, value);
        }
        if llc.triple.is_none() {
            let found = (!llc.names_target()).then(|| target.triple.to_string());
            llc.triple = in_module.map(str::to_owned).or(found);
        }
        let of_kind = |kind| others.iter().filter(move |option| option.kind() == kind).map(LlcOption::to_string);
        let target = llc.iter().map(|(name, value)| format!("-{name}={value}"));
        let arguments = target.chain(of_kind(Kind::Reading)).chain(JUST_VERIFY.map(str::to_owned)).collect();
        Question {
            arguments: if is_known { Ok(arguments) } else { Err(no_target(file.options.interface)) },
            expects_failure,
            left_out: of_kind(Kind::Unknown).collect(),
        }
    };
    if file.target_source == TargetSource::RunLines {
        let mut questions = Vec::new();
        for run in &file.script.runs {
            let is_known = !run.hides_triple && (!run.hides_cpu || flags.cpu.is_some());
            let question =
                question(run.flags.clone(), LlcOption::of_run(file, run).collect(), is_known, run.expects_failure);
            match questions.iter_mut().find(|other: &&mut Question| other.arguments == question.arguments) {
                Some(other) => {
                    other.expects_failure |= question.expects_failure;
                    // llc's verdict counts if any RUN line with these arguments has no option left out.
                    if question.left_out.is_empty() {
                        other.left_out.clear();
                    }
                }
                None => questions.push(question),
            }
        }
        return questions;
    }
    let mut llc = TargetFlags::default();
    if file.target_source != TargetSource::Flags {
        llc.set("mcpu", target.cpu.as_deref().unwrap_or_default());
        llc.set("mattr", &target.features);
    }
    let is_known = match file.target_source {
        TargetSource::Nothing => false,
        TargetSource::Inferred => target.cpu.is_some(),
        _ => true,
    };
    vec![question(llc, Vec::new(), is_known, target.expects_failure)]
}

fn no_target(interface: Interface) -> String {
    let [triple, cpu] = [Setting::Triple, Setting::Cpu].map(|setting| interface.phrase(setting));
    format!("the target is not known; name it with {triple} and {cpu}")
}
