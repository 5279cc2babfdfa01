//! The editor's settings and `mirverify.toml`, and the status that shows their effect.

use std::fs;

use serde_json::{Value, json};

use crate::MISTYPED;
use crate::client::Client;

fn configure(client: &mut Client, settings: Value) {
    client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
}

#[track_caller]
fn assert_refused(client: &mut Client, reason: &str) {
    let errors = client.errors();
    let [error] = &errors[..] else { panic!("{errors:?}") };
    let message = error["message"].as_str().unwrap();
    assert!(message.starts_with("this file was not checked") && message.contains(reason), "{message}");
}

#[test]
fn the_status_follows_the_target() {
    let mut client = Client::with(MISTYPED);
    let target = json!({"triple": "amdgcn-amd-amdhsa", "cpu": "gfx90a", "features": ""});
    let status = json!({"uri": client.uri, "llvm": isa::NEWEST_BUNDLED, "plus": false, "targets": [target], "source": "RUN lines"});
    assert_eq!(client.notification("mirverify/status"), status);

    client.edit(1, 0, 0, "# no new status");
    client.diagnostics();
    let cpu = MISTYPED.find("gfx90a").unwrap();
    client.edit(0, cpu, cpu + 6, "gfx942");
    assert_eq!(client.notification("mirverify/status")["targets"][0]["cpu"], "gfx942");
}

#[test]
fn editor_settings_apply_at_once() {
    let mut client = Client::spawn();
    client.initialize(json!({}), json!({"cpu": "gfx900", "llvm": 21}));
    for foreign in [json!({}), json!({"mirverify": {}}), json!({"python": {}, "llvm": {"path": "x"}}), json!(7)] {
        configure(&mut client, foreign);
    }
    client.open(MISTYPED);
    let status = client.notification("mirverify/status");
    assert_eq!((&status["targets"][0]["cpu"], &status["llvm"]), (&json!("gfx900"), &json!(21)));
    assert_eq!(client.errors().len(), 1);

    let settings = json!({"triple": "", "cpu": "", "llvm": null, "select": [], "ignore": ["unknown-name"]});
    configure(&mut client, json!({"mirverify": settings}));
    assert_eq!(client.errors().len(), 0);
    assert_eq!(client.notification("mirverify/status")["targets"][0]["cpu"], "gfx90a");
}

#[test]
fn bad_settings_are_explained() {
    let mut client = Client::with(MISTYPED);
    client.diagnostics();
    let missing = client.path("targets/none.isa").display().to_string();
    for (settings, reason) in [
        (json!({"ignore": ["unknown-nam"]}), "did you mean `unknown-name`"),
        (json!({"llvm": "new"}), "mirverify.llvm: "),
        (json!({"llvm": 17}), "the oldest release is 19"),
        (json!({"cpu": "gfx9000"}), "the setting mirverify.cpu: AMDGPU has no CPU `gfx9000`"),
        (json!({"targetFiles": ["targets/none.isa"]}), &missing),
    ] {
        configure(&mut client, settings);
        assert_refused(&mut client, reason);
    }
}

#[test]
fn a_cpu_is_set_only_for_the_target_that_has_it() {
    for llvm in [json!(null), json!(22), json!("24+")] {
        let mut client = Client::spawn();
        client.initialize(json!({}), json!({"cpu": "gfx1100", "features": "+wavefrontsize64", "llvm": llvm}));
        client.open("# RUN: llc -mtriple=x86_64 -mcpu=znver3 %s\nname: f\nbody: |\n  bb.0:\n    $eax = MOV32rr $rbx\n");
        let target = json!({"triple": "x86_64", "cpu": "znver3", "features": ""});
        assert_eq!(client.notification("mirverify/status")["targets"], json!([target]));
        let rules: Vec<Value> = client.diagnostics().iter().map(|found| found["code"].clone()).collect();
        assert_eq!(rules, ["operand-register-class"]);
    }
}

#[test]
fn the_log_of_another_target_is_read_without_the_cpu() {
    let mut client = Client::spawn();
    client.initialize(json!({}), json!({"cpu": "gfx1100"}));
    let code = "bb.0:\n  $eax = MOV32rr $rbx\n  RET64\n";
    client.open(&format!("# Machine code for function f: NoPHIs\n\n{code}\n# End machine code for function f.\n"));
    assert_eq!(client.errors()[0]["code"], "operand-register-class");
}

#[test]
fn a_cpu_is_enough_to_start_a_new_file() {
    let mut client = Client::spawn();
    let snippets = json!({"textDocument": {"completion": {"completionItem": {"snippetSupport": true}}}});
    client.initialize(snippets, json!({"cpu": "gfx1100"}));
    client.open("");
    let skeleton = client.ask("completion", 0, 0, Value::Null)["items"][0].take();
    let text = skeleton["textEdit"]["newText"].as_str().unwrap();
    assert!(skeleton["insertTextFormat"] == 2 && text.contains("-mcpu=${2:gfx1100}"), "{skeleton}");
    client.edit(0, 0, 0, "name: f\nbody: |\n  bb.0:\n    $vg");
    assert_eq!(client.ask("completion", 3, 7, Value::Null)["items"][0]["label"], "$vgpr0");
}

#[test]
fn advice_names_settings_and_the_status_names_a_function_s_own_cpu() {
    let module =
        "--- |\n  target triple = \"amdgcn\"\n  define void @f() #0 { ret void }\n  attributes #0 = {  }\n...\n";
    let mut client = Client::with(&format!("{module}---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n"));
    let note = client.diagnostics().remove(0);
    assert!(note["message"].as_str().unwrap().contains("with the setting mirverify.cpu or"), "{note}");
    assert_eq!(client.notification("mirverify/status")["targets"][0]["cpu"], "");
    client.edit(3, 20, 20, "\"target-cpu\"=\"gfx942\"");
    let target = json!({"triple": "amdgcn", "cpu": "gfx942", "features": ""});
    assert_eq!(client.notification("mirverify/status")["targets"], json!([target]));
}

#[test]
fn the_configuration_file_may_come_change_and_go() {
    let mut client = Client::with(MISTYPED);
    assert_eq!(client.errors().len(), 1);
    let (config, draft) = (client.path("mirverify.toml"), client.path("draft"));
    let save = |content: &str| fs::write(&draft, content).and_then(|()| fs::rename(&draft, &config)).unwrap();

    save("ignore = ['unknown-name']\n");
    assert_eq!(client.errors().len(), 0);
    save("ignor = []\n");
    assert_refused(&mut client, "mirverify.toml:1:1");
    fs::remove_file(&config).unwrap();
    assert_eq!(client.errors()[0]["code"], "unknown-name");
}
