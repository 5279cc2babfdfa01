//! Copies, `INSERT_SUBREG` and `REG_SEQUENCE`.

use isa::{ClassId, Reg};
use mir::Type;
use mir::body::OperandKind;
use model::diagnostic::{Report, Rule};
use model::{Function, Instr, Operand, Traits, Value, release, rule};

use super::statepoints;

pub(super) static RULES: &[&Rule] = &[&COPY_TYPE, &PSEUDO_OPERAND];

rule! {
    /// A `COPY` to or from a typed register changes the type or the size.
    static COPY_TYPE: Error "copy-type"
    bad "%0:_(s64) = COPY $vgpr0"
    good "%0:_(s32) = COPY $vgpr0"
}

rule! {
    /// The operands of a pseudo such as `REG_SEQUENCE`, `INSERT_SUBREG` or `STATEPOINT` are not in its prescribed form.
    pub(super) static PSEUDO_OPERAND: Error "pseudo-operand" in_every_release true
    bad "%0:vreg_64 = REG_SEQUENCE $vgpr0, %subreg.sub0, $vgpr1"
    good "%0:vreg_64 = REG_SEQUENCE $vgpr0, %subreg.sub0, $vgpr1, %subreg.sub1"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    for instr in function.instructions_with(Traits::PSEUDO) {
        match instr.name() {
            "COPY" => check_copy(instr, report),
            "COPY_LANEMASK" => check_partial_copy(instr, report),
            "INSERT_SUBREG" => check_insert(instr, report),
            "REG_SEQUENCE" => check_sequence(instr, report),
            "STATEPOINT" => statepoints::check(instr, report),
            _ => {}
        }
    }
}

/// A number of bits, and whether it is to be multiplied by `vscale`.
#[derive(Clone, Copy, PartialEq)]
struct Size(u64, bool);

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.1 { "vscale x " } else { "" }, self.0)
    }
}

fn class_size(function: &Function, class: ClassId) -> Size {
    Size(function.subtarget.class_bits(class).into(), false)
}

/// The size of a register's type, or else of its class. A physical register has its smallest class.
fn size(function: &Function, operand: &Operand) -> Option<Size> {
    let class = match (function.type_of(operand), operand.value) {
        (Some(ty), _) => return Some(Size(function.bits(ty), ty.scalable)),
        (None, Value::Physical(reg)) => function.isa.minimal_class(reg),
        (None, _) => function.class_of(operand),
    };
    class.map(|class| class_size(function, class))
}

fn smallest_class_for(function: &Function, reg: Reg, ty: Type) -> Option<ClassId> {
    let (isa, element_bits) = (function.isa, function.element_bits(ty) as u32);
    let holds = |&class: &ClassId| {
        isa.class_contains(class, reg)
            && function.subtarget.class_holds_type(class, element_bits, ty.lanes.into(), ty.scalable)
    };
    isa.classes().filter(holds).reduce(|best, class| if isa.is_subclass(class, best) { class } else { best })
}

fn check_copy(instr: Instr, report: &mut Report) {
    let function = instr.function;
    let [result, source, ..] = instr.operands() else { return };
    let (ty, typed, untyped) = match (function.type_of(result), function.type_of(source)) {
        (Some(to), Some(from)) if !function.types_agree(to, from) => {
            let message = format!("a COPY cannot turn `{from}` into `{to}`");
            let headline = "Copy Instruction is illegal with mismatching types";
            report
                .instruction(&COPY_TYPE, instr, source.span(), headline, message)
                .detail(format!("Def = {to}, Src = {from}"));
            return;
        }
        (Some(ty), None) => (ty, result, source),
        (None, Some(ty)) => (ty, source, result),
        _ => return,
    };
    if untyped.value == Value::Physical(Reg::NONE) {
        // llc crashes on this, so there is no headline.
        let message = "`$noreg` has no size, so it cannot be copied to or from a typed register";
        report.add(&COPY_TYPE, untyped.span(), message).within(instr.id());
    }
    let (typed_size, Some(mut untyped_size)) = (Size(function.bits(ty), ty.scalable), size(function, untyped)) else {
        return;
    };
    if untyped_size == typed_size || typed.subreg.is_some() || untyped.subreg.is_some() {
        return;
    }
    if let Some(reg) = untyped.reg() {
        let class = smallest_class_for(function, reg, ty);
        if ty.scalable || (class.is_some() && function.has(release::COPIES_TRUST_CLASS_TYPES)) {
            return;
        }
        untyped_size = class.map_or(untyped_size, |class| class_size(function, class));
    }
    if untyped_size != typed_size && typed_size.0 != 0 && untyped_size.0 != 0 {
        let (to, from) =
            if std::ptr::eq(typed, result) { (typed_size, untyped_size) } else { (untyped_size, typed_size) };
        let message = format!("`{}` has {from} bits, but it is copied to a register of {to}", instr.operand_text(1));
        let headline = "Copy Instruction is illegal with mismatching sizes";
        report
            .instruction(&COPY_TYPE, instr, source.span(), headline, message)
            .detail(format!("Def Size = {to}, Src Size = {from}"));
    }
}

fn check_partial_copy(instr: Instr, report: &mut Report) {
    let (function, isa) = (instr.function, instr.function.isa);
    let [_, source, rest @ ..] = instr.operands() else { return };
    for index in (0..2).filter(|&index| instr.operands()[index].subreg.is_some()) {
        let message = "COPY_LANEMASK picks its lanes with the mask, so it cannot have a sub-register index";
        report.operand(&PSEUDO_OPERAND, instr, index, "COPY_LANEMASK must not use a subregister index", message);
    }
    let (lanes, span) = match rest.first().map(|mask| (mask.kind(), mask.span())) {
        Some((&OperandKind::LaneMask(lanes), span)) => (lanes, span),
        Some(_) => return,
        None => (0, instr.opcode_span()),
    };
    let class = source.reg().map_or_else(|| function.class_of(source), |reg| isa.minimal_class(reg));
    let (headline, message) = match class.map_or(u64::MAX, |class| isa.class_lanes(class)) {
        _ if lanes == 0 => ("COPY_LANEMASK must read at least one lane", "this mask has no lane"),
        all if all == lanes => ("COPY_LANEMASK cannot be used to do full copy", "this mask has every lane; use COPY"),
        all if all < lanes => (
            "COPY_LANEMASK attempts to read from the lanes that don't exist in the source register",
            "this mask has lanes that the source lacks",
        ),
        _ => return,
    };
    report.instruction(&PSEUDO_OPERAND, instr, span, headline, message);
}

fn check_insert(instr: Instr, report: &mut Report) {
    let (function, isa) = (instr.function, instr.function.isa);
    let [_, _, inserted, index, ..] = instr.operands() else { return };
    let bits = match inserted.subreg {
        Some(part) => isa.subreg_bits(part).map(u64::from),
        None => size(function, inserted).map(|size| size.0),
    };
    let room = index.immediate().and_then(|number| isa.subreg_bits(isa.subreg_numbered(number)?));
    if let Some((bits, room)) = bits.zip(room).filter(|&(bits, room)| bits > u64::from(room)) {
        let headline =
            "INSERT_SUBREG expected inserted value to have equal or lesser size than the subreg it was inserted into";
        let message = format!("this has {bits} bits, but `{}` has room for {room}", instr.operand_text(3));
        report.instruction(&PSEUDO_OPERAND, instr, inserted.span(), headline, message);
    }
}

fn check_sequence(instr: Instr, report: &mut Report) {
    let operands = instr.operands();
    if operands.len().is_multiple_of(2) {
        let message = "REG_SEQUENCE takes pairs of a register and a sub-register index, but one pair is incomplete";
        let headline = "Invalid number of operands for REG_SEQUENCE";
        report.instruction(&PSEUDO_OPERAND, instr, instr.opcode_span(), headline, message).explains_instruction();
        return;
    }
    for index in (1..operands.len()).step_by(2) {
        if !operands[index].is_register() {
            let message = format!("expected a register, but this is {}", operands[index].describe());
            report.operand(&PSEUDO_OPERAND, instr, index, "Invalid register operand for REG_SEQUENCE", message);
        }
        // llc lets negative numbers through.
        let is_index = |number| number < 0 || instr.function.isa.subreg_numbered(number).is_some();
        if !operands[index + 1].immediate().is_some_and(is_index) && instr.function.isa.reg_count() > 1 {
            let message = "expected a sub-register index, written `%subreg.NAME`";
            let headline = "Invalid subregister index operand for REG_SEQUENCE";
            report.operand(&PSEUDO_OPERAND, instr, index + 1, headline, message);
        }
    }
    let result = &operands[0];
    if result.reg().is_some() {
        let headline = "REG_SEQUENCE does not support physical register results";
        let message = "the result of REG_SEQUENCE must be virtual";
        report.instruction(&PSEUDO_OPERAND, instr, result.span(), headline, message);
    }
    if result.subreg.is_some() {
        let message = "the result of REG_SEQUENCE must be a whole register";
        report.instruction(&PSEUDO_OPERAND, instr, result.span(), "Invalid subreg result for REG_SEQUENCE", message);
    }
}
