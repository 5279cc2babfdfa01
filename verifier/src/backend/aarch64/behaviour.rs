//! The address of an access.

use model::{Address, Behaviour, Instr};
use smallvec::smallvec;

use super::AArch64;

impl Behaviour for AArch64 {
    /// `LDRXui` and its like count their offset in units of what they move, and `LDURXi` counts bytes.
    fn address(&self, access: Instr) -> Option<Address> {
        let name = access.name();
        let scale = match name.strip_prefix("LD").or(name.strip_prefix("ST"))? {
            rest if rest.starts_with("UR") => 1,
            // A sign-extending load names the width in memory first: `LDRSHWui`.
            rest => match rest.strip_prefix('R')?.strip_suffix("ui")?.as_bytes() {
                [b'B', ..] | [b'S', b'B', _] => 1,
                [b'H', ..] | [b'S', b'H', _] => 2,
                [b'W' | b'S', ..] => 4,
                [b'X' | b'D'] => 8,
                [b'Q'] => 16,
                _ => return None,
            },
        };
        Some(Address { bases: smallvec![1], offset: access.operand(2)?.immediate()?.checked_mul(scale)? })
    }
}
