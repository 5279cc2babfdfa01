//! The questions about a function's frame and calling convention that most targets ask in the same way.

use isa::Reg;
use model::{Function, release};

use super::members;

/// Whether the allocator may not use the frame pointer. `target_needs_it` adds the target's own reasons to have one.
pub(super) fn reserves_pointer(function: &Function, target_needs_it: bool) -> bool {
    let info = &function.frame;
    let is_needed = target_needs_it || info.has_eh_funclets || info.has_stack_map || info.has_patch_point;
    (attribute_reserves_pointer(function) && function.has(release::UNUSED_FRAME_POINTERS_ARE_RESERVED))
        || sets_up_pointer(function, is_needed)
}

/// Whether `"frame-pointer"` keeps the register from the allocator, be it set up or not.
pub(super) fn attribute_reserves_pointer(function: &Function) -> bool {
    match function.attribute("frame-pointer") {
        Some("non-leaf-no-reserve") => function.frame.has_calls,
        wish => matches!(wish, Some("all" | "non-leaf" | "reserved")),
    }
}

/// Whether the prologue sets up a frame pointer. A naked function has no prologue.
pub(super) fn sets_up_pointer(function: &Function, target_needs_it: bool) -> bool {
    let is_wanted = match function.attribute("frame-pointer") {
        Some("all") => true,
        Some("non-leaf" | "non-leaf-no-reserve") => function.frame.has_calls,
        _ => false,
    };
    let is_needed =
        target_needs_it || function.frame.has_variable_sized_objects() || function.frame.is_frame_address_taken;
    let is_naked = function.attribute("naked").is_some() && function.has(release::NAKED_FUNCTIONS_HAVE_NO_FRAME);
    (is_wanted || is_needed) && !is_naked
}

pub(super) fn may_be_realigned(function: &Function) -> bool {
    function.attribute("no-realign-stack").is_none()
}

/// Whether the prologue must align a stack that arrives aligned to `alignment` bytes.
pub(super) fn is_realigned(function: &Function, alignment: u64) -> bool {
    let is_forced = ["stackrealign", "alignstack"].iter().any(|key| function.attribute(key).is_some());
    may_be_realigned(function) && (is_forced || function.frame.max_alignment > alignment)
}

/// Whether the function needs unwind tables of its own accord.
pub(super) fn unwinds(function: &Function) -> bool {
    function.attribute("nounwind").is_none()
        || function.attribute("uwtable").is_some()
        || function.ir.is_some_and(|ir| ir.personality.is_some())
}

/// The members of `classes` that a mask preserves. A mask also has the tuples that they make up, which nobody saves.
pub(super) fn preserved(function: &Function, mask: &str, classes: &[&str]) -> Option<Vec<Reg>> {
    let isa = function.isa;
    let mask = isa.mask_named(mask)?;
    Some(classes.iter().flat_map(|class| members(isa, class)).filter(|&reg| mask.preserves(reg)).collect())
}
