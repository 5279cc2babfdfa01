//! What a log says around a dump: the command line, and the IR.

use std::sync::Arc;

use mir::TargetFlags;

use super::ir::Ir;
use super::selected::Known;

/// What `clang -cc1` calls llc's options.
const OPTIONS_OF_CLANG: [(&str, &str); 4] = [
    ("triple", "mtriple"),
    ("target-cpu", "mcpu"),
    ("target-feature", "mattr"),
    ("mrelocation-model", "relocation-model"),
];

/// These choose the first pass that llc runs.
pub(super) const STARTING_OPTIONS: [&str; 4] = ["run-pass", "passes", "start-before", "start-after"];

pub(super) struct Surroundings {
    pub command: Option<Arc<Command>>,
    pub module: Option<Arc<Ir>>,
    /// The function as it was last shown by itself.
    pub definition: Option<Arc<Ir>>,
    /// What the module tells, if we have run llc ourselves.
    pub known: Option<Arc<Known>>,
}

impl Surroundings {
    /// The release that the command line names.
    pub fn release(&self) -> Option<u32> {
        self.command.as_ref()?.release
    }

    /// The IR that tells most of the function `name`.
    pub fn ir_of(&self, name: &str) -> Option<&Ir> {
        [&self.module, &self.definition].into_iter().flatten().map(Arc::as_ref).find(|ir| ir.has(name))
    }

    /// The definition of the function `name` up to its body, as far as it is known.
    pub fn signature(&self, name: &str) -> String {
        let shown = self.ir_of(name).and_then(|ir| ir.signature(name));
        shown.unwrap_or_else(|| format!("define void @{}()", mir::ir::encode_name(name)))
    }
}

/// What a command line tells of the dumps.
pub(super) struct Command {
    /// Those that have a say in llc's verdict.
    options: Vec<(String, String)>,
    /// As in `llc-22` or `/usr/lib/llvm-22/bin/clang`.
    pub release: Option<u32>,
    /// llc starts in the middle of its pipeline, or runs single passes.
    pub skips_passes: bool,
}

impl Command {
    /// `None` unless the line says something of the target.
    pub fn read(line: &str) -> Option<Command> {
        let is_compiler = |word: &&str| {
            let program = word.rsplit(['/', '\\']).next().unwrap_or(word);
            *word == "-cc1" || program.strip_prefix("llc").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let words = line.split_whitespace().map(|word| word.trim_matches(['"', '\'', '`']));
        let start = words.clone().position(|word| is_compiler(&word))?;
        let program = words.clone().take(start + 1).filter(|&word| word != "-cc1").last();
        let mut words = words.skip(start).take_while(|word| !["|", "&&", ";"].contains(word));
        let (mut options, mut skips_passes) = (Vec::new(), false);
        while let Some(word) = words.next() {
            skips_passes |= STARTING_OPTIONS.contains(&option_name(word));
            let Some((name, attached)) = TargetFlags::split(word) else { continue };
            let name = OPTIONS_OF_CLANG.iter().find(|(own, _)| *own == name).map_or(name, |(_, llc)| llc);
            if TargetFlags::has(name) {
                let value = attached.or_else(|| words.next()).unwrap_or_default().trim_matches(['"', '\'']);
                options.extend(is_plain(value).then(|| (name.to_owned(), value.to_owned())));
            }
        }
        let command = Command { options, release: program.and_then(release_in), skips_passes };
        ["mtriple", "march", "mcpu"].iter().any(|name| command.has(name)).then_some(command)
    }

    pub fn has(&self, name: &str) -> bool {
        self.options().any(|(given, _)| given == name)
    }

    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.options.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// `mcpu` for `--mcpu=gfx900`. It is empty for a word that is no option.
pub(super) fn option_name(word: &str) -> &str {
    word.strip_prefix('-').and_then(|word| word.trim_start_matches('-').split('=').next()).unwrap_or_default()
}

fn release_in(program: &str) -> Option<u32> {
    let number = |part: &str| ["llc-", "clang-", "llvm-"].iter().find_map(|it| part.strip_prefix(it)?.parse().ok());
    program.rsplit(['/', '\\']).find_map(number)
}

/// Whether a value can stand in a RUN line, which a shell will read, as it is.
pub(super) fn is_plain(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-_.,".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_is_read_from_llc_and_from_clang() {
        let read = |line| {
            let command = Command::read(line)?;
            Some(command.options().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(read("$ \"/b/llc\" \"-mtriple=a\" -mcpu c x.ll | tool -mcpu=d").unwrap(), "mtriple=a mcpu=c");
        assert_eq!(read("clang -cc1 -triple a -target-feature -b -O2").unwrap(), "mtriple=a mattr=-b");
        assert_eq!(read("llc -mtriple=a -mcpu=$(id)").unwrap(), "mtriple=a");
        assert_eq!(read("llc -O2 fails, but opt does not"), None);
    }
}
