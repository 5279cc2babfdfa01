//! The subtarget, in the terms that the checks use.

use std::cell::OnceCell;
use std::ops::Deref;

use isa::{ClassId, Description, Os, Reg, Slot};
use model::{Function, Machine, Operand, release};

use super::constants::SlotTypes;
use super::function_info::Info;
use super::lookups::Lookups;

pub(super) struct Gpu<'f> {
    pub function: &'f Function<'f>,
    model: &'f Model,
    info: OnceCell<Info>,
}

impl Deref for Gpu<'_> {
    type Target = Model;

    #[inline]
    fn deref(&self) -> &Model {
        self.model
    }
}

/// What does not depend on the function.
pub(super) struct Model {
    pub isa: &'static Description,
    /// 6 to 13: the first part of the `gfx` number.
    pub generation: u32,
    pub is_wave32: bool,
    /// gfx90a, gfx942 and gfx950, whose VGPRs and AGPRs are one file.
    pub is_gfx90a: bool,
    pub has_agprs: bool,
    /// Vector tuples must start at an even register.
    pub needs_alignment: bool,
    pub chip: Option<Chip>,
    pub kinds: &'static RegisterKinds,
    pub types: SlotTypes,
    pub lookups: &'static Lookups,
}

/// A CPU that stands for real hardware. llc's default does not: tests use it for code of any generation.
pub(super) struct Chip {
    pub name: String,
    /// This follows from the instruction set. [`Model::generation`] does not: as in llc, it is lost when one of the
    /// generation's features is switched off.
    pub generation: u32,
    pub is_gfx1250: bool,
}

/// Each generation, newest first, with its own feature and that of its instruction set.
const GENERATIONS: [(u32, &str, &str); 8] = [
    (13, "gfx13", "gfx13-insts"),
    (12, "gfx12", "gfx12-insts"),
    (11, "gfx11", "gfx11-insts"),
    (10, "gfx10", "gfx10-insts"),
    (9, "gfx9", "gfx9-insts"),
    (8, "volcanic-islands", "gfx8-insts"),
    (7, "sea-islands", "ci-insts"),
    (6, "southern-islands", "southern-islands"),
];

impl Model {
    fn of(machine: &Machine) -> Model {
        let (isa, subtarget, lookups) = (machine.isa(), &machine.subtarget, Lookups::of(machine.isa()));
        let (cpu, is_gfx90a, is_gfx1250) =
            (subtarget.cpu(), subtarget.has("gfx90a-insts"), subtarget.has("gfx1250-insts"));
        let unnamed = if subtarget.triple().os() == Os::AmdHsa { 7 } else { 6 };
        let is_real = machine.cpu_is_known && isa.knows_cpu(cpu) && !cpu.starts_with("generic");
        Model {
            isa,
            generation: GENERATIONS.iter().find(|(_, own, _)| subtarget.has(own)).map_or(unnamed, |row| row.0),
            is_wave32: subtarget.has("wavefrontsize32"),
            is_gfx90a,
            has_agprs: subtarget.has("mai-insts"),
            needs_alignment: if isa.knows_feature("vgpr-align2") {
                subtarget.has("vgpr-align2")
            } else {
                is_gfx90a || is_gfx1250
            },
            chip: is_real.then(|| Chip {
                name: cpu.to_owned(),
                generation: GENERATIONS.iter().find(|(.., insts)| subtarget.has(insts)).map_or(6, |row| row.0),
                is_gfx1250,
            }),
            kinds: &lookups.kinds,
            types: SlotTypes::of(machine, lookups),
            lookups,
        }
    }
}

impl<'f> Gpu<'f> {
    pub fn of(function: &'f Function<'f>) -> Gpu<'f> {
        Gpu { function, model: function.machine.backend_view(Model::of), info: OnceCell::new() }
    }

    pub fn info(&self) -> &Info {
        self.info.get_or_init(|| Info::of(self.function))
    }

    pub fn has(&self, feature: &str) -> bool {
        self.function.subtarget.has(feature)
    }

    /// The bit of the cache policy that scales the offset.
    pub fn scaling_bit(&self) -> u32 {
        if self.function.has(release::AMDGPU_SCALING_BIT_HAS_MOVED) { 9 } else { 11 }
    }

    /// Unless xnack is switched off, code has to work with it.
    pub fn may_use_xnack(&self) -> bool {
        let flag = self.function.module.and_then(|module| module.flag("amdgpu.xnack"));
        let flag_is_off = flag == Some("0") && self.function.has(release::AMDGPU_XNACK_IS_A_MODULE_FLAG);
        self.has("xnack-support") && !self.function.machine.turns_off("xnack") && !flag_is_off
    }

    /// The number of a VGPR, AGPR or SGPR, or of the first in a tuple.
    pub fn number(&self, reg: Reg) -> u32 {
        let name = self.isa.reg_name(reg).trim_start_matches(|c: char| !c.is_ascii_digit());
        name.bytes().take_while(u8::is_ascii_digit).fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
    }

    pub fn is_named(&self, operand: &Operand, name: &str) -> bool {
        operand.reg().is_some_and(|reg| self.isa.reg_name(reg) == name)
    }

    /// `None` unless the operand is a register whose class holds one kind only.
    pub fn kind_of(&self, operand: &Operand) -> Option<Kind> {
        self.kinds.kind(self.function.class_of(operand)?)
    }

    pub fn is_scalar_source(&self, reg: Reg) -> bool {
        self.lookups.scalar_classes.iter().flatten().any(|&class| self.isa.class_contains(class, reg))
    }

    /// The class that the opcode's table gives a slot. Before LLVM 22, the generic checks narrow it further.
    pub fn declared_class(&self, slot: Slot) -> Option<ClassId> {
        if self.function.has(release::AMDGPU_CHECKS_EVERY_SLOT) {
            return self.function.slot_class(slot);
        }
        let is_lane_mask = |class| matches!(self.isa.class_name(class), "SReg_1" | "SReg_1_XEXEC");
        slot.raw_class().filter(|&class| !is_lane_mask(class)).or_else(|| self.function.slot_class(slot))
    }

    /// Whether every member of `class` is allowed where vector tuples must be aligned.
    pub fn is_aligned(&self, class: ClassId) -> bool {
        let bits = self.function.subtarget.class_bits(class);
        if bits <= 32 || !self.kinds.includes_vectors(class) || self.isa.class_name(class).ends_with("_Align2") {
            return true;
        }
        let family = match (self.kinds.includes(class, Kind::Vgpr), self.kinds.includes(class, Kind::Agpr)) {
            _ if self.kinds.includes(class, Kind::Sgpr) => return true,
            (true, false) => "vreg",
            (false, true) => "areg",
            (true, true) => "av",
            (false, false) => return true,
        };
        self.isa
            .class_named(&format!("{family}_{bits}_align2"))
            .is_none_or(|aligned| self.isa.is_subclass(class, aligned))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Sgpr,
    Vgpr,
    Agpr,
}

impl Kind {
    const ALL: [Kind; 3] = [Kind::Sgpr, Kind::Vgpr, Kind::Agpr];

    pub fn name(self) -> &'static str {
        ["SGPR", "VGPR", "AGPR"][self as usize]
    }
}

/// The bit of a class's flags for each [`Kind`]. They move between releases, so they are read off known classes.
pub(super) struct RegisterKinds {
    isa: &'static Description,
    bits: [u8; 3],
}

impl RegisterKinds {
    pub fn of(isa: &'static Description) -> RegisterKinds {
        let flags = ["sgpr_32", "vgpr_32", "agpr_32"]
            .map(|name| isa.class_named(name).map_or(0, |class| isa.class_flags(class)));
        RegisterKinds { isa, bits: [0, 1, 2].map(|kind| flags[kind] & !flags[(kind + 1) % 3] & !flags[(kind + 2) % 3]) }
    }

    #[inline]
    pub fn includes(&self, class: ClassId, kind: Kind) -> bool {
        self.isa.class_flags(class) & self.bits[kind as usize] != 0
    }

    pub fn includes_vectors(&self, class: ClassId) -> bool {
        self.includes(class, Kind::Vgpr) || self.includes(class, Kind::Agpr)
    }

    #[inline]
    pub fn kind(&self, class: ClassId) -> Option<Kind> {
        let mut kinds = Kind::ALL.into_iter().filter(|&kind| self.includes(class, kind));
        let only = kinds.next()?;
        kinds.next().is_none().then_some(only)
    }
}
