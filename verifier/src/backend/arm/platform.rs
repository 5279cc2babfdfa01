//! What the triple decides.

use isa::{Os, Triple};
use model::{Function, release};

#[derive(Clone, Copy)]
pub(super) struct Platform<'f>(&'f Function<'f>);

impl<'f> Platform<'f> {
    pub fn of(function: &'f Function<'f>) -> Self {
        Platform(function)
    }

    fn triple(self) -> &'f Triple {
        self.0.subtarget.triple()
    }

    pub fn is_darwin(self) -> bool {
        self.triple().os() == Os::Darwin
    }

    pub fn is_windows(self) -> bool {
        self.triple().os() == Os::Windows
    }

    pub fn is_mach_o(self) -> bool {
        let names = |format| self.triple().as_str().ends_with(format);
        names("macho") || self.is_darwin() && !names("elf") && !names("coff")
    }

    /// ARMv6 under iOS 2 or earlier, which a triple with no version counts as.
    pub fn is_early_ios(self) -> bool {
        let mut components = self.triple().as_str().split('-');
        let version = components.find_map(|system| system.strip_prefix("ios").or(system.strip_prefix("tvos")));
        let major = version.map(|version| version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0));
        self.0.has(release::ARM_EARLY_IOS_RESERVES_R9)
            && major.is_some_and(|major: u32| major < 3)
            && ["v6", "v6j", "v6k", "v6hl"].iter().any(|name| self.triple().arch().ends_with(name))
    }

    /// Apple Watch has an ABI of its own, which goes by the architecture and not by the system.
    fn is_watch(self) -> bool {
        self.triple().arch().ends_with("v7k")
    }

    fn has_microcontroller_abi(self) -> bool {
        if self.0.has(release::ARM_ABI_IGNORES_CPU) {
            self.triple().arch().split_once('v').is_some_and(|(_, version)| version.contains('m'))
        } else {
            self.0.subtarget.has("mclass")
        }
    }

    pub fn uses_setjmp_exceptions(self) -> bool {
        self.is_darwin() && !self.is_watch()
    }

    /// In bytes: 8 under the standard procedure call convention, and 4 under the one before it.
    pub fn stack_alignment(self) -> u64 {
        let triple = self.triple();
        let is_eabi = ["eabi", "gnueabi", "musleabi"].iter().any(|name| triple.has_component(name));
        let is_apple = self.is_mach_o() && triple.os() != Os::Unknown && !self.has_microcontroller_abi();
        if is_eabi {
            8
        } else if is_apple && self.is_watch() {
            16
        } else if is_apple || triple.has_component("netbsd") {
            4
        } else {
            8
        }
    }
}
