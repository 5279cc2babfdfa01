//! What one node of a program does to the state of the frame.

use isa::OpcodeFlags;
use mir::body::InstructionFlags;
use model::{Instr, InstrId};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::Operator;
use semantics::program::{self, Kind, Slice, VariableId};
use smallvec::SmallVec;

use super::analysis::Lifted;
use super::directives::Directive;
use super::equality::Equality;
use super::state::{Base, Held, Slot, State, Value};

/// More than any convention saves. It bounds the time that a store takes.
const MOST_SLOTS: usize = 512;

pub(super) struct Machine<'f> {
    pub lifted: &'f Lifted<'f>,
    /// The result of each node, from when it was last run.
    values: Vec<Value>,
    popping: FxHashSet<InstrId>,
    /// Some call has arguments on the stack that the unwinder pops on its way to a landing pad.
    unwinder_pops: bool,
    pub escapes: FxHashMap<VariableId, InstrId>,
}

impl<'f> Machine<'f> {
    pub fn new(lifted: &'f Lifted<'f>, popping: FxHashSet<InstrId>) -> Machine<'f> {
        let values = vec![Value::OTHER; lifted.program.nodes.len()];
        let unwinder_pops = lifted.abi.pushed_by_call > 0
            && lifted.directives.values().any(|directive| matches!(directive, Directive::ArgumentSize));
        Machine { lifted, values, popping, unwinder_pops, escapes: FxHashMap::default() }
    }

    pub fn step(&mut self, node: program::Value, instr: Instr, state: &mut State) {
        let program = &self.lifted.program;
        let bits = program.node(node).bits;
        self.values[node as usize] = match &program.node(node).kind {
            &Kind::Constant(number) => Value::constant(number, bits),
            &Kind::Get { slice, .. } => state.get(slice),
            &Kind::Set { slice, value, .. } => return self.set(slice, self.value(value), instr, state),
            Kind::Apply(operator, operands) => self.apply(*operator, operands, bits, instr),
            &Kind::Poison { value, .. } | &Kind::Approximate { value, .. } => self.value(value),
            &Kind::Access(index) => {
                let access = &program.accesses[index as usize];
                let address = self.value(access.address);
                match access.stored {
                    Some(stored) => return self.store(address, access.bytes, self.value(stored), instr, state),
                    None => self.load(address, bits, instr, state),
                }
            }
            &Kind::Call(index) => self.uninterpreted(&program.calls[index as usize], instr),
            &Kind::Output { call, .. } => self.value(call),
            Kind::Undefined | Kind::Symbol(_) | Kind::Trap(_) | Kind::LeaveCfg => Value::OTHER,
        };
    }

    /// What a call does beyond its nodes.
    pub fn call(&self, call: Instr, state: &mut State) {
        let pointer = self.lifted.stack_pointer;
        // The callee's frame takes the place of whatever is below the stack pointer.
        const CALLEES_FRAME: i64 = 1 << 30;
        if call.operands().iter().any(|operand| operand.is_mask()) {
            state.overwrite(state.get(pointer).plus(-CALLEES_FRAME), CALLEES_FRAME, call.id());
        }
        if self.popping.contains(&call.id()) {
            self.set(pointer, Value::UNKNOWN, call, state);
        }
    }

    /// Turns the state after a call into that at its landing pad.
    pub fn unwind(&self, call: Instr, state: &mut State) {
        if self.unwinder_pops {
            self.set(self.lifted.stack_pointer, Value::UNKNOWN, call, state);
        }
    }

    /// A loop that probes the stack ends when the stack pointer equals a register, which then says where it is.
    pub fn assume(&self, block: &program::Block, condition: program::Value, holds: bool, state: &mut State) {
        let (lifted, pointer) = (self.lifted, self.lifted.stack_pointer);
        let Some(equality) = Equality::of(&lifted.program, block, condition) else { return };
        let [a, b] = equality.sides.map(|side| self.value(side));
        let is_pointer = |side: program::Value| matches!(lifted.program.node(side).kind, Kind::Get { slice, .. } if slice == pointer);
        if equality.holds_if == holds
            && is_pointer(equality.sides[0])
            && a == state.get(pointer)
            && lifted.is_on_stack(b)
        {
            state.set(pointer, b, state.held(pointer.variable).by);
        }
    }

    fn value(&self, node: program::Value) -> Value {
        self.values[node as usize]
    }

    fn set(&self, slice: Slice, mut value: Value, instr: Instr, state: &mut State) {
        let lifted = self.lifted;
        if keeps_registers(instr) {
            return;
        }
        if slice.variable == lifted.stack_pointer.variable && slice.offset == 0 && !lifted.is_on_stack(value) {
            value = Value::at(Base::Chosen { by: instr.id(), is_aligned: false }, lifted.stack_pointer.bits);
            return state.set(lifted.stack_pointer, value, Some(instr.id()));
        }
        state.set(slice, value, lifted.is_watched[slice.variable as usize].then(|| instr.id()));
    }

    fn apply(&self, operator: Operator, operands: &[program::Value], bits: u32, instr: Instr) -> Value {
        use Operator::*;
        if operands.iter().all(|&operand| self.value(operand).base == Base::Other) {
            return Value::OTHER;
        }
        let number = |position: usize| {
            let bits = self.lifted.program.node(*operands.get(position)?).bits;
            Some((self.value(operands[position]).as_constant(bits)?, bits))
        };
        if let Some(numbers) = (0..operands.len()).map(number).collect::<Option<SmallVec<[_; 4]>>>() {
            return operator.evaluate(bits, &numbers).map_or(Value::OTHER, |result| Value::constant(result, bits));
        }
        let (first, last) = (self.value(operands[0]), self.value(operands[operands.len() - 1]));
        let (value, constant) = match number(0) {
            Some(_) if operator.is_commutative() => (last, Some(first.offset)),
            _ => (first, number(1).map(|_| last.offset)),
        };
        match (operator, constant) {
            (Add, Some(constant)) => value.plus(constant),
            (Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul, Some(1)) | (And, Some(-1)) => value,
            (Or | And, _) if first == last => first,
            (Extract(0) | Concat | SignExtend | Freeze, _) => first.low(bits),
            (And, Some(mask @ ..0)) if self.lifted.is_on_stack(value) => {
                let is_aligned = self.lifted.abi.alignment.is_some_and(|alignment| mask % alignment == 0);
                Value::at(Base::Chosen { by: instr.id(), is_aligned }, bits)
            }
            _ if first.base == Base::Unknown || last.base == Base::Unknown => Value::UNKNOWN,
            _ => Value::OTHER,
        }
    }

    fn load(&self, address: Value, bits: u32, instr: Instr, state: &State) -> Value {
        if let Some(slot) = state.slot(address) {
            return slot.held.value.low(bits);
        }
        // The slot may have been written by way of another base.
        let is_lost = address.base == Base::Unknown
            || self.lifted.is_on_stack(address)
            || instr.has_flag(InstructionFlags::FRAME_DESTROY);
        if is_lost && self.lifted.offset_of(address).is_none() { Value::UNKNOWN } else { Value::OTHER }
    }

    fn store(&mut self, address: Value, bytes: u32, value: Value, instr: Instr, state: &mut State) {
        let lifted = self.lifted;
        let is_full = state.slots.len() >= MOST_SLOTS;
        if is_full || lifted.offset_of(address).is_none() {
            self.escape(value, instr);
        }
        if !address.is_followed() || address.base == Base::Zero {
            return;
        }
        state.overwrite(address, bytes.into(), instr.id());
        // A callee may change an address that is kept in a local variable, but not one that has been pushed.
        let is_push = || instr.operands().iter().any(|it| it.is_def() && it.reg() == Some(lifted.abi.stack_pointer));
        let is_save = match value.base {
            _ if lifted.is_on_stack(value) => is_push(),
            Base::Entry(_) | Base::ReturnAddress | Base::Unknown => true,
            _ => false,
        };
        if is_save && !is_full {
            state.slots.retain(|slot| !slot.is_at(address));
            state.slots.push(Slot { address, bytes: bytes.into(), held: Held { value, by: Some(instr.id()) } });
        }
    }

    fn escape(&mut self, value: Value, instr: Instr) {
        if let (Base::Entry(variable), 0) = (value.base, value.offset) {
            self.escapes.entry(variable).or_insert(instr.id());
        }
    }

    /// What the results of a call, or of an opcode with no known meaning, are.
    fn uninterpreted(&mut self, call: &program::Call, instr: Instr) -> Value {
        let opcode = instr.opcode();
        if opcode.is(OpcodeFlags::CALL) || instr.is_inline_asm() {
            return Value::OTHER;
        }
        let uses_stack = call.arguments.iter().any(|it| self.lifted.is_on_stack(self.value(it.value)));
        if uses_stack && opcode.is(OpcodeFlags::MAY_STORE) {
            for argument in &call.arguments {
                self.escape(self.value(argument.value), instr);
            }
        }
        let may_restore =
            instr.has_flag(InstructionFlags::FRAME_DESTROY) || (uses_stack && opcode.is(OpcodeFlags::MAY_LOAD));
        if may_restore { Value::UNKNOWN } else { Value::OTHER }
    }
}

/// Whether an instruction lists definitions that, as far as the frame goes, change nothing.
fn keeps_registers(instr: Instr) -> bool {
    const SIGNS_RETURN_ADDRESS: [&str; 6] =
        ["PACIASP", "PACIBSP", "AUTIASP", "AUTIBSP", "PAUTH_PROLOGUE", "PAUTH_EPILOGUE"];
    let name = instr.name();
    // X86's routines that probe the stack leave the size in its register.
    let is_probe = name.starts_with("CALL64") && instr.has_flag(InstructionFlags::FRAME_SETUP);
    is_probe
        || matches!(name, "IMPLICIT_DEF" | "KILL")
        || SIGNS_RETURN_ADDRESS.iter().any(|start| name.starts_with(start))
}
