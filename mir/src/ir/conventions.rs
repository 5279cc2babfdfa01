//! Calling conventions, which IR gives by keyword or by number.

use super::tokens::{Token, Tokens};

/// Those that a target's rules tell apart. Number 11 has no keyword.
#[rustfmt::skip]
const NUMBERED: [(u32, &str); 44] = [
    (0, "ccc"), (8, "fastcc"), (9, "coldcc"), (10, "ghccc"), (11, "cc11"), (13, "anyregcc"), (14, "preserve_mostcc"),
    (15, "preserve_allcc"), (16, "swiftcc"), (17, "cxx_fast_tlscc"), (18, "tailcc"), (19, "cfguard_checkcc"),
    (20, "swifttailcc"), (21, "preserve_nonecc"), (64, "x86_stdcallcc"), (65, "x86_fastcallcc"), (66, "arm_apcscc"),
    (67, "arm_aapcscc"), (68, "arm_aapcs_vfpcc"), (70, "x86_thiscallcc"), (75, "spir_func"), (76, "spir_kernel"),
    (77, "intel_ocl_bicc"), (78, "x86_64_sysvcc"), (79, "win64cc"), (80, "x86_vectorcallcc"), (83, "x86_intrcc"),
    (87, "amdgpu_vs"), (88, "amdgpu_gs"), (89, "amdgpu_ps"), (90, "amdgpu_cs"), (91, "amdgpu_kernel"),
    (92, "x86_regcallcc"), (93, "amdgpu_hs"), (95, "amdgpu_ls"), (96, "amdgpu_es"), (97, "aarch64_vector_pcs"),
    (98, "aarch64_sve_vector_pcs"), (100, "amdgpu_gfx"), (104, "amdgpu_cs_chain"), (105, "amdgpu_cs_chain_preserve"),
    (107, "graalcc"), (110, "riscv_vector_cc"), (124, "amdgpu_gfx_whole_wave"),
];

const FAMILIES: [&str; 9] = ["amdgpu_", "aarch64_", "arm_", "riscv_", "x86_", "spir_", "ptx_", "avr_", "intel_"];
const TYPES: [&str; 3] = ["x86_fp80", "x86_mmx", "x86_amx"];

/// The keyword of the convention that starts with `word`, if one does. An unknown number gives `cc`.
pub(super) fn starting_with<'a>(word: &'a str, rest: &Tokens<'a>) -> Option<&'a str> {
    let digits = match word.strip_prefix("cc") {
        Some("") => Some(if let Some(Token::Word(digits)) = rest.peek() { digits } else { "" }),
        digits => digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())),
    };
    if let Some(number) = digits.map(str::parse) {
        return Some(NUMBERED.iter().find(|row| Ok(row.0) == number).map_or("cc", |row| row.1));
    }
    let is_of_family = FAMILIES.iter().any(|family| word.starts_with(family)) && !TYPES.contains(&word);
    (word.ends_with("cc") || is_of_family).then_some(word)
}
