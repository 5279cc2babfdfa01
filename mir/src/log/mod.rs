//! What llc prints: dumps of machine functions, its verifier's reports, and whatever stands between them.
//!
//! A log may be far larger than memory. [`Reader`] takes it a piece at a time and keeps only the [`Entry`]s that
//! matter. Each [`Excerpt`] owns its part of the log's text, and its spans count from the start of that part.

mod banner;
mod dump;
mod margin;
mod quirks;
mod reader;
mod recognise;
mod report;
#[cfg(test)]
mod tests;

pub use self::banner::{Banner, Side};
pub use self::dump::{Dump, FrameObject, Line};
pub use self::quirks::{Quirk, quirks};
pub use self::reader::Reader;
pub use self::recognise::{HEAD_SIZE, is_log};
pub use self::report::{Report, Site};

const BANNER: &str = "*** IR Dump ";
const DUMP_START: &str = "# Machine code for function ";
const DUMP_END: &str = "# End machine code for function ";
const REPORT_START: &str = "*** Bad machine code: ";

#[derive(Debug)]
pub enum Entry {
    /// A command line that may name a target. It is that of the dumps after it.
    Command(String),
    /// The command line that a crashed program prints. It is that of the dumps before it.
    CrashedCommand(String),
    /// The top level of an IR module, with `unreachable` for the body of each function.
    Module(String),
    /// The same for a function that is shown without its module, whose attribute groups are therefore not known.
    Definition(String),
    Excerpt(Excerpt),
}

/// A dump with the reports that follow it, reports alone, or a line that stands for a dump.
#[derive(Debug, Default)]
pub struct Excerpt {
    /// Whole lines, as they stand in the log.
    pub text: String,
    /// How many lines of the log come before [`Self::text`].
    pub lines_before: usize,
    /// How many bytes do.
    pub bytes_before: u64,
    pub banner: Option<Banner>,
    pub dump: Option<Dump>,
    /// The function that `-print-changed` does not dump, because the pass of [`Self::banner`] left it as it was.
    pub unchanged: Option<String>,
    pub reports: Vec<Report>,
    /// llc's closing count of its reports is there, and so is each of them.
    pub has_all_reports: bool,
}
