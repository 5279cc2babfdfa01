//! The answers that the extractor records, from its output to the questions that the verifier asks.

use mirverify_isa::recorded::{Circumstance, Duty, Move, ReversedBranch, Situation, Spill};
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

/// The target of the triple in each bundled release.
fn releases(triple: &str) -> Vec<&'static Description> {
    let catalog = Catalog::default();
    catalog.releases().into_iter().map(|release| catalog.find(&Triple::parse(triple), release).unwrap()).collect()
}

/// The opcode in each bundled release that has it.
fn opcodes(triple: &str, name: &str) -> Vec<Opcode> {
    let found: Vec<_> = releases(triple).into_iter().filter_map(|target| target.opcode_named(name)).collect();
    assert!(!found.is_empty(), "{triple} has no {name}");
    found
}

/// The slots that have a value, each with it.
fn immediates(opcode: Opcode, value: fn(Opcode, usize) -> Option<i64>) -> Vec<(usize, i64)> {
    (0..opcode.slot_count()).filter_map(|slot| Some((slot, value(opcode, slot)?))).collect()
}

#[test]
fn operands_commute() {
    let known = [
        ("x86_64", "ADD32rr", (1, 2)),
        ("x86_64", "TEST64rr", (0, 1)),
        ("x86_64", "VFMADD132PSr", (1, 3)),
        ("x86_64", "VFMADD231PSr", (2, 3)),
        ("x86_64", "VPADDDZrrk", (3, 4)),
        ("x86_64", "G_UADDO", (2, 3)),
        ("amdgcn", "S_AND_B64", (1, 2)),
        ("amdgcn", "V_ADD_F32_e32", (1, 2)),
        ("amdgcn", "V_ADD_CO_U32_e64", (2, 3)),
        ("arm", "ADDrr", (1, 2)),
        ("riscv64", "FMADD_D", (1, 2)),
        ("riscv64", "PseudoVADD_VV_M1", (2, 3)),
        ("powerpc64", "XSMADDADP", (2, 3)),
    ];
    for (triple, name, slots) in known {
        for opcode in opcodes(triple, name) {
            assert_eq!(opcode.commuted_slots(), Some(slots), "{name}");
        }
    }
}

#[test]
fn operands_do_not_commute_if_anything_else_must_change() {
    let known = [
        ("x86_64", "SUB32rr CMOV32rr SHLD32rri8 CMPPSrri BLENDPSrri VPTERNLOGDZrri MOVSDrr ADDSSrr_Int PTESTrr"),
        ("amdgcn", "V_SUB_F32_e32 V_SUB_F32_e32_vi V_CMP_LT_I32_e64 V_ADD_F32_e64 V_ADD_U32_sdwa V_ADD_U32_dpp"),
        ("arm", "MOVCCr"),
        ("powerpc64", "RLWIMI XSMADDMDP"),
        ("s390x", "LOCR SELR"),
        // LLVM commutes these, but should not.
        ("x86_64", "SHLD32rri8_NF CFCMOV32rr_ND VCMPBF16Zrri VCMPPHZrrik VFMULCSHZrr"),
        ("avr", "MULSURdRr FMULSU"),
        ("mips", "FCULT_W FCULE_D"),
        ("s390x", "LOCRAsm WFMAXDB"),
    ];
    for (triple, names) in known {
        for opcode in names.split(' ').flat_map(|name| opcodes(triple, name)) {
            assert_eq!(opcode.commuted_slots(), None, "{opcode:?}");
        }
    }
}

#[test]
fn amdgpu_sources_with_modifiers_or_selects_never_commute() {
    for opcode in releases("amdgcn").into_iter().flat_map(Description::opcodes) {
        let mut names = opcode.slots().filter_map(Slot::name);
        if names.any(|name| ["modifiers", "sel", "neg", "dpp"].iter().any(|part| name.contains(part))) {
            assert_eq!(opcode.commuted_slots(), None, "{opcode:?}");
        }
    }
}

#[test]
fn a_branch_is_reversed_by_another_opcode() {
    let known = [
        ("aarch64", "CBZW", "CBNZW"),
        ("aarch64", "TBZX", "TBNZX"),
        ("amdgcn", "S_CBRANCH_VCCZ", "S_CBRANCH_VCCNZ"),
        ("riscv64", "BLTU", "BGEU"),
        ("mips", "BGTZ", "BLEZ"),
        ("hexagon", "J2_jumpt", "J2_jumpf"),
    ];
    for (triple, name, opposite) in known {
        for (branch, opposite) in opcodes(triple, name).into_iter().zip(opcodes(triple, opposite)) {
            assert_eq!(branch.reversed_branch(|_| None), Some(ReversedBranch { opcode: opposite, immediate: None }));
            assert_eq!(opposite.reversed_branch(|_| None), Some(ReversedBranch { opcode: branch, immediate: None }));
        }
    }
}

#[test]
fn a_branch_is_reversed_by_another_immediate() {
    // The first two operands, with -1 for one that is no immediate, and the slot that changes with its new value.
    let known = [
        ("x86_64", "JCC_1", [-1, 4], Some((1, 5))),
        ("x86_64", "JCC_1", [-1, 16], None),
        ("x86_64", "JCC_1", [-1, -1], None),
        ("x86_64", "JMP_1", [-1, -1], None),
        ("aarch64", "Bcc", [11, -1], Some((0, 10))),
        // These two both mean "always".
        ("aarch64", "Bcc", [14, -1], None),
        ("aarch64", "Bcc", [15, -1], None),
        ("arm", "Bcc", [-1, 14], None),
        ("arm", "tBcc", [-1, 0], Some((1, 1))),
        ("arm", "t2Bcc", [-1, 13], Some((1, 12))),
        ("powerpc64", "BCC", [76, -1], Some((0, 68))),
        ("powerpc64", "BCC", [5, -1], None),
        ("s390x", "BRC", [14, 8], Some((1, 6))),
        ("s390x", "BRC", [15, 8], Some((1, 7))),
        ("s390x", "BRC", [14, 1], None),
        ("s390x", "BRC", [15, 15], None),
    ];
    for (triple, name, operands, expected) in known {
        for opcode in opcodes(triple, name) {
            let reversed = opcode.reversed_branch(|slot| operands.get(slot).copied().filter(|&value| value >= 0));
            let expected = expected.map(|change| ReversedBranch { opcode, immediate: Some(change) });
            assert_eq!(reversed, expected, "{name} {operands:?}");
        }
    }
}

#[test]
fn spills_and_their_reloads() {
    // The spill and the reload, each with its data slot and frame slot, and then the size and the spill's immediates.
    let known: [(_, _, _, _, &[_]); 7] = [
        ("x86_64", ("MOV32mr", 5, 0), ("MOV32rm", 0, 1), 4, &[(1, 1), (3, 0)]),
        ("x86_64", ("VMOVAPSYmr", 5, 0), ("VMOVAPSYrm", 0, 1), 32, &[(1, 1), (3, 0)]),
        ("aarch64", ("STRQui", 0, 1), ("LDRQui", 0, 1), 16, &[(2, 0)]),
        ("arm", ("t2STRi12", 0, 1), ("t2LDRi12", 0, 1), 4, &[(2, 0), (3, 14)]),
        ("amdgcn", ("SI_SPILL_S64_SAVE", 0, 1), ("SI_SPILL_S64_RESTORE", 0, 1), 8, &[]),
        ("amdgcn", ("SI_SPILL_V96_SAVE", 0, 1), ("SI_SPILL_V96_RESTORE", 0, 1), 12, &[(3, 0)]),
        ("powerpc64", ("STXVD2X", 0, 2), ("LXVD2X", 0, 2), 16, &[(1, 0)]),
    ];
    for (triple, store, load, bytes, values) in known {
        let expected = |is_reload, (_, data_slot, frame_slot)| Some(Spill { is_reload, data_slot, frame_slot, bytes });
        for (spill, reload) in opcodes(triple, store.0).into_iter().zip(opcodes(triple, load.0)) {
            assert_eq!((spill.spill(), reload.spill()), (expected(false, store), expected(true, load)), "{spill:?}");
            assert_eq!((spill.spill_partner(), reload.spill_partner()), (Some(reload), Some(spill)));
            assert_eq!(immediates(spill, Opcode::spill_immediate), values, "{spill:?}");
        }
    }
}

#[test]
fn a_spill_of_no_single_size_is_not_recorded() {
    // The size follows the vector length, or the instruction stores less than the spill size of its class.
    let known = [("aarch64", "STR_ZXI"), ("riscv64", "VS1R_V"), ("hexagon", "V6_vS32b_ai"), ("x86_64", "VMOVSHZmr")];
    for opcode in known.into_iter().flat_map(|(triple, name)| opcodes(triple, name)) {
        assert_eq!(opcode.spill(), None, "{opcode:?}");
    }
}

#[test]
fn moves() {
    let known: [(_, _, _, &[_]); 7] = [
        ("x86_64", "MOV64rr", (1, None), &[]),
        ("x86_64", "KMOVQkk", (1, None), &[]),
        ("aarch64", "ORRv16i8", (1, Some(2)), &[]),
        ("arm", "MOVr", (1, None), &[(2, 14)]),
        ("riscv64", "ADDI", (1, None), &[(2, 0)]),
        ("powerpc64", "OR8", (1, Some(2)), &[]),
        ("amdgcn", "V_MOV_B32_e32", (1, None), &[]),
    ];
    for (triple, name, sources, values) in known {
        for opcode in opcodes(triple, name) {
            assert_eq!(opcode.plain_move(), Some(Move { sources }), "{name}");
            assert_eq!(immediates(opcode, Opcode::move_immediate), values, "{name}");
        }
    }
    // These copy part of a register, copy between classes, read a zero register, and set the flags.
    let others = [("x86_64", "KMOVWkk"), ("aarch64", "FMOVXDr"), ("aarch64", "ORRXrs"), ("arm", "tMOVSr")];
    for opcode in others.into_iter().flat_map(|(triple, name)| opcodes(triple, name)) {
        assert_eq!(opcode.plain_move(), None, "{opcode:?}");
    }
}

#[test]
fn the_stack_pointer_and_exception_registers_follow_the_triple() {
    let known = [
        ("x86_64-unknown-linux-gnu", "rsp rax rdx"),
        ("x86_64-unknown-linux-gnux32", "esp eax edx"),
        ("i686-unknown-linux-gnu", "esp eax edx"),
        ("aarch64", "sp x0 x1"),
        ("armv7-unknown-linux-gnueabi", "sp r0 r1"),
        // Its exceptions use `setjmp`.
        ("armv7-apple-ios", "sp"),
        ("riscv32", "x2 x10 x11"),
        ("s390x-ibm-zos", "r4d r1d r2d"),
        ("amdgcn", "sgpr32"),
        ("nvptx64", ""),
    ];
    for (triple, expected) in known {
        for target in releases(triple) {
            let subtarget = Subtarget::new(target, &Triple::parse(triple), "", "");
            let registers = subtarget.stack_pointer().into_iter().chain(subtarget.exception_registers());
            let names: Vec<_> = registers.map(|reg| target.reg_name(reg)).collect();
            assert_eq!(names.join(" "), expected, "{triple} in {target:?}");
        }
    }
}

#[test]
fn a_description_without_the_probes_knows_no_special_registers() {
    let toy = Description::from_bytes(bundle::pack_output(OUTPUT.as_bytes()).unwrap()).unwrap();
    let subtarget = Subtarget::new(toy, &Triple::parse("toy"), "", "");
    assert_eq!((subtarget.stack_pointer(), subtarget.exception_registers().count()), (None, 0));
}
