//! The command line's diagnostics, remembered function by function so that an edit re-checks only what it touches.

use mir::Span;
use model::diagnostic::Diagnostic;
use rustc_hash::FxHashMap;
use verifier::File;

/// Holds the functions of one version of one file. It must be replaced when the options change.
#[derive(Default)]
pub struct Cache {
    checked: FxHashMap<u64, Checked>,
}

/// A function's diagnostics, and where the function and the IR module were when they were found.
struct Checked {
    function: Span,
    module: Option<Span>,
    diagnostics: Vec<Diagnostic>,
}

impl Cache {
    /// What [`File::check`] gives. `should_stop` is asked after each function that had to be checked; if it says yes
    /// the result is `None`, and the next call goes on from there.
    pub fn check(&mut self, file: &File, mut should_stop: impl FnMut() -> bool) -> Option<Vec<Diagnostic>> {
        let keys = file.fingerprints();
        let mut earlier = std::mem::take(&mut self.checked);
        self.checked.extend(keys.iter().filter_map(|key| earlier.remove_entry(key)));

        let mut found = file.file_diagnostics().to_vec();
        let module = file.outline.module;
        for (&function, key) in file.outline.functions.iter().zip(keys) {
            if let Some(remembered) = self.checked.get(&key).and_then(|checked| checked.moved_to(function, module)) {
                found.extend(remembered);
                continue;
            }
            let diagnostics = file.check_function(function);
            found.extend_from_slice(&diagnostics);
            let is_progress = self.checked.insert(key, Checked { function, module, diagnostics }).is_none();
            if is_progress && should_stop() {
                return None;
            }
        }
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        Some(found)
    }

    /// Remembers other diagnostics for each of the file's functions.
    pub fn replace(&mut self, file: &File, by_function: Vec<Vec<Diagnostic>>) {
        let checked = file.outline.functions.iter().zip(by_function);
        let checked =
            checked.map(|(&function, diagnostics)| Checked { function, module: file.outline.module, diagnostics });
        self.checked = file.fingerprints().into_iter().zip(checked).collect();
    }
}

impl Checked {
    /// `None` if a diagnostic points at other text, which may have moved by any distance.
    fn moved_to(&self, function: Span, module: Option<Span>) -> Option<Vec<Diagnostic>> {
        let moves = [Some((self.function, function)), self.module.zip(module)];
        let mut diagnostics = self.diagnostics.clone();
        for diagnostic in &mut diagnostics {
            let related = diagnostic.related.iter_mut().map(|related| &mut related.span);
            let edits = diagnostic.fixes.iter_mut().flat_map(|fix| &mut fix.edits).map(|edit| &mut edit.span);
            for span in related.chain(edits).chain([&mut diagnostic.span]) {
                let (old, new) = moves.into_iter().flatten().find(|(old, _)| old.covers(*span))?;
                *span = Span { start: span.start - old.start + new.start, end: span.end - old.start + new.start };
            }
        }
        Some(diagnostics)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use verifier::Options;

    use super::*;

    const TEXT: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n\
        ---\nname: a\nbody: |\n  bb.0:\n    S_NOPP 0\n...\n\
        ---\nname: b\nbody: |\n  bb.0:\n    %0:sreg_32 = IMPLICIT_DEF\n    %0:vgpr_32 = IMPLICIT_DEF\n...\n\
        ---\nname: c\nbody: |\n  bb.0:\n    %0:_(p0) = G_GLOBAL_VALUE @a\n    $vgpr0 = V_MOV_B32_e32 0\n...\n";

    /// Returns how many functions had to be checked.
    fn assert_same_as_a_fresh_check(cache: &mut Cache, text: &str) -> usize {
        let options = Options::default();
        let Ok(file) = File::open(text, &options) else { return 0 };
        let mut interruptions = 0;
        let found = loop {
            match cache.check(&file, || true) {
                Some(found) => break found,
                None => interruptions += 1,
            }
        };
        let shown = |all: Vec<Diagnostic>| -> Vec<_> {
            all.into_iter().map(|one| (one.rule.name, one.span, one.message, one.related, one.fixes)).collect()
        };
        assert_eq!(shown(found), shown(file.check()), "{text}");
        assert!(cache.checked.len() <= file.outline.functions.len());
        interruptions
    }

    #[test]
    fn an_edit_rechecks_what_it_touches() {
        for (old, new, rechecked) in [
            ("S_NOPP", "S_NOP", 1),
            ("%s\n", "%s\n# a comment\n", 0),
            ("gfx900", "gfx1030", 3),
            ("%s\n", "%s\n# mirverify: allow(unknown-name)\n", 3),
            ("%s\n", "%s\n--- |\n  define void @a() { ret void }\n", 3),
            ("name: a", "name: z", 2),
        ] {
            let mut cache = Cache::default();
            assert_eq!(assert_same_as_a_fresh_check(&mut cache, TEXT), 3);
            assert_eq!(assert_same_as_a_fresh_check(&mut cache, &TEXT.replace(old, new)), rechecked, "{new}");
        }
    }

    proptest! {
        #[test]
        fn no_edits_leave_a_stale_result(
            edits in prop::collection::vec((0..TEXT.len(), 0..4usize, "[ \n#;a0%@]{0,2}|\n---\n|\n# mirverify: allow\\(unknown-name\\)\n"), 1..8),
        ) {
            let (mut cache, mut text) = (Cache::default(), TEXT.to_owned());
            assert_same_as_a_fresh_check(&mut cache, &text);
            for (start, length, inserted) in edits {
                text.replace_range(start.min(text.len())..text.len().min(start + length), &inserted);
                assert_same_as_a_fresh_check(&mut cache, &text);
            }
        }
    }
}
