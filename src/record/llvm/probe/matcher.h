// What the table-driven matcher asks the target while it selects a node. It is reported only if selection fails.
#pragma once

#include "mirror.h"
#include "trials.h"
#include "vtable.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/MC/TargetRegistry.h"

namespace dagscope {

// Lives for one call of Select.
class Selection {
public:
  static void install(SelectionDAGISel *Selector) {
    watch<PatternPredicate>(Selector, &SelectionDAGISel::CheckPatternPredicate);
    watch<NodePredicate>(Selector, &SelectionDAGISel::CheckNodePredicate);
    watch<OperandsPredicate>(Selector, &SelectionDAGISel::CheckNodePredicateWithOperands);
    watch<ComplexPattern>(Selector, &SelectionDAGISel::CheckComplexPattern);
    remove_fatal_error_handler();
    install_fatal_error_handler(onFatalError);
  }

  // Graph is null in a function that is not recorded.
  Selection(SelectionDAGISel &Selector, const Mirror *Graph, const SDNode *Node)
      : Selector(Selector), Graph(Graph), Node(Node), Outer(std::exchange(Innermost, Graph ? this : nullptr)) {}
  ~Selection() { Innermost = Outer; }

private:
  enum Kind : uint32_t { PatternPredicate, NodePredicate, OperandsPredicate, ComplexPattern };
  struct MatcherQuery {
    Kind Asked;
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

  template <Kind Asked, class... Parameters> static bool onQuery(const SelectionDAGISel *S, Parameters... Given) {
    bool Answer = Hook<onQuery<Asked, Parameters...>>::original(S)(S, Given...);
    if (Innermost) {
      Arguments Seen;
      (Seen.add(Given), ...);
      const Cell *C = Innermost->Graph->find(Seen.About);
      Innermost->Queries.push_back({Asked, Seen.Index, C ? C->Id : None, Answer});
    }
    return Answer;
  }

  template <Kind Asked, class... Parameters>
  static void watch(SelectionDAGISel *S, bool (SelectionDAGISel::*Method)(Parameters...) const) {
    Hook<onQuery<Asked, Parameters...>>::install(S, Method);
  }

  template <Kind Asked, class... Parameters>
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
    SmallSetVector<unsigned, 8> Failed;
    for (auto [Asked, Index, About, Answer] : Queries) {
      Out.word(Asked).word(Index).word(About).word(Answer);
      if (Asked == PatternPredicate && !Answer)
        Failed.insert(Index);
    }
    Out.send();
    FeatureTrials(Selector, Failed.getArrayRef()).send();
  }

  static inline Selection *Innermost;
  SelectionDAGISel &Selector;
  const Mirror *Graph;
  const SDNode *Node;
  Selection *Outer;
  SmallVector<MatcherQuery, 32> Queries;
};

} // namespace dagscope
