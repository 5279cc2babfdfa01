use model::diagnostic::Example;

use super::*;
use crate::fixture::options;

const RUN: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none -o /dev/null %s\n";

/// Every result must be one that a second run leaves alone, and that other line endings do not change.
#[track_caller]
fn tidied_with(text: &str, options: &Options, wishes: &Wishes) -> Tidied {
    let tidied = tidy(text, options, wishes).unwrap();
    assert_eq!(tidy(&tidied.text, options, wishes).unwrap().text, tidied.text);
    let saved_otherwise = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(tidy(&saved_otherwise(text), options, wishes).unwrap().text, saved_otherwise(&tidied.text));
    tidied
}

#[track_caller]
fn becomes(before: &str, after: &str) {
    let tidied = tidied_with(&Example::file(before), &options(), &Wishes::new(false, None));
    assert_eq!((tidied.text, tidied.notes), (Example::file(after), Vec::new()));
}

/// A test with a module and one function, `f`.
fn with_ir(ir: &str, function: &str) -> String {
    let ir: String = ir.lines().flat_map(|line| ["  ", line, "\n"]).collect();
    let module = if ir.is_empty() { ir } else { format!("--- |\n{ir}...\n") };
    format!("{RUN}{module}---\n{}...\n", Example::file(function).replace("name: example", "name: f"))
}

#[track_caller]
fn without_ir(text: &str) -> String {
    tidied_with(text, &Options::default(), &Wishes::new(true, None)).text
}

#[test]
fn only_the_keys_that_say_something_stay() {
    let before = "\
tracksRegLiveness: true
alignment: 1
legalized: false # why
noVRegs: true
isSSA: false
constants: []
calleeSavedRegisters: []
frameInfo:
  stackSize: 0
machineFunctionInfo:
  ldsSize: 0x0
  mode:
    ieee: false
    dx10-clamp: true
stack:
  - { id: 0, name: '', type: default, size: 4,
      stack-id: default, alignment: 4 }

S_ENDPGM 0";
    let after = "\
tracksRegLiveness: true
# why
isSSA: false
calleeSavedRegisters: []
machineFunctionInfo:
  mode:
    ieee: false
stack:
  - { id: 0, size: 4, alignment: 4 }

S_ENDPGM 0";
    becomes(before, after);
}

#[test]
fn registers_are_folded_into_the_code_unless_they_say_more() {
    let before = "\
registers:
  - { id: 3, class: vgpr_32, preferred-register: '' }
  - { id: 5, class: sreg_64, preferred-register: '%3' }
  - { id: 7, class: vgpr_32, preferred-register: '$vgpr1' }
  - { id: 9, class: sreg_32 }

undef %5.sub0 = S_MOV_B32 0 ; half
%7 = COPY undef %9
%sum:vgpr_32 = COPY %7";
    let after = "\
registers:
  - { id: 0, class: vgpr_32, preferred-register: '$vgpr1' }

undef %1.sub0:sreg_64 = S_MOV_B32 0 ; half
%0 = COPY undef %2:sreg_32
%sum:vgpr_32 = COPY %0";
    becomes(before, after);
}

#[test]
fn blocks_and_objects_are_numbered_in_order() {
    let code = |[slot, first, second]: [u32; 3]| {
        format!(
            "frameInfo:\n  stackProtector: '%stack.{slot}'\nstack:\n  - {{ id: {slot}, size: 4 }}\n\n\
             bb.{first}:\n  S_BRANCH %bb.{second}\nbb.{second}:\n  $sgpr0 = S_MOV_B32 %stack.{slot}"
        )
    };
    becomes(&code([4, 1, 0]), &code([0, 0, 1]));
}

#[test]
fn successors_stay_only_if_llc_would_infer_others() {
    let code = |line: &str| {
        format!("bb.0:\n{line}  S_CBRANCH_SCC1 %bb.2, implicit undef $scc\nbb.1:\n  S_NOP 0\nbb.2:\n  S_ENDPGM 0")
    };
    for (before, after) in [
        ("  successors: %bb.2(0x40000000), %bb.1(0x40000000)\n  \n", ""),
        ("  successors: %bb.1(0x40000000), %bb.2(0x40000000)\n", "  successors: %bb.1, %bb.2\n"),
        ("  successors: %bb.2(1), %bb.1(3)\n", "  successors: %bb.2(1), %bb.1(3)\n"),
    ] {
        becomes(&code(before), &code(after));
    }
    let dead_end = "bb.0:\n  successors:\n  S_NOP 0\nbb.1:\n  S_ENDPGM 0";
    becomes(dead_end, dead_end);
}

#[test]
fn check_lines_follow_the_registers_or_keep_them_as_they_are() {
    let header = "registers:\n  - { id: 0, class: sreg_32 }\n  - { id: 1, class: sreg_32 }\n\n";
    let before = |check: &str| format!("{header}; CHECK: {check}\n%1 = S_MOV_B32 0\n%0 = COPY %1");
    let after = "; CHECK: %1:sreg_32 = COPY %0\n%0:sreg_32 = S_MOV_B32 0\n%1:sreg_32 = COPY %0";
    becomes(&before("%0:sreg_32 = COPY %1"), after);

    let text = Example::file(&before("COPY %{{[12]}}"));
    let Tidied { text: kept, notes } = tidied_with(&text, &options(), &Wishes::new(false, None));
    assert_eq!(kept, text);
    let reason = "the check `COPY %{{[12]}}` may depend on how llc numbers the registers";
    assert_eq!(notes, [format!("the registers of `example` keep their numbers: {reason}")]);
}

#[test]
fn a_module_that_says_nothing_goes_with_all_that_refers_to_it() {
    let ir = "\
; ModuleID = 'a.ll'
target triple = \"amdgcn\"
; The load must stay.
define void @f(ptr addrspace(1) %p) #0 {
entry:
  %slot = alloca i32, addrspace(5)
  ret void
}
declare void @unused()
attributes #0 = { nofree \"target-cpu\"=\"gfx900\" }
!0 = !{}";
    let before = "\
stack:
  - { id: 0, name: slot, size: 4 }

bb.0.entry:
  $sgpr0 = S_MOV_B32 %stack.0.slot, pcsections !0
  DBG_PHI $sgpr0, 1
  $vgpr0 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, 0, 0, implicit $exec :: (load (s32) from %ir.p, !tbaa !0)
  $vgpr0 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, 4, 0, implicit $exec :: (load (s32) from %ir.p + 4, addrspace 1)";
    let after = "\
stack:
  - { id: 0, size: 4 }

bb.0:
  $sgpr0 = S_MOV_B32 %stack.0
  $vgpr0 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, 0, 0, implicit $exec :: (load (s32), addrspace 1)
  $vgpr0 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, 4, 0, implicit $exec :: (load (s32) from unknown-address + 4, addrspace 1)";
    assert_eq!(without_ir(&with_ir(ir, before)), with_ir("", after).replace("---", "# The load must stay.\n---"));
}

#[test]
fn the_stub_keeps_globals_conventions_and_attributes() {
    let before = "\
%pair = type { i32, i32 }
@table = addrspace(4) constant %pair zeroinitializer, !note !0
@unused = global i32 0
define internal void @callee() {
  ret void
}
define amdgpu_ps void @f() #0 {
  call void @callee()
  ret void
}
attributes #0 = { memory(none) nounwind \"target-cpu\"=\"gfx906\" }
!0 = !{}";
    let after = "\
%pair = type { i32, i32 }
@table = addrspace(4) constant %pair zeroinitializer
declare dso_local void @callee()
define amdgpu_ps void @f() #0 { unreachable }
attributes #0 = { nounwind \"target-cpu\"=\"gfx906\" }";
    let code = "$sgpr0 = S_MOV_B32 @table\n$sgpr1 = S_MOV_B32 @callee";
    assert_eq!(without_ir(&with_ir(before, code)), with_ir(after, code));
}

#[test]
fn debug_values_go_even_if_the_target_is_not_known() {
    let test = |code| with_ir("", code).replace("amdgcn -mcpu=gfx900", "unheard-of");
    assert_eq!(without_ir(&test("DBG_PHI $r1, 1\nRETURN $r1")), test("RETURN $r1"));
}

#[test]
fn references_to_ir_that_was_deleted_by_hand_are_fixed() {
    let text = with_ir("", "bb.0.loop:\n  $sgpr0 = S_MOV_B32 @table");
    assert!(matches!(tidy(&text, &options(), &Wishes::new(false, None)), Err(Error::Unreadable(_))));
    let stub = "@table = external global i8\ndefine void @f() { unreachable }";
    assert_eq!(without_ir(&text), with_ir(stub, "$sgpr0 = S_MOV_B32 @table"));
}

#[test]
fn a_made_up_global_whose_name_starts_with_a_digit_is_quoted() {
    let code = "$sgpr0 = S_MOV_B32 @\"2x\"";
    let stub = "@\"2x\" = external global i8\ndefine void @f() { unreachable }";
    assert_eq!(without_ir(&with_ir("", code)), with_ir(stub, code));
}

#[test]
fn a_dump_gets_a_run_line_for_its_target() {
    let ir = "target triple = \"amdgcn\"\ndefine void @f() #0 {\n  ret void\n}\nattributes #0 = { \"target-cpu\"=\"gfx900\" }";
    let loading = with_ir(ir, "S_ENDPGM 0");
    let opening = "# NOTE: Assertions have been autogenerated by utils/update_mir_test_checks.py\n\
        # RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=machine-cp -verify-machineinstrs -o - %s | FileCheck %s\n";
    let wishes = Wishes::new(true, Some("machine-cp".into()));
    for text in [&loading, loading.strip_prefix(RUN).unwrap()] {
        assert_eq!(
            tidied_with(text, &Options::default(), &wishes).text,
            with_ir("", "S_ENDPGM 0").replace(RUN, opening)
        );
    }
    assert!(matches!(tidy(&loading, &options(), &Wishes::new(true, Some("a; b".into()))), Err(Error::NoRunLine(_))));
}

#[test]
fn without_a_run_line_the_triple_stays() {
    let ir = |body| format!("target triple = \"amdgcn\"\ndefine void @f() {body}");
    let dump = |body| with_ir(&ir(body), "S_ENDPGM 0").replace(RUN, "");
    assert_eq!(without_ir(&dump("{\n  ret void\n}")), dump("{ unreachable }"));
}

#[test]
fn a_fault_that_llc_can_read_stays() {
    becomes("legalized: false\n\n%4:sreg_32 = S_MOV_B32 0, 0", "%0:sreg_32 = S_MOV_B32 0, 0");
}

/// A test in which folding swaps the numbers of two registers.
fn swapping(run: &str, checks: &str) -> String {
    let header = "registers:\n  - { id: 0, class: sreg_32 }\n  - { id: 1, class: sreg_32 }\n\n";
    let function = Example::file(&format!("{header}%1 = S_MOV_B32 0\n%0 = COPY %1"));
    format!("# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -o - %s {run}\n{checks}\n---\n{function}")
}

#[test]
fn every_form_of_directive_follows() {
    for (options, check) in [
        ("", "CHECK{ LITERAL }: [[{{ %1"),
        ("", "CHECK: {{;?}}\"%1"),
        ("--check-prefix=NO-DAG", "NO-DAG: %1"),
        ("--check-prefixes A,B --implicit-check-not=KILL", "B-COUNT-1: %1{{$}}"),
    ] {
        let text = swapping(&format!("-run-pass=none | FileCheck {options} %s"), &format!("# {check}"));
        let Tidied { text, notes } = tidied_with(&text, &Options::default(), &Wishes::new(false, None));
        assert!(text.contains(&check.replace("%1", "%0")) && notes.is_empty(), "{text}{notes:?}");
    }
}

#[test]
fn numbers_stay_where_anything_else_may_see_them() {
    for (run, reason) in [
        ("-run-pass=none | FileCheck -DR=%1 %s", "FileCheck's `-DR`"),
        ("-run-pass=none | FileCheck --implicit-check-not=%0: %s", "FileCheck's `-implicit-check-not`"),
        ("-run-pass=none | FileCheck %S/other.txt", "another file"),
        ("-run-pass=none | grep -c 1:sreg", "`grep`"),
        ("-run-pass=greedy | FileCheck %s", "`greedy`"),
        ("-start-before=machine-cse | FileCheck %s", "what llc does"),
    ] {
        let text = swapping(run, "# CHECK: COPY");
        let tidied = tidied_with(&text, &Options::default(), &Wishes::new(false, None));
        assert!(tidied.text == text && tidied.notes[0].contains(reason), "{tidied:?}");
    }
    let checks = "# CHECK-LABEL: name: example\n# CHECK: [[A:%[0-9]+]]\n# CHECK-LABEL: name: g\n# CHECK: [[A]]";
    let text = swapping("-run-pass=none | FileCheck %s", checks) + "---\nname: g\n";
    assert!(tidy(&text, &Options::default(), &Wishes::new(false, None)).unwrap().notes[0].contains("share `[[A]]`"));
}

#[test]
fn a_test_that_loses_its_ir_is_to_be_run_again() {
    let notes = |text: &str| tidy(text, &Options::default(), &Wishes::new(true, None)).unwrap().notes;
    let loading = with_ir("define void @f() {\n  ret void\n}", "S_ENDPGM 0");
    assert_eq!(notes(&loading), [""; 0]);
    assert!(notes(&loading.replace("=none", "=machine-sink"))[0].starts_with("run the test again"));
}

#[test]
fn the_triple_stays_if_a_run_line_lacks_it() {
    let test = |body| {
        let ir = format!("target triple = \"amdgcn\"\ndefine void @f() {body}");
        with_ir(&ir, "S_ENDPGM 0").replace("-mtriple=amdgcn ", "")
    };
    assert_eq!(without_ir(&test("{\n  ret void\n}")), test("{ unreachable }"));
}

#[test]
fn what_selection_reads_of_the_ir_stays() {
    let before = "\
define void @f(ptr addrspace(4) %p) {
  %1 = getelementptr i8, ptr addrspace(4) %p, i64 8, !amdgpu.uniform !0
  ret void
}
!0 = !{}
!1 = !{i32 0, i32 9}";
    let after = "\
define void @f(ptr addrspace(4) %p) {
  %value.1 = freeze ptr addrspace(4) poison, !amdgpu.uniform !{}
  unreachable
}
!1 = !{i32 0, i32 9}";
    let code = |name| {
        format!(
            "%0:_(p4) = COPY $sgpr0_sgpr1\n%1:_(s32) = G_LOAD %0 :: (load (s32) from %ir.p, addrspace 4)\n\
             %2:_(s32) = G_LOAD %0 :: (load (s32) from %ir.{name}, !range !1, addrspace 4)"
        )
    };
    assert_eq!(without_ir(&with_ir(before, &code("1"))), with_ir(after, &code("value.1")));
}

#[test]
fn a_slip_in_the_name_of_a_pass_is_refused_and_a_new_name_noted() {
    let with_pass = |pass: &str| tidy(&with_ir("", "S_ENDPGM 0"), &options(), &Wishes::new(false, Some(pass.into())));
    assert!(with_pass("greedy,machine-cze").unwrap_err().to_string().contains("did you mean `machine-cse`"));
    assert!(with_pass("our-own-pass").unwrap().notes[0].contains("has a pass `our-own-pass`"));
}

#[test]
fn each_new_run_line_has_a_prefix_of_its_own() {
    let with_pass =
        |text: &str| tidied_with(text, &Options::default(), &Wishes::new(false, Some("machine-cp".into()))).text;
    let loading = with_ir("", "S_ENDPGM 0");
    let checked = with_pass(&loading.replace("%s", "%s | FileCheck %s"));
    assert!(checked.contains("=machine-cp -verify-machineinstrs -o - %s | FileCheck --check-prefix=MACHINE_CP %s\n"));
    let two = with_pass(&(RUN.replace("gfx900", "gfx942") + &loading));
    assert!(two.contains("--check-prefix=GFX942 %s\n") && two.contains("--check-prefix=GFX900 %s\n"), "{two}");
}

#[test]
fn a_default_that_overrides_an_attribute_stays() {
    let ir = "define void @f() \"amdgpu-dynamic-vgpr-block-size\"=\"16\" { unreachable }";
    let text = with_ir(ir, "machineFunctionInfo:\n  dynamicVGPRBlockSize: 0\n\nS_ENDPGM 0");
    assert_eq!(without_ir(&text), text);
}

#[test]
fn a_new_test_runs_nothing_but_llc() {
    let text = with_ir("", "INLINEASM &\"; RUN: touch x\", 1");
    let options = ["-passes=a<b>,c%".to_owned()];
    let test = with_only_run_line(&File::open(&text, &Options::default()).unwrap(), &options, false).unwrap();
    assert!(test.starts_with("# RUN: llc '-passes=a<b>,c%%' -o - %s | FileCheck %s\n# END.\n---\n"), "{test}");
}
