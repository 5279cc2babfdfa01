// Prints the tables of one LLVM target as JSON, in the shape of `Facts` in src/facts.rs.
//
//     extract TARGET ANCHORS
//
// It uses installed headers only. `targets.def`, written by the importer, lists the targets to link, and
// defines WITH_AMDGPU if that is one of them.

#include "aarch64.h"
#include "amdgpu.h"
#include "availability.h"
#include "survey.h"

#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Support/ModRef.h"

#define TARGET(Name)                                                                                                   \
  extern "C" void LLVMInitialize##Name##TargetInfo(), LLVMInitialize##Name##Target(), LLVMInitialize##Name##TargetMC();
#include "targets.def"
#undef TARGET
extern "C" void LLVMInitializeAMDGPUAsmParser(), LLVMInitializeAMDGPUDisassembler();

namespace {

class Writer {
  json::OStream J{outs()};
  StringRef Name;
  const Survey &Found;
  const TargetSubtargetInfo &STI;
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  const amdgpu::OperandNames &OperandNames;
  const amdgpu::Availability &Available;

public:
  Writer(StringRef Name, const Survey &Found, const TargetSubtargetInfo &STI, const amdgpu::OperandNames &OperandNames,
         const amdgpu::Availability &Available)
      : Name(Name), Found(Found), STI(STI), OperandNames(OperandNames), Available(Available) {}

  void write() {
    J.object([&] {
      J.attribute("name", Name);
      J.attribute("release", LLVM_VERSION_MAJOR);
      J.attribute("stack_grows_down",
                  STI.getFrameLowering()->getStackGrowthDirection() == TargetFrameLowering::StackGrowsDown);
      if (TII.getCallFrameSetupOpcode() < TII.getNumOpcodes() && TII.getCallFrameDestroyOpcode() < TII.getNumOpcodes())
        list("call_frame_opcodes", std::array{TII.getCallFrameSetupOpcode(), TII.getCallFrameDestroyOpcode()});
      writeOpcodes();
      writeRegisters();
      writeClasses();
      writeBanksAndMasks();
      writeNames();
      writeIntrinsics();
      writeSubtargets();
      writeAvailability();
    });
  }

private:
  template <typename Range> void list(StringRef Key, const Range &Values) {
    J.attributeArray(Key, [&] {
      for (auto Value : Values)
        J.value(Value);
    });
  }

  template <typename Range, typename Fields> void objects(StringRef Key, Range &&Items, Fields WriteFields) {
    J.attributeArray(Key, [&] {
      for (auto &&Item : Items)
        J.object([&] { WriteFields(Item); });
    });
  }

  void flag(StringRef Key, bool Value) {
    if (Value)
      J.attribute(Key, true);
  }

  void optional(StringRef Key, int Value) {
    if (Value >= 0)
      J.attribute(Key, Value);
  }

  static Row setBits(const uint32_t *Mask, unsigned Count) {
    Row Result;
    for (unsigned I = 0; I < Count; ++I)
      if (Mask[I / 32] >> I % 32 & 1)
        Result.push_back(I);
    return Result;
  }

  void writeOpcodes() {
    size_t NextSlot = 0;
    objects("opcodes", seq(0u, TII.getNumOpcodes()), [&](unsigned Opcode) {
      const MCInstrDesc &Desc = TII.get(Opcode);
      J.attribute("name", TII.getName(Opcode));
      J.attribute("flags", Desc.getFlags());
      J.attribute("target_flags", Desc.TSFlags);
      J.attribute("def_count", Desc.getNumDefs());
      flag("standard", Opcode <= TargetOpcode::GENERIC_OP_END);
      flag("generic", isPreISelGenericOpcode(Opcode) || isPreISelGenericOptimizationHint(Opcode));
      list("implicit_uses", Desc.implicit_uses());
      list("implicit_defs", Desc.implicit_defs());
      std::vector<StringRef> Names = OperandNames.of(Desc);
      objects("slots", seq(0u, Desc.getNumOperands()), [&](unsigned I) { writeSlot(Desc, I, Names[I], NextSlot++); });
      if (Name == "AMDGPU")
        amdgpu::writeImageFacts(J, Opcode);
      if (Name == "AArch64")
        aarch64::writeOffsetFacts(J, Opcode);
      if (Opcode < Available.OfOpcode.size())
        optional("availability", Available.OfOpcode[Opcode]);
    });
  }

  void writeSlot(const MCInstrDesc &Desc, unsigned Index, StringRef SlotName, size_t Position) {
    const MCOperandInfo &Info = Desc.operands()[Index];
    if (!SlotName.empty())
      J.attribute("name", SlotName);
    J.attribute("kind", Info.OperandType);
    optional("tied_to", Desc.getOperandConstraint(Index, MCOI::TIED_TO));
    flag("early_clobber", Desc.getOperandConstraint(Index, MCOI::EARLY_CLOBBER) != -1);
    flag("optional_def", Info.isOptionalDef());
    flag("predicate", Info.isPredicate());
#if LLVM_VERSION_MAJOR >= 22
    bool LookedUp = Info.isLookupRegClassByHwMode();
#else
    bool LookedUp = Info.isLookupPtrRegClass();
#endif
    optional("raw_class", LookedUp ? -1 : Info.RegClass);

    Row Classes;
    for (const Rows &Mode : Found.Modes)
      Classes.push_back(Mode[SlotClasses][Position]);
    if (all_equal(Classes))
      Classes.resize(Classes[0] >= 0);
    if (!Classes.empty())
      J.attributeArray("classes", [&] {
        for (int Class : Classes)
          J.value(Class < 0 ? json::Value(nullptr) : json::Value(Class));
      });
  }

  void writeRegisters() {
    objects("registers", seq(1u, TRI.getNumRegs()), [&](unsigned Reg) {
      J.attribute("name", StringRef(TRI.getName(Reg)).lower());
      J.attribute("encoding", TRI.getEncodingValue(Reg));
      flag("constant", TRI.isConstantPhysReg(Reg));
      flag("has_dwarf_number", Found.HasDwarfNumber.count(Reg));
      flag("ever_reserved", Found.EverReserved.count(Reg));
      if (any_of(TRI.regclasses(), [&](const TargetRegisterClass *Class) { return Class->contains(Reg); }))
        optional("minimal_class", classId(TRI.getMinimalPhysRegClass(Reg)));
      optional("base_class", classId(TRI.getPhysRegBaseClass(Reg)));
      J.attributeArray("units", [&] {
        for (MCRegUnitMaskIterator I(Reg, &TRI); I.isValid(); ++I)
          J.value(json::Array{unsigned((*I).first), uint64_t((*I).second.getAsInteger())});
      });
      J.attributeArray("sub_regs", [&] {
        for (MCSubRegIndexIterator I(Reg, &TRI); I.isValid(); ++I)
          J.value(json::Array{I.getSubRegIndex(), unsigned(I.getSubReg())});
      });
    });
    objects("subregs", seq(1u, TRI.getNumSubRegIndices()), [&](unsigned Index) {
      auto known = [](unsigned Value) { return uint16_t(Value) == UINT16_MAX ? -1 : int(Value); };
      J.attribute("name", TRI.getSubRegIndexName(Index));
      optional("bits", known(TRI.getSubRegIdxSize(Index)));
      optional("offset", known(TRI.getSubRegIdxOffset(Index)));
      J.attribute("lanes", uint64_t(TRI.getSubRegIndexLaneMask(Index).getAsInteger()));
    });
  }

  void writeClasses() {
    objects("classes", TRI.regclasses(), [&](const TargetRegisterClass *Class) {
      int Id = Class->getID();
      J.attribute("name", TRI.getRegClassName(Class));
      flag("allocatable", Class->isAllocatable());
      J.attribute("lanes", uint64_t(Class->getLaneMask().getAsInteger()));
      J.attribute("flags", Class->TSFlags);
      list("members", *Class);
      list("subclasses", setBits(Class->getSubClassMask(), TRI.getNumRegClasses()));
      objects("types", make_range(Found.Types.lower_bound({Id}), Found.Types.lower_bound({Id + 1})), [&](auto &Type) {
        J.attribute("element_bits", Type[1]);
        J.attribute("lanes", Type[2]);
        flag("scalable", Type[3]);
      });

      std::map<unsigned, Row> Supers;
      for (SuperRegClassIterator I(Class, &TRI); I.isValid(); ++I)
        Supers[I.getSubReg()] = setBits(I.getMask(), TRI.getNumRegClasses());
      J.attributeArray("projections", [&] {
        for (unsigned Index = 1; Index < TRI.getNumSubRegIndices(); ++Index) {
          int Supporting = classId(TRI.getSubClassWithSubReg(Class, Index));
          int Part = classId(TRI.getSubRegisterClass(Class, Index));
          if (Supporting >= 0 || Part >= 0 || Supers.count(Index))
            J.object([&] {
              J.attribute("subreg", Index);
              optional("supporting_subclass", Supporting);
              optional("part_class", Part);
              list("super_classes", Supers[Index]);
            });
        }
      });
    });
  }

  void writeBanksAndMasks() {
    const RegisterBankInfo *Banks = STI.getRegBankInfo();
    objects("banks", seq(0u, Banks ? Banks->getNumRegBanks() : 0), [&](unsigned Id) {
      J.attribute("name", Banks->getRegBank(Id).getName());
      J.attributeArray("classes", [&] {
        for (const TargetRegisterClass *Class : TRI.regclasses())
          if (Banks->getRegBank(Id).covers(*Class))
            J.value(Class->getID());
      });
    });
    objects("masks", seq(size_t(0), TRI.getRegMasks().size()), [&](size_t I) {
      J.attribute("name", StringRef(TRI.getRegMaskNames()[I]).lower());
      list("preserved", setBits(TRI.getRegMasks()[I], TRI.getNumRegs()));
    });
  }

  void writeNames() {
    auto names = [&](StringRef Key, auto Pairs) {
      J.attributeArray(Key, [&] {
        for (auto [Value, Spelling] : Pairs)
          J.value(json::Array{Spelling, int64_t(Value)});
      });
    };
    names("direct_target_flags", TII.getSerializableDirectMachineOperandTargetFlags());
    names("bitmask_target_flags", TII.getSerializableBitmaskMachineOperandTargetFlags());
    names("memory_flags", TII.getSerializableMachineMemOperandTargetFlags());
    names("target_indices", TII.getSerializableTargetIndices());
  }

  void writeIntrinsics() {
    LLVMContext Context;
    objects("intrinsics", seq(1u, unsigned(Intrinsic::num_intrinsics)), [&](Intrinsic::ID Id) {
#if LLVM_VERSION_MAJOR >= 21
      AttributeSet Attributes = Intrinsic::getFnAttributes(Context, Id);
#else
      AttributeSet Attributes = Intrinsic::getAttributes(Context, Id).getFnAttrs();
#endif
      J.attribute("name", Intrinsic::getBaseName(Id));
      flag("overloaded", Intrinsic::isOverloaded(Id));
      flag("convergent", Attributes.hasAttribute(Attribute::Convergent));
      flag("accesses_memory", !Attributes.getMemoryEffects().doesNotAccessMemory());
    });
  }

  void writeSubtargets() {
    objects("features", STI.getAllProcessorFeatures(), [&](const SubtargetFeatureKV &Feature) {
      J.attribute("name", Feature.Key);
      list("implies", featureList(STI, Feature.Implies.getAsBitset()));
    });
    objects("cpus", Found.CPUs, [&](const Survey::Processor &CPU) {
      J.attribute("name", CPU.Name);
      list("features", CPU.Features);
    });
    objects("modes", Found.Modes, [&](const Rows &Mode) {
      list("class_bits", Mode[ClassBits]);
      list("legal_superclasses", Mode[LegalSuperclasses]);
      list("bank_bits", Mode[BankBits]);
    });
    objects("variants", Found.Variants, [&](const Survey::Variant &V) {
      J.attribute("triple", V.TripleName);
      J.attribute("mode", V.Mode);
      J.attribute("data_layout", std::string(V.Default[Layout].begin(), V.Default[Layout].end()));
      objects("pointers", seq(size_t(0), V.Default[Pointers].size() / 3), [&](size_t I) {
        J.attribute("address_space", V.Default[Pointers][3 * I]);
        J.attribute("bits", V.Default[Pointers][3 * I + 1]);
        J.attribute("index_bits", V.Default[Pointers][3 * I + 2]);
      });
      list("reserved", V.Default[Reserved]);
      list("default_features", V.Default[Features]);
      list("generic_features", V.GenericFeatures);
      list("triple_features", V.TripleFeatures);
    });
    objects("samples", Found.Samples, [&](const Survey::Sample &S) {
      J.attribute("variant", S.Variant);
      J.attribute("mode", S.Mode);
      list("features", S.Features);
    });
    list("suspect_features", Found.Suspects);
  }

  void writeAvailability() {
    objects("machines", Available.Machines, [&](const amdgpu::Availability::Machine &M) {
      J.attribute("cpu", M.CPU);
      J.attribute("wave_size", M.WaveSize);
    });
    J.attributeArray("availabilities", [&] {
      for (const Row &Answers : Available.Answers)
        J.array([&] {
          for (int Answer : Answers)
            J.value(Answer < 0 ? json::Value(nullptr) : json::Value(Answer > 0));
        });
    });
  }
};

} // namespace

int main(int Count, char **Arguments) {
  if (Count != 3)
    fail("usage: extract TARGET ANCHORS");
  StringRef Name = Arguments[1];
#define TARGET(Linked)                                                                                                 \
  if (Name == #Linked)                                                                                                 \
    LLVMInitialize##Linked##TargetInfo(), LLVMInitialize##Linked##Target(), LLVMInitialize##Linked##TargetMC();
#include "targets.def"

  Plan P = planFor(Name);
  erase_if(P.Triples, [](const std::string &TripleName) { return !findTarget(TripleName); });
  if (P.Triples.empty())
    fail("no triple selects the target " + Name);
  auto Anchors = MemoryBuffer::getFile(Arguments[2]);
  if (!Anchors)
    fail(Twine("cannot read ") + Arguments[2]);

  const MachineFunction &First = loadFunction({P.Triples[0]});
  const TargetSubtargetInfo &STI = First.getSubtarget();
  amdgpu::OperandNames OperandNames;
  amdgpu::Availability Available;
#ifdef WITH_AMDGPU
  if (Name == "AMDGPU") {
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUDisassembler();
    OperandNames = amdgpu::OperandNames(*STI.getInstrInfo(), (*Anchors)->getBuffer());
    Available = amdgpu::Availability(P.Triples[0], STI);
  }
#endif
  Writer(Name, Survey(P, First), STI, OperandNames, Available).write();
}
