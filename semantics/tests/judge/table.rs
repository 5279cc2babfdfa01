//! Reads the tables of cases.
//!
//! A line stands for one case for each choice in its `{a,b}` lists. `types | text` is a case for each of the types,
//! with that type, up to any `:`, for each `T` in the text. `;` separates instructions.

pub fn lines(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Each case, with its type if it has one.
pub fn cases(table: &str) -> Vec<(String, String)> {
    let mut cases = Vec::new();
    for line in lines(table) {
        let (types, text) = line.split_once(" | ").unwrap_or(("", line));
        for ty in types.split(',') {
            let own = ty.split(':').next().unwrap();
            let words = text.split_inclusive([' ', '(', ')', ',', '>']);
            let is_type = |word: &str| word.trim_end_matches([' ', '(', ')', ',', '>']) == "T";
            let typed: String =
                words.map(|word| if is_type(word) { word.replace('T', own) } else { word.into() }).collect();
            cases.extend(choices(&typed).into_iter().map(|text| (ty.to_owned(), text)));
        }
    }
    cases
}

/// Braces with a space inside the first are the IR's own.
fn choices(text: &str) -> Vec<String> {
    let Some((open, _)) = text.match_indices('{').find(|&(at, _)| !text[at..].starts_with("{ ")) else {
        return vec![text.to_owned()];
    };
    let (list, after) = text[open + 1..].split_once('}').unwrap();
    list.split(',').flat_map(|choice| choices(&format!("{}{choice}{after}", &text[..open]))).collect()
}
