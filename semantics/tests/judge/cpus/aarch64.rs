//! AArch64, run under qemu. The generic opcodes are judged here too, through llc's legalizer and selector.

use isa::{Opcode, OpcodeFlags};

use super::{Cpu, each, pairs, starts_with_any};
use crate::interpret::Target;
use crate::state::FLAGS;

pub static AARCH64: Cpu = Cpu {
    name: "aarch64",
    target: Target { triple: "aarch64-linux-gnu", cpu: "generic", features: "+fullfp16" },
    emulator: &["qemu-aarch64", "-cpu", "max"],
    driver: include_str!("aarch64.s"),
    general: ["x0", "x1", "x2", "x3", "x4", "x5", "x6"],
    vectors: ["q0", "q1", "q2", "q3"],
    flags: Some(("nzcv", &[28, 29, 30, 31])),
    ret: "RET_ReallyLR",
    if_not_taken: "$x0 = ORNXrs $xzr, $x0, 0",
    immediates,
    address,
    prepare: |_, state| state[FLAGS] %= 16,
    written: include_str!("aarch64.txt"),
    generic: include_str!("generic.txt"),
    bind_generic,
};

fn immediates(name: &str) -> Vec<Vec<i64>> {
    let is = |starts: &[&str]| starts_with_any(name, starts);
    let top = if name[1..].contains('X') && !name.starts_with("EXTRW") { 63 } else { 31 };
    let lane_bits = name.rsplit('i').find_map(|it| it.trim_end_matches(char::is_alphabetic).parse::<i64>().ok());
    let last_lane = 128 / lane_bits.unwrap_or(8) - 1;
    if is(&["ADJCALLSTACK", "ADRP", "MOVaddr", "LOADgot", "JumpTable"]) {
        Vec::new()
    } else if is(&["CS", "FCSEL", "Bcc"]) {
        each(0..16)
    } else if is(&["CCM", "FCCMP"]) {
        let form = |code: i64| [code * 2 + 1, (code * 7 + 3) % 16, code][usize::from(!name.ends_with('i'))..].to_vec();
        (0..16).map(form).collect()
    } else if is(&["LD", "ST"]) {
        if name.contains("ro") {
            pairs(&[0, 1], &[0, 1])
        } else {
            each([0, 3, if name.ends_with("ui") { 5 } else { -5 }])
        }
    } else if name.ends_with("rs") {
        let kinds = if is(&["ADD", "SUB"]) { 0..3 } else { 0..4 };
        each(kinds.flat_map(|kind| [0, 5, top].map(|amount| kind << 6 | amount)))
    } else if name.ends_with("rx") {
        each([0, 1, 2, 4, 5, 6].map(|kind| kind << 3 | (kind % 5)))
    } else if name.ends_with("rx64") {
        each([3 << 3, 3 << 3 | 4, 7 << 3 | 1])
    } else if is(&["ADD", "SUB"]) && name.ends_with("ri") {
        pairs(&[0, 1, 4095], &[0, 12])
    } else if is(&["AND", "ORR", "EOR"]) && name.ends_with("ri") {
        each(
            [0, 0x47, 0x7de, 0x3c, 0x79, 0xb3, 0x1e5, 0x1000, 0x1a11, 0x1ffe]
                .into_iter()
                .filter(|&it| top == 63 || it < 0x1000),
        )
    } else if is(&["BFM", "SBFM", "UBFM"]) {
        pairs(&[0, 1, 8, top], &[0, 7, top - 1, top])
    } else if is(&["EXTR", "TBZ", "TBNZ"]) {
        each([if name.ends_with('X') { 32 } else { 0 }, top - 20, top])
    } else if is(&["MOVZ", "MOVN", "MOVK"]) {
        pairs(&[0, 0x8765], &[0, 16, top - 15])
    } else if is(&["MOVi"]) {
        each([0, -2, 0x1234_5678, if name.contains("64") { 0x1234_0000_ffff_5678 } else { -0x8000_0000 }])
    } else if is(&["MOVIv2i32", "MOVIv4i32"]) {
        pairs(&[0x93], &[0, 8, 16, 24])
    } else if is(&["MOVIv4i16", "MOVIv8i16"]) {
        pairs(&[0x93], &[0, 8])
    } else if is(&["MOVI", "FMOV"]) && (name.ends_with('i') || is(&["MOVI"])) {
        each([0, 0x1d, 0x47, 0x70, 0xb2, 0xff])
    } else if is(&["SCVTFS", "UCVTFS"]) {
        each([1, 9, top + 1])
    } else if is(&["INS"]) {
        pairs(&[0, last_lane], &[1, last_lane])
    } else if is(&["DUP", "UMOV"]) && !name.ends_with("idx0") {
        each([0, 1, last_lane])
    } else {
        each([0])
    }
}

fn address(opcode: Opcode, variant: usize) -> Option<(usize, &'static str)> {
    if !opcode.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) {
        return None;
    }
    // Forms 2 and 3 extend the index with its sign.
    Some(match opcode.name() {
        name if name.ends_with("roX") => (1, "$x4, $x5"),
        name if name.ends_with("roW") => (1, if matches!(variant, 2 | 3) { "$x4, $w5" } else { "$x4, $w6" }),
        _ => (opcode.slot_count() - 2, "$x4"),
    })
}

/// `%a` to `%d` are the operands, `%p` points into the window, and `%r` and `%s` are the results.
fn bind_generic(code: &str) -> String {
    let type_after = |start: String| Some(code.split_once(&start)?.1.split_once(')')?.0);
    let mut bound = String::from("%p:_(p0) = COPY $x4; ");
    for (number, name) in ["a", "b", "c", "d"].into_iter().enumerate() {
        let Some(ty) = type_after(format!("%{name}(")) else { continue };
        bound += &match register_for(ty) {
            Some(letter) => format!("%{name}:_({ty}) = COPY ${letter}{number}; "),
            None => format!("%wide{name}:_(s64) = COPY $x{number}; %{name}:_({ty}) = G_TRUNC %wide{name}; "),
        };
    }
    bound += code;
    for (number, name) in ["r", "s"].into_iter().enumerate() {
        let Some(ty) = type_after(format!("%{name}:_(")) else { continue };
        bound += &match register_for(ty) {
            // A copy to half of a register may or may not clear the rest.
            Some('d') => format!("; %wide{name}:_(s64) = G_BITCAST %{name}; $x{number} = COPY %wide{name}"),
            Some(letter) => format!("; ${letter}{number} = COPY %{name}"),
            None => format!("; %wide{name}:_(s64) = G_ZEXT %{name}; $x{number} = COPY %wide{name}"),
        };
    }
    bound
}

/// The letter of the registers that a type fills, if any.
fn register_for(ty: &str) -> Option<char> {
    match ty {
        "s64" | "p0" => Some('x'),
        "<8 x s8>" | "<4 x s16>" | "<2 x s32>" => Some('d'),
        _ => (ty == "s128" || ty.starts_with('<')).then_some('q'),
    }
}
