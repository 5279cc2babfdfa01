//! A function to start from, for where there is none yet.

use mir::Span;
use verifier::{File, TargetSource};

use super::completion::{Completions, Item, Kind};
use super::{line_at, meet};

/// For a file that has no target yet.
const USUAL_TARGET: (&str, &str) = ("amdgcn-amd-amdhsa", "gfx942");

/// Offers it on a line that has at most a word, and is in no function but the one that this word starts. With
/// `has_placeholders` the template is in the syntax of snippets.
pub fn skeleton(file: &File, offset: u32, has_placeholders: bool) -> Option<Completions> {
    let text = file.text;
    let word = text[line_at(text, offset)].trim_start_matches('\u{feff}').trim_end();
    let replaces = Span::of(word, text);
    let mut others = file.outline.functions.iter().filter(|&&function| text[function].trim_end() != word);
    let is_first = others.clone().next().is_none();
    let is_taken = others.any(|function| function.start <= offset && is_before_end(text, *function, offset))
        || file.outline.module.is_some_and(|module| meet(module, replaces));
    if is_taken || !replaces.touches(offset) || !word.chars().all(|letter| letter.is_ascii_alphabetic()) {
        return None;
    }

    let field = |number: u8, value: &str| {
        if !has_placeholders {
            return value.to_owned();
        }
        format!("${{{number}:{}}}", value.replace('\\', r"\\").replace('$', r"\$").replace('}', r"\}"))
    };
    // A RUN line among other functions would change what they are checked for.
    let needs_run_line = is_first && file.target_source != TargetSource::RunLines;
    let mut lines = Vec::from_iter(needs_run_line.then(|| run_line(file, field)));
    if !text[..replaces.start as usize].trim_end().ends_with("---") {
        lines.push("---".to_owned());
    }
    lines.push(format!("name: {}", field(3, "test")));
    let code = if has_placeholders { "    $0" } else { "    " };
    lines.extend(["tracksRegLiveness: true", "body: |", "  bb.0:", code, "..."].map(str::to_owned));
    // llc 22 takes `...` for a marker only if a newline follows it.
    if !text[replaces.end as usize..].contains('\n') {
        lines.push(String::new());
    }
    let item = Item {
        label: if needs_run_line { "new function, with a RUN line" } else { "new function" }.to_owned(),
        kind: Kind::Skeleton,
        detail: String::new(),
        documentation: None,
        template: Some(lines.join("\n")),
    };
    Some(Completions { replaces, items: vec![item] })
}

/// A function's span ends where the next marker starts, or else at the end of the text, which is still its own.
fn is_before_end(text: &str, function: Span, offset: u32) -> bool {
    offset < function.end || function.end as usize == text.len()
}

fn run_line(file: &File, field: impl Fn(u8, &str) -> String) -> String {
    let target = &file.targets[0];
    let own_triple = target.triple.to_string();
    let (triple, cpu) = match file.target_source {
        TargetSource::Nothing => USUAL_TARGET,
        _ => (own_triple.as_str(), target.cpu.as_deref().unwrap_or_default()),
    };
    let mut line = format!("# RUN: llc -mtriple={}", field(1, triple));
    if !cpu.is_empty() {
        line += &format!(" -mcpu={}", field(2, cpu));
    }
    if !target.features.is_empty() {
        line += &format!(" -mattr={}", field(4, &target.features));
    }
    line + " -run-pass=none -o - %s"
}

#[cfg(test)]
mod tests {
    use verifier::Options;

    use super::*;

    /// The text after the skeleton is accepted.
    fn accepted(marked: &str, options: &Options) -> Option<String> {
        let mut text = marked.replace('¦', "");
        let offer = skeleton(&File::open(&text, options).unwrap(), marked.find('¦').unwrap() as u32, false)?;
        text.replace_range(offer.replaces.range(), offer.items[0].template.as_ref().unwrap());
        Some(text)
    }

    #[test]
    fn an_empty_file_becomes_a_clean_test() {
        let mut options = Options::default();
        for (cpu, target) in [(None, "-mcpu=gfx942"), (Some("gfx1100"), "-mcpu=gfx1100"), (Some("znver3"), "x86_64")] {
            options.flags.cpu = cpu.map(str::to_owned);
            for start in ["¦", "fun¦", "\u{feff}¦\r\n", "# a comment\n¦", "---\nna¦\n"] {
                let text = accepted(start, &options).expect(start);
                let plain = Options::default();
                let file = File::open(&text, &plain).unwrap();
                assert!(text.ends_with("...\n") || text.ends_with("...\r\n"), "{text}");
                assert!(text.contains(target) && file.check().is_empty(), "{text}");
                assert_eq!((file.target_source, file.outline.functions.len()), (TargetSource::RunLines, 1), "{text}");
            }
        }
    }

    #[test]
    fn a_later_function_gets_no_run_line_and_other_places_get_nothing() {
        let options = Options::default();
        assert!(!accepted("name: f\n...\n¦", &options).unwrap().contains("RUN"));
        for taken in ["name: f\n¦", "name: f\nal¦\n...\n", "name: f\n¦\n...", "--- |\n¦\n  @g = global i8 0", "...¦"]
        {
            assert_eq!(accepted(taken, &options), None, "{taken}");
        }
    }
}
