//! Memory operands.

use mir::body::{MemoryFlags, MemoryMetadata, MemoryOperand, Ordering, Referent};

use super::ir;
use super::literals::{self, respaced};
use super::state::{Dialect, Printer};

const NO_POINTER: &str = "unknown-address";

impl Printer<'_> {
    pub(super) fn memory_operand(&mut self, memory: &MemoryOperand) {
        let (text, body) = (self.function.text, &self.function.syntax.body);
        let references = memory.references.of(&body.references);
        self.out.push('(');
        self.keywords(&MemoryFlags::KEYWORDS, |flag| memory.flags.contains(flag));
        for flag in references.iter().filter(|reference| matches!(reference.to, Referent::MemoryFlag)) {
            self.out.extend([&text[flag.span], " "]);
        }
        self.keywords(&[("load", MemoryFlags::LOAD), ("store", MemoryFlags::STORE)], |flag| {
            memory.flags.contains(flag)
        });
        if let Some(scope) = memory.scope.map(|scope| &text[scope]).filter(|&scope| scope != "\"\"") {
            put!(self.out, "syncscope({scope}) ");
        }
        for ordering in [memory.ordering, memory.failure_ordering] {
            self.keywords(&Ordering::KEYWORDS, |other| Some(other) == ordering);
        }
        match self.function.memory_type(memory) {
            Some(ty) => put!(self.out, "({ty})"),
            None => self.out.push_str("unknown-size"),
        }
        self.pointer(memory);
        self.alignment(memory);
        for (keyword, kind) in MemoryMetadata::KEYWORDS {
            if let Some(id) = memory.metadata(&self.function.syntax.body, kind) {
                put!(self.out, ", {keyword} !{id}");
            }
        }
        match memory.address_space.or_else(|| self.implied_address_space(memory)) {
            // A written 0 overrides the pointer's own address space.
            Some(space) if space != 0 || self.dialect == Dialect::Faithful => put!(self.out, ", addrspace {space}"),
            _ => {}
        }
        self.out.push(')');
    }

    fn pointer(&mut self, memory: &MemoryOperand) {
        let written = memory.pointer.map_or(NO_POINTER.into(), |pointer| respaced(self.function.text, pointer));
        if written == NO_POINTER && memory.offset == 0 {
            return;
        }
        let preposition = match (memory.flags.contains(MemoryFlags::LOAD), memory.flags.contains(MemoryFlags::STORE)) {
            (true, true) => "on",
            (true, false) => "from",
            (false, _) => "into",
        };
        let pointer = self.numbering.renumber(&written).unwrap_or_else(|| literals::symbol(&written));
        put!(self.out, " {preposition} {pointer}");
        if memory.offset != 0 {
            put!(self.out, " {} {}", if memory.offset < 0 { '-' } else { '+' }, memory.offset.unsigned_abs());
        }
    }

    fn alignment(&mut self, memory: &MemoryOperand) {
        if self.dialect == Dialect::Faithful && memory.alignment.is_none() {
            return;
        }
        let size = memory.ty.map(|ty| self.function.bits(ty).div_ceil(8));
        let base = memory.alignment.unwrap_or(size.unwrap_or(1).next_power_of_two());
        let at_offset = 1 << (base | memory.offset.cast_unsigned()).trailing_zeros();
        // The size of a pointer is a guess if the target has no description.
        let is_size_certain = self.dialect != Dialect::Faithful || memory.ty.is_some_and(|ty| !ty.has_pointers());
        if !is_size_certain || size.is_none_or(|size| size != 0 && size != at_offset) {
            put!(self.out, ", align {at_offset}");
        }
        if at_offset != base {
            put!(self.out, ", basealign {base}");
        }
    }

    /// The address space that llc takes from the pointer.
    fn implied_address_space(&self, memory: &MemoryOperand) -> Option<u32> {
        let function = self.function;
        if self.dialect == Dialect::Faithful {
            return None;
        }
        let pointer = &function.text[memory.pointer?];
        if let Some(constant) = pointer.strip_prefix('`') {
            let (_, space) = constant.split_once("addrspace(").filter(|(ty, _)| !ty.contains('('))?;
            return space.split(')').next()?.parse().ok();
        }
        if ["%stack.", "%fixed-stack.", "stack"].iter().any(|prefix| pointer.starts_with(prefix)) {
            return function.subtarget.data_layout().split('-').find_map(|part| part.strip_prefix('A')?.parse().ok());
        }
        let spaces = self.address_spaces.get_or_init(|| ir::address_spaces(function.ir.map_or("", |ir| ir.text())));
        spaces.get(&*pointer.replacen("%ir.", "%", 1)).copied()
    }
}
