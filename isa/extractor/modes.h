// The answers of one subtarget that the tables need.
#pragma once

#include "probe.h"

#include "llvm/CodeGen/RegisterBank.h"
#include "llvm/CodeGen/RegisterBankInfo.h"

inline int classId(const TargetRegisterClass *Class) { return Class ? int(Class->getID()) : -1; }

// The rows of a reading. Those before `ModeRows` make up its mode.
enum ReadingRow {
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
  ReadingRows
};

inline void readTypes(const TargetRegisterInfo &TRI, const TargetRegisterClass &Class, Row &Out) {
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

// A target that has no pointer class crashes when asked for it.
inline bool hasPointerClass(const MachineFunction &MF) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode)
    for (unsigned I = 0; I < TII.get(Opcode).getNumOperands(); ++I)
      if (takesPointerClass(TII.get(Opcode).operands()[I])) {
        auto Answer = isolated([&] { return Rows{{classId(slotClass(MF, TII.get(Opcode), I))}}; });
        return Answer && unsigned((*Answer)[0][0]) < MF.getSubtarget().getRegisterInfo()->getNumRegClasses();
      }
  return true;
}

inline Rows readSubtarget(const MachineFunction &MF, bool HasPointerClass) {
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  Rows Out(ReadingRows);

  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = TII.get(Opcode);
    for (unsigned I = 0; I < Desc.getNumOperands(); ++I)
      Out[SlotClasses].push_back(
          HasPointerClass || !takesPointerClass(Desc.operands()[I]) ? classId(slotClass(MF, Desc, I)) : -1);
  }
  for (const TargetRegisterClass *Class : classesOf(TRI)) {
    const TargetRegisterClass *Super = TRI.getLargestLegalSuperClass(Class, MF);
    Out[ClassBits].push_back(TRI.getRegSizeInBits(*Class).getKnownMinValue());
    Out[LegalSuperclasses].push_back(classId(Super ? Super : Class));
    readTypes(TRI, *Class, Out[ClassTypes]);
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
