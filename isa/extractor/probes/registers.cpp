// Which registers are reserved, and which a function must save.
//
// Both depend on the subtarget and on the function's circumstances, such as its frame and its calling convention. This
// changes one thing at a time to find those that matter, and then tries them together. The packer learns rules from
// the samples.

#include "../probe.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"

#include <random>

namespace registers {

struct Circumstance {
  // `Circumstance::parse` in src/recorded/registers.rs reads this.
  std::string Name;
  std::string Draft::*Place;
  std::string Text;
  // A function has at most one of a group. 0 is none.
  int Group = 0;
};
enum Group { FramePointer = 1, Alignment, Convention };

// The spelling of each calling convention that has a keyword.
std::vector<std::string> conventions(Function &F) {
  std::vector<std::string> Keywords;
  for (unsigned Id = 1; Id <= CallingConv::MaxID; ++Id) {
    F.setCallingConv(Id);
    std::string Text;
    raw_string_ostream Stream(Text);
    F.print(Stream);
    StringRef Keyword = StringRef(Stream.str()).split("define ").second.split(" void").first.trim();
    if (!Keyword.starts_with("cc") && !Keyword.contains('('))
      Keywords.push_back(Keyword.str());
  }
  F.setCallingConv(CallingConv::C);
  return Keywords;
}

std::vector<Circumstance> circumstances(Function &F) {
  std::vector<Circumstance> All = {
      {"variable-sized", &Draft::Stack, "{ id: 0, type: variable-sized, alignment: 1 }"},
      {"swifterror", &Draft::Parameters, "ptr swifterror %e"},
      {"sized-frame", &Draft::FrameInfo, "stackSize: 16,"},
      {"attribute:use-soft-float=true", &Draft::Attributes, R"("use-soft-float"="true")"},
      {"attribute:interrupt", &Draft::Attributes, R"("interrupt"="machine")"},
  };
  for (std::string Key : {"hasCalls", "isFrameAddressTaken", "hasStackMap", "hasPatchPoint", "hasOpaqueSPAdjustment"})
    All.push_back({"frame:" + Key, &Draft::FrameInfo, Key + ": true,"});
  for (std::string Key : {"exposesReturnsTwice", "callsEHReturn", "callsUnwindInit", "hasEHFunclets"})
    All.push_back({"header:" + Key, &Draft::Header, "\n" + Key + ": true"});
  for (std::string Key : {"naked", "speculative_load_hardening", "shadowcallstack"})
    All.push_back({"attribute:" + Key, &Draft::Attributes, Key});
  for (std::string Key : {"stackrealign", "no-realign-stack", "signal", "no_caller_saved_registers",
                          "no_callee_saved_registers", "mips16", "nomips16", "saveS2"})
    All.push_back({"attribute:" + Key, &Draft::Attributes, '"' + Key + '"'});
  All.push_back({"attribute:alignstack", &Draft::Attributes, "alignstack(16)"});
  for (std::string Kind : {"all", "non-leaf", "reserved", "non-leaf-no-reserve"})
    if (LLVM_VERSION_MAJOR >= 22 || Kind != "non-leaf-no-reserve")
      All.push_back({"attribute:frame-pointer=" + Kind, &Draft::Attributes, R"("frame-pointer"=")" + Kind + '"',
                     FramePointer});
  for (int Bytes = 2; Bytes <= 256; Bytes *= 2)
    All.push_back({"alignment:" + std::to_string(Bytes), &Draft::FrameInfo,
                   "maxAlignment: " + std::to_string(Bytes) + ",", Alignment});
  for (const std::string &Keyword : conventions(F))
    All.push_back({"convention:" + Keyword, &Draft::Convention, Keyword, Convention});
  return All;
}

// The circumstances of one function.
using Case = std::set<int>;
// The reserved and the saved registers, as positions in `Study::Sets`; or nothing, if LLVM refuses the function.
using Answer = Row;

struct Trial {
  Setting S;
  // Triples that give the same answers are of one kind.
  int Kind = 0;
  Row Features;
  std::map<Case, Answer> Answers;
};

class Study {
  static constexpr int Mixtures = 200;

  const TargetSubtargetInfo &STI;
  const std::vector<Circumstance> All;
  std::vector<Trial> Trials;
  std::vector<std::pair<std::string, int>> KindOfTriple;
  Rows Sets;
  std::mt19937 Random;

public:
  explicit Study(Subject &S) : STI(S.STI), All(circumstances(S.MF.getFunction())) {
    std::vector<Rows> Kinds;
    for (const std::string &TripleName : S.P.Triples) {
      Trial T{{TripleName}};
      std::optional<Rows> Fingerprint = ask(T, singles());
      if (!Fingerprint)
        continue;
      size_t KindCount = Kinds.size();
      T.Kind = intern(Kinds, *Fingerprint);
      KindOfTriple.emplace_back(TripleName, T.Kind);
      if (Kinds.size() > KindCount)
        explore(T);
      Trials.push_back(T);
    }
    if (Trials.empty())
      fail("LLVM crashed on every triple of this target");
  }

  void write(Output &J) const {
    J.attributeObject("registers", [&] {
      J.list("circumstances", map_range(All, [](const Circumstance &C) { return C.Name; }));
      J.attributeArray("sets", [&] {
        for (const Row &Set : Sets)
          J.value(json::Array(Set));
      });
      J.attributeObject("kinds", [&] {
        for (auto &[TripleName, Kind] : KindOfTriple)
          J.attribute(TripleName, Kind);
      });
      J.objects("trials", Trials, [&](const Trial &T) {
        J.attribute("kind", T.Kind);
        if (T.S.Relocation)
          J.attribute("relocation", T.S.Relocation == Reloc::PIC_ ? "pic" : "static");
        J.list("features", T.Features);
        J.attributeArray("samples", [&] {
          for (auto &[C, A] : T.Answers)
            if (!A.empty())
              J.value(json::Array{json::Array(C), A[0], A[1]});
        });
      });
    });
  }

private:
  std::vector<Case> singles() const {
    std::vector<Case> Cases(1);
    for (int I = 0; I < int(All.size()); ++I)
      Cases.push_back({I});
    return Cases;
  }

  // `C` with one more circumstance, which replaces any other of its group.
  Case with(Case C, int Added) const {
    for (int Other : Case(C))
      if (All[Added].Group && All[Other].Group == All[Added].Group)
        C.erase(Other);
    C.insert(Added);
    return C;
  }

  Rows read(TargetMachine &TM, const Case &C) const {
    Draft D;
    for (int I : C)
      D.*All[I].Place += (All[I].Place == &Draft::Header ? "" : " ") + All[I].Text;
    const MachineRegisterInfo &MRI = loadFunction(TM, D).getRegInfo();
    Rows Result(2);
    for (unsigned Reg : MRI.getReservedRegs().set_bits())
      Result[0].push_back(Reg);
    for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); Reg && *Reg; ++Reg)
      Result[1].push_back(*Reg);
    sort(Result[1]);
    return Result;
  }

  // Adds the answers to the trial, and returns them. There are none if LLVM refuses the setting.
  std::optional<Rows> ask(Trial &T, const std::vector<Case> &Cases) {
    auto askAll = [&] {
      TargetMachine &TM = createMachine(T.S);
      const TargetSubtargetInfo &Own = loadFunction(TM).getSubtarget();
      Rows Result{featureList(Own, Own.getFeatureBits())};
      for (auto &Both : askEach(Cases.size(), [&](size_t I) { return read(TM, Cases[I]); }))
        Result.insert(Result.end(), {Row{Both.has_value()}, Both ? (*Both)[0] : Row(), Both ? (*Both)[1] : Row()});
      return Result;
    };
    // Switching off a feature at the start of a long chain, as NVPTX has, takes LLVM minutes.
    std::optional<Rows> Found = isolated(askAll, /*CpuSeconds=*/2);
    if (!Found)
      return std::nullopt;
    T.Features = (*Found)[0];
    Rows Answers;
    for (size_t I = 0; I < Cases.size(); ++I) {
      const Row *R = &(*Found)[1 + 3 * I];
      Answers.push_back(T.Answers[Cases[I]] = R[0][0] ? Answer{intern(Sets, R[1]), intern(Sets, R[2])} : Answer());
    }
    return Answers;
  }

  // Finds the circumstances that matter on a new kind of triple, and then the CPUs and features that do.
  void explore(Trial &Default) {
    // A plain function, and for each circumstance in `Relevant` a function in which it changes the answer.
    std::vector<Case> Telling(1);
    Row Relevant;
    auto tryOn = [&](const Case &Base, bool WithConventions) {
      std::vector<Case> Cases{Base};
      for (int I = 0; I < int(All.size()); ++I)
        Cases.push_back(WithConventions || All[I].Group != Convention ? with(Base, I) : Base);
      Rows Answers = ask(Default, Cases).value_or(Rows());
      for (size_t I = 1; I < Answers.size(); ++I)
        if (!Answers[I].empty() && Answers[I] != Answers[0] && !is_contained(Relevant, int(I - 1))) {
          Relevant.push_back(I - 1);
          Telling.push_back(Cases[I]);
        }
    };
    tryOn({}, true);
    // Alone, neither this attribute nor `hasCalls` changes anything, so the first round misses both.
    tryOn({named("attribute:frame-pointer=non-leaf")}, false);
    for (size_t I = 1; I < Telling.size(); ++I)
      if (All[Relevant[I - 1]].Group != Convention)
        tryOn(Case(Telling[I]), false);
    for (int I : {named("attribute:frame-pointer=non-leaf"), named("attribute:frame-pointer=non-leaf-no-reserve")})
      if (I < int(All.size()))
        intern(Relevant, I);
    mix(Default, Relevant);

    std::vector<Rows> Seen{ask(Default, Telling).value_or(Rows())};
    for (const Setting &S : neighbours(Default)) {
      Trial T{S, Default.Kind};
      std::optional<Rows> Fingerprint = ask(T, Telling);
      if (!Fingerprint)
        continue;
      if (size_t Count = Seen.size(); intern(Seen, *Fingerprint) == int(Count)) {
        ask(T, singles());
        mix(T, Relevant);
      }
      Trials.push_back(T);
    }
  }

  int named(StringRef Name) const {
    return find_if(All, [&](const Circumstance &C) { return C.Name == Name; }) - All.begin();
  }

  // Tries a few of the circumstances at a time.
  void mix(Trial &T, const Row &Relevant) {
    std::vector<Case> Cases(Mixtures);
    for (Case &C : Cases)
      for (int Count = 2 + Random() % 5; Count--;)
        C = with(C, Relevant[Random() % Relevant.size()]);
    ask(T, Cases);
  }

  // The settings that differ from the triple's default in one thing.
  std::vector<Setting> neighbours(const Trial &Default) const {
    const std::string &TripleName = Default.S.TripleName;
    std::vector<Setting> Settings = {{TripleName, "", "", Reloc::PIC_}, {TripleName, "", "", Reloc::Static}};
    // CPUs that have the same features differ only in name.
    std::set<Row> Done;
    for (const auto &CPU : STI.getAllProcessorDescriptions())
      if (Done.insert(featureList(STI, CPU.Implies.getAsBitset())).second)
        Settings.push_back({TripleName, keyOf(CPU).str()});
    auto Features = STI.getAllProcessorFeatures();
    for (int I = 0; I < int(Features.size()); ++I)
      Settings.push_back({TripleName, "", (is_contained(Default.Features, I) ? "-" : "+") + keyOf(Features[I]).str()});
    return Settings;
  }
};

Probe Registered("registers", [](Subject &S, Output &J) { Study(S).write(J); });

} // namespace registers
