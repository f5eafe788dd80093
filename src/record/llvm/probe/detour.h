// Hooks on functions that are called directly. The function's first instructions become a jump to its replacement,
// and are moved to a page nearby, from where they go on into the rest of the function.
#pragma once

#include "channel.h"
#include "llvm/Support/MathExtras.h"
#include <string>

namespace dagscope {

#if defined(__x86_64__)

// The length of an instruction that can be moved, or else 0. Functions start by saving registers and
// moving arguments, so only such instructions are known.
inline size_t movableLength(const uint8_t *Start, const uint8_t **FromRip = nullptr) {
  const uint8_t *At = Start;
  if (!memcmp(At, "\xf3\x0f\x1e\xfa", 4)) // endbr64
    return 4;
  bool IsWord = *At == 0x66;
  At += IsWord;
  At += *At == 0x64;          // fs:, for the stack protector
  At += (*At & 0xf0) == 0x40; // REX
  uint8_t Opcode = *At++;
  size_t Immediate = 0;
  if ((Opcode & 0xf8) == 0x50 || Opcode == 0x90) // push, nop
    return At - Start;
  if ((Opcode & 0xf8) == 0xb8 && !IsWord) // mov with an immediate
    return At - Start + (At - Start > 1 && At[-2] & 8 ? 8 : 4);
  if (Opcode == 0x80 || Opcode == 0x81 || Opcode == 0x83) // arithmetic with an immediate
    Immediate = Opcode != 0x81 ? 1 : IsWord ? 2 : 4;
  else if (Opcode == 0x0f && memchr("\x1f\x6e\xb6\xb7\xbe\xbf\xef\x57", *At, 8)) // nop, movq, movzx, movsx, pxor, xorps
    ++At;
  else if (!memchr("\x31\x33\x63\x85\x88\x89\x8b\x8d", Opcode, 8)) // xor, movsxd, test, mov, lea
    return 0;
  unsigned Mode = *At >> 6, Base = *At++ & 7;
  if (Mode == 0 && Base == 5 && FromRip)
    *FromRip = At;
  if (Mode != 3 && Base == 4)
    Base = *At++ & 7;
  return At - Start + Immediate + (Mode == 1 ? 1 : Mode == 2 || (Mode == 0 && Base == 5) ? 4 : 0);
}

// With assertions, a function may begin by loading the debug flag, from a place relative to rip.
inline void adjustMoved(uint8_t *Copy, const uint8_t *Code, size_t Size) {
  for (size_t Offset = 0; Offset < Size;) {
    const uint8_t *FromRip = nullptr;
    Offset += movableLength(Code + Offset, &FromRip);
    if (!FromRip)
      continue;
    int32_t Distance;
    memcpy(&Distance, FromRip, sizeof Distance);
    require(llvm::isInt<32>(Distance + (Code - Copy)), "what a hooked function refers to is near its code");
    Distance += Code - Copy;
    memcpy(Copy + (FromRip - Code), &Distance, sizeof Distance);
  }
}

constexpr size_t NearJumpSize = 5;

inline void writeNearJump(uint8_t *At, const uint8_t *Page) {
  int32_t Distance = Page - (At + NearJumpSize);
  At[0] = 0xe9;
  memcpy(At + 1, &Distance, sizeof Distance);
}

constexpr char FarJump[] = "\xff\x25\0\0\0\0"; // jmp *0(%rip)

#elif defined(__aarch64__)

inline size_t movableLength(const uint8_t *At) {
  uint32_t Word;
  memcpy(&Word, At, sizeof Word);
  bool IsHint = (Word & 0xfffff01f) == 0xd503201f, IsBranchOrSystem = (Word & 0x1c000000) == 0x14000000;
  bool UsesPc = (Word & 0x9f000000) == 0x10000000 || (Word & 0x3b000000) == 0x18000000; // adr, ldr of a literal
  return UsesPc || (IsBranchOrSystem && !IsHint) ? 0 : 4;
}

constexpr uint32_t Adrp = 0x90000000;

// The instruction at At that puts the page of Target in a register.
inline uint32_t encodeAdrp(uint32_t Register, const uint8_t *At, uintptr_t Target) {
  int64_t Pages = (Target >> 12) - (reinterpret_cast<uintptr_t>(At) >> 12);
  require(llvm::isInt<21>(Pages), "what a hooked function refers to is near its code");
  return Adrp | (Pages & 3) << 29 | (Pages >> 2 & 0x7ffff) << 5 | Register;
}

// An adrp counts pages from its own address.
inline void adjustMoved(uint8_t *Copy, const uint8_t *Code, size_t Size) {
  for (size_t Offset = 0; Offset < Size; Offset += 4) {
    uint32_t Word;
    memcpy(&Word, Code + Offset, sizeof Word);
    if ((Word & 0x9f000000) != Adrp)
      continue;
    int64_t Pages = llvm::SignExtend64<21>((Word >> 5 & 0x7ffff) << 2 | (Word >> 29 & 3));
    Word = encodeAdrp(Word & 31, Copy + Offset, reinterpret_cast<uintptr_t>(Code + Offset) + Pages * 4096);
    memcpy(Copy + Offset, &Word, sizeof Word);
  }
}

constexpr size_t NearJumpSize = 8;

inline void writeNearJump(uint8_t *At, const uint8_t *Page) {
  uint32_t Words[] = {encodeAdrp(17, At, reinterpret_cast<uintptr_t>(Page)), 0xd61f0220}; // adrp x17; br x17
  memcpy(At, Words, sizeof Words);
}

constexpr char FarJump[] = "\x51\0\0\x58\x20\x02\x1f\xd6"; // ldr x17, .+8; br x17

#else
#error "dagscope's probe runs on x86-64 and AArch64"
#endif

// Returns the end of what it wrote.
inline uint8_t *writeFarJump(uint8_t *At, const void *Target) {
  return static_cast<uint8_t *>(mempcpy(mempcpy(At, FarJump, sizeof FarJump - 1), &Target, sizeof Target));
}

inline uint8_t *freePageNear(const uint8_t *Code) {
  constexpr intptr_t Stride = 1 << 16, Reach = 1 << 30;
  for (intptr_t Distance = Stride; Distance < Reach; Distance += Distance / 8 / Stride * Stride + Stride)
    for (intptr_t Offset : {-Distance, Distance}) {
      void *Wanted = reinterpret_cast<void *>((reinterpret_cast<intptr_t>(Code) & -Stride) + Offset);
      void *Page = mmap(Wanted, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (Page == Wanted)
        return static_cast<uint8_t *>(Page);
      munmap(Page, getpagesize());
    }
  require(false, "there is free address space near LLVM's code");
  return nullptr;
}

// The length of the instructions that a detour would move. 0 if it cannot, or if there is no function.
inline size_t movablePrologue(const void *Function) {
  size_t Moved = 0;
  for (size_t Length; Function && Moved < NearJumpSize; Moved += Length)
    if (!(Length = movableLength(static_cast<const uint8_t *>(Function) + Moved)))
      return 0;
  return Moved;
}

// Of a method that is not virtual.
template <class Method> void *addressOf(Method Pointer) {
  void *Function;
  memcpy(&Function, &Pointer, sizeof Function);
  return Function;
}

// Sends every call of a function to the free function Replacement.
template <auto Replacement> struct Detour {
  static void install(void *Function, const std::string &Name) {
    require(Function, (Name + " is a function of its own, which the probe can find").c_str());
    require(movablePrologue(Function), (Name + " starts with instructions that the probe can move").c_str());
    installIfPossible(Function);
  }

  static void installIfPossible(void *Function) {
    auto *Code = static_cast<uint8_t *>(Function);
    size_t Moved = movablePrologue(Function);
    if (!Moved)
      return;
    uint8_t *Page = freePageNear(Code), *Prologue = writeFarJump(Page, reinterpret_cast<void *>(Replacement));
    Body = Code + Moved;
    memcpy(Prologue, Code, Moved);
    adjustMoved(Prologue, Code, Moved);
    makeExecutable(Page, writeFarJump(Prologue + Moved, Body));
    Original = reinterpret_cast<decltype(Replacement)>(Prologue);
    protect(Code, Code + NearJumpSize, PROT_READ | PROT_WRITE | PROT_EXEC);
    writeNearJump(Code, Page);
    // This also turns off BTI for these pages, which would forbid the jump to Body.
    makeExecutable(Code, Code + Moved + 1);
  }

  static inline decltype(Replacement) Original;
  static inline const uint8_t *Body; // The first of the function's instructions that is still in its place.

private:
  static void protect(uint8_t *Start, uint8_t *End, int Access) {
    Start -= reinterpret_cast<uintptr_t>(Start) % getpagesize();
    require(mprotect(Start, End - Start, Access) == 0, "the system lets a process change its own code");
  }

  static void makeExecutable(uint8_t *Start, uint8_t *End) {
    protect(Start, End, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(reinterpret_cast<char *>(Start), reinterpret_cast<char *>(End));
  }
};

} // namespace dagscope
