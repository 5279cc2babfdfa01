//! Opens description files. One from outside is checked once, in full, so that no accessor has to.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

use crate::format::*;
use crate::{Description, Mistake, Origin};

/// The largest description is a few megabytes.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Why a description cannot be loaded. The caller knows the path, and should name it.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("this is not a mirverify target description; the name of a hand-written one ends in `.toml`")]
    NotADescription,
    #[error(
        "this description has format {0}, and this mirverify reads format {FORMAT_VERSION}: \
         upgrade mirverify, or import the target again"
    )]
    NewerFormat(u32),
    #[error(
        "this description has format {0}, and this mirverify reads format {FORMAT_VERSION}: import the target again"
    )]
    OlderFormat(u32),
    #[error("this description is damaged (a fault in {0}): import the target again")]
    Damaged(&'static str),
}

impl Description {
    /// Loads a hand-written description if the name ends in `.toml`, and otherwise a file that [`crate::import`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<&'static Description, LoadError> {
        let metadata = fs::metadata(&path)?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(LoadError::NotADescription);
        }
        if path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Ok(Self::from_toml(&fs::read_to_string(path)?)?);
        }
        Self::from_bytes(fs::read(path)?)
    }

    /// Keeps the bytes until the program ends. The same bytes are kept once, and give the same description.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<&'static Description, LoadError> {
        static LOADED: Mutex<Vec<(&[u8], &Description)>> = Mutex::new(Vec::new());

        let bytes = bytes.into();
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, description)) = loaded.iter().find(|(known, _)| *known == bytes) {
            return Ok(description);
        }
        Self::check(&bytes)?;
        let bytes = bytes.leak();
        let description = Box::leak(Box::new(Self::open(bytes, Origin::Imported).ok_or(LoadError::NotADescription)?));
        loaded.push((bytes, description));
        Ok(description)
    }

    /// Says whether [`Self::from_bytes`] would accept the bytes, without keeping them.
    pub fn check(bytes: &[u8]) -> Result<(), LoadError> {
        let header = Header::ref_from_prefix(bytes).ok().filter(|(header, _)| header.magic == MAGIC);
        let (header, body) = header.ok_or(LoadError::NotADescription)?;
        match header.version.get() {
            FORMAT_VERSION => {}
            version if version > FORMAT_VERSION => return Err(LoadError::NewerFormat(version)),
            version => return Err(LoadError::OlderFormat(version)),
        }
        require("its checksum", header.checksum == hash(body))?;
        Tables::read(body).ok_or(LoadError::Damaged("its table sizes"))?.check()
    }

    /// Gives edited bytes a good checksum, so that a fuzzer gets past it.
    #[doc(hidden)]
    pub fn reseal(bytes: &mut [u8]) {
        if let Ok((header, body)) = Header::mut_from_prefix(bytes) {
            header.checksum = hash(body).into();
        }
    }

    /// Trusts the contents of the tables.
    pub(crate) fn open(bytes: &'static [u8], origin: Origin) -> Option<Description> {
        let (_, body) = Header::ref_from_prefix(bytes).ok().filter(|(header, _)| header.version == FORMAT_VERSION)?;
        let tables = Tables::read(body)?;
        let target = tables.target.first()?;
        let origin = if target.handwritten != 0 { Origin::Handwritten } else { origin };
        Some(Description { tables, target, origin, constraints: Vec::new() })
    }
}

fn require(what: &'static str, holds: bool) -> Result<(), LoadError> {
    if holds { Ok(()) } else { Err(LoadError::Damaged(what)) }
}

fn each<T>(what: &'static str, records: &[T], holds: impl FnMut(&T) -> bool) -> Result<(), LoadError> {
    require(what, records.iter().all(holds))
}

fn all<T>(span: Span<T>, table: &[T], holds: impl FnMut(&T) -> bool) -> bool {
    span.get(table).is_some_and(|list| list.iter().all(holds))
}

fn has_len<T>(span: Span<T>, table: &[T], len: usize) -> bool {
    span.get(table).is_some_and(|list| list.len() == len)
}

fn is_in<T>(id: U16, table: &[T]) -> bool {
    usize::from(id.get()) < table.len()
}

/// Checks every number that an accessor uses as an index or hands out as an id. Names, bit sets and hash tables need
/// no check: they are read with bounds, and a bad one is just empty.
impl Tables<'_> {
    fn check(&self) -> Result<(), LoadError> {
        let [target] = self.target else { return Err(LoadError::Damaged("its target")) };
        let is_opcode = |id: &U32| (id.get() as usize) < self.opcodes.len();
        require("its call frame opcodes", all(target.call_frame, self.words, is_opcode))?;
        let counts = [self.registers.len(), self.classes.len(), self.subregs.len(), self.banks.len()];
        require("its table sizes", counts.iter().all(|&count| count <= ABSENT.into()) && target.unit_count <= 1 << 16)?;
        self.check_opcodes()?;
        self.check_registers(target.unit_count.get())?;
        self.check_subtargets()
    }

    fn is_optional_class(&self, class: U16) -> bool {
        class == ABSENT || is_in(class, self.classes)
    }

    fn are_in<T>(&self, ids: Span<U16>, table: &[T]) -> bool {
        all(ids, self.halves, |&id| is_in(id, table))
    }

    fn check_opcodes(&self) -> Result<(), LoadError> {
        each("its operand classes", self.slots, |slot| {
            self.is_optional_class(slot.raw_class)
                && slot.classes.len() == self.modes.len()
                && all(slot.classes, self.halves, |&class| self.is_optional_class(class))
        })?;
        each("its opcodes", self.opcodes, |opcode| {
            let slot_count = opcode.slots.len();
            usize::from(opcode.def_count.get()) <= slot_count
                && all(opcode.slots, self.slots, |slot| {
                    present(slot.tied_to).is_none_or(|to| usize::from(to) < slot_count)
                })
                && self.are_in(opcode.implicit_uses, self.registers)
                && self.are_in(opcode.implicit_defs, self.registers)
        })
    }

    fn check_registers(&self, unit_count: u32) -> Result<(), LoadError> {
        require("its registers", !self.registers.is_empty())?;
        for (id, register) in (0..=u16::MAX).zip(self.registers) {
            let is_unit = |unit: &UnitRecord| u32::from(register.first_unit) + u32::from(unit.offset) < unit_count;
            let is_part = |part: &PartRecord| {
                is_in(part.subreg, self.subregs) && is_in(id.wrapping_add(part.offset.get()).into(), self.registers)
            };
            require("its register units", all(register.units, self.units, is_unit))?;
            require("its sub-registers", all(register.parts, self.parts, is_part))?;
            let classes = [register.minimal_class, register.base_class];
            each("its registers", &classes, |&class| self.is_optional_class(class))?;
        }
        each("its classes", self.classes, |class| self.are_in(class.members, self.registers))?;
        // The lists of super classes are many and long, and what is taken from them is bounded by these sets.
        each("its subclasses", self.classes, |class| {
            let end = 8 * (class.subclasses.bytes.len() + usize::from(class.subclasses.skipped_bytes.get()));
            end < self.classes.len() + 8 && (self.classes.len()..end).all(|id| !self.contains(class.subclasses, id))
        })?;
        each("its sub-register classes", self.projections, |projection| {
            self.is_optional_class(projection.supporting_subclass) && self.is_optional_class(projection.part_class)
        })
    }

    fn check_subtargets(&self) -> Result<(), LoadError> {
        require("its triples", !self.variants.is_empty() && !self.choices.is_empty())?;
        each("its triples", self.variants, |variant| has_len(variant.features, self.feature_sets, 3))?;
        each("its modes", self.modes, |mode| {
            has_len(mode.class_bits, self.words, self.classes.len())
                && has_len(mode.bank_bits, self.words, self.banks.len())
                && mode.legal_superclasses.len() == self.classes.len()
                && self.are_in(mode.legal_superclasses, self.classes)
        })?;
        let leads_on = |(node, choice): (usize, &ChoiceRecord)| match choice.question {
            Question::HAS_FEATURE | Question::VARIANT_DEFAULTS_TO_MODE => {
                (node + 1..self.choices.len()).contains(&(choice.if_no.get() as usize))
            }
            _ => is_in(choice.subject, self.modes),
        };
        require("its choice of mode", self.choices.iter().enumerate().all(leads_on))
    }
}
