//! What the checks need of `machineFunctionInfo`.

use isa::Reg;
use mir::Span;
use mir::yaml::Node;
use model::Function;
use smallvec::SmallVec;

/// A value, and where the header gives it.
pub(super) type Stated<T> = (T, Span);

#[derive(Default)]
pub(super) struct Info {
    pub is_entry_function: bool,
    pub lds_size: Option<Stated<i128>>,
    pub addressed_pixel_inputs: Option<Stated<i128>>,
    pub enabled_pixel_inputs: Option<Stated<i128>>,
    pub scratch_descriptor: Option<Stated<Reg>>,
    pub frame_pointer: Option<Stated<Reg>>,
    pub stack_pointer: Option<Stated<Reg>>,
    pub vgpr_for_agpr_copy: Option<Stated<Reg>>,
    pub sgpr_for_exec_copy: Option<Stated<Reg>>,
    pub long_branch_register: Option<Stated<Reg>>,
    pub spill_vgprs: Vec<Stated<Reg>>,
    pub whole_wave_registers: Vec<Stated<Reg>>,
    /// Where the implicit arguments arrive.
    pub arguments: SmallVec<[Reg; 16]>,
}

impl Info {
    pub fn of(function: &Function) -> Info {
        let register = |value: Node| Some((function.register_in(value)?, value.span()));
        let number = |value: Node| Some((value.integer()?, value.span()));
        let mut info = Info::default();
        for (key, value) in function.header.get("machineFunctionInfo").into_iter().flat_map(Node::entries) {
            match key.raw().unwrap_or_default() {
                "isEntryFunction" => info.is_entry_function = value.boolean() == Some(true),
                "ldsSize" => info.lds_size = number(value),
                "psInputAddr" => info.addressed_pixel_inputs = number(value),
                "psInputEnable" => info.enabled_pixel_inputs = number(value),
                "scratchRSrcReg" => info.scratch_descriptor = register(value),
                "frameOffsetReg" => info.frame_pointer = register(value),
                "stackPtrOffsetReg" => info.stack_pointer = register(value),
                "vgprForAGPRCopy" => info.vgpr_for_agpr_copy = register(value),
                "sgprForEXECCopy" => info.sgpr_for_exec_copy = register(value),
                "longBranchReservedReg" => info.long_branch_register = register(value),
                "spillPhysVGPRs" => info.spill_vgprs.extend(value.items().filter_map(register)),
                "wwmReservedRegs" => info.whole_wave_registers.extend(value.items().filter_map(register)),
                "argumentInfo" => {
                    let places = value.entries().filter_map(|(_, argument)| argument.get("reg"));
                    info.arguments.extend(places.filter_map(|place| function.register_in(place)));
                }
                _ => {}
            }
        }
        info
    }
}
