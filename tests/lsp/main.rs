//! Drives the real language server over its protocol. What each feature says is tested beside the feature.

// The client makes file URIs by hand.
#![cfg(unix)]

mod assembly;
mod cfg;
mod client;
mod compare;
mod configuration;
mod diagnostics;
mod features;
mod lifecycle;
mod llc;
mod logs;

use serde_json::{Value, json};

use crate::client::Client;

/// It has one error, on line 17 counted from 0.
const MISTYPED: &str = include_str!("../editors/fixtures/mistyped.mir");

/// A test for gfx900, whose code starts on line 5, counted from 0.
fn test_file(code: &[&str]) -> String {
    let lines: String = code.iter().map(|line| format!("    {line}\n")).collect();
    format!("# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\nname: f\nbody: |\n  bb.0:\n{lines}    S_ENDPGM 0\n...\n")
}

fn rich_answers() -> Value {
    json!({"textDocument": {
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": true}}},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
        "rename": {"prepareSupport": true},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
    }})
}

impl Client {
    /// An initialised client that takes the richer form of each answer, and has opened nothing.
    fn started() -> Client {
        let mut client = Client::spawn();
        client.initialize(rich_answers(), Value::Null);
        client
    }

    fn with(text: &str) -> Client {
        let mut client = Client::started();
        client.open(text);
        client
    }

    fn at(&self, line: usize, character: usize) -> Value {
        json!({"textDocument": {"uri": self.uri}, "position": {"line": line, "character": character}})
    }

    /// A request about a position, with more parameters.
    fn ask(&mut self, method: &str, line: usize, character: usize, more: Value) -> Value {
        let mut params = self.at(line, character);
        params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.request(&format!("textDocument/{method}"), params)
    }

    fn errors(&mut self) -> Vec<Value> {
        self.diagnostics().into_iter().filter(|diagnostic| diagnostic["severity"] == 1).collect()
    }
}
