//! Tells a fault that lasts from a new one, although passes move its instruction and rename its registers.

use mir::log::Excerpt;
use model::diagnostic::{Diagnostic, Severity};
use rustc_hash::FxHashMap;

const LIKENESSES: usize = 4;

/// The faults that one function has had so far.
#[derive(Default)]
pub(super) struct Faults {
    all: Vec<Fault>,
    had_virtual_registers: bool,
}

struct Fault {
    rule: &'static str,
    /// From the most telling to the least: the message, the marked text, the opcode, and nothing.
    likenesses: [String; LIKENESSES],
    /// It was in the last dump. Any other may only be hidden, as an error hides the warnings.
    is_current: bool,
}

impl Faults {
    /// Drops from `found`, the findings in the next dump, each that continues an earlier fault.
    pub fn keep_new(&mut self, found: &mut Vec<Diagnostic>, excerpt: &Excerpt) {
        let text = excerpt.text.as_str();
        let has_virtual_registers = excerpt.dump.as_ref().is_some_and(|dump| dump.property(text, "NoVRegs").is_none());
        let is_just_allocated =
            std::mem::replace(&mut self.had_virtual_registers, has_virtual_registers) && !has_virtual_registers;
        let faults: Vec<_> = found.iter().map(|diagnostic| Fault::of(diagnostic, excerpt)).collect();
        let (mut is_new, mut goes_on) = (vec![true; faults.len()], vec![false; self.all.len()]);
        // Register allocation rewrites most lines, so just after it a fault matches an earlier one by its rule alone.
        let likenesses = if is_just_allocated { LIKENESSES } else { LIKENESSES - 1 };
        for likeness in 0..likenesses {
            let mut open = FxHashMap::<_, Vec<usize>>::default();
            for (index, old) in self.all.iter().enumerate().rev() {
                if !goes_on[index] && (old.is_current || likeness == 0) {
                    open.entry(old.key(likeness)).or_default().push(index);
                }
            }
            for (fault, is_new) in faults.iter().zip(&mut is_new).filter(|(_, is_new)| **is_new) {
                if let Some(old) = open.get_mut(&fault.key(likeness)).and_then(Vec::pop) {
                    (*is_new, goes_on[old]) = (false, true);
                }
            }
        }
        let hidden = self.all.drain(..).zip(goes_on).filter(|(_, goes_on)| !goes_on);
        self.all = hidden.map(|(old, _)| Fault { is_current: false, ..old }).chain(faults).collect();
        let mut is_new = is_new.into_iter();
        found.retain(|diagnostic| is_new.next() == Some(true) || diagnostic.severity() == Severity::Note);
    }
}

impl Fault {
    fn of(diagnostic: &Diagnostic, excerpt: &Excerpt) -> Fault {
        let (text, lines) = (excerpt.text.as_str(), excerpt.dump.as_ref().map_or(&[][..], |dump| &dump.lines));
        let line = lines.get(lines.partition_point(|line| line.end < diagnostic.span.start));
        let words = line.into_iter().flat_map(|&line| text[line].split(' '));
        let opcode = words.take(64).find(|word| word.contains(char::is_uppercase)).unwrap_or_default();
        let marked = text[diagnostic.span].chars().take(80).collect();
        let likenesses = [diagnostic.message.to_string(), marked, opcode.to_owned(), String::new()];
        Fault { rule: diagnostic.rule.name, likenesses, is_current: true }
    }

    fn key(&self, likeness: usize) -> (&'static str, &str) {
        (self.rule, &self.likenesses[likeness])
    }
}
