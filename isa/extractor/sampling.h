// What the probes share whose answers are used in proofs.
//
// An opcode's facts hold for every subtarget, so several are asked, and an opcode on which they differ gets none.
// Without assertions LLVM answers even a question that it was never meant to get, so each probe checks the answers.
#pragma once

#include "probe.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

namespace sampling {

using Facts = std::map<std::string, int64_t>;

// One setting for each architecture, and for each feature that is suspected of changing operand classes.
inline std::vector<Setting> mainSettings(const Subject &S) {
  std::vector<Setting> Settings;
  std::set<std::pair<int, bool>> Seen;
  for (const std::string &Name : S.P.Triples) {
    Triple Parsed(Name);
    // Thumb-1 has instructions of its own, but is no architecture of its own.
    if (Seen.insert({Parsed.getArch(), Parsed.getSubArch() == Triple::ARMSubArch_v6m}).second)
      Settings.push_back({Name});
  }
  for (const std::string &Feature : S.P.Suspects)
    Settings.push_back({S.P.Triples[0], "", "+" + Feature});
  return Settings;
}

// Those, and every system, every CPU and every single feature.
inline std::vector<Setting> allSettings(const Subject &S) {
  std::vector<Setting> Settings = mainSettings(S);
  // ARM has hundreds of triples, and its first ones cover every system.
  for (const std::string &Name : ArrayRef(S.P.Triples).take_front(16))
    Settings.push_back({Name});
  for (const auto &CPU : S.STI.getAllProcessorDescriptions())
    Settings.push_back({S.P.Triples[0], keyOf(CPU).str()});
  for (const auto &Feature : S.STI.getAllProcessorFeatures())
    Settings.push_back({S.P.Triples[0], "", "+" + keyOf(Feature).str()});
  return Settings;
}

// Asks questions 0 to `Count` - 1 about an empty function. An answer is empty if LLVM crashed or hung, and there are
// none if LLVM refuses the setting.
inline Rows askIn(const Setting &Where, size_t Count, function_ref<Row(MachineFunction &, size_t)> Ask) {
  auto All = isolated([&] {
    // X86 uses its aligned spills only in a frame that it can realign.
    Draft WithFramePointer;
    WithFramePointer.Attributes = R"("frame-pointer"="all")";
    MachineFunction &MF = loadFunction(Where, WithFramePointer);
    Rows Answers;
    for (auto &Answer : askEach(Count, [&](size_t I) { return Rows{Ask(MF, I)}; }, /*CpuSeconds=*/1))
      Answers.push_back(Answer ? (*Answer)[0] : Row());
    return Answers;
  });
  return All.value_or(Rows());
}

// Shortens the time limit of a question that takes microseconds. ARM loops for ever on many that it cannot answer.
inline void expectQuickAnswer() {
  itimerval Limit{{0, 0}, {0, 20'000}};
  setitimer(ITIMER_VIRTUAL, &Limit, nullptr);
}

// The facts on which all answers about an opcode agree.
class Consensus {
  std::map<unsigned, Facts> First;
  std::set<unsigned> Vetoed;

public:
  void add(unsigned Opcode, const Facts &Answer) {
    if (First.try_emplace(Opcode, Answer).first->second != Answer)
      veto(Opcode);
  }

  void veto(unsigned Opcode) { Vetoed.insert(Opcode); }

  OpcodeFacts agreed() const {
    OpcodeFacts Result;
    for (auto &[Opcode, Answer] : First)
      if (!Vetoed.count(Opcode))
        Result[Opcode] = Answer;
    return Result;
  }
};

inline bool takesRegister(const MCInstrDesc &Desc, unsigned Slot) {
  const MCOperandInfo &Info = Desc.operands()[Slot];
  return Slot < Desc.getNumDefs() || Info.RegClass >= 0 || Info.OperandType == MCOI::OPERAND_REGISTER ||
         Info.isGenericType();
}

inline bool slotAccepts(const MachineInstr &MI, unsigned Slot, MCRegister Reg) {
  const TargetRegisterClass *Class = slotClass(*MI.getMF(), MI.getDesc(), Slot);
  return Class && Class->contains(Reg);
}

// A new virtual register of the class, or a generic one if there is no class.
inline Register newRegister(MachineFunction &MF, const TargetRegisterClass *Class) {
  MachineRegisterInfo &MRI = MF.getRegInfo();
  const TargetRegisterClass *Allocatable = MF.getSubtarget().getRegisterInfo()->getAllocatableClass(Class);
  if (Allocatable)
    return MRI.createVirtualRegister(Allocatable);
  return Class && Class->getNumRegs() ? Register(Class->getRegister(0))
                                      : MRI.createGenericVirtualRegister(LLT::scalar(32));
}

// The instruction that `Emit` inserts, if it inserts just one, with a fixed list of operands and no implicit results.
inline MachineInstr *soleInstruction(MachineFunction &MF,
                                     function_ref<void(MachineBasicBlock &, MachineBasicBlock::iterator)> Emit) {
  MachineBasicBlock &Block = MF.front();
  Block.clear();
  // Some targets read the instruction before which they insert.
  MachineInstr *End = BuildMI(&Block, DebugLoc(), MF.getSubtarget().getInstrInfo()->get(TargetOpcode::KILL));
  Emit(Block, End->getIterator());
  if (Block.size() != 2 || &Block.back() != End)
    return nullptr;
  MachineInstr &MI = Block.front();
  if (MI.getOpcode() <= TargetOpcode::GENERIC_OP_END || MI.isVariadic() ||
      MI.getNumOperands() < MI.getDesc().getNumOperands())
    return nullptr;
  for (const MachineOperand &Operand : MI.implicit_operands())
    if (!Operand.isReg() || !Operand.isImplicit() || Operand.isDef())
      return nullptr;
  return &MI;
}

// Whether the target has physical registers to copy and spill. Those that do not still declare a few.
inline bool allocatesRegisters(const Subject &S) {
  const Triple &Arch = S.TM.getTargetTriple();
  return !Arch.isNVPTX() && firstThatCompiles(S.TM, WAY(It.usesPhysRegsForValues()),
                                              [&](auto &&) { return !Arch.isWasm() && !Arch.isSPIRV(); });
}

} // namespace sampling
