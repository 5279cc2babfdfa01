//! What precedes the machine functions: comments, and the IR module.

use isa::{Os, Subtarget, Triple};
use mir::ir::{encode_name, quote};
use model::Function;

use crate::File;

/// The comments before the first document. They hold the RUN lines, and with them the file's targets.
pub(super) fn opening_comments(file: &File) -> String {
    let lines = file.text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let comments = lines.take_while(|line| line.is_empty() || line.starts_with('#'));
    comments.flat_map(|line| [line, "\n"]).collect()
}

/// The file's own module, as a document.
pub(super) fn own(file: &File) -> Option<String> {
    let source = file.text[file.outline.module?].trim_end();
    let indentation = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = source.lines().find(|line| !line.trim().is_empty()).map_or(0, indentation);
    let lines = source.lines().skip_while(|line| line.trim().is_empty());
    // A line left of the margin is blank, or a comment of the YAML around the module.
    Some(document(lines.map(|line| if indentation(line) < margin { "" } else { &line[margin..] })))
}

/// The module that llc makes up for a file that has none.
pub(super) struct StandIn {
    ir: String,
    attributes: String,
}

impl StandIn {
    pub fn new(file: &File, path: &str) -> StandIn {
        let target = &file.targets[0];
        let mut ir = format!("; ModuleID = '{}'\nsource_filename = {}\n", path.replace('\n', " "), quote(path));
        if let Some(isa) = file.options.catalog.nearest(&target.triple, file.release().number) {
            let cpu = target.cpu.as_deref().unwrap_or_default();
            let subtarget = Subtarget::new(isa, &target.triple, cpu, &target.features);
            put!(ir, "target datalayout = \"{}\"\n", subtarget.data_layout());
        }
        put!(ir, "target triple = {}\n", quote(&normalised(&target.triple)));
        let attributes = [("cpu", target.cpu.as_deref().unwrap_or_default()), ("features", &target.features)];
        let attributes = attributes.iter().filter(|(_, value)| !value.is_empty());
        let attributes = attributes.map(|(key, value)| format!("\"target-{key}\"={} ", quote(value))).collect();
        StandIn { ir, attributes }
    }

    pub fn define(&mut self, function: &Function) {
        let name = encode_name(&function.name);
        let group = if self.attributes.is_empty() { "" } else { " #0" };
        put!(self.ir, "\ndefine void @{name}(){group} {{\nentry:\n  unreachable\n}}\n");
    }

    pub fn document(mut self) -> String {
        if !self.attributes.is_empty() {
            put!(self.ir, "\nattributes #0 = {{ {}}}\n", self.attributes);
        }
        document(self.ir.lines())
    }
}

/// With `unknown` for each part that is empty, and for a vendor that is left out.
fn normalised(triple: &Triple) -> String {
    let mut parts: Vec<&str> = triple.as_str().split('-').collect();
    if parts.get(1).is_some_and(|second| Triple::parse(&format!("unknown--{second}")).os() != Os::Unknown) {
        parts.insert(1, "");
    }
    parts.into_iter().map(|part| if part.is_empty() { "unknown" } else { part }).collect::<Vec<_>>().join("-")
}

fn document<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    format!("--- |\n{}...\n", lines.flat_map(|line| ["  ", line, "\n"]).collect::<String>())
}
