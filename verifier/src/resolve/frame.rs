//! `frameInfo`, the stack objects, and the debug information that hangs on them.

use mir::body::{OperandKind, Referent};
use mir::ir::Attribute;
use mir::yaml::Node;
use model::schema::Stack;
use model::{Frame, StackObject, release};

use super::faults::{HEADER_VALUE, UNDEFINED_REFERENCE};
use super::header::{filled, is_set, number};
use super::{Entity, Resolver};

const DEBUG_FIELDS: [(&str, &str); 3] = [
    ("debug-info-variable", "!DILocalVariable"),
    ("debug-info-expression", "!DIExpression"),
    ("debug-info-location", "!DILocation"),
];

impl<'f> Resolver<'f, '_> {
    pub(super) fn frame(&mut self) {
        let header = self.function.header;
        for (key, entity) in [("fixedStack", Entity::FixedStack), ("stack", Entity::Stack)] {
            for object in header.list(key) {
                self.stack_object(object, entity);
            }
        }
        for value in header.list("entry_values") {
            value.get("entry-value-register").and_then(|reg| self.physical_field(reg));
            self.debug_fields(value);
        }
        read_calls_and_unwinding(header, &mut self.function.frame);
        let Some(info) = header.get("frameInfo") else { return };
        self.save_points(info);
        if let Some(policy) = info.get("framePointerPolicy").and_then(Node::raw).filter(|&policy| policy != "none") {
            self.function.attributes.push(Attribute { key: "frame-pointer", value: policy });
        }
        filled(info, "functionContext").and_then(|field| self.stack_field(field));
        let protector = filled(info, "stackProtector").and_then(|field| Some((self.stack_field(field)?, field.span())));
        let frame = &mut self.function.frame;
        frame.protector = protector;
        frame.size = number(info, "stackSize").unwrap_or(0);
        frame.max_alignment = frame.max_alignment.max(number(info, "maxAlignment").unwrap_or(0));
        frame.adjusts_stack = is_set(info, "adjustsStack");
        frame.saves_are_known |= is_set(info, "isCalleeSavedInfoValid");
    }

    fn save_points(&mut self, info: Node<'f>) {
        for key in ["savePoint", "restorePoint"] {
            if let Some(block) = filled(info, key)
                && !self.function.has(release::SAVE_POINTS_ARE_LISTS)
            {
                self.block_field(block);
            }
            for point in info.list(key) {
                if let Some(block) = point.get("point") {
                    self.block_field(block);
                }
                for reg in point.list("registers") {
                    self.physical_field(reg);
                }
            }
        }
    }

    fn stack_object(&mut self, item: Node<'f>, entity: Entity) {
        let word = |key| item.get(key).and_then(Node::raw).unwrap_or("default");
        let Some(id) = self.define(entity, item, self.function.frame.objects.len()) else { return };
        let alignment = number(item, "alignment").unwrap_or(1);
        let object = StackObject {
            id,
            span: item.get("id").unwrap_or(item).span(),
            name: item.get("name").and_then(Node::string).unwrap_or_default().into_owned(),
            is_fixed: entity == Entity::FixedStack,
            is_spill_slot: word("type") == "spill-slot",
            is_variable_sized: word("type") == "variable-sized",
            stack: Stack::named(word("stack-id")),
            offset: number(item, "offset").unwrap_or(0),
            size: number(item, "size").unwrap_or(0),
            alignment: alignment.max(1),
            callee_saved: filled(item, "callee-saved-register").and_then(|reg| self.physical_field(reg)),
        };
        if let Some(name) = filled(item, "name")
            && self
                .locals()
                .is_some_and(|locals| !locals.value(&object.name).is_some_and(mir::ir::Value::may_be_alloca))
        {
            let message = format!("the IR function has no `alloca` named `{}`", object.name);
            self.report.add(&UNDEFINED_REFERENCE, name.span(), message);
        }
        // A name that no target has was reported against the schema.
        let is_lacking = |known: &[&str]| object.stack.is_some() && !known.contains(&word("stack-id"));
        if self.function.backend.constants.stack_ids.is_some_and(is_lacking) {
            let span = item.get("stack-id").unwrap_or(item).span();
            // llc names the line of the `id`, which need not be that of the `stack-id`.
            let shown = if self.text[object.span.to(span)].contains('\n') { object.span } else { span };
            let message = format!("{} has no stack `{}`", self.isa.name(), word("stack-id"));
            self.unknown_syntax(&HEADER_VALUE, shown, message);
        }
        self.debug_fields(item);

        let frame = &mut self.function.frame;
        if object.stack.is_none_or(|stack| stack.is_in_frame) {
            frame.max_alignment = frame.max_alignment.max(alignment);
        }
        frame.saves_are_known |= object.callee_saved.is_some();
        frame.objects.push(object);
    }

    /// The index of the object that a field names.
    fn stack_field(&mut self, field: Node) -> Option<usize> {
        let id =
            self.fragment(field, "a stack object such as `'%stack.0'`", |fragment| match fragment.operand.kind {
                OperandKind::Stack(id) => Some(id),
                _ => None,
            })?;
        self.entities.get(&(Entity::Stack, id)).map(|&(_, index)| index)
    }

    fn debug_fields(&mut self, item: Node<'f>) {
        let (text, module) = (self.text, self.function.module);
        for (key, node_kind) in DEBUG_FIELDS {
            let Some(field) = filled(item, key) else { continue };
            self.fragment(field, &format!("a `{node_kind}` node"), |fragment| {
                let written = &text[fragment.operand.span];
                let node = match fragment.references.first().map(|reference| reference.to) {
                    Some(Referent::Metadata { id, .. }) if !written.starts_with("!DI") => {
                        module.and_then(|module| module.metadata(id)).unwrap_or(node_kind)
                    }
                    _ => written,
                };
                node.starts_with(node_kind).then_some(())
            });
        }
    }
}

fn read_calls_and_unwinding(header: Node, frame: &mut Frame) {
    for (key, value) in header.entries().chain(header.get("frameInfo").into_iter().flat_map(Node::entries)) {
        let is_set = || value.boolean() == Some(true);
        let size = || value.integer().and_then(|size| u32::try_from(size).ok());
        match key.raw().unwrap_or_default() {
            "hasCalls" => frame.has_calls = is_set(),
            "hasStackMap" => frame.has_stack_map = is_set(),
            "hasPatchPoint" => frame.has_patch_point = is_set(),
            "isFrameAddressTaken" => frame.is_frame_address_taken = is_set(),
            "hasOpaqueSPAdjustment" => frame.has_opaque_sp_adjustment = is_set(),
            "hasEHFunclets" => frame.has_eh_funclets = is_set(),
            "callsEHReturn" => frame.calls_eh_return = is_set(),
            "callsUnwindInit" => frame.calls_unwind_init = is_set(),
            "maxCallFrameSize" => frame.max_call_frame_size = size().filter(|&size| size != u32::MAX),
            "localFrameSize" => frame.local_frame_size = size().unwrap_or(0),
            _ => {}
        }
    }
}
