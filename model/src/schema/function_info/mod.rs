//! The keys of each target's `machineFunctionInfo`.

mod amdgpu;

use std::sync::{Mutex, PoisonError};

use isa::recorded::{InfoKey, InfoShape};
use isa::{Description, Origin};

use super::Field;
use super::Shape::{self, Bool, Unsigned};

/// The keys of a target's `machineFunctionInfo`, if they are known.
pub fn function_info(isa: &Description) -> Option<&'static [Field]> {
    let tables = [("AArch64", AARCH64), ("AMDGPU", amdgpu::FIELDS), ("ARM", ARM), ("RISCV", RISCV), ("X86", X86)];
    let name = (isa.origin() != Origin::Handwritten).then(|| isa.name());
    tables.into_iter().find(|&(target, _)| Some(target) == name).map(|(_, fields)| fields).or_else(|| recorded(isa))
}

/// The keys as the extractor found them, which says nothing of what they mean.
fn recorded(isa: &Description) -> Option<&'static [Field]> {
    static KNOWN: Mutex<Vec<(Vec<InfoKey>, &[Field])>> = Mutex::new(Vec::new());

    let keys: Vec<_> = isa.function_info()?.collect();
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let fields = known.iter().find(|(others, _)| *others == keys).map(|&(_, fields)| fields);
    fields.or_else(|| {
        let fields = &*keys.iter().map(field).collect::<Vec<_>>().leak();
        known.push((keys, fields));
        Some(fields)
    })
}

fn field(key: &InfoKey) -> Field {
    let shape = match key.shape {
        InfoShape::Bool => Bool,
        InfoShape::Unsigned => Unsigned(64),
        InfoShape::Signed => Shape::Signed(64),
        InfoShape::Text => Shape::Text,
        InfoShape::Register => Shape::Register(None),
        InfoShape::List => Shape::List(&Shape::Any),
        _ => Shape::Any,
    };
    let default = if key.shape == InfoShape::List { Some("[]") } else { key.default };
    Field { default, ..Field::optional(key.key, shape, "A key of this target's own.") }
}

#[rustfmt::skip]
const AARCH64: &[Field] = &[
    Field::optional("hasRedZone", Bool, "The function keeps data below the stack pointer."),
    Field::optional("stackSizeSVE", Unsigned(64), "The size of the scalable stack objects, in bytes per 128 bits of vector.").since(21).removed_in(22).elsewhere("stackSizeZPR"),
    Field::optional("stackSizeZPR", Unsigned(64), "The size of the scalable vectors on the stack, in bytes per 128 bits of vector.").since(22),
    Field::optional("stackSizePPR", Unsigned(64), "The size of the predicates on the stack, in bytes per 128 bits of vector.").since(22),
    Field::optional("hasStackFrame", Bool, "The function has a stack frame.").since(22),
    Field::optional("hasStreamingModeChanges", Bool, "The function enters or leaves SME's streaming mode.").since(22),
];

const ARM: &[Field] = &[Field::flag("isLRSpilled", "The prologue saves the link register.")];

#[rustfmt::skip]
const RISCV: &[Field] = &[
    Field::new("varArgsFrameIndex", Shape::Signed(32), "0", "The stack object at which the variadic arguments start."),
    Field::new("varArgsSaveSize", Shape::Signed(32), "0", "The bytes in which variadic argument registers are saved."),
];

const X86: &[Field] = &[Field::new(
    "amxProgModel",
    Shape::OneOf(&["None", "DirectReg", "ManagedRA"]),
    "None",
    "Who assigns the AMX tile registers: nobody, the programmer or the register allocator.",
)
.since(19)];
