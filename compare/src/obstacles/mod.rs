//! What the code depends on but does not show: the target, the header and the module.

mod hardware;
mod module;

use std::collections::BTreeMap;

use isa::OpcodeFlags;
use mir::Span;
use mir::body::{BlockFlags, MemoryMetadata, OperandKind, RegisterFlags};
use mir::yaml::Node;
use model::{Function, Instr};
use rustc_hash::FxHashSet;

use crate::LineOf;
use crate::interface::{is_fragment, results};
use crate::pair::Pair;

/// The keys that say how far compilation has come, that follow from the code, or that the lifter reads itself.
const IRRELEVANT_KEYS: &[&str] = &[
    "name",
    "body",
    "alignment",
    "legalized",
    "regBankSelected",
    "selected",
    "failedISel",
    "tracksRegLiveness",
    "noPhis",
    "isSSA",
    "noVRegs",
    "hasFakeUses",
    "hasWinCFI",
    "isOutlined",
    "debugInstrRef",
    "failsVerification",
    "tracksDebugUserValues",
    "registers",
    "liveins",
    "calleeSavedRegisters",
    "frameInfo",
    "fixedStack",
    "stack",
    "entry_values",
    "callSites",
    "debugValueSubstitutions",
    "constants",
    "jumpTable",
    "machineMetadataNodes",
    "calledGlobals",
    "prefetch-targets",
    "machineFunctionInfo",
];

/// The keys of `machineFunctionInfo` in which passes keep notes for later ones.
const IRRELEVANT_INFO: &[&str] = &[
    "memoryBound",
    "waveLimiter",
    "occupancy",
    "hasSpilledSGPRs",
    "hasSpilledVGPRs",
    "spillPhysVGPRs",
    "wwmReservedRegs",
    "vgprForAGPRCopy",
    "sgprForEXECCopy",
    "longBranchReservedReg",
    "scavengeFI",
    "scratchRSrcReg",
    "frameOffsetReg",
    "stackPtrOffsetReg",
    "hasNoWWMPoolSGPRSpillFallback",
    "maxMemoryClusterDWords",
    "hasRedZone",
    "hasStackFrame",
    "stackSizeZPR",
    "stackSizePPR",
    "stackSizeSVE",
    "isLRSpilled",
    "minNumAGPRs",
];

/// Why the two cannot be compared at all, and where to say so.
pub(crate) fn to_comparing(old: &Function, new: &Function, old_line: LineOf) -> Option<(Span, String)> {
    let name = new.name_span();
    if let Some(what) = other_target(old, new) {
        return Some((name, format!("the old version is for another {what}")));
    }
    if let Some(span) = unreadable(new) {
        return Some((span, "this could not be read".to_owned()));
    }
    if let Some(span) = unreadable(old) {
        return Some((name, format!("line {} of the old version could not be read", old_line(span))));
    }
    if has_second_entry(new) != has_second_entry(old) {
        return Some((name, "only one version has a second entry, for preloaded arguments".to_owned()));
    }
    (old.blocks().len().min(new.blocks().len()) == 0).then(|| (name, "one version has no code".to_owned()))
}

/// Firmware that preloads a kernel's arguments starts it 256 bytes in.
fn has_second_entry(function: &Function) -> bool {
    semantics::is_kernel(function)
        && function.blocks().nth(1).is_some_and(|block| block.syntax().alignment == Some(256))
}

fn other_target(old: &Function, new: &Function) -> Option<&'static str> {
    let (was, now) = (&old.subtarget, &new.subtarget);
    if old.isa != new.isa || (was.triple() != now.triple() && old.triple_is_known && new.triple_is_known) {
        Some("target")
    } else if was.cpu() != now.cpu() {
        Some("CPU")
    } else {
        let differs = || old.isa.features().any(|feature| was.has(feature) != now.has(feature));
        (old.machine.features != new.machine.features && differs()).then_some("set of features")
    }
}

pub(crate) fn unreadable(function: &Function) -> Option<Span> {
    let broken = function.instructions().find(|instr| instr.is_broken()).map(|instr| instr.syntax().span);
    let garbled = function.syntax.errors.first().map(|error| error.span);
    broken.or(garbled).or((!function.cfg_is_intact).then(|| function.name_span()))
}

/// Why two versions that compute the same may yet behave otherwise, and where to say so.
pub(crate) fn to_passing(pair: &Pair) -> Option<(Span, String)> {
    let (old, new) = (pair.old.function, pair.new.function);
    let at_name = |reason: String| (new.name_span(), reason);
    changed_header(old, new)
        .or_else(|| module::change(pair).map(at_name))
        .or_else(|| changed_register_mask(old, new))
        .or_else(|| new_alias_claim(old, new))
        .or_else(|| harmful_header_change(old, new).map(at_name))
        .or_else(|| changed_frame_info(old, new).map(at_name))
        .or_else(|| changed_frame(pair))
        .or_else(|| hardware::obstacle(old, new))
        .or_else(|| second_return(old).map(at_name))
        .or_else(|| funclets(old, new).map(at_name))
        .or_else(|| unclear_results(old, new).map(at_name))
}

fn changed_header(old: &Function, new: &Function) -> Option<(Span, String)> {
    let [was, now] = [old, new].map(|function| {
        let mut values = BTreeMap::new();
        add_values(&mut values, String::new(), function.header, IRRELEVANT_KEYS);
        if let Some(info) = function.header.get("machineFunctionInfo") {
            add_values(&mut values, String::new(), info, IRRELEVANT_INFO);
        }
        values
    });
    let value = |values: &BTreeMap<String, (String, Span)>, path: &String| match values.get(path) {
        Some((value, _)) => value.clone(),
        None => default_of(path).to_owned(),
    };
    let path = was.keys().chain(now.keys()).find(|path| value(&was, path) != value(&now, path))?;
    Some((now.get(path).map_or(new.name_span(), |&(_, span)| span), format!("`{path}` has changed in the header")))
}

/// Adds each scalar under a mapping, by its path. Nothing, zero and false all come to the empty text.
fn add_values(values: &mut BTreeMap<String, (String, Span)>, path: String, node: Node, irrelevant: &[&str]) {
    let below = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    for (key, value) in node.entries() {
        if let Some(key) = key.string().filter(|key| !irrelevant.contains(&&**key)) {
            add_values(values, below(&key), value, &[]);
        }
    }
    for (index, item) in node.items().enumerate() {
        add_values(values, below(&index.to_string()), item, &[]);
    }
    if let Some(text) = node.string() {
        let is_nothing = ["false", "0", "None", "none"].contains(&&*text);
        values.insert(path, (if is_nothing { String::new() } else { text.into_owned() }, node.span()));
    }
}

fn default_of(path: &str) -> &'static str {
    match path {
        "maxKernArgAlign" | "dynLDSAlign" => "1",
        "returnsVoid" => "true",
        _ if path.starts_with("mode.") => "true",
        _ => "",
    }
}

/// A register mask says which registers the function relies on its callee to preserve.
fn changed_register_mask(old: &Function, new: &Function) -> Option<(Span, String)> {
    let contract = |call: Instr| {
        let text = |operand: &model::Operand| &call.function.text[operand.span()];
        let callee =
            call.operands().iter().find(|it| matches!(it.kind(), OperandKind::Global | OperandKind::ExternalSymbol));
        (
            callee.map(|it| semantics::key(text(it).rsplit(' ').next())),
            call.operands().iter().find(|it| it.is_mask()).map(|it| semantics::key(text(it))),
        )
    };
    let is_call = |instr: &Instr| instr.opcode().is(OpcodeFlags::CALL) && !instr.opcode().is(OpcodeFlags::RETURN);
    let known: FxHashSet<_> = old.instructions().filter(is_call).map(contract).collect();
    let (callees, masks): (FxHashSet<_>, FxHashSet<_>) = known.iter().copied().unzip();
    let is_new = |(callee, mask)| {
        if callees.contains(&callee) {
            !known.contains(&(callee, mask))
        } else {
            !masks.is_empty() && !masks.contains(&mask)
        }
    };
    let call = new.instructions().filter(is_call).find(|&call| is_new(contract(call)))?;
    Some((call.opcode_span(), "this call has another register mask".to_owned()))
}

/// Later passes reorder accesses by these claims, which nothing in the code bears out. Nodes may have been renumbered,
/// so they are only counted.
fn new_alias_claim(old: &Function, new: &Function) -> Option<(Span, String)> {
    let first_uses = |function: &Function, kind| {
        let (mut seen, body) = (FxHashSet::default(), &function.syntax.body);
        let accesses = function.instructions().flat_map(|instr| instr.memory());
        let firsts = accesses.filter(|access| access.metadata(body, kind).is_some_and(|id| seen.insert(id)));
        firsts.map(|access| access.span).collect::<Vec<_>>()
    };
    let span = [MemoryMetadata::AliasScope, MemoryMetadata::NoAlias, MemoryMetadata::Tbaa]
        .into_iter()
        .find_map(|kind| first_uses(new, kind).get(first_uses(old, kind).len()).copied())?;
    Some((span, "the memory operands make a claim about aliasing that the old ones did not".to_owned()))
}

/// For the [`IRRELEVANT_KEYS`] that may change in some ways only.
fn harmful_header_change(old: &Function, new: &Function) -> Option<String> {
    let has_lost_saved = old.callee_saved != new.callee_saved
        && old
            .callee_saved_registers()
            .zip(new.callee_saved_registers())
            .is_none_or(|(was, now)| was.iter().any(|reg| !now.contains(reg)));
    let kind = |function: &Function| Some(function.header.get("jumpTable")?.get("kind")?.string()?.into_owned());
    let has_other_tables = kind(old).zip(kind(new)).is_some_and(|(was, now)| was != now);
    let immutable = |function: &Function| {
        function
            .header
            .list("fixedStack")
            .filter(|it| it.get("isImmutable").and_then(Node::boolean) == Some(true))
            .count()
    };
    let has_gained_immutable = immutable(new) > immutable(old)
        && old.header.list("fixedStack").count() == new.header.list("fixedStack").count();
    let changes = [
        (has_gained_immutable, "isImmutable"),
        (has_lost_saved, "calleeSavedRegisters"),
        (has_other_tables, "jumpTable.kind"),
    ];
    let (_, key) = changes.into_iter().find(|&(has_changed, _)| has_changed)?;
    Some(format!("`{key}` has changed in the header"))
}

/// The prologue and the kernel's descriptor are made from `frameInfo`.
fn changed_frame_info(old: &Function, new: &Function) -> Option<String> {
    let (was, now) = (old.header.get("frameInfo")?, new.header.get("frameInfo"));
    let now = |key| now.and_then(|info| info.get(key));
    let is_lost = |key: &&'static str| {
        was.get(key).and_then(Node::boolean) == Some(true) && now(key).and_then(Node::boolean) != Some(true)
    };
    let size = |node: Option<Node>| node.and_then(Node::integer).unwrap_or(0);
    let points = |node: Option<Node>| {
        node.map_or(String::new(), |node| {
            let mut values = BTreeMap::new();
            add_values(&mut values, String::new(), node, &[]);
            values.into_values().map(|(text, _)| text).collect()
        })
    };
    // Lowering the frame consumes the save and restore points.
    let has_other_points = old.has_laid_out_frame() == new.has_laid_out_frame()
        && ["savePoint", "restorePoint"].into_iter().any(|key| points(was.get(key)) != points(now(key)));
    let key = ["hasCalls", "adjustsStack"]
        .into_iter()
        .find(is_lost)
        .or((size(now("stackSize")) < size(was.get("stackSize"))).then_some("stackSize"))
        .or(has_other_points.then_some("savePoint"))?;
    (!old.is_dump()).then(|| format!("`frameInfo.{key}` has changed in the header"))
}

/// An object may grow, and be aligned more strictly.
fn changed_frame(pair: &Pair) -> Option<(Span, String)> {
    let (old, new) = (pair.old.function, pair.new.function);
    let was: BTreeMap<_, _> =
        pair.interface.object_keys(old).into_iter().zip(&old.frame.objects).filter(|(_, it)| !it.is_fixed).collect();
    for (key, object) in pair.interface.object_keys(new).into_iter().zip(&new.frame.objects) {
        let Some(before) =
            was.get(&key).filter(|before| !object.is_fixed && before.is_spill_slot == object.is_spill_slot)
        else {
            continue;
        };
        let has_shrunk = object.size < before.size
            || object.alignment < before.alignment
            || object.stack.map(|it| it.number) != before.stack.map(|it| it.number);
        // llc's dumps keep a dead object, with no size.
        let is_used = || new.operands.iter().any(|it| matches!(*it.kind(), OperandKind::Stack(id) if id == object.id));
        if has_shrunk && !object.is_spill_slot && is_used() {
            return Some((object.span, format!("`%stack.{}` is smaller, less aligned or on another stack", object.id)));
        }
    }
    if old.frame.has_variable_sized_objects() && !new.frame.has_variable_sized_objects() {
        return Some((new.name_span(), "the frame has lost its variable-sized object".to_owned()));
    }
    None
}

/// A second return, as of `setjmp`, comes from any later call, by an edge that the CFG does not show.
fn second_return(function: &Function) -> Option<String> {
    let is_setjmp = |name: &str| ["setjmp", "SetJmp", "vfork", "getcontext"].iter().any(|part| name.contains(part));
    let returns_twice = |callee: &str| {
        let declared = function.module.and_then(|module| Some(module.attributes(module.function_named(callee)?)));
        is_setjmp(callee) || declared.is_some_and(|all| all.iter().any(|it| it.key == "returns_twice"))
    };
    let names_one = |operand: &model::Operand| {
        matches!(operand.kind(), OperandKind::Global | OperandKind::ExternalSymbol)
            && function.text[operand.span()].rsplit(['@', '&']).next().is_some_and(returns_twice)
    };
    let has_one = function.header.get("exposesReturnsTwice").and_then(Node::boolean) == Some(true)
        || function.operands.iter().any(names_one)
        || function
            .instructions()
            .any(|instr| instr.is(OpcodeFlags::UNMODELED_SIDE_EFFECTS) && is_setjmp(instr.name()));
    has_one.then(|| "a call may return twice, and its second return is not followed".to_owned())
}

/// Only the physical registers that both versions write are compared where a fragment stops.
fn unclear_results(old: &Function, new: &Function) -> Option<String> {
    let has_unread_vreg = |function: &Function| {
        let read: FxHashSet<_> = function.operands.iter().filter(|it| it.is_use()).filter_map(|it| it.vreg()).collect();
        function
            .operands
            .iter()
            .any(|it| !it.has(RegisterFlags::DEAD) && it.vreg().is_some_and(|vreg| !read.contains(&vreg)))
    };
    let is_unclear = is_fragment(old) && (results(old) != results(new) || has_unread_vreg(old));
    is_unclear.then(|| "the function has no return, so nothing says which of its results matter".to_owned())
}

/// The unwinder enters funclets by edges that the CFG does not show.
fn funclets(old: &Function, new: &Function) -> Option<String> {
    let has_funclets = |function: &Function| {
        function.blocks().any(|it| it.syntax().flags.intersects(BlockFlags::FUNCLET_ENTRY | BlockFlags::SCOPE_ENTRY))
    };
    (has_funclets(old) || has_funclets(new)).then(|| "the edges between funclets are not followed".to_owned())
}
