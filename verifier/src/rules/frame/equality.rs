//! Finds the comparison that a branch goes by, through the register of flags.

use semantics::program::{Block, Kind, Value};
use semantics::{Operator, Program};

/// Two values that are equal exactly if a condition is [`Self::holds_if`].
pub(super) struct Equality {
    pub sides: [Value; 2],
    pub holds_if: bool,
}

impl Equality {
    /// `None` unless the comparison is in `block` too.
    pub fn of(program: &Program, block: &Block, condition: Value) -> Option<Equality> {
        let (mut value, mut bit, mut holds_if) = (condition, 0, true);
        loop {
            match &program.node(value).kind {
                Kind::Apply(Operator::Eq, sides) => return Some(Equality { sides: [sides[0], sides[1]], holds_if }),
                Kind::Apply(Operator::Xor, terms)
                    if matches!(program.node(terms[1]).kind, Kind::Constant(1)) && bit == 0 =>
                {
                    (value, holds_if) = (terms[0], !holds_if);
                }
                Kind::Apply(Operator::Extract(offset), whole) => (value, bit) = (whole[0], bit + u32::from(*offset)),
                Kind::Apply(Operator::Concat, parts) => match bit.checked_sub(program.node(parts[0]).bits) {
                    Some(high) => (value, bit) = (parts[1], high),
                    None => value = parts[0],
                },
                &Kind::Get { slice: read, .. } => {
                    let earlier = &block.code[..block.code.partition_point(|&node| node < value)];
                    value = earlier.iter().rev().find_map(|&node| match program.node(node).kind {
                        Kind::Set { slice, value, .. } if slice.variable == read.variable => {
                            Some((slice == read).then_some(value))
                        }
                        _ => None,
                    })??;
                }
                _ => return None,
            }
        }
    }
}
