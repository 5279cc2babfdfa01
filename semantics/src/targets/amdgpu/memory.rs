//! Loads, stores and spills.

use isa::OpcodeFlags;
use model::Instr;

use super::{field, slot, wave_size};
use crate::claims::Reach;
use crate::key;
use crate::lift::{Expr, Lifter, Location};
use crate::program::Space;
use crate::targets::{Row, row};

pub(super) const ROWS: &[Row] = &[
    row(
        "{FLAT,GLOBAL,SCRATCH}_{LOAD,STORE}_{UBYTE,SBYTE,USHORT,SSHORT,BYTE,SHORT,DWORD,DWORDX2,DWORDX3,DWORDX4}{,_D16,_D16_HI}{,_SADDR,_SVS,_ST}{,_t16}",
        flat,
    ),
    row(
        "BUFFER_{LOAD,STORE}_{UBYTE,SBYTE,USHORT,SSHORT,BYTE,SHORT,DWORD,DWORDX2,DWORDX3,DWORDX4}{,_VBUFFER}_{OFFSET,OFFEN}{,_exact}",
        buffer,
    ),
    row("DS_{READ,WRITE}_{B,U,I}{8,16,32,64,96,128}{,_gfx9}", |l, p| {
        let at = shared(l, unsigned(l, "offset", 16)?)?;
        transfer(l, at, slot(l, if p[0] == "READ" { "vdst" } else { "data0" })?, p[2].parse().ok()?, p[1] == "I")
    }),
    row("DS_{READ,WRITE}2{,ST64}_B{32,64}{,_gfx9}", |l, p| {
        let bits: u32 = p[2].parse().ok()?;
        let stride = i64::from(bits / 8) * if p[1].is_empty() { 1 } else { 64 };
        let at = |offset| shared(l, unsigned(l, offset, 8)? * stride);
        if p[0] == "READ" {
            return l.write_pieces(0, &[l.load(at("offset0")?, bits)?, l.load(at("offset1")?, bits)?]);
        }
        l.store(at("offset0")?, l.read(slot(l, "data0")?)?)?;
        l.store(at("offset1")?, l.read(slot(l, "data1")?)?)
    }),
    row("S_LOAD_DWORD{,X2,X3,X4,X8,X16}_{IMM,SGPR,SGPR_IMM}{,_ec}", |l, _| {
        let mut address = l.read(slot(l, "sbase")?)? + scalar_offset(l)?;
        if let Some(index) = slot(l, "soffset") {
            address = address + l.operand(index, 32)?.zext(64);
        }
        let at = Location { policy: key(("scalar", cache_policy(l)?)), ..address.into() };
        l.write_pieces(0, &l.load_pieces(at, l.bits(0)?)?)
    }),
    row("SI_SPILL_WWM_{V,AV}32_{SAVE,RESTORE}", |l, _| {
        l.spill_whole_wave(0, 1).filter(|()| field(l, "offset") == Some(0))
    }),
    row("SI_SPILL_{S,V,A,AV}{16,32,64,96,128,160,192,224,256,288,320,352,384,512,1024}_{SAVE,RESTORE}", |l, p| {
        l.spill(0, 1, p[1].parse::<u32>().ok().filter(|_| field(l, "offset") == Some(0))? / 8)
    }),
];

/// The bit of a cache policy that makes an access scale its offset.
const SCALES_OFFSET: i64 = 1 << 11;

fn cache_policy(l: &Lifter) -> Option<i64> {
    field(l, "cpol").filter(|policy| policy & SCALES_OFFSET == 0)
}

/// `None` if the number does not fit in its field. llc does not check that, and emits another number.
fn unsigned(l: &Lifter, name: &str, bits: u32) -> Option<i64> {
    field(l, name).filter(|value| (0..1 << bits).contains(value))
}

fn signed(l: &Lifter, name: &str, bits: u32) -> Option<i64> {
    field(l, name).filter(|value| (-1 << (bits - 1)..1 << (bits - 1)).contains(value))
}

/// In bytes, though the first two generations count words.
fn scalar_offset(l: &Lifter) -> Option<i64> {
    match generation(l) {
        ..8 => Some(unsigned(l, "offset", 8)? * 4),
        8 => unsigned(l, "offset", 20),
        9..12 => signed(l, "offset", 21),
        _ => signed(l, "offset", 24),
    }
}

fn flat_offset(l: &Lifter, segment: &str) -> Option<i64> {
    let bits = match generation(l) {
        ..9 => return unsigned(l, "offset", 0),
        10 => 12,
        9 | 11 => 13,
        _ => return signed(l, "offset", 24),
    };
    if segment == "FLAT" { unsigned(l, "offset", bits - 1) } else { signed(l, "offset", bits) }
}

/// gfx6 counts as gfx7.
fn generation(l: &Lifter) -> u32 {
    const FEATURES: [(&str, u32); 5] =
        [("gfx12-insts", 12), ("gfx11-insts", 11), ("gfx10-insts", 10), ("gfx9-insts", 9), ("gfx8-insts", 8)];
    FEATURES.into_iter().find(|(feature, _)| l.has_feature(feature)).map_or(7, |(_, generation)| generation)
}

fn per_lane(address: Expr, space: Space, policy: impl std::hash::Hash) -> Location {
    Location { address, space, policy: key(policy), is_per_lane: true, is_plain: false }
}

/// The width of `UBYTE` or `DWORDX2`.
fn size(name: &str) -> u32 {
    match name.split_once('X') {
        Some((_, count)) => count.parse::<u32>().map_or(32, |count| count * 32),
        None if name.ends_with("BYTE") => 8,
        None if name.ends_with("SHORT") => 16,
        None => 32,
    }
}

/// Loads the operand if it is a result, and else stores it.
fn transfer<'e>(l: &'e Lifter, at: Location<'e>, index: usize, bits: u32, is_signed: bool) -> Option<()> {
    match (l.instr.operand(index)?.is_def(), bits >= 32) {
        (true, true) => l.write_pieces(index, &l.load_pieces(at, bits)?),
        (true, false) => l.write(index, l.load(at, bits)?.extend(l.bits(index)?, is_signed)),
        (false, true) => l.store_pieces(at, &l.read_pieces(index).filter(|_| l.bits(index) == Some(bits))?),
        (false, false) => l.store(at, l.operand(index, bits)?),
    }
}

fn flat(l: &Lifter, parts: &[&str]) -> Option<()> {
    let &[segment, direction, kind, half, _, true16] = parts else { return None };
    let (bits, policy) = (if segment == "SCRATCH" { 32 } else { 64 }, field(l, "cpol")?);
    let mut address = l.constant(flat_offset(l, segment)?, bits);
    if let Some(index) = slot(l, "saddr") {
        address = address + l.operand(index, bits)?;
    }
    if let Some(index) = slot(l, "vaddr") {
        let own = l.operand(index, if slot(l, "saddr").is_some() { 32 } else { bits })?;
        if segment == "SCRATCH" && !l.has_feature("gfx12-insts") {
            depend_on_sign(l, own, field(l, "offset")?);
        }
        let scale = if policy & SCALES_OFFSET == 0 { 1 } else { size(kind) / 8 };
        address = address + own.extend(bits, l.has_feature("gfx1250-insts")) * scale;
    }
    let at = per_lane(
        address,
        if segment == "SCRATCH" { Space::Private } else { Space::Global },
        (segment, policy & !SCALES_OFFSET),
    );
    // A flat address may be in the stack.
    let uses_scratch = |it: &model::Operand| it.is_use() && l.function().text[it.span()].starts_with("$flat_scr");
    if l.instr.operands().iter().any(uses_scratch) {
        l.depend_on(&[l.get("flat_scr")?]);
    }
    let (data, bits) = (slot(l, if direction == "LOAD" { "vdst" } else { "vdata" })?, size(kind));
    let is_signed = matches!(kind, "SBYTE" | "SSHORT");
    match (direction, half) {
        ("STORE", "_D16_HI") => l.store(at, l.read(data)?.extract(16, bits)),
        // What becomes of the other half depends on whether memory is protected with ECC.
        ("LOAD", "_D16" | "_D16_HI") if true16.is_empty() => None,
        _ => transfer(l, at, data, bits, is_signed),
    }
}

fn buffer(l: &Lifter, parts: &[&str]) -> Option<()> {
    (field(l, "swz")? == 0 && field(l, "tfe")? == 0).then_some(())?;
    let mut offset = l.constant(unsigned(l, "offset", if generation(l) < 12 { 12 } else { 23 })?, 32);
    if let Some(index) = slot(l, "vaddr") {
        offset = offset + l.operand(index, 32)?;
    }
    let (mut buffer, start) = (l.read_pieces(slot(l, "srsrc")?)?, l.operand(slot(l, "soffset")?, 32)?);
    let is_stack =
        !l.instr.memory().is_empty() && l.instr.memory().iter().all(|memory| memory.address_space == Some(5));
    let at = if is_stack {
        // The stack is interleaved by lane, and the scalar offset counts the bytes of the whole wave.
        l.depend_on(&buffer);
        if let Some(index) = slot(l, "vaddr").filter(|&index| generation(l) < 9 && l.bits(index).is_some()) {
            depend_on_sign(l, l.operand(index, 32)?, field(l, "offset")?);
        }
        per_lane(offset + start.lshr(wave_size(l).ilog2()), Space::Private, ("buffer", cache_policy(l)?))
    } else {
        // Only the offset is checked against the buffer's bounds, so the scalar one is no part of it.
        buffer.push(start);
        per_lane(l.uninterpreted("buffer", 64, &buffer) + offset.zext(64), Space::Global, ("buffer", cache_policy(l)?))
    };
    transfer(l, at, slot(l, "vdata")?, size(parts[1]), matches!(parts[1], "SBYTE" | "SSHORT"))
}

fn shared<'e>(l: &'e Lifter, offset: i64) -> Option<Location<'e>> {
    (field(l, "gds")? == 0).then_some(())?;
    // Before gfx9, `$m0` limits the addresses.
    if !l.instr.name().ends_with("_gfx9") {
        l.depend_on(&[l.get("m0")?]);
    }
    let base = l.operand(slot(l, "addr")?, 32)?;
    if !l.has_feature("ci-insts") {
        depend_on_sign(l, base, offset);
    }
    Some(per_lane(base + offset, Space::Shared, "shared"))
}

pub(super) fn needed_alignment(access: Instr, bytes: u64) -> u64 {
    let is_single = access.name().starts_with("DS_READ_B") || access.name().starts_with("DS_WRITE_B");
    if is_single && bytes >= 8 { bytes.next_power_of_two() } else { 0 }
}

/// Some GPUs check the base of an address by itself, so an offset cannot make up for a negative one.
fn depend_on_sign(l: &Lifter, base: Expr, offset: i64) {
    l.depend_on(&[if offset == 0 { l.constant(0, 1) } else { base.sign() }]);
}

pub(super) fn locate(address: Expr, address_space: u32, is_per_lane: bool) -> Option<Location> {
    let space = match address_space {
        0 | 1 | 4 => Space::Global,
        3 => Space::Shared,
        5 => Space::Private,
        _ => return None,
    };
    Some(Location { is_per_lane, ..per_lane(address, space, address_space) })
}

pub(super) fn reach(access: Instr, address_space: Option<u32>) -> Reach {
    const GLOBAL: u32 = 1;
    const REGION: u32 = 1 << 1;
    const LOCAL: u32 = 1 << 2;
    const PRIVATE: u32 = 1 << 3;
    let name = access.name();
    let memories = match address_space {
        Some(1 | 7 | 8 | 9) => GLOBAL,
        Some(2) => REGION,
        Some(3) => LOCAL,
        Some(4 | 6) if !access.is(OpcodeFlags::MAY_STORE) => 0,
        Some(5) => PRIVATE,
        _ if name.starts_with("DS_") => LOCAL | REGION,
        _ if name.contains("LDS") => u32::MAX,
        _ if name.starts_with("GLOBAL_") => GLOBAL,
        _ if name.starts_with("SCRATCH_") => PRIVATE,
        _ => GLOBAL | LOCAL | PRIVATE,
    };
    Reach { memories, is_descriptor: matches!(address_space, Some(7..=9)) }
}
