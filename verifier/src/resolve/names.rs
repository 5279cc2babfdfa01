//! The names that a target's description lacks. Each is a mistake, or is new in the user's LLVM.

use isa::{Description, Reg};
use mir::Span;
use model::Coverage;
use model::diagnostic::{Finding, Reason, Rule};

use super::Resolver;
use super::faults::{UNDESCRIBED_NAME, UNKNOWN_NAME};
use super::meant_opcodes::meant_opcodes;

impl Resolver<'_, '_> {
    /// The register that `span`, which includes the `$`, names.
    #[inline]
    pub(super) fn physical(&mut self, span: Span) -> Option<Reg> {
        let (isa, name) = (self.isa, &self.text[span.skip(1)]);
        let reg = isa.reg_named(name);
        if reg.is_none() {
            let is_nowhere = self.no_release_has(|isa| isa.reg_named(name).is_some());
            self.unknown_register_name("register", span, "$", isa.regs().map(|reg| isa.reg_name(reg)))?
                .unknown_everywhere(is_nowhere)
                .llc_refusal(span.start, format!("unknown register name '{name}'"));
        }
        reg
    }

    /// The instruction's operands are those from `start` on.
    #[cold]
    pub(super) fn unknown_opcode(&mut self, span: Span, start: usize) {
        let written = &self.text[span];
        let is_nowhere = self.no_release_has(|isa| isa.opcode_named(written).is_some());
        let search = self.spend_suggestion();
        let meant = search.map(|()| meant_opcodes(&self.function, written, &self.function.operands[start..]));
        let names = meant.into_iter().flatten().map(|opcode| opcode.name().to_owned());
        let is_built = self.built.as_ref().map(|built| built.has_opcode(written));
        if let Some(finding) = self.no_such("opcode", span, is_built) {
            finding.unknown_everywhere(is_nowhere).suggest(names);
        }
    }

    /// Reports an opcode that the description has and the user's build has dropped, and returns whether it did.
    #[inline]
    pub(super) fn dropped_opcode(&mut self, span: Span) -> bool {
        let is_dropped = self.built.as_ref().is_some_and(|built| !built.has_opcode(&self.text[span]));
        is_dropped && self.no_such("opcode", span, Some(false)).is_some()
    }

    /// As [`Self::unknown`], for a register, a class, a bank or a sub-register index.
    pub(super) fn unknown_register_name<'n>(
        &mut self,
        what: &'static str,
        span: Span,
        sigil: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Option<&mut Finding> {
        let word = &self.text[span.skip(sigil.len())];
        let is_built = self.built.as_ref().and_then(|built| built.has_register_name(word));
        let nearest = self.spend_suggestion().and_then(|()| self.function.machine.nearest(what, word, names));
        Some(self.no_such(what, span, is_built)?.suggest(nearest.map(|name| format!("{sigil}{name}"))))
    }

    /// Reports that the target has no `what` of the name at `span`. Those that it has are `names`.
    pub(super) fn unknown<'n>(&mut self, what: &'static str, span: Span, names: impl Iterator<Item = &'n str>) {
        let word = &self.text[span];
        let nearest = self.spend_suggestion().and_then(|()| self.function.machine.nearest(what, word, names));
        if let Some(finding) = self.no_such(what, span, None) {
            finding.suggest(nearest);
        }
    }

    /// `None` if the name is not known to be wrong. `is_built` says whether the user's build has it, if that is known.
    fn no_such(&mut self, what: &str, span: Span, is_built: Option<bool>) -> Option<&mut Finding> {
        let (target, release, written) = (self.isa.name(), self.isa.release(), &self.text[span]);
        let message = format!("{target} has no {what} `{written}`");
        match (self.coverage, is_built) {
            (Coverage::NoDescription, _) => None,
            (_, Some(true)) => {
                let words =
                    || format!("your build has the {what} `{written}`, but the tables of LLVM {release} lack it");
                self.report.skip("its operands", || Reason::new(span, words()));
                None
            }
            (_, Some(false)) => {
                let finding = self.report.add(&UNKNOWN_NAME, span, format!("{message} in your build"));
                Some(finding.by_the_build())
            }
            (Coverage::Exact, None) => Some(self.unrecognised(&UNKNOWN_NAME, span, message)),
            (Coverage::OtherRelease, None) => {
                Some(self.unrecognised(&UNKNOWN_NAME, span, format!("{message} in LLVM {release}")))
            }
        }
    }

    /// Reports a fault of `rule`, unless the text may be right in the user's LLVM, which has no description.
    pub(super) fn unrecognised(&mut self, rule: &'static Rule, span: Span, message: String) -> &mut Finding {
        if self.function.machine.may_differ() {
            let advice = "so this is not checked (`mirverify target import` describes your LLVM)";
            return self.report.add(&UNDESCRIBED_NAME, span, format!("{message}, {advice}"));
        }
        self.report.add(rule, span, message)
    }

    #[cold]
    fn no_release_has(&self, has_name: impl Fn(&'static Description) -> bool) -> bool {
        let (catalog, triple) = (self.context.catalog, self.function.subtarget.triple());
        !catalog.releases().into_iter().filter_map(|release| catalog.find(triple, release)).any(has_name)
    }
}
