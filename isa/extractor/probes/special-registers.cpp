// The stack pointer of each triple, and the registers in which a landing pad receives its exception.

#include "../probe.h"

#include "llvm/CodeGen/TargetLowering.h"

namespace special_registers {

// No personality is named, which gives the answers for one that has landing pads.
Row ask(const MachineFunction &MF) {
  const TargetLowering &TLI = *MF.getSubtarget().getTargetLowering();
  ExceptionHandling Model = firstThatCompiles(MF.getTarget().getTargetTriple(), WAY(It.getDefaultExceptionHandling()),
                                              [](auto &&) { return ExceptionHandling::None; });
  Register Pointer = firstThatCompiles(TLI, WAY(It.getExceptionPointerRegister(Model, nullptr)),
                                       WAY(It.getExceptionPointerRegister(nullptr)));
  Register Selector = firstThatCompiles(TLI, WAY(It.getExceptionSelectorRegister(Model, nullptr)),
                                        WAY(It.getExceptionSelectorRegister(nullptr)));
  Row Result;
  for (Register Reg : {Register(TLI.getStackPointerRegisterToSaveRestore()), Pointer, Selector})
    Result.push_back(Reg.isPhysical() ? int(Reg.id()) : -1);
  return Result;
}

Probe Registered("special-registers", [](Subject &S, Output &J) {
  auto Answers = askEach(S.P.Triples.size(), [&](size_t I) { return Rows{ask(loadFunction({S.P.Triples[I]}))}; });
  J.attributeObject("special_registers", [&] {
    for (size_t I = 0; I < Answers.size(); ++I)
      if (Answers[I])
        J.attributeObject(S.P.Triples[I], [&] {
          J.optional("stack_pointer", (*Answers[I])[0][0]);
          J.optional("exception_pointer", (*Answers[I])[0][1]);
          J.optional("exception_selector", (*Answers[I])[0][2]);
        });
  });
});

} // namespace special_registers
