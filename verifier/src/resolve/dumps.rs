//! What is different about a function that llc has dumped: it says less than a file does, and may be cut short.

use isa::Reg;
use mir::body::Referent;
use model::diagnostic::Reason;
use model::{Facts, Function};

use super::Resolver;

/// What a dump says that MIR has no key for.
#[derive(Debug, Clone, Copy)]
pub struct Dumped {
    pub ties_are_rewritten: bool,
    /// No line is missing.
    pub is_complete: bool,
}

impl Dumped {
    /// Whether the text that would define `referent` is not there.
    pub(super) fn lacks(self, referent: Referent) -> bool {
        use Referent::*;
        matches!(referent, Global(_) | IrValue(_) | IrBlock(_) | BlockAddress { .. } | Metadata { .. })
    }
}

impl Resolver<'_, '_> {
    /// Marks what an incomplete dump leaves unknown. This runs before the code is read.
    pub(super) fn mark_missing_lines_unknown(&mut self) {
        if self.context.dumped.is_some_and(|dumped| !dumped.is_complete) {
            let reason = Reason::new(self.function.name_span(), "a part of the dump is missing");
            self.function.mark_unknown(
                Facts::PROPERTIES | Facts::OBJECTS | Facts::DECLARATIONS | Facts::FRAME,
                Vec::new(),
                reason,
            );
            (self.function.cfg_is_intact, self.has_lost_label) = (false, true);
        }
    }

    /// Makes up for the header that a dump lacks. This runs after the code has been read.
    pub(super) fn mark_unseen_header_unknown(&mut self) {
        let (Some(dumped), function) = (self.context.dumped, &mut self.function) else { return };
        function.properties.ties_are_rewritten = dumped.ties_are_rewritten;
        // A dump does not show `adjustsStack`. The only check that reads it fails when it is false, so assume true.
        function.frame.adjusts_stack = true;
        for register in &mut function.vregs {
            register.may_have_lost_def |= !dumped.is_complete;
        }
        let reason = Reason::new(function.name_span(), "a dump does not show which registers the frame sets aside");
        function.mark_unknown(Facts::SURROUNDINGS, may_be_set_aside(function), reason);
    }
}

fn may_be_set_aside(function: &Function) -> Vec<Reg> {
    let mut registers = function.backend.logic.may_be_set_aside(function);
    let renamed = function.renamed_units();
    registers.retain(|&reg| function.isa.units(reg).all(|(unit, _)| !renamed.contains(unit.index())));
    registers.extend(function.backend.logic.saved_unlisted(function));
    registers
}
