//! Checks every number that an accessor uses as an index or hands out as an id. Names, bit sets, hash tables and facts
//! need no check: they are read with bounds, and a bad one is just empty.

use zerocopy::little_endian::{U16, U32};

use crate::format::*;

/// The error says what is wrong: "its classes".
type Checked = Result<(), &'static str>;

fn require(what: &'static str, holds: bool) -> Checked {
    if holds { Ok(()) } else { Err(what) }
}

fn each<T>(what: &'static str, records: &[T], holds: impl FnMut(&T) -> bool) -> Checked {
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

impl Tables<'_> {
    pub(crate) fn check(&self) -> Checked {
        let ([target], [_]) = (self.target, self.release) else { return Err("its target") };
        let named = [
            (self.opcode_names, self.opcodes.len()),
            (self.register_names, self.registers.len()),
            (self.class_names, self.classes.len()),
            (self.subreg_names, self.subregs.len()),
            (self.bank_names, self.banks.len()),
            (self.mask_names, self.masks.len()),
            (self.cpu_names, self.cpus.len()),
            (self.feature_names, self.features.len()),
        ];
        each("its names", &named, |(names, count)| names.len() == *count)?;
        let is_opcode = |id: &U32| (id.get() as usize) < self.opcodes.len();
        require("its call frame opcodes", all(target.call_frame, self.words, is_opcode))?;
        let counts = [self.registers.len(), self.classes.len(), self.subregs.len(), self.banks.len()];
        require("its table sizes", counts.iter().all(|&count| count <= ABSENT.into()) && target.unit_count <= 1 << 16)?;
        self.check_opcodes()?;
        self.check_registers(target.unit_count.get())?;
        self.check_classes()?;
        each("its reserved registers", self.register_rules, |rule| {
            rule.registers.members(self.bytes).all(|reg| reg < self.registers.len())
        })?;
        each("its special registers", self.variant_registers, |known| {
            let registers = [known.stack_pointer, known.exception_pointer, known.exception_selector];
            registers.iter().all(|&reg| reg == ABSENT || is_in(reg, self.registers))
        })?;
        self.check_subtargets()
    }

    fn is_optional_class(&self, class: U16) -> bool {
        class == ABSENT || is_in(class, self.classes)
    }

    fn are_in<T>(&self, ids: Span<U16>, table: &[T]) -> bool {
        all(ids, self.halves, |&id| is_in(id, table))
    }

    fn check_opcodes(&self) -> Checked {
        each("its operand classes", self.slots, |slot| {
            self.is_optional_class(slot.raw_class)
                && slot.classes.len() == self.modes.len()
                && all(slot.classes, self.halves, |&class| self.is_optional_class(class))
        })?;
        each("its opcodes", self.opcode_shapes, |shape| {
            let slot_count = shape.slots.len();
            let is_good_slot = |id: &U16| {
                let slot = self.slots.get(usize::from(id.get()));
                slot.is_some_and(|slot| present(slot.tied_to).is_none_or(|to| usize::from(to) < slot_count))
            };
            usize::from(shape.def_count.get()) <= slot_count
                && all(shape.slots, self.halves, is_good_slot)
                && usize::from(shape.implicit_use_count.get()) <= shape.implicit.len()
                && self.are_in(shape.implicit, self.registers)
        })?;
        each("its opcodes", self.opcodes, |opcode| {
            is_in(opcode.shape, self.opcode_shapes) && is_in(opcode.target_flags, self.target_flags)
        })
    }

    /// A shape has up to hundreds of parts and of registers, so only its extreme registers are checked.
    fn check_registers(&self, unit_count: u32) -> Checked {
        #[derive(Clone)]
        struct Extremes {
            first: u16,
            last: u16,
            first_unit: u16,
        }

        require("its registers", !self.registers.is_empty())?;
        let mut extremes = vec![None; self.register_shapes.len()];
        for (id, register) in (0..=u16::MAX).zip(self.registers) {
            let of_shape = extremes.get_mut(usize::from(register.shape.get())).ok_or("its registers")?;
            let of_shape = of_shape.get_or_insert(Extremes { first: id, last: id, first_unit: 0 });
            of_shape.last = id;
            of_shape.first_unit = of_shape.first_unit.max(register.first_unit.get());
        }
        for (shape, extremes) in self.register_shapes.iter().zip(extremes) {
            let Some(Extremes { first, last, first_unit }) = extremes else { continue };
            let is_unit = |unit: &UnitRecord| u32::from(first_unit) + u32::from(unit.offset) < unit_count;
            let is_part = |part: &PartRecord| {
                let highest = usize::from(first.wrapping_add(part.offset.get())) + usize::from(last - first);
                is_in(part.subreg, self.subregs) && highest < self.registers.len()
            };
            require("its register units", all(shape.units, self.units, is_unit))?;
            require("its sub-registers", all(shape.parts, self.parts, is_part))?;
            each("its registers", &[shape.minimal_class, shape.base_class], |&class| self.is_optional_class(class))?;
        }
        Ok(())
    }

    fn check_classes(&self) -> Checked {
        each("its classes", self.register_runs, |run| {
            let first = i64::from(run.first.get());
            let last = first + i64::from(run.step.get()) * (i64::from(run.count.get()) - 1);
            run.count > 0 && [first, last].iter().all(|end| (0..self.registers.len() as i64).contains(end))
        })?;
        // What is taken from the sets of super classes is bounded by these sets.
        each("its subclasses", self.classes, |class| {
            let end = class.subclasses.end();
            end < self.classes.len() + 8 && (self.classes.len()..end).all(|id| !self.contains(class.subclasses, id))
        })?;
        each("its sub-register classes", self.classes, |class| {
            [class.supporting_subclasses, class.part_classes].iter().all(|map| self.are_in(map.values, self.classes))
        })
    }

    fn check_subtargets(&self) -> Checked {
        require("its triples", !self.variants.is_empty() && !self.choices.is_empty())?;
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
