// The sizes and kinds of AMDGPU's image instructions.

#include "../probe.h"

const uint8_t *imageInfo(unsigned) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU11getMIMGInfoEj");
const uint8_t *imageBaseInfo(unsigned) PRIVATE_SYMBOL("_ZN4llvm6AMDGPU17getMIMGBaseOpcodeEj");

namespace amdgpu_images {

void addFacts(unsigned Opcode, const uint8_t *Info, std::map<std::string, int64_t> &Facts) {
  const uint8_t *Base = imageBaseInfo(Opcode);
  uint32_t BaseId;
  memcpy(&BaseId, Base, sizeof BaseId);
  // The record starts with the opcode and its base, in 16 bits each or, since LLVM 23, in 32.
  const uint16_t Narrow[] = {uint16_t(Opcode), uint16_t(BaseId)};
  const uint32_t Wide[] = {Opcode, BaseId};
  bool IsWide = !memcmp(Info, Wide, sizeof Wide);
  if (!IsWide && memcmp(Info, Narrow, sizeof Narrow))
    fail("LLVM's records of image instructions have a new layout");

  Facts["mimg.base"] = BaseId;
  const uint8_t *Byte = Info + (IsWide ? sizeof Wide : sizeof Narrow);
  for (std::string Name : {"encoding", "data_dwords", "addr_dwords", "addr_operands"})
    Facts["mimg." + Name] = *Byte++;
  Byte = Base + sizeof BaseId;
  for (std::string Name : {"store", "atomic", "atomic_x2", "sampler", "gather4", "extra_args", "gradients", "g16",
                           "coordinates", "lod_or_clamp_or_mip", "has_d16", "msaa", "bvh", "a16", "no_return"})
    Facts["mimg." + Name] = *Byte++;
}

Probe Registered("amdgpu-images", [](Subject &S, Output &J) {
  requirePrivate(imageInfo && imageBaseInfo);
  OpcodeFacts Facts;
  for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode)
    if (const uint8_t *Info = imageInfo(Opcode))
      addFacts(Opcode, Info, Facts[Opcode]);
  Facts.write(J);
});

} // namespace amdgpu_images
