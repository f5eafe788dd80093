// Hands one pop or selection to a debugger. debugger.rs gives the debugger the other half of this.
#pragma once

#include "llvm/CodeGen/SelectionDAG.h"
#include <cinttypes>
#include <dlfcn.h>
#include <unwind.h>

extern "C" {
// The debugger breaks on dagscopeStops, reads these, and runs on to dagscopeResume, which is in LLVM's own code.
const void *volatile dagscopeNode;
const void *volatile dagscopeResume;
__attribute__((noinline)) void dagscopeStops() { asm volatile(""); }
}

namespace dagscope {

class StopPoint {
public:
  // "COUNTER N": the Nth selection after that counter, or with 0 the pop itself.
  bool read(const char *Setting) {
    return IsSet = Setting && sscanf(Setting, "%" SCNu64 " %" SCNu64, &Counter, &SelectionsLeft) == 2;
  }

  bool isSet() const { return IsSet; }

  void counterQueried(uint64_t Now, const llvm::SDNode *Popped, const llvm::SelectionDAG &DAG) {
    if (!IsSet || Now != Counter)
      return;
    IsReached = true;
    if (!SelectionsLeft)
      handOver(Popped, DAG, afterCounterQuery());
  }

  void selectionStarts(const llvm::SDNode *N, const llvm::SelectionDAG &DAG, const void *Select) {
    if (IsReached && SelectionsLeft && !--SelectionsLeft)
      handOver(N, DAG, Select);
  }

private:
  static void handOver(const llvm::SDNode *N, const llvm::SelectionDAG &DAG, const void *Resume) {
    fprintf(stderr, "dagscope: the %s node is (llvm::SDNode *)%p, kept in $node\n", N->getOperationName(&DAG).c_str(),
            static_cast<const void *>(N));
    if (!Resume)
      fputs("dagscope: this LLVM has inlined its debug counter, so the stop is in the probe; go up from it\n", stderr);
    dagscopeNode = N;
    dagscopeResume = Resume ? Resume : reinterpret_cast<void *>(dagscopeStops);
    dagscopeStops();
    if (!Resume)
      dagscopeStops();
  }

  // Where DebugCounter::shouldExecuteImpl returns to: the top of DAGCombiner::combine.
  static const void *afterCounterQuery() {
    struct Walk {
      void *Query = dlsym(RTLD_DEFAULT, "_ZN4llvm12DebugCounter17shouldExecuteImplERNS0_11CounterInfoE");
      bool IsPast = false;
      const void *Found = nullptr;
    } State;
    auto Visit = [](_Unwind_Context *Frame, void *Opaque) {
      Walk &State = *static_cast<Walk *>(Opaque);
      if (State.IsPast) {
        State.Found = reinterpret_cast<void *>(_Unwind_GetIP(Frame));
        return _URC_END_OF_STACK;
      }
      State.IsPast = reinterpret_cast<void *>(_Unwind_GetRegionStart(Frame)) == State.Query;
      return _URC_NO_REASON;
    };
    _Unwind_Backtrace(Visit, &State);
    return State.Found;
  }

  uint64_t Counter = 0, SelectionsLeft = 0;
  bool IsSet = false, IsReached = false;
};

} // namespace dagscope
