//! What a text says of the GPU that it is for.

use isa::Subtarget;
use memchr::memmem;

#[derive(Default, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    pub cpu: Option<&'a str>,
    /// As for `-mattr`.
    pub features: Vec<&'static str>,
}

impl<'a> Header<'a> {
    pub fn of(text: &'a str) -> Header<'a> {
        let target = argument(text, ".amdgcn_target").and_then(|rest| rest.split('"').nth(1));
        let id = target.and_then(|target| Some(&target[target.find("gfx")?..]));
        let mut features = Vec::new();
        // Code that names no target is checked with xnack off.
        if id.is_none_or(|id| id.contains("xnack-")) {
            features.push("-xnack");
        }
        if argument(text, ".amdhsa_tg_split").is_some_and(|value| value.starts_with('1')) {
            features.push("+tgsplit");
        }
        let mentions =
            |words: &[&str]| words.iter().any(|word| memmem::find(text.as_bytes(), word.as_bytes()).is_some());
        // llvm-objdump prints `vcc_lo` whatever the wave size, so only what is done with `exec` speaks for wave32.
        let is_wave64 = match argument(text, ".amdhsa_wavefront_size32") {
            Some(value) => value.starts_with('0'),
            None => {
                mentions(&["saveexec_b64", "_b64 exec,", "_e32 vcc,"]) && !mentions(&["saveexec_b32", "_b32 exec_lo,"])
            }
        };
        if is_wave64 {
            features.push("+wavefrontsize64");
        }
        let cpu = id.and_then(|id| id.split([':', '+']).next());
        // LLVM has dropped these early versions of gfx942.
        Header { cpu: cpu.map(|cpu| if matches!(cpu, "gfx940" | "gfx941") { "gfx942" } else { cpu }), features }
    }
}

/// The rest of the first line that starts with `directive`.
fn argument<'a>(text: &'a str, directive: &str) -> Option<&'a str> {
    let starts_line = |&at: &usize| {
        let before = text[..at].trim_end_matches([' ', '\t', '\u{feff}']);
        before.is_empty() || before.ends_with('\n')
    };
    let at = memmem::find_iter(text.as_bytes(), directive).find(starts_line)?;
    Some(text[at + directive.len()..].lines().next()?.trim())
}

/// The GPU's generation, clamped to the range from 8 to 12, over which the layout of a wait varies.
pub(crate) fn generation(subtarget: &Subtarget) -> u32 {
    let generations = [(12, "gfx12-insts"), (11, "gfx11-insts"), (10, "gfx10-insts"), (9, "gfx9-insts")];
    generations.iter().find(|row| subtarget.has(row.1)).map_or(8, |row| row.0)
}
