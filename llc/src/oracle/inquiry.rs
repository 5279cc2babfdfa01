//! Gets llc's verdict on every function, though it stops at the first that it refuses.
//!
//! It is asked again about the functions after that one. Where it does not say which function it means, as in a crash,
//! it is asked about each half. The functions that it is not asked about are blanked, so that line numbers hold.

use mir::{Span, yaml};
use model::diagnostic::Diagnostic;
use verifier::File;

use super::words::{self, Complaint, Words};
use super::{Answer, Ask, unasked};
use crate::verdict::LLC_ERROR;

/// Any llc that has the target accepts this.
pub(super) const EMPTY_FUNCTION: &str = "---\nname: f\n...\n";

/// What llc made of one function.
pub(super) enum Finding {
    Unheard,
    Accepted,
    Refused(Complaint),
}

pub(super) struct Inquiry<'a, 'b, E> {
    file: &'a File<'a>,
    arguments: &'a [String],
    ask: &'a mut Ask<'b, E>,
    findings: Vec<Finding>,
    /// llc has shown that it takes the target and the module.
    is_under_way: bool,
}

/// Why llc's verdict on some functions is missing.
type Obstacle = Option<Diagnostic>;

impl<'a, 'b, E> Inquiry<'a, 'b, E> {
    pub fn run(
        file: &'a File,
        arguments: &'a [String],
        ask: &'a mut Ask<'b, E>,
    ) -> Result<(Vec<Finding>, Obstacle), E> {
        let findings = file.outline.functions.iter().map(|_| Finding::Unheard).collect();
        let mut inquiry = Inquiry { file, arguments, ask, findings, is_under_way: false };
        let all: Vec<usize> = (0..file.outline.functions.len()).filter(|&index| !inquiry.is_duplicate(index)).collect();
        let obstacle = if all.is_empty() { inquiry.general_obstacle()? } else { inquiry.judge(&all)? };
        Ok((inquiry.findings, obstacle))
    }

    /// Whether an earlier function has the same name. Every llc refuses that, so it need not be asked.
    fn is_duplicate(&self, index: usize) -> bool {
        let name = self.file.names.get(index).filter(|name| !name.is_empty());
        name.is_some_and(|name| self.file.names.position(name) != Some(index))
    }

    /// `functions` are in order.
    fn judge(&mut self, mut functions: &[usize]) -> Result<Obstacle, E> {
        while !functions.is_empty() {
            let said = match self.ask_about(functions)? {
                Answer::Accepted => break,
                Answer::Missing(reason) => return Ok(Some(unasked(Span::at(0), &reason))),
                Answer::Failed(said) => said,
            };
            let Some((culprit, mut complaint)) = self.complaint(&said, functions) else { break };
            let position = match culprit.and_then(|index| functions.binary_search(&index).ok()) {
                Some(position) => position,
                None => {
                    if let obstacle @ Some(_) = self.general_obstacle()? {
                        return Ok(obstacle);
                    }
                    if functions.len() > 1 {
                        let (first, second) = functions.split_at(functions.len() / 2);
                        return self.judge(first)?.map_or_else(|| self.judge(second), |obstacle| Ok(Some(obstacle)));
                    }
                    complaint.forget_place();
                    0
                }
            };
            self.accept(&functions[..position]);
            self.findings[functions[position]] = Finding::Refused(complaint);
            functions = &functions[position + 1..];
        }
        self.accept(functions);
        Ok(None)
    }

    fn accept(&mut self, functions: &[usize]) {
        for &index in functions {
            self.findings[index] = Finding::Accepted;
        }
    }

    /// What llc has `said` against one of `functions`, and which that is. `None` if it only speaks of blanked ones.
    fn complaint(&self, said: &[u8], functions: &[usize]) -> Option<(Option<usize>, Complaint)> {
        let lines = String::from_utf8_lossy(said);
        // llc makes a machine function for every IR function, so it may also blame those whose MIR was blanked out.
        let named: Vec<_> =
            words::by_function(&lines).map(|(name, words)| (self.file.names.position(name), words)).collect();
        let is_asked_about = |index: Option<usize>| index.is_some_and(|index| functions.binary_search(&index).is_ok());
        if let Some((index, message)) = named.iter().find(|(index, _)| is_asked_about(*index)).cloned() {
            return Some((index, Complaint::Words(Words { place: None, message, is_crash: false })));
        }
        let all_blanked = !named.is_empty() && named.iter().all(|(index, _)| index.is_some());
        if all_blanked && words::has_no_other_failure(&lines) {
            return None;
        }
        let rest = lines.split_inclusive('\n').filter(|line| !all_blanked || words::by_function(line).next().is_none());
        let complaint = Complaint::read(rest.collect::<String>().as_bytes(), self.file.text);
        Some((self.culprit(&complaint), complaint))
    }

    fn culprit(&self, complaint: &Complaint) -> Option<usize> {
        match complaint {
            Complaint::Reports { function, .. } => self.file.names.position(function),
            Complaint::Words(Words { place, .. }) => {
                let (functions, place) = (&self.file.outline.functions, (*place)?);
                let index = functions.partition_point(|function| function.start <= place).checked_sub(1)?;
                functions[index].touches(place).then_some(index)
            }
        }
    }

    /// What llc has against the command line or the module, whatever the functions are.
    fn general_obstacle(&mut self) -> Result<Obstacle, E> {
        if std::mem::replace(&mut self.is_under_way, true) {
            return Ok(None);
        }
        let Words { place, message, .. } = match self.ask_about(&[])? {
            Answer::Accepted => return Ok(None),
            Answer::Missing(reason) => return Ok(Some(unasked(Span::at(0), &reason))),
            Answer::Failed(said) if self.complaint(&said, &[]).is_none() => return Ok(None),
            Answer::Failed(said) => words::plain(&said, self.file.text),
        };
        let (text, outline) = (self.file.text, &self.file.outline);
        if outline.module.is_none() || !matches!((self.ask)(self.arguments, EMPTY_FUNCTION)?, Answer::Accepted) {
            return Ok(Some(unasked(Span::at(0), &format!("it fails on any function for this target ({message})"))));
        }
        let first = outline.functions.first().copied().or(outline.module).unwrap_or(Span::at(0));
        Ok(Some(match place {
            Some(place) => Diagnostic::new(&LLC_ERROR, words::word_at(text, place), message),
            // No line of the module is to blame, so the error goes on the first function that it keeps llc from.
            None => {
                let span = mir::Function::name(text, first).map_or(Span::at(first.start), |(_, span)| span);
                Diagnostic::new(&LLC_ERROR, span, format!("{message} (the fault is in the IR module)"))
            }
        }))
    }

    fn ask_about(&mut self, functions: &[usize]) -> Result<Answer, E> {
        let text = self.text_with(functions);
        (self.ask)(self.arguments, &text)
    }

    /// The file with only `functions` in it.
    fn text_with(&self, functions: &[usize]) -> String {
        let (file, mut text, mut copied) = (self.file, String::with_capacity(self.file.text.len()), 0);
        for (index, function) in file.outline.functions.iter().enumerate() {
            if functions.binary_search(&index).is_ok() {
                continue;
            }
            text.push_str(&file.text[copied..function.start as usize]);
            // Without a module, a function is a global that later ones may name.
            let name = if file.module.is_none() && !self.is_duplicate(index) { file.names.get(index) } else { None };
            text.extend(name.map(|name| format!("name: {}", yaml::quote(name))));
            text.extend(file.text[*function].matches('\n'));
            copied = function.end as usize;
        }
        // What follows the last function, such as Triton's notes, is not for llc.
        let end = file.outline.functions.last().map_or(file.text.len(), |last| last.end as usize);
        text + &file.text[copied..end]
    }
}
