//! What a file is checked for in one release.

use std::sync::{Arc, OnceLock};

use model::release::Release;
use model::{Coverage, Machine, Progress};

use super::targets::{self, Chosen};
use super::{File, Options, Refusal, Target};

pub(super) struct Setup {
    /// With the release settled.
    pub options: Options,
    pub chosen: Chosen,
    /// The release is only a candidate for the file, so its errors are just counted and need no "did you mean".
    pub is_on_trial: bool,
    /// For each target, the machine of the functions that have no CPU or features of their own.
    pub machines: Vec<OnceLock<Arc<Machine>>>,
    /// How far the file's functions show that its code has come.
    pub shown_stage: OnceLock<Progress>,
}

impl Setup {
    pub fn new(file: &File, release: u32) -> Result<Setup, Refusal> {
        let options = Options { release: file.options.release.with_number(release), ..file.options.clone() };
        let module = file.module.as_ref();
        let chosen = targets::choose(file.text, &file.outline, module, &file.names, &file.script, &options)?;
        for target in &chosen.targets {
            options.check_description(&target.triple)?;
        }
        Ok(Setup::on_trial(options, chosen))
    }

    fn on_trial(options: Options, chosen: Chosen) -> Setup {
        Setup {
            machines: chosen.targets.iter().map(|_| OnceLock::new()).collect(),
            shown_stage: OnceLock::new(),
            options,
            chosen,
            is_on_trial: true,
        }
    }

    /// The setup for the release itself, if this one allows for a fork or an ancient release.
    pub fn natively(&self) -> Option<Setup> {
        self.release().is_newer.then(|| Setup::on_trial(self.options.clone(), self.chosen.natively()))
    }

    /// A release that has no description is given as the nearest one that has, and marked as newer.
    pub fn release(&self) -> Release {
        let (isa, trust) = self.chosen.targets[0].description(&self.options);
        if trust.coverage == Coverage::Exact {
            return self.options.release.number().into();
        }
        Release { number: isa.release(), is_newer: trust.is_newer || isa.release() != self.options.release.number() }
    }

    /// Whether the user named this very release, so that bringing the text to its form is what they want.
    pub fn is_named(&self) -> bool {
        self.options.release.is_named() && !self.release().is_newer
    }

    /// Whether every target has a description of this very release.
    pub fn is_described(&self) -> bool {
        self.chosen.targets.iter().all(|target| {
            let description = self.options.catalog.nearest(&target.triple, self.options.release.number());
            description.is_some_and(|isa| self.options.trust(isa).coverage == Coverage::Exact)
        })
    }

    pub fn machine(&self, target: &Target, own_cpu: Option<&str>, own_features: Option<&str>) -> Arc<Machine> {
        let make = || {
            let mut machine = target.machine(own_cpu, own_features, &self.options);
            machine.abi = self.chosen.abi.clone();
            Arc::new(machine)
        };
        // `target` nearly always points into this list, so compare addresses before comparing strings.
        let targets = &self.chosen.targets;
        let own = targets.iter().position(|known| std::ptr::eq(known, target));
        match own.or_else(|| targets.iter().position(|known| known == target)) {
            Some(index) if own_cpu.or(own_features).is_none() => self.machines[index].get_or_init(make).clone(),
            _ => make(),
        }
    }
}
