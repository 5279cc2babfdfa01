//! The hashes that files hold. They are the same on every platform, and must never change.

/// A bijection in either argument, so a change within one word always changes the result.
#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let hash = words.iter().fold(bytes.len() as u64, |hash, word| mix(hash, u64::from_le_bytes(*word)));
    // Both give the bytes of `rest` as one big-endian number.
    let last = match bytes.last_chunk() {
        Some(&end) => u64::from_be_bytes(end) & ((1 << (8 * rest.len())) - 1),
        None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    mix(mix(hash, last), 0)
}

/// As [`hash`], for megabytes: the processor works on four lanes at once.
pub(crate) fn checksum(bytes: &[u8]) -> u64 {
    let (blocks, rest) = bytes.as_chunks::<32>();
    let mut lanes = [bytes.len() as u64; 4];
    for block in blocks {
        for (lane, word) in lanes.iter_mut().zip(block.as_chunks().0) {
            *lane = mix(*lane, u64::from_le_bytes(*word));
        }
    }
    lanes.into_iter().fold(hash(rest), mix)
}
