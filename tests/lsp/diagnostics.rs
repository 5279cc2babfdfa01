//! What is published, when, and at which positions.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::client::{Client, range};
use crate::{MISTYPED, test_file};

#[test]
fn they_are_those_of_the_command_line() {
    let text = test_file(&["%0:sreg_32 = IMPLICIT_DEF", "%1:vgpr_32 = GLOBAL_LOAD_DWORD %0, 0, 0, implicit $exec"])
        + "---\nname: g\nbody: |\n  bb.0:\n    S_NOPP 0\n";
    let mut client = Client::with(&text);
    fs::write(client.path("a.mir"), &text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirverify"));
    command.env("MIRVERIFY_DATA_DIR", client.path("user")).arg("--format=json").arg(client.path("a.mir"));
    let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();

    let expected = report["files"][0]["diagnostics"].as_array().unwrap().iter().map(|found| {
        let [line, start, end] = ["line", "column", "end_column"].map(|key| found[key].as_u64().unwrap() as usize - 1);
        json!([found["rule"], found["message"], range(line, start, end)])
    });
    let published = client.diagnostics();
    let shown: Vec<_> =
        published.iter().map(|found| json!([found["code"], found["message"], found["range"]])).collect();
    assert_eq!(shown, expected.collect::<Vec<_>>());

    let wrong_class = published.iter().find(|found| found["code"] == "operand-register-class").unwrap();
    assert_eq!(wrong_class["relatedInformation"][0]["location"], json!({"uri": client.uri, "range": range(5, 7, 14)}));
    let page = wrong_class["codeDescription"]["href"].as_str().unwrap().strip_prefix("file://").unwrap();
    assert!(fs::read_to_string(page).unwrap().starts_with("# operand-register-class (error)\n"));
}

#[test]
fn a_burst_of_edits_is_applied_in_order() {
    let mut client = Client::with(&test_file(&["X"]));
    // Each edit depends on all those before it, and requests are mixed in.
    let typed: String = (0..300).map(|index| char::from(b'A' + (index % 26) as u8)).collect();
    let mut messages = Vec::new();
    for (index, letter) in typed.char_indices() {
        messages.push(client.change(5, 5 + index, 5 + index, &letter.to_string()));
        if index % 7 == 0 {
            messages.push(json!({"id": 100 + index, "method": "textDocument/hover", "params": client.at(4, 3)}));
        }
    }
    client.send(messages);
    let errors = client.errors();
    assert!(errors[0]["message"].as_str().unwrap().contains(&format!("`X{typed}`")), "{errors:?}");

    let earlier = client.unread.iter().filter(|message| message["params"]["version"].is_number());
    let earlier: Vec<_> = earlier.map(|message| &message["params"]).collect();
    assert!(earlier.is_sorted_by_key(|params| params["version"].as_u64()));
    for params in earlier {
        assert_eq!(params["diagnostics"][0]["range"], range(5, 4, 5 + params["version"].as_u64().unwrap() as usize));
    }
}

#[test]
fn columns_count_the_negotiated_unit() {
    let lead = "    INLINEASM &\"é€😀\", 0, implicit ";
    for (offered, chosen, start) in [
        (json!(["utf-8", "utf-16"]), "utf-8", lead.len()),
        (json!(["utf-32", "utf-16"]), "utf-16", lead.encode_utf16().count()),
        (Value::Null, "utf-16", lead.encode_utf16().count()),
    ] {
        let mut client = Client::spawn();
        let capabilities = client.initialize(json!({"general": {"positionEncodings": offered}}), Value::Null);
        assert_eq!(capabilities["positionEncoding"], chosen);
        client.open(&test_file(&[&format!("{}$exxec", lead.trim_start())]).replace('\n', "\r\n"));
        assert_eq!(client.errors()[0]["range"], range(5, start, start + 6));
        client.edit(5, start + 2, start + 3, "");
        assert_eq!(client.errors(), [] as [Value; 0]);
        assert_eq!(client.ask("hover", 5, start + 1, Value::Null)["range"], range(5, start - 9, start + 5));
    }
}

#[test]
fn any_uri_is_echoed_and_closing_clears() {
    let mut client = Client::started();
    for uri in ["file:///no/[such]/a.mir", "file:///no/%5Bsuch%5D/%C3%A9.mir", "untitled:Untitled-1"] {
        client.uri = uri.to_owned();
        client.open(MISTYPED);
        assert_eq!(client.errors().len(), 1);
        client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
        assert_eq!(client.notification("textDocument/publishDiagnostics"), json!({"uri": uri, "diagnostics": []}));
    }
}

#[test]
fn rustc_mir_gets_no_errors() {
    let mut client = Client::with(MISTYPED);
    client.version += 1;
    let change = json!({"text": "// MIR for `main` after built\n\nfn main() -> () {\n    bb0: {\n    }\n}\n"});
    let document = json!({"uri": client.uri, "version": client.version});
    client.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
    assert_eq!(client.errors(), [] as [Value; 0]);
    assert_eq!(client.ask("completion", 3, 4, Value::Null), Value::Null);
}

#[test]
fn a_keystroke_changes_the_release_of_a_large_text_only_once_it_is_saved() {
    const START: &str = "%1:sreg_64 = SUBREG_TO_REG ";
    let text = test_file(&["%0:sreg_32 = IMPLICIT_DEF", &format!("{START}%0, %subreg.sub0")]);
    let (line, code) = text.lines().enumerate().find(|(_, line)| line.contains(START)).unwrap();
    let column = code.find(START).unwrap() + START.len();
    for is_large in [false, true] {
        let mut client = Client::started();
        client.open(&(text.clone() + &"# padding\n".repeat(if is_large { 20_000 } else { 0 })));
        assert!(client.errors().is_empty());
        // LLVM 22 is the last to want this operand.
        client.edit(line, column, column, "0, ");
        assert_eq!(client.errors().is_empty(), !is_large);
        if is_large {
            client.notify("textDocument/didSave", json!({"textDocument": {"uri": client.uri}}));
            assert!(client.errors().is_empty());
        }
    }
}
