//! `mirverify pressure LOG`: the peaks and occupancy after each pass that changes them.

use std::fmt::Write;

use llc::log::pressure::{History, Reading};
use serde_json::{Value, json};

use crate::pressure;
use crate::terminal::{harmless, table};

pub fn for_people(history: &History) -> Result<String, std::fmt::Error> {
    let readings = &history.readings;
    let mut kinds = Vec::from_iter(readings.iter().flat_map(|it| &it.pressure.peaks).map(|it| it.peak.kind));
    // VGPRs come first.
    kinds.sort_unstable_by(|a, b| b.cmp(a));
    kinds.dedup();
    let figures = |reading: &Reading| {
        let peak = |kind: &&str| reading.pressure.peaks.iter().find(|it| it.peak.kind == *kind);
        let peaks = kinds.iter().map(|kind| peak(kind).map_or(0, |summit| summit.peak.registers as i64));
        Vec::from_iter(peaks.chain(reading.waves().map(i64::from)))
    };
    let has_occupancy = readings.iter().any(|reading| reading.waves().is_some());
    let titles = Vec::from_iter(kinds.iter().copied().chain(has_occupancy.then_some("occupancy")));
    let cells = |texts: Vec<String>| -> String {
        texts.iter().zip(&titles).map(|(text, title)| format!("{text:width$}  ", width = title.len().max(10))).collect()
    };
    let mut rows = vec![["  pass".to_owned(), String::new(), cells(titles.iter().map(|&it| it.to_owned()).collect())]];
    let mut earlier = Vec::new();
    for reading in readings {
        let now = figures(reading);
        let texts = now.iter().enumerate().map(|(column, figure)| match earlier.get(column) {
            Some(was) if was != figure => format!("{figure} ({:+})", figure - was),
            _ => figure.to_string(),
        });
        rows.push([format!("  {}", reading.pass), format!("line {}", reading.line), cells(texts.collect())]);
        earlier = now;
    }

    let mut text = format!("{}\n{}\n", harmless(&readings[0].pressure.function), table(&rows));
    let (shown, reason) = match (&history.wanted, history.loss()) {
        (Some(wanted), _) => (wanted, "the pressure".to_owned()),
        (None, Some([before, after])) => {
            let [was, now] = [before, after].map(|reading| reading.waves().unwrap_or(0));
            (after, format!("occupancy falls from {was} to {now}"))
        }
        (None, None) => (history.fullest(), "the peak is highest".to_owned()),
    };
    writeln!(text, "{reason} after {}:", harmless(&shown.pass))?;
    pressure::write_peaks(&mut text, &shown.pressure, &|span| shown.line_of(span))?;
    Ok(text)
}

/// Scripts rely on these fields: add to them, and never change one.
pub fn as_json(history: &History) -> Value {
    let step = |reading: &Reading| {
        let mut value = pressure::as_json(&reading.pressure, &|span| reading.line_of(span));
        (value["pass"], value["line"]) = (json!(reading.pass), json!(reading.line));
        value
    };
    let steps: Value = history.readings.iter().map(step).collect();
    json!({ "name": history.readings[0].pressure.function, "steps": steps, "after": history.wanted.as_ref().map(step) })
}
