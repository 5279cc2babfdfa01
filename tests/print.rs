//! Parses generated functions, prints them and parses them again.

use std::fmt::Write;

use mir::yaml::{Kind, Node};
use model::release::ReleaseChoice;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use verifier::printer::Defaults;
use verifier::{File, Options, printer};

const RUN: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx1010 -run-pass=none %s\n";

/// None has its default value. `N` stands for a number.
const HEADER: &[&str] = &[
    "alignment: 16",
    "legalized: yes",
    "isSSA: false",
    "calleeSavedRegisters: []",
    "liveins: [{ reg: $vgpr3, virtual-reg: '%40' }]",
    "frameInfo: { stackSize: N, hasCalls: True, stackProtector: '%stack.6' }",
    "machineMetadataNodes: ['!3 = distinct !{!3, !\"it is, a scope\"}']",
    "debugValueSubstitutions:\n- { srcinst: N, srcop: 0, dstinst: 2, dstop: 0, subreg: 0 }",
];
const FUNCTION_INFO: &[&str] = &[
    "psInputAddr: N",
    "psInputEnable: N",
    "ldsSize: N",
    "isChainFunction: true",
    "returnsVoid: off",
    "stackPtrOffsetReg: $sgpr32",
    "wwmReservedRegs: [ \"$vgpr7\", '$vgpr8' ]",
    "argumentInfo: { workItemIDY: { mask: N, reg: '$vgpr0' }, queuePtr: { offset: N } }",
    "mode: { dx10-clamp: false }",
    "scavengeFI: '%stack.0'",
];
/// What the code below refers to.
const ENTITIES: &str = "\
failedISel: true
registers: [{ id: 40, class: vgpr_32, flags: [WWM_REG] }]
stack: [{ id: 6, size: 8, stack-id: sgpr-spill }, { id: 2, type: variable-sized }]
fixedStack: [{ id: 0, type: spill-slot, offset: -4 }, { id: 1, isImmutable: true }]
";

/// For the placeholders, see [`fill`].
const CODE: &[&str] = &[
    "{V} = V_MOV_B32_e32 {N}, implicit $exec",
    "dead {V} = nnan nsz V_MAC_F32_e32 {F} {V}, implicit $mode, {V}, {F} {V}, implicit $exec",
    "{V} = V_CNDMASK_B32_e32 -{N}, {F} $vgpr1, implicit $vcc, implicit $exec",
    "{W} = REG_SEQUENCE {F} {V}, 3, {V}, %subreg.sub1",
    "undef %wide.sub1:vreg_64 = COPY {F} _",
    "{G} = G_CONSTANT i32 {N}",
    "{G}, {G} = G_SDIVREM {G}, {G}",
    "{G} = G_FCONSTANT float 2.5",
    "{V} = SCRATCH_LOAD_DWORD_SADDR %stack.6, 0, 0, implicit $exec, implicit $flat_scr :: {M}, {M}",
    "$sgpr0 = S_MOV_B32 target-flags( amdgpu-abs32-lo ) &\"a name\"+{N}, debug-instr-number {N}",
    "INLINEASM &\"v_mov $0, $1 ; x\", 1 /* stale */, 10, def {V}, 2147483657, {V}(tied-def 3)",
    "BUNDLE implicit-def $sgpr1 {\n      $sgpr1 = S_MOV_B32 %fixed-stack.1\n      KILL internal $sgpr1\n    }",
    "S_DELAY_ALU .id0_VALU_DEP_2",
    "DBG_VALUE {V}, $noreg",
    "S_CBRANCH_EXECZ {B}, implicit $exec",
    "S_BRANCH {B}",
];
const MEMORY: &[&str] = &[
    "(load (s32))",
    "(invariant volatile load 4 from %stack.2 + 4, basealign 16, addrspace 5)",
    "(load store syncscope(\"agent\") acq_rel monotonic (p1) on unknown-address - 8, align 2)",
    "(store unknown-size into %fixed-stack.0, addrspace 0)",
];
const BLOCK_NUMBERS: [u32; 4] = [7, 0, 12, 3];

/// Replaces each placeholder of `template` by one of its choices.
fn fill(template: &str, dice: &[usize], blocks: usize) -> String {
    let mut rolls = dice.iter().cycle();
    let mut text = template.to_owned();
    for placeholder in ["{V}", "{W}", "{G}", "{F}", "{B}", "{M}", "{N}"] {
        while let (true, Some(&roll)) = (text.contains(placeholder), rolls.next()) {
            let choice = match placeholder {
                "{V}" => ["%40", "%9:vgpr_32", "%sum:vgpr_32", "renamable $vgpr2"][roll % 4].to_owned(),
                "{W}" => ["%wide:vreg_64", "%1:vreg_64"][roll % 2].to_owned(),
                "{G}" => ["%20:_(s32)", "%21:sgpr(s32)", "%22:sreg_32(s32)"][roll % 3].to_owned(),
                "{F}" => ["", "killed", "undef", "undef killed"][roll % 4].to_owned(),
                "{B}" => format!("%bb.{}", BLOCK_NUMBERS[roll % blocks]),
                "{M}" => MEMORY[roll % MEMORY.len()].to_owned(),
                _ => roll.to_string(),
            };
            text = text.replacen(placeholder, &choice, 1);
        }
    }
    text
}

fn keys(table: &'static [&'static str], indentation: &'static str) -> impl Strategy<Value = String> {
    (subsequence(table, 0..=table.len()).prop_shuffle(), 1..5000, any::<bool>()).prop_map(
        move |(keys, number, is_hex)| {
            let number = if is_hex { format!(": {number:#x}") } else { format!(": {number}") };
            keys.iter().map(|key| format!("{indentation}{}\n", key.replace(": N", &number))).collect()
        },
    )
}

fn block(position: usize, blocks: usize) -> impl Strategy<Value = String> {
    let line = |template: BoxedStrategy<&'static str>| {
        (template, vec(0..4096_usize, 6)).prop_map(move |(line, dice)| format!("    {}\n", fill(line, &dice, blocks)))
    };
    let attributes = select(&["", " (align 8)", " (call-frame-size 4, landing-pad, machine-block-address-taken)"][..]);
    let successors = select(&["successors:", "successors: {B}, {B}, {B}", "successors: {B}({N}),{B}(0x10)"][..]);
    let live_ins = select(&["liveins: $vgpr1", "liveins: $sgpr0_sgpr1:3 , $vgpr1"][..]);
    let lists = (option::of(line(successors.boxed())), option::of(line(live_ins.boxed())));
    (attributes, lists, vec(line(select(CODE).boxed()), 0..6)).prop_map(move |(attributes, lists, code)| {
        let lines: String = lists.0.into_iter().chain(lists.1).chain(code).collect();
        format!("  bb.{}{attributes}:\n{lines}", BLOCK_NUMBERS[position])
    })
}

fn function() -> impl Strategy<Value = String> {
    let blocks = (1..=BLOCK_NUMBERS.len()).prop_flat_map(|count| Vec::from_iter((0..count).map(|at| block(at, count))));
    let name = select(&["f", "'two words'", "\"it's\"", "'123'", "'null'", "é"][..]);
    (name, keys(HEADER, ""), keys(FUNCTION_INFO, "  "), blocks).prop_map(|(name, header, info, blocks)| {
        format!("{RUN}---\nname: {name}\n{header}{ENTITIES}machineFunctionInfo:\n{info}body: |\n{}", blocks.concat())
    })
}

/// Each scalar and empty list under `node`, with its path.
fn leaves(node: Node, path: &str, found: &mut Vec<String>) {
    let number = || node.integer().map(|number| number.to_string());
    let scalar = || number().or(node.boolean().map(|flag| flag.to_string())).or(node.string().map(String::from));
    if node.kind() != Kind::Empty && node.items().count() + node.entries().count() == 0 {
        found.push(format!("{path} = {:?}", scalar()));
    }
    for (index, item) in node.items().enumerate() {
        leaves(item, &format!("{path}[{index}]"), found);
    }
    for (key, value) in node.entries().filter(|(key, _)| key.raw() != Some("body")) {
        leaves(value, &format!("{path}.{}", key.raw().unwrap()), found);
    }
}

/// What the header says and what the model holds, described without the printer.
fn meaning(file: &File) -> (Vec<String>, String) {
    let syntax = mir::Function::parse(file.text, file.outline.functions[0]);
    let (function, faults) = file.analyse(&syntax, &file.targets[0]);
    assert!(
        faults.iter().all(|found| found.severity() == model::diagnostic::Severity::Note),
        "{faults:#?} in\n{}",
        file.text
    );
    let (mut header, mut code) = (Vec::new(), String::new());
    leaves(function.header, "", &mut header);
    header.sort();
    for vreg in function.vregs() {
        let register = function.vreg(vreg);
        writeln!(code, "{:?}", (function.vreg_name(vreg), register.class(), register.bank(), register.ty)).unwrap();
    }
    for block in function.blocks() {
        let (label, successors) = (block.syntax(), Vec::from_iter(block.successors().map(|next| next.id())));
        let weights = Vec::from_iter(block.written_successors().iter().map(|edge| edge.probability));
        let live_ins = Vec::from_iter(block.live_ins().iter().map(|live_in| (live_in.reg, live_in.lanes)));
        let heading = (label.number, label.flags, label.alignment, label.call_frame_size);
        writeln!(code, "{:?}", (heading, successors, weights, live_ins)).unwrap();
        for instr in block.instructions() {
            let operands = Vec::from_iter(instr.operands().iter().map(|o| (o.value, o.flags, o.subreg, o.tied_to())));
            let memory = instr
                .memory()
                .iter()
                .map(|m| (m.flags, m.ordering, function.memory_type(m), m.offset, m.alignment, m.address_space));
            let whole = (instr.name(), instr.syntax().flags, instr.is_in_bundle(), instr.syntax().annotations.len());
            writeln!(code, "{:?}", (whole, operands, Vec::from_iter(memory))).unwrap();
        }
    }
    (header, code)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0x6d69_7221), failure_persistence: None, ..Config::default() })]

    #[test]
    fn printing_changes_no_meaning(text in function(), release in 21..=24_u32) {
        let options = Options { release: ReleaseChoice::Exact(release), ..Options::default() };
        let as_llc_writes_it = |file: &File| printer::llc(file, "a.mir", Some(Defaults::Shown)).unwrap();
        let original = File::open(&text, &options).unwrap();
        let (header, code) = meaning(&original);

        for defaults in [Defaults::Shown, Defaults::Omitted] {
            let printed = printer::file(&original, defaults).unwrap();
            let again = File::open(&printed, &options).unwrap();
            let (header_again, code_again) = meaning(&again);
            prop_assert_eq!(&code_again, &code);
            match defaults {
                Defaults::Shown => prop_assert!(header.iter().all(|leaf| header_again.contains(leaf)), "{printed}"),
                Defaults::Omitted => prop_assert_eq!(&header_again, &header),
            }
            prop_assert_eq!(&printer::file(&again, defaults).unwrap(), &printed);
            prop_assert_eq!(as_llc_writes_it(&again), as_llc_writes_it(&original));
        }
    }
}
