// Finds the private functions that the probe hooks. They have no symbol in a stripped LLVM, but they make virtual
// calls. So a forked copy of llc combines an empty DAG, and notes where those calls come from.
#pragma once

#include "versions.h"
#include "vtable.h"
#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include <csignal>
#include <sys/wait.h>
#include <unwind.h>

namespace dagscope {

// For a forked copy of llc. However it ends, it must say nothing: not to the user, and not on the channel.
inline void silenceThisCopy() {
  Out.disconnect();
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  for (int Signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGTERM, SIGALRM})
    signal(Signal, [](int) { _exit(1); });
  remove_fatal_error_handler();
  install_fatal_error_handler([](void *, const char *, bool) { _exit(1); });
}

// Each is null if it was not found.
struct Entries {
  void *Run;        // DAGCombiner::Run, or SelectionDAG::Combine where Run is inlined into that.
  void *Combine;    // DAGCombiner::combine.
  void *LegalizeOp; // SelectionDAGLegalize::LegalizeOp.

  // The DAG is ready for a function, and has only its entry token.
  static Entries find(SelectionDAGISel &Selector) {
    void *Memory = mmap(nullptr, sizeof(Entries), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Found = static_cast<Entries *>(Memory);
    pid_t Copy = Memory == MAP_FAILED ? -1 : fork();
    require(Copy >= 0, "llc can fork a copy of itself");
    if (Copy == 0) {
      silenceThisCopy();
      SelectionDAG &DAG = *Selector.CurDAG;
      DAG.FLI = Selector.FuncInfo.get();
      DAG.FLI->MBB = &DAG.getMachineFunction().front();
      auto &TLI = const_cast<TargetLowering &>(DAG.getTargetLoweringInfo());
      TLI.setOperationAction(ISD::EntryToken, MVT::Other, TargetLowering::Custom);
      Hook<onLower>::install(&TLI, &TargetLowering::LowerOperation);
      Hook<onCommutative>::install(&TLI, &TargetLowering::isCommutativeBinOp);
      DAG.Combine(AfterLegalizeDAG, nullptr, CodeGenOptLevel::None);
      _exit(0);
    }
    while (waitpid(Copy, nullptr, 0) < 0 && errno == EINTR)
      ;
    return *Found;
  }

private:
  static SDValue onLower(const TargetLowering *, SDValue Node, SelectionDAG &) {
    Found->LegalizeOp = callers(__builtin_return_address(0))[0];
    return Node;
  }

  // combine asks this of every node that no fold has changed, even under -combiner-disabled.
  static bool onCommutative(const TargetLowering *, unsigned) {
    auto Functions = callers(__builtin_return_address(0));
    Found->Combine = Functions[0];
    Found->Run = Functions[1];
    _exit(0);
  }

  // The start of the function that Return lies in, and that of its caller.
  static std::array<void *, 2> callers(void *Return) {
    struct Walk {
      uintptr_t Return;
      std::array<void *, 2> Functions{};
    } State{reinterpret_cast<uintptr_t>(Return)};
    auto Visit = [](_Unwind_Context *Frame, void *Untyped) {
      auto &[Return, Functions] = *static_cast<Walk *>(Untyped);
      if (Functions[0] || _Unwind_GetIP(Frame) == Return)
        Functions[Functions[0] != nullptr] = reinterpret_cast<void *>(_Unwind_GetRegionStart(Frame));
      return Functions[1] ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(Visit, &State);
    return State.Functions;
  }

  static inline Entries *Found;
};

} // namespace dagscope
