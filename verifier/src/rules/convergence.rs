//! Convergence control tokens.

use isa::OpcodeFlags;
use mir::Span;
use mir::body::InstructionFlags;
use model::analysis::Cycles;
use model::diagnostic::{Reason, Report, Rule, Subject};
use model::{AsmFlags, Function, Instr, InstrId, Traits, VReg, rule};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) static RULES: &[&Rule] = &[&CONVERGENCE];

rule! {
    /// A convergence token is defined or used against the rules of convergence control.
    ///
    /// A token comes from `CONVERGENCECTRL_ENTRY`, `_ANCHOR` or `_LOOP`. Only convergent instructions use tokens, one
    /// each; if any of them does, all must. The regions from tokens to their uses must nest, and a token enters a cycle
    /// only through one `CONVERGENCECTRL_LOOP` in its header.
    pub(super) static CONVERGENCE: Error "convergence" in_every_release true
    bad "%0:sreg_64 = CONVERGENCECTRL_ANCHOR\nS_BARRIER"
    good "%0:sreg_64 = CONVERGENCECTRL_ANCHOR\nS_BARRIER implicit %0"
}

/// Regions are not checked where cycles, or the tokens that are open between blocks, nest deeper than this.
const MAX_NESTING: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum Control {
    Entry,
    Anchor,
    Loop,
}

fn control(instr: Instr) -> Option<Control> {
    match instr.opcode().is(OpcodeFlags::CONVERGENT).then(|| instr.name())? {
        "CONVERGENCECTRL_ENTRY" => Some(Control::Entry),
        "CONVERGENCECTRL_ANCHOR" => Some(Control::Anchor),
        "CONVERGENCECTRL_LOOP" => Some(Control::Loop),
        _ => None,
    }
}

fn is_convergent(instr: Instr) -> bool {
    instr.asm_flags().contains(AsmFlags::CONVERGENT)
        || (instr.is(OpcodeFlags::CONVERGENT) && !instr.has_flag(InstructionFlags::NO_CONVERGENT))
}

struct Checker<'f, 'r> {
    function: &'f Function<'f>,
    report: &'r mut Report,
    /// The token that each instruction uses, as its definition and the operand that names it.
    uses: FxHashMap<InstrId, (Instr<'f>, Span)>,
    is_controlled: Option<bool>,
}

pub(super) fn check(function: &Function, report: &mut Report) {
    if !function.traits.contains(Traits::CONVERGENCE_CONTROL) || function.traits.contains(Traits::MUTED) {
        return;
    }
    let mut checker = Checker { function, report, uses: FxHashMap::default(), is_controlled: None };
    for block in function.blocks() {
        let mut follows_convergent = false;
        for instr in block.instructions() {
            checker.check_instruction(instr, &mut follows_convergent);
        }
    }
    if checker.is_controlled == Some(true) && !checker.uses.is_empty() && function.cfg_is_intact {
        checker.check_regions();
    }
}

impl<'f> Checker<'f, '_> {
    /// Reports the fault unless `holds`, and returns `None` if it did.
    fn require(&mut self, holds: bool, instr: Instr, span: Span, headline: &'static str, message: &str) -> Option<()> {
        self.require_of(holds, &[("", instr)], span, headline, message)
    }

    /// The same, where llc quotes several instructions, each after some words.
    fn require_of(
        &mut self,
        holds: bool,
        quoted: &[(&str, Instr)],
        span: Span,
        headline: &'static str,
        message: &str,
    ) -> Option<()> {
        if !holds {
            let finding = self.report.add(&CONVERGENCE, span, message).llc(headline, Subject::Function);
            for &(lead, instr) in quoted {
                finding.quoting(instr.id(), lead);
            }
        }
        holds.then_some(())
    }

    /// The one instruction that defines `vreg`, if there is just one.
    fn sole_definition(&self, vreg: VReg) -> Option<Instr<'f>> {
        let register = self.function.vreg(vreg);
        let first = self.function.instr(register.first_def?);
        let own = first.operands().iter().filter(|operand| operand.is_def() && operand.vreg() == Some(vreg)).count();
        (own == register.def_count as usize).then_some(first)
    }

    fn token_of(&mut self, instr: Instr<'f>) -> Option<(Instr<'f>, Span)> {
        let mut token = None;
        for operand in instr.operands().iter().filter(|operand| operand.is_use()) {
            let Some(def) =
                operand.vreg().and_then(|vreg| self.sole_definition(vreg)).filter(|&def| control(def).is_some())
            else {
                continue;
            };
            let register = format!("%{}: ", operand.vreg()?.index());
            let both = [(&*register, def), ("", instr)];
            let headline = "Convergence control tokens can only be used by convergent operations.";
            let message = "only a convergent instruction can use a token";
            self.require_of(is_convergent(instr), &both, operand.span(), headline, message)?;
            let headline = "An operation can use at most one convergence control token.";
            self.require_of(token.is_none(), &both, operand.span(), headline, "an instruction can use only one token")?;
            token = Some((def, operand.span()));
        }
        token
    }

    fn check_instruction(&mut self, instr: Instr<'f>, follows_convergent: &mut bool) -> Option<()> {
        let (token, control, span) = (self.token_of(instr), control(instr), instr.opcode_span());
        self.uses.extend(token.map(|token| (instr.id(), token)));
        let must_lead = "this must come before every other convergent instruction of its block";
        if control == Some(Control::Entry) {
            let headline = "Entry intrinsic can occur only in the entry block.";
            self.require(instr.block().is_entry(), instr, span, headline, "this belongs in the entry block")?;
            let headline = "Entry intrinsic cannot be preceded by a convergent operation in the same basic block.";
            self.require(!*follows_convergent, instr, span, headline, must_lead)?;
        }
        if control == Some(Control::Loop) {
            let headline = "Loop intrinsic must have a convergencectrl token operand.";
            self.require(token.is_some(), instr, span, headline, "this needs a token as its operand")?;
            let headline = "Loop intrinsic cannot be preceded by a convergent operation in the same basic block.";
            self.require(!*follows_convergent, instr, span, headline, must_lead)?;
        } else if control.is_some() {
            let headline = "Entry or anchor intrinsic cannot have a convergencectrl token operand.";
            self.require(token.is_none(), instr, span, headline, "this starts a region, so it cannot use a token")?;
        }
        if control.is_some() {
            self.check_definition(instr);
        }
        if !is_convergent(instr) {
            return Some(());
        }
        *follows_convergent = true;
        let is_controlled = token.is_some() || control.is_some();
        let agrees = *self.is_controlled.get_or_insert(is_controlled) == is_controlled;
        let message = if is_controlled {
            "this is under convergence control, but an earlier convergent instruction is not"
        } else {
            "this is convergent, so it needs a token like the function's other convergent instructions"
        };
        let headline = "Cannot mix controlled and uncontrolled convergence in the same function.";
        self.require(agrees, instr, span, headline, message)
    }

    fn check_definition(&mut self, instr: Instr) -> Option<()> {
        let is_explicit = !instr.operands().iter().any(|operand| operand.is_def() && operand.is_implicit());
        let message = "an instruction that defines a token cannot have an implicit definition";
        let headline = "Convergence control tokens are defined explicitly.";
        self.require(is_explicit, instr, instr.opcode_span(), headline, message)?;
        let is_unique = self.sole_definition(instr.operand(0)?.vreg()?).is_some();
        let headline = "Convergence control tokens must have unique definitions.";
        self.require(is_unique, instr, instr.operand_span(0), headline, "a token can be defined only once")
    }

    fn check_regions(&mut self) {
        let (function, cfg) = (self.function, self.function.cfg());
        let Some(cycles) = Cycles::of(function, MAX_NESTING) else { return self.give_up() };
        let used: FxHashSet<InstrId> = self.uses.values().map(|(token, _)| token.id()).collect();
        let mut hearts = FxHashSet::default();
        // The tokens that are open on entry to each block, oldest first.
        let mut open_at: FxHashMap<_, Vec<InstrId>> = FxHashMap::default();
        for block in cfg.reverse_post_order().iter().map(|&id| function.block(id)) {
            let mut open = open_at.remove(&block.id()).unwrap_or_default();
            for instr in block.top_level() {
                self.check_use(instr, &mut open, &cycles, &mut hearts);
                open.extend(used.get(&instr.id()));
            }
            if open.len() > MAX_NESTING {
                return self.give_up();
            }
            for successor in block.successors() {
                let dominates = |&token: &InstrId| cfg.dominates(function.instr(token).block().id(), successor.id());
                open_at
                    .entry(successor.id())
                    .and_modify(|tokens| tokens.retain(|token| open.contains(token)))
                    .or_insert_with(|| open.iter().copied().take_while(dominates).collect());
            }
        }
    }

    fn give_up(&mut self) {
        let (span, words) = (self.function.name_span(), format!("cycles or tokens nest more than {MAX_NESTING} deep"));
        self.report.skip("the regions of convergence tokens", || Reason::new(span, words));
    }

    fn check_use(
        &mut self,
        user: Instr,
        open: &mut Vec<InstrId>,
        cycles: &Cycles,
        hearts: &mut FxHashSet<usize>,
    ) -> Option<()> {
        let &(token, span) = self.uses.get(&user.id())?;
        let (home, block) = (token.block().id(), user.block().id());
        let headline = "Convergence control token must dominate all its uses.";
        let both = [("", token), ("", user)];
        let message = "this token is not defined on every path to here";
        self.require_of(self.function.cfg().dominates(home, block), &both, span, headline, message)?;
        let depth = open.iter().rposition(|&other| other == token.id());
        let message = "this token's region has been closed by the use of an older token";
        self.require_of(depth.is_some(), &both, span, "Convergence region is not well-nested.", message)?;
        open.truncate(depth? + 1);

        let cycle = cycles.outermost_without(block, home)?;
        let headline = "Convergence token used by an instruction other than llvm.experimental.convergence.loop \
            in a cycle that does not contain the token's definition.";
        let message = "a token from outside a cycle can be used inside it only by CONVERGENCECTRL_LOOP";
        self.require(control(user) == Some(Control::Loop), user, span, headline, message)?;
        let message = "this must be in the header of its cycle, which must have no other entry";
        let headline = "Cycle heart must dominate all blocks in the cycle.";
        self.require(cycle.is_reducible && cycle.header == block, user, span, headline, message)?;
        let headline = "Two static convergence token uses in a cycle that does not contain either token's definition.";
        self.require(hearts.insert(block.index()), user, span, headline, "the cycle already uses a token from outside")
    }
}
