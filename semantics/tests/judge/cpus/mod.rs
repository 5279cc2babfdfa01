//! What the judge has to know of each CPU.
//!
//! Beside each module are its driver, which loads a state, calls a form and stores the state, and its written forms.

mod aarch64;
mod riscv;
mod x86;

use isa::Opcode;

pub use self::aarch64::AARCH64;
pub use self::riscv::RISCV;
pub use self::x86::X86;
use crate::forms::Form;
use crate::interpret::{Binding, Target};
use crate::state::{FLAGS, State, VECTORS};

pub struct Cpu {
    pub name: &'static str,
    pub target: Target,
    /// A program and its options. Empty to run natively.
    pub emulator: &'static [&'static str],
    pub driver: &'static str,
    /// In the order of a state.
    pub general: [&'static str; FLAGS],
    pub vectors: [&'static str; 4],
    /// The register, and where the machine has each of the flags that the interpreter keeps side by side.
    pub flags: Option<(&'static str, &'static [u32])>,
    /// A return, up to its implicit operands.
    pub ret: &'static str,
    /// An instruction that shows that a branch has fallen through.
    pub if_not_taken: &'static str,
    /// For each form of an opcode, its operands that are neither registers nor part of an address. With no entry, the
    /// opcode gets no form but written ones.
    pub immediates: fn(&str) -> Vec<Vec<i64>>,
    /// The index of the first operand of an opcode's address, and one of several addresses in the window.
    pub address: fn(Opcode, usize) -> Option<(usize, &'static str)>,
    /// Gives a state what a form takes for granted.
    pub prepare: fn(&Form, &mut State),
    /// A [table](crate::table) of `name: code`.
    pub written: &'static str,
    /// A table of generic code, and what moves its operands from a state's registers and back.
    pub generic: &'static str,
    pub bind_generic: fn(&str) -> String,
}

impl Cpu {
    pub fn bindings(&self) -> Vec<Binding> {
        let (general, vectors) = (self.general.into_iter().zip(0..), self.vectors.into_iter().zip(VECTORS.step_by(4)));
        let all = general.chain(self.flags.map(|(name, _)| (name, FLAGS))).chain(vectors);
        all.map(|(name, word)| (name.to_owned(), word)).collect()
    }

    pub fn spread_flags(&self, state: &mut State) {
        state[FLAGS] = self.flag_positions().map(|(own, real)| (state[FLAGS] >> own & 1) << real).sum();
    }

    pub fn gather_flags(&self, state: &mut State) {
        state[FLAGS] = self.flag_positions().map(|(own, real)| (state[FLAGS] >> real & 1) << own).sum();
    }

    fn flag_positions(&self) -> impl Iterator<Item = (usize, u32)> {
        self.flags.into_iter().flat_map(|(_, positions)| positions.iter().copied().enumerate())
    }
}

/// A form for each value of an opcode's one immediate.
fn each(values: impl IntoIterator<Item = i64>) -> Vec<Vec<i64>> {
    values.into_iter().map(|value| vec![value]).collect()
}

/// A form for each pair of values of an opcode's two immediates.
fn pairs(first: &[i64], second: &[i64]) -> Vec<Vec<i64>> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| vec![a, b])).collect()
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}
