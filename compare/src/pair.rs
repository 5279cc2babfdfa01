//! Both versions, lifted alike.

use std::rc::Rc;

use mir::Span;
use model::{Function, Instr, InstrId};
use rustc_hash::FxHashSet;
use semantics::claims::Claims;
use semantics::program::Effect;
use semantics::{Interface, Program, Storage};

use crate::{LineOf, interface};

pub(crate) struct Pair<'p> {
    pub old: Version<'p>,
    pub new: Version<'p>,
    pub storage: Storage,
    pub interface: Interface,
    /// The new version has got its prologue, so it has to keep callee-saved registers whatever the old one did.
    pub has_gained_frame: bool,
    /// The new version has got the prologue of a GPU's entry point, which sets up what the old one took for granted.
    pub sets_up_kernel: bool,
    /// If false, only runs can tell.
    pub may_be_proved: bool,
}

pub(crate) struct Version<'v> {
    pub function: &'v Function<'v>,
    pub program: Program,
    line_of: LineOf<'v>,
}

/// The new version of one comparison, which need not be lifted again if it is the old version of the next.
pub struct Lifted {
    program: Program,
    storage: Storage,
    interface: Interface,
}

impl<'p> Pair<'p> {
    pub fn lift(
        old: &'p Function<'p>,
        new: &'p Function<'p>,
        [old_lines, new_lines]: [LineOf<'p>; 2],
        earlier: Option<Lifted>,
    ) -> Pair<'p> {
        let has_gained_frame = old.properties.no_vregs && !old.has_laid_out_frame() && new.has_laid_out_frame();
        let interface = interface::shared_by(old, new, has_gained_frame);
        let (storage, program) = match earlier {
            Some(earlier) if earlier.interface == interface && earlier.storage.covers(new) => {
                (earlier.storage, earlier.program)
            }
            _ => {
                let storage = Storage::of(&[old, new], &interface.registers());
                let program = semantics::lift(old, &storage, &interface);
                (storage, program)
            }
        };
        let old = Version { function: old, program, line_of: old_lines };
        let new = Version { function: new, program: semantics::lift(new, &storage, &interface), line_of: new_lines };
        let has_to_save = has_gained_frame && interface::writes_any(old.function, &interface.callee_saved);
        let sets_up_kernel = has_gained_frame && semantics::is_kernel(old.function);
        Pair { may_be_proved: !has_to_save, sets_up_kernel, old, new, storage, interface, has_gained_frame }
    }

    pub fn has_other_frame(&self) -> bool {
        self.old.function.has_laid_out_frame() != self.new.function.has_laid_out_frame()
    }

    pub fn into_new(self) -> Lifted {
        Lifted { program: self.new.program, storage: self.storage, interface: self.interface }
    }

    /// Why one of the programs does not model its function faithfully, and where to say so.
    pub fn obstacle(&self) -> Option<(Span, String)> {
        if let Some((id, reason)) = self.new.program.obstacle {
            return Some((self.new.span_of(Some(id)), format!("`{}` {reason}", self.new.instr(id).name())));
        }
        let (id, reason) = self.old.program.obstacle?;
        Some((self.new.function.name_span(), format!("{} {reason}", self.in_old(id))))
    }

    /// Whether the new version has an access whose memory operands claim what none of the old one's do, short of
    /// making memory constant.
    pub fn has_other_claims(&self) -> bool {
        let claims = |program: &Program| -> FxHashSet<_> {
            let of_calls = program.calls.iter().filter_map(|call| match &call.effect {
                Effect::Load(claims) | Effect::Store(claims) => Some(claims.clone()),
                _ => None,
            });
            program.accesses.iter().map(|access| access.claims.clone()).chain(of_calls).collect()
        };
        let (was, now) = (claims(&self.old.program), claims(&self.new.program));
        let has_constants = |claims: &FxHashSet<Rc<Claims>>| claims.iter().any(|it| it.is_constant);
        !now.is_subset(&was) && (has_constants(&was) || !has_constants(&now))
    }

    /// "the `ADD` on line 3 of the old version"
    pub fn in_old(&self, id: InstrId) -> String {
        format!("the `{}` on line {} of the old version", self.old.instr(id).name(), self.old.line(id))
    }
}

impl<'v> Version<'v> {
    pub fn instr(&self, id: InstrId) -> Instr<'v> {
        self.function.instr(id)
    }

    pub fn line(&self, id: InstrId) -> usize {
        (self.line_of)(self.instr(id).opcode_span())
    }

    /// The span of an instruction's opcode, or else of the function's name.
    pub fn span_of(&self, id: Option<InstrId>) -> Span {
        id.map_or_else(|| self.function.name_span(), |id| self.instr(id).opcode_span())
    }
}
