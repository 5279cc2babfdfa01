//! Drops the nodes that nothing depends on. Most instructions set flags that no one reads.

use fixedbitset::FixedBitSet;

use crate::program::{Block, BlockId, Effect, Exit, Kind, Program, Value, VariableId};

/// Blocks times global variables. Beyond it every global counts as live everywhere.
const MAX_LIVE_BITS: usize = 1 << 28;

/// Fills in each block's code and live variables, and the program's globals.
pub(super) fn prune(program: &mut Program, stack_pointer: Option<VariableId>) {
    program.globals = globals(program);
    let mut index_of = vec![None; program.variables.len()];
    for (index, &variable) in program.globals.iter().enumerate() {
        index_of[variable as usize] = Some(index);
    }
    let mut pass = Backward {
        index_of,
        stack_pointer,
        reach: 0,
        is_needed: FixedBitSet::with_capacity(program.nodes.len()),
        local: FixedBitSet::with_capacity(program.variables.len()),
    };
    let (count, width) = (program.blocks.len(), program.globals.len());
    if count.saturating_mul(width) > MAX_LIVE_BITS {
        let mut live = FixedBitSet::with_capacity(width);
        live.insert_range(..);
        for block in &program.blocks {
            for global in pass.run(program, block, &mut live) {
                live.insert(global);
            }
        }
    } else {
        for (block, live) in solve(program, &mut pass).into_iter().enumerate() {
            program.blocks[block].live = Some(live);
        }
    }
    for block in &mut program.blocks {
        block.code = block.nodes.clone().filter(|&value| pass.is_needed[value as usize]).collect();
    }
    program.reach = pass.reach;
    skip_empty_blocks(program);
}

fn solve(program: &Program, pass: &mut Backward) -> Vec<FixedBitSet> {
    let count = program.blocks.len();
    let mut predecessors = vec![Vec::new(); count];
    for (index, block) in program.blocks.iter().enumerate() {
        for successor in block.exit.successors() {
            predecessors[successor as usize].push(index);
        }
    }
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(program.blocks[index].nodes.start));
    let mut live_in = vec![FixedBitSet::with_capacity(program.globals.len()); count];
    let mut is_stale = FixedBitSet::with_capacity(count);
    is_stale.insert_range(..);
    // The sweeps take turns in direction, as blocks need not be laid out in the order in which they run.
    while !is_stale.is_clear() {
        for &index in &order {
            if !is_stale.contains(index) {
                continue;
            }
            is_stale.remove(index);
            let block = &program.blocks[index];
            let mut live = FixedBitSet::with_capacity(program.globals.len());
            for successor in block.exit.successors() {
                live.union_with(&live_in[successor as usize]);
            }
            pass.run(program, block, &mut live);
            if live != live_in[index] {
                live_in[index] = live;
                is_stale.extend(predecessors[index].iter().copied());
            }
        }
        order.reverse();
    }
    live_in
}

struct Backward {
    /// The position of each variable among the globals.
    index_of: Vec<Option<usize>>,
    is_needed: FixedBitSet,
    reach: u32,
    /// Each write of it matters, as it says which bytes a signal leaves alone.
    stack_pointer: Option<VariableId>,
    /// The other variables that are live. It is empty between blocks.
    local: FixedBitSet,
}

impl Backward {
    /// Turns the globals that are live after `block` into those before it. It gives the ones that it removed.
    fn run(&mut self, program: &Program, block: &Block, live: &mut FixedBitSet) -> Vec<usize> {
        let (mut removed, mut read) = (Vec::new(), Vec::new());
        if let Some(selector) = block.exit.selector() {
            self.need(selector, block.nodes.end);
        }
        for value in block.nodes.clone().rev() {
            let node = program.node(value);
            if let Kind::Set { slice, lanes, .. } = node.kind {
                let global = self.index_of[slice.variable as usize];
                let (set, index) =
                    global.map_or((&mut self.local, slice.variable as usize), |index| (&mut *live, index));
                if !set.contains(index) && self.stack_pointer != Some(slice.variable) {
                    continue;
                }
                if lanes.is_none() && slice.bits == program.variables[slice.variable as usize].bits {
                    set.remove(index);
                    removed.extend(global);
                }
            } else if !self.is_needed[value as usize] && !has_effect(program, value) {
                continue;
            }
            self.is_needed.insert(value as usize);
            program.for_each_input(value, |input| self.need(input, value));
            if let Kind::Get { slice, .. } = node.kind {
                match self.index_of[slice.variable as usize] {
                    Some(index) => live.insert(index),
                    None => {
                        self.local.insert(slice.variable as usize);
                        read.push(slice.variable);
                    }
                }
            }
        }
        for variable in read {
            self.local.remove(variable as usize);
        }
        removed
    }

    fn need(&mut self, value: Value, user: Value) {
        self.is_needed.insert(value as usize);
        self.reach = self.reach.max(user.saturating_sub(value));
    }
}

fn has_effect(program: &Program, value: Value) -> bool {
    match program.node(value).kind {
        Kind::Trap(_) | Kind::Access(_) | Kind::LeaveCfg => true,
        Kind::Call(index) => {
            let call = &program.calls[index as usize];
            call.may_trap || !matches!(call.effect, Effect::None)
        }
        _ => false,
    }
}

/// The variables that some block reads bits of before it has written them.
fn globals(program: &Program) -> Vec<VariableId> {
    let mut is_global = FixedBitSet::with_capacity(program.variables.len());
    // For each variable, the block that last wrote it and the bits that it has written.
    let mut written = vec![(usize::MAX, 0u128); program.variables.len()];
    for (index, block) in program.blocks.iter().enumerate() {
        for value in block.nodes.clone() {
            let (Kind::Get { slice, .. } | Kind::Set { slice, lanes: None, .. }) = program.node(value).kind else {
                continue;
            };
            let (bits, entry) = (crate::mask(slice.bits) << slice.offset, &mut written[slice.variable as usize]);
            if entry.0 != index {
                *entry = (index, 0);
            }
            match program.node(value).kind {
                Kind::Set { .. } => entry.1 |= bits,
                _ if entry.1 & bits != bits => is_global.insert(slice.variable as usize),
                _ => {}
            }
        }
    }
    is_global.ones().map(|variable| variable as VariableId).collect()
}

/// Sends edges straight to where a chain of empty blocks leads, and drops branches that then decide nothing.
fn skip_empty_blocks(program: &mut Program) {
    let mut leads_to: Vec<BlockId> = (0..program.blocks.len() as BlockId).collect();
    let end = |leads_to: &mut Vec<BlockId>, mut block: BlockId| {
        while leads_to[block as usize] != block {
            leads_to[block as usize] = leads_to[leads_to[block as usize] as usize];
            block = leads_to[block as usize];
        }
        block
    };
    for (index, block) in program.blocks.iter().enumerate() {
        if let (Exit::Jump(next), true) = (&block.exit, block.code.is_empty()) {
            leads_to[index] = end(&mut leads_to, *next);
        }
    }
    for block in &mut program.blocks {
        match &mut block.exit {
            Exit::Jump(next) => *next = end(&mut leads_to, *next),
            Exit::Branch { taken, otherwise, .. } => {
                (*taken, *otherwise) = (end(&mut leads_to, *taken), end(&mut leads_to, *otherwise));
                if taken == otherwise {
                    block.exit = Exit::Jump(*taken);
                }
            }
            Exit::Indirect { targets, .. } => {
                for target in targets {
                    target.block = end(&mut leads_to, target.block);
                }
            }
            Exit::Stop => {}
        }
    }
}
