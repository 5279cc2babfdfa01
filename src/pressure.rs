//! `mirverify pressure`: peak registers and occupancy, by function and block, or by pass.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum, ValueHint};
use llc::log::pressure::{History, Pressures};
use llc::log::{Log, Section};
use mir::{LineIndex, Span};
use model::analysis::pressure::{Live, Peak, Pressure, Summit, quantity};
use model::{Allowance, Occupancy};
use serde_json::{Value, json};
use settings::Finder;
use verifier::Options;

use crate::input::{Content, Input};
use crate::log::origin::{self, Origin};
use crate::source::Source;
use crate::terminal::{count, harmless, table};
use crate::{Status, log};

const LIVE_LIST_WIDTH: usize = 100;

#[derive(Args)]
pub struct Arguments {
    /// A MIR file, AMDGPU assembly, a log of llc, or - for standard input; with --llc, the file to compile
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
    /// In a log, show what is live in the code that this pass leaves [default: where occupancy is lost, or the peak is]
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    #[command(flatten)]
    origin: origin::Arguments,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

pub fn run(arguments: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let Arguments { file: path, function, lds, after, .. } = arguments;
    let (settings, origin) = (finder.settings_for(path)?, Origin::new(&arguments.origin, path)?);
    let (options, function) = (&settings.options, function.as_deref());
    let mut pressures = Pressures::new(function, after.as_deref(), *lds);
    let mut obstacles = Vec::new();
    let mut take = |section: Section| {
        if section.excerpt.damage.is_some() || section.excerpt.crash.is_some() {
            obstacles.extend(section.diagnostics.iter().map(|found| found.message.to_string()));
        }
        pressures.add(&section, options);
    };
    if origin.job(options, function).is_some() {
        let failure = origin.read(options, function, take)?;
        obstacles.extend(failure);
    } else {
        match Input::named(path).open().with_context(|| path.display().to_string())? {
            Content::Log(source) => {
                log::read(source, Log::new(options), &mut take).with_context(|| path.display().to_string())?;
            }
            Content::Text(bytes) => {
                ensure!(after.is_none(), "--after needs a log, and {} is none", path.display());
                return crate::print(&by_block(&Source::of(path, bytes)?, arguments, options)?);
            }
        }
    }
    if !pressures.histories.is_empty() || obstacles.is_empty() {
        crate::print(&by_pass(&pressures.histories, arguments, origin.log_name())?)?;
    }
    ensure!(obstacles.is_empty(), obstacles.join("\n"));
    Ok(Status::Clean)
}

fn by_pass(histories: &[History], arguments: &Arguments, log: &Path) -> anyhow::Result<String> {
    let subject = arguments.function.as_ref().map_or("machine code".to_owned(), |name| format!("a function `{name}`"));
    ensure!(!histories.is_empty(), "{} gives no dump of {subject}", arguments.file.display());
    if let Some(pass) = &arguments.after {
        ensure!(histories.iter().any(|it| it.wanted.is_some()), "no dump shows what a pass `{pass}` left");
    }
    Ok(match arguments.format {
        Format::Human => histories.iter().map(log::pressure::for_people).collect::<Result<Vec<_>, _>>()?.join("\n"),
        Format::Json => {
            let functions: Value = histories.iter().map(log::pressure::as_json).collect();
            json!({ "version": 1, "path": log.to_string_lossy(), "functions": functions }).to_string()
        }
    })
}

fn by_block(source: &Source, arguments: &Arguments, options: &Options) -> anyhow::Result<String> {
    let (assembly, wanted) = (source.assembly(options)?, arguments.function.as_deref());
    let mut pressures = Vec::new();
    let (file, text) = if let Some(assembly) = &assembly {
        let file = assembly.file()?;
        for position in source.positions(assembly, wanted)? {
            pressures.push(assembly.pressure(&file, position, arguments.lds));
        }
        (file, assembly.text)
    } else {
        let file = source.open(options)?;
        for span in source.functions(&file, wanted)? {
            pressures.push(file.with_function(span, |function| Pressure::of(function, arguments.lds)));
        }
        let has_code = pressures.iter().any(|pressure| !pressure.blocks.is_empty());
        ensure!(has_code, "{} has no machine code", source.path.display());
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
    write_peaks(&mut text, pressure, line)?;
    if pressure.peaks.is_empty() {
        return Ok(text);
    }
    let summits: Vec<&Summit> = pressure.peaks.iter().rev().collect();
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

/// Occupancy, and each peak with what is live there.
pub fn write_peaks(text: &mut String, pressure: &Pressure, line: &impl Fn(Span) -> usize) -> std::fmt::Result {
    if pressure.unread_lines > 0 {
        writeln!(text, "  {} could not be read, so these figures may be wrong", count(pressure.unread_lines, "line"))?;
    }
    if let Some(occupancy) = &pressure.occupancy {
        write_occupancy(text, occupancy)?;
    }
    if pressure.peaks.is_empty() {
        writeln!(text, "  no register is live")?;
    }
    // VGPRs come first.
    for Summit { peak, block, live } in pressure.peaks.iter().rev() {
        let (registers, block) = (quantity(peak.registers, peak.kind), &pressure.blocks[*block].name);
        writeln!(text, "  peak of {registers} in {block}, at line {}:", line(peak.span))?;
        let item = |Live { name, registers, definition }: &Live| {
            let size = if *registers == 1 { String::new() } else { format!("({registers})") };
            format!("{}{size} line {}", harmless(name), line(*definition))
        };
        let items = Vec::from_iter(live.iter().map(item));
        let width = items.iter().map(String::len).max().unwrap_or(0) + 3;
        for row in items.chunks((LIVE_LIST_WIDTH / width).max(1)) {
            writeln!(text, "    {}", row.iter().map(|item| format!("{item:width$}")).collect::<String>().trim_end())?;
        }
    }
    Ok(())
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
        writeln!(text, "    {}: occupancy {steps}", quantity(used as usize, kind))?;
    }
    for &omission in &occupancy.not_counted {
        let advice = if omission.ends_with("LDS") { "; give it with --lds" } else { "" };
        writeln!(text, "    not counted: {omission}{advice}")?;
    }
    Ok(())
}

/// Scripts rely on these fields: add to them, and never change one.
pub fn as_json(pressure: &Pressure, line: &impl Fn(Span) -> usize) -> Value {
    let peak = |peak: &Peak| json!({ "kind": peak.kind, "registers": peak.registers, "line": line(peak.span) });
    let live = |it: &Live| json!({ "name": it.name, "registers": it.registers, "line": line(it.definition) });
    let summit = |summit: &Summit| {
        let mut value = peak(&summit.peak);
        value["block"] = json!(pressure.blocks[summit.block].name);
        value["live"] = summit.live.iter().map(live).collect();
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
