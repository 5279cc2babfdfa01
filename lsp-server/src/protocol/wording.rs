//! Messages give their advice in flags, where the user of an editor has settings.

const SETTINGS: [(&str, &str); 7] = [
    ("mtriple", "triple"),
    ("mcpu", "cpu"),
    ("mattr", "features"),
    ("llvm", "llvm"),
    ("select", "select"),
    ("ignore", "ignore"),
    ("target-file", "targetFiles"),
];

/// What a message quotes in backticks is a command or the file's own text, and stays as it is.
pub fn with_settings(message: &str) -> String {
    let parts = message.split('`').enumerate();
    let parts = parts.map(|(index, part)| if index % 2 == 0 { reword(part) } else { part.to_owned() });
    parts.collect::<Vec<_>>().join("`")
}

fn reword(prose: &str) -> String {
    let mut pieces = prose.split("--");
    let mut reworded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(piece.len());
        let (flag, rest) = piece.split_at(end);
        let starts_word = reworded.is_empty() || reworded.ends_with([' ', '(']);
        reworded += &match (SETTINGS.iter().find(|&&(known, _)| known == flag && starts_word), rest.strip_prefix('=')) {
            (Some((_, setting)), Some(value)) => format!("set mirverify.{setting} to {value}"),
            (Some((_, setting)), None) => format!("the setting mirverify.{setting}{rest}"),
            (None, _) => format!("--{piece}"),
        };
    }
    reworded
}

#[test]
fn flags_become_settings_unless_they_are_quoted() {
    for (message, expected) in [
        ("name it with --mcpu or in mirverify.toml", "name it with the setting mirverify.cpu or in mirverify.toml"),
        ("LLVM 23 accepts this (--llvm=23)", "LLVM 23 accepts this (set mirverify.llvm to 23)"),
        ("--mcpu: no CPU `a --mcpu`", "the setting mirverify.cpu: no CPU `a --mcpu`"),
    ] {
        assert_eq!(with_settings(message), expected);
    }
    let others = "amdgcn--llvm, --llvm-config and ---";
    assert_eq!(with_settings(others), others);
}
