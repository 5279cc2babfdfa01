// Which two operands of an opcode may be swapped with no other change, whatever its immediates are.

#include "../sampling.h"

#include "llvm/Support/Regex.h"

namespace commutes {
using namespace sampling;

// Each immediate takes every value below this, which covers the bytes that select X86's comparisons and shuffles.
constexpr int ValueCount = 256;

// The opcodes that LLVM commutes although the order of their operands matters.
const std::pair<const char *, const char *> Mistakes[] = {
    // One factor is signed, and the other is not.
    {"avr", "^F?MULSU"},
    // These ask whether one operand is less than the other.
    {"amdgcn", "^V_CMPX_[GL]E_U32"},
    {"mips", "^FCUL[ET]_"},
    // The condition would have to change.
    {"s390", "^(LOC|SEL).*Asm"},
    {"x86", "^(CFCMOV|VCMP)"},
    // In some modes, which an immediate selects, a NaN gives one particular operand.
    {"s390", "^[VW]FM(AX|IN)"},
    // The direction and the count would have to change.
    {"x86", "^SH[LR]D"},
    // The upper elements come from the first factor.
    {"x86", "^VF(MUL|MADD)CSH"},
};

bool isMistake(const Triple &Arch, StringRef Opcode) {
  return any_of(Mistakes, [&](auto &Mistake) {
    return Triple::getArchTypePrefix(Arch.getArch()) == Mistake.first && Regex(Mistake.second).match(Opcode);
  });
}

// Whether LLVM's answer about an AMDGPU opcode can be trusted.
//
// Its commuter keeps the opcode unless a table names a reversed one, and that table has only pseudo instructions. It
// also commutes DPP instructions, which permute the lanes of one source only. These, and all whose sources have
// modifiers or selects, have more immediates than a single one at the end, such as `clamp`.
bool isPlainOnAMDGPU(const MCInstrDesc &Desc) {
  for (unsigned Slot = 0; Slot + 1 < Desc.getNumOperands(); ++Slot)
    if (!takesRegister(Desc, Slot))
      return false;
  return Desc.isPseudo();
}

// An instruction with a register of its own in each slot that takes one.
class Sample {
  MachineFunction &MF;
  const TargetInstrInfo &TII;
  const MCInstrDesc &Desc;
  unsigned First, Second;
  MachineInstr *MI, *User;

public:
  Sample(MachineFunction &MF, const MCInstrDesc &Desc, unsigned First, unsigned Second,
         const TargetRegisterClass *Common)
      : MF(MF), TII(*MF.getSubtarget().getInstrInfo()), Desc(Desc), First(First), Second(Second) {
    MachineBasicBlock &Block = MF.front();
    Block.clear();
    MachineInstrBuilder Builder = BuildMI(&Block, DebugLoc(), Desc);
    for (unsigned Slot = 0; Slot < Desc.getNumOperands(); ++Slot) {
      if (!takesRegister(Desc, Slot)) {
        Builder.addImm(0);
        continue;
      }
      Register Reg = newRegister(MF, Slot == First || Slot == Second ? Common : slotClass(MF, Desc, Slot));
      Builder.add(MachineOperand::CreateReg(Reg, /*isDef=*/Slot < Desc.getNumDefs()));
    }
    MI = Builder;

    // Inline assembly reads every result, so LLVM cannot argue that some part of one is unused.
    Builder = BuildMI(&Block, DebugLoc(), TII.get(TargetOpcode::INLINEASM)).addExternalSymbol("").addImm(0);
    for (const MachineOperand &Result : MI->all_defs())
      Builder.add(MachineOperand::CreateReg(Result.getReg(), /*isDef=*/false, /*isImp=*/true));
    User = Builder;
  }

  bool alwaysCommutes() {
    Row Slots;
    for (unsigned Slot = 0; Slot < Desc.getNumOperands(); ++Slot)
      if (MI->getOperand(Slot).isImm())
        Slots.push_back(Slot);
    // With all immediates different, it shows if two of them change places.
    for (int Slot : Slots)
      MI->getOperand(Slot).setImm(Slot);
    if (!commutes())
      return false;
    for (int Others : {0, 1})
      for (int Varied : Slots)
        for (int Value = 0; Value < ValueCount; ++Value) {
          for (int Slot : Slots)
            MI->getOperand(Slot).setImm(Slot == Varied ? Value : Others);
          if (!commutes())
            return false;
        }
    return true;
  }

private:
  bool commutes() {
    SmallVector<MachineOperand> Expected(MI->operands()), OfUser(User->operands());
    std::swap(Expected[First], Expected[Second]);
    // Given two slots, `commuteInstruction` takes it on trust that they commute.
    unsigned A = First, B = Second;
    if (!TII.findCommutedOpIndices(*MI, A, B) || A != First || B != Second ||
        TII.commuteInstruction(*MI, /*NewMI=*/false, A, B) != MI)
      return false;
    return MI->getOpcode() == Desc.getOpcode() && !MI->getFlags() && MF.front().size() == 2 &&
           hasOperands(*MI, Expected) && hasOperands(*User, OfUser);
  }

  static bool hasOperands(const MachineInstr &MI, ArrayRef<MachineOperand> Expected) {
    return std::equal(MI.operands_begin(), MI.operands_end(), Expected.begin(), Expected.end(),
                      [](const MachineOperand &A, const MachineOperand &B) { return A.isIdenticalTo(B); });
  }
};

// The first two slots that always commute, or nothing.
Row findSlots(MachineFunction &MF, const MCInstrDesc &Desc) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  for (unsigned First = Desc.getNumDefs(); First < Desc.getNumOperands(); ++First)
    for (unsigned Second = First + 1; Second < Desc.getNumOperands(); ++Second) {
      const MCOperandInfo &A = Desc.operands()[First], &B = Desc.operands()[Second];
      bool AreOfOneType = A.isGenericType() && A.OperandType == B.OperandType;
      const TargetRegisterClass *Common =
          TRI.getCommonSubClass(slotClass(MF, Desc, First), slotClass(MF, Desc, Second));
      if ((Common || AreOfOneType) && Sample(MF, Desc, First, Second, Common).alwaysCommutes())
        return {int(First), int(Second)};
    }
  return {};
}

Probe Registered("commutes", [](Subject &S, Output &J) {
  const Triple &Arch = S.TM.getTargetTriple();
  Row Opcodes;
  for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = S.TII.get(Opcode);
    if (Desc.isCommutable() && !Desc.isVariadic() && !isMistake(Arch, S.TII.getName(Opcode)) &&
        (!Arch.isAMDGCN() || isPlainOnAMDGPU(Desc)))
      Opcodes.push_back(Opcode);
  }

  Consensus Known;
  for (const Setting &Where : mainSettings(S)) {
    Rows Answers = askIn(Where, Opcodes.size(), [&](MachineFunction &MF, size_t I) {
      return findSlots(MF, MF.getSubtarget().getInstrInfo()->get(Opcodes[I]));
    });
    for (size_t I = 0; I < Answers.size(); ++I)
      if (Answers[I].empty())
        Known.veto(Opcodes[I]);
      else
        Known.add(Opcodes[I], {{"commute.first", Answers[I][0]}, {"commute.second", Answers[I][1]}});
  }
  Known.agreed().write(J);
});

} // namespace commutes
