//! What each instruction reads from the cells, and writes to them.
//!
//! - A write destroys the rest of the register units that it touches, and with `undef` the rest of its register.
//! - A call destroys the physical registers that its mask does not keep, other than reserved ones.
//! - An implicit definition around an explicit one is only a mark for liveness. It makes no value.
//! - The members of a bundle run one after the other.

use isa::{OpcodeFlags, Reg, SubRegIdx};
use mir::body::{Referent, RegisterFlags};
use model::{Input, Instr, Operand, StackObject};

use super::{Lowering, Phi};
use crate::cells::{Cell, Place};
use crate::roles::{Role, Spill, accesses, is_mark};
use crate::values::{Node, ValueId};

impl<'f> Lowering<'_, 'f> {
    pub(super) fn run_phi(&mut self, instr: Instr<'f>) {
        let [result, pairs @ ..] = instr.operands() else { return };
        let Some(place) = self.cells.of_operand(result) else { return };
        let defined = pairs.chunks_exact(2).filter(|pair| !pair[0].has(RegisterFlags::UNDEF));
        let inputs = defined.filter_map(|it| Some((it[1].block()?, self.cells.of_operand(&it[0])?.cells().collect())));
        let mut phi = Phi { block: self.block, results: Vec::new(), inputs: inputs.collect() };
        for cell in place.cells() {
            let merge = self.add(Node::Undefined(None));
            self.write(cell, merge);
            phi.results.push(merge);
        }
        self.phis.push(phi);
    }

    pub(super) fn run_move(&mut self, instr: Instr<'f>) {
        let (isa, operands) = (self.function.isa, instr.operands());
        let (spill, disguised) = (self.stack.spill(instr), self.function.backend.behaviour.copied(instr));
        let mut transfers = spill.as_ref().map(|spill| self.read_spill(instr, spill)).unwrap_or_default();
        let pieces = pieces(instr).into_iter().map(|(index, part)| (Input::Operand(index), part));
        for (source, part) in pieces.chain(disguised.map(|source| (source, None))) {
            let values = self.read_source(instr, source);
            let target = operands.first().filter(|it| it.is_def() && !it.reg().is_some_and(|reg| isa.is_constant(reg)));
            if let Some(target) = target.and_then(|result| self.cells.of_part(result, part.or(result.subreg))) {
                transfers.extend(target.cells().zip(values));
            }
        }
        self.read_unnamed(instr, Role::Move);
        let lost = self.add(Node::Undefined(Some(instr.id())));
        if let Some(spill) = spill.filter(|spill| !spill.is_reload) {
            self.cells.of_slot(spill.slot).cells().for_each(|cell| self.write(cell, lost));
        }
        // The implicit definitions of a copy write nothing, as in `%0 = COPY $exec, implicit-def $exec`.
        for operand in operands.iter().filter(|it| it.is_def() && (!it.is_implicit() || is_mark(instr, it))) {
            self.destroy(instr, operand, lost);
        }
        for (cell, source) in transfers {
            let copy = self.add(Node::Copy { instr: instr.id(), source });
            self.write(cell, copy);
        }
    }

    /// Gives each cell that a spill or a reload writes, with its new content.
    fn read_spill(&mut self, instr: Instr<'f>, spill: &Spill<'f>) -> Vec<(Cell, ValueId)> {
        let (function, slot) = (self.function, self.cells.of_slot(spill.slot));
        let operands = spill.data.iter().map(|&index| &instr.operands()[index]);
        let classes = operands.clone().filter_map(|operand| function.class_of(operand));
        let register_bits: u64 = classes.map(|class| u64::from(function.subtarget.class_bits(class))).sum();
        let moved = instr.memory().first().and_then(|memory| memory.ty).filter(|ty| !ty.scalable);
        let room = spill.slot.is_on_default_stack().then(|| spill.slot.size.saturating_mul(8));
        let narrower = moved.map(|ty| function.bits(ty)).or(room).filter(|&bits| bits < register_bits);
        let width = narrower.map_or(usize::MAX, |bits| self.cells.covering(bits));
        if !spill.is_reload {
            let values: Vec<_> =
                spill.data.iter().flat_map(|&index| self.read_source(instr, Input::Operand(index))).collect();
            return slot.cells().zip(values).take(width).collect();
        }
        let named = instr.operands().iter().position(Operand::is_frame_index).unwrap_or_default();
        let values = self.read(Input::Operand(named), &slot, false);
        let targets: Vec<Place> = operands.filter_map(|operand| self.cells.of_operand(operand)).collect();
        targets.iter().flat_map(Place::cells).zip(values.of(&self.graph.lists).iter().copied()).take(width).collect()
    }

    pub(super) fn run_work(&mut self, instr: Instr<'f>, role: Role) {
        let (operands, (loads, stores)) = (instr.operands(), accesses(instr));
        // A store that fills a slot does not depend on what it held.
        let fills = |slot: &StackObject| {
            let bytes = instr.memory().first().and_then(|memory| memory.ty).map(|ty| instr.function.bits(ty) / 8);
            stores && !loads && bytes.is_some_and(|bytes| bytes >= slot.size)
        };
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| !operand.is_def()) {
            let slot = self.stack.objects.slot_named_by(operand).filter(|slot| !fills(slot));
            if let Some(place) = slot.map(|slot| self.cells.of_slot(slot)).or_else(|| self.cells.of_operand(operand)) {
                self.read(Input::Operand(index), &place, operand.has(RegisterFlags::UNDEF));
            }
        }
        self.read_unnamed(instr, role);

        let lost = self.add(Node::Undefined(Some(instr.id())));
        for mask in operands.iter().filter(|operand| operand.is_mask()) {
            let known = self.clobbered.entry(&self.function.text[mask.syntax.span]);
            let clobbered = known.or_insert_with(|| self.cells.clobbered(mask).into()).clone();
            clobbered.iter().for_each(|&cell| self.write(cell, lost));
        }
        operands.iter().filter(|operand| operand.is_def()).for_each(|operand| self.destroy(instr, operand, lost));
        // Backwards, so that of two definitions that overlap the first counts. An allocator adds its own at the end.
        for (index, operand) in operands.iter().enumerate().rev() {
            let place = match self.stack.objects.slot_named_by(operand) {
                Some(slot) if stores => Some(self.cells.of_slot(slot)),
                _ if !operand.is_def() || is_mark(instr, operand) => None,
                _ => self.written(operand),
            };
            for (position, cell) in place.iter().flat_map(Place::cells).enumerate() {
                let result = self.add(Node::Result { instr: instr.id(), operand: index as u32, cell: position as u32 });
                self.write(cell, result);
            }
        }
    }

    /// `None` for a register such as `$xzr`, which no write changes.
    fn written(&mut self, operand: &Operand) -> Option<Place> {
        let is_constant = operand.reg().is_some_and(|reg| self.function.isa.is_constant(reg));
        self.cells.of_operand(operand).filter(|_| !is_constant)
    }

    /// Clears what a definition does not keep, ahead of its write.
    fn destroy(&mut self, instr: Instr<'f>, operand: &Operand, lost: ValueId) {
        let Some(mut place) = self.written(operand) else { return };
        if operand.has(RegisterFlags::UNDEF) && operand.vreg().is_some() {
            place = self.cells.of_part(operand, None).unwrap_or(place);
        }
        // A mark spoils only what the instruction does not also read through an implicit operand.
        let mut kept = Vec::new();
        if is_mark(instr, operand) {
            let reads = instr.operands().iter().filter(|other| other.is_use() && other.is_implicit());
            reads.for_each(|other| kept.extend(self.cells.of_operand(other).iter().flat_map(Place::cells)));
            kept.sort_unstable();
        }
        place.spoiled().filter(|cell| kept.binary_search(cell).is_err()).for_each(|cell| self.write(cell, lost));
    }

    /// The registers that an instruction depends on, though none of its operands names them.
    pub(super) fn unnamed_reads(&self, instr: Instr<'f>, role: Role) -> Vec<Reg> {
        let (function, opcode) = (self.function, instr.opcode());
        match role {
            Role::Move => function.backend.behaviour.execution_mask(instr).into_iter().collect(),
            // A directive for the unwinder speaks of the registers as they are at that point.
            Role::Pinned if self.is_allocated => {
                let references = instr.syntax().references.of(&function.syntax.body.references).iter();
                let described = references.filter(|reference| matches!(reference.to, Referent::DwarfRegister));
                described.filter_map(|name| function.isa.reg_named(&function.text[name.span.skip(1)])).collect()
            }
            Role::Barrier if function.backend.behaviour.ends_program(instr) => Vec::new(),
            Role::Barrier if opcode.is(OpcodeFlags::RETURN) => self.observed.at_returns.clone(),
            Role::Barrier if opcode.is(OpcodeFlags::CALL) => self.observed.at_calls.clone(),
            _ => Vec::new(),
        }
    }

    fn read_unnamed(&mut self, instr: Instr<'f>, role: Role) {
        for reg in self.unnamed_reads(instr, role) {
            let place = self.cells.of_reg(reg);
            self.read(Input::Unnamed(reg), &place, false);
        }
    }

    /// For a move, which llc deletes if its source is `undef`.
    fn read_source(&mut self, instr: Instr<'f>, source: Input) -> Vec<ValueId> {
        let index = match source {
            Input::Operand(index) => index,
            Input::Unnamed(reg) => {
                let place = self.cells.of_reg(reg);
                return self.read(source, &place, false).of(&self.graph.lists).to_vec();
            }
        };
        let Some(operand) = instr.operand(index) else { return Vec::new() };
        let Some(place) = self.cells.of_operand(operand) else { return Vec::new() };
        if operand.has(RegisterFlags::UNDEF) {
            return vec![self.add(Node::Undefined(Some(instr.id()))); place.cells().len()];
        }
        self.read(Input::Operand(index), &place, false).of(&self.graph.lists).to_vec()
    }
}

/// Each source operand of one of the standard moves, and the part of the result that it becomes.
fn pieces(instr: Instr) -> Vec<(usize, Option<SubRegIdx>)> {
    let (isa, operands) = (instr.function.isa, instr.operands());
    let part = |index: usize| isa.subreg_numbered(operands.get(index)?.immediate()?);
    match instr.name() {
        "REG_SEQUENCE" => (1..operands.len()).step_by(2).map(|index| (index, part(index + 1))).collect(),
        "INSERT_SUBREG" => vec![(1, None), (2, part(3))],
        // Older releases have an immediate before the source.
        "SUBREG_TO_REG" => {
            let source = if operands.get(1).is_some_and(Operand::is_register) { 1 } else { 2 };
            vec![(source, part(source + 1))]
        }
        "COPY" | "KILL" => vec![(1, None)],
        _ => Vec::new(),
    }
}
