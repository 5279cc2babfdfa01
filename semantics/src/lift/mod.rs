//! Turns a function into a [`Program`].

mod arithmetic;
mod blocks;
mod calls;
mod copies;
mod dispatch;
mod expr;
mod instruction;
mod liveness;
mod memory;
mod places;
mod symbols;
mod unknown;
mod unlisted;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use isa::{Opcode, OpcodeFlags, Reg};
use mir::body::OperandKind;
use mir::yaml::Node;
use model::{BlockId, Function, Instr, Operand, StackObject};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::expr::{Emitter, Expr, Pieces, lanes_of};
pub(crate) use self::instruction::Lifter;
pub(crate) use self::memory::Location;
use self::places::Places;
use crate::claims::{Reach, Surroundings, stack_object};
use crate::program::{Slice, Value};
use crate::targets::{self, Target};
use crate::{Key, Program, Storage, key};

/// An estimate, for reserving space.
const NODES_PER_OPERAND: usize = 3;

/// What the world around a function sees of it, beyond the operands of its calls and returns.
///
/// Versions that are to be compared must be lifted with the same interface.
#[derive(Default, PartialEq, Eq)]
pub struct Interface {
    /// What a return has to leave as it was.
    pub callee_saved: Vec<Reg>,
    pub stack_pointer: Option<Reg>,
    /// The other reserved registers that a callee or the caller could see changed.
    pub reserved: Vec<Reg>,
    /// The vector registers in whose inactive lanes the caller could see a change.
    pub whole_wave: Vec<Reg>,
    /// No register is virtual, so lanes that were not written hold what they held before.
    pub is_allocated: bool,
    /// What counts as the results of code that just stops, as that of a test often does.
    pub left_at_end: Vec<Reg>,
    /// If false, `LIFETIME_START` and `LIFETIME_END` do nothing, and objects live throughout.
    pub has_lifetimes: bool,
    /// Stack objects correspond by their order, and not by their ids.
    pub objects_are_renumbered: bool,
}

impl Interface {
    pub fn registers(&self) -> Vec<Reg> {
        self.callee_saved
            .iter()
            .chain(&self.stack_pointer)
            .chain(&self.reserved)
            .chain(&self.whole_wave)
            .chain(&self.left_at_end)
            .copied()
            .collect()
    }

    /// The name of each of the function's stack objects.
    pub fn object_keys(&self, function: &Function) -> Vec<Key> {
        let mut rank = 0;
        let name = |object: &StackObject| {
            let is_ranked = self.objects_are_renumbered && !object.is_fixed && !object.is_spill_slot;
            rank += u32::from(is_ranked);
            key(("stack object", is_ranked, if is_ranked { rank } else { object.id }))
        };
        function.frame.objects.iter().map(name).collect()
    }
}

/// `storage` must be for `function`, and for the registers of `interface`.
pub fn lift<'f>(function: &'f Function<'f>, storage: &'f Storage, interface: &'f Interface) -> Program {
    let context = Context::new(function, storage, interface);
    blocks::lift(&context);
    let mut program = context.emitter.program.into_inner();
    let stack_pointer = interface.stack_pointer.and_then(|reg| storage.slices(reg).first());
    liveness::prune(&mut program, stack_pointer.map(|slice| slice.variable));
    if program.obstacle.is_none() {
        program.obstacle = escaped_slot(&program, function);
    }
    program
}

/// Like [`lift`], for following what the machine holds at each instruction: every node and block is kept, and a read
/// that is marked `undef` gets what the register has. [`Program::globals`] and liveness are not worked out, and the
/// targets of a computed jump may be incomplete.
pub fn lift_literally<'f>(function: &'f Function<'f>, storage: &'f Storage, interface: &'f Interface) -> Program {
    let context = Context { is_literal: true, ..Context::new(function, storage, interface) };
    blocks::lift(&context);
    let mut program = context.emitter.program.into_inner();
    for block in &mut program.blocks {
        block.code = block.nodes.clone().collect();
    }
    program
}

/// Spill slots are variables, so their addresses mean nothing.
fn escaped_slot(program: &Program, function: &Function) -> Option<(model::InstrId, &'static str)> {
    use crate::program::{Kind, Symbol};
    program.code().find_map(|value| {
        let node = program.node(value);
        let Kind::Symbol(name) = node.kind else { return None };
        let &Symbol::StackObject(position) = program.symbols.get(&name)? else { return None };
        let reason = "takes the address of a spill slot, or reaches outside it";
        function.frame.objects[position].is_spill_slot.then_some((node.instr?, reason))
    })
}

/// What the instructions of one function share.
struct Context<'c> {
    function: &'c Function<'c>,
    target: &'static Target,
    storage: &'c Storage,
    interface: &'c Interface,
    emitter: Emitter,
    places: Places<'c>,
    /// The register that chooses the active lanes.
    execution_mask: Option<Reg>,
    /// See [`targets::Wave::in_more_lanes`].
    in_more_lanes: FxHashSet<model::InstrId>,
    /// This and the next two are the [`Target`]'s lists of the same names, resolved to registers.
    zero_registers: Vec<Reg>,
    placeholder_registers: Vec<Reg>,
    ambient_registers: Vec<Reg>,
    stack_pointer_bits: u32,
    /// See [`lift_literally`].
    is_literal: bool,
    /// The position in the frame of each object, by whether it is fixed and its id.
    objects: FxHashMap<(bool, u32), usize>,
    object_keys: Vec<Key>,
    /// The ids of the fixed objects that nothing writes.
    immutable: FxHashSet<u32>,
    constants: FxHashMap<u32, Node<'c>>,
    /// Each stack object, with the opcodes that name it.
    spills: FxHashSet<(u32, Opcode)>,
    clobbered: RefCell<FxHashMap<Key, Rc<[Slice]>>>,
    /// The conditions on which the last instruction leaves for other blocks, beside its transfer.
    side_exits: RefCell<Vec<(Value, BlockId)>>,
    /// The condition on which the last instruction returns.
    conditional_return: Cell<Option<Value>>,
    is_taking_return: Cell<bool>,
    /// A hash of all the instructions.
    fingerprint: OnceCell<Key>,
}

impl<'c> Context<'c> {
    fn new(function: &'c Function<'c>, storage: &'c Storage, interface: &'c Interface) -> Context<'c> {
        let target = targets::of(function.isa);
        let emitter = Emitter::default();
        emitter.program.borrow_mut().variables.clone_from(&storage.variables);
        emitter.program.borrow_mut().nodes.reserve(NODES_PER_OPERAND * function.operands.len());
        let objects = function.frame.objects.iter().enumerate().map(|(at, object)| ((object.is_fixed, object.id), at));
        let constant = |entry: Node<'c>| Some((u32::try_from(entry.get("id")?.integer()?).ok()?, entry));
        let mut spills = FxHashSet::default();
        for instr in function.instructions().filter(|instr| instr.is(OpcodeFlags::MAY_STORE)) {
            for operand in instr.operands() {
                if let OperandKind::Stack(id) = *operand.kind() {
                    spills.insert((id, instr.opcode()));
                }
            }
        }
        let named = |names: &[&str]| names.iter().filter_map(|name| function.isa.reg_named(name)).collect();
        Context {
            function,
            target,
            storage,
            interface,
            emitter,
            places: Places::new(function, target, storage),
            execution_mask: targets::execution_mask(function),
            in_more_lanes: target.wave.map(|wave| (wave.in_more_lanes)(function)).unwrap_or_default(),
            zero_registers: named(target.zero_registers),
            placeholder_registers: named(target.placeholder_registers),
            ambient_registers: named(target.ambient_registers),
            stack_pointer_bits: function.subtarget.pointer_bits(target.stack_address_space),
            is_literal: false,
            objects: objects.collect(),
            object_keys: interface.object_keys(function),
            immutable: immutable_objects(function),
            constants: function.header.list("constants").filter_map(constant).collect(),
            spills,
            clobbered: RefCell::default(),
            side_exits: RefCell::default(),
            conditional_return: Cell::new(None),
            is_taking_return: Cell::new(false),
            fingerprint: OnceCell::new(),
        }
    }

    /// Whether calls and returns see the register anyway, and leave it as it is.
    fn is_ambient(&self, reg: Reg) -> bool {
        self.ambient_registers.contains(&reg)
            || self.interface.stack_pointer.is_some_and(|pointer| self.function.isa.overlap(reg, pointer))
    }

    /// The bits that a call with this mask does not keep.
    fn clobbered_by(&self, mask: &'c Operand<'c>) -> Rc<[Slice]> {
        let function = self.function;
        let find = || {
            let preserves = mask.preserved(function);
            let mut kept = vec![0u128; self.storage.variables.len()];
            for (reg, place) in self.storage.registers() {
                // AArch64 reserves the halves of registers that have no real name, but calls do not keep them.
                let is_artificial = self.target.wave.is_none() && function.isa.reg_name(reg).ends_with("_hi");
                let is_special = function.isa.is_constant(reg)
                    || (function.reserved().contains(reg) && !is_artificial)
                    || self.is_ambient(reg);
                if is_special || preserves.as_ref().is_some_and(|preserves| preserves(reg)) {
                    for slice in &place.slices {
                        kept[slice.variable as usize] |= crate::mask(slice.bits) << slice.offset;
                    }
                }
            }
            let lost = self.storage.variables.iter().zip(kept).zip(0..).filter_map(|((variable, kept), index)| {
                let offset = kept.trailing_ones();
                (offset < variable.bits).then(|| Slice { variable: index, offset, bits: variable.bits - offset })
            });
            lost.collect()
        };
        Rc::clone(self.clobbered.borrow_mut().entry(key(&function.text[mask.span()])).or_insert_with(find))
    }

    fn give_up(&self, instr: Instr, reason: &'static str) {
        self.emitter.program.borrow_mut().obstacle.get_or_insert((instr.id(), reason));
    }
}

impl Surroundings for Context<'_> {
    fn reach(&self, instr: Instr, address_space: Option<u32>) -> Reach {
        (self.target.reach)(instr, address_space)
    }

    fn object(&self, is_fixed: bool, id: u32) -> Option<&StackObject> {
        Some(&self.function.frame.objects[*self.objects.get(&(is_fixed, id))?])
    }

    fn is_immutable(&self, object: &StackObject) -> bool {
        object.is_fixed && self.immutable.contains(&object.id)
    }
}

/// A dump does not say which fixed objects are immutable. One that the code only ever loads from is as good.
fn immutable_objects(function: &Function) -> FxHashSet<u32> {
    if !function.frame.has_fixed_objects() {
        return FxHashSet::default();
    }
    let mut exposed = FxHashSet::default();
    for instr in function.instructions() {
        if !instr.opcode().is(OpcodeFlags::MAY_LOAD) || instr.opcode().is(OpcodeFlags::MAY_STORE) {
            let named = instr.operands().iter().filter_map(|operand| match *operand.kind() {
                OperandKind::FixedStack(id) => Some((true, id)),
                _ => None,
            });
            exposed.extend(named.chain(instr.memory().iter().filter_map(|memory| stack_object(function, memory))));
        }
    }
    let fixed = || function.frame.objects.iter().filter(|object| object.is_fixed);
    let extent = |object: &StackObject| object.offset..object.offset.saturating_add_unsigned(object.size.max(1));
    let written: Vec<_> = fixed().filter(|object| exposed.contains(&(true, object.id))).map(extent).take(256).collect();
    let is_only_read = |own: &StackObject| {
        written.len() < 256 && written.iter().all(|it| it.end <= own.offset || extent(own).end <= it.start)
    };
    let only_read: FxHashSet<u32> = fixed().filter(|own| is_only_read(own)).map(|object| object.id).collect();
    let immutable = |object: Node| {
        let id = u32::try_from(object.get("id")?.integer()?).ok()?;
        (object.get("isImmutable").and_then(Node::boolean) != Some(false) && only_read.contains(&id)).then_some(id)
    };
    function.header.list("fixedStack").filter_map(immutable).collect()
}
