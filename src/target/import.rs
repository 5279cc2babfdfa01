//! `mirverify target import`.

use std::path::Path;

use anyhow::Context;
use isa::import::{Llvm, Step, import};

use crate::status_line::StatusLine;
use crate::{Status, print, terminal};

pub fn run(llvm_config: &Path, targets: &[String]) -> anyhow::Result<Status> {
    let store = settings::store_folder().context("there is no home folder to store in; set MIRVERIFY_DATA_DIR")?;
    let llvm = Llvm::open(llvm_config)?;
    let progress = StatusLine::new(true);
    let outcomes = import(&llvm, targets, &store, |step: Step| {
        let message = format!("LLVM {}: {step}", llvm.version());
        // Without a terminal, each step gets a line of its own.
        if progress.is_hidden() { terminal::say(message) } else { progress.set(message) }
    });
    progress.finish();

    let (mut status, mut has_imported) = (Status::Clean, false);
    for outcome in outcomes? {
        match outcome {
            Ok(imported) => {
                print(&format!("Imported {} to {}", imported.target, imported.path.display()))?;
                if let Some(warning) = &imported.warning {
                    terminal::say(format_args!("warning: {warning}"));
                }
                has_imported = true;
            }
            Err(error) => {
                terminal::complain(error);
                status = Status::Failed;
            }
        }
    }
    let release = llvm.release();
    if has_imported && release != isa::NEWEST_BUNDLED {
        terminal::say(format_args!(
            "Outside a checkout of LLVM {release}, pass --llvm={release} or put `llvm = {release}` in mirverify.toml."
        ));
    }
    Ok(status)
}
