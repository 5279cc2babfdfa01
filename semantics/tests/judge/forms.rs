//! Makes forms: an instruction with its operands, or a few of them, as the body of a function.

use isa::{ClassId, Description, Opcode, OpcodeFlags, Reg, SlotKind, Subtarget, Triple};

use crate::cpus::Cpu;
use crate::interpret::Binding;
use crate::state::{DATA, FLAGS, VECTORS};
use crate::table;

pub struct Form {
    /// The opcode that it was made for, or the first of a written form's that is not there only to move operands.
    pub name: String,
    /// `;` separates instructions. A branch goes to `%bb.2`.
    pub code: String,
    /// The registers that are compared afterwards.
    pub outputs: Vec<Binding>,
}

impl Form {
    pub fn is_generic(&self) -> bool {
        self.name.starts_with("G_")
    }
}

/// Some for each opcode that has a row and whose operands can be made up, then the written ones.
pub fn forms(cpu: &Cpu) -> Vec<Form> {
    let isa = cpu.target.isa();
    let subtarget = Subtarget::new(isa, &Triple::parse(cpu.target.triple), cpu.target.cpu, cpu.target.features);
    let mut forms = Vec::new();
    for opcode in isa.opcodes().filter(|&opcode| mirverify_semantics::family(isa, opcode).is_some()) {
        let leaves = OpcodeFlags::CALL | OpcodeFlags::RETURN | OpcodeFlags::INDIRECT_BRANCH;
        if opcode.is_standard() || opcode.name().starts_with("G_") || opcode.is(leaves) {
            continue;
        }
        let immediates = (cpu.immediates)(opcode.name());
        if immediates.is_empty() {
            continue;
        }
        let count = immediates.len().max(3);
        for number in 0..=count {
            let variant =
                Variant { number, immediates: &immediates[number % immediates.len()], repeats: number == count };
            forms.extend(form(cpu, &subtarget, opcode, &variant));
        }
    }
    for (_, case) in table::cases(cpu.written) {
        let (name, code) = case.split_once(": ").unwrap();
        forms.push(Form { name: name.to_owned(), code: code.to_owned(), outputs: cpu.bindings() });
    }
    for (_, case) in table::cases(cpu.generic) {
        let last = case.rsplit("G_").next().unwrap().split([' ', ';']).next().unwrap();
        // What llc selects may use the flags.
        let outputs = cpu.bindings().into_iter().filter(|&(_, word)| word != FLAGS).collect();
        forms.push(Form { name: format!("G_{last}"), code: (cpu.bind_generic)(&case), outputs });
    }
    forms
}

struct Variant<'v> {
    number: usize,
    immediates: &'v [i64],
    /// All sources are one register, which some rows treat apart.
    repeats: bool,
}

/// `None` if an operand needs a register that a state does not have.
fn form(cpu: &Cpu, subtarget: &Subtarget, opcode: Opcode, variant: &Variant) -> Option<Form> {
    let (isa, results) = (subtarget.description(), opcode.def_count());
    let mut operands = vec![String::new(); opcode.slot_count()];
    if let Some((first, address)) = (cpu.address)(opcode, variant.number) {
        for (operand, part) in operands[first..].iter_mut().zip(address.split(", ")) {
            *operand = part.to_owned();
        }
    }
    let (mut immediates, mut sources) = (variant.immediates.iter(), 0);
    // A pseudo that becomes a branch and a phi works only on virtual registers, and only its result is kept.
    let (mut before, mut after, mut outputs) = (String::new(), String::new(), cpu.bindings());
    let is_virtual = opcode.is(OpcodeFlags::USES_CUSTOM_INSERTER) && results > 0;
    for (index, slot) in opcode.slots().enumerate().rev() {
        if let Some(class) = subtarget.slot_class(slot).filter(|_| operands[index].is_empty()) {
            sources += 1;
            let position = if variant.repeats && index >= results { 0 } else { variant.number + sources };
            let (reg, word) = register(cpu, isa, class, position)?;
            let (reg, class) = (isa.reg_name(reg), isa.class_mir_name(class));
            operands[index] = if is_virtual { format!("%{index}:{class}") } else { format!("${reg}") };
            if is_virtual && index < results {
                after += &format!("; ${reg} = COPY %{index}");
                outputs = vec![(reg.to_owned(), word)];
            } else if is_virtual {
                before += &format!("%{index}:{class} = COPY ${reg}; ");
            }
        }
        if let Some(result) = slot.tied_to() {
            operands[result] = operands[index].clone();
        }
    }
    for (operand, slot) in operands.iter_mut().zip(opcode.slots()).filter(|(operand, _)| operand.is_empty()) {
        *operand = match slot.kind() {
            SlotKind::PcRel => "%bb.2".to_owned(),
            _ => immediates.next().unwrap_or_else(|| panic!("{} needs an immediate", opcode.name())).to_string(),
        };
    }
    operands.extend(opcode.implicit_defs().map(|reg| format!("implicit-def ${}", isa.reg_name(reg))));
    operands.extend(opcode.implicit_uses().map(|reg| format!("implicit ${}", isa.reg_name(reg))));
    let assigned = if results == 0 { String::new() } else { format!("{} = ", operands[..results].join(", ")) };
    let code = format!("{before}{assigned}{} {}{after}", opcode.name(), operands[results..].join(", "));
    Some(Form { name: opcode.name().to_owned(), code, outputs })
}

/// A member of a class that is the low part of one of a state's registers, and the word of that.
fn register(cpu: &Cpu, isa: &Description, class: ClassId, position: usize) -> Option<(Reg, usize)> {
    let positions = (position..position + DATA.len()).map(|position| position % DATA.len());
    let mut wholes = positions.flat_map(|at| [(cpu.general[at], at), (cpu.vectors[at], VECTORS.start + 4 * at)]);
    wholes.find_map(|(name, word)| {
        let whole = isa.reg_named(name).unwrap();
        let parts = isa.sub_regs(whole).filter(|&(index, _)| isa.subreg_offset(index) == Some(0)).map(|(_, part)| part);
        Some((parts.chain([whole]).find(|&reg| isa.class_contains(class, reg))?, word))
    })
}

/// The MIR of a function `f{number}` that runs a form, and returns its outputs.
pub fn function(cpu: &Cpu, number: usize, form: &Form) -> String {
    let names = |bindings: &[Binding]| Vec::from_iter(bindings.iter().map(|(name, _)| format!("${name}")));
    let live = format!("liveins: {}", names(&cpu.bindings()).join(", "));
    let mut body = format!("bb.0:; {live}; {}", form.code);
    // llc allows registers to live across blocks only in a function that will get no phis.
    let branches = form.code.contains("%bb.2");
    if branches {
        body += &format!("; bb.1:; {live}; {}; bb.2:; {live}", cpu.if_not_taken);
    }
    body += &format!("; {} implicit {}", cpu.ret, names(&form.outputs).join(", implicit "));
    let body = body.replace("; ", "\n  ");
    format!("---\nname: f{number}\ntracksRegLiveness: true\nnoPhis: {branches}\nbody: |\n  {body}\n...\n")
}
