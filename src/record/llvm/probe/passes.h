// Shows that llc gets on outside instruction selection, and names the pass in which it does not.
#pragma once

#include "detour.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Support/PrettyStackTrace.h"
#include <dlfcn.h>

namespace dagscope {

class Passes {
public:
  // Without both hooks nothing is counted, and then dagscope sets no limit.
  static void watch(const Module &M) {
    void *OfMachine = dlsym(RTLD_DEFAULT, "_ZN4llvm19MachineFunctionPass13runOnFunctionERNS_8FunctionE");
    void *OfFunction = dlsym(RTLD_DEFAULT, "_ZN4llvm13FPPassManager13runOnFunctionERNS_8FunctionE");
    if (Detour<onFunction>::Original || !movablePrologue(OfMachine) || !movablePrologue(OfFunction))
      return;
    Detour<onMachinePass>::installIfPossible(OfMachine);
    Detour<onFunction>::installIfPossible(OfFunction);
    Out.notePass(Instructions = InModule = M.getInstructionCount());
  }

  // As LLVM would print it in a crash.
  static void sendRunning() {
    SmallString<256> Text;
    raw_svector_ostream OS(Text);
    if (auto *Innermost = static_cast<const PrettyStackTraceEntry *>(SavePrettyStackState()))
      Innermost->print(OS);
    Out.begin(Tag::RunningPass).text(Text).send();
  }

  // The machine pass that is running, if that is known, and a number that differs for each run of one.
  static inline const Pass *Running;
  static inline uint64_t Runs;

private:
  static bool onFunction(void *Manager, Function &F) {
    Out.notePass(Instructions = F.getInstructionCount());
    bool Changed = Detour<onFunction>::Original(Manager, F);
    Out.notePass(Instructions = InModule);
    return Changed;
  }

  static bool onMachinePass(Pass *Self, Function &F) {
    Out.notePass(Instructions);
    Running = Self, ++Runs;
    bool Changed = Detour<onMachinePass>::Original(Self, F);
    Running = nullptr, ++Runs;
    return Changed;
  }

  static inline uint64_t InModule, Instructions;
};

} // namespace dagscope
