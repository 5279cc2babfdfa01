//! The user's own llc, for which a script stands in.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::client::Client;
use crate::{rich_answers, test_file};

#[test]
fn llc_is_asked_on_opening_and_saving() {
    let mut client = Client::spawn();
    // A program that this process had open for writing could not be run while another test forks.
    fs::write(client.path("script"), "#!/bin/sh\necho ---\n").unwrap();
    assert!(Command::new("install").args([client.path("script"), client.path("llc")]).status().unwrap().success());
    let settings = json!({"llc": client.path("llc")});
    client.initialize(rich_answers(), settings);
    client.open(&test_file(&["S_NEW 0"]));
    while !client.errors().is_empty() {}
    let program = json!(client.path("llc"));
    client.wait_for(|message| message["method"] == "mirverify/status" && message["params"]["llc"] == program);

    client.edit(0, 0, 0, "# A function that has not changed keeps llc's verdict.\n");
    assert!(client.errors().is_empty());
    client.edit(6, 9, 9, "ER");
    assert_eq!(client.errors().len(), 1);
    client.notify("textDocument/didSave", json!({"textDocument": {"uri": client.uri}}));
    assert!(client.errors().is_empty());
}

#[test]
fn the_project_cannot_supply_the_program() {
    let mut client = Client::spawn();
    client.initialize(rich_answers(), json!({"llc": "build/bin/llc"}));
    client.open(&test_file(&[]));
    assert!(client.errors()[0]["message"].to_string().contains("absolute path"));
}
