// Asks pattern predicates again with each subtarget feature switched, since an index alone tells nobody anything.
// This happens in a forked copy of an llc that is about to abort, so no trial can disturb it.
#pragma once

#include "entries.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Target/TargetMachine.h"
#include <ctime>
#include <malloc.h>

namespace dagscope {

// The features that the subtarget lacks, each with how many more it would bring.
inline void sendMissingFeatures(const TargetSubtargetInfo &Subtarget) {
  ArrayRef<SubtargetFeatureKV> Features = Subtarget.ProcFeatures;
  Out.begin(Tag::Features);
  for (const SubtargetFeatureKV &Feature : Features) {
    if (Subtarget.hasFeature(Feature.Value))
      continue;
    FeatureBitset Implied = Feature.Implies.getAsBitset();
    for (FeatureBitset Before; std::exchange(Before, Implied) != Implied;)
      for (const SubtargetFeatureKV &Other : Features)
        if (Before[Other.Value])
          Implied |= Other.Implies.getAsBitset();
    Out.text(featureName(Feature)).word((Implied & ~Subtarget.getFeatureBits()).count());
  }
  Out.send();
}

class FeatureTrials {
public:
  // Failed holds the indices of predicates that answered false.
  FeatureTrials(SelectionDAGISel &Selector, ArrayRef<unsigned> Failed)
      : Selector(Selector), Real(Selector.MF->getSubtarget()), Features(Real.ProcFeatures),
        Failed(Failed.take_front(64)) {}

  void send() {
    void *Memory = mmap(nullptr, sizeof(Results), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (Failed.empty() || !Out.isOpen() || Memory == MAP_FAILED)
      return;
    Shared = static_cast<Results *>(Memory);
    // A target may refuse a feature by dying. The next copy goes on with the next feature.
    for (time_t Deadline = time(nullptr) + Seconds; Shared->Started < Features.size() && time(nullptr) < Deadline;) {
      pid_t Copy = fork();
      if (Copy == 0)
        tryTheRest(Deadline);
      if (Copy < 0 || waitpid(Copy, nullptr, 0) < 0)
        break;
    }
    for (auto [Feature, Trial] : zip(Features, Shared->Trials))
      for (auto [Bit, Predicate] : enumerate(Failed)) {
        if (!(Trial.Passing >> Bit & 1))
          continue;
        Out.begin(Tag::FeatureTrial).word(Predicate).text(switched(Feature));
        for (const SubtargetFeatureKV &Other : Features)
          if (&Other != &Feature && Trial.Bits[Other.Value] != Real.hasFeature(Other.Value))
            Out.text(switched(Other));
        Out.send();
      }
  }

private:
  static constexpr time_t Seconds = 8;

  struct Results {
    size_t Started;
    struct {
      uint64_t Passing;
      FeatureBitset Bits;
    } Trials[MAX_SUBTARGET_FEATURES];
  };

  std::string switched(const SubtargetFeatureKV &Feature) const {
    return (Real.hasFeature(Feature.Value) ? "-" : "+") + std::string(featureName(Feature));
  }

  [[noreturn]] void tryTheRest(time_t Deadline) {
    silenceThisCopy();
    alarm(std::max<time_t>(Deadline - time(nullptr), 1));

    // Generated predicates reach the subtarget through a member of the target's own selector.
    SmallVector<const void **> Members;
    auto **Words = reinterpret_cast<const void **>(&Selector);
    for (size_t Index = 0; Index < malloc_usable_size(&Selector) / sizeof(void *); ++Index)
      if (Words[Index] == &Real)
        Members.push_back(Words + Index);
    Function &F = Selector.MF->getFunction();
    auto Ask = [&](const std::string &Change) {
      F.addFnAttr("target-features", Real.getFeatureString().str() + "," + Change);
      const TargetSubtargetInfo *Other = Selector.TM.getSubtargetImpl(F);
      for (const void **Member : Members)
        *Member = Other;
      uint64_t Passing = 0;
      for (auto [Bit, Predicate] : enumerate(Failed))
        Passing |= uint64_t(Selector.CheckPatternPredicate(Predicate)) << Bit;
      return std::pair(Passing, Other->getFeatureBits());
    };
    uint64_t PassingAnyway = Ask("").first;
    while (Shared->Started < Features.size()) {
      size_t Index = Shared->Started++;
      auto [Passing, Bits] = Ask(switched(Features[Index]));
      Shared->Trials[Index] = {Passing & ~PassingAnyway, Bits};
    }
    _exit(0);
  }

  SelectionDAGISel &Selector;
  const TargetSubtargetInfo &Real;
  ArrayRef<SubtargetFeatureKV> Features;
  ArrayRef<unsigned> Failed;
  Results *Shared = nullptr;
};

} // namespace dagscope
