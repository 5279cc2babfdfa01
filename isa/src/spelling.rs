//! "Did you mean".

/// The candidate that `word` is most likely a slip for, if any is close enough.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = word.len().div_ceil(4).clamp(1, 4);
    let (folded, letters) = (word.to_ascii_lowercase(), Letters::of(word));
    candidates
        .into_iter()
        // Two cheap bounds on the distance spare computing it for tens of thousands of opcodes.
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= limit && *candidate != word)
        .filter(|candidate| letters.lacking(candidate) + word.len().saturating_sub(candidate.len()) <= limit)
        .map(|candidate| (strsim::osa_distance(&folded, &candidate.to_ascii_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= limit)
        // A doubled character is the likeliest slip, and a dropped one is likelier than a wrong one. Else the first
        // wins.
        .min_by_key(|&(distance, name)| (distance, !doubles_a_character(word, name), name.len() <= word.len()))
        .map(|(_, candidate)| candidate)
}

fn doubles_a_character(word: &str, name: &str) -> bool {
    let (word, name) = (word.as_bytes(), name.as_bytes());
    let same = word.iter().zip(name).take_while(|(a, b)| a == b).count();
    same > 0 && word[same - 1..].starts_with(&[word[same - 1]; 2]) && word[same + 1..] == name[same..]
}

/// How often a word has each byte, in either case. Bytes may share a count, which only weakens the bound.
#[derive(Clone, Copy)]
struct Letters([u8; 64]);

impl Letters {
    fn of(word: &str) -> Letters {
        let mut letters = Letters([0; 64]);
        for byte in word.bytes() {
            *letters.count(byte) = letters.count(byte).saturating_add(1);
        }
        letters
    }

    fn count(&mut self, byte: u8) -> &mut u8 {
        &mut self.0[usize::from(byte.to_ascii_uppercase() % 64)]
    }

    /// How many bytes of `other` are left when each is paired with one of these. Each takes an edit.
    fn lacking(mut self, other: &str) -> usize {
        let mut unpaired = 0;
        for byte in other.bytes() {
            let count = self.count(byte);
            if *count == 0 {
                unpaired += 1;
            } else {
                *count -= 1;
            }
        }
        unpaired
    }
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
