//! The rules of a comparison. Every place is in the new version.

use model::diagnostic::Rule;
use model::rule;

pub static RULES: &[&Rule] = &[&CHANGED_RESULT, &CHANGED_VALUE, &CHANGED_ORDER, &MEMORY_ORDER, &UNPROVEN];

rule! {
    /// Some input makes the new version return, store or call something else.
    ///
    /// Only `mirverify compare` and `mirverify passes` report this. Both versions have been run on that input, and the
    /// finding is on the first instruction that gave another value.
    pub(crate) static CHANGED_RESULT: Error "changed-result"
    before "%0:sreg_32 = S_ASHR_I32 $sgpr0, 31, implicit-def dead $scc\nS_ENDPGM 0, implicit %0"
    bad "%0:sreg_32 = S_LSHR_B32 $sgpr0, 31, implicit-def dead $scc\nS_ENDPGM 0, implicit %0"
    good "%1:sreg_32 = S_LSHR_B32 $sgpr0, 31, implicit-def dead $scc\n%0:sreg_32 = S_MUL_I32 %1, -1\nS_ENDPGM 0, implicit %0"
}

rule! {
    /// An instruction reads another value than it did in the old version.
    ///
    /// Only `mirverify compare` and `mirverify passes` report this. Values are followed through copies, spills and
    /// reloads, so names do not matter. It is reported if an input shows the effect. It is also reported if both
    /// versions compute the same values, and the edit has only changed which of them this instruction gets.
    pub(crate) static CHANGED_VALUE: Error "changed-value"
    before "$sgpr0 = S_ADD_I32 $sgpr0, 1, implicit-def dead $scc\nS_CMP_LG_U32 $sgpr1, 0, implicit-def $scc\nS_ENDPGM 0, implicit $sgpr0, implicit $scc"
    bad "S_CMP_LG_U32 $sgpr1, 0, implicit-def $scc\n$sgpr0 = S_ADD_I32 $sgpr0, 1, implicit-def dead $scc\nS_ENDPGM 0, implicit $sgpr0, implicit $scc"
    good "$sgpr2 = S_ADD_I32 $sgpr0, 1, implicit-def dead $scc\nS_CMP_LG_U32 $sgpr1, 0, implicit-def $scc\n$sgpr0 = COPY $sgpr2\nS_ENDPGM 0, implicit $sgpr0, implicit $scc"
}

rule! {
    /// An access has passed a barrier or another access to the same bytes, or a barrier has come, gone or moved.
    ///
    /// Only `mirverify compare` and `mirverify passes` report this. Barriers are calls, fences, volatile and atomic
    /// accesses, and all else with side effects, other than waits and hints to the scheduler.
    pub(crate) static CHANGED_ORDER: Error "changed-order"
    before "%0:vgpr_32 = COPY $vgpr0\nS_BARRIER\n%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)\nS_ENDPGM 0, implicit %1"
    bad "%0:vgpr_32 = COPY $vgpr0\n%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)\nS_BARRIER\nS_ENDPGM 0, implicit %1"
    good "S_BARRIER\n%0:vgpr_32 = COPY $vgpr0\n%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)\nS_ENDPGM 0, implicit %1"
}

rule! {
    /// A write and another access have changed places, and may overlap.
    ///
    /// `mirverify compare` reports this, and `passes` gives it as the reason why a step is unproven. Accesses are known
    /// not to overlap by their address spaces, offsets from one base, stack objects, globals, `invariant` and alias
    /// scopes. llc's schedulers know more, as they can follow pointers through the IR. An access with no memory operand
    /// may be volatile, so no other may pass it.
    pub(crate) static MEMORY_ORDER: Warning "memory-order"
    before "DS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0, implicit $exec :: (store (s32), addrspace 3)\n$vgpr3 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec :: (load (s32), addrspace 3)\n$vgpr4 = DS_READ_B32_gfx9 $vgpr0, 4, 0, implicit $exec :: (load (s32), addrspace 3)\nS_ENDPGM 0, implicit $vgpr3, implicit $vgpr4"
    bad "$vgpr3 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec :: (load (s32), addrspace 3)\nDS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0, implicit $exec :: (store (s32), addrspace 3)\n$vgpr4 = DS_READ_B32_gfx9 $vgpr0, 4, 0, implicit $exec :: (load (s32), addrspace 3)\nS_ENDPGM 0, implicit $vgpr3, implicit $vgpr4"
    good "$vgpr4 = DS_READ_B32_gfx9 $vgpr0, 4, 0, implicit $exec :: (load (s32), addrspace 3)\nDS_WRITE_B32_gfx9 $vgpr0, $vgpr2, 0, 0, implicit $exec :: (store (s32), addrspace 3)\n$vgpr3 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec :: (load (s32), addrspace 3)\nS_ENDPGM 0, implicit $vgpr3, implicit $vgpr4"
}

rule! {
    /// A change could be neither proved, nor tested, nor shown to be wrong.
    ///
    /// `mirverify compare` reports this, and `passes` shows it beside the step. The reason may be an opcode with no
    /// known meaning that only one version has, changed code that no run reached, a change of the header or the target,
    /// a function that is in one version only, or a line that cannot be read.
    pub(crate) static UNPROVEN: Warning "unproven"
    before "%0:sreg_32 = S_MUL_I32 $sgpr0, 2\nS_ENDPGM 0, implicit %0"
    bad "%0:sreg_32 = S_QUADMASK_B32 $sgpr0, implicit-def dead $scc\nS_ENDPGM 0, implicit %0"
    good "%0:sreg_32 = S_LSHL_B32 $sgpr0, 1, implicit-def dead $scc\nS_ENDPGM 0, implicit %0"
}
