//! Finds and reads the files that the user names.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use mir::log::HEAD_SIZE;
use verifier::Refusal;

use crate::terminal;

pub struct Input {
    /// As it was given. For standard input, the name that it goes by.
    pub path: PathBuf,
    /// `None` for a stream.
    pub size: Option<u64>,
    kind: Kind,
}

pub enum Content {
    Text(Vec<u8>),
    Log(Box<dyn Read>),
}

enum Kind {
    File,
    Stdin,
    /// What a search met and cannot check, and why.
    Unusable(String),
}

/// The named files, and the `.mir` files in the named folders, each once.
pub fn find(paths: &[PathBuf], stdin_name: Option<&Path>) -> Vec<Input> {
    const NO_MIR: &str = "this folder has no .mir files, unless they are hidden or ignored";
    let (mut inputs, mut empty_folders) = (Vec::new(), Vec::new());
    for path in paths {
        let before = inputs.len();
        match Input::named(path) {
            input if input.is_stdin() => inputs.push(Input { path: stdin_name.unwrap_or(path).to_owned(), ..input }),
            Input { size: None, .. } if path.is_dir() => inputs.extend(walk(path)),
            _ if path.extension().is_none() && path.iter().count() == 1 && fs::symlink_metadata(path).is_err() => {
                inputs.push(Input::unusable(path, "there is no such file, folder or command; see `mirverify --help`"));
            }
            input => inputs.push(input),
        }
        empty_folders.extend((inputs.len() == before).then_some(path));
    }
    // A run that checks nothing has failed. But a pattern such as `test/CodeGen/*` may well match an empty folder.
    if inputs.is_empty() {
        inputs.extend(empty_folders.into_iter().map(|folder| Input::unusable(folder, NO_MIR)));
    } else {
        for folder in empty_folders {
            terminal::warn(format_args!("{}: {NO_MIR}", folder.display()));
        }
    }
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert((input.path.clone().into_os_string(), input.is_stdin())));
    inputs
}

fn walk(folder: &Path) -> impl Iterator<Item = Input> {
    let entries = WalkBuilder::new(folder).require_git(false).sort_by_file_name(Ord::cmp).build();
    entries.filter_map(|entry| match entry {
        Ok(entry) if entry.path().extension().is_some_and(|extension| extension == "mir") => found(entry.path()),
        Ok(_) => None,
        Err(ignore::Error::WithPath { path, err }) => Some(Input::unusable(&path, root_cause(*err))),
        Err(error) => Some(Input::unusable(folder, error)),
    })
}

/// The input for a `.mir` entry of a folder. `None` if the entry is itself a folder.
fn found(path: &Path) -> Option<Input> {
    Some(match fs::metadata(path) {
        Ok(file) if file.is_file() => Input { path: path.to_owned(), size: Some(file.len()), kind: Kind::File },
        Ok(folder) if folder.is_dir() => return None,
        // Reading a pipe that nobody named would hang.
        Ok(_) => Input::unusable(path, "this is not a regular file"),
        Err(error) if path.is_symlink() => Input::unusable(path, format_args!("cannot follow this link: {error}")),
        Err(error) => Input::unusable(path, error),
    })
}

/// Describes an error without the path, which the walker's own message would repeat.
fn root_cause(error: ignore::Error) -> String {
    error.io_error().map_or_else(|| error.to_string(), |error| format!("cannot search this folder: {}", error.kind()))
}

impl Input {
    /// `-` is standard input.
    pub fn named(path: &Path) -> Input {
        let (kind, metadata) = if path.as_os_str() == "-" {
            (Kind::Stdin, stdin_metadata())
        } else {
            (Kind::File, fs::metadata(path).ok())
        };
        Input { path: path.to_owned(), size: metadata.filter(fs::Metadata::is_file).map(|file| file.len()), kind }
    }

    fn unusable(path: &Path, reason: impl ToString) -> Input {
        Input { path: path.to_owned(), size: None, kind: Kind::Unusable(reason.to_string()) }
    }

    pub fn is_stdin(&self) -> bool {
        matches!(self.kind, Kind::Stdin)
    }

    /// A long text that is not MIR passes for a log that has yet to come to its dumps, unless it is assembly.
    pub fn is_log(&self, bytes: &[u8]) -> bool {
        let shorter = &bytes[..bytes.len().min(HEAD_SIZE - 1)];
        mir::log::is_log(bytes) && (mir::log::is_log(shorter) || !self.is_assembly(&String::from_utf8_lossy(shorter)))
    }

    pub fn is_assembly(&self, text: &str) -> bool {
        asm::is_assembly(&self.path, text)
    }

    /// A file past the limit is refused unread, and a stream as soon as it passes the limit.
    pub fn read(&self) -> anyhow::Result<Vec<u8>> {
        self.read_rest(Vec::new(), self.source()?)
    }

    /// The same, unless the start shows that this is a log, which has no limit.
    pub fn open(&self) -> anyhow::Result<Content> {
        let mut source = self.source()?;
        let size = self.size.unwrap_or(0);
        let expected = size.min(HEAD_SIZE as u64) as usize;
        let mut head = Vec::with_capacity(expected + 1);
        let is_all = source.by_ref().take(HEAD_SIZE as u64).read_to_end(&mut head)?.max(expected) < HEAD_SIZE;
        Ok(if !self.is_log(&head) {
            Content::Text(if is_all { head } else { self.read_rest(head, source)? })
        } else if is_all {
            Content::Log(Box::new(io::Cursor::new(head)))
        } else {
            Content::Log(Box::new(io::Cursor::new(head).chain(source)))
        })
    }

    fn source(&self) -> anyhow::Result<Box<dyn Read>> {
        Ok(match &self.kind {
            Kind::File => Box::new(fs::File::open(&self.path)?),
            Kind::Stdin => Box::new(io::stdin()),
            Kind::Unusable(reason) => anyhow::bail!("{reason}"),
        })
    }

    fn read_rest(&self, mut bytes: Vec<u8>, source: impl Read) -> anyhow::Result<Vec<u8>> {
        const LIMIT: u64 = mir::MAX_FILE_SIZE as u64;
        let size = self.size.unwrap_or(0);
        anyhow::ensure!(size <= LIMIT, Refusal::TooLarge);
        bytes.try_reserve_exact((size as usize).saturating_sub(bytes.len()))?;
        source.take(LIMIT + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
        anyhow::ensure!(bytes.len() as u64 <= LIMIT, Refusal::TooLarge);
        Ok(bytes)
    }
}

/// Tells the size of a file that was redirected to standard input.
fn stdin_metadata() -> Option<fs::Metadata> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    fs::File::from(handle.ok()?).metadata().ok()
}
