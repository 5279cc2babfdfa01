//! How LLVM's branch analysis reads the end of a block.
//!
//! Instructions that it treats alike share a role, and its answer is recorded for each short sequence of roles.

use crate::format::{BranchesRecord, RoleBits};
use crate::{Description, Key, Opcode, OpcodeFlags};

/// The most roles in a recorded sequence.
pub(crate) const LONGEST: usize = 3;

/// An opcode's role, or -1 if it is not known. Without the fact it is an ordinary instruction.
pub(crate) const ROLE: &str = "branch.role";
/// While the immediate in this slot has this value, it has this role instead.
const ODD: [Key; 3] = [Key::new("branch.odd_slot"), Key::new("branch.odd_value"), Key::new("branch.odd_role")];
/// Its role holds only if it reads no `undef` register.
const MINDS_UNDEF: Key = Key::new("branch.minds_undef");

#[derive(Clone, Copy)]
pub struct Branches {
    source: &'static Description,
    record: &'static BranchesRecord,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Role(pub(crate) u8);

impl Role {
    pub const ORDINARY: Role = Role(0);
}

/// The numbers are positions in the sequence: those of the instructions that name the targets.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ending {
    FallThrough,
    Jump(usize),
    Conditional(usize),
    TwoWay(usize, usize),
}

impl Ending {
    /// The code is that of `extractor/probes/branches.cpp`.
    pub(crate) fn decode(code: usize) -> Option<Ending> {
        let [first, second] = [2, 4].map(|shift| (code >> shift & 3).checked_sub(1));
        match (code & 3, first, second) {
            (1, None, None) => Some(Ending::FallThrough),
            (1, Some(jump), None) => Some(Ending::Jump(jump)),
            (3, Some(branch), None) => Some(Ending::Conditional(branch)),
            (3, Some(branch), Some(jump)) => Some(Ending::TwoWay(branch, jump)),
            _ => None,
        }
    }

    pub(crate) fn code(self) -> u32 {
        (match self {
            Ending::FallThrough => 1,
            Ending::Jump(jump) => 1 | (jump + 1) << 2,
            Ending::Conditional(branch) => 3 | (branch + 1) << 2,
            Ending::TwoWay(branch, jump) => 3 | (branch + 1) << 2 | (jump + 1) << 4,
        }) as u32
    }

    /// The same ending, with one more instruction in front.
    pub(crate) fn shifted(self) -> Ending {
        match self {
            Ending::FallThrough => self,
            Ending::Jump(jump) => Ending::Jump(jump + 1),
            Ending::Conditional(branch) => Ending::Conditional(branch + 1),
            Ending::TwoWay(branch, jump) => Ending::TwoWay(branch + 1, jump + 1),
        }
    }
}

/// Where the ending of a sequence is recorded.
pub(crate) fn position(sequence: &[Role], role_count: usize) -> usize {
    sequence.iter().fold(0, |position, role| position * role_count + usize::from(role.0) + 1)
}

impl Description {
    pub fn branches(&'static self) -> Option<Branches> {
        self.own_or_borrowed(|source| Some(Branches { source, record: source.tables.branches.first()? }))
    }
}

impl Branches {
    /// Whether the analysis reads the members of a bundle, and not the bundle as one instruction.
    pub fn looks_into_bundles(self) -> bool {
        self.record.looks_into_bundles != 0
    }

    /// Whether nothing matters that comes before an ordinary instruction.
    #[inline]
    pub fn stops_at_ordinary(self) -> bool {
        self.record.stops_at_ordinary != 0
    }

    /// `None` if it is not known. `immediate` gives the value in a slot of the instruction.
    #[inline]
    pub fn role(
        self,
        opcode: Opcode,
        immediate: impl FnOnce(usize) -> Option<i64>,
        reads_undef: impl FnOnce() -> bool,
    ) -> Option<Role> {
        let recorded =
            if opcode.description == self.source { Some(opcode) } else { self.source.opcode_named(opcode.name()) };
        let Some(opcode) = recorded else {
            return (!opcode.is(OpcodeFlags::TERMINATOR | OpcodeFlags::BARRIER)).then_some(Role::ORDINARY);
        };
        let Some(usual) = opcode.fact(const { Key::new(ROLE) }) else { return Some(Role::ORDINARY) };
        let role = match ODD.map(|key| opcode.fact(key)) {
            [Some(slot), Some(value), Some(odd)] if immediate(slot as usize)? == value => odd,
            _ => usual,
        };
        let is_known = (0..self.roles().len() as i64).contains(&role);
        (is_known && !(opcode.fact(MINDS_UNDEF).is_some() && reads_undef())).then_some(Role(role as u8))
    }

    /// Whether the role changes nothing at the start of a sequence.
    #[inline]
    pub fn may_lead(self, role: Role) -> bool {
        self.has(role, RoleBits::MAY_LEAD)
    }

    pub fn is_predicated_barrier(self, role: Role) -> bool {
        self.has(role, RoleBits::PREDICATED)
    }

    /// `None` if llc does not understand the sequence, or it is too long to be recorded.
    pub fn ending(self, sequence: &[Role]) -> Option<Ending> {
        let position = (sequence.len() <= LONGEST).then(|| position(sequence, self.roles().len()))?;
        Ending::decode(self.record.endings.of(self.source.tables.bytes).get(position).copied()?.into())
    }

    fn roles(self) -> &'static [u8] {
        self.record.roles.of(self.source.tables.bytes)
    }

    fn has(self, role: Role, bit: u8) -> bool {
        self.roles().get(usize::from(role.0)).is_some_and(|bits| bits & bit != 0)
    }
}
