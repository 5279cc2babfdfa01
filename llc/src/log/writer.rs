//! A dump's tables and blocks, written out as a machine function: for our own checks, or for llc to read.

use std::collections::BTreeSet;
use std::fmt::Write;

use isa::Description;
use mir::MappedText;
use mir::log::{Dump, FrameObject, Line};
use mir::{Span, yaml};
use model::schema::Stack;
use rustc_hash::{FxHashMap, FxHashSet};

use super::selected::Known;
use super::{Section, spills};

/// The properties of a dump's heading that have a key in MIR, and whether llc infers them when the key is absent.
const PROPERTIES: [(&str, &str, bool); 10] = [
    ("Legalized", "legalized", false),
    ("RegBankSelected", "regBankSelected", false),
    ("Selected", "selected", false),
    ("FailedISel", "failedISel", false),
    ("TracksLiveness", "tracksRegLiveness", false),
    ("NoPHIs", "noPhis", true),
    ("IsSSA", "isSSA", true),
    ("NoVRegs", "noVRegs", true),
    ("FailsVerification", "failsVerification", false),
    ("TracksDebugUserValues", "tracksDebugUserValues", false),
];

/// What writing for llc needs, beyond writing for our own checks. llc wants all that is referred to defined.
#[derive(Clone, Default)]
pub(super) struct ForLlc {
    /// Lines of the header that the dump does not give.
    pub frame_info: String,
    pub function_info: String,
    pub local_area_offset: i64,
    /// As they are written after `@`.
    pub globals: BTreeSet<String>,
    /// The blocks of the IR function whose addresses are taken, as they are written after `%ir-block.`.
    pub ir_blocks: BTreeSet<String>,
    /// What the dump has and the MIR view lacks.
    pub losses: BTreeSet<&'static str>,
}

/// Writes one machine function.
pub(super) struct Writer<'a> {
    pub log: &'a str,
    section: &'a Section,
    dump: &'a Dump,
    pub out: MappedText,
    pub descriptions: Vec<&'static Description>,
    pub for_llc: Option<ForLlc>,
    pub has_masks: bool,
    /// The operand for each mask so far, by its text.
    pub masks: FxHashMap<&'a str, Option<String>>,
}

impl<'a> Writer<'a> {
    pub fn new(section: &'a Section, dump: &'a Dump, descriptions: Vec<&'static Description>) -> Writer<'a> {
        let log = section.excerpt.text.as_str();
        let out = MappedText::with_capacity(log.len() + 1024, dump.lines.len());
        Writer { log, section, dump, out, descriptions, for_llc: None, has_masks: false, masks: FxHashMap::default() }
    }

    pub fn name(&self) -> &'a str {
        Some(&self.log[self.dump.name]).filter(|name| !name.is_empty()).unwrap_or("unnamed")
    }

    /// What llc's own module says of the function. `None` when writing a test for llc, which gets a new module.
    pub fn known(&self) -> Option<&'a Known> {
        if self.for_llc.is_some() { None } else { self.section.surroundings.known.as_deref() }
    }

    /// Records that llc will not see `what`.
    pub fn lose(&mut self, what: &'static str) {
        if let Some(for_llc) = &mut self.for_llc {
            for_llc.losses.insert(what);
        }
    }

    /// Writes a function that is nothing but the instruction at `code`.
    pub fn lone_instruction(&mut self, code: Span) {
        self.out.write(code, &format!("---\nname: {}\nbody: |\n  bb.0:", yaml::quote(self.name())));
        self.instruction("\n    ", code);
        self.out.text.push_str("\n...\n");
    }

    pub fn function(&mut self) {
        let lines: Vec<_> = self.dump.syntax(self.log).collect();
        let (tables, code) =
            lines.split_at(lines.iter().take_while(|(_, it)| !matches!(it, Line::Label { .. })).count());
        self.out.write(self.dump.name, &format!("---\nname: {}\n", yaml::quote(self.name())));
        self.properties();
        if let Some(known) = self.known() {
            self.out.write(self.dump.name, &known.header);
        }
        self.function_live_ins(tables, code);
        self.frame_info(tables);
        self.stack_objects(tables, code);
        self.tables(tables);
        self.out.write(self.dump.name, "body: |");
        // The last line of a dump that breaks off may be cut too.
        let code = &code[..code.len().saturating_sub(usize::from(self.breaks_off()))];
        for block in code.chunk_by(|_, (_, next)| !matches!(next, Line::Label { .. })) {
            self.block(block);
        }
        self.out.text.push_str("\n...\n");
    }

    fn breaks_off(&self) -> bool {
        !self.dump.is_complete && self.dump.lines.last().is_some_and(|last| last.end as usize == self.log.len())
    }

    fn properties(&mut self) {
        for (property, key, is_inferred) in PROPERTIES {
            match self.dump.property(self.log, property) {
                Some(span) => self.out.write(span, &format!("{key}: true\n")),
                None if is_inferred => self.out.write(self.dump.properties, &format!("{key}: false\n")),
                None => {}
            }
        }
    }

    /// Adds to a list of the header, after its `key` unless `is_open` says that this has been written.
    fn item(&mut self, key: &str, is_open: &mut bool, origin: Span, item: String) {
        let start = if std::mem::replace(is_open, true) { String::new() } else { format!("{key}:\n") };
        self.out.write(origin, &format!("{start}{item}\n"));
    }

    /// The words of the code that start with `%`, without what follows their name or number.
    fn mentions(&self, code: &[(Span, Line)]) -> FxHashSet<&'a str> {
        let log = self.log;
        let name = |rest: &'a str| {
            let prefix = ["stack.", "fixed-stack."].into_iter().find(|prefix| rest.starts_with(prefix)).unwrap_or("");
            let length = rest[prefix.len()..].find(|c: char| !c.is_ascii_alphanumeric() && !"_-$".contains(c));
            &rest[..length.map_or(rest.len(), |length| prefix.len() + length)]
        };
        code.iter().flat_map(|&(span, _)| log[span].split('%').skip(1)).map(name).collect()
    }

    fn function_live_ins(&mut self, tables: &[(Span, Line)], code: &[(Span, Line)]) {
        let Some(list) =
            tables.iter().find_map(|(_, it)| if let Line::FunctionLiveIns(list) = it { Some(*list) } else { None })
        else {
            return;
        };
        // A register that the code no longer mentions has lost its class.
        let mentions = if self.for_llc.is_some() { self.mentions(code) } else { FxHashSet::default() };
        let mut is_open = false;
        for live_in in self.log[list].split(", ") {
            let (reg, vreg) = live_in.split_once(" in %").unwrap_or((live_in, ""));
            let vreg = if !vreg.is_empty() && mentions.contains(vreg) {
                format!(", virtual-reg: '%{vreg}'")
            } else {
                String::new()
            };
            let item = format!("  - {{ reg: {}{vreg} }}", yaml::quote(reg));
            self.item("liveins", &mut is_open, Span::of(reg, self.log), item);
        }
    }

    fn frame_info(&mut self, tables: &[(Span, Line)]) {
        let Some(for_llc) = &self.for_llc else { return };
        let mut info = for_llc.frame_info.clone();
        let (mut has_saves, mut has_restores) = (false, false);
        for (span, line) in tables {
            let (key, is_open) = match line {
                Line::SavePoint => ("  savePoint:\n", &mut has_saves),
                Line::RestorePoint => ("  restorePoint:\n", &mut has_restores),
                _ => continue,
            };
            let key = if std::mem::replace(is_open, true) { "" } else { key };
            _ = writeln!(info, "{key}    - point: {}", yaml::quote(&self.log[*span]));
        }
        self.out.text.extend((!info.is_empty()).then(|| format!("frameInfo:\n{info}")));
    }

    fn stack_objects(&mut self, tables: &[(Span, Line)], code: &[(Span, Line)]) {
        let objects = tables
            .iter()
            .filter_map(|&(span, it)| if let Line::FrameObject(it) = it { Some((span, it)) } else { None });
        let objects: Vec<_> = objects.collect();
        let first = objects.iter().map(|(_, object)| object.index).min().unwrap_or(0);
        let has_dead = objects.iter().any(|(_, object)| object.is_dead);
        let mentions = if has_dead { self.mentions(code) } else { FxHashSet::default() };
        let (is_for_llc, unspilled) = (self.for_llc.is_some(), &self.section.unspilled);
        let must_guess = is_for_llc && unspilled.is_none() && self.dump.property(self.log, "NoVRegs").is_some();
        let guessed = if must_guess { spills::by_their_uses(code, self.log) } else { FxHashSet::default() };
        if must_guess && !objects.is_empty() {
            self.lose("which stack objects are spill slots, which is told here from their uses");
        }
        for (key, prefix, is_fixed) in [("fixedStack", "fixed-stack", true), ("stack", "stack", false)] {
            let mut is_open = false;
            for (span, object) in objects.iter().filter(|(_, object)| (object.index < 0) == is_fixed) {
                let id = if is_fixed { object.index.saturating_sub(first) } else { object.index };
                let name = format!("{prefix}.{id}");
                if !object.is_dead || mentions.contains(&*name) {
                    let is_late = is_for_llc && unspilled.as_ref().is_some_and(|early| !early.contains(&object.index));
                    let fields = self.stack_object(object, is_late || guessed.contains(&*name));
                    self.item(key, &mut is_open, *span, format!("  - {{ id: {id}, {fields} }}"));
                }
            }
        }
    }

    fn stack_object(&self, object: &FrameObject, is_spill_slot: bool) -> String {
        let start = self.for_llc.as_ref().map_or(0, |for_llc| for_llc.local_area_offset);
        let offset = object.offset.map_or(0, |offset| offset.wrapping_add(start));
        let size = match object.size {
            Some(size) => format!("size: {size}"),
            None if object.is_dead => "size: 1".to_owned(),
            None if object.index < 0 => "size: 0".to_owned(),
            None => "type: variable-sized".to_owned(),
        };
        let stack = Stack::numbered(object.stack).map(|stack| stack.name).filter(|&name| name != "default");
        let is_spill_slot = (is_spill_slot && object.size.is_some()) || stack == Some("sgpr-spill");
        let kind = if is_spill_slot { ", type: spill-slot" } else { "" };
        let stack = stack.map_or(String::new(), |name| format!(", stack-id: {name}"));
        let more = self.known().and_then(|known| known.fixed_objects.get(&object.index)).map_or("", String::as_str);
        format!("offset: {offset}, {size}, alignment: {}{kind}{stack}{more}", object.alignment.max(1))
    }

    fn tables(&mut self, tables: &[(Span, Line)]) {
        let (mut has_constants, mut has_jumps) = (false, false);
        for &(span, line) in tables {
            match line {
                Line::Constant { number, value, alignment } => {
                    let known = self.known().and_then(|known| known.constants.get(&number)).cloned();
                    let value = yaml::quote(&known.unwrap_or_else(|| self.constant(&self.log[value], alignment)));
                    let item = format!("  - {{ id: {number}, value: {value}, alignment: {alignment} }}");
                    self.item("constants", &mut has_constants, span, item);
                }
                Line::JumpTable { number, blocks } => {
                    self.lose("the kind of the jump tables");
                    let blocks: Vec<_> = self.log[blocks].split_whitespace().map(yaml::quote).collect();
                    let item = format!("    - {{ id: {number}, blocks: [ {} ] }}", blocks.join(", "));
                    let kind =
                        self.known().and_then(|known| known.jump_table_kind.as_deref()).unwrap_or("block-address");
                    self.item(&format!("jumpTable:\n  kind: {kind}\n  entries"), &mut has_jumps, span, item);
                }
                _ => {}
            }
        }
        self.out.text.extend(self.for_llc.as_ref().map(|for_llc| for_llc.function_info.as_str()));
    }

    fn constant(&mut self, value: &str, alignment: u64) -> String {
        let elements = if value.contains(" x ") { None } else { value.strip_prefix('<') };
        match elements.and_then(|elements| elements.split_once(' ')) {
            _ if value.contains(['@', '%']) => {}
            Some((ty, _)) => return format!("<{} x {ty}> {value}", value.split(", ").count()),
            None if mir::ir::starts_with_type(value) && !value.starts_with(['[', '{']) => return value.to_owned(),
            None => {}
        }
        self.lose("the constants whose type is not shown, which are zero here");
        format!("[{alignment} x i8] zeroinitializer")
    }

    fn block(&mut self, lines: &[(Span, Line)]) {
        let mut indent = "\n    ";
        for (index, &(span, line)) in lines.iter().enumerate() {
            match line {
                Line::Label { number, label, attributes } => {
                    self.heading(number, label, attributes);
                    // Without a list, llc would infer successors.
                    if !lines[index..].iter().take(4).any(|(_, line)| matches!(line, Line::Successors(_))) {
                        self.out.write(label, "\n    successors:");
                    }
                }
                Line::Successors(list) => self.line(indent, list),
                Line::LiveIns => self.line(indent, span),
                Line::Instruction { code, opens_bundle } => {
                    self.instruction(indent, code);
                    if opens_bundle {
                        self.out.text.push_str(" {");
                        indent = "\n      ";
                    }
                }
                Line::BundleEnd => {
                    indent = "\n    ";
                    self.line(indent, span);
                }
                _ => {}
            }
        }
        self.out.text.push('\n');
    }

    fn line(&mut self, indent: &str, span: Span) {
        self.out.text.push_str(indent);
        self.out.copy(span, self.log);
    }

    /// Writes a block's heading, without its references to the IR.
    fn heading(&mut self, number: u32, label: Span, attributes: Span) {
        self.out.text.push_str("\n  ");
        self.out.write(label, &format!("bb.{number}"));
        let kept = self.log[attributes].split(", ").filter_map(|attribute| match attribute {
            _ if attribute.starts_with("ir-block-address-taken") => Some("machine-block-address-taken"),
            _ => attribute.starts_with(|c: char| c.is_ascii_lowercase()).then_some(attribute),
        });
        let kept = kept.collect::<Vec<_>>().join(", ");
        self.out.write(label.to(attributes), &if kept.is_empty() { ":".to_owned() } else { format!(" ({kept}):") });
    }
}
