//! Patterns for the names of opcodes.
//!
//! `{ADD,SUB}{,S}Wri` has two choices, the second of which may be empty. A `*` at the end matches any rest.

/// What each choice, and a `*`, has matched.
pub(super) fn matches<'n>(pattern: &str, name: &'n str) -> Option<Vec<&'n str>> {
    let Some((before, rest)) = pattern.split_once('{') else {
        return match pattern.strip_suffix('*') {
            Some(start) => Some(vec![name.strip_prefix(start)?]),
            None => (pattern == name).then(Vec::new),
        };
    };
    let (name, (choices, after)) = (name.strip_prefix(before)?, rest.split_once('}')?);
    choices.split(',').find_map(|choice| {
        let mut parts = matches(after, name.strip_prefix(choice)?)?;
        parts.insert(0, &name[..choice.len()]);
        Some(parts)
    })
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_choice_is_taken_back_if_the_rest_does_not_fit() {
        assert_eq!(matches("{ADD,ADDS}{W,X}r*", "ADDSXrs"), Some(vec!["ADDS", "X", "s"]));
        assert_eq!(matches("ADD{,S}W", "ADDW"), Some(vec![""]));
        assert_eq!(matches("ADD{,S}W", "ADDWr"), None);
    }
}
