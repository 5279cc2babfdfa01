//! AMDGPU's `machineFunctionInfo`, in the order in which llc writes it.

use crate::schema::Field;
use crate::schema::Shape::{self, *};

const U32: Shape = Unsigned(32);
const ANY_REGISTER: Shape = Register(None);

#[rustfmt::skip]
pub(super) const FIELDS: &[Field] = &[
    Field::new("explicitKernArgSize", Unsigned(64), "0", "The size of the kernel's own arguments, in bytes."),
    Field::new("maxKernArgAlign", Alignment, "1", "The greatest alignment of any kernel argument."),
    Field::new("ldsSize", U32, "0", "The local data share that the function uses, in bytes."),
    Field::new("gdsSize", U32, "0", "The global data share that the function uses, in bytes."),
    Field::new("dynLDSAlign", Alignment, "1", "The alignment of dynamically sized LDS."),
    Field::flag("isEntryFunction", "The function is a kernel or a shader, which nothing calls."),
    Field::flag("isChainFunction", "The function has a chain calling convention. llc reads this but ignores it."),
    Field::flag("noSignedZerosFPMath", "The sign of a zero does not matter.").removed_in(23),
    Field::flag("memoryBound", "Memory traffic limits the function's speed."),
    Field::flag("waveLimiter", "Fewer waves would run the function faster."),
    Field::flag("hasSpilledSGPRs", "Some SGPR has been spilled."),
    Field::flag("hasSpilledVGPRs", "Some VGPR has been spilled."),
    Field::flag("hasNoWWMPoolSGPRSpillFallback", "SGPRs were spilled to memory for want of whole-wave VGPRs.").since(24),
    Field::new("numWaveDispatchSGPRs", Unsigned(16), "0", "The SGPRs that the hardware fills at launch.").since(22),
    Field::new("numWaveDispatchVGPRs", Unsigned(16), "0", "The VGPRs that the hardware fills at launch.").since(22),
    Field::new("scratchRSrcReg", Register(Some("sgpr_128")), "'$private_rsrc_reg'", "The buffer descriptor of the stack. It is reserved."),
    Field::optional("scratchWaveOffsetReg", Any, "The wave's offset into scratch memory, which is now part of the descriptor.").removed_in(11),
    Field::new("frameOffsetReg", Register(Some("sgpr_32")), "'$fp_reg'", "The frame pointer. It is reserved."),
    Field::new("stackPtrOffsetReg", Register(Some("sgpr_32")), "'$sp_reg'", "The stack pointer. It is reserved."),
    Field::new("bytesInStackArgArea", U32, "0", "The size of the arguments that arrive on the stack."),
    Field::new("returnsVoid", Bool, "true", "The function returns no value."),
    Field::optional("argumentInfo", Mapping(ARGUMENTS), "Where the implicit arguments arrive."),
    Field::new("psInputAddr", U32, "0", "The pixel shader inputs that have VGPRs, one bit each."),
    Field::new("psInputEnable", U32, "0", "The pixel shader inputs that the hardware computes, one bit each."),
    Field::new("maxMemoryClusterDWords", U32, "8", "The most data that the scheduler clusters loads for.").since(20),
    Field::optional("mode", Mapping(MODE), "The floating-point mode on entry."),
    Field::new("highBitsOf32BitAddress", U32, "0", "The upper half that completes a 32-bit constant address."),
    Field::new("occupancy", U32, "0", "The waves per execution unit that the function allows. 0 has llc work it out."),
    Field::optional("spillPhysVGPRs", List(&ANY_REGISTER), "The VGPRs whose lanes hold spilled SGPRs.").since(20),
    Field::optional("wwmReservedRegs", List(&ANY_REGISTER), "The VGPRs that are used in whole-wave mode. They are reserved."),
    Field::optional("scavengeFI", FrameIndex, "The stack object that the register scavenger spills to."),
    Field::new("vgprForAGPRCopy", ANY_REGISTER, "''", "The VGPR through which gfx908 copies AGPRs. It is reserved there."),
    Field::new("sgprForEXECCopy", ANY_REGISTER, "''", "The SGPR that saves `$exec` around a whole-wave spill. It is reserved."),
    Field::new("longBranchReservedReg", ANY_REGISTER, "''", "The SGPR pair for the target of a long branch. It is reserved."),
    Field::flag("hasInitWholeWave", "The function calls `llvm.amdgcn.init.whole.wave`.").since(20),
    Field::new("dynamicVGPRBlockSize", U32, "0", "The unit in which VGPRs are allocated at run time, or 0.").since(21),
    Field::new("scratchReservedForDynamicVGPRs", U32, "0", "The scratch memory kept for saving dynamic VGPRs.").since(21),
    Field::new("numKernargPreloadSGPRs", U32, "0", "The SGPRs that hold preloaded kernel arguments.").since(22),
    Field::flag("isWholeWaveFunction", "The function runs with all lanes enabled.").since(22),
    Field::new("minNumAGPRs", U32, "4294967295", "The AGPRs that the function needs. The default means not known.").since(23),
];

const fn argument(key: &'static str, class: &'static str, meaning: &'static str) -> Field {
    Field::optional(key, Argument { class, may_be_on_stack: true }, meaning)
}

#[rustfmt::skip]
const ARGUMENTS: &[Field] = &[
    argument("privateSegmentBuffer", "sgpr_128", "The buffer descriptor of scratch memory."),
    argument("dispatchPtr", "sreg_64", "The address of the dispatch packet."),
    argument("queuePtr", "sreg_64", "The address of the queue."),
    argument("kernargSegmentPtr", "sreg_64", "The address of the kernel's arguments."),
    argument("dispatchID", "sreg_64", "The number of the dispatch."),
    argument("flatScratchInit", "sreg_64", "The value that sets up flat scratch."),
    argument("privateSegmentSize", "sgpr_32", "The scratch memory per work-item."),
    Field::optional("firstKernArgPreloadReg", Argument { class: "sgpr_32", may_be_on_stack: false }, "The first preloaded kernel argument.").since(22),
    argument("workGroupIDX", "sgpr_32", "The work-group's position in x."),
    argument("workGroupIDY", "sgpr_32", "The work-group's position in y."),
    argument("workGroupIDZ", "sgpr_32", "The work-group's position in z."),
    argument("workGroupInfo", "sgpr_32", "The wave's place in its work-group."),
    argument("LDSKernelId", "sgpr_32", "The kernel's row in the table of LDS addresses."),
    argument("privateSegmentWaveByteOffset", "sgpr_32", "The wave's offset into scratch memory."),
    argument("implicitArgPtr", "sreg_64", "The address of the implicit kernel arguments."),
    argument("implicitBufferPtr", "sreg_64", "The address of Mesa's implicit buffer."),
    argument("workItemIDX", "vgpr_32", "The work-item's position in x."),
    argument("workItemIDY", "vgpr_32", "The work-item's position in y."),
    argument("workItemIDZ", "vgpr_32", "The work-item's position in z."),
];

const MODE: &[Field] = &[
    Field::new("ieee", Bool, "true", "Signalling NaNs are quieted as IEEE 754 says."),
    Field::new("dx10-clamp", Bool, "true", "Clamping turns NaN into 0."),
    Field::new("fp32-input-denormals", Bool, "true", "32-bit denormal sources are kept."),
    Field::new("fp32-output-denormals", Bool, "true", "32-bit denormal results are kept."),
    Field::new("fp64-fp16-input-denormals", Bool, "true", "64-bit and 16-bit denormal sources are kept."),
    Field::new("fp64-fp16-output-denormals", Bool, "true", "64-bit and 16-bit denormal results are kept."),
];
