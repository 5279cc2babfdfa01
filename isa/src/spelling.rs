//! "Did you mean".

/// The candidate that `word` is most likely a slip for, if any is close enough.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = word.len().div_ceil(4).clamp(1, 4);
    let (folded, letters) = (word.to_ascii_lowercase(), letter_set(word));

    candidates
        .into_iter()
        // Two cheap bounds on the distance spare computing it for tens of thousands of opcodes.
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= limit && *candidate != word)
        .filter(|candidate| (letter_set(candidate) ^ letters).count_ones() as usize <= 2 * limit)
        .map(|candidate| (strsim::osa_distance(&folded, &candidate.to_ascii_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= limit)
        // A doubled character is the likeliest slip, and a dropped one is likelier than a wrong one. Else the first wins.
        .min_by_key(|&(distance, name)| (distance, !doubles_a_character(word, name), name.len() <= word.len()))
        .map(|(_, candidate)| candidate)
}

fn doubles_a_character(word: &str, name: &str) -> bool {
    let (word, name) = (word.as_bytes(), name.as_bytes());
    let same = word.iter().zip(name).take_while(|(a, b)| a == b).count();
    same > 0 && word[same - 1..].starts_with(&[word[same - 1]; 2]) && word[same + 1..] == name[same..]
}

fn letter_set(word: &str) -> u128 {
    word.bytes().fold(0, |set, byte| set | 1 << (byte.to_ascii_lowercase() & 127))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_slips_and_nothing_else() {
        let names = ["V_MOV_B32_e32", "V_MOV_B32_e64", "S_MOV_B32", "ldsSize"];
        assert_eq!(nearest("V_MOV_B23_e32", names), Some("V_MOV_B32_e32"));
        assert_eq!(nearest("s_mov_b32", names), Some("S_MOV_B32"));
        assert_eq!(nearest("V_ADDD_U32", ["V_ADDC_U32", "V_ADD_U32"]), Some("V_ADD_U32"));
        assert_eq!(nearest("occupancy", names), None);
    }
}
