// The opcodes that copy one register of a class to another in one instruction.

#include "../sampling.h"

namespace moves {
using namespace sampling;

// A row describes a move. These fields are followed by a slot and a value for each immediate.
enum Field { Opcode, IsNarrow, Source, SecondSource, Immediates };
// The answer where a copy takes anything but a plain move.
const Row NoMove{-1};
// Crashes and hangs are slow, so a pair of registers is given up after so many.
constexpr int MostFailures = 16;

// Whether some class holds wider values in the register than the instruction's result has.
bool isNarrow(const MachineInstr &MI, MCRegister Reg) {
  const TargetRegisterInfo &TRI = *MI.getMF()->getSubtarget().getRegisterInfo();
  auto bits = [&](const TargetRegisterClass *Class) { return TRI.getRegSizeInBits(*Class).getKnownMinValue(); };
  uint64_t Own = bits(slotClass(*MI.getMF(), MI.getDesc(), 0));
  return any_of(classesOf(TRI), [&](auto *Class) { return Class->contains(Reg) && bits(Class) > Own; });
}

Row describeCopy(MachineFunction &MF, MCRegister To, MCRegister From) {
  expectQuickAnswer();
  const MachineInstr *MI = soleInstruction(MF, [&](MachineBasicBlock &Block, MachineBasicBlock::iterator At) {
    MF.getSubtarget().getInstrInfo()->copyPhysReg(Block, At, DebugLoc(), To, From, /*KillSrc=*/false);
  });
  if (!MI || MI->getDesc().getNumDefs() != 1)
    return NoMove;
  // A slot that refuses one of the two belongs to a move between classes, or to an answer that LLVM did not mean.
  auto holds = [&](int Slot, MCRegister Reg) {
    const MachineOperand &Operand = MI->getOperand(Slot);
    return Operand.isReg() && Operand.getReg() == Reg && Operand.isDef() == (Slot == 0) &&
           slotAccepts(*MI, Slot, To) && slotAccepts(*MI, Slot, From);
  };
  if (!holds(0, To))
    return NoMove;
  Row Result{int(MI->getOpcode()), isNarrow(*MI, To), -1, -1};
  for (int Slot = 1; Slot < int(MI->getDesc().getNumOperands()); ++Slot) {
    const MachineOperand &Operand = MI->getOperand(Slot);
    if (Operand.isImm() && isInt<32>(Operand.getImm()))
      Result.insert(Result.end(), {Slot, int(Operand.getImm())});
    else if (holds(Slot, From) && Result[SecondSource] < 0)
      Result[Result[Source] < 0 ? Source : SecondSource] = Slot;
    else if (!Operand.isReg() || Operand.getReg())
      return NoMove;
  }
  return Result[Source] < 0 ? NoMove : Result;
}

// Two registers from each end of each class, as the special ones are usually there.
std::vector<std::pair<MCRegister, MCRegister>> registerPairs(const TargetRegisterInfo &TRI) {
  std::set<std::pair<unsigned, unsigned>> Pairs;
  for (const TargetRegisterClass *Class : classesOf(TRI)) {
    unsigned Count = Class->getNumRegs();
    if (!Class->isAllocatable() || Count < 2)
      continue;
    Pairs.insert({Class->getRegister(0).id(), Class->getRegister(1).id()});
    Pairs.insert({Class->getRegister(Count - 1).id(), Class->getRegister(Count - 2).id()});
  }
  return {Pairs.begin(), Pairs.end()};
}

Probe Registered("moves", [](Subject &S, Output &J) {
  if (!allocatesRegisters(S))
    return;
  auto Pairs = registerPairs(*S.STI.getRegisterInfo());
  // For each pair, every way in which some subtarget copies it.
  std::vector<std::set<Row>> Ways(Pairs.size());
  Row Failures(Pairs.size());
  for (const Setting &Where : allSettings(S)) {
    Rows Answers = askIn(Where, Pairs.size(), [&](MachineFunction &MF, size_t I) {
      return Failures[I] < MostFailures ? describeCopy(MF, Pairs[I].first, Pairs[I].second) : NoMove;
    });
    for (size_t I = 0; I < Answers.size(); ++I)
      if (Answers[I].empty())
        ++Failures[I];
      else
        Ways[I].insert(Answers[I]);
  }

  Consensus Known;
  for (const std::set<Row> &OfPair : Ways)
    for (const Row &Move : OfPair) {
      if (Move == NoMove)
        continue;
      Facts Found{{"move.source", Move[Source]}};
      if (Move[SecondSource] >= 0)
        Found["move.second_source"] = Move[SecondSource];
      for (size_t I = Immediates; I < Move.size(); I += 2)
        Found["move.immediate." + std::to_string(Move[I])] = Move[I + 1];
      Known.add(Move[Opcode], Found);
      // X86's `KMOVWkk` copies a whole mask register only on the subtargets whose masks have 16 bits.
      if (Move[IsNarrow] && OfPair.size() > 1)
        Known.veto(Move[Opcode]);
    }
  Known.agreed().write(J);
});

} // namespace moves
