//! The registers that a kernel uses, against those that it asks for.

use asm::Descriptor;
use model::diagnostic::Report;
use model::{Function, Operand, rule};

use crate::backend::amdgpu;

rule! {
    /// AMDGPU assembly: a kernel uses a register beyond those that its descriptor declares.
    ///
    /// A wave gets the registers that `.amdhsa_next_free_vgpr` and `.amdhsa_next_free_sgpr` ask for, and the assembler
    /// does not check the code against them. On gfx90a to gfx950, the AGPRs follow the VGPRs from `.amdhsa_accum_offset`.
    /// From gfx10 on, a wave has all SGPRs.
    pub(crate) static UNDECLARED_REGISTER: Warning "undeclared-register"
    bad ".text\nk:\n  v_mov_b32 v8, 0\n  s_endpgm\n.amdhsa_kernel k\n  .amdhsa_next_free_vgpr 8\n  .amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel"
    good ".text\nk:\n  v_mov_b32 v8, 0\n  s_endpgm\n.amdhsa_kernel k\n  .amdhsa_next_free_vgpr 9\n  .amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel"
}

pub(crate) fn check(function: &Function, descriptor: &Descriptor, report: &mut Report) {
    let total = descriptor.next_free_vgpr.map(|count| (count, format!("`.amdhsa_next_free_vgpr` is {count}")));
    let scalars = descriptor.next_free_sgpr.map(|count| (count, format!("`.amdhsa_next_free_sgpr` is {count}")));
    let (vectors, accumulators) = match descriptor.next_free_vgpr.zip(descriptor.accum_offset) {
        Some((count, offset)) => {
            let left = count.saturating_sub(offset).max(0);
            let words = format!("`.amdhsa_next_free_vgpr` leaves {left} above `.amdhsa_accum_offset`");
            let vectors =
                if offset < count { Some((offset, format!("`.amdhsa_accum_offset` is {offset}"))) } else { total };
            (vectors, Some((left, words)))
        }
        None => (total.clone(), total),
    };
    let scalars = scalars.filter(|_| amdgpu::generation(function) < 10);
    for (file, limit) in [("vgpr", vectors), ("agpr", accumulators), ("sgpr", scalars)] {
        if let Some((declared, words)) = limit
            && let Some((needed, operand)) = highest(function, file)
            && needed > declared
        {
            let (name, kind) = (&function.text[operand.span()], file.to_ascii_uppercase());
            report.add(&UNDECLARED_REGISTER, operand.span(), format!("`{name}` needs {needed} {kind}s, but {words}"));
        }
    }
}

/// How many registers of a file the function needs, and the first operand that needs them all.
fn highest<'f>(function: &'f Function, file: &str) -> Option<(i64, &'f Operand<'f>)> {
    let needs = |operand: &'f Operand<'f>| {
        let name = function.isa.reg_name(operand.reg()?).strip_prefix(file)?;
        let last = name.trim_end_matches("_lo16").trim_end_matches("_hi16").rsplit('r').next()?;
        Some((last.parse::<i64>().ok()? + 1, operand))
    };
    function.operands.iter().rev().filter_map(needs).max_by_key(|found| found.0)
}
