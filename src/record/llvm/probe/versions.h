// Everything in which versions of LLVM differ. A difference is detected by what the headers declare, and not by the
// version's number, since a fork or a checkout of main can have any mixture of them.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/SelectionDAG.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetOptions.h"

// What MCAsmStreamer derives from.
#if __has_include("llvm/MC/MCAsmStreamer.h")
#include "llvm/MC/MCAsmStreamer.h"
using AsmStreamerBase = llvm::MCAsmBaseStreamer;
#else
using AsmStreamerBase = llvm::MCStreamer;
#endif

namespace dagscope {
using namespace llvm;

// Calls the first function that accepts the argument.
template <class T, class First, class... Rest> decltype(auto) firstOf(T &&Argument, First Function, Rest... Others) {
  if constexpr (std::is_invocable_v<First, T>)
    return Function(Argument);
  else
    return firstOf(Argument, Others...);
}

// A function of X, for firstOf. It accepts only an X for which the expression compiles.
#define IF_DECLARED(...) [&]([[maybe_unused]] auto &X) -> std::decay_t<decltype(__VA_ARGS__)> { return __VA_ARGS__; }

// The start of DAGCombiner, which is private to DAGCombiner.cpp.
struct CombinerLayout {
  const SelectionDAG *DAG;
  const TargetLowering *TLI;
  const void *TargetInfo;
  CombineLevel Level;
  CodeGenOptLevel OptLevel;
  bool Switches[5];
  SmallVector<SDNode *, 64> Worklist;
  // Only until LLVM 18. Later, each node holds its own index.
  DenseMap<const SDNode *, unsigned> WorklistMap;
  SmallSetVector<SDNode *, 32> PruningList;
  SmallPtrSet<const SDNode *, 32> CombinedNodes;
};

// The end of DAGTypeLegalizer, which is private to the library. It numbers values, and has a table for each type
// action.
struct TypeLegalizerLayout {
  using OnePart = SmallDenseMap<unsigned, unsigned, 8>;
  using TwoParts = SmallDenseMap<unsigned, std::pair<unsigned, unsigned>, 8>;

  // Before it come the target lowering, the DAG, perhaps a copy of the type actions, and the next number.
  static constexpr size_t Offsets[] = {(16 + sizeof(TargetLowering::ValueTypeActionImpl) + 4 + 7) / 8 * 8, 24};

  SmallDenseMap<SDValue, unsigned, 8> Numbers;
  SmallDenseMap<unsigned, SDValue, 8> Values;
  OnePart PromotedIntegers;
  TwoParts ExpandedIntegers;
  OnePart Floats[3]; // Softened, promoted and soft-promoted.
  TwoParts ExpandedFloats;
  OnePart ScalarizedVectors;
  TwoParts SplitVectors;
  OnePart WidenedVectors;
  OnePart Replaced;
  SmallVector<SDNode *, 128> Worklist;
};

constexpr int NotQueued = -1, CombinedMark = -2;

// The node's place on the worklist, or one of the marks above. Running is null between runs of the combiner.
inline int worklistIndex(const CombinerLayout *Running, const SDNode *N) {
  return firstOf(N, IF_DECLARED(X->getCombinerWorklistIndex()), [&](const SDNode *) {
    if (!Running)
      return NotQueued;
    auto Found = Running->WorklistMap.find(N);
    return Found != Running->WorklistMap.end()  ? int(Found->second)
           : Running->CombinedNodes.contains(N) ? CombinedMark
                                                : NotQueued;
  });
}

// Until LLVM 19 the flags are bit-fields.
inline uint32_t flagBits(const SDNode *N) {
  static_assert(sizeof N->Flags <= sizeof(uint32_t));
  uint32_t Bits = 0;
  memcpy(&Bits, &N->Flags, sizeof N->Flags);
  return Bits;
}

// From LLVM 23 a memory node can have several.
inline ArrayRef<MachineMemOperand *> memOperands(const MemSDNode *N) {
  return firstOf(N, IF_DECLARED(X->memoperands()), IF_DECLARED(ArrayRef(X->MMO)));
}

inline void setMemOperand(MemSDNode *N, MachineMemOperand *Only) {
  firstOf(N, IF_DECLARED(X->MemRefs = Only), IF_DECLARED(X->MMO = Only));
}

// Main has no such option: only the flags of instructions allow contraction there.
inline bool alwaysContracts(const TargetOptions &Options) {
  return firstOf(Options, IF_DECLARED(X.AllowFPOpFusion == decltype(X.AllowFPOpFusion)::Fast), IF_DECLARED(false));
}

inline TargetLowering::LegalizeAction extendingLoadAction(const TargetLowering &TLI, const LoadSDNode *Load) {
  EVT Value = Load->getValueType(0), Memory = Load->getMemoryVT();
  ISD::LoadExtType Kind = Load->getExtensionType();
  return firstOf(TLI,
                 IF_DECLARED(X.getLoadAction(Value, Memory, Load->getAlign(), Load->getAddressSpace(), Kind, false)),
                 IF_DECLARED(X.getLoadExtAction(Kind, Value, Memory)));
}

inline TargetLowering::LegalizeAction truncatingStoreAction(const TargetLowering &TLI, const StoreSDNode *Store) {
  EVT Value = Store->getValue().getValueType(), Memory = Store->getMemoryVT();
  return firstOf(TLI, IF_DECLARED(X.getTruncStoreAction(Value, Memory, Store->getAlign(), Store->getAddressSpace())),
                 IF_DECLARED(X.getTruncStoreAction(Value, Memory)));
}

// The name of a feature or a processor.
template <class Entry> const char *keyOf(const Entry &Described) {
  return firstOf(Described, IF_DECLARED(X.key()), IF_DECLARED(X.Key));
}

template <auto Value> const char *spelledByCompiler() { return __PRETTY_FUNCTION__; }

template <class Enum, size_t... Values> StringRef enumName(Enum Value, std::index_sequence<Values...>) {
  static const char *const Spellings[] = {spelledByCompiler<Enum(Values)>()...};
  return size_t(Value) < sizeof...(Values) ? StringRef(Spellings[Value]).rsplit("::").second.rtrim(']') : "unknown";
}

// An enumerator's name, as this LLVM's header has it. Numbers shift between versions. Count bounds the values.
template <size_t Count, class Enum> StringRef enumName(Enum Value) {
  return enumName(Value, std::make_index_sequence<Count>());
}

} // namespace dagscope
