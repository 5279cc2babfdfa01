//! What a lit test's RUN lines do with the file that they stand in.

mod condition;
mod lines;
mod shell;
mod substitution;

use memchr::memmem;

pub use self::lines::{Check, Line, inert};
pub use self::shell::{Command, options, quote};
use self::substitution::Definitions;
use crate::{Span, TargetFlags};

#[derive(Debug, Default)]
pub struct Script {
    /// Of all RUN lines, in order.
    pub commands: Vec<Command>,
    /// The llc commands that read the file itself.
    pub runs: Vec<Run>,
    /// Set if llc only ever reads what another program made of the file.
    pub rewriter: Option<Rewriter>,
    /// The test is marked `XFAIL`, or a command wants llc to fail.
    pub expects_failure: bool,
    /// The text up to the end of the last RUN line.
    pub extent: Span,
    /// Those of all FileCheck commands.
    pub check_prefixes: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// The command's first line.
    pub span: Span,
    /// Its position in [`Script::commands`].
    pub command: usize,
    /// Without the values that only lit knows.
    pub flags: TargetFlags,
    /// A substitution that only lit knows may give the triple.
    pub hides_triple: bool,
    /// The same for the CPU or its features.
    pub hides_cpu: bool,
    pub expects_failure: bool,
}

#[derive(Debug)]
pub struct Rewriter {
    pub span: Span,
    pub program: String,
}

impl Script {
    pub fn read(text: &str) -> Script {
        let mut script = Script::default();
        let mut lines = directives(text, "RUN:");
        if lines.is_empty() {
            return script;
        }
        let mut failures = directives(text, "XFAIL:");
        let last = lines.last().into_iter().chain(failures.last()).map(|directive| directive.end).max();
        let text = before_end(&text[..last.unwrap_or_default() as usize]);
        for directives in [&mut lines, &mut failures] {
            directives.retain(|directive| (directive.span.start as usize) < text.len());
        }
        let is_marked_failing = failures.iter().any(|list| condition::may_hold(&list.text));
        script.extent = Span { start: 0, end: lines.last().map_or(0, |line| line.end) };
        let uses_definitions = lines.iter().any(|line| line.text.contains("%{"));
        let mut pending_definitions =
            uses_definitions.then(|| directives(text, "DEFINE:")).into_iter().flatten().peekable();
        let mut definitions = Definitions::default();
        let mut llc_reads_another_file = false;
        for Directive { span, text: line, .. } in lines {
            while let Some(definition) = pending_definitions.next_if(|definition| definition.span.start < span.start) {
                definitions.add(&definition.text);
            }
            for command in definitions.expand(&line).iter().flat_map(|line| shell::commands(line)) {
                if command.is_llc() {
                    let expects_failure = command.is_negated || is_marked_failing;
                    script.expects_failure |= expects_failure;
                    llc_reads_another_file |= !command.reads_test_file;
                    let position = script.commands.len();
                    script.runs.extend(command.reads_test_file.then(|| run(&command, position, span, expects_failure)));
                } else if command.is_file_check() {
                    script.check_prefixes.extend(lines::check_prefixes(&command));
                } else if command.reads_test_file && command.program() != "cat" {
                    script.rewriter.get_or_insert_with(|| Rewriter { span, program: command.program().to_owned() });
                }
                script.commands.push(command);
            }
        }
        let makes_input = |rewriter: &Rewriter| llc_reads_another_file || rewriter.program == "split-file";
        script.rewriter = script.rewriter.filter(|rewriter| script.runs.is_empty() && makes_input(rewriter));
        script
    }
}

/// The text up to the line that ends in `END.`, where lit stops reading. A directive on that line hides it.
fn before_end(text: &str) -> &str {
    const KEYWORDS: [&str; 5] = ["RUN:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "DEFINE:"];
    let ends_line = |&at: &usize| {
        let after = text[at + "END.".len()..].trim_start_matches([' ', '\t', '\r']);
        after.is_empty() || after.starts_with('\n')
    };
    let is_hidden =
        |at: usize| KEYWORDS.iter().any(|key| text[..at].rsplit('\n').next().is_some_and(|line| line.contains(key)));
    let end = memmem::find_iter(text.as_bytes(), "END.").filter(ends_line).find(|&at| !is_hidden(at));
    &text[..end.unwrap_or(text.len())]
}

struct Directive {
    /// Its first line.
    span: Span,
    /// Where its last line ends.
    end: u32,
    text: String,
}

/// The text after each `keyword`, wherever in a line it stands, joined to the next where it ends in a backslash.
fn directives(text: &str, keyword: &str) -> Vec<Directive> {
    let mut found: Vec<Directive> = Vec::new();
    let mut line_end = 0;
    let mut is_continued = false;
    for at in memmem::find_iter(text.as_bytes(), keyword) {
        if at < line_end {
            continue;
        }
        let rest = text[at + keyword.len()..].lines().next().unwrap_or_default();
        line_end = at + keyword.len() + rest.len();
        let rest = rest.trim_end();
        let content = rest.strip_suffix('\\').unwrap_or(rest);
        if is_continued && let Some(joined) = found.last_mut() {
            joined.text.extend([if keyword == "DEFINE:" { " " } else { "" }, content]);
            joined.end = line_end as u32;
        } else {
            found.push(Directive { span: Span::new(at, line_end), end: line_end as u32, text: content.to_owned() });
        }
        is_continued = rest.ends_with('\\');
    }
    found
}

fn run(command: &Command, position: usize, span: Span, expects_failure: bool) -> Run {
    let hides_triple = command.program().starts_with('%');
    let mut run =
        Run { span, command: position, flags: TargetFlags::default(), hides_triple, hides_cpu: false, expects_failure };
    let mut words = command.words.iter().skip(1).map(String::as_str);
    while let Some(word) = words.next() {
        match TargetFlags::split(word) {
            Some((name, attached)) if TargetFlags::has(name) => {
                match (name, attached.or_else(|| words.next()).unwrap_or_default()) {
                    ("mcpu" | "mattr", value) if value.contains('%') => run.hides_cpu = true,
                    ("mtriple" | "march", value) if value.contains('%') => run.hides_triple = true,
                    (_, value) => run.flags.set(name, value),
                }
            }
            Some((name, attached)) if TargetFlags::has_switch(name) => run.flags.set(name, attached.unwrap_or("true")),
            None if word.starts_with('%') && !substitution::is_path(word) => {
                (run.hides_triple, run.hides_cpu) = (true, true)
            }
            _ => {}
        }
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run as `triple/arch/cpu/features`, after `!` if it should fail and `?` if it hides the CPU.
    fn runs(text: &str) -> Vec<String> {
        let show = |Run { flags, hides_cpu, expects_failure, .. }| {
            let parts = [flags.triple, flags.arch, flags.cpu, flags.features].map(Option::unwrap_or_default);
            format!("{}{}{}", if expects_failure { "!" } else { "" }, if hides_cpu { "?" } else { "" }, parts.join("/"))
        };
        Script::read(text).runs.into_iter().map(show).collect()
    }

    #[test]
    fn options_are_read_in_every_spelling() {
        assert_eq!(runs("# RUN: llc -mtriple=t --mcpu c -mattr '+a' -mattr -b %s"), ["t//c/+a,-b"]);
        assert_eq!(runs("  ; RUN: /bin/llc-22 \"-march=x86-64\" -o - <%s|FileCheck %s -mcpu=no"), ["/x86-64//"]);
        assert_eq!(runs("# RUN: llc -mtriple=t \\\r\n# RUN:   -mcpu=c %s\r\n# RUN: llc %s\r\n"), ["t//c/", "///"]);
    }

    #[test]
    fn only_commands_that_read_the_file_count() {
        assert_eq!(runs("# RUN: llc -mcpu=a %s -o - | llc -x mir -mcpu=b | FileCheck %s"), ["//a/"]);
        assert_eq!(runs("# RUN: cat %s | llc -mcpu=a && llc -mcpu=b %s; llc -mcpu=c %t"), ["//a/", "//b/"]);
        assert_eq!(runs("# RUN: llc -mcpu=a %S/other.mir > %s\n# RUN: llvm-mc -mcpu=b %s"), [""; 0]);
    }

    #[test]
    fn failure_is_expected_after_not_and_with_xfail() {
        assert_eq!(runs("# RUN: not llc %s 2>&1\n# RUN: llc %s | not grep x"), ["!///", "///"]);
        assert_eq!(runs("# RUN: env -u A B=1 not --crash llc %s\n# RUN: not not llc %s"), ["!///", "///"]);
        assert_eq!(runs("# XFAIL: *\n# RUN: llc %s"), ["!///"]);
        assert_eq!(runs("# XFAIL: system-zos\n# RUN: llc %s"), ["///"]);
    }

    #[test]
    fn lines_are_read_and_joined_as_lit_does_it() {
        assert_eq!(runs("# RUN: llc %s -mattr=+a,\\\n# RUN:+b \\ \n# RUN:-mcpu=c\\\n# RUN: -march=m"), ["/m/c/+a,+b"]);
        assert_eq!(runs("# RUN: llc %s\n# END. \r\n# RUN: llc -mcpu=a %s\n# XFAIL: *"), ["///"]);
        assert_eq!(runs("# THE END. Or not\n# RUN: echo END.\n# RUN: llc %s"), ["///"]);
    }

    #[test]
    fn substitutions_are_expanded_or_admitted_to_be_unknown() {
        assert_eq!(runs("# RUN: %if asserts %{ llc -mcpu=a %s %} %else %{ not llc %s %}"), ["//a/", "!///"]);
        assert_eq!(runs("# RUN: llc -mtriple=%triple -mcpu=%cpu %s\n# RUN: llc %flags %s -o %t"), ["?///", "?///"]);
        let text = "# DEFINE: %{cpu} = a\n# DEFINE: %{run} = llc \\\n# DEFINE: -mcpu=%{cpu} %s\n# RUN: %{run}\n\
                    # REDEFINE: %{cpu} = b\n# RUN: %{run}";
        assert_eq!(runs(text), ["//a/", "//b/"]);
        assert_eq!(runs("# DEFINE: %{x} = %{x}%{x}%{x}%{x}%{x}%{x}%{x}%{x}%{x}\n# RUN: llc %{x} %s"), ["?///"]);
    }

    #[test]
    fn a_rewriter_counts_only_if_llc_never_reads_the_file_itself() {
        let rewriter = |text| Script::read(text).rewriter.map(|rewriter| rewriter.program);
        assert_eq!(rewriter("# RUN: sed s/a/b/ %s > %t\n# RUN: llc %t").as_deref(), Some("sed"));
        assert_eq!(rewriter("# RUN: cat %s | sed s/a/b/ | llc -x mir").as_deref(), Some("sed"));
        assert_eq!(rewriter("# RUN: split-file %s %t").as_deref(), Some("split-file"));
        assert_eq!(rewriter("# RUN: sed s/a/b/ %s | llc\n# RUN: llc %s"), None);
        assert_eq!(rewriter("# RUN: llvm-reduce %s"), None);
    }
}
