//! The rules of a comparison, and their words. Every place is in the new version.

use std::collections::BTreeMap;

use isa::OpcodeFlags;
use mir::Span;
use mir::body::MemoryFlags;
use model::diagnostic::{Diagnostic, Related, Rule};
use model::{Block, BlockId, Input, Instr, InstrId, rule};

use super::order::{Cause, Crossing};
use super::pairing::Pairing;
use super::proof::{Both, Doubt, Misread};
use super::roles::{Role, accesses};
use super::values::{Node, ValueId};
use super::version::Version;

pub static RULES: &[&Rule] = &[&CHANGED_VALUE, &CHANGED_ORDER, &MEMORY_ORDER, &UNPROVEN];

rule! {
    /// An instruction reads another value than it did in the old version.
    ///
    /// Only `mirverify compare` and `mirverify passes` report this. Values are followed through copies, spills and
    /// reloads, by lane and register unit, so names do not matter. Opcodes are not interpreted: `(a + b) + c` and
    /// `(a + c) + b` count as different.
    static CHANGED_VALUE: Error "changed-value"
    before "$sgpr0 = S_ADD_I32 $sgpr0, 1, implicit-def dead $scc\nS_CMP_LG_U32 $sgpr1, 0, implicit-def $scc\nS_ENDPGM 0, implicit $sgpr0, implicit $scc"
    bad "S_CMP_LG_U32 $sgpr1, 0, implicit-def $scc\n$sgpr0 = S_ADD_I32 $sgpr0, 1, implicit-def dead $scc\nS_ENDPGM 0, implicit $sgpr0, implicit $scc"
    good "$sgpr2 = S_ADD_I32 $sgpr0, 1, implicit-def dead $scc\nS_CMP_LG_U32 $sgpr1, 0, implicit-def $scc\n$sgpr0 = COPY $sgpr2\nS_ENDPGM 0, implicit $sgpr0, implicit $scc"
}

rule! {
    /// An access has passed a barrier, or another access to the same bytes.
    ///
    /// Only `mirverify compare` and `mirverify passes` report this. Barriers are calls, fences, volatile accesses,
    /// atomics that acquire or release, and all else with side effects, other than hints to the scheduler. They must
    /// also keep their order among themselves.
    static CHANGED_ORDER: Error "changed-order"
    before "%0:vgpr_32 = COPY $vgpr0\nS_BARRIER\n%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec"
    bad "%0:vgpr_32 = COPY $vgpr0\n%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec\nS_BARRIER"
    good "S_BARRIER\n%0:vgpr_32 = COPY $vgpr0\n%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec"
}

rule! {
    /// A write and another access have changed places, and may overlap.
    ///
    /// Only `mirverify compare` reports this. Address spaces, a common base with offsets, stack
    /// objects, globals, `invariant` and alias scopes all keep it quiet. llc's schedulers know more, as they can follow
    /// pointers through the IR.
    pub(crate) static MEMORY_ORDER: Warning "memory-order"
    before "DS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0, implicit $exec\n$vgpr3 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec\n$vgpr4 = GLOBAL_LOAD_DWORD $vgpr6_vgpr7, 0, 0, implicit $exec"
    bad "$vgpr3 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec\nDS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0, implicit $exec\n$vgpr4 = GLOBAL_LOAD_DWORD $vgpr6_vgpr7, 0, 0, implicit $exec"
    good "$vgpr4 = GLOBAL_LOAD_DWORD $vgpr6_vgpr7, 0, 0, implicit $exec\nDS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0, implicit $exec\n$vgpr3 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec"
}

rule! {
    /// A change could be neither proved harmless nor shown to be wrong.
    ///
    /// Only `mirverify compare` reports this: when opcodes, constants or the CFG have changed, when a function is in one
    /// version only, or when a line cannot be read. The rest of a function is still checked where that is possible.
    pub(crate) static UNPROVEN: Warning "unproven"
    before "%0:sreg_32 = S_MUL_I32 $sgpr0, 2\nS_ENDPGM 0, implicit %0"
    bad "%0:sreg_32 = S_LSHL_B32 $sgpr0, 1, implicit-def dead $scc\nS_ENDPGM 0, implicit %0"
    good "$sgpr1 = S_MUL_I32 $sgpr0, 2\nS_ENDPGM 0, implicit $sgpr1"
}

/// In one warning.
const DOUBTS_SHOWN: usize = 9;

/// The number of the line on which the user sees a span.
pub type LineOf<'l> = &'l dyn Fn(Span) -> usize;

pub(super) struct Wording<'w, 'f> {
    pub pairing: &'w Pairing<'w, 'f>,
    pub old_line: LineOf<'w>,
    pub new_line: LineOf<'w>,
}

impl Wording<'_, '_> {
    pub fn misread(&self, misread: &Misread) -> Diagnostic {
        let Misread { read, sources, .. } = misread;
        let Pairing { old, new, .. } = *self.pairing;
        let reader = new.instr(read.reader);
        let (span, what) = match read.port {
            Input::Operand(index) => (reader.operand_span(index), reader.operand_text(index).to_owned()),
            Input::Unnamed(reg) => (reader.opcode_span(), format!("${}", reader.function.isa.reg_name(reg))),
        };
        // Where the values are merges of one block, only their sources tell them apart.
        let is_by_path = matches!(
            (old.values.node(read.values.was), new.values.node(read.values.now)),
            (Node::Merge { block: a, .. }, Node::Merge { block: b, .. }) if a == b
        );
        let Both { mut was, mut now } = if is_by_path { *sources } else { read.values };
        // A copy that is gone cannot be pointed at, and one that writes both values does not tell them apart.
        if self.place_in_new(was).is_none() && matches!(old.values.node(was), Node::Copy { .. }) {
            was = sources.was;
        }
        if self.place_in_new(was).is_some() && self.place_in_new(was) == new.values.node(now).writer() {
            (was, now) = (sources.was, sources.now);
        }
        let (then, writer) = (self.place_in_new(was), new.values.node(now).writer());
        let is_other_part = then.is_some() && then == writer && new.values.is_defined(now);
        let message = format!(
            "{}`{}` now reads `{what}` {}; before, it read {}",
            if is_by_path { "on some path, " } else { "" },
            reader.name(),
            self.present(now),
            if is_other_part { "another part of what that line writes".to_owned() } else { self.former(was) },
        );
        Diagnostic {
            related: self.writers(misread, Both { was, now }),
            ..Diagnostic::new(&CHANGED_VALUE, span, message)
        }
    }

    /// The instructions behind the two values that a message names, each once.
    fn writers(&self, Misread { read, sources, moves }: &Misread, Both { was, now }: Both) -> Vec<Related> {
        let new = self.pairing.new;
        let (then, writer) = (self.place_in_new(was), new.values.node(now).writer());
        let source = new.values.node(sources.now).writer();
        let label = |instr| match new.values.node(sources.now) {
            Node::Undefined(Some(by)) if by == instr => "the value is lost here",
            _ if Some(instr) == writer => "it now reads this",
            _ if Some(instr) == source => "which is made here",
            _ => "by way of this",
        };
        let now_from = writer.into_iter().chain(moves.iter().copied()).chain(source).map(|instr| (instr, label(instr)));
        let was_from = then.into_iter().chain(self.place_in_new(sources.was)).map(|instr| (instr, "it read this"));
        let mut seen = vec![read.reader];
        let places = now_from.chain(was_from).filter(|(instr, _)| {
            let is_fresh = !seen.contains(instr);
            seen.push(*instr);
            is_fresh
        });
        places.map(|(instr, label)| related(new.instr(instr), label)).collect()
    }

    /// Where the instruction that wrote a value of the old version now is.
    fn place_in_new(&self, was: ValueId) -> Option<InstrId> {
        self.pairing.place_of(self.pairing.old.values.node(was).writer()?)
    }

    /// Completes "now reads `%1` ...".
    fn present(&self, now: ValueId) -> String {
        let new = self.pairing.new;
        match new.values.node(now) {
            Node::Result { instr, .. } | Node::Copy { instr, .. } => format!("from line {}", self.line(instr)),
            Node::Undefined(Some(by)) if new.instr(by).opcode().is(OpcodeFlags::CALL) => {
                format!("after the call on line {} has clobbered it", self.line(by))
            }
            Node::Undefined(Some(by)) => format!("after line {} has left it undefined", self.line(by)),
            Node::Undefined(None) => "while it is undefined".to_owned(),
            Node::Entry(_) => "as it was on entry to the function".to_owned(),
            Node::Merge { block, .. } if is_loop_header(new.function.block(block)) => {
                "from the previous iteration".to_owned()
            }
            Node::Merge { block, .. } => format!("as it was on entry to {}", new.function.block(block).name()),
        }
    }

    /// Completes "before, it read ...".
    fn former(&self, was: ValueId) -> String {
        let Pairing { old, new, .. } = *self.pairing;
        match (old.values.node(was), self.place_in_new(was)) {
            (_, Some(instr)) => format!("the value from line {}", self.line(instr)),
            (Node::Entry(grain), _) => match old.holder_of(grain) {
                Some(reg) => format!("what `${}` held on entry", old.function.isa.reg_name(reg)),
                None => "a value from the caller".to_owned(),
            },
            (Node::Merge { block, .. }, _) if is_loop_header(new.function.block(block)) => {
                "the value of the previous iteration".to_owned()
            }
            (Node::Merge { block, .. }, _) => format!("a value that flows into {}", new.function.block(block).name()),
            (node, _) => node
                .writer()
                .map_or("another value".to_owned(), |instr| format!("the result of {}", self.in_old(instr))),
        }
    }

    pub fn crossing(&self, &Crossing { moved, passed, cause }: &Crossing) -> Diagnostic {
        let new = self.pairing.new;
        let (rule, reason) = match cause {
            Cause::Barrier => (&CHANGED_ORDER, ""),
            Cause::Overlap => (&CHANGED_ORDER, ", which touches the same bytes"),
            Cause::MayOverlap => (&MEMORY_ORDER, ", which may touch the same bytes"),
        };
        let (side, other_side) = if moved < passed { ("above", "after") } else { ("below", "before") };
        let message = format!(
            "this {} moved {side} the {} on line {}{reason}",
            noun(new, moved),
            noun(new, passed),
            self.line(passed)
        );
        let related = vec![related(new.instr(passed), &format!("it came {other_side} this"))];
        Diagnostic { related, ..Diagnostic::new(rule, new.instr(moved).opcode_span(), message) }
    }

    /// One warning for each block, as one rewrite tends to raise many doubts.
    pub fn doubts(&self, doubts: &[Doubt]) -> Vec<Diagnostic> {
        let Pairing { old, new, .. } = *self.pairing;
        let mut by_block = BTreeMap::<Option<BlockId>, BTreeMap<_, Doubt>>::new();
        for &doubt in doubts {
            // In text order, and what is gone last.
            let (block, rank) = match doubt {
                Doubt::TooCostly => (None, None),
                Doubt::Removed(instr) => (Some(old.block_of(instr)), Some((true, instr))),
                Doubt::Added(instr)
                | Doubt::Replaced(instr)
                | Doubt::Commuted(instr)
                | Doubt::LostOperand(instr)
                | Doubt::LeftBlock(instr)
                | Doubt::OtherThreads(instr)
                | Doubt::CalleeSaved(instr)
                | Doubt::Bundled(instr)
                | Doubt::OtherLoad(instr) => (Some(new.block_of(instr)), Some((false, instr))),
            };
            by_block.entry(block).or_default().entry(rank).or_insert(doubt);
        }
        let warning = |doubts: BTreeMap<_, Doubt>| {
            let mut places = doubts.into_values().take(DOUBTS_SHOWN).map(|doubt| self.doubt(doubt));
            let first = places.next()?;
            let message = format!("not proved: {}", first.message);
            Some(Diagnostic { related: places.collect(), ..Diagnostic::new(&UNPROVEN, first.span, message) })
        };
        by_block.into_values().filter_map(warning).collect()
    }

    fn doubt(&self, doubt: Doubt) -> Related {
        let Pairing { old, new, .. } = *self.pairing;
        let (instr, what) = match doubt {
            Doubt::TooCostly => {
                let message = "the versions differ in too many ways to follow them all".to_owned();
                return Related { span: new.function.name_span(), message };
            }
            Doubt::Removed(instr) => {
                let block = new.function.block(old.block_of(instr));
                let neighbour = old.instr(instr).following().find_map(|next| self.pairing.new_of(next.id()));
                let span = neighbour.map_or(block.syntax().label, |next| new.instr(next).opcode_span());
                return Related { span, message: format!("{} is gone from {}", self.in_old(instr), block.name()) };
            }
            Doubt::Added(instr) => {
                let mut gone = old
                    .instrs_in(new.block_of(instr))
                    .filter(|&it| old.role(it).does_work() && self.pairing.is_removed(it));
                match gone.find(|&it| old.instr(it).opcode() == new.instr(instr).opcode()) {
                    Some(it) => (instr, format!("has other constants or flags than {}", self.in_old(it))),
                    None => (instr, "is new here, and what opcodes compute is not known".to_owned()),
                }
            }
            Doubt::Replaced(instr) => (instr, "reads other values, among instructions that were rewritten".to_owned()),
            Doubt::Commuted(instr) => {
                (instr, "has its operands swapped, and which of them commute is not known".to_owned())
            }
            Doubt::LostOperand(instr) => (instr, "has lost an implicit operand".to_owned()),
            Doubt::LeftBlock(instr) => (instr, "comes from another block, and may depend on where it runs".to_owned()),
            Doubt::OtherThreads(instr) => {
                (instr, "comes from another block, where other threads may be active".to_owned())
            }
            Doubt::CalleeSaved(instr) => (instr, "leaves another value in a callee-saved register".to_owned()),
            Doubt::Bundled(instr) => (instr, "reads what its own bundle writes, and has no `internal` flag".to_owned()),
            Doubt::OtherLoad(instr) => (instr, "stands in for a load on the other side of a write".to_owned()),
        };
        related(new.instr(instr), &format!("`{}` {what}", new.instr(instr).name()))
    }

    fn line(&self, new: InstrId) -> usize {
        (self.new_line)(self.pairing.new.instr(new).opcode_span())
    }

    fn in_old(&self, old: InstrId) -> String {
        let instr = self.pairing.old.instr(old);
        format!("the `{}` on line {} of the old version", instr.name(), (self.old_line)(instr.opcode_span()))
    }
}

fn related(instr: Instr, message: &str) -> Related {
    Related { span: instr.opcode_span(), message: message.to_owned() }
}

fn is_loop_header(block: Block) -> bool {
    let cfg = block.function.cfg();
    block.predecessors().any(|from| cfg.is_reachable(from.id()) && cfg.dominates(block.id(), from.id()))
}

/// "read", "volatile write", "call", or the opcode.
fn noun(version: &Version, id: InstrId) -> String {
    let instr = version.instr(id);
    let is_volatile = instr.memory().iter().any(|memory| memory.flags.contains(MemoryFlags::VOLATILE));
    let is_atomic = instr.memory().iter().any(|memory| memory.ordering.is_some());
    let access = match accesses(instr) {
        _ if instr.opcode().is(OpcodeFlags::CALL) => return "call".to_owned(),
        _ if version.role(id) == Role::Barrier && !is_volatile && !is_atomic => return format!("`{}`", instr.name()),
        (true, false) => "read",
        (false, true) => "write",
        _ => "access",
    };
    let quality = match (is_volatile, is_atomic) {
        (true, _) => "volatile ",
        (false, true) => "atomic ",
        (false, false) => "",
    };
    format!("{quality}{access}")
}
