//! Hover in a file that has several targets. What they agree on is said once, and the rest under their names.

use verifier::{File, Target, TargetSource};

use super::{Hover, hover};

pub fn for_each_target(file: &File, offset: u32) -> Option<Hover> {
    // Targets that were inferred are only guesses at one.
    let targets = if file.target_source == TargetSource::Inferred { &file.targets[..1] } else { &file.targets[..] };
    let ask = |target| Some((target, hover(file, target, offset)?));
    let answers: Vec<(&Target, Hover)> = targets.iter().filter_map(ask).collect();

    // Each paragraph with its earliest position, and the targets that have it.
    let mut paragraphs: Vec<(usize, &str, Vec<&Target>)> = Vec::new();
    for (target, answer) in &answers {
        for (position, text) in answer.markdown.split("\n\n").enumerate() {
            match paragraphs.iter_mut().find(|(_, known, having)| *known == text && !having.contains(target)) {
                Some((_, _, having)) => having.push(target),
                None => paragraphs.push((position, text, vec![target])),
            }
        }
    }
    paragraphs.sort_by_key(|&(position, ..)| position);
    let labelled = paragraphs.into_iter().map(|(_, text, having)| {
        if having.len() == targets.len() {
            return text.to_owned();
        }
        let names: Vec<String> = having.into_iter().map(|target| name(target, targets)).collect();
        // A list or a quoted line must start a paragraph of its own.
        format!("On {}:{}{text}", names.join(", "), if text.starts_with(['-', ' ']) { "\n\n" } else { " " })
    });
    Some(Hover { markdown: labelled.collect::<Vec<_>>().join("\n\n"), span: answers.first()?.1.span })
}

/// Its CPU, if that tells it from the others.
fn name(target: &Target, all: &[Target]) -> String {
    let is_telling = all.iter().filter(|other| other.cpu == target.cpu).count() == 1;
    let cpu = target.cpu.clone().filter(|cpu| is_telling && !cpu.is_empty());
    format!("`{}`", cpu.unwrap_or_else(|| target.to_string()).replace('`', ""))
}

#[cfg(test)]
mod tests {
    use verifier::Options;

    use super::*;

    fn markdown(cpus: &[&str], line: &str) -> String {
        let runs: String = cpus.iter().map(|cpu| format!("# RUN: llc -mtriple=amdgcn -mcpu={cpu} %s\n")).collect();
        let marked = format!("{runs}name: f\nbody: |\n  bb.0:\n    {line}\n");
        let (text, options) = (marked.replace('¦', ""), Options::default());
        for_each_target(&File::open(&text, &options).unwrap(), marked.find('¦').unwrap() as u32).unwrap().markdown
    }

    #[test]
    fn what_differs_is_said_for_each_cpu() {
        let load = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, ¦1, implicit $exec";
        assert_eq!(
            markdown(&["gfx900", "gfx942", "gfx1010"], load),
            "**cpol** takes an immediate\n\nOn `gfx900`, `gfx1010`: 1: `glc`\n\nOn `gfx942`: 1: `sc0`"
        );
        assert_eq!(markdown(&["gfx900", "gfx1010"], load), markdown(&["gfx900"], load));
        let wait = markdown(&["gfx1200", "gfx900", "gfx900 -mattr=+xnack"], "S_WAIT_LOAD¦CNT 0");
        assert!(wait.contains("On `amdgcn gfx900`, `amdgcn gfx900 +xnack`: side effects · **not on"), "{wait}");
    }
}
