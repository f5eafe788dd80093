// Hooks on the three legalizers: where each starts, which node it works on, and what then stands for that node.
#pragma once

#include "detour.h"
#include "entries.h"
#include "observer.h"
#include "stop.h"
#include "llvm/Support/SaveAndRestore.h"
#include <dlfcn.h>

namespace dagscope {

class Legalizers {
public:
  // A legalizer whose functions cannot all be hooked has its phase, and no steps within it.
  static void install(const Entries &Found) {
    Detour<onPhase<WorkSpan::LegalizeTypes>>::install(
        Found.RunTypes ? Found.RunTypes : dlsym(RTLD_DEFAULT, "_ZN4llvm12SelectionDAG13LegalizeTypesEv"),
        "SelectionDAG::LegalizeTypes");
    Detour<onPhase<WorkSpan::LegalizeVectors>>::install(
        dlsym(RTLD_DEFAULT, "_ZN4llvm12SelectionDAG15LegalizeVectorsEv"), "SelectionDAG::LegalizeVectors");
    Detour<onPhase<WorkSpan::Legalize>>::install(dlsym(RTLD_DEFAULT, "_ZN4llvm12SelectionDAG8LegalizeEv"),
                                                 "SelectionDAG::Legalize");
    Detour<onOperation>::install(Found.LegalizeOp, "SelectionDAGLegalize::LegalizeOp");
    Detour<onVector>::installIfPossible(Found.LegalizeVectorOp);
    if (Found.RunTypes && all_of(ArrayRef(Found.TypeHandlers, Found.TypeHandlerCount), movablePrologue))
      installHandlers(Found.TypeHandlers, std::make_index_sequence<Entries::MaxTypeHandlers>());
  }

  static void watch(const TargetLowering &TLI) {
    Hook<onLowerOperation>::install(&TLI, &TargetLowering::LowerOperation);
    Hook<onLowerResults<true>>::install(&TLI, &TargetLowering::ReplaceNodeResults);
    Hook<onLowerResults<false>>::install(&TLI, &TargetLowering::LowerOperationWrapper);
    Hook<onLowerCall>::install(&TLI, &TargetLowering::LowerCall);
  }

  // The node that the type legalizer took last. Taking it leaves it behind, just past the end of the worklist.
  static const SDNode *examined() {
    const TypeLegalizerLayout *Running = Current ? typeLegalizer(RunningTypes) : nullptr;
    if (!Running || Running->Worklist.size() == Running->Worklist.capacity())
      return nullptr;
    const SDNode *N = Running->Worklist.data()[Running->Worklist.size()];
    return Current->graph().find(N) && N->getNodeId() == 0 ? N : nullptr;
  }

private:
  template <WorkSpan Phase> static uintptr_t onPhase(const void *This) {
    if (!Current)
      return Detour<onPhase<Phase>>::Original(This);
    SaveAndRestore Inside(RunningTypes, Phase == WorkSpan::LegalizeTypes && This != &Current->DAG ? This : nullptr);
    Current->legalizerStarts(Phase);
    uintptr_t Changed = Detour<onPhase<Phase>>::Original(This);
    RunningTypes = nullptr;
    Current->legalizerEnds();
    return Changed;
  }

  template <size_t... Indices> static void installHandlers(void *const *Handlers, std::index_sequence<Indices...>) {
    (Detour<onTypeHandler<Indices>>::installIfPossible(Handlers[Indices]), ...);
  }

  // The step stays open, since the legalizer goes on to analyze a node that the handler has updated.
  template <size_t Index> static uintptr_t onTypeHandler(const void *This, SDNode *N, uintptr_t Number) {
    using Self = Detour<onTypeHandler<Index>>;
    if (!Current || Current->IsInHandler)
      return Self::Original(This, N, Number);
    SaveAndRestore Inside(Current->IsInHandler, true);
    handlerStarts(This, N, Self::Body);
    uintptr_t WasUpdated = Self::Original(This, N, Number);
    handlerEnds(This, N);
    return WasUpdated;
  }

  __attribute__((noinline)) static void handlerStarts(const void *This, const SDNode *N, const void *Resume) {
    require(Current->graph().find(N), "the type legalizer's handlers receive a live node");
    RunningTypes = This;
    start(N, Resume);
    Current->withInnerStep([](InnerStep &Step) { Step.announce(); });
  }

  __attribute__((noinline)) static void handlerEnds(const void *This, SDNode *N) {
    const TypeLegalizerLayout *Tables = typeLegalizer(This);
    Current->withInnerStep([&](InnerStep &Step) {
      for (unsigned Result = 0; Tables && N->getOpcode() != ISD::DELETED_NODE && Result < N->getNumValues(); ++Result)
        if (auto Parts = partsOf(*Tables, SDValue(N, Result)); !Parts.empty())
          Step.sendParts(SDValue(N, Result), Parts);
    });
  }

  // Null unless the object has the layout that versions.h states.
  static const TypeLegalizerLayout *typeLegalizer(const void *This) {
    if (!This || static_cast<const void *const *>(This)[1] != &Current->DAG)
      return nullptr;
    for (size_t Offset : TypeLegalizerLayout::Offsets) {
      auto *It = reinterpret_cast<const TypeLegalizerLayout *>(static_cast<const char *>(This) + Offset);
      // A vector grows to twice its capacity and one more.
      size_t Capacity = It->Worklist.capacity();
      if ((Capacity + 1) % 129 == 0 && isPowerOf2_64((Capacity + 1) / 129) &&
          It->Worklist.isSmall() == (Capacity == 128) && It->Worklist.size() <= Capacity)
        return It;
    }
    return nullptr;
  }

  static SmallVector<SDValue, 2> partsOf(const TypeLegalizerLayout &Tables, SDValue Whole) {
    unsigned Number = Tables.Numbers.lookup(Whole);
    auto Latest = [&](unsigned Part) {
      while (unsigned Next = Tables.Replaced.lookup(Part))
        Part = Next;
      return Tables.Values.lookup(Part);
    };
    if (!Number)
      return {};
    if (Tables.Replaced.lookup(Number))
      return {Latest(Number)};
    for (auto *Table : {&Tables.ExpandedIntegers, &Tables.ExpandedFloats, &Tables.SplitVectors})
      if (auto [Low, High] = Table->lookup(Number); Low && High)
        return {Latest(Low), Latest(High)};
    for (auto *Table : {&Tables.PromotedIntegers, &Tables.ScalarizedVectors, &Tables.WidenedVectors})
      if (unsigned Part = Table->lookup(Number))
        return {Latest(Part)};
    for (auto &Table : Tables.Floats)
      if (unsigned Part = Table.lookup(Number))
        return {Latest(Part)};
    return {};
  }

  // VectorLegalizer::LegalizeOp calls itself on each operand, does its own work, and calls itself on each result.
  struct VectorCall {
    SDNode *Node;
    unsigned Operands = 0, Results = 0;

    bool takeOperand(SDValue Value) {
      while (!Results && Operands < Node->getNumOperands())
        if (Node->getOperand(Operands++) == Value)
          return true;
      return false;
    }
  };

  static SDValue onVector(void *This, SDValue Op) {
    if (!Current)
      return Detour<onVector>::Original(This, Op);
    VectorCall Call{Op.getNode()}, *Caller = std::exchange(InnermostVector, &Call);
    if (Caller && !Caller->takeOperand(Op) && Caller->Results < Caller->Node->getNumValues())
      Current->withInnerStep([&](InnerStep &Step) { Step.sendParts(SDValue(Caller->Node, Caller->Results++), Op); });
    start(Call.Node, Detour<onVector>::Body);
    SDValue Result = Detour<onVector>::Original(This, Op);
    InnermostVector = Caller;
    Current->withInnerStep([&](InnerStep &Step) {
      // With its new operands the node may equal another, which then takes its place.
      if (Call.Operands && !Call.Results && Result != Op && Result->getNumValues() == Op->getNumValues())
        for (unsigned Index = 0; Index < Op->getNumValues(); ++Index)
          Step.sendParts(Op.getValue(Index), Result.getValue(Index));
      Caller && !Caller->Results ? Step.start(Caller->Node) : Step.end();
    });
    return Result;
  }

  static void onOperation(void *This, SDNode *N) {
    auto Call = [&] {
      stopAt(N, Detour<onOperation>::Body);
      Detour<onOperation>::Original(This, N);
    };
    Current ? Current->legalize(N, Call) : Call();
  }

  static void start(const SDNode *N, const void *Resume) {
    Current->withInnerStep([&](InnerStep &Step) { Step.start(N); });
    stopAt(N, Resume);
  }

  static void stopAt(const SDNode *N, const void *Resume) {
    if (const Cell *C = Current && Stop.isSet() ? Current->graph().find(N) : nullptr)
      Stop.legalizerTakes(uint32_t(Current->span()), C->Id, N, Current->DAG, Resume);
  }

  static SDValue onLowerOperation(const TargetLowering *TLI, SDValue Op, SelectionDAG &DAG) {
    SDValue Result = Hook<onLowerOperation>::original(TLI)(TLI, Op, DAG);
    sendLowered(bool(Result));
    return Result;
  }

  template <bool OfResult>
  static void onLowerResults(const TargetLowering *TLI, SDNode *N, SmallVectorImpl<SDValue> &Results,
                             SelectionDAG &DAG) {
    Hook<onLowerResults<OfResult>>::original(TLI)(TLI, N, Results, DAG);
    sendLowered(!Results.empty());
  }

  static void sendLowered(bool HasResult) {
    if (Current)
      Current->withInnerStep([&](InnerStep &Step) {
        if (Step.announce())
          Out.begin(Tag::CustomLowered).word(HasResult).send();
      });
  }

  static SDValue onLowerCall(const TargetLowering *TLI, TargetLowering::CallLoweringInfo &Call,
                             SmallVectorImpl<SDValue> &Results) {
    if (auto *Callee = dyn_cast_or_null<ExternalSymbolSDNode>(Call.Callee.getNode()); Current && Callee)
      Current->withInnerStep([&](InnerStep &Step) {
        if (Step.announce())
          Out.begin(Tag::Libcall).text(Callee->getSymbol() ? Callee->getSymbol() : "").send();
      });
    return Hook<onLowerCall>::original(TLI)(TLI, Call, Results);
  }

  static inline const void *RunningTypes; // The type legalizer, once it is known.
  static inline VectorCall *InnermostVector;
};

} // namespace dagscope
