//! Finds the parts that are needed, with few questions.
//!
//! The search offers to remove many parts at once. If that fails, one of them is needed, and halving finds it: a half
//! that can go leaves the blame on the other half, which therefore costs no question. So `k` needed parts among `n`
//! take about `k * log2(n / k)` questions.

/// Until this many needed parts have been found, all that are left are offered at once.
const FEW: usize = 3;

#[derive(Clone)]
pub struct Search {
    /// For each part, whether it has gone or is on offer.
    chosen: Vec<bool>,
    /// The parts that are yet to be decided. The last go first, so that readers go before what they read.
    open: Vec<usize>,
    /// The parts on offer, which came from the end of [`Self::open`].
    offered: Vec<usize>,
    /// This many at the end of [`Self::open`] are known to hold one that is needed.
    suspects: usize,
    /// How many to offer while there are no suspects.
    stride: usize,
    /// How many parts have turned out to be needed.
    needed: usize,
    /// The parts without which the text was invalid. They get another turn if others have gone since.
    postponed: Vec<usize>,
    may_retry: bool,
}

impl Search {
    /// A search that expects most of the parts to go.
    pub fn hopeful(parts: usize) -> Search {
        Search {
            chosen: vec![false; parts],
            open: (0..parts).collect(),
            offered: Vec::new(),
            suspects: 0,
            stride: parts,
            needed: 0,
            postponed: Vec::new(),
            may_retry: false,
        }
    }

    /// A search that expects most of the parts to be needed.
    pub fn wary(parts: usize) -> Search {
        Search { stride: 1, needed: parts.max(FEW), ..Search::hopeful(parts) }
    }

    /// The next offer, which must be [accepted](Self::accept) or [rejected](Self::reject), or `None` at the end.
    /// `without` makes a candidate that lacks the chosen parts, if that is valid.
    pub fn offer<C, E>(&mut self, mut without: impl FnMut(&[bool]) -> Result<Option<C>, E>) -> Result<Option<C>, E> {
        loop {
            let size = self.next_size();
            if size == 0 {
                return Ok(None);
            }
            // What would be invalid is halved until the parts to blame are found.
            let parts = self.open.split_off(self.open.len() - size);
            let (mut pending, mut found) = (vec![&parts[..]], None);
            while let Some(parts) = pending.pop() {
                self.choose(parts, true);
                if let Some(candidate) = without(&self.chosen)? {
                    self.offered.extend(parts);
                    found = Some(candidate);
                    continue;
                }
                self.choose(parts, false);
                match parts {
                    [part] => self.postponed.push(*part),
                    _ => pending.extend(<[_; 2]>::from(parts.split_at(parts.len() / 2))),
                }
            }
            if self.offered.len() < size && self.suspects > 0 {
                // The one that is needed may have been postponed.
                self.stride = std::mem::take(&mut self.suspects);
            }
            if found.is_some() {
                self.offered.sort_unstable();
                return Ok(found);
            }
        }
    }

    pub fn accept(&mut self) {
        match self.suspects {
            0 => self.stride = self.stride.saturating_mul(2),
            _ => self.suspects -= self.offered.len(),
        }
        self.offered.clear();
        self.may_retry = true;
    }

    pub fn reject(&mut self) {
        let offered = std::mem::take(&mut self.offered);
        self.choose(&offered, false);
        self.suspects = offered.len();
        self.open.extend(offered);
    }

    fn next_size(&mut self) -> usize {
        if self.suspects == 1 {
            self.open.pop();
            (self.suspects, self.needed) = (0, self.needed + 1);
            let decided = self.chosen.len() - self.open.len();
            self.stride = if self.needed < FEW { self.chosen.len() } else { (decided / self.needed).max(1) };
        }
        if self.open.is_empty() && std::mem::take(&mut self.may_retry) {
            self.open.append(&mut self.postponed);
            self.open.sort_unstable();
        }
        if self.suspects > 0 { self.suspects / 2 } else { self.stride.min(self.open.len()) }
    }

    fn choose(&mut self, parts: &[usize], is_chosen: bool) {
        for &part in parts {
            self.chosen[part] = is_chosen;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    /// The parts that are left, and the number of questions.
    fn run(mut search: Search, needed: &[usize], is_valid: impl Fn(&[bool]) -> bool) -> (Vec<usize>, usize) {
        let without = |chosen: &[bool]| Ok::<_, Infallible>(is_valid(chosen).then(|| chosen.to_vec()));
        let mut questions = 0;
        while let Ok(Some(chosen)) = search.offer(without) {
            questions += 1;
            if needed.iter().any(|&part| chosen[part]) { search.reject() } else { search.accept() }
        }
        ((0..search.chosen.len()).filter(|&part| !search.chosen[part]).collect(), questions)
    }

    #[test]
    fn just_the_needed_parts_are_left() {
        for set in 0..1 << 9 {
            let needed: Vec<usize> = (0..9).filter(|part| set >> part & 1 == 1).collect();
            assert_eq!(run(Search::hopeful(9), &needed, |_| true).0, needed);
            assert_eq!(run(Search::wary(9), &needed, |_| true).0, needed);
        }
    }

    #[test]
    fn questions_are_few() {
        assert!((0..1024).step_by(31).all(|part| run(Search::hopeful(1024), &[part], |_| true).1 <= 12));
        assert_eq!(run(Search::wary(50), &Vec::from_iter(0..50), |_| true).1, 50);
    }

    #[test]
    fn a_part_that_cannot_go_yet_gets_another_turn() {
        // 7 can go only with 0, and 3 not at all.
        assert_eq!(run(Search::hopeful(8), &[5], |chosen| (chosen[0] || !chosen[7]) && !chosen[3]).0, [3, 5]);
    }
}
