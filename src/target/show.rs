//! `mirverify target show`.

use isa::{ClassId, Constraint, Description, Opcode, Reg, Slot, SlotKind, Subtarget, Triple};
use verifier::Options;

use crate::terminal::table;

/// A list that is wider than this is cut short.
const LIST_WIDTH: usize = 160;

/// Everything of this name, in each target that the options allow.
pub fn find(name: &str, options: &Options) -> anyhow::Result<String> {
    let subtargets = subtargets(options)?;
    let lower_case = name.trim_start_matches('$').to_ascii_lowercase();
    let mut entries = Vec::new();
    let mut has_shown_standard = false;
    for subtarget in &subtargets {
        let description = subtarget.description();
        let is_new = |opcode: &Opcode| !opcode.is_standard() || !std::mem::replace(&mut has_shown_standard, true);
        entries.extend(description.opcode_named(name).filter(is_new).map(|found| opcode(found, subtarget)));
        entries.extend(description.reg_named(&lower_case).map(|found| register(found, subtarget)));
        entries.extend(description.class_named(&lower_case).map(|found| class(found, subtarget)));
    }
    if entries.is_empty() {
        let names = subtargets.iter().map(Subtarget::description).flat_map(|description| {
            let registers = description.regs().map(|reg| description.reg_name(reg));
            let classes = description.classes().map(|class| description.class_mir_name(class));
            description.opcodes().map(Opcode::name).chain(registers).chain(classes)
        });
        // An opcode's name often lacks only the suffix of its encoding.
        let is_completion = |known: &&str| known.strip_prefix(name).is_some_and(|rest| rest.starts_with('_'));
        let completion = names.clone().filter(is_completion).min_by_key(|known| (known.len(), *known));
        let hint = completion
            .or_else(|| isa::spelling::nearest(name.trim_start_matches('$'), names))
            .map(|near| format!("; did you mean `{near}`?"));
        anyhow::bail!("there is no opcode, register or class `{name}`{}", hint.unwrap_or_default());
    }
    Ok(entries.join("\n"))
}

fn subtargets(options: &Options) -> anyhow::Result<Vec<Subtarget>> {
    let Options { flags, catalog, release, .. } = options;
    let chosen = flags.triple.as_deref().map(Triple::parse).or(flags.arch.as_deref().map(Triple::from_march));
    let triples = match &chosen {
        Some(triple) => {
            options.check_description(triple)?;
            vec![triple.clone()]
        }
        None => catalog.iter().map(|description| Triple::parse(description.default_triple())).collect(),
    };
    let [cpu, features] = [&flags.cpu, &flags.features].map(|flag| flag.as_deref().unwrap_or_default());
    let mut subtargets: Vec<Subtarget> = Vec::new();
    for triple in &triples {
        let description = catalog.nearest(triple, release.number());
        let description = description.ok_or_else(|| anyhow::anyhow!("there is no description of `{triple}`"))?;
        let is_new = subtargets.iter().all(|other| other.description() != description);
        if is_new && (cpu.is_empty() || description.knows_cpu(cpu)) {
            subtargets.push(Subtarget::new(description, triple, cpu, features));
        }
    }
    anyhow::ensure!(!subtargets.is_empty(), "--mcpu: there is no CPU `{cpu}`");
    Ok(subtargets)
}

fn opcode(opcode: Opcode, subtarget: &Subtarget) -> String {
    let description = subtarget.description();
    let registers = |regs: &mut dyn Iterator<Item = Reg>| list(regs.map(|reg| dollar(description, reg)));
    let flags = opcode.flags().iter_names().map(|(name, _)| name.to_ascii_lowercase().replace('_', "-"));
    let supported = subtarget.supports(opcode).map(|is_supported| if is_supported { "yes" } else { "no" });
    let facts = [
        ("implicit defs", registers(&mut opcode.implicit_defs())),
        ("implicit uses", registers(&mut opcode.implicit_uses())),
        ("properties", list(flags)),
        (&format!("on {}", subtarget.cpu()), supported.unwrap_or_default().to_owned()),
    ];
    let operand = |(index, slot): (usize, Slot)| {
        let role = if index < opcode.def_count() { "def" } else { "use" };
        let early_clobber = slot.is_early_clobber().then(|| "early-clobber".to_owned());
        let constraints = slot.tied_to().map(|other| format!("tied to {other}")).into_iter().chain(early_clobber);
        let name = slot.name().unwrap_or_default().to_owned();
        let accepted = opcode.constraints().nth(index).map_or_else(|| accepted(slot, subtarget), Constraint::to_string);
        [format!("  {index}"), role.to_owned(), name, accepted, list(constraints)]
    };
    let operands: Vec<_> = opcode.slots().enumerate().map(operand).collect();
    let target = if opcode.is_standard() { "every target" } else { description.name() };
    heading(opcode.name(), "opcode", target, description) + &table(&operands) + &fact_table(&facts)
}

fn accepted(slot: Slot, subtarget: &Subtarget) -> String {
    match (subtarget.slot_class(slot), slot.kind()) {
        (Some(class), _) => subtarget.description().class_name(class).to_owned(),
        (None, SlotKind::GenericType(index)) => format!("register of type {index}"),
        (None, SlotKind::Immediate | SlotKind::GenericImmediate) => "immediate".to_owned(),
        (None, SlotKind::Register) => "register".to_owned(),
        (None, SlotKind::Memory) => "part of an address".to_owned(),
        (None, SlotKind::PcRel) => "branch target".to_owned(),
        (None, SlotKind::Unknown | SlotKind::Target(_)) => "unconstrained".to_owned(),
    }
}

fn register(reg: Reg, subtarget: &Subtarget) -> String {
    let description = subtarget.description();
    let classes = description.classes().filter(|&class| description.class_contains(class, reg));
    let part = |(index, part)| format!("{} = {}", description.subreg_name(index), dollar(description, part));
    let bits = description.minimal_class(reg).map(|class| subtarget.class_bits(class).to_string());
    let facts = [
        ("bits", bits.unwrap_or_default()),
        ("encoding", format!("{:#x}", description.encoding(reg))),
        ("classes", class_list(description, classes)),
        ("parts", list(description.sub_regs(reg).map(part))),
        ("reserved", if subtarget.reserved_by_default(reg) { "yes" } else { "not by default" }.to_owned()),
    ];
    heading(&dollar(description, reg), "register", description.name(), description) + &fact_table(&facts)
}

fn class(class: ClassId, subtarget: &Subtarget) -> String {
    let description = subtarget.description();
    let others = || description.classes().filter(|&other| other != class);
    let facts = [
        ("in MIR", description.class_mir_name(class).to_owned()),
        ("number", class.index().to_string()),
        ("bits", subtarget.class_bits(class).to_string()),
        ("allocatable", if description.class_is_allocatable(class) { "yes" } else { "no" }.to_owned()),
        ("members", list(description.class_members(class).map(|reg| dollar(description, reg)))),
        ("subclasses", class_list(description, others().filter(|&other| description.is_subclass(other, class)))),
        ("superclasses", class_list(description, others().filter(|&other| description.is_subclass(class, other)))),
    ];
    heading(description.class_name(class), "register class", description.name(), description) + &fact_table(&facts)
}

fn heading(name: &str, kind: &str, target: &str, description: &Description) -> String {
    match description.origin() {
        isa::Origin::Handwritten => format!("{name}: {kind} of {target}\n"),
        _ => format!("{name}: {kind} of {target} in LLVM {}\n", description.release()),
    }
}

fn fact_table(facts: &[(&str, String)]) -> String {
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    table(&known.map(|(label, value)| [format!("  {label}:"), value.clone()]).collect::<Vec<_>>())
}

fn dollar(description: &Description, reg: Reg) -> String {
    format!("${}", description.reg_name(reg))
}

/// Short names come first, as the long ones are of classes that TableGen derived.
fn class_list(description: &Description, classes: impl Iterator<Item = ClassId>) -> String {
    let mut names: Vec<&str> = classes.map(|class| description.class_name(class)).collect();
    names.sort_by_key(|name| name.len());
    list(names.into_iter().map(str::to_owned))
}

fn list(mut items: impl Iterator<Item = String>) -> String {
    let mut listed = items.next().unwrap_or_default();
    while listed.len() < LIST_WIDTH {
        let Some(item) = items.next() else { break };
        listed.extend([", ", &item]);
    }
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
