//! Address spaces, addresses, `$exec` and scheduling hints.

use isa::{Key, OpcodeFlags, Reg};
use mir::body::RegisterFlags;
use model::{Address, Behaviour, Input, Instr};

use super::Amdgpu;
use super::gpu::{Gpu, Kind};

const GLOBAL: u32 = 1;
const REGION: u32 = 1 << 1;
const LOCAL: u32 = 1 << 2;
const PRIVATE: u32 = 1 << 3;

const BASES: [Key; 5] =
    [Key::new("addr"), Key::new("vaddr"), Key::new("saddr"), Key::new("srsrc"), Key::new("soffset")];

const HINTS: [&str; 8] =
    ["IGLP_OPT", "SCHED_BARRIER", "SCHED_GROUP_BARRIER", "S_CLAUSE", "S_DELAY_ALU", "S_NOP", "S_SETPRIO", "S_SLEEP"];

/// How the opcodes start that kill lanes, or that need helper lanes or all lanes switched on.
const CHANGES_LIVE_LANES: [&str; 15] = [
    "DS_DIRECT",
    "DS_PARAM",
    "ENTER_",
    "IMAGE_",
    "LDS_",
    "SI_DEMOTE",
    "SI_INIT",
    "SI_KILL",
    "SI_PS_LIVE",
    "SOFT_WQM",
    "STRICT_",
    "S_WQM",
    "V_INTERP",
    "V_SET_INACTIVE",
    "WQM",
];

impl Behaviour for Amdgpu {
    fn address(&self, access: Instr) -> Option<Address> {
        let name = access.name();
        // The other forms of a buffer access scale their index.
        let is_sum = ["DS_READ", "DS_WRITE", "GLOBAL_", "FLAT_", "SCRATCH_", "SI_SPILL_"]
            .iter()
            .any(|kind| name.starts_with(kind))
            || (name.starts_with("BUFFER_") && (name.contains("_OFFEN") || name.contains("_OFFSET")));
        Some(Address {
            offset: access.named_immediate(const { Key::new("offset") }).filter(|_| is_sum)?,
            bases: BASES.iter().filter_map(|&base| access.opcode().slot_named(base)).collect(),
        })
    }

    fn memories(&self, access: Instr, address_space: Option<u32>) -> u32 {
        let name = access.name();
        match address_space {
            Some(1 | 7 | 8 | 9) => GLOBAL,
            Some(2) => REGION,
            Some(3) => LOCAL,
            Some(4 | 6) if !access.is(OpcodeFlags::MAY_STORE) => 0,
            Some(5) => PRIVATE,
            _ if name.starts_with("DS_") => LOCAL | REGION,
            _ if name.contains("LDS") => u32::MAX,
            _ if name.starts_with("GLOBAL_") => GLOBAL,
            _ if name.starts_with("SCRATCH_") => PRIVATE,
            _ => GLOBAL | LOCAL | PRIVATE,
        }
    }

    fn is_descriptor(&self, address_space: Option<u32>) -> bool {
        matches!(address_space, Some(7..=9))
    }

    fn execution_mask(&self, instr: Instr) -> Option<Reg> {
        let gpu = Gpu::of(instr.function);
        let class = instr.function.class_of(instr.operand(0).filter(|result| result.is_def())?)?;
        let is_by_thread = !gpu.kinds.includes(class, Kind::Sgpr) && gpu.kinds.includes_vectors(class);
        (is_by_thread && !instr.is(OpcodeFlags::CONVERGENT)).then(|| gpu.isa.reg_named("exec"))?
    }

    fn copied(&self, instr: Instr) -> Option<Input> {
        match instr.name() {
            "S_AND_B32" | "S_AND_B64" => masks_saved_lanes(instr).then_some(Input::Operand(2)),
            "SI_PS_LIVE" if has_only_live_lanes(instr) => {
                instr.function.isa.reg_named(exec_name(instr)).map(Input::Unnamed)
            }
            _ => None,
        }
    }

    fn is_hint(&self, instr: Instr) -> bool {
        HINTS.contains(&instr.name())
    }

    fn ends_program(&self, instr: Instr) -> bool {
        instr.name().starts_with("S_ENDPGM")
    }
}

fn exec_name(instr: Instr) -> &'static str {
    if Gpu::of(instr.function).is_wave32 { "exec_lo" } else { "exec" }
}

/// An `else` starts by adding lanes to `$exec`, and masking the old `$exec` with the new. That leaves it as it is.
fn masks_saved_lanes(and: Instr) -> bool {
    let (gpu, [_, exec, saved, condition]) = (Gpu::of(and.function), and.operands()) else { return false };
    let saves = |earlier: Instr| {
        earlier.name().starts_with("S_OR_SAVEEXEC_")
            && earlier.operand(0).is_some_and(|it| (it.value, it.subreg) == (saved.value, saved.subreg))
    };
    let resets = |next: Instr| {
        let mut mentions = next.operands().iter().filter(|operand| operand.value == condition.value).peekable();
        mentions.peek().is_some() && mentions.all(|operand| operand.is_def())
    };
    gpu.is_named(exec, exec_name(and))
        && and.preceding().next().is_some_and(saves)
        && (condition.has(RegisterFlags::DEAD) || and.following().next().is_some_and(resets))
}

/// Whether every active lane is a live pixel throughout the function that makes this one query.
fn has_only_live_lanes(query: Instr) -> bool {
    let function = query.function;
    let changes_lanes = |other: Instr| CHANGES_LIVE_LANES.iter().any(|start| other.name().starts_with(start));
    function.attribute("amdgpu-ps-wqm-outputs").is_none()
        && !function.instructions().any(|other| other.id() != query.id() && changes_lanes(other))
}
