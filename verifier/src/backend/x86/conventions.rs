//! What depends on the calling convention.

use isa::{ClassId, Os, Reg};
use model::{Function, release};

use super::is_64_bit;
use crate::backend::frame;

bitflags::bitflags! {
    /// What a row of [`SAVED`] can ask for.
    #[derive(Clone, Copy)]
    struct Traits: u16 {
        const BITS_64 = 1;
        const WINDOWS_64 = 1 << 1;
        const UEFI_64 = 1 << 2;
        const SSE = 1 << 3;
        const AVX = 1 << 4;
        const AVX_512 = 1 << 5;
        const SWIFT_ERROR = 1 << 6;
        const EH_RETURN = 1 << 7;
    }
}

const ANY: &str = "";

/// A convention, the traits that the function must have, and the mask of what it saves. The first row that fits holds.
#[rustfmt::skip]
const SAVED: &[(&str, &[Traits], &str)] = {
    use Traits as T;
    &[
        ("ghccc", &[], "csr_noregs"),
        ("cc11", &[], "csr_noregs"),
        ("anyregcc", &[T::AVX], "csr_64_allregs_avx"),
        ("anyregcc", &[], "csr_64_allregs"),
        ("preserve_mostcc", &[T::WINDOWS_64], "csr_win64_rt_mostregs"),
        ("preserve_mostcc", &[], "csr_64_rt_mostregs"),
        ("preserve_allcc", &[T::AVX], "csr_64_rt_allregs_avx"),
        ("preserve_allcc", &[], "csr_64_rt_allregs"),
        ("preserve_nonecc", &[], "csr_64_noneregs"),
        ("cxx_fast_tlscc", &[T::BITS_64], "csr_64_tls_darwin"),
        ("coldcc", &[T::BITS_64], "csr_64_mostregs"),
        ("intel_ocl_bicc", &[T::WINDOWS_64, T::AVX_512], "csr_win64_intel_ocl_bi_avx512"),
        ("intel_ocl_bicc", &[T::WINDOWS_64, T::AVX], "csr_win64_intel_ocl_bi_avx"),
        ("intel_ocl_bicc", &[T::WINDOWS_64, T::SSE], "csr_win64"),
        ("intel_ocl_bicc", &[T::WINDOWS_64], "csr_win64_nosse"),
        ("intel_ocl_bicc", &[T::BITS_64, T::AVX_512], "csr_64_intel_ocl_bi_avx512"),
        ("intel_ocl_bicc", &[T::BITS_64, T::AVX], "csr_64_intel_ocl_bi_avx"),
        ("intel_ocl_bicc", &[T::BITS_64], "csr_64_intel_ocl_bi"),
        ("x86_regcallcc", &[T::WINDOWS_64, T::SSE], "csr_win64_regcall"),
        ("x86_regcallcc", &[T::WINDOWS_64], "csr_win64_regcall_nosse"),
        ("x86_regcallcc", &[T::BITS_64, T::SSE], "csr_sysv64_regcall"),
        ("x86_regcallcc", &[T::BITS_64], "csr_sysv64_regcall_nosse"),
        ("x86_regcallcc", &[T::SSE], "csr_32_regcall"),
        ("x86_regcallcc", &[], "csr_32_regcall_nosse"),
        ("cfguard_checkcc", &[T::SSE], "csr_win32_cfguard_check"),
        ("cfguard_checkcc", &[], "csr_win32_cfguard_check_nosse"),
        ("win64cc", &[T::SSE], "csr_win64"),
        ("win64cc", &[], "csr_win64_nosse"),
        ("x86_64_sysvcc", &[T::EH_RETURN], "csr_64ehret"),
        ("x86_64_sysvcc", &[], "csr_64"),
        ("swifttailcc", &[T::WINDOWS_64], "csr_win64_swifttail"),
        ("swifttailcc", &[T::BITS_64], "csr_64_swifttail"),
        ("swifttailcc", &[], "csr_32"),
        ("x86_intrcc", &[T::BITS_64, T::AVX_512], "csr_64_allregs_avx512"),
        ("x86_intrcc", &[T::BITS_64, T::AVX], "csr_64_allregs_avx"),
        ("x86_intrcc", &[T::BITS_64, T::SSE], "csr_64_allregs"),
        ("x86_intrcc", &[T::BITS_64], "csr_64_allregs_nosse"),
        ("x86_intrcc", &[T::AVX_512], "csr_32_allregs_avx512"),
        ("x86_intrcc", &[T::AVX], "csr_32_allregs_avx"),
        ("x86_intrcc", &[T::SSE], "csr_32_allregs_sse"),
        ("x86_intrcc", &[], "csr_32_allregs"),
        (ANY, &[T::WINDOWS_64, T::SWIFT_ERROR], "csr_win64_swifterror"),
        (ANY, &[T::BITS_64, T::SWIFT_ERROR], "csr_64_swifterror"),
        (ANY, &[T::WINDOWS_64, T::SSE], "csr_win64"),
        (ANY, &[T::WINDOWS_64], "csr_win64_nosse"),
        (ANY, &[T::UEFI_64, T::SSE], "csr_win64"),
        (ANY, &[T::UEFI_64], "csr_win64_nosse"),
        (ANY, &[T::BITS_64, T::EH_RETURN], "csr_64ehret"),
        (ANY, &[T::BITS_64], "csr_64"),
        (ANY, &[T::EH_RETURN], "csr_32ehret"),
        (ANY, &[], "csr_32"),
    ]
};

pub(super) fn callee_saved(function: &Function) -> Option<Vec<Reg>> {
    let convention = match function.calling_convention() {
        _ if function.attribute("no_callee_saved_registers").is_some() => return Some(Vec::new()),
        _ if function.attribute("no_caller_saved_registers").is_some() => "x86_intrcc",
        Some(numbered @ "cc11") => numbered,
        _ => function.convention_keyword()?,
    };
    let traits = traits(function);
    let fits =
        |name: &str, needs: &[Traits]| [ANY, convention].contains(&name) && needs.iter().all(|&it| traits.contains(it));
    let (.., mask) = SAVED.iter().find(|(name, needs, _)| fits(name, needs))?;
    let preserved =
        |mask: &str| frame::preserved(function, mask, &["gr64", "gr32", "vr128x", "vr256x", "vr512", "vk64"]);
    // Windows saves some of the extended registers too, in the releases that have masks for that.
    let extended = function.subtarget.has("egpr").then(|| preserved(&mask.replace("win64", "win64_apx")));
    extended.flatten().or_else(|| preserved(mask))
}

fn traits(function: &Function) -> Traits {
    let (is_64_bit, os) = (is_64_bit(function), function.subtarget.triple().os());
    // More features save more registers, so an unknown CPU is given them all.
    let has = |feature| !function.cpu_is_known || function.subtarget.has(feature);
    [
        (Traits::BITS_64, is_64_bit),
        (Traits::WINDOWS_64, is_64_bit && os == Os::Windows),
        (Traits::UEFI_64, is_64_bit && os == Os::Uefi),
        (Traits::SSE, has("sse")),
        (Traits::AVX, has("avx")),
        (Traits::AVX_512, has("avx512f")),
        (Traits::SWIFT_ERROR, function.has_swift_error()),
        (Traits::EH_RETURN, function.frame.calls_eh_return),
    ]
    .into_iter()
    .filter_map(|(flag, holds)| holds.then_some(flag))
    .collect()
}

/// The system's class for the target of a tail call and the function's own, if its convention saves other registers.
pub(super) fn tail_call_classes(function: &Function) -> Option<(ClassId, ClassId)> {
    let (usual, own) = match (function.calling_convention()?, is_64_bit(function)) {
        _ if function.has(release::X86_TAIL_CALLS_HAVE_FIXED_CLASSES) => return None,
        ("win64cc", true) => ("gr64_tc", "gr64_tcw64"),
        ("cc11", false) => ("gr32_tc", "gr32"),
        _ => return None,
    };
    function.isa.class_named(usual).zip(function.isa.class_named(own))
}
