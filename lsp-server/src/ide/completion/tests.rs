use super::*;
use crate::ide::fixture::Fixture;

fn labels(fixture: &Fixture) -> Vec<String> {
    fixture.ask(complete).into_iter().flat_map(|list| list.items).map(|item| item.label).collect()
}

/// `first` starts the list, and `absent` is not in it.
#[track_caller]
fn check(short: &str, first: &[&str], absent: &[&str]) {
    let labels = labels(&Fixture::new(short));
    assert_eq!(labels[..first.len().min(labels.len())], *first, "{short}");
    assert!(!absent.iter().any(|label| labels.contains(&label.to_string())), "{short}: {labels:?}");
}

#[test]
fn opcodes_are_those_of_the_cpu() {
    check("$vgpr0 = v_mov_b32_e¦", &["V_MOV_B32_e32", "V_MOV_B32_e64"], &[]);
    check("S_WAIT¦", &["S_WAITCNT"], &["S_WAIT_LOADCNT"]);
    assert!(labels(&Fixture::on("amdgcn", "gfx1200", "S_WAIT_L¦")).contains(&"S_WAIT_LOADCNT".to_owned()));
    assert_eq!(labels(&Fixture::new("¦")).len(), MAX_ITEMS);
}

#[test]
fn a_complete_word_comes_before_longer_ones() {
    check("%1:sreg_32 = S_MOV_B32 0\n%10:sreg_32 = S_MOV_B32 0\n$sgpr0 = COPY %1¦", &["%1", "%10"], &[]);
}

#[test]
fn immediates_are_offered_by_name() {
    check("S_WAITCNT .V¦", &[".Vmcnt_0", ".Vmcnt_0_Expcnt_0_Lgkmcnt_0"], &[".Lgkmcnt_0"]);
    check("INLINEASM &\"\", attdialect, regd¦", &["regdef", "regdef-ec"], &[]);
}

#[test]
fn encoded_forms_are_offered_only_when_nothing_else_matches() {
    check("S_ENDP¦", &["S_ENDPGM"], &["S_ENDPGM_vi"]);
    check("S_ENDPGM_v¦", &["S_ENDPGM_vi"], &[]);
    let on_gfx1100 = |short| labels(&Fixture::on("amdgcn", "gfx1100", short));
    assert!(on_gfx1100("IMAGE_SAMPLE_V1_V¦").contains(&"IMAGE_SAMPLE_V1_V2_gfx11".to_owned()));
    assert!(on_gfx1100("V_DUA¦")[0].starts_with("V_DUAL_"));
    assert!(!on_gfx1100("S_LOAD_¦").iter().any(|label| label.ends_with("_gfx11")));
}

#[test]
fn the_whole_word_is_replaced() {
    for (short, replaced) in [
        ("$vgpr0 = V_MO¦V_B32_e32 0", "V_MOV_B32_e32"),
        ("$vgpr0 = COPY $vg¦pr1, implicit $exec", "$vgpr1"),
        ("$vgpr0 = COPY %¦wide.sub0", "%wide"),
        ("$vgpr0 = COPY ¦$vgpr1", ""),
        ("%0:vreg_64 = IMPLICIT_DEF\n%1 = COPY %0.¦sub1", "sub1"),
        ("%0:¦sreg_32 = COPY %1", "sreg_32"),
        ("%0:¦ = COPY %1", ""),
        ("S_BRANCH %b¦b.12", "%bb.12"),
        ("tracks¦RegLiveness: true\n\nS_NOP 0", "tracksRegLiveness"),
        ("machineFunctionInfo:\n  frameOffsetReg: '$s¦gpr33'\n\nS_NOP 0", "$sgpr33"),
    ] {
        let fixture = Fixture::new(short);
        assert_eq!(&fixture.text.as_str()[fixture.ask(complete).unwrap().replaces], replaced, "{short}");
    }
}

#[test]
fn registers_fit_the_slot() {
    let defs = "%0:sreg_64 = IMPLICIT_DEF\n%1:vgpr_32 = IMPLICIT_DEF\n%2:vreg_64 = IMPLICIT_DEF\n";
    check(&format!("{defs}%3:vgpr_32 = GLOBAL_LOAD_DWORD ¦"), &["%2", "$vgpr0_vgpr1"], &["%0", "%1", "$vgpr0"]);
    check("$sg¦ = S_MOV_B64 0", &["$sgpr0_sgpr1", "$sgpr2_sgpr3"], &["$sgpr0", "$sgpr1_sgpr2"]);
    check("$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, ¦", &[], &["$vgpr0"]);
    check("$vgpr0 = V_MOV_B32_e32 0, ¦", &["implicit $exec"], &["$vgpr0"]);
    check("$vgpr0 = V_MOV_B32_e32 0, implicit $¦", &["$exec"], &[]);
    assert_eq!(labels(&Fixture::on("x86_64", "", "$eax = MOV32rr $eb¦")), ["$ebp", "$ebx"]);
}

#[test]
fn classes_and_parts_fit_the_slot() {
    check("%0:¦ = V_MOV_B32_e32 0", &["vgpr_32"], &["sreg_32", "_"]);
    check("%0:vgp¦", &["vgpr", "vgpr_16"], &[]);
    check("%0:vreg_96 = IMPLICIT_DEF\n%1 = GLOBAL_LOAD_DWORD %0.¦", &["sub0_sub1", "sub1_sub2"], &["sub0"]);
    check("%0:vreg_64 = IMPLICIT_DEF\n%1 = COPY %0.s¦", &["sub0", "sub1"], &["sub2"]);
    check("%0 = REG_SEQUENCE %1, %subreg.s¦", &["%subreg.sub0"], &[]);
}

#[test]
fn blocks_objects_and_intrinsics() {
    check("bb.0:\n  S_BRANCH ¦\nbb.4:", &["%bb.0", "%bb.4"], &["$vgpr0"]);
    check("bb.0:\n  successors: %bb.0, %bb.¦\nbb.4:", &["%bb.0", "%bb.4"], &[]);
    check("stack:\n  - { id: 3, size: 4 }\n\n$vgpr0 = V_MOV_B32_e32 %st¦", &["%stack.3"], &[]);
    check("%0 = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem¦", &["@llvm.amdgcn.workitem.id.x"], &[]);
    check("stack:\n  - { id: 3, size: 4 }\n\n$vgpr0 = V_MOV_B32_e32 %stack.¦", &["%stack.3"], &[]);
}

#[test]
fn nothing_is_offered_in_a_comment_or_right_after_a_key() {
    for short in ["S_NOP 0 ; S_¦", "alignment: 1\n# leg¦\n\nS_NOP 0", "liveins:¦", "legalized:¦\n\nS_NOP 0"] {
        assert_eq!(labels(&Fixture::new(short)), [""; 0], "{short}");
    }
}

#[test]
fn a_described_target_offers_its_own_choices() {
    assert_eq!(labels(&Fixture::hsail("$s1 = LD_U32 $noreg, $d0, 0, 3, ¦"))[..3], ["0", "1", "2"]);
    let bases = labels(&Fixture::hsail("$s1 = LD_U32 $noreg, $¦"));
    assert!(bases.contains(&"$d0".to_owned()) && !bases.contains(&"$c0".to_owned()), "{bases:?}");
}

#[test]
fn header_keys_and_values_follow_the_nesting() {
    check("tracksRegLiveness: true\ntra¦\n\nS_NOP 0", &["tracksDebugUserValues"], &["tracksRegLiveness"]);
    check("machineFunctionInfo:\n  mode:\n    ieee: true\n  lds¦\n\nS_NOP 0", &["ldsSize"], &[]);
    check("machineFunctionInfo:\n  argumentInfo:\n    queuePtr: { ¦\n\nS_NOP 0", &["reg", "offset"], &[]);
    check("stack:\n- { id: 0 }\n- { id: 1, name: 'a, {',\n    ty¦\n\nS_NOP 0", &["type"], &[]);
    check("stack:\n  - id: 0\n    type: sp¦\n\nS_NOP 0", &["spill-slot"], &[]);
    check("machineFunctionInfo:\n  scratchRSrcReg: '$sgpr0¦\n\nS_NOP 0", &["$sgpr0_sgpr1_sgpr2_sgpr3"], &["$sgpr0"]);
    check("legalized: ¦\n\nS_NOP 0", &["true", "false"], &[]);
}
