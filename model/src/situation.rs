//! The circumstances of a function on which the answers recorded in a description depend.

use isa::recorded::{Circumstance, Situation};
use mir::yaml::Node;

use crate::Function;

impl Situation for Function<'_> {
    fn holds(&self, circumstance: Circumstance) -> Option<bool> {
        let is_set = |mapping: Option<Node>, key| mapping.and_then(|it| it.get(key)?.boolean()) == Some(true);
        Some(match circumstance {
            Circumstance::Attribute(key, None) => self.attribute(key).is_some(),
            Circumstance::Attribute(key, value) => self.attribute(key) == value,
            Circumstance::Convention(keyword) => self.convention_keyword()? == keyword,
            Circumstance::Header(key) => is_set(Some(self.header), key),
            Circumstance::Frame(key) => is_set(self.header.get("frameInfo"), key),
            Circumstance::Alignment(bytes) => self.frame.max_alignment >= bytes,
            Circumstance::VariableSized => self.frame.has_variable_sized_objects(),
            Circumstance::SizedFrame => self.frame.size != 0,
            Circumstance::SwiftError => self.has_swift_error(),
            Circumstance::Relocation(model) => self.machine.abi.has_relocation_model(model)?,
        })
    }

    fn knows_cpu(&self) -> bool {
        self.cpu_is_known
    }

    fn knows_abi(&self) -> bool {
        !self.machine.abi.is_overridden
    }
}
