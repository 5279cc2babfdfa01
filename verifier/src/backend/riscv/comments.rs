//! The comments with which llc explains the immediates of vector instructions.

use model::Instr;

use super::checks::Configuration;

/// By the three lowest bits of a `vtype`.
const GROUPINGS: [&str; 8] = ["m1", "m2", "m4", "m8", "reserved", "mf8", "mf4", "mf2"];

pub(super) fn on_immediate(instr: Instr, index: usize, value: i64) -> Option<String> {
    let (configuration, name) = (Configuration::of(instr), instr.name().trim_start_matches("Pseudo"));
    if index == 2 && (name.starts_with("VSETVLI") || name == "VSETIVLI") {
        Some(format!("e{}, {}, {}", 8 << (value >> 3 & 7), GROUPINGS[value as usize & 7], policy(value >> 6)))
    } else if configuration.element_width == Some(index) {
        // A mask has 0 here.
        Some(format!("e{}", 1 << value.clamp(3, 30)))
    } else {
        (configuration.policy == Some(index)).then(|| policy(value).to_owned())
    }
}

fn policy(bits: i64) -> &'static str {
    ["tu, mu", "ta, mu", "tu, ma", "ta, ma"][bits as usize & 3]
}
