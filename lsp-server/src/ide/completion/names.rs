//! Offers the names of a kind: registers, classes, sub-register indices, blocks and objects.

use edit::mentions::{self, Entity, Family};
use isa::ClassId;
use mir::Span;
use model::{Function, VReg};

use super::{Kind, List, MAX_ITEMS};

impl List<'_> {
    pub(super) fn registers(&mut self, class: Option<ClassId>) {
        self.virtual_registers(class);
        self.physical_registers(class);
    }

    /// Those that fit `wanted`, whole or in part. The latest come first.
    pub(super) fn virtual_registers(&mut self, wanted: Option<ClassId>) {
        let function = self.function;
        let cursor = Span::of(self.typed, function.text);
        let mut vregs: Vec<VReg> = function.vregs().collect();
        let defined_at = |vreg| function.vreg(vreg).first_def.map(|def| function.instr(def).syntax().span.end);
        vregs.sort_by_key(|&vreg| defined_at(vreg).and_then(|end| cursor.start.checked_sub(end)).unwrap_or(u32::MAX));
        for vreg in vregs {
            let register = function.vreg(vreg);
            // The word being typed is itself a register, with nothing known about it.
            let Some((_, constraint)) = register.constraint else { continue };
            let fits = |wanted| register.class().is_some_and(|class| fits_whole_or_in_part(function, class, wanted));
            if self.items.len() < MAX_ITEMS && wanted.is_none_or(fits) {
                let ty = function.vreg(vreg).ty.map(|ty| format!("({ty})")).unwrap_or_default();
                self.offer(Kind::Register, function.vreg_name(vreg), format!("{}{ty}", &function.text[constraint]));
            }
        }
    }

    pub(super) fn physical_registers(&mut self, class: Option<ClassId>) {
        let isa = self.function.isa;
        let mut regs: Vec<_> = class.map_or_else(|| isa.regs().collect(), |class| isa.class_members(class).collect());
        regs.sort_by_key(|&reg| (isa.reg_name(reg).len(), isa.reg_name(reg)));
        for reg in regs {
            self.offer(Kind::Register, format!("${}", isa.reg_name(reg)), "");
        }
    }

    pub(super) fn classes(&mut self, wanted: Option<ClassId>) {
        let (function, isa) = (self.function, self.function.isa);
        let fits = |&class: &ClassId| wanted.is_none_or(|wanted| isa.is_subclass(class, wanted));
        let mut classes: Vec<_> = isa.classes().filter(|&class| isa.class_is_allocatable(class)).filter(fits).collect();
        classes.sort_by_key(|&class| (Some(class) != wanted, isa.class_name(class).len(), isa.class_name(class)));
        if wanted.is_none() {
            self.offer(Kind::Class, "_", "no bank");
            for bank in isa.banks() {
                self.offer(Kind::Class, isa.bank_mir_name(bank), "bank");
            }
        }
        for class in classes {
            self.offer(
                Kind::Class,
                isa.class_mir_name(class),
                format!("{} bits", function.subtarget.class_bits(class)),
            );
        }
    }

    pub(super) fn parts_of(&mut self, vreg: VReg, wanted: Option<ClassId>) {
        let (function, isa) = (self.function, self.function.isa);
        let class = function.vreg(vreg).class();
        let fits = |&part: &_| class.is_none_or(|class| part_fits(function, class, part, wanted));
        let mut parts: Vec<_> = isa.subregs().filter(fits).collect();
        parts.sort_by_key(|&part| (isa.subreg_name(part).len(), isa.subreg_name(part)));
        for part in parts {
            let bits = isa.subreg_bits(part).map(|bits| format!("{bits} bits"));
            self.offer(Kind::Subregister, isa.subreg_name(part), bits.unwrap_or_default());
        }
    }

    pub(super) fn subregister_indices(&mut self) {
        let isa = self.function.isa;
        if self.typed.starts_with("%s") {
            let mut names: Vec<_> = isa.subregs().map(|part| isa.subreg_name(part)).collect();
            names.sort_by_key(|name| (name.len(), *name));
            for name in names {
                self.offer(Kind::Subregister, format!("%subreg.{name}"), "");
            }
        }
    }

    pub(super) fn blocks(&mut self) {
        let function = self.function;
        for block in function.blocks().filter(|block| block.syntax().number.is_some()) {
            self.offer(Kind::Block, block.name(), &function.text[block.syntax().name]);
        }
    }

    pub(super) fn objects(&mut self) {
        for (_, declaration) in mentions::declarations(self.function) {
            if let Entity::Numbered(family, number) = declaration.entity
                && family != Family::Register
            {
                self.offer(Kind::Object, format!("{}{number}", family.prefix()), "");
            }
        }
    }
}

fn fits_whole_or_in_part(function: &Function, class: ClassId, wanted: ClassId) -> bool {
    let isa = function.isa;
    isa.is_subclass(class, wanted) || isa.subregs().any(|part| part_fits(function, class, part, Some(wanted)))
}

/// Whether every register of `class` has `part`, and it is in `wanted`.
fn part_fits(function: &Function, class: ClassId, part: isa::SubRegIdx, wanted: Option<ClassId>) -> bool {
    match wanted {
        Some(wanted) => function.isa.matching_super_class(class, wanted, part) == Some(class),
        None => function.isa.subclass_with_subreg(class, part) == Some(class),
    }
}
