//! What a target knows about the order of its instructions, beyond their operands and flags.
//!
//! Each default is the cautious answer, so a comparison needs none of this. It only gets quieter and sharper.

use isa::Reg;
use smallvec::SmallVec;

use crate::Instr;

pub trait Behaviour: Sync {
    /// Where an access goes, if that is a sum of operands and a constant.
    fn address(&self, _access: Instr) -> Option<Address> {
        None
    }

    /// One bit for each separate memory that an access may reach. Memory that nothing writes has no bit.
    fn memories(&self, _access: Instr, _address_space: Option<u32>) -> u32 {
        u32::MAX
    }

    /// Whether a pointer of this address space only names a buffer, to which each access adds an offset of its own.
    fn is_descriptor(&self, _address_space: Option<u32>) -> bool {
        false
    }

    /// The register that chooses the threads on which an instruction acts, if it does no more than that.
    fn execution_mask(&self, _instr: Instr) -> Option<Reg> {
        None
    }

    /// What an instruction copies to its one result, if it is no `COPY` by name and yet does nothing else that counts.
    fn copied(&self, _instr: Instr) -> Option<Input> {
        None
    }

    /// Whether an instruction's side effects concern only timing.
    fn is_hint(&self, _instr: Instr) -> bool {
        false
    }

    /// Whether a return has no caller that could see the registers.
    fn ends_program(&self, _return: Instr) -> bool {
        false
    }
}

pub struct Address {
    /// The indices of operands. Two accesses whose bases hold the same values differ only by their offsets.
    pub bases: SmallVec<[usize; 4]>,
    /// In bytes.
    pub offset: i64,
}

/// Something that an instruction reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Operand(usize),
    /// A register that matters to the instruction though no operand names it.
    Unnamed(Reg),
}

impl Input {
    pub fn unnamed(self) -> Option<Reg> {
        if let Input::Unnamed(reg) = self { Some(reg) } else { None }
    }
}
