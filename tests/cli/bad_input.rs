//! Files as people really save them, and text that is not MIR.

use crate::*;

#[test]
fn the_way_a_file_is_saved_does_not_change_its_findings() {
    let clean = test_file(&["S_NOP 0 ; né", TYPO]);
    let expected = Project::with(&clean).diagnostics("a.mir");
    assert_eq!((expected.len(), &expected[0]["line"]), (1, &7.into()));
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace(": f", ":\tf").replace(" = ", "\t=\t"),
        clean.trim_end_matches("\n...\n").to_owned(),
        clean.replace('\n', " \n"),
    ];
    for variant in variants {
        assert_eq!(Project::with(&variant).diagnostics("a.mir"), expected, "{variant:?}");
    }
}

#[test]
fn bare_carriage_returns_are_named() {
    let project = Project::with(test_file(&[TYPO]).replace('\n', "\r"));
    project.run("a.mir").exits(0).prints("note[skipped-file]").prints("bare carriage return");
}

#[test]
fn an_empty_input_is_not_called_clean() {
    for text in ["", "# A comment.\n"] {
        let project = Project::with(text);
        project.run("a.mir").exits(0).prints("there is no function in it").says("Skipped 1 file.");
        project.write("a.s", text);
        project.run("--mcpu=gfx942 a.s").exits(2).says("this assembly has no instructions");
    }
    Project::with("").pipe("", "-").exits(2).says("the input is empty");
}

#[test]
fn another_encoding_is_named() {
    let text = test_file(&["S_NOP 0 ; é?", TYPO]);
    let latin = Project::with(text.bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect::<Vec<_>>());
    assert_eq!(latin.findings("a.mir"), ["6:16 invalid-character"]);
    latin.run("--fix a.mir").exits(1).prints("byte 0xe9 is not valid UTF-8");

    for text in [format!("\u{feff}{text}"), test_file(&[])] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide = Project::with(text.encode_utf16().flat_map(order).collect::<Vec<_>>());
            wide.run("a.mir").exits(1).prints("the file is UTF-16").says(": 1 error.");
        }
    }
}

#[test]
fn bytes_that_are_no_text_get_one_message_with_the_cause() {
    let noise = |size: u32| (0..size).map(|index| (index.wrapping_mul(0x9e37_79b1) >> 24) as u8);
    for (start, cause) in
        [(&b"\x1f\x8b\x08\0"[..], "gzip"), (b"BC\xc0\xde", "binary"), (b"\x99", "UTF-16, compression")]
    {
        for size in [100, 2 << 20] {
            let project = Project::with(start.iter().copied().chain(noise(size)).collect::<Vec<_>>());
            assert_eq!(project.rules("a.mir"), ["invalid-character"]);
            project.run("a.mir").exits(1).prints(cause);
            project.run("passes a.mir").exits(2).says(cause);
        }
    }
}

#[test]
fn invisible_characters_get_one_message() {
    let project = Project::with(test_file(&["S_NOP\u{200b} 0"]).replace("    ", "\u{a0} \u{a0} "));
    assert_eq!(project.findings("a.mir"), ["6:1 invalid-character"]);
    project.run("a.mir").prints("no-break space (U+00A0); the file has 5 such");
}

#[test]
fn invisible_characters_are_fine_where_llc_takes_them() {
    let instructions = ["S_NOP 0 ; a\u{a0}b", "S_NOP 0 /* \u{a0} */", "INLINEASM &\"a\u{a0}b\", 1"];
    let text = format!("{RUN}# a\u{a0}b\n{}", function("a\u{a0}b", &instructions));
    assert_eq!(Project::with(text).findings("a.mir"), NOTHING);
}

#[test]
fn a_merge_conflict_gets_one_message() {
    let conflict = "<<<<<<< HEAD\n    S_NOP 0\n=======\n    S_NOP 1\n>>>>>>> topic\n    S_ENDPGM";
    let project = Project::with(test_file(&[]).replace("    S_ENDPGM", conflict).replace("llc", "not llc"));
    assert_eq!(project.findings("a.mir"), ["6:1 merge-conflict"]);
    project.run("--lit a.mir").exits(1);
    project.run("--select=syntax a.mir").exits(1).prints("error[syntax]");
}

#[test]
fn a_dump_in_a_file_gets_one_message_but_its_banner_is_only_a_comment() {
    let banner = "# *** IR Dump After Greedy ***:\n# Machine code for function f: NoPHIs\n";
    let dump = format!("{banner}Function Live Ins: $sgpr0\n\n0B\tbb.0:\n16B\t  S_ENDPGM 0\n\n# End machine code.\n");
    assert_eq!(Project::with(format!("---\n{dump}")).findings("a.mir"), ["3:1 debug-dump"]);
    assert_eq!(Project::with(format!("{banner}{}", test_file(&[]))).findings("a.mir"), NOTHING);
}

#[test]
fn a_lit_test_of_plain_ir_is_skipped() {
    let project = Project::with("; RUN: llc -mtriple=hexagon < %s\n\ndefine void @f() {\n  ret void\n}\n");
    assert_eq!(project.findings("a.mir"), ["1:1 skipped-file"]);
}

#[test]
fn rustcs_mir_is_skipped() {
    let project =
        Project::with("// MIR for `main` after built\n\nfn main() -> () {\n    bb0: {\n        return;\n    }\n}\n");
    assert_eq!(project.findings("a.mir"), ["1:1 skipped-file"]);
    project.run("--deny-warnings a.mir").exits(0);
}

#[test]
fn a_stack_objects_name_is_not_its_functions() {
    let function = |name| format!("---\nstack:\n  - id: 0\n    size: 4\n    name: ''\nname: {name}\n");
    let project = Project::with(RUN.to_owned() + &["f", "g", "f"].map(function).concat());
    assert_eq!(project.findings("a.mir"), ["19:7 duplicate-function"]);
}

#[test]
fn a_name_may_be_used_once() {
    let functions = ["f", "g", "'f' # again", "''", "''"].map(|name| function(name, &[])).concat();
    assert_eq!(Project::with(format!("{RUN}{functions}")).findings("a.mir"), ["15:7 duplicate-function"]);
}

#[test]
fn a_name_that_the_embedded_ir_does_not_define_is_an_error() {
    let module = |line: &str| {
        format!(
            "--- |\n  %pair = type {{ i32, i32 }}\n  @table = global i32 0\n  define void @other() {{\n  far:\n    \
             unreachable\n  }}\n  define void @f(i32 %in, i32) {{\n    {line}\n    br label %next\n  next:\n    \
             %later = add i32 %in, %0\n    ret void\n  }}\n...\n---"
        )
    };
    let findings = |line| Project::with(test_file(&[]).replace("---", &module(line))).findings("a.mir");
    for line in [
        "%a = alloca %pair ; not %this",
        "store ptr blockaddress(@other, %far), ptr @table",
        "call void asm \"mov %eax, x@plt\", \"\"()",
        "call void @llvm.trap()",
    ] {
        assert_eq!(findings(line), NOTHING, "{line}");
    }
    for (line, column) in [
        ("%a = add i32 1, %nope", 21),
        ("%a = add i32 1, %7", 21),
        ("call void @nope()", 15),
        ("%a = alloca %nope", 17),
    ] {
        assert_eq!(findings(line), [format!("10:{column} undefined-reference")], "{line}");
    }
    let text = test_file(&[]).replace("---", &module(""));
    assert_eq!(
        Project::with(text.replace("label %next", "label %nxet")).findings("a.mir"),
        ["11:14 undefined-reference"]
    );
    assert_eq!(Project::with(text.replace("--- |", "--- | ; IR")).findings("a.mir"), ["2:7 syntax"]);
}
