// Stops at one step, for dagscope's questions or for a debugger. debugger.rs gives the debugger the other half of this.
#pragma once

#include "channel.h"
#include "llvm/CodeGen/SelectionDAG.h"
#include <cinttypes>
#include <map>

extern "C" {
// The debugger breaks on dagscopeStops, reads these, and runs on to dagscopeResume, which is in LLVM's own code.
const void *volatile dagscopeNode;
const void *volatile dagscopeResume;
volatile int dagscopeIsHeld; // Set by the debugger.
__attribute__((noinline)) void dagscopeStops() { asm volatile(""); }
}

namespace dagscope {

// As in step_address.rs.
struct StepAddress {
  uint64_t Counter = 0; // Of the last pop.
  uint64_t Nth = 0;     // 0 for the pop itself. Otherwise the Nth selection after it,
  unsigned Span = None; // or the Nth time that this legalizer takes
  unsigned Node = None; // this node.
};

class StopPoint {
public:
  bool read(const char *Setting) {
    return IsSet = Setting && sscanf(Setting, "%" SCNu64 " %" SCNu64 " %u %u", &Wanted.Counter, &Wanted.Nth,
                                     &Wanted.Span, &Wanted.Node) >= 2;
  }

  // Returns whether no pop comes in between.
  bool moveTo(StepAddress Next) { return (Wanted = Next).Counter == Counter; }

  bool isSet() const { return IsSet; }

  void popStarts(uint64_t Now, const llvm::SDNode *Popped, const llvm::SelectionDAG &DAG, const void *Combine) {
    if (!IsSet)
      return;
    Counter = Now;
    Visits.clear();
    if (Counter == Wanted.Counter && !Wanted.Nth)
      handOver(Popped, DAG, Combine);
  }

  void selectionStarts(const llvm::SDNode *N, const llvm::SelectionDAG &DAG, const void *Select) {
    if (IsSet)
      legalizerTakes(None, None, N, DAG, Select);
  }

  void legalizerTakes(unsigned Span, unsigned Id, const llvm::SDNode *N, const llvm::SelectionDAG &DAG,
                      const void *Handler) {
    if (++Visits[{Span, Id}] == Wanted.Nth && Counter == Wanted.Counter && Span == Wanted.Span && Id == Wanted.Node)
      handOver(N, DAG, Handler);
  }

  void (*Pause)(const llvm::SDNode *) = nullptr; // In place of the debugger.

private:
  void handOver(const llvm::SDNode *N, const llvm::SelectionDAG &DAG, const void *Resume) {
    if (Pause)
      return Pause(N);
    fprintf(stderr, "dagscope: the %s node is (llvm::SDNode *)%p, kept in $node\n", N->getOperationName(&DAG).c_str(),
            static_cast<const void *>(N));
    dagscopeNode = N;
    dagscopeResume = Resume;
    dagscopeStops();
    // Tells `debug --batch` that the debugger has stopped.
    if (const char *Path = getenv("DAGSCOPE_PROBE_RECEIPT"); Path && dagscopeIsHeld)
      require(truncate(Path, 1) == 0, "dagscope waits for the debugger");
  }

  StepAddress Wanted;
  uint64_t Counter = UINT64_MAX;
  std::map<std::pair<unsigned, unsigned>, uint64_t> Visits; // Since that pop.
  bool IsSet = false;
};

inline StopPoint &Stop = *new StopPoint;

} // namespace dagscope
