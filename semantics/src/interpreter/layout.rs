//! Where symbols and stack objects are during a run.
//!
//! Versions that are compared share one layout, so that an address means the same in both. An object that only one of
//! them has given an offset gets that offset in the other too.

use std::collections::BTreeMap;
use std::ops::Range;

use model::Function;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Space, Symbol};
use crate::{Interface, Key, Program};

const FIRST_SYMBOL: u64 = 0x5000_0840;
const SYMBOL_STRIDE: u64 = 0x1_0000;
/// How far the stack may grow.
const STACK_BYTES: u64 = 1 << 24;

pub struct Layout {
    addresses: FxHashMap<Key, u64>,
    aliases: FxHashSet<Key>,
    /// By their addresses.
    symbols: BTreeMap<u64, Symbol>,
    /// In ascending order.
    pub(super) objects: Vec<Object>,
    pub stack_space: Space,
    /// What the function may use for itself.
    own_stack: Range<u64>,
    /// The stack pointer on entry, as an address.
    entry: u64,
    /// Where the stack pointer is while the frame has no layout yet, clear of all objects.
    floating: u64,
    /// Around that, where the arguments of calls and the objects of variable size go.
    dynamic_area: Range<u64>,
    /// On a GPU the stack pointer may count the bytes of all lanes.
    pub stack_pointer_scale: u64,
}

pub(super) struct Object {
    pub extent: Range<u64>,
    /// Nothing outside the function can get its address.
    pub is_spill_slot: bool,
}

impl Layout {
    /// Another `variant` has everything elsewhere, and so shows whether an input has hit an object by chance.
    pub fn of(versions: &[(&Function, &Program)], interface: &Interface, variant: u64) -> Layout {
        let mut layout = Layout::of_stack(versions[0].0, variant);
        let mut symbols: Vec<(&Key, &Symbol)> = versions.iter().flat_map(|(_, program)| &program.symbols).collect();
        symbols.sort_by_key(|&(key, _)| key);
        symbols.dedup_by_key(|&mut (key, _)| key);
        let mut next = FIRST_SYMBOL + variant * 0x0123_0000;
        for (&key, symbol) in symbols {
            match symbol {
                Symbol::StackObject(_) | Symbol::Untracked => {}
                Symbol::FixedObjects => _ = layout.addresses.insert(key, layout.entry),
                _ => {
                    layout.addresses.insert(key, next);
                    let is = |keyword| is_defined_as(versions[0].0, symbol, keyword);
                    layout.aliases.extend(is("alias").then_some(key));
                    // A pass may know what a constant holds.
                    layout.symbols.insert(next, if is("constant") { Symbol::Constant(None) } else { symbol.clone() });
                    next += SYMBOL_STRIDE;
                }
            }
        }

        let mut functions: Vec<&Function> = versions.iter().rev().map(|&(function, _)| function).collect();
        functions.sort_by_key(|function| !function.has_laid_out_frame());
        // Objects with no offset keep their distance, so that a stray access misses them all.
        let gap = if layout.stack_space == Space::Private { 0x100 } else { 0x1000 };
        let mut free =
            if layout.stack_space == Space::Private { layout.entry + gap } else { layout.entry - STACK_BYTES / 2 };
        for function in functions {
            let has_offsets = function.has_laid_out_frame();
            for (object, key) in function.frame.objects.iter().zip(interface.object_keys(function)) {
                let size = object.size.min(STACK_BYTES);
                let start = if object.is_fixed || (has_offsets && object.is_on_default_stack()) {
                    layout.entry.wrapping_add_signed(function.offset_from_entry(object))
                } else if layout.addresses.contains_key(&key) || object.is_spill_slot {
                    continue;
                } else {
                    let start = free.next_multiple_of(gap);
                    free = start + size + gap;
                    start
                };
                if !object.is_fixed {
                    layout.addresses.entry(key).or_insert(start);
                }
                layout
                    .objects
                    .push(Object { extent: start..start.saturating_add(size), is_spill_slot: object.is_spill_slot });
            }
        }
        layout.objects.sort_by_key(|object| (object.extent.start, object.extent.end));
        layout.objects.dedup_by_key(|object| object.extent.clone());
        layout
    }

    fn of_stack(function: &Function, variant: u64) -> Layout {
        let subtarget = &function.subtarget;
        let mut layout = Layout {
            addresses: FxHashMap::default(),
            aliases: FxHashSet::default(),
            symbols: BTreeMap::new(),
            objects: Vec::new(),
            stack_space: Space::Global,
            own_stack: 0..0,
            entry: 0,
            floating: 0,
            dynamic_area: 0..0,
            stack_pointer_scale: 1,
        };
        if crate::execution_mask(function).is_some() {
            let is_kernel = crate::is_kernel(function);
            let is_interleaved = !subtarget.has("enable-flat-scratch") && !subtarget.has("architected-flat-scratch");
            let lanes = if subtarget.has("wavefrontsize32") { 32 } else { 64 };
            layout.stack_space = Space::Private;
            layout.entry = if is_kernel { 0 } else { 0x3400 + variant * 0x1800 };
            layout.floating = layout.entry + 0x1_0000;
            layout.dynamic_area = layout.floating..layout.floating + 0x100;
            layout.own_stack = layout.entry..layout.entry + STACK_BYTES;
            layout.stack_pointer_scale = if is_interleaved { lanes } else { 1 };
        } else {
            let top = if subtarget.pointer_bits(0) == 64 { 0x7ffd_5000_0000 } else { 0x6b40_0000 };
            // The stack is aligned before a call pushes anything.
            layout.entry = (top + variant * 0x0357_0000).wrapping_add_signed(subtarget.local_area_offset());
            layout.floating = layout.entry - STACK_BYTES * 3 / 4;
            let below = if function.frame.has_variable_sized_objects() { 0x10_0000 } else { 0 };
            layout.dynamic_area = layout.floating - below..layout.floating + 0x1000;
            layout.own_stack = layout.entry - STACK_BYTES..layout.entry;
        }
        layout
    }

    pub fn address(&self, symbol: Key) -> u64 {
        self.addresses.get(&symbol).copied().unwrap_or(0)
    }

    /// Whether a symbol may have the address of another.
    pub(super) fn is_alias(&self, symbol: Key) -> bool {
        self.aliases.contains(&symbol)
    }

    /// What the stack pointer holds on entry.
    pub fn stack_pointer(&self, function: &Function) -> u64 {
        self.stack_pointer_scale * if function.has_laid_out_frame() { self.entry } else { self.floating }
    }

    /// The symbol at or a little below an address, and the offset from it.
    pub fn symbol_at(&self, address: u64) -> Option<(&Symbol, u64)> {
        let (start, symbol) = self.symbols.range(..=address).next_back()?;
        (address - start < SYMBOL_STRIDE).then_some((symbol, address - start))
    }

    pub fn is_own_stack(&self, space: Space, address: u64) -> bool {
        space == self.stack_space && self.own_stack.contains(&address)
    }

    /// Whether an address is in the red zone of a function whose frame has no layout yet.
    pub(super) fn is_below_floating_pointer(&self, address: u64) -> bool {
        self.stack_space == Space::Global && (self.floating - 0x1000..self.floating).contains(&address)
    }

    /// Whether an address is in the function's own stack, but in no object and outside the dynamic area.
    pub(super) fn is_stray(&self, space: Space, address: u64) -> bool {
        self.is_own_stack(space, address) && !self.dynamic_area.contains(&address) && self.object_at(address).is_none()
    }

    /// The position among [`Self::objects`] of one that has a byte at an address.
    pub(super) fn object_at(&self, address: u64) -> Option<usize> {
        let after = self.objects.partition_point(|object| object.extent.start <= address);
        (after.saturating_sub(4)..after).rfind(|&position| self.objects[position].extent.contains(&address))
    }
}

/// Whether a keyword stands before the type of a global that the module defines.
fn is_defined_as(function: &Function, symbol: &Symbol, keyword: &str) -> bool {
    let Symbol::Global(name) = symbol else { return false };
    let definition = function.module.and_then(|module| module.variable(name.trim_start_matches('@')));
    let words: Vec<&str> = definition.into_iter().flat_map(str::split_whitespace).take(8).collect();
    words.contains(&keyword) && !words.contains(&"external")
}
