//! A function's control-flow graph, with what the CFG view and `mirverify cfg` show of each block.

use isa::LaneMask;
use mir::Span;

use crate::analysis::Liveness;
use crate::analysis::liveness::Peak;
use crate::diagnostic::{Diagnostic, Severity};
use crate::{Block, Function, Value};

/// The most virtual live-ins that are listed over all blocks, though each block may list [`LEAST_LIVE_INS`]. A full
/// list could have as many names as blocks times registers.
const SHARED_LIVE_INS: usize = 100_000;
const LEAST_LIVE_INS: usize = 48;

pub struct Graph {
    pub function: String,
    pub span: Span,
    /// In text order.
    pub blocks: Vec<GraphBlock>,
    /// Positions in [`Self::blocks`], each pair once.
    pub edges: Vec<(usize, usize)>,
}

pub struct GraphBlock {
    pub label: String,
    /// Where the label is.
    pub span: Span,
    pub instructions: usize,
    /// As computed, whatever the block lists. In a huge function, a long list is cut short and ends in `…`.
    pub live_ins: Vec<String>,
    /// For each kind of register, the most that are live at once.
    pub pressure: Vec<(String, usize)>,
    pub errors: usize,
    pub warnings: usize,
}

impl Graph {
    /// `diagnostics` are in source order.
    pub fn of<'f>(function: &'f Function<'f>, diagnostics: &[Diagnostic]) -> Graph {
        let (span, liveness) = (function.syntax.span, Liveness::of(function));
        let first_from = |offset| diagnostics.partition_point(|diagnostic| diagnostic.span.start < offset);
        let most_live_ins = LEAST_LIVE_INS.max(SHARED_LIVE_INS / function.blocks().len().max(1));
        let pressures: Vec<_> = liveness.peaks(function.blocks().rev()).collect();
        let blocks = function.blocks().zip(pressures.into_iter().rev()).map(|(block, pressure)| {
            let label = block.syntax().label;
            let end = block.next().map_or(span.end, |next| next.syntax().label.start);
            let inside = &diagnostics[first_from(label.start)..first_from(end)];
            let count = |severity| inside.iter().filter(|diagnostic| diagnostic.severity() == severity).count();
            GraphBlock {
                label: if block.syntax().number.is_some() { &function.text[label] } else { "(no label)" }.to_owned(),
                span: label,
                instructions: block.instructions().len(),
                live_ins: first_live_in_names(&liveness, block, most_live_ins),
                pressure: pressure.into_iter().map(Peak::by_name).collect(),
                errors: count(Severity::Error),
                warnings: count(Severity::Warning),
            }
        });
        let edges = function.blocks().flat_map(|from| from.successors().map(move |to| (from.id(), to.id())));
        let mut edges: Vec<_> = edges.map(|(from, to)| (from.index(), to.index())).collect();
        edges.sort_unstable();
        edges.dedup();
        Graph { function: function.name.to_string(), span, blocks: blocks.collect(), edges }
    }
}

pub fn live_in_names(liveness: &Liveness, block: Block) -> Vec<String> {
    first_live_in_names(liveness, block, block.function.vregs().len())
}

fn first_live_in_names(liveness: &Liveness, block: Block, most_virtuals: usize) -> Vec<String> {
    let mut live = liveness.first_live_in(block, most_virtuals + 1);
    let is_cut = live.iter().filter(|(value, _)| matches!(value, Value::Virtual(_))).count() > most_virtuals;
    if is_cut {
        live.pop();
    }
    let names = live.into_iter().filter_map(|(value, lanes)| register_name(block.function, value, lanes));
    names.chain(is_cut.then(|| "…".to_owned())).collect()
}

/// A virtual register that is live only in part gets the name of that part, or else its lane mask.
pub(super) fn register_name(function: &Function, value: Value, lanes: LaneMask) -> Option<String> {
    let isa = function.isa;
    match value {
        Value::Physical(reg) => Some(format!("${}", isa.reg_name(reg))),
        Value::Virtual(vreg) if lanes == Liveness::WHOLE => Some(function.vreg_name(vreg).into_owned()),
        Value::Virtual(vreg) => Some(match isa.subregs().find(|&part| isa.subreg_lanes(part) == lanes) {
            Some(part) => format!("{}.{}", function.vreg_name(vreg), isa.subreg_name(part)),
            None => format!("{}:{lanes:#x}", function.vreg_name(vreg)),
        }),
        _ => None,
    }
}
