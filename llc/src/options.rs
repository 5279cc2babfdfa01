//! What llc's options do, as far as that decides whether a RUN line may pass them on.
//!
//! A file must not have llc load code or write a file, so an option that is not listed here is never taken from one.

use std::fmt;

use mir::TargetFlags;
use mir::lit::{self, Run};
use verifier::{File, TargetSource};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One of the [`TargetFlags`].
    Target,
    /// It has a say in whether llc accepts a function.
    Reading,
    /// It chooses the passes to run.
    Passes,
    /// It only steers or checks what passes do.
    Tuning,
    /// It only concerns the form of the input, or what is printed and where.
    Output,
    Unknown,
}

/// A `*` stands for any start or any end of a name. The first kind that has a name counts.
const KINDS: [(Kind, &str); 4] = [
    (
        Kind::Reading,
        "O O0 O1 O2 O3 disable-verify exception-model code-model large-data-threshold emulated-tls tailcallopt \
         enable-ipra global-isel global-isel-abort fast-isel disable-gisel-legality-check debug-entry-values \
         experimental-debug-variable-locations force-instr-ref-livedebugvalues call-graph-section vec-extabi meabi \
         denormal-fp-math* *subreg-liveness *subreg-liveness-tracking force-streaming* aarch64-sve-vector-bits-* \
         reserve-regs-for-regalloc riscv-v-vector-bits-* amdhsa-code-object-version amdgpu-vgpr-index-mode \
         wasm-enable-* wasm-use-legacy-eh x86-use-base-pointer ppc-always-use-base-pointer",
    ),
    (Kind::Passes, "run-pass passes p start-before start-after stop-before stop-after enable-new-pm"),
    (
        Kind::Output,
        "o x simplify-mir stats debug debug-only debug-pass* print-* filter-print-funcs pass-remarks* asm-verbose \
         show-mc-encoding *-asm-full-reg-names aarch64-neon-syntax x86-asm-syntax misched-print-dags misched-dump-* \
         sched-print-cycles amdgpu-next-use-analysis-*",
    ),
    (
        Kind::Tuning,
        "filetype verify-* emit-call-site-info debugify-and-strip-all-safe debugger-tune dwarf-version \
         function-sections data-sections regalloc *-regalloc regbankselect-* early-live-intervals \
         misched* enable-misched enable-post-misched post-RA-scheduler pipeliner-* *-enable-pipeliner window-* \
         enable-machine-outliner outliner-* tail-dup-* enable-tail-merge enable-shrink-wrap machine-sink-* \
         machine-combiner-* sink-insts-to-avoid-spills livedebugvalues-* *-only-enable-rule *-disable-rule \
         mir-vreg-namer-use-stable-hash new-reg-bank-select amdgpu-sched-strategy amdgpu-spill-sgpr-to-vgpr \
         amdgpu-spill-vgpr-to-agpr amdgpu-s-branch-bits amdgpu-waitcnt-* amdgpu-sgpr-hazard-*",
    ),
];

/// It displays as llc takes it, in one word.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct LlcOption {
    name: String,
    value: Option<String>,
}

impl LlcOption {
    fn all(words: &[String]) -> impl Iterator<Item = LlcOption> {
        lit::options(words).map(|(name, value)| LlcOption::new(name, value))
    }

    pub fn of_run(file: &File, run: &Run) -> impl Iterator<Item = LlcOption> {
        LlcOption::all(&file.script.commands[run.command].words)
    }

    fn of_flags(flags: &TargetFlags) -> impl Iterator<Item = LlcOption> {
        flags.iter().map(|(name, value)| LlcOption::new(name, Some(value)))
    }

    fn new(name: &str, value: Option<&str>) -> LlcOption {
        LlcOption { name: name.to_owned(), value: value.map(str::to_owned) }
    }

    pub fn kind(&self) -> Kind {
        let matches = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => self.name.starts_with(start) && self.name.ends_with(end),
            None => self.name == pattern,
        };
        if TargetFlags::has(&self.name) || TargetFlags::has_switch(&self.name) {
            return Kind::Target;
        }
        let kind = KINDS.iter().find(|(_, names)| names.split(' ').any(matches)).map_or(Kind::Unknown, |row| row.0);
        // Only lit knows what a substitution stands for.
        let is_hidden = self.value.as_ref().is_some_and(|value| value.contains('%'));
        if is_hidden && kind != Kind::Output { Kind::Unknown } else { kind }
    }
}

impl fmt::Display for LlcOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "-{}={value}", self.name),
            None => write!(f, "-{}", self.name),
        }
    }
}

/// The options with which llc is to run passes on a `.mir` file.
#[derive(Debug, Clone)]
pub struct CommandLine {
    options: Vec<LlcOption>,
    /// Those of the RUN line that are not known to be harmless.
    pub left_out: Vec<String>,
}

impl CommandLine {
    /// What the user has `given`, completed from the file's first RUN line and its target.
    pub fn new(file: &File, given: &[String]) -> CommandLine {
        let mut own: Vec<_> = LlcOption::of_flags(&file.options.flags).chain(LlcOption::all(given)).collect();
        own.retain(|option| !["o", "x"].contains(&&*option.name));
        let has_target = |options: &[LlcOption]| options.iter().any(|it| ["mtriple", "march"].contains(&&*it.name));
        let (mut options, mut left_out) = (Vec::new(), Vec::new());
        for option in file.script.runs.iter().take(1).flat_map(|run| LlcOption::of_run(file, run)) {
            match option.kind() {
                _ if own.iter().any(|other| other.name == option.name) => {}
                Kind::Target if has_target(&own) => {}
                Kind::Passes if own.iter().any(|other| other.kind() == Kind::Passes) => {}
                Kind::Output => {}
                Kind::Unknown => left_out.push(option.to_string()),
                _ => options.push(option),
            }
        }
        options.extend(own);
        if !has_target(&options) && file.target_source != TargetSource::Nothing {
            let target = &file.targets[0];
            let mut found = TargetFlags::default();
            found.set("mtriple", target.triple.as_str());
            if file.target_source == TargetSource::Configuration {
                found.set("mcpu", target.cpu.as_deref().unwrap_or_default());
                found.set("mattr", &target.features);
            }
            let is_missing = |option: &LlcOption| options.iter().all(|other| other.name != option.name);
            options.splice(..0, Vec::from_iter(LlcOption::of_flags(&found).filter(is_missing)));
        }
        CommandLine { options, left_out }
    }

    /// The same, with llc's verifier after each pass. `None` if the options have settled that.
    pub fn verifying(&self) -> Option<CommandLine> {
        const NAME: &str = "verify-machineinstrs";
        let options = self.options.iter().cloned().chain([LlcOption::new(NAME, None)]).collect();
        (!self.has(&[NAME])).then(|| CommandLine { options, left_out: self.left_out.clone() })
    }

    pub fn target(&self) -> TargetFlags {
        let mut flags = TargetFlags::default();
        for option in &self.options {
            flags.set(&option.name, option.value.as_deref().unwrap_or("true"));
        }
        flags
    }

    /// Whether llc stops while the code is still MIR, and prints it.
    pub fn writes_mir(&self) -> bool {
        self.has(&["run-pass", "passes", "p", "stop-before", "stop-after"])
    }

    fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&&*option.name))
    }

    /// Without the input and the output.
    pub fn words(&self) -> Vec<String> {
        self.options.iter().map(LlcOption::to_string).collect()
    }

    /// For a run from standard input to standard output.
    pub fn arguments(&self) -> Vec<String> {
        self.words().into_iter().chain(["-x=mir", "-o", "-", "-"].map(str::to_owned)).collect()
    }
}

#[cfg(test)]
mod tests {
    use verifier::Options;

    use super::*;

    fn command_line(run: &str, given: &str) -> (String, String) {
        let text = format!("# RUN: llc {run}\n--- |\n  target triple = \"riscv64\"\n...\n");
        let given: Vec<String> = given.split_whitespace().map(str::to_owned).collect();
        let command = CommandLine::new(&File::open(&text, &Options::default()).unwrap(), &given);
        (command.words().join(" "), command.left_out.join(" "))
    }

    #[test]
    fn the_run_line_completes_what_is_given() {
        let run = "-mtriple x86_64 -mcpu=znver4 -O0 -start-before greedy -verify-misched 2>&1 %s -o %t";
        assert_eq!(command_line(run, "").0, "-mtriple=x86_64 -mcpu=znver4 -O0 -start-before=greedy -verify-misched");
        let given = "-mtriple=aarch64 --run-pass machine-cp -o out";
        assert_eq!(command_line(run, given).0, "-O0 -verify-misched -mtriple=aarch64 -run-pass=machine-cp");
        assert_eq!(command_line("%s -mcpu=x", "").0, "-mtriple=riscv64 -mcpu=x");
    }

    #[test]
    fn a_file_cannot_have_llc_load_or_write_anything() {
        let run = "-load a.so @more -pass-remarks-output=b -split-dwarf-output=c -print-on-crash-path=d %s";
        assert_eq!(command_line(run, ""), ("-mtriple=riscv64".into(), "-load=a.so -split-dwarf-output=c".into()));
    }
}
