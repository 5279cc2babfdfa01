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
    let status = json!({"uri": client.uri, "llvm": isa::NEWEST_BUNDLED, "targets": [target], "source": "RUN lines"});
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
        (json!({"llvm": "new"}), "expected u32"),
        (json!({"cpu": "gfx9000"}), "gfx9000"),
        (json!({"targetFiles": ["targets/none.isa"]}), &missing),
    ] {
        configure(&mut client, settings);
        assert_refused(&mut client, reason);
    }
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
