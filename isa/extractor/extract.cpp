// Runs one probe on one LLVM target.
//
//     extract TARGET PROBE
//
// It uses installed headers only. `targets.def`, written by the importer, lists each target with its library.

#include "probe.h"

#define TARGET(Name, Library)                                                                                          \
  extern "C" void LLVMInitialize##Library##TargetInfo(), LLVMInitialize##Library##Target(),                            \
      LLVMInitialize##Library##TargetMC();
#include "targets.def"
#undef TARGET

int main(int Count, char **Arguments) {
  if (Count != 3 || !Probe::all().count(Arguments[2]))
    fail("usage: extract TARGET PROBE");
  StringRef Wanted = Arguments[1];
#define TARGET(Name, Library)                                                                                          \
  if (Wanted == #Name)                                                                                                 \
    LLVMInitialize##Library##TargetInfo(), LLVMInitialize##Library##Target(), LLVMInitialize##Library##TargetMC();
#include "targets.def"

  Subject S{Wanted};
  Output J;
  J.object([&] { Probe::all()[Arguments[2]](S, J); });
}
