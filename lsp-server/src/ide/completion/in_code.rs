//! What fits in a line of machine code, going by the opcode and the slot.

use isa::{Choice, ClassId, Constraint, Opcode, OpcodeFlags, SlotKind};
use mir::Releases;
use mir::body::InstructionFlags;
use rustc_hash::FxHashSet;

use super::{Kind, List, MAX_ITEMS, position_in};
use crate::ide::line::Place;
use crate::ide::signature::{implicit_operands, signature};

const REGISTER_FLAGS: [&str; 8] =
    ["killed", "undef", "dead", "renamable", "early-clobber", "internal", "implicit", "implicit-def"];

impl List<'_> {
    /// `lead` is the line up to the word.
    pub(super) fn code(&mut self, place: Place, lead: &str) {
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
            return self.classes(if is_whole { class } else { None });
        }
        if lead.ends_with("intrinsic(") {
            let names = self.function.isa.intrinsics().map(|intrinsic| format!("@{}", intrinsic.name()));
            for name in names {
                self.offer(Kind::Opcode, name, "");
            }
            return;
        }
        if let Some((name, part)) = self.typed.split_once('.')
            && let Some(vreg) = self.function.vregs().find(|&vreg| self.function.vreg_name(vreg) == name)
            // An unfinished `%stack.` is read as a register too, but has no class.
            && self.function.vreg(vreg).constraint.is_some()
        {
            self.typed = part;
            return self.parts_of(vreg, class);
        }

        match place {
            Place::Start { .. } if !self.typed.starts_with(['$', '%']) => self.start_of_instruction(index.is_some()),
            Place::Start { .. } if index.is_some() => self.registers(class),
            Place::Start { .. } => {}
            _ => self.operand(opcode, index, class, lead),
        }
    }

    /// `index` is that of the slot, or `None` for an implicit register. `class` is what that slot takes.
    fn operand(&mut self, opcode: Option<Opcode>, index: Option<usize>, class: Option<ClassId>, lead: &str) {
        let slot = opcode.zip(index).and_then(|(opcode, index)| opcode.slot(index));
        let names = opcode.map(|opcode| self.function.named_immediates(opcode));
        for name in names.into_iter().flatten() {
            self.offer(Kind::Keyword, name, "");
        }
        let is_past_slots = |opcode: Opcode| index.is_some() && slot.is_none() && !opcode.is(OpcodeFlags::VARIADIC);
        if let Some(opcode) = opcode.filter(|&opcode| is_past_slots(opcode)) {
            let missing = implicit_operands(self.function, opcode).filter(|operand| !lead.contains(operand));
            for operand in missing {
                self.offer(Kind::Register, operand, "");
            }
            return self.keywords(["implicit", "implicit-def"]);
        }
        if let Some(constraint) = opcode.zip(index).and_then(|(opcode, index)| opcode.constraints().nth(index)) {
            return self.allowed_by(constraint);
        }
        match (slot.map(|slot| slot.kind()), class) {
            _ if index.is_none() => self.implicit_registers(opcode),
            (Some(SlotKind::PcRel), None) => self.blocks(),
            (Some(SlotKind::GenericType(_)), _) => self.virtual_registers(None),
            // `%stack.0` and `%subreg.sub0` may stand for an immediate.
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
            let release = self.function.release;
            let flags = InstructionFlags::KEYWORDS.iter().map(|&(flag, _)| flag);
            self.keywords(flags.filter(|flag| Releases::of_keyword(flag).contains(release)));
            if starts_line {
                self.keywords(["successors:", "liveins:", "undef", "dead", "renamable", "early-clobber"]);
            }
        }
        self.opcodes();
    }

    /// Those that start with the typed text come first, and the shortest of them.
    fn opcodes(&mut self) {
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

    /// The opcode's own come first.
    fn implicit_registers(&mut self, opcode: Option<Opcode>) {
        let isa = self.function.isa;
        let own = opcode.into_iter().flat_map(|opcode| opcode.implicit_defs().chain(opcode.implicit_uses()));
        let own: Vec<String> = own.map(|reg| format!("${}", isa.reg_name(reg))).collect();
        self.registers(None);
        self.items.sort_by_key(|item| !own.contains(&item.label));
    }
}
