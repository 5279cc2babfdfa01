// Every call whose shape differs between the LLVMs that we know. The compiler picks the shape that fits, because a
// version number says little about the main branch or a fork.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

#include <string>
#include <type_traits>

using namespace llvm;

// One way to say something about `It`, for `firstThatCompiles`.
#define WAY(...) [&](auto &&It) -> decltype(__VA_ARGS__) { return __VA_ARGS__; }

template <typename Subject, typename First, typename... Others>
decltype(auto) firstThatCompiles(Subject &&It, First Way, Others... OtherWays) {
  if constexpr (std::is_invocable_v<First, Subject &>)
    return Way(It);
  else
    return firstThatCompiles(It, OtherWays...);
}

// Passes for a pointer or for a reference.
template <typename T> struct Handle {
  T *Pointer;
  Handle(T *Pointer) : Pointer(Pointer) {}
  Handle(T &Object) : Pointer(&Object) {}
  operator T *() const { return Pointer; }
  operator T &() const { return *Pointer; }
};

// Calls `Use` with the triple as a `Triple` if it takes one, else as text.
template <typename Call> decltype(auto) withTriple(const std::string &Name, Call Use) {
  if constexpr (std::is_invocable_v<Call, Triple>)
    return Use(Triple(Name));
  else
    return Use(Name);
}

// The name of a CPU or a feature.
template <typename Entry> StringRef keyOf(const Entry &E) { return firstThatCompiles(E, WAY(It.key()), WAY(It.Key)); }

inline std::vector<const TargetRegisterClass *> classesOf(const TargetRegisterInfo &TRI) {
  std::vector<const TargetRegisterClass *> Classes;
  for (unsigned Id = 0; Id < TRI.getNumRegClasses(); ++Id)
    Classes.push_back(TRI.getRegClass(Id));
  return Classes;
}

// Whether the operand's class number is only a key, which the subtarget turns into a class.
inline bool isLookedUp(const MCOperandInfo &Info) {
  return firstThatCompiles(Info, WAY(It.isLookupRegClassByHwMode()), WAY(It.isLookupPtrRegClass()));
}

// Whether the operand takes "the pointer class", as some did until LLVM 22.
inline bool takesPointerClass(const MCOperandInfo &Info) {
  return firstThatCompiles(Info, WAY(It.isLookupRegClassByHwMode() && false), WAY(It.isLookupPtrRegClass()));
}

inline const TargetRegisterClass *slotClass(const MachineFunction &MF, const MCInstrDesc &Desc, unsigned Index) {
  return firstThatCompiles(*MF.getSubtarget().getInstrInfo(), WAY(It.getRegClass(Desc, Index)),
                           WAY(It.getRegClass(Desc, Index, MF.getSubtarget().getRegisterInfo(), MF)));
}
