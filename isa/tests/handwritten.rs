//! Targets that are described in TOML.

use mirverify_isa::{Description, Mistake, OpcodeFlags, Origin, Subtarget, Triple};

const HSAIL: &str = include_str!("../examples/hsail.toml");

const PRELUDE: &str = r#"version = 1
name = "T"
triples.t.pointer-bits = 32
classes.gpr = { bits = 32, registers = "r{0..7}" }
values.space = { near = 0, far = 1 }
"#;

/// `text` follows the prelude, and has a `^` just before the place to blame.
#[track_caller]
fn refuses(text: &str, words: &str) {
    refuses_file(&format!("{PRELUDE}{text}"), words);
}

#[track_caller]
fn refuses_file(marked: &str, words: &str) {
    let before = marked.split_once('^').unwrap().0;
    let place = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let Mistake { line, column, message } = Description::check_toml(&marked.replace('^', "")).unwrap_err();
    assert!(message.contains(words), "{message}");
    assert_eq!((line, column), place, "{message}");
}

fn opcode(keys: &str) -> String {
    format!("[[opcodes]]\nname = \"OP\"\n{keys}")
}

#[test]
fn hsail_has_every_register_and_opcode() {
    let hsail = Description::from_toml(HSAIL).unwrap();
    assert_eq!((hsail.name(), hsail.origin()), ("HSAIL", Origin::Handwritten));
    let sizes: Vec<_> =
        hsail.classes().map(|class| (hsail.class_name(class), hsail.class_members(class).len())).collect();
    assert_eq!(sizes, [("gpr32", 128), ("gpr64", 64), ("cr", 8)]);

    let own = || hsail.opcodes().filter(|opcode| !opcode.is_standard());
    #[rustfmt::skip]
    let families = [
        ("LD_", 10), ("RARG_LD_", 10), ("ST_", 6), ("LDA_", 2), ("ADD_", 1), ("MUL_", 1), ("CMP_B1_", 7), ("FTOS_", 3),
        ("STOF_", 3), ("ACTIVELANEMASK_", 1), ("rd_img", 34), ("ld_img", 20), ("ARG_SCOPE_", 2), ("RET", 1),
    ];
    assert_eq!(families.map(|(start, _)| (start, own().filter(|op| op.name().starts_with(start)).count())), families);
    assert_eq!(own().count(), families.iter().map(|(_, count)| count).sum::<usize>());

    let read = hsail.opcode_named("rd_imgi_1da_s32").unwrap();
    let names: Vec<_> = read.slots().filter_map(|slot| slot.name()).collect();
    assert_eq!(names, ["dest0", "dest1", "dest2", "dest3", "image", "sampler", "x", "layer"]);
    assert_eq!(read.def_count(), 4);
    assert!(hsail.opcode_named("RET").unwrap().is(OpcodeFlags::TERMINATOR));
}

#[test]
fn each_triple_has_its_own_pointers() {
    let hsail = Description::from_toml(HSAIL).unwrap();
    let widths = |triple| {
        let subtarget = Subtarget::new(hsail, &Triple::parse(triple), "", "");
        (subtarget.described_triple(), [0, 1, 3, 4].map(|space| subtarget.pointer_bits(space)))
    };
    assert_eq!(widths("hsail-unknown-unknown"), ("hsail", [32; 4]));
    assert_eq!(widths("hsail64-pc-linux"), ("hsail64", [32, 64, 32, 64]));
}

#[test]
fn the_same_text_gives_the_same_description() {
    assert_eq!(Description::from_toml(HSAIL), Description::from_toml(HSAIL));
    Description::check_toml(&format!("\u{feff}{}", HSAIL.replace('\n', "\r\n"))).unwrap();
}

#[test]
fn mistakes_in_the_outline_are_placed() {
    refuses_file("^name = \"T\"", "the key `version` is missing");
    refuses_file("version = ^2\nnovel = true", "only version 1");
    refuses_file("version = 1\nname = ^4", "expected a string, but this is an integer");
    refuses("^reserve = \"r0\"", "unknown key `reserve`; did you mean `reserved`?");
    refuses("reserved = [\"r0\", \"^r8\"]", "unknown register `r8`");
    refuses("cpus = ^]", "");
    refuses("classes.^GPR = { bits = 32, registers = [] }", "taken");
    refuses("classes.wide = { bits = ^0, registers = [] }", "a width is from 1");
    refuses("classes.odd = { bits = 8, registers = \"^a b\" }", "is not a name");
    refuses("triples.^t-x = { pointer-bits = 32 }", "same architecture");
}

#[test]
fn mistakes_in_opcodes_are_placed() {
    refuses(&opcode("operands = [\"a: imm | ^gpt\"]"), "did you mean `gpr`?");
    refuses(&opcode("operands = [\"^a gpr\"]"), "expected `name: constraint`");
    refuses(&opcode("operands = [\"a: gpr\", \"^a: imm\"]"), "already has an operand `a`");
    refuses(&opcode("operands = [\"a: ^7..0\"]"), "runs upwards");
    refuses(&opcode("operands = [\"a: 0..^1x\"]"), "expected an integer");
    refuses(&opcode("operands = [\"a: {^U}\"]\nfor.T = \"gpr\""), "unknown `for` variable `U`");
    refuses(&opcode("operands = [\"a^{0..1: gpr\"]"), "not closed");
    refuses(&opcode("results = [\"^a: imm\"]"), "must be a register");
    refuses(&opcode("flags = [\"^load\"]"), "did you mean `loads`?");
    refuses(&opcode("flags = [\"^call-frame-setup\"]"), "one `call-frame-destroy`");
    refuses(&opcode("results = \"dest: gpr\"\noperands = \"a: gpr\"\ntied.a = \"^dst\""), "did you mean `dest`?");
    refuses(&format!("groups.pair = []\n{}", opcode("operands = \"@^piar\"")), "did you mean `pair`?");
    refuses(&format!("groups.loop = \"@^loop\"\n{}", opcode("operands = \"@loop\"")), "include itself");
    refuses("[[opcodes]]\nname = \"^COPY\"", "by LLVM for every target");
    refuses("[[opcodes]]\nname = \"^OP\"\nfor.T = [\"a\", \"b\"]", "defined twice");
}

#[test]
fn mistakes_in_constraints_are_placed() {
    let cases = |first: &str| format!("constraints.c = [{first}, {{ is = \"imm\" }}]\n");
    refuses("constraints.^gpr = \"imm\"", "already");
    refuses("constraints.c = ^[{ when.triple = \"t\", is = \"gpr\" }]", "no `when`");
    refuses("constraints.c = [{ is = \"gpr\" }, ^{ is = \"imm\" }]", "never reached");
    refuses(&cases("{ when.space = \"near | ^fat\", is = \"gpr\" }"), "did you mean `far`?");
    refuses(&cases("{ when.space = \"^gpr\", is = \"gpr\" }"), "only ask for an immediate");
    refuses(&cases("{ when.triple = \"^u\", is = \"gpr\" }"), "unknown triple `u`");
    let dependent = cases("{ when.space = \"far\", is = \"gpr\" }");
    refuses(&(dependent.clone() + &opcode("operands = [\"^a: c\", \"spaec: space\"]")), "did you mean `spaec`?");
    refuses(&(dependent.clone() + &opcode("operands = [\"^space: c\"]")), "has cases itself");
    refuses(&(dependent + &opcode("operands = [\"a: ^c | c\"]")), "only one of the terms");
}

#[test]
fn nothing_expands_past_the_limits() {
    refuses("classes.huge = { bits = 8, registers = \"x{^0..4000000000}\" }", "more than 1000000 items");
    refuses("classes.many = { bits = 8, registers = \"^x{0..20000}\" }", "at most 16384 registers");
    refuses("[[opcodes]]\nname = \"^A{0..999}_{0..999}_{0..999}\"", "more than 1000000 items");
    refuses("[[opcodes]]\nname = \"^A{0..50000}\"", "at most 50000 opcodes");
    refuses(&opcode("for = { A = \"{0..9999}\", ^B = \"{0..9999}\" }"), "more than 1000000 items");
    refuses(&opcode("operands = \"^a{0..64}: imm\""), "at most 64 operands");
    refuses(&opcode("operands = \"a: ^{0..2000}\""), "at most 1024");
    refuses_file(&format!("^{}", "#\n".repeat(1 << 20)), "at most 1 MiB");

    // Each level multiplies the work by 100, though it makes no operand.
    let level = |depth| format!("groups.g{depth} = [{}]\n", format!("\"@g{}\",", depth + 1).repeat(100));
    let groups: String = (0..6).map(level).collect();
    let text = format!("{PRELUDE}{groups}groups.g6 = []\n{}", opcode("operands = \"@g0\""));
    assert!(Description::check_toml(&text).unwrap_err().message.contains("more than 1000000 items"));
}

#[test]
fn no_damaged_line_causes_a_panic() {
    let lines: Vec<_> = HSAIL.lines().collect();
    let mut refused = 0;
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.contains('"')) {
        let middle = (line.find('"').unwrap() + line.rfind('"').unwrap()).div_ceil(2);
        let insertion = ["{", "é", "\\u00e9", "|", ":", "@", "..", "{,}"][index % 8];
        let damaged = [&line[..middle], insertion, &line[middle..]].concat();
        let text = [&lines[..index], &[&damaged], &lines[index + 1..]].concat().join("\n");
        if let Err(mistake) = Description::check_toml(&text) {
            assert!(mistake.line <= lines.len(), "{mistake}");
            refused += 1;
        }
    }
    assert!(refused > 50, "{refused}");
}
