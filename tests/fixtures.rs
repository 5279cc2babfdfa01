//! Checks every `.mir` file under `tests/fixtures` against the findings that are written in it.
//!
//! A line that must get a finding ends in `; ERROR: rule` or `; WARNING: rule`, with `#` in the header and commas
//! between several rules. Missing and surplus findings both fail. A file is checked for every bundled release unless
//! it has a line `# LLVM: N`. `NAME.fixed`, if it exists, is what `--fix` must make of `NAME.mir`.
//! `# TARGET-FILE: PATH` adds a description, by its path from the project's root.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mir::Span;
use verifier::{Diagnostic, File, Options, Severity, Target};

struct Fixture {
    path: PathBuf,
    text: String,
}

/// A line number, a severity and a rule.
type Finding = (usize, Severity, String);

impl Fixture {
    fn all() -> Vec<Fixture> {
        let walk =
            ignore::WalkBuilder::new("tests/fixtures").standard_filters(false).sort_by_file_path(Path::cmp).build();
        let paths =
            walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension().is_some_and(|e| e == "mir"));
        let fixtures: Vec<_> = paths.map(|path| Fixture { text: fs::read_to_string(&path).unwrap(), path }).collect();
        assert!(!fixtures.is_empty());
        fixtures
    }

    fn directive(&self, name: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("# ")?.strip_prefix(name)?.strip_prefix(": "))
    }

    fn releases(&self) -> Vec<u32> {
        self.directive("LLVM")
            .map_or_else(|| Options::default().catalog.releases(), |release| vec![release.parse().unwrap()])
    }

    fn options(&self, release: u32) -> Options {
        let mut options = Options { release, ..Options::default() };
        if let Some(path) = self.directive("TARGET-FILE") {
            options.catalog.add(isa::Description::load(path).unwrap());
        }
        options
    }

    fn line_of(&self, span: Span) -> usize {
        self.text[..span.start as usize].matches('\n').count() + 1
    }

    fn expected(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, line) in self.text.lines().enumerate() {
            for (mark, severity) in [(" ERROR: ", Severity::Error), (" WARNING: ", Severity::Warning)] {
                let rules = line.split_once(mark).and_then(|(_, rest)| rest.split([';', '#']).next());
                let rules = rules.into_iter().flat_map(|rules| rules.split(','));
                findings.extend(rules.map(|rule| (index + 1, severity, rule.trim().to_owned())));
            }
        }
        findings
    }
}

#[test]
fn findings_are_as_marked() {
    let mut problems = String::new();
    for fixture in Fixture::all() {
        for release in fixture.releases() {
            let options = fixture.options(release);
            let mut missing = fixture.expected();
            let place = |line| format!("{}:{line} (LLVM {release})", fixture.path.display());
            for found in File::open(&fixture.text, &options).unwrap().check() {
                let finding = (fixture.line_of(found.span), found.severity(), found.rule.name.to_owned());
                match missing.iter().position(|expected| *expected == finding) {
                    Some(index) => _ = missing.remove(index),
                    None if found.severity() == Severity::Note => {}
                    None => {
                        writeln!(problems, "{}: surplus {}: {}", place(finding.0), finding.2, found.message).unwrap()
                    }
                }
            }
            for (line, severity, rule) in missing {
                writeln!(problems, "{}: missing {severity} {rule}", place(line)).unwrap();
            }
        }
    }
    assert!(problems.is_empty(), "\n{problems}");
}

#[test]
fn fixes_give_the_fixed_files() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("input.mir");
    for fixture in Fixture::all() {
        let Ok(fixed) = fs::read_to_string(fixture.path.with_extension("fixed")) else { continue };
        for release in fixture.releases() {
            fs::write(&copy, &fixture.text).unwrap();
            for run in ["first", "second"] {
                let mut command = Command::new(env!("CARGO_BIN_EXE_mirverify"));
                command.args(fixture.directive("TARGET-FILE").map(|path| format!("--target-file={path}")));
                command.arg(format!("--llvm={release}")).arg("--fix").arg(&copy).output().unwrap();
                let diff = similar::TextDiff::from_lines(&fixed, &fs::read_to_string(&copy).unwrap())
                    .unified_diff()
                    .to_string();
                assert!(diff.is_empty(), "{} (LLVM {release}), {run} run:\n{diff}", fixture.path.display());
            }
        }
    }
}

/// llc must refuse exactly the functions in which we find an error, and give no headline that we do not.
#[test]
#[ignore = "needs LLC, the path of an llc of a bundled release"]
fn llc_agrees() {
    let llc = std::env::var("LLC").expect("set LLC to the llc to ask");
    let banner = String::from_utf8(Command::new(&llc).arg("--version").output().unwrap().stdout).unwrap();
    let release = banner.split("LLVM version ").nth(1).and_then(|rest| rest.split('.').next()?.parse().ok()).unwrap();
    let (mut problems, mut asked) = (String::new(), 0);
    for fixture in
        Fixture::all().iter().filter(|f| f.releases().contains(&release) && f.directive("TARGET-FILE").is_none())
    {
        let options = fixture.options(release);
        let file = File::open(&fixture.text, &options).unwrap();
        for (&function, target) in
            file.outline.functions.iter().flat_map(|span| file.targets.iter().map(move |t| (span, t)))
        {
            let syntax = mir::Function::parse(&fixture.text, function);
            let (_, ours) = file.analyse(&syntax, target);
            let prelude = &fixture.text[..file.outline.module.map_or(0, |module| module.end as usize)];
            let (accepts, said) = ask(&llc, target, &format!("{prelude}\n---\n{}", &fixture.text[function.range()]));
            let headlines: BTreeSet<_> = ours.iter().flat_map(Diagnostic::llvm_headlines).collect();
            let theirs =
                said.lines().filter_map(|line| line.strip_prefix("*** Bad machine code: ")?.strip_suffix(" ***"));
            let unexplained: Vec<_> = theirs.filter(|headline| !headlines.contains(headline)).collect();
            if accepts == ours.iter().any(|found| found.severity() == Severity::Error) || !unexplained.is_empty() {
                let place = format!("{}:{}", fixture.path.display(), fixture.line_of(function));
                let first_error = said.lines().find(|line| line.starts_with("error")).unwrap_or("");
                writeln!(problems, "{place}: llc accepts: {accepts}; {unexplained:?} {first_error}").unwrap();
            }
            asked += 1;
        }
    }
    assert!(asked > 0 && problems.is_empty(), "llc {release} was asked about {asked} functions:\n{problems}");
}

/// Whether llc loads `text`, and what it says.
fn ask(llc: &str, target: &Target, text: &str) -> (bool, String) {
    let input = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
    fs::write(&input, text).unwrap();
    let output = Command::new(llc)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .arg(format!("-mtriple={}", target.triple))
        .arg(format!("-mcpu={}", target.cpu.as_deref().unwrap_or("")))
        .arg(format!("-mattr={}", target.features))
        .args(target.frame_pointer.map(|kind| format!("-frame-pointer={kind}")))
        .args(["-run-pass=none", "-emit-call-site-info", "-o", "-"])
        .arg(input.path())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}
