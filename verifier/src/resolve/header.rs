//! What the header's values name: registers, constants, metadata, jump tables and calls.

use isa::{OpcodeFlags, Reg};
use mir::Span;
use mir::body::{Fragment, MetadataDefinition, OperandKind};
use mir::yaml::Node;
use model::diagnostic::Fix;
use model::schema::{Field, Shape};
use model::spelling::count;
use model::{BlockId, InstrId, VReg, release, schema};

use super::faults::{DUPLICATE_DEFINITION, HEADER_VALUE, UNDEFINED_REFERENCE};
use super::{Entity, Resolver, shapes};

const PHYSICAL_REGISTER: &str = "one physical register, with its `$`";

/// A field's value, unless it is absent or `''`.
pub(super) fn filled<'f>(mapping: Node<'f>, key: &str) -> Option<Node<'f>> {
    mapping.get(key).filter(|value| value.raw().is_some_and(|raw| !raw.is_empty()))
}

pub(super) fn number<T: TryFrom<i128>>(mapping: Node, key: &str) -> Option<T> {
    mapping.get(key)?.integer()?.try_into().ok()
}

pub(super) fn is_set(mapping: Node, key: &str) -> bool {
    mapping.get(key).and_then(Node::boolean) == Some(true)
}

impl<'f> Resolver<'f, '_> {
    pub(super) fn header_entities(&mut self) {
        let header = self.function.header;
        self.declared_vregs();
        for live_in in header.list("liveins") {
            live_in.get("reg").and_then(|reg| self.physical_field(reg));
            filled(live_in, "virtual-reg").and_then(|vreg| self.virtual_field(vreg));
        }
        if let Some(list) = header.get("calleeSavedRegisters") {
            self.function.callee_saved = Some(list.items().filter_map(|reg| self.physical_field(reg)).collect());
        }
        for span in header.list("prefetch-targets").filter_map(Node::content) {
            if let Err(error) = mir::body::prefetch_target(self.text, span) {
                self.report.add(&HEADER_VALUE, error.span, error.message);
            }
        }
        self.constants();
        self.machine_metadata();
        self.frame();
        for table in header.get("jumpTable").into_iter().flat_map(|tables| tables.list("entries")) {
            self.define(Entity::JumpTable, table, 0);
            for block in table.list("blocks") {
                self.block_field(block);
            }
        }
    }

    /// Records the `id` of `item`, and returns it if it is new.
    pub(super) fn define(&mut self, entity: Entity, item: Node, index: usize) -> Option<u32> {
        self.define_number(entity, number(item, "id")?, item.get("id")?.span(), index)
    }

    fn define_number(&mut self, entity: Entity, id: u32, span: Span, index: usize) -> Option<u32> {
        let (first, _) = *self.entities.entry((entity, id)).or_insert((span, index));
        if first != span {
            let message = format!("`{}{id}` is defined twice", entity.spelling().0);
            self.report.add(&DUPLICATE_DEFINITION, span, message).related(first, "first defined here");
        }
        (first == span).then_some(id)
    }

    fn constants(&mut self) {
        for constant in self.function.header.list("constants") {
            self.define(Entity::Constant, constant, 0);
            let value = constant.get("value");
            let message = if is_set(constant, "isTargetSpecific") {
                "llc cannot read a target-specific constant"
            } else if value.is_none() {
                "a constant needs a `value`, such as `double 1.5`"
            } else if value.and_then(Node::string).is_some_and(|text| !mir::ir::starts_with_type(&text)) {
                "a constant starts with its IR type, as in `double 1.5`"
            } else {
                continue;
            };
            self.report.add(&HEADER_VALUE, value.unwrap_or(constant).span(), message);
        }
    }

    fn machine_metadata(&mut self) {
        let mut references = Vec::new();
        for span in self.function.header.list("machineMetadataNodes").filter_map(Node::content) {
            match MetadataDefinition::parse(self.text, span) {
                Ok(definition) => {
                    self.define_number(Entity::Metadata, definition.id, span, 0);
                    references.extend(definition.references);
                }
                Err(error) => drop(self.report.add(&HEADER_VALUE, error.span, error.message)),
            }
        }
        self.references(&references);
    }

    /// Parses the operand in a field and checks what it refers to. `accept` says whether it is `what`.
    pub(super) fn fragment<T>(&mut self, field: Node, what: &str, accept: impl Fn(Fragment) -> Option<T>) -> Option<T> {
        let span = field.content()?;
        let Ok(fragment) = Fragment::parse(self.text, span) else { return self.expected_in(field, what) };
        let references = fragment.references.clone();
        let value = accept(fragment).or_else(|| self.expected_in(field, what))?;
        self.references(&references).then_some(value)
    }

    fn expected_in<T>(&mut self, field: Node, what: &str) -> Option<T> {
        let finding = self.report.add(&HEADER_VALUE, field.span(), format!("expected {what}"));
        if let Some(content) = field.content()
            && what == PHYSICAL_REGISTER
        {
            let (offset, words) = register_refusal(self.text, content);
            finding.llc_refusal(offset, words);
        }
        None
    }

    /// The name of the register in a field, if it starts with one of `sigils`.
    pub(super) fn register_field(&mut self, field: Node, what: &str, sigils: &[char]) -> Option<Span> {
        let text = self.text;
        self.fragment(field, what, |fragment| match fragment.operand.kind {
            OperandKind::Register(register) if text[register.name].starts_with(sigils) => Some(register.name),
            _ => None,
        })
    }

    pub(super) fn physical_field(&mut self, field: Node) -> Option<Reg> {
        let name = self.register_field(field, PHYSICAL_REGISTER, &['$'])?;
        self.physical(name)
    }

    pub(super) fn virtual_field(&mut self, field: Node) -> Option<VReg> {
        let name = self.register_field(field, "a virtual register such as `'%0'`", &['%'])?;
        Some(self.vreg(name))
    }

    /// The number of the block that a field names.
    pub(super) fn block_field(&mut self, field: Node) -> Option<u32> {
        self.fragment(field, "a block such as `'%bb.0'`", |fragment| match fragment.operand.kind {
            OperandKind::Block(number) => Some(number),
            _ => None,
        })
    }

    pub(super) fn function_info_values(&mut self) {
        let before = self.report.len();
        if let Some(info) = self.function.header.get("machineFunctionInfo")
            && let Some(fields) = schema::function_info(self.isa)
        {
            self.info_mapping(info, fields);
        }
        self.note_header_faults(before);
    }

    fn info_mapping(&mut self, mapping: Node<'f>, fields: &'static [Field]) {
        for (key, value) in mapping.entries() {
            let is_meant = |field: &&Field| Some(field.key) == key.raw() && self.function.reads(field.releases());
            if let Some(field) = fields.iter().find(is_meant) {
                self.info_value(value, field, field.shape);
            }
        }
    }

    fn info_value(&mut self, value: Node<'f>, field: &Field, shape: Shape) {
        match shape {
            Shape::Mapping(fields) => self.info_mapping(value, fields),
            Shape::List(item) => {
                for node in value.items() {
                    self.info_value(node, field, *item);
                }
            }
            Shape::Register(_) if value.raw() == field.default.map(|default| default.trim_matches('\'')) => {}
            Shape::Register(class) => self.classed_register(value, field, class),
            Shape::Argument { class, may_be_on_stack } => match value.get("reg") {
                Some(reg) => self.classed_register(reg, field, Some(class)),
                None if may_be_on_stack || value.get("offset").is_none() => {}
                None => {
                    let words = format!("{} must be a register, not a stack location", field.key);
                    let message = format!("`{}` needs `reg`; it cannot be on the stack", field.key);
                    self.report.add(&HEADER_VALUE, value.span(), message).llc_refusal(value.span().start, words);
                }
            },
            Shape::FrameIndex => self.frame_position(value),
            _ => {}
        }
    }

    fn classed_register(&mut self, value: Node, field: &Field, class: Option<&str>) {
        let Some(reg) = self.physical_field(value) else { return };
        let Some(class) = class.and_then(|name| self.isa.class_named(name)) else { return };
        if !self.isa.class_contains(class, reg) {
            let span = value.content().unwrap_or(value.span());
            let wanted = self.function.describe_class(class);
            let message = format!("`{}` needs {wanted}, but `{}` is not one", field.key, &self.text[span]);
            self.report.add(&HEADER_VALUE, span, message).llc_refusal(span.end, "incorrect register class for field");
        }
    }

    fn frame_position(&mut self, value: Node) {
        let Some(Ok((is_fixed, position))) = value.raw().map(shapes::frame_index) else { return };
        let objects = self.function.frame.objects.iter().filter(|object| object.is_fixed == is_fixed).count();
        if !(0..objects as i64).contains(&position) {
            let (list, fixed) = if is_fixed { ("fixedStack", "fixed ") } else { ("stack", "") };
            let message = format!("`{list}` has {}, so none is at position {position}", count(objects, "object"));
            self.report.add(&UNDEFINED_REFERENCE, value.span(), message).llc_refusal(
                value.content().unwrap_or(value.span()).start + 1,
                format!("invalid {fixed}frame index {position}"),
            );
        }
    }

    pub(super) fn call_sites(&mut self) {
        let header = self.function.header;
        for site in header.list("callSites").chain(header.list("calledGlobals")) {
            self.call_position(site);
            for reg in site.list("fwdArgRegs").filter_map(|argument| argument.get("reg")) {
                self.physical_field(reg);
            }
            if let Some(callee) = site.get("callee")
                && let Some(name) = callee.string().filter(|name| !self.has_global(name))
            {
                self.report.add(&UNDEFINED_REFERENCE, callee.span(), format!("the IR module has no global `{name}`"));
            }
        }
    }

    fn call_block(&mut self, site: Node) -> Option<BlockId> {
        let (field, function) = (site.get("bb")?, &self.function);
        let Some(position) = number::<usize>(site, "bb") else {
            let number = function.reads(release::CALLS_NAME_THEIR_BLOCK).then(|| self.block_field(field))??;
            return self.function.blocks_by_number.get(&number).copied();
        };
        let block = function.syntax.body.blocks.get(position);
        if !function.reads(release::CALLS_GIVE_THEIR_POSITION) {
            let name = block.and_then(|block| block.number).map(|number| format!("'%bb.{number}'"));
            let fix = name.map(|name| self.upgrade(Fix::safe(format!("Replace with {name}"), field.span(), name)));
            self.report
                .add(&HEADER_VALUE, field.span(), "expected a block such as `'%bb.0'`, and not its position")
                .fix(fix)
                .llc_refusal(field.span().start, "expected a machine basic block reference");
            return None;
        }
        if block.is_none() {
            let message = format!("the function has {}", count(function.blocks.len(), "block"));
            self.report.add(&UNDEFINED_REFERENCE, field.span(), message);
        }
        block.map(|_| BlockId::new(position))
    }

    fn call_position(&mut self, site: Node) {
        let (Some(block), Some(offset)) = (self.call_block(site), number::<usize>(site, "offset")) else { return };
        let (function, instructions) = (&self.function, self.function.block(block).syntax().instructions);
        let span = site.get("offset").unwrap_or(site).span();
        match instructions.range().nth(offset).map(|index| function.instr(InstrId::new(index))) {
            Some(instr) if instr.is_broken() || instr.opcode().is(OpcodeFlags::CALL) => {}
            Some(instr) => {
                let message = format!("the instruction at this position is {}, which is not a call", instr.name());
                self.report.add(&UNDEFINED_REFERENCE, span, message).related(instr.opcode_span(), "this instruction");
            }
            None => {
                let message = format!("the block has {}", count(instructions.len(), "instruction"));
                self.report.add(&UNDEFINED_REFERENCE, span, message);
            }
        }
    }
}

/// What llc says of a field that should hold one physical register, and where.
fn register_refusal(text: &str, content: Span) -> (u32, &'static str) {
    match text[content].trim().split_once(|c: char| !c.is_ascii_alphanumeric() && !"$_-".contains(c)) {
        Some((name, rest)) if name.starts_with('$') => {
            (Span::of(rest.trim_start(), text).start, "expected end of string after the register reference")
        }
        _ => (content.start, "expected a named register"),
    }
}
