//! Vector code between a join and the instruction that restores the exec mask there.

use std::cell::LazyCell;

use isa::OpcodeFlags;
use model::analysis::Liveness;
use model::diagnostic::Report;
use model::{Block, Instr, Operand, Traits, rule};

use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::Format;

rule! {
    /// AMDGPU: a vector register is written at a join before the exec mask is restored, and read after it.
    ///
    /// The write reaches only the lanes that took the branch, or none, and the others then read what was there before.
    /// A spill in that place has the same fault. It belongs after the instruction that restores `$exec`.
    pub(super) static WRITE_BEFORE_EXEC_RESTORE: Warning "write-before-exec-restore"
    bad "bb.0:\n  S_CBRANCH_EXECZ %bb.2, implicit $exec\nbb.1:\nbb.2:\n  $vgpr1 = COPY $vgpr0\n  $exec = S_OR_B64 $exec, $sgpr4_sgpr5, implicit-def $scc\n  S_ENDPGM 0, implicit $vgpr1"
    good "bb.0:\n  S_CBRANCH_EXECZ %bb.2, implicit $exec\nbb.1:\nbb.2:\n  $exec = S_OR_B64 $exec, $sgpr4_sgpr5, implicit-def $scc\n  $vgpr1 = COPY $vgpr0\n  S_ENDPGM 0, implicit $vgpr1"
}

/// Following a write costs a pass over the block.
const MOST_WRITES_FOLLOWED: usize = 32;

pub(super) fn check(gpu: &Gpu, report: &mut Report) {
    let function = gpu.function;
    let mut joins = Vec::from_iter(function.blocks().filter_map(entered_without_lanes).map(Block::id));
    joins.sort_unstable();
    joins.dedup();
    let liveness = LazyCell::new(|| Liveness::of(function));
    for join in joins.into_iter().map(|id| function.block(id)) {
        let writes_exec = |instr: &Instr| instr.operands().iter().any(|it| it.is_def() && is_exec(gpu, it));
        let Some(restore) = join.instructions().find(writes_exec).filter(|&it| restores(gpu, it)) else { continue };
        let early = join.instructions().take_while(|instr| instr.id() != restore.id()).filter(|&it| heeds_exec(it));
        let writes = early.filter_map(|instr| Some((instr, moved_vector(gpu, instr)?)));
        for (instr, operand) in writes.take(MOST_WRITES_FOLLOWED) {
            if operand.is_def() && !liveness.is_live_after(restore, operand.value) {
                continue;
            }
            let (name, done) = (&function.text[operand.span()], if operand.is_def() { "written" } else { "spilled" });
            let message =
                format!("`{name}` is {done} before `$exec` is restored, so the lanes that rejoin here miss it");
            report
                .warn(&WRITE_BEFORE_EXEC_RESTORE, instr, operand.span(), message)
                .related(restore.opcode_span(), "`$exec` is restored here");
        }
    }
}

/// Where `block` goes when no lane is active: past a divergent branch, or out of a divergent loop.
fn entered_without_lanes(block: Block) -> Option<Block> {
    let mut terminators = block.instructions().rev().take_while(|instr| instr.is(OpcodeFlags::TERMINATOR));
    let branch = terminators.find(|instr| instr.name().starts_with("S_CBRANCH_EXEC"))?;
    let target = branch.operand(0)?.block()?;
    let is_taken = branch.name() == "S_CBRANCH_EXECZ";
    block.successors().find(|successor| (successor.id() == target) == is_taken)
}

fn is_exec(gpu: &Gpu, operand: &Operand) -> bool {
    operand.reg().is_some_and(|reg| gpu.isa.overlap(reg, gpu.lookups.exec))
}

/// Whether `instr` adds saved lanes to the active ones. With all ones in their place, it starts whole-wave code.
fn restores(gpu: &Gpu, instr: Instr) -> bool {
    match (instr.name().trim_end_matches("_term"), instr.operands()) {
        ("S_OR_B32" | "S_OR_B64", [_, a, b, ..]) => {
            a.is_register() && b.is_register() && is_exec(gpu, a) != is_exec(gpu, b)
        }
        ("S_OR_SAVEEXEC_B32" | "S_OR_SAVEEXEC_B64", [_, saved, ..]) => saved.is_register(),
        _ => false,
    }
}

fn heeds_exec(instr: Instr) -> bool {
    let ignores = || ["WRITELANE", "_TO_VGPR", "WWM"].iter().any(|part| instr.name().contains(part));
    instr.name() == "COPY" || (instr.has(Traits::TARGETS_OWN) && !ignores())
}

/// The vector register that `instr` writes or spills.
fn moved_vector<'f>(gpu: &Gpu, instr: Instr<'f>) -> Option<&'f Operand<'f>> {
    let operand =
        instr.operand(0).filter(|it| !it.is_implicit() && (it.is_def() || Format::SPILL.has(instr.opcode())))?;
    let class = gpu.function.class_of(operand)?;
    (gpu.kinds.includes_vectors(class) && !gpu.kinds.includes(class, Kind::Sgpr)).then_some(operand)
}
