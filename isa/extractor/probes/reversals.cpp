// The opposite of each conditional branch: another opcode, or the same with another value in one immediate.

#include "../sampling.h"

namespace reversals {
using namespace sampling;

// Each immediate takes every value below `ValueCount`, which covers PowerPC's predicates, while the others take every
// value below `OtherCount`, which covers SystemZ's masks.
constexpr int ValueCount = 128, OtherCount = 16;

// A branch. `Values` has an entry for each slot, which is 0 where the slot holds no immediate.
struct Branch {
  unsigned Opcode, BlockSlot;
  Row Values;

  bool operator==(const Branch &Other) const { return Opcode == Other.Opcode && Values == Other.Values; }
};

class Bench {
  MachineFunction &MF;
  const TargetInstrInfo &TII;
  MachineBasicBlock &Block;
  // What the last sample had in each slot.
  SmallVector<MachineOperand> Operands;

public:
  explicit Bench(MachineFunction &MF) : MF(MF), TII(*MF.getSubtarget().getInstrInfo()), Block(MF.front()) {
    // The second block only keeps the target from being the next one.
    while (MF.size() < 3)
      MF.push_back(MF.CreateMachineBasicBlock());
  }

  // Builds the branch, and returns its condition, which is empty unless LLVM reads it as a conditional branch.
  SmallVector<MachineOperand, 4> analyze(const Branch &B) {
    const MCInstrDesc &Desc = TII.get(B.Opcode);
    Block.clear();
    MachineInstrBuilder Builder = BuildMI(&Block, DebugLoc(), Desc);
    for (unsigned Slot = 0; Slot < Desc.getNumOperands(); ++Slot)
      if (Slot == B.BlockSlot)
        Builder.addMBB(&MF.back());
      else if (takesRegister(Desc, Slot))
        Builder.addReg(newRegister(MF, slotClass(MF, Desc, Slot)));
      else
        Builder.addImm(B.Values[Slot]);
    Operands.assign(Builder->operands_begin(), Builder->operands_begin() + Desc.getNumOperands());

    MachineBasicBlock *Taken = nullptr, *NotTaken = nullptr;
    SmallVector<MachineOperand, 4> Condition;
    if (TII.analyzeBranch(Block, Taken, NotTaken, Condition) || Taken != &MF.back() || NotTaken)
      Condition.clear();
    return Condition;
  }

  // A switch without a case for the condition gives some answer, but not one that leads back.
  std::optional<Branch> opposite(const Branch &B) {
    std::optional<Branch> Other = reverse(B);
    if (Other && !(*Other == B) && reverse(*Other) == B)
      return Other;
    return std::nullopt;
  }

private:
  std::optional<Branch> reverse(const Branch &B) {
    SmallVector<MachineOperand, 4> Condition = analyze(B);
    // The condition must hold all that there is to know of the branch.
    if (Condition.empty() || !(insert(B, Condition) == B) || TII.reverseBranchCondition(Condition))
      return std::nullopt;
    return insert(B, Condition);
  }

  // The branch that LLVM makes of a condition, if it differs from the sample only in its opcode and immediates.
  std::optional<Branch> insert(const Branch &Sample, ArrayRef<MachineOperand> Condition) {
    Block.clear();
    TII.insertBranch(Block, &MF.back(), nullptr, Condition, DebugLoc());
    if (Block.size() != 1)
      return std::nullopt;
    const MachineInstr &MI = Block.front();
    const MCInstrDesc &Old = TII.get(Sample.Opcode), &New = MI.getDesc();
    if (New.getNumOperands() != Operands.size() || MI.getNumOperands() < Operands.size() ||
        New.implicit_uses() != Old.implicit_uses() || New.implicit_defs() != Old.implicit_defs())
      return std::nullopt;
    Branch Result = Sample;
    Result.Opcode = MI.getOpcode();
    for (size_t Slot = 0; Slot < Operands.size(); ++Slot)
      if (Operands[Slot].isImm() && MI.getOperand(Slot).isImm())
        Result.Values[Slot] = MI.getOperand(Slot).getImm();
      else if (!MI.getOperand(Slot).isIdenticalTo(Operands[Slot]))
        return std::nullopt;
    return Result;
  }
};

// How many condition codes, from 0, have an opposite, on targets that flip a bit of any number that they are given.
// The next two codes of ARM and AArch64 both mean "always".
std::optional<int> conditionCount(const Triple &Arch) {
  if (Arch.isAArch64() || Arch.isARM() || Arch.isThumb())
    return 14;
  if (Arch.getArch() == Triple::msp430)
    return 6;
  return std::nullopt;
}

// All trials of one opcode in one setting.
class Study {
  const Subject &S;
  Branch Shape;
  // The slots that hold immediates.
  Row Slots;
  // The opposite of each sample that has one, by the sample's values.
  std::map<Row, Branch> Opposites;

public:
  Study(const Subject &S, unsigned Opcode, unsigned BlockSlot) : S(S) {
    const MCInstrDesc &Desc = S.TII.get(Opcode);
    Shape = {Opcode, BlockSlot, Row(Desc.getNumOperands())};
    for (unsigned Slot = 0; Slot < Desc.getNumOperands(); ++Slot)
      if (Slot != BlockSlot && !takesRegister(Desc, Slot))
        Slots.push_back(Slot);
  }

  unsigned opcode() const { return Shape.Opcode; }

  Branch sample(int Varied, int Value, int Others) const {
    Branch Result = Shape;
    for (int Slot : Slots)
      Result.Values[Slot] = Slot == Varied ? Value : Others;
    return Result;
  }

  std::vector<Branch> samples() const {
    std::vector<Branch> All{Shape};
    for (int Slot : Slots)
      for (int Value = 0; Value < ValueCount; ++Value)
        for (int Others = 0; Others < (Slots.size() > 1 ? OtherCount : 1); ++Others)
          All.push_back(sample(Slot, Value, Others));
    return All;
  }

  void add(const Branch &Sample, const Branch &Opposite) { Opposites.insert({Sample.Values, Opposite}); }

  // Empty if the answers fit no rule.
  Facts conclude() const {
    if (Facts Found = byOpcode(); !Found.empty())
      return Found;
    for (int Slot : Slots) {
      if (Facts Found = byMask(Slot); !Found.empty())
        return Found;
      if (Facts Found = byValue(Slot); !Found.empty())
        return Found;
    }
    return {};
  }

private:
  const Branch *opposite(const Branch &Sample) const {
    auto Found = Opposites.find(Sample.Values);
    return Found == Opposites.end() ? nullptr : &Found->second;
  }

  Facts byOpcode() const {
    for (const Branch &Sample : samples()) {
      const Branch *Other = opposite(Sample);
      if (!Other || Other->Values != Sample.Values || Other->Opcode != opposite(Shape)->Opcode)
        return {};
    }
    return {{"reverse.opcode", opposite(Shape)->Opcode}};
  }

  // Whether the opposite is the same branch with this value in the slot.
  bool changesTo(const Branch &Sample, int Slot, int Value) const {
    Branch Expected = Sample;
    Expected.Values[Slot] = Value;
    return opposite(Sample) && *opposite(Sample) == Expected;
  }

  // The condition is a set of outcomes, and the only other immediate is the set of those that can occur. It has
  // some of them, but not all.
  Facts byMask(int Slot) const {
    if (Slots.size() != 2)
      return {};
    for (int Mask = 1; Mask < OtherCount; ++Mask)
      for (int Value = 1; Value < Mask; ++Value)
        if ((Value & Mask) == Value && !changesTo(sample(Slot, Value, Mask), Slot, Value ^ Mask))
          return {};
    return {{"reverse.slot", Slot}, {"reverse.mask_slot", Slots[Slots[0] == Slot]}};
  }

  Facts byValue(int Slot) const {
    std::map<int, int> Table;
    for (int Value = 0; Value < ValueCount; ++Value)
      if (const Branch *Other = opposite(sample(Slot, Value, 0)))
        Table[Value] = Other->Values[Slot];
    for (const Branch &Sample : samples())
      if (auto Entry = Table.find(Sample.Values[Slot]); Entry != Table.end() && !changesTo(Sample, Slot, Entry->second))
        Table.erase(Entry);

    // If even the last number has an opposite, the answers do not show which numbers are conditions.
    int Count = conditionCount(S.TM.getTargetTriple()).value_or(Table.count(ValueCount - 1) ? 0 : ValueCount);
    Facts Result;
    for (auto [Value, Other] : Table)
      if (Value < Count && Other < Count && Table.count(Other))
        Result.insert({{"reverse.slot", Slot}, {"reverse.value." + std::to_string(Value), Other}});
    return Result;
  }
};

// The tables do not say which operand of a branch is its block, so each is tried.
std::vector<Study> findBranches(const Subject &S, const Setting &Where) {
  std::vector<Study> Trials, Found;
  for (unsigned Opcode = TargetOpcode::GENERIC_OP_END + 1; Opcode < S.TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = S.TII.get(Opcode);
    if (!Desc.isConditionalBranch() || Desc.isVariadic() || Desc.getNumDefs())
      continue;
    for (unsigned Slot = 0; Slot < Desc.getNumOperands(); ++Slot)
      if (!takesRegister(Desc, Slot))
        Trials.emplace_back(S, Opcode, Slot);
  }
  Rows Answers = askIn(Where, Trials.size(), [&](MachineFunction &MF, size_t I) {
    // Immediates are 1, as a 0 would pass for a null block.
    return Row(Bench(MF).analyze(Trials[I].sample(/*Varied=*/-1, 0, 1)).size());
  });
  for (size_t I = 0; I < Answers.size(); ++I)
    if (!Answers[I].empty())
      Found.push_back(Trials[I]);
  return Found;
}

Probe Registered("reversals", [](Subject &S, Output &J) {
  Consensus Known;
  for (const Setting &Where : mainSettings(S)) {
    std::vector<Study> Studies = findBranches(S, Where);
    std::vector<std::pair<Study *, Branch>> Trials;
    for (Study &Own : Studies)
      for (const Branch &Sample : Own.samples())
        Trials.push_back({&Own, Sample});

    // An answer is the values of the opposite branch, and then its opcode.
    Rows Answers = askIn(Where, Trials.size(), [&](MachineFunction &MF, size_t I) {
      expectQuickAnswer();
      std::optional<Branch> Other = Bench(MF).opposite(Trials[I].second);
      if (!Other)
        return Row();
      Other->Values.push_back(Other->Opcode);
      return Other->Values;
    });
    for (size_t I = 0; I < Answers.size(); ++I)
      if (const Row &Answer = Answers[I]; !Answer.empty()) {
        auto &[Own, Sample] = Trials[I];
        Own->add(Sample, {unsigned(Answer.back()), Sample.BlockSlot, Row(Answer.begin(), Answer.end() - 1)});
      }
    // A subtarget that has no answer, as ARM has none about Thumb's branches, does not contradict one that has.
    for (const Study &Own : Studies)
      if (Facts Found = Own.conclude(); !Found.empty())
        Known.add(Own.opcode(), Found);
  }
  Known.agreed().write(J);
});

} // namespace reversals
