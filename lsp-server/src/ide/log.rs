//! A log of llc. The other features work on the MIR view of one dump, and their results are placed in the log.

use llc::log::{Log, MirView, Pass, Reproducer, Section, Side};
use mir::Span;
use mir::log::Line;
use model::analysis::graph::Graph;
use model::diagnostic::{Diagnostic, Severity};
use verifier::{File, Options, Refusal};

use super::hints::{self, Hint};
use super::meet;
use super::structure::Symbol;

/// Never empty, and in text order.
pub struct Sections(Vec<Section>);

/// Where the text that a feature has read stands in the document.
#[derive(Clone, Copy)]
pub enum Placement<'a> {
    Same,
    Dump(&'a Section, &'a MirView),
}

impl Placement<'_> {
    pub fn of(self, span: Span) -> Span {
        match self {
            Placement::Same => span,
            Placement::Dump(section, view) => in_log(section, view.origin(span)),
        }
    }
}

impl Sections {
    /// `None` if the text is no log, or has no machine code.
    pub fn read(text: &str, options: &Options) -> Result<Option<Sections>, Refusal> {
        if !mir::log::is_log(text.as_bytes()) {
            return Ok(None);
        }
        if u32::try_from(text.len()).is_err() {
            return Err(Refusal::TooLarge);
        }
        let mut log = Log::new(options);
        let mut sections = log.feed(text.as_bytes())?;
        sections.extend(log.finish()?);
        Ok((!sections.is_empty()).then_some(Sections(sections)))
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let placed = |section: &Section, mut found: Diagnostic| {
            let related = found.related.iter_mut().map(|related| &mut related.span);
            for span in related.chain([&mut found.span]) {
                *span = in_log(section, *span);
            }
            found
        };
        self.0.iter().flat_map(|it| it.diagnostics.iter().map(move |found| placed(it, found.clone()))).collect()
    }

    /// Calls `read` with the last dump as a file, which has what is known of the target.
    pub fn with_last_file<T>(&self, options: &Options, read: impl FnOnce(&File) -> T) -> Option<T> {
        with_file(self.0.iter().rfind(|section| section.excerpt.dump.is_some())?, options, |file, _| Some(read(file)))
    }

    /// Asks a feature about the code at `offset`.
    pub fn look<T>(
        &self,
        options: &Options,
        offset: u32,
        feature: impl FnOnce(&File, u32, Placement) -> Option<T>,
    ) -> Option<T> {
        let section = &self.0[self.position(offset)?];
        with_file(section, options, |file, view| {
            let offset = view.offset_of(section.excerpt.offset_of(offset.into()))?;
            feature(file, offset, Placement::Dump(section, view))
        })
    }

    pub fn hints(&self, options: &Options, range: Span) -> Vec<Hint> {
        let of_section = |section| {
            with_file(section, options, |file, view| {
                let all = hints::hints(file, Span::new(0, file.text.len())).into_iter();
                // The words of inline asm are numbers only in the MIR view.
                let is_as_logged =
                    |hint: &Hint| file.text[hint.operand] == section.excerpt.text[view.origin(hint.operand).range()];
                let placed = |hint: Hint| Hint { operand: Placement::Dump(section, view).of(hint.operand), ..hint };
                Some(all.filter(is_as_logged).map(placed).filter(|hint| meet(hint.operand, range)).collect::<Vec<_>>())
            })
        };
        self.0.iter().filter(|section| meet(extent(section), range)).filter_map(of_section).flatten().collect()
    }

    /// Every fault that the dump has marks its block, whichever dump it was reported in.
    pub fn graph(&self, options: &Options, offset: u32) -> Option<Graph> {
        let section = &self.0[self.position(offset)?];
        with_file(section, options, |file, view| {
            let mut found = file.check();
            // What llc's parser would refuse is no fault of a dump.
            found.retain(|found| found.rule.severity != Severity::Error || !found.llc_reports.is_empty());
            let mut graph =
                file.with_function(*file.outline.functions.first()?, |function| Graph::of(function, &found));
            graph.span = extent(section);
            for block in &mut graph.blocks {
                block.span = Placement::Dump(section, view).of(block.span);
            }
            Some(graph)
        })
    }

    /// The dump at `offset` as a test that runs the pass which comes next.
    pub fn test(&self, options: &Options, offset: u32) -> Result<String, String> {
        let position = self.position(offset).ok_or("Put the cursor in a dump of machine code.")?;
        let section = &self.0[position];
        let later = self.0[position + 1..].iter().filter(|later| later.function() == section.function());
        let next = later.take_while(|later| !later.is_first).find(|later| later.pass != section.pass);
        let pass =
            section.pass.as_ref().filter(|pass| pass.side == Side::Before).or(next.and_then(|it| it.pass.as_ref()));
        Reproducer::of(&[section], pass, options)
            .map(|test| test.text)
            .map_err(|error| format!("No test was made: {error}."))
    }

    /// Each run of dumps of one function, with their passes.
    pub fn symbols(&self) -> Vec<Symbol> {
        let dumps: Vec<(&Section, Span)> =
            self.0.iter().filter_map(|it| Some((it, in_log(it, it.excerpt.dump.as_ref()?.name)))).collect();
        let of_dump = |&(section, name_span): &(&Section, Span)| {
            let pass = section.pass.as_ref().map_or_else(|| format!("line {}", section.line()), Pass::to_string);
            let name = if section.is_repeat { format!("{pass} (no change)") } else { pass };
            Symbol { name, name_span, span: extent(section), children: Vec::new() }
        };
        let runs = dumps.chunk_by(|(one, _), (next, _)| one.function() == next.function() && !next.is_first);
        let of_function = |run: &[(&Section, Span)]| Symbol {
            name: run[0].0.function().filter(|name| !name.trim().is_empty()).unwrap_or("(no name)").to_owned(),
            name_span: run[0].1,
            span: extent(run[0].0).to(extent(run[run.len() - 1].0)),
            children: run.iter().map(of_dump).collect(),
        };
        runs.map(of_function).collect()
    }

    /// The dumps, and their blocks.
    pub fn folds(&self) -> Vec<Span> {
        let mut folds = Vec::new();
        for section in &self.0 {
            let Some(dump) = &section.excerpt.dump else { continue };
            folds.push(extent(section));
            let is_label = |(_, line): &(Span, Line)| matches!(line, Line::Label { .. });
            let code: Vec<_> = dump.syntax(&section.excerpt.text).skip_while(|line| !is_label(line)).collect();
            let blocks = code.chunk_by(|_, next| !is_label(next)).filter(|block| block.len() > 1);
            folds.extend(blocks.map(|block| in_log(section, block[0].0.to(block[block.len() - 1].0))));
        }
        folds
    }

    fn position(&self, offset: u32) -> Option<usize> {
        let position = self.0.partition_point(|section| extent(section).start <= offset).checked_sub(1)?;
        extent(&self.0[position]).touches(offset).then_some(position)
    }
}

fn with_file<T>(section: &Section, options: &Options, read: impl FnOnce(&File, &MirView) -> Option<T>) -> Option<T> {
    let view = MirView::of(section, options)?;
    read(&view.open(options, section.release.map(|release| release.number)).ok()?, &view)
}

fn in_log(section: &Section, span: Span) -> Span {
    let [start, end] = [span.start, span.end].map(|offset| section.excerpt.offset_in_log(offset) as u32);
    Span { start, end }
}

fn extent(section: &Section) -> Span {
    in_log(section, Span::new(0, section.excerpt.text.trim_end().len()))
}
