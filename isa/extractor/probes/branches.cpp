// How the target's branch analysis reads the end of a block.
//
// Instructions that it treats alike, alone and beside a jump or a conditional branch, share a *role*. There are few
// roles, so the answer for every sequence of up to three of them is recorded. src/recorded/branches.rs reads it.

#include "../probe.h"

namespace branches {

// An answer is 0 if the block was not understood. Else it has these bits, and two fields that give the branches
// whose blocks come first and second, counted from 1.
enum Ending { Understood = 1, HasCondition = 2, FirstShift = 2, SecondShift = 4 };
constexpr int LoneJump = Understood | 1 << FirstShift, LoneConditional = LoneJump | HasCondition;

constexpr size_t Longest = 3, MostRoles = 15;
// The role of an opcode of which nothing can be said.
constexpr int NoRole = -1;

// An instruction, as far as it may matter.
struct Specimen {
  unsigned Opcode = TargetOpcode::COPY;
  int BlockSlot = -1;
  // Immediates are 1, as a 0 would pass for a null block. The one in `OddSlot`, if any, is `OddValue` instead.
  int OddSlot = -1, OddValue = 0;
  bool ReadsUndef = false;
};
const Specimen Plain;

class Bench {
  MachineFunction &MF;
  const TargetInstrInfo &TII;
  MachineBasicBlock &Block = MF.front();
  std::vector<MachineBasicBlock *> Targets;

public:
  explicit Bench(Subject &S) : MF(S.MF), TII(S.TII) {
    // The first only keeps the others from being the next block.
    for (size_t I = 0; I <= Longest; ++I)
      MF.push_back(Targets.emplace_back(MF.CreateMachineBasicBlock()));
    Targets[0] = nullptr;
  }

  bool takesRegister(const MCInstrDesc &Desc, unsigned Slot) const {
    const MCOperandInfo &Info = Desc.operands()[Slot];
    return Slot < Desc.getNumDefs() || Info.RegClass >= 0 || Info.OperandType == MCOI::OPERAND_REGISTER;
  }

  int ending(const std::vector<Specimen> &Sequence, bool IsBundled = false) {
    // Not erased, as an analysis that reads past the last operand would find an old block in recycled memory.
    while (!Block.empty())
      Block.remove_instr(&Block.instr_back());
    append(IsBundled ? Specimen{TargetOpcode::BUNDLE} : Plain, nullptr);
    for (size_t I = 0; I < Sequence.size(); ++I)
      if (MachineInstr &MI = append(Sequence[I], Targets[I + 1]); IsBundled)
        MI.bundleWithPred();

    MachineBasicBlock *First = nullptr, *Second = nullptr;
    SmallVector<MachineOperand, 4> Condition;
    if (TII.analyzeBranch(Block, First, Second, Condition))
      return 0;
    // A stray pointer is an operand that was taken for a block.
    size_t A = find(Targets, First) - Targets.begin(), B = find(Targets, Second) - Targets.begin();
    bool IsSound = A <= Longest && B <= Longest && (A || Condition.empty()) && (!B || !Condition.empty());
    return IsSound ? Understood | (Condition.empty() ? 0 : HasCondition) | A << FirstShift | B << SecondShift : 0;
  }

  // This excuses a barrier at the end of a block that falls through.
  bool isPredicatedBarrier(const Specimen &S) {
    return TII.get(S.Opcode).isBarrier() && TII.isPredicated(append(S, Targets[1]));
  }

private:
  MachineInstr &append(const Specimen &S, MachineBasicBlock *Target) {
    const MCInstrDesc &Desc = TII.get(S.Opcode);
    MachineInstr &MI = *MF.CreateMachineInstr(Desc, DebugLoc());
    for (int Slot = 0; Slot < int(Desc.getNumOperands()); ++Slot)
      MI.addOperand(MF, Slot == S.BlockSlot         ? MachineOperand::CreateMBB(Target)
                        : takesRegister(Desc, Slot) ? MachineOperand::CreateReg(0, Slot < int(Desc.getNumDefs()))
                                                    : MachineOperand::CreateImm(Slot == S.OddSlot ? S.OddValue : 1));
    for (MachineOperand &Operand : MI.operands())
      if (S.ReadsUndef && Operand.isReg() && Operand.isUse())
        Operand.setIsUndef();
    Block.push_back(&MI);
    return MI;
  }
};

// One row for each item, which is empty if LLVM crashed.
template <typename Item, typename Question> Rows askAbout(const std::vector<Item> &Items, Question Ask) {
  Rows Result;
  for (auto &Answer : askEach(Items.size(), [&](size_t I) { return Rows{Ask(Items[I])}; }, /*CpuSeconds=*/1))
    Result.push_back(Answer ? (*Answer)[0] : Row());
  return Result;
}

class Study {
  const TargetInstrInfo &TII;
  Bench B;
  // One for each opcode that may matter, and what is said of it alone.
  std::vector<Specimen> Specimens;
  Rows Alone;
  Specimen Jump, Conditional;
  // For each role. The first is that of an ordinary instruction.
  Rows Signatures;
  std::vector<Specimen> Examples;
  OpcodeFacts Facts;

public:
  explicit Study(Subject &S) : TII(S.TII), B(S) {
    findBlockSlots();
    findRole(Plain, signatures({Plain})[0]);
    Rows Found = signatures(Specimens);
    for (size_t I = 0; I < Specimens.size(); ++I)
      if (int Role = findRole(Specimens[I], Found[I]))
        Facts[Specimens[I].Opcode]["branch.role"] = Role;
    findExceptions();
  }

  void write(Output &J) {
    Row Endings;
    for (const Row &Answer : askAbout(sequences(), [&](auto &Sequence) { return Row{B.ending(Sequence)}; }))
      Endings.push_back(Answer.empty() ? 0 : Answer[0]);
    Row InBundle = askAbout(std::vector{Jump}, [&](Specimen S) { return Row{B.ending({S}, /*IsBundled=*/true)}; })[0];

    Facts.write(J);
    J.attributeObject("branches", [&] {
      J.list("predicated", map_range(Signatures, [](const Row &S) { return !S.empty() && S[1]; }));
      J.list("endings", Endings);
      J.flag("looks_into_bundles", InBundle == Row{LoneJump});
    });
  }

private:
  Row alone(const Specimen &S) { return {B.ending({S}), B.isPredicatedBarrier(S)}; }

  Rows askAlone(const std::vector<Specimen> &Items) {
    return askAbout(Items, [&](const Specimen &S) { return alone(S); });
  }

  // The tables do not say which operand of a branch is its block, so each is tried.
  void findBlockSlots() {
    std::vector<Specimen> Trials;
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
      const MCInstrDesc &Desc = TII.get(Opcode);
      bool MayBranch = Desc.isTerminator() || Desc.isBranch();
      if (MayBranch || Desc.isBarrier() || Opcode <= TargetOpcode::GENERIC_OP_END)
        Trials.push_back({Opcode});
      for (int Slot = 0; MayBranch && Slot < int(Desc.getNumOperands()); ++Slot)
        if (!B.takesRegister(Desc, Slot))
          Trials.push_back({Opcode, Slot});
    }
    Rows Answers = askAlone(Trials);
    for (size_t I = 0; I < Trials.size(); ++I) {
      int Answer = Answers[I].empty() ? 0 : Answers[I][0];
      if (Trials[I].BlockSlot < 0) {
        Specimens.push_back(Trials[I]);
        Alone.push_back(Answers[I]);
      } else if (Answer == LoneJump || Answer == LoneConditional) {
        Specimens.back() = Trials[I];
        Alone.back() = Answers[I];
        bool IsJump = Answer == LoneJump;
        if (Specimen &Usual = IsJump ? Jump : Conditional; Usual.BlockSlot < 0)
          if (TII.get(Trials[I].Opcode).isBarrier() == IsJump && TII.get(Trials[I].Opcode).isTerminator())
            Usual = Trials[I];
      }
    }
  }

  Rows signatures(const std::vector<Specimen> &Items) {
    return askAbout(Items, [&](const Specimen &S) {
      Row Signature = alone(S);
      for (const Specimen &Other : {Plain, Jump, Conditional})
        Signature.insert(Signature.end(), {B.ending({S, Other}), B.ending({Other, S})});
      Signature.insert(Signature.end(), {B.ending({S, Conditional, Jump}), B.ending({Conditional, S, Jump})});
      return Signature;
    });
  }

  int findRole(const Specimen &S, const Row &Signature) {
    if (!Signatures.empty() && Signature.empty())
      return NoRole;
    if (!is_contained(Signatures, Signature) && Examples.size() < MostRoles) {
      Signatures.push_back(Signature);
      Examples.push_back(S);
    }
    return is_contained(Signatures, Signature) ? find(Signatures, Signature) - Signatures.begin() : NoRole;
  }

  // Some branches are read in another way for one condition code, such as "always", or if they read `undef`.
  void findExceptions() {
    std::vector<Specimen> Trials;
    Rows Usual;
    for (size_t I = 0; I < Specimens.size(); ++I) {
      const MCInstrDesc &Desc = TII.get(Specimens[I].Opcode);
      if (Alone[I].empty() || !Desc.isTerminator() || (!Alone[I][0] && !Alone[I][1]))
        continue;
      Trials.emplace_back(Specimens[I]).ReadsUndef = true;
      for (int Slot = 0; Slot < int(Desc.getNumOperands()); ++Slot)
        for (int Value = 0; Value < 16 && Slot != Specimens[I].BlockSlot && !B.takesRegister(Desc, Slot); ++Value)
          Trials.push_back({Specimens[I].Opcode, Specimens[I].BlockSlot, Slot, Value});
      Usual.resize(Trials.size(), Alone[I]);
    }
    Rows Answers = askAlone(Trials);
    for (size_t I = 0; I < Trials.size(); ++I) {
      if (Answers[I] == Usual[I])
        continue;
      auto &Own = Facts[Trials[I].Opcode];
      if (Trials[I].ReadsUndef)
        Own["branch.minds_undef"] = 1;
      else if (Own.count("branch.odd_slot"))
        Own["branch.role"] = Own["branch.odd_role"] = NoRole;
      else
        Own.insert({{"branch.odd_slot", Trials[I].OddSlot},
                    {"branch.odd_value", Trials[I].OddValue},
                    {"branch.odd_role", findRole(Trials[I], signatures({Trials[I]})[0])}});
    }
  }

  // Shortest first, and then in the order of their roles.
  std::vector<std::vector<Specimen>> sequences() const {
    std::vector<std::vector<Specimen>> All(1);
    for (size_t I = 0; All[I].size() < Longest; ++I)
      for (const Specimen &Example : Examples) {
        std::vector<Specimen> Longer = All[I];
        Longer.push_back(Example);
        All.push_back(Longer);
      }
    return All;
  }
};

Probe Registered("branches", [](Subject &S, Output &J) { Study(S).write(J); });

} // namespace branches
