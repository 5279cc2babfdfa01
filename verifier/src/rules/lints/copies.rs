//! `COPY` and `REG_SEQUENCE`, whose slots have no class for llc to hold them to.

use isa::{ClassId, LaneMask, Reg};
use mir::body::RegisterFlags;
use model::diagnostic::Report;
use model::{Function, Instr, Operand, rule};

rule! {
    /// A `COPY` has a result and a source of different widths.
    ///
    /// llc compares widths only where a side has a type. Targets do copy between register files of different widths,
    /// such as from a flag or into a vector, so only registers of one family are compared.
    pub(super) static COPY_WIDTH: Warning "copy-width"
    bad "%0:sreg_64 = IMPLICIT_DEF\n%1:sreg_32 = COPY %0"
    good "%0:sreg_64 = IMPLICIT_DEF\n%1:sreg_32 = COPY %0.sub0"
}

rule! {
    /// Two inputs of a `REG_SEQUENCE` supply the same part of its result.
    pub(super) static OVERLAPPING_INPUTS: Warning "overlapping-inputs"
    bad "%0:sreg_32 = S_MOV_B32 0\n%1:sreg_64 = REG_SEQUENCE %0, %subreg.sub0, %0, %subreg.sub0"
    good "%0:sreg_32 = S_MOV_B32 0\n%1:sreg_64 = REG_SEQUENCE %0, %subreg.sub0, %0, %subreg.sub1"
}

/// One side of a copy, after its sub-register index.
#[derive(Clone, Copy)]
struct Side {
    class: ClassId,
    reg: Option<Reg>,
    bits: u32,
}

impl Side {
    #[inline]
    fn of(function: &Function, operand: &Operand) -> Option<Side> {
        let whole = function.class_of(operand)?;
        let class = operand.subreg.map_or(Some(whole), |part| function.isa.subreg_class(whole, part))?;
        Some(Side { class, reg: operand.reg(), bits: function.subtarget.class_bits(class) })
    }

    /// Whether registers like `narrow` are what this one is made of.
    fn is_made_of(self, narrow: Side, function: &Function) -> bool {
        let isa = function.isa;
        if function.composition(self.class).is_some() {
            return function.composition(narrow.class).is_some();
        }
        let family = function.subtarget.largest_legal_superclass(narrow.class);
        self.reg.or_else(|| isa.class_members(self.class).next()).is_some_and(|wide| {
            !isa.class_contains(family, wide) && isa.sub_regs(wide).any(|(_, part)| isa.class_contains(family, part))
        })
    }
}

pub(super) fn check_width(instr: Instr, report: &mut Report) {
    let (function, [result, source, ..]) = (instr.function, instr.operands()) else { return };
    let Some(to) = Side::of(function, result) else { return };
    let Some(from) = Side::of(function, source).filter(|from| from.bits != to.bits) else { return };
    let (wide, narrow) = if to.bits > from.bits { (to, from) } else { (from, to) };
    if wide.is_made_of(narrow, function) && !function.backend.logic.copy_converts(instr) {
        let [source_name, result_name] = [source, result].map(|operand| &function.text[operand.span()]);
        let message =
            format!("`{source_name}` has {} bits, but is copied to `{result_name}`, which has {}", from.bits, to.bits);
        report.warn(&COPY_WIDTH, instr, source.span(), message);
    }
}

pub(super) fn check_inputs(instr: Instr, report: &mut Report) {
    let isa = instr.function.isa;
    let pairs = instr.operands().get(1..).unwrap_or_default().chunks_exact(2);
    let parts = pairs.filter(|pair| !pair[0].has(RegisterFlags::UNDEF)).filter_map(|pair| {
        let part = isa.subreg_numbered(pair[1].immediate()?)?;
        Some((pair[1].span(), isa.subreg_name(part), isa.subreg_lanes(part)))
    });
    let mut supplied: LaneMask = 0;
    for (span, name, lanes) in parts.clone() {
        if supplied & lanes != 0
            && let Some((earlier_span, earlier, _)) = parts.clone().find(|&(.., earlier)| earlier & lanes != 0)
        {
            let message = if earlier == name {
                format!("`{name}` is supplied twice")
            } else {
                format!("`{name}` overlaps `{earlier}`, which another input supplies")
            };
            report.warn(&OVERLAPPING_INPUTS, instr, span, message).related(earlier_span, "first supplied here");
            return;
        }
        supplied |= lanes;
    }
}
