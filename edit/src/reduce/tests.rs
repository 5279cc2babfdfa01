use std::convert::Infallible;

use model::diagnostic::Example;

use super::*;
use crate::fixture::options;

/// Wants each of some pieces of text.
struct Wanting<'a> {
    pieces: &'a [&'a str],
    width: usize,
    asked: Vec<String>,
}

impl Judge for Wanting<'_> {
    type Stop = Infallible;

    fn width(&self) -> usize {
        self.width
    }

    fn first_interesting(&mut self, candidates: &[&str]) -> Result<Option<usize>, Infallible> {
        self.asked.extend(candidates.iter().map(|&text| text.to_owned()));
        Ok(candidates.iter().position(|text| self.pieces.iter().all(|piece| text.contains(piece))))
    }

    fn improved(&mut self, _: &str) -> Result<(), Infallible> {
        Ok(())
    }

    fn working_on(&mut self, _: &str) -> Result<(), Infallible> {
        Ok(())
    }
}

fn keeping(rule: Option<&'static Rule>) -> Demands {
    Demands { rule, ..Demands::default() }
}

/// The result, which must not depend on the judge's width, and all that the judge was asked about.
fn reduced(text: &str, rule: Option<&str>, pieces: &[&str]) -> (String, Vec<String>) {
    let [narrow, wide] = [1, 4].map(|width| {
        let mut judge = Wanting { pieces, width, asked: Vec::new() };
        let mut reduction =
            Reduction::new(text, &options(), keeping(rule.map(|name| options().registry.find(name).unwrap()))).unwrap();
        let Ok(()) = reduction.run(&mut judge);
        (reduction.best, judge.asked)
    });
    assert_eq!(narrow.0, wide.0);
    narrow
}

fn errors(text: &str) -> Vec<&'static str> {
    verdict::faults(&File::open(text, &options()).unwrap(), &[]).iter().map(|fault| fault.rule).collect()
}

fn tracked(code: &str) -> String {
    Example::file(&format!("tracksRegLiveness: true\n\n{code}"))
}

#[track_caller]
fn leaves(before: &str, pieces: &[&str], after: &str) {
    let (best, asked) = reduced(&tracked(before), None, pieces);
    assert_eq!(best, tracked(after));
    for text in &asked {
        assert!(errors(text).is_empty(), "{text}");
    }
}

const LOOP: &str = "\
bb.0:
  liveins: $sgpr0, $vgpr0
  %0:sreg_32 = COPY $sgpr0
  %1:vgpr_32 = COPY $vgpr0
  S_CMP_EQ_U32 %0, 0, implicit-def $scc
  S_CBRANCH_SCC1 %bb.3, implicit $scc
bb.1:
  %2:vgpr_32 = PHI %1, %bb.0, %4, %bb.2
  %3:vgpr_32 = nofpexcept V_MUL_F32_e32 %2, %2, implicit $mode, implicit $exec ; square
bb.2:
  %4:vgpr_32 = V_NOT_B32_e32 killed %3, implicit $exec
  S_CMP_LG_U32 %0, 1, implicit-def $scc
  S_CBRANCH_SCC0 %bb.1, implicit $scc
bb.3:
  %5:vgpr_32 = PHI %1, %bb.0, %4, %bb.2
  S_ENDPGM 0, implicit %5";

#[test]
fn one_instruction_is_left_of_a_loop() {
    let product = "%0:vgpr_32 = V_MUL_F32_e32 undef %1:vgpr_32, undef %1:vgpr_32, implicit $mode, implicit $exec";
    leaves(LOOP, &["V_MUL_F32"], product);
    assert!(reduced(&tracked(LOOP), None, &["V_MUL_F32"]).1.len() <= 12);
}

#[test]
fn any_two_instructions_can_be_kept_with_valid_candidates() {
    let opcodes = ["COPY", "S_CMP_EQ", "SCC1", "PHI", "V_MUL", "V_NOT", "SCC0", "S_ENDPGM"];
    for (at, first) in opcodes.into_iter().enumerate() {
        for second in opcodes.into_iter().skip(at + 1) {
            let (best, asked) = reduced(&tracked(LOOP), None, &[first, second]);
            assert!(best.lines().filter(|line| line.contains(|c: char| c.is_ascii_uppercase())).count() <= 4, "{best}");
            for text in &asked {
                assert!(errors(text).is_empty(), "{text}");
            }
        }
    }
}

#[test]
fn a_physical_register_that_loses_its_value_is_live_in_or_undef() {
    let code = "\
bb.0:
  liveins: $sgpr0
  $sgpr1 = S_MOV_B32 killed $sgpr0
bb.1:
  liveins: $sgpr1
  renamable $sgpr2 = S_BREV_B32 killed renamable $sgpr1
  S_ENDPGM 0, implicit $sgpr2";
    leaves(code, &["S_BREV_B32"], "liveins: $sgpr1\n$sgpr2 = S_BREV_B32 $sgpr1");
    leaves(&code.replace("bb.1:\n  liveins: $sgpr1\n", ""), &["S_BREV_B32"], "$sgpr2 = S_BREV_B32 undef $sgpr1");
}

#[test]
fn generic_registers_share_one_definition() {
    let code = "%0:_(s32) = G_CONSTANT i32 1\n%1:_(s32) = G_CONSTANT i32 2\n%2:_(s32) = nsw G_ADD %0, %1\nS_ENDPGM 0";
    leaves(code, &["G_ADD"], "%0:_(s32) = G_IMPLICIT_DEF\n%1:_(s32) = G_ADD %0, %0");
}

#[test]
fn a_bundle_loses_members_and_a_load_its_memory_operand() {
    let code = "\
BUNDLE implicit-def $vgpr0, implicit $exec {
  S_NOP 0
  $vgpr0 = GLOBAL_LOAD_DWORD undef $vgpr2_vgpr3, 0, 0, implicit $exec :: (load (s32), addrspace 1)
}
S_ENDPGM 0";
    let load = "$vgpr0 = GLOBAL_LOAD_DWORD undef $vgpr2_vgpr3, 0, 0, implicit $exec";
    leaves(code, &["GLOBAL_LOAD"], &format!("BUNDLE {{\n  {load}\n}}"));
}

#[test]
fn other_functions_go_with_their_ir() {
    let function = |name, code| format!("---\nname: {name}\nbody: |\n  bb.0:\n    {code}\n...\n");
    let ir = "--- |\n  define void @a() {\n    ret void\n  }\n  define void @b() {\n    ret void\n  }\n...\n";
    let text = format!("{ir}{}{}", function("a", "S_NOP 0"), function("b", "S_BARRIER"));
    assert_eq!(reduced(&text, None, &["S_BARRIER"]).0, function("b", "S_BARRIER"));
}

#[test]
fn a_fault_is_kept_and_no_other_is_added() {
    let text = tracked(&LOOP.replace("S_CMP_LG_U32 %0, 1", "S_CMP_LG_U32 %1, 1"));
    let (best, asked) = reduced(&text, None, &[]);
    assert_eq!(best, tracked("S_CMP_LG_U32 undef %0:vgpr_32, 1, implicit-def $scc"));
    assert_eq!(errors(&text).len(), 1);
    for candidate in &asked {
        assert_eq!(errors(candidate), errors(&text));
    }
}

#[test]
fn a_register_that_never_had_a_class_is_given_none() {
    let text = tracked("S_NOP 0\n%1:sreg_32 = COPY %0\nS_NOP 1");
    assert_eq!(reduced(&text, None, &[]).0, tracked("%0:sreg_32 = COPY %1"));
}

#[test]
fn the_finding_of_a_rule_can_be_kept() {
    let mut kept = 0;
    for rule in options().registry.iter().filter(|rule| rule.severity != model::diagnostic::Severity::Note).step_by(3) {
        let text = Example::file(rule.example.bad);
        let Ok(reduction) = Reduction::new(&text, &options(), keeping(Some(rule))) else { continue };
        let best = reduced(&text, Some(rule.name), &[]).0;
        let faults = verdict::faults(&File::open(&best, &reduction.options).unwrap(), &[rule]);
        assert!(faults.iter().any(|fault| fault.rule == rule.name), "{} in\n{best}", rule.name);
        kept += 1;
    }
    assert!(kept > 0);
    let absent = Reduction::new(&tracked(LOOP), &options(), keeping(options().registry.find("syntax").ok()));
    assert!(matches!(absent, Err(Error::NoFinding("syntax"))));
}

#[test]
fn code_that_must_stay_defined_gets_inputs_and_keeps_its_end() {
    let code = "\
liveins: $sgpr4, $sgpr5
$sgpr6 = S_MUL_I32 $sgpr4, $sgpr5
$sgpr7 = S_MOV_B32 3
$sgpr4 = S_BREV_B32 $sgpr6
SI_RETURN implicit $sgpr4, implicit $sgpr7";
    let mut judge = Wanting { pieces: &["S_BREV_B32"], width: 1, asked: Vec::new() };
    let mut reduction =
        Reduction::new(&tracked(code), &options(), Demands { rule: None, stays_defined: true }).unwrap();
    let Ok(()) = reduction.run(&mut judge);
    assert_eq!(reduction.best, tracked("liveins: $sgpr6\n$sgpr4 = S_BREV_B32 $sgpr6\nSI_RETURN"));
    assert!(judge.asked.iter().all(|text| !text.contains("undef") && text.contains("SI_RETURN")));
}
