//! Packs opcodes, the facts about them, and intrinsics.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use zerocopy::little_endian::I64;

use super::{Packer, optional};
use crate::format::*;
use crate::{Key, facts};

/// The facts about one opcode.
pub(crate) type FactRow = Vec<(Key, i64)>;

impl Packer<'_> {
    pub(super) fn opcodes(&mut self) {
        let Self { facts, tables } = self;
        for opcode in &facts.opcodes {
            let slot = |slot| {
                let record = pack_slot(slot, facts.modes.len(), tables);
                tables.slots.intern(record)
            };
            let slots: Vec<_> = opcode.slots.iter().map(slot).collect();
            let shape = tables.opcode_shapes.intern(OpcodeShape {
                flags: opcode.flags.into(),
                slots: tables.halves.add(slots),
                implicit: tables.halves.ids(opcode.implicit_uses.iter().chain(&opcode.implicit_defs)),
                implicit_use_count: (opcode.implicit_uses.len() as u16).into(),
                def_count: opcode.def_count.into(),
                standard: opcode.standard.into(),
                generic: opcode.generic.into(),
            });
            let target_flags = tables.target_flags.intern(opcode.target_flags.into());
            tables.opcodes.push(OpcodeRecord { shape, target_flags });
            tables.opcode_names.push(opcode.name.clone());
            tables.opcode_availabilities.push(opcode.availability.map_or(0, |row| u32::from(row) + 1));
        }
    }

    /// Makes a table with a column for each key, and a row for each distinct list of facts.
    pub(super) fn opcode_facts(&mut self, of_opcodes: &[FactRow]) {
        let tables = &mut self.tables;
        let mut rows = FxHashMap::from_iter([(&[][..], 0)]);
        let mut columns = BTreeMap::<Key, Column>::new();
        for facts in of_opcodes {
            let next = rows.len() as u32;
            let row = *rows.entry(facts).or_insert(next);
            if row == next {
                for &(key, value) in facts {
                    columns.entry(key).or_default().set(row as usize, value);
                }
            }
            tables.opcode_fact_rows.push(row);
        }
        for (key, column) in columns {
            let cells = Numbers::encode(&column.cells);
            tables.facts.push(FactRecord {
                key: key.0.into(),
                values: tables.fact_values.add(column.values),
                cells: tables.fact_cells.add(cells.bytes.iter().copied()),
                cell_bits: cells.bits as u8,
            });
        }
    }

    pub(super) fn assembly_forms(&mut self) {
        let Self { facts, tables } = self;
        let mut by_mnemonic = BTreeMap::<&str, Vec<(u32, &str)>>::new();
        for (opcode, form) in &facts.assembly_forms {
            let (mnemonic, layout) = form.split_once(' ').unwrap_or((form, ""));
            by_mnemonic.entry(mnemonic).or_default().push((*opcode, layout));
        }
        let mut layouts = FxHashMap::default();
        for (mnemonic, forms) in by_mnemonic {
            for (opcode, layout) in forms {
                let position = *layouts.entry(layout).or_insert_with(|| {
                    tables.layout_names.push(layout.to_owned());
                    tables.layout_names.len() as u32 - 1
                });
                tables.form_opcodes.push(opcode);
                tables.form_layouts.push(position);
            }
            tables.mnemonic_names.push(mnemonic.to_owned());
            tables.mnemonics.push(tables.form_opcodes.len() as u32);
        }
    }

    pub(super) fn intrinsics(&mut self) {
        for intrinsic in &self.facts.intrinsics {
            let bits = [
                (intrinsic.overloaded, IntrinsicBits::OVERLOADED),
                (intrinsic.convergent, IntrinsicBits::CONVERGENT),
                (intrinsic.accesses_memory, IntrinsicBits::ACCESSES_MEMORY),
            ];
            self.tables.intrinsics.push(bits.iter().filter(|(is_set, _)| *is_set).map(|(_, bit)| bit).sum());
            self.tables.intrinsic_names.push(intrinsic.name.clone());
        }
    }
}

/// A [`FactRecord`] that is being filled.
#[derive(Default)]
struct Column {
    values: Vec<I64>,
    cell_of_value: FxHashMap<i64, u32>,
    cells: Vec<u32>,
}

impl Column {
    /// Rows come in ascending order.
    fn set(&mut self, row: usize, value: i64) {
        let cell = *self.cell_of_value.entry(value).or_insert_with(|| {
            self.values.push(value.into());
            self.values.len() as u32
        });
        self.cells.resize(row, 0);
        self.cells.push(cell);
    }
}

fn pack_slot(slot: &facts::Slot, mode_count: usize, tables: &mut OwnedTables) -> SlotRecord {
    let name = slot.name.as_deref().unwrap_or_default();
    let classes = match slot.classes[..] {
        [] => tables.halves.add(std::iter::repeat_n(optional(None), mode_count)),
        [class] => tables.halves.add(std::iter::repeat_n(optional(class), mode_count)),
        _ => tables.halves.add(slot.classes.iter().copied().map(optional)),
    };
    SlotRecord {
        name: tables.bytes.text(name),
        key: Key::new(name).0.into(),
        classes,
        raw_class: optional(slot.raw_class),
        tied_to: optional(slot.tied_to),
        kind: slot.kind,
        early_clobber: slot.early_clobber.into(),
        optional_def: slot.optional_def.into(),
        predicate: slot.predicate.into(),
    }
}
