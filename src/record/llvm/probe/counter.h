// Counts the calls of DAGCombiner::combine, and skips some, as LLVM's dagcombine debug counter does in the builds
// where that works.
#pragma once

#include "channel.h"
#include <vector>

namespace dagscope {

class CombineCounter {
public:
  // The calls that run, in the syntax of -debug-counter: "0-15:17:20-32". With no text, all do.
  void allow(llvm::StringRef Text) {
    IsLimited = !Text.empty();
    for (llvm::StringRef Range; !Text.empty();) {
      std::tie(Range, Text) = Text.split(':');
      auto [First, Last] = Range.split('-');
      uint64_t From = 0, To = 0;
      bool AreNumbers = !First.getAsInteger(10, From) && !(Last.empty() ? First : Last).getAsInteger(10, To);
      require(AreNumbers && From <= To && (Allowed.empty() || Allowed.back().second < From),
              "DAGSCOPE_COMBINES holds rising ranges, such as 0-15:17:20-32");
      Allowed.emplace_back(From, To);
    }
  }

  // The number of this call, and whether it runs.
  std::pair<uint64_t, bool> next() {
    while (Current < Allowed.size() && Allowed[Current].second < Calls)
      ++Current;
    bool Runs = !IsLimited || (Current < Allowed.size() && Allowed[Current].first <= Calls);
    return {Calls++, Runs};
  }

private:
  std::vector<std::pair<uint64_t, uint64_t>> Allowed;
  size_t Current = 0;
  uint64_t Calls = 0;
  bool IsLimited = false;
};

} // namespace dagscope
