//! The state that all parts of printing a function share.

use std::cell::OnceCell;

use model::{Function, Traits};
use rustc_hash::FxHashMap;

use super::numbering::Numbering;
use super::{Defaults, computed, header};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// MIR that keeps the author's numbers, and everything that llc needs to read it back.
    Faithful,
    /// MIR as llc writes it.
    Llc,
    /// The form in llc's reports, in which each line can be understood alone.
    Dump,
}

pub(crate) struct Printer<'f> {
    pub function: &'f Function<'f>,
    pub dialect: Dialect,
    pub(super) numbering: Numbering<'f>,
    /// The function has names that no description at hand knows, so its instructions come from the text.
    pub is_verbatim: bool,
    /// The address spaces of the IR function's pointers.
    pub address_spaces: OnceCell<FxHashMap<&'f str, u32>>,
    pub out: String,
}

impl<'f> Printer<'f> {
    pub fn new(function: &'f Function<'f>, dialect: Dialect) -> Printer<'f> {
        let has_unknown_names = function.traits.contains(Traits::MUTED)
            || function.vregs().any(|vreg| function.vreg(vreg).constraint.is_none());
        let is_verbatim = has_unknown_names && dialect != Dialect::Dump;
        let dialect = if is_verbatim { Dialect::Faithful } else { dialect };
        let numbering = Numbering::new(function, dialect != Dialect::Faithful);
        Printer { function, dialect, numbering, is_verbatim, address_spaces: OnceCell::new(), out: String::new() }
    }

    /// The function as a YAML document.
    pub fn document(mut self, defaults: Defaults) -> String {
        let mut keys = header::read(self.function);
        if self.dialect == Dialect::Llc {
            computed::apply(self.function, &self.numbering, &mut keys);
        }
        self.out.push_str("---\n");
        header::arrange(self.function, keys, defaults).write(&mut self.out);
        if self.function.blocks().len() > 0 || (self.dialect == Dialect::Llc && defaults == Defaults::Shown) {
            self.out.push_str("body:             |\n");
            self.body(defaults);
        }
        self.out + "...\n"
    }

    /// Writes each item, with commas in between.
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            write(self, item);
        }
    }

    /// Writes the keyword of each flag that `is_set`, and a space after it.
    pub fn keywords<F: Copy>(&mut self, table: &[(&str, F)], is_set: impl Fn(F) -> bool) {
        for (keyword, _) in table.iter().filter(|&&(_, flag)| is_set(flag)) {
            self.out.extend([keyword, " "]);
        }
    }
}
