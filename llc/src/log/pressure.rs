//! Follows each function's registers through a log.

use std::collections::HashMap;

use mir::Span;
use model::analysis::pressure::Pressure;
use verifier::Options;

use super::extract::is_named;
use super::{Section, blame};

/// The histories of a log's functions.
#[derive(Default)]
pub struct Pressures<'a> {
    /// The only function to follow. `None` asks for all of them.
    function: Option<&'a str>,
    /// A pass whose result is wanted even if it changes no figure.
    wanted: Option<&'a str>,
    dynamic_lds: u32,
    /// In the order of their first dumps.
    pub histories: Vec<History>,
    /// The position of each function's newest history.
    current: HashMap<String, usize>,
}

pub struct History {
    /// The first dump, and each whose peaks or occupancy differ from those before. Never empty.
    pub readings: Vec<Reading>,
    /// What the wanted pass left.
    pub wanted: Option<Reading>,
    newest: Reading,
}

/// The pressure in one dump.
#[derive(Clone)]
pub struct Reading {
    /// The pass that made the dump what it is.
    pub pass: String,
    /// The line of the log on which the dump starts.
    pub line: usize,
    pub pressure: Pressure,
    /// Where each line of the section ends.
    ends: Vec<u32>,
}

impl<'a> Pressures<'a> {
    pub fn new(function: Option<&'a str>, wanted: Option<&'a str>, dynamic_lds: u32) -> Pressures<'a> {
        Pressures { function, wanted, dynamic_lds, ..Pressures::default() }
    }

    /// Takes the next section of a log that is being checked.
    pub fn add(&mut self, section: &Section, options: &Options) {
        let Some(name) = section.function().filter(|&name| self.function.is_none_or(|it| it == name)) else { return };
        if section.is_first {
            self.current.remove(name);
        }
        if !section.is_repeat
            && let Some(reading) = Reading::of(section, options, self.dynamic_lds)
        {
            match self.current.get(name) {
                Some(&index) => self.histories[index].add(reading),
                None => {
                    self.current.insert(name.to_owned(), self.histories.len());
                    self.histories.push(History { readings: vec![reading.clone()], wanted: None, newest: reading });
                }
            }
        }
        let author = section.author.as_ref().or(section.pass.as_ref().filter(|_| section.excerpt.unchanged.is_some()));
        if let (Some((pass, wanted)), Some(&index)) = (author.zip(self.wanted), self.current.get(name))
            && is_named(pass, wanted)
        {
            let history = &mut self.histories[index];
            history.wanted.get_or_insert_with(|| Reading { pass: pass.name(), ..history.newest.clone() });
        }
    }
}

impl History {
    fn add(&mut self, reading: Reading) {
        if figures(&reading.pressure) != figures(&self.newest.pressure) {
            self.readings.push(reading.clone());
        }
        self.newest = reading;
    }

    /// The last reading in which occupancy has fallen for good, with the one before it.
    pub fn loss(&self) -> Option<[&Reading; 2]> {
        let last = self.newest.waves()?;
        let before = self.readings.iter().rposition(|reading| reading.waves() > Some(last))?;
        Some([&self.readings[before], self.readings.get(before + 1)?])
    }

    /// The first reading with the highest peak, in VGPRs if there are any.
    pub fn fullest(&self) -> &Reading {
        let highest = |reading: &&Reading| {
            reading.pressure.peaks.iter().map(|summit| (summit.peak.kind == "VGPR", summit.peak.registers)).max()
        };
        self.readings.iter().rev().max_by_key(highest).unwrap_or(&self.newest)
    }
}

impl Reading {
    fn of(section: &Section, options: &Options, dynamic_lds: u32) -> Option<Reading> {
        Some(Reading {
            pass: blame::label(section.author.as_ref(), section.pass.as_ref()),
            line: section.line(),
            pressure: section.pressure(options, dynamic_lds)?,
            ends: memchr::memchr_iter(b'\n', section.excerpt.text.as_bytes()).map(|at| at as u32).collect(),
        })
    }

    /// The line of the log on which a span of the pressure starts.
    pub fn line_of(&self, span: Span) -> usize {
        self.line + self.ends.partition_point(|&end| end < span.start)
    }

    pub fn waves(&self) -> Option<u32> {
        self.pressure.occupancy.as_ref().map(|occupancy| occupancy.waves)
    }
}

fn figures(pressure: &Pressure) -> (Vec<(&str, usize)>, Option<u32>) {
    let peaks = pressure.peaks.iter().map(|summit| (summit.peak.kind, summit.peak.registers));
    (peaks.collect(), pressure.occupancy.as_ref().map(|occupancy| occupancy.waves))
}
