// A probe asks LLVM one kind of question, and prints the answers as a JSON object.
//
// Each file in probes/ holds one, and is built and run so that a failure costs only its own facts. They are listed
// in src/import/probes.rs, and print parts of the `Supplement` of src/supplement.rs.
#pragma once

#include "loading.h"
#include "plan.h"

#include "llvm/Support/JSON.h"

#include <map>
#include <set>

// Declares a function weak, by mangled name. Those that this LLVM lacks or hides are null.
#define PRIVATE_SYMBOL(Name) __asm__(Name) __attribute__((weak))

inline void requirePrivate(bool IsLinked) {
  if (!IsLinked)
    fail("a function that it calls is hidden by LLVM's shared library, or was renamed");
}

// What a probe is asked about.
struct Subject {
  StringRef Name;
  Plan P = makePlan(Name);
  // These are for the default triple.
  TargetMachine &TM = createMachine({P.Triples[0]});
  MachineFunction &MF = loadFunction(TM);
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  const TargetInstrInfo &TII = *STI.getInstrInfo();
};

struct Output : json::OStream {
  Output() : json::OStream(outs()) {}

  template <typename Range> void list(StringRef Key, const Range &Values) {
    attributeArray(Key, [&] {
      for (auto Value : Values)
        value(Value);
    });
  }

  template <typename Range, typename Fields> void objects(StringRef Key, Range &&Items, Fields WriteFields) {
    attributeArray(Key, [&] {
      for (auto &&Item : Items)
        object([&] { WriteFields(Item); });
    });
  }

  void flag(StringRef Key, bool Value) {
    if (Value)
      attribute(Key, true);
  }

  void optional(StringRef Key, int Value) {
    if (Value >= 0)
      attribute(Key, Value);
  }
};

// Numbers that only some opcodes have, by name.
struct OpcodeFacts : std::map<unsigned, std::map<std::string, int64_t>> {
  void write(Output &J) const {
    J.attributeArray("opcode_facts", [&] {
      for (auto &[Opcode, Facts] : *this)
        for (auto &[Name, Value] : Facts)
          J.value(json::Array{Opcode, Name, Value});
    });
  }
};

// A static one makes a probe known to `main`.
struct Probe {
  using Run = void (*)(Subject &, Output &);

  Probe(StringRef Name, Run Body) { all()[Name] = Body; }

  static std::map<StringRef, Run> &all() {
    static std::map<StringRef, Run> Known;
    return Known;
  }
};

// The position of `Item` in `Known`, to which it is added if it is new.
template <typename T> int intern(std::vector<T> &Known, const T &Item) {
  size_t Index = find(Known, Item) - Known.begin();
  if (Index == Known.size())
    Known.push_back(Item);
  return Index;
}
