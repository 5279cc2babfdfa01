//! How many registers a function needs, where, and what that means for occupancy.

use std::collections::{BTreeMap, VecDeque};

use mir::Span;
use rustc_hash::FxHashMap;

use super::graph::register_name;
use crate::analysis::{Liveness, liveness};
use crate::{Block, Function, Occupancy, Value};

const CHANGED_BLOCKS_SHOWN: usize = 4;

#[derive(Clone)]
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

#[derive(Clone)]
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

#[derive(Clone)]
pub struct Summit {
    pub peak: Peak,
    /// A position in [`Pressure::blocks`].
    pub block: usize,
    pub live: Vec<Live>,
}

/// A value that is live at a peak.
#[derive(Clone)]
pub struct Live {
    pub name: String,
    /// How many it takes.
    pub registers: usize,
    /// The nearest write that reaches the peak, or else the label of the entry.
    pub definition: Span,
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
            let values = liveness.live_at(*block, peak);
            let definitions = definitions(*block, peak, values.iter().map(|&(value, ..)| value));
            let named = |((value, lanes, registers), definition)| {
                Some(Live { name: register_name(function, value, lanes)?, registers, definition })
            };
            let live = values.into_iter().zip(definitions).filter_map(named).collect();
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

    /// Moves every span to the text that the function was made from.
    pub fn map_spans(&mut self, origin: impl Fn(Span) -> Span) {
        for block in &mut self.blocks {
            for span in block.peaks.iter_mut().map(|peak| &mut peak.span).chain([&mut block.span]) {
                *span = origin(*span);
            }
        }
        for summit in &mut self.peaks {
            for span in summit.live.iter_mut().map(|live| &mut live.definition).chain([&mut summit.peak.span]) {
                *span = origin(*span);
            }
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

/// For each of `values`, the first write that a search backwards from `peak` meets.
fn definitions(start: Block, peak: &liveness::Peak, values: impl Iterator<Item = Value>) -> Vec<Span> {
    let function = start.function;
    // Physical registers overlap, so they are followed by unit.
    let keys = |value| -> Vec<usize> {
        match value {
            Value::Virtual(vreg) => vec![vreg.index()],
            Value::Physical(reg) => {
                function.isa.units(reg).map(|(unit, _)| function.vregs().len() + unit.index()).collect()
            }
            _ => Vec::new(),
        }
    };
    let (mut sought, mut found) = (FxHashMap::default(), Vec::new());
    for value in values {
        sought.extend(keys(value).into_iter().map(|key| (key, found.len())));
        found.push(None);
    }
    // The peak's block is searched above the peak first, and as a whole if a loop leads back to it.
    let above = start.top_level().rev().skip_while(|head| Some(head.id()) != peak.after);
    let mut heads = Vec::from_iter(above);
    let (mut queue, mut is_queued) = (VecDeque::new(), vec![false; function.blocks().len()]);
    let mut block = start;
    loop {
        for instr in heads.iter().flat_map(|head| head.bundle().rev()) {
            for key in instr.operands().iter().filter(|it| it.is_def()).flat_map(|it| keys(it.value)) {
                if let Some(position) = sought.remove(&key) {
                    found[position].get_or_insert(instr.opcode_span());
                }
            }
        }
        for predecessor in block.predecessors() {
            if !std::mem::replace(&mut is_queued[predecessor.id().index()], true) {
                queue.push_back(predecessor);
            }
        }
        match queue.pop_front() {
            Some(next) if !sought.is_empty() => (block, heads) = (next, next.top_level().rev().collect()),
            _ => break,
        }
    }
    let entry = function.blocks().next().unwrap_or(start).syntax().label;
    found.into_iter().map(|span| span.unwrap_or(entry)).collect()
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
