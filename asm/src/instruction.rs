//! One line of assembly to an opcode and its operands.

use std::rc::Rc;

use isa::{ClassId, Description, Opcode, OpcodeFlags, Reg, Subtarget};
use mir::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::expression::{Symbols, split_name};
use crate::forms::{self, Form, Place, SELECTORS};
use crate::immediates;
use crate::registers::{self, Named, Stretch};
use crate::words::Words;

pub struct Instruction {
    pub opcode: Opcode,
    /// The opcode's name.
    pub name: &'static str,
    pub mnemonic: Span,
    /// The GPU's generation, from 8 to 12.
    pub generation: u32,
    /// One for each slot.
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    /// The mnemonic's span, if the operand is not written.
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Value {
    Register(Reg),
    Immediate(i64),
    /// A slot for a register that is `off`.
    Absent,
}

/// An operand as it is written.
#[derive(Clone, Copy)]
enum Written {
    Stretch(Stretch, Reg),
    Special(Reg),
    Other,
}

/// An instruction names a VGPR by 8 bits. On gfx1250, `s_set_vgpr_msb` gives the rest.
const BANK_SIZE: u32 = 256;

#[rustfmt::skip]
const DPP_CONTROLS: [&str; 15] = [
    "quad_perm", "row_shl", "row_shr", "row_ror", "wave_shl", "wave_shr", "wave_rol", "wave_ror", "row_mirror",
    "row_half_mirror", "row_bcast", "row_newbcast", "row_share", "row_xmask", "dpp8",
];

/// The modifiers that decide a wait or a hazard, so that their value may not be guessed.
#[rustfmt::skip]
const DECISIVE: [&str; 9] = [
    "dst_sel", "cbsz", "blgp", "matrix_a_fmt", "matrix_b_fmt", "wait_exp", "wait_vdst", "wait_va_vdst", "wait_vm_vsrc",
];

/// Reads the instructions of one text in order.
pub(crate) struct Reader<'a> {
    text: &'a str,
    subtarget: &'a Subtarget,
    isa: &'static Description,
    generation: u32,
    pub symbols: Symbols<'a>,
    forms: FxHashMap<&'a str, Result<Rc<[Form]>, String>>,
    registers: FxHashMap<Stretch, Option<Reg>>,
    /// The operand of the last `s_set_vgpr_msb`.
    pub banks: i64,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, subtarget: &'a Subtarget) -> Reader<'a> {
        let (isa, generation) = (subtarget.description(), crate::header::generation(subtarget));
        let (symbols, forms, registers) = Default::default();
        Reader { text, subtarget, isa, generation, symbols, forms, registers, banks: 0 }
    }

    /// `line` is a trimmed part of the text. An error says why it cannot be read.
    pub fn read(&mut self, line: &'a str) -> Result<Instruction, String> {
        let (mnemonic, rest) = split_name(line);
        let find = || forms::of(&mnemonic.to_ascii_lowercase(), self.subtarget).map(Rc::from);
        let forms = self.forms.entry(mnemonic).or_insert_with(find).clone()?;
        let (mnemonic, rest) = (Span::of(mnemonic, self.text), rest.trim_start());
        let takes_whole_text = |form: &&Form| {
            matches!(form.places[..], [Place::Slot { class: None, .. }]) && form.opcode.slot_count() == 1
        };
        if let Some(form) = forms.iter().find(takes_whole_text).filter(|_| rest != "m0") {
            return self.with_one_number(form, mnemonic, rest);
        }
        let words = Words::of(rest, |word| self.symbols.contains_key(word));
        let mut written = SmallVec::<[Written; 8]>::new();
        for word in &words.operands {
            written.push(self.classify(word).ok_or_else(|| format!("`{word}` is no register that is known"))?);
        }
        let fitting = |is_strict| {
            forms.iter().find_map(|form| {
                let places = self.places(form, &words, &written, is_strict)?;
                fits_modifiers(form, &words, is_strict).then_some((form, places))
            })
        };
        let no_form = || format!("these operands fit no form of `{}`", &self.text[mnemonic]);
        let (form, places) = fitting(true).or_else(|| fitting(false)).ok_or_else(no_form)?;
        let mut instruction = self.blank(form, mnemonic);
        for (&place, (&word, &written)) in places.iter().zip(words.operands.iter().zip(&written)) {
            if let Place::Slot { index, class, .. } = place {
                let value = self.value(form, index, class, word, written)?;
                instruction.operands[index] = Operand { value, span: Span::of(registers::bare(word), self.text) };
            }
        }
        self.set_modifiers(&mut instruction, form, &words)?;
        tie(&mut instruction, form);
        Ok(instruction)
    }

    fn blank(&self, &Form { opcode, name, .. }: &Form, mnemonic: Span) -> Instruction {
        let value = |slot| if self.subtarget.slot_class(slot).is_some() { Value::Absent } else { Value::Immediate(0) };
        let operands = opcode.slots().map(|slot| Operand { value: value(slot), span: mnemonic }).collect();
        Instruction { opcode, name, mnemonic, generation: self.generation, operands }
    }

    /// A wait, a nop, a branch or the like.
    fn with_one_number(&mut self, form: &Form, mnemonic: Span, text: &str) -> Result<Instruction, String> {
        let name = form.name;
        let is_decisive =
            name.starts_with("S_WAIT") && name != "S_WAIT_EVENT" || name == "S_NOP" || name == "S_SET_VGPR_MSB";
        let value = if is_decisive {
            let value = immediates::wait(name, text, self.generation, &self.symbols);
            value.ok_or_else(|| format!("the operand of `{}` is not understood", &self.text[mnemonic]))?
        } else {
            immediates::value(text, &self.symbols).unwrap_or(0)
        };
        if name == "S_SET_VGPR_MSB" {
            self.banks = value;
        }
        let span = if text.is_empty() { mnemonic } else { Span::of(text, self.text) };
        Ok(Instruction {
            operands: vec![Operand { value: Value::Immediate(value), span }],
            ..self.blank(form, mnemonic)
        })
    }

    fn reg(&mut self, stretch: Stretch) -> Option<Reg> {
        *self.registers.entry(stretch).or_insert_with(|| stretch.reg(self.isa))
    }

    fn classify(&mut self, word: &str) -> Option<Written> {
        Some(match registers::parse(registers::bare(word), self.isa, &self.symbols) {
            Some(Named::Stretch(stretch)) => {
                // Classes are those of the first bank.
                let first = if stretch.file == "vgpr" { stretch.first % BANK_SIZE } else { stretch.first };
                Written::Stretch(stretch, self.reg(Stretch { first, ..stretch })?)
            }
            Some(Named::Special(reg)) => Written::Special(reg),
            Some(Named::Unknown) => return None,
            None => Written::Other,
        })
    }

    /// The place of each operand, if they fit. A lenient fit lets `vcc` or a last offset be left out, and takes scalar
    /// registers of any size, as the wave size may be a guess.
    fn places(&self, form: &Form, words: &Words, written: &[Written], is_strict: bool) -> Option<SmallVec<[Place; 6]>> {
        let mut places = form.places.clone();
        if !is_strict && places.len() > written.len() {
            places.retain(|place| !matches!(place, Place::Word("vcc")));
            if places.len() > written.len() && matches!(places.last(), Some(Place::Slot { class: None, .. })) {
                places.pop();
            }
        }
        let is_export = || form.name.starts_with("EXP");
        let holds_scalars =
            |class| self.isa.class_name(class).starts_with('S') || self.isa.class_name(class).starts_with("VS");
        let fits = |(place, (&word, &written)): (&Place, (&&str, &Written))| match (*place, written) {
            (Place::Word("vcc"), _) => word == "vcc" || word == "vcc_lo",
            (Place::Word(wanted), _) => word.eq_ignore_ascii_case(wanted),
            (Place::Slot { class: None, .. }, _) if is_export() => true,
            (Place::Slot { .. }, Written::Other) if word == "off" => is_export(),
            (Place::Slot { class, takes_number, .. }, Written::Other) => takes_number || class.is_none(),
            (Place::Slot { class: None, .. }, _) => false,
            (Place::Slot { class: Some(class), .. }, Written::Stretch(Stretch { file: "vgpr" | "agpr", .. }, reg)) => {
                // Global wave sync takes an AGPR, although not every release's class says so.
                self.isa.class_contains(class, reg) || (!is_strict && form.name.starts_with("DS_GWS"))
            }
            (Place::Slot { class: Some(class), .. }, Written::Stretch(_, reg) | Written::Special(reg)) => {
                self.isa.class_contains(class, reg) || (!is_strict && holds_scalars(class))
            }
        };
        (places.len() == written.len() && places.iter().zip(words.operands.iter().zip(written)).all(fits))
            .then_some(places)
    }

    fn value(
        &mut self,
        form: &Form,
        index: usize,
        class: Option<ClassId>,
        word: &str,
        written: Written,
    ) -> Result<Value, String> {
        let unknown = || format!("`{word}` is not understood");
        let slot = form.opcode.slot(index).and_then(|slot| slot.name()).unwrap_or_default();
        Ok(match written {
            _ if class.is_none() && slot == "tgt" => {
                Value::Immediate(immediates::export_target(word).ok_or_else(unknown)?)
            }
            Written::Stretch(mut stretch, _) => {
                if stretch.file == "vgpr" {
                    stretch.first += BANK_SIZE * self.bank(form, slot);
                    if stretch.count == 1 && stretch.half.is_empty() {
                        stretch.half = self.half_moved(form.name, slot);
                    }
                }
                Value::Register(self.reg(stretch).ok_or_else(unknown)?)
            }
            Written::Special(reg) => Value::Register(reg),
            Written::Other if word == "off" => Value::Absent,
            Written::Other => match immediates::value(word, &self.symbols) {
                None if form.name.starts_with("S_WAIT") => return Err(unknown()),
                value => Value::Immediate(value.unwrap_or(0)),
            },
        })
    }

    fn bank(&self, form: &Form, slot: &str) -> u32 {
        if self.banks == 0 {
            return 0;
        }
        let name = form.name;
        // The register after the literal of `FMAMK` is its addend.
        let (x, y) = name.split_once("_X_").unwrap_or((name, name));
        let is_addend = if slot.ends_with('Y') { y } else { x }.contains("FMAMK");
        let field = match slot.trim_end_matches(['X', 'Y']) {
            "src1" | "vsrc1" if is_addend => 2,
            "src0" | "addr" | "vaddr" | "vaddr0" => 0,
            "src1" | "vsrc1" | "data0" | "vaddr1" => 1,
            "src2" | "vsrc2" | "data1" | "vaddr2" => 2,
            "vdata" if !name.contains("BUFFER_") && !name.starts_with("IMAGE_") => 1,
            "vdata" | "vdata_in" | "vdst" => 3,
            _ => return 0,
        };
        (self.banks >> (2 * field) & 3) as u32
    }

    /// A load or store of 16 bits is written with a whole register. Where the other half can be used meanwhile, this
    /// is the half that it moves.
    fn half_moved(&self, opcode: &str, slot: &str) -> &'static str {
        if self.generation < 11 || !matches!(slot, "vdst" | "vdata" | "data0") || opcode.starts_with(['V', 'I']) {
            return "";
        }
        let is_store = opcode.contains("_STORE_") || opcode.contains("_WRITE_");
        let is_narrow = ["_BYTE", "_SHORT", "_B8", "_B16"].iter().any(|size| opcode.contains(size));
        match opcode {
            _ if opcode.contains("_D16_HI") => "_hi16",
            _ if opcode.contains("FORMAT") => "",
            _ if opcode.contains("_D16") || (is_store && is_narrow) => "_lo16",
            _ => "",
        }
    }

    fn set_modifiers(&self, instruction: &mut Instruction, form: &Form, words: &Words) -> Result<(), String> {
        const WHOLE_REGISTER: i64 = 6;
        let mut set = |index: Option<usize>, value| {
            if let Some(index) = index {
                instruction.operands[index].value = Value::Immediate(value);
            }
        };
        for &(name, index) in &form.modifiers {
            match words.modifier(name).map(|text| immediates::value(text, &self.symbols)) {
                Some(Some(value)) => set(Some(index), value),
                Some(None) if DECISIVE.contains(&name) => {
                    return Err(format!("the value of `{name}` is not understood"));
                }
                None if name == "dst_sel" => set(Some(index), WHOLE_REGISTER),
                _ => {}
            }
        }
        if let Some(scope) = words.modifier("scope") {
            set(form.slot("cpol"), immediates::value(scope, &self.symbols).unwrap_or(0));
        }
        if form.slot("op_sel").is_some() {
            for (slot, bits) in self.selects(form, words) {
                set(form.slot(slot), bits);
            }
        }
        if form.name.starts_with("EXP") {
            let sources = words.operands.iter().skip(1).take(4).enumerate();
            set(form.slot("en"), sources.filter(|(_, word)| **word != "off").map(|(at, _)| 1 << at).sum());
        }
        Ok(())
    }

    /// MIR keeps `op_sel` and `op_sel_hi` among the modifiers of the sources.
    fn selects(&self, form: &Form, words: &Words) -> [(&'static str, i64); 2] {
        const SOURCE_SELECT: i64 = 4;
        const UPPER_SELECT: i64 = 8;
        let is_set = |name, at: usize| {
            let item = words.modifier(name)?.trim_matches(['[', ']']).split(',').nth(at)?;
            immediates::value(item, &self.symbols).map(|value| value != 0)
        };
        let upper = if form.slot("op_sel_hi").is_some() {
            is_set("op_sel_hi", 0).unwrap_or(!form.name.contains("_MIX"))
        } else {
            // The last item is for the result.
            let sources = ["src0", "src1", "src2"].iter().filter(|name| form.slot(name).is_some()).count();
            is_set("op_sel", sources).unwrap_or(false)
        };
        let third = is_set("op_sel", 2).unwrap_or(false);
        [
            ("src0_modifiers", if upper { UPPER_SELECT } else { 0 }),
            ("src2_modifiers", if third { SOURCE_SELECT } else { 0 }),
        ]
    }
}

fn fits_modifiers(form: &Form, words: &Words, is_strict: bool) -> bool {
    let has = |name: &str| words.modifier(name).is_some();
    let is_taken = |&(name, _): &(&str, &str)| match name {
        _ if SELECTORS.contains(&name) => form.takes(name),
        "dst_sel" | "src0_sel" | "src1_sel" => form.takes("src0_sel"),
        "op_sel" => !is_strict || form.slot(name).is_some(),
        _ => true,
    };
    // An atomic in a buffer is written the same with and without a result, but for its cache policy.
    let name = form.name;
    let shares_operands =
        form.opcode.is(OpcodeFlags::MAY_STORE) && (name.starts_with("BUFFER_ATOMIC") || name.starts_with("S_"));
    let returns = || has("glc") || has("sc0") || words.modifier("th").is_some_and(|hint| hint.contains("RETURN"));
    form.flags.iter().all(|flag| has(flag) || !SELECTORS.contains(flag))
        && words.modifiers.iter().all(is_taken)
        && form.takes("row_mask") == words.modifiers.iter().any(|modifier| DPP_CONTROLS.contains(&modifier.0))
        && (!shares_operands || !name.contains("ATOMIC") || name.contains("_RTN") == returns())
}

/// Of two tied operands only one is written.
fn tie(instruction: &mut Instruction, form: &Form) {
    let opcode = instruction.opcode;
    for (index, slot) in opcode.slots().enumerate() {
        let accumulates_in = match slot.name() {
            Some("src2X") => form.slot("vdstX"),
            Some("src2Y") => form.slot("vdstY"),
            _ => None,
        };
        let Some(other) = slot.tied_to().or(accumulates_in).filter(|&other| other < opcode.slot_count()) else {
            continue;
        };
        let operands = &mut instruction.operands;
        if operands[index].value == Value::Absent {
            operands[index] = operands[other];
        } else if operands[other].value == Value::Absent {
            operands[other] = operands[index];
        }
    }
}
