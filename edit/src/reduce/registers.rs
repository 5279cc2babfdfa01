//! Fixes the registers of what is left after a cut: their definitions, flags, classes and `liveins`, and the PHIs.

use mir::Span;
use mir::body::{ListKind, OperandKind, RegisterFlags};
use model::diagnostic::Edit;
use model::{Constraint, Function, Instr, InstrId, Operand, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cut::Cut;
use super::definedness::Losses;
use super::edges::Edges;
use crate::body::{lists, remove_live_ins};
use crate::header::{Part, prune};
use crate::places::code;
use crate::text::{indentation, insert, lines_of, replace};

pub struct Registers<'a> {
    function: &'a Function<'a>,
    cut: &'a Cut,
    edges: &'a Edges<'a>,
    losses: Losses,
    /// What is left of each virtual register.
    left: Vec<Left>,
}

#[derive(Clone, Copy, Default)]
struct Left {
    is_mentioned: bool,
    is_read: bool,
    is_defined: bool,
    has_class: bool,
    /// It is read in place of another, so it may live longer.
    is_substitute: bool,
}

/// `:class`, `:bank(type)` or the like, as on a definition.
pub fn annotation(function: &Function, vreg: VReg) -> String {
    let register = function.vreg(vreg);
    let class = match register.constraint {
        Some((Constraint::Bank(None), _)) | None => "_",
        Some((_, span)) => function.text[span].trim_matches(['\'', '"']),
    };
    let written = &function.text[register.type_span];
    let ty = match written.find('(') {
        Some(open) if register.ty.is_some() => &written[open..],
        _ => "",
    };
    format!(":{class}{ty}")
}

impl<'a> Registers<'a> {
    pub fn after(function: &'a Function<'a>, cut: &'a Cut, edges: &'a Edges<'a>) -> Registers<'a> {
        let mut left = vec![Left::default(); function.vregs().len()];
        for instr in function.instructions().filter(|&instr| cut.keeps(instr)) {
            let inputs = instr.is_phi().then(|| edges.inputs(instr)).flatten();
            let inputs: Option<FxHashSet<usize>> = inputs.map(|inputs| inputs.iter().map(|&(at, _)| at).collect());
            for (at, operand) in instr.operands().iter().enumerate() {
                let (Some(vreg), OperandKind::Register(syntax)) = (operand.vreg(), operand.kind()) else { continue };
                if at > 0 && inputs.as_ref().is_some_and(|inputs| !inputs.contains(&at)) {
                    continue;
                }
                let substitute = cut.substitutes.get(&vreg);
                let left = &mut left[substitute.unwrap_or(&vreg).index()];
                left.is_mentioned = true;
                left.is_read |= operand.is_use() && !instr.is_debug() && !operand.has(RegisterFlags::UNDEF);
                left.is_defined |= operand.is_def();
                left.has_class |= !syntax.class.is_empty();
                left.is_substitute |= substitute.is_some();
            }
        }
        Registers { function, cut, edges, losses: Losses::of(function, cut, edges), left }
    }

    /// Whether the register is read, and had definitions, of which none is left.
    fn is_orphan(&self, vreg: VReg) -> bool {
        let left = self.left[vreg.index()];
        left.is_read && !left.is_defined && self.function.vreg(vreg).def_count > 0
    }

    fn has_stand_in(&self, vreg: VReg) -> bool {
        self.is_orphan(vreg) && (self.cut.has_stand_ins || self.function.vreg(vreg).ty.is_some())
    }

    fn is_in_header(&self, vreg: VReg) -> bool {
        self.function
            .vreg(vreg)
            .constraint
            .is_some_and(|(_, span)| !code(self.function).is_some_and(|it| it.covers(span)))
    }

    /// Returns the removed instructions whose place stand-ins have taken.
    pub fn write(&self, edits: &mut Vec<Edit>) -> FxHashSet<InstrId> {
        let (function, text) = (self.function, self.function.text);
        for instr in function.instructions().filter(|&instr| self.cut.keeps(instr)) {
            let inputs = instr.is_phi().then(|| self.edges.inputs(instr)).flatten();
            // A PHI whose predecessors have changed keeps only its result, and gets all of its inputs anew.
            let unmoved = if inputs.is_some() { 1 } else { usize::MAX };
            for (at, operand) in instr.operands().iter().enumerate().take(unmoved) {
                edits.extend(self.fixed(instr, at, operand).map(|fixed| replace(operand.syntax.span, fixed)));
            }
            if let (Some(inputs), [_, first, .., last]) = (inputs, instr.operands()) {
                let input = |(at, from)| {
                    let operand: &Operand = &instr.operands()[at];
                    let value = self.fixed(instr, at, operand).unwrap_or_else(|| text[operand.syntax.span].to_owned());
                    format!("{value}, {}", function.block(from).name())
                };
                edits.push(replace(
                    first.syntax.span.to(last.syntax.span),
                    Vec::from_iter(inputs.into_iter().map(input)).join(", "),
                ));
            }
        }
        for block in function.blocks().filter(|block| block.list(ListKind::LiveIns).is_some()) {
            remove_live_ins(block, |item| self.losses.live_ins.contains(&item.start), edits);
        }
        let is_gone = |&vreg: &VReg| !self.left[vreg.index()].is_mentioned && !self.is_in_header(vreg);
        let gone: FxHashSet<_> = function.vregs().filter(is_gone).map(|vreg| function.vreg_name(vreg)).collect();
        let names_gone = |part: Part| part.value.raw().is_some_and(|name| gone.contains(name));
        prune(function, |part| ["virtual-reg", "preferred-register"].contains(&part.key) && names_gone(part), edits);
        self.write_stand_ins(edits)
    }

    /// The new text of an operand, if it needs one.
    fn fixed(&self, instr: Instr, at: usize, operand: &Operand) -> Option<String> {
        let (function, text) = (self.function, self.function.text);
        let OperandKind::Register(syntax) = operand.kind() else { return None };
        let substitute = operand.vreg().and_then(|vreg| self.cut.substitutes.get(&vreg)).copied();
        let vreg = substitute.or(operand.vreg());
        let left = vreg.map(|vreg| self.left[vreg.index()]).unwrap_or_default();
        let has_stand_in = vreg.is_some_and(|vreg| self.has_stand_in(vreg));
        let is_orphan = vreg.is_some_and(|vreg| self.is_orphan(vreg)) && operand.reads() && !instr.is_debug();
        let becomes_undef = !has_stand_in && (is_orphan || self.losses.reads.contains(&(instr.id(), at)));
        let has_class = left.has_class || has_stand_in || vreg.is_none_or(|vreg| self.is_in_header(vreg));
        let had_class = |vreg| function.vreg(vreg).constraint.is_some() || function.vreg(vreg).ty.is_some();
        let needs_class = !has_class && vreg.is_some_and(had_class) && (operand.is_def() || !left.is_defined);
        if !becomes_undef && !needs_class && !left.is_substitute {
            return None;
        }

        let whole = operand.syntax.span;
        let mut flags: Vec<&str> = text[Span { end: syntax.name.start, ..whole }].split_ascii_whitespace().collect();
        flags.retain(|&flag| match flag {
            "killed" => !becomes_undef && !left.is_substitute,
            "dead" => !left.is_substitute,
            _ => true,
        });
        if becomes_undef {
            flags.insert(flags.iter().position(|&flag| flag == "renamable").unwrap_or(flags.len()), "undef");
        }
        let name = substitute.map_or(text[syntax.name].into(), |vreg| function.vreg_name(vreg));
        let part = Span { start: syntax.name.end, ..operand.span() };
        let rest = Span { start: operand.span().end, ..whole };
        let class = match vreg {
            Some(vreg) if needs_class => annotation(function, vreg),
            _ => String::new(),
        };
        let class = if rest.is_empty() { &class } else { class.split('(').next().unwrap_or_default() };
        let flags: String = flags.into_iter().flat_map(|flag| [flag, " "]).collect();
        Some(format!("{flags}{name}{}{class}{}", &text[part], &text[rest]))
    }

    /// Each goes where its definition was, if it can. The others go at the top of the function.
    fn write_stand_ins(&self, edits: &mut Vec<Edit>) -> FxHashSet<InstrId> {
        let (function, text) = (self.function, self.function.text);
        let mut by_place: FxHashMap<Option<InstrId>, Vec<String>> = FxHashMap::default();
        for vreg in function.vregs().filter(|&vreg| self.has_stand_in(vreg)) {
            let register = function.vreg(vreg);
            let is_generic = register.ty.is_some() && !function.properties.selected;
            let opcode = if is_generic { "G_IMPLICIT_DEF" } else { "IMPLICIT_DEF" };
            let has_room = |&id: &InstrId| {
                let instr = function.instr(id);
                let is_plain = !instr.is_phi() && !instr.is_in_bundle() && !instr.syntax().opens_bundle;
                is_plain && !instr.is(isa::OpcodeFlags::TERMINATOR) && !self.cut.blocks.contains(&instr.block().id())
            };
            let place = if register.def_count == 1 { register.first_def.filter(has_room) } else { None };
            by_place.entry(place).or_default().push(format!(
                "{}{} = {opcode}",
                function.vreg_name(vreg),
                annotation(function, vreg)
            ));
        }
        for (place, lines) in &by_place {
            if let Some(span) = place.map(|id| function.instr(id).syntax().span) {
                edits.push(replace(span, lines.join(&format!("\n{}", indentation(text, span.start)))));
            } else if let Some(entry) = function.blocks().find(|block| !self.cut.blocks.contains(&block.id())) {
                let syntax = entry.syntax();
                let lists = lists(entry).map(|list| list.span);
                let phis = entry.top_level().take_while(|instr| instr.is_phi()).map(|phi| phi.syntax().span);
                let end = lines_of(text, lists.chain(phis).last().unwrap_or(syntax.heading)).end;
                let indentation = indentation(text, syntax.label.start);
                edits.push(insert(end, String::from_iter(lines.iter().map(|line| format!("{indentation}  {line}\n")))));
            }
        }
        by_place.into_keys().flatten().collect()
    }
}
