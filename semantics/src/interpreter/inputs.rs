//! All that a run takes from outside: registers on entry, the contents of memory, and the results of calls.

use std::hash::BuildHasher;
use std::rc::Rc;

use isa::Reg;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::value::mix;
use crate::program::Space;
use crate::{Key, mask};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    /// A register on entry, and which of its variables.
    Register(Reg, u32),
    /// Eight aligned bytes, as they are after this many barriers.
    Memory { space: Space, address: u64, barriers: u32 },
    /// A result of the barrier with this number.
    Result { barrier: u32, name: Key },
}

/// A value for every [`Input`], worked out from a seed when it is asked for.
#[derive(Clone)]
pub struct Inputs {
    seed: u64,
    style: Style,
    /// All lanes get the same.
    is_uniform: bool,
    /// The numbers that the code mentions.
    constants: Rc<[u64]>,
    /// These hold for all lanes.
    pub overrides: FxHashMap<Input, u128>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Zero,
    /// Loops end soon, and pointers overlap.
    Small,
    /// Values are often equal, and are good indices into any table.
    Tiny,
    Corner,
    Medium,
    Random,
    /// One of the numbers in the code, such as the cases of a switch.
    Case,
    /// Near a number in the code.
    Constant,
    Float,
    /// Each input has a style of its own.
    Mixed,
}

const STYLES: [Style; 10] = {
    use Style::*;
    [Mixed, Random, Small, Mixed, Medium, Tiny, Corner, Mixed, Constant, Case]
};

impl Inputs {
    pub fn new(seed: u64, constants: Rc<[u64]>) -> Inputs {
        let style = STYLES[seed as usize % STYLES.len()];
        Inputs { seed, style, is_uniform: mix(seed, 0).is_multiple_of(3), constants, overrides: FxHashMap::default() }
    }

    /// Inputs that are zero but for these.
    pub fn with_only(&self, values: &[(Input, u128)]) -> Inputs {
        Inputs { style: Style::Zero, is_uniform: true, overrides: values.iter().copied().collect(), ..self.clone() }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub(super) fn differs_by_lane(&self, input: Input) -> bool {
        !self.is_uniform && !self.overrides.contains_key(&input)
    }

    pub fn value(&self, input: Input, lane: u8, bits: u32) -> u128 {
        if let Some(&value) = self.overrides.get(&input) {
            return value & mask(bits);
        }
        let own = mix(self.seed, FxBuildHasher.hash_one(input));
        let style = match self.style {
            Style::Mixed => {
                use Style::*;
                [Small, Small, Corner, Medium, Random, Random, Constant, Float][own as usize % 8]
            }
            style => style,
        };
        let random = mix(own, if self.is_uniform { 0 } else { lane.into() });
        // Memory holds narrow values side by side.
        let step = match input {
            Input::Memory { .. } => [64, 64, 32, 32, 32, 16, 8, 8][(own >> 8) as usize % 8],
            _ => bits.min(64),
        };
        let part =
            |offset: u32| (u128::from(self.number(style, mix(random, offset.into()), step)) & mask(step)) << offset;
        (0..bits).step_by(step as usize).map(part).fold(0, |all, part| all | part) & mask(bits)
    }

    fn number(&self, style: Style, random: u64, bits: u32) -> u64 {
        let (choice, rest) = (random % 256, random >> 8);
        match style {
            Style::Zero => 0,
            Style::Case if !self.constants.is_empty() => self.constants[rest as usize % self.constants.len()],
            Style::Tiny | Style::Case => rest % 4,
            Style::Small if choice < 32 => (rest % 8).wrapping_neg(),
            Style::Small => rest % if choice < 128 { 4 } else { 20 },
            Style::Medium if choice < 64 => (rest % 0x1_0000).wrapping_neg(),
            Style::Medium => rest % if choice < 128 { 0x100 } else { 0x1_0000 },
            Style::Constant if !self.constants.is_empty() => {
                self.constants[rest as usize % self.constants.len()].wrapping_add(choice % 3).wrapping_sub(1)
            }
            Style::Corner | Style::Constant => {
                let edge = 1u64.unbounded_shl([0, 7, 8, 15, 16, 31, 31, 32, 63, 64][rest as usize % 10]);
                let near = edge.wrapping_sub(choice % 2);
                if choice < 192 { near } else { near.wrapping_neg() }
            }
            Style::Float => {
                let value = (rest % 2001) as f32 / 8.0 - 125.0;
                if bits == 64 && choice < 128 { f64::from(value).to_bits() } else { value.to_bits().into() }
            }
            Style::Random | Style::Mixed => mix(random, 1),
        }
    }
}
