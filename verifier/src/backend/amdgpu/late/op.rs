//! An instruction as the hardware sees it: which units run it, and which registers it really touches.

use isa::{Key, Opcode, OpcodeFlags};
use model::{Instr, Operand, PerDescription, SparseTable};
use smallvec::SmallVec;

use super::place::{File, Place};
use crate::backend::amdgpu::counters::{self, Field};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::names::*;

bitflags::bitflags! {
    /// The kinds that an instruction belongs to. One that emits nothing has none.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Class: u64 {
        const REAL = 1;
        const SALU = 1 << 1;
        const VALU = 1 << 2;
        const SMEM = 1 << 3;
        const BUFFER = 1 << 4;
        const IMAGE = 1 << 5;
        const FLAT = 1 << 6;
        const DS = 1 << 7;
        const EXPORT = 1 << 8;
        const PARAMETER_LOAD = 1 << 9;
        const CALL = 1 << 10;
        const RETURN = 1 << 11;
        const BRANCH = 1 << 12;
        const INDIRECT_BRANCH = 1 << 13;
        /// Inline assembly that is more than comments. It may hold any wait.
        const OPAQUE = 1 << 14;
        const WAIT = 1 << 15;
        /// It only passes time.
        const NO_OP = 1 << 16;

        const DPP = 1 << 17;
        const TRANS = 1 << 18;
        const DOT = 1 << 19;
        const MFMA = 1 << 20;
        const MFMA_F64 = 1 << 21;
        const WMMA = 1 << 22;
        const SPARSE = 1 << 23;
        const ACC_READ = 1 << 24;
        const ACC_WRITE = 1 << 25;
        const READS_LANE = 1 << 26;
        const SELECTS_LANE = 1 << 27;
        const PERMLANE = 1 << 28;
        const CMPX = 1 << 29;
        const DIV_FMAS = 1 << 30;
        const FMA_F64 = 1 << 31;
        const V_NOP = 1 << 32;
        /// Its third source is a lane mask.
        const MASKED = 1 << 33;
        /// It writes a part of a register, and keeps the rest.
        const PARTIAL = 1 << 34;

        const GETREG = 1 << 35;
        const SETREG = 1 << 36;
        const RFE = 1 << 37;
        const DENORM_MODE = 1 << 38;
        const MESSAGE = 1 << 39;
        const M0_INDEXED = 1 << 40;
        /// Its implicit vector registers are those that an index chooses from.
        const INDIRECT = 1 << 41;
        const WRITES_EXEC = 1 << 42;

        const GDS = 1 << 43;
        /// Global wave sync and ordered counts, which are GDS whatever their operands say.
        const ALWAYS_GDS = 1 << 44;
        /// It moves data between memory and LDS.
        const LDS_TRANSFER = 1 << 45;
        const FLOAT_ATOMIC = 1 << 46;
        const SCALAR_BUFFER = 1 << 47;
        const STORE = 1 << 48;
        const WIDE_STORE = 1 << 49;
        const OVERWRITES_SOURCE = 1 << 50;
        const LONG_ADDRESS_LIST = 1 << 51;
        const ASM = 1 << 52;
        const ASYNC_BARRIER = 1 << 53;
        /// Packed math whose upper half comes from the upper half of its first source.
        const PACKED = 1 << 54;
        const ADDS_CARRY = 1 << 55;
        const WRITES_HALF_OF_VCC = 1 << 56;
        const VCC_BRANCH = 1 << 57;
        const SCALAR_STORE = 1 << 58;
        const END = 1 << 59;

        const VMEM = Self::BUFFER.bits() | Self::IMAGE.bits() | Self::FLAT.bits();
        const VMEM_OR_DS = Self::VMEM.bits() | Self::DS.bits();
        const VECTOR_IO = Self::VMEM_OR_DS.bits() | Self::EXPORT.bits();
    }
}

bitflags::bitflags! {
    /// What an instruction does with a register.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Role: u16 {
        /// The three sources of an ALU instruction.
        const A = 1;
        const B = 1 << 1;
        const C = 1 << 2;
        /// What a store or an atomic sends.
        const DATA = 1 << 3;
        const MASK = 1 << 4;
        const OTHER_SOURCE = 1 << 5;
        const IMPLIED_SOURCE = 1 << 6;
        const RESULT = 1 << 7;
        const IMPLIED_RESULT = 1 << 8;

        const SOURCE = Self::IMPLIED_SOURCE.bits() - 1;
        const READ = Self::SOURCE.bits() | Self::IMPLIED_SOURCE.bits();
        const WRITE = Self::RESULT.bits() | Self::IMPLIED_RESULT.bits();
    }
}

const BY_FORMAT: [(Format, Class); 17] = [
    (Format::SALU, Class::SALU),
    (Format::VALU, Class::VALU),
    (Format::SMRD, Class::SMEM),
    (Format::BUFFER, Class::BUFFER),
    (Format::IMAGE, Class::IMAGE),
    (Format::FLAT, Class::FLAT),
    (Format::DS, Class::DS),
    (Format::EXP, Class::EXPORT),
    (Format::LDSDIR, Class::PARAMETER_LOAD),
    (Format::VINTRP, Class::M0_INDEXED),
    (Format::DPP, Class::DPP),
    (Format::TRANS, Class::TRANS),
    (Format::DOT, Class::DOT),
    (Format::WMMA, Class::WMMA),
    (Format::SWMMAC, Class::WMMA.union(Class::SPARSE)),
    (Format::GWS, Class::ALWAYS_GDS),
    (Format::FLOAT_ATOMIC, Class::FLOAT_ATOMIC),
];

const BY_FLAG: [(OpcodeFlags, Class); 4] = [
    (OpcodeFlags::CALL, Class::CALL),
    (OpcodeFlags::BRANCH, Class::BRANCH),
    (OpcodeFlags::INDIRECT_BRANCH, Class::INDIRECT_BRANCH),
    (OpcodeFlags::MAY_STORE, Class::STORE),
];

/// By how the opcode's name starts.
const BY_NAME: [(&[&str], Class); 30] = [
    (&["INLINEASM"], Class::ASM),
    (&["S_SETPC_B64_return", "SI_RETURN", "SI_WHOLE_WAVE_FUNC_RETURN"], Class::RETURN),
    (&["S_WAITCNT", "S_WAIT_", "S_NOP", "S_DELAY_ALU"], Class::NO_OP),
    (&["V_MFMA_F", "V_MFMA_I", "V_MFMA_SCALE", "V_SMFMAC"], Class::MFMA),
    (&["V_MFMA_F64"], Class::MFMA_F64),
    (&["V_ACCVGPR_READ"], Class::ACC_READ),
    (&["V_ACCVGPR_WRITE"], Class::ACC_WRITE),
    (&["V_READLANE", "V_READFIRSTLANE"], Class::READS_LANE),
    (&["V_READLANE", "V_WRITELANE"], Class::SELECTS_LANE),
    (&["V_PERMLANE"], Class::PERMLANE),
    (&["V_CMPX"], Class::CMPX),
    (&["V_DIV_FMAS"], Class::DIV_FMAS),
    (&["V_FMA_F64", "V_FMAC_F64"], Class::FMA_F64),
    (&["V_NOP"], Class::V_NOP),
    (&["V_CNDMASK", "V_ADDC", "V_SUBB"], Class::MASKED),
    (&["V_CVT_SCALEF32_PK_FP4", "V_CVT_SCALEF32_SR_PK_FP4"], Class::PARTIAL),
    (&["S_GETREG"], Class::GETREG),
    (&["S_SETREG"], Class::SETREG),
    (&["S_RFE"], Class::RFE),
    (&["S_DENORM_MODE"], Class::DENORM_MODE),
    (&["S_SENDMSG"], Class::MESSAGE),
    (&["S_MOVREL", "DS_READ_ADDTID", "DS_WRITE_ADDTID", "S_TTRACEDATA"], Class::M0_INDEXED),
    (&["S_MOVREL", "V_MOVREL", "V_MOV_B32_indirect"], Class::INDIRECT),
    (&["DS_ORDERED_COUNT", "DS_ADD_GS_REG", "DS_SUB_GS_REG"], Class::ALWAYS_GDS),
    (&["S_BUFFER"], Class::SCALAR_BUFFER),
    (&["V_ADDC", "V_SUBB"], Class::ADDS_CARRY),
    (&["S_CBRANCH_VCC"], Class::VCC_BRANCH),
    (&["S_STORE", "S_BUFFER_STORE", "S_SCRATCH_STORE"], Class::SCALAR_STORE),
    (&["S_ENDPGM", "SI_RETURN_TO_EPILOG"], Class::END),
    (&["DS_ATOMIC_ASYNC_BARRIER_ARRIVE"], Class::ASYNC_BARRIER),
];

const ROLES: [(Key, Role); 7] = [
    (SRC0, Role::A),
    (SRC1, Role::B),
    (SRC2, Role::C),
    (VDATA, Role::DATA),
    (VDATA_IN, Role::DATA),
    (DATA0, Role::DATA),
    (DATA1, Role::DATA),
];

pub(super) struct Op<'f> {
    pub instr: Instr<'f>,
    pub class: Class,
    pub accesses: SmallVec<[Access; 6]>,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub operand: usize,
    pub role: Role,
    pub file: File,
    pub place: Place,
}

impl<'f> Op<'f> {
    /// One for each instruction, under its id.
    pub fn all(gpu: &Gpu<'f>) -> Vec<Op<'f>> {
        static CLASSES: PerDescription<SparseTable<Class>> = PerDescription::new();
        let classes = CLASSES.get(gpu.isa, || SparseTable::new(gpu.isa.opcodes().len()));
        let decode = |instr: Instr<'f>| {
            let class = *classes.get(instr.opcode().index(), || class_of(instr.opcode()));
            let mut op = Op { instr, class, accesses: SmallVec::new() };
            if op.is(Class::REAL) {
                op.accesses = (0..instr.operands().len()).filter_map(|index| op.access(gpu, index)).collect();
                op.class |= op.class_by_operands();
            }
            op
        };
        gpu.function.instructions().map(decode).collect()
    }

    /// Whether it is in any of these classes.
    pub fn is(&self, class: Class) -> bool {
        self.class.intersects(class)
    }

    pub fn accesses(&self, role: Role, file: File) -> impl Iterator<Item = &Access> + Clone {
        self.accesses.iter().filter(move |access| access.role.intersects(role) && access.file.intersects(file))
    }

    pub fn has(&self, role: Role, file: File) -> bool {
        self.accesses(role, file).next().is_some()
    }

    /// The last explicit operand, which is where waits, nops and messages keep their number.
    pub fn number(&self) -> Option<i64> {
        self.instr.operand(self.instr.opcode().slot_count().checked_sub(1)?)?.immediate()
    }

    /// Whether it waits until a counter of `S_WAITCNT_DEPCTR` is 0.
    pub fn drains(&self, field: Field) -> bool {
        if self.is(Class::PARAMETER_LOAD) {
            return field == counters::VM_VSRC && self.instr.named_immediate(WAITVSRC) == Some(0);
        }
        self.is(Class::NO_OP)
            && match self.instr.name() {
                "S_WAITCNT_DEPCTR" => self.number().and_then(|operand| field.get(operand)) == Some(0),
                "S_WAITCNT" => field == counters::VM_VSRC && self.number() == Some(0),
                name => name == "S_WAIT_IDLE",
            }
    }

    fn access(&self, gpu: &Gpu, index: usize) -> Option<Access> {
        let (opcode, operand) = (self.instr.opcode(), self.instr.operand(index)?);
        let (file, place) = Place::of(gpu, operand.reg()?)?;
        let role = match (operand.is_implicit(), operand.is_def()) {
            (true, _) if !self.really_touches(gpu, operand) => return None,
            (true, true) => Role::IMPLIED_RESULT,
            (false, true) => Role::RESULT,
            (true, false) if file == File::VCC => Role::MASK,
            (true, false) => Role::IMPLIED_SOURCE,
            (false, false) if operand.tied_to().is_some() && Format::TIED_SOURCE_NOT_READ.has(opcode) => return None,
            (false, false) if self.is(Class::EXPORT) && self.instr.named_immediate(EN) == Some(0) => return None,
            (false, false) => {
                let key = opcode.slot(index).and_then(|slot| slot.key());
                let role = ROLES.iter().find(|row| Some(row.0) == key).map_or(Role::OTHER_SOURCE, |row| row.1);
                if role == Role::C && self.is(Class::MASKED) { Role::MASK } else { role }
            }
        };
        Some(Access { operand: index, role, file, place })
    }

    /// Most implicit operands that the opcode does not ask for only record liveness.
    fn really_touches(&self, gpu: &Gpu, implicit: &Operand) -> bool {
        let opcode = self.instr.opcode();
        let is_it = |declared| implicit.reg().is_some_and(|reg| gpu.isa.overlap(reg, declared));
        self.is(Class::INDIRECT)
            || self.instr.is_inline_asm()
            || if implicit.is_def() { opcode.implicit_defs().any(is_it) } else { opcode.implicit_uses().any(is_it) }
    }

    fn class_by_operands(&self) -> Class {
        let is_gds = self.is(Class::DS) && self.instr.named_immediate(GDS).is_some_and(|gds| gds != 0);
        let overwrites =
            |result: &Access| self.accesses(Role::READ, result.file).any(|it| it.place.overlaps(result.place));
        let is_memory = self.is(Class::SMEM | Class::VMEM);
        let is_wide = |data: &Access| data.place.bits() > 64;
        let holds = [
            (Class::GDS, is_gds || self.is(Class::ALWAYS_GDS)),
            (Class::OPAQUE, self.instr.is_inline_asm() && has_code(self.instr.operand_text(0))),
            (Class::WRITES_EXEC, self.is(Class::SALU) && self.has(Role::WRITE, File::EXEC)),
            (
                if self.is_packed() { Class::PACKED } else { Class::PARTIAL },
                self.is(Class::VALU) && self.selects_part(),
            ),
            (Class::M0_INDEXED, self.has(Role::READ, File::LDS_DIRECT)),
            (Class::WRITES_HALF_OF_VCC, self.accesses(Role::WRITE, File::VCC).any(|it| it.place != Place::VCC)),
            (Class::OVERWRITES_SOURCE, is_memory && self.accesses(Role::RESULT, File::all()).take(2).any(overwrites)),
            (
                Class::WIDE_STORE,
                self.is(Class::BUFFER | Class::FLAT) && self.accesses(Role::DATA, File::VECTOR).any(is_wide),
            ),
        ];
        holds.into_iter().filter(|row| row.1).map(|row| row.0).collect()
    }

    /// In packed math, the bit that would select a part of the result chooses the source of the upper half.
    fn is_packed(&self) -> bool {
        let name = self.instr.name();
        Format::VOP3P.has(self.instr.opcode()) && !name.contains("_MIXHI") && !name.contains("_MIXLO")
    }

    fn selects_part(&self) -> bool {
        const DWORD: i64 = 6;
        const SOURCE_SELECT: i64 = 4;
        const RESULT_SELECT: i64 = 8;
        let (instr, name) = (self.instr, self.instr.name());
        let has_bit = |slot, bit| instr.named_immediate(slot).is_some_and(|modifiers| modifiers & bit != 0);
        if instr.named(OP_SEL).is_none() {
            return instr.named_immediate(DST_SEL).is_some_and(|part| part != DWORD);
        }
        let selects_byte = name.contains("_SR_FP8") || name.contains("_SR_BF8");
        has_bit(SRC0_MODIFIERS, RESULT_SELECT) || (selects_byte && has_bit(SRC2_MODIFIERS, SOURCE_SELECT))
    }
}

fn class_of(opcode: Opcode) -> Class {
    let name = opcode.name();
    if opcode.is(OpcodeFlags::META) || name == "BUNDLE" {
        return Class::empty();
    }
    let by_format = BY_FORMAT.iter().filter(|row| row.0.has(opcode)).map(|row| row.1);
    let by_flag = BY_FLAG.iter().filter(|row| opcode.is(row.0)).map(|row| row.1);
    let by_name = BY_NAME.iter().filter(|row| row.0.iter().any(|start| name.starts_with(start))).map(|row| row.1);
    let mut class = Class::REAL | by_format.chain(by_flag).chain(by_name).collect();
    // LLVM marks the transfers to and from LDS as VALU instructions.
    if class.contains(Class::VALU) && (class.intersects(Class::VMEM) || Format::TENSOR_CNT.has(opcode)) {
        class ^= Class::VALU | Class::LDS_TRANSFER;
    }
    class.set(Class::WAIT, name.starts_with("S_WAIT") && !["S_WAITCNT_DEPCTR", "S_WAIT_EVENT"].contains(&name));
    class.set(Class::LONG_ADDRESS_LIST, opcode.slot_named(VADDR5).is_some());
    class
}

/// Whether the text of inline assembly, as in `&"; def $0"`, has a line that is not a comment.
pub(super) fn has_code(written: &str) -> bool {
    let text = written.trim_start_matches('&').trim_matches('"').replace("\\09", " ");
    text.split("\\0A").map(str::trim).any(|line| !line.is_empty() && !line.starts_with(';') && !line.starts_with("//"))
}
