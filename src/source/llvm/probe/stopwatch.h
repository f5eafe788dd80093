// LLVM's own processor time: the watch stands still while the probe works.
#pragma once

#include "channel.h"
#include <ctime>
#include <utility>

namespace dagscope {

class Stopwatch {
public:
  void switchOn() {
    IsOn = true;
    for (int Sample = 0; Sample < 100; ++Sample) {
      uint64_t Before = now();
      ReadingCost = std::min(ReadingCost, now() - Before);
    }
  }

  void pause() {
    if (IsOn && Pauses++ == 0)
      Lap += std::max(now() - Resumed, ReadingCost) - ReadingCost;
  }

  void resume() {
    if (IsOn && --Pauses == 0)
      Resumed = now();
  }

  void discardLap() { Lap = 0; }

  // IsShared says that the lap may hold work of more than the stretch that it ends.
  void sendLap(bool IsShared) {
    if (IsOn)
      Out.begin(Tag::Lap).wide(std::exchange(Lap, 0)).word(IsShared).send();
  }

private:
  static uint64_t now() {
    timespec Time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &Time);
    return Time.tv_sec * 1'000'000'000ull + Time.tv_nsec;
  }

  bool IsOn = false;
  unsigned Pauses = 0;
  uint64_t Resumed = 0, Lap = 0, ReadingCost = UINT64_MAX;
};

inline Stopwatch Watch;

} // namespace dagscope
