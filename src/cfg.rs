//! `mirverify cfg`: the graph that the editor shows, as DOT.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use model::analysis::graph::{Graph, GraphBlock};
use settings::Finder;

use crate::source::Source;
use crate::terminal::{count, harmless};

const LIVE_INS_PER_LINE: usize = 6;

#[derive(Args)]
pub struct Arguments {
    /// A MIR file, AMDGPU assembly, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Draw only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

/// One `digraph`, with a cluster for each function.
pub fn dot(arguments: &Arguments, finder: &Finder) -> anyhow::Result<String> {
    let (source, settings) = (Source::read(&arguments.file)?, finder.settings_for(&arguments.file)?);
    let mut dot = String::from("digraph {\n  node [shape=box, fontname=monospace];\n");
    if let Some(assembly) = source.assembly(&settings.options)? {
        let file = assembly.file()?;
        for position in source.positions(&assembly, arguments.function.as_deref())? {
            write_function(&mut dot, position, &assembly.graph(&file, position))?;
        }
        return Ok(dot + "}");
    }
    let file = source.open(&settings.options)?;
    let functions = source.functions(&file, arguments.function.as_deref())?;
    for (index, span) in functions.into_iter().enumerate() {
        let graph = file.with_function(span, |function| Graph::of(function, &file.check_function(span)));
        write_function(&mut dot, index, &graph)?;
    }
    Ok(dot + "}")
}

fn write_function(dot: &mut String, index: usize, graph: &Graph) -> std::fmt::Result {
    writeln!(dot, "  subgraph cluster_{index} {{\n    label=\"{}\";", escape(&graph.function))?;
    for (id, block) in graph.blocks.iter().enumerate() {
        let label: String = lines(block).iter().map(|line| escape(line) + "\\l").collect();
        let border = match (block.errors, block.warnings) {
            (0, 0) => "",
            (0, _) => ", color=orange, penwidth=2",
            _ => ", color=red, penwidth=2",
        };
        writeln!(dot, "    f{index}b{id} [label=\"{label}\"{border}];")?;
    }
    for (from, to) in &graph.edges {
        writeln!(dot, "    f{index}b{from} -> f{index}b{to};")?;
    }
    writeln!(dot, "  }}")
}

fn lines(block: &GraphBlock) -> Vec<String> {
    let mut lines = vec![format!("{} ({})", block.label, count(block.instructions, "instruction"))];
    let headings = ["live-in:"].into_iter().chain(std::iter::repeat("        "));
    let rows = headings.zip(block.live_ins.chunks(LIVE_INS_PER_LINE));
    lines.extend(rows.map(|(heading, names)| format!("{heading} {}", names.join(" "))));
    let peaks: Vec<_> = block.pressure.iter().map(|(kind, peak)| format!("{peak} {kind}")).collect();
    lines.extend((!peaks.is_empty()).then(|| format!("peak: {}", peaks.join(", "))));
    let findings = [(block.errors, "error"), (block.warnings, "warning")];
    lines.extend(findings.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun)));
    lines
}

/// Graphviz reads backslash escapes and HTML entities even in a quoted label.
fn escape(text: &str) -> String {
    harmless(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
