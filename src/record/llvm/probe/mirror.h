// What dagscope has been told of the graph, and the search for what has changed since.
//
// Listeners are notified of few changes, so the rest are found by comparing nodes with their mirror images.
#pragma once

#include "actions.h"
#include "describe.h"
#include <deque>

namespace dagscope {

// One cell of node memory. LLVM recycles cells, so a node is a cell together with a number.
struct Cell {
  // All that a node's text depends on and that LLVM changes in place.
  struct Attributes {
    uint32_t Opcode, Flags;
    uint16_t Bits;
    const void *Types, *Location;
    bool operator==(const Attributes &Other) const {
      return Opcode == Other.Opcode && Flags == Other.Flags && Bits == Other.Bits && Types == Other.Types &&
             Location == Other.Location;
    }
  };
  struct Operand {
    SDValue Value;
    Cell *Target;
    uint32_t Id;
    bool isLive() const { return Target->Live && Target->Id == Id; }
  };

  const SDNode *Node = nullptr;
  Attributes Seen{};
  // A digest of what the text takes from outside the node. Whether there is any follows from the attributes.
  uint64_t Outside = 0;
  bool MayLookOutside = false;
  SmallVector<Operand, 3> Operands;
  uint32_t Id = 0, Position = 0, Users = 0, Instruction = None;
  uint64_t Visit = 0;
  // Of a wide node: how many of its operands the visits since its last comparison have paid for.
  uint32_t Credit = 0;
  bool Live = false, IsHvxMarker = false;
};

class Mirror {
public:
  Mirror(const SelectionDAG &DAG, ModuleSlotTracker &Names, size_t FullScanLimit)
      : DAG(DAG), Printer(DAG, Names), Actions(ActionTables::of(DAG.getTargetLoweringInfo())),
        FullScanLimit(FullScanLimit) {}

  void clear() {
    for (Cell *C : Live)
      C->Live = false;
    Live.clear();
    Suspects.clear();
    NextId = DanglingUses = StepsSinceSweep = 0;
    Root = {None, 0};
  }

  // Null for what is no live node, so any word may be asked about.
  Cell *find(const SDNode *N) const {
    // The highest addresses are DenseMap's own markers.
    Cell *C = reinterpret_cast<intptr_t>(N) > 0 && reinterpret_cast<intptr_t>(N) < INTPTR_MAX - 8192 ? Cells.lookup(N)
                                                                                                     : nullptr;
    return C && C->Live ? C : nullptr;
  }

  Cell &get(const SDNode *N) const {
    Cell *C = find(N);
    require(C, "every node is announced to listeners before it is used");
    return *C;
  }

  ArrayRef<Cell *> nodes() const { return Live; }

  // Deleted nodes go on top of the allocator's free list, so this finds each once, in order, at no cost.
  // Reused has just been taken off that list.
  void noticeDeletions(const SDNode *Reused = nullptr) {
    SmallVector<Cell *, 16> Deleted;
    if (Cell *C = Reused ? find(Reused) : nullptr)
      Deleted.push_back(C);
    for (auto *Free = DAG.NodeAllocator.Base.FreeList; Free && Free != QuietFreeList; Free = Free->Next) {
      Cell *C = find(reinterpret_cast<const SDNode *>(Free));
      if (!C)
        break;
      require(C->Node->getOpcode() == ISD::DELETED_NODE, "the allocator's free list holds deleted nodes");
      Deleted.push_back(C);
    }
    QuietFreeList = DAG.NodeAllocator.Base.FreeList;
    for (Cell *C : reverse(Deleted))
      remove(*C);
  }

  void insert(const SDNode *N, uint32_t Instruction) {
    Cell *&C = Cells[N];
    if (!C)
      C = &Storage.emplace_back();
    C->Node = N;
    C->Id = NextId++;
    C->Position = Live.size();
    C->Users = C->Credit = 0;
    C->Instruction = Instruction;
    C->Live = true;
    C->Seen = {};
    C->Operands.clear();
    Live.push_back(C);
    refresh(*C);
  }

  // Reports the node if it differs from its image. Replaced says that LLVM announced a replacement.
  // Scans call this millions of times, nearly always in vain.
  __attribute__((always_inline)) bool refresh(Cell &C, bool Replaced = false) {
    bool SameAttributes = hasSameAttributes(C);
    if (SameAttributes && hasSameOperands(C))
      return false;
    report(C, SameAttributes, Replaced);
    return true;
  }

  // Whether a node has been deleted, or this one changed, since the last report.
  bool isBehindOn(const Cell &C) const {
    return DAG.NodeAllocator.Base.FreeList != QuietFreeList || !hasSameAttributes(C) || !hasSameOperands(C);
  }

  void suspect(Cell &C) { Suspects.push_back(&C); }

  // LLVM has gone through all of its operands, so we may too.
  void suspectWhole(Cell &C) {
    C.Credit = C.Operands.size();
    suspect(C);
  }

  // Reports every change. Except has already been changed by the next step.
  void scanAll(const SDNode *Except) {
    for (Cell *C : Live)
      if (C->Node != Except)
        refresh(*C);
    Suspects.clear();
    StepsSinceSweep = 0;
    sendRoot();
  }

  // For a reader that has missed all that was reported.
  void sendAll() {
    for (Cell *C : Live)
      send(*C, /*OperandsOnly=*/false, /*Replaced=*/false);
  }

  // For a graph that may be in the middle of a change: reports the nodes that are whole and have other operands.
  void scanOperands() {
    noticeDeletions();
    for (Cell *C : Live)
      if (C->Node->getOpcode() != ISD::DELETED_NODE && !hasSameOperands(*C) &&
          all_of(C->Node->ops(), [&](const SDUse &Use) { return find(Use.getNode()); }))
        refresh(*C);
  }

  // Reports every change after one small step. In a large graph that would be quadratic, so there we look near what is
  // known to have changed, and sweep now and then. What only a sweep finds is reported as such.
  void scanStep(const SDNode *Except, bool MustSweep) {
    if (Live.size() <= FullScanLimit)
      return scanAll(Except);
    scanNearSuspects(Except);
    if (DanglingUses)
      return scanAll(Except);
    sendRoot();
    if (MustSweep || ++StepsSinceSweep * SweptNodesPerStep >= Live.size()) {
      Out.begin(Tag::Sweep).send();
      scanAll(Except);
    }
  }

  // For --verify: every node in LLVM's own list, printed anew. This uses nothing of the images but numbers.
  void sendFullScan(const SDNode *Except) {
    SDValue Top = DAG.getRoot();
    Cell *TopCell = Top.getNode() == Except ? nullptr : find(Top.getNode());
    Out.begin(Tag::Scan).word(TopCell ? TopCell->Id : None).word(Top.getResNo());
    for (const SDNode &N : DAG.allnodes()) {
      if (&N == Except && !find(&N))
        continue;
      Out.word(get(&N).Id).word(worklistIndex(Combiner, &N)).word(&N == Except ? 0 : digestOf(&N));
    }
    Out.send();
  }

  const CombinerLayout *Combiner = nullptr; // While one runs.

private:
  static constexpr unsigned SearchDepth = 3, SearchedUsers = 6, SearchedNodes = 48, SweptNodesPerStep = 8,
                            SearchedOperands = 16;

  void scanNearSuspects(const SDNode *Except) {
    ++Visit;
    SmallVector<std::pair<Cell *, unsigned>, 64> Queue;
    auto Enqueue = [&](Cell *C, unsigned Depth) {
      if (C && C->Live && std::exchange(C->Visit, Visit) != Visit)
        Queue.emplace_back(C, Depth);
    };
    size_t Budget = 0;
    for (size_t Next = 0; !Suspects.empty() || Next < Queue.size(); ++Next) {
      for (Cell *C : Suspects)
        Enqueue(C, SearchDepth);
      Budget += Suspects.size() * SearchedNodes;
      Suspects.clear();
      if (Next == Queue.size())
        break;
      auto [C, Depth] = Queue[Next];
      // A node with very many operands is near many changes. It is compared once in so many visits.
      C->Credit += SearchedOperands;
      if (C->Credit < C->Operands.size() && hasSameAttributes(*C) && C->Node->getNumOperands() == C->Operands.size())
        continue;
      C->Credit = 0;
      if (C->Node != Except && refresh(*C))
        Depth = SearchDepth;
      if (Depth == 0 || (Depth < SearchDepth && Queue.size() > Budget))
        continue;
      for (const Cell::Operand &Operand : C->Operands)
        Enqueue(Operand.Target, C->Operands.size() > SearchedOperands ? 0 : Depth - 1);
      // The newest uses come first.
      unsigned Left = SearchedUsers;
      for (SDUse *Use = C->Node->UseList; Use && Left--; Use = Use->getNext()) {
        Cell *User = find(Use->getUser());
        size_t At = User ? Use - User->Node->op_begin() : 0;
        if (User && (At >= User->Operands.size() || *Use != User->Operands[At].Value))
          User->Credit = User->Operands.size(), User->Visit = 0;
        Enqueue(User, Depth - 1);
      }
    }
  }

  void report(Cell &C, bool SameAttributes, bool Replaced) {
    require(C.Node->getOpcode() != ISD::DELETED_NODE, "deleted nodes go to the allocator's free list");
    if (C.Node->getNumOperands() != C.Operands.size()) {
      releaseOperands(C);
      for (const SDUse &Use : C.Node->ops())
        C.Operands.push_back(acquire(Use));
    } else {
      for (auto [Operand, Use] : zip(C.Operands, C.Node->ops()))
        if (Use != Operand.Value || (DanglingUses && !Operand.isLive()))
          release(std::exchange(Operand, acquire(Use)));
    }
    C.Seen = attributesOf(C.Node);
    C.MayLookOutside = isa<MachineSDNode, MemSDNode, BasicBlockSDNode>(C.Node);
    C.Outside = outsideOf(C.Node);
    suspect(C);
    send(C, SameAttributes, Replaced);
    Actions.sendFor(C.Node, C.Id, *DAG.getContext());
  }

  __attribute__((always_inline)) bool hasSameAttributes(const Cell &C) const {
    return attributesOf(C.Node) == C.Seen && (!C.MayLookOutside || outsideOf(C.Node) == C.Outside);
  }

  __attribute__((always_inline)) bool hasSameOperands(const Cell &C) const {
    if (C.Node->getNumOperands() != C.Operands.size())
      return false;
    const SDUse *Use = C.Node->op_begin();
    for (const Cell::Operand &Operand : C.Operands)
      if (*Use++ != Operand.Value || (DanglingUses && !Operand.isLive()))
        return false;
    return true;
  }

  static Cell::Attributes attributesOf(const SDNode *N) {
    uint16_t Bits;
    memcpy(&Bits, N->RawSDNodeBits, sizeof Bits);
    return {N->getOpcode(), flagBits(N), Bits, N->ValueList, N->getDebugLoc().getAsMDNode()};
  }

  uint64_t outsideOf(const SDNode *N) const {
    uint64_t Outside = 0;
    auto MixIn = [&](const MachineMemOperand *Memory) {
      // %fixed-stack.N counts back from the newest fixed object.
      if (Memory->getPseudoValue())
        Outside += DAG.getMachineFunction().getFrameInfo().getNumFixedObjects();
      uint64_t Words[sizeof(MachineMemOperand) / 8];
      memcpy(Words, static_cast<const void *>(Memory), sizeof Words);
      for (uint64_t Word : Words)
        Outside = (rotl(Outside, 23) ^ Word) * 0x9E3779B97F4A7C15;
    };
    if (auto *Machine = dyn_cast<MachineSDNode>(N))
      for_each(Machine->memoperands(), MixIn);
    else if (auto *Access = dyn_cast<MemSDNode>(N))
      for_each(memOperands(Access), MixIn);
    else if (auto *Block = dyn_cast<BasicBlockSDNode>(N))
      Outside = Block->getBasicBlock()->getNumber();
    return Outside;
  }

  void send(Cell &C, bool OperandsOnly, bool Replaced) {
    const SDNode *N = C.Node;
    // An intrinsic takes its name from an operand.
    bool NamedByOperand = N->getOpcode() == ISD::INTRINSIC_WO_CHAIN || N->getOpcode() == ISD::INTRINSIC_W_CHAIN ||
                          N->getOpcode() == ISD::INTRINSIC_VOID;
    if (OperandsOnly && !NamedByOperand) {
      Out.begin(Tag::Operands).word(C.Id).word(Replaced);
    } else {
      const Description &Text = Printer.describe(N);
      C.IsHvxMarker = Text.Opcode == "HexagonISD::ISEL";
      Out.begin(Tag::Node).word(C.Id).word(Replaced);
      Out.word(N->isMachineOpcode() ? 2 : N->isTargetOpcode()).word(N->isDivergent()).word(C.Instruction);
      Out.text(Text.Opcode)
          .text(Text.Types)
          .text(Text.Details)
          .text(Text.Location)
          .text(Text.Bits)
          .text(Text.Subregisters);
    }
    for (const Cell::Operand &Operand : C.Operands)
      Out.word(Operand.Id).word(Operand.Value.getResNo());
    Out.send();
  }

  // The type legalizer sets the root to null while it works.
  void sendRoot() {
    Cell *C = find(DAG.getRoot().getNode());
    if (C && Root != std::pair(C->Id, DAG.getRoot().getResNo())) {
      Root = {C->Id, DAG.getRoot().getResNo()};
      Out.begin(Tag::Root).word(Root.first).word(Root.second).send();
    }
  }

  Cell::Operand acquire(const SDUse &Use) {
    Cell &Target = get(Use.getNode());
    ++Target.Users;
    return {Use.get(), &Target, Target.Id};
  }

  void release(const Cell::Operand &Operand) {
    --(Operand.isLive() ? Operand.Target->Users : DanglingUses);
    suspect(*Operand.Target);
  }

  void releaseOperands(Cell &C) {
    for (const Cell::Operand &Operand : C.Operands)
      release(Operand);
    C.Operands.clear();
  }

  void remove(Cell &C) {
    releaseOperands(C);
    DanglingUses += C.Users;
    C.Live = false;
    Live.back()->Position = C.Position;
    Live[C.Position] = Live.back();
    Live.pop_back();
    Out.begin(Tag::Gone).word(C.Id).word(worklistIndex(Combiner, C.Node)).send();
  }

  // FNV-1a, as in verify.rs. Never 0.
  uint32_t digestOf(const SDNode *N) {
    uint32_t Digest = 2166136261;
    auto MixIn = [&Digest](uint32_t Value) { Digest = (Digest ^ Value) * 16777619; };
    const Description &Text = Printer.describe(N);
    for (StringRef Part : {StringRef(Text.Opcode), Text.Types.str(), Text.Details.str(), Text.Location.str()})
      for (unsigned char Byte : Part.bytes())
        if (Byte < 128)
          MixIn(Byte);
    MixIn(N->isDivergent());
    for (const SDUse &Use : N->ops()) {
      MixIn(get(Use.getNode()).Id);
      MixIn(Use.getResNo());
    }
    return Digest | 1;
  }

  const SelectionDAG &DAG;
  Describer Printer;
  ActionTables &Actions;
  size_t FullScanLimit;
  std::deque<Cell> Storage;
  DenseMap<const SDNode *, Cell *> Cells;
  std::vector<Cell *> Live, Suspects;
  const void *QuietFreeList = nullptr; // The list's top when it was last read.
  std::pair<uint32_t, uint32_t> Root{None, 0};
  uint32_t NextId = 0;
  uint32_t DanglingUses = 0; // Operands in the images that name a deleted node: changes still to be found.
  uint64_t Visit = 0, StepsSinceSweep = 0;
};

} // namespace dagscope
