//! The counters that wait instructions name, and where their operands hold them.

/// A counter's name, and the bits that hold it. A field of all ones waits for nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub name: &'static str,
    mask: u16,
}

const fn field(name: &'static str, mask: u16) -> Field {
    Field { name, mask }
}

pub const SA_SDST: Field = field("sa_sdst", 0x0001);
pub const VA_VDST: Field = field("va_vdst", 0xf000);
pub const VA_SDST: Field = field("va_sdst", 0x0e00);
pub const VA_VCC: Field = field("va_vcc", 0x0002);
pub const VM_VSRC: Field = field("vm_vsrc", 0x001c);

/// The counters of `S_WAITCNT_DEPCTR`. The first exists from gfx1030 on.
pub const DEPENDENCIES: [Field; 7] =
    [field("hold_cnt", 0x0080), SA_SDST, VA_VDST, VA_SDST, field("va_ssrc", 0x0100), VA_VCC, VM_VSRC];

pub const LOADCNT_DSCNT: [Field; 2] = [field("loadcnt", 0x3f00), field("dscnt", 0x003f)];
pub const STORECNT_DSCNT: [Field; 2] = [field("storecnt", 0x3f00), field("dscnt", 0x003f)];

/// The counters of `S_WAITCNT`.
pub fn waitcnt(generation: u32) -> [Field; 3] {
    let [vector, export, other] = match generation {
        ..=8 => [0x000f, 0x0070, 0x0f00],
        9 => [0xc00f, 0x0070, 0x0f00],
        10 => [0xc00f, 0x0070, 0x3f00],
        11.. => [0xfc00, 0x0007, 0x03f0],
    };
    [field("vmcnt", vector), field("expcnt", export), field("lgkmcnt", other)]
}

/// The operand that waits for none of `fields`.
pub fn no_wait(fields: &[Field]) -> i64 {
    fields.iter().fold(0, |operand, field| operand | i64::from(field.mask))
}

impl Field {
    /// The positions of the field's bits, from the lowest up.
    fn bits(self) -> impl Iterator<Item = u32> {
        (0..16).filter(move |bit| self.mask >> bit & 1 != 0)
    }

    pub fn greatest(self) -> u8 {
        (1 << self.mask.count_ones()) - 1
    }

    /// The count that `operand` waits for, if any.
    pub fn get(self, operand: i64) -> Option<u8> {
        let count = self.bits().zip(0..).fold(0, |count, (from, to)| count | ((operand >> from & 1) as u8) << to);
        (count != self.greatest()).then_some(count)
    }

    pub fn set(self, operand: i64, count: u8) -> i64 {
        let rest = operand & !i64::from(self.mask);
        self.bits().zip(0..).fold(rest, |operand, (to, from)| operand | i64::from(count >> from & 1) << to)
    }
}
