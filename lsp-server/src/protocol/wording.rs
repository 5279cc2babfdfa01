//! Messages give their advice in flags, where the user of an editor has settings.

const SETTINGS: [(&str, &str); 8] = [
    ("mtriple", "triple"),
    ("mcpu", "cpu"),
    ("mattr", "features"),
    ("llvm", "llvm"),
    ("llc", "llc"),
    ("select", "select"),
    ("ignore", "ignore"),
    ("target-file", "targetFiles"),
];

/// What a message quotes in backticks is a command or the file's own text, unless it starts with a flag.
pub fn with_settings(message: &str) -> String {
    let parts = message.split('`').enumerate().map(|(index, part)| match (index % 2 == 1, setting(part)) {
        (false, _) => part.split_inclusive([' ', '(']).map(in_prose).collect(),
        (true, Some(setting)) => setting,
        (true, None) => part.to_owned(),
    });
    parts.collect::<Vec<String>>().join("`")
}

fn in_prose(word: &str) -> String {
    setting(word).map_or_else(|| word.to_owned(), |setting| format!("the setting {setting}"))
}

/// The text, with the setting in place of the flag that it starts with.
fn setting(text: &str) -> Option<String> {
    let text = text.strip_prefix("--")?;
    let (flag, rest) = text.split_at(text.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(text.len()));
    let (_, setting) = SETTINGS.iter().find(|&&(known, _)| known == flag)?;
    Some(format!("mirverify.{setting}{rest}"))
}

#[test]
fn flags_become_settings_unless_they_are_in_a_quoted_text() {
    for (message, expected) in [
        ("name it with --mcpu or in mirverify.toml", "name it with the setting mirverify.cpu or in mirverify.toml"),
        ("LLVM 23 accepts this (--llvm=23)", "LLVM 23 accepts this (the setting mirverify.llvm=23)"),
        ("`--llc=bin/llc` gives the verdict", "`mirverify.llc=bin/llc` gives the verdict"),
        ("--mcpu: no CPU `a --mcpu`", "the setting mirverify.cpu: no CPU `a --mcpu`"),
    ] {
        assert_eq!(with_settings(message), expected);
    }
    let others = "amdgcn--llvm, --llvm-config and ---";
    assert_eq!(with_settings(others), others);
}
