//! Lifts the CFG: phis become copies, and a block ends wherever control can leave it.

use isa::OpcodeFlags;
use mir::body::{BlockFlags, IrName, RegisterFlags};
use mir::yaml::Node;
use model::{Block as MachineBlock, BlockId as MachineBlockId, Instr, Operand, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dispatch::Lifted;
use super::instruction::Transfer;
use super::places::Owner;
use super::symbols::{block_address, jump_table_code};
use super::{Context, calls};
use crate::key;
use crate::program::{Block, BlockId, Effect, Exit, Kind, Symbol, Target, Value};

pub(super) fn lift<'c>(context: &'c Context<'c>) {
    let function = context.function;
    // Each machine block starts the block of its own number.
    context.emitter.program.borrow_mut().blocks.extend(function.blocks().map(|block| empty(block.id())));
    let mut phi_inputs = FxHashMap::<_, Vec<_>>::default();
    for phi in function.instructions_with(model::Traits::PHI) {
        for (index, operand) in phi.operands().iter().enumerate().skip(2) {
            if let Some(from) = operand.block() {
                phi_inputs.entry((from, phi.block().id())).or_default().push((phi, index - 1));
            }
        }
    }
    let shared = Shared { phi_inputs, local_vectors: local_vectors(context), jump_tables: jump_tables(context) };
    for block in function.blocks() {
        let start = context.emitter.program.borrow().nodes.len() as Value;
        let current = block.id().index() as BlockId;
        BlockLifter { context, shared: &shared, block, current, start, has_sent_vectors: false }.lift();
    }
}

struct Shared<'c> {
    /// For each edge, the phis at its end with their operands for it.
    phi_inputs: FxHashMap<(MachineBlockId, MachineBlockId), Vec<(Instr<'c>, usize)>>,
    local_vectors: FxHashMap<MachineBlockId, Vec<VReg>>,
    jump_tables: Vec<(u32, Vec<MachineBlockId>)>,
}

struct BlockLifter<'b, 'c> {
    context: &'c Context<'c>,
    shared: &'b Shared<'c>,
    block: MachineBlock<'c>,
    /// The block that nodes are being added to, and its first node.
    current: BlockId,
    start: Value,
    has_sent_vectors: bool,
}

impl<'c> BlockLifter<'_, 'c> {
    fn lift(mut self) {
        let (context, block) = (self.context, self.block);
        let hoisted = self.enter();
        let instrs: Vec<Instr> = block.instructions().filter(|instr| !instr.is_phi() && !instr.is_debug()).collect();
        let instrs = if let Some(wave) = context.target.wave { (wave.in_order_of_effect)(instrs) } else { instrs };
        let throwing = self.throwing_calls(&instrs);
        let (mut at, mut fixed_until) = (0, 0);
        while let Some(&instr) = instrs.get(at) {
            let ends_code = context.target.wave.is_some_and(|wave| (wave.ends_code)(instr));
            if instr.is(OpcodeFlags::TERMINATOR) || ends_code {
                self.send_vectors_to_phis();
            }
            if let Some(count) = (context.target.governs)(instr) {
                fixed_until = fixed_until.max(at + 1 + count);
            }
            // The members of a packet read together, and a delay slot is filled before its branch takes effect.
            let members = instrs[at + 1..].iter().take_while(|member| member.is_in_bundle()).count();
            let is_together =
                !instr.is_in_bundle() && (context.target.has_packets || instr.opcode().is(OpcodeFlags::DELAY_SLOT));
            let group = &instrs[at..=at + if is_together { members } else { 0 }];
            let lifted = match group {
                _ if hoisted.contains(&instr.id()) => Lifted::default(),
                [_] => {
                    self.check_bundled_reads(instr);
                    context.instruction(instr, at < fixed_until)
                }
                [branch, slots @ ..] if !context.target.has_packets => self.delayed(*branch, slots),
                _ => self.packet(group),
            };
            at += group.len();
            context.commit(lifted.writes);
            self.leave_by_side_exits(group);
            if group.iter().any(|instr| throwing.contains(&instr.id())) {
                self.leave_by_exception(instr);
            }
            match lifted.transfer {
                None => {}
                Some(Transfer::Branch(condition, target)) => self.branch(condition, target),
                Some(transfer) => return self.end(transfer, instr, &instrs[at..]),
            }
        }
        self.send_vectors_to_phis();
        match block
            .next()
            .filter(|&next| block.has_successor(next) && !next.syntax().flags.contains(BlockFlags::LANDING_PAD))
        {
            Some(next) => {
                self.send_to_phis(next.id(), false);
                self.close(Exit::Jump(next.id().index() as BlockId));
            }
            None => {
                // Code runs on into the next block, whatever the CFG says.
                let is_lost = block.successors().any(|it| !it.is_entered_abnormally());
                match block.next() {
                    Some(next) if is_lost => {
                        self.context.emitter.emit(Kind::LeaveCfg, 0);
                        self.close(Exit::Jump(next.id().index() as BlockId));
                    }
                    _ => {
                        if let Some(&last) = instrs.last()
                            && !context.interface.left_at_end.is_empty()
                        {
                            context.require(last, |lifter| lifter.leave_registers());
                        }
                        self.close(Exit::Stop);
                    }
                }
            }
        }
    }

    /// What happens before the first instruction. It gives the instructions that this has done the work of.
    fn enter(&mut self) -> FxHashSet<model::InstrId> {
        let (context, block) = (self.context, self.block);
        let emitter = &context.emitter;
        emitter.instr.set(None);
        for &vreg in self.shared.local_vectors.get(&block.id()).into_iter().flatten() {
            let place = context.places.of_virtual(emitter, Owner::Virtual(vreg), None);
            for &slice in place.iter().flat_map(|place| &place.slices) {
                emitter.emit(Kind::Set { slice, value: emitter.undefined(slice.bits).value, lanes: None }, 0);
            }
        }
        if block.syntax().flags.contains(BlockFlags::LANDING_PAD)
            && let Some(first) = block.instructions().next().or(context.function.instructions().next())
        {
            if context.function.subtarget.exception_registers().next().is_none() {
                context.give_up(first, "starts a landing pad, and the registers that those receive are not known");
            }
            context.commit(context.require(first, |lifter| lifter.catch_exception()).writes);
        }
        // The lanes that join here take part in the phis of vector registers.
        self.receive_in_phis(false);
        let mut hoisted = FxHashSet::default();
        for instr in block.instructions() {
            let Some(join) = context.target.wave.and_then(|wave| (wave.joins_lanes)(instr)) else { continue };
            let source = join.source.map_or(instr, |copy| context.function.instr(copy));
            context.commit(context.require(source, join.lift).writes);
            hoisted.extend(join.is_all_of_it.then(|| instr.id()));
        }
        self.receive_in_phis(true);
        hoisted
    }

    fn receive_in_phis(&self, is_vector: bool) {
        for phi in self.block.instructions().filter(|instr| instr.is_phi()) {
            let receive = |lifter: &super::Lifter| {
                if lifter.is_vector_register(0) == is_vector { lifter.receive_in_phi() } else { Some(()) }
            };
            self.context.commit(self.context.require(phi, receive).writes);
        }
    }

    fn send_to_phis(&self, successor: MachineBlockId, is_vector: bool) {
        for &(phi, input) in self.shared.phi_inputs.get(&(self.block.id(), successor)).into_iter().flatten() {
            let send = |lifter: &super::Lifter| {
                if lifter.is_vector_register(0) == is_vector { lifter.send_to_phi(input) } else { Some(()) }
            };
            self.context.commit(self.context.require(phi, send).writes);
        }
    }

    /// The lanes that are active in the block send their values, whichever way the terminators then take them.
    fn send_vectors_to_phis(&mut self) {
        if self.context.target.wave.is_some() && !std::mem::replace(&mut self.has_sent_vectors, true) {
            for successor in self.block.successors() {
                self.send_to_phis(successor.id(), true);
            }
        }
    }

    /// Without `internal`, LLVM takes a read to see the register as it was before the bundle.
    fn check_bundled_reads(&self, instr: Instr<'c>) {
        if !instr.is_in_bundle() {
            return;
        }
        let earlier = instr.preceding().take_while(|member| member.is_in_bundle()).take(64);
        let written: Vec<&Operand> =
            earlier.flat_map(Instr::operands).filter(|it| it.is_def() && !it.is_implicit()).collect();
        let is_unclear = |read: &Operand| {
            read.is_use()
                && !read.is_implicit()
                && read.reads()
                && written.iter().any(|it| it.value == read.value && it.subreg == read.subreg)
        };
        if self.has_head(instr) && instr.operands().iter().any(is_unclear) {
            self.context.give_up(instr, "reads what its own bundle writes, and has no `internal` flag");
        }
    }

    fn has_head(&self, member: Instr) -> bool {
        member.preceding().take(65).find(|it| !it.is_in_bundle()).is_some_and(|head| head.name() == "BUNDLE")
    }

    fn delayed(&self, branch: Instr<'c>, slots: &[Instr<'c>]) -> Lifted {
        let (context, isa) = (self.context, branch.function.isa);
        let explicit = branch.operands().iter().take(branch.opcode().slot_count());
        let decided_by: Vec<_> = explicit.filter(|it| it.is_use()).filter_map(Operand::reg).collect();
        // A branch reads its operands before its delay slot runs, while a callee or the caller sees what the slot does.
        let is_early = !branch.opcode().is(OpcodeFlags::CALL | OpcodeFlags::RETURN);
        let name = branch.name();
        let is_likely = isa.name() == "Mips" && name.starts_with('B') && name.ends_with('L') && !name.ends_with("AL");
        if is_likely || (isa.name() == "Sparc" && name != "BA" && (name.ends_with('A') || name.ends_with("ANT"))) {
            context.give_up(branch, "runs its delay slot only if it is taken");
        }
        let links: Vec<_> = branch.opcode().implicit_defs().filter(|_| branch.opcode().is(OpcodeFlags::CALL)).collect();
        let early = is_early.then(|| context.instruction(branch, false));
        for &slot in slots {
            let mut written = slot.operands().iter().filter(|it| it.is_def()).filter_map(Operand::reg);
            if !is_early && written.any(|reg| decided_by.iter().any(|&other| isa.overlap(reg, other))) {
                context.give_up(slot, "writes the target of the jump whose delay slot it fills");
            }
            let mut named = slot.operands().iter().filter(|it| it.is_use()).filter_map(Operand::reg);
            if named.any(|reg| !context.is_ambient(reg) && links.iter().any(|&link| isa.overlap(reg, link))) {
                context.give_up(slot, "reads what the call whose delay slot it fills has written");
            }
            context.commit(context.instruction(slot, false).writes);
        }
        early.unwrap_or_else(|| context.instruction(branch, false))
    }

    fn packet(&self, members: &[Instr<'c>]) -> Lifted {
        let context = self.context;
        let mut packet = Lifted::default();
        let leaves = |instr: &&Instr| instr.opcode().is(OpcodeFlags::CALL | OpcodeFlags::RETURN);
        let takes_new_values = |instr: &Instr| instr.operands().iter().any(|it| it.has(RegisterFlags::INTERNAL));
        for member in members.iter().filter(|it| !leaves(it)).chain(members.iter().filter(leaves)) {
            // Some operands of such a member are old and some new, which only its opcode tells apart.
            if takes_new_values(member) && !leaves(&member) {
                context.give_up(*member, "reads a result of its own packet");
            }
            if leaves(&member) {
                context.commit(std::mem::take(&mut packet.writes));
            }
            let lifted = context.instruction(*member, false);
            packet.writes.extend(lifted.writes);
            if lifted.transfer.is_some() && std::mem::replace(&mut packet.transfer, lifted.transfer).is_some() {
                context.give_up(*member, "is the second branch of its packet");
            }
        }
        packet
    }

    /// The calls whose exceptions the block's landing pad catches.
    fn throwing_calls(&self, instrs: &[Instr]) -> FxHashSet<model::InstrId> {
        if !self.block.successors().any(|it| it.syntax().flags.contains(BlockFlags::LANDING_PAD)) {
            return FxHashSet::default();
        }
        let is_label = |instr: &Instr| instr.name() == "EH_LABEL";
        let may_throw = |instr: &&Instr| instr.opcode().is(OpcodeFlags::CALL) || instr.is_inline_asm();
        let labelled = instrs
            .iter()
            .position(is_label)
            .zip(instrs.iter().rposition(is_label))
            .map_or(&[][..], |(first, last)| &instrs[first..last]);
        let last = || instrs.iter().rfind(may_throw).or(instrs.last());
        let calls: Vec<_> = labelled.iter().filter(may_throw).collect();
        if calls.is_empty() {
            last().into_iter().map(|it| it.id()).collect()
        } else {
            calls.iter().map(|it| it.id()).collect()
        }
    }

    fn leave_by_exception(&mut self, call: Instr<'c>) {
        let pads = self.block.successors().filter(|it| it.syntax().flags.contains(BlockFlags::LANDING_PAD));
        for (position, pad) in pads.enumerate() {
            let mut condition = 0;
            self.context.require(call, |lifter| {
                let throws = lifter.call_of(calls::plain(key(("throws", position)), Effect::Barrier), &[]);
                condition = lifter.output(throws, 0, 1).value;
                Some(())
            });
            self.branch(condition, pad.id());
        }
    }

    fn leave_by_side_exits(&mut self, group: &[Instr<'c>]) {
        let (context, instr) = (self.context, group[0]);
        let exits = context.side_exits.take();
        // Each condition has to outlast the blocks that the earlier ones end.
        let saved: Vec<_> = exits.iter().map(|&(condition, _)| self.save(condition)).collect();

        for ((_, target), slice) in exits.into_iter().zip(saved) {
            if !self.block.has_successor(context.function.block(target)) {
                context.give_up(instr, "names a block that is not a successor");
            }
            self.branch(context.emitter.emit(Kind::Get { slice, operand: None }, 1).value, target);
        }
        if let Some(condition) = context.conditional_return.take() {
            let (taken, otherwise) = (self.add_block(), self.add_block());
            self.close(Exit::Branch { condition, taken, otherwise });
            self.current = taken;
            context.is_taking_return.set(true);
            for &instr in group.iter().filter(|instr| instr.opcode().is(OpcodeFlags::RETURN)) {
                context.instruction(instr, false);
            }
            context.is_taking_return.set(false);
            self.close(Exit::Stop);
            self.current = otherwise;
        }
    }

    fn save(&self, condition: Value) -> crate::program::Slice {
        let emitter = &self.context.emitter;
        let variable = emitter.program.borrow().variables.len() as u32;
        emitter.program.borrow_mut().variables.push(crate::program::Variable {
            bits: 1,
            register: None,
            is_per_lane: false,
        });
        let slice = crate::program::Slice { variable, offset: 0, bits: 1 };
        emitter.emit(Kind::Set { slice, value: condition, lanes: None }, 0);
        slice
    }

    fn branch(&mut self, condition: Value, target: MachineBlockId) {
        self.send_to_phis(target, false);
        let otherwise = self.add_block();
        self.close(Exit::Branch { condition, taken: target.index() as BlockId, otherwise });
        self.current = otherwise;
    }

    fn end(&mut self, transfer: Transfer, instr: Instr<'c>, rest: &[Instr<'c>]) {
        // In final code that is not bundled, what follows may be in a delay slot.
        if let Some(&next) = rest.iter().find(|next| !next.opcode().is(OpcodeFlags::META | OpcodeFlags::TERMINATOR)) {
            self.context.give_up(next, "comes after a terminator");
        }
        let exit = match transfer {
            Transfer::Jump(target) | Transfer::Branch(_, target) => {
                self.send_to_phis(target, false);
                Exit::Jump(target.index() as BlockId)
            }
            Transfer::Indirect(address) => {
                for successor in self.block.successors() {
                    self.send_to_phis(successor.id(), false);
                }
                Exit::Indirect { address, targets: self.indirect_targets(instr) }
            }
            Transfer::Stop => Exit::Stop,
        };
        self.close(exit);
    }

    fn indirect_targets(&self, jump: Instr) -> Vec<Target> {
        let (block, function) = (self.block, self.context.function);
        let mut targets = Vec::new();
        for (number, entries) in &self.shared.jump_tables {
            if entries.iter().all(|&entry| block.has_successor(function.block(entry))) {
                let symbol = jump_table_code(*number);
                let target = |(entry, to): (u32, &MachineBlockId)| Target {
                    symbol,
                    offset: entry * 4,
                    block: to.index() as BlockId,
                };
                targets.extend((0..).zip(entries).map(target));
            }
        }
        let listed: FxHashSet<BlockId> = targets.iter().map(|target| target.block).collect();
        for successor in block.successors() {
            let index = successor.id().index() as BlockId;
            let name = match successor.syntax().address_taken_ir_block {
                Some(IrName::Named(name)) => Some(function.text[name].to_owned()),
                Some(IrName::Slot(slot)) => Some(slot.to_string()),
                None => None,
            };
            match name {
                Some(name) => targets.push(Target { symbol: block_address(&name), offset: 0, block: index }),
                None if listed.contains(&index) || successor.is_entered_abnormally() || self.context.is_literal => {}
                None if targets.is_empty() => self.context.give_up(jump, "may go to a block that nothing names"),
                None => {}
            }
        }
        let symbols = &mut self.context.emitter.program.borrow_mut().symbols;
        symbols.extend(targets.iter().map(|target| (target.symbol, Symbol::Code)));
        targets
    }

    fn add_block(&self) -> BlockId {
        let blocks = &mut self.context.emitter.program.borrow_mut().blocks;
        blocks.push(empty(self.block.id()));
        blocks.len() as BlockId - 1
    }

    fn close(&mut self, exit: Exit) {
        let mut program = self.context.emitter.program.borrow_mut();
        let end = program.nodes.len() as Value;
        let block = &mut program.blocks[self.current as usize];
        (block.nodes, block.exit) = (std::mem::replace(&mut self.start, end)..end, exit);
    }
}

fn empty(source: MachineBlockId) -> Block {
    Block { code: Vec::new(), exit: Exit::Stop, source, nodes: 0..0, live: None }
}

fn jump_tables(context: &Context) -> Vec<(u32, Vec<MachineBlockId>)> {
    let function = context.function;
    let block = |entry: Node| {
        let number = entry.string()?.trim().strip_prefix("%bb.")?.split('.').next()?.parse().ok()?;
        Some(function.block_numbered(number)?.id())
    };
    let table = |table: Node| {
        let entries = table.list("blocks").map(block).collect::<Option<Vec<_>>>()?;
        Some((u32::try_from(table.get("id")?.integer()?).ok()?, entries))
    };
    function.header.get("jumpTable").into_iter().flat_map(|tables| tables.list("entries")).filter_map(table).collect()
}

/// A write to a vector register keeps the inactive lanes, so it would seem to be live around every loop. These are the
/// registers, by block, that only one block mentions and that it defines first.
fn local_vectors(context: &Context) -> FxHashMap<MachineBlockId, Vec<VReg>> {
    let (function, mut local) = (context.function, FxHashMap::<_, Vec<_>>::default());
    if context.target.wave.is_none() {
        return local;
    }
    #[derive(Clone, Copy, PartialEq)]
    enum Extent {
        Unseen,
        Within(MachineBlockId),
        Wider,
    }
    let mut extents = vec![Extent::Unseen; function.vregs().len()];
    for instr in function.instructions().filter(|instr| !instr.is_debug()) {
        let operands = instr.operands().iter().enumerate();
        for (index, operand) in
            operands.clone().filter(|(_, it)| it.is_use()).chain(operands.filter(|(_, it)| it.is_def()))
        {
            let Some(vreg) = operand.vreg().filter(|_| operand.is_def() || operand.reads()) else { continue };
            let from = instr.operand(index + 1).and_then(Operand::block).filter(|_| instr.is_phi() && operand.is_use());
            let (block, extent) = (from.unwrap_or(instr.block().id()), &mut extents[vreg.index()]);
            *extent = match *extent {
                Extent::Unseen if !operand.reads() => Extent::Within(block),
                Extent::Within(own) if own == block => *extent,
                _ => Extent::Wider,
            };
        }
    }
    for (vreg, extent) in function.vregs().zip(extents) {
        if let Extent::Within(block) = extent {
            local.entry(block).or_default().push(vreg);
        }
    }
    local
}
