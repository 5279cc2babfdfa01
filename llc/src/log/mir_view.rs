//! A dump as a `.mir` file, with the map from that file back to the log.

use std::fmt::Write;

use isa::Description;
use mir::log::Dump;
use mir::{MappedText, Span};
use model::Progress;
use model::diagnostic::Diagnostic;
use verifier::{Dumped, File, Options, Refusal};

use super::Section;
use super::surroundings::is_plain;
use super::writer::Writer;

/// A `.mir` file with the one function of a dump, which knows where in the log each of its parts comes from.
pub struct MirView {
    text: MappedText,
    /// The lines of the dump.
    rows: Vec<Span>,
    dumped: Dumped,
    progress: Progress,
}

impl MirView {
    /// `None` if the section has no dump.
    pub fn of(section: &Section, options: &Options) -> Option<MirView> {
        let dump = section.excerpt.dump.as_ref()?;
        let write = |descriptions| {
            let mut writer = Writer::new(section, dump, descriptions);
            writer.out.write(dump.name, &preamble(section, writer.name()));
            writer.function();
            let ties_are_rewritten = dump.property(writer.log, "TiedOpsRewritten").is_some();
            let dumped = Dumped { ties_are_rewritten, is_complete: dump.is_complete };
            (
                MirView { text: writer.out, rows: dump.lines.clone(), dumped, progress: section.progress },
                writer.has_masks,
            )
        };
        // Naming a register mask needs the target, which may have to be inferred from the code. So a dump with masks is
        // written twice: once to find the target, and once with the masks named.
        let (draft, has_masks) = write(Vec::new());
        if has_masks && let Ok(file) = draft.open(options, Some(isa::NEWEST_BUNDLED)) {
            return Some(write(descriptions(&file)).0);
        }
        Some(draft)
    }

    /// The view of an instruction that a report quotes, whose function is not shown.
    pub(super) fn of_instruction(section: &Section, code: Span) -> MirView {
        let dump = Dump { name: Span::at(code.start), ..Dump::default() };
        let mut writer = Writer::new(section, &dump, Vec::new());
        writer.out.write(code, &preamble(section, writer.name()));
        writer.lone_instruction(code);
        let dumped = Dumped { ties_are_rewritten: false, is_complete: false };
        MirView { text: writer.out, rows: Vec::new(), dumped, progress: Progress::Early }
    }

    /// Where the options leave the release open, it is `release`, or else the text chooses it.
    pub fn open(&self, options: &Options, release: Option<u32>) -> Result<File<'_>, Refusal> {
        let options = release.map_or_else(|| options.clone(), |release| options.assuming(release));
        let stage = options.stage.max(self.progress);
        File::open(&self.text.text, &Options { stage, dumped: Some(self.dumped), ..options })
    }

    /// The part of the section's text that `span` was written for.
    pub fn origin(&self, span: Span) -> Span {
        self.text.origin(span)
    }

    /// The line of `section` that `span` stands for. The view may be of an earlier section with the same code.
    pub(super) fn row_in(&self, section: &Section, span: Span) -> Span {
        let (start, Some(dump)) = (self.origin(span).start, &section.excerpt.dump) else { return Span::at(0) };
        let row = self.rows.partition_point(|row| row.start <= start).checked_sub(1);
        row.and_then(|row| dump.lines.get(row)).copied().unwrap_or(dump.heading)
    }

    /// Where the text at `offset` of the section stands in the MIR view, if it does.
    pub fn offset_of(&self, offset: u32) -> Option<u32> {
        self.text.offset_of(offset)
    }

    /// Moves a finding's spans from the view to the section of the log. Its fixes are dropped, as logs are not edited.
    pub fn map_to_log(&self, diagnostic: &mut Diagnostic) {
        diagnostic.span = self.origin(diagnostic.span);
        for related in &mut diagnostic.related {
            related.span = self.origin(related.span);
        }
        diagnostic.fixes.clear();
        diagnostic.llc_refusal = None;
    }
}

/// The descriptions of a file's target, that of its release first.
pub(super) fn descriptions(file: &File) -> Vec<&'static Description> {
    let (catalog, triple) = (&file.options.catalog, &file.targets[0].triple);
    let Some(own) = catalog.nearest(triple, file.release().number) else { return Vec::new() };
    let others = catalog.releases().into_iter().rev().filter_map(|release| catalog.find(triple, release));
    [own].into_iter().chain(others.filter(|&other| other != own)).collect()
}

/// A RUN line and a module that say what the log does of the target.
fn preamble(section: &Section, name: &str) -> String {
    let (surroundings, mut text) = (&section.surroundings, String::new());
    let ir = surroundings.ir_of(name);
    let gpu = section.excerpt.gpu.map(|gpu| &section.excerpt.text[gpu.range()]);
    if let Some(gpu) = gpu.filter(|gpu| gpu.starts_with("gfx") && is_plain(gpu)) {
        _ = writeln!(text, "# RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu={gpu} %s");
    } else if let Some(command) = &surroundings.command {
        let options: String = command.options().map(|(name, value)| format!(" -{name}={value}")).collect();
        // A function may have a CPU of its own.
        let is_cpu_known = command.has("mcpu") || surroundings.known.is_some() || ir.is_some_and(|ir| ir.is_module());
        _ = writeln!(text, "# RUN: llc{options}{} %s", if is_cpu_known { "" } else { " -mcpu=%unknown" });
    }
    text.push_str("--- |\n");
    if let Some(known) = &surroundings.known {
        return text + &known.ir + "...\n";
    }
    if let Some(triple) = surroundings.module.as_ref().and_then(|module| module.triple()) {
        _ = writeln!(text, "  target triple = \"{triple}\"");
    }
    text + &format!("  {} {{ unreachable }}\n...\n", surroundings.signature(name))
}
