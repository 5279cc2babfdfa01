//! What a rule is. Each is declared with [`rule!`] beside its logic.

use std::fmt::Write;

use super::Severity;

/// A kind of fault, of the size that a user would want to switch off.
#[derive(Debug)]
pub struct Rule {
    /// Stable, in kebab case, and named for the fault.
    pub name: &'static str,
    pub severity: Severity,
    pub on_by_default: bool,
    /// Its errors follow from the text, or from what MIR is, and not from a target's tables or checks. So they stay
    /// errors on a tree that is newer than the tables.
    pub holds_in_every_release: bool,
    /// One sentence.
    pub summary: &'static str,
    /// Markdown, which may be empty.
    pub explanation: &'static str,
    pub example: Example,
}

/// Two versions of a function, in short form: any header keys, an empty line, and the code.
///
/// Code that needs only one block leaves out its label. Text that starts with `---`, `#` or `.` is a whole file.
#[derive(Debug)]
pub struct Example {
    /// The flags to check it with.
    pub target: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
    /// For a rule of `mirverify compare`, the version that both are compared with.
    pub before: Option<&'static str>,
}

impl Example {
    pub const DEFAULT_TARGET: &'static str = "-mtriple=amdgcn -mcpu=gfx900";

    /// The file that [`Self::bad`] or [`Self::good`] stands for.
    pub fn file(short: &str) -> String {
        if short.starts_with("---") || short.starts_with(['#', '.']) {
            return format!("{}\n", short.trim_end());
        }
        let (header, code) = short.split_once("\n\n").unwrap_or(("", short));
        let (label, indent) = if code.starts_with("bb.") { ("", "  ") } else { ("  bb.0:\n", "    ") };
        let header: String = header.lines().flat_map(|line| [line, "\n"]).collect();
        let code: String = code.lines().flat_map(|line| [indent, line, "\n"]).collect();
        format!("name: example\n{header}body: |\n{label}{code}")
    }
}

impl Rule {
    /// Whether the rule is about two versions of a function, so that no check reports it.
    pub fn compares(&self) -> bool {
        self.example.before.is_some()
    }

    /// Markdown: what is checked, and both examples.
    pub fn documentation(&self) -> String {
        let mut text = format!("{}\n", self.summary);
        for line in self.explanation.lines() {
            _ = writeln!(text, "{}", line.strip_prefix(' ').unwrap_or(line));
        }
        let Example { target, bad, good, before } = self.example;
        if let Some(before) = before {
            _ = write!(
                text,
                "\nSuppose that `mirverify compare` is given this as BEFORE:\n\n```yaml\n{}```\n",
                Example::file(before)
            );
        }
        let flags = if target.is_empty() { "no flags".to_owned() } else { format!("`{target}`") };
        _ = write!(text, "\nWith {flags}, this is reported:\n\n```yaml\n{}```\n", Example::file(bad));
        _ = write!(text, "\nand this is not:\n\n```yaml\n{}```\n", Example::file(good));
        text
    }
}

/// Declares a [`Rule`]. The first line of its doc comment is the summary, and the rest is the explanation.
#[macro_export]
macro_rules! rule {
    (
        #[doc = $summary:literal]
        $(#[doc = $line:literal])*
        $visibility:vis static $constant:ident: $severity:ident $name:literal
        $(in_every_release $in_every_release:literal)?
        $(by_default $on_by_default:literal)?
        $(with $target:literal)?
        $(before $before:literal)?
        bad $bad:literal
        good $good:literal
    ) => {
        #[doc = $summary]
        $visibility static $constant: $crate::diagnostic::Rule = $crate::diagnostic::Rule {
            name: $name,
            severity: $crate::diagnostic::Severity::$severity,
            on_by_default: [$($on_by_default,)? true][0],
            holds_in_every_release: [$($in_every_release,)? false][0],
            summary: $summary.trim_ascii_start(),
            explanation: concat!($($line, "\n"),*),
            example: $crate::diagnostic::Example {
                target: [$($target,)? $crate::diagnostic::Example::DEFAULT_TARGET][0],
                bad: $bad,
                good: $good,
                before: [$(Some($before),)? None][0],
            },
        };
    };
}
