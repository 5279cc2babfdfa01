//! `mirverify extract`: the dumps at one pass of a log, as a `.mir` test.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::{Args, ValueHint};
use settings::Finder;
use verifier::log::{Log, Pass, Reproducer, Section, Side};

use crate::Status;
use crate::terminal::{self, count};

#[derive(Args)]
pub struct Arguments {
    /// What llc printed, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    log: PathBuf,
    /// Take the code that this pass is given, and run the pass; PASS,1 is its second run [default: the last dump]
    #[arg(long, value_name = "PASS", conflicts_with = "after")]
    before: Option<String>,
    /// Take the code that this pass leaves
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Take only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

pub fn run(Arguments { log: path, before, after, function }: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let settings = finder.settings_for(path)?;
    let wanted =
        before.as_deref().map(|name| (Side::Before, name)).or(after.as_deref().map(|name| (Side::After, name)));
    let mut search = Search { wanted, ..Search::default() };
    super::read_named(path, Log::unchecked(), |section| {
        if function.as_deref().is_none_or(|wanted| section.function() == Some(wanted)) {
            search.add(section);
        }
    })?;

    let mut found: Vec<&Section> = search.functions.values().filter_map(|trail| trail.result(wanted)).collect();
    found.sort_by_key(|section| section.line());
    if found.is_empty() {
        bail!("{}: {}", path.display(), search.why_nothing(function.as_deref()));
    }
    let to_run = search.pass.as_ref().filter(|_| before.is_some());
    let reproducer = Reproducer::of(&found, to_run, &settings.options).with_context(|| path.display().to_string())?;
    terminal::print_source(&reproducer.text)?;

    let place = found[0].pass.as_ref().map_or(String::new(), |pass| format!(" {pass}"));
    let what = format!("Took the dump{place} on line {}", found[0].line());
    // Those of later runs of llc have been left out.
    let taken = mir::Outline::of(&reproducer.text).functions.len();
    let others = if taken > 1 { format!(", and {} more", taken - 1) } else { String::new() };
    terminal::say(terminal::harmless(&format!("{what}{others}. Not recovered:")));
    reproducer.losses.iter().for_each(|loss| terminal::say(format_args!("  - {loss}")));
    if let Some(pass) = to_run.filter(|pass| pass.argument.is_none()) {
        terminal::warn(format_args!("llc's name for `{}` is not known, so the RUN line runs no pass", pass.title));
    }
    if reproducer.errors > 0 {
        terminal::warn(format_args!("the test has {}, so llc will refuse it", count(reproducer.errors, "error")));
    }
    Ok(Status::Clean)
}

#[derive(Default)]
struct Search<'a> {
    wanted: Option<(Side, &'a str)>,
    /// The wanted pass, once it has been met.
    pass: Option<Pass>,
    functions: HashMap<String, Trail>,
    /// All passes, for a message.
    names: BTreeSet<String>,
}

/// How far the search has come for one function.
#[derive(Default)]
struct Trail {
    dump: Option<Section>,
    state: State,
}

#[derive(Default, PartialEq, Eq)]
enum State {
    #[default]
    Searching,
    /// The wanted pass is running, so the next dump shows what it left.
    InPass,
    Found,
}

impl Search<'_> {
    fn add(&mut self, section: Section) {
        let Some(name) = section.function() else { return };
        let trail = self.functions.entry(name.to_owned()).or_default();
        if trail.state == State::Found {
            return;
        }
        if section.is_first {
            *trail = Trail::default();
        }
        self.names.extend(section.pass.as_ref().map(Pass::name));
        let met = section.pass.as_ref().zip(self.wanted).filter(|(pass, (_, name))| is_named(pass, name));
        let sides = met.map(|(pass, (side, _))| (side, self.pass.insert(pass.clone()).side));
        // The wanted side comes first. A log that shows only the other side of the pass has the wanted code in the
        // dump before this one, or in the next.
        let is_wanted_dump = sides != Some((Side::Before, Side::After));
        trail.state = match sides {
            Some((Side::After, Side::Before)) => State::InPass,
            None if trail.state == State::Searching => State::Searching,
            _ => State::Found,
        };
        if is_wanted_dump && section.excerpt.dump.is_some() {
            trail.dump = Some(section);
        }
    }

    fn why_nothing(&self, function: Option<&str>) -> String {
        match (self.wanted, function, &self.pass) {
            (_, Some(function), _) if self.functions.is_empty() => {
                format!("there is no dump of a function `{function}`")
            }
            (Some((Side::Before, name)), _, Some(_)) => {
                format!("there is no dump before `{name}`; llc prints one with -print-before={name}")
            }
            (Some((Side::After, name)), _, Some(_)) => {
                format!("there is no dump after `{name}`; llc prints one with -print-after={name}")
            }
            (Some((_, name)), ..) => {
                let nearest = isa::spelling::nearest(name, self.names.iter().map(String::as_str));
                let advice = nearest
                    .map_or("`mirverify passes` shows the passes".to_owned(), |it| format!("did you mean `{it}`?"));
                format!("no dump of machine code names a pass `{name}`; {advice}")
            }
            (None, ..) => super::NO_DUMP.to_owned(),
        }
    }
}

impl Trail {
    fn result(&self, wanted: Option<(Side, &str)>) -> Option<&Section> {
        self.dump.as_ref().filter(|_| wanted.is_none() || self.state == State::Found)
    }
}

fn is_named(pass: &Pass, wanted: &str) -> bool {
    let numbered = wanted.rsplit_once(',').and_then(|(name, instance)| Some((name, instance.parse().ok()?)));
    let (name, instance) = numbered.unwrap_or((wanted, 0));
    pass.instance == instance && (pass.argument.as_deref() == Some(name) || pass.title == name)
}
