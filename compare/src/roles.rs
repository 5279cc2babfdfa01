//! How much freedom each instruction has: to come and go, to change blocks, and to pass others.

use isa::{OpcodeFlags, SlotKind};
use mir::body::{InstructionFlags, MemoryFlags, MemoryOperand, Ordering, Referent};
use mir::yaml::Node;
use model::{AsmFlags, Function, Instr, Operand, StackObject};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::cells::{StackObjects, is_reserved};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It does nothing to any value: a debug instruction, the head of a bundle, or the `KILL` of a physical register.
    Idle,
    Phi,
    /// It only puts values in other places: a copy, a spill or a reload.
    Move,
    /// Its results follow from its operands, wherever and however often it runs.
    Free,
    /// Like [`Self::Free`], but only within its block.
    Pinned,
    /// It concerns only timing.
    Hint,
    Load,
    /// It writes memory, or is a relaxed atomic, which has to keep its order like a write.
    Store,
    /// No access and no other barrier may pass it.
    Barrier,
}

impl Role {
    pub fn is_pure(self) -> bool {
        matches!(self, Role::Free | Role::Pinned)
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Role::Load | Role::Store | Role::Barrier)
    }

    /// Whether the other version has to have it too, if its work matters.
    pub fn does_work(self) -> bool {
        !matches!(self, Role::Idle | Role::Phi | Role::Move)
    }
}

/// A plain store of registers to a spill slot, or a plain load from one.
pub(super) struct Spill<'f> {
    pub slot: &'f StackObject,
    /// The operands that are stored or loaded.
    pub data: SmallVec<[usize; 2]>,
    pub is_reload: bool,
}

/// What the roles depend on, beyond the instructions.
pub(super) struct Stack<'f> {
    pub objects: StackObjects<'f>,
    /// The ids of the fixed objects that nothing writes.
    immutable: FxHashSet<i128>,
}

impl<'f> Stack<'f> {
    pub fn of(function: &'f Function<'f>) -> Stack<'f> {
        let mut stack = Stack { objects: StackObjects::of(function), immutable: FxHashSet::default() };
        // A dump does not say which are immutable. One that the code only ever loads from is as good.
        let mut exposed = FxHashSet::<i128>::default();
        for instr in function.instructions().filter(|&instr| accesses(instr) != (true, false)) {
            let named = instr.operands().iter().filter_map(|operand| stack.objects.named_by(operand));
            let touched = instr.memory().iter().filter_map(|memory| stack.object_of(instr, memory));
            exposed.extend(named.chain(touched).filter(|object| object.is_fixed).map(|object| i128::from(object.id)));
        }
        let immutable = |object: Node| {
            let (id, stated) = (object.get("id")?.integer()?, object.get("isImmutable").and_then(Node::boolean));
            stated.unwrap_or(!exposed.contains(&id)).then_some(id)
        };
        stack.immutable = function.header.list("fixedStack").filter_map(immutable).collect();
        stack
    }

    pub fn role(&self, instr: Instr<'f>) -> Role {
        let (opcode, behaviour) = (instr.opcode(), instr.function.backend.behaviour);
        if opcode.is_standard() {
            match instr.name() {
                _ if instr.is_debug() => return Role::Idle,
                _ if instr.is_phi() => return Role::Phi,
                "BUNDLE" | "PSEUDO_PROBE" => return Role::Idle,
                "KILL" if !instr.operand(0).is_some_and(|it| it.is_def() && it.vreg().is_some()) => return Role::Idle,
                "COPY" | "KILL" | "IMPLICIT_DEF" | "REG_SEQUENCE" | "INSERT_SUBREG" | "SUBREG_TO_REG" => {
                    return Role::Move;
                }
                "CFI_INSTRUCTION" => return Role::Pinned,
                label if label.ends_with("_LABEL") => return Role::Barrier,
                _ => {}
            }
        }
        let (loads, stores) = accesses(instr);
        let has_side_effects = opcode.is(OpcodeFlags::UNMODELED_SIDE_EFFECTS)
            || asm_flags(instr).contains(AsmFlags::SIDE_EFFECTS)
            || instr.memory().iter().any(is_fenced);
        let may_trap =
            opcode.is(OpcodeFlags::MAY_RAISE_FP_EXCEPTION) && !instr.has_flag(InstructionFlags::NO_FP_EXCEPTION);
        let all_memory =
            |test: &dyn Fn(&MemoryOperand) -> bool| !instr.memory().is_empty() && instr.memory().iter().all(test);
        match () {
            () if behaviour.is_hint(instr) => Role::Hint,
            () if self.spill(instr).is_some() || behaviour.copied(instr).is_some() => Role::Move,
            () if has_side_effects || opcode.is(OpcodeFlags::CALL | OpcodeFlags::TERMINATOR) => Role::Barrier,
            () if (loads || stores) && self.touches_only_slots(instr) => Role::Pinned,
            () if stores || instr.memory().iter().any(|memory| memory.ordering == Some(Ordering::Monotonic)) => {
                Role::Store
            }
            () if loads && !all_memory(&|memory| self.is_constant(instr, memory)) => Role::Load,
            () if loads && !all_memory(&|memory| self.is_always_there(instr, memory)) => Role::Pinned,
            () if may_trap || opcode.is(OpcodeFlags::CONVERGENT) || instr.is_inline_asm() => Role::Pinned,
            () => Role::Free,
        }
    }

    /// `None` for an instruction into which a spill or a reload has been folded, as far as its operands show that.
    pub fn spill(&self, instr: Instr<'f>) -> Option<Spill<'f>> {
        let (function, opcode) = (instr.function, instr.opcode());
        let (is_reload, stores) = accesses(instr);
        if is_reload == stores || opcode.is(OpcodeFlags::CALL | OpcodeFlags::TERMINATOR) || instr.is_inline_asm() {
            return None;
        }
        let slot = instr.operands().iter().find_map(|operand| self.objects.slot_named_by(operand))?;
        let bases = function.backend.behaviour.address(instr).map(|address| address.bases).unwrap_or_default();
        let mut data = SmallVec::new();
        for (index, operand) in instr.operands().iter().enumerate() {
            let is_plain = match operand.immediate() {
                // An offset of 0, a scale of 1, or "always".
                Some(value) => {
                    let is = |test: fn(isa::Slot) -> bool| opcode.slot(index).is_some_and(test);
                    value == 0
                        || (value == 1 && is(|slot| slot.kind() == SlotKind::Memory))
                        || is(isa::Slot::is_predicate)
                }
                None if operand.reg().is_none() && operand.vreg().is_none() => true,
                None if bases.contains(&index) => operand.reg().is_some(),
                None if operand.is_implicit() => {
                    !opcode.implicit_defs().any(|reg| operand.reg() == Some(reg) && !is_reserved(function, reg))
                }
                None if operand.is_def() == is_reload && data.is_empty() => {
                    data.push(index);
                    true
                }
                None if operand.reg().is_some_and(|reg| is_reserved(function, reg)) => true,
                None => {
                    data.push(index);
                    operand.is_def() == is_reload
                }
            };
            if !is_plain {
                return None;
            }
        }
        let is_whole = instr.memory().iter().all(|memory| memory.offset == 0);
        let is_spill = is_whole && !data.is_empty() && !function.backend.logic.is_predicated(instr);
        is_spill.then_some(Spill { slot, data, is_reload })
    }

    /// The stack object that a memory operand names.
    pub fn object_of(&self, instr: Instr<'f>, memory: &MemoryOperand) -> Option<&'f StackObject> {
        memory.references.of(&instr.function.syntax.body.references).iter().find_map(|reference| match reference.to {
            Referent::Stack { number, .. } => self.objects.get(false, number),
            Referent::FixedStack(number) => self.objects.get(true, number),
            _ => None,
        })
    }

    /// Spill slots that operands name are followed like registers, and so are not memory.
    fn touches_only_slots(&self, instr: Instr<'f>) -> bool {
        instr.operands().iter().any(|operand| self.objects.slot_named_by(operand).is_some())
            && instr.memory().iter().all(|memory| self.object_of(instr, memory).is_some_and(|it| it.is_spill_slot))
    }

    fn is_constant(&self, instr: Instr<'f>, memory: &MemoryOperand) -> bool {
        memory.flags.contains(MemoryFlags::INVARIANT)
            || self.is_fixed_data(instr, memory)
            || instr.function.backend.behaviour.memories(instr, memory.address_space) == 0
    }

    fn is_always_there(&self, instr: Instr<'f>, memory: &MemoryOperand) -> bool {
        memory.flags.contains(MemoryFlags::DEREFERENCEABLE) || self.is_fixed_data(instr, memory)
    }

    fn is_fixed_data(&self, instr: Instr<'f>, memory: &MemoryOperand) -> bool {
        let pointer = memory.pointer.map_or("", |pointer| &instr.function.text[pointer]);
        matches!(pointer, "constant-pool" | "got" | "jump-table")
            || self.object_of(instr, memory).is_some_and(|it| it.is_fixed && self.immutable.contains(&it.id.into()))
    }
}

/// Whether the instruction may load, and whether it may store.
pub(super) fn accesses(instr: Instr) -> (bool, bool) {
    let (opcode, asm) = (instr.opcode(), asm_flags(instr));
    (
        opcode.is(OpcodeFlags::MAY_LOAD) || asm.contains(AsmFlags::MAY_LOAD),
        opcode.is(OpcodeFlags::MAY_STORE) || asm.contains(AsmFlags::MAY_STORE),
    )
}

/// Whether an implicit operand only tells liveness about the register around an explicit one.
pub(super) fn is_mark(instr: Instr, operand: &Operand) -> bool {
    let (opcode, isa) = (instr.opcode(), instr.function.isa);
    let is_declared = |reg| opcode.implicit_defs().chain(opcode.implicit_uses()).any(|declared| declared == reg);
    let overlaps = |other: &Operand| match operand.reg().zip(other.reg()) {
        Some((reg, other)) => isa.overlap(reg, other),
        None => operand.vreg().is_some() && operand.value == other.value,
    };
    let explicit = instr.operands().iter().take(opcode.slot_count()).filter(|other| !other.is_implicit());
    operand.is_implicit()
        && !opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN)
        && !operand.reg().is_some_and(is_declared)
        && explicit.filter(|other| other.is_def() || !operand.is_def()).any(overlaps)
}

/// Whether an access is volatile, or an atomic that orders others.
pub(super) fn is_fenced(memory: &MemoryOperand) -> bool {
    let orders = |ordering| !matches!(ordering, None | Some(Ordering::Unordered | Ordering::Monotonic));
    memory.flags.contains(MemoryFlags::VOLATILE) || orders(memory.ordering) || orders(memory.failure_ordering)
}

fn asm_flags(instr: Instr) -> AsmFlags {
    let word = instr.operand(AsmFlags::OPERAND).filter(|_| instr.is_inline_asm()).and_then(|word| word.immediate());
    AsmFlags::from_bits_truncate(word.unwrap_or(0))
}
