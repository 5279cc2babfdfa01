//! Pairs of instructions that the hardware does not keep apart by itself.

mod matrix;
mod row;
mod table;
mod windows;

use model::diagnostic::{Kind, Reason, Report};
use model::spelling::count;
use model::{Instr, rule};

use self::row::{Clock, Primer, Workaround};
use self::windows::{Fault, Windows};
use super::op::{Class, Op};
use super::{flow, insert};
use crate::backend::amdgpu::gpu::Gpu;

rule! {
    /// AMDGPU: an instruction follows another too closely, on some path.
    ///
    /// Some pairs need a number of wait states between them, and some an `S_WAITCNT_DEPCTR`. The hazards that are
    /// known are those that llc works around. The rule applies only to final code: give `--stage=final`, unless the
    /// code is llc's and shows such workarounds.
    ///
    /// Each hazard has a name of its own, such as `hazard-m0-message`, which `--ignore` and `allow` comments take.
    pub(super) static HAZARD: Warning "hazard"
    bad "# mirverify: stage(final)\n---\nname: f\nbody: |\n  bb.0:\n    $m0 = S_MOV_B32 0\n    S_SENDMSG 1, implicit $exec, implicit $m0"
    good "# mirverify: stage(final)\n---\nname: f\nbody: |\n  bb.0:\n    $m0 = S_MOV_B32 0\n    S_NOP 0\n    S_SENDMSG 1, implicit $exec, implicit $m0"
}

/// The most wait states that one `S_NOP` gives on every GPU.
const LONGEST_NOP: u8 = 8;

pub(super) fn kinds() -> impl Iterator<Item = Kind> {
    table::HAZARDS.iter().map(|hazard| hazard.kind)
}

pub(super) fn check(gpu: &Gpu, ops: &[Op], report: &mut Report) {
    if let Some(instr) = first_untimed(gpu, ops) {
        let words = format!("the description does not say how long {} runs on this GPU", instr.name());
        report.skip("hazards of matrix instructions", || Reason::new(instr.opcode_span(), words));
    }
    for fault in flow::run(gpu.function, ops, &Windows::new(gpu, ops)).noting("hazards", report) {
        let (producer, consumer) = (gpu.function.instr(fault.producer), gpu.function.instr(fault.consumer));
        let [gpus, first, second, _] = fault.hazard.words();
        // The workaround for an overwritten mask belongs right after the write, where it serves every reader.
        let runs = |next: &Instr| ops[next.id().index()].is(Class::REAL) && next.name() != "S_WAITCNT_DEPCTR";
        let next = producer.following().find(runs);
        let blamed = if fault.hazard.primer == Some(Primer::MaskRead) { next.unwrap_or(consumer) } else { consumer };
        let operand = if blamed.id() == consumer.id() { fault.consumed } else { None };
        let span = operand.map_or(blamed.opcode_span(), |operand| blamed.operand_span(operand));
        let site = insert::site(blamed, |earlier| earlier.id() == fault.producer);
        let finding = report.warn(&HAZARD, blamed, span, message(&fault, producer, consumer));
        finding.of_kind(fault.hazard.kind).fix(workaround(gpu, &fault).and_then(|lines| insert::before(site, &lines)));
        finding.related(
            producer.opcode_span(),
            format!("`{}`, on {gpus}: {first}; then {second}", fault.hazard.kind.name),
        );
        if blamed.id() != consumer.id() {
            finding.related(consumer.opcode_span(), "it is read here");
        }
    }
}

/// A matrix instruction whose hazards cannot be checked, as the description does not say how long it runs.
fn first_untimed<'f>(gpu: &Gpu, ops: &[Op<'f>]) -> Option<Instr<'f>> {
    let timed = if gpu.has("gfx1250-insts") { Class::WMMA } else { Class::MFMA };
    let is_untimed = |op: &&Op| op.is(timed) && matrix::passes(gpu, op).is_none();
    ops.iter().find(is_untimed).map(|op| op.instr)
}

fn message(fault: &Fault, producer: Instr, consumer: Instr) -> String {
    let verb = |instr: Instr, index: usize| if instr.operands()[index].is_def() { "writes" } else { "reads" };
    let act = |instr: Instr, index| format!("{} {} `{}`", instr.name(), verb(instr, index), instr.operand_text(index));
    let later = fault.consumed.map_or(format!("{} comes", consumer.name()), |index| act(consumer, index));
    let earlier = match fault.produced {
        Some(index) if fault.consumed.is_some() => format!("{} {} it", producer.name(), verb(producer, index)),
        Some(index) => act(producer, index),
        None => producer.name().to_owned(),
    };
    match fault.hazard.workaround {
        Workaround::Padding => {
            let found = count(fault.found.into(), fault.hazard.clock.unit());
            format!("{later} {found} after {earlier}, but needs {}", fault.needed)
        }
        Workaround::Drain(field) => format!("{later} after {earlier}, with no wait for {}(0) between", field.name),
        Workaround::Other(words, _) => format!("{later} after {earlier}, but needs {words} between"),
    }
}

fn workaround(gpu: &Gpu, fault: &Fault) -> Option<Vec<String>> {
    Some(match (fault.hazard.workaround, fault.hazard.clock) {
        (Workaround::Padding, Clock::Valus) => vec!["V_NOP_e32 implicit $exec".to_owned(); fault.missing().into()],
        (Workaround::Padding, _) => {
            let remainders = (1..=fault.missing()).rev().step_by(LONGEST_NOP.into());
            remainders.map(|rest| format!("S_NOP {}", rest.min(LONGEST_NOP) - 1)).collect()
        }
        (Workaround::Drain(field), _) => vec![insert::spell_dependency_wait(gpu.function, field, 0)],
        (Workaround::Other(_, []), _) => return None,
        (Workaround::Other(_, lines), _) => lines.iter().map(|&line| line.to_owned()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::table::HAZARDS;

    #[test]
    fn the_manual_lists_every_hazard() {
        const HEADING: &str = "| Name | GPUs | First | Then | Needs between them |\n|---|---|---|---|---|\n";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/waits-and-hazards.md");
        let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        let (before, rest) = page.split_once(HEADING).unwrap();
        let after = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|'));
        let rows = HAZARDS.iter().map(|hazard| {
            let mark = if hazard.kind.is_caution { " (caution)" } else { "" };
            format!("| `{}`{mark} | {} |\n", hazard.kind.name, hazard.words().join(" | "))
        });
        let fresh = format!("{before}{HEADING}{}{}", rows.collect::<String>(), after.collect::<String>());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, fresh).unwrap();
        } else {
            assert!(page == fresh, "docs/waits-and-hazards.md is stale; run this test with UPDATE_DOCS=1");
        }
    }
}
