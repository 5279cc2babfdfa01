//! Reads a file of format 1 back into facts, from which it is packed anew. Nothing in this layout may change.

use std::marker::PhantomData;

use zerocopy::little_endian::{I64, U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::facts::{self, Facts};
use crate::format::{self, present, records};
use crate::pack::Derived;
use crate::{Key, LoadError, PackError};

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C, packed)]
pub(crate) struct Span<T> {
    start: U32,
    len: U32,
    table: PhantomData<T>,
}

impl<T> Span<T> {
    fn of(self, table: &[T]) -> &[T] {
        let rest = table.get(self.start.get() as usize..);
        rest.and_then(|rest| rest.get(..self.len.get() as usize)).unwrap_or_default()
    }

    fn map<U>(self, table: &[T], convert: impl FnMut(&T) -> U) -> Vec<U> {
        map(self.of(table), convert)
    }
}

fn map<T, U>(table: &[T], convert: impl FnMut(&T) -> U) -> Vec<U> {
    table.iter().map(convert).collect()
}

type Text = Span<u8>;
type FeatureBits = [u8; 96];

#[rustfmt::skip]
records! {
    BitSet { bytes: Span<u8>, skipped_bytes: U16, }
    Target {
        name: Text, release: U32, unit_count: U32, call_frame: Span<U32>, handwritten: u8, stack_grows_down: u8,
        named_values: [Span<NamedValue>; 4],
    }
    Opcode {
        name: Text, flags: U64, target_flags: U64, slots: Span<Slot>, implicit_uses: Span<U16>,
        implicit_defs: Span<U16>, facts: Span<Fact>, def_count: U16, availability: U16, standard: u8, generic: u8,
    }
    Slot {
        name: Text, key: U32, classes: Span<U16>, raw_class: U16, tied_to: U16, kind: u8, early_clobber: u8,
        optional_def: u8, predicate: u8,
    }
    Fact { key: U32, value: I64, }
    Register {
        name: Text, units: Span<Unit>, parts: Span<Part>, first_unit: U16, encoding: U16, minimal_class: U16,
        base_class: U16, allocatable: u8, constant: u8, has_aliases: u8, has_dwarf_number: u8, ever_reserved: u8,
    }
    Unit { offset: U16, lanes: U64, }
    Part { subreg: U16, offset: U16, }
    SubReg { name: Text, lanes: U64, bits: U16, offset: U16, }
    Class {
        name: Text, llvm_name: Text, members: Span<U16>, member_set: BitSet, subclasses: BitSet, types: Span<Type>,
        projections: Span<Projection>, lanes: U64, flags: u8, allocatable: u8,
    }
    Type { element_bits: U32, lanes: U32, scalable: u8, }
    Projection { subreg: U16, supporting_subclass: U16, part_class: U16, super_classes: Span<U16>, }
    Bank { name: Text, llvm_name: Text, classes: BitSet, }
    Mask { name: Text, preserved: BitSet, }
    NamedValue { name: Text, value: I64, }
    Intrinsic { name: Text, overloaded: u8, convergent: u8, accesses_memory: u8, }
    Features { name: Text, features: FeatureBits, }
    Variant {
        triple: Text, traits: [u8; 10], mode: U16, data_layout: Text, pointers: Span<Pointer>, reserved: BitSet,
        features: Span<FeatureBits>,
    }
    Pointer { address_space: U32, bits: U32, index_bits: U32, }
    Mode { class_bits: Span<U32>, legal_superclasses: Span<U16>, bank_bits: Span<U32>, }
    Choice { question: u8, subject: U16, if_no: U32, }
    Machine { cpu: U16, wave_size: u8, }
    Availability { present: BitSet, absent: BitSet, }
}

macro_rules! tables {
    ($($name:ident: $record:ty,)*) => {
        struct Tables<'a> { $($name: &'a [$record],)* }

        impl<'a> Tables<'a> {
            /// After the header come the number of records in each table, and then the tables.
            fn read(body: &'a [u8]) -> Option<Self> {
                const COUNT: usize = [$(stringify!($name)),*].len();
                let ([$($name),*], mut rest) = <[U32; COUNT]>::read_from_prefix(body).ok()?;
                let tables = Self { $($name: take(&mut rest, $name)?,)* };
                rest.is_empty().then_some(tables)
            }
        }
    };
}

#[rustfmt::skip]
tables! {
    target: Target, variants: Variant, pointers: Pointer, modes: Mode, choices: Choice, machines: Machine,
    named_values: NamedValue, banks: Bank, _bank_index: U32, masks: Mask, _mask_index: U32, cpus: Features,
    _cpu_index: U32, features: Features, _feature_index: U32, feature_sets: FeatureBits, availabilities: Availability,
    words: U32, subregs: SubReg, _subreg_index: U32, types: Type, classes: Class, _class_index: U32, units: Unit,
    parts: Part, registers: Register, _register_index: U32, halves: U16, projections: Projection, facts: Fact,
    slots: Slot, opcodes: Opcode, _opcode_index: U32, intrinsics: Intrinsic, _intrinsic_index: U32, bytes: u8,
}

fn take<'a, T: FromBytes + Immutable>(rest: &mut &'a [u8], count: U32) -> Option<&'a [T]> {
    let (table, after) = <[T]>::ref_from_prefix_with_elems(rest, count.get() as usize).ok()?;
    *rest = after;
    Some(table)
}

/// The file of today's format that says the same as the `body` of one of format 1.
pub(crate) fn upgrade(body: &[u8]) -> Result<Vec<u8>, LoadError> {
    let (facts, derived) = read(body).ok_or(LoadError::Damaged("its table sizes"))?;
    facts.pack_with(derived).map_err(|error| match error {
        PackError::Inconsistent(what) => LoadError::Damaged(what),
        PackError::TooMany { .. } | PackError::KeyCollision(..) => LoadError::Damaged("its table sizes"),
    })
}

pub(crate) fn read(body: &[u8]) -> Option<(Facts, Derived)> {
    let tables = Tables::read(body)?;
    let [target] = tables.target else { return None };
    let fact = |fact: &Fact| (Key(fact.key.get()), fact.value.get());
    let choice = |&Choice { question, subject, if_no }: &Choice| format::ChoiceRecord { question, subject, if_no };
    let derived = Derived {
        opcode_facts: map(tables.opcodes, |opcode| opcode.facts.map(tables.facts, fact)),
        choices: map(tables.choices, choice),
    };
    Some((tables.facts(target)?, derived))
}

fn members(bits: &[u8], first: usize) -> Vec<u16> {
    let is_set = |bit: &usize| bits[bit / 8] >> (bit % 8) & 1 != 0;
    (0..8 * bits.len()).filter(is_set).map(|bit| (first + bit) as u16).collect()
}

impl Tables<'_> {
    fn text(&self, text: Text) -> String {
        str::from_utf8(text.of(self.bytes)).unwrap_or_default().to_owned()
    }

    fn set(&self, set: BitSet) -> Vec<u16> {
        members(set.bytes.of(self.bytes), 8 * usize::from(set.skipped_bytes.get()))
    }

    fn ids(&self, ids: Span<U16>) -> Vec<u16> {
        ids.map(self.halves, |id| id.get())
    }

    fn words(&self, words: Span<U32>) -> Vec<u32> {
        words.map(self.words, |word| word.get())
    }

    fn facts(&self, target: &Target) -> Option<Facts> {
        let named_value = |named: &NamedValue| (self.text(named.name), named.value.get());
        let [direct_target_flags, bitmask_target_flags, memory_flags, target_indices] =
            target.named_values.map(|list| list.map(self.named_values, named_value));
        Some(Facts {
            name: self.text(target.name),
            release: target.release.get(),
            handwritten: target.handwritten != 0,
            stack_grows_down: target.stack_grows_down != 0,
            call_frame_opcodes: self.words(target.call_frame).first_chunk().map(|&[setup, destroy]| (setup, destroy)),
            opcodes: map(self.opcodes, |opcode| self.opcode(opcode)),
            // The first is `$noreg`.
            registers: (0..=u16::MAX).zip(self.registers).skip(1).map(|(id, each)| self.register(id, each)).collect(),
            subregs: map(self.subregs, |subreg| facts::SubRegIndex {
                name: self.text(subreg.name),
                bits: present(subreg.bits),
                offset: present(subreg.offset),
                lanes: subreg.lanes.get(),
            }),
            classes: map(self.classes, |class| self.class(class)),
            banks: map(self.banks, |bank| facts::Bank {
                name: self.text(bank.llvm_name),
                classes: self.set(bank.classes),
            }),
            masks: map(self.masks, |mask| facts::Mask {
                name: self.text(mask.name),
                preserved: self.set(mask.preserved),
            }),
            direct_target_flags,
            bitmask_target_flags,
            memory_flags,
            target_indices,
            intrinsics: map(self.intrinsics, |intrinsic| facts::Intrinsic {
                name: self.text(intrinsic.name),
                overloaded: intrinsic.overloaded != 0,
                convergent: intrinsic.convergent != 0,
                accesses_memory: intrinsic.accesses_memory != 0,
            }),
            features: map(self.features, |feature| facts::Feature {
                name: self.text(feature.name),
                implies: members(&feature.features, 0),
            }),
            cpus: map(self.cpus, |cpu| facts::Cpu { name: self.text(cpu.name), features: members(&cpu.features, 0) }),
            variants: self.variants.iter().map(|variant| self.variant(variant)).collect::<Option<_>>()?,
            modes: map(self.modes, |mode| facts::Mode {
                class_bits: self.words(mode.class_bits),
                legal_superclasses: self.ids(mode.legal_superclasses),
                bank_bits: self.words(mode.bank_bits),
            }),
            machines: map(self.machines, |machine| facts::Machine {
                cpu: machine.cpu.get(),
                wave_size: machine.wave_size,
            }),
            availabilities: map(self.availabilities, |row| self.availability(row)),
            ..Facts::default()
        })
    }

    fn opcode(&self, opcode: &Opcode) -> facts::Opcode {
        facts::Opcode {
            name: self.text(opcode.name),
            flags: opcode.flags.get(),
            target_flags: opcode.target_flags.get(),
            def_count: opcode.def_count.get(),
            standard: opcode.standard != 0,
            generic: opcode.generic != 0,
            slots: opcode.slots.map(self.slots, |slot| facts::Slot {
                name: Some(self.text(slot.name)).filter(|name| !name.is_empty()),
                kind: slot.kind,
                tied_to: present(slot.tied_to),
                early_clobber: slot.early_clobber != 0,
                optional_def: slot.optional_def != 0,
                predicate: slot.predicate != 0,
                raw_class: present(slot.raw_class),
                classes: slot.classes.map(self.halves, |&class| present(class)),
            }),
            implicit_uses: self.ids(opcode.implicit_uses),
            implicit_defs: self.ids(opcode.implicit_defs),
            availability: present(opcode.availability),
            ..facts::Opcode::default()
        }
    }

    fn register(&self, id: u16, register: &Register) -> facts::Register {
        let unit = |unit: &Unit| (register.first_unit.get().wrapping_add(unit.offset.get()), unit.lanes.get());
        let part = |part: &Part| (part.subreg.get().wrapping_add(1), id.wrapping_add(part.offset.get()));
        facts::Register {
            name: self.text(register.name),
            encoding: register.encoding.get(),
            constant: register.constant != 0,
            has_dwarf_number: register.has_dwarf_number != 0,
            ever_reserved: register.ever_reserved != 0,
            minimal_class: present(register.minimal_class),
            base_class: present(register.base_class),
            units: register.units.map(self.units, unit),
            sub_regs: register.parts.map(self.parts, part),
        }
    }

    fn class(&self, class: &Class) -> facts::Class {
        facts::Class {
            name: self.text(class.llvm_name),
            allocatable: class.allocatable != 0,
            lanes: class.lanes.get(),
            flags: class.flags,
            members: self.ids(class.members),
            subclasses: self.set(class.subclasses),
            types: class.types.map(self.types, |held| facts::ValueType {
                element_bits: held.element_bits.get(),
                lanes: held.lanes.get(),
                scalable: held.scalable != 0,
            }),
            projections: class.projections.map(self.projections, |projection| facts::Projection {
                subreg: projection.subreg.get().wrapping_add(1),
                supporting_subclass: present(projection.supporting_subclass),
                part_class: present(projection.part_class),
                super_classes: self.ids(projection.super_classes),
            }),
        }
    }

    fn variant(&self, variant: &Variant) -> Option<facts::Variant> {
        let [default, generic, triple] = variant.features.of(self.feature_sets) else { return None };
        Some(facts::Variant {
            triple: self.text(variant.triple),
            mode: variant.mode.get(),
            data_layout: self.text(variant.data_layout),
            pointers: variant.pointers.map(self.pointers, |pointer| facts::Pointer {
                address_space: pointer.address_space.get(),
                bits: pointer.bits.get(),
                index_bits: pointer.index_bits.get(),
            }),
            reserved: self.set(variant.reserved),
            default_features: members(default, 0),
            generic_features: members(generic, 0),
            triple_features: members(triple, 0),
        })
    }

    fn availability(&self, row: &Availability) -> Vec<Option<bool>> {
        let (present, absent) = (self.set(row.present), self.set(row.absent));
        let answer = |machine| match (present.contains(&machine), absent.contains(&machine)) {
            (false, false) => None,
            (is_present, _) => Some(is_present),
        };
        (0..self.machines.len() as u16).map(answer).collect()
    }
}
