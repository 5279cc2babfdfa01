//! Starting, stopping, cancelling and surviving: where tower-lsp needs help.

use std::io::Write;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::Client;
use crate::{MISTYPED, test_file};

const CANCELLED: i64 = -32800;

/// Leaves the server's input as it is.
fn exit_status(client: &mut Client) -> Option<i32> {
    loop {
        match client.incoming.recv_timeout(Duration::from_secs(120)) {
            Ok(message) => client.unread.push_back(message),
            Err(RecvTimeoutError::Disconnected) => return client.process.wait().unwrap().code(),
            Err(RecvTimeoutError::Timeout) => panic!("the server is still running"),
        }
    }
}

#[test]
fn exit_ends_the_process_while_its_input_is_open() {
    for params in [None, Some(Value::Null), Some(json!({}))] {
        let mut client = Client::with(MISTYPED);
        let mut shutdown = json!({"id": 100, "method": "shutdown"});
        if let Some(params) = params {
            shutdown["params"] = params;
        }
        client.send([shutdown, json!({"method": "exit"})]);
        assert_eq!(exit_status(&mut client), Some(0));
        assert_eq!(client.response(100).get("result"), Some(&Value::Null));
    }
}

#[test]
fn ending_without_shutdown_is_a_failure() {
    let mut client = Client::with(MISTYPED);
    client.notify("exit", Value::Null);
    assert_eq!(exit_status(&mut client), Some(1));

    let mut client = Client::with(MISTYPED);
    drop(client.process.stdin.take());
    assert_eq!(exit_status(&mut client), Some(1));
}

#[test]
fn a_cancelled_request_is_answered_and_holds_nothing_up() {
    let mut client = Client::with(&test_file(&["S_NOP 0"; 20_000]));
    let ids = 100..150;
    let requests = ids.clone().map(|id| json!({"id": id, "method": "mirverify/cfg", "params": client.at(5, 0)}));
    let cancellations = ids.clone().map(|id| json!({"method": "$/cancelRequest", "params": {"id": id}}));
    let messages: Vec<_> = requests.chain(cancellations).collect();
    client.send(messages);
    let responses: Vec<_> = ids.map(|id| client.response(id)).collect();
    assert_eq!(responses[49]["error"]["code"], CANCELLED);
    assert_eq!(client.request("mirverify/cfg", client.at(5, 0))["function"], "f");
}

#[test]
fn a_late_answer_to_the_server_is_harmless() {
    let mut client = Client::spawn();
    client.initialize(json!({"workspace": {"inlayHint": {"refreshSupport": true}}}), Value::Null);
    client.open(MISTYPED);
    client.send([
        json!({"id": 100, "method": "textDocument/hover", "params": client.at(17, 4)}),
        json!({"method": "workspace/didChangeConfiguration", "params": {"settings": {"cpu": "gfx900"}}}),
        json!({"method": "$/cancelRequest", "params": {"id": 100}}),
    ]);
    let refresh = client.wait_for(|message| message["method"] == "workspace/inlayHint/refresh");
    client.response(100);
    assert_eq!(client.errors().len(), 1, "nothing waits for the answer");
    client.send([json!({"id": refresh["id"], "result": null})]);
    assert!(client.ask("hover", 17, 5, Value::Null).is_object());
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_fails_only_its_request() {
    let mut client = Client::with(MISTYPED);
    client.send([json!({"id": 100, "method": "mirverify/panic"})]);
    assert_eq!(client.response(100)["error"]["code"], -32603);
    client.edit(17, 18, 19, "");
    assert_eq!(client.errors(), [] as [Value; 0]);
}

#[test]
fn requests_about_nothing_get_null() {
    let mut client = Client::started();
    client.edit(0, 0, 0, "not open");
    assert_eq!(client.ask("hover", 0, 0, Value::Null), Value::Null);
    client.open("");
    assert_eq!(client.ask("hover", 7, 7, Value::Null), Value::Null);
    assert_eq!(client.request("mirverify/cfg", client.at(0, 0)), Value::Null);
}

#[test]
fn an_undecodable_message_is_answered_and_the_next_is_read() {
    let mut client = Client::with(MISTYPED);
    for (body, id, code) in [
        (&b"{ no json"[..], Value::Null, -32700),
        (b"", Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (b"[1]", Value::Null, -32600),
        (br#"{"id": 100, "method": 1}"#, json!(100), -32600),
    ] {
        let header = format!("stray text\r\ncontent-length: {}\r\nA: b\r\nC: d\r\n\r\n", body.len());
        client.process.stdin.as_mut().unwrap().write_all(&[header.as_bytes(), body].concat()).unwrap();
        let answer = client.wait_for(|message| message.get("error").is_some());
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)));
        assert!(client.ask("hover", 17, 5, Value::Null).is_object());
    }
}

#[test]
fn an_optional_request_is_refused_and_an_optional_notification_ignored() {
    let mut client = Client::with(MISTYPED);
    client.notify("$/novelty", json!({}));
    assert_eq!(client.call("$/novelty", json!({}))["error"]["code"], -32601);
    assert!(client.unread.iter().all(|message| message.get("error").is_none()));
}

#[test]
fn values_of_a_later_protocol_are_passed_over() {
    let mut client = Client::spawn();
    let capabilities = json!({
        "workspace": {"workspaceEdit": {"resourceOperations": ["copy"], "failureHandling": "retry"}},
        "textDocument": {"hover": {"contentFormat": ["asciidoc", "markdown"]}, "semanticTokens": {}},
    });
    client.request("initialize", json!({"capabilities": capabilities, "trace": "compact"}));
    client.open(MISTYPED);
    assert_eq!(client.ask("hover", 17, 5, Value::Null)["contents"]["kind"], "markdown");
}
