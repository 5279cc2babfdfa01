//! Each feature's shape on the wire.

use serde_json::{Value, json};

use crate::client::{Client, range};
use crate::{MISTYPED, rich_answers, test_file};

const CODE: [&str; 2] = ["%0:vreg_64 = IMPLICIT_DEF", "%1:vgpr_32 = GLOBAL_LOAD_DWORD %0, 8, 1, implicit $exec"];

#[test]
fn a_quick_fix_is_a_versioned_edit() {
    let mut client = Client::spawn();
    let mut capabilities = rich_answers();
    capabilities["workspace"] = json!({"workspaceEdit": {"documentChanges": true}});
    client.initialize(capabilities, Value::Null);
    client.open(MISTYPED);
    let params = |line, only| json!({"range": range(line, 0, 0), "context": {"diagnostics": [], "only": only}});
    let actions = client.ask("codeAction", 0, 0, params(17, Value::Null));
    assert_eq!(actions[0]["title"], "Replace with `V_ADD_U32_e32`");
    let edits = [json!({"range": range(17, 13, 27), "newText": "V_ADD_U32_e32"})];
    let expected = json!([{"textDocument": {"uri": client.uri, "version": 0}, "edits": edits}]);
    assert_eq!(actions[0]["edit"]["documentChanges"], expected);
    assert_eq!(client.ask("codeAction", 0, 0, params(18, Value::Null)), json!([]));
    assert_eq!(client.ask("codeAction", 0, 0, params(17, json!(["refactor"]))), Value::Null);
}

#[test]
fn tidying_is_a_source_action() {
    let mut client = Client::with(&test_file(&["%7:sreg_32 = S_MOV_B32 0"]));
    let mut actions = |only| {
        client.ask("codeAction", 0, 0, json!({"range": range(0, 0, 0), "context": {"diagnostics": [], "only": only}}))
    };
    assert_eq!(actions(Value::Null), json!([]));
    assert_eq!(actions(json!(["source"]))[1]["kind"], "source.dropIr");
    let actions = actions(json!(["source.tidy"]));
    let line = json!({"start": {"line": 5, "character": 0}, "end": {"line": 6, "character": 0}});
    let edit = json!({"changes": {&client.uri: [{"range": line, "newText": "    %0:sreg_32 = S_MOV_B32 0\n"}]}});
    assert_eq!(actions, json!([{"title": "Tidy", "kind": "source.tidy", "edit": edit}]));
}

#[test]
fn a_refused_tidy_says_why() {
    let context = json!({"range": range(0, 0, 0), "context": {"diagnostics": [], "only": ["source.tidy"]}});
    let mut client = Client::with(MISTYPED);
    client.ask("codeAction", 0, 0, context.clone());
    let reason = client.notification("window/showMessage")["message"].take();
    assert!(reason.as_str().unwrap().starts_with("Cannot tidy: line 18 cannot be read ("), "{reason}");

    let (mut client, mut capabilities) = (Client::spawn(), rich_answers());
    capabilities["textDocument"]["codeAction"]["disabledSupport"] = true.into();
    client.initialize(capabilities, Value::Null);
    client.open(MISTYPED);
    let expected = json!([{"title": reason, "kind": "source.tidy", "disabled": {"reason": reason}}]);
    assert_eq!(client.ask("codeAction", 0, 0, context), expected);
}

#[test]
fn tritons_scheduling_dag_can_be_cut_off() {
    let mut client = Client::started();
    client.uri = client.uri.replace("a.mir", "kernel.txt");
    client.open(&(test_file(&[]) + "---\n========== SCHEDULING DAG ==========\nregion 0 0\n"));
    assert_eq!(client.diagnostics()[0]["code"], "scheduling-dag");
    let actions = client.ask("codeAction", 0, 0, json!({"range": range(8, 0, 0), "context": {"diagnostics": []}}));
    let lines = json!({"start": {"line": 7, "character": 0}, "end": {"line": 10, "character": 0}});
    assert_eq!(actions[0]["edit"]["changes"][&client.uri], json!([{"range": lines, "newText": ""}]));
}

#[test]
fn a_completion_has_a_kind_only_if_the_client_knows_it() {
    const VARIABLE: i64 = 6;
    const CONSTANT: i64 = 21;
    let text =
        test_file(&["$sgpr0 = COPY $s", "$sgpr0 = COPY %st"]).replace("body", "stack: [{ id: 0, size: 4 }]\nbody");
    for (known, expected) in [(Value::Null, json!([VARIABLE, null])), (json!([CONSTANT, 999]), json!([null, CONSTANT]))]
    {
        let mut client = Client::spawn();
        let completion = json!({"completionItemKind": {"valueSet": known}});
        client.initialize(json!({"textDocument": {"completion": completion}}), Value::Null);
        client.open(&text);
        let firsts = [(6, 20), (7, 21)]
            .map(|(line, column)| client.ask("completion", line, column, Value::Null)["items"][0].take());
        assert_eq!(firsts[1]["label"], "%stack.0");
        assert_eq!(json!(firsts.map(|mut item| item["kind"].take())), expected);
    }
}

#[test]
fn reading_an_instruction() {
    let mut client = Client::with(&test_file(&CODE));
    let hints = client.ask("inlayHint", 0, 0, json!({"range": range(6, 0, 99)}));
    assert_eq!((&hints[1]["label"], &hints[1]["position"]), (&json!("cpol:"), &json!({"line": 6, "character": 42})));
    assert!(client.ask("hover", 6, 42, Value::Null)["contents"]["value"].as_str().unwrap().ends_with("`glc`"));

    let help = client.ask("signatureHelp", 6, 39, Value::Null);
    assert_eq!(help["activeParameter"], 2);
    assert_eq!(help["signatures"][0]["label"], "vdst = GLOBAL_LOAD_DWORD vaddr, offset, cpol, implicit $exec");
    assert_eq!(help["signatures"][0]["parameters"][2]["label"], json!([32, 38]));

    let list = client.ask("completion", 6, 36, Value::Null);
    assert_eq!(list["items"][0]["textEdit"], json!({"range": range(6, 35, 37), "newText": "%0"}));
}

#[test]
fn navigating_and_renaming() {
    let mut client = Client::with(&test_file(&CODE));
    let (definition, usage) = (range(5, 4, 6), range(6, 35, 37));
    assert_eq!(client.ask("definition", 6, 36, Value::Null), json!([{"uri": client.uri, "range": definition}]));
    let references = client.ask("references", 5, 5, json!({"context": {"includeDeclaration": false}}));
    assert_eq!(references, json!([{"uri": client.uri, "range": usage}]));
    let highlights = client.ask("documentHighlight", 5, 5, Value::Null);
    assert_eq!(highlights, json!([{"range": definition, "kind": 3}, {"range": usage, "kind": 2}]));

    assert_eq!(client.ask("prepareRename", 5, 5, Value::Null), range(5, 5, 6));
    let edit = client.ask("rename", 5, 5, json!({"newName": "address"}));
    assert_eq!(edit["changes"][&client.uri][1], json!({"range": range(6, 36, 37), "newText": "address"}));
    let mut clash = client.at(5, 5);
    clash["newName"] = "1".into();
    assert_eq!(client.call("textDocument/rename", clash)["error"]["message"], "the function already has a `%1`");
}

#[test]
fn symbols_folds_and_tokens() {
    let mut client = Client::spawn();
    let capabilities = client.initialize(rich_answers(), Value::Null);
    client.open(&test_file(&CODE));
    let symbols = client.ask("documentSymbol", 0, 0, Value::Null);
    assert_eq!((&symbols[0]["name"], &symbols[0]["children"][0]["name"]), (&json!("f"), &json!("bb.0")));
    assert_eq!(client.ask("foldingRange", 0, 0, Value::Null)[2], json!({"startLine": 4, "endLine": 7}));

    let types = capabilities["semanticTokensProvider"]["legend"]["tokenTypes"].as_array().unwrap();
    let [function, number] = ["function", "number"].map(|name| types.iter().position(|known| known == name));
    let last_line = client.ask("semanticTokens/range", 0, 0, json!({"range": range(7, 0, 0)}));
    assert_eq!(last_line["data"], json!([7, 4, 8, function, 0, 0, 9, 1, number, 0]));
    assert_eq!(client.ask("semanticTokens/full", 0, 0, Value::Null)["data"].as_array().unwrap().len(), 16 * 5);
}

#[test]
fn a_client_that_declares_nothing_gets_the_plain_forms() {
    let mut client = Client::spawn();
    let offered = client.initialize(json!({}), Value::Null);
    assert_eq!((&offered["renameProvider"], &offered["codeActionProvider"]), (&json!(true), &json!(false)));
    client.open(&test_file(&CODE));
    let hover = client.ask("hover", 6, 42, Value::Null)["contents"].take();
    assert!(hover["kind"] == "plaintext" && !hover["value"].as_str().unwrap().contains(['`', '*']), "{hover}");
    assert_eq!(client.ask("signatureHelp", 6, 39, Value::Null)["signatures"][0]["parameters"][2]["label"], "offset");
    let block = client.ask("documentSymbol", 0, 0, Value::Null)[1].take();
    assert_eq!((&block["containerName"], &block["location"]["uri"]), (&json!("f"), &json!(client.uri)));
}

#[test]
fn without_code_actions_a_quick_fix_is_a_command() {
    let mut client = Client::spawn();
    client.initialize(json!({"workspace": {"applyEdit": true}}), Value::Null);
    client.open(MISTYPED);
    let mut commands =
        client.ask("codeAction", 0, 0, json!({"range": range(17, 0, 0), "context": {"diagnostics": []}}));
    client.request("workspace/executeCommand", commands[0].take());
    let edit = client.notification("workspace/applyEdit");
    assert_eq!(edit["edit"]["changes"][&client.uri][0]["newText"], "V_ADD_U32_e32");
}
