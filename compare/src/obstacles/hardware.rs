//! What the hardware or other threads need of the code, though it shows in no value.

use isa::OpcodeFlags;
use mir::Span;
use mir::body::RegisterFlags;
use model::{Function, Instr};
use rustc_hash::FxHashSet;

pub(super) fn obstacle(old: &Function, new: &Function) -> Option<(Span, String)> {
    [lost_wait, access_in_exclusive_pair, new_write_of_all_lanes, overlapping_result]
        .into_iter()
        .find_map(|check| check(old, new))
}

/// A wait before a barrier or a release is for the sake of other threads, so no later read shows that it is needed.
fn lost_wait(old: &Function, new: &Function) -> Option<(Span, String)> {
    fn waits<'f>(function: &'f Function<'f>) -> impl Iterator<Item = (Span, FxHashSet<semantics::Key>)> {
        let publishes = |it: &Instr| {
            it.name().starts_with("S_BARRIER") || it.memory().iter().any(|memory| memory.ordering.is_some())
        };
        function.instructions().filter(publishes).map(|instr| {
            let since_access = instr
                .preceding()
                .take(64)
                .take_while(|it| it.name().starts_with("S_WAIT") || !it.is(OpcodeFlags::MAY_STORE));
            let waits = since_access.filter(|it| it.name().starts_with("S_WAIT") && !it.name().ends_with("_soft"));
            (
                instr.opcode_span(),
                waits
                    .map(|it| {
                        semantics::key((it.name(), Vec::from_iter(it.operands().iter().map(model::Operand::immediate))))
                    })
                    .collect(),
            )
        })
    }
    let (_, (span, _)) = waits(old).zip(waits(new)).find(|((_, was), (_, now))| !was.is_subset(now))?;
    Some((span, "a wait before this is gone or has changed, and other threads may rely on it".to_owned()))
}

/// Any access may clear the reservation, so that the store never succeeds.
fn access_in_exclusive_pair(old: &Function, new: &Function) -> Option<(Span, String)> {
    fn accesses<'f>(function: &'f Function<'f>) -> impl Iterator<Item = Span> {
        let starts = |instr: Instr, names: [&str; 5]| {
            names.iter().any(|name| instr.name().trim_start_matches("t2").starts_with(name))
        };
        let loads = function.instructions().filter(move |&it| starts(it, ["LDX", "LDAX", "LDREX", "LR_", "LWARX"]));
        let within = loads.flat_map(move |load| {
            load.following().take(64).take_while(move |&it| !starts(it, ["STX", "STLX", "STREX", "SC_", "STWCX"]))
        });
        within.filter(|it| it.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE)).map(|it| it.opcode_span())
    }
    let span = accesses(new).nth(accesses(old).count())?;
    Some((span, "this access has come between an exclusive load and its store".to_owned()))
}

/// A caller on a GPU keeps values in the inactive lanes of any register, and only the prologue saves those.
fn new_write_of_all_lanes(old: &Function, new: &Function) -> Option<(Span, String)> {
    let mask = semantics::execution_mask(old)?;
    let is_finished = old.has_laid_out_frame() || old.instructions().any(|it| it.name() == "S_SETPC_B64_return");
    if !is_finished || semantics::is_kernel(old) {
        return None;
    }
    let written = |function: &Function| {
        let (mut written, mut has_all_lanes) = (Vec::new(), false);
        for instr in function.instructions() {
            let mut results = instr.operands().iter().filter(|it| it.is_def()).filter_map(model::Operand::reg);
            if results.clone().any(|reg| function.isa.overlap(reg, mask)) {
                has_all_lanes = instr.operands().iter().any(|it| it.immediate() == Some(-1));
            } else if has_all_lanes || instr.name().starts_with("V_WRITELANE") {
                written.extend(
                    results
                        .find(|&reg| function.isa.reg_name(reg).starts_with("vgpr"))
                        .map(|reg| (reg, instr.opcode_span())),
                );
            }
        }
        written
    };
    let known: FxHashSet<_> = written(old).into_iter().map(|(reg, _)| reg).collect();
    let (_, span) = written(new).into_iter().find(|(reg, _)| !known.contains(reg))?;
    Some((span, "this writes lanes that were not active on entry, which the caller may need".to_owned()))
}

/// An `early-clobber` result is written before the sources have been read.
fn overlapping_result(old: &Function, new: &Function) -> Option<(Span, String)> {
    let overlaps = |instr: &Instr| {
        let (isa, operands) = (instr.function.isa, instr.operands());
        let accumulator = instr.function.backend.logic.accumulator(*instr).map(|it| it.value);
        let sources =
            || operands.iter().filter(|it| it.reads() && it.is_use() && it.tied_to().is_none() && !it.is_implicit());
        let mut results = operands.iter().filter(|it| {
            it.has(RegisterFlags::EARLY_CLOBBER)
                && (it.tied_to().is_none() || instr.is(OpcodeFlags::MAY_STORE))
                && instr.name() != "BUNDLE"
        });
        results.any(|result| {
            sources().any(|source| match result.reg().zip(source.reg()) {
                _ if Some(result.value) == accumulator && source.value == result.value => false,
                Some((a, b)) => isa.overlap(a, b),
                None => result.vreg().is_some() && (result.value, result.subreg) == (source.value, source.subreg),
            })
        })
    };
    let faulty = |function| Function::instructions_with(function, model::Traits::EARLY_CLOBBER).filter(overlaps);
    let instr = faulty(new).nth(faulty(old).count())?;
    Some((instr.opcode_span(), format!("the `early-clobber` result of `{}` overlaps a source", instr.name())))
}
