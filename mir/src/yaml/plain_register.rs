//! A short cut for the line that llc writes once for every virtual register. Such lines are half of a typical file.

use crate::Span;
use crate::body::is_name_byte;

const BEFORE_ID: &[u8] = b"{ id: ";
const BEFORE_CLASS: &[u8] = b", class: ";
const REST: &[u8] = b", preferred-register: '', flags: [  ] }";

/// An item of `registers` that says nothing but its `id` and its `class`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RoutineRegister {
    pub number: u32,
    pub id: Span,
    pub class: Span,
    /// From one brace to the other.
    pub span: Span,
}

impl RoutineRegister {
    /// The item that starts at `at`, if it is exactly as llc writes it and ends its line.
    #[inline]
    pub(super) fn recognise(bytes: &[u8], at: usize) -> Option<Span> {
        let (digits, rest) = split_while(bytes[at..].strip_prefix(BEFORE_ID)?, |byte| byte.is_ascii_digit());
        let (class, rest) = split_while(rest.strip_prefix(BEFORE_CLASS)?, is_name_byte);
        let rest = rest.strip_prefix(REST)?;
        // A leading 0 means octal, and ten digits may not fit.
        let is_plain = matches!(digits, [_] | [b'1'..=b'9', ..]) && digits.len() < 10;
        (is_plain && !class.is_empty() && rest.starts_with(b"\n")).then(|| Span::new(at, bytes.len() - rest.len()))
    }

    /// What an item that was recognised says.
    #[inline]
    pub(super) fn read(bytes: &[u8], span: Span) -> RoutineRegister {
        let id = span.start as usize + BEFORE_ID.len();
        let digits = bytes[id..].iter().take_while(|&&byte| byte != b',');
        let (number, end) =
            digits.fold((0, id), |(number, end), digit| (number * 10 + u32::from(digit - b'0'), end + 1));
        let class = Span::new(end + BEFORE_CLASS.len(), span.end as usize - REST.len());
        RoutineRegister { number, id: Span::new(id, end), class, span }
    }
}

#[inline]
fn split_while(bytes: &[u8], accept: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|&byte| !accept(byte)).unwrap_or(bytes.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Function;
    use crate::yaml::Node;

    #[test]
    fn the_short_cut_agrees_with_the_reader() {
        let text = "registers:\n  - { id: 120, class: vreg_64, preferred-register: '', flags: [  ] }\n";
        let whole = Span::new(0, text.len());
        let (brief, full) = (Function::parse_briefly(text, whole), Function::parse(text, whole));
        let [brief, full] = [&brief, &full].map(|it| it.header.root(text).list("registers").next().unwrap());
        let span = |key| full.get(key).and_then(Node::content).unwrap();
        let expected = RoutineRegister { number: 120, id: span("id"), class: span("class"), span: full.span() };
        assert_eq!((brief.routine_register(), full.routine_register()), (Some(expected), None));
    }
}
