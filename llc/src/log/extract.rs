//! Finds each function's dump at one pass of a log.

use std::collections::{BTreeSet, HashMap};

use super::failures::advice;
use super::{Pass, Section, Side};

#[derive(Default)]
pub struct Search<'a> {
    /// `None` asks for the last dump.
    wanted: Option<(Side, &'a str)>,
    /// The only function to follow. `None` asks for all of them.
    function: Option<&'a str>,
    pass: Option<Pass>,
    functions: HashMap<String, Trail>,
    /// All passes, for a message.
    names: BTreeSet<String>,
    /// Why the log's dumps end early.
    damage: Option<String>,
}

/// Why a search found no dump.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(String);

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

impl<'a> Search<'a> {
    pub fn new(wanted: Option<(Side, &'a str)>, function: Option<&'a str>) -> Search<'a> {
        Search { wanted, function, ..Search::default() }
    }

    /// The wanted pass, once it has been met.
    pub fn pass(&self) -> Option<&Pass> {
        self.pass.as_ref()
    }

    /// The dumps, in the order of the log. There is at least one.
    pub fn found(&self) -> Result<Vec<&Section>, NotFound> {
        let mut found: Vec<&Section> = self.functions.values().filter_map(|trail| trail.result(self.wanted)).collect();
        found.sort_by_key(|section| section.line());
        match &self.damage {
            // The last dump that can be trusted is not the last one.
            Some(damage) if found.is_empty() || self.wanted.is_none() => Err(NotFound(damage.clone())),
            _ if found.is_empty() => Err(NotFound(self.why_nothing())),
            _ => Ok(found),
        }
    }

    /// Takes the next section of the log.
    pub fn add(&mut self, section: Section) {
        if let Some(damage) = section.excerpt.damage {
            self.damage =
                Some(format!("the log is damaged from line {} on: {}", damage.first_line, advice(damage.cause)));
        }
        let Some(name) = section.function().or(section.crashed_function()) else { return };
        if self.function.is_some_and(|wanted| wanted != name) {
            return;
        }
        let trail = self.functions.entry(name.to_owned()).or_default();
        if trail.state == State::Found {
            return;
        }
        if section.is_first {
            *trail = Trail::default();
        }
        self.names.extend(section.pass.as_ref().map(Pass::name));
        let met = section.pass.as_ref().zip(self.wanted).filter(|(pass, (_, name))| is_named(pass, name));
        if let Some((pass, _)) = met {
            self.pass = Some(pass.clone());
        }
        let sides = met.map(|(pass, (wanted_side, _))| (wanted_side, pass.side));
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

    fn why_nothing(&self) -> String {
        match (self.wanted, self.function, &self.pass) {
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
        if wanted.is_none() || self.state == State::Found { self.dump.as_ref() } else { None }
    }
}

pub(super) fn is_named(pass: &Pass, wanted: &str) -> bool {
    let numbered = wanted.rsplit_once(',').and_then(|(name, instance)| Some((name, instance.parse().ok()?)));
    let (name, instance) = numbered.unwrap_or((wanted, 0));
    pass.instance == instance && pass.is_called(name)
}
