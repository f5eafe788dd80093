// What the table-driven matcher asks the target while it selects a node. It is reported if selection fails, and when
// dagscope watches the step.
#pragma once

#include "questions.h"
#include "vtable.h"

namespace dagscope {

// Lives for one call of Select.
class Selection {
public:
  static void install(SelectionDAGISel *Selector) {
    watch<Question::PatternPredicate>(Selector, &SelectionDAGISel::CheckPatternPredicate);
    watch<Question::NodePredicate>(Selector, &SelectionDAGISel::CheckNodePredicate);
    watch<Question::OperandsPredicate>(Selector, &SelectionDAGISel::CheckNodePredicateWithOperands);
    watch<Question::ComplexPattern>(Selector, &SelectionDAGISel::CheckComplexPattern);
    if (Stop.Pause && !Detour<onMatch>::Original)
      Detour<onMatch>::install(addressOf(&SelectionDAGISel::SelectCodeCommon), "SelectionDAGISel::SelectCodeCommon");
    remove_fatal_error_handler();
    install_fatal_error_handler(onFatalError);
  }

  // Graph is null in a function that is not recorded.
  Selection(SelectionDAGISel &Selector, const Mirror *Graph, const SDNode *Node)
      : Selector(Selector), Graph(Graph), Node(Node), Outer(std::exchange(Innermost, Graph ? this : nullptr)) {}
  ~Selection() { Innermost = Outer; }

  bool IsWatched = false; // A selection within it is another step, and is not.

private:
  static bool isWatched() { return Innermost && Innermost->IsWatched && Asker.WatchesStep; }

  static void onMatch(SelectionDAGISel *S, SDNode *N, const uint8_t *Table, unsigned Size, const uint8_t *Operands) {
    if (Asker.WantsTable)
      return Asker.sendTable(Table, Size);
    if (!isWatched())
      return Detour<onMatch>::Original(S, N, Table, Size, Operands);
    Asker.pause(Pause::MatcherStarts, N);
    // The matcher fills this cache again, unless it selects the node without its table.
    S->OpcodeOffset.clear();
    Detour<onMatch>::Original(S, N, Table, Size, Operands);
    if (isWatched())
      Asker.pause(Pause::MatcherEnds, nullptr, 0, 0, !S->OpcodeOffset.empty());
  }

  struct MatcherQuery {
    Question Asked;
    uint32_t Index, About;
    bool Answer;
  };

  // The parameters differ between versions. In all of them the number is the index, and the last node is the subject.
  struct Arguments {
    unsigned Index = 0;
    const SDNode *About = nullptr;
    void add(unsigned Number) { Index = Number; }
    void add(SDNode *N) { About = N; }
    void add(SDValue Value) { About = Value.getNode(); }
    template <class Other> void add(const Other &) {}
  };

  template <Question Asked, class... Parameters> static bool onQuery(const SelectionDAGISel *S, Parameters... Given) {
    bool Answer = Hook<onQuery<Asked, Parameters...>>::original(S)(S, Given...);
    if (Innermost) {
      Arguments Seen;
      (Seen.add(Given), ...);
      const Cell *C = Innermost->Graph->find(Seen.About);
      Innermost->Queries.push_back({Asked, Seen.Index, C ? C->Id : None, Answer});
      if (isWatched() && Asker.WatchesQueries)
        Asker.pause(Pause::MatcherAsked, Seen.About, uint32_t(Asked), Seen.Index, Answer);
    }
    return Answer;
  }

  template <Question Asked, class... Parameters>
  static void watch(SelectionDAGISel *S, bool (SelectionDAGISel::*Method)(Parameters...) const) {
    Hook<onQuery<Asked, Parameters...>>::install(S, Method);
  }

  template <Question Asked, class... Parameters>
  static void watch(SelectionDAGISel *S, bool (SelectionDAGISel::*Method)(Parameters...)) {
    Hook<onQuery<Asked, Parameters...>>::install(S, Method);
  }

  // A handler takes the place of LLVM's message, so it prints the same. LLVM aborts when it returns.
  static void onFatalError(void *, const char *Reason, bool) {
    dprintf(STDERR_FILENO, "LLVM ERROR: %s\n", Reason);
    if (StringRef Rest = Reason; Innermost && Rest.consume_front("Cannot select: "))
      std::exchange(Innermost, nullptr)->sendFailure(Rest);
  }

  // Select may hand the matcher another node than its own. The message starts with its address or its number.
  const SDNode *nodeNamedIn(StringRef Message) const {
    uint64_t Number;
    bool IsAddress = Message.consume_front("0x");
    if ((IsAddress || Message.consume_front("t")) && !Message.consumeInteger(IsAddress ? 16 : 10, Number) &&
        (IsAddress || Node->PersistentId != Number))
      for (const SDNode &N : Selector.CurDAG->allnodes())
        if (Number == (IsAddress ? reinterpret_cast<uintptr_t>(&N) : N.PersistentId))
          return &N;
    return Node;
  }

  void sendFailure(StringRef Message) const {
    const SDNode *Unselected = nodeNamedIn(Message);
    Out.begin(Tag::SelectionFailure)
        .word(Graph->get(Unselected).Id)
        .text(Unselected->getOperationName(Selector.CurDAG));
    Out.text(Selector.TM.getTarget().getBackendName()).word(Queries.size());
    for (auto [Asked, Index, About, Answer] : Queries)
      Out.word(uint32_t(Asked)).word(Index).word(About).word(Answer);
    Out.send();
  }

  static inline Selection *Innermost;
  SelectionDAGISel &Selector;
  const Mirror *Graph;
  const SDNode *Node;
  Selection *Outer;
  SmallVector<MatcherQuery, 32> Queries;
};

} // namespace dagscope
