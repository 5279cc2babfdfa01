//! Each target's logic and its own rules.

mod aarch64;
pub(crate) mod amdgpu;
mod arm;
mod described;
mod fault;
mod frame;
mod mips;
mod recorded;
mod riscv;
mod systemz;
mod x86;

use isa::{Description, Origin, Reg};
use model::diagnostic::Rule;
use model::{Backend, Constants, PerDescription};

/// The targets that have logic or checks beyond what is recorded.
static BACKENDS: &[(&str, &Backend)] = &[
    ("AArch64", &aarch64::BACKEND),
    ("AMDGPU", &amdgpu::BACKEND),
    ("ARM", &arm::BACKEND),
    ("Mips", &mips::BACKEND),
    ("RISCV", &riscv::BACKEND),
    ("SPIRV", &SPIRV),
    ("SystemZ", &systemz::BACKEND),
    ("X86", &x86::BACKEND),
];

static SPIRV: Backend =
    Backend { constants: Constants { has_forward_references: true, ..Constants::UNKNOWN }, ..recorded::BACKEND };

pub(crate) fn for_description(isa: &'static Description) -> &'static Backend {
    static COMPLETED: PerDescription<Backend> = PerDescription::new();
    COMPLETED.get(isa, || {
        let own = match BACKENDS.iter().find(|(name, _)| *name == isa.name()) {
            _ if isa.origin() == Origin::Handwritten => &described::BACKEND,
            Some((_, backend)) => backend,
            None => &recorded::BACKEND,
        };
        Backend { constants: recorded::constants(isa, &own.constants), ..*own }
    })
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
