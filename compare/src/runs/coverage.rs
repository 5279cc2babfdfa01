//! Which of the code that changed has been run.

use fixedbitset::FixedBitSet;
use mir::Span;
use mir::body::RegisterFlags;
use model::Block;
use rustc_hash::FxHashSet;
use semantics::program::BlockId;
use semantics::{Key, key};

use crate::pair::{Pair, Version};

pub(super) struct Coverage {
    /// For each version, the blocks of its program that have changed and that no agreeing run has reached.
    missing: [FixedBitSet; 2],
    /// Those that have changed, and that only forced runs have reached if any.
    not_really_run: [FixedBitSet; 2],
    /// Those on which a forced run has differed, so that the agreement of another says little.
    distrusted: [FixedBitSet; 2],
    has_agreed: bool,
}

impl Coverage {
    pub fn new(pair: &Pair) -> Coverage {
        let contents = [&pair.old, &pair.new].map(|version| version.function.blocks().map(content).collect::<Vec<_>>());
        let changed = |version: &Version, side: usize| {
            let others: FxHashSet<Key> = contents[1 - side].iter().copied().collect();
            let mut changed = FixedBitSet::with_capacity(version.program.blocks.len());
            for index in version.program.reverse_post_order() {
                let block = version.program.block(index);
                let has_code = !block.code.is_empty();
                changed.set(index as usize, has_code && !others.contains(&contents[side][block.source.index()]));
            }
            changed
        };
        let missing = [changed(&pair.old, 0), changed(&pair.new, 1)];
        Coverage { not_really_run: missing.clone(), missing, distrusted: Default::default(), has_agreed: false }
    }

    pub fn add(&mut self, side: usize, blocks: &[BlockId], is_real: bool) {
        self.has_agreed |= !blocks.is_empty();
        for block in blocks.iter().map(|&block| block as usize) {
            if is_real {
                self.not_really_run[side].remove(block);
            }
            if is_real || !self.distrusted[side].contains(block) {
                self.missing[side].remove(block);
            }
        }
    }

    pub fn distrust_forced_runs(&mut self, side: usize, block: BlockId) {
        if self.not_really_run[side].contains(block as usize) {
            self.distrusted[side].grow_and_insert(block as usize);
            self.missing[side].insert(block as usize);
        }
    }

    pub fn is_missing(&self, side: usize, block: BlockId) -> bool {
        self.missing[side].contains(block as usize)
    }

    pub fn is_complete(&self) -> bool {
        self.has_agreed && self.missing.iter().all(FixedBitSet::is_clear)
    }

    /// What has not been reached, and where to say so.
    pub fn gap(&self, pair: &Pair) -> Option<(Span, String)> {
        let first = |version: &Version<'_>, side: usize| {
            let source = self.missing[side].ones().map(|index| version.program.blocks[index].source).min()?;
            let block = version.function.block(source);
            Some((block.syntax().label, block.name()))
        };
        let name = pair.new.function.name_span();
        match (first(&pair.new, 1), first(&pair.old, 0)) {
            _ if !self.has_agreed => {
                Some((name, "every run of the old version went on and on, or did something undefined".to_owned()))
            }
            (Some((label, block)), _) => Some((label, format!("{block} has changed, and no run reached all of it"))),
            (None, old) => {
                Some((name, format!("no run reached all of {} of the old version, which has changed", old?.1)))
            }
        }
    }
}

/// A hash of what a block does, with its registers by name.
fn content(block: Block) -> Key {
    let function = block.function;
    let instrs = block.instructions().filter(|instr| !instr.is_debug()).map(|instr| {
        let operands = instr.operands().iter().map(|operand| {
            let register = operand.vreg().map(|vreg| function.vreg(vreg));
            let flags = operand.flags & (RegisterFlags::DEF | RegisterFlags::UNDEF);
            (&function.text[operand.span()], flags.bits(), register.map(|it| (it.ty, it.class(), it.bank())))
        });
        let memory = instr.memory().iter().map(|memory| &function.text[memory.span]);
        key((instr.name(), instr.syntax().flags.bits(), operands.collect::<Vec<_>>(), memory.collect::<Vec<_>>()))
    });
    let next = block.next().filter(|&next| block.has_successor(next)).map(|next| next.syntax().number);
    key((block.syntax().number, instrs.collect::<Vec<_>>(), next))
}
