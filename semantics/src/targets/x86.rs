//! X86: integers, scalar SSE and AVX floats, and the plainest vector operations.

use std::cell::Cell;

use isa::SlotKind;
use model::Instr;

use super::{Above, PLAIN, Row, Target, nothing, row};
use crate::lift::{Expr, Lifter, Location, Pieces};
use crate::{FloatOperator, Operator};

pub(super) static TARGET: Target = Target {
    rows: &[MOVES, INTEGER, VECTOR, CONTROL],
    container_classes: &["gr64"],
    narrow_classes: &[
        "fr16", "fr16x", "fr32", "fr32x", "fr64", "fr64x", "vk1", "vk2", "vk4", "vk8", "vk16", "vk32", "vk1wm",
        "vk2wm", "vk4wm", "vk8wm", "vk16wm", "vk32wm",
    ],
    above,
    unnamed_registers: &["rax", "rcx", "rdx", "rsp"],
    ambient_registers: &["ssp"],
    float_control: "mxcsr",
    relocate: |l, index, flags| match flags {
        "x86-plt" => l.address(index),
        "x86-gotpcrel" | "x86-gotpcrel-norelax" => l.got_entry(index),
        _ => None,
    },
    needed_alignment,
    // A prefix that is an instruction of its own belongs to the next.
    governs: |instr| instr.name().ends_with("_PREFIX").then_some(1),
    ..PLAIN
};

fn needed_alignment(instr: Instr, bytes: u64) -> u64 {
    let is_needed = match instr.name().strip_prefix('V') {
        Some(name) => name.starts_with("MOVAP") || name.starts_with("MOVDQA"),
        None => !instr.name().starts_with("MOVUP") && !instr.name().starts_with("MOVDQU"),
    };
    if is_needed && bytes >= 16 { bytes } else { 0 }
}

fn above(instr: Instr, bits: u32, container: u32) -> Above {
    match (container, bits) {
        // With no bit to find, a scan leaves all of the register as it was.
        (64, 32) if instr.name().starts_with("BSF") || instr.name().starts_with("BSR") => Above::Unknown,
        (64, 32) => Above::Zero,
        (64, _) => Above::Kept,
        (_, ..128) => Above::Undefined,
        _ if instr.name().starts_with('V') || instr.name().starts_with("AVX") || instr.opcode().is_standard() => {
            Above::Zero
        }
        _ => Above::Kept,
    }
}

const MOVES: &[Row] = &[
    row("MOV32ri64", |l, _| l.write(0, l.operand(1, 32)?.zext(l.bits(0)?))),
    row("MOV{8,16,32,64}{rr,ri,rm,mr,mi}{,32,_NOREX,_REV,_alt}", |l, p| {
        let operands = Operands::of(l);
        let to = operands.destination(p[1])?;
        operands.put(to, operands.source(&p[1][1..], p[0].parse().ok()?)?)
    }),
    row("MOV32{r0,r1,r_1}", |l, p| {
        l.define_undefined(1)?;
        l.write(0, l.constant(["r_1", "r0", "r1"].iter().position(|name| *name == p[0])? as i64 - 1, 32))
    }),
    row("MOV{S,Z}X{16,32,64}r{r,m}{8,16,32}{,_NOREX}", |l, p| {
        l.write(0, Operands::of(l).source(p[2], p[3].parse().ok()?)?.extend(p[1].parse().ok()?, p[0] == "S"))
    }),
    row("LEA{32,64,64_32}r", |l, _| l.write(0, Operands::of(l).address_in(l.bits(0)?)?)),
    row("CMOV{16,32,64}r{r,m}", |l, p| {
        let (operands, bits) = (Operands::of(l), p[0].parse().ok()?);
        let (kept, moved) = (operands.source("r", bits)?, operands.source(p[1], bits)?);
        l.write(0, operands.condition()?.select(moved, kept))
    }),
    row("CMOV_{GR8,GR16,GR32,FR32,FR64,FR32X,FR64X,VR128,VR128X}", |l, _| {
        l.write(0, condition(l, 3)?.select(l.read(2)?, l.read(1)?))
    }),
    row("SETCC{r,m}", |l, p| {
        let operands = Operands::of(l);
        let to = operands.destination(p[0])?;
        operands.put(to, operands.condition()?.zext(8))
    }),
    row("SETB_C{32,64}r", |l, _| {
        l.set("eflags", l.undefined(32))?;
        l.write(0, l.get("eflags")?.bit(CF).sext(l.bits(0)?))
    }),
    row("{CWD,CDQ,CQO}", |l, p| {
        let (low, high) = accumulator(16 << ["CWD", "CDQ", "CQO"].iter().position(|name| *name == p[0])?);
        let value = l.get(low)?;
        // llc lists the source as defined too, but nothing of `$rax` changes, not even its high half.
        l.set("ax", value.zext(16))?;
        l.set(high, value.sign().sext(value.bits))
    }),
    row("PUSH{32,64}{r,i,i8,i32}", |l, p| {
        let (bits, top) = (p[0].parse::<u32>().ok()?, stack_pointer(l));
        let address = l.get(top)? - bits / 8;
        l.set(top, address)?;
        l.store(Location { is_plain: true, ..address.into() }, Operands::of(l).source(&p[1][..1], bits)?)
    }),
    row("PUSH{32,64}rmm", |l, p| push(l, &[Operands::of(l).source("m", p[0].parse().ok()?)?])),
    row("PUSHP64r", |l, _| push(l, &[l.read(0)?])),
    row("PUSH2{,P}", |l, _| push(l, &[l.read(0)?, l.read(1)?])),
    row("POP{P64r,2,2P}", |l, _| {
        let (top, count) = (l.get("rsp")?, l.instr.opcode().def_count());
        for index in 0..count {
            l.write(index, l.load(Location { is_plain: true, ..(top + 8 * index as u32).into() }, 64)?)?;
        }
        l.set("rsp", top + 8 * count as u32)
    }),
    row("POP{32,64}r", |l, p| {
        let (bits, top) = (p[0].parse::<u32>().ok()?, stack_pointer(l));
        l.set(top, l.get(top)? + bits / 8)?;
        l.write(0, l.load(Location { is_plain: true, ..l.get(top)?.into() }, bits)?)
    }),
];

const INTEGER: &[Row] = &[
    row("{ADD,SUB,ADC,SBB,AND,OR,XOR,CMP,TEST}{8,16,32,64}{rr,ri,rm,mr,mi}{,8,32}{,_DB,_REV,_NOREX}", arithmetic),
    row("{INC,DEC,NEG,NOT}{8,16,32,64}{r,m}", unary),
    row("{SHL,SHR,SAR,ROL,ROR}{8,16,32,64}{r,m}{i,1,CL}", shift),
    row("SH{L,R}D{32,64}rr{i8,CL}", |l, p| {
        let (a, b) = (l.read(1)?, l.read(2)?);
        let amount = if p[2] == "CL" { l.get("cl")?.zext(a.bits) } else { l.operand(3, a.bits)? };
        l.set_low("eflags", l.untracked(FLAG_COUNT))?;
        l.write(0, if p[0] == "L" { a.funnel_left(b, amount) } else { a.funnel_right(b, amount) })
    }),
    row("{SHLDROT,SHRDROT,RORX}{32,64}ri", |l, p| {
        let (value, amount) = (l.read(1)?, l.immediate(2)?);
        if p[0] != "RORX" {
            l.set("eflags", l.undefined(32))?;
        }
        l.write(0, if p[0] == "SHLDROT" { value.rotate_left(amount) } else { value.rotate_right(amount) })
    }),
    row("{SHL,SHR,SAR}X{32,64}r{r,m}", |l, p| {
        let (operands, bits) = (Operands::of(l), p[1].parse().ok()?);
        let value = operands.source(p[2], bits)?;
        l.write(0, value.binary(shift_operator(p[0])?, operands.source("r", bits)?.modulo_width()))
    }),
    row("ANDN{32,64}r{r,m}", |l, p| {
        let (operands, bits) = (Operands::of(l), p[0].parse().ok()?);
        let result = !operands.source("r", bits)? & operands.source(p[1], bits)?;
        // Machines differ in the parity.
        let (clear, parity) = (l.constant(0, 1), l.undefined(1));
        l.set_low("eflags", l.join(&[clear, parity, result.eq(0), result.sign(), clear])?)?;
        l.write(0, result)
    }),
    row("IMUL{16,32,64}r{r,m,ri,mi}{,8,32}", |l, p| {
        let (operands, bits) = (Operands::of(l), p[0].parse().ok()?);
        let (first, second) = if p[1].len() == 1 { ("r", p[1]) } else { p[1].split_at(1) };
        let (a, b) = (operands.source(first, bits)?, operands.source(second, bits)?);
        set_overflow(l, a.mul_high(b, true).ne((a * b).sign().sext(bits)))?;
        l.write(0, l.mul(a, b))
    }),
    row("{,I}MUL{8,16,32,64}{r,m}", |l, p| {
        let (bits, is_signed) = (p[1].parse().ok()?, p[0] == "I");
        let (low, high) = accumulator(bits);
        let (a, b) = (l.get(low)?, Operands::of(l).source(p[2], bits)?);
        let top = a.mul_high(b, is_signed);
        set_overflow(l, top.ne(if is_signed { (a * b).sign().sext(bits) } else { top.number(0) }))?;
        l.set(low, a * b)?;
        l.set(high, top)
    }),
    row("{,I}DIV{8,16,32,64}{r,m}", |l, p| {
        let (bits, is_signed) = (p[1].parse().ok()?, p[0] == "I");
        let (low, high) = accumulator(bits);
        let (a, b) =
            (l.get(low)?.concat(l.get(high)?), Operands::of(l).source(p[2], bits)?.extend(bits * 2, is_signed));
        let quotient = a.binary(if is_signed { Operator::SDiv } else { Operator::UDiv }, b);
        l.trap_if(b.eq(0) | quotient.zext(bits).extend(bits * 2, is_signed).ne(quotient));
        l.set("eflags", l.undefined(32))?;
        l.set(low, quotient.zext(bits))?;
        l.set(high, a.binary(if is_signed { Operator::SRem } else { Operator::URem }, b).zext(bits))
    }),
    row("BSWAP{32,64}r", |l, _| l.write(0, l.read(1)?.swap_bytes())),
    row("{POPCNT,LZCNT,TZCNT,BSR,BSF}{16,32,64}r{r,m}", count),
    row("BT{16,32,64}r{r,i8}", |l, p| {
        let value = l.read(0)?;
        let bit = value.lshr(l.operand(1, p[0].parse().ok()?)?.modulo_width()).bit(0);
        l.set_low("eflags", bit.concat(l.untracked(FLAG_COUNT - 1)))
    }),
];

const VECTOR: &[Row] = &[
    row("{V_SET0,AVX_SET0,FsFLD0SS,FsFLD0SD,AVX512_128_SET0,AVX512_FsFLD0SS,AVX512_FsFLD0SD}", |l, _| fill(l, 0)),
    row("{V_SETALLONES,AVX2_SETALLONES}", |l, _| fill(l, -1)),
    row("{,V}MOV{APS,APD,UPS,UPD,DQA,DQU,DQA64,DQU64,DQA32,DQU32}{,Y,Z128,Z256,Z}{rr,rm,mr}{,_REV}", |l, p| {
        let operands = Operands::of(l);
        match operands.destination(p[3])? {
            Some(address) => l.store_pieces(address, &l.read_pieces(operands.next())?),
            None => l.write_pieces(0, &operands.vector(&p[3][1..], l.bits(0)?, 128)?),
        }
    }),
    row("{,V}MOV{SS,SD,DI2PDI,QI2PQI,64toPQI,DI2SS,64toSD}{,Z}rm{,_alt}", |l, p| {
        l.write(0, Operands::of(l).source("m", scalar_bits(p[1]))?.zext(l.bits(0)?))
    }),
    row("{,V}MOV{SS,SD,PDI2DI,PQI2QI}{,Z}mr", |l, p| {
        l.store(Operands::of(l).address()?, l.operand(5, scalar_bits(p[1]))?)
    }),
    row("{,V}MOV{DI2PDI,64toPQI,DI2SS,64toSD,PDI2DI,PQIto64,SS2DI,SDto64}{,Z}rr", |l, p| {
        l.write(0, l.operand(1, scalar_bits(p[1]))?.zext(l.bits(0)?))
    }),
    row("{,V}{P,}{AND,ANDN,OR,XOR}{,PS,PD}{,Y}r{r,m}", |l, p| {
        // `XOR` of a register with itself is how zero is made, whatever the register holds.
        if p[2] == "XOR" && p[5] == "r" && l.are_same(1, 2) {
            return fill(l, 0);
        }
        lane_by_lane(l, p[5], 128, |a, b| match p[2] {
            "AND" => a & b,
            "ANDN" => !a & b,
            "OR" => a | b,
            _ => a ^ b,
        })
    }),
    row("{,V}P{ADD,SUB,MULL,CMPEQ,CMPGT}{B,W,D,Q}{,Y}r{r,m}", |l, p| {
        if p[1] == "CMPEQ" && p[4] == "r" && l.are_same(1, 2) {
            return fill(l, -1);
        }
        lane_by_lane(l, p[4], 8 << "BWDQ".find(p[2])?, |a, b| match p[1] {
            "ADD" => a + b,
            "SUB" => a - b,
            "MULL" => a * b,
            "CMPEQ" => a.eq(b).sext(a.bits),
            _ => b.slt(a).sext(a.bits),
        })
    }),
    row("{,V}PUNPCK{L,H}{BW,WD,DQ,QDQ}r{r,m}", |l, p| {
        let (operands, lane) = (Operands::of(l), 8 << ["BW", "WD", "DQ", "QDQ"].iter().position(|name| *name == p[2])?);
        let (a, b) = (operands.vector("r", 128, lane)?, operands.vector(p[3], 128, lane)?);
        let half = if p[1] == "L" { 0..a.len() / 2 } else { a.len() / 2..a.len() };
        l.write_pieces(0, &half.flat_map(|at| [a[at], b[at]]).collect::<Pieces>())
    }),
    row("{,V}PACK{SS,US}{WB,DW}r{r,m}", |l, p| {
        let (operands, bits) = (Operands::of(l), if p[2] == "WB" { 8 } else { 16 });
        let (least, greatest) =
            if p[1] == "US" { (0, (1 << bits) - 1) } else { (-1 << (bits - 1), (1 << (bits - 1)) - 1) };
        let [least, greatest] = [least, greatest].map(|bound: i64| l.constant(bound, 2 * bits));
        let lanes = operands.vector("r", 128, 2 * bits)?.into_iter().chain(operands.vector(p[3], 128, 2 * bits)?);
        l.write_pieces(0, &lanes.map(|lane| lane.max(least, true).min(greatest, true).zext(bits)).collect::<Pieces>())
    }),
    row("{,V}PSHUF{L,H}W{r,m}i", |l, p| {
        let operands = Operands::of(l);
        let (lanes, order) = (operands.vector(p[2], 128, 16)?, l.immediate(operands.next())?);
        let (first, mut shuffled) = (if p[1] == "L" { 0 } else { 4 }, lanes.clone());
        for at in 0..4 {
            shuffled[first + at] = lanes[first + (order >> (2 * at) & 3) as usize];
        }
        l.write_pieces(0, &shuffled)
    }),
    row("{,V}PSHUFD{r,m}i", |l, p| {
        let operands = Operands::of(l);
        let (lanes, order) = (operands.vector(p[1], 128, 32)?, l.immediate(operands.next())?);
        l.write_pieces(0, &[0, 2, 4, 6].map(|at| lanes[(order >> at & 3) as usize]))
    }),
    row("{,V}{ADD,SUB,MUL,DIV}{S,P}{S,D}{,Y,Z}r{r,m}", |l, p| {
        let operator = match p[1] {
            "ADD" => FloatOperator::Add,
            "SUB" => FloatOperator::Sub,
            "MUL" => FloatOperator::Mul,
            _ => FloatOperator::Div,
        };
        lane_by_lane(l, p[5], float_bits(p[3]), |a, b| l.float(operator, a.bits, &[a, b]))
    }),
    // The AVX forms have an operand for the upper lanes, which a scalar result does not have.
    row("{,V}CVT{SI,SI64,SS,SD}2S{S,D}{,Z}r{r,m}", |l, p| {
        let operands = Operands::of(l);
        if p[0] == "V" {
            operands.next();
        }
        let operator = if p[1].starts_with("SI") { FloatOperator::FromSigned } else { FloatOperator::Convert };
        let value = operands.source(p[4], if matches!(p[1], "SI" | "SS") { 32 } else { 64 })?;
        l.write(0, l.float(operator, float_bits(p[2]), &[value]))
    }),
    row("{,V}CVTTS{S,D}2SI{,64}{,Z}r{r,m}", |l, p| {
        let (value, bits) = (Operands::of(l).source(p[4], float_bits(p[1]))?, l.bits(0)?);
        // What does not fit gives the least integer.
        let wide = l.float(FloatOperator::ToSigned, bits + 1, &[value]);
        let fits = wide.zext(bits).sext(bits + 1).eq(wide) & !l.float(FloatOperator::Unordered, 1, &[value, value]);
        l.write(0, fits.select(wide.zext(bits), 1u128 << (bits - 1)))
    }),
    row("{,V}{,U}COMIS{S,D}{,Z}r{r,m}", |l, p| {
        let (operands, bits) = (Operands::of(l), float_bits(p[2]));
        let (a, b) = (operands.source("r", bits)?, operands.source(p[4], bits)?);
        if p[1].is_empty() {
            l.signal_on_quiet_nans(&[a, b]);
        }
        let flags = [l.compare_floats("ult", a, b)?, l.compare_floats("uno", a, b)?, l.compare_floats("ueq", a, b)?];
        l.set_low("eflags", l.join(&flags)?)
    }),
];

const CONTROL: &[Row] = &[
    row("JMP_{1,4}", |l, _| l.jump(0)),
    row("JCC_{1,4}", |l, _| l.branch_if(condition(l, 1)?, 0)),
    row("JMP{32,64}{r,m}{,_NT}", |l, p| l.jump_to(Operands::of(l).source(p[1], p[0].parse().ok()?)?)),
    row("CALL{,32,64}{pcrel32,r,m}", |l, p| l.call(Operands::of(l).source(p[1], l.pointer_bits())?)),
    row("TCRETURN{d,r,m}i{,64}", |l, p| {
        let operands = Operands::of(l);
        let callee = operands.source(p[0], l.pointer_bits())?;
        (l.immediate(operands.next())? == 0).then_some(())?;
        l.tail_call(callee)
    }),
    row("TAILJMP{d,r,m}{,64}{,_REX}", |l, p| l.tail_call(Operands::of(l).source(p[0], l.pointer_bits())?)),
    row("RET{,I32,I64}", |l, _| l.return_with(1, &[l.operand(0, 32)?])),
    row("RET{32,64}", |l, _| l.return_with(0, &[l.constant(0, 32)])),
    row("ADJCALLSTACK{DOWN,UP}{32,64}", |l, p| l.adjust_call_frame(p[0] == "DOWN")),
    row("NOOP", nothing),
];

/// Reads an instruction's explicit operands in order. An address takes five.
struct Operands<'e> {
    l: &'e Lifter<'e>,
    next: Cell<usize>,
}

impl<'e> Operands<'e> {
    fn of(l: &'e Lifter<'e>) -> Operands<'e> {
        Operands { l, next: Cell::new(l.instr.opcode().def_count()) }
    }

    fn next(&self) -> usize {
        self.next.replace(self.next.get() + 1)
    }

    fn address(&self) -> Option<Expr<'e>> {
        self.address_in(self.l.pointer_bits())
    }

    /// A base, a scale, an index, a displacement and a segment.
    fn address_in(&self, bits: u32) -> Option<Expr<'e>> {
        let (l, first) = (self.l, self.next.replace(self.next.get() + 5));
        let part = |index: usize| match l.instr.operand_text(index) {
            // A symbol stands for its address, and not for its distance from the instruction.
            "$rip" => l.instr.operand(first + 3)?.immediate().is_none().then(|| l.constant(0, bits)),
            _ if l.is_absent(index) => Some(l.constant(0, bits)),
            _ => l.operand(index, bits),
        };
        let fits = |displacement| bits < 64 || i32::try_from(displacement).is_ok();
        l.immediate(first + 3).is_none_or(fits).then_some(())?;
        let address = part(first)? + part(first + 2)? * l.immediate(first + 1)? + part(first + 3)?;
        let is_access = l.instr.opcode().slot(first).is_some_and(|slot| slot.kind() == SlotKind::Memory);
        match l.is_absent(first + 4) {
            true => Some(address),
            false => is_access.then(|| Some(address + l.uninterpreted("segment", bits, &[l.read(first + 4)?])))?,
        }
    }

    /// By the letter that the opcode has for it: `m` for memory.
    fn source(&self, form: &str, bits: u32) -> Option<Expr<'e>> {
        match form {
            "m" => self.l.load(self.address()?, bits),
            "i" => self.immediate(bits),
            _ => self.l.operand(self.next(), bits),
        }
    }

    /// `None` for a number that the encoding, which extends fewer bits with their sign, has no room for.
    fn immediate(&self, bits: u32) -> Option<Expr<'e>> {
        let value = self.l.operand(self.next(), bits)?;
        let encoded = match self.l.instr.name() {
            "MOV64ri" => 64,
            name if name.ends_with("i8") => 8,
            _ => bits.min(32),
        };
        let fits = |number: u128| crate::sign_extend(number, encoded) == crate::sign_extend(number, bits);
        value.as_constant().is_none_or(fits).then_some(value)
    }

    fn vector(&self, form: &str, bits: u32, lane: u32) -> Option<Pieces<'e>> {
        match form {
            "m" => Some(crate::lift::lanes_of(&self.l.load_pieces(self.address()?, bits)?, lane)),
            _ => self.l.read_lanes(self.next(), lane),
        }
    }

    /// The address that the result goes to, if the form starts with `m`.
    fn destination(&self, form: &str) -> Option<Option<Expr<'e>>> {
        Some(if form.starts_with('m') { Some(self.address()?) } else { None })
    }

    /// The destination, and the value that is there before.
    fn updated(&self, form: &str, bits: u32) -> Option<(Option<Expr<'e>>, Expr<'e>)> {
        let to = self.destination(form)?;
        Some((to, to.map_or_else(|| self.source("r", bits), |address| self.l.load(address, bits))?))
    }

    fn put(&self, to: Option<Expr<'e>>, value: Expr<'e>) -> Option<()> {
        match to {
            Some(address) => self.l.store(address, value),
            None => self.l.write(0, value),
        }
    }

    fn condition(&self) -> Option<Expr<'e>> {
        condition(self.l, self.next())
    }
}

/// Where `$eflags` keeps the flags that conditions test. No row shows the register as a number, so any order will do.
const CF: u32 = 0;
const PF: u32 = 1;
const ZF: u32 = 2;
const SF: u32 = 3;
const OF: u32 = 4;
const FLAG_COUNT: u32 = 5;

fn set_flags<'e>(
    l: &'e Lifter,
    result: Expr<'e>,
    is_zero: Expr<'e>,
    carry: Expr<'e>,
    overflow: Expr<'e>,
) -> Option<()> {
    let parity = !result.zext(8).unary(Operator::PopCount).bit(0);
    l.set_low("eflags", l.join(&[carry, parity, is_zero, result.sign(), overflow])?)
}

/// As a multiplication leaves the flags.
fn set_overflow(l: &Lifter, overflows: Expr) -> Option<()> {
    l.set_low("eflags", l.join(&[overflows, l.undefined(OF - PF), overflows])?)
}

/// Whether the condition code in an operand holds.
fn condition<'e>(l: &'e Lifter, index: usize) -> Option<Expr<'e>> {
    let (code, flags) = (l.immediate(index)?, l.get("eflags")?);
    let is_less = || flags.bit(SF) ^ flags.bit(OF);
    let holds = match code / 2 {
        0 => flags.bit(OF),
        1 => flags.bit(CF),
        2 => flags.bit(ZF),
        3 => flags.bit(CF) | flags.bit(ZF),
        4 => flags.bit(SF),
        5 => flags.bit(PF),
        6 => is_less(),
        7 => is_less() | flags.bit(ZF),
        _ => return None,
    };
    Some(if code % 2 == 0 { holds } else { !holds })
}

fn stack_pointer(l: &Lifter) -> &'static str {
    if l.has_feature("64bit-mode") { "rsp" } else { "esp" }
}

fn push(l: &Lifter, values: &[Expr]) -> Option<()> {
    let mut top = l.get(stack_pointer(l))?;
    for &value in values {
        top = top - value.bits / 8;
        l.store(Location { is_plain: true, ..top.into() }, value)?;
    }
    l.set(stack_pointer(l), top)
}

/// The registers for the low and the high half of a double-width product or dividend.
fn accumulator(bits: u32) -> (&'static str, &'static str) {
    match bits {
        8 => ("al", "ah"),
        16 => ("ax", "dx"),
        32 => ("eax", "edx"),
        _ => ("rax", "rdx"),
    }
}

fn arithmetic(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (name, bits, operands) = (parts[0], parts[1].parse().ok()?, Operands::of(l));
    let (to, mut a) = operands.updated(parts[2], bits)?;
    let mut b = operands.source(&parts[2][1..], bits)?;
    // With one register twice, these do not depend on what it holds.
    if matches!(name, "XOR" | "SUB" | "SBB") && parts[2] == "rr" && l.are_same(1, 2) {
        (a, b) = (a.number(0), a.number(0));
    }
    let carry = if matches!(name, "ADC" | "SBB") { l.get("eflags")?.bit(CF) } else { l.constant(0, 1) };
    let logic = |result| (result, l.constant(0, 1), l.constant(0, 1));
    let (result, carry_out, overflow) = match name {
        // It becomes an `OR` or an `LEA`, which is the same where the operands have no bit in common.
        "ADD" if parts[4] == "_DB" => logic(l.poison(a | b, (a & b).ne(0))),
        "ADD" | "ADC" => a.add_with_carry(b, carry),
        "SUB" | "SBB" | "CMP" => a.sub_with_borrow(b, carry),
        "AND" | "TEST" => logic(a & b),
        "OR" => logic(l.or(a, b)),
        _ => logic(a ^ b),
    };
    let result = match name {
        "ADD" if parts[4] != "_DB" => l.add(a, b),
        "SUB" => l.sub(a, b),
        _ => result,
    };
    set_flags(l, result, if matches!(name, "SUB" | "CMP") { a.eq(b) } else { result.eq(0) }, carry_out, overflow)?;
    if matches!(name, "CMP" | "TEST") { Some(()) } else { operands.put(to, result) }
}

fn unary(l: &Lifter, parts: &[&str]) -> Option<()> {
    let operands = Operands::of(l);
    let (to, value) = operands.updated(parts[2], parts[1].parse().ok()?)?;
    let (none, one) = (l.constant(0, 1), value.number(1));
    // `INC` and `DEC` keep the carry, but llc takes them to lose it.
    let (result, carry, overflow) = match parts[0] {
        "NOT" => return operands.put(to, !value),
        "NEG" => value.number(0).sub_with_borrow(value, none),
        "INC" => (l.add(value, one), l.untracked(1), value.add_with_carry(one, none).2),
        _ => (value - one, l.untracked(1), value.sub_with_borrow(one, none).2),
    };
    set_flags(l, result, result.eq(0), carry, overflow)?;
    operands.put(to, result)
}

fn shift_operator(name: &str) -> Option<Operator> {
    match name {
        "SHL" => Some(Operator::Shl),
        "SHR" => Some(Operator::LShr),
        "SAR" => Some(Operator::AShr),
        _ => None,
    }
}

fn shift(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (operands, bits) = (Operands::of(l), parts[1].parse::<u32>().ok()?);
    let (to, value) = operands.updated(parts[2], bits)?;
    let amount = match parts[3] {
        "CL" => l.get("cl")?.zext(bits),
        "1" => value.number(1),
        _ => operands.source("i", bits)?,
    } & (bits.max(32) - 1);
    let result = match (shift_operator(parts[0]), parts[0]) {
        (Some(operator), _) => l.shift(operator, value, amount),
        (None, "ROL") => value.rotate_left(amount),
        (None, _) => value.rotate_right(amount),
    };
    // A rotation, and a shift by zero, keep flags that llc takes them to lose.
    match amount.as_constant().filter(|&amount| (1..bits.into()).contains(&amount) && !parts[0].starts_with("RO")) {
        Some(amount) => {
            let last = if parts[0] == "SHL" { bits - amount as u32 } else { amount as u32 - 1 };
            set_flags(l, result, result.eq(0), value.bit(last), l.undefined(1))?;
        }
        None => l.set_low("eflags", l.untracked(FLAG_COUNT))?,
    }
    operands.put(to, result)
}

fn count(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (operands, bits) = (Operands::of(l), parts[1].parse::<u32>().ok()?);
    // Since release 20, a scan has an operand for what it leaves in its result if there is no bit to find.
    let has_fallback = l.instr.opcode().slot(1)?.tied_to().is_some();
    let fallback = if has_fallback { operands.source("r", bits)? } else { l.undefined(bits) };
    let value = operands.source(parts[2], bits)?;
    let (is_zero, leading) = (value.eq(0), value.unary(Operator::LeadingZeros));
    let result = match parts[0] {
        "POPCNT" => value.unary(Operator::PopCount),
        "LZCNT" => leading,
        "TZCNT" => value.trailing_zeros(),
        "BSR" => is_zero.select(fallback, value.number(bits - 1) - leading),
        _ => is_zero.select(fallback, value.trailing_zeros()),
    };
    let flags = match parts[0] {
        "POPCNT" => [l.constant(0, 2), is_zero, l.constant(0, 2)],
        "LZCNT" | "TZCNT" => [is_zero.anyext(2), result.eq(0), l.undefined(2)],
        _ => [l.undefined(2), is_zero, l.undefined(2)],
    };
    l.set_low("eflags", l.join(&flags)?)?;
    l.write(0, result)
}

fn float_bits(letter: &str) -> u32 {
    if letter == "S" { 32 } else { 64 }
}

/// The width of what a move such as `MOVDI2PDI` moves.
fn scalar_bits(name: &str) -> u32 {
    if name.contains("SD") || name.contains('Q') { 64 } else { 32 }
}

fn fill(l: &Lifter, value: i64) -> Option<()> {
    let bits = l.bits(0)?;
    l.write_pieces(0, &vec![l.constant(value, bits.min(128)); bits.div_ceil(128) as usize])
}

fn lane_by_lane<'e>(
    l: &'e Lifter,
    form: &str,
    lane: u32,
    compute: impl Fn(Expr<'e>, Expr<'e>) -> Expr<'e>,
) -> Option<()> {
    let (operands, bits) = (Operands::of(l), l.bits(0)?);
    let (a, b) = (operands.vector("r", bits, lane)?, operands.vector(form, bits, lane)?);
    l.write_pieces(0, &a.into_iter().zip(b).map(|(a, b)| compute(a, b)).collect::<Pieces>())
}
