//! Tells one crash of llc from another.

use crate::child::Output;

/// A line with one of these gives the reason for a crash. The verifier's own line comes before its `LLVM ERROR`.
const REASONS: [&str; 5] = ["*** Bad machine code", "Assertion", "UNREACHABLE", "LLVM ERROR", "error: "];

/// A line with one of these says that llc refuses its command line or its input, which is no crash.
const REFUSALS: [&str; 4] = ["is not registered", "unknown pass name", "<stdin>", "YAML:"];

/// The signal handler's frames, and a few of those that crashed.
const FRAMES: usize = 6;

#[derive(Debug)]
pub struct Crash {
    /// In llc's words.
    reason: String,
    /// The title of the pass that was running.
    pass: Option<String>,
    fingerprint: Vec<String>,
}

impl Crash {
    /// `None` if llc succeeded, ran out of time, or refused to start.
    pub fn of(output: &Output) -> Option<Crash> {
        let status = output.status.filter(|status| !status.success())?;
        let said = String::from_utf8_lossy(&output.stderr);
        let lines = || said.lines().filter(|line| !line.starts_with([' ', '\t']));
        let (reason, fingerprint) = match lines().find_map(reason_in) {
            Some(reason) if is_refusal(reason) => return None,
            Some(reason) => (reason.to_owned(), gist(reason)),
            None if status.code() == Some(1) => return None,
            None => {
                (status.to_string(), said.lines().filter_map(frame).take(FRAMES).chain([status.to_string()]).collect())
            }
        };
        // Where the verifier objects, the pass to blame is the one before it.
        let verified = lines().rev().find_map(|line| line.strip_prefix("# After "));
        let running = || lines().rev().find_map(|line| line.split_once("Running pass ")?.1.split(['\'', '"']).nth(1));
        let pass = if reason.starts_with(REASONS[0]) { verified.or_else(running) } else { running() };
        Some(Crash { reason, pass: pass.map(str::to_owned), fingerprint })
    }

    pub fn is_same(&self, other: &Crash) -> bool {
        (&self.pass, &self.fingerprint) == (&other.pass, &other.fingerprint)
    }

    pub fn description(&self) -> Vec<String> {
        let place = self.pass.as_ref().map(|pass| format!(" in {pass}")).unwrap_or_default();
        vec![format!("llc crashes{place}:"), format!("  {}", self.reason)]
    }
}

/// Without the program's name and the place in its source.
fn reason_in(line: &str) -> Option<&str> {
    let start = REASONS.iter().filter_map(|words| line.find(words)).min()?;
    Some(if line[start..].starts_with("error: ") { line } else { &line[start..] }.trim_end())
}

/// llc puts its own name before what it has against its command line.
fn is_refusal(reason: &str) -> bool {
    let is_from_driver = reason.split_once(": error: ").is_some_and(|(before, _)| !before.contains([':', '<']));
    is_from_driver || REFUSALS.iter().any(|words| reason.contains(words))
}

/// The words of a reason that do not change with the rest of the code. Those after a colon may quote an instruction,
/// of which only the opcode and any intrinsic count.
fn gist(reason: &str) -> Vec<String> {
    let message = reason.rsplit_once("LLVM ERROR: ").or_else(|| reason.split_once("error: "));
    let Some((_, message)) = message else { return vec![reason.to_owned()] };
    let message = message.split(" (in function: ").next().unwrap_or(message);
    let message = message.split_once(" in function ").and_then(|it| it.1.split_once("): ")).map_or(message, |it| it.1);
    let (headline, quoted) = message.split_once(": ").unwrap_or((message, ""));
    let words = || quoted.split([' ', '(', ')', ',']);
    let opcode = words().find(|word| word.starts_with(|first: char| first.is_ascii_uppercase()));
    let intrinsic = words().find(|word| word.starts_with("@llvm."));
    let headline = headline.replace(|character: char| character.is_ascii_digit(), "");
    [headline].into_iter().chain(opcode.into_iter().chain(intrinsic).map(str::to_owned)).collect()
}

/// For a line of a stack trace, the offset of its address in the page, which is the same wherever llc is loaded.
fn frame(line: &str) -> Option<String> {
    let mut words = line.split_ascii_whitespace();
    words.next()?.trim_start_matches('#').parse::<u32>().ok()?;
    let address = u64::from_str_radix(words.find_map(|word| word.strip_prefix("0x"))?, 16).ok()?;
    Some(format!("{:x}", address % 4096))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    const ABORTED: i32 = 6;
    const FAILED: i32 = 1 << 8;

    fn crash(status: i32, said: &str) -> Option<Crash> {
        let status = Some(ExitStatus::from_raw(status));
        Crash::of(&Output { status, stdout: Vec::new(), stderr: said.into(), is_cut: false })
    }

    #[test]
    fn a_crash_is_known_by_its_reason_and_its_pass() {
        for (said, [before, same, other]) in [
            (
                "LLVM ERROR: cannot select: {} (in function: f)",
                ["%7:_(s32) = nsw G_ADD %1:_, %5:_, debug-location !3", "%0:_(s32) = G_ADD %1:_, %1:_", "%0:_ = G_OR"],
            ),
            ("error: <unknown>:0:0: in function f void (): {}", ["size 96 is over", "size 8 is over", "no floats"]),
            ("llc: A.cpp:7: f(): Assertion `{}' failed.", ["N > 1", "N > 1", "N > 2"]),
            ("2.\tRunning pass {}", ["'A' on function '@f'", "'A' on function '@g'", "'B' on function '@f'"]),
            ("3  libLLVM.so 0x00007f{} llvm::f() + 4", ["1234abc", "9876abc", "1234def"]),
            (
                "{}\n*** Bad machine code: X ***\nLLVM ERROR: Found 1 machine code errors.",
                ["# After A", "# After A", "# The input"],
            ),
        ] {
            let of = |part| crash(ABORTED, &said.replace("{}", part)).unwrap();
            assert!(of(before).is_same(&of(same)) && !of(before).is_same(&of(other)), "{said}");
        }
    }

    #[test]
    fn a_refusal_is_no_crash() {
        for said in [
            "error: <stdin>:3:1: unknown key",
            "llc-22: error: unable to get target for 'x'",
            "llc: Unknown command line argument '-x'",
        ] {
            assert!(crash(FAILED, said).is_none(), "{said}");
        }
        assert!(crash(ABORTED, "LLVM ERROR: \"nope\" pass is not registered.").is_none());
        assert!(crash(0, "error: not fatal").is_none());
    }
}
