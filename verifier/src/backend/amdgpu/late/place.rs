//! Registers as stretches of one line, so that overlap is two comparisons.

use isa::Reg;
use model::{PerDescription, SparseTable};

use crate::backend::amdgpu::gpu::Gpu;

bitflags::bitflags! {
    /// A kind of register.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct File: u16 {
        const SGPR = 1;
        const VCC = 1 << 1;
        const EXEC = 1 << 2;
        const M0 = 1 << 3;
        const SCC = 1 << 4;
        const VGPR = 1 << 5;
        const AGPR = 1 << 6;
        const FLAT_SCRATCH = 1 << 7;
        const LDS_DIRECT = 1 << 8;
        const SGPR_OR_VCC = Self::SGPR.bits() | Self::VCC.bits();
        const SCALAR = Self::SGPR_OR_VCC.bits() | Self::EXEC.bits() | Self::M0.bits() | Self::FLAT_SCRATCH.bits();
        const VECTOR = Self::VGPR.bits() | Self::AGPR.bits();
    }
}

/// Counted in halves of a 32-bit register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    start: u32,
    end: u32,
}

const VCC: u32 = 106;
const EXEC: u32 = 126;
const SCC: u32 = 128;
const LDS: u32 = 129;
const FLAT_SCRATCH: u32 = 130;
const LDS_DIRECT: u32 = 132;

/// How a register's name starts, its file, and where the numbers in the name count from.
const NAMES: [(&str, File, u32); 13] = [
    ("vgpr", File::VGPR, 256),
    ("agpr", File::AGPR, 4096),
    ("sgpr", File::SGPR, 0),
    ("ttmp", File::SGPR, 108),
    ("vcc_hi", File::VCC, VCC + 1),
    ("vcc", File::VCC, VCC),
    ("exec_hi", File::EXEC, EXEC + 1),
    ("exec", File::EXEC, EXEC),
    ("m0", File::M0, 124),
    ("flat_scr_hi", File::FLAT_SCRATCH, FLAT_SCRATCH + 1),
    ("flat_scr", File::FLAT_SCRATCH, FLAT_SCRATCH),
    ("scc", File::SCC, SCC),
    ("lds_direct", File::LDS_DIRECT, LDS_DIRECT),
];

impl Place {
    /// Overlaps nothing.
    pub const NOWHERE: Place = Place::words(0, 0);
    pub const VCC: Place = Place::words(VCC, 2);
    pub const SCC: Place = Place::words(SCC, 1);
    /// All of the local data share.
    pub const LDS: Place = Place::words(LDS, 1);

    const fn words(first: u32, count: u32) -> Place {
        Place { start: 2 * first, end: 2 * (first + count) }
    }

    /// `None` for the registers that no wait or hazard concerns, such as `$mode` and `$sgpr_null`.
    pub fn of(gpu: &Gpu, reg: Reg) -> Option<(File, Place)> {
        static PLACES: PerDescription<SparseTable<Option<(File, Place)>>> = PerDescription::new();
        let places = PLACES.get(gpu.isa, || SparseTable::new(gpu.isa.reg_count()));
        *places.get(reg.index(), || Place::by_name(gpu, reg))
    }

    fn by_name(gpu: &Gpu, reg: Reg) -> Option<(File, Place)> {
        let name = gpu.isa.reg_name(reg);
        let &(prefix, file, first) = NAMES.iter().find(|(prefix, ..)| name.starts_with(prefix))?;
        let is_numbered = name[prefix.len()..].starts_with(|c: char| c.is_ascii_digit());
        if file == File::SGPR && !is_numbered {
            return None;
        }
        let half = if name.ends_with("hi16") { 1 } else { 0 };
        let start = 2 * (first + if is_numbered { gpu.number(reg) } else { 0 }) + half;
        let halves = match prefix {
            _ if name.ends_with("_lo16") || name.ends_with("_hi16") => 1,
            "vcc" | "exec" | "flat_scr" if name == prefix => 4,
            // A tuple is named for all its members.
            _ => 2 * name.matches(prefix).count() as u32,
        };
        Some((file, Place { start, end: start + halves }))
    }

    pub fn overlaps(self, other: Place) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn covers(self, other: Place) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn bits(self) -> u32 {
        16 * (self.end - self.start)
    }

    /// Widened to whole groups of `words` registers.
    pub fn rounded(self, words: u32) -> Place {
        let halves = 2 * words;
        Place { start: self.start / halves * halves, end: self.end.next_multiple_of(halves) }
    }

    /// One bit for each scalar register.
    pub fn scalars(self) -> u128 {
        (self.start / 2..self.end.div_ceil(2).min(u128::BITS)).fold(0, |set, number| set | 1 << number)
    }
}
