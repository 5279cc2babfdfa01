//! Chooses the targets that a file is checked for.

use isa::Triple;

use crate::Options;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub triple: Triple,
    /// Empty for llc's default CPU. `None` if it is not known, so that checks that depend on it are skipped.
    pub cpu: Option<String>,
    pub features: String,
}

pub(crate) fn targets(module: Option<&mir::ir::Module>, options: &Options) -> Vec<Target> {
    let flags = &options.flags;
    let triple = flags.triple.as_deref().or(module.and_then(|module| module.triple)).unwrap_or("amdgcn");
    let cpu = flags.cpu.clone().or(flags.triple.as_ref().map(|_| String::new()));
    vec![Target { triple: Triple::parse(triple), cpu, features: flags.features.clone().unwrap_or_default() }]
}
