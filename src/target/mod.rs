//! `mirverify target`: the descriptions that files are checked against.

mod import;
mod show;

use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueHint};
use isa::{Description, Origin};
use settings::Finder;
use verifier::Options;

use crate::{Status, print, terminal};

#[derive(Subcommand)]
pub enum Command {
    /// List the descriptions that are at hand
    List,
    /// Show an opcode, a register or a register class
    Show {
        /// As MIR spells it. Without --mtriple, every target is searched
        #[arg(value_name = "OPCODE|REGISTER|CLASS")]
        name: String,
    },
    /// Make descriptions from your own LLVM, for later runs and the editor to use
    Import {
        /// An llvm-config, or the install or build directory that has it
        #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
        llvm_config: PathBuf,
        /// As `llvm-config --targets-built` names them [default: all]
        #[arg(value_name = "TARGET")]
        targets: Vec<String>,
    },
}

pub fn run(command: Command, finder: &Finder) -> anyhow::Result<Status> {
    match command {
        Command::List => describe(finder, |options| Ok(list(&options.catalog))),
        Command::Show { name } => describe(finder, |options| show::find(&name, options)),
        Command::Import { llvm_config, targets } => import::run(&llvm_config, &targets),
    }
}

/// Prints `text` for the options of a file in the current folder.
fn describe(finder: &Finder, text: impl FnOnce(&Options) -> anyhow::Result<String>) -> anyhow::Result<Status> {
    let options = &finder.settings_for(Path::new("-"))?.options;
    print(&text(options)?)?;
    for (path, error) in options.catalog.faults() {
        terminal::say(format_args!("warning: {}: {error}", path.display()));
    }
    Ok(Status::Clean)
}

fn list(catalog: &isa::Catalog) -> String {
    let mut descriptions: Vec<&Description> = catalog.iter().collect();
    descriptions.sort_by_key(|description| (description.name(), description.release(), description.origin()));
    let row = |description: &&'static Description| {
        let (release, origin) = match description.origin() {
            Origin::Bundled => (description.release().to_string(), "bundled"),
            Origin::Imported => (description.release().to_string(), "imported"),
            Origin::Handwritten => ("any".to_owned(), "written by hand"),
        };
        let [name, triple, origin] = [description.name(), description.default_triple(), origin].map(str::to_owned);
        [name, release, triple, description.opcodes().len().to_string(), origin]
    };
    let heading = ["TARGET", "LLVM", "TRIPLE", "OPCODES", "ORIGIN"].map(str::to_owned);
    terminal::table(&[heading].into_iter().chain(descriptions.iter().map(row)).collect::<Vec<_>>())
}
