//! The logic of any target, from the answers in its description.

use isa::recorded::{Branches, Duty, Ending, Role, Situation};
use isa::{Description, OpcodeFlags, Reg};
use mir::body::RegisterFlags;
use mir::yaml::Node;
use model::{Backend, Block, Branch, Constants, Exit, Function, Instr, Logic, Reserved};
use smallvec::SmallVec;

pub(super) const BACKEND: Backend = Backend { logic: &Recorded, ..Backend::UNKNOWN };

/// Adds what the description has recorded to what a backend says itself.
pub(super) fn constants(isa: &'static Description, own: &Constants) -> Constants {
    let recorded = isa.constants();
    // LLVM cannot be asked for its register flags or its kinds of custom memory. An upstream target has none unless
    // its backend lists them, and those of any other are not known.
    let none = isa.is_upstream().then_some(&[][..]);
    Constants {
        stack_ids: recorded.map(|recorded| &*recorded.stack_ids().collect::<Vec<_>>().leak()),
        register_flags: own.register_flags.or(none),
        custom_memory: own.custom_memory.or(none),
        allows_register_in_pc_relative_slot: recorded.is_none_or(|it| it.allows_register_in_pc_relative_slot()),
        knows_branches: isa.branches().is_some(),
        has_scalar_kinds: recorded.and_then(|recorded| recorded.has_scalar_kinds()).or(own.has_scalar_kinds),
        ..*own
    }
}

struct Recorded;

impl Logic for Recorded {
    fn reserve(&self, function: &Function, reserved: &mut Reserved) {
        let Some(rules) = function.subtarget.register_rules(Duty::Reserved) else { return reserved.add_maybe_all() };
        for rule in rules {
            match rule.applies(function) {
                Some(true) => {
                    for reg in rule.registers() {
                        reserved.add_alone(reg);
                    }
                }
                None => {
                    for reg in rule.registers() {
                        reserved.add_maybe(reg);
                    }
                }
                Some(false) => {}
            }
        }
        // A register that the target keeps track of is likely to be reserved.
        for (_, value) in function.header.get("machineFunctionInfo").into_iter().flat_map(Node::entries) {
            let named = value.items().chain([value]).filter_map(|node| function.register_in(node));
            for reg in named {
                reserved.add_maybe(reg);
            }
        }
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        let mut saved = Vec::new();
        if !function.knows_abi() {
            return None;
        }
        for rule in function.subtarget.register_rules(Duty::CalleeSaved)? {
            if rule.applies(function)? {
                saved.extend(rule.registers());
            }
        }
        Some(saved)
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        let exit = exit(block)?;
        if stops_branch_analysis(block.function) { None } else { Some(exit) }
    }

    fn is_predicated(&self, instr: Instr) -> bool {
        let is_predicated = |branches: Branches| Some(branches.is_predicated_barrier(role(branches, instr)?));
        instr.function.isa.branches().and_then(is_predicated).unwrap_or(true)
    }

    /// The description does not say which copies convert their value. Some of PowerPC's do, so any may.
    fn copy_converts(&self, _: Instr) -> bool {
        true
    }
}

/// Whether `machineFunctionInfo` tells llc to leave branches alone, or may for all that is known.
fn stops_branch_analysis(function: &Function) -> bool {
    let Some(info) = function.header.get("machineFunctionInfo") else { return false };
    let Some(keys) = function.isa.function_info() else { return info.entries().next().is_some() };
    let mut values = keys.filter(|key| key.stops_branch_analysis).filter_map(|key| info.get(key.key));
    values.any(|value| value.boolean() != Some(false))
}

/// How the block ends, if llc's branch analysis was seen to understand such an end.
pub(super) fn exit(block: Block) -> Option<Exit> {
    let branches = block.function.isa.branches()?;
    let tail = if branches.looks_into_bundles() {
        tail(branches, block.instructions().map(|instr| Some((instr, role(branches, instr)?))))
    } else {
        let hides_terminator = |head: Instr| head.is(OpcodeFlags::TERMINATOR) && !is_terminator(head);
        let role_of_bundle = |head| if hides_terminator(head) { None } else { role(branches, head) };
        tail(branches, block.top_level().map(|head| Some((head, role_of_bundle(head)?))))
    }?;
    let roles: SmallVec<[Role; 4]> = tail.iter().map(|&(_, role)| role).collect();
    let branch = |position: usize| only_target(tail.get(position)?.0);
    Some(match branches.ending(&roles)? {
        Ending::FallThrough => Exit::FallThrough,
        Ending::Jump(jump) => Exit::Jump(branch(jump)?),
        Ending::Conditional(first) => Exit::Conditional(branch(first)?),
        Ending::TwoWay(first, jump) => Exit::TwoWay(branch(first)?, branch(jump)?),
    })
}

/// The instructions that decide how a block ends. One stands for a run of like instructions that are no terminators.
fn tail<'f>(
    branches: Branches,
    code: impl DoubleEndedIterator<Item = Option<(Instr<'f>, Role)>>,
) -> Option<SmallVec<[(Instr<'f>, Role); 4]>> {
    let mut tail = SmallVec::<[(Instr, Role); 4]>::new();
    for entry in code.rev() {
        let (instr, role) = entry?;
        if role == Role::ORDINARY && branches.stops_at_ordinary() {
            break;
        }
        if is_terminator(instr) || tail.last().is_none_or(|&(_, next)| next != role) {
            tail.push((instr, role));
        }
    }
    while tail.last().is_some_and(|&(_, role)| branches.may_lead(role)) {
        tail.pop();
    }
    tail.reverse();
    Some(tail)
}

fn role(branches: Branches, instr: Instr) -> Option<Role> {
    let reads_undef = || instr.operands().iter().any(|operand| operand.has(RegisterFlags::UNDEF));
    branches.role(instr.opcode(), |slot| instr.operand(slot)?.immediate(), reads_undef)
}

fn is_terminator(instr: Instr) -> bool {
    instr.opcode().is(OpcodeFlags::TERMINATOR)
}

/// `None` unless the instruction names exactly one block.
fn only_target(instr: Instr) -> Option<Branch> {
    let mut targets = (0..instr.operands().len()).filter_map(|index| Branch::at(instr, index));
    let only = targets.next()?;
    targets.next().is_none().then_some(only)
}
