//! Arrays of numbers that take only as many bits as their largest needs.

use super::Table;
use super::container::{Directory, PADDING, Section, Sections};

/// The numbers follow each other with no gaps, lowest bit first.
#[derive(Clone, Copy)]
pub(crate) struct Numbers<'a> {
    /// With [`PADDING`].
    bytes: &'a [u8],
    count: u32,
    bits: u8,
}

impl<'a> Numbers<'a> {
    /// `bytes` and `bits` are as in the section that [`Self::encode`] made.
    #[inline]
    pub fn new(count: usize, bits: usize, bytes: &'a [u8]) -> Option<Self> {
        (bits <= 32).then_some(Self { bytes, count: count as u32, bits: bits as u8 })
    }

    pub fn find(directory: Directory<'a>, name: &str, suffix: &str) -> Option<Self> {
        let (count, bits, bytes) = directory.get(name, suffix)?;
        Self::new(count, bits, bytes)
    }

    pub fn encode(numbers: &[u32]) -> Section<'static> {
        let bits = numbers.iter().max().map_or(0, |largest| 32 - largest.leading_zeros() as usize);
        let mut bytes = vec![0; (numbers.len() * bits).div_ceil(8) + PADDING.len()];
        for (position, &number) in numbers.iter().enumerate() {
            let shifted = u64::from(number) << (position * bits % 8);
            for (byte, more) in bytes[position * bits / 8..].iter_mut().zip(shifted.to_le_bytes()) {
                *byte |= more;
            }
        }
        Section { count: numbers.len(), bits, bytes: bytes.into() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// Past the end there are only zeros, so a table that a file lacks reads as all zeros.
    #[inline]
    pub fn get(&self, position: usize) -> usize {
        let bit = position.wrapping_mul(self.bits.into());
        let word = self.bytes.get(bit / 8..).and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word));
        (word >> (bit % 8) & ((1 << self.bits) - 1)) as usize
    }
}

impl<'a> Table<'a> for Numbers<'a> {
    type Owned = Vec<u32>;

    fn read(directory: Directory<'a>, name: &str) -> Option<Self> {
        Self::find(directory, name, "")
    }

    fn write(numbers: &Vec<u32>, name: &str, sections: &mut Sections) {
        sections.push((name.into(), Self::encode(numbers)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_read_back() {
        for bits in 0..=32 {
            let largest = ((1_u64 << bits) - 1) as u32;
            let written = [largest, 0, largest / 3, largest, largest / 2, 0, largest & 1, largest / 5, largest];
            let section = Numbers::encode(&written);
            assert_eq!(section.bits, bits);
            let numbers = Numbers::new(section.count, section.bits, &section.bytes).unwrap();
            let read: Vec<_> = (0..100).map(|position| numbers.get(position) as u32).collect();
            assert_eq!(read, [&written[..], &[0; 91]].concat(), "{bits} bits");
        }
    }
}
