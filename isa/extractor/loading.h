// Makes target machines, and loads functions for them as llc does. Nothing is ever freed.
#pragma once

#include "isolation.h"
#include "versions.h"

#include "llvm/CodeGen/MIRParser/MIRParser.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

inline const Target *findTarget(const std::string &Name) {
  std::string Error;
  return withTriple(Name, WAY(TargetRegistry::lookupTarget(It, Error)));
}

struct Setting {
  std::string TripleName, CPU = "", Features = "";
  std::optional<Reloc::Model> Relocation = std::nullopt;
};

inline TargetMachine &createMachine(const Setting &S) {
  const Target &T = *findTarget(S.TripleName);
  TargetMachine *TM =
      withTriple(S.TripleName, WAY(T.createTargetMachine(It, S.CPU, S.Features, TargetOptions(), S.Relocation)));
  if (!TM)
    fail("no code generator for " + S.TripleName);
  return *TM;
}

// A function with one empty block. The rest is text to put into it.
struct Draft {
  std::string Convention, Parameters, Attributes, Header, FrameInfo, Stack;

  std::string text() const {
    return "--- |\n  define " + Convention + " void @f(" + Parameters + ") " + Attributes + " { unreachable }\n...\n" +
           "---\nname: f\n" + Header + "\nframeInfo: { " + FrameInfo + " }\nstack: [ " + Stack + " ]\n" +
           "body: |\n  bb.0:\n...\n";
  }
};

// Ends the process if llc's parser refuses the function.
inline MachineFunction &loadFunction(TargetMachine &TM, const Draft &D = {}) {
  static auto *Context = new LLVMContext;
  auto *Parser = createMIRParser(MemoryBuffer::getMemBufferCopy(D.text()), *Context).release();
  std::string Layout = firstThatCompiles(TM, WAY(std::string(It.createDataLayout().getStringRepresentation())),
                                         WAY(It.getTargetTriple().computeDataLayout()));
  Module *M = Parser->parseIRModule([&](StringRef, StringRef) { return Layout; }).release();
  if (!M)
    fail("cannot load a module");
  withTriple(TM.getTargetTriple().str(), WAY(M->setTargetTriple(It)));
#if LLVM_VERSION_MAJOR >= 20
  auto *Info = new MachineModuleInfo(&TM);
#else
  auto *Info = new MachineModuleInfo(static_cast<LLVMTargetMachine *>(&TM));
#endif
  if (Parser->parseMachineFunctions(*M, *Info))
    fail("cannot load an empty function for " + TM.getTargetTriple().str());
  return *Info->getMachineFunction(*M->getFunction("f"));
}

inline MachineFunction &loadFunction(const Setting &S, const Draft &D = {}) {
  return loadFunction(createMachine(S), D);
}

inline bool loads(TargetMachine &TM, const Draft &D) {
  return isolated([&] { return loadFunction(TM, D), Rows(); }).has_value();
}

// Features are numbered by their place in LLVM's sorted list.
inline Row featureList(const MCSubtargetInfo &STI, const FeatureBitset &Bits) {
  Row Result;
  auto All = STI.getAllProcessorFeatures();
  for (size_t I = 0; I < All.size(); ++I)
    if (Bits[All[I].Value])
      Result.push_back(I);
  return Result;
}
