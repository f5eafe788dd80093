// Follows one function through instruction selection, and says where each span of LLVM's work begins.
// The changes reported after a beginning belong to it.
#pragma once

#include "combiner.h"
#include "stack.h"
#include "stopwatch.h"
#include "vtable.h"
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
        Graph(DAG, Names, Asked.FullScanLimit), Combiner(DAG, Graph) {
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

  // What changes from here to the next notification is a legalizer's work, and must not count as the last pop's.
  void combinerEnds() {
    Busy Guard(*this);
    Graph.noticeDeletions();
    if (Subject)
      Graph.suspect(*Subject);
    Graph.scanStep(nullptr, /*MustSweep=*/true);
    Out.begin(Tag::CombinerEnds).send();
    Combiner.endRun();
  }

  // LegalizeOp is called for each pop of the last combine phase. That is a step only if it changes something.
  template <class Call> void legalize(const SDNode *N, Call LegalizeOp) {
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

  // Whether a question to the target comes from the current span, and not from one that has begun unnoticed.
  bool knowsWhoAsks() const {
    if (!isCombining() && !isLegalizing())
      return Now != WorkSpan::Outside;
    if (isLegalizing())
      return legalizer(Listeners(*this)) == Now;
    return CombineDepth || (Relegalized && RelegalizationHasBegun);
  }

  const Mirror &graph() const { return Graph; }

  // llc is dying or being stopped. If it has moved on unnoticed, the last pop must not get the blame.
  void takeLastLook() {
    if (IsBusy || !isCombining() || !Pops || (Combiner.isRunning() && !Relegalized))
      return;
    Busy Guard(*this);
    noticeSpan(nullptr);
  }

private:
  // A signal handler must keep out while a report is half made.
  struct Busy {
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
  bool isSelecting() const { return Now >= WorkSpan::Select && Now <= WorkSpan::BetweenSelections; }

  void noticeRewiring() {
    if (Now == WorkSpan::Combine || Now == WorkSpan::Relegalize || isSelecting())
      sendEvidence(RuleEvidence::Rewired, None, AllStacks.capture(this, Verify));
  }

  void beginBlock() {
    const MachineBasicBlock *Block = Selector.FuncInfo->MBB;
    const BasicBlock *Source = Block->getBasicBlock();
    std::string Name = Source ? Source->getName().str() : "";
    if (Source && !Source->hasName() && !Source->isEntryBlock())
      Name = itostr(Names.getLocalSlot(Source));
    Out.begin(Tag::Block).text(Name).word(Block->getNumber()).send();
    Out.begin(Tag::Begin).word(uint32_t(Now = WorkSpan::Build)).word(None).send();
    Watch.discardElapsed();
    Graph.clear();
    Graph.insert(DAG.getEntryNode().getNode(), None);
    InstructionByOrder.clear();
    Subject = nullptr;
  }

  // Changed is a node that the new span has made or changed already.
  void begin(WorkSpan Next, Cell *Node = nullptr, const SDNode *Changed = nullptr) {
    Graph.noticeDeletions();
    // The last pop of a phase ends with no callback, and so do legalizers that change nothing.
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
      Graph.suspect(*Subject);
    if (isCombining() || isSelecting())
      Graph.scanStep(Changed, EndsPhase);
    else
      Graph.scanAll(Changed);
    if (Verify)
      Graph.sendFullScan(Changed);
  }

  // Nothing announces the legalizers or a re-legalization, so the first change that they make does.
  void noticeSpan(const SDNode *Changed) {
    if (!isCombining() && !isLegalizing())
      return;
    Listeners Active(*this);
    if (isLegalizing() || !Combiner.isRunning()) {
      if (WorkSpan Next = legalizer(Active); Next > Now)
        begin(Next, nullptr, Changed);
    } else if (!Active.Inner) {
      if (Now != WorkSpan::CombineEnd)
        begin(WorkSpan::CombineEnd, nullptr, Changed);
    } else if (Relegalized && !std::exchange(RelegalizationHasBegun, true)) {
      // This may be the run's first pop. The combiner's listeners each point at it, in their first member.
      Combiner.attach(*reinterpret_cast<const CombinerLayout *const *>(Active.Outer + 1));
      begin(WorkSpan::Relegalize, &Graph.get(Relegalized), Changed);
    }
  }

  WorkSpan legalizer(const Listeners &Active) const {
    static void **const DeletedListenerTable = [this] {
      SelectionDAG::DAGNodeDeletedListener Sample(DAG, nullptr);
      return vtableOf(&Sample);
    }();
    if (Combiner.level() == AfterLegalizeDAG)
      return WorkSpan::Preprocess;
    if (!DAG.NewNodesMustHaveLegalTypes)
      return WorkSpan::LegalizeTypes;
    if (!DAG.getRoot().getNode())
      return WorkSpan::LegalizeTypesAgain;
    if (Combiner.level() == AfterLegalizeVectorOps || (Active.Outer && vtableOf(Active.Outer) == DeletedListenerTable))
      return WorkSpan::Legalize;
    return WorkSpan::LegalizeVectors;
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

  // Later nodes inherit the IR order of the node they are made for, and the builder told us what each order means.
  uint32_t instructionOf(const SDNode *N) {
    if (N->getIROrder() == 0)
      return None;
    if (Now != WorkSpan::Build) {
      auto Found = InstructionByOrder.find(N->getIROrder());
      return Found == InstructionByOrder.end() ? None : Found->second;
    }
    const Instruction *Current = *reinterpret_cast<const Instruction *const *>(Selector.SDB.get());
    if (!Current)
      return None;
    require(Instructions.contains(Current), "SelectionDAGBuilder starts with its current instruction");
    return InstructionByOrder[N->getIROrder()] = Instructions.lookup(Current);
  }

  SelectionDAGISel &Selector;
  ModuleSlotTracker &Names;
  bool Verify;
  Mirror Graph;
  CombinerView Combiner;
  DenseMap<const Instruction *, uint32_t> Instructions;
  DenseMap<unsigned, uint32_t> InstructionByOrder;
  WorkSpan Now = WorkSpan::Outside;
  Cell *Subject = nullptr;
  const SDNode *Relegalized = nullptr; // While LegalizeOp works on a popped node.
  unsigned CombineDepth = 0;
  SmallVector<uint32_t> Selections;
  uint64_t Pops = 0;
  bool BlockIsOver = false, HvxRunStarts = false, RelegalizationHasBegun = false;
  volatile sig_atomic_t IsBusy = false;
  const void *volatile BusyAt = nullptr;
};

} // namespace dagscope
