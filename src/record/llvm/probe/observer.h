// Follows one function through instruction selection, and says where each span of LLVM's work begins.
// The changes reported after a beginning belong to it.
#pragma once

#include "combiner.h"
#include "inner_step.h"
#include "single_step.h"
#include "stack.h"
#include "stopwatch.h"
#include "trials.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include "llvm/IR/InstIterator.h"
#include <csignal>

namespace dagscope {

enum class WorkSpan : uint32_t {
  Outside,
  Build,
  CombineStart,
  Combine,
  Relegalize,
  CombineEnd,
  BetweenPhases,
  LegalizeTypes,
  LegalizeVectors,
  LegalizeTypesAgain,
  Legalize,
  Preprocess,
  Select,
  NestedSelect,
  SelectRest,
  BetweenSelections,
  Postprocess,
};

using Listener = SelectionDAG::DAGUpdateListener;

// The two outermost listeners above ours, where there are any.
struct Listeners {
  const Listener *Outer = nullptr, *Inner = nullptr;

  explicit Listeners(const Listener &Ours) {
    for (const Listener *L = Ours.DAG.UpdateListeners; L && L != &Ours; L = L->Next)
      Inner = std::exchange(Outer, L);
  }
};

struct Settings {
  bool Verify = false;
  size_t FullScanLimit = 0;
};

class Observer : public Listener {
public:
  Observer(SelectionDAGISel &Selector, ModuleSlotTracker &Names, Settings Asked)
      : Listener(*Selector.CurDAG), Selector(Selector), Names(Names), Verify(Asked.Verify),
        Graph(DAG, Names, Asked.FullScanLimit), Combiner(DAG, Graph), Inner(DAG, Graph, Verify) {
    for (const Instruction &I : instructions(DAG.getMachineFunction().getFunction()))
      Instructions.try_emplace(&I, Instructions.size());
  }

  void NodeInserted(SDNode *N) override {
    Busy Guard(*this);
    // SelectionDAG::clear inserts the entry token anew.
    if (N == DAG.getEntryNode().getNode()) {
      require(Now == WorkSpan::Outside, "a DAG is cleared only after its selection");
      BlockIsOver = false;
      return;
    }
    if (BlockIsOver)
      return;
    if (Now == WorkSpan::Outside)
      beginBlock();
    Inner.announce();
    Graph.noticeDeletions(N);
    noticeSpan(N);
    Graph.insert(N, instructionOf(N));
    if (Now != WorkSpan::Build)
      sendEvidence(RuleEvidence::Made, Graph.get(N).Id, AllStacks.capture(this, Verify));
  }

  void NodeUpdated(SDNode *N) override {
    Busy Guard(*this);
    if (Now == WorkSpan::Outside)
      return;
    Inner.announce();
    Graph.noticeDeletions();
    noticeSpan(N);
    if (Cell *C = Graph.find(N)) {
      noticeHvxRun(*C);
      Graph.refresh(*C, /*Replaced=*/true);
    }
    noticeRewiring();
  }

  void NodeDeleted(SDNode *N, SDNode *Successor) override {
    Busy Guard(*this);
    if (Now == WorkSpan::Outside)
      return;
    // The type legalizer gives the root back when it is done with its last node, and then removes the dead ones.
    if (isLegalizingTypes() && !IsInHandler && DAG.getRoot())
      Inner.end();
    Inner.announce();
    Graph.noticeDeletions();
    noticeSpan(Successor ? N : nullptr);
    if (Successor && Graph.find(N)) {
      Graph.refresh(Graph.get(N), /*Replaced=*/true);
      Out.begin(Tag::Merged).word(Graph.get(N).Id).word(Graph.get(Successor).Id).send();
      noticeRewiring();
    }
  }

  void combinerStarts() {
    Busy Guard(*this);
    if (Now == WorkSpan::Outside)
      beginBlock();
    begin(WorkSpan::CombineStart);
    Combiner.startRun();
    Pops = 0;
  }

  void combinerEnds() {
    Busy Guard(*this);
    // Where Run is inlined, the combiner is gone by now.
    Combiner.endRun();
    begin(WorkSpan::BetweenPhases);
  }

  // Phase is LegalizeTypes for both runs of that legalizer.
  void legalizerStarts(WorkSpan Phase) {
    Busy Guard(*this);
    begin(Phase == WorkSpan::LegalizeTypes && std::exchange(HasLegalizedTypes, true) ? WorkSpan::LegalizeTypesAgain
                                                                                     : Phase);
  }

  void legalizerEnds() {
    Busy Guard(*this);
    Inner.end();
    begin(WorkSpan::BetweenPhases);
  }

  // Does nothing outside the legalizers' own phases.
  template <class Action> void withInnerStep(Action Act) {
    if (!isLegalizing())
      return;
    Busy Guard(*this);
    Act(Inner);
  }

  // LegalizeOp is called for each pop of the last combine phase too. That is a step only if it changes something.
  template <class Call> void legalize(const SDNode *N, Call LegalizeOp) {
    if (Now == WorkSpan::Legalize && !Inner.isOpen()) {
      withInnerStep([&](InnerStep &Step) { Step.start(N); });
      LegalizeOp();
      return withInnerStep([](InnerStep &Step) { Step.end(); });
    }
    if (!Combiner.isRunning() || CombineDepth || Relegalized)
      return LegalizeOp();
    Relegalized = N;
    RelegalizationHasBegun = false;
    LegalizeOp();
    Relegalized = nullptr;
  }

  // A fold may call combine too, and that is no pop.
  void combineStarts(const CombinerLayout *Running, const SDNode *N, uint64_t Counter, bool Executes) {
    Busy Guard(*this);
    require(Combiner.isRunning(), "DAGCombiner::combine is called only within DAGCombiner::Run");
    if (CombineDepth++)
      return Out.begin(Tag::NestedCombine).wide(Counter).send();
    Graph.noticeDeletions();
    Cell *Popped = Graph.find(N);
    require(Popped, "DAGCombiner::combine receives a live node");
    Combiner.attach(Running);
    Watch.sendElapsed(/*IsShared=*/Now == WorkSpan::CombineStart);
    endSpan(nullptr, /*EndsPhase=*/false);
    Combiner.sendWorklist();
    Out.begin(Tag::Combine).word(Popped->Id).word(Combiner.phaseNumber()).wide(Counter).word(Executes);
    Out.word(Combiner.nothingPushedSincePop(N)).send();
    Now = WorkSpan::Combine;
    Subject = Popped;
    ++Pops;
  }

  void combineEnds() { --CombineDepth; }
  bool isInNestedCombine() const { return CombineDepth > 1; }

  // Returns whether it is the popped node, and not one that a fold combines on its own.
  bool targetCombines(const SDNode *N) {
    bool IsPopped = Now == WorkSpan::Combine && Subject->Node == N;
    if (!IsPopped)
      return false;
    Busy Guard(*this);
    Graph.noticeDeletions();
    if (Subject->Live && Graph.refresh(*Subject))
      sendEvidence(RuleEvidence::ChangedInPlace);
    sendEvidence(RuleEvidence::TargetAsked);
    return true;
  }

  void targetDeclines() {
    Busy Guard(*this);
    sendEvidence(RuleEvidence::TargetDeclined);
  }

  // The frames below this address are at work for the probe. Null if none are.
  const void *busyBelow() const { return IsBusy ? BusyAt : nullptr; }

  void targetProcesses(WorkSpan Kind) {
    Busy Guard(*this);
    require(Now != WorkSpan::Outside && Pops, "DAGCombiner::combine is called before selection, and is not inlined");
    begin(Kind);
    BlockIsOver = Kind == WorkSpan::Outside;
  }

  void selectionStarts(const SDNode *N) {
    Busy Guard(*this);
    Graph.noticeDeletions();
    Cell &Selected = Graph.get(N);
    begin(Selections.empty() ? WorkSpan::Select : WorkSpan::NestedSelect, &Selected);
    if (std::exchange(HvxRunStarts, false) && !Selections.empty())
      sendUseLists(Selected);
    Selections.push_back(Selected.Id);
  }

  void selectionEnds() {
    Busy Guard(*this);
    Selections.pop_back();
    begin(Selections.empty() ? WorkSpan::BetweenSelections : WorkSpan::SelectRest);
  }

  // Comes before a question to the target is reported. False if it is from a span that has begun unnoticed.
  bool announceAsker() {
    withInnerStep([](InnerStep &Step) { Step.announce(); });
    return isCombining() ? CombineDepth || (Relegalized && RelegalizationHasBegun) : Now != WorkSpan::Outside;
  }

  // In the middle of a step, for questions about the graph.
  void sendGraph(bool IsWhole) {
    Busy Guard(*this);
    Graph.noticeDeletions();
    Graph.scanAll(nullptr);
    if (IsWhole)
      Graph.sendAll();
  }

  const Mirror &graph() const { return Graph; }
  WorkSpan span() const { return Now; }
  // Where the instructions of the DAG that has just been selected go. Null at any other time.
  MachineBasicBlock *block() const { return BlockIsOver ? Selector.FuncInfo->MBB : nullptr; }
  static inline uint32_t BlocksBegun;

  // llc is dying or being stopped. What it was working on must be known, and the last pop must not get the blame.
  void takeLastLook(const SDNode *Examined) {
    if (IsBusy)
      return;
    Busy Guard(*this);
    if (Examined && isLegalizingTypes() && !IsInHandler)
      Inner.start(Examined);
    Inner.announce();
    if (Now <= WorkSpan::Build && Instructions.contains(currentInstruction()))
      Out.begin(Tag::Instruction).word(Instructions.lookup(currentInstruction())).send();
    if (Relegalized)
      noticeSpan(nullptr);
    sendMissingFeatures(DAG.getSubtarget());
    if (Now > WorkSpan::Build && Now < WorkSpan::Preprocess)
      Graph.scanOperands();
  }

  bool IsInHandler = false; // One of the type legalizer's functions for an illegal result or operand.

private:
  // A signal handler must keep out while a report is half made.
  struct Busy : SingleStep::Suspended {
    Observer &Owner;
    explicit Busy(Observer &Owner) : Owner(Owner) {
      Owner.BusyAt = this;
      Owner.IsBusy = true;
      Watch.pause();
    }
    ~Busy() {
      Watch.resume();
      Owner.IsBusy = false;
    }
  };

  bool isCombining() const { return Now >= WorkSpan::CombineStart && Now <= WorkSpan::CombineEnd; }
  bool isLegalizing() const { return Now >= WorkSpan::LegalizeTypes && Now <= WorkSpan::Legalize; }
  bool isLegalizingTypes() const { return Now == WorkSpan::LegalizeTypes || Now == WorkSpan::LegalizeTypesAgain; }
  bool isSelecting() const { return Now >= WorkSpan::Select && Now <= WorkSpan::BetweenSelections; }

  void noticeRewiring() {
    if (Now == WorkSpan::Combine || Now == WorkSpan::Relegalize || isSelecting() || Inner.isOpen())
      sendEvidence(RuleEvidence::Rewired, None, AllStacks.capture(this, Verify));
  }

  void beginBlock() {
    const MachineBasicBlock *Block = Selector.FuncInfo->MBB;
    const BasicBlock *Source = Block->getBasicBlock();
    std::string Name = Source ? Source->getName().str() : "";
    if (Source && !Source->hasName() && !Source->isEntryBlock())
      Name = itostr(Names.getLocalSlot(Source));
    ++BlocksBegun;
    Out.begin(Tag::Block).text(Name).word(Block->getNumber()).send();
    Out.begin(Tag::Begin).word(uint32_t(Now = WorkSpan::Build)).word(None).send();
    Watch.discardElapsed();
    Graph.clear();
    Graph.insert(DAG.getEntryNode().getNode(), None);
    InstructionByOrder.clear();
    Subject = nullptr;
    HasLegalizedTypes = false;
  }

  // Changed is a node that the new span has made or changed already.
  void begin(WorkSpan Next, Cell *Node = nullptr, const SDNode *Changed = nullptr) {
    Graph.noticeDeletions();
    // The last pop of a phase ends with no callback.
    Watch.sendElapsed(/*IsShared=*/Now == WorkSpan::CombineStart || (isCombining() && Next != WorkSpan::Relegalize));
    if (Now == WorkSpan::BetweenSelections && Next == WorkSpan::Select)
      Graph.refresh(*Node); // All that happens here is that a strict floating-point node may be relaxed.
    else
      endSpan(Changed, /*EndsPhase=*/Next != WorkSpan::Relegalize && !(isSelecting() && Next < WorkSpan::Postprocess));
    if (Next == WorkSpan::Relegalize)
      Combiner.sendWorklist();
    uint32_t Id = Node ? Node->Id : Next == WorkSpan::SelectRest ? Selections.back() : None;
    Out.begin(Tag::Begin).word(uint32_t(Next)).word(Id).send();
    Now = Next;
    Subject = Node;
  }

  void endSpan(const SDNode *Changed, bool EndsPhase) {
    if (Subject)
      Graph.suspectWhole(*Subject);
    if (isCombining() || isSelecting())
      Graph.scanStep(Changed, EndsPhase);
    else
      Graph.scanAll(Changed);
    if (Verify)
      Graph.sendFullScan(Changed);
  }

  // Nothing announces a re-legalization or the end of the pops, so the first change that they make does.
  void noticeSpan(const SDNode *Changed) {
    if (!isCombining())
      return;
    Listeners Active(*this);
    if (!Active.Inner) {
      if (Now != WorkSpan::CombineEnd)
        begin(WorkSpan::CombineEnd, nullptr, Changed);
    } else if (Relegalized && !std::exchange(RelegalizationHasBegun, true)) {
      // This may be the run's first pop. The combiner's listeners each point at it, in their first member.
      Combiner.attach(*reinterpret_cast<const CombinerLayout *const *>(Active.Outer + 1));
      begin(WorkSpan::Relegalize, &Graph.get(Relegalized), Changed);
    }
  }

  // HvxSelector::select removes its ISEL marker just before it selects what was under it.
  void noticeHvxRun(const Cell &User) {
    if (Selections.empty() || User.Operands.size() != User.Node->getNumOperands())
      return;
    for (auto [Was, Is] : zip(User.Operands, User.Node->ops()))
      if (Was.isLive() && Was.Target->IsHvxMarker && Is != Was.Value) {
        begin(WorkSpan::SelectRest, nullptr, User.Node);
        Was.Target->IsHvxMarker = false;
        HvxRunStarts = true;
        return;
      }
  }

  void sendUseLists(const Cell &Top) {
    SmallSetVector<const SDNode *, 16> Reached;
    Reached.insert(Top.Node);
    Out.begin(Tag::UseLists);
    for (size_t Next = 0; Next < Reached.size(); ++Next) {
      const SDNode *N = Reached[Next];
      for (const SDUse &Use : N->ops())
        Reached.insert(Use.getNode());
      if (N->hasOneUse())
        continue;
      Out.word(Graph.get(N).Id);
      for (SDUse *Use = N->UseList; Use; Use = Use->getNext())
        if (Cell *C = Graph.find(Use->getUser()))
          Out.word(C->Id);
      Out.word(None);
    }
    Out.send();
  }

  const Instruction *currentInstruction() const {
    return *reinterpret_cast<const Instruction *const *>(Selector.SDB.get());
  }

  // Later nodes inherit the IR order of the node they are made for, and the builder told us what each order means.
  uint32_t instructionOf(const SDNode *N) {
    if (N->getIROrder() == 0)
      return None;
    if (Now != WorkSpan::Build) {
      auto Found = InstructionByOrder.find(N->getIROrder());
      return Found == InstructionByOrder.end() ? None : Found->second;
    }
    const Instruction *Visited = currentInstruction();
    if (!Visited)
      return None;
    require(Instructions.contains(Visited), "SelectionDAGBuilder starts with its current instruction");
    return InstructionByOrder[N->getIROrder()] = Instructions.lookup(Visited);
  }

  SelectionDAGISel &Selector;
  ModuleSlotTracker &Names;
  bool Verify;
  Mirror Graph;
  CombinerView Combiner;
  InnerStep Inner;
  DenseMap<const Instruction *, uint32_t> Instructions;
  DenseMap<unsigned, uint32_t> InstructionByOrder;
  WorkSpan Now = WorkSpan::Outside;
  Cell *Subject = nullptr;
  const SDNode *Relegalized = nullptr; // While LegalizeOp works on a popped node.
  unsigned CombineDepth = 0;
  SmallVector<uint32_t> Selections;
  uint64_t Pops = 0;
  bool BlockIsOver = false, HvxRunStarts = false, RelegalizationHasBegun = false, HasLegalizedTypes = false;
  volatile sig_atomic_t IsBusy = false;
  const void *volatile BusyAt = nullptr;
};

inline Observer *Current; // Null outside the functions that are recorded.

} // namespace dagscope
