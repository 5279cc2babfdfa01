//! A buffer that is kept compared with another version.

use serde_json::{Value, json};

use crate::client::Client;

const TEXT: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\nname: f\nbody: |\n  bb.0:\n    \
    $sgpr0 = S_MOV_B32 1\n    $sgpr1 = S_MOV_B32 2\n    S_ENDPGM 0, implicit $sgpr0\n";

fn compare_with(client: &mut Client, text: Option<&str>) {
    let document = client.at(0, 0)["textDocument"].clone();
    client.notify("mirverify/compare", json!({ "textDocument": document, "text": text }));
}

fn wait_for_verdict(client: &mut Client, verdict: Value) -> Value {
    let is_it = |it: &Value| {
        let comparison = &it["params"]["comparison"];
        it["method"] == "mirverify/status" && comparison["verdict"] == verdict && comparison["isPending"] != true
    };
    client.wait_for(is_it)["params"]["comparison"]["summary"].clone()
}

#[test]
fn the_comparison_follows_edits_until_it_is_stopped() {
    let mut client = Client::with(TEXT);
    compare_with(&mut client, Some(TEXT));
    wait_for_verdict(&mut client, json!("unchanged"));

    client.edit(6, 9, 10, "2");
    assert!(wait_for_verdict(&mut client, json!("proved"))[0].as_str().unwrap().starts_with("Proved for `f`"));

    client.edit(6, 9, 10, "0");
    wait_for_verdict(&mut client, json!("differs"));
    assert_eq!(client.diagnostics(), [] as [Value; 0], "the proof answers before the runs");
    let found = client.diagnostics();
    assert_eq!((&found[0]["code"], &found[0]["range"]["start"]["line"]), (&json!("changed-result"), &json!(6)));

    compare_with(&mut client, Some("<<<<<<< a\nname: f\n=======\nname: g\n>>>>>>> b\n"));
    assert!(wait_for_verdict(&mut client, json!("unproven"))[0].as_str().unwrap().contains("old version"));

    compare_with(&mut client, None);
    client.edit(6, 23, 24, "3");
    assert_eq!(client.diagnostics(), [] as [Value; 0]);
}
