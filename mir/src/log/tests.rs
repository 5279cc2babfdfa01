use proptest::prelude::*;

use super::*;
use crate::Span;

const LOG: &str = "\
llc -mtriple=x86_64 a.ll
*** IR Dump After Module Verifier (verify) ***
; ModuleID = 'a.ll'
target triple = \"x86_64\"
define void @f() #0 {
  ret void
}
attributes #0 = { nounwind }
# *** IR Dump After Greedy Register Allocator (greedy) ***:
# Machine code for function f: NoPHIs, TracksLiveness
Frame Objects:
  fi#-1: size=4, align=16, fixed, at location [SP+8]

0B\tbb.0.entry:
\t  liveins: $edi
16B\t  $eax = COPY $esi
32B\t  $eax = COPY $esi

# End machine code for function f.

*** Bad machine code: Using an undefined physical register ***
- function:    f
- basic block: %bb.0 entry (0x5587ee1e7498) [0B;48B)
- instruction: 16B\t$eax = COPY $esi
- operand 1:   $esi
LLVM ERROR: Found 1 machine code errors.
0.\tProgram arguments: llc a.ll
";

fn entries(log: &str, piece: usize) -> Vec<Entry> {
    let mut reader = Reader::default();
    let mut entries: Vec<_> = log.as_bytes().chunks(piece).flat_map(|bytes| reader.feed(bytes)).collect();
    entries.extend(reader.finish());
    entries
}

fn excerpts(log: &str) -> Vec<Excerpt> {
    let excerpt = |entry| if let Entry::Excerpt(excerpt) = entry { Some(excerpt) } else { None };
    entries(log, usize::MAX).into_iter().filter_map(excerpt).collect()
}

fn code(excerpt: &Excerpt) -> Vec<&str> {
    excerpt.dump.iter().flat_map(|dump| &dump.lines).map(|&line| &excerpt.text[line.range()]).collect()
}

#[test]
fn a_log_is_cut_into_entries() {
    let all = entries(LOG, usize::MAX);
    let [Entry::Command(_), Entry::Module(module), Entry::Excerpt(excerpt), Entry::CrashedCommand(crashed)] = &all[..]
    else {
        panic!("{all:?}")
    };
    assert!(module.ends_with("define void @f() #0 { unreachable }\nattributes #0 = { nounwind }\n"));
    assert_eq!(crashed, "llc a.ll");
    assert_eq!((excerpt.lines_before, excerpt.has_all_reports), (8, true));
    assert!(LOG[excerpt.bytes_before as usize..].starts_with(&excerpt.text));
    let dump = excerpt.dump.as_ref().unwrap();
    assert_eq!(dump.sites(&excerpt.text, &excerpt.reports), [Site { block: Some(0), instructions: vec![0, 1] }]);
    assert_eq!(excerpt.reports[0].operand.map(|(index, at)| (index, &excerpt.text[at.range()])), Some((1, "$esi")));
}

#[test]
fn margins_make_no_difference() {
    let plain = excerpts(LOG);
    let margins: [fn(usize, &str) -> String; 10] = [
        |_, line| format!("# | {line}").trim_end().to_owned() + "\n",
        |number, line| format!("2026-01-09T10:00:{}.5Z {line}\r\n", number * 7),
        |_, line| format!("> > {line}\n"),
        |number, line| format!("[{:08x}] {line}\n", (number as u32).wrapping_mul(0x9e37_79b1)),
        |number, line| format!("a.log-{number}{}{line}\n", if line.contains("IR Dump") { ':' } else { '-' }),
        |_, line| format!("\x1b[0K{line}\x1b(B\x1b[m\x1b[K\n"),
        |_, line| line.replace("code", "\x1b[01;31m\x1b[Kcode\x1b[m").replace("COPY", "\x1b[1mCOPY\x1b[m") + "\n",
        |_, line| format!("    {}\n", line.replace('\t', "    ")),
        |_, line| format!("\x1b[1;31m{line}\x1b[0m\n"),
        |number, line| format!("{number:>8}: {line}\n{}", if number == 15 { "check:3'0   X~~~\n" } else { "" }),
    ];
    for margin in margins {
        let log: String = LOG.lines().enumerate().map(|(number, line)| margin(number, line)).collect();
        assert!(is_log(log.as_bytes()), "{log}");
        let [excerpt] = &excerpts(&log)[..] else { panic!("{log}") };
        assert_eq!((code(excerpt), &excerpt.banner), (code(&plain[0]), &plain[0].banner), "{log}");
        assert!(excerpt.has_all_reports && excerpt.reports[0].instruction.is_some(), "{log}");
    }
}

#[test]
fn a_diff_gives_the_new_code() {
    let log = "*** IR Dump After A (a) on f ***\n-# Machine code for function f: IsSSA\n\
               +# Machine code for function f: NoPHIs\n bb.0:\n-  OLD\n\x1b[32m+  NEW\x1b[0m\n \
               # End machine code for function f.\n";
    let [excerpt] = &excerpts(log)[..] else { panic!() };
    assert_eq!(code(excerpt), ["bb.0:", "NEW"]);
    assert_eq!(&excerpt.text[excerpt.dump.as_ref().unwrap().properties.range()], "NoPHIs");
    let (new, in_log) = (excerpt.text.find("NEW").unwrap() as u32, log.find("NEW").unwrap() as u64);
    assert_eq!((excerpt.offset_in_log(new), excerpt.offset_of(in_log)), (in_log, new));
}

#[test]
fn a_dump_that_was_cut_is_known() {
    let is_complete = |log: &str| excerpts(log)[0].dump.as_ref().unwrap().is_complete;
    assert!(is_complete(LOG));
    assert!(!is_complete(&LOG.replace("\t  liveins: $edi", "[...]")));
    assert!(!is_complete(&LOG.replace("# End machine code for function f.", "")));
}

#[test]
fn banners_of_both_pass_managers_and_the_verifier_are_read() {
    for (line, wanted) in [
        ("# *** IR Dump Before A (b) c (d-e) ***:", Some((Side::Before, "A (b) c", Some("d-e")))),
        ("*** IR Dump After A on B (c) on g (h) ***", Some((Side::After, "A on B", Some("c")))),
        ("; *** IR Dump After 12-MachineCSEPass on f ***", Some((Side::After, "MachineCSEPass", None))),
        (
            "# After machine scheduling.\n********** INTERVALS **********",
            Some((Side::After, "machine scheduling", None)),
        ),
        ("*** IR Dump After A (a) on f omitted because no change ***", None),
        ("*** IR Dump After A (a) ***\ndefine void @f() {\n}", None),
    ] {
        let found = excerpts(&format!("{line}\n# Machine code for function f: \n"));
        let banner = found.last().unwrap().banner.as_ref();
        assert_eq!(banner.map(|it| (it.side, &*it.title, it.argument.as_deref())), wanted, "{line}");
    }
}

#[test]
fn a_pass_that_changed_nothing_names_its_function() {
    let [excerpt] = &excerpts("*** IR Dump After A on B (c) on g on h omitted because no change ***\n")[..] else {
        panic!()
    };
    assert_eq!(excerpt.banner.as_ref().unwrap().argument.as_deref(), Some("c"));
    assert_eq!(excerpt.unchanged.as_deref(), Some("g on h"));
}

#[test]
fn mir_that_quotes_llc_is_no_log() {
    for text in [
        "# CHECK: *** Bad machine code: A ***\n---\nname: f\n",
        "# Machine code for function f: IsSSA\nname: f\n",
        "# GFX9-NEXT: # Machine code for function f\n",
        "# It gave *** Bad machine code: A ***\nalignment: 4\nname: f\nbody: |\n",
        "some notes\n",
    ] {
        assert!(!is_log(text.as_bytes()), "{text}");
    }
    assert!(is_log(b"It fails:\n```\nname: f\nbody: |\n```\n*** Bad machine code: A ***\n"));
    assert!(is_log(b"LLVM ERROR: Cannot select\n"));
    assert!(is_log("[1/9] Building\n".repeat(HEAD_SIZE / 10).as_bytes()));
}

#[test]
fn quirks_are_found_outside_strings() {
    let found = |line: &'static str| Vec::from_iter(quirks(line, Span::new(0, line.len())).map(|(at, _)| &line[at]));
    assert_eq!(
        found("INLINEASM &\"; @a [b]\" [mayload] [attdialect], $0:[mem:m], %stack.0.a b, 1, !3; a.c:1"),
        [" [mayload] [attdialect]", "$0:[mem:m]", ".a b", "!3", "; a.c:1"]
    );
    assert_eq!(
        found("A %0:_(tied-def 0)(s32), @\"a b\", <regmask $a and 2 more...> :: (load (s8) from %ir.p, !tbaa <0x1>)"),
        ["(tied-def 0)", "(s32)", "@\"a b\"", "<regmask $a and 2 more...>", "%ir.p", "<0x1>"]
    );
    assert_eq!(
        found("DBG_VALUE !\"x\", !DIExpression(), debug-location !DILocation(line: 0, scope: <0x1>)"),
        ["!\"x\"", "!DILocation(line: 0, scope: <0x1>)"]
    );
}

proptest! {
    #[test]
    fn the_size_of_the_pieces_makes_no_difference(piece in 1..200usize) {
        prop_assert_eq!(format!("{:?}", entries(LOG, piece)), format!("{:?}", entries(LOG, usize::MAX)));
    }

    #[test]
    fn damaged_logs_are_read(edits in prop::collection::vec((0..LOG.len(), "[\n#*:()<>\\[\\]!\"$%é -]{0,3}"), 1..6)) {
        let mut log = LOG.to_owned();
        for (at, text) in edits {
            if log.is_char_boundary(at) && log.is_char_boundary(at + 1) {
                log.replace_range(at..at + 1, &text);
            }
        }
        for excerpt in excerpts(&log) {
            prop_assert!(log[excerpt.bytes_before as usize..].starts_with(&excerpt.text));
            for (span, _) in excerpt.dump.iter().flat_map(|dump| dump.syntax(&excerpt.text)) {
                prop_assert!(quirks(&excerpt.text, span).all(|(quirk, _)| span.covers(quirk)));
            }
        }
    }
}
