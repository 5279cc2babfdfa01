//! Pressure by pass, and where live values are defined.

use crate::logs::{TARGET, after};
use crate::{Project, RUN};

/// Two wide values, which overlap or not. The code starts on the fifth line of each dump.
fn section(pass: &str, do_overlap: bool) -> String {
    let [first, second] = [0, 1].map(|number| format!("%{number}:vreg_512 = IMPLICIT_DEF"));
    let reads = [0, 1].map(|number| format!("S_NOP 0, implicit %{number}:vreg_512"));
    let order =
        if do_overlap { [&first, &second, &reads[0], &reads[1]] } else { [&first, &reads[0], &second, &reads[1]] };
    after(pass, &order.map(String::as_str))
}

#[test]
fn the_pass_that_costs_occupancy_is_named_with_what_is_live() {
    let passes = [("machine-cse", false), ("machine-sink", false), ("machine-scheduler", true), ("si-wqm", true)];
    let project = Project::with(passes.map(|(pass, do_overlap)| section(pass, do_overlap)).concat());
    project
        .run(&format!("pressure {TARGET} a.mir"))
        .exits(0)
        .prints("  machine-cse        line 1   16          10\n  machine-scheduler  line 23  32 (+16)    8 (-2)\n\n")
        .prints("occupancy falls from 10 to 8 after machine-scheduler:")
        .prints("peak of 32 VGPRs in bb.0, at line 28:\n    %0(16) line 27   %1(16) line 28");
    project
        .run(&format!("pressure {TARGET} a.mir --after=machine-sink"))
        .prints("after machine-sink:\n  occupancy 10 of");
    project.run(&format!("pressure {TARGET} a.mir --after=greedy")).exits(2).says("`greedy`");
    project.run(&format!("pressure {TARGET} a.mir --function=g")).exits(2).says("`g`");

    let json = project.pipe(&project.read("a.mir"), &format!("pressure {TARGET} --format=json -")).json();
    let [_, step] = &json["functions"][0]["steps"].as_array().unwrap()[..] else { panic!("{json}") };
    assert_eq!((&step["pass"], &step["occupancy"]["waves"]), (&"machine-scheduler".into(), &8.into()));
    assert_eq!(step["peaks"][0]["live"][1]["line"], 28);

    project.write("a.mir", section("machine-cse", false) + "LLVM ERROR: no\n");
    project.run(&format!("pressure {TARGET} a.mir")).exits(2).prints("machine-cse").says("llc crashed");
}

#[test]
fn a_live_value_has_the_line_of_the_write_that_reaches_the_peak() {
    let code = "\
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0
    $vgpr1 = V_MOV_B32_e32 0, implicit $exec
    $vgpr1 = V_MOV_B32_e32 1, implicit $exec
  bb.1:
    liveins: $vgpr0, $vgpr1
    $vgpr2 = V_MOV_B32_e32 2, implicit $exec
    S_NOP 0, implicit $vgpr0, implicit $vgpr1, implicit $vgpr2
    $vgpr1 = V_MOV_B32_e32 3, implicit $exec
    S_ENDPGM 0
";
    Project::with(format!("{RUN}{code}"))
        .run("pressure a.mir")
        .prints("$vgpr0 line 5    $vgpr1 line 8    $vgpr2 line 11\n");
}
