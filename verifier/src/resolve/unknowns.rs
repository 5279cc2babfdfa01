//! Works out what the faults of a header leave unknown, so that all else is still checked.

use isa::Reg;
use mir::Span;
use mir::yaml::{Kind, Node};
use model::diagnostic::Reason;
use model::{Facts, schema};

use super::Resolver;

/// With more faults than this, the whole header is treated as unknown.
const MOST_FAULTS: usize = 32;

/// The facts that are unknown after a fault in the value of a top-level key.
fn facts_under(key: &str) -> Facts {
    match key {
        "name" => Facts::RESERVATIONS | Facts::FUNCTION_INFO,
        "tracksRegLiveness" | "noPhis" => Facts::PROPERTIES,
        "registers" => Facts::DECLARATIONS,
        "stack" | "fixedStack" => Facts::OBJECTS | Facts::FRAME_REGISTERS,
        "constants" | "jumpTable" | "machineMetadataNodes" => Facts::OBJECTS,
        "frameInfo" => Facts::FRAME | Facts::FRAME_REGISTERS,
        "hasEHFunclets" => Facts::FRAME_REGISTERS,
        "calleeSavedRegisters" => Facts::RESERVATIONS,
        "machineFunctionInfo" => Facts::FUNCTION_INFO | Facts::RESERVATIONS,
        _ => Facts::empty(),
    }
}

impl<'f> Resolver<'f, '_> {
    /// Marks as unknown what the findings from number `first` on affect. They must all be in the header.
    pub(super) fn note_header_faults(&mut self, first: usize) {
        let faults: Vec<_> = self
            .report
            .since(first)
            .take(MOST_FAULTS + 1)
            .map(|found| {
                let meant = found.fixes.iter().flat_map(|fix| &fix.edits).find(|edit| edit.span == found.span);
                (found.span, meant.map(|edit| edit.text.clone()))
            })
            .collect();
        for (span, meant) in &faults {
            self.function.header_is_intact = false;
            if faults.len() <= MOST_FAULTS
                && let Some((facts, registers, words)) = self.consequences(*span, meant.as_deref())
            {
                self.function.mark_unknown(facts, registers, Reason::fault(*span, words));
            } else {
                self.mark_header_unknown(*span);
            }
        }
    }

    pub(super) fn mark_header_unknown(&mut self, fault: Span) {
        self.function.header_is_intact = false;
        self.function.mark_unknown(Facts::all(), Vec::new(), Reason::fault(fault, "the header could not be read"));
    }

    /// What the fault at `span` leaves unknown, and why. `meant` is what should probably stand there.
    fn consequences(&self, span: Span, meant: Option<&str>) -> Option<(Facts, Vec<Reg>, String)> {
        let header = self.function.header;
        let (key, value) = header.entries().take_while(|(key, _)| key.span().start <= span.start).last()?;
        let (name, is_on_key) = (key.raw()?, key.span().start == span.start);
        let is_known = schema::FUNCTION.iter().any(|field| field.key == name);
        let stranger = if is_on_key { (!is_known).then_some(value) } else { value_of_key_at(value, span) };
        match stranger {
            // An unknown key that is no misspelling of a known one leaves the keys beside it intact.
            Some(stranger) if meant.is_none() && stranger.kind() != Kind::Empty => {
                let may_reserve = facts_under(name).intersects(Facts::FRAME_REGISTERS | Facts::RESERVATIONS);
                let facts = if may_reserve { Facts::FRAME_REGISTERS } else { Facts::empty() };
                Some((facts, self.registers_in(stranger), format!("`{}` is not understood", &self.text[span])))
            }
            // The keys of the next function may have run into this one, or the first key stands for a missing one.
            _ if is_on_key && (name == "name" || header.get("name").is_none()) => None,
            _ => {
                let name = if is_on_key { meant.unwrap_or(name) } else { name };
                Some((facts_under(name), Vec::new(), format!("`{name}` is not understood")))
            }
        }
    }

    fn registers_in(&self, value: Node) -> Vec<Reg> {
        let names = self.text[value.span()].split('$').skip(1);
        let names = names.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
        names.filter_map(|name| self.isa.reg_named(name)).collect()
    }
}

/// The value of the key that is written at `span`, at any depth.
fn value_of_key_at(node: Node<'_>, span: Span) -> Option<Node<'_>> {
    let own = node.entries().find(|(key, _)| key.span() == span).map(|(_, value)| value);
    let mut children = node.items().chain(node.entries().map(|(_, value)| value));
    own.or_else(|| value_of_key_at(children.find(|child| child.span().covers(span))?, span))
}
