// Hooks on virtual calls.
#pragma once

#include "channel.h"
#include <optional>
#include <utility>
#include <vector>

namespace dagscope {

inline void **vtableOf(const void *Object) { return *static_cast<void **const *>(Object); }

// In the Itanium ABI a pointer to a virtual member holds its offset in the table, and a bit that says it is virtual.
template <class Method> std::optional<size_t> vtableSlot(Method Pointer) {
  uintptr_t Words[2];
  memcpy(Words, &Pointer, sizeof Words);
#ifdef __aarch64__
  bool IsVirtual = Words[1] & 1;
#else
  bool IsVirtual = Words[0] & 1;
#endif
  return IsVirtual ? std::optional(Words[0] / sizeof(void *)) : std::nullopt;
}

// Sends a virtual function to the free function Replacement, in the class of each object given.
template <auto Replacement> class Hook {
public:
  template <class Method> static void install(const void *Object, Method Pointer) {
    std::optional<size_t> Slot = vtableSlot(Pointer);
    require(Slot.has_value(), "the methods of TargetLowering and SelectionDAGISel that the probe hooks are virtual");
    void **Entry = vtableOf(Object) + *Slot;
    if (*Entry == reinterpret_cast<void *>(Replacement))
      return;
    uintptr_t Page = getpagesize();
    void *Start = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(Entry) & -Page);
    // Without RELRO a table can share its page with code, which has to stay executable.
    require(mprotect(Start, Page, PROT_READ | PROT_WRITE | PROT_EXEC) == 0 ||
                mprotect(Start, Page, PROT_READ | PROT_WRITE) == 0,
            "LLVM's virtual tables can be made writable");
    originals().emplace_back(vtableOf(Object), *Entry);
    *Entry = reinterpret_cast<void *>(Replacement);
  }

  static decltype(Replacement) original(const void *Object) {
    for (auto [Table, Function] : originals())
      if (Table == vtableOf(Object))
        return reinterpret_cast<decltype(Replacement)>(Function);
    require(false, "a hook is called only through a table that the probe patched");
    return nullptr;
  }

private:
  static std::vector<std::pair<void **, void *>> &originals() {
    static auto *Originals = new std::vector<std::pair<void **, void *>>;
    return *Originals;
  }
};

} // namespace dagscope
