//! AMDGPU assembly: files, disassembly and inline asm.

use crate::*;

const LOAD: &str = "global_load_dword v2, v[0:1], off";

/// One that holds `a.s`, whose code starts on line 3.
fn kernel(cpu: &str, lines: &[&str]) -> Project {
    let (project, code) = (Project::new(), lines.join("\n  "));
    project.write("a.s", format!(".amdgcn_target \"amdgcn-amd-amdhsa--{cpu}\"\nk:\n  {code}\n  s_endpgm\n"));
    project
}

#[track_caller]
fn findings(cpu: &str, lines: &[&str]) -> Vec<String> {
    kernel(cpu, lines).findings("a.s")
}

/// The message and the fix of the only finding.
#[track_caller]
fn advice(project: &Project, arguments: &str) -> String {
    let found = project.diagnostics(arguments);
    let [only] = &found[..] else { panic!("{found:#?}") };
    format!("{} | {}", only["message"].as_str().unwrap(), only["fixes"][0]["title"].as_str().unwrap_or("no fix"))
}

#[test]
fn findings_and_fixes_are_in_the_assemblers_words() {
    let project = kernel("gfx942", &[".set sum, 1", LOAD, "v_add_f32 v3, -|v[sum + 1]|, 1.0 // why"]);
    assert_eq!(project.findings("a.s"), ["5:19 missing-wait"]);
    assert_eq!(
        advice(&project, "a.s"),
        "`v2` is read while global_load_dword may still be writing it; wait for vmcnt(0) first \
         | Insert `s_waitcnt vmcnt(0)`"
    );
    let before = project.read("a.s");
    project.run("--fix a.s").exits(0);
    assert_eq!(project.read("a.s"), before);

    let project = kernel("gfx1201", &["v_mov_b32 v0, s0", "s_mov_b32 s0, 1", "v_mov_b32 v1, s0"]);
    assert!(advice(&project, "a.s").ends_with("| Insert `s_wait_alu depctr_sa_sdst(0)`"));
}

#[test]
fn modifiers_choose_the_opcode() {
    let atomic = |policy| format!("buffer_atomic_add v2, v0, s[0:3], 0 offen offset:4 * 4 {policy}");
    assert_eq!(findings("gfx90a", &[&atomic(""), "v_mov_b32 v3, v2"]), NOTHING);
    assert_eq!(findings("gfx90a", &[&atomic("glc"), "v_mov_b32 v3, v2"]), ["4:17 missing-wait"]);
    assert_eq!(findings("gfx900", &["v_mov_b32 v0, 0", "v_mov_b32 v1, v0 row_shr:1"]), ["4:17 hazard"]);
    assert_eq!(findings("gfx942", &["v_add_f16 v0, v1, v1 src0_sel:WORD_1", "v_mov_b32 v1, v0"]), NOTHING);
    assert_eq!(findings("gfx942", &["v_add_f16 v0, v1, v1 dst_sel:WORD_1", "v_mov_b32 v1, v0"]), ["4:17 hazard"]);
}

#[test]
fn registers_that_are_not_written_out_count() {
    let load = "global_load_b32 v2, v0, s[0:1]";
    let dual = "v_dual_fmac_f32 v2, v4, v5 :: v_dual_mov_b32 v3, v6";
    assert_eq!(findings("gfx1100", &[load, dual]), ["4:19 missing-wait"]);
    assert_eq!(findings("gfx1250", &[load, "s_set_vgpr_msb 1", "v_mov_b32 v3, v2 /*v258*/"]), NOTHING);
    assert_eq!(findings("gfx1250", &[load, "s_set_vgpr_msb 64", "v_mov_b32 v3, v2"]), ["5:17 missing-wait"]);
    let half = "global_load_d16_hi_b16 v2, v0, s[0:1]";
    assert_eq!(findings("gfx1201", &[half, "ds_store_b16 v0, v2"]), NOTHING);
    assert_eq!(findings("gfx1201", &[half, "ds_store_b16_d16_hi v0, v2"]), ["4:27 missing-wait"]);
}

#[test]
fn paths_follow_labels_long_jumps_and_distances() {
    assert_eq!(findings("gfx942", &["1: v_mov_b32 v3, v2", LOAD, "s_cbranch_scc1 1b"]), ["3:20 missing-wait"]);
    let jump = ["s_getpc_b64 s[0:1]", "here: s_add_u32 s0, s0, far - here", "s_setpc_b64 s[0:1]"];
    assert_eq!(findings("gfx942", &[&[LOAD], &jump[..], &["far: v_mov_b32 v3, v2"]].concat()), ["7:22 missing-wait"]);
    assert_eq!(findings("gfx942", &["s_setpc_b64 s[0:1]"]), ["3:3 skipped-check"]);

    let disassembly = "\na.o:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n0000000000000000 <k>:\n\
        \tv_mov_b32_e32 v3, v2 // 000000000000: 7E060302\n\
        \tglobal_load_dword v2, v[0:1], off // 000000000004: DC508000 027F0000\n\
        \ts_cbranch_scc1 65532 // 00000000000C: BF85FFFC <k>\n\ts_endpgm // 000000000010: BF810000\n";
    Project::new().pipe(disassembly, "--format=short --mcpu=gfx942 -").prints(":7:20: warning: `v2` is read");
    Project::new().pipe(disassembly, "-").exits(2).says("name its GPU with --mcpu");
}

#[test]
fn a_declared_function_waits_for_its_caller() {
    let code = ["s_endpgm", ".type f,@function", "f: v_mov_b32 v0, 0", "s_setpc_b64 s[30:31]", "g:"];
    assert_eq!(findings("gfx900", &code), ["5:6 missing-wait"]);
}

#[test]
fn what_cannot_be_read_is_noted_or_refused() {
    let project = kernel("gfx942", &[LOAD, "s_waitcnt vmcnt(later)", "v_mov_b32 v3, v2"]);
    assert_eq!(project.findings("a.s"), ["4:3 skipped-check"]);
    project.run("a.s").says("1 function was only partly checked");
    assert!(advice(&kernel("gfx900", &["s_wait_loadcnt 0"]), "a.s").contains("gfx900 has no `s_wait_loadcnt`"));

    kernel("gfx942", &[".rept 2"]).run("a.s").exits(2).says("llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942 FILE |");
    kernel("gfx942", &[".long 0xbf800000"]).run("a.s").exits(2).says("| llvm-objdump -d - |");
    Project::with(b"\x7fELF\x02\x01").run("a.mir").exits(2).says("llvm-objdump -d FILE");
    Project::new().pipe("\t.text\nf:\n\tmovq %rdi, %rax\n", "-").exits(2).says("assembly for X86");
}

#[test]
fn long_assembly_is_no_log() {
    let comment = format!("; {}", "x".repeat(1 << 20));
    assert_eq!(findings("gfx942", &[LOAD, &comment, "v_mov_b32 v3, v2"]), ["5:17 missing-wait"]);
}

#[test]
fn no_cut_or_changed_line_panics() {
    let line =
        "1: v_dual_fmac_f32 v[1+1], -|v4|, v5 :: v_dual_mov_b32 v3, hwreg(é, 1) /* \" */ op_sel:[0,1] ; mirverify: é";
    let cuts = line.char_indices().flat_map(|(at, _)| [&line[..at], &line[at..]]);
    let lines = Vec::from_iter(cuts.flat_map(|cut| [cut, "/**/"]));
    kernel("gfx1250", &lines).run("a.s").exits(0).says("only partly checked");
}

#[test]
fn a_full_counter_has_finished_its_oldest_work() {
    let code =
        |stores| [&["ds_read_b32 v2, v0"], &vec!["ds_write_b32 v0, v1"; stores][..], &["v_mov_b32 v3, v2"]].concat();
    assert_eq!(findings("gfx942", &code(14)), ["18:17 missing-wait"]);
    assert_eq!(findings("gfx942", &code(15)), NOTHING);
}

#[test]
fn each_unit_of_the_valu_completes_in_order() {
    let code = |later| {
        let mode = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
        let wait = "s_wait_alu depctr_va_vdst(1)";
        findings("gfx1201", &[mode, "v_exp_f32 v5, v6", "v_mov_b32 v0, 0", later, wait, "ds_store_b32 v0, v9"])
    };
    assert_eq!(code("v_mov_b32 v1, 0"), NOTHING);
    assert_eq!(code("v_exp_f32 v1, v6"), ["8:16 missing-wait"]);
    assert_eq!(code("v_exp_f32 v1, v0"), NOTHING);
}

#[test]
fn hazards_have_names_and_repeats_are_grouped() {
    let pair = ["v_exp_f32 v0, v1", "v_mov_b32 v2, v0"];
    let project = kernel("gfx942", &pair.repeat(3));
    assert!(advice(&project, "a.s").contains("`hazard-trans-result` occurs 2 more times"));
    assert_eq!(project.findings("--ignore=hazard-trans-result a.s"), NOTHING);
    assert_eq!(project.rules("--ignore=hazard-vccz a.s"), ["hazard"]);
    assert_eq!(project.rules("--select=hazard-trans-result a.s"), ["hazard"]);
    assert_eq!(project.findings("--select=hazard-vccz a.s"), NOTHING);
    let allowed = [pair[0], "v_mov_b32 v2, v0 // mirverify: allow(hazard-trans-result)", pair[0], pair[1]];
    assert_eq!(findings("gfx942", &allowed), ["6:17 hazard"]);
}

#[test]
fn cautions_are_off_until_they_are_named() {
    for (name, code) in [
        ("hazard-carry-in", ["v_add_co_u32 v0, vcc, v0, v2", "v_addc_co_u32 v1, vcc, v1, v3, vcc"]),
        ("hazard-m0-buffer-lds", ["s_mov_b32 m0, 0", "buffer_load_dword v0, s[0:3], 0 offen lds"]),
        ("missing-wait-lds-overwrite", ["ds_read_b32 v1, v0", "ds_read_b32 v1, v2"]),
    ] {
        let project = kernel("gfx942", &code);
        assert_eq!(project.findings("a.s"), NOTHING);
        assert_eq!(project.findings(&format!("--select=default,{name} a.s")).len(), 1, "{name}");
    }
}

#[test]
fn a_kernel_keeps_to_its_descriptor() {
    let with = |code| {
        let counts = ".amdhsa_next_free_vgpr 12\n.amdhsa_next_free_sgpr 4\n.amdhsa_accum_offset 8";
        findings("gfx942", &[code, ".amdhsa_kernel k", counts, ".end_amdhsa_kernel"])
    };
    assert_eq!(with("v_accvgpr_write_b32 a16, v0"), ["3:23 undeclared-register"]);
    assert_eq!(with("v_accvgpr_write_b32 a3, v7"), NOTHING);
    assert_eq!(with("v_accvgpr_write_b32 a4, v8"), ["3:23 undeclared-register", "3:27 undeclared-register"]);
    assert_eq!(with("s_mov_b64 s[4:5], 0"), ["3:13 undeclared-register"]);
}

#[test]
fn pressure_reads_assembly_and_refuses_other_text() {
    let project = kernel("gfx942", &["v_mov_b32 v127, v0", "global_store_dword v[0:1], v127, off"]);
    project.run("pressure a.s").prints("occupancy 4 of 8").prints("peak of 3 VGPRs in k").prints(" v127");
    Project::with("# Nothing.\n").run("pressure a.mir").exits(2);

    let (defs, uses) =
        ((0..9).map(|n| format!("%{n}:vreg_1024 = IMPLICIT_DEF")), (0..9).map(|n| format!("S_NOP 0, implicit %{n}")));
    let code = Vec::from_iter(defs.chain(uses));
    let project = Project::with(test_file(&Vec::from_iter(code.iter().map(String::as_str))));
    project.run("pressure a.mir").prints("288 VGPRs: a wave has only 256, so the function will spill");
}

#[test]
fn inline_asm_is_checked_as_its_instructions() {
    let check = |code: &[&str]| Project::with(test_file(code));
    let arguments = "--llvm=23 --stage=final a.mir";
    let load = "$vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec";
    let read = "$vgpr3 = V_MOV_B32_e32 $vgpr2, implicit $exec";
    assert_eq!(check(&[load, r#"INLINEASM &"s_waitcnt vmcnt(0)", 1"#, read]).findings(arguments), NOTHING);
    assert_eq!(
        check(&[load, r#"INLINEASM &"s_waitcnt lgkmcnt(0)", 1"#, read]).findings(arguments),
        ["8:28 missing-wait"]
    );
    let unread = check(&[load, r#"INLINEASM &"s_waitcnt what", 1"#, read]);
    assert_eq!(unread.findings(arguments), ["7:17 skipped-check", "8:28 missing-wait"]);

    let inside = check(&[r#"INLINEASM &"ds_read_b32 $0, v0\0A\09v_mov_b32 v1, ${0}", 1, regdef:VGPR_32, def $vgpr4"#]);
    assert_eq!(inside.findings(arguments), ["6:55 missing-wait"]);
    assert!(advice(&inside, arguments).ends_with(
        "while ds_read_b32 may still be writing it; wait for lgkmcnt(0) first | Insert `s_waitcnt lgkmcnt(0)`"
    ));
}

#[test]
fn a_caution_that_llc_has_dropped_can_still_be_named() {
    let project = kernel("gfx942", &["v_pk_add_f16 v2, v2, v1", "v_mov_b32 v0, v2"]);
    assert_eq!(project.rules("a.s"), NOTHING);
    assert_eq!(project.rules("--select=hazard-packed-result a.s"), ["hazard"]);
}

#[test]
fn an_asynchronous_load_into_lds_is_no_valu_instruction() {
    let mode = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
    let (write, load) = ("v_mov_b32 v9, 0", "global_load_async_to_lds_b128 v9, v[4:5], off");
    let rules = |lines: &[&str]| kernel("gfx1250", lines).rules("a.s");
    assert_eq!(rules(&[mode, write, load]), ["missing-wait"]);
    assert_eq!(rules(&[mode, load, "s_wait_xcnt 0", write]), ["missing-wait"]);
    assert_eq!(rules(&[mode, write, "s_wait_alu depctr_va_vdst(0)", load]), NOTHING);
    assert_eq!(rules(&[mode, load, "s_wait_xcnt 0", "s_wait_alu depctr_vm_vsrc(0)", write]), NOTHING);
}
