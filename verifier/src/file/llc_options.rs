//! The options of llc that have a say in its verdict, whether they stand in a RUN line or on a command line.

use model::Abi;

use super::TargetFlags;

/// Beside those that name the target.
const CODE_GENERATION: [&str; 4] = ["float-abi", "frame-pointer", "relocation-model", "target-abi"];

/// The values of `-frame-pointer` other than its default.
const FRAME_POINTER_KINDS: [&str; 4] = ["all", "non-leaf", "non-leaf-no-reserve", "reserved"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LlcOptions {
    pub flags: TargetFlags,
    /// One for each of [`CODE_GENERATION`].
    values: [Option<String>; CODE_GENERATION.len()],
}

impl LlcOptions {
    /// The name in `-name=value` or `--name`, and the value if it is attached. `None` if `word` is no option.
    pub fn split(word: &str) -> Option<(&str, Option<&str>)> {
        let option = word.strip_prefix("--").or(word.strip_prefix('-')).filter(|option| !option.is_empty())?;
        Some(option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))))
    }

    /// Whether this is an option for [`Self::set`]. They all take a value.
    pub fn has(name: &str) -> bool {
        matches!(name, "mtriple" | "march" | "mcpu" | "mattr") || CODE_GENERATION.contains(&name)
    }

    /// As for llc, features add up, any other value replaces the one before it, and an empty value is none.
    pub fn set(&mut self, name: &str, value: &str) {
        let given = Some(value.to_owned()).filter(|value| !value.is_empty());
        match (name, position(name)) {
            ("mtriple", _) => self.flags.triple = given,
            ("march", _) => self.flags.arch = given,
            ("mcpu", _) => self.flags.cpu = given,
            ("mattr", _) => {
                self.flags.features = self.flags.features.take().into_iter().chain(given).reduce(|a, b| a + "," + &b);
            }
            (_, Some(index)) => self.values[index] = given,
            (_, None) => {}
        }
    }

    /// As llc takes them.
    pub(super) fn arguments(&self) -> impl Iterator<Item = String> {
        let TargetFlags { triple, arch, cpu, features } = &self.flags;
        let of_target = [("mtriple", triple), ("march", arch), ("mcpu", cpu), ("mattr", features)];
        let all = of_target.into_iter().chain(CODE_GENERATION.into_iter().zip(&self.values));
        all.filter_map(|(name, value)| Some(format!("-{name}={}", value.as_ref()?)))
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.values[position(name)?].as_deref()
    }

    pub(super) fn abi<'o>(runs: impl IntoIterator<Item = &'o LlcOptions>) -> Abi {
        let mut abi = Abi::default();
        for run in runs {
            abi.is_overridden |= run.value("target-abi").is_some();
            abi.relocation_models.extend([run.value("relocation-model").map(str::to_owned)]);
        }
        abi.relocation_models.sort();
        abi.relocation_models.dedup();
        abi
    }

    pub(super) fn frame_pointer(&self) -> Option<&'static str> {
        FRAME_POINTER_KINDS.into_iter().find(|&kind| Some(kind) == self.value("frame-pointer"))
    }
}

fn position(name: &str) -> Option<usize> {
    CODE_GENERATION.iter().position(|&known| known == name)
}
