//! Assembly as a document, and final code whose evidence is edited away.

use serde_json::{Value, json};

use crate::client::{Client, range};

const KERNEL: &str = "\
.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
k:
  global_load_dword v2, v[0:1], off ; the input
again:
  s_waitcnt vmcnt(0)
  v_mov_b32 v3, v2
  s_cbranch_scc1 again
  s_endpgm
";

/// Only its wait, on line 10 counted from 0, shows that it is final.
const FINAL: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\nname: f\nnoVRegs: true\ntracksDebugUserValues: true\n\
    frameInfo:\n  isCalleeSavedInfoValid: true\nbody: |\n  bb.0:\n    \
    $vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec\n    S_WAITCNT 0\n    \
    $vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec\n    S_ENDPGM 0\n";

fn with_assembly(text: &str) -> Client {
    let mut client = Client::started();
    client.uri = client.uri.replace("a.mir", "a.s");
    client.open(text);
    client
}

#[test]
fn assembly_gets_findings_wait_hovers_and_the_graph() {
    let mut client = with_assembly(KERNEL);
    assert!(client.diagnostics().is_empty());
    let hover = client.ask("hover", 4, 14, Value::Null);
    assert_eq!(hover["contents"]["value"], "Waits for:\n\n    line 3: global_load_dword v2, v[0:1], off");

    client.edit(4, 12, 14, "lgkm");
    let [warning] = &client.diagnostics()[..] else { panic!() };
    assert_eq!(warning["range"], range(5, 16, 18));
    let graph = client.request("mirverify/cfg", client.at(5, 0));
    assert_eq!(graph["edges"], json!([{"from": 0, "to": 1}, {"from": 1, "to": 1}, {"from": 1, "to": 2}]));
    assert_eq!([&graph["blocks"][1]["label"], &graph["blocks"][1]["warnings"]], [&json!("again"), &json!(1)]);
}

#[test]
fn other_assembly_is_left_alone() {
    assert!(with_assembly("\t.text\nf:\n\tmovq %rdi, %rax\n\tretq\n").diagnostics().is_empty());
}

#[test]
fn code_stays_final_when_its_only_wait_is_deleted() {
    let mut client = Client::with(FINAL);
    assert!(client.diagnostics().is_empty());
    client.edit(10, 4, 15, "");
    assert_eq!(client.diagnostics()[0]["code"], "missing-wait");
}

#[test]
fn the_status_says_when_the_waits_of_code_that_may_be_final_are_not_checked() {
    let mut client = Client::with(&FINAL.replace("S_WAITCNT 0", ""));
    assert_eq!(client.notification("mirverify/status")["unchecked"], json!(["waits"]));
    client.edit(10, 4, 4, "S_WAITCNT 0");
    assert_eq!(client.notification("mirverify/status")["unchecked"], Value::Null);
}
