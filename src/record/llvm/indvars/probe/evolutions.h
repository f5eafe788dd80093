// Each value's scalar evolution. A question changes ScalarEvolution's later answers, and even a private instance
// makes constants and value handles, so the questions are asked in a forked copy of opt.
#pragma once

#include "function_text.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include <csignal>
#include <sys/wait.h>

namespace dagscope {

constexpr unsigned EvolutionSeconds = 5;

// A line for each value: its key, a space, and its evolution.
inline void printEvolutions(llvm::Function &F, const FunctionText &Keys, llvm::raw_ostream &OS) {
  llvm::TargetLibraryInfoImpl Library{llvm::Triple(F.getParent()->getTargetTriple())};
  llvm::TargetLibraryInfo TLI(Library, &F);
  llvm::AssumptionCache Assumptions(F);
  llvm::DominatorTree Dominators(F);
  llvm::LoopInfo Loops(Dominators);
  llvm::ScalarEvolution SE(F, TLI, Assumptions, Dominators, Loops);
  for (llvm::Instruction &I : llvm::instructions(F))
    if (SE.isSCEVable(I.getType()) && !llvm::isa<llvm::CmpInst>(I))
      OS << Keys.keyOf(&I) << ' ' << *SE.getSCEV(&I) << '\n';
}

inline void sendEvolutions(llvm::Function &F, const FunctionText &Keys, bool IsAfter) {
  int Pipe[2];
  require(pipe(Pipe) == 0, "opt can open a pipe");
  pid_t Child = fork();
  if (Child == 0) {
    // The copy's death is not opt's, so LLVM's handlers and the probe's must not report it.
    for (int Signal = 1; Signal < NSIG; ++Signal)
      signal(Signal, SIG_DFL);
    close(STDERR_FILENO);
    alarm(EvolutionSeconds);
    llvm::raw_fd_ostream OS(Pipe[1], false);
    printEvolutions(F, Keys, OS);
    OS.flush();
    _exit(0);
  }
  close(Pipe[1]);
  std::string Text;
  char Buffer[4096];
  for (ssize_t Size; (Size = read(Pipe[0], Buffer, sizeof Buffer)) > 0;)
    Text.append(Buffer, Size);
  close(Pipe[0]);
  int Status = 1;
  bool IsWhole = Child > 0 && waitpid(Child, &Status, 0) == Child && Status == 0;
  begin(IRTag::Evolutions).word(IsAfter).word(IsWhole).text(IsWhole ? Text : "").send();
}

} // namespace dagscope
