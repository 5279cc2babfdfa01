//! When llc would come upon a fault, which decides the order of its reports.

/// The parts of llc's run, in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The header's syntax, keys and types.
    Yaml,
    #[default]
    Name,
    Labels,
    Entities,
    Instructions,
    /// What can be judged only when all instructions have been read.
    Summary,
    /// The verifier starts here.
    Edges,
    Frames,
    /// Block by block, instruction by instruction.
    Code,
    /// Operand by operand, after each instruction's turn in [`Self::Code`].
    Operands,
    Convergence,
    Phis,
    Flow,
    Numbers,
    /// What llc does not look for.
    Lints,
}

impl Stage {
    pub fn is_parsing(self) -> bool {
        self < Stage::Edges
    }
}
