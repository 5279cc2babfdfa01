//! The passes that a log names, and how far they have brought a function.

use std::fmt;
use std::sync::LazyLock;

use mir::log::{Banner, Side};
use model::Progress;
use rustc_hash::FxHashMap;

/// Each line has a title or a class, a release, and the pass's argument name from that release on, with tabs between
/// them. `remake-pass-names` asks llc for them.
const NAMES: &str = include_str!("pass-names.tsv");

/// AMDGPU's last passes, in order, with what is done once each has run.
const LAST_PASSES: [(&str, Progress); 17] = [
    ("si-insert-waitcnts", Progress::HasWaits),
    ("si-mode-register", Progress::HasWaits),
    ("si-insert-hard-clauses", Progress::HasWaits),
    ("si-late-branch-lowering", Progress::HasWaits),
    ("amdgpu-set-wave-priority", Progress::HasWaits),
    ("si-pre-emit-peephole", Progress::HasWaits),
    ("post-RA-hazard-rec", Progress::HasNops),
    ("amdgpu-wait-sgpr-hazards", Progress::Final),
    ("amdgpu-lower-vgpr-encoding", Progress::Final),
    ("amdgpu-insert-delay-alu", Progress::Final),
    ("branch-relaxation", Progress::Final),
    ("remove-loads-into-fake-uses", Progress::Final),
    ("livedebugvalues", Progress::Final),
    ("live-debug-values", Progress::Final),
    ("machine-sanmd", Progress::Final),
    ("amdgpu-preload-kern-arg-prolog", Progress::Final),
    ("stack-frame-layout", Progress::Final),
];

const ALLOCATORS: [&str; 4] = ["greedy", "regallocbasic", "regallocfast", "regallocpbqp"];

/// The passes that targets run between instruction selection and `finalize-isel`.
const UNVERIFIED_PASSES: &str = "si-fix-sgpr-copies si-i1-copies x86-argument-stack-slot ppc-vsx-copy systemz-ld-cleanup \
    hexagon-vextract hexagon-gen-pred-pass hexagon-loop-resched-pass hexagon-split-double hexagon-peephole \
    hexagon-constp hexinsert hexagon-early-if wasm-argument-move wasm-set-p2align-operands wasm-fix-br-table-defaults";

/// Where in the pipeline a dump was made. It displays as `after si-fold-operands`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pass {
    pub side: Side,
    /// `SI Fold Operands`, or under the new pass manager `SIFoldOperandsPass`.
    pub title: String,
    /// `si-fold-operands`
    pub argument: Option<String>,
    /// How often the pass has run on the function before, as in llc's `-stop-after=PASS,1`.
    pub instance: usize,
    /// The log does not show the argument name, which depends on the release.
    is_looked_up: bool,
}

impl Pass {
    /// The argument name or else the title, and the instance unless it is the first.
    pub fn name(&self) -> String {
        let name = self.argument.as_deref().unwrap_or(&self.title);
        if self.instance == 0 { name.to_owned() } else { format!("{name},{}", self.instance) }
    }

    /// Gives the pass the argument name that it has in `release`.
    pub(super) fn rename_for(&mut self, release: u32) {
        if self.is_looked_up {
            self.argument = arguments_of(&self.title)
                .find(|&(since, _)| since <= release)
                .map(|(_, name)| name.to_owned())
                .or(self.argument.take());
        }
    }

    /// Whether it has this title, or this argument name in any release.
    pub(super) fn is_called(&self, name: &str) -> bool {
        self.argument.as_deref() == Some(name)
            || self.title == name
            || arguments_of(&self.title).any(|(_, argument)| argument == name)
    }

    /// Whether it makes spill slots.
    pub(super) fn allocates_registers(&self) -> bool {
        self.argument.as_deref().is_some_and(|name| ALLOCATORS.contains(&name))
    }

    /// The code has been selected, and `finalize-isel` has not run. llc does not verify it, as it may hold stand-ins.
    pub(super) fn is_before_verifying(&self) -> bool {
        match self.argument.as_deref() {
            Some("finalize-isel") => self.side == Side::Before,
            Some(_) if UNVERIFIED_PASSES.split(' ').any(|known| self.is_called(known)) => true,
            Some(name) => self.side == Side::After && name.ends_with("-isel"),
            None => self.side == Side::After && (self.title.ends_with("ISelPass") || self.title == Banner::SELECTOR),
        }
    }

    /// Whether it is llc's verifier, which changes nothing.
    pub(super) fn is_verifier(&self) -> bool {
        matches!(self.argument.as_deref(), Some("machineverifier" | "verify"))
            || ["MachineVerifierPass", "Verify generated machine code"].contains(&self.title.as_str())
    }

    pub(super) fn is_of_new_manager(&self) -> bool {
        !self.title.contains(' ') && self.title.ends_with("Pass")
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.side == Side::Before { "before" } else { "after" }, self.name())
    }
}

/// The passes that one function has been through.
#[derive(Default)]
pub(super) struct Pipeline {
    pub progress: Progress,
    /// The pass that made the code what it is in the newest dump. If the log has dumps before passes, this is the
    /// previous banner's pass.
    pub author: Option<Pass>,
    pub last: Option<Pass>,
    /// The passes before the first in the log did not run, so nothing may be expected of them.
    pub skips_passes: bool,
    counts: FxHashMap<(Side, String), usize>,
}

impl Pipeline {
    /// The pass that has begun, if the log seems to announce every pass.
    pub fn running(&self) -> Option<&Pass> {
        const SAMPLE: usize = 3;
        self.last.as_ref().filter(|pass| pass.side == Side::Before && self.counts.len() >= SAMPLE)
    }

    pub fn enter(&mut self, banner: &Banner) -> Pass {
        let is_from_verifier = banner.argument.is_none() && banner.title.contains(' ');
        // The verifier prints once more the dump that it refuses.
        if let Some(last) = self.last.as_ref().filter(|last| is_from_verifier && last.title == banner.title) {
            return Pass { side: banner.side, ..last.clone() };
        }
        let argument = banner.argument.clone().or_else(|| Some(arguments_of(&banner.title).next()?.1.to_owned()));
        let count = self.counts.entry((banner.side, argument.as_ref().unwrap_or(&banner.title).clone())).or_default();
        let is_looked_up = banner.argument.is_none();
        let pass = Pass { side: banner.side, title: banner.title.clone(), argument, instance: *count, is_looked_up };
        *count += 1;
        if let Some(position) = LAST_PASSES.iter().position(|(name, _)| Some(*name) == pass.argument.as_deref())
            && !self.skips_passes
        {
            let done = if pass.side == Side::After { &LAST_PASSES[..=position] } else { &LAST_PASSES[..position] };
            self.progress = done.iter().map(|&(_, progress)| progress).fold(self.progress, Progress::max);
        }
        if pass.side == Side::After && matches!(pass.argument.as_deref(), Some("cfi-fixup" | "cfi-instr-inserter")) {
            self.progress = Progress::HasCfi;
        }
        let ran = if pass.side == Side::After { Some(&pass) } else { self.last.as_ref() };
        if let Some(ran) = ran.filter(|ran| !ran.is_verifier()) {
            self.author = Some(Pass { side: Side::After, ..ran.clone() });
        }
        self.last.insert(pass).clone()
    }
}

/// The argument names that the pass of this title has had, the newest first, each with the first release that has it.
fn arguments_of(title: &str) -> impl Iterator<Item = (u32, &'static str)> {
    static BY_TITLE: LazyLock<FxHashMap<&str, Vec<(u32, &str)>>> = LazyLock::new(|| {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for line in NAMES.lines().rev() {
            if let [title, release, name] = line.split('\t').collect::<Vec<_>>()[..] {
                all.entry(title).or_default().push((release.parse().unwrap_or(0), name));
            }
        }
        all
    });
    BY_TITLE.get(title).into_iter().flatten().copied()
}
