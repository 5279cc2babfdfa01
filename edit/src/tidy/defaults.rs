//! The keys of the header that say what llc would assume without them.

use mir::yaml::{Kind, Node};
use model::diagnostic::Edit;
use model::schema::Shape;
use model::{Function, Instr};

use crate::header::{Part, is_leaf, prune};

pub fn remove(function: &Function, edits: &mut Vec<Edit>) {
    prune(function, |part| says_nothing(function, part), edits);
}

fn says_nothing(function: &Function, Part { parent, key, value, field }: Part) -> bool {
    let is_collection = matches!(value.kind(), Kind::Sequence | Kind::Mapping | Kind::Empty);
    let is_empty = is_collection && is_leaf(value);
    let Some(field) = field.filter(|field| !field.is_required) else { return false };
    match (parent, key, field.shape) {
        // An empty list is not the default: it says that no register is callee-saved.
        ("", "calleeSavedRegisters", _) => false,
        ("", "noVRegs", _) if may_be_final(function) => false,
        // Without the key, llc takes the attribute.
        (_, "dynamicVGPRBlockSize", _) if function.attribute("amdgpu-dynamic-vgpr-block-size").is_some() => false,
        ("", "alignment", _) | ("frameInfo", "maxAlignment", _) => matches!(value.integer(), Some(0 | 1)),
        ("", _, Shape::Bool) if field.default.is_none() => value.boolean() == inferred(function, key),
        (_, _, Shape::List(_) | Shape::Mapping(_) | Shape::FunctionInfo) => is_empty,
        _ => field.default.is_some_and(|default| equals(value, field.shape, default)),
    }
}

/// Whether the header has the keys of finished AMDGPU code, without which its waits and hazards would not be checked.
pub fn may_be_final(function: &Function) -> bool {
    let has_keys = function.properties.no_vregs && function.properties.tracks_debug_user_values;
    has_keys && function.frame.saves_are_known && function.isa.name() == "AMDGPU"
}

fn equals(value: Node, shape: Shape, default: &str) -> bool {
    match shape {
        Shape::Bool => value.boolean().is_some_and(|value| value == (default == "true")),
        Shape::Unsigned(_) | Shape::Signed(_) => value.integer().is_some_and(|value| default.parse() == Ok(value)),
        _ => value.raw() == Some(default.trim_matches('\'')),
    }
}

/// The value that llc gives to a property that the header does not state.
fn inferred(function: &Function, key: &str) -> Option<bool> {
    let opcodes = || function.instructions().map(|instr| &function.text[instr.opcode_span()]);
    let mut definitions = function.instructions().flat_map(Instr::operands).filter(|operand| operand.is_def());
    match key {
        "noPhis" => Some(!opcodes().any(|opcode| matches!(opcode, "PHI" | "G_PHI"))),
        "hasFakeUses" => Some(opcodes().any(|opcode| opcode == "FAKE_USE")),
        "noVRegs" => Some(function.vregs().len() == 0),
        "isSSA" => Some(
            definitions
                .all(|def| def.vreg().is_none_or(|vreg| function.vreg(vreg).def_count <= 1 && def.subreg.is_none())),
        ),
        _ => None,
    }
}
