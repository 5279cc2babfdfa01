//! Tiny functions for tests. `¦` marks the cursor, and results are drawn as carets under the text.

use mir::{Span, TargetFlags};
use model::Function;
use model::analysis::graph::Graph;
use model::diagnostic::Example;
use verifier::{File, Options};

use super::hover::{Hover, hover};
use super::{function_at, line_at};

pub struct Fixture {
    pub text: String,
    pub cursor: u32,
    options: Options,
}

impl Fixture {
    /// `short` is in the form of a rule's [`Example`].
    pub fn new(short: &str) -> Fixture {
        Fixture::on("amdgcn", "gfx900", short)
    }

    pub fn on(triple: &str, cpu: &str, short: &str) -> Fixture {
        let marked = Example::file(short);
        let cpu = Some(cpu.to_owned()).filter(|cpu| !cpu.is_empty());
        let flags = TargetFlags { triple: Some(triple.to_owned()), cpu, ..TargetFlags::default() };
        Fixture {
            cursor: marked.find('¦').unwrap_or(0) as u32,
            text: marked.replace('¦', ""),
            options: Options { flags, ..Options::default() },
        }
    }

    /// On a target that is described by hand.
    pub fn hsail(short: &str) -> Fixture {
        let mut fixture = Fixture::on("hsail64", "", short);
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../isa/examples/hsail.toml");
        fixture.options.catalog.add(isa::Description::load(path).unwrap());
        fixture
    }

    pub fn file(&self) -> File<'_> {
        File::open(&self.text, &self.options).unwrap()
    }

    pub fn whole(&self) -> Span {
        Span::new(0, self.text.len())
    }

    pub fn ask<T>(&self, feature: impl FnOnce(&Function, u32) -> T) -> T {
        let file = self.file();
        file.with_function(function_at(&file, self.cursor).unwrap(), |function| feature(function, self.cursor))
    }

    pub fn hover(&self) -> Option<Hover> {
        let file = self.file();
        hover(&file, &file.targets[0], self.cursor)
    }

    /// Expects each span to be drawn under a copy of its line. Indentation that all rows share does not count.
    #[track_caller]
    pub fn assert_marks(&self, marks: impl IntoIterator<Item = (Span, impl AsRef<str>)>, expected: &str) {
        let (mut drawn, mut last_line) = (String::new(), None);
        for (span, note) in marks {
            let line = self.text.as_str()[line_at(&self.text, span.start)].trim();
            let start = Span::of(line, &self.text).start;
            if last_line.replace(start) != Some(start) {
                drawn += &format!("{line}\n");
            }
            let (gap, carets) = (" ".repeat((span.start - start) as usize), "^".repeat(span.range().len()));
            drawn += format!("{gap}{carets} {}", note.as_ref()).trim_end();
            drawn.push('\n');
        }
        let rows = || expected.lines().filter(|row| !row.trim().is_empty());
        let margin = rows().map(|row| row.len() - row.trim_start().len()).min().unwrap_or(0);
        let expected: String = rows().flat_map(|row| [&row[margin..], "\n"]).collect();
        assert!(drawn == expected, "expected:\n{expected}\nfound:\n{drawn}");
    }
}

#[test]
fn every_feature_answers_at_every_stage_of_typing() {
    let short = "registers:\n  - { id: 0, class: vreg_64 }\nstack:\n  - { id: 0, size: 4 } # é\n\
                 machineFunctionInfo:\n  mode: { ieee: true }\n\n\
                 bb.0:\n  successors: %bb.0\n  liveins: $vgpr0\n  undef %0.sub0:vreg_64 = COPY killed $vgpr0 ; ü\n  \
                 %x:_(s32) = G_INTRINSIC intrinsic(@llvm.a), %stack.0, %subreg.sub0, &\"😀\" :: (load (s32))\n  \
                 INLINEASM &\"\", 1, 10, def $m0 {\n S_BRANCH %bb.0\n }";
    let whole = Example::file(short);
    for (cursor, _) in whole.char_indices() {
        // Searching a real target's names at every position would take long.
        let mut fixture = if cursor % 11 == 0 { Fixture::new("") } else { Fixture::on("csky", "", "") };
        // The rest of the file is missing, or only the rest of the line.
        for rest in ["", &whole[line_at(&whole, cursor as u32).end as usize..]] {
            (fixture.text, fixture.cursor) = (format!("{}{rest}", &whole[..cursor]), cursor as u32);
            let file = fixture.file();
            let mut spans: Vec<Span> = super::tokens::tokens(&file, fixture.whole()).iter().map(|t| t.span).collect();
            assert!(spans.is_sorted_by(|a, b| a.end <= b.start), "{}", fixture.text);
            spans.extend(super::hints::hints(&file, fixture.whole()).iter().map(|hint| hint.operand));
            spans.extend(super::structure::folds(&file));
            let Some(function) = function_at(&file, fixture.cursor) else { continue };
            spans.extend(file.with_function(function, |it| Graph::of(it, &[])).blocks.iter().map(|block| block.span));
            fixture.ask(|function, offset| {
                spans.extend(hover(&file, &file.targets[0], offset).map(|hover| hover.span));
                spans.extend(super::completion::complete(function, offset).map(|list| list.replaces));
                spans.extend(super::navigation::mentions(function, offset).iter().map(|mention| mention.span));
                spans.extend(edit::rename::rename(function, offset, "y").iter().flatten().map(|edit| edit.span));
                super::signature::signature_at(function, offset);
            });
            assert!(spans.iter().all(|span| fixture.text.get(span.range()).is_some()), "{}", fixture.text);
        }
    }
}
