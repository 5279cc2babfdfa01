// Finds out which AMDGPU CPUs have which opcodes.
//
// The libraries keep no list of an opcode's required features, but three of their parts act on them:
//   - the code generator maps a pseudo opcode to its generation's encoding, if there is one;
//   - the assembler refuses a mnemonic that the CPU lacks;
//   - the disassembler decodes an encoding only for the CPUs that have it, which tells variants apart.
// Wherever these leave a doubt, the answer is "unknown".

#include "../probe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/SourceMgr.h"

extern "C" void LLVMInitializeAMDGPUAsmParser(), LLVMInitializeAMDGPUDisassembler();
int realOpcode(const TargetInstrInfo *, int) PRIVATE_SYMBOL("_ZNK4llvm11SIInstrInfo16pseudoToMCOpcodeEi");

namespace amdgpu_availability {

// What one machine made of one opcode.
enum Trial {
  NotTried,   // a pseudo that is expanded later, or nothing to tell from
  Refused,    // by the code generator or the assembler
  Accepted,   // by both, on a CPU that has no disassembler
  NotDecoded, // the bytes mean nothing here
  Akin,       // the bytes came back as another opcode with the same mnemonic
  Decoded
};

// Lives in a child process, so nothing is freed.
class Bench {
  const MachineFunction &MF;
  const TargetMachine &TM = MF.getTarget();
  const Target &T = TM.getTarget();
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  Handle<const MCAsmInfo> AsmInfo{TM.getMCAsmInfo()};
  MCInstPrinter &Printer = *T.createMCInstPrinter(TM.getTargetTriple(), 0, AsmInfo, TII, TRI);
  std::map<const TargetRegisterClass *, unsigned> PlainRegisters;

public:
  explicit Bench(const MachineFunction &MF) : MF(MF) {}

  Row tryAll() {
    std::set<StringRef> Lacking = refusedMnemonics();
    MCCodeEmitter &Encoder = *T.createMCCodeEmitter(TII, newContext());
    // Asking for a disassembler ends the process on the oldest CPUs.
    auto create = [&] { return T.createMCDisassembler(STI, newContext()); };
    MCDisassembler *Decoder = isolated([&] { return create(), Rows(); }) ? create() : nullptr;

    Row Trials;
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
      int Real = realOpcode(&TII, Opcode);
      if (Real >= 0 && !isEncodable(Real))
        Trials.push_back(NotTried);
      else if (Real < 0 || Lacking.count(mnemonic(Real)))
        Trials.push_back(Refused);
      else if (Decoder)
        Trials.push_back(roundTrip(Real, Encoder, *Decoder));
      else
        Trials.push_back(unsigned(Real) != Opcode ? Accepted : imageGeneration(Real).empty() ? NotTried : Refused);
    }
    return Trials;
  }

private:
  MCContext &newContext(SourceMgr *Sources = nullptr) {
    auto *Context = new MCContext(TM.getTargetTriple(), AsmInfo, Handle<const MCRegisterInfo>(TRI),
                                  Handle<const MCSubtargetInfo>(STI), Sources);
    Context->setObjectFileInfo(T.createMCObjectFileInfo(*Context, false));
    return *Context;
  }

  bool isEncodable(unsigned Opcode) {
    return Opcode > TargetOpcode::GENERIC_OP_END && !TII.get(Opcode).isPseudo() && !mnemonic(Opcode).empty();
  }

  StringRef mnemonic(unsigned Opcode) {
    MCInst Inst;
    Inst.setOpcode(Opcode);
    const char *Text = Printer.getMnemonic(Handle<const MCInst>(Inst)).first;
    return StringRef(Text).take_while([](char C) { return isAlnum(C) || C == '_'; });
  }

  // Image opcodes are not pseudos. From gfx10 on, each generation has its own, with their own bit layout.
  StringRef imageGeneration(unsigned Opcode) {
    StringRef Name = TII.getName(Opcode);
    return Name.starts_with("IMAGE_") ? Name.substr(Name.rfind("_gfx1"), strlen("_gfx10")) : "";
  }

  // Assembles each mnemonic alone. Those that the CPU has fail too, but for their missing operands.
  std::set<StringRef> refusedMnemonics() {
    std::set<StringRef> All, Lacking;
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode)
      if (isEncodable(Opcode))
        All.insert(mnemonic(Opcode));

    auto *Sources = new SourceMgr;
    Sources->AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(join(All, "\n") + "\n"), SMLoc());
    MCContext &Context = newContext(Sources);
    Context.setDiagnosticHandler([&](const SMDiagnostic &Error, auto &&...) {
      if (Error.getMessage().starts_with("instruction not supported on this GPU"))
        if (auto Found = All.find(Error.getLineContents()); Found != All.end())
          Lacking.insert(*Found);
    });
    MCStreamer *Streamer = T.createNullStreamer(Context);
    MCAsmParser *Parser = createMCAsmParser(*Sources, Context, *Streamer, AsmInfo);
    Parser->setTargetParser(*firstThatCompiles(T, WAY(It.createMCAsmParser(STI, *Parser, TII)),
                                               WAY(It.createMCAsmParser(STI, *Parser, TII, MCTargetOptions()))));
    Parser->Run(false, true);
    return Lacking;
  }

  // A member that every CPU has: the one that starts at v0, else s0, else a0.
  unsigned plainRegister(const TargetRegisterClass &Class) {
    auto [Entry, IsNew] = PlainRegisters.emplace(&Class, Class.getNumRegs() ? unsigned(Class.getRegister(0)) : 0);
    if (IsNew)
      for (StringRef Prefix : {"VGPR0", "SGPR0", "AGPR0"})
        for (unsigned Reg : Class)
          if (StringRef(TRI.getName(Reg)).starts_with(Prefix))
            return Entry->second = Reg;
    return Entry->second;
  }

  Trial roundTrip(unsigned Opcode, MCCodeEmitter &Encoder, MCDisassembler &Decoder) {
    const MCInstrDesc &Desc = TII.get(Opcode);
    MCInst Inst, Back;
    Inst.setOpcode(Opcode);
    for (unsigned I = 0; I < Desc.getNumOperands(); ++I) {
      const TargetRegisterClass *Class = slotClass(MF, Desc, I);
      Inst.addOperand(Class ? MCOperand::createReg(plainRegister(*Class)) : MCOperand::createImm(0));
    }
    SmallVector<char> Bytes;
    SmallVector<MCFixup> Fixups;
    Encoder.encodeInstruction(Inst, Bytes, Fixups, STI);
    Bytes.append(16, 0); // Room for a literal.
    uint64_t Size;
    if (!Decoder.getInstruction(Back, Size, arrayRefFromStringRef({Bytes.data(), Bytes.size()}), 0, nulls()))
      // LLVM 22 cannot decode the AGPR forms of some atomics that gfx942 has.
      return TII.getName(Opcode).contains("_agpr") && STI.checkFeatures("+gfx90a-insts") ? NotTried : NotDecoded;
    unsigned Other = Back.getOpcode();
    if (Other == Opcode)
      return Decoded;
    if (imageGeneration(Other) != imageGeneration(Opcode))
      return NotDecoded;
    // Another mnemonic may be a second name for the same instruction, as with v_mul_lo_i32 and v_mul_lo_u32.
    return mnemonic(Other) == mnemonic(Opcode) ? Akin : NotTried;
  }
};

struct Availability {
  struct Machine {
    int CPU, WaveSize;
  };
  enum Answer { Unknown = -1, No, Yes };

  // The two wave sizes of a CPU are neighbours.
  std::vector<Machine> Machines;
  // One `Answer` for each machine.
  Rows Answers;
  // For each opcode, its row of `Answers`, or -1.
  Row OfOpcode;

  Availability(const std::string &TripleName, const TargetSubtargetInfo &STI) {
    Rows Trials = tryMachines(TripleName, STI);
    std::map<Row, int> Known = {{Row(Machines.size(), Unknown), -1}};
    for (unsigned Opcode = 0; Opcode < STI.getInstrInfo()->getNumOpcodes(); ++Opcode) {
      Row Column;
      for (const Row &OfMachine : Trials)
        Column.push_back(OfMachine[Opcode]);
      auto [Entry, IsNew] = Known.emplace(judge(Column), Answers.size());
      if (IsNew)
        Answers.push_back(Entry->first);
      OfOpcode.push_back(Entry->second);
    }
  }

private:
  Rows tryMachines(const std::string &TripleName, const TargetSubtargetInfo &STI) {
    Rows Trials;
    std::map<std::pair<Row, int>, Row> Done; // Many CPUs differ only in name.
    for (auto [Index, CPU] : enumerate(STI.getAllProcessorDescriptions())) {
      if (keyOf(CPU).starts_with("generic"))
        continue; // These stand for no hardware.
      if (LLVM_VERSION_MAJOR < 22 && keyOf(CPU) == "gfx1250")
        continue; // Many of its opcodes had no encoding yet.
      for (int WaveSize : {32, 64}) {
        Row &Result = Done[{featureList(STI, CPU.Implies.getAsBitset()), WaveSize}];
        if (Result.empty()) {
          Setting S{TripleName, keyOf(CPU).str(), "+wavefrontsize" + std::to_string(WaveSize)};
          auto Tried = isolated([&] { return Rows{Bench(loadFunction(S)).tryAll()}; });
          Result = Tried ? (*Tried)[0] : Row(STI.getInstrInfo()->getNumOpcodes(), NotTried);
        }
        Machines.push_back({int(Index), WaveSize});
        Trials.push_back(Result);
      }
    }
    return Trials;
  }

  static Row judge(const Row &Trials) {
    // Failing to decode proves nothing unless our operands were good enough for some other machine.
    bool Decodable = is_contained(Trials, Decoded) || is_contained(Trials, Akin);
    Row Result;
    for (size_t I = 0; I < Trials.size(); ++I)
      switch (Trials[I]) {
      case NotTried:
        Result.push_back(Unknown);
        break;
      case Refused:
        Result.push_back(No);
        break;
      case NotDecoded:
        Result.push_back(Decodable ? No : Unknown);
        break;
      case Akin: // If the other wave size gives the opcode back, this was its twin for this size.
        Result.push_back(Trials[I ^ 1] == Decoded ? No : Yes);
        break;
      default:
        Result.push_back(Yes);
      }
    return Result;
  }
};

Probe Registered("amdgpu-availability", [](Subject &S, Output &J) {
  requirePrivate(realOpcode);
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeAMDGPUDisassembler();
  Availability Found(S.P.Triples[0], S.STI);
  J.objects("machines", Found.Machines, [&](const Availability::Machine &M) {
    J.attribute("cpu", M.CPU);
    J.attribute("wave_size", M.WaveSize);
  });
  J.attributeArray("availabilities", [&] {
    for (const Row &Answers : Found.Answers)
      J.array([&] {
        for (int Answer : Answers)
          J.value(Answer < 0 ? json::Value(nullptr) : json::Value(Answer > 0));
      });
  });
  J.list("opcode_availabilities", Found.OfOpcode);
});

} // namespace amdgpu_availability
