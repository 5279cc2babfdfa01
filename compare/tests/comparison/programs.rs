//! Small programs with loops, register pairs, a carry flag, spill slots and memory, and an interpreter of them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Those from [`FIRST_PAIR`] on have two halves.
pub const VARIABLES: u32 = 6;
pub const FIRST_PAIR: u32 = 4;
const MAX_BLOCKS_RUN: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Home {
    Virtual {
        number: u32,
        is_pair: bool,
    },
    /// The VGPR of twice this number, and the next.
    Physical(u32),
    Slot(u32),
    Carry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Half(u32),
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place(pub Home, pub Part);

pub const CARRY: Place = Place(Home::Carry, Part::Half(0));

impl Place {
    pub fn cells(self) -> Vec<(Home, u32)> {
        match self.1 {
            Part::Half(half) => vec![(self.0, half)],
            Part::Both => vec![(self.0, 0), (self.0, 1)],
        }
    }

    fn text(self) -> String {
        match self {
            Place(Home::Virtual { number, is_pair: false }, _) => format!("%{number}:vgpr_32"),
            Place(Home::Virtual { number, .. }, Part::Half(half)) => format!("%{number}.sub{half}:vreg_64"),
            Place(Home::Virtual { number, .. }, Part::Both) => format!("%{number}:vreg_64"),
            Place(Home::Physical(number), Part::Half(half)) => format!("$vgpr{}", 2 * number + half),
            Place(Home::Physical(number), Part::Both) => format!("$vgpr{}_vgpr{}", 2 * number, 2 * number + 1),
            Place(Home::Slot(number), _) => format!("%stack.{number}"),
            Place(Home::Carry, _) => "$vcc".to_owned(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Opcode {
    Constant(u32),
    Copy,
    Shift,
    WideShift,
    Add,
    AddWithCarry,
    Load { offset: u32 },
    Store { offset: u32 },
    Barrier,
    Branch { to: usize, if_set: bool },
    Jump { to: usize },
    End,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instr {
    /// It stays with the instruction through an edit.
    pub id: usize,
    pub opcode: Opcode,
    pub writes: Vec<Place>,
    pub reads: Vec<Place>,
}

impl Instr {
    fn text(&self) -> String {
        let [to, from] = [&self.writes, &self.reads].map(|places| Vec::from_iter(places.iter().map(|it| it.text())));
        let spill_bits = || self.reads[0].cells().len() * 32;
        let (exec, lds) = ("implicit $exec", "(s32), addrspace 3");
        match self.opcode {
            Opcode::Constant(value) => format!("{} = V_MOV_B32_e32 {value}, {exec}", to[0]),
            Opcode::Copy if matches!(self.writes[0].0, Home::Slot(_)) => {
                format!("SI_SPILL_V{}_SAVE {}, {}, $sp_reg, 0, {exec}", spill_bits(), from[0], to[0])
            }
            Opcode::Copy if matches!(self.reads[0].0, Home::Slot(_)) => {
                format!("{} = SI_SPILL_V{}_RESTORE {}, $sp_reg, 0, {exec}", to[0], spill_bits(), from[0])
            }
            Opcode::Copy => format!("{} = COPY {}", to[0], from[0]),
            Opcode::Shift => format!("{} = V_LSHLREV_B32_e32 {}, {}, {exec}", to[0], from[0], from[1]),
            Opcode::WideShift => format!("{} = V_LSHLREV_B64_e64 {}, {}, {exec}", to[0], from[0], from[1]),
            Opcode::Add => format!("{} = V_ADD_CO_U32_e32 {}, {}, implicit-def $vcc, {exec}", to[0], from[0], from[1]),
            Opcode::AddWithCarry => {
                format!("{} = V_ADDC_U32_e32 {}, {}, implicit-def $vcc, implicit $vcc, {exec}", to[0], from[0], from[1])
            }
            Opcode::Load { offset } => {
                format!("{} = DS_READ_B32_gfx9 {}, {offset}, 0, {exec} :: (load {lds})", to[0], from[0])
            }
            Opcode::Store { offset } => {
                format!("DS_WRITE_B32_gfx9 {}, {}, {offset}, 0, {exec} :: (store {lds})", from[0], from[1])
            }
            Opcode::Barrier => "S_BARRIER".to_owned(),
            Opcode::Branch { to, if_set } => {
                format!("S_CBRANCH_VCC{}Z %bb.{to}, implicit $vcc", if if_set { "N" } else { "" })
            }
            Opcode::Jump { to } => format!("S_BRANCH %bb.{to}"),
            Opcode::End => format!("S_ENDPGM 0{}", String::from_iter(from.iter().map(|it| format!(", implicit {it}")))),
        }
    }
}

/// Each block ends in [`Opcode::End`], or in a jump that may have a branch before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program(pub Vec<Vec<Instr>>);

#[derive(Default, PartialEq, Eq)]
pub struct Run {
    /// What can be seen from outside: memory at each barrier, and all at the end.
    pub effects: Vec<u64>,
    pub has_ended: bool,
    /// What each instruction has read, from registers and from memory, each time that it ran.
    pub reads: BTreeMap<usize, Vec<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// Opcodes compute what they do on a GPU whose lanes all have the same inputs.
    Real,
    /// Each instruction is a hash function of its own, so that it shows which one a value is from. Branches go either
    /// way.
    Free,
}

impl Run {
    /// As far as both have got.
    pub fn agrees_with(&self, other: &Run) -> bool {
        self.effects.iter().zip(&other.effects).all(|(a, b)| a == b)
            && (!self.has_ended || !other.has_ended || self.effects == other.effects)
    }
}

impl Program {
    pub fn text(&self) -> String {
        let slots = (0..VARIABLES).map(|id| format!("  - {{ id: {id}, type: spill-slot, size: 8 }}\n"));
        let mut text = format!("---\nname: f\nstack:\n{}body: |\n", String::from_iter(slots));
        for (number, block) in self.0.iter().enumerate() {
            text += &format!("  bb.{number}:\n");
            text.extend(block.iter().map(|instr| format!("    {}\n", instr.text())));
        }
        text
    }

    /// `seed` chooses the inputs.
    pub fn run(&self, seed: u64, meaning: Meaning) -> Run {
        let (mut cells, mut memory, mut run) = (BTreeMap::new(), BTreeMap::new(), Run::default());
        let input = |cell: (Home, u32)| match cell.0 {
            Home::Carry => hash((seed, cell)) % 2,
            _ => [0, 4, u64::from(u32::MAX) - 3, hash(cell) >> 34 << 2][(hash((seed, cell)) % 4) as usize],
        };
        let (mut block, mut barriers) = (0, 0);
        for step in 0..MAX_BLOCKS_RUN {
            for instr in &self.0[block] {
                let read = |cell| cells.get(&cell).copied().unwrap_or_else(|| input(cell));
                let mut inputs: Vec<u64> = instr.reads.iter().flat_map(|place| place.cells()).map(read).collect();
                let signature = (meaning == Meaning::Free).then_some(instr.id);
                let bytes = |base: u64, offset: u32| {
                    let base = if meaning == Meaning::Free { base as u32 % 2 * 4 } else { base as u32 };
                    (0..4).map(move |byte| base.wrapping_add(offset + byte))
                };
                let unwritten = move |at: u32| hash((seed, barriers, at)) as u8;
                let written = |memory: &BTreeMap<u32, u8>| {
                    hash(Vec::from_iter(memory.iter().filter(|&(&at, &byte)| byte != unwritten(at))))
                };
                let mut is_taken = false;
                match instr.opcode {
                    Opcode::Load { offset } => {
                        let byte = |at| u64::from(memory.get(&at).copied().unwrap_or_else(|| unwritten(at)));
                        inputs.push(bytes(inputs[0], offset).rfold(0, |high, at| high << 8 | byte(at)));
                    }
                    Opcode::Store { offset } => {
                        let value =
                            signature.map_or(inputs[1], |signature| hash((inputs[1], signature, written(&memory))));
                        memory.extend(bytes(inputs[0], offset).zip(value.to_le_bytes()));
                    }
                    Opcode::Barrier => {
                        run.effects.push(hash((written(&std::mem::take(&mut memory)), signature)));
                        barriers += 1;
                    }
                    Opcode::Branch { to, if_set } => {
                        is_taken = if meaning == Meaning::Free {
                            hash((seed, step)).is_multiple_of(2)
                        } else {
                            (inputs[0] != 0) == if_set
                        };
                        block = to;
                    }
                    Opcode::Jump { to } => block = to,
                    Opcode::End => {
                        run.effects.push(hash((&inputs, written(&memory))));
                        run.has_ended = true;
                    }
                    _ => {}
                }
                run.reads.entry(instr.id).or_default().extend(&inputs);
                for (index, cell) in instr.writes.iter().flat_map(|place| place.cells()).enumerate() {
                    let is_free = meaning == Meaning::Free && instr.opcode != Opcode::Copy;
                    cells.insert(
                        cell,
                        if is_free { hash((&inputs, index, signature)) } else { result(instr.opcode, &inputs, index) },
                    );
                }
                if is_taken {
                    break;
                }
            }
            if run.has_ended {
                break;
            }
        }
        run
    }
}

/// Word `index` of what an opcode computes. A carry is the second.
fn result(opcode: Opcode, inputs: &[u64], index: usize) -> u64 {
    let all = match opcode {
        Opcode::Constant(value) => value.into(),
        Opcode::Shift => inputs[1] << (inputs[0] % 32),
        Opcode::WideShift => (inputs[1] | inputs[2] << 32) << (inputs[0] % 64),
        Opcode::Add | Opcode::AddWithCarry => inputs.iter().sum(),
        Opcode::Load { .. } => inputs[1],
        _ => return inputs[index],
    };
    all >> (32 * index) & u64::from(u32::MAX)
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
