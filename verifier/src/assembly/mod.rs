//! AMDGPU assembly as MIR for the rules, and their findings in the words of the assembly.

pub(crate) mod descriptor;
pub(crate) mod inline;
pub(crate) mod repeats;
pub(crate) mod view;
pub(crate) mod wording;
