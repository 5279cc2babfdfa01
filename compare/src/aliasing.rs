//! Whether two accesses of one block touch the same bytes. All facts are taken from the old version.

use std::ops::Range;

use mir::body::{MemoryMetadata, MemoryOperand};
use model::{Address, Input, Instr, InstrId};
use smallvec::SmallVec;

use super::values::ValueId;
use super::version::Version;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Overlap {
    None,
    Possible,
    Certain,
}

pub(super) struct Access<'f> {
    /// By the instruction's own operands, which outrank what its memory operands claim.
    address: Option<(Vec<Term<'f>>, Extent)>,
    /// The stack object that is the base of the address.
    local: Option<u32>,
    /// Never empty.
    claims: SmallVec<[Claim<'f>; 1]>,
}

/// A part of a base address.
#[derive(PartialEq, Eq)]
enum Term<'f> {
    Value(ValueId),
    Text(&'f str),
}

#[derive(Clone, Copy, Default)]
struct Extent {
    offset: i64,
    bytes: Option<u64>,
}

/// What one memory operand says.
#[derive(Default)]
struct Claim<'f> {
    /// A bit for each of the target's memories that it may touch.
    memories: u32,
    object: Object<'f>,
    extent: Extent,
    scopes: Vec<Scope>,
    excluded_scopes: Vec<Scope>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Object<'f> {
    #[default]
    Unknown,
    /// An IR value, or the area of the outgoing arguments.
    Pointer(&'f str),
    Global(&'f str),
    Local(u32),
    /// Nothing takes its address.
    SpillSlot {
        is_fixed: bool,
        id: u32,
    },
    /// The offset of the object is part of the extent.
    Fixed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Scope {
    domain: u32,
    id: u32,
}

impl<'f> Access<'f> {
    pub fn of(version: &Version<'f>, id: InstrId) -> Access<'f> {
        let (instr, behaviour) = (version.instr(id), version.function.backend.behaviour);
        let mut claims: SmallVec<[Claim; 1]> =
            instr.memory().iter().map(|memory| Claim::of(version, instr, memory)).collect();
        if claims.is_empty() {
            claims.push(Claim { memories: behaviour.memories(instr, None), ..Claim::default() });
        }
        let mut local = None;
        let address = behaviour.address(instr).filter(|_| claims.len() == 1).and_then(|Address { bases, offset }| {
            let objects = bases.iter().filter_map(|&index| version.stack.objects.named_by(instr.operand(index)?));
            local = objects.filter(|object| !object.is_fixed).map(|object| object.id).next();
            let mut terms = Vec::new();
            for index in bases {
                match version.values.port(id, Input::Operand(index)) {
                    Some(port) => {
                        let values = version.values.list(port.values);
                        if port.is_undef || !version.values.is_defined(*values.first()?) {
                            return None;
                        }
                        terms.extend(values.iter().map(|&value| Term::Value(version.values.origin(value))));
                    }
                    None => terms.push(Term::Text(instr.operand_text(index))),
                }
            }
            Some((terms, Extent { offset, bytes: claims[0].extent.bytes }))
        });
        Access { address, local, claims }
    }

    pub fn overlap(&self, other: &Access) -> Overlap {
        let pairs = || self.claims.iter().flat_map(|a| other.claims.iter().map(move |b| (a, b)));
        let are_other_locals = self.local.zip(other.local).is_some_and(|(a, b)| a != b);
        if are_other_locals || pairs().all(|(a, b)| a.is_apart_from(b)) {
            return Overlap::None;
        }
        let claimed = pairs().map(|(a, b)| a.overlap(b)).max().unwrap_or(Overlap::Possible);
        match (&self.address, &other.address) {
            (Some((a, here)), Some((b, there))) if a == b => here.overlap(*there),
            _ => claimed,
        }
    }
}

impl Extent {
    fn overlap(self, other: Extent) -> Overlap {
        let range = |extent: Extent| -> Option<Range<i128>> {
            Some(extent.offset.into()..i128::from(extent.offset) + i128::from(extent.bytes?))
        };
        match range(self).zip(range(other)) {
            Some((a, b)) if a.start < b.end && b.start < a.end => Overlap::Certain,
            Some(_) => Overlap::None,
            None => Overlap::Possible,
        }
    }
}

impl<'f> Claim<'f> {
    fn of(version: &Version<'f>, instr: Instr<'f>, memory: &MemoryOperand) -> Claim<'f> {
        let function = version.function;
        let pointer = memory.pointer.map(|pointer| &function.text[pointer]);
        let (object, start) = match (version.stack.object_of(instr, memory), pointer) {
            (Some(it), _) if it.is_spill_slot => (Object::SpillSlot { is_fixed: it.is_fixed, id: it.id }, 0),
            (Some(it), _) if it.is_fixed => (Object::Fixed, it.offset),
            (Some(it), _) => (Object::Local(it.id), 0),
            _ if function.backend.behaviour.is_descriptor(memory.address_space) => (Object::Unknown, 0),
            (_, Some(name)) if name.starts_with('@') => (Object::Global(name), 0),
            (_, Some(name)) if name.starts_with("%ir.") || name == "stack" => (Object::Pointer(name), 0),
            _ => (Object::Unknown, 0),
        };
        let bytes = memory.ty.filter(|ty| !ty.scalable).map(|ty| function.bits(ty).div_ceil(8));
        let scopes = |kind| {
            let list = memory.metadata(&function.syntax.body, kind);
            let members = |id| function.module.and_then(|module| module.metadata(id)).into_iter().flat_map(members);
            let scope = |id: Option<u32>| Some(Scope { id: id?, domain: members(id?).nth(1)?? });
            list.into_iter().flat_map(members).filter_map(scope).collect()
        };
        Claim {
            memories: function.backend.behaviour.memories(instr, memory.address_space),
            object,
            extent: Extent { offset: memory.offset.wrapping_add(start), bytes },
            scopes: scopes(MemoryMetadata::AliasScope),
            excluded_scopes: scopes(MemoryMetadata::NoAlias),
        }
    }

    /// Whether the two are apart whatever their offsets.
    fn is_apart_from(&self, other: &Claim) -> bool {
        let are_distinct_objects = match (self.object, other.object) {
            (a, b) if a == b => false,
            (Object::Unknown, _) | (_, Object::Unknown) => false,
            (Object::SpillSlot { .. }, _) | (_, Object::SpillSlot { .. }) => true,
            (Object::Pointer(_), _) | (_, Object::Pointer(_)) => false,
            _ => true,
        };
        self.memories & other.memories == 0 || are_distinct_objects || self.excludes(other) || other.excludes(self)
    }

    /// Whether, in some domain, every scope of `other` is one that this access does not alias.
    fn excludes(&self, other: &Claim) -> bool {
        other.scopes.iter().any(|first| {
            let mut in_domain = other.scopes.iter().filter(|scope| scope.domain == first.domain);
            in_domain.all(|scope| self.excluded_scopes.contains(scope))
        })
    }

    fn overlap(&self, other: &Claim) -> Overlap {
        match () {
            () if self.is_apart_from(other) => Overlap::None,
            () if self.object == other.object && self.object != Object::Unknown => self.extent.overlap(other.extent),
            () => Overlap::Possible,
        }
    }
}

/// The members of a metadata tuple such as `!{!4, !5, !"name"}`, each with its id if it is a reference.
fn members(tuple: &str) -> impl Iterator<Item = Option<u32>> {
    let inside = tuple.strip_prefix("!{").and_then(|rest| rest.split('}').next()).unwrap_or_default();
    inside.split(',').map(|member| member.trim().strip_prefix('!')?.parse().ok())
}
