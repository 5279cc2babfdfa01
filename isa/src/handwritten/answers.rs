//! The answers that the extractor would record, worked out from the flags of the opcodes.

use crate::OpcodeFlags;
use crate::facts::{Branches, Facts, FunctionSample, Opcode, RegisterSamples, Trial};
use crate::pack::sequences;
use crate::recorded::{Ending, ROLE, Role};
use crate::supplement::Supplement;

const DEBUG: Role = Role(1);
/// A barrier that is no terminator.
const HALT: Role = Role(2);
const JUMP: Role = Role(3);
const CONDITIONAL: Role = Role(4);
const OTHER_TERMINATOR: Role = Role(5);
const ROLE_COUNT: usize = 6;

pub(super) fn of(facts: &Facts) -> Supplement {
    let roles = facts.opcodes.iter().map(role).enumerate().filter(|&(_, role)| role != Role::ORDINARY);
    let endings = sequences(ROLE_COUNT).into_iter().map(|sequence| ending(&sequence).map_or(0, Ending::code));
    let sample = FunctionSample { circumstances: Vec::new(), reserved: 0, saved: None };
    Supplement {
        opcode_facts: roles.map(|(opcode, role)| (opcode, ROLE.to_owned(), role.0.into())).collect(),
        branches: Some(Branches {
            predicated: vec![false; ROLE_COUNT],
            endings: endings.collect(),
            looks_into_bundles: false,
        }),
        registers: Some(RegisterSamples {
            // Every triple reserves the same.
            sets: vec![facts.variants[0].reserved.clone()],
            trials: vec![Trial { samples: vec![sample], ..Trial::default() }],
            ..RegisterSamples::default()
        }),
        ..Supplement::default()
    }
}

fn role(opcode: &Opcode) -> Role {
    let is = |flag| OpcodeFlags::from_bits_retain(opcode.flags).contains(flag);
    let is_direct_branch = is(OpcodeFlags::BRANCH) && !is(OpcodeFlags::INDIRECT_BRANCH);
    match (is(OpcodeFlags::TERMINATOR), is(OpcodeFlags::BARRIER)) {
        (false, _) if opcode.standard && opcode.name.starts_with("DBG_") => DEBUG,
        (false, false) => Role::ORDINARY,
        (false, true) => HALT,
        (true, true) if is_direct_branch => JUMP,
        (true, false) if is_direct_branch => CONDITIONAL,
        (true, _) => OTHER_TERMINATOR,
    }
}

fn ending(sequence: &[Role]) -> Option<Ending> {
    let code = || sequence.iter().copied().enumerate().filter(|&(_, role)| role != DEBUG);
    let terminators: Vec<_> = code().skip_while(|(_, role)| [Role::ORDINARY, HALT].contains(role)).collect();
    match terminators[..] {
        [] => code().next_back().is_none_or(|(_, last)| last != HALT).then_some(Ending::FallThrough),
        [(jump, JUMP)] => Some(Ending::Jump(jump)),
        [(branch, CONDITIONAL)] => Some(Ending::Conditional(branch)),
        [(branch, CONDITIONAL), (jump, JUMP)] => Some(Ending::TwoWay(branch, jump)),
        _ => None,
    }
}
