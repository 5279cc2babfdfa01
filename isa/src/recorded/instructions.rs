//! What LLVM's own transformations say that an opcode does: which operands commute, which branch is its opposite, and
//! whether it spills or moves a register.
//!
//! Proofs rest on these answers, so `None` means only that nothing is known, and an import never borrows them from a
//! bundled release.

use crate::format::{VariantRegisters, present};
use crate::{Key, Opcode, Reg, Subtarget};

/// The branch that is taken exactly when another is not. Its other operands are the same, in the same slots.
///
/// Nothing is said of a delay slot, which some branches run only if they are taken.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ReversedBranch {
    pub opcode: Opcode,
    /// The slot that holds the condition, and its new value.
    pub immediate: Option<(usize, i64)>,
}

/// An opcode with which LLVM stores a register in a stack slot, or loads it back.
///
/// An instruction is such a spill or reload if its immediates are those of [`Opcode::spill_immediate`] and its other
/// explicit registers are `$noreg`. The exception is AMDGPU, where a vector spill also names the stack pointer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Spill {
    pub is_reload: bool,
    pub data_slot: usize,
    pub frame_slot: usize,
    /// The spill size of the class. A wider register is not kept whole: RISC-V's `SW` spills a register of `riscv32`,
    /// but stores half of one of `riscv64`.
    pub bytes: u32,
}

/// An opcode with which LLVM copies a whole register into slot 0.
///
/// An instruction is such a move if its immediates are those of [`Opcode::move_immediate`], its sources are one
/// register, and its other explicit registers are `$noreg`.
///
/// It may do more than a `COPY` promises: X86's `MOV32rr` clears the upper half, on which a `SUBREG_TO_REG` may rely.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Move {
    /// The slots that hold the source.
    pub sources: (usize, Option<usize>),
}

impl Opcode {
    /// Two slots whose operands may be swapped with no other change, whatever the immediates are.
    pub fn commuted_slots(self) -> Option<(usize, usize)> {
        let first = self.slot_fact(const { Key::new("commute.first") })?;
        Some((first, self.slot_fact(const { Key::new("commute.second") })?))
    }

    /// The conditional branch with the opposite condition. `immediate` gives the value in a slot of the instruction.
    pub fn reversed_branch(self, immediate: impl Fn(usize) -> Option<i64>) -> Option<ReversedBranch> {
        if let Some(opcode) = self.opcode_fact(const { Key::new("reverse.opcode") }) {
            return Some(ReversedBranch { opcode, immediate: None });
        }
        let slot = self.slot_fact(const { Key::new("reverse.slot") })?;
        let condition = immediate(slot)?;
        let opposite = match self.slot_fact(const { Key::new("reverse.mask_slot") }) {
            // The condition is a set of outcomes, and the mask is the set of those that can occur.
            Some(mask_slot) => {
                let mask = immediate(mask_slot)?;
                let is_recorded = mask < 16 && (1..mask).contains(&condition) && condition & !mask == 0;
                is_recorded.then_some(condition ^ mask)?
            }
            None => self.fact(Key::new(&format!("reverse.value.{condition}")))?,
        };
        Some(ReversedBranch { opcode: self, immediate: Some((slot, opposite)) })
    }

    pub fn spill(self) -> Option<Spill> {
        Some(Spill {
            is_reload: self.fact(const { Key::new("spill.is_reload") })? != 0,
            data_slot: self.slot_fact(const { Key::new("spill.data_slot") })?,
            frame_slot: self.slot_fact(const { Key::new("spill.frame_slot") })?,
            bytes: self.fact(const { Key::new("spill.bytes") })?.try_into().ok()?,
        })
    }

    /// The value that a spill or reload has in a slot, if that holds an immediate.
    pub fn spill_immediate(self, slot: usize) -> Option<i64> {
        self.fact(Key::new(&format!("spill.immediate.{slot}")))
    }

    /// The reload that undoes this spill, or the spill that this reload undoes. `None` if there are several.
    ///
    /// Another of the same size may lay the register out in another way, as PowerPC's `STXVD2X` and `STVX` do.
    pub fn spill_partner(self) -> Option<Opcode> {
        self.opcode_fact(const { Key::new("spill.partner") })
    }

    pub fn plain_move(self) -> Option<Move> {
        let first = self.slot_fact(const { Key::new("move.source") })?;
        Some(Move { sources: (first, self.slot_fact(const { Key::new("move.second_source") })) })
    }

    /// The value that a move has in a slot, if that holds an immediate.
    pub fn move_immediate(self, slot: usize) -> Option<i64> {
        self.fact(Key::new(&format!("move.immediate.{slot}")))
    }

    fn slot_fact(self, key: Key) -> Option<usize> {
        usize::try_from(self.fact(key)?).ok().filter(|&slot| slot < self.slot_count())
    }

    fn opcode_fact(self, key: Key) -> Option<Opcode> {
        self.description.opcode_at(self.fact(key)?.try_into().ok()?)
    }
}

impl Subtarget {
    /// The registers in which a landing pad receives the exception pointer and the selector, in that order.
    ///
    /// These are for a personality that has landing pads. One that has funclets may use others.
    pub fn exception_registers(&self) -> impl Iterator<Item = Reg> + use<> {
        let registers = self.special_registers().map(|known| [known.exception_pointer, known.exception_selector]);
        registers.into_iter().flatten().filter_map(present).map(Reg)
    }

    /// The register that `llvm.stacksave` reads.
    pub fn stack_pointer(&self) -> Option<Reg> {
        present(self.special_registers()?.stack_pointer).map(Reg)
    }

    fn special_registers(&self) -> Option<&'static VariantRegisters> {
        let tables = &self.description().tables;
        let position = tables.variants.iter().position(|known| std::ptr::eq(known, self.variant))?;
        tables.variant_registers.get(position)
    }
}
