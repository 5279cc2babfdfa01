use isa::Catalog;

/// Everything from outside a file that decides how it is checked.
#[derive(Clone)]
pub struct Options {
    /// From the command line or the editor. These win over the file's RUN lines.
    pub flags: TargetFlags,
    /// From `mirverify.toml`, for a file that names no target.
    pub defaults: TargetFlags,
    /// The LLVM release whose verdict is wanted.
    pub release: u32,
    pub catalog: Catalog,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            flags: TargetFlags::default(),
            defaults: TargetFlags::default(),
            release: isa::NEWEST_BUNDLED,
            catalog: Catalog::default(),
        }
    }
}

/// llc's `-mtriple`, `-mcpu` and `-mattr`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TargetFlags {
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub features: Option<String>,
}
