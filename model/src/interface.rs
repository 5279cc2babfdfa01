//! How the user chooses what is checked, so that a message can give its advice in their terms.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Interface {
    #[default]
    CommandLine,
    Editor,
}

/// The choices that messages refer to.
#[derive(Debug, Clone, Copy)]
pub enum Setting {
    Triple,
    Cpu,
    Release,
    Llc,
}

impl Interface {
    /// `--mcpu`, or `mirverify.cpu`.
    pub fn name(self, setting: Setting) -> &'static str {
        let (flag, key) = match setting {
            Setting::Triple => ("--mtriple", "mirverify.triple"),
            Setting::Cpu => ("--mcpu", "mirverify.cpu"),
            Setting::Release => ("--llvm", "mirverify.llvm"),
            Setting::Llc => ("--llc", "mirverify.llc"),
        };
        match self {
            Interface::CommandLine => flag,
            Interface::Editor => key,
        }
    }

    /// The name as a part of a sentence: `--mcpu`, or `the setting mirverify.cpu`.
    pub fn phrase(self, setting: Setting) -> String {
        match self {
            Interface::CommandLine => self.name(setting).to_owned(),
            Interface::Editor => format!("the setting {}", self.name(setting)),
        }
    }
}
