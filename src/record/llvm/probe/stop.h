// Hands one step to a debugger. debugger.rs gives the debugger the other half of this.
#pragma once

#include "channel.h"
#include "llvm/CodeGen/SelectionDAG.h"
#include <cinttypes>

extern "C" {
// The debugger breaks on dagscopeStops, reads these, and runs on to dagscopeResume, which is in LLVM's own code.
const void *volatile dagscopeNode;
const void *volatile dagscopeResume;
volatile int dagscopeIsHeld; // Set by the debugger.
__attribute__((noinline)) void dagscopeStops() { asm volatile(""); }
}

namespace dagscope {

class StopPoint {
public:
  // "COUNTER N": the Nth selection after that counter, or with 0 the pop itself.
  // "COUNTER N SPAN NODE": the Nth time after that counter that this legalizer takes this node.
  bool read(const char *Setting) {
    return IsSet = Setting && sscanf(Setting, "%" SCNu64 " %" SCNu64 " %u %u", &Counter, &Left, &Span, &Node) >= 2;
  }

  bool isSet() const { return IsSet; }

  void combineStarts(uint64_t Now, const llvm::SDNode *Popped, const llvm::SelectionDAG &DAG, const void *Combine) {
    if (!IsSet || Now != Counter)
      return;
    IsReached = true;
    if (!Left)
      handOver(Popped, DAG, Combine);
  }

  void selectionStarts(const llvm::SDNode *N, const llvm::SelectionDAG &DAG, const void *Select) {
    if (IsReached && Span == None && Left && !--Left)
      handOver(N, DAG, Select);
  }

  void legalizerTakes(unsigned Now, unsigned Id, const llvm::SDNode *N, const llvm::SelectionDAG &DAG,
                      const void *Handler) {
    if (IsReached && Now == Span && Id == Node && Left && !--Left)
      handOver(N, DAG, Handler);
  }

private:
  static void handOver(const llvm::SDNode *N, const llvm::SelectionDAG &DAG, const void *Resume) {
    fprintf(stderr, "dagscope: the %s node is (llvm::SDNode *)%p, kept in $node\n", N->getOperationName(&DAG).c_str(),
            static_cast<const void *>(N));
    dagscopeNode = N;
    dagscopeResume = Resume;
    dagscopeStops();
    // Tells `debug --batch` that the debugger has stopped.
    if (const char *Path = getenv("DAGSCOPE_PROBE_RECEIPT"); Path && dagscopeIsHeld)
      require(truncate(Path, 1) == 0, "dagscope waits for the debugger");
  }

  uint64_t Counter = 0, Left = 0;
  unsigned Span = None, Node = None;
  bool IsSet = false, IsReached = false;
};

inline StopPoint ForDebugger;

} // namespace dagscope
