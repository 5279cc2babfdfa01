//! What a function owes its caller and its callees.

use isa::{OpcodeFlags, Reg};
use mir::body::{BlockFlags, InstructionFlags, OperandKind, RegisterFlags};
use mir::{Span, ir};
use model::diagnostic::Reason;
use model::{Function, Instr, Operand, Traits};

pub(super) struct Abi {
    pub stack_pointer: Reg,
    /// The size of an address, in bytes.
    pub word: i64,
    /// What a call pushes, which is also how far the CFA is above the stack pointer on entry.
    pub pushed_by_call: i64,
    /// What the stack pointer must be a multiple of at a call.
    pub alignment: Option<i64>,
    /// The bytes of the error code that an X86 interrupt handler gets on its stack, and has to pop.
    pub error_code: i64,
    /// The registers that a return has to leave as they were, that of the return address included.
    pub preserved: Vec<Reg>,
    /// If false, the convention is not known in full, and [`Self::preserved`] has only what the prologue saves.
    pub is_certain: bool,
}

impl Abi {
    pub fn of(function: &Function) -> Result<Abi, Reason> {
        if let Some(reason) = obstacle(function) {
            return Err(reason);
        }
        let unknown = |words: &'static str| Reason::new(function.name_span(), words);
        let stack_pointer = semantics::stack_pointer(function).ok_or(unknown("the stack pointer is not known"))?;
        let word = i64::from(function.subtarget.pointer_bits(0) / 8);
        if word != 8 && (function.isa.name() == "AArch64" || function.subtarget.has("64bit-mode")) {
            return Err(unknown("pointers are narrower than the stack pointer"));
        }
        let is_x86 = function.isa.name() == "X86";
        let is_handler = function.calling_convention() == Some("x86_intrcc");
        if is_x86 && !is_handler && function.instructions_with(Traits::TERMINATOR).any(is_interrupt_return) {
            return Err(unknown("no IR says whether this interrupt handler gets an error code"));
        }
        let (preserved, is_certain) = preserved(function);
        Ok(Abi {
            stack_pointer,
            word,
            pushed_by_call: if is_x86 { word } else { 0 },
            alignment: alignment(function, is_x86 && !is_handler).and_then(|bytes| i64::try_from(bytes).ok()),
            error_code: if is_handler && has_second_parameter(function) { word } else { 0 },
            preserved,
            is_certain,
        })
    }

    pub fn is_stack_pointer_used_by(&self, instr: Instr) -> bool {
        instr.operands().iter().any(|operand| operand.is_use() && operand.reg() == Some(self.stack_pointer))
    }
}

pub(super) fn is_interrupt_return(instr: Instr) -> bool {
    instr.name().starts_with("IRET") || instr.name() == "UIRET"
}

/// The name of the function or the routine that a direct call goes to.
pub(super) fn callee(call: Instr<'_>) -> Option<&str> {
    let is_symbol = |operand: &Operand| matches!(operand.kind(), OperandKind::Global | OperandKind::ExternalSymbol);
    // A symbol that comes after a register is a part of an address.
    let mut uses = call.operands().iter().enumerate().filter(|(_, operand)| !operand.is_def());
    let (index, _) = uses.next().filter(|(_, operand)| is_symbol(operand))?;
    Some(call.operand_text(index).split_once(['@', '&'])?.1.trim_matches('"'))
}

/// Why no part of the frame can be followed.
fn obstacle(function: &Function) -> Option<Reason> {
    const OUTLINED: &str = "OUTLINED_FUNCTION_";
    let whole = |words: &'static str| Some(Reason::new(function.name_span(), words));
    let starts_funclet = |block: model::Block| block.syntax().flags.contains(BlockFlags::FUNCLET_ENTRY);
    let is_funclet_exit = |instr: Instr| matches!(instr.name(), "CATCHRET" | "CLEANUPRET");
    if function.frame.has_eh_funclets
        || function.blocks().any(starts_funclet)
        || function.instructions_with(Traits::TERMINATOR).any(is_funclet_exit)
    {
        return whole("funclets have frames of their own");
    }
    if function.frame.objects.iter().any(|object| object.stack.is_some_and(|stack| stack.is_scalable)) {
        return whole("the frame holds scalable vectors");
    }
    if function.name.starts_with(OUTLINED) {
        return whole("outlined code follows no calling convention");
    }
    // A probe of the stack changes nothing, except on 32-bit X86, where it may allocate too.
    let only_probes = function.isa.name() == "AArch64" || function.subtarget.has("64bit-mode");
    for instr in function.instructions() {
        let is_in_frame_code = instr.has_flag(InstructionFlags::FRAME_DESTROY)
            || (instr.has_flag(InstructionFlags::FRAME_SETUP) && !only_probes);
        let is_routine = instr.opcode().is(OpcodeFlags::CALL)
            && callee(instr).is_some_and(|name| name.starts_with(OUTLINED) || is_in_frame_code);
        if is_routine || instr.name().starts_with("HOM_") {
            return Some(Reason::new(instr.opcode_span(), "this calls a routine that may change the frame"));
        }
    }
    None
}

fn alignment(function: &Function, may_be_overridden: bool) -> Option<u64> {
    // A module may lower X86's alignment, and a dump does not show that. An aligned object shows that it has not.
    let is_unknown = may_be_overridden && function.is_dump() && function.frame.max_alignment < 16;
    let alignment = function.backend.logic.stack_alignment(function)?;
    (alignment > 0 && !is_unknown && function.attribute("alignstack").is_none()).then_some(alignment)
}

fn has_second_parameter(function: &Function) -> bool {
    let parameters = function.ir.map_or("", |ir| ir.parameters);
    let mut depth = 0;
    for (_, span) in ir::tokens(parameters, Span::new(0, parameters.len())) {
        match &parameters[span] {
            "(" | "{" | "[" | "<" => depth += 1,
            ")" | "}" | "]" | ">" => depth -= 1,
            "," if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

fn preserved(function: &Function) -> (Vec<Reg>, bool) {
    let isa = function.isa;
    let saved = saved_by_prologue(function);
    let is_among = |reg: Reg, others: &[Reg]| others.iter().any(|&other| isa.overlap(reg, other));
    let listed = function.callee_saved_registers();
    let is_certain = function.callee_saved.is_some() || (listed.is_some() && knows_convention(function));
    let mut preserved = listed.unwrap_or_else(|| saved.clone());

    let mut results: Vec<Reg> = Vec::new();
    for instr in function.instructions_with(Traits::TERMINATOR) {
        if instr.opcode().is(OpcodeFlags::RETURN) && !instr.opcode().is(OpcodeFlags::CALL) {
            results.extend(instr.operands().iter().filter(|operand| operand.is_use()).filter_map(Operand::reg));
        }
    }
    results.retain(|&reg| semantics::return_address(function).all(|link| link != reg));
    results.extend(semantics::stack_pointer(function));
    results.sort_unstable();
    results.dedup();
    // A register that the user has reserved is a global variable.
    let is_global = |reg: Reg| function.reserved().contains(reg) && !is_frame_pointer(function, reg);
    preserved.retain(|&reg| !isa.is_constant(reg));
    preserved.retain(|&reg| !is_among(reg, &results) && (is_among(reg, &saved) || (is_certain && !is_global(reg))));
    (preserved, is_certain)
}

fn is_frame_pointer(function: &Function, reg: Reg) -> bool {
    let name = match function.isa.name() {
        "X86" => "rbp",
        "AArch64" => "fp",
        _ => "x8",
    };
    function.isa.reg_named(name).is_some_and(|pointer| function.isa.overlap(pointer, reg))
}

fn knows_convention(function: &Function) -> bool {
    let is_usual = matches!(function.convention_keyword(), Some("ccc" | "fastcc"))
        && function.attribute("no_caller_saved_registers").is_none();
    if function.is_dump() {
        // Only a log that shows the module gives attributes, and none shows which registers take arguments.
        return is_usual && !function.attributes.is_empty();
    }
    (is_usual || function.cpu_is_known) && !function.machine.abi.is_overridden
}

fn saved_by_prologue(function: &Function) -> Vec<Reg> {
    let mut saved: Vec<Reg> = function.frame.objects.iter().filter_map(|object| object.callee_saved).collect();
    for instr in function.instructions_with(Traits::INSTRUCTION_FLAG) {
        if instr.has_flag(InstructionFlags::FRAME_SETUP) && instr.opcode().is(OpcodeFlags::MAY_STORE) {
            // The register of an address, and one whose value is still needed as an argument, are not killed.
            let is_saved = |it: &&Operand| !it.is_implicit() && it.has(RegisterFlags::KILLED);
            saved.extend(instr.operands().iter().filter(is_saved).filter_map(Operand::reg));
        }
    }
    saved.sort_unstable();
    saved.dedup();
    saved
}
