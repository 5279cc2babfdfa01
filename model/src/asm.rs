//! The words of inline asm. After its text and its [`AsmFlags`] come groups: an [`AsmGroup`], then its operands.

use isa::{ClassId, Description};

use crate::{Instr, Operand};

bitflags::bitflags! {
    /// What holds for the asm as a whole.
    #[derive(Clone, Copy)]
    pub struct AsmFlags: i64 {
        const SIDE_EFFECTS = 1;
        const ALIGNS_STACK = 1 << 1;
        const INTEL_SYNTAX = 1 << 2;
        const MAY_LOAD = 1 << 3;
        const MAY_STORE = 1 << 4;
        const CONVERGENT = 1 << 5;
        const UNWINDS = 1 << 6;
    }
}

impl AsmFlags {
    /// The index of the operand that holds them.
    pub const OPERAND: usize = 1;

    /// In the order in which llc writes them.
    pub const KEYWORDS: [(&str, AsmFlags); 7] = [
        ("sideeffect", Self::SIDE_EFFECTS),
        ("mayload", Self::MAY_LOAD),
        ("maystore", Self::MAY_STORE),
        ("isconvergent", Self::CONVERGENT),
        ("alignstack", Self::ALIGNS_STACK),
        ("unwind", Self::UNWINDS),
        ("inteldialect", Self::INTEL_SYNTAX),
    ];
}

/// The word that starts a group.
#[derive(Clone, Copy)]
pub struct AsmGroup(pub i64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AsmKind {
    Input,
    Output,
    EarlyOutput,
    Clobber,
    Immediate,
    Memory,
    Function,
}

impl AsmKind {
    /// In the order of their numbers, from 1.
    pub const ALL: [AsmKind; 7] = {
        use AsmKind::*;
        [Input, Output, EarlyOutput, Clobber, Immediate, Memory, Function]
    };

    pub fn keyword(self) -> &'static str {
        ["reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "func"][self as usize]
    }

    /// Whether its operands are registers that the allocator chooses.
    pub fn is_allocated(self) -> bool {
        matches!(self, AsmKind::Input | AsmKind::Output | AsmKind::EarlyOutput)
    }
}

impl AsmGroup {
    /// These bits hold a class plus one, a memory constraint, or the group that this one is tied to.
    const DETAIL: u32 = 16;
    const CLASS: i64 = 0x3fff << Self::DETAIL;

    const FOLDABLE: i64 = 1 << 30;
    const TIED: i64 = 1 << 31;
    const MEMORY_CONSTRAINTS: &str = "es i k m o v A Q R S T Um Un Uq Us Ut Uv Uy X Z ZB ZC Zy p ZQ ZR ZS ZT";

    /// A group of one operand, which is all that can be spelled out.
    pub fn of_one(kind: AsmKind) -> AsmGroup {
        AsmGroup::of(kind, 1)
    }

    pub fn of(kind: AsmKind, size: usize) -> AsmGroup {
        AsmGroup((size as i64) << 3 & 0xffff | (kind as i64 + 1))
    }

    pub fn with_tie(self, group: u16) -> AsmGroup {
        AsmGroup(self.0 | Self::TIED | i64::from(group) << Self::DETAIL)
    }

    pub fn with_memory_constraint(self, letters: &str) -> Option<AsmGroup> {
        let position = Self::MEMORY_CONSTRAINTS.split(' ').position(|known| known == letters)?;
        Some(AsmGroup(self.0 | (position as i64 + 1) << Self::DETAIL))
    }

    pub fn foldable(self) -> AsmGroup {
        AsmGroup(self.0 | Self::FOLDABLE)
    }

    pub fn kind(self) -> Option<AsmKind> {
        Some(AsmKind::ALL[(self.0 as usize & 7).checked_sub(1)?])
    }

    /// The number of operands that follow.
    pub fn size(self) -> usize {
        (self.0 as usize & 0xffff) >> 3
    }

    fn detail(self) -> usize {
        (self.0 >> Self::DETAIL & 0x7fff) as usize
    }

    /// The number of the group that this one is tied to. Such a group has no class or constraint of its own.
    pub fn tied_to(self) -> Option<usize> {
        (self.0 & Self::TIED != 0).then(|| self.detail())
    }

    pub fn class(self, isa: &Description) -> Option<ClassId> {
        isa.class_numbered(((self.0 & Self::CLASS) >> Self::DETAIL) - 1)
    }

    pub fn with_class(self, class: ClassId) -> AsmGroup {
        AsmGroup(self.0 & !Self::CLASS | (class.index() as i64 + 1) << Self::DETAIL)
    }

    /// The register may be replaced by a place in memory.
    pub fn is_foldable(self) -> bool {
        self.0 & Self::FOLDABLE != 0
    }

    pub fn memory_constraint(self) -> Option<&'static str> {
        Self::MEMORY_CONSTRAINTS.split(' ').nth(self.detail().checked_sub(1)?)
    }
}

impl Instr<'_> {
    /// Empty for anything but inline asm.
    pub fn asm_flags(self) -> AsmFlags {
        AsmFlags::from_bits_retain(self.asm_flag_word().unwrap_or(0))
    }

    /// `None` for anything but inline asm that has an immediate there.
    pub fn asm_flag_word(self) -> Option<i64> {
        if self.is_inline_asm() { self.operand(AsmFlags::OPERAND).and_then(Operand::immediate) } else { None }
    }

    /// The groups of inline asm, each with the index of its word. They end at the first word that is no immediate.
    pub fn asm_groups(self) -> impl Iterator<Item = (usize, AsmGroup)> {
        let group_at = move |index| Some((index, AsmGroup(self.operand(index)?.immediate()?)));
        std::iter::successors(group_at(AsmFlags::OPERAND + 1), move |(index, group)| group_at(index + 1 + group.size()))
    }
}
