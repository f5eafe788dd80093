// The way out: a ring buffer in memory shared with dagscope. A published record survives any death of llc.
// wire.rs reads what is written here.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace dagscope {

enum class Tag : uint32_t {
  Failure,
  Module,
  Function,
  SkippedFunction,
  FunctionEnd,
  Block,
  Node,
  Operands,
  Gone,
  Merged,
  Root,
  Sweep,
  Scan,
  Worklist,
  Begin,
  Combine,
  NestedCombine,
  UseLists,
  Objects,
  Stack,
  RuleEvidence,
  Elapsed,
  SelectionFailure,
  HookQuery,
  Loaded,
  TypeAction,
  OperationAction,
  InnerBegin,
  InnerEnd,
  Parts,
  CustomLowered,
  Libcall,
  Instruction,
  Features,
  RunningPass,
  Paused,
  Table,
  Texts,
  Answer,
  Analysis,
  Path,
  Printed,
  Included,
};

constexpr uint32_t None = ~0u;

class Channel {
public:
  struct LastStack {
    std::atomic<uint64_t> Depth;
    // Of a deeper stack, the first half holds the innermost frames, and the second a ring of the outermost.
    uint64_t Addresses[510];
  };

  LastStack &lastStack() { return Shared->Last; }

  // Passes outside selection send no records, so this is how dagscope knows that llc gets on.
  void notePass(uint64_t Instructions) {
    Shared->Instructions.store(Instructions, std::memory_order_relaxed);
    Shared->Passes.store(++Passes, std::memory_order_relaxed);
  }

  void open(int Descriptor) {
    struct stat File;
    void *Memory = MAP_FAILED;
    if (fstat(Descriptor, &File) == 0)
      Memory = mmap(nullptr, File.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, Descriptor, 0);
    if (Memory == MAP_FAILED) {
      perror("dagscope's probe cannot map its channel");
      _exit(1);
    }
    close(Descriptor);
    // What a wrapper script prints is not to get into the output.
    if (const char *Output = getenv("DAGSCOPE_PROBE_OUTPUT"))
      dup2(atoi(Output), STDOUT_FILENO);
    Shared = static_cast<Positions *>(Memory);
    Ring = static_cast<char *>(Memory) + sizeof(Positions);
    Capacity = File.st_size - sizeof(Positions);
  }

  bool isOpen() const { return Shared != &Unshared; }
  void disconnect() { Shared = &Unshared, Socket = -1; }

  // In place of the ring, while dagscope asks questions. Records are dropped until it is unmuted.
  int Socket = -1;
  bool IsMuted = true;

  Channel &begin(Tag Kind) {
    Record.clear();
    return word(0).word(uint32_t(Kind));
  }

  Channel &word(uint32_t Value) {
    Record.push_back(Value);
    return *this;
  }

  Channel &wide(uint64_t Value) { return word(Value).word(Value >> 32); }

  Channel &text(llvm::StringRef Text) {
    size_t Start = word(Text.size()).Record.size();
    Record.resize(Start + (Text.size() + 3) / 4);
    if (!Text.empty())
      memcpy(Record.data() + Start, Text.data(), Text.size());
    return *this;
  }

  void send() {
    if (Socket >= 0 && !IsMuted)
      return sendOnSocket();
    // A signal handler may find a record half written, and must not add to it.
    if (!isOpen() || IsSending)
      return;
    IsSending = true;
    size_t Left = Record.size() * 4;
    Record[0] = Left;
    for (const char *From = reinterpret_cast<const char *>(Record.data()); Left;) {
      while (Written - SeenRead == Capacity) {
        SeenRead = Shared->Read.load(std::memory_order_acquire);
        if (Written - SeenRead == Capacity)
          usleep(200);
      }
      size_t Offset = Written & (Capacity - 1);
      size_t Size = std::min<size_t>({Left, Capacity - Offset, Capacity - (Written - SeenRead)});
      memcpy(Ring + Offset, From, Size);
      From += Size;
      Left -= Size;
      Written += Size;
      Shared->Written.store(Written, std::memory_order_release);
    }
    IsSending = false;
  }

private:
  void sendOnSocket() {
    Record[0] = Record.size() * 4;
    for (llvm::StringRef Left(reinterpret_cast<const char *>(Record.data()), Record[0]); !Left.empty();) {
      ssize_t Size = write(Socket, Left.data(), Left.size());
      if (Size <= 0)
        _exit(1);
      Left = Left.drop_front(Size);
    }
  }

  struct Positions {
    alignas(64) std::atomic<uint64_t> Written;
    alignas(64) std::atomic<uint64_t> Read;
    alignas(64) std::atomic<uint64_t> Passes;
    std::atomic<uint64_t> Instructions;
    alignas(64) LastStack Last;
  };
  Positions Unshared{}; // Until the channel is opened, which it is only when dagscope records.
  Positions *Shared = &Unshared;
  char *Ring = nullptr;
  uint64_t Capacity = 0; // A power of two.
  uint64_t Written = 0, SeenRead = 0, Passes = 0;
  volatile bool IsSending = false;
  llvm::SmallVector<uint32_t, 0> Record;
};

// Never destroyed, since the probe still reports while llc exits.
inline Channel &Out = *new Channel;

// Stops llc when something that the probe relies on is not so. It never guesses.
inline void require(bool Holds, const char *Assumption) {
  if (Holds)
    return;
  if (!Out.isOpen())
    fprintf(stderr, "dagscope's probe assumes that %s. That does not hold here.\n", Assumption);
  Out.begin(Tag::Failure).text(Assumption).send();
  _exit(1);
}

} // namespace dagscope
