// Small answers that the rules for all targets need.

#include "../probe.h"

#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetLowering.h"

namespace constants {

std::vector<std::string> stackIds(Subject &S) {
  std::vector<std::string> Ids;
  for (int Number = 0; Number < 256; ++Number) {
    auto Id = TargetStackID::Value(Number);
    if (!S.STI.getFrameLowering()->isSupportedStackID(Id))
      continue;
    std::string Name;
    raw_string_ostream Stream(Name);
    yaml::Output Out(Stream);
    yaml::EmptyContext Context;
    yaml::yamlize(Out, Id, true, Context);
    // AMDGPU may also claim to support numbers that are no stack id, and so have no name.
    if (StringRef Trimmed = StringRef(Stream.str()).trim(); !Trimmed.empty())
      Ids.push_back(Trimmed.str());
  }
  return Ids;
}

bool allowsRegisterInPCRelativeSlot(Subject &S) {
  for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = S.TII.get(Opcode);
    for (unsigned Slot = 0; Slot < Desc.getNumOperands(); ++Slot) {
      if (Desc.operands()[Slot].OperandType != MCOI::OPERAND_PCREL)
        continue;
      MachineInstr &MI = *S.MF.CreateMachineInstr(Desc, DebugLoc(), /*NoImplicit=*/true);
      for (unsigned I = 0; I < Desc.getNumOperands(); ++I)
        MI.addOperand(S.MF, MachineOperand::CreateReg(0, I < Desc.getNumDefs()));
      if (firstThatCompiles(S.TII, WAY(It.isPCRelRegisterOperandLegal(MI, Slot)),
                            WAY(It.isPCRelRegisterOperandLegal(MI.getOperand(Slot)))))
        return true;
    }
  }
  return false;
}

Probe Registered("constants", [](Subject &S, Output &J) {
  auto Answers = askEach(S.P.Triples.size(), [&](size_t I) {
    const MachineFunction &MF = loadFunction({S.P.Triples[I]});
    const TargetSubtargetInfo &STI = MF.getSubtarget();
    return Rows{{int(STI.getTargetLowering()->getVectorIdxTy(MF.getDataLayout()).getFixedSizeInBits()),
                 STI.getFrameLowering()->getOffsetOfLocalArea()}};
  });
  // Whether `i32` and `f32` are types of their own, or -1 if this LLVM does not say.
  int HasScalarKinds = firstThatCompiles(LLT(), WAY(int(It.getUseExtended())), [](auto &&) { return -1; });

  J.attributeObject("constants", [&] {
    J.list("stack_ids", stackIds(S));
    J.flag("allows_register_in_pc_relative_slot", allowsRegisterInPCRelativeSlot(S));
    if (HasScalarKinds >= 0)
      J.attribute("has_scalar_kinds", HasScalarKinds > 0);
    J.attributeObject("triples", [&] {
      for (size_t I = 0; I < Answers.size(); ++I)
        if (Answers[I])
          J.attributeObject(S.P.Triples[I], [&] {
            J.attribute("vector_index_bits", (*Answers[I])[0][0]);
            J.attribute("local_area_offset", (*Answers[I])[0][1]);
          });
    });
  });
});

} // namespace constants
