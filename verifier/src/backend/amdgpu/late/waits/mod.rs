//! Waits for memory, exports and messages.

mod counter;
mod pending;
mod work;

use model::diagnostic::{Kind, Report};
use model::{Instr, InstrId, Waiting, rule};

use self::counter::Wait;
use self::pending::{Counters, Finding, Goal, Pending, Reason};
use self::work::Claim;
use super::op::{Class, Op, Role};
use super::{flow, insert};
use crate::backend::amdgpu::gpu::Gpu;

rule! {
    /// AMDGPU: a register is read or overwritten while a load, an export or a message that uses it may be pending.
    ///
    /// The hardware does not wait by itself, so the result depends on timing. The rule also knows the waits that belong
    /// at the start and the end of a callable function, before a barrier, and before an access to LDS that a load is
    /// filling. It applies only to final code: give `--stage=final`, unless the code is llc's and shows its waits.
    pub(super) static MISSING_WAIT: Warning "missing-wait"
    bad "# mirverify: stage(final)\n---\nname: f\nbody: |\n  bb.0:\n    $vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec\n    $vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec"
    good "# mirverify: stage(final)\n---\nname: f\nbody: |\n  bb.0:\n    $vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec\n    S_WAITCNT 3952\n    $vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec"
}

rule! {
    /// AMDGPU: an atomic write follows a write-back of the cache that may not have finished.
    ///
    /// Another agent can then see the flag before the data that it releases. The rule applies only to final code.
    pub(super) static UNAWAITED_WRITE_BACK: Warning "unawaited-write-back" with "-mtriple=amdgcn -mcpu=gfx942"
    bad "# mirverify: stage(final)\n---\nname: f\nbody: |\n  bb.0:\n    BUFFER_WBL2 17, implicit $exec\n    GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 17, implicit $exec :: (store release (s32), addrspace 1)"
    good "# mirverify: stage(final)\n---\nname: f\nbody: |\n  bb.0:\n    BUFFER_WBL2 17, implicit $exec\n    S_WAITCNT 3952\n    GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 17, implicit $exec :: (store release (s32), addrspace 1)"
}

/// An LDS load overwrites the result of an earlier one that may be pending. llc waits, although they complete in order.
pub(super) const LDS_OVERWRITE: Kind =
    Kind { name: "missing-wait-lds-overwrite", rule: "missing-wait", is_caution: true };

/// A longer list of pending instructions is cut short.
const MOST_RELATED: usize = 4;

pub(super) fn check(gpu: &Gpu, ops: &[Op], report: &mut Report) {
    let counters = Counters::new(gpu, Goal::FindFaults);
    for finding in flow::run(gpu.function, ops, &counters).noting("waits", report) {
        let Finding::Unready { instr, culprits, wait } = finding else { continue };
        let instr = gpu.function.instr(instr);
        let site = insert::site(instr, |earlier| culprits.iter().any(|(piece, _)| piece.instr == Some(earlier.id())));
        // A wait before a bundle comes before some of the instructions that were counted.
        let skipped = ops[site.id().index()..instr.id().index()].iter().flat_map(|op| counters.wiring.raised_by(op));
        let lessen = |(counter, count): (_, u8)| {
            (counter, count.saturating_sub(skipped.clone().filter(|raised| raised.0 == counter).count() as u8))
        };
        warn(gpu, &ops[instr.id().index()], &culprits, wait.counts().map(lessen).collect(), site, report);
    }
}

fn warn(gpu: &Gpu, op: &Op, culprits: &[(Pending, Reason)], wait: Wait, site: Instr, report: &mut Report) {
    let Some(&(piece, reason)) = culprits.first() else { return };
    let instr = op.instr;
    let (name, pending) = (instr.name(), piece.instr.map_or("", |id| gpu.function.instr(id).name()));
    let problem = match reason {
        Reason::Register(access) => {
            let done = if access.role.intersects(Role::WRITE) { "overwritten" } else { "read" };
            let doing = if piece.claim == Claim::Write { "be writing" } else { "read" };
            format!("`{}` is {done} while {pending} may still {doing} it", instr.operand_text(access.operand))
        }
        Reason::Lds => format!("{name} accesses LDS while {pending} may still be writing it"),
        Reason::Entry => "the function starts its work while its caller's may be pending".to_owned(),
        Reason::Return => format!("the function returns while {pending} may be pending"),
        Reason::Barrier => format!("the barrier is reached while {pending} may be pending"),
        Reason::FollowsLoads | Reason::FollowsGdsSync => format!("{name} runs while {pending} may be pending"),
        Reason::Release => format!("{name} may be seen before {pending} has written the cache back"),
    };
    let span =
        if let Reason::Register(access) = reason { instr.operand_span(access.operand) } else { instr.opcode_span() };
    let rule = if matches!(reason, Reason::Release) { &UNAWAITED_WRITE_BACK } else { &MISSING_WAIT };
    let message = format!("{problem}; wait for {} first", wait.describe(gpu.generation));
    let finding = report.warn(rule, instr, span, message).fix(insert::before(site, &wait.spell(gpu)));
    let is_caution = |(piece, reason): &(Pending, Reason)| {
        matches!(reason, Reason::Register(access) if access.role == Role::RESULT) && piece.is_overwritten_in_order(op)
    };
    if culprits.iter().all(is_caution) {
        finding.of_kind(LDS_OVERWRITE);
    }
    let mut shown = Vec::new();
    for (id, counter) in culprits.iter().filter_map(|(piece, _)| Some((piece.instr?, piece.counter))) {
        if shown.len() < MOST_RELATED && !shown.contains(&id) {
            shown.push(id);
            finding
                .related(gpu.function.instr(id).opcode_span(), format!("pending on {}", counter.name(gpu.generation)));
        }
    }
}

/// `None` if `instr` neither waits nor leaves anything to wait for.
pub(super) fn waiting(gpu: &Gpu, ops: &[Op], instr: Instr) -> Option<Waiting> {
    let (op, counters) = (&ops[instr.id().index()], Counters::new(gpu, Goal::PairWaits));
    let is_wait = op.is(Class::WAIT) || Wait::of(op, &counters.wiring) != Wait::default();
    if !is_wait && counters.wiring.raised_by(op).is_empty() {
        return None;
    }
    let partner = |finding| match finding {
        Finding::Awaited { wait, work } if wait == instr.id() => Some(work),
        Finding::Awaited { wait, work } if work == instr.id() => Some(wait),
        _ => None,
    };
    let mut partners: Vec<InstrId> =
        flow::run(gpu.function, ops, &counters).found.into_iter().filter_map(partner).collect();
    partners.sort_unstable();
    partners.dedup();
    let partners = partners.into_iter().map(|id| gpu.function.instr(id).opcode_span()).collect();
    Some(if is_wait { Waiting::For(partners) } else { Waiting::AwaitedBy(partners) })
}
