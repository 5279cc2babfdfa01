//! llc's logs: reading them a piece at a time, and the commands that take nothing else.

pub mod extract;
mod next;
pub mod origin;
mod page;
pub mod passes;
pub mod pressure;
mod stories;

use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use llc::log::{Log, NO_DUMP, Section};

use crate::input::{Content, Input};

const PIECE_SIZE: usize = 256 << 10;

/// Hands `take` each section of the log in `source`, in order.
pub fn read(mut source: impl Read, mut log: Log, mut take: impl FnMut(Section)) -> anyhow::Result<()> {
    let (mut piece, mut is_empty) = (vec![0; PIECE_SIZE], true);
    let mut take = |section| {
        is_empty = false;
        take(section);
    };
    loop {
        match source.read(&mut piece) {
            Ok(0) => break,
            Ok(size) => {
                for section in log.feed(&piece[..size])? {
                    take(section);
                }
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    for section in log.finish()? {
        take(section);
    }
    ensure!(!is_empty, NO_DUMP);
    Ok(())
}

/// The same for the file that a command is given.
fn read_named(path: &Path, log: Log, take: impl FnMut(Section)) -> anyhow::Result<()> {
    let result = Input::named(path).open().and_then(|content| match content {
        Content::Log(source) => read(source, log, take),
        Content::Text(bytes) => match verifier::decode(&bytes) {
            (_, Some(fault)) => anyhow::bail!(fault.message),
            _ => anyhow::bail!(
                "this is not a log of llc; `llc -print-after-all ... 2> LOG` writes one, and --llc=PATH needs none"
            ),
        },
    });
    result.with_context(|| path.display().to_string())
}
