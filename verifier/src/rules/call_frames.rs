//! Call frames open and close in pairs along every path, and the stack protector guards every other object.

use isa::OpcodeFlags;
use model::diagnostic::{Report, Rule, Subject};
use model::{Block, Facts, Function, Instr, Operand, Traits, release, rule};

pub(super) static RULES: &[&Rule] = &[&CALL_FRAME, &STACK_PROTECTOR];

rule! {
    /// A call frame is opened twice, closed when it is not open or by another amount, or left open.
    ///
    /// All paths into a block must agree on the open frame, and the block's `call-frame-size` must state it.
    static CALL_FRAME: Error "call-frame" in_every_release true
    bad "ADJCALLSTACKUP 8, 0, implicit-def $scc\nADJCALLSTACKDOWN 4, 0, implicit-def $scc"
    good "ADJCALLSTACKUP 8, 0, implicit-def $scc\nADJCALLSTACKDOWN 8, 0, implicit-def $scc"
}

rule! {
    /// The stack protector overlaps another object, or does not lie between it and the return address.
    static STACK_PROTECTOR: Error "stack-protector" in_every_release true
    bad "frameInfo: { stackSize: 16, stackProtector: '%stack.0' }\nstack:\n  - { id: 0, offset: 0, size: 4 }\n  - { id: 1, offset: 2, size: 8 }\n\nS_ENDPGM 0"
    good "frameInfo: { stackSize: 16, stackProtector: '%stack.0' }\nstack:\n  - { id: 0, offset: 0, size: 4 }\n  - { id: 1, offset: 4, size: 8 }\n\nS_ENDPGM 0"
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    bytes: i32,
    is_open: bool,
}

impl State {
    fn for_llc(self, block: Block, end: &str) -> String {
        format!("%bb.{} has {end} state ({}, {})", block.id().index(), self.bytes, u8::from(self.is_open))
    }

    fn describe(self) -> String {
        match self {
            State { is_open: true, bytes } => format!("an open frame of {bytes} bytes"),
            State { bytes: 0, .. } => "no frame open".to_owned(),
            State { bytes, .. } => format!("{bytes} bytes left over from a closed frame"),
        }
    }
}

pub(super) fn check(function: &Function, report: &mut Report) {
    if function.cfg_is_intact {
        check_paths(function, report);
    }
    if function.has(release::STACK_PROTECTOR_IS_CHECKED) {
        check_protector(function, report);
    }
}

/// Visits the blocks depth first, each starting from the exit state of the block that it was reached from.
fn check_paths(function: &Function, report: &mut Report) {
    let states_a_size = |block: Block| block.syntax().call_frame_size != 0;
    if !function.traits.contains(Traits::CALL_FRAME) && !function.blocks().any(states_a_size) {
        return;
    }
    let Some((setup, destroy)) = function.call_frame_opcodes() else { return };
    if let Some(broken) = function.instructions_with(Traits::BROKEN).next() {
        return report.skip("call frames", || broken.as_reason());
    }
    if !function.can_check("call frames", Facts::FRAME, report) {
        return;
    }
    // The entry and exit state of each visited block.
    let mut states: Vec<Option<[State; 2]>> = vec![None; function.blocks().len()];
    let mut pending: Vec<_> = function.blocks().take(1).map(|entry| (entry, State::default())).collect();
    let mut first_fault = None;
    while let Some((block, entry)) = pending.pop() {
        if states[block.id().index()].is_some() {
            continue;
        }
        let mut faults = Faults { report, block, first: &mut first_fault };
        if i64::from(block.syntax().call_frame_size) != i64::from(entry.bytes as u32) {
            let (stated, bytes) = (block.syntax().call_frame_size, entry.bytes);
            let message =
                format!("the block is entered with {}, but its `call-frame-size` is {stated}", entry.describe());
            let detail =
                format!("Call frame size on entry {stated} does not match value computed from predecessor {bytes}");
            let headline = "Call frame size on entry does not match value computed from predecessor";
            faults.on_block(headline, message, Some(detail));
        }
        let pseudos = block.top_level().filter(|instr| [setup, destroy].contains(&instr.opcode()));
        let exit = pseudos.fold(entry, |state, instr| step(state, instr, instr.opcode() == setup, faults.report));
        states[block.id().index()] = Some([entry, exit]);
        check_neighbours(&states, [entry, exit], &mut faults);
        pending.extend(block.successors().rev().map(|successor| (successor, exit)));
    }
}

fn step(state: State, instr: Instr, is_setup: bool, report: &mut Report) -> State {
    let amount = |index| instr.operand(index).and_then(Operand::immediate).unwrap_or(0) as i32;
    let mut fault = |headline: &'static str, message: String| {
        report.instruction(&CALL_FRAME, instr, instr.opcode_span(), headline, message);
    };
    let size = if is_setup { amount(0).wrapping_add(amount(1)) } else { amount(0) };
    match (is_setup, state.is_open) {
        (true, true) => {
            fault("FrameSetup is after another FrameSetup", "this opens a call frame while one is open".to_owned())
        }
        (false, false) => {
            fault("FrameDestroy is not after a FrameSetup", "this closes a call frame, but none is open".to_owned())
        }
        (false, true) if state.bytes.wrapping_abs() != size => {
            let message = format!("this closes {size} bytes, but the open frame has {}", state.bytes);
            let headline = "FrameDestroy <n> is after FrameSetup <m>";
            report
                .instruction(&CALL_FRAME, instr, instr.operand_span(0), headline, message)
                .detail(format!("FrameDestroy <{size}> is after FrameSetup <{}>.", state.bytes.wrapping_abs()));
        }
        _ => {}
    }
    if !instr.function.properties.is_ssa && !instr.function.frame.adjusts_stack {
        let headline = "AdjustsStack not set in presence of a frame pseudo instruction.";
        let message =
            "a function that is not in SSA form needs `adjustsStack: true` under `frameInfo` to have call frames";
        report.instruction(&CALL_FRAME, instr, instr.opcode_span(), headline, message);
    }
    State {
        bytes: if is_setup { state.bytes.wrapping_add(size) } else { state.bytes.wrapping_sub(size) },
        is_open: is_setup,
    }
}

/// A wrong state reaches every later block, so what is reported against blocks is one fault.
struct Faults<'a, 'f> {
    report: &'a mut Report,
    block: Block<'f>,
    first: &'a mut Option<mir::Span>,
}

impl Faults<'_, '_> {
    fn on_block(&mut self, headline: &'static str, message: String, detail: Option<String>) {
        let label = self.block.syntax().label;
        let finding = self.report.block(&CALL_FRAME, self.block, label, headline, message);
        finding.caused_by(*self.first.get_or_insert(self.block.syntax().heading));
        if let Some(detail) = detail {
            finding.detail(detail);
        }
    }
}

fn check_neighbours(states: &[Option<[State; 2]>], [entry, exit]: [State; 2], faults: &mut Faults) {
    let block = faults.block;
    for predecessor in block.predecessors() {
        if let Some([_, other]) = states[predecessor.id().index()].filter(|&[_, other]| other != entry) {
            let message = format!(
                "the block is entered with {}, but from {} with {}",
                entry.describe(),
                predecessor.name(),
                other.describe()
            );
            let (from, to) = (other.for_llc(predecessor, "exit"), entry.for_llc(block, "entry"));
            let detail = format!("Predecessor {from}, while {to}.");
            faults.on_block("The exit stack state of a predecessor is inconsistent.", message, Some(detail));
        }
    }
    for successor in block.successors() {
        if let Some([other, _]) = states[successor.id().index()].filter(|&[other, _]| other != exit) {
            let message = format!(
                "the block ends with {}, but {} starts with {}",
                exit.describe(),
                successor.name(),
                other.describe()
            );
            let (to, from) = (other.for_llc(successor, "entry"), exit.for_llc(block, "exit"));
            let detail = format!("Successor {to}, while {from}.");
            faults.on_block("The entry stack state of a successor is inconsistent.", message, Some(detail));
        }
    }
    if block.top_level().next_back().is_some_and(|last| last.is(OpcodeFlags::RETURN)) {
        let headlines = [
            (exit.is_open, "A return block ends with a FrameSetup."),
            (exit.bytes != 0, "A return block ends with a nonzero stack adjustment."),
        ];
        for (_, headline) in headlines.into_iter().filter(|&(applies, _)| applies) {
            faults.on_block(headline, format!("the block returns with {}", exit.describe()), None);
        }
    }
}

fn check_protector(function: &Function, report: &mut Report) {
    let frame = &function.frame;
    let Some((index, span)) = frame.protector else { return };
    if frame.size == 0 {
        return;
    }
    let extent = |index: usize| {
        let object = &frame.objects[index];
        i128::from(object.offset)..i128::from(object.offset) + i128::from(object.size)
    };
    let guard = extent(index);
    for (other, object) in frame.objects.iter().enumerate() {
        let is_exempt = object.is_fixed || object.is_spill_slot || object.size == 0 || !object.is_on_default_stack();
        if other == index || is_exempt {
            continue;
        }
        let guarded = extent(other);
        let is_on_top =
            if function.isa.stack_grows_down() { guard.start > guarded.start } else { guard.start < guarded.start };
        let (headline, problem) = if guard.start < guarded.end && guarded.start < guard.end {
            ("Stack protector overlaps with another stack object", "overlaps")
        } else if !is_on_top {
            ("Stack protector is not the top-most object on the stack", "does not lie between the return address and")
        } else {
            continue;
        };
        report
            .add(&STACK_PROTECTOR, span, format!("the stack protector {problem} `%stack.{}`", object.id))
            .related(object.span, "that object")
            .llc(headline, Subject::Function);
        return;
    }
}
