//! The answers that the extractor records, from its output to the questions that the verifier asks.

use mirverify_isa::recorded::{Circumstance, Duty, Situation};
use mirverify_isa::*;

/// `$sp` is always reserved, `$fp` in a frame of variable size or over 16 bytes of alignment, and `$vr` without
/// `vectors`. `$odd` follows something that was not recorded. The CPU `big` has `cache` as well, which changes nothing.
const OUTPUT: &str = r#"
{"name": "Toy", "release": 22, "variants": [{"triple": "toy"}], "modes": [{}],
 "registers": [{"name": "sp"}, {"name": "fp"}, {"name": "vr"}, {"name": "odd"}],
 "features": [{"name": "cache"}, {"name": "vectors"}], "cpus": [{"name": "big", "features": [0, 1]}]}
{"registers": {
 "circumstances": ["variable-sized", "alignment:16", "alignment:32", "alignment:64"],
 "sets": [[1, 3], [1, 2, 3], [1], [1, 4], [2]],
 "kinds": {"toy": 0},
 "trials": [
  {"samples": [[[], 0, 4], [[0], 1, 4], [[1], 0, 4], [[2], 1, 4], [[3], 1, 4], [[0, 1], 1, 4]]},
  {"features": [0], "samples": [[[], 0, 4]]},
  {"features": [0, 1], "samples": [[[], 2, 4]]},
  {"features": [1], "samples": [[[], 2, 4]]},
  {"features": [1], "samples": [[[], 3, 4]]}]}}
"#;

#[derive(Default)]
struct Function {
    alignment: u64,
    is_variable_sized: bool,
    cpu_is_unknown: bool,
}

impl Situation for Function {
    fn holds(&self, circumstance: Circumstance) -> Option<bool> {
        match circumstance {
            Circumstance::Alignment(bytes) => Some(self.alignment >= bytes),
            Circumstance::VariableSized => Some(self.is_variable_sized),
            _ => None,
        }
    }

    fn knows_cpu(&self) -> bool {
        !self.cpu_is_unknown
    }

    fn knows_abi(&self) -> bool {
        true
    }
}

/// The registers that have the duty, with `?` after those that may.
fn with_duty(duty: Duty, features: &str, function: Function) -> String {
    let toy = Description::from_bytes(bundle::pack_output(OUTPUT.as_bytes()).unwrap()).unwrap();
    let subtarget = Subtarget::new(toy, &Triple::parse("toy"), "", features);
    let mut names = Vec::new();
    for rule in subtarget.register_rules(duty).unwrap().filter(|rule| rule.applies(&function) != Some(false)) {
        let mark = if rule.applies(&function).is_none() { "?" } else { "" };
        names.extend(rule.registers().map(|reg| format!("{}{mark}", toy.reg_name(reg))));
    }
    names.sort();
    names.join(" ")
}

#[test]
fn rules_are_learnt_from_samples() {
    let reserved = |features, function| with_duty(Duty::Reserved, features, function);
    assert_eq!(reserved("", Function::default()), "sp vr");
    assert_eq!(reserved("", Function { alignment: 16, ..Function::default() }), "sp vr");
    assert_eq!(reserved("", Function { alignment: 4096, ..Function::default() }), "fp sp vr");
    assert_eq!(reserved("+cache", Function { is_variable_sized: true, ..Function::default() }), "fp sp vr");
    assert_eq!(with_duty(Duty::CalleeSaved, "", Function::default()), "fp");
}

#[test]
fn what_is_not_known_gives_a_maybe() {
    assert_eq!(with_duty(Duty::Reserved, "+vectors", Function::default()), "odd? sp");
    assert_eq!(with_duty(Duty::Reserved, "", Function { cpu_is_unknown: true, ..Function::default() }), "odd? sp vr?");
}

#[test]
fn every_bundled_target_has_its_answers() {
    for target in Catalog::default().iter() {
        assert!(target.branches().is_some() && target.constants().is_some(), "{target:?}");
        assert!(target.function_info().is_some(), "{target:?}");
        let subtarget = Subtarget::new(target, &Triple::parse(target.default_triple()), "", "");
        let is_worked_out = ["AArch64", "AMDGPU", "ARM", "RISCV", "X86"].contains(&target.name());
        assert_eq!(subtarget.register_rules(Duty::CalleeSaved).is_none(), is_worked_out, "{target:?}");
    }
}
