// The names of AMDGPU's operands.

#include "../probe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

int16_t operandIndexByNumber(uint16_t, uint16_t) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU18getNamedOperandIdxEtt");
int16_t operandIndexByEnum(uint16_t, unsigned) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU18getNamedOperandIdxEtNS0_6OpNameE");
int16_t operandIndexOfWideOpcode(unsigned, unsigned)
    PRIVATE_SYMBOL("_ZN4llvm6AMDGPU18getNamedOperandIdxEjNS0_6OpNameE");

namespace amdgpu_operand_names {

// LLVM numbers operand names differently in each release and does not keep their spelling. An anchor says that
// a known opcode has a name at a known position, which reveals the name's number.
class OperandNames {
  std::map<unsigned, std::string> Names;

  static int indexOf(unsigned Opcode, unsigned Number) {
    if (operandIndexOfWideOpcode)
      return operandIndexOfWideOpcode(Opcode, Number);
    return operandIndexByEnum ? operandIndexByEnum(Opcode, Number) : operandIndexByNumber(Opcode, Number);
  }

public:
  OperandNames(const MCInstrInfo &Info, StringRef Anchors) {
    requirePrivate(operandIndexOfWideOpcode || operandIndexByEnum || operandIndexByNumber);
    StringMap<unsigned> Opcodes;
    for (unsigned Opcode = 0; Opcode < Info.getNumOpcodes(); ++Opcode)
      Opcodes[Info.getName(Opcode)] = Opcode;

    std::map<std::string, Row> Votes;
    for (StringRef Line : split(Anchors, '\n')) {
      auto [Name, Rest] = Line.split('\t');
      auto [OpcodeName, IndexText] = Rest.split('\t');
      auto Opcode = Opcodes.find(OpcodeName);
      int Index;
      if (Opcode == Opcodes.end() || IndexText.getAsInteger(10, Index) ||
          Index >= int(Info.get(Opcode->second).getNumOperands()))
        continue;
      // Only the first hit counts: larger numbers read the next row of LLVM's table.
      for (int Number = 0; Number < 256; ++Number)
        if (indexOf(Opcode->second, Number) == Index) {
          Votes[Name.str()].push_back(Number);
          break;
        }
    }
    for (auto &[Name, Numbers] : Votes)
      for (int Number : Numbers)
        if (size_t(count(Numbers, Number)) * 2 > Numbers.size())
          Names.emplace(Number, Name);
  }

  // One name for each operand, empty where there is none.
  std::vector<StringRef> of(const MCInstrDesc &Desc) const {
    std::vector<StringRef> Result(Desc.getNumOperands());
    for (auto &[Number, Name] : Names)
      if (size_t Index = indexOf(Desc.getOpcode(), Number); Index < Result.size())
        Result[Index] = Name;
    return Result;
  }
};

Probe Registered("amdgpu-operand-names", [](Subject &S, Output &J) {
  auto Anchors = MemoryBuffer::getFile("probes/amdgpu-operand-anchors.tsv");
  if (!Anchors)
    fail("cannot read the anchors");
  OperandNames Names(S.TII, (*Anchors)->getBuffer());
  J.attributeArray("slot_names", [&] {
    for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode)
      J.value(json::Array(Names.of(S.TII.get(Opcode))));
  });
});

} // namespace amdgpu_operand_names
