//! The intrinsics of all targets.

use crate::format::{IntrinsicBits, Tables};
use crate::{Description, Origin};

impl Description {
    /// Bundled targets share the list of their release.
    fn intrinsic_tables(&self) -> &Tables<'static> {
        match self.origin {
            Origin::Bundled if self.tables.intrinsic_names.len() == 0 => &Description::standard(self.release()).tables,
            _ => &self.tables,
        }
    }

    /// The intrinsic of any target that has this name, perhaps with type suffixes: `llvm.ctpop.i32`.
    pub fn intrinsic_named(&self, name: &str) -> Option<Intrinsic> {
        let tables = self.intrinsic_tables();
        // No intrinsic's name is this long, and a long name must not be hashed over and over.
        let ends =
            [name.len()].into_iter().chain(name.rmatch_indices('.').map(|(end, _)| end)).filter(|&end| end <= 256);
        let longest =
            Intrinsic::at(tables, ends.map(|end| &name[..end]).find_map(|it| tables.intrinsic_names.position(it))?);
        (longest.is_overloaded() || longest.name == name).then_some(longest)
    }

    pub fn intrinsics(&self) -> impl ExactSizeIterator<Item = Intrinsic> + Clone {
        let tables = self.intrinsic_tables();
        (0..tables.intrinsic_names.len()).map(|position| Intrinsic::at(tables, position))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Intrinsic {
    name: &'static str,
    overloaded: bool,
    convergent: bool,
    accesses_memory: bool,
}

impl Intrinsic {
    fn at(tables: &Tables<'static>, position: usize) -> Intrinsic {
        let has = |bit| tables.intrinsics.get(position) as u32 & bit != 0;
        Intrinsic {
            name: tables.intrinsic_names.get(position),
            overloaded: has(IntrinsicBits::OVERLOADED),
            convergent: has(IntrinsicBits::CONVERGENT),
            accesses_memory: has(IntrinsicBits::ACCESSES_MEMORY),
        }
    }

    /// Without type suffixes.
    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn is_overloaded(self) -> bool {
        self.overloaded
    }

    pub fn is_convergent(self) -> bool {
        self.convergent
    }

    /// This is what LLVM means by an intrinsic with side effects.
    pub fn accesses_memory(self) -> bool {
        self.accesses_memory
    }
}
