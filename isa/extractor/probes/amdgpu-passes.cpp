// How many passes each matrix instruction of AMDGPU takes, which decides how long its hazards last.

#include "../probe.h"

#include "llvm/CodeGen/TargetSchedule.h"

namespace amdgpu_passes {

// As an operand that gives a format, this means four bits an element.
constexpr int NarrowFormat = 4;

int passes(MachineFunction &MF, const TargetSchedModel &Model, const MCInstrDesc &Desc, int Immediates) {
  MachineInstr *MI = MF.CreateMachineInstr(Desc, DebugLoc(), /*NoImplicit=*/true);
  for (const MCOperandInfo &Info : Desc.operands())
    MI->addOperand(MF, Info.RegClass >= 0 ? MachineOperand::CreateReg(0, MI->getNumOperands() < Desc.getNumDefs())
                                          : MachineOperand::CreateImm(Immediates));
  return Model.computeInstrLatency(MI);
}

bool isMatrix(StringRef Name) {
  return Name.starts_with("V_MFMA") || Name.starts_with("V_SMFMAC") || Name.starts_with("V_WMMA") ||
         Name.starts_with("V_SWMMAC");
}

Probe Registered("amdgpu-passes", [](Subject &S, Output &J) {
  Row Opcodes;
  for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode)
    if (isMatrix(S.TII.getName(Opcode)) && S.TII.get(Opcode).isPseudo())
      Opcodes.push_back(Opcode);

  OpcodeFacts Facts;
  for (std::string CPU : {"gfx908", "gfx90a", "gfx942", "gfx950", "gfx1250", "gfx1251"}) {
    if (!S.STI.isCPUStringValid(CPU))
      continue;
    MachineFunction &MF = loadFunction({S.P.Triples[0], CPU});
    TargetSchedModel Model;
    Model.init(&MF.getSubtarget());
    auto Answers = askEach(Opcodes.size(), [&](size_t I) {
      const MCInstrDesc &Desc = S.TII.get(Opcodes[I]);
      return Rows{{passes(MF, Model, Desc, 0), passes(MF, Model, Desc, NarrowFormat)}};
    });
    for (size_t I = 0; I < Opcodes.size(); ++I) {
      if (!Answers[I])
        continue;
      int Usual = (*Answers[I])[0][0], Narrow = (*Answers[I])[0][1];
      Facts[Opcodes[I]]["passes." + CPU] = Usual;
      if (Narrow != Usual)
        Facts[Opcodes[I]]["passes." + CPU + ".narrow"] = Narrow;
    }
  }
  Facts.write(J);
});

} // namespace amdgpu_passes
