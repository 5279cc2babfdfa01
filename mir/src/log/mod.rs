//! What llc prints: dumps of machine functions, its verifier's reports, and whatever stands between them.
//!
//! A log may be far larger than memory. [`Reader`] takes it a piece at a time and keeps only the [`Entry`]s that
//! matter. Each [`Excerpt`] owns its part of the log's text, and its spans count from the start of that part.

mod banner;
mod crash;
mod damage;
mod dump;
mod lines;
mod margin;
mod marker;
mod quirks;
mod reader;
mod recognise;
mod report;
#[cfg(test)]
mod tests;

pub use self::banner::{Banner, Side};
pub use self::crash::Crash;
pub use self::damage::{Cause, Damage};
pub use self::dump::{Dump, FrameObject, Line};
use self::lines::Shift;
pub use self::quirks::{Quirk, quirks, starts_annotation};
pub use self::reader::Reader;
pub use self::recognise::{HEAD_SIZE, is_log};
pub use self::report::{Report, Site};
use crate::Span;

const BANNER: &str = "*** IR Dump ";
const DUMP_START: &str = "# Machine code for function ";
const DUMP_END: &str = "# End machine code for function ";
const REPORT_START: &str = "*** Bad machine code: ";
/// AMDGPU's assembly printer checks each instruction, even when the verifier is off.
const ILLEGAL_INSTRUCTION: &str = "Illegal instruction detected: ";

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every entry is an excerpt")]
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

/// A dump with the reports that follow it, reports alone, a line that stands for a dump, a crash, or damage.
#[derive(Debug, Default)]
pub struct Excerpt {
    /// Whole lines, as they stand in the log but for a terminal's escape codes.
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
    /// The GPU that clang's closing count of its errors names.
    pub gpu: Option<Span>,
    pub crash: Option<Crash>,
    /// Only one excerpt of a log has it, and no later one has a dump.
    pub damage: Option<Damage>,
    /// In text order.
    shifts: Vec<Shift>,
}

impl Excerpt {
    /// Where the text at `offset` stands in the log.
    pub fn offset_in_log(&self, offset: u32) -> u64 {
        let earlier = &self.shifts[..self.shifts.partition_point(|shift| shift.offset <= offset)];
        self.bytes_before + u64::from(offset + earlier.last().map_or(0, |shift| shift.removed))
    }

    /// The inverse of [`Self::offset_in_log`]. A place within an escape code counts as the place after it.
    pub fn offset_of(&self, in_log: u64) -> u32 {
        let offset = in_log.saturating_sub(self.bytes_before) as u32;
        let (earlier, later) = self.shifts.split_at(self.shifts.partition_point(|it| it.offset + it.removed <= offset));
        let unshifted = offset - earlier.last().map_or(0, |shift| shift.removed);
        later.first().map_or(unshifted, |next| unshifted.min(next.offset))
    }

    /// Adds a line, whose `shifts` count from its start.
    #[inline]
    fn push(&mut self, line: &str, shifts: &[Shift]) {
        let (start, removed) = (self.text.len() as u32, self.shifts.last().map_or(0, |shift| shift.removed));
        let moved = |it: &Shift| Shift { offset: start + it.offset, removed: removed.saturating_add(it.removed) };
        self.shifts.extend(shifts.iter().map(moved));
        self.text.push_str(line);
    }

    fn drop_code(&mut self) {
        (self.banner, self.dump, self.unchanged) = (None, None, None);
    }

    fn is_empty(&self) -> bool {
        let has_code = self.dump.is_some() || self.unchanged.is_some();
        !has_code && self.reports.is_empty() && self.crash.is_none() && self.damage.is_none()
    }
}
