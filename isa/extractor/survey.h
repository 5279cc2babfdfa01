// Tries a target's triples, CPUs and features, and gathers what differs between them.
#pragma once

#include "modes.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <array>

inline const MCSubtargetInfo &mcSubtarget(const std::string &TripleName, const std::string &CPU) {
  const Target &T = *findTarget(TripleName);
  return *withTriple(TripleName, WAY(T.createMCSubtargetInfo(It, CPU, "")));
}

// Every name that llc takes for a CPU. Only `-mcpu=help` lists the aliases, and it leaves one out.
inline std::vector<std::string> cpuNames(const std::string &TripleName) {
  std::optional<Rows> Help = isolated([&] {
    FILE *Log = tmpfile();
    dup2(fileno(Log), STDERR_FILENO);
    mcSubtarget(TripleName, "help");
    rewind(Log);
    Row Text;
    for (int C; (C = fgetc(Log)) != EOF;)
      Text.push_back(C);
    return Rows{Text};
  });
  std::string Text = Help ? std::string((*Help)[0].begin(), (*Help)[0].end()) : "";
  std::vector<std::string> Names;
  for (StringRef Line : split(StringRef(Text).split("Available features").first, '\n'))
    if (Line.starts_with("  "))
      Names.push_back(Line.trim().split(' ').first.str());
  if (is_contained(Names, "apple-m1"))
    Names.push_back("apple-latest");
  return Names;
}

struct Survey {
  struct Variant {
    std::string TripleName;
    Rows Default;
    int Mode;
    Row GenericFeatures, TripleFeatures;
  };
  struct Sample {
    int Variant;
    Row Features;
    int Mode;
  };
  struct Processor {
    std::string Name;
    Row Features;
  };

  std::vector<Variant> Variants;
  std::vector<Sample> Samples;
  std::vector<Processor> CPUs;
  std::vector<Rows> Modes;
  Row Suspects;
  std::set<int> EverReserved, HasDwarfNumber;
  std::set<std::array<int, 4>> Types;

  Survey(const Plan &P, const MachineFunction &First)
      : STI(First.getSubtarget()), HasPointerClass(hasPointerClass(First)) {
    for (const std::string &Name : P.Suspects)
      for (size_t I = 0; I < STI.getAllProcessorFeatures().size(); ++I)
        if (Name == keyOf(STI.getAllProcessorFeatures()[I]))
          Suspects.push_back(I);
    for (const std::string &TripleName : P.Triples)
      addVariant(TripleName);
    if (Variants.empty())
      fail("LLVM crashed on every triple of this target");
    for (const SubtargetSubTypeKV &CPU : STI.getAllProcessorDescriptions())
      addCPU(keyOf(CPU).str(), featureList(STI, CPU.Implies.getAsBitset() | CPU.TuneImplies.getAsBitset()));
    for (const std::string &Alias : cpuNames(P.Triples[0]))
      if (none_of(CPUs, [&](const Processor &CPU) { return CPU.Name == Alias; }))
        addCPU(Alias, {});
  }

private:
  const MCSubtargetInfo &STI;
  bool HasPointerClass;
  // The first variant of each default mode.
  Row Representatives;

  // Returns the reading and its mode, or nothing if LLVM refuses the setting.
  std::optional<std::pair<Rows, int>> run(const Setting &S, const Draft &D = {}) {
    std::optional<Rows> R = isolated([&] { return readSubtarget(loadFunction(S, D), HasPointerClass); });
    if (!R)
      return std::nullopt;
    EverReserved.insert((*R)[Reserved].begin(), (*R)[Reserved].end());
    HasDwarfNumber.insert((*R)[WithDwarfNumber].begin(), (*R)[WithDwarfNumber].end());
    const Row &T = (*R)[ClassTypes];
    for (size_t I = 0; I < T.size(); I += 4)
      Types.insert({T[I], T[I + 1], T[I + 2], T[I + 3]});

    // Some CPUs have no register banks; the first reading says which banks there are.
    if (!Modes.empty() && (*R)[BankBits].size() != Modes[0][BankBits].size())
      (*R)[BankBits] = Modes[0][BankBits];
    int Mode = intern(Modes, Rows(R->begin(), R->begin() + ModeRows));
    return std::pair(std::move(*R), Mode);
  }

  std::optional<Row> sample(int Variant, const std::string &CPU, const std::string &FeatureString) {
    auto Result = run({Variants[Variant].TripleName, CPU, FeatureString});
    if (!Result)
      return std::nullopt;
    Samples.push_back({Variant, Result->first[Features], Result->second});
    return Result->first[Features];
  }

  // The features of a CPU, from the code generator if it accepts the CPU, else from the MC layer.
  static Row featuresOf(const std::string &TripleName, const std::string &CPU) {
    auto list = [](const MCSubtargetInfo &Info) { return Rows{featureList(Info, Info.getFeatureBits())}; };
    auto R = isolated([&] { return list(loadFunction({TripleName, CPU}).getSubtarget()); });
    if (!R)
      R = isolated([&] { return list(mcSubtarget(TripleName, CPU)); });
    return R ? (*R)[0] : Row();
  }

  void addVariant(const std::string &TripleName) {
    auto Result = run({TripleName});
    if (!Result)
      return;
    auto &[Default, Mode] = *Result;
    int Index = Variants.size();
    bool NewMode = none_of(Variants, [Mode = Mode](const Variant &V) { return V.Mode == Mode; });
    // A CPU that does not exist has no features, so what is left comes from the triple.
    Variants.push_back({TripleName, Default, Mode, featuresOf(TripleName, "generic"), featuresOf(TripleName, "?")});
    // ARM has hundreds of triples, and its first ones cover every system.
    if (NewMode || Index < 16)
      findReservedRegisters(TripleName);
    if (!NewMode)
      return;
    Representatives.push_back(Index);
    for (unsigned On = 0; !Suspects.empty() && On < 1u << Suspects.size(); ++On) {
      std::string FeatureString;
      for (size_t I = 0; I < Suspects.size(); ++I)
        FeatureString += (I ? "," : "") + std::string(On >> I & 1 ? "+" : "-") +
                         keyOf(STI.getAllProcessorFeatures()[Suspects[I]]).str();
      sample(Index, "", FeatureString);
    }
  }

  void findReservedRegisters(const std::string &TripleName) {
    std::string Reserving;
    for (const SubtargetFeatureKV &Feature : STI.getAllProcessorFeatures())
      if (keyOf(Feature).starts_with("reserve"))
        Reserving += (Reserving.empty() ? "+" : ",+") + keyOf(Feature).str();
    // It needs every register that a frame can claim.
    Draft BigFrame;
    BigFrame.Attributes = R"("frame-pointer"="all" "stackrealign" speculative_load_hardening)";
    BigFrame.FrameInfo = "maxAlignment: 256, hasCalls: true, adjustsStack: true, hasOpaqueSPAdjustment: true";
    BigFrame.Stack = "{ id: 0, size: 65536, alignment: 256 }, { id: 1, type: variable-sized, alignment: 1 }";
    run({TripleName}, BigFrame);
    if (!Reserving.empty())
      run({TripleName, "", Reserving});
  }

  void addCPU(const std::string &Name, Row Own) {
    for (int Index : Representatives) {
      std::optional<Row> Found = sample(Index, Name, "");
      if (!Found)
        continue;
      // What the target's C++ adds to the CPU's definition, as opposed to the triple.
      if (Name != "generic")
        for (int Feature : *Found)
          if (!is_contained(Variants[Index].TripleFeatures, Feature) && !is_contained(Own, Feature))
            Own.push_back(Feature);
      break;
    }
    CPUs.push_back({Name, Own});
  }
};
