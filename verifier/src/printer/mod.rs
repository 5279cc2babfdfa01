//! Turns the model back into text: MIR that keeps its author's names, and all that llc would print.

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut $out, format_args!($($format)*));
    }};
}

mod blocks;
mod computed;
mod dump;
mod file;
mod floats;
mod header;
mod inline_asm;
mod instructions;
mod ir;
mod literals;
mod llc;
mod memory;
mod module;
mod numbering;
mod operands;
mod state;

pub use self::file::file;
pub use self::llc::{LlcFailure, llc};
use self::state::{Dialect, Printer};

/// What becomes of the header's keys that have their default value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Defaults {
    Shown,
    Omitted,
}
