// Which triples and features of a target are tried.
#pragma once

#include "loading.h"

// This steers the questions; every answer comes from LLVM.
struct Plan {
  // The first is the default.
  std::vector<std::string> Triples;
  // Features that are suspected of changing operand classes. Every combination is tried.
  std::vector<std::string> Suspects;
};

// For the target that is initialised. It is known by the triples that it takes, as a fork may have renamed it.
inline Plan makePlan(StringRef Name) {
  Plan P;
  auto add = [&](const std::vector<std::string> &Archs, const std::vector<std::string> &Systems) {
    for (const std::string &Arch : Archs)
      for (const std::string &System : Systems)
        if (findTarget(Arch) && !is_contained(P.Triples, Arch + "-" + System))
          P.Triples.push_back(Arch + "-" + System);
  };
  const std::string Bare = "unknown-unknown", Linux = "unknown-linux-gnu", Windows = "pc-windows-msvc";

  // These two share a library, but none of their tables.
  if (Name == "R600") {
    add({"r600"}, {Bare});
    return P;
  }
  if (findTarget("amdgcn")) {
    add({"amdgcn"}, {"amd-amdhsa", Bare, "amd-amdpal", "mesa-mesa3d"});
    P.Suspects = {"wavefrontsize32", "vgpr-align2", "gfx90a-insts", "gfx1250-insts", "mai-insts"};
    return P;
  }
  if (findTarget("x86_64")) {
    add({"x86_64", "i386"}, {Linux, Bare, "apple-macosx", Windows, "unknown-uefi"});
    add({"x86_64"}, {"unknown-linux-gnux32"});
    P.Suspects = {"egpr", "avx512f", "avx512vl"};
  } else if (findTarget("aarch64")) {
    add({"aarch64"}, {Linux, Bare, "apple-ios", Windows, "unknown-fuchsia", "unknown-linux-android",
                      "unknown-linux-gnu_ilp32"});
    add({"arm64e", "aarch64_32"}, {"apple-ios"});
    add({"arm64ec"}, {Windows});
  } else if (findTarget("riscv64")) {
    add({"riscv64", "riscv32"}, {Bare, Linux});
  } else if (findTarget("arm")) {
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
  } else if (findTarget("powerpc64")) {
    add({"powerpc64le", "powerpc64", "powerpc"}, {Linux});
    add({"powerpc64", "powerpc"}, {"ibm-aix"});
    P.Suspects = {"vsx", "power8-vector", "power9-vector", "paired-vector-memops", "mma"};
  } else if (findTarget("mips")) {
    add({"mips", "mipsel", "mipsisa32r6", "mipsisa32r6el", "mipsisa64r6", "mipsisa64r6el"}, {Bare});
    add({"mips64", "mips64el"}, {Bare, "unknown-linux-gnuabin32"});
    P.Suspects = {"micromips", "mips16"};
  } else if (findTarget("s390x")) {
    add({"s390x"}, {Linux, "ibm-zos"});
  }
  add({"loongarch64", "nvptx64", "spirv64"}, {Bare});
  for (int Arch = Triple::UnknownArch + 1; Arch <= Triple::LastArchType; ++Arch)
    add({Triple::getArchTypeName(Triple::ArchType(Arch)).str()}, {Bare});
  if (P.Triples.empty())
    fail("no triple selects the target " + Name);
  return P;
}
