// A legalizer's work on one node. Most nodes are legal, so it is announced only when something comes of it.
#pragma once

#include "mirror.h"
#include "stopwatch.h"

namespace dagscope {

class InnerStep {
public:
  InnerStep(const SelectionDAG &DAG, Mirror &Graph, bool Verify) : DAG(DAG), Graph(Graph), Verify(Verify) {}

  void start(const SDNode *N) {
    end();
    Graph.noticeDeletions();
    Subject = Graph.find(N);
    Id = Subject ? Subject->Id : None;
    Root = DAG.getRoot();
    if (Watch.isOn())
      announce();
  }

  bool isOpen() const { return Subject; }

  // Comes before any report on the step. Returns false if no step is open.
  bool announce() {
    if (Subject && !std::exchange(IsAnnounced, true)) {
      Watch.sendElapsed(/*IsShared=*/false);
      Out.begin(Tag::InnerBegin).word(Id).send();
    }
    return Subject;
  }

  // They are values of live nodes, or else nothing is sent.
  void sendParts(SDValue Whole, ArrayRef<SDValue> Parts) {
    announce();
    Graph.noticeDeletions();
    Out.begin(Tag::Parts);
    for (SDValue Value : concat<const SDValue>(ArrayRef(Whole), Parts)) {
      const Cell *C = Graph.find(Value.getNode());
      if (!C)
        return;
      Out.word(C->Id).word(Value.getResNo());
    }
    Out.send();
  }

  void end() {
    if (Subject && (IsAnnounced || Graph.isBehindOn(*Subject) || DAG.getRoot() != Root)) {
      announce();
      Watch.sendElapsed(/*IsShared=*/false);
      Graph.noticeDeletions();
      Graph.suspect(*Subject);
      Graph.scanStep(nullptr, /*MustSweep=*/false);
      if (Verify)
        Graph.sendFullScan(nullptr);
      Out.begin(Tag::InnerEnd).send();
    }
    Subject = nullptr;
    IsAnnounced = false;
  }

private:
  const SelectionDAG &DAG;
  Mirror &Graph;
  bool Verify, IsAnnounced = false;
  Cell *Subject = nullptr;
  uint32_t Id = None;
  SDValue Root;
};

} // namespace dagscope
