//! A persistent vector of terms. Copies share what they have in common, so telling two apart costs only as much as
//! they differ.

use std::rc::Rc;

use crate::terms::Term;

const BITS: u32 = 4;
const WIDTH: usize = 1 << BITS;

/// Every slot starts as [`Term::NONE`].
#[derive(Clone)]
pub(super) struct State {
    root: Rc<Trie>,
    /// How far to shift a slot's number to get the child of the root that it is in.
    shift: u32,
}

#[derive(Clone)]
enum Trie {
    Leaf([Term; WIDTH]),
    Branch([Rc<Trie>; WIDTH]),
}

impl State {
    pub fn new(slots: usize) -> State {
        let mut state = State { root: Rc::new(Trie::Leaf([Term::NONE; WIDTH])), shift: 0 };
        while WIDTH << state.shift < slots {
            let root = Rc::new(Trie::Branch(std::array::from_fn(|_| Rc::clone(&state.root))));
            state = State { root, shift: state.shift + BITS };
        }
        state
    }

    pub fn get(&self, slot: usize) -> Term {
        let (mut trie, mut shift) = (&*self.root, self.shift);
        loop {
            match trie {
                Trie::Leaf(terms) => return terms[slot % WIDTH],
                Trie::Branch(children) => (trie, shift) = (&children[(slot >> shift) % WIDTH], shift - BITS),
            }
        }
    }

    pub fn set(&mut self, slot: usize, term: Term) {
        let (mut trie, mut shift) = (&mut self.root, self.shift);
        loop {
            match Rc::make_mut(trie) {
                Trie::Leaf(terms) => return terms[slot % WIDTH] = term,
                Trie::Branch(children) => (trie, shift) = (&mut children[(slot >> shift) % WIDTH], shift - BITS),
            }
        }
    }

    /// The slots in which two states differ, in ascending order.
    pub fn differences(&self, other: &State) -> Vec<usize> {
        let (mut slots, mut pending) = (Vec::new(), vec![(&self.root, &other.root, 0)]);
        while let Some((a, b, prefix)) = pending.pop() {
            match (&**a, &**b) {
                _ if Rc::ptr_eq(a, b) => {}
                (Trie::Leaf(a), Trie::Leaf(b)) => {
                    slots.extend((0..WIDTH).filter(|&at| a[at] != b[at]).map(|at| prefix * WIDTH + at))
                }
                (Trie::Branch(a), Trie::Branch(b)) => {
                    pending.extend((0..WIDTH).rev().map(|at| (&a[at], &b[at], prefix * WIDTH + at)))
                }
                _ => {}
            }
        }
        slots
    }
}
