//! How opcodes are written in assembly.

use crate::{Description, Opcode};

/// One way to write an opcode.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub opcode: Opcode,
    /// The words after the mnemonic: `$3` for the operand in slot 3, `offset=4` for a modifier that fills slot 4, and
    /// any other word for itself.
    pub layout: &'static str,
}

impl Description {
    /// What the mnemonic stands for on any CPU. An import that has no forms borrows those of a bundled release.
    pub fn forms(&'static self, mnemonic: &str) -> Vec<Form> {
        let source = self.own_or_borrowed(|source| (source.tables.mnemonic_names.len() > 0).then_some(source));
        let source = source.unwrap_or(self);
        let tables = &source.tables;
        let Some(position) = tables.mnemonic_names.position(mnemonic) else { return Vec::new() };
        let start = position.checked_sub(1).map_or(0, |previous| tables.mnemonics.get(previous));
        let form = |position| {
            let recorded = source.opcode_at(tables.form_opcodes.get(position))?;
            let opcode = if source == self { recorded } else { self.twin_of(recorded)? };
            Some(Form { opcode, layout: tables.layout_names.get(tables.form_layouts.get(position)) })
        };
        // The bound keeps a damaged file from making the list long.
        (start..tables.mnemonics.get(position)).take(tables.opcodes.len()).filter_map(form).collect()
    }

    /// The opcode that is named like one of another release, if it starts with the same slots.
    fn twin_of(&'static self, other: Opcode) -> Option<Opcode> {
        let own = self.opcode_named(other.name())?;
        own.slots().zip(other.slots()).all(|(a, b)| a.key() == b.key()).then_some(own)
    }
}
