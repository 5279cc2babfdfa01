//! `mirverify rules`.

use model::diagnostic::Rule;

use crate::terminal;

pub fn list() -> String {
    let row = |rule: &Rule| {
        let summary = format!("{}{}", rule.summary, if rule.on_by_default { "" } else { " (off by default)" });
        [rule.name.to_owned(), rule.severity.to_string(), summary]
    };
    terminal::table(&settings::REGISTRY.iter().map(row).collect::<Vec<_>>())
}
