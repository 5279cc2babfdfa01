//! A target as one function sees it: with its description, and with the function's own CPU and features.

use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

use isa::{Description, Opcode, Subtarget, Triple};
use rustc_hash::FxHashMap;

use crate::{Backend, Opcodes, spelling};

/// The functions of a file that have no CPU or features of their own share one for each target.
pub struct Machine {
    pub subtarget: Subtarget,
    /// The function's own features, then those of the target.
    pub features: String,
    pub cpu_is_known: bool,
    pub coverage: Coverage,
    /// The user's LLVM may be none that we know: a later one, a fork, or one from before the oldest tables.
    pub is_newer: bool,
    pub abi: Abi,
    pub backend: &'static Backend,
    pub opcodes: &'static Opcodes,
    /// The nearest name to each unknown one, by what it was meant to name.
    suggestions: Mutex<FxHashMap<(&'static str, String), Option<String>>>,
    completions: Mutex<FxHashMap<String, Vec<Opcode>>>,
    backend_view: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// The options of llc that change which registers are reserved and saved, over all of a file's RUN lines.
#[derive(Clone, Default, Hash)]
pub struct Abi {
    /// There is a `-target-abi`.
    pub is_overridden: bool,
    /// Each `-relocation-model`, once. `None` stands for llc's default.
    pub relocation_models: Vec<Option<String>>,
}

impl Abi {
    /// `None` if the RUN lines disagree.
    pub fn has_relocation_model(&self, model: &str) -> Option<bool> {
        let is_named = self.relocation_models.iter().any(|named| named.as_deref() == Some(model));
        (!is_named || self.relocation_models.len() == 1).then_some(is_named)
    }
}

/// How far the description can be trusted to know every name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Exact,
    OtherRelease,
    NoDescription,
}

#[derive(Clone, Copy)]
pub struct Trust {
    pub coverage: Coverage,
    /// The user's LLVM may be none that we know: a later one, a fork, or one from before the oldest tables.
    pub is_newer: bool,
}

impl Machine {
    /// `cpu` is `None` if it is not known.
    pub fn new(
        isa: &'static Description,
        backend: &'static Backend,
        Trust { coverage, is_newer }: Trust,
        triple: &Triple,
        cpu: Option<&str>,
        features: String,
    ) -> Machine {
        Machine {
            subtarget: Subtarget::new(isa, triple, cpu.unwrap_or(""), features.trim_matches(',')),
            features,
            // A CPU that another release's description lacks may well exist in this one.
            cpu_is_known: cpu.is_some_and(|cpu| coverage == Coverage::Exact || cpu.is_empty() || isa.knows_cpu(cpu)),
            coverage,
            is_newer,
            abi: Abi::default(),
            backend,
            opcodes: Opcodes::of(isa),
            suggestions: Mutex::default(),
            completions: Mutex::default(),
            backend_view: OnceLock::new(),
        }
    }

    pub fn isa(&self) -> &'static Description {
        self.subtarget.description()
    }

    /// Whether the user's LLVM may have other tables than ours, so that what follows from them is only a warning.
    pub fn may_differ(&self) -> bool {
        self.is_newer || self.coverage == Coverage::OtherRelease
    }

    /// Whether the last mention of `feature` is `-feature`, which for a few features differs from not having them.
    pub fn turns_off(&self, feature: &str) -> bool {
        let last_mention = self.features.rsplit(',').find(|entry| entry.get(1..) == Some(feature));
        last_mention.is_some_and(|entry| entry.starts_with('-'))
    }

    /// Which of `names`, the target's names for a `kind` of thing, `word` is a slip for. The answer is cached: the
    /// search reads a whole table, and a test that has a name from another release has it in every function.
    pub fn nearest<'n>(&self, kind: &'static str, word: &str, names: impl Iterator<Item = &'n str>) -> Option<String> {
        let mut known = self.suggestions.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry((kind, word.to_owned()))
            .or_insert_with(|| isa::spelling::nearest(word, names).map(str::to_owned))
            .clone()
    }

    /// The shortest opcodes that go on from `word`, in either case. They are kept, as with [`Self::nearest`].
    pub fn opcodes_starting_with(&self, word: &str) -> Vec<Opcode> {
        const MOST: usize = 256;
        let search = || {
            let mut names: Vec<_> = self.opcodes.names().filter(|name| spelling::starts_with(name, word)).collect();
            names.sort_unstable_by_key(|name| (name.len(), *name));
            names.into_iter().take(MOST).filter_map(|name| self.isa().opcode_named(name)).collect()
        };
        let mut known = self.completions.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(word.to_owned()).or_insert_with(search).clone()
    }

    /// The machine in its backend's own terms, worked out once.
    pub fn backend_view<T: Any + Send + Sync>(&self, derive: impl FnOnce(&Machine) -> T) -> &T {
        self.backend_view.get_or_init(|| Box::new(derive(self))).downcast_ref().expect("a backend has one view")
    }
}
