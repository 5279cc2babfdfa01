//! The vector ALU.

use isa::{Key, OpcodeFlags};
use model::{Instr, Operand, Value, release, rule};
use smallvec::SmallVec;

use super::{Verdict, fault, same_constant};
use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::*;
use crate::rules::classes::OPERAND_REGISTER_CLASS;

rule! {
    /// AMDGPU: a vector instruction reads more SGPRs and literals than the constant bus can carry.
    ///
    /// The limit is one before gfx10, and two from then on except for 64-bit shifts. Each different SGPR counts, as do
    /// a literal and an implicit `$vcc` or `$m0`. There can be only one literal, and none in VOP3 before gfx10.
    pub(super) static CONSTANT_BUS: Error "constant-bus"
    bad "$vgpr0 = V_AND_B32_e64 $sgpr0, $sgpr1, implicit $exec"
    good "$vgpr0 = V_AND_B32_e64 $sgpr0, $vgpr1, implicit $exec"
}

rule! {
    /// AMDGPU: a vector instruction breaks a rule of its own opcode, as `V_DIV_SCALE` and the indexed moves have.
    pub(super) static VECTOR_INSTRUCTION: Error "vector-instruction"
    bad "$vgpr0, $vcc = V_DIV_SCALE_F32_e64 0, $vgpr1, 0, $vgpr2, 0, $vgpr3, 0, 0, implicit $mode, implicit $exec"
    good "$vgpr0, $vcc = V_DIV_SCALE_F32_e64 0, $vgpr2, 0, $vgpr2, 0, $vgpr3, 0, 0, implicit $mode, implicit $exec"
}

rule! {
    /// AMDGPU: a `COPY` goes from a vector register to an SGPR, in a function that is past SSA form.
    pub(super) static VECTOR_TO_SCALAR_COPY: Error "vector-to-scalar-copy"
    bad "isSSA: false\n\n%0:sreg_32 = COPY $vgpr0"
    good "isSSA: false\n\n%0:sreg_32_xm0 = V_READFIRSTLANE_B32 $vgpr0, implicit $exec"
}

#[rustfmt::skip]
const WIDE_PACKED: [&str; 11] = [
    "V_PK_ADD_F32", "V_PK_MUL_F32", "V_PK_FMA_F32", "V_PK_ADD_F64", "V_PK_MUL_F64", "V_PK_FMA_F64", "V_PK_MAX_NUM_F64",
    "V_PK_MIN_NUM_F64", "V_PK_ADD_NC_U64", "V_PK_SUB_NC_U64", "V_PK_LSHL_ADD_U64",
];
const ABS: i64 = 2;
const HALF_SELECTORS: i64 = 0b1100;
const SOURCES: [(Key, Key); 3] = [(SRC0, SRC0_MODIFIERS), (SRC1, SRC1_MODIFIERS), (SRC2, SRC2_MODIFIERS)];

pub(super) fn copy(gpu: &Gpu, instr: Instr) -> Verdict {
    let [result, source, ..] = instr.operands() else { return Ok(()) };
    if gpu.kind_of(result) == Some(Kind::Sgpr) && matches!(gpu.kind_of(source), Some(Kind::Vgpr | Kind::Agpr)) {
        let message = format!(
            "`{}` has a value for each lane, so it cannot be copied to an SGPR; use V_READFIRSTLANE_B32",
            instr.operand_text(1)
        );
        return fault(&VECTOR_TO_SCALAR_COPY, source.span(), "illegal copy from vector register to SGPR", message);
    }
    Ok(())
}

pub(super) fn is_literal(gpu: &Gpu, instr: Instr, index: usize) -> bool {
    let (Some(slot), Some(operand)) = (instr.opcode().slot(index), instr.operand(index)) else { return false };
    let is_exempt_frame_index = operand.is_frame_index() && gpu.function.has(release::AMDGPU_FRAME_INDEX_IS_NO_LITERAL);
    !operand.is_register() && !is_exempt_frame_index && !gpu.types.is_inline(slot, operand)
}

fn is_bus_register(gpu: &Gpu, operand: &Operand) -> bool {
    match operand.value {
        _ if !operand.is_use() => false,
        Value::Physical(reg) if operand.is_implicit() => matches!(gpu.isa.reg_name(reg), "m0" | "vcc" | "vcc_lo"),
        Value::Physical(reg) => gpu.is_scalar_source(reg) && !gpu.isa.reg_name(reg).starts_with("sgpr_null"),
        _ => gpu.kind_of(operand) == Some(Kind::Sgpr),
    }
}

fn bus_limit(gpu: &Gpu, name: &str) -> usize {
    const SHIFTS: [&str; 6] =
        ["V_LSHLREV_B64_", "V_LSHRREV_B64_", "V_ASHRREV_I64_", "V_LSHL_B64_", "V_LSHR_B64_", "V_ASHR_I64_"];
    let form = SHIFTS.iter().find_map(|shift| name.strip_prefix(shift));
    let is_wide_shift = form.is_some_and(|form| {
        form == "e64" || ["gfx10", "gfx11", "gfx12"].iter().any(|generation| form.ends_with(generation))
    });
    if gpu.generation < 10 || is_wide_shift { 1 } else { 2 }
}

pub(super) fn constant_bus(gpu: &Gpu, instr: Instr) -> Verdict {
    let (opcode, text) = (instr.opcode(), gpu.function.text);
    let names: &[Key] =
        if opcode.slot_named(SRC0).is_some() { &[SRC0, SRC1, SRC2] } else { &[SRC0_X, VSRC1_X, SRC0_Y, VSRC1_Y] };
    let mut literal = instr.named(IMM);
    let mut users: SmallVec<[&Operand; 6]> = literal.into_iter().collect();
    if instr.name() == "V_WRITELANE_B32" {
        return Ok(());
    }
    for index in names.iter().filter_map(|&name| opcode.slot_named(name)) {
        let source = &instr.operands()[index];
        if is_literal(gpu, instr, index) {
            match literal {
                Some(first) if same_constant(instr, first, source) => {}
                Some(first) => {
                    let message = format!(
                        "a vector instruction has room for one literal, and `{}` takes it",
                        &text[first.span()]
                    );
                    let headline = "VOP2/VOP3 instruction uses more than one literal";
                    return fault(&CONSTANT_BUS, source.span(), headline, message);
                }
                None => users.push(literal.insert(source)),
            }
        } else if is_bus_register(gpu, source) && users.iter().all(|user| user.value != source.value) {
            users.push(source);
        }
    }
    if users.is_empty() {
        return Ok(());
    }
    let explicit = users.len();
    let mut implicit = instr.operands()[opcode.slot_count()..].iter().filter(|operand| operand.is_use());
    let special = implicit.find(|operand| operand.reg().is_some_and(|reg| gpu.lookups.implicit_scalars.contains(&reg)));
    let is_counted = |special: &&Operand| {
        users
            .iter()
            .filter_map(|user| user.reg())
            .any(|reg| special.reg().is_some_and(|other| gpu.isa.overlap(reg, other)))
    };
    users.extend(special.filter(|special| !is_counted(special)));

    if users.len() > 1 && users.len() > bus_limit(gpu, instr.name()) {
        let list: Vec<_> = users.iter().map(|user| format!("`{}`", &text[user.span()])).collect();
        let limit = bus_limit(gpu, instr.name());
        let message = format!(
            "this reads {} scalar values ({}), but on this GPU it can read only {limit}",
            users.len(),
            list.join(", ")
        );
        let headline = "VOP* instruction violates constant bus restriction";
        return fault(&CONSTANT_BUS, users[limit.min(explicit - 1)].span(), headline, message);
    }
    match literal {
        Some(literal) if Format::VOP3.has(opcode) && !gpu.has("vop3-literal") => {
            let message = format!(
                "`{}` is not an inline constant, and on this GPU a VOP3 instruction cannot have a literal",
                &text[literal.span()]
            );
            fault(&CONSTANT_BUS, literal.span(), "VOP3 instruction uses literal", message)
        }
        _ => Ok(()),
    }
}

pub(super) fn write_lane(gpu: &Gpu, instr: Instr) -> Verdict {
    if gpu.generation >= 10 || instr.name() != "V_WRITELANE_B32" {
        return Ok(());
    }
    let on_bus = |name| instr.named(name).filter(|source| is_bus_register(gpu, source) && !gpu.is_named(source, "m0"));
    match on_bus(SRC0).zip(on_bus(SRC1)) {
        Some((value, lane)) if value.value != lane.value => {
            let message = "on this GPU, V_WRITELANE_B32 can read only one SGPR; put the lane in `$m0`";
            fault(&CONSTANT_BUS, lane.span(), "WRITELANE instruction violates constant bus restriction", message)
        }
        _ => Ok(()),
    }
}

pub(super) fn div_scale(_: &Gpu, instr: Instr) -> Verdict {
    if !matches!(instr.name(), "V_DIV_SCALE_F32_e64" | "V_DIV_SCALE_F64_e64") {
        return Ok(());
    }
    if let [Some(first), Some(second), Some(third)] =
        SOURCES.map(|(name, _)| instr.named(name).filter(|source| source.is_register()))
        && first.value != second.value
        && first.value != third.value
    {
        let headline = "v_div_scale_{f32|f64} require src0 = src1 or src2";
        return fault(&VECTOR_INSTRUCTION, first.span(), headline, "src0 must be the same register as src1 or src2");
    }
    let mut modifiers = SOURCES.into_iter().filter_map(|(_, name)| instr.named(name));
    match modifiers.find(|modifiers| modifiers.immediate().is_some_and(|bits| bits & ABS != 0)) {
        Some(abs) => {
            let headline = "ABS not allowed in VOP3B instructions";
            let message = "this encoding has no room for `abs` (2)";
            fault(&VECTOR_INSTRUCTION, abs.span(), headline, message)
        }
        None => Ok(()),
    }
}

pub(super) fn indexed_move(gpu: &Gpu, instr: Instr) -> Verdict {
    let writes = match instr.name() {
        "V_MOVRELS_B32_e32" | "V_MOVRELS_B32_e64" => false,
        "V_MOVRELD_B32_e32" | "V_MOVRELD_B32_e64" => true,
        _ => return Ok(()),
    };
    let declared = instr.opcode().slot_count() + instr.opcode().implicit_uses().count();
    let vector_at = declared + usize::from(writes);
    let (Some(element), Some(vector)) = (instr.named(if writes { VDST } else { SRC0 }), instr.operand(vector_at))
    else {
        let needs = if writes {
            "an `implicit-def` of the whole vector and a use tied to it"
        } else {
            "an `implicit` use of the whole vector"
        };
        let headline = "missing implicit register operands";
        let message = format!("{} must end with {needs}", instr.name());
        return fault(&VECTOR_INSTRUCTION, instr.opcode_span(), headline, message);
    };
    if writes && !element.is_use() {
        let message = "vdst only names the base of the indexed write, so it goes after the opcode, as a use";
        return fault(&VECTOR_INSTRUCTION, element.span(), "v_movreld_b32 vdst should be a use operand", message);
    }
    let definition = &instr.operands()[declared];
    if writes && !(definition.is_def() && definition.tied_to() == Some(vector_at)) {
        let message =
            format!("the use of the vector must be `(tied-def {declared})`, to an `implicit-def` just before it");
        return fault(&VECTOR_INSTRUCTION, vector.span(), "movrel implicit operands should be tied", message);
    }
    let is_part = match (element.reg(), vector.reg()) {
        (Some(element), Some(vector)) => gpu.isa.sub_regs(vector).any(|(_, part)| part == element),
        _ => element.subreg.is_some() && element.value == vector.value,
    };
    if !vector.is_use() || !is_part {
        let message = format!("this must be a part of the vector `{}`", instr.operand_text(vector_at));
        return fault(&VECTOR_INSTRUCTION, element.span(), "src0 should be subreg of implicit vector use", message);
    }
    Ok(())
}

pub(super) fn reads_exec(gpu: &Gpu, instr: Instr) -> Verdict {
    let opcode = instr.opcode();
    let is_exempt = if Format::VALU.has(opcode) {
        matches!(
            instr.name(),
            "V_READLANE_B32" | "V_WRITELANE_B32" | "SI_SPILL_S32_TO_VGPR" | "SI_RESTORE_S32_FROM_VGPR"
        )
    } else {
        (Format::SALU | Format::SMRD).has(opcode) || opcode.is(OpcodeFlags::PRE_ISEL)
    };
    if is_exempt
        || instr.operands()[opcode.slot_count()..]
            .iter()
            .any(|operand| operand.is_use() && operand.reg() == Some(gpu.lookups.exec))
    {
        return Ok(());
    }
    let message = format!("{} must list `implicit $exec`", instr.name());
    fault(&VECTOR_INSTRUCTION, instr.opcode_span(), "VALU instruction does not implicitly read exec mask", message)
}

pub(super) fn special_sources(gpu: &Gpu, instr: Instr) -> Verdict {
    match (instr.name(), instr.operand(1)) {
        ("V_ACCVGPR_WRITE_B32_e64", Some(source)) if !gpu.is_gfx90a && gpu.kind_of(source) == Some(Kind::Sgpr) => {
            let headline = "Invalid register class: v_accvgpr_write with an SGPR is not supported on this GPU";
            fault(&OPERAND_REGISTER_CLASS, source.span(), headline, "this GPU cannot write an AGPR from an SGPR")
        }
        ("G_AMDGPU_WAVE_ADDRESS", Some(source)) if !matches!(source.value, Value::Physical(_)) => {
            let headline = "pseudo expects only physical SGPRs";
            let message = "G_AMDGPU_WAVE_ADDRESS takes a physical SGPR";
            fault(&OPERAND_REGISTER_CLASS, source.span(), headline, message)
        }
        _ => Ok(()),
    }
}

pub(super) fn packed_scalar_sources(gpu: &Gpu, instr: Instr) -> Verdict {
    if gpu.generation < 12 || !gpu.function.has(release::AMDGPU_GFX1250_CHECKS) || !WIDE_PACKED.contains(&instr.name())
    {
        return Ok(());
    }
    let selects_half = |modifiers| instr.named_immediate(modifiers).is_some_and(|bits| bits & HALF_SELECTORS != 0);
    let mut sources =
        SOURCES.into_iter().filter(|&(_, modifiers)| selects_half(modifiers)).filter_map(|(name, _)| instr.named(name));
    match sources.find(|source| gpu.kind_of(source) == Some(Kind::Sgpr)) {
        // llc's headline really is empty.
        Some(source) => {
            let message =
                "on this GPU, an SGPR source of a packed float cannot have `op_sel` (4 or 8) in its modifiers";
            fault(&VECTOR_INSTRUCTION, source.span(), "", message)
        }
        None => Ok(()),
    }
}
