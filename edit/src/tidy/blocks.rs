//! What a block need not say.

use mir::Span;
use model::diagnostic::Edit;
use model::{Block, Function};
use rustc_hash::FxHashSet;

use crate::body::{remove_probabilities, remove_successors};
use crate::places::{code, line_at};
use crate::text::{lines, lines_of, remove};

pub fn remove_inferred_successors(function: &Function, edits: &mut Vec<Edit>) {
    for block in function.blocks().filter(|_| function.cfg_is_intact) {
        let written = block.written_successors();
        // llc rounds thirds in one way when it reads them, and in another when it infers them.
        let are_even = written.iter().all(|successor| successor.probability == written[0].probability)
            && (written.is_empty() || written.len().is_power_of_two());
        let mut seen = FxHashSet::default();
        let inferred = block.implied_successors().filter(|&successor| seen.insert(successor));
        if are_even && block.is_intact() && inferred.eq(block.successors().map(Block::id)) {
            remove_successors(block, edits);
        } else if are_even {
            remove_probabilities(block, edits);
        }
    }
}

/// llc's blank lines hold spaces, and some separated what has now gone.
pub fn remove_blank_lines(function: &Function, edits: &mut Vec<Edit>) {
    let (text, Some(code)) = (function.text, code(function)) else { return };
    let is_blank = |line: Span| text[line].trim().is_empty();
    let headings: FxHashSet<u32> =
        function.blocks().map(|block| line_at(text, block.syntax().label.start).start).collect();
    let code = lines_of(text, code);
    let all: Vec<Span> = lines(text, code).collect();
    for (at, &line) in all.iter().enumerate().filter(|&(_, &line)| is_blank(line)) {
        let is_needless = match all.get(at + 1) {
            Some(&next) if is_blank(next) => true,
            Some(next) => {
                let previous = all[..at].iter().rfind(|&&line| !is_blank(line));
                previous.is_none_or(|it| headings.contains(&it.start) && !headings.contains(&next.start))
            }
            None => text[code.end as usize..].starts_with("..."),
        };
        edits.push(remove(if is_needless { lines_of(text, line) } else { line }));
    }
}
