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
    pub(super) fn at(bytes: &[u8], at: usize) -> Option<RoutineRegister> {
        let after = |at: usize, literal: &[u8]| bytes.get(at..)?.starts_with(literal).then_some(at + literal.len());
        let id = after(at, BEFORE_ID)?;
        let digits = &bytes[id..id + bytes[id..].iter().take_while(|byte| byte.is_ascii_digit()).count()];
        let class = after(id + digits.len(), BEFORE_CLASS)?;
        let rest = class + bytes[class..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        let end = after(rest, REST)?;
        // A leading 0 means octal, and ten digits may not fit.
        let is_plain = matches!(digits, [_] | [b'1'..=b'9', ..]) && digits.len() < 10;
        (is_plain && class < rest && bytes.get(end) == Some(&b'\n')).then(|| RoutineRegister {
            number: digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')),
            id: Span::new(id, id + digits.len()),
            class: Span::new(class, rest),
            span: Span::new(at, end),
        })
    }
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
