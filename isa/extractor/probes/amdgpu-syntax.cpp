// How each AMDGPU opcode is written in assembly.
//
// An instruction is printed once, and again with each operand changed. The word that changes belongs to that operand.
// The result is a mnemonic and a layout, whose words are:
//   $3        operand 3, by position;
//   offset=4  a modifier that sets operand 4;
//   offen     a word that is always there.

#include "../probe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"

int encodedOpcode(const TargetInstrInfo *, int) PRIVATE_SYMBOL("_ZNK4llvm11SIInstrInfo16pseudoToMCOpcodeEi");

namespace amdgpu_syntax {

using Words = std::vector<std::string>;

// Commas and spaces separate words, and so do the brackets around a list of addresses.
Words split(StringRef Text) {
  Words All(1);
  int Depth = 0;
  for (char C : Text) {
    if (Depth == 0 && (isSpace(C) || C == ',' || C == ']' || (C == '[' && All.back().empty()))) {
      if (!All.back().empty())
        All.emplace_back();
      continue;
    }
    if (C == '[' || C == '(')
      ++Depth;
    if (C == ']' || C == ')')
      --Depth;
    All.back() += C;
  }
  if (All.back().empty())
    All.pop_back();
  return All;
}

StringRef nameOf(StringRef Word) {
  return Word.take_while([](char C) { return isAlnum(C) || C == '_'; });
}

bool hasValue(StringRef Word) {
  return !nameOf(Word).empty() && Word.drop_front(nameOf(Word).size()).starts_with(":");
}

// Lives in a child process, so nothing is freed.
class Press {
  const MachineFunction &MF;
  const TargetMachine &TM = MF.getTarget();
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  Handle<const MCAsmInfo> AsmInfo{TM.getMCAsmInfo()};
  MCInstPrinter &Printer = *TM.getTarget().createMCInstPrinter(TM.getTargetTriple(), 0, AsmInfo, TII, TRI);

public:
  explicit Press(const MachineFunction &MF) : MF(MF) {}

  // The mnemonic, then the layout. It is empty if nothing is printed.
  std::string form(unsigned Opcode) {
    const MCInstrDesc &Desc = TII.get(Opcode);
    MCInst Plain;
    Plain.setOpcode(Opcode);
    for (unsigned I = 0; I < Desc.getNumOperands(); ++I) {
      const TargetRegisterClass *Class = slotClass(MF, Desc, I);
      Plain.addOperand(Class ? MCOperand::createReg(Class->getRegister(0)) : MCOperand::createImm(0));
    }
    // The last operand of an export says which of its sources are printed.
    bool IsExport = TII.getName(Opcode).starts_with("EXP");
    if (IsExport)
      Plain.getOperand(Plain.size() - 1).setImm(15);

    Words Usual = print(Plain), Layout = Usual, Modifiers;
    if (Usual.empty() || !isLower(Usual[0][0]))
      return "";
    // The operand of a wait is printed as several words.
    if (StringRef(Usual[0]).starts_with("s_") && Plain.size() == 1 && Plain.getOperand(0).isImm())
      return Usual[0] + " $0";
    // A source's modifiers change its word too, so the registers claim theirs first.
    for (bool Registers : {true, false})
      for (unsigned I = 0; I < Plain.size(); ++I) {
        if (Plain.getOperand(I).isReg() != Registers)
          continue;
        Words Changed = print(withOther(Plain, I));
        size_t At = std::mismatch(Usual.begin(), Usual.end(), Changed.begin(), Changed.end()).first - Usual.begin();
        if (At == 0 || At >= Changed.size())
          continue;
        if (Changed.size() == Usual.size() && !hasValue(Usual[At])) {
          if (Layout[At][0] != '$')
            Layout[At] = "$" + std::to_string(I);
        } else if (!Registers && !nameOf(Changed[At]).empty() && !is_contained(Usual, Changed[At])) {
          Modifiers.push_back(nameOf(Changed[At]).str() + "=" + std::to_string(I));
        }
      }
    erase_if(Layout, hasValue);
    std::replace(Layout.begin(), Layout.end(), std::string("vcc_lo"), std::string("vcc"));
    append_range(Layout, Modifiers);
    return join(Layout, " ");
  }

private:
  MCInst withOther(MCInst Inst, unsigned Index) {
    MCOperand &Operand = Inst.getOperand(Index);
    if (Operand.isImm())
      Operand.setImm(Operand.getImm() ^ 1);
    else if (auto *Class = slotClass(MF, TII.get(Inst.getOpcode()), Index); Class->getNumRegs() > 2)
      Operand.setReg(Class->getRegister(2));
    return Inst;
  }

  Words print(const MCInst &Inst) {
    std::string Text;
    raw_string_ostream Out(Text);
    Printer.printInst(&Inst, 0, "", STI, Out);
    // The printer's remarks on our operands are comments.
    for (size_t Start; (Start = Text.find("/*")) != std::string::npos;)
      Text.erase(Start, std::min(Text.find("*/", Start), Text.size()) + 2 - Start);
    return split(Text);
  }
};

// Each opcode that has an encoding on this subtarget, with that encoding.
Rows encodings(const TargetInstrInfo &TII) {
  Rows Pairs;
  for (unsigned Opcode = TargetOpcode::GENERIC_OP_END + 1; Opcode < TII.getNumOpcodes(); ++Opcode) {
    StringRef Name = TII.getName(Opcode);
    // Images and dual issue have no pseudo opcodes.
    if (!TII.get(Opcode).isPseudo() && !Name.starts_with("IMAGE_") && !Name.starts_with("V_DUAL_"))
      continue;
    if (int Encoded = encodedOpcode(&TII, Opcode); Encoded >= 0 && !TII.get(Encoded).isPseudo())
      Pairs.push_back({int(Opcode), Encoded});
  }
  return Pairs;
}

Probe Registered("amdgpu-syntax", [](Subject &S, Output &J) {
  requirePrivate(encodedOpcode);
  std::set<Row> Done;
  std::set<std::pair<int, std::string>> Forms;
  // One of each family of encodings, newest first, as an old GPU cannot print all that a new one has.
  for (std::string CPU : {"gfx1310", "gfx1251", "gfx1250", "gfx1200", "gfx1170", "gfx1150", "gfx1100", "gfx1030",
                          "gfx1010", "gfx950", "gfx942", "gfx90a", "gfx908", "gfx900", "gfx810", "gfx803", "gfx700",
                          "gfx600"}) {
    if (!S.STI.isCPUStringValid(CPU))
      continue;
    MachineFunction &MF = loadFunction({S.P.Triples[0], CPU});
    Rows Fresh;
    for (const Row &Pair : encodings(*MF.getSubtarget().getInstrInfo()))
      if (Done.insert(Pair).second)
        Fresh.push_back(Pair);
    Press Printer(MF);
    auto Answers = askEach(Fresh.size(), [&](size_t I) {
      std::string Form = Printer.form(Fresh[I][1]);
      return Rows{Row(Form.begin(), Form.end())};
    });
    for (size_t I = 0; I < Fresh.size(); ++I)
      if (Answers[I] && !(*Answers[I])[0].empty())
        Forms.emplace(Fresh[I][0], std::string((*Answers[I])[0].begin(), (*Answers[I])[0].end()));
  }
  J.attributeArray("assembly_forms", [&] {
    for (auto &[Opcode, Form] : Forms)
      J.value(json::Array{Opcode, Form});
  });
});

} // namespace amdgpu_syntax
