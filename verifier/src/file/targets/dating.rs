//! The signs that a text is for an LLVM that no description fits: a fork, or a release from before the oldest tables.

use memchr::memmem;
use mir::ir::{self, Module};
use mir::lit::Script;
use mir::{Outline, Span};

use super::Target;
use crate::Options;

/// The keys that llc wrote in every header up to LLVM 18.
const OLD_KEYS: [&str; 4] =
    ["isFrameAddressTaken:", "hasMustTailInVarArgFunc:", "savePoint:       '", "restorePoint:    '"];

/// llc has written the first in every header since LLVM 19. The others show that a test has been kept up to date.
const LATER_KEYS: [&str; 4] = ["isCalleeSavedInfoValid:", "isSSA:", "noPhis:", "hasEHContTarget:"];

/// What a text says of its LLVM, whatever the target.
pub(super) struct Signs<'a> {
    pub ancient_header: Option<Span>,
    /// The CPUs that functions name for themselves.
    pub own_cpus: Vec<&'a str>,
}

impl<'a> Signs<'a> {
    pub fn of(text: &str, outline: &Outline, module: Option<&Module<'a>>, script: &Script) -> Signs<'a> {
        Signs {
            ancient_header: ancient_header(text, outline, script),
            own_cpus: module.map(Module::cpus).unwrap_or_default(),
        }
    }
}

/// The start of the first header, if the text is as an llc from before the oldest tables wrote it.
pub(in crate::file) fn ancient_header(text: &str, outline: &Outline, script: &Script) -> Option<Span> {
    let first = *outline.functions.first()?;
    let function = text[first].as_bytes();
    let header = &function[..memmem::find(function, b"\nbody:")?];
    let has = |key: &&str| memmem::find(header, key.as_bytes()).is_some();
    if LATER_KEYS.iter().any(has) || !OLD_KEYS.iter().all(has) {
        return None;
    }
    // Many of today's tests started out long ago. They have been rid of what LLVM has dropped since.
    let has_typed_pointers = |module| ir::tokens(text, module).any(|(token, _)| token == ir::Token::Punct(b'*'));
    let is_left_behind =
        script.runs.is_empty() || has(&"hasEHCatchret:") || outline.module.is_some_and(has_typed_pointers);
    is_left_behind.then_some(Span::at(first.start))
}

/// Whether the target has an architecture that LLVM lacks, or one of its `unknown_cpus` is new to this release.
pub(super) fn shows_fork(target: &Target, unknown_cpus: &[String], options: &Options) -> bool {
    let (catalog, release) = (&options.catalog, options.release.number());
    if catalog.nearest(&target.triple, release).is_none() {
        return !target.triple.is_of_undescribed_target();
    }
    unknown_cpus.iter().any(|cpu| {
        let knows_it = |&other: &u32| catalog.find(&target.triple, other).is_some_and(|isa| isa.knows_cpu(cpu));
        match catalog.releases().into_iter().find(knows_it) {
            Some(first) => first > release,
            // A test may well have kept the attributes of another target.
            None => !catalog.iter().any(|other| other.knows_cpu(cpu)),
        }
    })
}
