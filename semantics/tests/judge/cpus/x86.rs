//! X86, run natively.
//!
//! llc encodes AVX-512 instructions as AVX ones where it can, so most on up to 256 bits run on a machine with AVX2.

use isa::{Opcode, SlotKind};

use super::{Cpu, each, starts_with_any};
use crate::interpret::Target;

pub static X86: Cpu = Cpu {
    name: "x86",
    target: Target { triple: "x86_64-linux-gnu", cpu: "x86-64-v4", features: "-vzeroupper" },
    emulator: &[],
    driver: include_str!("x86.s"),
    general: ["rcx", "rdx", "rax", "r8", "rsi", "rdi", "r9"],
    vectors: ["ymm0", "ymm1", "ymm2", "ymm3"],
    flags: Some(("eflags", &[0, 2, 6, 7, 11])),
    ret: "RET 0,",
    if_not_taken: "$rax = NOT64r $rax",
    immediates,
    address,
    prepare: |_, _| {},
    written: include_str!("x86.txt"),
    generic: "",
    bind_generic: str::to_owned,
};

fn immediates(name: &str) -> Vec<Vec<i64>> {
    let is_of = |width: &str| name.trim_start_matches(char::is_alphabetic).starts_with(width);
    let needs_32_bit_mode = name == "LEA32r" || name.ends_with("8ri8") || name.ends_with("8mi8");
    let needs_avx512 = name.contains('Z') && name.ends_with("_REV");
    if needs_32_bit_mode
        || needs_avx512
        || starts_with_any(name, &["PUSH", "POP2", "POP32", "POP64", "POPP", "ADJCALLSTACK"])
    {
        Vec::new()
    } else if starts_with_any(name, &["CMOV", "SETCC", "JCC"]) {
        each(0..16)
    } else if starts_with_any(name, &["SH", "SAR", "RO", "BT"]) && name.contains('i') {
        each([0, 1, 5, 8, 17, 31, 33, 63].into_iter().filter(|&amount| amount < 32 || !name.contains("DROT32")))
    } else if name.contains("PSHUF") {
        each([0x1b, 0x72, -0x1f])
    } else if name == "MOV64ri" {
        each([i64::MIN, -2, 0x1234_5678_9abc])
    } else if name == "MOV32ri64" {
        each([1, 0x8000_0000, 0xffff_fffe])
    } else if is_of("8") || name.ends_with("i8") {
        each([1, -128, 127, -1])
    } else if is_of("16") {
        each([1, -0x8000, 0x7fff, -1])
    } else if name.contains('i') {
        each([1, -0x8000_0000, 0x7fff_ffff, -1])
    } else {
        each([0])
    }
}

fn address(opcode: Opcode, variant: usize) -> Option<(usize, &'static str)> {
    const ANYWHERE: [&str; 3] =
        ["$rcx, 4, $rdx, -77, $noreg", "$noreg, 2, $rax, 2147483647, $noreg", "$r8, 1, $noreg, 5, $noreg"];
    const ALIGNED: [&str; 3] =
        ["$rsi, 8, $rdi, -32, $noreg", "$rsi, 1, $noreg, 64, $noreg", "$noreg, 1, $rsi, 0, $noreg"];
    if opcode.name().starts_with("LEA") {
        return Some((1, ANYWHERE[variant % 3]));
    }
    Some((opcode.slots().position(|slot| slot.kind() == SlotKind::Memory)?, ALIGNED[variant % 3]))
}
