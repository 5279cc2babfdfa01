//! A function's control-flow graph, with what the CFG view and `mirverify cfg` show of each block.

use isa::LaneMask;
use mir::Span;
use model::analysis::Liveness;
use model::analysis::liveness::Peak;
use model::diagnostic::{Diagnostic, Severity};
use model::{Block, Function, Value};

use crate::File;

/// The blocks share this many names of virtual live-ins, though each may have [`LEAST_LIVE_INS`]. To list them all can
/// take blocks times registers.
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
    /// The graph of one of the file's functions, for its first target. `diagnostics` are in source order.
    pub fn of(file: &File, span: Span, diagnostics: &[Diagnostic]) -> Graph {
        let syntax = mir::Function::parse(file.text, span);
        let function = file.resolve(&syntax, &file.targets[0]);
        let liveness = Liveness::of(&function);
        let first_from = |offset| diagnostics.partition_point(|diagnostic| diagnostic.span.start < offset);
        let most_live_ins = LEAST_LIVE_INS.max(SHARED_LIVE_INS / function.blocks().len().max(1));
        let pressures: Vec<_> = liveness.peaks(function.blocks().rev()).collect();
        let blocks = function.blocks().zip(pressures.into_iter().rev()).map(|(block, pressure)| {
            let label = block.syntax().label;
            let end = block.next().map_or(span.end, |next| next.syntax().label.start);
            let inside = &diagnostics[first_from(label.start)..first_from(end)];
            let count = |severity| inside.iter().filter(|diagnostic| diagnostic.severity() == severity).count();
            GraphBlock {
                label: if block.syntax().number.is_some() { &file.text[label] } else { "(no label)" }.to_owned(),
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
    live.truncate(live.len() - usize::from(is_cut));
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

#[cfg(test)]
mod tests {
    use model::diagnostic::Example;

    use super::*;
    use crate::{Options, TargetFlags};

    #[test]
    fn blocks_carry_live_ins_pressure_and_faults() {
        let text = Example::file(
            "bb.0:\n  successors: %bb.7, %bb.7\n  %0:vreg_64 = IMPLICIT_DEF\nbb.7:\n  S_NOPP 0\n  S_ENDPGM 0, implicit %0.sub1",
        );
        let flags = TargetFlags { triple: Some("amdgcn".into()), cpu: Some("gfx900".into()), ..TargetFlags::default() };
        let options = Options { flags, ..Options::default() };
        let file = File::open(&text, &options).unwrap();
        let function = file.outline.functions[0];
        let on_typo: Vec<_> = file.check().into_iter().filter(|found| found.message.contains("S_NOPP")).collect();
        let Graph { blocks, edges, .. } = Graph::of(&file, function, &on_typo);
        assert_eq!(edges, [(0, 1)]);
        assert_eq!((blocks[0].errors, blocks[1].errors), (0, 1));
        assert_eq!((&*blocks[1].label, blocks[1].instructions), ("bb.7", 2));
        assert_eq!(blocks[1].live_ins, ["%0.sub1"]);
        assert_eq!(blocks[1].pressure, [("VGPR".to_owned(), 1)]);
    }
}
