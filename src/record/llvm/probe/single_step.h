// Reports each instruction that LLVM executes, with the depth of its call. The processor traps after each one, which
// takes microseconds, so this happens only on request, and in a copy of llc. Only x86-64 lets a process do it to
// itself.
#pragma once

#include "channel.h"
#include <csignal>
#include <utility>

namespace dagscope {

class SingleStep {
public:
  static void start() {
#ifdef __x86_64__
    Path = new Instruction[MaxInstructions];
    struct sigaction Action = {};
    Action.sa_sigaction = onTrap;
    Action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &Action, nullptr);
    trap(true);
#endif
  }

  // Returns whether no instruction is missing.
  static bool stop() {
    trap(false);
    send();
    return Count < MaxInstructions;
  }

  // While it lives, nothing is stepped. What is sent meanwhile follows the instructions before it.
  class Suspended {
  public:
    Suspended() : WasOn(IsOn) {
      if (__builtin_expect(WasOn, false))
        stop();
    }
    ~Suspended() {
      if (__builtin_expect(WasOn, false))
        trap(true);
    }

  private:
    bool WasOn;
  };

private:
  static constexpr size_t MaxInstructions = 400000, MaxDepth = 1024, TrapFlag = 0x100;

  struct Instruction {
    uint64_t Address;
    uint32_t Depth;
  };

  // It is a function of its own, so that it pushes onto no caller's red zone.
  __attribute__((noinline)) static void trap(bool On) {
#ifdef __x86_64__
    IsOn = On && Count < MaxInstructions;
    asm volatile("pushfq; andq %0, (%%rsp); orq %1, (%%rsp); popfq" ::"r"(~TrapFlag), "r"(IsOn ? TrapFlag : 0)
                 : "memory", "cc");
#endif
  }

  static void send() {
    Out.begin(Tag::Path);
    for (; Sent < Count; ++Sent)
      Out.wide(Path[Sent].Address).word(Path[Sent].Depth);
    Out.send();
  }

#ifdef __x86_64__
  static void onTrap(int, siginfo_t *, void *Context) {
    constexpr uint64_t LongestInstruction = 15;
    greg_t *Registers = static_cast<ucontext_t *>(Context)->uc_mcontext.gregs;
    uint64_t Address = Registers[REG_RIP], Top = Registers[REG_RSP];
    while (Depth && Top > Frames[Depth - 1])
      --Depth;
    bool HasPushed = std::exchange(LastTop, Top) == Top + sizeof(void *);
    // A call pushes the address of the instruction after it.
    if (HasPushed && Count && Depth < MaxDepth &&
        *reinterpret_cast<const uint64_t *>(Top) - Path[Count - 1].Address <= LongestInstruction)
      Frames[Depth++] = Top;
    Path[Count] = {Address, uint32_t(Depth)};
    if ((Count = Count + 1) == MaxInstructions)
      Registers[REG_EFL] &= ~TrapFlag;
  }

  static inline uint64_t Frames[MaxDepth], LastTop, Depth;
#endif

  static inline Instruction *Path;
  static inline volatile size_t Count;
  static inline size_t Sent;
  static inline bool IsOn;
};

} // namespace dagscope
