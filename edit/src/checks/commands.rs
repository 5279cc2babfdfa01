//! What in a test's RUN lines may depend on how llc numbers the registers.

use mir::lit::{self, Command, Script};

use super::pattern::Pattern;

/// The options of FileCheck that hold no pattern and no value for one.
const PLAIN_OPTIONS: &str = "check-prefix check-prefixes comment-prefixes match-full-lines strict-whitespace \
    ignore-case allow-empty allow-unused-prefixes allow-deprecated-dag-overlap enable-var-scope dump-input \
    dump-input-context dump-input-filter input-file v vv";

/// These passes go by the order of the instructions. Others may visit registers by number, or break ties with it.
const BLIND_PASSES: &str = "none verify machineverifier legalizer regbankselect reg-bank-select localizer \
    instruction-select loadstore-opt amdgpu-regbankselect amdgpu-regbanklegalize amdgpu-reg-bank-select \
    amdgpu-reg-bank-legalize finalize-isel dead-mi-elimination machine-cse machine-sink early-machinelicm early-ifcvt \
    opt-phis peephole-opt aarch64-mi-peephole-opt aarch64-post-select-optimize si-fold-operands si-fix-sgpr-copies \
    si-shrink-instructions si-peephole-sdwa gcn-dpp-combine";

/// GlobalISel's combiners, whose names end in these, also go by the order of the instructions.
const BLIND_ENDINGS: [&str; 3] = ["legalizer-combiner", "legalizer-lowering", "regbank-combiner"];

/// The first thing that reads llc's output other than through this file's CHECK lines, as a clause.
pub fn unseen_reader(script: &Script) -> Option<String> {
    script.commands.iter().find_map(|command| match command.program() {
        "" | "rm" | "mkdir" | "cat" => None,
        _ if command.is_llc() => None,
        _ if command.is_file_check() && command.reads_test_file => unseen_option(command),
        _ if command.is_file_check() => Some("FileCheck takes its checks from another file".to_owned()),
        program => Some(format!("a RUN line has `{program}`, which may depend on them")),
    })
}

fn unseen_option(file_check: &Command) -> Option<String> {
    let is_plain = |&(name, value): &(&str, Option<&str>)| match (name, value) {
        ("implicit-check-not", Some(text)) => !text.contains('%') && Pattern::new(text).is_understood(),
        _ => PLAIN_OPTIONS.split(' ').any(|plain| plain == name),
    };
    let (name, _) = lit::options(&file_check.words).find(|option| !is_plain(option))?;
    Some(format!("FileCheck's `-{name}` may depend on them"))
}

/// The first thing that llc is to do, and may do otherwise with other numbers, as a clause.
pub fn biased_run(script: &Script) -> Option<String> {
    let is_blind = |pass: &&str| {
        BLIND_PASSES.split(' ').any(|blind| blind == *pass) || BLIND_ENDINGS.iter().any(|end| pass.ends_with(end))
    };
    script.commands.iter().filter(|command| command.is_llc()).find_map(|llc| {
        let passes = passes(llc);
        if llc.is_negated || passes.is_empty() {
            return Some("what llc does in a RUN line may depend on them".to_owned());
        }
        passes.into_iter().find(|pass| !is_blind(pass)).map(|pass| format!("what `{pass}` does may depend on them"))
    })
}

/// Those that an llc command names. It has none if it runs a part of the pipeline.
pub fn passes(llc: &Command) -> Vec<&str> {
    let lists = lit::options(&llc.words).filter(|(name, _)| ["run-pass", "passes", "p"].contains(name));
    lists.filter_map(|(_, list)| list).flat_map(|list| list.split(',')).collect()
}
