// What LLVM knows of a value's bits: reported when a predicate or a fold asks, and when dagscope does.
#pragma once

#include "detour.h"
#include "observer.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/SaveAndRestore.h"

namespace dagscope {

class Analyses {
public:
  // Only in a copy of llc, since it cannot be undone.
  static void watch() {
    if (std::exchange(IsWatching, true))
      return;
    detour<onMaskedValueIsZero, bool, SDValue, const APInt &, unsigned>(&SelectionDAG::MaskedValueIsZero);
    detour<onKnownBits, KnownBits, SDValue, const APInt &, unsigned>(&SelectionDAG::computeKnownBits);
    detour<onSignBits, unsigned, SDValue, const APInt &, unsigned>(&SelectionDAG::ComputeNumSignBits);
  }

  static void send(const SelectionDAG &DAG, SDValue Value, StringRef Function, const APInt &Mask = APInt()) {
    SaveAndRestore Inside(IsInside, true);
    const Cell *C = Current->graph().find(Value.getNode());
    EVT Type = Value.getValueType();
    if (!C || Value->isMachineOpcode() || !(Type.isInteger() || Type.isFloatingPoint()))
      return;
    KnownBits Known = DAG.computeKnownBits(Value);
    unsigned SignBits = Type.isInteger() ? DAG.ComputeNumSignBits(Value) : 1;
    bool IsNotPoison = DAG.isGuaranteedNotToBePoison(Value), IsDefined = DAG.isGuaranteedNotToBeUndefOrPoison(Value);
    Out.begin(Tag::Analysis).text(Function).word(C->Id).word(Value.getResNo()).word(Known.getBitWidth());
    for (const APInt *Bits : {&Mask, &std::as_const(Known.Zero), &std::as_const(Known.One)})
      Out.text(toString(*Bits, 16, /*Signed=*/false));
    Out.word(SignBits).word(IsNotPoison).word(IsDefined).send();
  }

private:
  template <auto Replacement, class Result, class... Parameters>
  static void detour(Result (SelectionDAG::*Method)(Parameters...) const) {
    Detour<Replacement>::installIfPossible(addressOf(Method));
  }

  template <auto Replacement>
  static auto report(StringRef Function, const SelectionDAG *DAG, SDValue Value, const APInt &Bits, unsigned Depth) {
    SingleStep::Suspended Unstepped;
    if (!IsInside)
      send(*DAG, Value, Function, Function == "MaskedValueIsZero" ? Bits : APInt());
    SaveAndRestore Inside(IsInside, true);
    return Detour<Replacement>::Original(DAG, Value, Bits, Depth);
  }

  static bool onMaskedValueIsZero(const SelectionDAG *DAG, SDValue Value, const APInt &Mask, unsigned Depth) {
    return report<onMaskedValueIsZero>("MaskedValueIsZero", DAG, Value, Mask, Depth);
  }

  static KnownBits onKnownBits(const SelectionDAG *DAG, SDValue Value, const APInt &Lanes, unsigned Depth) {
    return report<onKnownBits>("computeKnownBits", DAG, Value, Lanes, Depth);
  }

  static unsigned onSignBits(const SelectionDAG *DAG, SDValue Value, const APInt &Lanes, unsigned Depth) {
    return report<onSignBits>("ComputeNumSignBits", DAG, Value, Lanes, Depth);
  }

  static inline bool IsWatching, IsInside;
};

} // namespace dagscope
