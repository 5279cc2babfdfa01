// The one probe that an import cannot do without. It prints `Facts`, of src/facts.rs.

#include "survey.h"

#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Support/ModRef.h"

namespace {

class Writer {
  Output &J;
  StringRef Name;
  const Survey &Found;
  const TargetSubtargetInfo &STI;
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  const std::vector<const TargetRegisterClass *> AllClasses = classesOf(TRI);

public:
  Writer(Output &J, const Subject &S, const Survey &Found) : J(J), Name(S.Name), Found(Found), STI(S.STI) {}

  void write() {
    J.attribute("name", Name);
    J.attribute("release", LLVM_VERSION_MAJOR);
    J.attribute("stack_grows_down",
                STI.getFrameLowering()->getStackGrowthDirection() == TargetFrameLowering::StackGrowsDown);
    if (TII.getCallFrameSetupOpcode() < TII.getNumOpcodes() && TII.getCallFrameDestroyOpcode() < TII.getNumOpcodes())
      J.list("call_frame_opcodes", std::array{TII.getCallFrameSetupOpcode(), TII.getCallFrameDestroyOpcode()});
    writeOpcodes();
    writeRegisters();
    writeClasses();
    writeBanksAndMasks();
    writeNames();
    writeIntrinsics();
    writeSubtargets();
  }

private:
  static Row setBits(const uint32_t *Mask, unsigned Count) {
    Row Result;
    for (unsigned I = 0; I < Count; ++I)
      if (Mask[I / 32] >> I % 32 & 1)
        Result.push_back(I);
    return Result;
  }

  void writeOpcodes() {
    size_t NextSlot = 0;
    J.objects("opcodes", seq(0u, TII.getNumOpcodes()), [&](unsigned Opcode) {
      const MCInstrDesc &Desc = TII.get(Opcode);
      J.attribute("name", TII.getName(Opcode));
      J.attribute("flags", Desc.getFlags());
      J.attribute("target_flags", Desc.TSFlags);
      J.attribute("def_count", Desc.getNumDefs());
      J.flag("standard", Opcode <= TargetOpcode::GENERIC_OP_END);
      J.flag("generic", isPreISelGenericOpcode(Opcode) || isPreISelGenericOptimizationHint(Opcode));
      J.list("implicit_uses", Desc.implicit_uses());
      J.list("implicit_defs", Desc.implicit_defs());
      J.objects("slots", seq(0u, Desc.getNumOperands()), [&](unsigned I) { writeSlot(Desc, I, NextSlot++); });
    });
  }

  // Our numbers stay put when LLVM adds a kind of generic immediate, which moves those of the targets.
  static int slotKind(const MCOperandInfo &Info) {
    const int GenericImmediate = 12, FirstOfTarget = 13;
    if (Info.OperandType >= MCOI::OPERAND_FIRST_TARGET)
      return Info.OperandType - MCOI::OPERAND_FIRST_TARGET + FirstOfTarget;
    return Info.isGenericImm() ? GenericImmediate : Info.OperandType;
  }

  void writeSlot(const MCInstrDesc &Desc, unsigned Index, size_t Position) {
    const MCOperandInfo &Info = Desc.operands()[Index];
    J.attribute("kind", slotKind(Info));
    J.optional("tied_to", Desc.getOperandConstraint(Index, MCOI::TIED_TO));
    J.flag("early_clobber", Desc.getOperandConstraint(Index, MCOI::EARLY_CLOBBER) != -1);
    J.flag("optional_def", Info.isOptionalDef());
    J.flag("predicate", Info.isPredicate());
    J.optional("raw_class", isLookedUp(Info) ? -1 : Info.RegClass);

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
    std::set<unsigned> InSomeClass;
    for (const TargetRegisterClass *Class : AllClasses)
      InSomeClass.insert(Class->begin(), Class->end());
    J.objects("registers", seq(1u, TRI.getNumRegs()), [&](unsigned Reg) {
      J.attribute("name", StringRef(TRI.getName(Reg)).lower());
      J.attribute("encoding", TRI.getEncodingValue(Reg));
      J.flag("constant", TRI.isConstantPhysReg(Reg));
      J.flag("has_dwarf_number", Found.HasDwarfNumber.count(Reg));
      J.flag("ever_reserved", Found.EverReserved.count(Reg));
      if (InSomeClass.count(Reg))
        J.optional("minimal_class", classId(TRI.getMinimalPhysRegClass(Reg)));
      J.optional("base_class", classId(TRI.getPhysRegBaseClass(Reg)));
      J.attributeArray("units", [&] {
        for (MCRegUnitMaskIterator I(Reg, &TRI); I.isValid(); ++I)
          J.value(json::Array{unsigned((*I).first), uint64_t((*I).second.getAsInteger())});
      });
      J.attributeArray("sub_regs", [&] {
        for (MCSubRegIndexIterator I(Reg, &TRI); I.isValid(); ++I)
          J.value(json::Array{I.getSubRegIndex(), unsigned(I.getSubReg())});
      });
    });
    J.objects("subregs", seq(1u, TRI.getNumSubRegIndices()), [&](unsigned Index) {
      auto known = [](unsigned Value) { return uint16_t(Value) == UINT16_MAX ? -1 : int(Value); };
      J.attribute("name", TRI.getSubRegIndexName(Index));
      J.optional("bits", known(TRI.getSubRegIdxSize(Index)));
      J.optional("offset", known(TRI.getSubRegIdxOffset(Index)));
      J.attribute("lanes", uint64_t(TRI.getSubRegIndexLaneMask(Index).getAsInteger()));
    });
  }

  void writeClasses() {
    J.objects("classes", AllClasses, [&](const TargetRegisterClass *Class) {
      int Id = Class->getID();
      J.attribute("name", TRI.getRegClassName(Class));
      J.flag("allocatable", Class->isAllocatable());
      J.attribute("lanes", uint64_t(Class->getLaneMask().getAsInteger()));
      J.attribute("flags", Class->TSFlags);
      J.list("members", *Class);
      J.list("subclasses", setBits(Class->getSubClassMask(), TRI.getNumRegClasses()));
      auto Types = make_range(Found.Types.lower_bound({Id}), Found.Types.lower_bound({Id + 1}));
      J.objects("types", Types, [&](auto &Type) {
        J.attribute("element_bits", Type[1]);
        J.attribute("lanes", Type[2]);
        J.flag("scalable", Type[3]);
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
              J.optional("supporting_subclass", Supporting);
              J.optional("part_class", Part);
              J.list("super_classes", Supers[Index]);
            });
        }
      });
    });
  }

  void writeBanksAndMasks() {
    const RegisterBankInfo *Banks = STI.getRegBankInfo();
    J.objects("banks", seq(0u, Banks ? Banks->getNumRegBanks() : 0), [&](unsigned Id) {
      J.attribute("name", Banks->getRegBank(Id).getName());
      J.attributeArray("classes", [&] {
        for (const TargetRegisterClass *Class : AllClasses)
          if (Banks->getRegBank(Id).covers(*Class))
            J.value(Class->getID());
      });
    });
    J.objects("masks", seq(size_t(0), TRI.getRegMasks().size()), [&](size_t I) {
      J.attribute("name", StringRef(TRI.getRegMaskNames()[I]).lower());
      J.list("preserved", setBits(TRI.getRegMasks()[I], TRI.getNumRegs()));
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
    J.objects("intrinsics", seq(1u, unsigned(Intrinsic::num_intrinsics)), [&](Intrinsic::ID Id) {
#if LLVM_VERSION_MAJOR >= 21
      AttributeSet Attributes = Intrinsic::getFnAttributes(Context, Id);
#else
      AttributeSet Attributes = Intrinsic::getAttributes(Context, Id).getFnAttrs();
#endif
      J.attribute("name", Intrinsic::getBaseName(Id));
      J.flag("overloaded", Intrinsic::isOverloaded(Id));
      J.flag("convergent", Attributes.hasAttribute(Attribute::Convergent));
      J.flag("accesses_memory", !Attributes.getMemoryEffects().doesNotAccessMemory());
    });
  }

  void writeSubtargets() {
    J.objects("features", STI.getAllProcessorFeatures(), [&](const SubtargetFeatureKV &Feature) {
      J.attribute("name", keyOf(Feature));
      J.list("implies", featureList(STI, Feature.Implies.getAsBitset()));
    });
    J.objects("cpus", Found.CPUs, [&](const Survey::Processor &CPU) {
      J.attribute("name", CPU.Name);
      J.list("features", CPU.Features);
    });
    J.objects("modes", Found.Modes, [&](const Rows &Mode) {
      J.list("class_bits", Mode[ClassBits]);
      J.list("legal_superclasses", Mode[LegalSuperclasses]);
      J.list("bank_bits", Mode[BankBits]);
    });
    J.objects("variants", Found.Variants, [&](const Survey::Variant &V) {
      J.attribute("triple", V.TripleName);
      J.attribute("mode", V.Mode);
      J.attribute("data_layout", std::string(V.Default[Layout].begin(), V.Default[Layout].end()));
      J.objects("pointers", seq(size_t(0), V.Default[Pointers].size() / 3), [&](size_t I) {
        J.attribute("address_space", V.Default[Pointers][3 * I]);
        J.attribute("bits", V.Default[Pointers][3 * I + 1]);
        J.attribute("index_bits", V.Default[Pointers][3 * I + 2]);
      });
      J.list("reserved", V.Default[Reserved]);
      J.list("default_features", V.Default[Features]);
      J.list("generic_features", V.GenericFeatures);
      J.list("triple_features", V.TripleFeatures);
    });
    J.objects("samples", Found.Samples, [&](const Survey::Sample &S) {
      J.attribute("variant", S.Variant);
      J.attribute("mode", S.Mode);
      J.list("features", S.Features);
    });
    J.list("suspect_features", Found.Suspects);
  }
};

Probe Tables("tables", [](Subject &S, Output &J) { Writer(J, S, Survey(S.P, S.MF)).write(); });

} // namespace
