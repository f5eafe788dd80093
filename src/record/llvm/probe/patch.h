// Hooks on virtual calls, the only seams that a release build of LLVM leaves.
#pragma once

#include "channel.h"
#include <utility>
#include <vector>

namespace dagscope {

inline void **&vtableOf(const void *Object) { return *static_cast<void ***>(const_cast<void *>(Object)); }

// Sends the virtual function Method to the free function Replacement, in the class of each object given.
template <auto Method, auto Replacement> class Hook {
public:
  static void install(const void *Object) {
    void **Entry = vtableOf(Object) + slot();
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

  // In the Itanium ABI a pointer to a virtual member starts with its offset in the table, on x86 plus one.
  static size_t slot() {
    auto Pointer = Method;
    uintptr_t Offset;
    memcpy(&Offset, &Pointer, sizeof Offset);
    return Offset / sizeof(void *);
  }
};

// The pointer stored at Address, or null if that cannot be read. The kernel does the reading, so nothing faults.
inline void *peek(const void *Address) {
  static int Pipe[2];
  static bool Opened = pipe(Pipe) == 0;
  require(Opened, "the probe can open a pipe");
  void *Value = nullptr;
  if (write(Pipe[1], Address, sizeof Value) != sizeof Value || read(Pipe[0], &Value, sizeof Value) != sizeof Value)
    return nullptr;
  return Value;
}

} // namespace dagscope
