// Asks LLVM about one subtarget: a triple, a CPU and a feature string.
#pragma once

#include "llvm/CodeGen/MIRParser/MIRParser.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/RegisterBank.h"
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

using namespace llvm;

// Declares a function weak, by mangled name. Those that this LLVM lacks or hides are null.
#define PRIVATE_SYMBOL(Name) __asm__(Name) __attribute__((weak))

using Row = std::vector<int>;
using Rows = std::vector<Row>;

[[noreturn]] inline void fail(const Twine &Message) {
  errs() << Message << "\n";
  _exit(1);
}

// Many LLVM calls took a triple as a string at first and as a `Triple` later. This is either.
struct AnyTriple {
  std::string Text;
#if LLVM_VERSION_MAJOR >= 21
  Triple forMachine() const { return Triple(Text); }
#else
  std::string forMachine() const { return Text; }
#endif
#if LLVM_VERSION_MAJOR >= 22
  Triple forMC() const { return Triple(Text); }
#else
  std::string forMC() const { return Text; }
#endif
};

inline const Target *findTarget(const std::string &Name) {
  std::string Error;
  return TargetRegistry::lookupTarget(AnyTriple{Name}.forMC(), Error);
}

struct Setting {
  std::string TripleName, CPU = "", Features = "";
  // Whether the function needs every register that a frame can claim.
  bool BigFrame = false;
};

constexpr const char *PlainFunction = "---\nname: f\nbody: |\n  bb.0:\n...\n";
constexpr const char *BigFrameFunction = R"(--- |
  define void @f() "frame-pointer"="all" "stackrealign" speculative_load_hardening { unreachable }
...
---
name: f
frameInfo: { maxAlignment: 256, hasCalls: true, adjustsStack: true, hasOpaqueSPAdjustment: true }
stack:
  - { id: 0, size: 65536, alignment: 256 }
  - { id: 1, type: variable-sized, alignment: 1 }
body: |
  bb.0:
...
)";

// An empty function, loaded as llc loads it, so that its reserved registers are frozen. It is never freed.
inline MachineFunction &loadFunction(const Setting &S) {
  TargetMachine *TM = findTarget(S.TripleName)
                          ->createTargetMachine(AnyTriple{S.TripleName}.forMachine(), S.CPU, S.Features,
                                                TargetOptions(), std::nullopt);
  if (!TM)
    fail("no code generator for " + S.TripleName);
  auto *Context = new LLVMContext;
  auto *Parser =
      createMIRParser(MemoryBuffer::getMemBuffer(S.BigFrame ? BigFrameFunction : PlainFunction), *Context).release();
  std::string Layout = TM->createDataLayout().getStringRepresentation();
  Module *M = Parser->parseIRModule([&](StringRef, StringRef) { return Layout; }).release();
  M->setTargetTriple(AnyTriple{S.TripleName}.forMachine());
#if LLVM_VERSION_MAJOR >= 20
  auto *Info = new MachineModuleInfo(TM);
#else
  auto *Info = new MachineModuleInfo(static_cast<LLVMTargetMachine *>(TM));
#endif
  if (Parser->parseMachineFunctions(*M, *Info))
    fail("cannot load an empty function for " + S.TripleName);
  return *Info->getMachineFunction(*M->getFunction("f"));
}

// Runs `Work` in a child process, because LLVM exits or crashes on settings that it dislikes.
inline std::optional<Rows> isolated(function_ref<Rows()> Work) {
  int Pipe[2];
  pid_t Child = pipe(Pipe) == 0 ? fork() : -1;
  if (Child < 0)
    fail("cannot start a child process");
  if (Child == 0) {
    rlimit NoCore{0, 0};
    setrlimit(RLIMIT_CORE, &NoCore);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    FILE *Out = fdopen(Pipe[1], "w");
    for (const Row &R : Work()) {
      size_t Size = R.size();
      fwrite(&Size, sizeof Size, 1, Out);
      fwrite(R.data(), sizeof(int), Size, Out);
    }
    _exit(fclose(Out) != 0);
  }
  close(Pipe[1]);
  FILE *In = fdopen(Pipe[0], "r");
  Rows Result;
  for (size_t Size; fread(&Size, sizeof Size, 1, In) == 1;)
    if (fread(Result.emplace_back(Size).data(), sizeof(int), Size, In) != Size)
      break;
  fclose(In);
  int Status = 1;
  waitpid(Child, &Status, 0);
  return Status == 0 ? std::optional(std::move(Result)) : std::nullopt;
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

inline int classId(const TargetRegisterClass *Class) { return Class ? int(Class->getID()) : -1; }

// The rows of a probe. Those before `ModeRows` make up its mode.
enum ProbeRow {
  SlotClasses, // of every operand of every opcode, in order
  ClassBits,
  LegalSuperclasses,
  BankBits,
  ModeRows,
  Features = ModeRows,
  Reserved,
  WithDwarfNumber,
  ClassTypes, // class, element bits (0 for any type), lanes, scalable
  Layout,
  Pointers, // address space, bits, index bits
  ProbeRows
};

inline void probeTypes(const TargetRegisterInfo &TRI, const TargetRegisterClass &Class, Row &Out) {
  for (auto I = TRI.legalclasstypes_begin(Class); *I != MVT::Other; ++I) {
    MVT Type(*I);
    int Id = Class.getID();
    if (Type == MVT::Untyped) {
      Out.insert(Out.end(), {Id, 0, 0, 0});
    } else if (Type.isVector()) {
      int Lanes = Type.getVectorMinNumElements(), Scalable = Type.isScalableVector();
      Out.insert(Out.end(), {Id, int(Type.getScalarSizeInBits()), Lanes > 1 || Scalable ? Lanes : 0, Scalable});
    } else if (TypeSize Size = Type.getSizeInBits(); Size.isNonZero()) {
      Out.insert(Out.end(), {Id, int(Size.getKnownMinValue()), 0, Size.isScalable()});
    }
  }
}

// Until LLVM 22 some standard opcodes take "the pointer class", and a target that has none crashes when asked.
inline bool hasPointerClass([[maybe_unused]] const MachineFunction &MF) {
#if LLVM_VERSION_MAJOR >= 22
  return true;
#else
  auto Answer = isolated([&] { return Rows{{classId(MF.getSubtarget().getRegisterInfo()->getPointerRegClass(MF))}}; });
  return Answer && unsigned((*Answer)[0][0]) < MF.getSubtarget().getRegisterInfo()->getNumRegClasses();
#endif
}

inline const TargetRegisterClass *slotClass(const MachineFunction &MF, const MCInstrDesc &Desc, unsigned Index,
                                            [[maybe_unused]] bool HasPointerClass = true) {
  const TargetSubtargetInfo &STI = MF.getSubtarget();
#if LLVM_VERSION_MAJOR >= 22
  return STI.getInstrInfo()->getRegClass(Desc, Index);
#else
  if (Desc.operands()[Index].isLookupPtrRegClass() && !HasPointerClass)
    return nullptr;
  return STI.getInstrInfo()->getRegClass(Desc, Index, STI.getRegisterInfo(), MF);
#endif
}

inline Rows probe(const MachineFunction &MF, bool HasPointerClass) {
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  Rows Out(ProbeRows);

  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = TII.get(Opcode);
    for (unsigned I = 0; I < Desc.getNumOperands(); ++I)
      Out[SlotClasses].push_back(classId(slotClass(MF, Desc, I, HasPointerClass)));
  }
  for (const TargetRegisterClass *Class : TRI.regclasses()) {
    const TargetRegisterClass *Super = TRI.getLargestLegalSuperClass(Class, MF);
    Out[ClassBits].push_back(TRI.getRegSizeInBits(*Class).getKnownMinValue());
    Out[LegalSuperclasses].push_back(classId(Super ? Super : Class));
    probeTypes(TRI, *Class, Out[ClassTypes]);
  }
  if (const RegisterBankInfo *Banks = STI.getRegBankInfo())
    for (unsigned I = 0; I < Banks->getNumRegBanks(); ++I)
      Out[BankBits].push_back(Banks->getMaximumSize(I));

  Out[Features] = featureList(STI, STI.getFeatureBits());
  BitVector ReservedSet = TRI.getReservedRegs(MF);
  for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg) {
    if (ReservedSet[Reg])
      Out[Reserved].push_back(Reg);
    if (TRI.getDwarfRegNum(Reg, true) >= 0)
      Out[WithDwarfNumber].push_back(Reg);
  }

  const DataLayout &DL = MF.getDataLayout();
  Out[Layout].assign(DL.getStringRepresentation().begin(), DL.getStringRepresentation().end());
  for (int Space = 0; Space < 1024; ++Space) {
    unsigned Bits = DL.getPointerSizeInBits(Space), IndexBits = DL.getIndexSizeInBits(Space);
    if (Space == 0 || Bits != DL.getPointerSizeInBits(0) || IndexBits != DL.getIndexSizeInBits(0))
      Out[Pointers].insert(Out[Pointers].end(), {Space, int(Bits), int(IndexBits)});
  }
  return Out;
}
