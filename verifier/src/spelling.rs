//! Help with the wording of messages.

pub use isa::spelling::nearest;

/// "1 operand", "2 operands".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
