//! Logs of llc as documents.

use serde_json::{Value, json};

use crate::client::{Client, range};

const LOG: &str = include_str!("../editors/fixtures/broken.log");

#[test]
fn a_log_gets_the_features_that_change_nothing() {
    let mut client = Client::with(LOG);
    let [error] = &client.errors()[..] else { panic!() };
    assert_eq!(error["range"], range(26, 33, 35));

    let hover = client.ask("hover", 12, 34, Value::Null);
    assert!(hover["contents"]["value"].as_str().unwrap().contains("Defined on line 8:"), "{hover}");
    assert_eq!(hover["range"]["start"], json!({"line": 12, "character": 33}));
    assert_eq!(client.ask("definition", 12, 34, Value::Null)[0]["range"], range(7, 2, 4));
    assert!(client.ask("hover", 9, 1, Value::Null).to_string().contains("bb.0"));
    assert_eq!(client.ask("rename", 12, 34, json!({"newName": "a"})), Value::Null);

    let hints = client.ask("inlayHint", 0, 0, json!({"range": range(26, 0, 99)}));
    assert_eq!([&hints[0]["label"], &hints[0]["position"]], [&json!("offset:"), &json!({"line": 26, "character": 45})]);
    let outline = client.ask("documentSymbol", 0, 0, Value::Null);
    assert_eq!([&outline[0]["name"], &outline[0]["children"][1]["name"]], ["f", "after si-fold-operands"]);
    let folds = client.ask("foldingRange", 0, 0, Value::Null);
    assert_eq!(
        folds.as_array().unwrap()[..2],
        [json!({"startLine": 1, "endLine": 15}), json!({"startLine": 4, "endLine": 7})]
    );
    let exit = &client.request("mirverify/cfg", client.at(17, 0))["blocks"][1];
    assert_eq!([&exit["errors"], &exit["range"]["start"]["line"]], [1, 23]);
}

#[test]
fn the_dump_under_the_cursor_becomes_a_test_of_the_next_pass() {
    let mut client = Client::with(LOG);
    let test = client.request("mirverify/extract", client.at(7, 0));
    assert!(test.as_str().unwrap().starts_with("# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-fold-operands"));
    assert!(client.call("mirverify/extract", client.at(0, 0))["error"]["message"].to_string().contains("cursor"));
}

#[test]
fn another_log_is_left_alone_until_a_dump_is_pasted() {
    let mut client = Client::started();
    client.uri = client.uri.replace("a.mir", "build.log");
    client.open("[1/2] Building: a: b\n");
    assert!(client.diagnostics().is_empty());
    client.edit(1, 0, 0, LOG);
    assert_eq!(client.errors().len(), 1);
}
