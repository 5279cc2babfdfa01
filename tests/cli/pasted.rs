//! Text that was copied from a page, a mail or a diff.

use crate::*;

fn marked(text: &str, mark: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

fn messages(project: &Project) -> Vec<String> {
    project.diagnostics("a.mir").iter().map(|found| found["message"].as_str().unwrap().to_owned()).collect()
}

/// Two functions after an IR module.
fn whole() -> String {
    let module = "--- |\n  define void @f() {\n    ret void\n  }\n  declare void @g()\n...\n";
    format!("{RUN}{module}{}{}", function("f", &["S_NOP 0"]), function("g", &[]))
}

#[test]
fn marks_are_named_once_and_taken_away() {
    for clean in [whole(), test_file(&["S_NOP 0"])] {
        for (text, cause) in [
            (format!("```mir\n{clean}```\n"), "Markdown"),
            (format!("{clean}~~~\n"), "Markdown"),
            (marked(&clean, "+"), "diff"),
            (marked(&clean, "> "), "mail"),
            (marked(&clean, "> > "), "mail"),
            (marked(&format!("```\n{clean}```"), "> "), "mail"),
            (marked(&clean, "    "), "indented"),
            (marked(&clean, "\t"), "indented"),
            (marked(&clean, "  ").trim_start().to_owned(), "indented"),
            (clean.replace("    S_", "\tS_"), "tab"),
        ] {
            for ending in ["\n", "\r\n"] {
                let project = Project::with(text.replace('\n', ending));
                assert!(
                    matches!(&messages(&project)[..], [only] if only.contains(cause)),
                    "{text}{:?}",
                    messages(&project)
                );
                project.run("--fix a.mir").exits(0);
                assert_eq!(project.read("a.mir"), clean.replace('\n', ending));
            }
        }
    }
}

#[test]
fn a_fix_that_drops_or_invents_text_is_only_offered() {
    let clean = test_file(&["S_NOP 0"]);
    for (text, cause) in [
        (format!("This fails:\n\n```\n{clean}```\nWhy?\n"), "Markdown"),
        (format!("You wrote:\n{}", marked(&clean, "> ")), "mail"),
        (format!("--- /dev/null\n+++ b/a.mir\n@@ -0,0 +1,8 @@\n{}", marked(&clean, "+")), "diff"),
        (clean.replace("    S_NOP", "+    S_NOP"), "diff"),
        ("bb.0:\n  S_ENDPGM 0\n".to_owned(), "no header"),
        ("  bb.0.entry:\n    liveins: $vgpr0\n".to_owned(), "no header"),
        ("%0:vgpr_32 = COPY $vgpr0\nS_ENDPGM 0\n".to_owned(), "no header"),
        ("renamable $vgpr1 = COPY $vgpr0\n".to_owned(), "no header"),
        (format!("{RUN}S_ENDPGM 0\n"), "no header"),
    ] {
        let project = Project::with(&text);
        assert!(matches!(&messages(&project)[..], [only] if only.contains(cause)), "{text}{:?}", messages(&project));
        assert_eq!(project.diagnostics("a.mir")[0]["fixes"][0]["safe"], false);
    }
}

#[test]
fn what_llc_reads_is_not_blamed() {
    let with_tab = test_file(&[TYPO]).replace("body:", "frameInfo:\n\tstackSize: 4\nbody:");
    assert_eq!(Project::with(with_tab).findings("a.mir"), ["8:14 unknown-name"]);
    Project::with(format!("{RUN}  name: f\n  body: |\n    bb.0:\n")).run("a.mir").exits(0);
}

#[test]
fn a_last_marker_needs_its_newline_before_llvm_23() {
    let project = Project::with(test_file(&[]).trim_end());
    assert_eq!(project.findings("--llvm=22 a.mir"), ["7:1 syntax"]);
    project.run("--llvm=23 a.mir").exits(0);
    project.run("--llvm=22 --fix a.mir").exits(0);
    assert_eq!(project.read("a.mir"), test_file(&[]));
}

#[test]
fn a_function_that_is_indented_like_the_ir_before_it_is_not_taken_for_ir() {
    let (module, code) = (format!("{RUN}--- |\n  define void @f() {{ ret void }}\n"), function("f", &[]));
    let project = Project::with(format!("{module}{}", marked(&code, "  ")));
    assert_eq!(project.findings("a.mir"), ["4:3 pasted-text"]);
    project.run("--fix a.mir").exits(0);
    assert_eq!(project.read("a.mir"), module + &code);
}

#[test]
fn an_invisible_character_in_a_name_is_kept() {
    let project = Project::with(format!("{RUN}{}", function("a\u{a0}b", &["S_NOP\u{a0}0"])));
    project.run("--fix a.mir").exits(0);
    assert_eq!(project.read("a.mir"), format!("{RUN}{}", function("a\u{a0}b", &["S_NOP 0"])));
}
