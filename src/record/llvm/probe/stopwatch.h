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

  bool isOn() const { return IsOn; }

  void pause() {
    if (IsOn && Pauses++ == 0)
      Elapsed += std::max(now() - Resumed, ReadingCost) - ReadingCost;
  }

  void resume() {
    if (IsOn && --Pauses == 0)
      Resumed = now();
  }

  void discardElapsed() { Elapsed = 0; }

  // IsShared says that the time may include work outside the span that is ending.
  void sendElapsed(bool IsShared) {
    if (IsOn)
      Out.begin(Tag::Elapsed).wide(std::exchange(Elapsed, 0)).word(IsShared).send();
  }

private:
  // Reading processor time takes a system call, which costs more than most pops. So the wall clock is read, and
  // processor time only after a gap long enough for the thread to have been off its processor.
  uint64_t now() {
    constexpr uint64_t LongGap = 30'000;
    uint64_t Wall = read(CLOCK_MONOTONIC), Gap = Wall - LastWall;
    if (Gap > LongGap) {
      uint64_t Processor = read(CLOCK_THREAD_CPUTIME_ID);
      Wall = read(CLOCK_MONOTONIC);
      Gap = std::max(Processor, Reading) - Reading;
    }
    LastWall = Wall;
    return Reading += Gap;
  }

  static uint64_t read(clockid_t Clock) {
    timespec Time;
    clock_gettime(Clock, &Time);
    return Time.tv_sec * 1'000'000'000ull + Time.tv_nsec;
  }

  bool IsOn = false;
  unsigned Pauses = 0;
  uint64_t LastWall = 0, Reading = 0, Resumed = 0, Elapsed = 0, ReadingCost = UINT64_MAX;
};

inline Stopwatch Watch;

} // namespace dagscope
