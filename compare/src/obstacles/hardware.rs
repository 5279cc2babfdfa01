//! What the hardware or other threads need of the code, though it shows in no value.

use isa::OpcodeFlags;
use mir::Span;
use mir::body::{BlockFlags, MemoryFlags, MemoryOperand, RegisterFlags};
use model::{Block, Function, Instr, Operand};
use rustc_hash::FxHashMap;
use semantics::{Key, key};

pub(super) fn obstacle(old: &Function, new: &Function) -> Option<(Span, String)> {
    [
        lost_wait,
        passed_hidden_state,
        kept_flags,
        access_in_exclusive_pair,
        unboxed_float,
        code_above_entry,
        other_tail_call_register,
        overlapping_result,
    ]
    .into_iter()
    .find_map(|check| check(old, new))
}

/// Where `find` finds something in the new version, or that version's name if only the old one has it.
fn in_either(old: &Function, new: &Function, find: impl Fn(&Function) -> Option<Span>) -> Option<Span> {
    find(new).or_else(|| find(old).map(|_| new.name_span()))
}

/// A wait before a barrier or a release is for the sake of other threads, so no later read shows that it is needed. Nor
/// does any show that scalar accesses, which are not ordered with others, have finished. Such a wait may come to cover
/// more accesses, but not pass what relies on it.
fn lost_wait(old: &Function, new: &Function) -> Option<(Span, String)> {
    let waits = |function: &Function| {
        let (mut waits, mut accesses, mut publishers) = (FxHashMap::<Key, Vec<_>>::default(), 0, Vec::new());
        let mut unordered = OpcodeFlags::empty();
        for instr in function.instructions() {
            let is_access = instr.opcode().is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE);
            let is_ordered = instr.memory().iter().any(MemoryOperand::is_ordered);
            if instr.name().starts_with("S_BARRIER") || is_ordered || instr.opcode().is(unordered) {
                publishers.push(instr.opcode_span());
            } else if instr.name().starts_with("S_WAIT") {
                let counts = Vec::from_iter(instr.operands().iter().map(Operand::immediate));
                // The pass that inserts waits makes the soft ones hard.
                let name = instr.name().trim_end_matches("_soft");
                waits.entry(key((name, counts))).or_default().push((accesses, publishers.len()));
            } else if instr.name().starts_with("BUFFER_WB") || is_access {
                accesses += 1;
            }
            unordered |= unordered_with(instr);
        }
        (waits, publishers)
    };
    let ((was, _), (now, publishers)) = (waits(old), waits(new));
    let is_kept = |wait: &Key, (accesses, passed): (usize, usize)| {
        let others = now.get(wait).map_or(&[][..], Vec::as_slice);
        others.get(others.partition_point(|&other| other < (accesses, passed))).is_some_and(|other| other.1 == passed)
    };
    let lost = was.iter().flat_map(|(wait, places)| places.iter().filter(|&&place| !is_kept(wait, place)));
    let span = *publishers.get(lost.map(|&(_, passed)| passed).min()?)?;
    Some((span, "a wait before this is gone or has changed, and the order of accesses may rely on it".to_owned()))
}

/// The kinds of later access that may overtake a scalar one.
fn unordered_with(instr: Instr) -> OpcodeFlags {
    let may_change = |it: &MemoryOperand| it.address_space == Some(1) && !it.flags.contains(MemoryFlags::INVARIANT);
    match instr.name() {
        name if name.starts_with("S_STORE") || name.starts_with("S_BUFFER_STORE") => {
            OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE
        }
        name if name.starts_with("S_LOAD") && instr.memory().iter().any(may_change) => OpcodeFlags::MAY_STORE,
        _ => OpcodeFlags::empty(),
    }
}

/// Some instructions read or write state that no operand names, so what uses that state has to stay on its side of
/// them.
fn passed_hidden_state(old: &Function, new: &Function) -> Option<(Span, String)> {
    const USERS: [&str; 2] = ["MOVbaseTLS", "MMX_"];
    let stretches = |function: &Function| {
        let (mut stretches, mut users) = (Vec::new(), Vec::new());
        for instr in function.instructions() {
            if matches!(instr.name(), "MSR" | "MMX_EMMS" | "FEMMS") {
                users.sort_unstable();
                stretches.push((instr.opcode_span(), std::mem::take(&mut users)));
            } else if USERS.iter().any(|start| instr.name().starts_with(start)) {
                users.push(instr.name());
            }
        }
        stretches
    };
    let (_, (span, _)) = stretches(old).into_iter().zip(stretches(new)).find(|(was, now)| was.1 != now.1)?;
    Some((span, "what comes before this has changed, and may share state with it that no operand names".to_owned()))
}

/// Some of X86's opcodes leave part of the flags alone, while LLVM takes them to write all.
fn kept_flags(old: &Function, new: &Function) -> Option<(Span, String)> {
    // How the opcodes start, and the conditions that they decide: overflow, below, equal, below or equal, sign, parity,
    // less, and less or equal. A condition's code is twice its place in that list, and one more if it is negated.
    const PARTIAL_WRITERS: [(&[&str], &[i64]); 4] = [
        (&["SAHF"], &[1, 2, 3, 4, 5]),
        (&["BTS", "BTR", "BTC", "LOCK_BT"], &[1]),
        (&["LOCK_INC", "LOCK_DEC"], &[0, 2, 4, 5, 6, 7]),
        (&["CMPXCHG8B", "CMPXCHG16B", "LCMPXCHG8B", "LCMPXCHG16B"], &[2]),
    ];
    if old.isa.name() != "X86" {
        return None;
    }
    let is_flags = |operand: &&Operand| operand.reg().is_some_and(|reg| old.isa.reg_name(reg) == "eflags");
    let reader = |function: &Function| {
        let mut decided: Option<&[i64]> = None;
        for instr in function.instructions() {
            let flags = || instr.operands().iter().filter(is_flags);
            if let Some(decided) = decided.filter(|_| flags().any(|it| it.is_use() && it.reads())) {
                let has_condition = ["JCC", "SETCC", "CMOV"].iter().any(|start| instr.name().starts_with(start));
                let condition = instr.operands().iter().rev().find_map(Operand::immediate).filter(|_| has_condition);
                if condition.is_none_or(|code| !decided.contains(&(code / 2))) {
                    return Some(instr.opcode_span());
                }
            }
            if flags().any(Operand::is_def) {
                let is_named = |starts: &[&str]| starts.iter().any(|start| instr.name().starts_with(start));
                decided = PARTIAL_WRITERS.iter().find(|(starts, _)| is_named(starts)).map(|&(_, decided)| decided);
            }
        }
        None
    };
    let span = in_either(old, new, reader)?;
    Some((span, "a flag is read that the last instruction to write the flags leaves alone".to_owned()))
}

/// Any access may clear the reservation, so that the store never succeeds.
fn access_in_exclusive_pair(old: &Function, new: &Function) -> Option<(Span, String)> {
    const LOADS: [&str; 8] = ["LDX", "LDAX", "LDREX", "LDAEX", "LR_", "LWARX", "LDARX", "LL_"];
    const STORES: [&str; 8] = ["STX", "STLX", "STREX", "STLEX", "SC_", "STWCX", "STDCX", "CLREX"];
    let accesses = |function: &Function| {
        let (mut accesses, mut is_reserved) = (Vec::new(), false);
        for instr in function.instructions().filter(|it| it.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE)) {
            let is_among =
                |names: [&str; 8]| names.iter().any(|name| instr.name().trim_start_matches("t2").starts_with(name));
            if is_among(LOADS) {
                is_reserved = true;
            } else if is_among(STORES) {
                is_reserved = false;
            } else if is_reserved {
                accesses.push(instr.opcode_span());
            }
        }
        accesses
    };
    let span = *accesses(new).get(accesses(old).len())?;
    Some((span, "this access has come between an exclusive load and its store".to_owned()))
}

/// A narrow float is boxed in ones, and reads as a NaN without them. Terms have only its own bits.
fn unboxed_float(old: &Function, new: &Function) -> Option<(Span, String)> {
    if old.isa.name() != "RISCV" {
        return None;
    }
    let span = in_either(old, new, float_of_other_width)?;
    Some((span, "a float register is read at another width than it was written at".to_owned()))
}

fn float_of_other_width(function: &Function) -> Option<Span> {
    // `$f10_d` is ("f10", "d").
    let parts = |reg| function.isa.reg_name(reg).split_once('_').filter(|(number, _)| number.starts_with('f'));
    for block in function.blocks() {
        let mut widths: FxHashMap<_, _> = block.live_ins().iter().filter_map(|live| parts(live.reg)).collect();
        let is_other = |widths: &FxHashMap<_, _>, reg| {
            parts(reg).is_some_and(|(number, width)| widths.get(number).is_some_and(|&written| written != width))
        };
        for instr in block.instructions().filter(|instr| !instr.is_debug()) {
            let is_abi = instr.is(OpcodeFlags::CALL | OpcodeFlags::RETURN);
            let is_mixed = |it: &Operand| match it.vreg() {
                Some(_) => it.subreg.is_some_and(|part| matches!(function.isa.subreg_name(part), "sub_16" | "sub_32")),
                None => {
                    it.is_use()
                        && it.reads()
                        && (!it.is_implicit() || is_abi)
                        && it.reg().is_some_and(|it| is_other(&widths, it))
                }
            };
            if instr.operands().iter().any(is_mixed) {
                return Some(instr.opcode_span());
            }
            widths.extend(instr.operands().iter().filter(|it| it.is_def()).filter_map(Operand::reg).filter_map(parts));
        }
        if let Some(next) = block.successors().find(|it| it.live_ins().iter().any(|live| is_other(&widths, live.reg))) {
            return Some(next.syntax().label);
        }
    }
    None
}

/// The unwinder enters a landing pad at its label, and an indirect branch has to land on its mark.
fn code_above_entry(old: &Function, new: &Function) -> Option<(Span, String)> {
    let is_mark = |instr: &Instr| match instr.name() {
        "EH_LABEL" => instr.block().syntax().flags.contains(BlockFlags::LANDING_PAD),
        "HINT" => instr.operand(0).and_then(Operand::immediate).is_some_and(|hint| hint & !6 == 32),
        name => matches!(name, "BTI" | "PACIASP" | "PACIBSP" | "ENDBR32" | "ENDBR64" | "t2BTI" | "t2PACBTI"),
    };
    let is_code = |instr: &Instr| !(instr.is_phi() || instr.is_debug() || instr.name() == "CFI_INSTRUCTION");
    let is_marked = |block: &Block| block.instructions().find(is_code).as_ref().is_some_and(is_mark);
    let is_buried = |block: &Block| !is_marked(block) && block.instructions().any(|instr| is_mark(&instr));
    let block = new.blocks().find(is_buried)?;
    let reason = "code has come before the label or the mark at which this block is entered";
    (new.blocks().filter(is_marked).count() < old.blocks().filter(is_marked).count())
        .then(|| (block.syntax().label, reason.to_owned()))
}

/// Where branch targets are enforced, a function may be entered by a jump only through certain registers.
fn other_tail_call_register(old: &Function, new: &Function) -> Option<(Span, String)> {
    old.attribute("branch-target-enforcement").filter(|_| old.properties.no_vregs)?;
    let is_unfit = |instr: &Instr| {
        (instr.name().starts_with("TCRETURNri")
            || (instr.name() == "BR" && instr.block().successors().next().is_none()))
            && !matches!(instr.operand_text(0), "$x16" | "$x17")
    };
    let call = new.instructions().filter(is_unfit).nth(old.instructions().filter(is_unfit).count())?;
    Some((
        call.opcode_span(),
        "with branch targets enforced, a tail call has to go through `$x16` or `$x17`".to_owned(),
    ))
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
                && (it.tied_to().is_none() || instr.is(OpcodeFlags::MAY_STORE) || instr.name().contains("GATHER"))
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
