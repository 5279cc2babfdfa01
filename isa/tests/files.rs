//! Packing a small target, and loading it whole and damaged.

use std::hint::black_box;

use mirverify_isa::facts::{self, Facts};
use mirverify_isa::*;

/// Two 32-bit registers that make a pair. `LOAD` takes its address in the pair on `toy64`, or with `+wide`.
fn toy() -> Facts {
    let mode = serde_json::json!({ "class_bits": [32, 64], "legal_superclasses": [0, 1], "bank_bits": [64] });
    serde_json::from_value(serde_json::json!({
        "name": "Toy",
        "release": 22,
        "call_frame_opcodes": [0, 0],
        "opcodes": [{
            "name": "LOAD",
            "def_count": 1,
            "slots": [{ "name": "result", "kind": 2, "classes": [0] }, { "kind": 2, "classes": [0, 1], "tied_to": 0 }],
            "implicit_uses": [1],
            "facts": { "latency": 3 },
        }],
        "registers": [
            { "name": "r0", "units": [[0, 1]], "minimal_class": 0 },
            { "name": "r1", "units": [[1, 1]], "minimal_class": 0 },
            { "name": "d0", "units": [[1, 2], [0, 1]], "sub_regs": [[2, 2], [1, 1]], "minimal_class": 1 },
        ],
        "subregs": [{ "name": "lo", "bits": 32, "lanes": 1 }, { "name": "hi", "bits": 32, "lanes": 2 }],
        "classes": [
            { "name": "Word", "members": [1, 2], "projections": [{ "subreg": 1, "super_classes": [1] }] },
            { "name": "Pair", "members": [3], "projections": [{ "subreg": 1, "part_class": 0 }] },
        ],
        "banks": [{ "name": "All", "classes": [0, 1] }],
        "masks": [{ "name": "saved", "preserved": [2] }],
        "features": [{ "name": "wide" }, { "name": "huge", "implies": [0] }],
        "cpus": [{ "name": "big", "features": [1] }],
        "variants": [{ "triple": "toy32" }, { "triple": "toy64", "mode": 1 }],
        "modes": [mode, mode],
        "samples": [{ "variant": 0, "features": [0], "mode": 1 }],
    }))
    .unwrap()
}

fn load(facts: &Facts) -> &'static Description {
    Description::from_bytes(facts.pack().unwrap()).unwrap()
}

#[test]
fn packed_facts_read_back() {
    assert_is_toy(load(&toy()));
}

/// Users keep such files, so this one is never remade.
#[test]
fn a_stored_file_of_format_1_opens() {
    assert_is_toy(Description::load("tests/stored/format-1.isa").unwrap());
}

fn assert_is_toy(toy: &'static Description) {
    let [r0, r1, d0] = ["r0", "r1", "d0"].map(|name| toy.reg_named(name).unwrap());
    assert_eq!(
        toy.sub_regs(d0).map(|(index, reg)| (toy.subreg_name(index), reg)).collect::<Vec<_>>(),
        [("lo", r0), ("hi", r1)]
    );
    assert_eq!(toy.units(d0).map(|(unit, lanes)| (unit.index(), lanes)).collect::<Vec<_>>(), [(0, 1), (1, 2)]);
    assert!(toy.overlap(d0, r1) && !toy.overlap(r0, r1));

    let opcode = toy.opcode_named("LOAD").unwrap();
    assert_eq!(opcode.fact(Key::new("latency")), Some(3));
    for (triple, cpu, features, expected) in [
        ("toy32", "", "", "Word"),
        ("toy64-any-linux", "", "", "Pair"),
        ("toy32", "big", "", "Pair"),
        ("toy32", "big", "-wide", "Word"),
        ("toy32", "", "-wide,+huge", "Pair"),
    ] {
        let class = Subtarget::new(toy, &Triple::parse(triple), cpu, features).slot_class(opcode.slot(1).unwrap());
        assert_eq!(toy.class_name(class.unwrap()), expected, "{triple} {cpu} {features}");
    }
}

/// LLVM 19 gives wave32 to a CPU that it does not know, so that feature seems to come from the triple.
#[test]
fn a_cpus_own_wave_size_beats_the_triples() {
    let mut facts = toy();
    facts.features =
        ["wavefrontsize32", "wavefrontsize64"].map(|name| facts::Feature { name: name.into(), implies: vec![] }).into();
    facts.cpus.push(facts::Cpu { name: "plain".into(), features: vec![] });
    facts.variants[0].triple_features = vec![0];
    let is_wave32 = |cpu| Subtarget::new(load(&facts), &Triple::parse("toy32"), cpu, "").has("wavefrontsize32");
    assert_eq!(["big", "plain"].map(is_wave32), [false, true]);
}

#[test]
fn handwritten_beats_imported_beats_bundled() {
    let mut facts = toy();
    facts.variants[0].triple = "riscv32".into();
    let imported = load(&facts);
    let handwritten = load(&Facts { handwritten: true, release: 5, ..facts });
    let (mut catalog, triple) = (Catalog::default(), Triple::parse("riscv32-unknown-elf"));
    let origins = |catalog: &Catalog| [21, 22].map(|release| catalog.find(&triple, release).unwrap().origin());

    catalog.add(imported);
    assert_eq!(origins(&catalog), [Origin::Bundled, Origin::Imported]);
    catalog.add(handwritten);
    catalog.add(imported);
    assert_eq!(origins(&catalog), [Origin::Handwritten; 2]);
    assert_eq!(catalog.releases(), [19, 20, 21, 22, 23, 24]);
}

#[test]
fn bad_facts_are_refused() {
    let refusal = |edit: fn(&mut Facts)| {
        let mut facts = toy();
        edit(&mut facts);
        facts.pack().unwrap_err()
    };
    assert!(matches!(refusal(|facts| facts.classes[0].members.push(4)), PackError::Inconsistent(_)));
    assert!(matches!(refusal(|facts| facts.variants.clear()), PackError::Inconsistent(_)));
    assert!(matches!(
        refusal(|facts| facts.features.resize(1000, facts::Feature::default())),
        PackError::TooMany { .. }
    ));
    let colliding = |facts: &mut Facts| facts.opcodes[0].facts.extend([("costarring".into(), 0), ("liquid".into(), 0)]);
    assert!(matches!(refusal(colliding), PackError::KeyCollision(..)));
}

#[test]
fn a_store_lists_and_loads_its_files() {
    let store = tempfile::tempdir().unwrap();
    assert_eq!(import::stored(&store.path().join("absent")).unwrap(), []);
    std::fs::write(store.path().join("Toy-22.isa"), toy().pack().unwrap()).unwrap();
    std::fs::write(store.path().join("notes.txt"), "not a description").unwrap();

    let [file] = &import::stored(store.path()).unwrap()[..] else { panic!("one description is stored") };
    assert_eq!((file.target.as_str(), file.release), ("Toy", 22));
    assert_eq!(Description::load(&file.path).unwrap(), load(&toy()));
    assert!(matches!(Description::load(store.path().join("notes.txt")), Err(LoadError::NotADescription)));
    assert!(matches!(Description::load(store.path()), Err(LoadError::NotADescription)));
    assert!(matches!(import::Llvm::open(store.path()), Err(import::ImportError::NoLlvmConfig { .. })));
}

fn catalog_of(store: &std::path::Path) -> Catalog {
    let mut catalog = Catalog::default();
    for file in import::stored(store).unwrap() {
        catalog.add_stored(file);
    }
    catalog
}

#[test]
fn a_damaged_file_matters_only_to_its_own_target() {
    let store = tempfile::tempdir().unwrap();
    let mut other = Facts { name: "Other".into(), ..toy() };
    for variant in &mut other.variants {
        variant.triple = "other".into();
    }
    let mut damaged = other.pack().unwrap();
    *damaged.last_mut().unwrap() ^= 1;
    let files = [("Other-22", damaged), ("Toy-22", toy().pack().unwrap()), ("X86-21", vec![]), ("Toy-21", vec![])];
    for (name, bytes) in files {
        std::fs::write(store.path().join(format!("{name}.isa")), bytes).unwrap();
    }
    let catalog = catalog_of(store.path());
    assert_is_toy(catalog.find(&Triple::parse("toy32"), 22).unwrap());
    assert!(catalog.faults().next().is_none(), "another target's file was loaded");

    assert!(catalog.in_use(22, |_| true).iter().any(|description| description.name() == "Toy"));
    assert!(catalog.iter().count() > 0 && catalog.faults().count() == 3);
    for (triple, release, needed) in [
        ("toy32", 22, None),
        ("toy32", 21, Some("Toy-21")),
        ("other", 22, Some("Other-22")),
        ("x86_64", 21, Some("X86-21")),
        ("x86_64", 22, None),
        ("amdgcn", 21, None),
        ("unknown", 22, Some("Other-22")),
    ] {
        let fault = catalog.fault_for(&Triple::parse(triple), release);
        assert_eq!(fault.map(|(path, _)| path.file_stem().unwrap().to_str().unwrap()), needed, "{triple} {release}");
    }
}

#[test]
fn a_store_trusts_its_checked_copy_until_either_file_changes() {
    for stored in [std::fs::read("tests/stored/format-1.isa").unwrap(), toy().pack().unwrap()] {
        let store = tempfile::tempdir().unwrap();
        let [file, copy] = ["Toy-22.isa", "checked/Toy-22.isa"].map(|name| store.path().join(name));
        let replace = |path: &std::path::Path, bytes: &[u8], seconds| {
            _ = std::fs::remove_file(path);
            std::fs::write(path, bytes).unwrap();
            let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            std::fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
        };
        let find = || catalog_of(store.path()).find(&Triple::parse("toy32"), 22);
        replace(&file, &stored, 1000);
        assert_is_toy(find().unwrap());
        assert_is_toy(find().unwrap());
        assert_eq!(find(), find());
        assert_eq!(std::fs::read(&file).unwrap(), stored);

        // A copy with other content shows whether the copy is used.
        let checked = std::fs::read(&copy).unwrap();
        let trailer = &checked[checked.windows(20).rposition(|header| *header == stored[..20]).unwrap()..];
        let marked = Facts { name: "Copy".into(), ..toy() }.pack().unwrap();
        replace(&copy, &[&marked, trailer].concat(), 1000);
        assert_eq!(find().unwrap().name(), "Copy");
        let [of_another_file, of_another_version] = [&trailer[1..], &trailer[..trailer.len() - 1]];
        for (trailer, seconds) in [(trailer, 2000), (of_another_file, 1000), (of_another_version, 1000)] {
            replace(&copy, &[&marked, trailer].concat(), seconds);
            assert_eq!(find().unwrap().name(), "Toy");
            assert_eq!(std::fs::read(&copy).unwrap(), checked);
        }
        replace(&file, &stored[..stored.len() - 1], 2000);
        assert_eq!(find(), None);
    }
}

#[test]
fn extreme_values_survive_packing() {
    let mut facts = toy();
    facts.registers.resize(40_000, facts::Register::default());
    facts.classes[0].members = vec![9, 7, 5, 5, 1, 40_000, 2, 39_999, 39_998, 3];
    let lists = [vec![("a", i64::MIN), ("b", 0)], vec![], vec![("b", i64::MAX)], vec![("a", -1), ("c", 0)]];
    let opcode = |list: &Vec<(&str, i64)>| facts::Opcode {
        name: "X".repeat(70_000 + list.len()),
        target_flags: u64::MAX,
        facts: list.iter().map(|&(name, value)| (name.into(), value)).collect(),
        ..facts::Opcode::default()
    };
    facts.opcodes = lists.iter().map(opcode).collect();

    let toy = load(&facts);
    let members = toy.class_members(ClassId::from_index(0)).map(|reg| reg.index() as u16);
    assert_eq!(members.collect::<Vec<_>>(), facts.classes[0].members);
    for (packed, given) in toy.opcodes().zip(&facts.opcodes) {
        assert!(packed.name() == given.name && packed.target_flags() == u64::MAX);
        for name in ["a", "b", "c", "d"] {
            assert_eq!(packed.fact(Key::new(name)), given.facts.get(name).copied());
        }
    }
    assert_eq!(toy.opcode_named(&facts.opcodes[3].name).map(Opcode::index), Some(0));
}

#[test]
fn damage_and_other_formats_are_refused() {
    let bytes = toy().pack().unwrap();
    for position in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[position] ^= 0x10;
        assert!(Description::check(&flipped).is_err() && Description::check(&bytes[..position]).is_err(), "{position}");
    }
    let in_format = |version: u32| Description::check(&[&bytes[..8], &version.to_le_bytes(), &bytes[12..]].concat());
    assert!(matches!(in_format(FORMAT_VERSION + 1), Err(LoadError::NewerFormat(_))));
    assert!(matches!(in_format(0), Err(LoadError::OlderFormat(_))));
}

#[test]
fn damage_under_a_good_checksum_is_refused_or_harmless() {
    damage_each_byte(toy().pack().unwrap());
    damage_each_byte(std::fs::read("tests/stored/format-1.isa").unwrap());
}

fn damage_each_byte(bytes: Vec<u8>) {
    let (mut refused, mut harmless) = (0, 0);
    for position in 0..bytes.len() {
        for change in [1, 2, 0xff] {
            let mut edited = bytes.clone();
            edited[position] = edited[position].wrapping_add(change);
            Description::reseal(&mut edited);
            match Description::from_bytes(edited) {
                Ok(description) => harmless += read_everything(description).min(1),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 0 && harmless > 0);
}

/// Follows every id that the description gives out, and counts them.
fn read_everything(target: &'static Description) -> usize {
    let subtarget = Subtarget::new(target, &Triple::parse(target.default_triple()), "big", "-huge");
    let mut regs: Vec<_> = target.regs().chain(target.reg_named("r0")).collect();
    let mut classes: Vec<_> = target.classes().collect();
    for opcode in target.opcodes() {
        regs.extend(opcode.implicit_uses().chain(opcode.implicit_defs()));
        for slot in opcode.slots() {
            classes.extend([slot.raw_class(), subtarget.slot_class(slot)].into_iter().flatten());
            black_box(slot.tied_to().map(|index| opcode.slot(index).unwrap().name()));
        }
        black_box((opcode.name(), subtarget.supports(opcode)));
    }
    for reg in target.regs() {
        assert!(target.units(reg).all(|(unit, _)| unit.index() < target.unit_count()));
        regs.extend(target.sub_regs(reg).map(|(index, part)| black_box((target.subreg_name(index), part)).1));
        classes.extend([target.minimal_class(reg), target.base_class(reg)].into_iter().flatten());
    }
    for class in target.classes() {
        regs.extend(target.class_members(class));
        classes.push(subtarget.largest_legal_superclass(class));
        for index in target.subregs() {
            classes
                .extend(target.subclass_with_subreg(class, index).into_iter().chain(target.subreg_class(class, index)));
            classes.extend(target.classes().filter_map(|other| target.matching_super_class(class, other, index)));
        }
    }
    black_box(target.banks().map(|bank| subtarget.bank_bits(bank)).max());
    black_box(regs.iter().map(|&reg| target.reg_name(reg)).max());
    black_box(classes.iter().map(|&class| (target.class_name(class), subtarget.class_bits(class))).max());
    regs.len() + classes.len()
}
