// Changes what a predicate is asked about, since its index alone tells nobody what it wants. Only a copy of llc does
// so.
#pragma once

#include "describe.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Target/TargetMachine.h"
#include <malloc.h>

namespace dagscope {

// The features that the subtarget lacks, each with how many more it would bring.
inline void sendMissingFeatures(const TargetSubtargetInfo &Subtarget) {
  ArrayRef<SubtargetFeatureKV> Features = Subtarget.ProcFeatures;
  Out.begin(Tag::Features);
  for (const SubtargetFeatureKV &Feature : Features) {
    if (Subtarget.hasFeature(Feature.Value))
      continue;
    FeatureBitset Implied = Feature.Implies.getAsBitset();
    for (FeatureBitset Before; std::exchange(Before, Implied) != Implied;)
      for (const SubtargetFeatureKV &Other : Features)
        if (Before[Other.Value])
          Implied |= Other.Implies.getAsBitset();
    Out.text(keyOf(Feature)).word((Implied & ~Subtarget.getFeatureBits()).count());
  }
  Out.send();
}

// Gives the selector the subtarget that its function would have with these features, this attribute or `cpu=NAME`.
inline const TargetSubtargetInfo &switchSubtarget(SelectionDAGISel &Selector, StringRef Change) {
  const TargetSubtargetInfo &Real = Selector.MF->getSubtarget();
  // Generated predicates reach the subtarget through a member of the target's own selector.
  static auto Members = [&] {
    SmallVector<const void **> Found;
    auto **Words = reinterpret_cast<const void **>(&Selector);
    for (size_t Index = 0; Index < malloc_usable_size(&Selector) / sizeof(void *); ++Index)
      if (Words[Index] == &Real)
        Found.push_back(Words + Index);
    return Found;
  }();
  Function &F = Selector.MF->getFunction();
  static const AttributeList Attributes = F.getAttributes();
  F.setAttributes(Attributes);
  if (Attribute::AttrKind Kind = Attribute::getAttrKindFromName(Change); Kind != Attribute::None)
    F.addFnAttr(Kind);
  else if (Change.consume_front("cpu="))
    F.addFnAttr("target-cpu", Change);
  else
    F.addFnAttr("target-features", (Real.getFeatureString() + "," + Change).str());
  const TargetSubtargetInfo *Other = Selector.TM.getSubtargetImpl(F);
  for (const void **Member : Members)
    *Member = Other;
  return *Other;
}

// As in questions/trials.rs.
enum class Variation : uint32_t { Nothing, Constant, Flag, OneUse, Alignment, Extension, Truncation, MemoryBits };

// Calls Ask with a value that differs from this one in one respect.
template <class Question> void vary(SelectionDAG &DAG, SDValue Value, Variation Kind, int64_t Number, Question Ask) {
  SDNode *N = Value.getNode();
  auto *Access = dyn_cast<LSBaseSDNode>(N);
  auto With = [&](auto &Field, auto Other) {
    auto Own = std::exchange(Field, Other);
    Ask(Value);
    Field = Own;
  };
  if (Kind == Variation::Constant) {
    APInt Bits = APInt(64, Number).sextOrTrunc(Value.getScalarValueSizeInBits());
    Ask(DAG.getConstant(Bits, SDLoc(N), Value.getValueType(), N->getOpcode() == ISD::TargetConstant));
  } else if (Kind == Variation::Flag) {
    SDNodeFlags Flags;
    uint32_t Bits = flagBits(N) | 1u << Number;
    memcpy(static_cast<void *>(&Flags), &Bits, sizeof Flags);
    With(N->Flags, Flags);
  } else if (Kind == Variation::OneUse) {
    SDUse *Use = N->UseList;
    while (Use->Next && Use->getResNo() != Value.getResNo())
      Use = Use->Next;
    SDUse *Rest = std::exchange(Use->Next, nullptr);
    With(N->UseList, Use);
    Use->Next = Rest;
  } else if (Kind == Variation::Alignment && Access) {
    With(Access->getMemOperand()->BaseAlign, Align(Number));
  } else if (Kind == Variation::MemoryBits && Access) {
    With(Access->MemoryVT, EVT(MVT::getIntegerVT(Number)));
  } else if (Kind == Variation::Extension && isa<LoadSDNode>(N)) {
    auto Bits = N->LoadSDNodeBits;
    Bits.ExtTy = Number;
    With(N->LoadSDNodeBits, Bits);
  } else if (Kind == Variation::Truncation && isa<StoreSDNode>(N)) {
    auto Bits = N->StoreSDNodeBits;
    Bits.IsTruncating = Number;
    With(N->StoreSDNodeBits, Bits);
  } else {
    Ask(Value);
  }
}

} // namespace dagscope
