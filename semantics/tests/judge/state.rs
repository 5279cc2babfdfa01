//! The registers and the memory that a form runs on, and seeded values for them.

use std::ops::Range;

use mirverify_semantics::interpreter::mix;

/// The drivers in `cpus/` have the same layout, at [`ADDRESS`].
pub type State = [u64; WINDOW.end];

pub const ADDRESS: u64 = 0x1000_0000;
/// Four general registers that hold anything.
pub const DATA: Range<usize> = 0..4;
/// It points to the middle of the window.
pub const BASE: usize = 4;
/// A small multiple of four, with either sign.
pub const INDEX: usize = 5;
/// A small number in the low half, and junk in the high half.
pub const NARROW_INDEX: usize = 6;
/// In the order in which the interpreter keeps them.
pub const FLAGS: usize = 7;
/// Four registers of up to four words each.
pub const VECTORS: Range<usize> = 8..24;
pub const WINDOW: Range<usize> = 24..56;

pub fn address_of(word: usize) -> u64 {
    ADDRESS + word as u64 * 8
}

pub fn states() -> Vec<State> {
    (0..64).map(state).collect()
}

fn state(seed: u64) -> State {
    let mut state: State = std::array::from_fn(|word| value(seed, mix(seed, word as u64)));
    // Comparisons need operands that are equal, or differ only in their high bits.
    if seed % 7 < 2 {
        let change = (seed % 7) << 40;
        for word in DATA.skip(1).chain(VECTORS.start..WINDOW.end) {
            state[word] = state[0] ^ (change * (word % 3) as u64);
        }
    }
    state[BASE] = address_of(WINDOW.start + WINDOW.len() / 2);
    state[INDEX] = [4, -4, 0][seed as usize % 3] as u64;
    state[NARROW_INDEX] = (mix(seed, 100) << 32) | (seed % 5);
    state[FLAGS] = seed % 32;
    state
}

/// All words of one state have one type, so that the operands of an instruction suit each other.
fn value(seed: u64, random: u64) -> u64 {
    let lanes = |bits: u64, lane: fn(u64) -> u64| {
        (0..64 / bits).fold(0, |all, at| all | (lane(mix(random, at)) & u64::MAX >> (64 - bits)) << (at * bits))
    };
    match mix(seed, 200) % 10 {
        0 | 1 => lanes(64, |random| float(random).to_bits()),
        2 | 3 => lanes(32, |random| (float(random) as f32).to_bits().into()),
        4 => lanes(16, half),
        5 => lanes(32, integer),
        6 => random,
        _ => integer(random),
    }
}

fn integer(random: u64) -> u64 {
    let edge = 1 << [7, 8, 15, 16, 31, 31, 32, 63][(random >> 8) as usize % 8];
    match random % 10 {
        0 | 1 => 0,
        2 => u64::MAX,
        3 => edge,
        4 => edge - 1,
        5 => u64::wrapping_neg(edge),
        6 => (random >> 8) % 70,
        7 => ((random >> 8) % 70).wrapping_neg(),
        8 => random >> ((random >> 8) % 64),
        _ => random,
    }
}

fn float(random: u64) -> f64 {
    let rest = random >> 16;
    let magnitude = match random % 8 {
        0 => [0.0, 0.0, f64::INFINITY, f64::NAN][rest as usize % 4],
        1 => 2f64.powi([15, 31, 32, 63, 64][rest as usize % 5]),
        2 | 3 => (rest % 12) as f64 / 2.0,
        4 => rest as f64 / 7e4,
        _ => (rest % 100_000) as f64 / 777.0,
    };
    if random & 0x100 == 0 { magnitude } else { -magnitude }
}

fn half(random: u64) -> u64 {
    let rest = random >> 16;
    let magnitude = match random % 4 {
        0 => [0, 0x7c00, 0x7e00, 0x3800, 0x3e00, 0x4100][rest as usize % 6],
        _ => 0x3000 + rest % 0x2800,
    };
    magnitude | (random & 0x8000)
}
