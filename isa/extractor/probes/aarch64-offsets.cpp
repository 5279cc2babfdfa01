// Where AArch64's loads and stores have their immediate offset, and what it may be.

#include "../probe.h"

#include "llvm/Support/TypeSize.h"

bool offsetRange(unsigned Opcode, TypeSize &Scale, TypeSize &Width, int64_t &Min, int64_t &Max)
    PRIVATE_SYMBOL("_ZN4llvm16AArch64InstrInfo12getMemOpInfoEjRNS_8TypeSizeES2_RlS3_");
unsigned offsetSlot(unsigned Opcode) PRIVATE_SYMBOL("_ZN4llvm16AArch64InstrInfo18getLoadStoreImmIdxEj");

namespace aarch64_offsets {

Probe Registered("aarch64-offsets", [](Subject &S, Output &J) {
  requirePrivate(offsetRange && offsetSlot);
  OpcodeFacts Facts;
  for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode) {
    TypeSize Scale = TypeSize::getFixed(0), Width = Scale;
    // A scale of 0 stands for a scalable one.
    if (int64_t Min, Max; offsetRange(Opcode, Scale, Width, Min, Max))
      Facts[Opcode] = {{"offset.slot", offsetSlot(Opcode)},
                       {"offset.min", Min},
                       {"offset.max", Max},
                       {"offset.scale", Scale.isScalable() ? 0 : Scale.getFixedValue()}};
  }
  Facts.write(J);
});

} // namespace aarch64_offsets
