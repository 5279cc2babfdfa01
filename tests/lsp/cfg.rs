//! The graph, for the editor and as DOT.

use std::fs;
use std::process::{Command, Output};

use serde_json::json;
use tempfile::TempDir;

use crate::MISTYPED;
use crate::client::{Client, range};

fn dot(text: &str, arguments: &[&str]) -> Output {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.mir"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirverify"));
    command.current_dir(&folder).env("MIRVERIFY_DATA_DIR", folder.path());
    command.args(["cfg", "a.mir"]).args(arguments).output().unwrap()
}

#[test]
fn the_graph_follows_edits() {
    let mut client = Client::with(MISTYPED);
    let graph = client.request("mirverify/cfg", client.at(4, 0));
    assert_eq!(graph["edges"], json!([{"from": 0, "to": 1}, {"from": 1, "to": 1}, {"from": 1, "to": 2}]));
    assert_eq!(graph["blocks"][1]["errors"], 1);

    client.edit(17, 18, 19, "");
    let block = json!({
        "id": 1, "label": "bb.1", "range": range(13, 2, 6), "instructions": 4, "errors": 0, "warnings": 0,
        "liveIns": ["$sgpr4", "$vgpr0", "$vgpr1"], "pressure": [{"kind": "SGPR", "peak": 1}, {"kind": "VGPR", "peak": 2}],
    });
    assert_eq!(client.request("mirverify/cfg", client.at(17, 0))["blocks"][1], block);
    assert!(client.request("mirverify/cfg", client.at(0, 0)).is_null());
}

#[test]
fn dot_shows_the_same_graph() {
    let output = dot(MISTYPED, &["--function=sum_of_lanes"]);
    let expected = r#"digraph {
  node [shape=box, fontname=monospace];
  subgraph cluster_0 {
    label="sum_of_lanes";
    f0b0 [label="bb.0 (1 instruction)\llive-in: $sgpr4 $vgpr0\lpeak: 1 SGPR, 2 VGPR\l"];
    f0b1 [label="bb.1 (4 instructions)\llive-in: $sgpr4 $vgpr0 $vgpr1\lpeak: 1 SGPR, 2 VGPR\l1 error\l", color=red, penwidth=2];
    f0b2 [label="bb.2 (1 instruction)\llive-in: $vgpr1\lpeak: 1 VGPR\l"];
    f0b0 -> f0b1;
    f0b1 -> f0b1;
    f0b1 -> f0b2;
  }
}
"#;
    assert_eq!((output.status.code(), str::from_utf8(&output.stdout).unwrap()), (Some(0), expected));
    assert_eq!(dot(MISTYPED, &["--function=nonesuch"]).status.code(), Some(2));
    assert_eq!(dot("<<<<<<< HEAD\nname: f\n", &[]).status.code(), Some(2));
}

#[test]
fn names_stay_text_in_dot() {
    let output = dot(r#"name: "a\"]; x -> y \\N &lt;\n""#, &[]);
    let dot = String::from_utf8(output.stdout).unwrap();
    assert!(dot.contains(r#"label="a\"]; x -> y \\N &amp;lt;␊";"#), "{dot}");
}
