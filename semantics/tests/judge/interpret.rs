//! Runs a function in the interpreter.

use std::collections::BTreeSet;

use isa::{Catalog, Description, Triple};
use mir::TargetFlags;
use mirverify_semantics::interpreter::{Input, Inputs, Layout, Machine, OneSided, Setting, Stop, UnknownResults, mix};
use mirverify_semantics::program::{Effect, Kind, Space};
use mirverify_semantics::{Interface, Program, Storage};
use model::Function;
use verifier::{Dumped, File, Options};

use crate::state::{State, WINDOW, address_of};

/// What llc's `-mtriple`, `-mcpu` and `-mattr` say.
#[derive(Clone, Copy)]
pub struct Target {
    pub triple: &'static str,
    pub cpu: &'static str,
    pub features: &'static str,
}

impl Target {
    pub fn isa(self) -> &'static Description {
        Catalog::default().find(&Triple::parse(self.triple), crate::RELEASE).unwrap()
    }

    pub fn flags(self) -> [String; 3] {
        [format!("-mtriple={}", self.triple), format!("-mcpu={}", self.cpu), format!("-mattr={}", self.features)]
    }
}

/// A register, and the word of a state from which on it is kept.
pub type Binding = (String, usize);

/// The state after a run, in one lane.
pub struct Outcome {
    pub state: State,
    /// The bits that the interpreter vouches for. Machines may differ in the rest.
    pub known: State,
}

impl Outcome {
    /// Adds the known bits of `state` to a digest, and which bits those are.
    pub fn digest(&self, digest: u64, state: &State) -> u64 {
        state.iter().zip(self.known).fold(digest, |digest, (word, known)| mix(mix(digest, word & known), known))
    }

    /// The first word in which a real run has ended otherwise.
    pub fn difference(&self, real: &State) -> Option<String> {
        let word = (0..real.len()).find(|&word| (self.state[word] ^ real[word]) & self.known[word] != 0)?;
        Some(format!("word {word} is {:#x}, but the interpreter gives {:#x}", real[word], self.state[word]))
    }
}

pub struct Lifted<'l> {
    function: &'l Function<'l>,
    storage: &'l Storage,
    program: &'l Program,
    inputs: &'l [Binding],
    layout: Layout,
    /// Whatever rests on an uninterpreted function is not known.
    uninterpreted: OneSided,
}

/// Calls `read` with the position of each function of a MIR file, and its program.
pub fn each_function(target: Target, text: &str, inputs: &[Binding], mut read: impl FnMut(usize, &Lifted)) {
    let [triple, cpu, features] = [target.triple, target.cpu, target.features].map(|it| Some(it.to_owned()));
    let options = Options {
        flags: TargetFlags { triple, cpu, features, ..TargetFlags::default() },
        release: model::release::ReleaseChoice::Exact(crate::RELEASE),
        // In a wave of 32, llc prints implicit operands that it reads back only from a dump.
        dumped: Some(Dumped { ties_are_rewritten: false, is_complete: true }),
        ..Options::default()
    };
    let registers = Vec::from_iter(inputs.iter().map(|(name, _)| target.isa().reg_named(name).unwrap()));
    let file = File::open(text, &options).unwrap();
    for (position, &span) in file.outline.functions.iter().enumerate() {
        let syntax = mir::Function::parse(text, span);
        let function = &file.resolve(&syntax, &file.targets[0]);
        assert_eq!(function.instructions().count(), syntax.body.instructions.len(), "cannot read {}", &text[span]);
        let (interface, storage) = (Interface::default(), Storage::of(&[function], &registers));
        let program = mirverify_semantics::lift(function, &storage, &interface);
        let layout = Layout::of(&[(function, &program)], &interface, 0);
        let shapes = program.calls.iter().filter(|call| !call.is_known).map(|call| call.shape).collect();
        let uninterpreted = OneSided { shapes, ..OneSided::default() };
        read(position, &Lifted { function, storage: &storage, program: &program, inputs, layout, uninterpreted });
    }
}

impl Lifted<'_> {
    /// Whether no instruction is an uninterpreted function.
    pub fn is_understood(&self) -> bool {
        let mut calls = self.program.calls.iter();
        self.program.obstacle.is_none() && calls.all(|call| call.is_known || matches!(call.effect, Effect::Mark(_)))
    }

    pub fn opcodes(&self) -> BTreeSet<&'static str> {
        self.function.instructions().map(|instr| instr.opcode().name()).collect()
    }

    /// Those of the instructions that compute something which the function goes on to use, or that branch.
    pub fn used_opcodes(&self) -> BTreeSet<&'static str> {
        let code = self.program.code().map(|value| self.program.node(value));
        let used = code.filter(|node| !matches!(node.kind, Kind::Call(_))).filter_map(|node| node.instr);
        let branches = self.function.instructions().filter(|instr| instr.is(isa::OpcodeFlags::BRANCH));
        used.map(|id| self.function.instr(id)).chain(branches).map(|instr| instr.opcode().name()).collect()
    }

    /// The outcome in each of `lanes`. `None` if the function traps, or does not return for another reason.
    pub fn run(&self, state: &State, outputs: &[Binding], lanes: &[u8]) -> Option<Vec<Outcome>> {
        let setting = Setting {
            layout: &self.layout,
            storage: self.storage,
            stack_pointer: None,
            has_other_frame: false,
            lanes,
            one_sided: &self.uninterpreted,
            keeps_all_promises: false,
            extends_values: false,
            is_lenient: false,
            unknown_results: UnknownResults::Random,
            records_steps: false,
            forced: &[],
        };
        let inputs = self.inputs(state);
        let mut machine = Machine::new(self.function, self.program, setting, &inputs, true);
        let Stop::Event(event) = machine.run(100_000) else { return None };
        if !matches!(event.call.effect, Effect::Return) || machine.record.is_uncertain {
            return None;
        }
        let of_lane = |lane: usize| {
            let mut outcome = Outcome { state: *state, known: [0; WINDOW.end] };
            outcome.known[WINDOW].fill(u64::MAX);
            for (argument, value) in event.call.arguments.iter().zip(&event.arguments) {
                let Some((reg, piece)) = argument.register else { continue };
                let Some((_, start)) = outputs.iter().find(|(name, _)| name == self.function.isa.reg_name(reg)) else {
                    continue;
                };
                let (value, bits) = (value.get(lane), self.program.node(argument.value).bits);
                let known = !(value.undefined | value.uncertain) & mirverify_semantics::mask(bits);
                for part in 0..bits.div_ceil(64) {
                    let word = start + (piece * bits.div_ceil(64) + part) as usize;
                    outcome.state[word] = (value.value >> (part * 64)) as u64;
                    outcome.known[word] = (known >> (part * 64)) as u64;
                }
            }
            // On a GPU each lane has a memory of its own, which a case shows by loading what it has stored.
            for address in machine.memory.visible(true).filter(|_| lanes.len() == 1) {
                let word = WINDOW.clone().find(|&word| address_of(word) == address.offset & !7);
                let (word, shift) = (word.expect("a store is outside the window"), address.offset % 8 * 8);
                let byte = machine.memory.byte_at(address).bits();
                outcome.state[word] = outcome.state[word] & !(0xff << shift) | (byte.value as u64) << shift;
                outcome.known[word] &= !(((byte.undefined | byte.uncertain) as u64) << shift);
            }
            outcome
        };
        Some((0..lanes.len()).map(of_lane).collect())
    }

    fn inputs(&self, state: &State) -> Inputs {
        let mut inputs = Inputs::new(0, [].into()).with_only(&[]);
        for (name, start) in self.inputs {
            let mut word = *start;
            for slice in self.storage.slices(self.function.isa.reg_named(name).unwrap()) {
                let (reg, part) = self.program.variables[slice.variable as usize].register.unwrap();
                let high = if slice.bits > 64 { state[word + 1] } else { 0 };
                inputs.overrides.insert(Input::Register(reg, part), u128::from(high) << 64 | u128::from(state[word]));
                word += slice.bits.div_ceil(64) as usize;
            }
        }
        for space in self.program.accesses.iter().map(|access| access.space).collect::<BTreeSet<Space>>() {
            for word in WINDOW {
                let input = Input::Memory { space, address: address_of(word), barriers: 0 };
                inputs.overrides.insert(input, state[word].into());
            }
        }
        inputs
    }
}
