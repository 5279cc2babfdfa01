//! What LLVM decides in C++, as the extractor saw it decide.
//!
//! Each part is `None` where it was not recorded: in a file of format 1, or if its probe failed.

mod assembly;
mod branches;
mod instructions;
mod registers;

use serde::Deserialize;

pub use self::assembly::Form;
pub use self::branches::{Branches, Ending, Role};
pub(crate) use self::branches::{LONGEST, ROLE, position};
pub use self::instructions::{Move, ReversedBranch, Spill};
pub use self::registers::{Circumstance, Duty, RegisterRule, Situation};
use crate::bundled::{Bundled, distance};
use crate::format::{ABSENT, ChoiceRecord, ConstantsRecord, Question, VariantAnswers};
use crate::{Description, Origin, Subtarget};

/// A key of `machineFunctionInfo`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct InfoKey {
    pub key: &'static str,
    pub shape: InfoShape,
    /// As llc prints it.
    pub default: Option<&'static str>,
    /// While it is true, llc does not compare successors with branches.
    pub stops_branch_analysis: bool,
}

// Description files hold these numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Deserialize)]
pub enum InfoShape {
    Any,
    Bool,
    Unsigned,
    Signed,
    Text,
    Register,
    List,
}

#[derive(Clone, Copy)]
pub struct Constants {
    source: &'static Description,
    record: &'static ConstantsRecord,
}

impl Description {
    pub fn function_info(&self) -> Option<impl Iterator<Item = InfoKey>> {
        use InfoShape::*;
        let tables = &self.tables;
        let keys = tables.function_info.first()?.of(tables.info_keys);
        Some(keys.iter().map(|record| InfoKey {
            key: tables.text(record.key),
            shape: *[Any, Bool, Unsigned, Signed, Text, Register, List].get(usize::from(record.shape)).unwrap_or(&Any),
            default: Some(tables.text(record.default)).filter(|default| !default.is_empty()),
            stops_branch_analysis: record.stops_branch_analysis != 0,
        }))
    }

    pub fn constants(&'static self) -> Option<Constants> {
        self.own_or_borrowed(|source| Some(Constants { source, record: source.tables.constants.first()? }))
    }

    /// One triple for each way in which the triple can change a verdict, the default first.
    pub fn distinct_triples(&'static self) -> Vec<&'static str> {
        let tables = &self.tables;
        let (mut seen, mut triples) = (Vec::new(), Vec::new());
        for (position, variant) in tables.variants.iter().enumerate() {
            let kind = tables.variant_answers.get(position).map_or(ABSENT, |answers| answers.kind.get());
            let pointer_bits = variant.pointers.of(tables.pointers).first().map(|pointer| pointer.bits);
            if !seen.contains(&(variant.mode, kind, pointer_bits)) {
                seen.push((variant.mode, kind, pointer_bits));
                triples.push(tables.text(variant.triple));
            }
        }
        triples
    }

    /// False only if all answers were recorded, and none of them turns on a feature that a CPU has.
    pub fn depends_on_cpu(&self) -> bool {
        let asks = |tree: &[ChoiceRecord], question| tree.iter().any(|node| node.question == question);
        let tables = &self.tables;
        tables.duties.get(Duty::CalleeSaved as usize).is_none()
            || asks(tables.choices, Question::HAS_FEATURE)
            || asks(tables.decisions, Question::HAS_FEATURE_OF_CPU)
    }

    /// Whether some release of a target of this name is bundled.
    pub fn is_upstream(&self) -> bool {
        self.origin != Origin::Handwritten && Bundled::targets().any(|bundled| bundled.name == self.name())
    }

    /// An import that lacks a part which seldom changes takes it from the nearest bundled release of its target.
    fn own_or_borrowed<T>(&'static self, part: impl Fn(&'static Description) -> Option<T>) -> Option<T> {
        part(self).or_else(|| {
            let twins = Bundled::targets().filter(|twin| self.origin == Origin::Imported && twin.name == self.name());
            part(twins.min_by_key(|twin| distance(twin.release, self.release()))?.open())
        })
    }
}

impl Constants {
    /// The values that `stack-id` may have.
    pub fn stack_ids(self) -> impl Iterator<Item = &'static str> {
        self.source.tables.text(self.record.stack_ids).split(' ')
    }

    pub fn allows_register_in_pc_relative_slot(self) -> bool {
        self.record.allows_register_in_pc_relative_slot != 0
    }

    /// Whether `i32` and `f32` are types of their own. `None` in a release that has no such types.
    pub fn has_scalar_kinds(self) -> Option<bool> {
        self.record.has_scalar_kinds.checked_sub(1).map(|answer| answer != 0)
    }
}

impl Subtarget {
    /// The width of the index of `G_EXTRACT_VECTOR_ELT`.
    pub fn vector_index_bits(&self) -> Option<u16> {
        Some(self.triple_constants()?.vector_index_bits.get()).filter(|&bits| bits != 0)
    }

    /// Where local objects start, from the stack pointer before the call.
    pub fn local_area_offset(&self) -> i64 {
        self.triple_constants().map_or(0, |answers| answers.local_area_offset.get().into())
    }

    fn triple_constants(&self) -> Option<&'static VariantAnswers> {
        self.answers_in(self.description().constants()?.source)
    }

    fn answers_in(&self, source: &'static Description) -> Option<&'static VariantAnswers> {
        let variant = if source == self.description() { self.variant } else { source.variant(self.triple()) };
        let position = source.tables.variants.iter().position(|known| std::ptr::eq(known, variant))?;
        source.tables.variant_answers.get(position)
    }
}
