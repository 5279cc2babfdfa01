//! Writes the stub, once it is known what is needed.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{NUMBERED_BLOCK, Stub, block_addresses};
use crate::ir::Name;

impl Stub<'_> {
    /// The module, indented for its YAML document. `flags` are the ids of its module flags.
    pub(super) fn written(&self, flags: &[&str]) -> String {
        let mut lines = if self.file.module.is_some() { self.needed_entities() } else { self.made_up_globals() };
        if !flags.is_empty() {
            lines.push(format!("!llvm.module.flags = !{{!{}}}", flags.join(", !")));
        }
        lines.iter().map(|line| format!("  {line}\n")).collect()
    }

    /// In the order of the old module.
    fn needed_entities(&self) -> Vec<String> {
        let line = |name: &Name| {
            let entity = self.shaped(name)?;
            let mut line = entity.written(self.file.text);
            for (_, block, _) in block_addresses(&entity.words).filter(|(_, block, _)| block.parse::<u32>().is_ok()) {
                line = line.replace(&format!("%{block})"), &format!("%{NUMBERED_BLOCK}{block})"));
            }
            Some(if entity.is_definition() { format!("{line} {}", self.body(name)) } else { line })
        };
        let names = self.entities.iter().filter_map(|entity| entity.name.as_ref());
        names.filter(|name| self.needed.contains(name)).filter_map(line).collect()
    }

    /// For code that names globals in a file with no module.
    fn made_up_globals(&self) -> Vec<String> {
        let line = |name: &Name| match name {
            Name::Global(plain) if self.defined.contains_key(name) => {
                Some(format!("define void @{}() {}", global(plain), self.body(name)))
            }
            Name::Global(plain) => Some(format!("@{} = external global i8", global(plain))),
            _ => None,
        };
        Vec::from_iter(BTreeSet::from_iter(self.needed.iter().filter_map(line)))
    }

    fn body(&self, function: &Name) -> String {
        let labels = self.defined[function].iter();
        let blocks: String = labels.map(|label| format!("\n  {label}:\n    unreachable")).collect();
        let pointers = self.pointers.get(function).into_iter().flatten();
        let pointers: String = pointers.map(|(name, stand_in)| format!("\n    %{name} = {stand_in}")).collect();
        if blocks.is_empty() && pointers.is_empty() {
            return "{ unreachable }".to_owned();
        }
        format!("{{{pointers}\n    unreachable{blocks}\n  }}")
    }
}

/// A global that has no name goes by its number.
fn global(name: &str) -> Cow<'_, str> {
    if name.parse::<u32>().is_ok() { name.into() } else { mir::ir::encode_name(name) }
}
