// A view of the running DAGCombiner. Its classes are private to DAGCombiner.cpp, so their layout is restated here
// and checked at each use.
#pragma once

#include "mirror.h"
#include "patch.h"
#include "llvm/CodeGen/DAGCombine.h"
#include "llvm/CodeGen/TargetLowering.h"

namespace dagscope {

using Listener = SelectionDAG::DAGUpdateListener;

struct CombinerLayout {
  const SelectionDAG *DAG;
  const TargetLowering *TLI;
  const void *TargetInfo;
  CombineLevel Level;
  CodeGenOptLevel OptLevel;
  bool Switches[5];
  SmallVector<SDNode *, 64> Worklist;
};

// WorklistInserter lives as long as DAGCombiner::Run, WorklistRemover for one pop.
struct CombinerListenerLayout {
  void **VTable;
  const void *Next, *DAG;
  const CombinerLayout *Combiner;
};

struct LegalizerLayout {
  const void *TM, *TLI, *DAG;
  const SmallPtrSetImpl<SDNode *> *LegalizedNodes;
};

constexpr int CombinedMark = -2;

// The two outermost listeners above ours, where there are any.
struct Listeners {
  const Listener *Outer = nullptr, *Inner = nullptr;

  explicit Listeners(const Listener &Ours) {
    for (const Listener *L = Ours.DAG.UpdateListeners; L && L != &Ours; L = L->Next)
      Inner = std::exchange(Outer, L);
  }
};

// Tells one pop from the next. Each makes a new WorklistRemover at the same address; giving it a copy of its
// virtual table marks it without changing what it does.
class PopMarks {
public:
  enum Mark { Unmarked, Relegalizing, Combining };

  Mark of(const Listener *Remover) const {
    void **Table = vtableOf(Remover);
    return Table == Copies[Combining] + Prefix      ? Combining
           : Table == Copies[Relegalizing] + Prefix ? Relegalizing
                                                    : Unmarked;
  }

  void set(const Listener *Remover, Mark Kind) {
    if (of(Remover) == Unmarked)
      Original = vtableOf(Remover);
    memcpy(Copies[Kind], Original - Prefix, sizeof Copies[Kind]);
    vtableOf(Remover) = Copies[Kind] + Prefix;
  }

private:
  static constexpr int Prefix = 2, Functions = 5; // Two destructors and three callbacks.
  void **Original = nullptr;
  void *Copies[3][Prefix + Functions] = {};
};

class CombinerView {
public:
  CombinerView(const SelectionDAG &DAG, Mirror &Graph) : DAG(DAG), Graph(Graph) {}

  void startRun() {
    Combiner = nullptr;
    Queued.clear();
  }

  // Whether the run that started last is still going.
  bool isRunning(const Listeners &Active) const {
    return !Combiner || (Active.Outer == Inserter && vtableOf(Inserter) == InserterTable);
  }

  // Called inside each pop, before anything below.
  void attach(const Listeners &Active) {
    require(Active.Inner, "the combiner has two listeners during a pop");
    if (Combiner)
      return;
    auto *Outer = reinterpret_cast<const CombinerListenerLayout *>(Active.Outer);
    auto *Inner = reinterpret_cast<const CombinerListenerLayout *>(Active.Inner);
    const CombinerLayout *Found = Outer->Combiner;
    require(Found == Inner->Combiner && peek(Found) == &DAG, "the combiner's listeners point at the combiner");
    require(Found->TLI == &DAG.getTargetLoweringInfo() && Found->OptLevel <= CodeGenOptLevel::Aggressive &&
                unsigned(Found->Level) <= AfterLegalizeDAG,
            "DAGCombiner starts with its DAG, target lowering and level");
    require(Found->Worklist.capacity() >= 64 && Found->Worklist.size() <= Found->Worklist.capacity(),
            "DAGCombiner's worklist follows its level and switches");
    Combiner = Found;
    Level = Found->Level;
    Inserter = Active.Outer;
    InserterTable = vtableOf(Inserter);
  }

  // Of the current run, or else of the last.
  CombineLevel level() const { return Level; }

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
      require(!Now[Index] || (C && Now[Index]->getCombinerWorklistIndex() == int(Index)),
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

  // The node that DAGCombiner::combine was called on. No field holds it, but some words of the stack always do.
  // The worklist reveals it on most pops, and those pops teach us which words to trust on the others.
  Cell &poppedNode(SDNode *const volatile *Stack) {
    static std::vector<ptrdiff_t> &Words = *new std::vector<ptrdiff_t>;
    if (Words.empty()) {
      ptrdiff_t Depth = reinterpret_cast<SDNode *const *>(Combiner) - Stack;
      require(Depth > 0 && Depth < MaxStackWords, "the combiner is on the stack, near its pops");
      for (ptrdiff_t Word = 0; Word < Depth; ++Word)
        Words.push_back(Word);
    }
    Cell *Known = poppedByWorklist();
    erase_if(Words, [&](ptrdiff_t Word) { return Known ? Stack[Word] != Known->Node : !wasPopped(Stack[Word]); });
    require(!Words.empty(), "the popped node is in the same stack word on every pop");
    if (Known)
      return *(Previous = Known);
    // A word that has not been written since the previous pop still holds that pop's node.
    auto IsStale = [&](ptrdiff_t Word) { return Previous && Stack[Word] == Previous->Node; };
    if (!all_of(Words, IsStale))
      erase_if(Words, IsStale);
    require(all_of(Words, [&](ptrdiff_t Word) { return Stack[Word] == Stack[Words[0]]; }),
            "the stack words that hold the popped node agree");
    return *(Previous = &Graph.get(Stack[Words[0]]));
  }

  // The node that SelectionDAG::LegalizeOp is working on. Its legalizer is the first on the stack below the pop.
  Cell &relegalizedNode(const Listener *Remover) const {
    auto *Floor = static_cast<const char *>(__builtin_frame_address(0));
    for (auto *At = reinterpret_cast<const char *>(std::max<const void *>(Combiner, Remover)); At > Floor; At -= 8) {
      LegalizerLayout Found;
      memcpy(&Found, At, sizeof Found);
      auto *Set = reinterpret_cast<const char *>(Found.LegalizedNodes);
      if (Found.TM != &DAG.getTarget() || Found.TLI != Combiner->TLI || Found.DAG != &DAG || Set < Floor ||
          Set > At + MaxStackWords || Found.LegalizedNodes->size() != 1)
        continue;
      if (Cell *C = Graph.find(*Found.LegalizedNodes->begin()))
        return *C;
    }
    require(false, "between two calls of combine, only LegalizeOp makes or replaces nodes");
    abort();
  }

private:
  static constexpr ptrdiff_t MaxStackWords = 1 << 16;

  struct Entry {
    Cell *Target;
    uint32_t Id;
    bool isLive() const { return Target && Target->Live && Target->Id == Id; }
    bool is(const SDNode *N) const { return isLive() && Target->Node == N; }
  };

  bool wasPopped(const SDNode *N) const { return Graph.find(N) && N->getCombinerWorklistIndex() == CombinedMark; }

  // Null when the node was both pushed and popped since the last look.
  Cell *poppedByWorklist() const {
    for (const Entry &Top : reverse(Queued))
      if (Top.isLive())
        return wasPopped(Top.Target->Node) ? Top.Target : nullptr;
    return nullptr;
  }

  const SelectionDAG &DAG;
  Mirror &Graph;
  const CombinerLayout *Combiner = nullptr;
  CombineLevel Level = BeforeLegalizeTypes;
  const Listener *Inserter = nullptr;
  void **InserterTable = nullptr;
  SmallVector<Entry, 0> Queued;
  Cell *Previous = nullptr;
};

} // namespace dagscope
