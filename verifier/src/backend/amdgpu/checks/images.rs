//! Image instructions: the sizes of their data and their address.

use std::fmt;

use isa::{Key, OpcodeFlags};
use model::spelling::count;
use model::{Instr, rule};

use super::{Verdict, fault, nonzero};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::names::*;
use crate::rules::instructions::MEMORY_OPERAND;

rule! {
    /// AMDGPU: an image instruction returns more registers than its result has.
    ///
    /// It returns one for each bit of `dmask`, or four for a gather. `d16` packs two into one, and `tfe` or `lwe` adds
    /// one. The `_V<n>` after the opcode's name says how many the result has.
    pub(super) static IMAGE_DMASK_SIZE: Error "image-dmask-size"
    bad "$vgpr0 = IMAGE_LOAD_V1_V1 $vgpr1, $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7, 3, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s64))"
    good "$vgpr0 = IMAGE_LOAD_V1_V1 $vgpr1, $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s32))"
}

rule! {
    /// AMDGPU: an image instruction has more or fewer address registers than its `dim` and its opcode need.
    ///
    /// It needs its coordinates, and any offset, bias, compare value, gradients and level. `a16` packs two
    /// coordinates into one register.
    pub(super) static IMAGE_ADDRESS_SIZE: Error "image-address-size" with "-mtriple=amdgcn -mcpu=gfx1030"
    bad "$vgpr0 = IMAGE_LOAD_V1_V1_gfx10 $vgpr1, $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7, 1, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s32))"
    good "$vgpr0 = IMAGE_LOAD_V1_V2_gfx10 $vgpr1_vgpr2, $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7, 1, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s32))"
}

/// The name, coordinates and gradients of each value of `dim`.
const DIMENSIONS: [(&str, usize, usize); 8] = [
    ("1D", 1, 2),
    ("2D", 2, 4),
    ("3D", 3, 6),
    ("cube", 3, 4),
    ("1D array", 2, 2),
    ("2D array", 3, 4),
    ("2D MSAA", 3, 4),
    ("2D MSAA array", 4, 4),
];

pub(super) fn memory_operand(_: &Gpu, instr: Instr) -> Verdict {
    if instr.memory().is_empty() && instr.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) {
        let message = "an image instruction needs a memory operand after `::`";
        return fault(&MEMORY_OPERAND, instr.opcode_span(), "missing memory operand from image instruction.", message);
    }
    Ok(())
}

/// The registers that the data of an image instruction takes. It displays as how that comes about.
pub(in crate::backend::amdgpu) struct DataSize {
    pub registers: usize,
    /// `None` for a gather.
    dmask: Option<i64>,
    is_packed: bool,
    /// The operand that asks for a status word.
    status: Option<&'static str>,
}

impl DataSize {
    pub fn of(gpu: &Gpu, instr: Instr, dmask: i64) -> DataSize {
        let dmask = (!Format::GATHER4.has(instr.opcode())).then_some(dmask);
        let is_packed = nonzero(instr, D16).is_some() && !gpu.has("unpacked-d16-vmem");
        let status =
            [(TFE, "tfe"), (LWE, "lwe")].into_iter().find_map(|(key, name)| nonzero(instr, key).and(Some(name)));
        let values = dmask.map_or(4, |dmask| dmask.count_ones() as usize);
        let status_registers = if status.is_some() { 1 } else { 0 };
        let registers = values.div_ceil(if is_packed { 2 } else { 1 }) + status_registers;
        DataSize { registers, dmask, is_packed, status }
    }
}

impl fmt::Display for DataSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dmask {
            Some(dmask) => write!(f, "dmask {dmask} selects {}", count(dmask.count_ones() as usize, "channel"))?,
            None => f.write_str("a gather returns 4 values")?,
        }
        if self.is_packed {
            f.write_str(", d16 packs two into a register")?;
        }
        self.status.map_or(Ok(()), |name| write!(f, ", and {name} adds a status"))
    }
}

/// The registers in the slot's own class, whatever register is written there.
pub(in crate::backend::amdgpu) fn declared_width(gpu: &Gpu, instr: Instr, index: usize) -> Option<usize> {
    let class = gpu.declared_class(instr.opcode().slot(index)?)?;
    Some(gpu.function.subtarget.class_bits(class) as usize / 32)
}

pub(super) fn result_size(gpu: &Gpu, instr: Instr) -> Verdict {
    let result = instr
        .opcode()
        .slot_named(VDATA)
        .filter(|&index| instr.operands()[index].is_register() && !instr.is(OpcodeFlags::MAY_STORE));
    let room = result.and_then(|index| declared_width(gpu, instr, index));
    let (Some(dmask), Some(bits), Some(room)) = (instr.named(DMASK), instr.named_immediate(DMASK), room) else {
        return Ok(());
    };
    let size @ DataSize { registers, .. } = DataSize::of(gpu, instr, bits);
    if registers <= room {
        return Ok(());
    }
    let message =
        format!("{size}, so the result needs {}, but the opcode has room for {room}", count(registers, "VGPR"));
    let headline = "Image instruction returns too many registers for dst register class";
    fault(&IMAGE_DMASK_SIZE, dmask.span(), headline, message)
}

pub(super) fn address_size(gpu: &Gpu, instr: Instr) -> Verdict {
    let opcode = instr.opcode();
    let (Some(dim), Some(value)) = (instr.named(DIM), instr.named_immediate(DIM)) else { return Ok(()) };
    let Some(&(shape, coordinates, gradients)) = DIMENSIONS.get(usize::from(value as u8)) else {
        return fault(&IMAGE_ADDRESS_SIZE, dim.span(), "dim is out of range", "`dim` must be from 0 to 7");
    };
    let resource = opcode.slot_named(if Format::MIMG.has(opcode) { SRSRC } else { RSRC });
    let (Some(first), Some(end)) = (opcode.slot_named(VADDR0), resource) else { return Ok(()) };
    let is_packed = if !gpu.function.cpu_is_known {
        // Without a CPU, only the plain case is checked, on which every GPU with `dim` agrees.
        if nonzero(instr, A16).is_some() || end > first + 1 {
            return Ok(());
        }
        false
    } else if gpu.has("r128-a16") {
        nonzero(instr, R128).is_some()
    } else {
        gpu.has("a16") && nonzero(instr, A16).is_some()
    };

    let fact = |name| opcode.fact(Key::new(name)).unwrap_or(0) as usize;
    let components = fact("mimg.coordinates") * coordinates + fact("mimg.lod_or_clamp_or_mip");
    let packs_gradients = fact("mimg.g16") != 0 || (is_packed && !gpu.has("g16"));
    let needed = fact("mimg.extra_args")
        + if is_packed { components.div_ceil(2) } else { components }
        + fact("mimg.gradients") * if packs_gradients { (gradients / 2).next_multiple_of(2) } else { gradients };

    let width = |index: usize| match instr.operands()[index].subreg {
        Some(part) => gpu.isa.subreg_bits(part).map(|bits| bits as usize / 32),
        None => declared_width(gpu, instr, index),
    };
    let most_separate = if gpu.generation >= 12 && Format::VSAMPLE.has(opcode) { 4 } else { 5 };
    let (needed, given) = match end.saturating_sub(first) {
        0 | 1 => (if needed > 12 { 16 } else { needed }, width(first)),
        separate if gpu.has("partial-nsa-encoding") && needed > most_separate => {
            (needed, width(end - 1).map(|last| separate - 1 + last))
        }
        separate => (needed, Some(separate)),
    };
    let Some(given) = given.filter(|&given| given != needed) else { return Ok(()) };
    let packing = if is_packed { " and 16-bit addresses" } else { "" };
    let message = format!(
        "with dim {value} ({shape}){packing}, the address needs {}, but this opcode takes {given}",
        count(needed, "VGPR")
    );
    fault(&IMAGE_ADDRESS_SIZE, dim.span(), "bad vaddr size", message)
}
