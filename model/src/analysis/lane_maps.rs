//! Immutable maps from small numbers to lanes, which share what they have in common.
//!
//! Neighbouring blocks agree about nearly every register, so a map for each block would mostly hold copies. Here a map
//! is a trie of fixed height whose nodes are interned. A change makes one new path, equal maps have equal ids, and a
//! union looks only at pairs of subtrees that differ and that it has not met before.

use isa::LaneMask;
use rustc_hash::FxHashMap;

const DIGIT_BITS: u32 = 2;
const FAN_OUT: usize = 1 << DIGIT_BITS;

/// Lanes at level 0, and the ids of nodes above it.
type Node = [u64; FAN_OUT];

/// The default has no lanes for any key.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Map(u64);

pub(super) struct LaneMaps {
    /// Node 0 is all zeros, which makes it the empty trie of every height.
    nodes: Vec<Node>,
    ids: FxHashMap<Node, u64>,
    unions: FxHashMap<(u32, u32, u32), u64>,
    root_level: u32,
}

impl LaneMaps {
    /// For the keys `0..keys`.
    pub fn new(keys: usize) -> LaneMaps {
        let empty = Node::default();
        let root_level = keys.max(1).ilog2() / DIGIT_BITS;
        LaneMaps {
            nodes: vec![empty],
            ids: [(empty, 0)].into_iter().collect(),
            unions: FxHashMap::default(),
            root_level,
        }
    }

    pub fn get(&self, map: Map, key: usize) -> LaneMask {
        (0..=self.root_level).rev().fold(map.0, |node, level| self.nodes[node as usize][digit(key, level)])
    }

    /// `map`, with other lanes for `key`.
    pub fn with(&mut self, map: Map, key: usize, lanes: LaneMask) -> Map {
        Map(self.replace(map.0, self.root_level, key, lanes))
    }

    pub fn union(&mut self, a: Map, b: Map) -> Map {
        Map(self.merge(a.0, b.0, self.root_level))
    }

    /// `map`, with other lanes for many keys, which ascend.
    pub fn with_all(&mut self, map: Map, entries: &[(usize, LaneMask)]) -> Map {
        Map(self.replace_all(map.0, self.root_level, entries))
    }

    /// The least key from `first` on that has lanes.
    pub fn first_from(&self, map: Map, first: usize) -> Option<(usize, LaneMask)> {
        self.search(map.0, self.root_level, 0, first)
    }

    /// Gives each key whose lanes differ, with those in `new`. It costs nothing for what the maps share.
    pub fn changes(&self, old: Map, new: Map, visit: &mut impl FnMut(usize, LaneMask)) {
        self.compare([old.0, new.0], self.root_level, 0, visit);
    }

    fn search(&self, id: u64, level: u32, prefix: usize, first: usize) -> Option<(usize, LaneMask)> {
        let children = (prefix << DIGIT_BITS..).zip(self.nodes[id as usize]);
        let mut children = children.filter(|&(key, child)| child != 0 && key >= first >> (level * DIGIT_BITS));
        if level == 0 {
            children.next()
        } else {
            children.find_map(|(key, child)| self.search(child, level - 1, key, first))
        }
    }

    fn compare(&self, ids: [u64; 2], level: u32, prefix: usize, visit: &mut impl FnMut(usize, LaneMask)) {
        let [old, new] = ids.map(|id| self.nodes[id as usize]);
        for (at, key) in (0..FAN_OUT).zip(prefix << DIGIT_BITS..).filter(|&(at, _)| old[at] != new[at]) {
            if level == 0 { visit(key, new[at]) } else { self.compare([old[at], new[at]], level - 1, key, visit) }
        }
    }

    fn replace(&mut self, id: u64, level: u32, key: usize, lanes: LaneMask) -> u64 {
        let mut node = self.nodes[id as usize];
        let child = &mut node[digit(key, level)];
        *child = if level == 0 { lanes } else { self.replace(*child, level - 1, key, lanes) };
        self.intern(node)
    }

    fn replace_all(&mut self, id: u64, level: u32, entries: &[(usize, LaneMask)]) -> u64 {
        let mut node = self.nodes[id as usize];
        for group in entries.chunk_by(|a, b| digit(a.0, level) == digit(b.0, level)) {
            let child = &mut node[digit(group[0].0, level)];
            *child = if level == 0 { group[0].1 } else { self.replace_all(*child, level - 1, group) };
        }
        if node == self.nodes[id as usize] { id } else { self.intern(node) }
    }

    fn merge(&mut self, a: u64, b: u64, level: u32) -> u64 {
        if a == b || a == 0 || b == 0 {
            return a | b;
        }
        let question = (a as u32, b as u32, level);
        if let Some(&union) = self.unions.get(&question) {
            return union;
        }
        let (a, b) = (self.nodes[a as usize], self.nodes[b as usize]);
        let node =
            std::array::from_fn(|at| if level == 0 { a[at] | b[at] } else { self.merge(a[at], b[at], level - 1) });
        let union = self.intern(node);
        self.unions.insert(question, union);
        union
    }

    fn intern(&mut self, node: Node) -> u64 {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u64 - 1
        })
    }
}

fn digit(key: usize, level: u32) -> usize {
    (key >> (level * DIGIT_BITS)) % FAN_OUT
}
