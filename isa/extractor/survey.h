// Probes a target's triples, CPUs and features, and gathers what differs between them.
#pragma once

#include "probe.h"

#include "llvm/TargetParser/AArch64TargetParser.h"

#include <algorithm>
#include <array>

// What is worth probing on a target. This steers the questions; every answer comes from LLVM.
struct Plan {
  // The first is the default.
  std::vector<std::string> Triples;
  // Features that are suspected of changing operand classes. Every combination is tried.
  std::vector<std::string> Suspects;
  // Names that llc accepts for a CPU, though its table may not list them.
  SmallVector<StringRef> CPUAliases;
};

inline Plan planFor(StringRef Name) {
  Plan P;
  auto add = [&](const std::vector<std::string> &Archs, const std::vector<std::string> &Systems) {
    for (const std::string &Arch : Archs)
      for (const std::string &System : Systems)
        if (!is_contained(P.Triples, Arch + "-" + System))
          P.Triples.push_back(Arch + "-" + System);
  };
  const std::string Bare = "unknown-unknown", Linux = "unknown-linux-gnu", Windows = "pc-windows-msvc";

  if (Name == "AMDGPU") {
    add({"amdgcn"}, {"amd-amdhsa", Bare, "amd-amdpal", "mesa-mesa3d"});
    P.Suspects = {"wavefrontsize32", "vgpr-align2", "gfx90a-insts", "gfx1250-insts", "mai-insts"};
    return P; // r600 shares the library, but none of the tables.
  }
  if (Name == "X86") {
    add({"x86_64", "i386"}, {Linux, Bare, "apple-macosx", Windows, "unknown-uefi"});
    add({"x86_64"}, {"unknown-linux-gnux32"});
    P.Suspects = {"egpr", "avx512f", "avx512vl"};
  } else if (Name == "AArch64") {
    add({"aarch64"}, {Linux, Bare, "apple-ios", Windows, "unknown-fuchsia", "unknown-linux-android",
                      "unknown-linux-gnu_ilp32"});
    add({"arm64e", "aarch64_32"}, {"apple-ios"});
    add({"arm64ec"}, {Windows});
    AArch64::fillValidCPUArchList(P.CPUAliases);
    P.CPUAliases.push_back("apple-latest");
  } else if (Name == "RISCV") {
    add({"riscv64", "riscv32"}, {Bare, Linux});
  } else if (Name == "ARM") {
    for (std::string Version : {"v7a",   "",      "v4",    "v4t",   "v5t",   "v5te",  "v5tej",    "v6",       "v6k",
                                "v6kz",  "v6t2",  "v6m",   "v7ve",  "v7r",   "v7m",   "v7em",     "v7s",      "v7k",
                                "v8a",   "v8.1a", "v8.2a", "v8.3a", "v8.4a", "v8.5a", "v8.6a",    "v8.7a",    "v8.8a",
                                "v8.9a", "v9a",   "v9.1a", "v9.2a", "v9.3a", "v9.4a", "v9.5a",    "v9.6a",    "v8r",
                                "v8m.base", "v8m.main", "v8.1m.main"}) {
      add({"arm" + Version, "thumb" + Version}, {Bare, "apple-ios"});
      add({"armeb" + Version, "thumbeb" + Version}, {Bare});
    }
    add({"thumbv7a"}, {Windows});
    P.Suspects = {"thumb-mode", "thumb2", "neon", "mve"};
  } else if (Name == "PowerPC") {
    add({"powerpc64le", "powerpc64", "powerpc"}, {Linux});
    add({"powerpc64", "powerpc"}, {"ibm-aix"});
    P.Suspects = {"vsx", "power8-vector", "power9-vector"};
  } else if (Name == "Mips") {
    add({"mips", "mipsel", "mipsisa32r6", "mipsisa32r6el", "mipsisa64r6", "mipsisa64r6el"}, {Bare});
    add({"mips64", "mips64el"}, {Bare, "unknown-linux-gnuabin32"});
    P.Suspects = {"micromips", "mips16"};
  } else if (Name == "SystemZ") {
    add({"s390x"}, {Linux, "ibm-zos"});
  }
  for (int Arch = Triple::UnknownArch + 1; Arch <= Triple::LastArchType; ++Arch)
    if (std::string ArchName = Triple::getArchTypeName(Triple::ArchType(Arch)).str(); findTarget(ArchName))
      add({ArchName}, {Bare});
  return P;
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
        if (Name == STI.getAllProcessorFeatures()[I].Key)
          Suspects.push_back(I);
    for (const std::string &TripleName : P.Triples)
      addVariant(TripleName);
    if (Variants.empty())
      fail("LLVM crashed on every triple of this target");
    for (const SubtargetSubTypeKV &CPU : STI.getAllProcessorDescriptions())
      addCPU(CPU.Key, featureList(STI, CPU.Implies.getAsBitset() | CPU.TuneImplies.getAsBitset()));
    for (StringRef Alias : P.CPUAliases)
      if (none_of(CPUs, [&](const Processor &CPU) { return CPU.Name == Alias; }))
        addCPU(Alias.str(), {});
  }

private:
  const MCSubtargetInfo &STI;
  bool HasPointerClass;
  // The first variant of each default mode.
  Row Representatives;

  // Returns the probe and its mode, or nothing if LLVM refuses the setting.
  std::optional<std::pair<Rows, int>> run(const Setting &S) {
    std::optional<Rows> R = isolated([&] { return probe(loadFunction(S), HasPointerClass); });
    if (!R)
      return std::nullopt;
    EverReserved.insert((*R)[Reserved].begin(), (*R)[Reserved].end());
    HasDwarfNumber.insert((*R)[WithDwarfNumber].begin(), (*R)[WithDwarfNumber].end());
    const Row &T = (*R)[ClassTypes];
    for (size_t I = 0; I < T.size(); I += 4)
      Types.insert({T[I], T[I + 1], T[I + 2], T[I + 3]});

    // Some CPUs have no register banks; the first probe says which banks there are.
    if (!Modes.empty() && (*R)[BankBits].size() != Modes[0][BankBits].size())
      (*R)[BankBits] = Modes[0][BankBits];
    Rows Mode(R->begin(), R->begin() + ModeRows);
    size_t Index = find(Modes, Mode) - Modes.begin();
    if (Index == Modes.size())
      Modes.push_back(std::move(Mode));
    return std::pair(std::move(*R), int(Index));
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
      R = isolated(
          [&] { return list(*findTarget(TripleName)->createMCSubtargetInfo(AnyTriple{TripleName}.forMC(), CPU, "")); });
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
                         STI.getAllProcessorFeatures()[Suspects[I]].Key;
      sample(Index, "", FeatureString);
    }
  }

  void findReservedRegisters(const std::string &TripleName) {
    std::string Reserving;
    for (const SubtargetFeatureKV &Feature : STI.getAllProcessorFeatures())
      if (StringRef(Feature.Key).starts_with("reserve"))
        Reserving += (Reserving.empty() ? "+" : ",+") + std::string(Feature.Key);
    run({TripleName, "", "", true});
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
