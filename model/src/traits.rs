//! What the passes select instructions by. Most passes concern few instructions, and most functions have none of them.

use std::sync::OnceLock;

use isa::{Description, Opcode, OpcodeFlags, Slot};
use mir::body::RegisterFlags;

use crate::{PerDescription, SparseTable};

bitflags::bitflags! {
    /// Of an instruction, or of all those in a function together.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Traits: u64 {
        // Some operand has this flag, or the opcode asks for it.
        const IMPLICIT = RegisterFlags::IMPLICIT.bits() as u64;
        const DEAD = RegisterFlags::DEAD.bits() as u64;
        const KILLED = RegisterFlags::KILLED.bits() as u64;
        const UNDEF = RegisterFlags::UNDEF.bits() as u64;
        const EARLY_CLOBBER = RegisterFlags::EARLY_CLOBBER.bits() as u64;

        /// Some operand is a physical register, or `$noreg`.
        const PHYSICAL = 1 << 16;
        /// Some operand is a virtual register that has been given no type so far.
        const UNTYPED = 1 << 17;
        const SUBREGISTER = 1 << 18;
        const MASK = 1 << 19;
        /// The text or the opcode asks for a tie.
        const TIE = 1 << 20;

        const MEMORY_OPERAND = 1 << 24;
        /// Such as `nsw`.
        const INSTRUCTION_FLAG = 1 << 25;
        const OPENS_BUNDLE = 1 << 26;
        const IN_BUNDLE = 1 << 27;
        const BROKEN = 1 << 28;
        const MUTED = 1 << 29;

        // The opcode is exactly one of these three.
        const GENERIC = 1 << 32;
        const PSEUDO = 1 << 33;
        const TARGETS_OWN = 1 << 34;

        const PHI = 1 << 35;
        const DEBUG = 1 << 36;
        const INLINE_ASM = 1 << 37;
        const CONVERGENCE_CONTROL = 1 << 38;
        const CALL_FRAME = 1 << 39;
        const META = 1 << 40;
        const TERMINATOR = 1 << 41;
        /// Some slot requires a class.
        const CLASSED_SLOT = 1 << 42;
    }
}

impl Traits {
    #[inline]
    pub fn of_flags(flags: RegisterFlags) -> Traits {
        Traits::from_bits_retain(flags.bits().into())
    }

    #[inline]
    pub fn when(self, holds: bool) -> Traits {
        if holds { self } else { Traits::empty() }
    }
}

/// By how the name of a standard opcode starts.
const FAMILIES: [(&str, Traits); 5] = [
    ("PHI", Traits::PHI),
    ("G_PHI", Traits::PHI),
    ("DBG_", Traits::DEBUG),
    ("INLINEASM", Traits::INLINE_ASM),
    ("CONVERGENCECTRL_", Traits::CONVERGENCE_CONTROL),
];

/// An opcode, with the answers that are needed for each of its instructions.
pub struct OpcodeInfo {
    pub opcode: Opcode,
    pub name: &'static str,
    pub traits: Traits,
}

pub struct Opcodes {
    isa: &'static Description,
    by_opcode: SparseTable<OpcodeInfo>,
    names: OnceLock<Vec<&'static str>>,
}

impl Opcodes {
    pub fn of(isa: &'static Description) -> &'static Opcodes {
        static ALL: PerDescription<Opcodes> = PerDescription::new();
        ALL.get(isa, || Opcodes { isa, by_opcode: SparseTable::new(isa.opcodes().len()), names: OnceLock::new() })
    }

    #[inline]
    pub fn named(&self, name: &str) -> Option<&OpcodeInfo> {
        let opcode = self.isa.opcode_named(name)?;
        Some(self.by_opcode.get(opcode.index(), || OpcodeInfo {
            opcode,
            name: opcode.name(),
            traits: self.traits(opcode),
        }))
    }

    /// The name of every opcode. They are decoded when the first is asked for.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let all = || self.names.get_or_init(|| self.isa.opcodes().map(Opcode::name).collect());
        std::iter::once_with(all).flatten().copied()
    }

    #[cold]
    fn traits(&self, opcode: Opcode) -> Traits {
        let (isa, name) = (self.isa, opcode.name());
        let family = FAMILIES.iter().find(|(prefix, _)| opcode.is_standard() && name.starts_with(prefix));
        let has_class = |slot: Slot| isa.slot_class_everywhere(slot).any(|class| class.is_some());
        // A subtarget may have a pair other than the description's.
        let is_frame_pseudo = name.starts_with("ADJCALLSTACK")
            || isa.call_frame_opcodes().is_some_and(|(setup, destroy)| [setup, destroy].contains(&opcode));
        family.map_or(Traits::empty(), |&(_, family)| family)
            | Traits::GENERIC.when(opcode.is_generic())
            | Traits::PSEUDO.when(opcode.is_standard() && !opcode.is_generic())
            | Traits::TARGETS_OWN.when(!opcode.is_standard())
            | Traits::CALL_FRAME.when(is_frame_pseudo)
            | Traits::META.when(opcode.is(OpcodeFlags::META))
            | Traits::TERMINATOR.when(opcode.is(OpcodeFlags::TERMINATOR))
            | Traits::CLASSED_SLOT.when(opcode.slots().any(has_class))
            | Traits::TIE.when(opcode.slots().any(|slot| slot.tied_to().is_some()))
            | Traits::EARLY_CLOBBER.when(opcode.slots().any(Slot::is_early_clobber))
    }
}
