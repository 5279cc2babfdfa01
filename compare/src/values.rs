//! The values of one version: for each cell that an instruction reads, where its content was made.
//!
//! This is SSA form by cell. Copies stay in it, as steps on the way, so that a finding can point at them.

use mir::Run;
use model::{Block, BlockId, Input, Instr, InstrId, dense_id};

use super::cells::Grain;

dense_id!(ValueId);

/// It takes this many sweeps to see through merges that are nested as deeply. Any that are left cost only time.
const SIMPLIFYING_SWEEPS: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Node {
    /// Nothing has been written, or this instruction has destroyed what was.
    Undefined(Option<InstrId>),
    /// What the caller left in a physical register.
    Entry(Grain),
    /// One cell of one operand that an instruction defines.
    Result {
        instr: InstrId,
        operand: u32,
        cell: u32,
    },
    Copy {
        instr: InstrId,
        source: ValueId,
    },
    /// One input for each of the block's [`ways_in`], as a run of [`Graph::lists`].
    Merge {
        block: BlockId,
        inputs: Run,
    },
}

impl Node {
    pub fn writer(self) -> Option<InstrId> {
        match self {
            Node::Result { instr, .. } | Node::Copy { instr, .. } => Some(instr),
            Node::Undefined(instr) => instr,
            Node::Entry(_) | Node::Merge { .. } => None,
        }
    }
}

/// The edges into a block that can be taken, each once. `None` is the call of the function.
pub(super) fn ways_in(block: Block) -> Vec<Option<BlockId>> {
    let reached = block.edges().0.iter().copied().filter(|&from| block.function.cfg().is_reachable(from));
    let mut ways: Vec<_> = block.is_entry().then_some(None).into_iter().chain(reached.map(Some)).collect();
    ways.dedup();
    ways
}

/// One register or spill slot that an instruction reads.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub name: Input,
    /// One for each cell, as a run of [`Graph::lists`].
    pub values: Run,
    pub is_undef: bool,
}

impl Port {
    /// Whether this is the register that chooses the threads on which `instr` acts.
    pub fn is_mask_of(self, instr: Instr) -> bool {
        let reg = match self.name {
            Input::Operand(index) => instr.operand(index).filter(|it| it.is_implicit()).and_then(|it| it.reg()),
            Input::Unnamed(reg) => Some(reg),
        };
        reg.is_some() && reg == instr.function.backend.behaviour.execution_mask(instr)
    }
}

/// What lowering gives.
#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub lists: Vec<ValueId>,
    pub ports: Vec<Port>,
    /// For each instruction, a run of [`Self::ports`].
    pub ports_by_instr: Vec<Run>,
    /// For each block.
    pub merges: Vec<Vec<ValueId>>,
}

pub(super) struct Values {
    graph: Graph,
    origins: Vec<ValueId>,
    is_defined: Vec<bool>,
}

impl Values {
    pub fn new(graph: Graph, order: &[BlockId]) -> Values {
        Values { origins: origins(&graph, order), is_defined: definedness(&graph), graph }
    }

    pub fn len(&self) -> usize {
        self.graph.nodes.len()
    }

    /// The number of values and of their uses.
    pub fn size(&self) -> usize {
        self.len() + self.graph.lists.len()
    }

    pub fn node(&self, value: ValueId) -> Node {
        self.graph.nodes[value.index()]
    }

    pub fn list(&self, run: Run) -> &[ValueId] {
        run.of(&self.graph.lists)
    }

    pub fn ports(&self, instr: InstrId) -> &[Port] {
        self.graph.ports_by_instr[instr.index()].of(&self.graph.ports)
    }

    pub fn port(&self, instr: InstrId, name: Input) -> Option<Port> {
        let ports = self.ports(instr);
        // Ports are in the order of their operands, and the unnamed ones come last.
        let rank = |name| if let Input::Operand(index) = name { index } else { usize::MAX };
        let from = ports.partition_point(|port| rank(port.name) < rank(name));
        ports[from..].iter().take_while(|port| rank(port.name) == rank(name)).find(|port| port.name == name).copied()
    }

    pub fn merges(&self, block: BlockId) -> &[ValueId] {
        &self.graph.merges[block.index()]
    }

    /// The same value, without the copies and the merges that have only one thing to choose from.
    pub fn origin(&self, value: ValueId) -> ValueId {
        self.origins[value.index()]
    }

    /// Whether the value is defined on some path.
    pub fn is_defined(&self, value: ValueId) -> bool {
        self.is_defined[value.index()]
    }
}

fn origins(graph: &Graph, order: &[BlockId]) -> Vec<ValueId> {
    let link = |(index, node): (usize, &Node)| match *node {
        Node::Copy { source, .. } => source,
        _ => ValueId::new(index),
    };
    let mut links: Vec<ValueId> = graph.nodes.iter().enumerate().map(link).collect();
    for _ in 0..SIMPLIFYING_SWEEPS {
        let mut has_changed = false;
        for &merge in order.iter().flat_map(|block| &graph.merges[block.index()]) {
            let Node::Merge { inputs, .. } = graph.nodes[merge.index()] else { continue };
            if links[merge.index()] != merge {
                continue;
            }
            let mut others = inputs.of(&graph.lists).iter().map(|&it| root(&mut links, it)).filter(|&it| it != merge);
            if let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) {
                links[merge.index()] = only;
                has_changed = true;
            }
        }
        if !has_changed {
            break;
        }
    }
    (0..links.len()).map(|index| root(&mut links, ValueId::new(index))).collect()
}

/// Follows the links to their end, and halves the way for the next time.
fn root(links: &mut [ValueId], mut value: ValueId) -> ValueId {
    while links[value.index()] != value {
        links[value.index()] = links[links[value.index()].index()];
        value = links[value.index()];
    }
    value
}

fn definedness(graph: &Graph) -> Vec<bool> {
    let mut uses = Vec::new();
    for (user, node) in graph.nodes.iter().enumerate() {
        match *node {
            Node::Copy { source, .. } => uses.push((source.index(), user)),
            Node::Merge { inputs, .. } => uses.extend(inputs.of(&graph.lists).iter().map(|it| (it.index(), user))),
            _ => {}
        }
    }
    uses.sort_unstable();
    let mut is_defined: Vec<_> =
        graph.nodes.iter().map(|node| matches!(node, Node::Entry(_) | Node::Result { .. })).collect();
    let mut pending: Vec<_> = uses.iter().filter(|&&(source, _)| is_defined[source]).map(|&(_, user)| user).collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_defined[value], true) {
            let users = uses[uses.partition_point(|&(source, _)| source < value)..].iter();
            pending.extend(users.take_while(|&&(source, _)| source == value).map(|&(_, user)| user));
        }
    }
    is_defined
}
