//! The exact liveness analysis, through its public interface.

use mirverify_verifier::{File, Options};
use model::analysis::Liveness;
use model::diagnostic::Example;
use model::{Function, Value};

fn analyse(code: &str, test: impl for<'f> FnOnce(&'f Function<'f>, Liveness<'f>)) {
    let text = format!("# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\n{}", Example::file(code));
    let options = Options::default();
    let file = File::open(&text, &options).unwrap();
    let syntax = mir::Function::parse(&text, file.outline.functions[0]);
    let function = file.resolve(&syntax, &file.targets[0]);
    test(&function, Liveness::of(&function));
}

/// Compares the live-ins of every block, written `$reg %whole %part:lanes`.
fn assert_live_ins(code: &str, expected: &[&str]) {
    analyse(code, |function, liveness| {
        let show = |(value, lanes)| match value {
            Value::Physical(reg) => format!("${}", function.isa.reg_name(reg)),
            Value::Virtual(vreg) if lanes == Liveness::WHOLE => function.vreg_name(vreg).into_owned(),
            Value::Virtual(vreg) => format!("{}:{lanes:x}", function.vreg_name(vreg)),
            _ => unreachable!(),
        };
        let list = |block| liveness.live_in(block).into_iter().map(show).collect::<Vec<_>>().join(" ");
        assert_eq!(function.blocks().map(list).collect::<Vec<_>>(), expected);
    });
}

#[test]
fn a_phi_reads_at_the_end_of_its_predecessor() {
    let code = "bb.0:\n  %0:sreg_32 = S_MOV_B32 0\n  %1:sreg_32 = S_MOV_B32 0\nbb.1:\n  S_NOP 0\n\
        bb.2:\n  %2:sreg_32 = PHI %0, %bb.1, %3, %bb.3\n  %3:sreg_32 = COPY %2\nbb.3:\n  S_NOP 0, implicit %1\n  S_BRANCH %bb.2";
    assert_live_ins(code, &["", "%0 %1", "%1", "%1 %3"]);
}

#[test]
fn a_partial_definition_lets_other_lanes_pass_unless_it_is_undef() {
    let code = "bb.0:\n  undef %0.sub1:vreg_64 = COPY undef $vgpr0\nbb.1:\n  %0.sub0 = IMPLICIT_DEF\nbb.2:\n  S_ENDPGM 0, implicit %0";
    assert_live_ins(code, &["", "%0:c", "%0"]);
}

#[test]
fn units_are_gathered_and_reserved_registers_left_out() {
    let code = "bb.0:\n  $vgpr1 = V_MOV_B32_e32 0, implicit $exec\nbb.1:\n  S_ENDPGM 0, implicit $vgpr0_vgpr1_vgpr2";
    assert_live_ins(code, &["$vgpr0 $vgpr2", "$vgpr0_vgpr1_vgpr2"]);
}

#[test]
fn a_mask_ends_what_it_does_not_preserve() {
    let code = "bb.0:\n  S_NOP 0, csr_amdgpu\n  S_ENDPGM 0, implicit $vgpr39_vgpr40";
    assert_live_ins(code, &["$vgpr40"]);
}

#[test]
fn a_bundle_reads_before_it_writes() {
    let code =
        "bb.0:\n  BUNDLE {\n    $vgpr0 = COPY $vgpr1\n    $vgpr1 = COPY $vgpr0\n    $vgpr3 = COPY internal $vgpr2\n  }";
    assert_live_ins(code, &["$vgpr0 $vgpr1"]);
}

#[test]
fn pressure_counts_live_lanes_and_units() {
    let code = "%0:vreg_128 = IMPLICIT_DEF\n%1:sreg_64 = COPY $sgpr0_sgpr1\nS_NOP 0, implicit %0.sub0_sub1, implicit $vgpr7\n\
        NO_SUCH_OPCODE\nS_ENDPGM 0, implicit %1";
    analyse(code, |function, liveness| {
        let peaks = liveness.peak_pressure(function.blocks().next().unwrap());
        assert_eq!(peaks, [("SGPR".to_owned(), 2), ("VGPR".to_owned(), 3)]);
        let first = Value::Virtual(function.vregs().next().unwrap());
        let after: Vec<_> = function.instructions().map(|instr| liveness.is_live_after(instr, first)).collect();
        assert_eq!(after, [true, true, false, false, false]);
    });
}
