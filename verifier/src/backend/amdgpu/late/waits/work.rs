//! What each instruction leaves pending, and on which counters.

use isa::{Key, OpcodeFlags};
use model::{Instr, release};
use smallvec::SmallVec;

use super::counter::Counter;
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::op::{Access, Class, Op, Role};
use crate::backend::amdgpu::late::place::{File, Place};
use crate::backend::amdgpu::names::*;

/// A kind of pending work. Work of one kind completes in order, unless its comment says otherwise.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    Load,
    Sample,
    Ray,
    Store,
    Invalidation,
    WriteBack,
    /// Before gfx10, an access that may reach memory or LDS. It completes in any order.
    Flat,
    Lds,
    Gds,
    /// Global wave sync or an ordered count.
    GdsSync,
    /// Scalar memory, which completes in any order.
    Scalar,
    Message,
    BarrierSignal,
    Export,
    PositionExport,
    ParameterExport,
    ParameterLoad,
    /// The units of the VALU.
    Arithmetic,
    Double,
    Transcendental,
    Matrix,
    /// The reading of a flat instruction's sources.
    FlatSources,
    /// Whatever the caller left.
    Caller,
}

/// What pending work still has to do with a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    Write,
    Read,
}

pub(super) const LOCAL_ADDRESS_SPACE: u32 = 3;

/// What decides, on one GPU, which counter an instruction raises.
pub(super) struct Wiring {
    pub generation: u32,
    /// The function turns off the interlocks between the VALU and memory.
    pub is_expert: bool,
    has_replays: bool,
    /// Flat addresses never reach LDS.
    splits_workgroups: bool,
}

impl Wiring {
    pub fn of(gpu: &Gpu) -> Wiring {
        Wiring {
            generation: gpu.generation,
            is_expert: gpu.generation >= 12 && gpu.function.instructions().any(starts_expert_mode),
            has_replays: gpu.has("wait-xcnt"),
            splits_workgroups: gpu.has("tgsplit") || gpu.function.attribute("amdgpu-tg-split").is_some(),
        }
    }

    pub fn raised_by(&self, op: &Op) -> SmallVec<[(Counter, Work); 4]> {
        let (opcode, name) = (op.instr.opcode(), op.instr.name());
        let scalar = if self.generation >= 12 { Counter::Scalar } else { Counter::Lds };
        let mut raised = SmallVec::new();
        if Format::TENSOR_CNT.has(opcode) {
            raised.push((Counter::Tensor, Work::Load));
        } else if op.is(Class::VMEM) {
            self.vector_memory(op, &mut raised);
        } else if op.is(Class::GDS) {
            let work = if op.is(Class::ALWAYS_GDS) { Work::GdsSync } else { Work::Gds };
            raised.extend([(Counter::Lds, work), (Counter::Export, Work::Gds)]);
        } else if op.is(Class::DS) && Format::LGKM_CNT.has(opcode) {
            raised.push((Counter::Lds, Work::Lds));
        } else if op.is(Class::SMEM) {
            raised.push((scalar, Work::Scalar));
            raised.extend(self.has_replays.then_some((Counter::Replay, Work::Scalar)));
        } else if op.is(Class::PARAMETER_LOAD) {
            raised.push((Counter::Export, Work::ParameterLoad));
        } else if op.is(Class::EXPORT) {
            raised.push(match op.instr.named_immediate(TGT) {
                Some(12..=16) => (Counter::Export, Work::PositionExport),
                Some(32..=63) => (Counter::Export, Work::ParameterExport),
                _ => (Counter::Export, Work::Export),
            });
        } else if op.is(Class::MESSAGE) {
            raised.push((scalar, Work::Message));
        } else if name.starts_with("S_GET_BARRIER_STATE") {
            raised.push((scalar, Work::Scalar));
        } else if name.starts_with("S_BARRIER_SIGNAL_ISFIRST") || name == "S_BARRIER_LEAVE" {
            raised.push((scalar, Work::BarrierSignal));
        }
        raised.extend(Format::ASYNC_CNT.has(opcode).then_some((Counter::Async, Work::Load)));
        if self.is_expert {
            raised.extend(interlocked(op));
            // A scaled WMMA is issued as two instructions.
            if name.starts_with("V_WMMA_SCALE") {
                raised.extend(interlocked(op));
            }
        }
        raised
    }

    fn vector_memory(&self, op: &Op, raised: &mut SmallVec<[(Counter, Work); 4]>) {
        let (opcode, name) = (op.instr.opcode(), op.instr.name());
        match name {
            "GLOBAL_INV" => return raised.push((Counter::Load, Work::Invalidation)),
            // With the narrowest scope it writes nothing back.
            "GLOBAL_WB" if op.number() == Some(0) => return raised.push((Counter::Store, Work::Invalidation)),
            "GLOBAL_WB" | "GLOBAL_WBINV" => return raised.push((Counter::Store, Work::WriteBack)),
            "BUFFER_WBL2" => return raised.push((Counter::Load, Work::WriteBack)),
            _ if name.starts_with("BUFFER_") && name.contains("INV") => return,
            _ => {}
        }
        let spaces = || op.instr.memory().iter().map(|access| access.address_space.unwrap_or(0));
        let is_vague = op.instr.memory().is_empty();
        let reaches_memory = !op.is(Class::FLAT)
            || (Format::VM_CNT.has(opcode) && (is_vague || spaces().any(|space| space != LOCAL_ADDRESS_SPACE)));
        let reaches_lds = op.is(Class::FLAT)
            && Format::LGKM_CNT.has(opcode)
            && !self.splits_workgroups
            && (is_vague || spaces().any(|space| matches!(space, 0 | LOCAL_ADDRESS_SPACE)));
        if reaches_memory && reaches_lds && self.generation < 10 && !op.is(Class::LDS_TRANSFER) {
            return raised.extend([(Counter::Load, Work::Flat), (Counter::Lds, Work::Flat)]);
        }
        raised.extend(reaches_lds.then_some((Counter::Lds, Work::Lds)));
        if reaches_memory {
            let work = memory_work(op);
            let counter = match work {
                Work::Store if self.generation >= 10 => Counter::Store,
                Work::Sample if self.generation >= 12 => Counter::Sample,
                Work::Ray if self.generation >= 12 => Counter::Ray,
                _ => Counter::Load,
            };
            raised.push((counter, work));
            raised.extend(self.has_replays.then_some((Counter::Replay, Work::Load)));
            raised.extend((self.generation == 6 && op.is(Class::STORE)).then_some((Counter::Export, Work::Store)));
        }
    }
}

pub(super) fn starts_expert_mode(instr: Instr) -> bool {
    const SCHEDULING_MODE: i64 = 26;
    instr.name() == "S_SETREG_IMM32_B32"
        && instr.named_immediate(SIMM16).is_some_and(|field| field & 0x7ff == SCHEDULING_MODE)
        && instr.named_immediate(IMM) == Some(2)
}

/// The work of `op` that the hardware waits for by itself, outside the expert scheduling mode.
fn interlocked(op: &Op) -> Option<(Counter, Work)> {
    const KINDS: [(Class, Counter, Work); 6] = [
        (Class::FLAT, Counter::Source, Work::FlatSources),
        (Class::VMEM, Counter::Source, Work::Load),
        (Class::DS, Counter::Source, Work::Lds),
        (Class::WMMA.union(Class::DOT), Counter::Alu, Work::Matrix),
        (Class::TRANS, Counter::Alu, Work::Transcendental),
        (Class::VALU, Counter::Alu, Work::Arithmetic),
    ];
    let &(_, counter, work) = KINDS.iter().find(|kind| op.is(kind.0))?;
    let is_double = op.instr.name().contains("F64") && !op.instr.name().starts_with("V_CVT_F64_I32");
    Some((counter, if work == Work::Arithmetic && is_double { Work::Double } else { work }))
}

/// The kind of work that a buffer, image or flat instruction leaves pending.
pub(super) fn memory_work(op: &Op) -> Work {
    let opcode = op.instr.opcode();
    let has = |fact| opcode.fact(Key::new(fact)).is_some_and(|value| value != 0);
    let only_stores = !opcode.is(OpcodeFlags::MAY_LOAD) || Format::ATOMIC_WITHOUT_RESULT.has(opcode);
    if op.is(Class::STORE) && only_stores && !writes_lds(op) {
        Work::Store
    } else if op.is(Class::IMAGE) && has("mimg.bvh") {
        Work::Ray
    } else if op.is(Class::IMAGE) && (has("mimg.sampler") || has("mimg.msaa") || Format::VSAMPLE.has(opcode)) {
        Work::Sample
    } else {
        Work::Load
    }
}

pub(super) fn writes_lds(op: &Op) -> bool {
    op.is(Class::LDS_TRANSFER) && !op.instr.name().contains("STORE")
}

fn is_asynchronous(transfer: &Op) -> bool {
    transfer.instr.function.has(release::AMDGPU_TRANSFERS_MAY_BE_ASYNC) && transfer.number() != Some(0)
}

/// The places that are not free until the work that `op` put on `counter` is done.
pub(super) fn claims(op: &Op, counter: Counter, work: Work) -> (Claim, SmallVec<[Place; 6]>) {
    let places = |role, file| op.accesses(role, file).map(|access: &Access| access.place).collect::<SmallVec<_>>();
    match (counter, work) {
        (Counter::Replay, _) => (Claim::Read, places(Role::READ, File::all())),
        (Counter::Source, _) => (Claim::Read, places(Role::READ, File::VECTOR)),
        (Counter::Alu, _) => (Claim::Write, places(Role::RESULT, File::VECTOR)),
        (Counter::Export, Work::Store) => (Claim::Read, places(Role::DATA, File::VECTOR)),
        (Counter::Export, Work::Gds) if !op.is(Class::STORE) || op.is(Class::ALWAYS_GDS) => {
            (Claim::Read, [places(Role::OTHER_SOURCE, File::VECTOR), places(Role::READ, File::EXEC)].concat().into())
        }
        (Counter::Export, _) if work != Work::ParameterLoad => {
            (Claim::Read, places(Role::READ, File::VECTOR | File::EXEC))
        }
        (_, Work::BarrierSignal) => (Claim::Write, SmallVec::from_slice(&[Place::SCC])),
        // Whoever marks a transfer as asynchronous takes care of it.
        (Counter::Load, _) if writes_lds(op) && !is_asynchronous(op) => {
            (Claim::Write, SmallVec::from_slice(&[Place::LDS]))
        }
        _ => (Claim::Write, places(Role::RESULT, File::all())),
    }
}
