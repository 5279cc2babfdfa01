//! The conditions of `XFAIL:`.

use std::iter::Peekable;

/// Parentheses and `!` nest no deeper than this.
const MAX_DEPTH: usize = 32;

/// Whether one of a list of conditions may hold here. The system is known, but how LLVM was built is not.
pub(super) fn may_hold(list: &str) -> bool {
    let holds = |condition: &str| any_of(&mut tokens(condition).peekable(), 0) != Truth::No;
    list.split(',').filter(|condition| !condition.trim().is_empty()).any(holds)
}

/// In this order, "and" is the lesser of two, and "or" the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Perhaps,
    Yes,
}

fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let operator = ["&&", "||", "!", "(", ")"].into_iter().find(|operator| rest.starts_with(operator));
        // Between `{{` and `}}` is a regular expression.
        let mut braces = 0;
        let ends_name = |character: char| {
            match character {
                '{' => braces += 1,
                '}' => braces -= 1,
                _ => {}
            }
            braces == 0 && (character.is_whitespace() || "&|!()".contains(character))
        };
        let length = operator.map_or_else(|| rest.find(ends_name).unwrap_or(rest.len()), str::len);
        let token;
        (token, rest) = rest.split_at(length);
        Some(token).filter(|token| !token.is_empty())
    })
}

/// Evaluates operands joined by `&&` and `||`, where `&&` binds more tightly.
fn any_of<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Truth {
    let mut result = all_of(tokens, depth);
    while tokens.next_if_eq(&"||").is_some() {
        result = result.max(all_of(tokens, depth));
    }
    result
}

fn all_of<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Truth {
    let mut result = operand(tokens, depth);
    while tokens.next_if_eq(&"&&").is_some() {
        result = result.min(operand(tokens, depth));
    }
    result
}

fn operand<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Truth {
    let Some(token) = tokens.next() else { return Truth::Perhaps };
    if depth >= MAX_DEPTH {
        return Truth::Perhaps;
    }
    match token {
        "!" => match operand(tokens, depth + 1) {
            Truth::No => Truth::Yes,
            Truth::Perhaps => Truth::Perhaps,
            Truth::Yes => Truth::No,
        },
        "(" => {
            let inside = any_of(tokens, depth + 1);
            let _closing_parenthesis = tokens.next();
            inside
        }
        name => feature(name),
    }
}

fn feature(name: &str) -> Truth {
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    match name.strip_prefix("system-") {
        Some(named) if named == system => Truth::Yes,
        Some(named) if !named.contains("{{") => Truth::No,
        _ if matches!(name, "*" | "true") => Truth::Yes,
        _ => Truth::Perhaps,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_be_false_here_is_ruled_out() {
        for list in ["*", "expensive_checks", "!system-zos", "system-zos, *", "system-zos && a || b", "t={{(a|b).*}}"] {
            assert!(may_hold(list), "{list}");
        }
        for list in ["", "system-zos", "system-zos, system-aix", "asserts && (system-zos || system-aix)", "!true"] {
            assert!(!may_hold(list), "{list}");
        }
    }
}
