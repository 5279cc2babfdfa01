//! The lines of one machine function's dump.

use std::str::FromStr;

use crate::Span;
use crate::body::BlockFlags;

#[derive(Debug, Clone, Default)]
pub struct Dump {
    /// `# Machine code for function f: IsSSA, TracksLiveness`
    pub heading: Span,
    pub name: Span,
    /// `IsSSA, TracksLiveness`
    pub properties: Span,
    /// The lines after the heading that are not blank, without margins and slot indexes.
    pub lines: Vec<Span>,
    /// The last line is there, and no `...` stands for others.
    pub is_complete: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Line {
    FrameObject(FrameObject),
    /// `%bb.2`, where the prologue goes.
    SavePoint,
    RestorePoint,
    JumpTable {
        number: u32,
        /// `%bb.2 %bb.3`
        blocks: Span,
    },
    Constant {
        number: u32,
        /// Older releases leave out its type.
        value: Span,
        alignment: u64,
    },
    /// `$edi in %0, $rsi`
    FunctionLiveIns(Span),
    Label {
        number: u32,
        /// `bb.3.loop`
        label: Span,
        /// What stands between the parentheses, or nothing.
        attributes: Span,
    },
    /// Without the comment that repeats it.
    Successors(Span),
    LiveIns,
    Instruction {
        /// Without the `{` of a bundle.
        code: Span,
        opens_bundle: bool,
    },
    BundleEnd,
    /// A title or a comment.
    Other,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct FrameObject {
    /// Negative for a fixed object.
    pub index: i64,
    /// llc's number for its stack; 0 is the default one.
    pub stack: u8,
    pub is_dead: bool,
    /// `None` if it is variable.
    pub size: Option<u64>,
    pub alignment: u64,
    /// From the start of the area for local objects.
    pub offset: Option<i64>,
}

impl Dump {
    /// Starts from the words after `for function `, which are a slice of `heading`, which is one of `text`.
    pub(super) fn new(heading: &str, words: &str, text: &str) -> Dump {
        let (name, properties) = words.rsplit_once(':').unwrap_or((words, &words[words.len()..]));
        let [heading, name, properties] = [heading, name, properties.trim_start()].map(|part| Span::of(part, text));
        Dump { heading, name, properties, ..Dump::default() }
    }

    /// Where the heading lists this property, if it does.
    pub fn property(&self, text: &str, name: &str) -> Option<Span> {
        text[self.properties].split(',').map(str::trim).find(|&word| word == name).map(|word| Span::of(word, text))
    }

    /// What each of [`Self::lines`] says.
    pub fn syntax<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Span, Line)> + 'a {
        let (mut is_in_code, mut point) = (false, Line::Other);
        self.lines.iter().map(move |&span| {
            let line = &text[span];
            let read = if let Some(label) = label(line, text) {
                is_in_code = true;
                label
            } else if is_in_code {
                code(line, text)
            } else if line.starts_with("%bb.") {
                point
            } else {
                point = match line {
                    "save points:" => Line::SavePoint,
                    "restore points:" => Line::RestorePoint,
                    _ => Line::Other,
                };
                table_row(line, text).unwrap_or(Line::Other)
            };
            (span, read)
        })
    }
}

/// The number that `text` starts with.
pub(super) fn number_at<T: FromStr>(text: &str) -> Option<T> {
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

#[inline]
fn label(line: &str, text: &str) -> Option<Line> {
    let number = number_at(line.strip_prefix("bb.")?)?;
    let heading = line.strip_suffix(':')?;
    let (label, attributes) = match heading.strip_suffix(')').and_then(|heading| heading.rsplit_once(" (")) {
        Some((label, attributes)) if !label["bb.".len()..].contains('.') || is_attribute(attributes) => {
            (label, attributes)
        }
        _ => heading.split_at(heading.len()),
    };
    Some(Line::Label { number, label: Span::of(label, text), attributes: Span::of(attributes, text) })
}

/// The name of a block is not quoted, and may end in parentheses too.
fn is_attribute(text: &str) -> bool {
    const OTHERS: [&str; 7] =
        ["%ir-block.", "<ir-block ", "ir-block-address-taken ", "align ", "bbsections ", "bb_id ", "call-frame-size "];
    let flags = BlockFlags::KEYWORDS.iter().map(|(keyword, _)| keyword);
    flags.chain(&OTHERS).any(|start| text.starts_with(start))
}

#[inline]
fn code(line: &str, text: &str) -> Line {
    if line.starts_with("successors:") {
        Line::Successors(Span::of(line.split(';').next().unwrap_or(line), text))
    } else if line.starts_with("liveins:") {
        Line::LiveIns
    } else if line.starts_with(';') {
        Line::Other
    } else if line == "}" {
        Line::BundleEnd
    } else {
        let code = line.strip_suffix(" {").unwrap_or(line);
        Line::Instruction { code: Span::of(code, text), opens_bundle: code.len() < line.len() }
    }
}

fn table_row(line: &str, text: &str) -> Option<Line> {
    let (key, value) = line.split_once(':')?;
    let value = value.trim_start();
    if let Some(index) = key.strip_prefix("fi#") {
        Some(Line::FrameObject(frame_object(index.parse().ok()?, value)))
    } else if let Some(number) = key.strip_prefix("%jump-table.") {
        Some(Line::JumpTable { number: number.parse().ok()?, blocks: Span::of(value, text) })
    } else if let Some(number) = key.strip_prefix("cp#") {
        let (value, alignment) = value.rsplit_once(", align=")?;
        let (number, alignment) = (number.parse().ok()?, alignment.parse().ok()?);
        Some(Line::Constant { number, value: Span::of(value, text), alignment })
    } else {
        (key == "Function Live Ins").then(|| Line::FunctionLiveIns(Span::of(value, text)))
    }
}

/// `id=1 size=4, align=4, fixed, at location [SP-8]`
fn frame_object(index: i64, words: &str) -> FrameObject {
    let after = |key| words.split_once(key).map(|(_, rest)| rest);
    let offset = after("[SP").map(|rest| rest.trim_end_matches(']').parse().unwrap_or(0));
    FrameObject {
        index,
        stack: after("id=").and_then(number_at).unwrap_or(0),
        is_dead: words.ends_with("dead"),
        size: after("size=").and_then(number_at),
        alignment: after("align=").and_then(number_at).unwrap_or(1),
        offset,
    }
}
