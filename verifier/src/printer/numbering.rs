//! What registers, blocks, stack objects and jump tables are called: as in the text, or as llc renumbers them.

use std::borrow::Cow;
use std::cell::OnceCell;

use mir::yaml::Node;
use model::{Block, Function, VReg};
use rustc_hash::FxHashMap;

pub(super) struct Numbering<'f> {
    function: &'f Function<'f>,
    is_llcs: bool,
    /// By whether the object is fixed and its `id`: llc's number for it, and its name.
    objects: FxHashMap<(bool, u32), (usize, &'f str)>,
    jump_tables: FxHashMap<i128, usize>,
    vregs: OnceCell<FxHashMap<u32, VReg>>,
}

impl<'f> Numbering<'f> {
    pub fn new(function: &'f Function<'f>, is_llcs: bool) -> Numbering<'f> {
        let (fixed, others) = function.frame.objects.split_at(function.frame.objects.partition_point(|o| o.is_fixed));
        // llc keeps fixed objects at negative indices, so the last becomes the first.
        let objects = fixed.iter().rev().enumerate().chain(others.iter().enumerate());
        let tables = function.header.get("jumpTable").into_iter().flat_map(|tables| tables.list("entries"));
        Numbering {
            function,
            is_llcs,
            objects: objects.map(|(at, object)| ((object.is_fixed, object.id), (at, &*object.name))).collect(),
            jump_tables: tables.filter_map(|table| table.get("id").and_then(Node::integer)).zip(0..).collect(),
            vregs: OnceCell::new(),
        }
    }

    pub fn block(&self, block: Block) -> u32 {
        match block.syntax().number {
            Some(number) if !self.is_llcs => number,
            _ => block.id().index() as u32,
        }
    }

    /// The number that the text gives a register, unless it gives it a name.
    pub fn written_number(&self, vreg: VReg) -> Option<u32> {
        self.function.text[self.function.vreg(vreg).first_mention].trim_start_matches('%').parse().ok()
    }

    pub fn vreg_numbered(&self, number: u32) -> Option<VReg> {
        let index = || self.function.vregs().filter_map(|vreg| Some((self.written_number(vreg)?, vreg))).collect();
        self.vregs.get_or_init(index).get(&number).copied()
    }

    pub fn vreg(&self, vreg: VReg) -> Cow<'f, str> {
        match self.written_number(vreg) {
            Some(_) if self.is_llcs => format!("%{}", vreg.index()).into(),
            _ => self.function.vreg_name(vreg),
        }
    }

    /// llc's spelling of a reference such as `%bb.3.loop`, `%stack.2` or `%7`. Any other text has none.
    pub fn renumber(&self, written: &str) -> Option<String> {
        let name = written.trim().strip_prefix('%')?;
        if !self.is_llcs {
            return None;
        }
        let Some((kind, rest)) = name.split_once('.') else {
            return Some(self.vreg(self.vreg_numbered(name.parse().ok()?)?).into_owned());
        };
        let id: u32 = rest.split('.').next()?.parse().ok()?;
        let (number, name) = match kind {
            "bb" => (self.function.block_numbered(id)?.id().index(), ""),
            "stack" | "fixed-stack" => *self.objects.get(&(kind == "fixed-stack", id))?,
            "jump-table" => (*self.jump_tables.get(&id.into())?, ""),
            _ => return None,
        };
        Some(format!("%{kind}.{number}{}{name}", if name.is_empty() { "" } else { "." }))
    }
}
