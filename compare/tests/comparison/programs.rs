//! Small programs with loops, register pairs, a carry flag, spill slots and memory, and an interpreter of them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Those from [`FIRST_PAIR`] on have two halves.
pub const VARIABLES: u32 = 6;
pub const FIRST_PAIR: u32 = 4;
const MAX_BLOCKS_RUN: usize = 16;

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
    Branch { to: usize },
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
            Opcode::Branch { to } => format!("S_CBRANCH_VCCNZ %bb.{to}, implicit $vcc"),
            Opcode::End => format!("S_ENDPGM 0{}", String::from_iter(from.iter().map(|it| format!(", implicit {it}")))),
        }
    }
}

/// Each block ends in a branch that may fall through, and the last in [`Opcode::End`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program(pub Vec<Vec<Instr>>);

#[derive(Default, PartialEq, Eq)]
pub struct Run {
    /// What can be seen from outside: each branch's condition, memory at each barrier, and all at the end.
    pub effects: Vec<u64>,
    /// What each instruction has read, from registers and from memory, each time that it ran.
    pub reads: BTreeMap<usize, Vec<u64>>,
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

    /// Opcodes are hash functions, and `seed` chooses the inputs and the way of each branch. If `signs`, equal
    /// instructions also give different results, so that it shows which of them a value is from.
    pub fn run(&self, seed: u64, signs: bool) -> Run {
        let (mut cells, mut run) = (BTreeMap::new(), Run::default());
        let mut memory = [0, 1, 2, 3].map(|word| hash((seed, word)));
        let mut block = 0;
        for step in 0..MAX_BLOCKS_RUN {
            let instrs = &self.0[block];
            block += 1;
            for instr in instrs {
                let read = |cell| cells.get(&cell).copied().unwrap_or_else(|| hash((seed, cell)));
                let mut inputs: Vec<u64> = instr.reads.iter().flat_map(|place| place.cells()).map(read).collect();
                let word = |base: u64, offset| (base % 2 + u64::from(offset) / 4) as usize;
                let signature = signs.then_some(instr.id);
                match instr.opcode {
                    Opcode::Load { offset } => inputs.push(memory[word(inputs[0], offset)]),
                    Opcode::Store { offset } => {
                        let word = &mut memory[word(inputs[0], offset)];
                        *word = hash((inputs[1], signature, signs.then_some(*word)));
                    }
                    Opcode::Barrier => {
                        run.effects.push(hash((memory, signature)));
                        memory = memory.map(hash);
                    }
                    Opcode::Branch { to } => {
                        run.effects.push(inputs[0]);
                        block = if hash((seed, step)).is_multiple_of(2) { to } else { block };
                    }
                    Opcode::End => run.effects.extend(&inputs),
                    _ => {}
                }
                run.reads.entry(instr.id).or_default().extend(&inputs);
                for (index, cell) in instr.writes.iter().flat_map(|place| place.cells()).enumerate() {
                    let is_copy = instr.opcode == Opcode::Copy;
                    cells.insert(
                        cell,
                        if is_copy { inputs[index] } else { hash((instr.opcode, &inputs, index, signature)) },
                    );
                }
            }
            if block == self.0.len() {
                break;
            }
        }
        run.effects.extend(memory);
        run
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
