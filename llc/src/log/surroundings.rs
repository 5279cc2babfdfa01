//! What a log says around a dump: the command line, and the IR.

use std::sync::Arc;

use mir::TargetFlags;

use super::ir::Ir;

/// What `clang -cc1` calls llc's options.
const OPTIONS_OF_CLANG: [(&str, &str); 4] = [
    ("triple", "mtriple"),
    ("target-cpu", "mcpu"),
    ("target-feature", "mattr"),
    ("mrelocation-model", "relocation-model"),
];

pub(super) struct Surroundings {
    pub command: Option<Arc<Command>>,
    pub module: Option<Arc<Ir>>,
    /// The function as it was last shown by itself.
    pub definition: Option<Arc<Ir>>,
}

impl Surroundings {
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

/// The options of a command line that have a say in llc's verdict.
pub(super) struct Command(Vec<(String, String)>);

impl Command {
    /// `None` unless the line says something of the target.
    pub fn read(line: &str) -> Option<Command> {
        let is_compiler = |word: &&str| {
            let program = word.rsplit(['/', '\\']).next().unwrap_or(word);
            *word == "-cc1" || program.strip_prefix("llc").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let words = line.split_whitespace().map(|word| word.trim_matches(['"', '\'', '`']));
        let mut words = words.skip_while(|word| !is_compiler(word)).take_while(|word| !["|", "&&", ";"].contains(word));
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            let Some((name, attached)) = TargetFlags::split(word) else { continue };
            let name = OPTIONS_OF_CLANG.iter().find(|(own, _)| *own == name).map_or(name, |(_, llc)| llc);
            if TargetFlags::has(name) {
                let value = attached.or_else(|| words.next()).unwrap_or_default().trim_matches(['"', '\'']);
                options.extend(is_plain(value).then(|| (name.to_owned(), value.to_owned())));
            }
        }
        let command = Command(options);
        ["mtriple", "march", "mcpu"].iter().any(|name| command.has(name)).then_some(command)
    }

    pub fn has(&self, name: &str) -> bool {
        self.options().any(|(given, _)| given == name)
    }

    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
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
