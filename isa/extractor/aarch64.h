// What AArch64 keeps in functions that no installed header declares.
#pragma once

#include "probe.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/TypeSize.h"

bool offsetRange(unsigned Opcode, TypeSize &Scale, TypeSize &Width, int64_t &Min, int64_t &Max)
    PRIVATE_SYMBOL("_ZN4llvm16AArch64InstrInfo12getMemOpInfoEjRNS_8TypeSizeES2_RlS3_");
unsigned offsetSlot(unsigned Opcode) PRIVATE_SYMBOL("_ZN4llvm16AArch64InstrInfo18getLoadStoreImmIdxEj");

namespace aarch64 {

// Where a load or store has its immediate offset, and what it may be. A scale of 0 stands for a scalable one.
inline void writeOffsetFacts(json::OStream &J, unsigned Opcode) {
  TypeSize Scale = TypeSize::getFixed(0), Width = Scale;
  int64_t Min, Max;
  if (!offsetRange || !offsetSlot || !offsetRange(Opcode, Scale, Width, Min, Max))
    return;
  J.attributeObject("facts", [&] {
    J.attribute("offset.slot", offsetSlot(Opcode));
    J.attribute("offset.min", Min);
    J.attribute("offset.max", Max);
    J.attribute("offset.scale", Scale.isScalable() ? 0 : Scale.getFixedValue());
  });
}

} // namespace aarch64
