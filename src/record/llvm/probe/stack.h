// Call stacks: one for each change to the graph, and a last one when llc dies or is stopped.
// They go out as addresses. attribution/ picks the one that tells who made a step's change.
#pragma once

#include "channel.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include <climits>
#include <link.h>
#include <unwind.h>

namespace dagscope {

enum class RuleEvidence : uint32_t { Made, Rewired, TargetAsked, TargetDeclined, ChangedInPlace };

inline void sendEvidence(RuleEvidence Kind, uint32_t Node = None, uint32_t Stack = None) {
  Out.begin(Tag::RuleEvidence).word(uint32_t(Kind)).word(Node).word(Stack).send();
}

// The executable first, then each library: its path, its load bias, its bounds, and whether it is the probe.
inline void sendLoadedObjects() {
  Out.begin(Tag::Objects);
  auto Add = [](dl_phdr_info *Object, size_t, void *) {
    char Path[PATH_MAX];
    uintptr_t Start = UINTPTR_MAX, End = 0;
    for (const auto &Segment : llvm::ArrayRef(Object->dlpi_phdr, Object->dlpi_phnum))
      if (Segment.p_type == PT_LOAD) {
        Start = std::min<uintptr_t>(Start, Object->dlpi_addr + Segment.p_vaddr);
        End = std::max<uintptr_t>(End, Object->dlpi_addr + Segment.p_vaddr + Segment.p_memsz);
      }
    uintptr_t Here = reinterpret_cast<uintptr_t>(&sendLoadedObjects);
    Out.text(realpath(*Object->dlpi_name ? Object->dlpi_name : "/proc/self/exe", Path) ? Path : Object->dlpi_name);
    Out.wide(Object->dlpi_addr).wide(Start).wide(End).word(Start <= Here && Here < End);
    return 0;
  };
  dl_iterate_phdr(Add, nullptr);
  Out.send();
}

class Stacks {
public:
  // The number of the caller's stack, up to the frame that holds Floor. A new stack is sent first.
  __attribute__((noinline)) uint32_t capture(const void *Floor, bool Verify) {
    Frame Caller{reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
                 reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + 2 * sizeof(void *)};
    if (!walk(Caller, reinterpret_cast<uintptr_t>(Floor))) {
      unwind(Caller.Return, reinterpret_cast<uintptr_t>(Floor));
    } else if (Verify) {
      auto Walked = Returns;
      unwind(Caller.Return, reinterpret_cast<uintptr_t>(Floor));
      require(Walked == Returns, "a walk by frame sizes finds the stack that the unwinder does");
    }
    llvm::StringRef Key(reinterpret_cast<const char *>(Returns.data()), Returns.size_in_bytes());
    auto [Entry, IsNew] = Numbers.try_emplace(Key, Numbers.size());
    if (IsNew) {
      Out.begin(Tag::Stack);
      for (uintptr_t Return : Returns)
        Out.wide(Return - 1); // Within the call.
      Out.send();
    }
    return Entry->second;
  }

private:
  struct Frame {
    uintptr_t Return, Bottom; // Where it goes on after its call, and its stack pointer at that call.
  };

  // The unwinder costs microseconds a frame, but a call site's frame nearly always has the size that it had before.
  // Where it has not, the walk misses the frame beyond the floor, and fails.
  bool walk(Frame At, uintptr_t Floor) {
#ifdef __x86_64__
    Returns.clear();
    while (At.Bottom <= Floor) {
      // The highest addresses are DenseMap's own markers.
      uintptr_t Size = At.Return < INTPTR_MAX ? Sizes.lookup(At.Return) : 0;
      if (!Size || At.Bottom + Size > Beyond.Bottom)
        return false;
      Returns.push_back(At.Return);
      At.Bottom += Size;
      At.Return = reinterpret_cast<const uintptr_t *>(At.Bottom)[-1];
    }
    return At.Bottom == Beyond.Bottom && At.Return == Beyond.Return;
#else
    return false;
#endif
  }

  void unwind(uintptr_t FirstReturn, uintptr_t Floor) {
    Returns.clear();
    auto Visit = [&](Frame At) {
      if (Returns.empty() && At.Return != FirstReturn)
        return _URC_NO_REASON;
      if (!Returns.empty())
        Sizes[Beyond.Return] = At.Bottom - Beyond.Bottom;
      Beyond = At;
      if (At.Bottom > Floor)
        return _URC_END_OF_STACK;
      Returns.push_back(At.Return);
      return _URC_NO_REASON;
    };
    _Unwind_Backtrace(
        [](_Unwind_Context *Context, void *Visitor) {
          return (*static_cast<decltype(Visit) *>(Visitor))({_Unwind_GetIP(Context), _Unwind_GetCFA(Context)});
        },
        &Visit);
  }

  llvm::SmallVector<uintptr_t, 32> Returns;
  llvm::DenseMap<uintptr_t, uintptr_t> Sizes;
  llvm::StringMap<uint32_t> Numbers;
  Frame Beyond{};
};

inline Stacks &AllStacks = *new Stacks;

// For a signal handler: it allocates nothing, and does not need the ring, which may be full or half written.
// The frames of the handler are left out, and so are those below Ceiling, which are the probe's own work.
inline void leaveLastStack(const void *Ceiling = nullptr) {
  constexpr size_t MaxDepth = 1 << 21; // A damaged stack can lead the unwinder in a circle.
  struct Walk {
    Channel::LastStack &Last;
    uintptr_t Ceiling;
    size_t Depth;
  } State{Out.lastStack(), reinterpret_cast<uintptr_t>(Ceiling), 0};
  if (State.Last.Depth.load())
    return;
  _Unwind_Backtrace(
      [](_Unwind_Context *Context, void *Untyped) {
        auto &State = *static_cast<Walk *>(Untyped);
        int WasInterrupted = 0;
        uintptr_t Address = _Unwind_GetIPInfo(Context, &WasInterrupted);
        if (WasInterrupted || _Unwind_GetCFA(Context) <= State.Ceiling)
          State.Depth = 0;
        if (Address) {
          constexpr size_t Half = sizeof State.Last.Addresses / sizeof(uint64_t) / 2;
          State.Last.Addresses[State.Depth < Half ? State.Depth : Half + State.Depth % Half] =
              Address - !WasInterrupted;
          ++State.Depth;
        }
        return State.Depth < MaxDepth ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &State);
  State.Last.Depth.store(State.Depth);
}

} // namespace dagscope
