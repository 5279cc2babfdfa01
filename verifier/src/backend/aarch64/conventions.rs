//! The registers that each calling convention saves.

use isa::{Os, Reg};
use model::{Function, release};

use crate::backend::frame;

/// Stands for any convention in a function that has a `swifterror` parameter.
const SWIFT_ERROR: &str = "swifterror";
const ANY: &str = "";

/// A convention, the system if it matters, and the mask of what is saved. The first row that fits holds, of those
/// whose mask the release has.
#[rustfmt::skip]
const SAVED: &[(&str, Option<Os>, &str)] = {
    const DARWIN: Option<Os> = Some(Os::Darwin);
    const WINDOWS: Option<Os> = Some(Os::Windows);
    &[
        ("ghccc", None, "csr_aarch64_noregs"),
        ("preserve_nonecc", None, "csr_aarch64_noneregs"),
        ("anyregcc", None, "csr_aarch64_allregs"),

        ("aarch64_vector_pcs", DARWIN, "csr_darwin_aarch64_aavpcs"),
        ("aarch64_sve_vector_pcs", DARWIN, "csr_darwin_aarch64_sve_aapcs"),
        ("cxx_fast_tlscc", DARWIN, "csr_darwin_aarch64_cxx_tls"),
        (SWIFT_ERROR, DARWIN, "csr_darwin_aarch64_aapcs_swifterror"),
        ("swifttailcc", DARWIN, "csr_darwin_aarch64_aapcs_swifttail"),
        ("preserve_mostcc", DARWIN, "csr_darwin_aarch64_rt_mostregs"),
        ("preserve_allcc", DARWIN, "csr_darwin_aarch64_rt_allregs"),
        ("win64cc", DARWIN, "csr_darwin_aarch64_aapcs_win64"),
        (ANY, DARWIN, "csr_darwin_aarch64_aapcs"),

        ("cfguard_checkcc", None, "csr_win_aarch64_cfguard_check"),

        (SWIFT_ERROR, WINDOWS, "csr_win_aarch64_aapcs_swifterror"),
        ("swifttailcc", WINDOWS, "csr_win_aarch64_aapcs_swifttail"),
        ("preserve_mostcc", WINDOWS, "csr_win_aarch64_rt_mostregs"),
        ("preserve_allcc", WINDOWS, "csr_win_aarch64_rt_allregs"),
        ("aarch64_vector_pcs", WINDOWS, "csr_win_aarch64_aavpcs"),
        ("aarch64_sve_vector_pcs", WINDOWS, "csr_win_aarch64_sve_aapcs"),
        (ANY, WINDOWS, "csr_win_aarch64_aapcs"),

        ("aarch64_vector_pcs", None, "csr_aarch64_aavpcs"),
        ("aarch64_sve_vector_pcs", None, "csr_aarch64_sve_aapcs"),
        (SWIFT_ERROR, None, "csr_aarch64_aapcs_swifterror"),
        ("swifttailcc", None, "csr_aarch64_aapcs_swifttail"),
        ("preserve_mostcc", None, "csr_aarch64_rt_mostregs"),
        ("preserve_allcc", None, "csr_aarch64_rt_allregs"),
        ("win64cc", None, "csr_aarch64_aapcs_x18"),
        (ANY, None, "csr_aarch64_aapcs"),
    ]
};

pub(super) fn callee_saved(function: &Function) -> Option<Vec<Reg>> {
    let (has_swift_error, os) = (function.has_swift_error(), function.subtarget.triple().os());
    let is_overridden = has_swift_error && function.has(release::AARCH64_SWIFT_ERROR_OVERRIDES_CONVENTION);
    let convention = if is_overridden { SWIFT_ERROR } else { function.convention_keyword()? };
    let fits = |name: &str| name == ANY || name == convention || (name == SWIFT_ERROR && has_swift_error);
    SAVED
        .iter()
        .filter(|(name, system, _)| fits(name) && system.is_none_or(|system| system == os))
        .find_map(|(.., mask)| frame::preserved(function, mask, &["gpr64", "fpr64", "fpr128", "zpr", "ppr"]))
}
