// The keys of the target's `machineFunctionInfo`, and what each takes.

#include "../probe.h"

#include "llvm/CodeGen/MIRYamlMapping.h"

namespace function_info {

// Has no keys, and notes those that it is asked for. What llc prints would lack those that have no value.
struct KeyLister : yaml::Input {
  std::vector<std::string> Keys;

  KeyLister() : yaml::Input("{}") {}

  // One of these two overrides, depending on the release.
  bool preflightKey(StringRef Key, bool, bool, bool &UseDefault, void *&) {
    Keys.push_back(Key.str());
    UseDefault = true;
    return false;
  }
  bool preflightKey(const char *Key, bool, bool, bool &UseDefault, void *&Saved) {
    return preflightKey(StringRef(Key), false, false, UseDefault, Saved);
  }
};

// What llc prints for an empty function.
std::string printed(Subject &S) {
  std::unique_ptr<yaml::MachineFunctionInfo> Info(S.TM.convertFuncInfoToYAML(S.MF));
  std::string Text;
  raw_string_ostream Stream(Text);
  yaml::Output Out(Stream);
  Out.setWriteDefaultValues(true);
  Out << Info;
  return Stream.str();
}

Draft giving(const std::string &Key, const std::string &Value) {
  Draft D;
  D.Header = "machineFunctionInfo: { " + Key + ": " + Value + " }";
  return D;
}

// The names are those of `InfoShape` in src/recorded/mod.rs.
const char *shape(Subject &S, const std::string &Key) {
  auto takes = [&](const std::string &Value) { return loads(S.TM, giving(Key, Value)); };
  if (takes("word"))
    return "Text";
  if (takes("7"))
    return takes("-1") ? "Signed" : "Unsigned";
  if (takes("true"))
    return "Bool";
  if (takes("'$" + StringRef(S.STI.getRegisterInfo()->getName(1)).lower() + "'"))
    return "Register";
  return takes("[]") && !takes("{}") ? "List" : "Any";
}

bool understandsBranches(Subject &S, const Draft &D) {
  auto ask = [&] {
    MachineBasicBlock *First = nullptr, *Second = nullptr;
    SmallVector<MachineOperand, 4> Condition;
    return Rows{{!S.TII.analyzeBranch(loadFunction(S.TM, D).front(), First, Second, Condition)}};
  };
  return isolated(ask) == Rows{{true}};
}

Probe Registered("function-info", [](Subject &S, Output &J) {
  KeyLister Lister;
  if (yaml::MachineFunctionInfo *Info = S.TM.createDefaultFuncInfoYAML())
    Info->mappingImpl(Lister);
  std::string Defaults = printed(S);

  J.objects("function_info", Lister.Keys, [&](const std::string &Key) {
    StringRef Shape = shape(S, Key), Default = StringRef(Defaults).split("\n" + Key + ":").second.split('\n').first;
    J.attribute("key", Key);
    J.attribute("shape", Shape);
    J.attribute("default", Default.trim());
    J.flag("stops_branch_analysis",
           Shape == "Bool" && understandsBranches(S, {}) && !understandsBranches(S, giving(Key, "true")));
  });
});

} // namespace function_info
