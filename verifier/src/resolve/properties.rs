//! The function's properties: as the header states them, or else as the code shows them.

use mir::Span;
use mir::yaml::Node;
use model::diagnostic::Fix;
use model::{Function, Instr, Properties, Traits};

use super::Resolver;
use super::faults::FUNCTION_PROPERTY;
use super::header::is_set;

impl Resolver<'_, '_> {
    pub(super) fn properties(&mut self) {
        let (function, header) = (&self.function, self.function.header);
        let top_level = |traits| function.instructions_with(traits).filter(|instr| !instr.is_in_bundle());
        let phi = top_level(Traits::PHI).next().map(|phi| (phi.opcode_span(), "a PHI"));
        let fake_use =
            header.get("hasFakeUses").and_then(|_| top_level(Traits::META).find(|it| it.name() == "FAKE_USE"));
        let fake_use = fake_use.map(|instr| (instr.opcode_span(), "a FAKE_USE"));
        let vreg = function.vregs.first().map(|register| (register.first_mention, "a virtual register"));
        let (ssa_breach, ties_are_rewritten) = (ssa_breach(function), ties_are_rewritten(function));

        self.inferred("hasFakeUses", false, fake_use);
        self.function.properties = Properties {
            tracks_liveness: is_set(header, "tracksRegLiveness"),
            reg_bank_selected: is_set(header, "regBankSelected"),
            selected: is_set(header, "selected"),
            failed_isel: is_set(header, "failedISel"),
            tracks_debug_user_values: is_set(header, "tracksDebugUserValues"),
            no_phis: self.inferred("noPhis", true, phi),
            is_ssa: self.inferred("isSSA", true, ssa_breach),
            no_vregs: self.inferred("noVRegs", true, vreg),
            ties_are_rewritten,
        };
    }

    /// Whether `key: claim` holds. It does unless the header says otherwise or there is a `counterexample`.
    fn inferred(&mut self, key: &str, claim: bool, counterexample: Option<(Span, &str)>) -> bool {
        let field = self.function.header.get(key);
        let stated = field.and_then(Node::boolean);
        if stated == Some(claim)
            && let (Some(field), Some((span, what))) = (field, counterexample)
        {
            self.report
                .add(&FUNCTION_PROPERTY, field.span(), format!("`{key}` is {claim}, but the function has {what}"))
                .related(span, what)
                .fix(Fix::offered(format!("Set `{key}` to {}", !claim), field.span(), (!claim).to_string()));
        }
        stated != Some(!claim) && counterexample.is_none()
    }
}

fn ssa_breach(function: &Function) -> Option<(Span, &'static str)> {
    let has_repeats = function.vregs.iter().any(|register| register.def_count > 1);
    let mut is_defined = vec![false; if has_repeats { function.vregs.len() } else { 0 }];
    let suspects = function.instructions_with(if has_repeats { Traits::all() } else { Traits::SUBREGISTER });
    suspects.flat_map(Instr::operands).filter(|operand| operand.is_def()).find_map(|def| {
        let vreg = def.vreg()?;
        let is_repeat = has_repeats && std::mem::replace(&mut is_defined[vreg.index()], true);
        match def.subreg {
            Some(_) => Some((def.span(), "a definition of a part of a register")),
            None => is_repeat.then(|| (def.span(), "a second definition of a register")),
        }
    })
}

fn ties_are_rewritten(function: &Function) -> bool {
    let top_level = function.instructions_with(Traits::TIE).filter(|instr| !instr.is_in_bundle());
    let mut pairs = top_level
        .flat_map(|instr| {
            let uses = instr.operands().iter().filter(|o| o.is_use() && (o.reg().is_some() || o.vreg().is_some()));
            uses.filter_map(move |using| Some((using.value, instr.operand(using.tied_to()?)?.value)))
        })
        .peekable();
    pairs.peek().is_some() && pairs.all(|(using, def)| using == def)
}
