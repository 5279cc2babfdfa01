use crate::ide::fixture::Fixture;

fn markdown(fixture: &Fixture) -> String {
    fixture.hover().map(|hover| hover.markdown).unwrap_or_default()
}

#[track_caller]
fn check(short: &str, expected: &[&str]) {
    assert_eq!(markdown(&Fixture::new(short)), expected.join("\n\n"));
}

/// Each row is a CPU, a line, and what its immediate means.
#[track_caller]
fn check_meanings(rows: &[(&str, &str, &str)]) {
    for (cpu, line, meaning) in rows {
        let shown = markdown(&Fixture::on("amdgcn", cpu, line));
        assert!(shown.ends_with(&format!(": `{meaning}`")), "{line} on {cpu}: {shown}");
    }
}

#[test]
fn an_opcode_shows_its_slots_and_implicit_registers() {
    check(
        "$vgpr0 = GLOBAL_LOAD¦_DWORD",
        &[
            "`vdst = GLOBAL_LOAD_DWORD vaddr, offset, cpol, implicit $exec`",
            "- `vdst`: a VGPR_32 register (1 VGPR)\n- `vaddr`: a VReg_64 register (2 VGPRs)\n\
             - `offset`: an immediate\n- `cpol`: an immediate",
            "may load",
        ],
    );
    assert!(markdown(&Fixture::new("S_WAIT_LOAD¦CNT 0")).contains("not on this CPU"));
    assert!(markdown(&Fixture::on("x86_64", "", "$eax = ADD3¦2rr")).contains("`op1`: a GR32 register, tied to op0"));
}

#[test]
fn a_register_shows_its_definition_and_liveness() {
    check(
        "%0:vreg_64 = IMPLICIT_DEF\n$vgpr0 = COPY %¦0.sub1",
        &[
            "**op1** takes any operand",
            "`%0`: VReg_64 · 64 bits",
            "`sub1` is bits 32 to 63.",
            "Defined on line 4:\n\n    %0:vreg_64 = IMPLICIT_DEF",
            "Not live after this instruction.",
        ],
    );
    check(
        "liveins: $vgpr5\nS_NOP 0, implicit $vg¦pr5\nS_NOP 0, implicit $vgpr5",
        &["`$vgpr5`: VGPR_32 · 32 bits · encoding 5", "Listed as live into `%bb.0`.", "Live after this instruction."],
    );
    for (cpu, register, encoding) in [
        ("gfx1030", "m0", 124),
        ("gfx1100", "m0", 125),
        ("gfx803", "ttmp2", 114),
        ("gfx1030", "ttmp2", 110),
        ("gfx900", "vcc_hi", 107),
    ] {
        let shown = markdown(&Fixture::on("amdgcn", cpu, &format!("liveins: $¦{register}")));
        assert!(shown.ends_with(&format!("encoding {encoding}")), "{shown}");
    }
}

#[test]
fn a_block_shows_its_edges_and_computed_live_ins() {
    check(
        "bb.0:\n  S_NOP 0\nbb.¦1:\n  liveins: $sgpr9\n  S_NOP 0, implicit $vgpr1\n  S_BRANCH %bb.1",
        &[
            "`%bb.1`",
            "- Predecessors: `%bb.0`, `%bb.1`\n- Successors: `%bb.1`\n- Live-in, as computed: `$vgpr1`\n\
             - Peak pressure: `1 VGPR`",
        ],
    );
}

#[test]
fn a_header_key_shows_its_meaning_and_default() {
    check(
        "machineFunctionInfo:\n  psInput¦Addr: 2050\n\nS_NOP 0",
        &[
            "**psInputAddr**",
            "The pixel shader inputs that have VGPRs, one bit each.",
            "Default: `0`",
            "2050 (0x802): `PERSP_CENTER, POS_W_FLOAT`",
        ],
    );
    assert!(markdown(&Fixture::new("machineFunctionInfo:\n  mode: { ie¦ee: true }\n\nS_NOP 0")).ends_with("`true`"));
    check("stack:\n  - { id: ¦2, size: 8 }\n\nS_NOP 0", &["`%stack.2`: stack object · 8 bytes · offset 0"]);
    check("S_NOP 0 ; a com¦ment", &[]);
}

#[test]
fn a_described_target_names_its_own_values() {
    let shown = markdown(&Fixture::hsail("$s1 = LD_U32 $noreg, $d0, 0, 3, ¦1, 3, 1, 0"));
    assert!(shown.starts_with("**segment** takes") && shown.ends_with("1: `global`"), "{shown}");
    assert!(!markdown(&Fixture::hsail("$s¦1 = LD_U32")).contains("encoding"));
}

#[test]
fn wait_counts_follow_the_generation() {
    check_meanings(&[
        ("gfx803", "S_WAITCNT ¦127", "lgkmcnt(0)"),
        ("gfx900", "S_WAITCNT ¦127", "vmcnt(15) lgkmcnt(0)"),
        ("gfx900", "S_WAITCNT ¦20337", "vmcnt(17)"),
        ("gfx1030", "S_WAITCNT ¦3952", "vmcnt(0) lgkmcnt(15)"),
        ("gfx1100", "S_WAITCNT_soft ¦1015", "vmcnt(0)"),
        ("gfx1100", "S_WAITCNT ¦-1", "no wait"),
        ("gfx1200", "S_WAIT_LOADCNT_DSCNT ¦258", "loadcnt(1) dscnt(2)"),
        ("gfx1200", "S_WAITCNT_DEPCTR ¦65411", "vm_vsrc(0)"),
        ("gfx1100", "S_DELAY_ALU ¦1465", "instid0(SALU_CYCLE_1) | instskip(SKIP_2) | instid1(SALU_CYCLE_3)"),
    ]);
}

#[test]
fn cache_policies_follow_the_generation() {
    check_meanings(&[
        ("gfx90a", "%0 = GLOBAL_LOAD_DWORD %1, 0, ¦19", "glc, slc, scc"),
        ("gfx942", "%0 = GLOBAL_LOAD_DWORD %1, 0, ¦19", "sc0, nt, sc1"),
        ("gfx942", "%0 = S_LOAD_DWORD_IMM %1, 0, ¦1", "glc"),
        ("gfx1030", "%0 = GLOBAL_LOAD_DWORD %1, 0, ¦20", "dlc, unknown bits 0x10"),
        ("gfx1200", "%0 = GLOBAL_LOAD_DWORD %1, 0, ¦27", "th:TH_LOAD_BYPASS scope:SCOPE_SYS"),
        ("gfx1200", "GLOBAL_STORE_DWORD %0, %1, 0, ¦11", "th:TH_STORE_WB scope:SCOPE_SE"),
        ("gfx1250", "%0 = GLOBAL_ATOMIC_ADD_RTN %1, %2, 0, ¦49", "th:TH_ATOMIC_RETURN scope:SCOPE_DEV nv"),
    ]);
}

#[test]
fn masks_modifiers_and_lane_controls() {
    check_meanings(&[
        ("gfx900", "%0 = IMAGE_LOAD_V3_V1 %1, %2, ¦11", "3 channels: R, G, A"),
        ("gfx900", "%0 = V_ADD_F32_e64 ¦3, %1", "neg, abs"),
        ("gfx900", "%0 = V_ADD_U32_sdwa ¦16, %1", "sext"),
        ("gfx900", "%0 = V_PK_ADD_F16 ¦10, %1", "neg_hi, op_sel_hi"),
        ("gfx900", "%0 = V_MOV_B32_dpp %0, %1, ¦27", "quad_perm:[3,2,1,0]"),
        ("gfx900", "%0 = V_MOV_B32_dpp %0, %1, ¦275", "row_shr:3"),
        ("gfx90a", "%0 = V_MOV_B32_dpp %0, %1, ¦337", "row_newbcast:1"),
        ("gfx1030", "%0 = V_MOV_B32_dpp %0, %1, ¦337", "row_share:1"),
        ("gfx1030", "%0 = V_MOV_B32_dpp %0, %1, ¦308", "wave_rol:1, which this CPU lacks"),
        ("gfx1200", "%0 = S_GETREG_B32 ¦4225", "hwreg(1, 2, 3)"),
    ]);
}

#[test]
fn constants_are_read_as_their_slot_reads_them() {
    check_meanings(&[
        ("gfx900", "%0 = V_ADD_F32_e32 ¦1065353216, %1", "1.0, an inline constant"),
        ("gfx900", "%0 = V_ADD_F16_e32 ¦49408, %1", "-2.5, a literal"),
        ("gfx900", "%0 = V_CEIL_F64_e32 ¦4602678819172646912", "0.5, an inline constant"),
        ("gfx700", "%0 = V_ADD_F32_e32 ¦1042479491, %1", "0.15915494, a literal"),
        ("gfx900", "%0 = V_MOV_B32_e32 ¦-1073741824", "-2.0 as a float, an inline constant"),
        ("gfx900", "%0 = S_MOV_B32 ¦65", "a literal"),
    ]);
}

#[test]
fn inline_asm_words() {
    let class = isa::Catalog::default().nearest(&isa::Triple::parse("amdgcn"), isa::NEWEST_BUNDLED).unwrap();
    let output = (class.class_named("vgpr_32").unwrap().index() + 1) << 16 | 10;
    check_meanings(&[
        ("gfx900", "INLINEASM &\"\", ¦9", "sideeffect, mayload"),
        ("gfx900", &format!("INLINEASM &\"\", 0, ¦{output}, def %0"), "output group of 1 operand, class VGPR_32"),
        ("gfx900", "INLINEASM &\"\", 0, 13, 13, ¦2147483657, %0", "input group of 1 operand, tied to $0"),
        ("gfx900", "INLINEASM &\"\", 0, ¦262158, %0", "memory group of 1 operand, constraint m"),
    ]);
    check("INLINEASM &\"\", 0, 13, ¦13", &["13 (0xd)"]);
}

#[test]
fn packed_accumulation_has_its_own_inline_constants() {
    let line = |value: u32| format!("$vgpr0 = V_PK_FMAC_F16_e32 ¦{value}, $vgpr1, $vgpr0");
    for (cpu, inline, literal) in [("gfx1030", 0x3c00, 0x3c00_3c00), ("gfx1200", 0x3c00_3c00, 0x3c00)] {
        assert!(markdown(&Fixture::on("amdgcn", cpu, &line(inline))).contains("an inline constant"), "{cpu}");
        assert!(markdown(&Fixture::on("amdgcn", cpu, &line(literal))).contains("a literal"), "{cpu}");
    }
}

#[test]
fn a_cascading_atomic_may_return() {
    let shown = |policy| {
        let line = format!("$vgpr0 = GLOBAL_ATOMIC_ADD_RTN $vgpr2_vgpr3, $vgpr1, 0, ¦{policy}");
        markdown(&Fixture::on("amdgcn", "gfx1200", &line))
    };
    assert_eq!([4, 5, 7].map(|policy| shown(policy).contains("RETURN")), [false, true, true]);
}

#[test]
fn a_wait_and_its_loads_name_each_other() {
    let [first, second] = [0, 1].map(|to| format!("$vgpr{to} = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec"));
    let code = format!("{first}\n{second}\nS_WAITCNT 3953\nS_WAITCNT 3952\nS_WAITCNT 0\n{first}");
    let at = |text: &str| markdown(&Fixture::new(&code.replacen(text, &format!("{text}¦"), 1)));
    for (cursor, ending) in [
        ("S_WAIT", format!("Waits for:\n\n    line 4: {first}")),
        ("S_WAITCNT 3953\nS_WAITCNT 39", format!("Waits for:\n\n    line 5: {second}")),
        ("3952\nS_WAIT", "No work of this function is sure to end here.".to_owned()),
        ("$vgpr0 = GLOBAL", "Awaited at:\n\n    line 6: S_WAITCNT 3953".to_owned()),
        ("$vgpr1 = GLOBAL", "Awaited at:\n\n    line 7: S_WAITCNT 3952".to_owned()),
        ("S_WAITCNT 0\n$vgpr0 = GLOBAL", "No wait of this function is sure to cover it.".to_owned()),
    ] {
        assert!(at(cursor).ends_with(&ending), "at {cursor}: {}", at(cursor));
    }
}

#[test]
fn waits_and_loads_in_inline_asm_are_paired_too() {
    let load = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec";
    let code = format!("{load}\nINLINEASM &\"ds_read_b32 v4, v5\\0A\\09s_waitcnt vmcnt(0)\", 1\nS_WAITCNT 0");
    for (cursor, ending) in [
        ("GLOBAL", "Awaited at:\n\n    line 5: s_waitcnt vmcnt(0)".to_owned()),
        ("ds_read_b32 v4", "Awaited at:\n\n    line 6: S_WAITCNT 0".to_owned()),
        ("s_waitcnt vm", format!("Waits for:\n\n    line 4: {load}")),
        ("S_WAIT", "Waits for:\n\n    line 5: ds_read_b32 v4, v5".to_owned()),
    ] {
        let shown = markdown(&Fixture::new(&code.replacen(cursor, &format!("{cursor}¦"), 1)));
        assert!(shown.ends_with(&ending), "at {cursor}: {shown}");
    }
}

#[test]
fn what_is_spelled_out_shows_its_number_and_kind() {
    let shows = |short: &str, expected: &str| {
        let shown = markdown(&Fixture::new(short));
        assert!(shown.contains(expected), "{short}: {shown}");
    };
    shows("S_WAITCNT .Vm¦cnt_0", "3952 (0xf70)");
    shows("INLINEASM &\"\", attdialect, reg¦def:VGPR_32, def %0:vgpr_32", "output group of 1 operand, class VGPR_32");
    shows("%¦0:_(bf16) = G_IMPLICIT_DEF", "`bf16`");
}

#[test]
fn an_opcode_in_a_lowered_frame_shows_the_stack_pointer_and_the_saves() {
    let code = "$x2 = frame-setup ADDI $x2, -16\nframe-setup SD $x1, $x2, 8\n$x10 = AD¦DI $x0, 1";
    let shown = markdown(&Fixture::on("riscv64", "", &format!("frameInfo: {{ stackSize: 16 }}\n\n{code}")));
    assert!(shown.ends_with("- Stack pointer: -16\n- Saved: `$x1` at -8"), "{shown}");
    assert!(!markdown(&Fixture::on("riscv64", "", code)).contains("Stack pointer"));
}
