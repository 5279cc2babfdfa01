//! How many registers a function needs, where, and what that means for occupancy.

use std::collections::BTreeMap;

use mir::Span;

use super::graph::register_name;
use crate::analysis::{Liveness, liveness};
use crate::{Block, Function, Occupancy};

const CHANGED_BLOCKS_SHOWN: usize = 4;

pub struct Pressure {
    pub function: String,
    /// The highest of each kind, by name.
    pub peaks: Vec<Summit>,
    /// In text order.
    pub blocks: Vec<BlockPressure>,
    /// `None` unless the target is a GPU and its CPU is known.
    pub occupancy: Option<Occupancy>,
    /// The lines that could not be read, whose registers may be miscounted.
    pub unread_lines: usize,
}

pub struct BlockPressure {
    /// `bb.3`
    pub name: String,
    pub span: Span,
    pub peaks: Vec<Peak>,
}

#[derive(Clone, Copy)]
pub struct Peak {
    /// The target's own, such as "VGPR", or else a bank or a widest class.
    pub kind: &'static str,
    pub registers: usize,
    /// The instruction after which it is first reached, or the label if that is at the top of the block.
    pub span: Span,
}

pub struct Summit {
    pub peak: Peak,
    /// A position in [`Pressure::blocks`].
    pub block: usize,
    /// What is live there, each with the number of registers that it takes.
    pub live: Vec<(String, usize)>,
}

impl Pressure {
    /// `dynamic_lds` is added to what the header lists.
    pub fn of<'f>(function: &'f Function<'f>, dynamic_lds: u32) -> Pressure {
        let liveness = Liveness::of(function);
        let mut highest = BTreeMap::<_, (Block, liveness::Peak)>::new();
        let peaks: Vec<_> = liveness.peaks(function.blocks().rev()).collect();
        let mut blocks = Vec::new();
        for (block, peaks) in function.blocks().zip(peaks.into_iter().rev()) {
            for &peak in &peaks {
                let known = highest.entry(peak.kind).or_insert((block, peak));
                if peak.registers > known.1.registers {
                    *known = (block, peak);
                }
            }
            let peaks = peaks.iter().map(|peak| Peak::placed(block, peak)).collect();
            blocks.push(BlockPressure { name: block.name().replace('%', ""), span: block.syntax().label, peaks });
        }
        let summit = |(block, peak): &(Block<'f>, liveness::Peak)| {
            let named = |(value, lanes, size)| Some((register_name(function, value, lanes)?, size));
            let live = liveness.live_at(*block, peak).into_iter().filter_map(named).collect();
            Summit { peak: Peak::placed(*block, peak), block: block.id().index(), live }
        };
        let registers = |kind: &str| highest.get(kind).map_or(0, |(_, peak)| peak.registers);
        Pressure {
            function: function.name.to_string(),
            peaks: highest.values().map(summit).collect(),
            blocks,
            occupancy: function.backend.glossary.occupancy(function, &registers, dynamic_lds),
            unread_lines: function.instructions().filter(|instr| instr.is_broken()).count(),
        }
    }

    /// What has changed since an earlier version: "bb.16: 148 to 152 VGPRs, occupancy 3 (drops above 168)".
    ///
    /// The fullest block whose peaks differ gets a line. If no other function has changed, so do the next few, and a
    /// line says so if there is none.
    pub fn change_from(&self, old: &Pressure, is_alone: bool) -> Vec<String> {
        let registers = |peaks: &[Peak], kind| peaks.iter().find(|it| it.kind == kind).map_or(0, |it| it.registers);
        let changes = |was: &[Peak], now: &[Peak]| {
            let mut kinds: Vec<_> = was.iter().chain(now).map(|peak| peak.kind).collect();
            kinds.sort_unstable_by(|a, b| b.cmp(a));
            kinds.dedup();
            let counts = kinds.into_iter().map(|kind| (registers(was, kind), registers(now, kind), kind));
            counts.filter(|(was, now, _)| was != now).collect::<Vec<_>>()
        };
        let total = |peaks: &[Peak]| peaks.iter().map(|peak| peak.registers).sum::<usize>();
        let summits = |it: &Pressure| it.peaks.iter().map(|summit| summit.peak).collect::<Vec<_>>();
        let mut places: Vec<_> = if old.blocks.len() == self.blocks.len() {
            let blocks = old.blocks.iter().zip(&self.blocks);
            blocks.map(|(was, now)| (total(&now.peaks), &*now.name, changes(&was.peaks, &now.peaks))).collect()
        } else {
            vec![(0, "peak", changes(&summits(old), &summits(self)))]
        };
        places.retain(|(.., changes)| !changes.is_empty());
        places.sort_by_key(|&(total, ..)| total);
        let shown = if is_alone { CHANGED_BLOCKS_SHOWN } else { 1 };

        let (mut lines, mut last_kind) = (Vec::new(), None);
        for (_, place, changes) in &places[places.len().saturating_sub(shown)..] {
            let words: Vec<_> =
                changes.iter().map(|&(was, now, kind)| format!("{was} to {}", quantity(now, kind))).collect();
            lines.push(format!("{place}: {}", words.join(", ")));
            last_kind = changes.last().map(|&(.., kind)| kind);
        }
        let fullest = self.peaks.iter().max_by_key(|summit| (summit.peak.kind == "VGPR", summit.peak.registers));
        if let Some(Summit { peak, block, .. }) = fullest
            && is_alone
            && lines.is_empty()
        {
            lines.push(format!("{}: still {}", self.blocks[*block].name, quantity(peak.registers, peak.kind)));
            last_kind = Some(peak.kind);
        }
        if let Some((line, now)) = lines.last_mut().zip(self.occupancy.as_ref()) {
            *line += &occupancy_change(old.occupancy.as_ref().map_or(now.waves, |it| it.waves), now, last_kind);
        }
        lines
    }
}

impl Peak {
    fn placed(block: Block, peak: &liveness::Peak) -> Peak {
        let span = peak.after.map_or(block.syntax().label, |instr| block.function.instr(instr).opcode_span());
        Peak { kind: peak.kind, registers: peak.registers, span }
    }
}

/// "152 VGPRs", or "3 GR64" for a class.
pub fn quantity(registers: usize, kind: &str) -> String {
    let is_noun = matches!(kind, "VGPR" | "SGPR" | "AGPR");
    format!("{registers} {kind}{}", if is_noun && registers != 1 { "s" } else { "" })
}

/// The end of a line: ", occupancy 3 (drops above 168)". The kind of register is left out if it is `last_kind`, the
/// one that the line has just named.
fn occupancy_change(was: u32, now: &Occupancy, last_kind: Option<&str>) -> String {
    let binding = now.allowances.iter().find(|it| now.limited_by.contains(&it.kind)).or(now.allowances.first());
    let step = binding.and_then(|it| {
        let (words, count) = match it.rises_at {
            Some(count) if now.waves < was => ("rises at", count),
            _ => ("drops above", it.drops_above?),
        };
        let is_implied = last_kind == Some(it.kind);
        Some(format!(" ({words} {})", if is_implied { count.to_string() } else { quantity(count as usize, it.kind) }))
    });
    let from = if was == now.waves { String::new() } else { format!("{was} to ") };
    format!(", occupancy {from}{}{}", now.waves, step.unwrap_or_default())
}
