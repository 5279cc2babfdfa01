//! 64-bit RISC-V, run under qemu.

use isa::{Opcode, OpcodeFlags};

use super::{Cpu, each, starts_with_any};
use crate::forms::Form;
use crate::interpret::Target;
use crate::state::{DATA, State, VECTORS};

pub static RISCV: Cpu = Cpu {
    name: "riscv",
    target: Target { triple: "riscv64-linux-gnu", cpu: "generic-rv64", features: "+m,+d,+zfh,+zba,+zbb,+zbs" },
    emulator: &["qemu-riscv64", "-cpu", "rv64,Zfh=true"],
    driver: include_str!("riscv.s"),
    general: ["x10", "x11", "x12", "x13", "x14", "x15", "x16"],
    vectors: ["f10_d", "f11_d", "f12_d", "f13_d"],
    flags: None,
    ret: "PseudoRET",
    if_not_taken: "$x10 = XORI $x10, -1",
    immediates,
    address,
    prepare,
    written: include_str!("riscv.txt"),
    generic: "",
    bind_generic: str::to_owned,
};

fn immediates(name: &str) -> Vec<Vec<i64>> {
    let is = |starts: &[&str]| starts_with_any(name, starts);
    // The qemu of Debian 12 has no Zicond.
    if is(&["ADJCALLSTACK", "PseudoL", "PseudoMovAddr", "CZERO"]) || name.ends_with("RV32") {
        Vec::new()
    } else if is(&["Select"]) {
        each(0..6)
    } else if is(&["FCVT_W", "FCVT_L"]) {
        each([1])
    } else if is(&["FL", "FSD", "FSW", "FSH", "LB", "LH", "LW", "LD"]) || ["SB", "SH", "SW", "SD"].contains(&name) {
        each([0, 24, -40])
    } else if is(&["F"]) {
        each([0, 7])
    } else if is(&["SLLI", "SRLI", "SRAI", "RORI", "BCLRI", "BSETI", "BINVI", "BEXTI"]) {
        each([0, 1, 31, if name.ends_with("IW") { 17 } else { 63 }])
    } else if is(&["LUI"]) {
        each([1, 0x7ffff, 0x80001])
    } else if is(&["PseudoMovImm"]) {
        each([-2, 0x8000_0000, 0x1234_5678_9abc_def0])
    } else {
        each([0, -1, 2047, -2048])
    }
}

fn address(opcode: Opcode, _: usize) -> Option<(usize, &'static str)> {
    opcode.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE).then_some((1, "$x14"))
}

fn prepare(form: &Form, state: &mut State) {
    box_floats(form, state);
    // qemu 7.2 counts on into the high half if the low one is zero.
    if form.code.contains("CTZW") {
        for word in DATA {
            state[word] |= 1 << 32;
        }
    }
}

/// The machine takes a narrow float for a NaN unless it has ones above it, and llc sees to it that it has.
fn box_floats(form: &Form, state: &mut State) {
    let sources = if form.name.starts_with("Select") { &form.code } else { form.code.rsplit('=').next().unwrap() };
    for (number, word) in VECTORS.step_by(4).enumerate() {
        for (suffix, bits) in [('h', 16), ('f', 32)] {
            if sources.contains(&format!("$f1{number}_{suffix}")) {
                state[word] |= u64::MAX << bits;
            }
        }
    }
}
