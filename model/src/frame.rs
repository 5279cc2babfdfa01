//! A function's stack frame and the objects in it.

use isa::Reg;
use mir::Span;
use mir::body::InstructionFlags;

use crate::schema::Stack;
use crate::{Facts, Function, Instr, Operand, Traits};

/// `frameInfo`, the stack objects, and what the header says of unwinding, from which targets decide the frame's shape.
#[derive(Debug, Default)]
pub struct Frame {
    /// Those of `fixedStack`, then those of `stack`.
    pub objects: Vec<StackObject>,
    pub size: u64,
    /// `maxAlignment`, or that of an object in the frame, scalable ones included, if it is greater.
    pub max_alignment: u64,
    pub adjusts_stack: bool,
    /// The prologue has been written, so callee-saved registers that it does not save still hold the caller's values.
    pub saves_are_known: bool,
    /// The index in [`Self::objects`] of the stack protector, and the field that names it.
    pub protector: Option<(usize, Span)>,
    pub has_calls: bool,
    pub has_stack_map: bool,
    pub has_patch_point: bool,
    pub is_frame_address_taken: bool,
    pub has_opaque_sp_adjustment: bool,
    pub has_eh_funclets: bool,
    pub calls_eh_return: bool,
    pub calls_unwind_init: bool,
    /// `None` until llc has worked it out.
    pub max_call_frame_size: Option<u32>,
    pub local_frame_size: u32,
}

#[derive(Debug, Clone)]
pub struct StackObject {
    pub id: u32,
    /// The value of `id`.
    pub span: Span,
    /// The name of the IR `alloca`, or empty.
    pub name: String,
    pub is_fixed: bool,
    pub is_spill_slot: bool,
    pub is_variable_sized: bool,
    /// Its `stack-id`. `None` if no target has a stack of that name.
    pub stack: Option<&'static Stack>,
    pub offset: i64,
    pub size: u64,
    /// In bytes, and at least 1.
    pub alignment: u64,
    pub callee_saved: Option<Reg>,
}

impl StackObject {
    pub fn is_on_default_stack(&self) -> bool {
        self.stack.is_some_and(|stack| stack.number == 0)
    }
}

impl Frame {
    pub fn has_fixed_objects(&self) -> bool {
        self.objects.first().is_some_and(|object| object.is_fixed)
    }

    pub fn has_variable_sized_objects(&self) -> bool {
        self.objects.iter().any(|object| object.is_variable_sized)
    }
}

impl Function<'_> {
    /// Whether the text is one of llc's dumps, which say less than a file does.
    pub fn is_dump(&self) -> bool {
        !self.knows(Facts::SURROUNDINGS)
    }

    /// Whether the prologue has been written, and stack objects are reached through registers.
    pub fn has_laid_out_frame(&self) -> bool {
        *self.has_laid_out_frame.get_or_init(|| {
            let is_pending = |instr: Instr| {
                instr.has(Traits::CALL_FRAME)
                    || (!instr.is_debug() && instr.operands().iter().any(Operand::is_frame_index))
            };
            let has_prologue = || self.instructions().any(|instr| instr.has_flag(InstructionFlags::FRAME_SETUP));
            let has_evidence = self.frame.saves_are_known || self.frame.size > 0 || (!self.is_dump() && has_prologue());
            self.properties.no_vregs && has_evidence && !self.instructions().any(is_pending)
        })
    }

    /// Where an object that has an offset is, from the stack pointer on entry.
    pub fn offset_from_entry(&self, object: &StackObject) -> i64 {
        // A file counts from before the call, and a dump does not.
        object.offset.wrapping_sub(if self.is_dump() { 0 } else { self.subtarget.local_area_offset() })
    }
}
