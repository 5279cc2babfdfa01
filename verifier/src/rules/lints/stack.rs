//! Accesses to stack objects, as their memory operands describe them.

use std::ops::Range;

use mir::body::{MemoryFlags, MemoryOperand, Referent};
use model::diagnostic::Report;
use model::spelling::count;
use model::{Function, Instr, Traits, rule};
use rustc_hash::FxHashMap;

rule! {
    /// A memory operand reaches outside its stack object.
    ///
    /// The access then hits whatever the frame puts next to the object. A load from an object that is no spill slot may
    /// be widened up to the object's alignment.
    pub(super) static STACK_OVERRUN: Warning "stack-overrun" with "-mtriple=x86_64"
    bad "stack: [{ id: 0, type: spill-slot, size: 4 }]\n\nMOV64mr %stack.0, 1, $noreg, 0, $noreg, $rsi :: (store (s64) into %stack.0)"
    good "stack: [{ id: 0, type: spill-slot, size: 8 }]\n\nMOV64mr %stack.0, 1, $noreg, 0, $noreg, $rsi :: (store (s64) into %stack.0)"
}

/// The objects of `stack`. Those of `fixedStack` are windows on the caller's frame, and accesses may span several.
pub(super) struct Objects<'f> {
    function: &'f Function<'f>,
    by_id: FxHashMap<u32, usize>,
}

#[derive(Clone)]
pub(super) struct Access<'f> {
    pub instr: Instr<'f>,
    pub memory: &'f MemoryOperand,
    /// An index into the frame's objects.
    pub object: usize,
    /// `None` unless the size is known and fixed.
    pub bytes: Option<Range<i64>>,
}

impl<'f> Objects<'f> {
    pub fn of(function: &'f Function<'f>) -> Objects<'f> {
        let objects = function.frame.objects.iter().enumerate().filter(|(_, object)| !object.is_fixed);
        Objects { function, by_id: objects.map(|(index, object)| (object.id, index)).collect() }
    }

    pub fn numbered(&self, id: u32) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// In text order.
    pub fn accesses(&self) -> Vec<Access<'f>> {
        let instructions = self.function.instructions_with(Traits::MEMORY_OPERAND.when(!self.by_id.is_empty()));
        // The header of a bundle repeats the memory operands of its members.
        let instructions = instructions.filter(|instr| !instr.has(Traits::OPENS_BUNDLE) || instr.name() != "BUNDLE");
        instructions.flat_map(|instr| instr.memory().iter().filter_map(move |it| self.access(instr, it))).collect()
    }

    fn access(&self, instr: Instr<'f>, memory: &'f MemoryOperand) -> Option<Access<'f>> {
        let mut references = memory.references.of(&self.function.syntax.body.references).iter();
        let object = references.find_map(|reference| match reference.to {
            Referent::Stack { number, .. } => self.numbered(number),
            _ => None,
        })?;
        let size = memory.ty.filter(|ty| !ty.scalable).map(|ty| (self.function.bits(ty) / 8).max(1));
        let bytes = size.map(|size| memory.offset..memory.offset.saturating_add_unsigned(size));
        Some(Access { instr, memory, object, bytes })
    }
}

impl Access<'_> {
    pub fn is_store(&self) -> bool {
        self.memory.flags.contains(MemoryFlags::STORE)
    }
}

pub(super) fn check(function: &Function, accesses: &[Access], report: &mut Report) {
    for access in accesses {
        let (object, Some(bytes)) = (&function.frame.objects[access.object], &access.bytes) else { continue };
        let is_within = |size: u64| bytes.start >= 0 && bytes.end as u64 <= size;
        // An object with no size is one whose size is left open.
        if is_within(object.size) || object.size == 0 || object.is_variable_sized {
            continue;
        }
        // X86 and AArch64 describe some accesses to a part of an object by their offset and the size of the whole.
        if (0..object.size as i64).contains(&bytes.start) && bytes.end.abs_diff(bytes.start) == object.size {
            continue;
        }
        if bytes.start >= 0 && object.stack.is_some_and(|stack| stack.is_scalable) {
            continue;
        }
        let padded = object.size.checked_next_multiple_of(object.alignment);
        if !access.is_store() && !object.is_spill_slot && padded.is_some_and(is_within) {
            continue;
        }
        let message = format!(
            "this {} {} of `%stack.{}`, which has {}",
            if access.is_store() { "writes" } else { "reads" },
            describe(bytes),
            object.id,
            count(object.size as usize, "byte")
        );
        report.warn(&STACK_OVERRUN, access.instr, access.memory.span, message).related(object.span, "the object");
    }
}

pub(super) fn describe(bytes: &Range<i64>) -> String {
    match bytes.end.saturating_sub(1) {
        last if last > bytes.start => format!("bytes {} to {last}", bytes.start),
        _ => format!("byte {}", bytes.start),
    }
}
