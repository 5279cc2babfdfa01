//! Decompresses `tables/*.isa.zst`, so that the program can read the tables in place, and lists what they hold.

#[allow(dead_code, reason = "only the labels are read here")]
#[path = "src/format/container.rs"]
mod container;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use container::{Directory, FORMAT_VERSION, Header, Label};
use ruzstd::decoding::FrameDecoder;

/// Only the pages that are written take up memory.
const MAX_FILE_BYTES: usize = 64 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let out = env::var("OUT_DIR")?;
    let mut buffer = vec![0; MAX_FILE_BYTES];
    let (mut source, mut entries) = (String::new(), BTreeMap::new());
    for (number, path) in compressed_files()?.iter().enumerate() {
        let size = FrameDecoder::new().decode_all(&fs::read(path)?, &mut buffer)?;
        fs::write(Path::new(&out).join(format!("{number}.isa")), &buffer[..size])?;
        writeln!(source, "static FILE_{number}: [u8; {size}] = *include_bytes!(\"{number}.isa\");")?;
        let labels = labels(&buffer[..size]).ok_or(format!("{} is not of format {FORMAT_VERSION}", path.display()))?;
        for (position, Label { name, release, families }) in labels.into_iter().enumerate() {
            let entry = format!(
                "Bundled {{ name: {name:?}, release: {release}, families: &{families:?}, file: &FILE_{number}, \
                 position: {position}, opened: OnceLock::new() }},\n"
            );
            if entries.insert((name.to_owned(), release), entry).is_some() {
                return Err(format!("tables/ has {name} {release} twice").into());
            }
        }
    }
    let releases = || entries.keys().map(|&(_, release)| release);
    let (count, oldest, newest) = (entries.len(), releases().min().unwrap_or(0), releases().max().unwrap_or(0));
    writeln!(source, "static BUNDLED: [Bundled; {count}] = [\n{}];", entries.into_values().collect::<String>())?;
    writeln!(source, "/// The oldest LLVM release whose tables are bundled.")?;
    writeln!(source, "pub const OLDEST_BUNDLED: u32 = {oldest};")?;
    writeln!(source, "/// The newest LLVM release whose tables are bundled.")?;
    writeln!(source, "pub const NEWEST_BUNDLED: u32 = {newest};")?;
    Ok(fs::write(Path::new(&out).join("bundled.rs"), source)?)
}

fn compressed_files() -> std::io::Result<Vec<std::path::PathBuf>> {
    let mut paths = fs::read_dir("tables")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "zst"));
    paths.sort();
    Ok(paths)
}

fn labels(file: &[u8]) -> Option<Vec<Label<'_>>> {
    let (_, body) = Header::read(file).filter(|(header, _)| header.version == FORMAT_VERSION)?;
    Directory::all(body)?.into_iter().map(Directory::label).collect()
}
