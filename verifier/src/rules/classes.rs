//! Registers against the classes of their slots; sub-register indices; and what a generic register needs.

use isa::{ClassId, Reg, SubRegIdx};
use mir::body::RegisterFlags;
use model::diagnostic::{Finding, Report, Rule};
use model::spelling::count;
use model::{Facts, Function, Instr, Traits, Value, VirtualRegister, release, rule};

use super::operands::{OPERAND_FLAG, drop_flag};

pub(super) static RULES: &[&Rule] = &[&OPERAND_REGISTER_CLASS, &SUBREGISTER_INDEX, &GENERIC_REGISTER];

rule! {
    /// A register is not in the class that its slot requires.
    ///
    /// A virtual register's class must be that class or a subclass of it; overlapping it is not enough. With a
    /// sub-register index, it is that part of the register that must fit.
    pub(crate) static OPERAND_REGISTER_CLASS: Error "operand-register-class"
    bad "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2, 0, 0, implicit $exec"
    good "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec"
}

rule! {
    /// A virtual register has a sub-register index that some or all registers of its class lack.
    static SUBREGISTER_INDEX: Error "subregister-index"
    bad "%0:vreg_64 = IMPLICIT_DEF\n$vgpr0 = COPY %0.sub2"
    good "%0:vreg_64 = IMPLICIT_DEF\n$vgpr0 = COPY %0.sub1"
}

rule! {
    /// A register with no class lacks the type or bank that its stage needs, or stands where one with a class must.
    static GENERIC_REGISTER: Error "generic-register" in_every_release true
    bad "regBankSelected: true\n\n%0:_(s32) = G_IMPLICIT_DEF"
    good "regBankSelected: true\n\n%0:vgpr(s32) = G_IMPLICIT_DEF"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    // If every typed register is as the function's stage wants it, one needs a look only in a special place.
    let properties = function.properties;
    let fits_bank = |ty, bank| function.bits(ty) <= function.subtarget.bank_bits(bank).into();
    let is_sound = |register: &VirtualRegister| match (register.ty, register.bank()) {
        (None, _) => true,
        _ if register.class().is_some() => true,
        (Some(ty), Some(bank)) => !properties.selected && fits_bank(ty, bank),
        (Some(_), None) => !properties.selected && !properties.reg_bank_selected,
    };
    let special = Traits::CLASSED_SLOT | Traits::PHYSICAL | Traits::UNTYPED | Traits::SUBREGISTER | Traits::UNDEF;
    let suspects = if function.vregs.iter().all(is_sound) { special } else { Traits::all() };
    for instr in function.instructions_with(suspects).filter(|instr| !instr.is_muted()) {
        let (mut slots, is_generic) = (instr.opcode().slots(), instr.has(Traits::GENERIC));
        for (index, operand) in instr.operands().iter().enumerate() {
            let slot = if is_generic { None } else { slots.next() };
            let wanted = || function.slot_class(slot?);
            match operand.value {
                Value::Physical(reg) if reg != Reg::NONE => check_physical(instr, index, reg, wanted(), report),
                Value::Virtual(vreg) => match function.vreg(vreg).class() {
                    Some(class) => check_virtual(instr, index, class, wanted(), report),
                    None => check_generic(instr, index, function.vreg(vreg), wanted(), report),
                },
                _ => {}
            }
        }
    }
}

fn check_physical(instr: Instr, index: usize, reg: Reg, wanted: Option<ClassId>, report: &mut Report) {
    let (function, operand) = (instr.function, &instr.operands()[index]);
    let isa = function.isa;
    if let Some(wanted) = wanted.filter(|&wanted| !isa.class_contains(wanted, reg)) {
        wrong_class(instr, index, wanted, "Illegal physical register for instruction", report).detail(format!(
            "${} is not a {} register.",
            isa.reg_name(reg),
            isa.class_name(wanted)
        ));
    }
    if instr.may_rename(operand)
        && function.reserved().contains(reg)
        && function.can_check("`renamable` flags", Facts::FRAME_REGISTERS | Facts::RESERVATIONS, report)
        && (!isa.is_allocatable(reg) || function.can_check("`renamable` flags", Facts::SURROUNDINGS, report))
    {
        let message =
            format!("`{}` is reserved in this function, so it cannot be `renamable`", instr.operand_text(index));
        report.operand(&OPERAND_FLAG, instr, index, "isRenamable set on reserved register", message).fix(drop_flag(
            function,
            operand,
            "renamable",
        ));
    }
}

fn check_virtual(instr: Instr, index: usize, class: ClassId, wanted: Option<ClassId>, report: &mut Report) {
    let (function, isa) = (instr.function, instr.function.isa);
    let subreg = instr.operands()[index].subreg;
    if subreg.is_some_and(|part| !check_index(instr, index, class, part, report)) {
        return;
    }
    let Some(wanted) = wanted else { return };
    if let Some(part) = subreg
        && function.has(release::PARTS_ARE_CHECKED_IN_THEIR_CLASS)
    {
        return check_part(instr, index, (class, part), wanted, report);
    }
    let whole = match subreg {
        None => Some(wanted),
        Some(part) => {
            let widest = function.subtarget.largest_legal_superclass(class);
            let needed = function.backend.logic.stricter_part(function, part);
            let widest = if needed == part { Some(widest) } else { isa.subclass_with_subreg(widest, needed) };
            widest.and_then(|widest| isa.matching_super_class(widest, wanted, part))
        }
    };
    if whole.is_some_and(|whole| isa.is_subclass(class, whole)) {
        return;
    }
    let finding = match whole {
        None => wrong_class(instr, index, wanted, "No matching super-reg register class.", report),
        Some(whole) => wrong_class(instr, index, wanted, "Illegal virtual register for instruction", report).detail(
            format!("Expected a {} register, but got a {} register", isa.class_name(whole), isa.class_name(class)),
        ),
    };
    point_at_declaration(finding, instr, index);
}

fn check_part(instr: Instr, index: usize, (class, part): (ClassId, SubRegIdx), wanted: ClassId, report: &mut Report) {
    let isa = instr.function.isa;
    if isa.matching_super_class(class, wanted, part) != Some(class) {
        let finding = wrong_class(instr, index, wanted, "Illegal virtual register for instruction", report);
        let (class, part, wanted) = (isa.class_name(class), isa.subreg_name(part), isa.class_name(wanted));
        finding.detail(format!("{class}.{part} cannot be used for {wanted} operands."));
        point_at_declaration(finding, instr, index);
    }
}

#[cold]
fn wrong_class<'r>(
    instr: Instr,
    index: usize,
    wanted: ClassId,
    headline: &'static str,
    report: &'r mut Report,
) -> &'r mut Finding {
    let own = instr.function.backend.logic.class_fault(instr, &instr.operands()[index]);
    let (rule, message) = own.unwrap_or_else(|| (&OPERAND_REGISTER_CLASS, class_message(instr, index, wanted)));
    report.operand(rule, instr, index, headline, message)
}

/// Returns whether every register of `class` has `part`.
fn check_index(instr: Instr, index: usize, class: ClassId, part: SubRegIdx, report: &mut Report) -> bool {
    let (function, isa) = (instr.function, instr.function.isa);
    let having = isa.subclass_with_subreg(class, function.backend.logic.stricter_part(function, part));
    if having == Some(class) {
        return true;
    }
    let (class, part) = (isa.class_name(class), isa.subreg_name(part));
    let message = match having.map(|having| isa.class_name(having)) {
        None => format!("a {class} register has no part `{part}`"),
        Some(having) => format!("not every {class} register has a part `{part}`; those of {having} do"),
    };
    let (headline, degree) = if having.is_none() || function.has(release::PARTS_ARE_CHECKED_IN_THEIR_CLASS) {
        ("Invalid subregister index for virtual register", "")
    } else {
        ("Invalid register class for subregister index", "fully ")
    };
    let finding = report.operand(&SUBREGISTER_INDEX, instr, index, headline, message);
    finding.detail(format!("Register class {class} does not {degree}support subreg index {part}"));
    point_at_declaration(finding, instr, index);
    false
}

fn point_at_declaration(finding: &mut Finding, instr: Instr, index: usize) {
    let declaration = instr.operands()[index].vreg().and_then(|vreg| instr.function.vreg(vreg).constraint);
    if let Some((_, span)) = declaration.filter(|&(_, span)| !instr.syntax().span.covers(span)) {
        finding.related(span, "declared here");
    }
}

/// Says what a slot needs and how the register in it differs.
pub(crate) fn class_message(instr: Instr, index: usize, wanted: ClassId) -> String {
    let (function, operand, written) = (instr.function, &instr.operands()[index], instr.operand_text(index));
    let (isa, class) = (function.isa, function.class_of(operand));
    let part = class.zip(operand.subreg).and_then(|(class, part)| isa.subreg_class(class, part));
    let composition = |class| function.composition(class);
    let found = match (composition(wanted), part.or(class).and_then(composition)) {
        (Some((needed, kind)), Some((has, other))) if kind == other && has != needed => format!("this one has {has}"),
        (Some((_, kind)), Some((has, other))) if kind != other && operand.reg().is_some() => {
            format!("this is {}", count(has, other))
        }
        _ => match (operand.vreg(), class) {
            (Some(_), Some(class)) if operand.subreg.is_some() => {
                format!("`{written}` is a part of a {}", isa.class_name(class))
            }
            (Some(_), Some(class)) => format!("`{written}` is a {}", isa.class_name(class)),
            _ => format!("`{written}` is not one"),
        },
    };
    format!("{} needs {}, but {found}", instr.slot_name(index), function.describe_class(wanted))
}

fn check_generic(instr: Instr, index: usize, register: &VirtualRegister, wanted: Option<ClassId>, report: &mut Report) {
    let (function, operand) = (instr.function, &instr.operands()[index]);
    let (isa, properties) = (function.isa, function.properties);
    if operand.has(RegisterFlags::UNDEF) {
        let message = "a generic register cannot be `undef`; define it with G_IMPLICIT_DEF";
        report.operand(&OPERAND_FLAG, instr, index, "Generic virtual register use cannot be undef", message);
    }
    let is_dangling_debug_use = register.def_count == 0
        && !properties.tracks_debug_user_values
        && matches!(instr.name(), "DBG_VALUE" | "DBG_VALUE_LIST");
    let too_small = |bank| {
        let (needed, most) =
            (function.bits(register.ty.filter(|ty| !ty.scalable)?), function.subtarget.bank_bits(bank));
        (needed > u64::from(most)).then(|| (isa.bank_name(bank), needed, most))
    };
    let mut detail = None;
    let (headline, problem) = if !is_dangling_debug_use && properties.selected {
        (
            "Generic virtual register invalid in a Selected function",
            "needs a class, as the function is `selected`".to_owned(),
        )
    } else if !is_dangling_debug_use && register.ty.is_none() {
        ("Generic virtual register must have a valid type", "has neither a class nor a type".to_owned())
    } else if !is_dangling_debug_use && properties.reg_bank_selected && register.bank().is_none() {
        let problem = "needs a bank, as the function is `regBankSelected`".to_owned();
        ("Generic virtual register must have a bank in a RegBankSelected function", problem)
    } else if !is_dangling_debug_use && let Some((bank, needed, most)) = register.bank().and_then(too_small) {
        detail = Some(format!("Register bank {bank} too small({most}) to fit {needed}-bits"));
        (
            "Register bank is too small for virtual register",
            format!("has {needed} bits, but bank {bank} holds at most {most}"),
        )
    } else if operand.subreg.is_some() {
        (
            "Generic virtual register does not allow subregister index",
            "is generic, so it has no sub-registers".to_owned(),
        )
    } else if let Some(wanted) = wanted {
        detail = Some(format!("Expect register class {} but got nothing", isa.class_name(wanted)));
        let problem = format!("is generic, but {} needs {}", instr.slot_name(index), function.describe_class(wanted));
        ("Virtual register does not match instruction constraint", problem)
    } else {
        return;
    };
    let name = operand.vreg().map(|vreg| function.vreg_name(vreg)).unwrap_or_default();
    let finding = report.operand(&GENERIC_REGISTER, instr, index, headline, format!("`{name}` {problem}"));
    finding.caused_by(instr.opcode_span());
    if let Some(detail) = detail {
        finding.detail(detail);
    }
}
