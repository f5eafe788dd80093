// A view of the running DAGCombiner. Its class is private to DAGCombiner.cpp, so its layout is restated in
// versions.h, and checked here.
#pragma once

#include "mirror.h"

namespace dagscope {

class CombinerView {
public:
  CombinerView(const SelectionDAG &DAG, Mirror &Graph) : DAG(DAG), Graph(Graph) {}

  void startRun() {
    IsRunning = true;
    Queued.clear();
  }

  void endRun() {
    IsRunning = false;
    Graph.Combiner = Combiner = nullptr;
  }

  bool isRunning() const { return IsRunning; }

  // Called inside each pop, before anything below.
  void attach(const CombinerLayout *Found) {
    if (Combiner)
      return;
    require(Found->DAG == &DAG && Found->TLI == &DAG.getTargetLoweringInfo() &&
                Found->OptLevel <= CodeGenOptLevel::Aggressive && unsigned(Found->Level) <= AfterLegalizeDAG,
            "DAGCombiner starts with its DAG, target lowering and level");
    require(Found->Worklist.capacity() >= 64 && Found->Worklist.size() <= Found->Worklist.capacity(),
            "DAGCombiner's worklist follows its level and switches");
    Graph.Combiner = Combiner = Found;
    Level = Found->Level;
  }

  // Of the current run, or else of the last.
  CombineLevel level() const { return Level; }

  // From 0, in the order in which the combine phases run.
  uint32_t phaseNumber() const {
    return Level == BeforeLegalizeTypes ? 0 : Level == AfterLegalizeTypes ? 1 : Level == AfterLegalizeVectorOps ? 2 : 3;
  }

  // Reports the entries that are new since the last report. They are all above the old ones.
  void sendWorklist() {
    ArrayRef<SDNode *> Now = Combiner->Worklist;
    size_t Kept = std::min(Now.size(), Queued.size());
    for (size_t Index = Kept; Index && !Queued[Index - 1].is(Now[Index - 1]); --Index)
      if (Now[Index - 1])
        Kept = Index - 1;
    Queued.truncate(Kept);
    Out.begin(Tag::Worklist);
    for (size_t Index = Kept; Index < Now.size(); ++Index) {
      Cell *C = Graph.find(Now[Index]);
      require(!Now[Index] || (C && worklistIndex(Combiner, Now[Index]) == int(Index)),
              "each worklist entry is a live node that knows its index");
      Queued.push_back({C, C ? C->Id : None});
      if (C)
        Out.word(C->Id);
    }
    Out.send();
  }

  // A pop leaves its entry behind, just past the end, until something is pushed.
  bool nothingPushedSincePop(const SDNode *Popped) const {
    const auto &List = Combiner->Worklist;
    return List.size() < List.capacity() && List.data()[List.size()] == Popped;
  }

private:
  struct Entry {
    Cell *Target;
    uint32_t Id;
    bool is(const SDNode *N) const { return Target && Target->Live && Target->Id == Id && Target->Node == N; }
  };

  const SelectionDAG &DAG;
  Mirror &Graph;
  const CombinerLayout *Combiner = nullptr;
  CombineLevel Level = BeforeLegalizeTypes;
  bool IsRunning = false;
  SmallVector<Entry, 0> Queued;
};

} // namespace dagscope
