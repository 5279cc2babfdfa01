// What AMDGPU keeps in functions that no installed header declares.
#pragma once

#include "probe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

int16_t operandIndexByNumber(uint16_t, uint16_t) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU18getNamedOperandIdxEtt");
int16_t operandIndexByEnum(uint16_t, unsigned) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU18getNamedOperandIdxEtNS0_6OpNameE");
const uint8_t *imageInfo(unsigned) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU11getMIMGInfoEj");
const uint8_t *imageBaseInfo(unsigned) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU17getMIMGBaseOpcodeEj");

namespace amdgpu {

// LLVM numbers operand names differently in each release and does not keep their spelling. An anchor says that
// a known opcode has a name at a known position, which reveals the name's number.
class OperandNames {
  std::map<unsigned, std::string> Names;

  static int indexOf(unsigned Opcode, unsigned Number) {
    return operandIndexByEnum ? operandIndexByEnum(Opcode, Number) : operandIndexByNumber(Opcode, Number);
  }

public:
  OperandNames() = default;

  OperandNames(const MCInstrInfo &Info, StringRef Anchors) {
    if (!operandIndexByEnum && !operandIndexByNumber)
      return;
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

inline void writeImageFacts(json::OStream &J, unsigned Opcode) {
  const uint8_t *Info = imageInfo && imageBaseInfo ? imageInfo(Opcode) : nullptr;
  if (!Info)
    return;
  uint16_t Ids[2];
  uint32_t BaseId;
  const uint8_t *Base = imageBaseInfo(Opcode);
  memcpy(Ids, Info, sizeof Ids);
  memcpy(&BaseId, Base, sizeof BaseId);
  if (Ids[0] != Opcode || Ids[1] != BaseId)
    return; // The records are laid out in a way that we don't know.

  J.attributeObject("facts", [&] {
    J.attribute("mimg.base", BaseId);
    const uint8_t *Byte = Info + sizeof Ids;
    for (std::string Name : {"encoding", "data_dwords", "addr_dwords", "addr_operands"})
      J.attribute("mimg." + Name, *Byte++);
    Byte = Base + sizeof BaseId;
    for (std::string Name : {"store", "atomic", "atomic_x2", "sampler", "gather4", "extra_args", "gradients", "g16",
                             "coordinates", "lod_or_clamp_or_mip", "has_d16", "msaa", "bvh", "a16", "no_return"})
      J.attribute("mimg." + Name, *Byte++);
  });
}

} // namespace amdgpu
