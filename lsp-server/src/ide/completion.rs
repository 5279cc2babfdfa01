//! Completion of what fits where the cursor is.

use edit::mentions::{self, Entity, Family};
use isa::{Choice, ClassId, Constraint, Opcode, OpcodeFlags, SlotKind};
use mir::body::{InstructionFlags, tokens};
use mir::{Releases, Span};
use rustc_hash::FxHashSet;
use verifier::File;
use verifier::model::{Function, VReg};
use verifier::schema::Shape;

use super::line::{self, Place};
use super::signature::{implicit_operands, signature};
use super::skeleton::skeleton;
use super::{function_at, header, is_in_code, line_at, with_model};

/// A target has tens of thousands of opcodes. The editor asks again as the word grows.
const MAX_ITEMS: usize = 200;

const REGISTER_FLAGS: [&str; 8] =
    ["killed", "undef", "dead", "renamable", "early-clobber", "internal", "implicit", "implicit-def"];

pub struct Completions {
    pub replaces: Span,
    /// The best first.
    pub items: Vec<Item>,
}

pub struct Item {
    pub label: String,
    pub kind: Kind,
    pub detail: String,
    /// Markdown.
    pub documentation: Option<String>,
    /// What to insert, if not the label.
    pub template: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Opcode,
    Register,
    Class,
    Subregister,
    Block,
    Object,
    Keyword,
    Key,
    Skeleton,
}

/// `has_placeholders` is for the [`skeleton`].
pub fn in_file(file: &File, offset: u32, has_placeholders: bool) -> Option<Completions> {
    let in_function = |span| with_model(file, span, |function| complete(function, offset));
    let words = function_at(file, offset).and_then(in_function);
    let Some(mut list) = skeleton(file, offset, has_placeholders) else { return words };
    list.items.extend(words.into_iter().flat_map(|words| words.items));
    Some(list)
}

pub fn complete(function: &Function, offset: u32) -> Option<Completions> {
    let text = function.text;
    let before = &text[Span { start: line_at(text, offset).start, end: offset }];
    let lead = before.trim_end_matches(is_word_character);
    let mut list = List { function, typed: &before[lead.len()..], items: Vec::new() };
    if is_in_code(function, offset) {
        list.code(line::place(function, offset)?, lead);
    } else if !lead.ends_with(':') {
        list.header(&header::place(function, offset)?);
    }
    let List { typed, mut items, .. } = list;
    items.sort_by_key(|item| position_in(&item.label, typed) != Some(0));
    items.truncate(MAX_ITEMS);
    let typed = Span::of(typed, text);
    // Between two words, the cursor is before a new one.
    let is_inside_word = lead.len() < before.len() || lead.ends_with(':');
    Some(Completions { replaces: if is_inside_word { with_tail(text, typed) } else { typed }, items })
}

/// The whole of the word that starts with `typed`.
fn with_tail(text: &str, typed: Span) -> Span {
    let mut rest = tokens(text, Span { start: typed.start, end: line_at(text, typed.end).end });
    let is_word = |span: &Span| text[*span].chars().all(is_word_character);
    let word = rest.next().map(|token| token.span).filter(|span| span.start == typed.start).filter(is_word);
    Span { end: word.map_or(typed.end, |word| word.end.max(typed.end)), ..typed }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.$%@".contains(character)
}

/// Where `typed` occurs in `label`, in either case.
fn position_in(label: &str, typed: &str) -> Option<usize> {
    let last = label.len().checked_sub(typed.len())?;
    (0..=last).find(|&at| label.as_bytes()[at..at + typed.len()].eq_ignore_ascii_case(typed.as_bytes()))
}

struct List<'f> {
    function: &'f Function<'f>,
    /// The part of the word before the cursor.
    typed: &'f str,
    items: Vec<Item>,
}

impl<'f> List<'f> {
    fn offer(&mut self, kind: Kind, label: impl Into<String>, detail: impl Into<String>) {
        let label = label.into();
        if position_in(&label, self.typed).is_some() {
            self.items.push(Item { label, kind, detail: detail.into(), documentation: None, template: None });
        }
    }

    fn keywords<'k>(&mut self, words: impl IntoIterator<Item = &'k str>) {
        words.into_iter().for_each(|word| self.offer(Kind::Keyword, word, ""));
    }

    /// `lead` is the line up to the word.
    fn code(&mut self, place: Place, lead: &str) {
        let (opcode, index) = match place {
            // The colon opens the list by itself, and the next key may well be Enter.
            Place::Successors | Place::LiveIns if lead.ends_with(':') => return,
            Place::Successors => return self.blocks(),
            Place::LiveIns => return self.physical_registers(None),
            Place::Start { opcode, slot } | Place::Operand { opcode, slot } => (opcode, slot),
        };
        let slot = opcode.zip(index).and_then(|(opcode, index)| opcode.slot(index));
        let class = slot.and_then(|slot| self.function.slot_class(slot));
        if let Some(register) = lead.strip_suffix(':') {
            // With a sub-register index, the slot says nothing about the whole register.
            let is_whole = register.rsplit('%').next().is_some_and(|name| !name.contains('.'));
            return self.classes(class.filter(|_| is_whole));
        }
        if lead.ends_with("intrinsic(") {
            let names = self.function.isa.intrinsics().map(|intrinsic| format!("@{}", intrinsic.name()));
            return names.for_each(|name| self.offer(Kind::Opcode, name, ""));
        }
        if let Some((name, part)) = self.typed.split_once('.')
            && let Some(vreg) = self.function.vregs().find(|&vreg| self.function.vreg_name(vreg) == name)
            // An unfinished `%stack.` is read as a register too, but has no class.
            && self.function.vreg(vreg).constraint.is_some()
        {
            self.typed = part;
            return self.parts_of(vreg, class);
        }

        if let Place::Start { .. } = place {
            if !self.typed.starts_with(['$', '%']) {
                self.start_of_instruction(index.is_some());
            } else if index.is_some() {
                self.registers(class);
            }
            return;
        }
        let names = opcode.map(|opcode| self.function.named_immediates(opcode));
        names.into_iter().flatten().for_each(|name| self.offer(Kind::Keyword, name, ""));
        let is_past_slots = |opcode: Opcode| index.is_some() && slot.is_none() && !opcode.is(OpcodeFlags::VARIADIC);
        if let Some(opcode) = opcode.filter(|&opcode| is_past_slots(opcode)) {
            let missing = implicit_operands(self.function, opcode).filter(|operand| !lead.contains(operand));
            missing.for_each(|operand| self.offer(Kind::Register, operand, ""));
            return self.keywords(["implicit", "implicit-def"]);
        }
        if let Some(constraint) = opcode.zip(index).and_then(|(opcode, index)| opcode.constraints().nth(index)) {
            return self.allowed_by(constraint);
        }
        match (slot.map(|slot| slot.kind()), class) {
            _ if index.is_none() => self.implicit_registers(opcode),
            (Some(SlotKind::PcRel), None) => self.blocks(),
            (Some(SlotKind::GenericType(_)), _) => self.virtual_registers(None),
            (Some(SlotKind::Immediate | SlotKind::Target(_)), None) if !self.typed.starts_with("%s") => {}
            (_, Some(_)) => {
                self.registers(class);
                self.objects();
            }
            _ => {
                if opcode.is_none_or(|opcode| opcode.is(OpcodeFlags::BRANCH) || opcode.name().ends_with("PHI")) {
                    self.blocks();
                }
                self.objects();
                self.subregister_indices();
                self.registers(None);
            }
        }
        if !self.typed.is_empty() {
            self.keywords(REGISTER_FLAGS);
        }
    }

    /// What a hand-written description allows in any of its cases.
    fn allowed_by(&mut self, constraint: &Constraint) {
        for choice in constraint.cases().iter().flat_map(|case| &case.choices) {
            match choice {
                Choice::Class(class, _) => self.registers(Some(*class)),
                Choice::Register | Choice::Anything => self.registers(None),
                Choice::NoRegister => self.offer(Kind::Register, "$noreg", ""),
                Choice::Named(name, value) => self.offer(Kind::Keyword, value.to_string(), &**name),
                Choice::Stack => self.objects(),
                Choice::Block => self.blocks(),
                Choice::Immediate | Choice::Range(_) | Choice::Symbol => {}
            }
        }
        let mut seen = FxHashSet::default();
        self.items.retain(|item| seen.insert(item.label.clone()));
    }

    fn start_of_instruction(&mut self, starts_line: bool) {
        if self.typed.starts_with(|c: char| c.is_ascii_lowercase()) {
            let (flags, release) =
                (InstructionFlags::ALL_KEYWORDS.iter().map(|&(flag, _)| flag), self.function.release);
            self.keywords(flags.filter(|flag| Releases::of_keyword(flag).contains(release)));
            if starts_line {
                self.keywords(["successors:", "liveins:", "undef", "dead", "renamable", "early-clobber"]);
            }
        }
        let function = self.function;
        let exists = |&opcode: &Opcode| function.may_have(opcode);
        let ranked = |opcode: Opcode| {
            let is_later = position_in(opcode.name(), self.typed)? != 0;
            Some(((is_later, opcode.name().len(), opcode.name()), opcode))
        };
        let mut found: Vec<_> = function.isa.opcodes().filter(exists).filter_map(ranked).collect();
        // Editors sort the list again by their own measure, so putting these last would not keep them there.
        if found.iter().any(|&(_, opcode)| !function.is_encoded_form(opcode)) {
            found.retain(|&(_, opcode)| !function.is_encoded_form(opcode));
        }
        found.sort_unstable_by_key(|&(rank, _)| rank);
        for (_, opcode) in found.into_iter().take(MAX_ITEMS) {
            self.offer(Kind::Opcode, opcode.name(), signature(function, opcode).label);
        }
    }

    fn registers(&mut self, class: Option<ClassId>) {
        self.virtual_registers(class);
        self.physical_registers(class);
    }

    fn implicit_registers(&mut self, opcode: Option<Opcode>) {
        let isa = self.function.isa;
        let own = opcode.into_iter().flat_map(|opcode| opcode.implicit_defs().chain(opcode.implicit_uses()));
        let own: Vec<String> = own.map(|reg| format!("${}", isa.reg_name(reg))).collect();
        self.registers(None);
        self.items.sort_by_key(|item| !own.contains(&item.label));
    }

    /// Those that fit `wanted`, whole or in part. The latest come first.
    fn virtual_registers(&mut self, wanted: Option<ClassId>) {
        let (function, isa) = (self.function, self.function.isa);
        let cursor = Span::of(self.typed, function.text);
        let mut vregs: Vec<VReg> = function.vregs().collect();
        let defined_at = |vreg| function.vreg(vreg).first_def.map(|def| function.instr(def).syntax().span.end);
        vregs.sort_by_key(|&vreg| defined_at(vreg).and_then(|end| cursor.start.checked_sub(end)).unwrap_or(u32::MAX));
        for vreg in vregs {
            let register = function.vreg(vreg);
            // The word being typed is itself a register, with nothing known about it.
            let Some((_, constraint)) = register.constraint else { continue };
            let fits = |wanted| {
                let class = register.class()?;
                let has_fitting_part = || isa.subregs().any(|part| part_fits(function, class, part, Some(wanted)));
                (isa.is_subclass(class, wanted) || has_fitting_part()).then_some(())
            };
            if self.items.len() < MAX_ITEMS && wanted.is_none_or(|wanted| fits(wanted).is_some()) {
                let ty = function.spell_type(vreg).map(|ty| format!("({ty})")).unwrap_or_default();
                self.offer(Kind::Register, function.vreg_name(vreg), format!("{}{ty}", &function.text[constraint]));
            }
        }
    }

    fn physical_registers(&mut self, class: Option<ClassId>) {
        let isa = self.function.isa;
        let mut regs: Vec<_> = class.map_or_else(|| isa.regs().collect(), |class| isa.class_members(class).collect());
        regs.sort_by_key(|&reg| (isa.reg_name(reg).len(), isa.reg_name(reg)));
        regs.into_iter().for_each(|reg| self.offer(Kind::Register, format!("${}", isa.reg_name(reg)), ""));
    }

    fn classes(&mut self, wanted: Option<ClassId>) {
        let (function, isa) = (self.function, self.function.isa);
        let fits = |&class: &ClassId| wanted.is_none_or(|wanted| isa.is_subclass(class, wanted));
        let mut classes: Vec<_> = isa.classes().filter(|&class| isa.class_is_allocatable(class)).filter(fits).collect();
        classes.sort_by_key(|&class| (Some(class) != wanted, isa.class_name(class).len(), isa.class_name(class)));
        if wanted.is_none() {
            self.offer(Kind::Class, "_", "no bank");
            isa.banks().for_each(|bank| self.offer(Kind::Class, isa.bank_mir_name(bank), "bank"));
        }
        for class in classes {
            self.offer(
                Kind::Class,
                isa.class_mir_name(class),
                format!("{} bits", function.subtarget.class_bits(class)),
            );
        }
    }

    fn parts_of(&mut self, vreg: VReg, wanted: Option<ClassId>) {
        let (function, isa) = (self.function, self.function.isa);
        let class = function.vreg(vreg).class();
        let fits = |&part: &_| class.is_none_or(|class| part_fits(function, class, part, wanted));
        let mut parts: Vec<_> = isa.subregs().filter(fits).collect();
        parts.sort_by_key(|&part| (isa.subreg_name(part).len(), isa.subreg_name(part)));
        for part in parts {
            let bits = isa.subreg_bits(part).map(|bits| format!("{bits} bits"));
            self.offer(Kind::Subregister, isa.subreg_name(part), bits.unwrap_or_default());
        }
    }

    fn subregister_indices(&mut self) {
        let isa = self.function.isa;
        if self.typed.starts_with("%s") {
            let mut names: Vec<_> = isa.subregs().map(|part| isa.subreg_name(part)).collect();
            names.sort_by_key(|name| (name.len(), *name));
            names.into_iter().for_each(|name| self.offer(Kind::Subregister, format!("%subreg.{name}"), ""));
        }
    }

    fn blocks(&mut self) {
        let function = self.function;
        for block in function.blocks().filter(|block| block.syntax().number.is_some()) {
            self.offer(Kind::Block, block.name(), &function.text[block.syntax().name]);
        }
    }

    fn objects(&mut self) {
        for (_, declaration) in mentions::declarations(self.function) {
            if let Entity::Numbered(family, number) = declaration.entity
                && family != Family::Register
            {
                self.offer(Kind::Object, format!("{}{number}", family.prefix()), "");
            }
        }
    }

    fn header(&mut self, place: &header::Place) {
        let function = self.function;
        let Some(key) = place.value_of else {
            let mapping = place.path.iter().try_fold(function.header, |mapping, key| mapping.get(key));
            let is_absent = |key| key == self.typed || mapping.is_none_or(|mapping| mapping.get(key).is_none());
            let fields = place.fields(function).filter(|field| is_absent(field.key));
            let items = fields.filter(|field| position_in(field.key, self.typed).is_some()).map(|field| Item {
                label: field.key.to_owned(),
                kind: Kind::Key,
                detail: field.default.unwrap_or_default().to_owned(),
                documentation: Some(header::documentation(field)),
                template: None,
            });
            self.items = items.collect();
            return;
        };
        match place.field(function, key).map(header::item_shape) {
            Some(Shape::Bool) => self.keywords(["true", "false"]),
            Some(Shape::OneOf(words)) => self.keywords(words.iter().copied()),
            Some(Shape::Register(class)) => {
                self.physical_registers(class.and_then(|name| function.isa.class_named(name)));
            }
            Some(Shape::Text) if key == "class" => self.classes(None),
            Some(Shape::Text | Shape::FrameIndex) if self.typed.starts_with(['$', '%']) => {
                self.blocks();
                self.objects();
                self.registers(None);
            }
            _ => {}
        }
    }
}

/// Whether every register of `class` has `part`, and it is in `wanted`.
fn part_fits(function: &Function, class: ClassId, part: isa::SubRegIdx, wanted: Option<ClassId>) -> bool {
    match wanted {
        Some(wanted) => function.isa.matching_super_class(class, wanted, part) == Some(class),
        None => function.isa.subclass_with_subreg(class, part) == Some(class),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    fn labels(fixture: &Fixture) -> Vec<String> {
        fixture.ask(complete).into_iter().flat_map(|list| list.items).map(|item| item.label).collect()
    }

    /// `first` starts the list, and `absent` is not in it.
    #[track_caller]
    fn check(short: &str, first: &[&str], absent: &[&str]) {
        let labels = labels(&Fixture::new(short));
        assert_eq!(labels[..first.len().min(labels.len())], *first, "{short}");
        assert!(!absent.iter().any(|label| labels.contains(&label.to_string())), "{short}: {labels:?}");
    }

    #[test]
    fn opcodes_are_those_of_the_cpu() {
        check("$vgpr0 = v_mov_b32_e¦", &["V_MOV_B32_e32", "V_MOV_B32_e64"], &[]);
        check("S_WAIT¦", &["S_WAITCNT"], &["S_WAIT_LOADCNT"]);
        assert!(labels(&Fixture::on("amdgcn", "gfx1200", "S_WAIT_L¦")).contains(&"S_WAIT_LOADCNT".to_owned()));
        assert_eq!(labels(&Fixture::new("¦")).len(), MAX_ITEMS);
    }

    #[test]
    fn immediates_are_offered_by_name() {
        check("S_WAITCNT .V¦", &[".Vmcnt_0", ".Vmcnt_0_Expcnt_0_Lgkmcnt_0"], &[".Lgkmcnt_0"]);
        check("INLINEASM &\"\", attdialect, regd¦", &["regdef", "regdef-ec"], &[]);
    }

    #[test]
    fn encoded_forms_are_offered_only_when_nothing_else_matches() {
        check("S_ENDP¦", &["S_ENDPGM"], &["S_ENDPGM_vi"]);
        check("S_ENDPGM_v¦", &["S_ENDPGM_vi"], &[]);
        let on_gfx1100 = |short| labels(&Fixture::on("amdgcn", "gfx1100", short));
        assert!(on_gfx1100("IMAGE_SAMPLE_V1_V¦").contains(&"IMAGE_SAMPLE_V1_V2_gfx11".to_owned()));
        assert!(on_gfx1100("V_DUA¦")[0].starts_with("V_DUAL_"));
        assert!(!on_gfx1100("S_LOAD_¦").iter().any(|label| label.ends_with("_gfx11")));
    }

    #[test]
    fn the_whole_word_is_replaced() {
        for (short, replaced) in [
            ("$vgpr0 = V_MO¦V_B32_e32 0", "V_MOV_B32_e32"),
            ("$vgpr0 = COPY $vg¦pr1, implicit $exec", "$vgpr1"),
            ("$vgpr0 = COPY %¦wide.sub0", "%wide"),
            ("$vgpr0 = COPY ¦$vgpr1", ""),
            ("%0:vreg_64 = IMPLICIT_DEF\n%1 = COPY %0.¦sub1", "sub1"),
            ("%0:¦sreg_32 = COPY %1", "sreg_32"),
            ("%0:¦ = COPY %1", ""),
            ("S_BRANCH %b¦b.12", "%bb.12"),
            ("tracks¦RegLiveness: true\n\nS_NOP 0", "tracksRegLiveness"),
            ("machineFunctionInfo:\n  frameOffsetReg: '$s¦gpr33'\n\nS_NOP 0", "$sgpr33"),
        ] {
            let fixture = Fixture::new(short);
            assert_eq!(&fixture.text.as_str()[fixture.ask(complete).unwrap().replaces], replaced, "{short}");
        }
    }

    #[test]
    fn registers_fit_the_slot() {
        let defs = "%0:sreg_64 = IMPLICIT_DEF\n%1:vgpr_32 = IMPLICIT_DEF\n%2:vreg_64 = IMPLICIT_DEF\n";
        check(&format!("{defs}%3:vgpr_32 = GLOBAL_LOAD_DWORD ¦"), &["%2", "$vgpr0_vgpr1"], &["%0", "%1", "$vgpr0"]);
        check("$sg¦ = S_MOV_B64 0", &["$sgpr0_sgpr1", "$sgpr2_sgpr3"], &["$sgpr0", "$sgpr1_sgpr2"]);
        check("$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, ¦", &[], &["$vgpr0"]);
        check("$vgpr0 = V_MOV_B32_e32 0, ¦", &["implicit $exec"], &["$vgpr0"]);
        check("$vgpr0 = V_MOV_B32_e32 0, implicit $¦", &["$exec"], &[]);
        assert_eq!(labels(&Fixture::on("x86_64", "", "$eax = MOV32rr $eb¦")), ["$ebp", "$ebx"]);
    }

    #[test]
    fn classes_and_parts_fit_the_slot() {
        check("%0:¦ = V_MOV_B32_e32 0", &["vgpr_32"], &["sreg_32", "_"]);
        check("%0:vgp¦", &["vgpr", "vgpr_16"], &[]);
        check("%0:vreg_96 = IMPLICIT_DEF\n%1 = GLOBAL_LOAD_DWORD %0.¦", &["sub0_sub1", "sub1_sub2"], &["sub0"]);
        check("%0:vreg_64 = IMPLICIT_DEF\n%1 = COPY %0.s¦", &["sub0", "sub1"], &["sub2"]);
        check("%0 = REG_SEQUENCE %1, %subreg.s¦", &["%subreg.sub0"], &[]);
    }

    #[test]
    fn blocks_objects_and_intrinsics() {
        check("bb.0:\n  S_BRANCH ¦\nbb.4:", &["%bb.0", "%bb.4"], &["$vgpr0"]);
        check("bb.0:\n  successors: %bb.0, %bb.¦\nbb.4:", &["%bb.0", "%bb.4"], &[]);
        check("stack:\n  - { id: 3, size: 4 }\n\n$vgpr0 = V_MOV_B32_e32 %st¦", &["%stack.3"], &[]);
        check("%0 = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem¦", &["@llvm.amdgcn.workitem.id.x"], &[]);
        check("stack:\n  - { id: 3, size: 4 }\n\n$vgpr0 = V_MOV_B32_e32 %stack.¦", &["%stack.3"], &[]);
    }

    #[test]
    fn nothing_is_offered_in_a_comment_or_right_after_a_key() {
        for short in ["S_NOP 0 ; S_¦", "alignment: 1\n# leg¦\n\nS_NOP 0", "liveins:¦", "legalized:¦\n\nS_NOP 0"] {
            assert_eq!(labels(&Fixture::new(short)), [""; 0], "{short}");
        }
    }

    #[test]
    fn a_described_target_offers_its_own_choices() {
        assert_eq!(labels(&Fixture::hsail("$s1 = LD_U32 $noreg, $d0, 0, 3, ¦"))[..3], ["0", "1", "2"]);
        let bases = labels(&Fixture::hsail("$s1 = LD_U32 $noreg, $¦"));
        assert!(bases.contains(&"$d0".to_owned()) && !bases.contains(&"$c0".to_owned()), "{bases:?}");
    }

    #[test]
    fn header_keys_and_values_follow_the_nesting() {
        check("tracksRegLiveness: true\ntra¦\n\nS_NOP 0", &["tracksDebugUserValues"], &["tracksRegLiveness"]);
        check("machineFunctionInfo:\n  mode:\n    ieee: true\n  lds¦\n\nS_NOP 0", &["ldsSize"], &[]);
        check("machineFunctionInfo:\n  argumentInfo:\n    queuePtr: { ¦\n\nS_NOP 0", &["reg", "offset"], &[]);
        check("stack:\n- { id: 0 }\n- { id: 1, name: 'a, {',\n    ty¦\n\nS_NOP 0", &["type"], &[]);
        check("stack:\n  - id: 0\n    type: sp¦\n\nS_NOP 0", &["spill-slot"], &[]);
        check(
            "machineFunctionInfo:\n  scratchRSrcReg: '$sgpr0¦\n\nS_NOP 0",
            &["$sgpr0_sgpr1_sgpr2_sgpr3"],
            &["$sgpr0"],
        );
        check("legalized: ¦\n\nS_NOP 0", &["true", "false"], &[]);
    }
}
