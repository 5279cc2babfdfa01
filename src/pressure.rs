//! `mirverify pressure`: peak registers and occupancy, by function and block.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};
use mir::{LineIndex, Span};
use model::analysis::pressure::{Peak, Pressure, Summit, quantity};
use model::{Allowance, Occupancy};
use serde_json::{Value, json};
use settings::Finder;

use crate::source::Source;
use crate::terminal::{count, harmless, table};

const LIVE_LIST_WIDTH: usize = 100;

#[derive(Args)]
pub struct Arguments {
    /// A MIR file, AMDGPU assembly, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// LDS that each work-group gets at launch, on top of what the function lists
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// How to print the figures
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

pub fn report(arguments: &Arguments, finder: &Finder) -> anyhow::Result<String> {
    let (source, settings) = (Source::read(&arguments.file)?, finder.settings_for(&arguments.file)?);
    let (assembly, wanted) = (source.assembly(&settings.options)?, arguments.function.as_deref());
    let mut pressures = Vec::new();
    let (file, text) = if let Some(assembly) = &assembly {
        let file = assembly.file()?;
        for position in source.positions(assembly, wanted)? {
            pressures.push(assembly.pressure(&file, position, arguments.lds));
        }
        (file, assembly.text)
    } else {
        let file = source.open(&settings.options)?;
        for span in source.functions(&file, wanted)? {
            pressures.push(file.with_function(span, |function| Pressure::of(function, arguments.lds)));
        }
        let has_code = pressures.iter().any(|pressure| !pressure.blocks.is_empty());
        anyhow::ensure!(has_code, "{} has no machine code", source.path.display());
        let text = file.text;
        (file, text)
    };
    let (pressures, lines) = (pressures.into_iter(), LineIndex::of(text));
    let line = |span| lines.line(span);
    Ok(match arguments.format {
        Format::Human => pressures.map(|it| for_people(&it, &line)).collect::<Result<Vec<_>, _>>()?.join("\n"),
        Format::Json => {
            let functions: Vec<_> = pressures.map(|pressure| as_json(&pressure, &line)).collect();
            let (path, llvm) = (source.path.to_string_lossy(), file.release().to_string());
            json!({ "version": 1, "path": path, "llvm": llvm, "functions": functions }).to_string()
        }
    })
}

fn for_people(pressure: &Pressure, line: &impl Fn(Span) -> usize) -> Result<String, std::fmt::Error> {
    let mut text = format!("{}\n", harmless(&pressure.function));
    if pressure.unread_lines > 0 {
        writeln!(text, "  {} could not be read, so these figures may be wrong", count(pressure.unread_lines, "line"))?;
    }
    if let Some(occupancy) = &pressure.occupancy {
        write_occupancy(&mut text, occupancy)?;
    }
    if pressure.peaks.is_empty() {
        return Ok(text + "  no register is live\n");
    }
    // VGPRs come first.
    let summits: Vec<&Summit> = pressure.peaks.iter().rev().collect();
    for Summit { peak, block, live, .. } in &summits {
        let (registers, block) = (quantity(peak.registers, peak.kind), &pressure.blocks[*block].name);
        write!(text, "  peak of {registers} in {block}, at line {}:", line(peak.span))?;
        // As if the line were full, so that the list starts on its own.
        let mut width = LIVE_LIST_WIDTH;
        for (name, size) in live {
            let item = if *size == 1 { format!(" {name}") } else { format!(" {name}({size})") };
            if width + item.len() > LIVE_LIST_WIDTH {
                (text, width) = (text + "\n   ", 0);
            }
            (text, width) = (text + &harmless(&item), width + item.len());
        }
        text.push('\n');
    }
    let cell = |text: String| format!("{text:18}");
    let heading: String = summits.iter().map(|summit| cell(summit.peak.kind.to_owned())).collect();
    let rows = pressure.blocks.iter().map(|block| {
        let cells = summits.iter().map(|summit| match block.peaks.iter().find(|peak| peak.kind == summit.peak.kind) {
            Some(peak) => cell(format!("{:<4} line {}", peak.registers, line(peak.span))),
            None => cell("0".to_owned()),
        });
        [format!("  {}", block.name), cells.collect()]
    });
    Ok(text + "\n" + &table(&[["  block".to_owned(), heading]].into_iter().chain(rows).collect::<Vec<_>>()))
}

fn write_occupancy(text: &mut String, occupancy: &Occupancy) -> std::fmt::Result {
    write!(text, "  occupancy {} of {}", occupancy.waves, occupancy.most_waves)?;
    if !occupancy.limited_by.is_empty() {
        let plural = |limit: &&str| if limit.ends_with("GPR") { format!("{limit}s") } else { (*limit).to_owned() };
        write!(text, ", limited by {}", occupancy.limited_by.iter().map(plural).collect::<Vec<_>>().join(" and "))?;
    }
    writeln!(text, ", with {} of LDS", count(occupancy.lds_bytes as usize, "byte"))?;
    for &Allowance { kind, used, drops_above, rises_at, most } in &occupancy.allowances {
        if used > most {
            writeln!(
                text,
                "    {}: a wave has only {most}, so the function will spill",
                quantity(used as usize, kind)
            )?;
            continue;
        }
        let steps = [drops_above.map(|at| format!("drops above {at}")), rises_at.map(|at| format!("rises at {at}"))];
        let steps: Vec<_> = steps.into_iter().flatten().collect();
        let steps = if steps.is_empty() { "does not depend on them".to_owned() } else { steps.join(", ") };
        writeln!(text, "    {}: it {steps}", quantity(used as usize, kind))?;
    }
    for &omission in &occupancy.not_counted {
        let advice = if omission.ends_with("LDS") { "; give it with --lds" } else { "" };
        writeln!(text, "    not counted: {omission}{advice}")?;
    }
    Ok(())
}

/// Scripts rely on these fields: add to them, and never change one.
fn as_json(pressure: &Pressure, line: &impl Fn(Span) -> usize) -> Value {
    let peak = |peak: &Peak| json!({ "kind": peak.kind, "registers": peak.registers, "line": line(peak.span) });
    let summit = |summit: &Summit| {
        let mut value = peak(&summit.peak);
        value["block"] = json!(pressure.blocks[summit.block].name);
        value["live"] = summit.live.iter().map(|(name, size)| json!({ "name": name, "registers": size })).collect();
        value
    };
    let allowance = |Allowance { kind, used, drops_above, rises_at, most }: &Allowance| {
        json!({
            "kind": kind,
            "used": used,
            "drops_above": drops_above,
            "rises_at": rises_at,
            "most": most,
        })
    };
    let occupancy = |it: &Occupancy| {
        json!({
            "waves": it.waves,
            "most_waves": it.most_waves,
            "limited_by": it.limited_by,
            "lds_bytes": it.lds_bytes,
            "registers": it.allowances.iter().map(allowance).collect::<Value>(),
            "not_counted": it.not_counted,
        })
    };
    let blocks = pressure.blocks.iter().map(|block| {
        json!({ "name": block.name, "line": line(block.span), "peaks": block.peaks.iter().map(peak).collect::<Value>() })
    });
    json!({
        "name": pressure.function,
        "peaks": pressure.peaks.iter().map(summit).collect::<Value>(),
        "occupancy": pressure.occupancy.as_ref().map(occupancy),
        "blocks": blocks.collect::<Value>(),
        "unread_lines": pressure.unread_lines,
    })
}
