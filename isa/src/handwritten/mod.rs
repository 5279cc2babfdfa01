//! Reads a target that is described in TOML. `docs/describing-a-target.md` defines the form.

mod answers;
mod constraints;
mod machine;
mod opcodes;
mod source;
mod template;

use std::sync::{Arc, Mutex, PoisonError};

use self::constraints::Vocabulary;
use self::source::{Fault, Result, Value};
use self::template::Budget;
use crate::facts::Facts;
use crate::{Constraint, Description, NEWEST_BUNDLED, Origin};

/// Goes up when a key changes its meaning.
const VERSION: i64 = 1;
const MAX_FILE_BYTES: usize = 1 << 20;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "version", "name", "cpus", "features", "reserved", "stack-grows-down",
    "triples", "classes", "masks", "values", "constraints", "groups", "opcodes",
];

/// The first thing that is wrong with a hand-written description.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Mistake {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub message: String,
}

/// For each opcode, the constraint of each slot. The standard opcodes have none.
pub(crate) type Constraints = Vec<Vec<Arc<Constraint>>>;

impl Description {
    /// Keeps the description until the program ends. The same text is kept once, and gives the same description.
    pub fn from_toml(text: &str) -> std::result::Result<&'static Description, Mistake> {
        static LOADED: Mutex<Vec<(String, &Description)>> = Mutex::new(Vec::new());

        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, description)) = loaded.iter().find(|(known, _)| known == text) {
            return Ok(description);
        }
        let (bytes, constraints) = compile(text)?;
        let opened = Description::open(bytes.leak(), 0, Origin::Handwritten).expect("the packer checks what it makes");
        let description = Box::leak(Box::new(Description { constraints, ..opened }));
        loaded.push((text.to_owned(), description));
        Ok(description)
    }

    /// Says whether [`Self::from_toml`] would accept the text, and keeps nothing.
    pub fn check_toml(text: &str) -> std::result::Result<(), Mistake> {
        compile(text).map(drop)
    }
}

fn compile(text: &str) -> std::result::Result<(Vec<u8>, Constraints), Mistake> {
    let text = text.trim_start_matches('\u{feff}');
    read(text).map_err(|Fault { offset, message }| {
        let before: String = text.char_indices().take_while(|&(at, _)| at < offset).map(|(_, c)| c).collect();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Mistake { line: before.split('\n').count(), column, message }
    })
}

fn read(text: &str) -> Result<(Vec<u8>, Constraints)> {
    if text.len() > MAX_FILE_BYTES {
        let message = format!("a hand-written description may have at most {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Fault { offset: 0, message });
    }
    let document = source::parse(text)?;
    let document = Value::new(&document, text);
    // This comes first, as another version may have other keys.
    match document.get("version") {
        Some(version) if version.integer()? != VERSION => {
            return Err(version.fault(format!("this mirverify reads only version {VERSION} of hand-written targets")));
        }
        _ => {}
    }
    let root = document.fields(KEYS)?;
    root.require("version")?;

    let budget = Budget::new();
    let mut facts = Facts {
        name: root.require("name")?.text()?.name()?.to_owned(),
        handwritten: true,
        stack_grows_down: root.flag("stack-grows-down", true)?,
        ..Facts::standard(Description::standard(NEWEST_BUNDLED))
    };
    let registers = machine::read(root, &budget, &mut facts)?;
    let vocabulary = Vocabulary::read(root, &facts, &budget)?;
    let constraints = opcodes::read(root, &registers, vocabulary, &budget, &mut facts)?;
    let answers = answers::of(&facts);
    facts.add(answers);
    Ok((facts.pack().map_err(|error| document.fault(error.to_string()))?, constraints))
}

/// Refuses the item at `at` if there are already `limit` of its kind.
fn make_room(count: usize, limit: usize, what: &str, at: source::Text) -> Result {
    if count < limit { Ok(()) } else { Err(at.fault(format!("there may be at most {limit} {what}"))) }
}
