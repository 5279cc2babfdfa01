// The opcodes that spill a register to a stack slot, or reload it, in one instruction.

#include "../sampling.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"

namespace spills {
using namespace sampling;

// A row describes an instruction. These fields are followed by a slot and a value for each immediate.
enum Field { Opcode, Bytes, DataSlot, FrameSlot, Immediates };
// In place of the size, where the spill size of the class is not the number of bytes that are stored.
constexpr int UnknownSize = 0;

// Whether LLVM says elsewhere that the instruction accesses another number of bytes.
bool hasOtherSize(const TargetInstrInfo &TII, const MachineInstr &MI, unsigned Size) {
  int Index;
  auto ask = [&](auto &Told) -> decltype(TII.isLoadFromStackSlot(MI, Index, Told), bool()) {
    bool IsKnown = TII.isLoadFromStackSlot(MI, Index, Told) || TII.isStoreToStackSlot(MI, Index, Told);
    if constexpr (std::is_same_v<decltype(Told), unsigned &>)
      return IsKnown && Told && Told != Size;
    else
      return IsKnown && !Told.isZero() && Told != TypeSize::getFixed(Size);
  };
  std::pair<TypeSize, unsigned> Told(TypeSize::getFixed(0), 0);
  return firstThatCompiles(Told, WAY(ask(It.first)), WAY(ask(It.second)));
}

// Empty unless the instruction names just the register, the stack slot and immediates.
Row describe(const MachineInstr *MI, MCRegister Reg, int Index, bool IsReload) {
  if (!MI || MI->getDesc().getNumDefs() != IsReload)
    return {};
  const MachineFunction &MF = *MI->getMF();
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  Row Result{int(MI->getOpcode()), int(Frame.getObjectSize(Index)), -1, -1};
  for (int Slot = 0; Slot < int(MI->getDesc().getNumOperands()); ++Slot) {
    const MachineOperand &Operand = MI->getOperand(Slot);
    if (Operand.isImm() && isInt<32>(Operand.getImm())) {
      Result.insert(Result.end(), {Slot, int(Operand.getImm())});
    } else if (Operand.isFI() && Operand.getIndex() == Index && Result[FrameSlot] < 0) {
      Result[FrameSlot] = Slot;
    } else if (!Operand.isReg()) {
      return {};
    } else if (Operand.getReg() == Reg) {
      if (Result[DataSlot] >= 0 || Operand.isDef() != IsReload || !slotAccepts(*MI, Slot, Reg))
        return {};
      Result[DataSlot] = Slot;
    } else if (Operand.getReg()) {
      // AMDGPU's vector spills name the stack pointer, for which an empty function has this placeholder.
      if (!MF.getTarget().getTargetTriple().isAMDGCN() || !Operand.getReg().isPhysical() ||
          StringRef(MF.getSubtarget().getRegisterInfo()->getName(Operand.getReg())) != "SP_REG")
        return {};
    }
  }
  if (Result[DataSlot] < 0 || Result[FrameSlot] < 0)
    return {};
  // A target moves the slot to another stack if its size is a multiple of the vector length.
  uint8_t Stack = Frame.getStackID(Index);
  bool IsFixed = Stack == TargetStackID::Default || Stack == TargetStackID::SGPRSpill;
  if (!IsFixed || hasOtherSize(*MF.getSubtarget().getInstrInfo(), *MI, Result[Bytes]))
    Result[Bytes] = UnknownSize;
  return Result;
}

// The length of the spill's row, that row, and the reload's. It is empty unless each is one instruction.
Row spillAndReload(MachineFunction &MF, unsigned ClassId, bool IsAligned) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();
  const TargetRegisterClass *Class = TRI->getRegClass(ClassId);
  MCRegister Reg = Class->getRegister(0);
  MachineFrameInfo &Frame = MF.getFrameInfo();
  unsigned Size = TRI->getSpillSize(*Class);
  int Index = IsAligned ? Frame.CreateSpillStackObject(Size, TRI->getSpillAlign(*Class))
                        : Frame.CreateFixedSpillStackObject(Size, /*SPOffset=*/4);

  auto store = [&](MachineBasicBlock &Block, MachineBasicBlock::iterator At) {
    firstThatCompiles(TII, WAY(It.storeRegToStackSlot(Block, At, Reg, false, Index, Class, TRI, Register())),
                      WAY(It.storeRegToStackSlot(Block, At, Reg, false, Index, Class, Register())));
  };
  auto load = [&](MachineBasicBlock &Block, MachineBasicBlock::iterator At) {
    firstThatCompiles(TII, WAY(It.loadRegFromStackSlot(Block, At, Reg, Index, Class, TRI, Register())),
                      WAY(It.loadRegFromStackSlot(Block, At, Reg, Index, Class, Register())));
  };
  Row Spill = describe(soleInstruction(MF, store), Reg, Index, /*IsReload=*/false);
  Row Reload = describe(soleInstruction(MF, load), Reg, Index, /*IsReload=*/true);
  if (Spill.empty() || Reload.empty())
    return {};
  Row Both{int(Spill.size())};
  append_range(Both, Spill);
  append_range(Both, Reload);
  return Both;
}

void record(Consensus &Known, ArrayRef<int> Own, bool IsReload) {
  Facts Found{{"spill.is_reload", IsReload},
              {"spill.bytes", Own[Bytes]},
              {"spill.data_slot", Own[DataSlot]},
              {"spill.frame_slot", Own[FrameSlot]}};
  for (size_t I = Immediates; I < Own.size(); I += 2)
    Found["spill.immediate." + std::to_string(Own[I])] = Own[I + 1];
  Known.add(Own[Opcode], Found);
  if (Own[Bytes] == UnknownSize)
    Known.veto(Own[Opcode]);
}

Probe Registered("spills", [](Subject &S, Output &J) {
  if (!allocatesRegisters(S))
    return;
  Row Classes;
  for (const TargetRegisterClass *Class : classesOf(*S.STI.getRegisterInfo()))
    if (Class->isAllocatable() && Class->getNumRegs())
      Classes.push_back(Class->getID());

  std::set<Row> Answers;
  for (const Setting &Where : allSettings(S))
    for (const Row &Answer : askIn(Where, 2 * Classes.size(), [&](MachineFunction &MF, size_t I) {
           return spillAndReload(MF, Classes[I / 2], /*IsAligned=*/I % 2);
         }))
      if (!Answer.empty())
        Answers.insert(Answer);

  Consensus Known, Partners;
  for (ArrayRef<int> Answer : Answers) {
    ArrayRef<int> Spill = Answer.slice(1, Answer[0]), Reload = Answer.drop_front(1 + Answer[0]);
    record(Known, Spill, /*IsReload=*/false);
    record(Known, Reload, /*IsReload=*/true);
    Partners.add(Spill[Opcode], {{"spill.partner", Reload[Opcode]}});
    Partners.add(Reload[Opcode], {{"spill.partner", Spill[Opcode]}});
  }
  OpcodeFacts Result = Known.agreed();
  for (auto &[Own, Partner] : Partners.agreed())
    if (Result.count(Own) && Result.count(Partner.at("spill.partner")))
      Result[Own].insert(Partner.begin(), Partner.end());
  Result.write(J);
});

} // namespace spills
