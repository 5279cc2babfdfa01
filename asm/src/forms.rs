//! The opcodes that a mnemonic may stand for on one GPU.

use isa::{ClassId, Key, Opcode, SlotKind, Subtarget};
use smallvec::SmallVec;

use crate::words::is_flag;

/// The assembler tries the encodings in this order.
const SUFFIXES: [&str; 6] = ["", "_e32", "_e64", "_dpp", "_e64_dpp", "_sdwa"];

/// The flags that choose an opcode, where it has no operand for them.
pub(crate) const SELECTORS: [&str; 7] = ["offen", "idxen", "addr64", "lds", "tfe", "done", "row_en"];

pub(crate) struct Form {
    pub opcode: Opcode,
    /// The opcode's name, kept here because each line asks for it several times.
    pub name: &'static str,
    pub places: SmallVec<[Place; 6]>,
    /// The flags that have to be written.
    pub flags: SmallVec<[&'static str; 2]>,
    /// Each with its slot.
    pub modifiers: SmallVec<[(&'static str, usize); 4]>,
}

/// What stands at one position among the operands.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Word(&'static str),
    Slot { index: usize, class: Option<ClassId>, takes_number: bool },
}

/// The forms of a mnemonic, best first. An error says why there is none.
pub(crate) fn of(mnemonic: &str, subtarget: &Subtarget) -> Result<Vec<Form>, String> {
    let isa = subtarget.description();
    let mut recorded: Vec<_> = SUFFIXES.iter().flat_map(|suffix| isa.forms(&format!("{mnemonic}{suffix}"))).collect();
    // An instruction with one encoding is printed without the suffix.
    if let Some(plain) = mnemonic.strip_suffix("_e32").or(mnemonic.strip_suffix("_e64")) {
        recorded.extend(isa.forms(plain));
    }
    if recorded.is_empty() {
        return Err(format!("`{mnemonic}` is no instruction of LLVM {}", isa.release()));
    }
    recorded.retain(|form| subtarget.supports(form.opcode) != Some(false));
    recorded.sort_by_key(|form| subtarget.supports(form.opcode).is_none());
    if recorded.is_empty() {
        return Err(format!("{} has no `{mnemonic}`", subtarget.cpu()));
    }
    Ok(recorded.iter().filter_map(|form| Form::new(form.opcode, form.layout, subtarget)).collect())
}

impl Form {
    fn new(opcode: Opcode, layout: &'static str, subtarget: &Subtarget) -> Option<Form> {
        let (places, flags, modifiers) = Default::default();
        let mut form = Form { opcode, name: opcode.name(), places, flags, modifiers };
        for word in layout.split_whitespace() {
            if let Some(index) = word.strip_prefix('$') {
                let index = index.parse().ok()?;
                let slot = opcode.slot(index)?;
                let (class, takes_number) = (subtarget.slot_class(slot), slot.kind() != SlotKind::Register);
                form.places.push(Place::Slot { index, class, takes_number });
            } else if let Some((name, index)) = word.split_once('=') {
                // An encoding can have more modifiers than its opcode.
                form.modifiers.extend(index.parse().ok().filter(|&it| it < opcode.slot_count()).map(|it| (name, it)));
            } else if is_flag(word) {
                form.flags.push(word);
            } else {
                form.places.push(Place::Word(word));
            }
        }
        Some(form)
    }

    pub fn takes(&self, modifier: &str) -> bool {
        self.flags.contains(&modifier) || self.modifiers.iter().any(|known| known.0 == modifier)
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        self.opcode.slot_named(Key::new(name))
    }
}
