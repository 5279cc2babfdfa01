//! What the memory operands of an instruction claim about the bytes that it touches.

use mir::body::{MemoryFlags, MemoryMetadata, MemoryOperand, Referent};
use model::{Function, Instr, StackObject};
use smallvec::SmallVec;

use crate::{Key, key};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Claims {
    /// One for each memory operand, or one that says nothing.
    each: SmallVec<[Claim; 1]>,
    /// Nothing writes the bytes while the function runs.
    pub is_constant: bool,
    /// The access cannot fault, wherever it is moved to.
    pub is_dereferenceable: bool,
    /// There is no memory operand, and so nothing to say that the access is not volatile.
    pub may_be_volatile: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
struct Claim {
    /// A bit for each of the target's separate memories that it may touch.
    memories: u32,
    object: Object,
    offset: i64,
    bytes: Option<u64>,
    scopes: Vec<Scope>,
    excluded_scopes: Vec<Scope>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Object {
    #[default]
    Unknown,
    /// An IR value, or the area of the outgoing arguments.
    Pointer(Key),
    Global(Key),
    Local(u32),
    /// Nothing takes its address.
    SpillSlot {
        is_fixed: bool,
        id: u32,
    },
    /// The offset of the object is part of the claim's.
    Fixed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Scope {
    domain: u32,
    id: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    None,
    Possible,
    Certain,
}

/// What a target knows of an access from its opcode and its address space.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// A bit for each separate memory. Memory that nothing writes has no bit.
    pub memories: u32,
    /// The pointer only names a buffer, to which each access adds an offset of its own.
    pub is_descriptor: bool,
}

impl Reach {
    pub const ANYWHERE: Reach = Reach { memories: u32::MAX, is_descriptor: false };
}

/// What the claims of one function depend on, beyond the instruction.
pub(crate) trait Surroundings {
    fn reach(&self, instr: Instr, address_space: Option<u32>) -> Reach;
    fn object(&self, is_fixed: bool, id: u32) -> Option<&StackObject>;
    fn is_immutable(&self, object: &StackObject) -> bool;
}

impl Claims {
    pub(crate) fn of(instr: Instr, around: &impl Surroundings) -> Claims {
        let function = instr.function;
        if instr.memory().is_empty() {
            return Claims { may_be_volatile: true, ..Claims::within(around.reach(instr, None).memories) };
        }
        let mut claims = Claims { is_constant: true, is_dereferenceable: true, ..Claims::default() };
        for memory in instr.memory() {
            let object = stack_object(function, memory).and_then(|(is_fixed, id)| around.object(is_fixed, id));
            let claim = Claim::of(function, memory, object, around.reach(instr, memory.address_space));
            let pointer = memory.pointer.map_or("", |pointer| &function.text[pointer]);
            let is_fixed_data = matches!(pointer, "constant-pool" | "got" | "jump-table")
                || object.is_some_and(|object| around.is_immutable(object));
            claims.is_constant &= !memory.flags.contains(MemoryFlags::STORE)
                && (is_fixed_data || claim.memories == 0 || memory.flags.contains(MemoryFlags::INVARIANT));
            claims.is_dereferenceable &=
                is_fixed_data || object.is_some() || memory.flags.contains(MemoryFlags::DEREFERENCEABLE);
            claims.each.push(claim);
        }
        claims
    }

    /// Those of a plain access to any bytes of some memories.
    pub fn within(memories: u32) -> Claims {
        Claims { each: [Claim { memories, ..Claim::default() }].into(), ..Claims::default() }
    }

    /// The same, less all that lets the access move.
    pub fn without_aliasing(&self) -> Claims {
        Claims { may_be_volatile: self.may_be_volatile, ..Claims::within(u32::MAX) }
    }

    pub fn overlap(&self, other: &Claims) -> Overlap {
        let pairs = self.each.iter().flat_map(|a| other.each.iter().map(move |b| (a, b)));
        pairs.map(|(a, b)| a.overlap(b)).max().unwrap_or(Overlap::Possible)
    }
}

/// Whether it is fixed, and the id, of the stack object that a memory operand names.
pub(crate) fn stack_object(function: &Function, memory: &MemoryOperand) -> Option<(bool, u32)> {
    memory.references.of(&function.syntax.body.references).iter().find_map(|reference| match reference.to {
        Referent::Stack { number, .. } => Some((false, number)),
        Referent::FixedStack(number) => Some((true, number)),
        _ => None,
    })
}

impl Claim {
    fn of(function: &Function, memory: &MemoryOperand, object: Option<&StackObject>, reach: Reach) -> Claim {
        let pointer = memory.pointer.map(|pointer| &function.text[pointer]);
        let may_have_aliases = || function.module.is_some_and(|module| module.has_aliases);
        let (object, start) = match (object, pointer) {
            (Some(it), _) if it.is_spill_slot => (Object::SpillSlot { is_fixed: it.is_fixed, id: it.id }, 0),
            (Some(it), _) if it.is_fixed => (Object::Fixed, it.offset),
            (Some(it), _) => (Object::Local(it.id), 0),
            _ if reach.is_descriptor => (Object::Unknown, 0),
            (_, Some(name)) if name.starts_with('@') && !may_have_aliases() => (Object::Global(key(name)), 0),
            (_, Some(name)) if name.starts_with("%ir.") || name == "stack" => (Object::Pointer(key(name)), 0),
            _ => (Object::Unknown, 0),
        };
        Claim {
            memories: reach.memories,
            object,
            offset: memory.offset.wrapping_add(start),
            bytes: memory.ty.filter(|ty| !ty.scalable).map(|ty| function.bits(ty).div_ceil(8)),
            scopes: scopes(function, memory, MemoryMetadata::AliasScope),
            excluded_scopes: scopes(function, memory, MemoryMetadata::NoAlias),
        }
    }

    fn overlap(&self, other: &Claim) -> Overlap {
        let are_distinct_objects = match (self.object, other.object) {
            (a, b) if a == b => false,
            (Object::Unknown, _) | (_, Object::Unknown) => false,
            (Object::SpillSlot { .. }, _) | (_, Object::SpillSlot { .. }) => true,
            (Object::Pointer(_), _) | (_, Object::Pointer(_)) => false,
            _ => true,
        };
        if self.memories & other.memories == 0 || are_distinct_objects || self.excludes(other) || other.excludes(self) {
            return Overlap::None;
        }
        let end = |claim: &Claim| Some(i128::from(claim.offset) + i128::from(claim.bytes?));
        match end(self).zip(end(other)) {
            _ if self.object != other.object || self.object == Object::Unknown => Overlap::Possible,
            Some((a, b)) if i128::from(self.offset) < b && i128::from(other.offset) < a => Overlap::Certain,
            Some(_) => Overlap::None,
            None => Overlap::Possible,
        }
    }

    /// Whether, in some domain, every scope of `other` is one that this access does not alias.
    fn excludes(&self, other: &Claim) -> bool {
        other.scopes.iter().any(|first| {
            let mut in_domain = other.scopes.iter().filter(|scope| scope.domain == first.domain);
            in_domain.all(|scope| self.excluded_scopes.contains(scope))
        })
    }
}

fn scopes(function: &Function, memory: &MemoryOperand, kind: MemoryMetadata) -> Vec<Scope> {
    let list = memory.metadata(&function.syntax.body, kind);
    let members = |id| function.module.and_then(|module| module.metadata(id)).into_iter().flat_map(members);
    let scope = |id: Option<u32>| Some(Scope { id: id?, domain: members(id?).nth(1)?? });
    list.into_iter().flat_map(members).filter_map(scope).collect()
}

/// The members of a metadata tuple such as `!{!4, !5, !"name"}`, each with its id if it is a reference.
fn members(tuple: &str) -> impl Iterator<Item = Option<u32>> {
    let inside = tuple.strip_prefix("!{").and_then(|rest| rest.split('}').next()).unwrap_or_default();
    inside.split(',').map(|member| member.trim().strip_prefix('!')?.parse().ok())
}
