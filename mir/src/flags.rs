//! The options of llc that have a say in its verdict, whether they stand in a RUN line or on a command line.

/// llc's `-mtriple`, `-march`, `-mcpu` and `-mattr`, and the options that decide how code is generated.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct TargetFlags {
    pub triple: Option<String>,
    pub arch: Option<String>,
    pub cpu: Option<String>,
    pub features: Option<String>,
    pub float_abi: Option<String>,
    pub frame_pointer: Option<String>,
    pub relocation_model: Option<String>,
    pub target_abi: Option<String>,
    /// `true`, or not given.
    pub stack_realign: Option<String>,
}

impl TargetFlags {
    /// The name in `-name=value` or `--name`, and the value if it is attached. `None` if `word` is no option.
    pub fn split(word: &str) -> Option<(&str, Option<&str>)> {
        let option = word.strip_prefix("--").or(word.strip_prefix('-')).filter(|option| !option.is_empty())?;
        Some(option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))))
    }

    /// Whether this is an option for [`Self::set`] that takes a value.
    pub fn has(name: &str) -> bool {
        !TargetFlags::has_switch(name) && TargetFlags::default().by_name().iter().any(|&(known, _)| known == name)
    }

    /// Whether this is an option for [`Self::set`] whose value is `true` unless one is attached.
    pub fn has_switch(name: &str) -> bool {
        name == "stackrealign"
    }

    /// As for llc, features add up, any other value replaces the one before it, and an empty value is none.
    pub fn set(&mut self, name: &str, value: &str) {
        let given = Some(value.to_owned()).filter(|value| !value.is_empty());
        match name {
            "mtriple" => self.triple = given,
            "march" => self.arch = given,
            "mcpu" => self.cpu = given,
            "mattr" => self.features = self.features.take().into_iter().chain(given).reduce(|a, b| a + "," + &b),
            "float-abi" => self.float_abi = given,
            "frame-pointer" => self.frame_pointer = given,
            "relocation-model" => self.relocation_model = given,
            "target-abi" => self.target_abi = given,
            "stackrealign" => self.stack_realign = ["true", "1"].contains(&value).then(|| "true".to_owned()),
            _ => {}
        }
    }

    /// The name and the value of each option that is given.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.by_name().into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    /// Whether the flags decide the target, and do not just refine one.
    pub fn names_target(&self) -> bool {
        self.triple.is_some() || self.arch.is_some()
    }

    fn by_name(&self) -> [(&'static str, &Option<String>); 9] {
        [
            ("mtriple", &self.triple),
            ("march", &self.arch),
            ("mcpu", &self.cpu),
            ("mattr", &self.features),
            ("float-abi", &self.float_abi),
            ("frame-pointer", &self.frame_pointer),
            ("relocation-model", &self.relocation_model),
            ("target-abi", &self.target_abi),
            ("stackrealign", &self.stack_realign),
        ]
    }
}
