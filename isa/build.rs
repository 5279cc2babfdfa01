//! Unpacks `tables/NAME-RELEASE.isa.zst`, so that the program can read the tables in place.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use ruzstd::decoding::FrameDecoder;

/// Only the pages that are written take up memory.
const MAX_TABLE_BYTES: usize = 64 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let out = env::var("OUT_DIR")?;
    let mut files = fs::read_dir("tables")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();

    let mut buffer = vec![0; MAX_TABLE_BYTES];
    let (mut entries, mut count, mut newest) = (String::new(), 0, 0);
    for file in files {
        let stem = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".isa.zst"));
        let Some((name, release)) = stem.and_then(|stem| stem.rsplit_once('-')) else { continue };
        let size = FrameDecoder::new().decode_all(&fs::read(&file)?, &mut buffer)?;
        let unpacked = format!("{name}-{release}.isa");
        fs::write(Path::new(&out).join(&unpacked), &buffer[..size])?;
        writeln!(
            entries,
            "Bundled {{ name: {name:?}, release: {release}, \
             bytes: include_bytes!({unpacked:?}), opened: OnceLock::new() }},"
        )?;
        count += 1;
        newest = newest.max(release.parse::<u32>()?);
    }
    let source = format!(
        "static BUNDLED: [Bundled; {count}] = [\n{entries}];\n\
         /// The newest LLVM release whose tables are bundled.\n\
         pub const NEWEST_BUNDLED: u32 = {newest};\n"
    );
    Ok(fs::write(Path::new(&out).join("bundled.rs"), source)?)
}
