//! The operand names and format bits that the checks use.

use isa::{Key, Opcode};

macro_rules! keys {
    ($($constant:ident = $name:literal),* $(,)?) => { $(pub const $constant: Key = Key::new($name);)* };
}

keys! {
    VDST = "vdst", SDST = "sdst", SRC0 = "src0", SRC1 = "src1", SRC2 = "src2", IMM = "imm", SIMM16 = "simm16",
    SRC0_X = "src0X", VSRC1_X = "vsrc1X", SRC0_Y = "src0Y", VSRC1_Y = "vsrc1Y",
    VDST_X = "vdstX", SRC2_X = "src2X", VSRC2_X = "vsrc2X", IMM_X = "immX",
    VDST_Y = "vdstY", SRC2_Y = "src2Y", VSRC2_Y = "vsrc2Y",
    SRC0_MODIFIERS = "src0_modifiers", SRC1_MODIFIERS = "src1_modifiers", SRC2_MODIFIERS = "src2_modifiers",
    CLAMP = "clamp", OMOD = "omod", DPP_CTRL = "dpp_ctrl",
    SRC0_SEL = "src0_sel", SRC1_SEL = "src1_sel", DST_SEL = "dst_sel", DST_UNUSED = "dst_unused",
    VDATA = "vdata", DATA0 = "data0", DATA1 = "data1", VADDR = "vaddr", VADDR0 = "vaddr0", SADDR = "saddr",
    SRSRC = "srsrc", RSRC = "rsrc", OFFSET = "offset", SOFFSET = "soffset", GDS = "gds", CPOL = "cpol",
    SBASE = "sbase", OFFSET0 = "offset0", OFFSET1 = "offset1",
    DMASK = "dmask", DIM = "dim", TFE = "tfe", LWE = "lwe", D16 = "d16", A16 = "a16", R128 = "r128",
    VDATA_IN = "vdata_in", VADDR5 = "vaddr5", OP_SEL = "op_sel", TGT = "tgt", EN = "en",
    WAITEXP = "waitexp", WAITVDST = "waitvdst", WAITVSRC = "waitvsrc",
}

bitflags::bitflags! {
    /// An opcode's encoding family, from its target flags. These bits have not moved between releases.
    #[derive(Clone, Copy)]
    pub struct Format: u64 {
        const SALU = 1;
        const VALU = 1 << 1;
        const SOP1 = 1 << 2;
        const SOP2 = 1 << 3;
        const SOPC = 1 << 4;
        const SOPK = 1 << 5;
        const SOPP = 1 << 6;
        const VOP1 = 1 << 7;
        const VOP2 = 1 << 8;
        const VOPC = 1 << 9;
        const VOP3 = 1 << 10;
        const VOP3P = 1 << 12;
        const VINTRP = 1 << 13;
        const SDWA = 1 << 14;
        const DPP = 1 << 15;
        const TRANS = 1 << 16;
        const MUBUF = 1 << 17;
        const MTBUF = 1 << 18;
        const SMRD = 1 << 19;
        const MIMG = 1 << 20;
        const VIMAGE = 1 << 21;
        const VSAMPLE = 1 << 22;
        const EXP = 1 << 23;
        const FLAT = 1 << 24;
        const DS = 1 << 25;
        const SPILL = 1 << 26;
        const LDSDIR = 1 << 28;
        const VOPD3 = 1 << 30;
        const VM_CNT = 1 << 32;
        const LGKM_CNT = 1 << 34;
        const GATHER4 = 1 << 37;
        const TENSOR_CNT = 1 << 38;
        const ASYNC_CNT = 1 << 41;
        const GLOBAL = 1 << 51;
        const FLOAT_ATOMIC = 1 << 53;
        const DOT = 1 << 55;
        const SCRATCH = 1 << 56;
        const ATOMIC_WITHOUT_RESULT = 1 << 57;
        const ATOMIC_WITH_RESULT = 1 << 58;
        const WMMA = 1 << 59;
        const TIED_SOURCE_NOT_READ = 1 << 60;
        const GWS = 1 << 62;
        const SWMMAC = 1 << 63;
        const ATOMIC = Self::ATOMIC_WITHOUT_RESULT.bits() | Self::ATOMIC_WITH_RESULT.bits();
        const BUFFER = Self::MUBUF.bits() | Self::MTBUF.bits();
        /// The memory instructions that add a constant offset to an address.
        const ADDRESSED = Self::BUFFER.bits() | Self::SMRD.bits() | Self::FLAT.bits() | Self::DS.bits();
        /// The encodings that a literal can follow.
        const WITH_LITERAL = Self::SOP1.bits() | Self::SOP2.bits() | Self::SOPC.bits()
            | Self::VOP1.bits() | Self::VOP2.bits() | Self::VOPC.bits() | Self::VOP3.bits();
        const IMAGE = Self::MIMG.bits() | Self::VIMAGE.bits() | Self::VSAMPLE.bits();
    }
}

impl Format {
    /// Whether `opcode` is in any of these families.
    #[inline]
    pub fn has(self, opcode: Opcode) -> bool {
        opcode.target_flags() & self.bits() != 0
    }
}
