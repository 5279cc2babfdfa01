//! Finds and reads the files that the user names.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use verifier::Refusal;

pub struct Input {
    /// As it was given. For standard input, the name that it goes by.
    pub path: PathBuf,
    /// `None` for a stream.
    pub size: Option<u64>,
    kind: Kind,
}

enum Kind {
    File,
    Stdin,
    /// A folder that could not be searched, and why.
    Unsearchable(String),
}

/// The named files, and the `.mir` files in the named folders, each once.
pub fn find(paths: &[PathBuf], stdin_name: Option<&Path>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        match Input::named(path) {
            input if input.is_stdin() => inputs.push(Input { path: stdin_name.unwrap_or(path).to_owned(), ..input }),
            Input { size: None, .. } if path.is_dir() => inputs.extend(walk(path)),
            input => inputs.push(input),
        }
    }
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert((input.path.clone().into_os_string(), input.is_stdin())));
    inputs
}

fn walk(folder: &Path) -> impl Iterator<Item = Input> {
    let entries = WalkBuilder::new(folder).require_git(false).sort_by_file_name(Ord::cmp).build();
    entries.filter_map(|entry| match entry {
        Ok(entry) if entry.path().extension().is_some_and(|extension| extension == "mir") => {
            Some(Input::named(entry.path())).filter(|input| input.size.is_some())
        }
        Ok(_) => None,
        Err(error) => Some(Input { path: folder.to_owned(), size: None, kind: Kind::Unsearchable(error.to_string()) }),
    })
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

    pub fn is_stdin(&self) -> bool {
        matches!(self.kind, Kind::Stdin)
    }

    /// A file past the limit is refused unread, and a stream as soon as it passes the limit.
    pub fn read(&self) -> anyhow::Result<Vec<u8>> {
        const LIMIT: u64 = mir::MAX_FILE_SIZE as u64;
        let size = self.size.unwrap_or(0);
        anyhow::ensure!(size <= LIMIT, Refusal::TooLarge);
        let source: Box<dyn Read> = match &self.kind {
            Kind::File => Box::new(fs::File::open(&self.path)?),
            Kind::Stdin => Box::new(io::stdin()),
            Kind::Unsearchable(reason) => anyhow::bail!("{reason}"),
        };
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize)?;
        let read = source.take(LIMIT + 1).read_to_end(&mut bytes)?;
        anyhow::ensure!(read as u64 <= LIMIT, Refusal::TooLarge);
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
