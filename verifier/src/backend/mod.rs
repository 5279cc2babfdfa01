//! Each target's logic and its own rules.

mod aarch64;
mod amdgpu;
mod arm;
mod described;
mod fault;
mod frame;
mod riscv;
mod x86;

use isa::{Description, Origin, Reg};

use crate::diagnostic::Rule;
use crate::model::Backend;

static BACKENDS: &[(&str, &Backend)] = &[
    ("AArch64", &aarch64::BACKEND),
    ("AMDGPU", &amdgpu::BACKEND),
    ("ARM", &arm::BACKEND),
    ("RISCV", &riscv::BACKEND),
    ("X86", &x86::BACKEND),
];

pub(crate) fn for_description(isa: &Description) -> &'static Backend {
    if isa.origin() == Origin::Handwritten {
        return &described::BACKEND;
    }
    BACKENDS.iter().find(|(name, _)| *name == isa.name()).map_or(&Backend::UNKNOWN, |&(_, backend)| backend)
}

/// The registers of a class that the release may not have.
fn members(isa: &'static Description, class: &str) -> impl Iterator<Item = Reg> + use<> {
    isa.class_named(class).into_iter().flat_map(|class| isa.class_members(class))
}

/// The rules that only a backend reports.
pub(crate) fn rules() -> impl Iterator<Item = &'static Rule> {
    let backends = BACKENDS.iter().map(|&(_, backend)| backend).chain([&described::BACKEND]);
    backends.flat_map(|backend| backend.checks.rules).copied().flatten().copied()
}
