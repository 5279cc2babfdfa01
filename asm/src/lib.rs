//! AMDGPU assembly, read into the opcodes and operands of [`isa`]'s tables.
//!
//! This is no assembler. It finds the opcode, the registers, and the immediates that decide waits and hazards; any
//! other immediate may be read as 0. A line that it cannot read is handed on with the reason.

pub mod counters;
mod expression;
mod flow;
mod forms;
mod header;
mod immediates;
mod instruction;
mod lines;
mod program;
mod recognise;
mod registers;
mod words;

pub use header::Header;
pub use immediates::spell_wait;
pub use instruction::{Instruction, Operand, Value};
pub use program::{Block, Descriptor, Function, Line, Program, Unread, snippet};
pub use recognise::{Unsupported, is_amdgpu, is_assembly, is_code_object};
pub use registers::spell_register;
