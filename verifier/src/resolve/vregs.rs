//! Virtual registers: their names, and the classes, banks and types that their mentions give them.

use std::fmt::Display;

use isa::Reg;
use mir::body::{RegisterFlags, RegisterOperand};
use mir::yaml::Node;
use mir::{Span, Type};
use model::diagnostic::Finding;
use model::{Constraint, Facts, InstrId, Traits, VReg, VirtualRegister};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Resolver;
use super::faults::{DUPLICATE_DEFINITION, HEADER_VALUE, REGISTER_DECLARATION};
use super::header::{filled, number};

pub(super) struct Names<'f> {
    by_number: Vec<Option<VReg>>,
    /// `by_number` never grows past this, so that a number in the file cannot size it.
    dense_limit: usize,
    by_name: FxHashMap<&'f str, VReg>,
    /// By [`short_name`]. A function names few classes, and each many times.
    constraints: SmallVec<[(u128, Constraint); 8]>,
}

impl Names<'_> {
    pub fn new(text_length: usize) -> Self {
        Names {
            by_number: Vec::new(),
            dense_limit: text_length / 2,
            by_name: FxHashMap::default(),
            constraints: SmallVec::new(),
        }
    }
}

impl<'f> Resolver<'f, '_> {
    /// The register that `span`, which includes the `%`, names.
    #[inline]
    pub(super) fn vreg(&mut self, span: Span) -> VReg {
        let digits = &self.text.as_bytes()[span.skip(1).range()];
        let add_digit =
            |number: usize, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + usize::from(byte - b'0'));
        let short_number = if digits.len() < 10 { digits.iter().try_fold(0, add_digit) } else { None };
        match short_number.and_then(|number| *self.vreg_names.by_number.get(number)?) {
            Some(known) => known,
            None => {
                let name = &self.text[span.skip(1)];
                self.vreg_called(short_number.or_else(|| name.parse().ok()), span.skip(1), span)
            }
        }
    }

    #[inline]
    fn vreg_called(&mut self, number: Option<usize>, name: Span, mention: Span) -> VReg {
        let (names, vregs) = (&mut self.vreg_names, &mut self.function.vregs);
        let fresh = VReg::new(vregs.len());
        let vreg = match number {
            Some(number) if number < names.dense_limit => {
                if number >= names.by_number.len() {
                    names.by_number.resize((2 * number + 16).min(names.dense_limit), None);
                }
                *names.by_number[number].get_or_insert(fresh)
            }
            _ => *names.by_name.entry(self.text[name].trim_start_matches('0')).or_insert(fresh),
        };
        if vreg == fresh {
            vregs.push(VirtualRegister {
                first_mention: mention,
                constraint: None,
                ty: None,
                type_span: mention,
                def_count: 0,
                first_def: None,
                may_have_lost_def: false,
                is_broken: false,
            });
            let fits = number.is_some_and(|number| u32::try_from(number).is_ok());
            if !fits && self.text[name].starts_with(|c: char| c.is_ascii_digit()) {
                self.report_broken(vreg, mention, "a register's number must fit 32 bits".to_owned(), None);
            }
        }
        vreg
    }

    pub(super) fn declared_vregs(&mut self) {
        for item in self.function.header.list("registers") {
            let plain = item.routine_register().map(|plain| (plain.number, plain.id, plain.class));
            let written = || Some((number(item, "id")?, item.get("id")?.content()?, item.get("class")?.content()?));
            let Some((number, id, class)) = plain.or_else(written) else { continue };
            let vreg = self.vreg_called(Some(number as usize), id, id);
            if let Some((_, first)) = self.function.vreg(vreg).constraint {
                let message = format!("`%{number}` is declared twice");
                self.report.add(&DUPLICATE_DEFINITION, id, message).related(first, "first declared here");
                continue;
            }
            self.constrain(vreg, class);
            if plain.is_some() {
                continue;
            }
            if let Some(preferred) = filled(item, "preferred-register") {
                self.preferred_register(vreg, class, preferred);
            }
            for flag in item.list("flags").filter_map(Node::content) {
                self.register_flag(flag);
            }
            self.allocation_state(vreg, item);
        }
    }

    fn preferred_register(&mut self, vreg: VReg, class: Span, preferred: Node) {
        if let Some((Constraint::Bank(_), _)) = self.function.vreg(vreg).constraint {
            self.report.add(&HEADER_VALUE, class, "only a register with a class can have a `preferred-register`");
        }
        match self.register_field(preferred, "a register", &['$', '%']) {
            Some(name) if self.text[name].starts_with('$') => _ = self.physical(name),
            Some(name) => _ = self.vreg(name),
            None => {}
        }
    }

    /// What the register allocator had decided when the function was written.
    fn allocation_state(&mut self, vreg: VReg, item: Node) {
        if let Some(origin) = filled(item, "split-from").filter(|&origin| self.virtual_field(origin) == Some(vreg)) {
            self.report.add(&HEADER_VALUE, origin.span(), "a register cannot be split from itself");
        }
        if let Some(home) = filled(item, "assigned-phys").filter(|&home| self.physical_field(home) == Some(Reg::NONE)) {
            self.report.add(&HEADER_VALUE, home.span(), "a register cannot be assigned to `$noreg`");
        }
        for hint in item.list("anti-hints") {
            if self.virtual_field(hint).is_some()
                && self.function.vreg(vreg).constraint.is_some_and(|(it, _)| matches!(it, Constraint::Bank(_)))
            {
                self.report.add(&HEADER_VALUE, hint.span(), "only a register with a class can have `anti-hints`");
            }
        }
    }

    fn register_flag(&mut self, flag: Span) {
        if let Some(known) =
            self.function.backend.constants.register_flags.filter(|known| !known.contains(&&self.text[flag]))
        {
            let message = format!("{} has no register flag `{}`", self.isa.name(), &self.text[flag]);
            let nearest = self.nearest(&self.text[flag], "", known.iter().copied());
            self.unknown_syntax(&super::UNKNOWN_NAME, flag, message).suggest(nearest);
        }
    }

    /// Applies what one mention says of its register, and returns whether that has a type now. `ty` is the mention's,
    /// as llc holds it.
    #[inline]
    pub(super) fn declare(&mut self, vreg: VReg, mention: &RegisterOperand, ty: Option<Type>, whole: Span) -> bool {
        if !mention.class.is_empty() {
            self.constrain(vreg, mention.class);
        }
        let (register, is_def) = (&mut self.function.vregs[vreg.index()], mention.flags.contains(RegisterFlags::DEF));
        if is_def {
            register.def_count += 1;
            register.first_def.get_or_insert(InstrId::new(self.function.instrs.len()));
        }
        let span = Span { start: mention.name.start, end: whole.end };
        match (ty, register.ty) {
            (Some(ty), None) => (register.ty, register.type_span) = (Some(ty), span),
            (Some(ty), Some(known)) if ty != known => self.retype(vreg, known, ty, span),
            (None, _) if is_def && matches!(register.constraint, Some((Constraint::Bank(_), _))) => {
                self.missing_type(vreg, mention.name, span);
            }
            _ => {}
        }
        self.function.vreg(vreg).ty.is_some()
    }

    /// Of the types that agree, llc keeps the last.
    fn retype(&mut self, vreg: VReg, known: Type, ty: Type, span: Span) {
        if self.function.types_agree(known, ty) {
            self.function.vregs[vreg.index()].ty = Some(ty);
        } else {
            self.conflict(vreg, (ty, span), (known, self.function.vreg(vreg).type_span));
        }
    }

    #[cold]
    fn conflict(&mut self, vreg: VReg, (here, span): (impl Display, Span), (before, first): (impl Display, Span)) {
        let message = format!("`{}` is `{here}` here, but it was declared `{before}`", self.function.vreg_name(vreg));
        self.report_broken(vreg, span, message, Some(first));
    }

    #[cold]
    fn missing_type(&mut self, vreg: VReg, name: Span, span: Span) {
        let message = format!("`{}` is generic, so its definition needs a type such as `(s32)`", &self.text[name]);
        self.report_broken(vreg, span, message, None);
    }

    #[inline]
    fn constrain(&mut self, vreg: VReg, span: Span) {
        let key = short_name(self.text, span);
        let seen = self.vreg_names.constraints.iter().find(|&&(known, _)| Some(known) == key).map(|&(_, seen)| seen);
        let Some(constraint) = seen.or_else(|| self.constraint_named(span)) else {
            self.function.vregs[vreg.index()].is_broken = true;
            return;
        };
        let (known, first) = *self.function.vregs[vreg.index()].constraint.get_or_insert((constraint, span));
        if known != constraint {
            self.conflict(vreg, (&self.text[span], span), (&self.text[first], first));
        }
    }

    fn constraint_named(&mut self, span: Span) -> Option<Constraint> {
        let (isa, name) = (self.isa, &self.text[span]);
        let constraint = match name {
            "_" => Some(Constraint::Bank(None)),
            _ => isa.class_named(name).map(Constraint::Class),
        };
        let Some(constraint) = constraint.or_else(|| Some(Constraint::Bank(Some(isa.bank_named(name)?)))) else {
            let classes = isa.classes().map(|class| isa.class_mir_name(class));
            let banks = isa.banks().map(|bank| isa.bank_mir_name(bank));
            self.unknown_register_name("register class or bank", span, "", classes.chain(banks));
            return None;
        };
        let known = &mut self.vreg_names.constraints;
        if known.len() < known.inline_size() {
            known.extend(short_name(self.text, span).map(|key| (key, constraint)));
        }
        Some(constraint)
    }

    /// Reports the first fault in a register's declaration. Its other mentions then stay silent.
    fn report_broken(&mut self, vreg: VReg, span: Span, message: String, first: Option<Span>) -> Option<&mut Finding> {
        if std::mem::replace(&mut self.function.vregs[vreg.index()].is_broken, true) {
            return None;
        }
        let finding = self.report.add(&REGISTER_DECLARATION, span, message);
        Some(match first {
            Some(first) => finding.related(first, "declared here"),
            None => finding,
        })
    }

    pub(super) fn finish_vregs(&mut self) {
        // A line that broke before its opcode may have lost the very name of its result.
        let names_were_lost =
            self.function.instructions_with(Traits::BROKEN).any(|instr| instr.opcode_span().is_empty());
        // A definition that conflicts with another is often one that has the wrong name.
        let has_conflict = self.function.vregs.iter().any(|register| register.is_broken && register.def_count > 1);
        let (mut has_broken, knows_declarations) = (false, self.function.knows(Facts::DECLARATIONS));
        for vreg in self.function.vregs() {
            let register = &mut self.function.vregs[vreg.index()];
            let is_undefined = register.def_count == 0;
            register.may_have_lost_def |= names_were_lost && is_undefined;
            let is_excused = register.may_have_lost_def || !knows_declarations || (has_conflict && is_undefined);
            match register.constraint {
                None if is_excused => register.is_broken = true,
                None => self.undeclared(vreg),
                Some((Constraint::Class(class), span)) if !self.isa.class_is_allocatable(class) => {
                    let name = &self.text[span];
                    let message = format!("a virtual register cannot have class `{name}`, which is not allocatable");
                    if let Some(finding) = self.report_broken(vreg, span, message, None) {
                        finding.may_have_changed();
                    }
                }
                Some(_) => {}
            }
            has_broken |= self.function.vreg(vreg).is_broken;
        }
        if has_broken {
            self.mute_uses_of_broken();
        }
    }

    fn mute_uses_of_broken(&mut self) {
        let function = &mut self.function;
        for instr in &mut function.instrs {
            let mut vregs = instr.operands.of(&function.operands).iter().filter_map(|operand| operand.vreg());
            instr.traits |= Traits::MUTED.when(vregs.any(|vreg| function.vregs[vreg.index()].is_broken));
            function.traits |= instr.traits;
        }
    }

    fn undeclared(&mut self, vreg: VReg) {
        let (name, register) = (self.function.vreg_name(vreg), self.function.vreg(vreg));
        let message = match (register.def_count, register.ty) {
            (0, _) => format!("`{name}` is never defined, and has no class or bank"),
            (_, Some(ty)) => format!("`{name}` has no class or bank; a generic register is written `{name}:_({ty})`"),
            (_, None) => format!("`{name}` has no class or bank; give it one here, as in `{name}:CLASS`"),
        };
        self.report_broken(vreg, register.first_mention, message, None);
    }
}

/// The text of `span` and its length as one number, if they fit.
#[inline]
fn short_name(text: &str, span: Span) -> Option<u128> {
    let (window, length) = (text.as_bytes()[span.start as usize..].first_chunk()?, span.range().len());
    (1..16).contains(&length).then(|| u128::from_le_bytes(*window) << (128 - 8 * length) | length as u128)
}
