//! What llc changes in a header between reading it and writing it.

use model::schema::tree::{Mapping, Value};
use model::{Function, release};
use rustc_hash::FxHashMap;

use super::numbering::Numbering;
use super::operands::class_or_bank;

/// The keys that may hold a register, a block or a stack object.
const REFERENCES: [&str; 9] = [
    "preferred-register",
    "virtual-reg",
    "stackProtector",
    "functionContext",
    "savePoint",
    "restorePoint",
    "point",
    "blocks",
    "bb",
];

pub(super) fn apply(function: &Function, numbering: &Numbering, header: &mut Mapping) {
    properties(function, header);
    registers(function, numbering, header);
    frame(function, header);
    renumber_items(header, "constants");
    if header.get("jumpTable").is_some() {
        header.edit("jumpTable", |tables| renumber_items(tables, "entries"));
    }
    renumber_references(numbering, header);
    header.fill_and_keep("machineFunctionInfo", Value::Mapping(Mapping::default()));
    function.backend.notation.complete_header(function, header);
}

fn properties(function: &Function, header: &mut Mapping) {
    let has_fake_uses = header.scalar("hasFakeUses") == Some("true")
        || function.instructions().any(|instr| instr.name() == "FAKE_USE" && !instr.is_in_bundle());
    let inferred = function.properties;
    let facts = [
        ("noPhis", inferred.no_phis),
        ("isSSA", inferred.is_ssa),
        ("noVRegs", inferred.no_vregs),
        ("hasFakeUses", has_fake_uses),
    ];
    if function.has(release::PROPERTIES_ARE_WRITTEN) {
        for (key, holds) in facts {
            header.set(key, Value::word(holds));
        }
    }
    align_to_a_byte(header);
}

fn align_to_a_byte(mapping: &mut Mapping) {
    mapping.set("alignment", Value::word(mapping.number("alignment").unwrap_or(0).max(1)));
}

/// llc lists every register that has no name.
fn registers(function: &Function, numbering: &Numbering, header: &mut Mapping) {
    let by_id = |item: &mut Mapping| Some((item.number("id")?, std::mem::take(item)));
    let mut declared: FxHashMap<_, _> = header.mappings("registers").filter_map(by_id).collect();
    let items = function.vregs().filter_map(|vreg| {
        let mut item = declared.remove(&numbering.written_number(vreg)?.into()).unwrap_or_default();
        // llc writes these only once the register allocator has taken them in.
        item.remove("split-from");
        item.remove("assigned-phys");
        item.set("id", Value::word(vreg.index()));
        item.set("class", Value::word(class_or_bank(function, vreg)));
        Some(Value::Mapping(item))
    });
    header.set("registers", Value::List(items.collect()));
}

fn frame(function: &Function, header: &mut Mapping) {
    header.items("fixedStack").reverse();
    for key in ["fixedStack", "stack"] {
        renumber_items(header, key);
        for object in header.mappings(key) {
            align_to_a_byte(object);
        }
    }
    header.edit("frameInfo", |info| {
        info.set("maxAlignment", Value::word(function.frame.max_alignment.max(1)));
        if let Some(policy) = function.attribute("frame-pointer")
            && function.has(release::FRAME_POINTER_POLICY_IS_WRITTEN)
        {
            info.set("framePointerPolicy", Value::word(policy));
        }
        info.set("isCalleeSavedInfoValid", Value::word(function.frame.saves_are_known));
    });
}

fn renumber_items(mapping: &mut Mapping, key: &str) {
    for (position, item) in mapping.mappings(key).enumerate() {
        item.set("id", Value::word(position));
    }
}

fn renumber_references(numbering: &Numbering, mapping: &mut Mapping) {
    fn visit(numbering: &Numbering, value: &mut Value, is_reference: bool) {
        match value {
            Value::Text(text) if is_reference => *text = numbering.renumber(text).unwrap_or_else(|| text.clone()),
            Value::List(items) => {
                for item in items.iter_mut() {
                    visit(numbering, item, is_reference);
                }
            }
            Value::Mapping(inner) => renumber_references(numbering, inner),
            _ => {}
        }
    }
    for entry in &mut mapping.entries {
        visit(numbering, &mut entry.value, REFERENCES.contains(&&*entry.key));
    }
}
