//! llc's logs: every dump in them is checked, and each fault is reported in the first dump that has it.
//!
//! A dump is checked as a [`MirView`]: a `.mir` file that says what the dump and the log around it say, with a map
//! back to the log's text. So a log gets the same choice of target, the same resolver and the same rules as a file.
//! What a dump leaves out is marked as unknown in the model.

pub mod blame;
mod change;
mod check;
mod digest;
mod extract;
mod failures;
mod faults;
mod instruction;
mod ir;
mod job;
mod mir_view;
mod parsed;
mod passes;
pub mod pressure;
mod reproducer;
mod selected;
mod spills;
mod steps;
mod surroundings;
mod writer;

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

pub use mir::log::Side;
use mir::log::{Banner, Dump, Entry, Excerpt, Reader};
use model::Progress;
use model::analysis::pressure::Pressure;
use model::diagnostic::{Diagnostic, Severity};
use model::release::Release;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use verifier::{Options, Refusal};

use self::check::Checked;
pub use self::digest::Digest;
pub use self::extract::{NotFound, Search};
pub(crate) use self::failures::{DAMAGED_LOG, LLC_CRASH};
use self::faults::Faults;
use self::ir::Ir;
pub use self::job::{Ending, Job, JobError};
pub use self::mir_view::MirView;
use self::parsed::Parsed;
pub use self::passes::Pass;
use self::passes::Pipeline;
pub use self::reproducer::{NoReproducer, Reproducer};
use self::selected::{Known, Selected};
use self::surroundings::{Command, Surroundings};

/// What to say of a log that has nothing to check.
pub const NO_DUMP: &str = "there is no dump of machine code in this log; llc prints them with -print-after-all";

/// Dumps are checked in parallel once they have this many bytes together.
const BATCH_SIZE: usize = 1 << 20;

/// Reads a log a piece at a time, and hands it on section by section.
pub struct Log<'a> {
    /// `None` if the log is only to be read.
    options: Option<&'a Options>,
    reader: Reader,
    command: Option<Arc<Command>>,
    module: Option<Arc<Ir>>,
    /// The functions that have been shown without a module.
    definitions: FxHashMap<String, Arc<Ir>>,
    /// If we have run llc ourselves, its module, and what has been taken from that for each function.
    selected: Option<Selected>,
    known: FxHashMap<String, Option<Arc<Known>>>,
    /// Counts the command lines so far.
    run: usize,
    waiting: Vec<Section>,
    waiting_size: usize,
    /// By the name of the function.
    histories: FxHashMap<String, History>,
    /// A note is given once in a log.
    notes: FxHashSet<String>,
    /// The release that has fitted the dumps so far. The next dumps are tried with it first.
    release: Option<Release>,
    /// The function of the newest dump.
    newest: String,
}

/// One dump with the reports that follow it, or reports alone. Its spans are in the text of its excerpt.
pub struct Section {
    pub excerpt: Excerpt,
    /// As its banner says.
    pub pass: Option<Pass>,
    /// The pass that ran last before the dump, other than the verifier.
    pub author: Option<Pass>,
    /// The function has had no dump before in this run of llc.
    pub is_first: bool,
    /// The dump says the same as the function's dump before it.
    pub is_repeat: bool,
    /// The findings that no earlier dump of the function has, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// A check is skipped in this dump, and in none of the function's before it.
    pub is_first_partly_checked: bool,
    /// The release that the function was last checked for.
    pub release: Option<Release>,
    crashed_function: Option<String>,
    /// The dump as it was checked.
    parsed: Option<Parsed>,
    surroundings: Surroundings,
    progress: Progress,
    /// The stack objects that the function had before register allocation, once that has begun. All others are spill
    /// slots.
    unspilled: Option<Range<i64>>,
    run: usize,
}

#[derive(Default)]
struct History {
    run: usize,
    pipeline: Pipeline,
    /// Of the last dump.
    fingerprint: Option<u64>,
    is_ssa: bool,
    /// The stack objects of the newest dump from before register allocation.
    unspilled: Option<Range<i64>>,
    is_allocated: bool,
    /// What beside its text decided how the last dump was checked: its progress, and whether llc verifies it yet.
    stage: (Progress, bool),
    faults: Faults,
    is_partly_checked: bool,
    release: Option<Release>,
}

impl<'a> Log<'a> {
    pub fn new(options: &'a Options) -> Log<'a> {
        Log { options: Some(options), ..Log::unchecked() }
    }

    /// A log whose sections get no diagnostics.
    pub fn unchecked() -> Log<'a> {
        Log {
            options: None,
            reader: Reader::default(),
            command: None,
            module: None,
            definitions: FxHashMap::default(),
            selected: None,
            known: FxHashMap::default(),
            run: 0,
            waiting: Vec::new(),
            waiting_size: 0,
            histories: FxHashMap::default(),
            notes: FxHashSet::default(),
            release: None,
            newest: String::new(),
        }
    }

    /// Takes the next `bytes`, which may end anywhere, and gives the sections that are done.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Section>, Refusal> {
        let entries = self.reader.feed(bytes);
        self.take(entries)
    }

    /// Gives the last sections.
    pub fn finish(mut self) -> Result<Vec<Section>, Refusal> {
        let entries = std::mem::take(&mut self.reader).finish();
        let mut done = self.take(entries)?;
        done.append(&mut self.check_waiting()?);
        Ok(done)
    }

    fn take(&mut self, entries: Vec<Entry>) -> Result<Vec<Section>, Refusal> {
        let mut done = Vec::new();
        for entry in entries {
            match entry {
                // The llc that we run has the one command line that we gave it.
                Entry::Command(_) if self.selected.is_some() && self.run > 0 => {}
                Entry::Command(line) => self.start_run(Command::read(&line).map(Arc::new)),
                Entry::CrashedCommand(line) => {
                    let command = Command::read(&line).map(Arc::new);
                    for section in self.waiting.iter_mut().filter(|it| it.run == self.run && command.is_some()) {
                        section.surroundings.command.clone_from(&command);
                    }
                    self.start_run(None);
                }
                Entry::Module(text) => self.module = Some(Arc::new(Ir::new(text))),
                Entry::Definition(text) => {
                    let definition = Arc::new(Ir::new(text));
                    self.definitions.extend(definition.only_name().map(|name| (name, definition)));
                }
                Entry::Excerpt(excerpt) => {
                    // The newest dump is held back, because a crash report after it may give llc's command line.
                    if self.waiting_size >= BATCH_SIZE {
                        done.append(&mut self.check_waiting()?);
                    }
                    self.waiting_size += excerpt.text.len();
                    let section = self.section(excerpt);
                    self.waiting.push(section);
                }
            }
        }
        Ok(done)
    }

    fn start_run(&mut self, command: Option<Arc<Command>>) {
        (self.run, self.command, self.module) = (self.run + 1, command, None);
        self.definitions.clear();
    }

    fn section(&mut self, excerpt: Excerpt) -> Section {
        let name = excerpt.dump.as_ref().map(|dump| &excerpt.text[dump.name.range()]);
        let definition = name.and_then(|name| self.definitions.get(name)).cloned();
        let mut known = None;
        if let Some((name, selected)) = name.zip(self.selected.as_ref()) {
            let learn = || selected.function(name, &excerpt.text).map(Arc::new);
            known.clone_from(self.known.entry(name.to_owned()).or_insert_with(learn));
        }
        Section {
            surroundings: Surroundings {
                command: self.command.clone(),
                module: self.module.clone(),
                definition,
                known,
            },
            excerpt,
            pass: None,
            author: None,
            is_first: false,
            is_repeat: false,
            diagnostics: Vec::new(),
            is_first_partly_checked: false,
            release: None,
            parsed: None,
            progress: Progress::Early,
            unspilled: None,
            crashed_function: None,
            run: self.run,
        }
    }

    fn check_waiting(&mut self) -> Result<Vec<Section>, Refusal> {
        let is_large = std::mem::take(&mut self.waiting_size) >= verifier::PARALLEL_FROM_BYTES;
        let (mut sections, mut needs_check) = (Vec::new(), Vec::new());
        for mut section in std::mem::take(&mut self.waiting) {
            let action = self.add_to_history(&mut section);
            if action != Action::Discard {
                sections.push(section);
                needs_check.push(action == Action::Check);
            }
        }
        let Some(options) = self.options else { return Ok(sections) };
        let logged =
            self.command.as_ref().and_then(|it| it.release).filter(|it| options.catalog.releases().contains(it));
        let likely = logged.or(self.release.map(|release| release.number));
        let check =
            |(section, &is_needed): (&mut Section, &bool)| is_needed.then(|| check::section(section, options, likely));
        let checked: Vec<_> = if is_large {
            sections.par_iter_mut().zip(&needs_check).map(check).collect()
        } else {
            sections.iter_mut().zip(&needs_check).map(check).collect()
        };
        for (section, checked) in sections.iter_mut().zip(checked) {
            if let Some(Checked { found, parsed }) = checked.transpose()? {
                section.release = parsed.as_ref().map(|parsed| parsed.file().release());
                section.parsed = parsed;
                section.name_passes(options);
                self.keep_new(section, found);
            }
            if let Some(history) = section.function().and_then(|name| self.histories.get_mut(name)) {
                history.release = section.release.or(history.release);
                section.release = history.release;
                section.name_passes(options);
            }
        }
        // A dump with no sign of its release is given the newest, so the oldest release chosen is the best evidence.
        self.release = sections.iter().filter_map(|it| it.release).min_by_key(|it| it.number).or(self.release);
        Ok(sections)
    }

    /// Records `section` in the history of its function, fills in its pass, and decides whether to check it.
    fn add_to_history(&mut self, section: &mut Section) -> Action {
        if section.excerpt.crash.is_some() {
            self.add_crash(section);
            return Action::KeepUnchecked;
        }
        let banner = section.excerpt.banner.as_ref();
        if let Some(name) = &section.excerpt.unchanged {
            let history = self.histories.get_mut(name).filter(|history| history.run == section.run);
            // A pass that changes nothing before the function's first dump is a pass on the IR.
            let (Some(history), Some(banner)) = (history, banner) else { return Action::Discard };
            // With `-print-changed`, llc also reports on the passes that `-print-before` adds.
            if banner.argument.as_deref() == Some("machineinstr-printer") {
                return Action::Discard;
            }
            section.pass = Some(history.pipeline.enter(banner));
            section.is_repeat = true;
            return Action::KeepUnchecked;
        }
        let (text, Some(dump)) = (section.excerpt.text.as_str(), &section.excerpt.dump) else {
            section.pass = banner.map(|banner| Pipeline::default().enter(banner));
            return Action::Check;
        };
        text[dump.name].clone_into(&mut self.newest);
        let history = self.histories.entry(text[dump.name].to_owned()).or_default();
        // No pass restores SSA form, so a function that is in SSA form again belongs to a new run of llc.
        let is_ssa = dump.property(text, "IsSSA").is_some();
        section.is_first = history.fingerprint.is_none() || history.run != section.run || (is_ssa && !history.is_ssa);
        if section.is_first {
            (history.pipeline, history.fingerprint) = (Pipeline::default(), None);
            (history.unspilled, history.is_allocated) = (None, false);
        }
        // Only code that llc has read from a file is in SSA form after register allocation.
        let has_no_vregs = dump.property(text, "NoVRegs").is_some();
        history.pipeline.skips_passes |=
            (is_ssa && has_no_vregs) || section.surroundings.command.as_ref().is_some_and(|it| it.skips_passes);
        section.pass = banner.map(|banner| history.pipeline.enter(banner));
        section.author = banner.and(history.pipeline.author.clone());
        section.progress = history.pipeline.progress;
        history.is_allocated |= has_no_vregs || section.author.as_ref().is_some_and(Pass::allocates_registers);
        if history.is_allocated {
            section.unspilled.clone_from(&history.unspilled);
        } else {
            history.unspilled = Some(spills::objects(dump, text));
        }
        let fingerprint = Some(fingerprint(dump, text));
        let stage = (section.progress, section.is_before_verifying());
        section.is_repeat = history.fingerprint == fingerprint;
        // The same code can have new findings at a later stage, where more rules apply.
        let may_have_new_findings = !section.is_repeat || history.stage != stage || !section.excerpt.reports.is_empty();
        history.fingerprint = fingerprint;
        history.stage = stage;
        history.run = section.run;
        history.is_ssa = is_ssa;
        if may_have_new_findings { Action::Check } else { Action::KeepUnchecked }
    }

    /// Gives a section that tells of a crash its function, the pass that was running, and its finding.
    fn add_crash(&mut self, section: &mut Section) {
        let (text, Some(crash)) = (section.excerpt.text.as_str(), section.excerpt.crash.clone()) else { return };
        let newest = self.histories.get(&self.newest).filter(|history| history.run == section.run);
        let last = newest.and_then(|history| history.pipeline.last.clone());
        let announced = newest.and_then(|history| history.pipeline.running()).cloned();
        let named = crash.function.map(|name| text[name].to_owned());
        section.crashed_function = named.or(announced.as_ref().map(|_| self.newest.clone()));
        let history = section.crashed_function.as_ref().and_then(|name| self.histories.get_mut(name));
        let running = crash.pass.map(|title| {
            let title = text[title].to_owned();
            // The new pass manager gives the argument name.
            let argument = (!title.contains(char::is_uppercase)).then(|| title.clone());
            let banner = Banner { side: Side::After, title, argument };
            history.map_or(&mut Pipeline::default(), |history| &mut history.pipeline).enter(&banner)
        });
        (section.pass, section.author, section.release) = (running.or(announced), last, self.release);
        if let Some(options) = self.options.filter(|options| options.rules.contains(&LLC_CRASH)) {
            section.name_passes(options);
            section.diagnostics = vec![failures::crash(&crash, section)];
        }
    }

    fn keep_new(&mut self, section: &mut Section, mut found: Vec<Diagnostic>) {
        let is_note = |diagnostic: &Diagnostic| diagnostic.severity() == Severity::Note;
        if let Some(history) = section.function().and_then(|name| self.histories.get_mut(name)) {
            if section.is_first {
                (history.faults, history.is_partly_checked) = (Faults::default(), false);
            }
            history.faults.keep_new(&mut found, &section.excerpt);
            section.is_first_partly_checked = !history.is_partly_checked && found.iter().any(is_note);
            history.is_partly_checked |= section.is_first_partly_checked;
        }
        found.retain(|diagnostic| !is_note(diagnostic) || self.notes.insert(diagnostic.message.to_string()));
        if let Some(pass) = section.author.as_ref().or(section.pass.as_ref()) {
            for diagnostic in &mut found {
                diagnostic.pass.clone_from(&pass.argument);
                if !is_note(diagnostic) {
                    diagnostic.message.push_str(&format!(" ({pass})"));
                }
            }
        }
        section.diagnostics = found;
    }
}

/// What to do with a section of the log.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    /// It is not about machine code.
    Discard,
    /// It repeats code that was already checked.
    KeepUnchecked,
    Check,
}

impl Section {
    /// The name of the function that is dumped, or that its pass left as it was.
    pub fn function(&self) -> Option<&str> {
        let dumped = self.excerpt.dump.as_ref().map(|dump| &self.excerpt.text[dump.name.range()]);
        dumped.or(self.excerpt.unchanged.as_deref())
    }

    /// The name of the function on which llc crashed.
    pub fn crashed_function(&self) -> Option<&str> {
        self.crashed_function.as_deref()
    }

    /// `None` unless the section has a whole dump with code, and has been checked. The spans are in its text.
    pub fn pressure(&self, options: &Options, dynamic_lds: u32) -> Option<Pressure> {
        self.excerpt.dump.as_ref().filter(|dump| dump.is_complete)?;
        let view = MirView::of(self, options)?;
        let file = view.open(options, Some(self.release?.number)).ok()?;
        let mut pressure = file.with_function(*file.outline.functions.first()?, |it| Pressure::of(it, dynamic_lds));
        pressure.map_spans(|span| view.origin(span));
        (!pressure.blocks.is_empty()).then_some(pressure)
    }

    /// The release whose names the passes go by.
    fn release_of_names(&self, options: &Options) -> Option<u32> {
        let named = options.release.is_named().then(|| options.release.number());
        named.or(self.surroundings.release()).or(self.release.map(|release| release.number))
    }

    fn name_passes(&mut self, options: &Options) {
        if let Some(release) = self.release_of_names(options) {
            for pass in self.pass.iter_mut().chain(&mut self.author) {
                pass.rename_for(release);
            }
        }
    }

    /// The lines of the dump that say something, without margins and slot indexes.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.excerpt.dump.iter().flat_map(|dump| &dump.lines).map(|line| &self.excerpt.text[line.range()])
    }

    fn is_before_verifying(&self) -> bool {
        self.pass.as_ref().is_some_and(Pass::is_before_verifying)
    }

    /// The number of its first line in the log.
    pub fn line(&self) -> usize {
        self.excerpt.lines_before + 1
    }
}

fn fingerprint(dump: &Dump, text: &str) -> u64 {
    let mut hasher = FxHasher::default();
    (&text[dump.properties], dump.is_complete).hash(&mut hasher);
    for &line in &dump.lines {
        text[line].hash(&mut hasher);
    }
    hasher.finish()
}
