// Finds the private functions that the probe hooks. They have no symbol in a stripped LLVM, but they make virtual
// calls. So a forked copy of llc combines and legalizes a few tiny DAGs, and notes where those calls come from.
#pragma once

#include "versions.h"
#include "vtable.h"
#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include <csignal>
#include <sys/wait.h>
#include <unwind.h>

namespace dagscope {

// For a forked copy of llc. However it ends, it must say nothing to the user.
inline void silenceThisCopy() {
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  for (int Signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGTERM, SIGALRM})
    signal(Signal, [](int) { _exit(1); });
  remove_fatal_error_handler();
  install_fatal_error_handler([](void *, const char *, bool) { _exit(1); });
}

// Each is null if it was not found.
struct Entries {
  void *Run;              // DAGCombiner::Run, or SelectionDAG::Combine where Run is inlined into that.
  void *Combine;          // DAGCombiner::combine.
  void *LegalizeOp;       // SelectionDAGLegalize::LegalizeOp.
  void *LegalizeVectorOp; // VectorLegalizer::LegalizeOp.
  void *RunTypes;         // DAGTypeLegalizer::run, or SelectionDAG::LegalizeTypes. Null unless all handlers were found.
  static constexpr size_t MaxTypeHandlers = 18;
  void *TypeHandlers[MaxTypeHandlers]; // PromoteIntegerResult, SplitVectorOperand and their kin.
  size_t TypeHandlerCount;

  // The DAG is ready for a function, and has only its entry token.
  static Entries find(SelectionDAGISel &Selector) {
    void *Memory = mmap(nullptr, sizeof(Entries), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Found = static_cast<Entries *>(Memory);
    pid_t Copy = Memory == MAP_FAILED ? -1 : fork();
    require(Copy >= 0, "llc can fork a copy of itself");
    if (Copy == 0) {
      Out.disconnect();
      silenceThisCopy();
      alarm(10);
      SelectionDAG &DAG = *Selector.CurDAG;
      DAG.FLI = Selector.FuncInfo.get();
      DAG.FLI->MBB = &DAG.getMachineFunction().front();
      auto &TLI = const_cast<TargetLowering &>(DAG.getTargetLoweringInfo());
      TLI.setOperationAction(ISD::EntryToken, MVT::Other, TargetLowering::Custom);
      Hook<onLower>::install(&TLI, &TargetLowering::LowerOperation);
      Hook<onCommutative>::install(&TLI, &TargetLowering::isCommutativeBinOp);
      DAG.Combine(AfterLegalizeDAG, nullptr, CodeGenOptLevel::None);
      DAG.NewNodesMustHaveLegalTypes = false;
      findVectorLegalizer(DAG, TLI);
      findTypeLegalizer(DAG, TLI);
      _exit(0);
    }
    while (waitpid(Copy, nullptr, 0) < 0 && errno == EINTR)
      ;
    return *Found;
  }

private:
  using Functions = SmallVector<void *, 16>;

  static SDValue onLower(const TargetLowering *, SDValue Op, SelectionDAG &DAG) {
    Functions Callers = callers(__builtin_return_address(0));
    if (Op.getOpcode() == ISD::ADD)
      return DAG.getNode(ISD::SUB, SDLoc(), Op.getValueType(), Op.getOperand(0), Op.getOperand(1));
    if (Op.getOpcode() == ISD::EntryToken && !Found->LegalizeOp)
      Found->LegalizeOp = Callers[0];
    // The vector legalizer has called itself on what the addition became.
    for (void *Function : Callers)
      if (Op.getOpcode() == ISD::SUB && !Found->LegalizeVectorOp && count(Callers, Function) > 1)
        Found->LegalizeVectorOp = Function;
    return Op;
  }

  // combine asks this of every node that no fold has changed, even under -combiner-disabled.
  static bool onCommutative(const TargetLowering *, unsigned) {
    if (Functions Callers = callers(__builtin_return_address(0)); !Found->Combine && Callers.size() > 1) {
      Found->Combine = Callers[0];
      Found->Run = Callers[1];
    }
    return false;
  }

  // A store has an undef of its address's type, so that is none of the types of which a new undef is awaited.
  static void storeAlone(SelectionDAG &DAG, SDValue Value) {
    DAG.setRoot(DAG.getStore(DAG.getEntryNode(), SDLoc(), Value, DAG.getConstant(0, SDLoc(), MVT::i128),
                             MachinePointerInfo(), Align(16)));
    DAG.RemoveDeadNodes();
  }

  static void findVectorLegalizer(SelectionDAG &DAG, TargetLowering &TLI) {
    for (unsigned Opcode : {ISD::ADD, ISD::SUB})
      TLI.setOperationAction(Opcode, MVT::v4i32, TargetLowering::Custom);
    storeAlone(DAG, DAG.getNode(ISD::ADD, SDLoc(), MVT::v4i32, DAG.getRegister(1, MVT::v4i32),
                                DAG.getRegister(2, MVT::v4i32)));
    DAG.LegalizeVectors();
  }

  // One type at a time is made illegal, and an undef of it stored. That takes a result's handler, then an operand's.
  static void findTypeLegalizer(SelectionDAG &DAG, TargetLowering &TLI) {
    struct Sample {
      StringRef Action;
      MVT From, To;
    };
    const Sample Samples[] = {
        {"TypePromoteInteger", MVT::i8, MVT::i32},     {"TypeExpandInteger", MVT::i64, MVT::i32},
        {"TypeSoftenFloat", MVT::f32, MVT::i32},       {"TypeExpandFloat", MVT::ppcf128, MVT::f64},
        {"TypeScalarizeVector", MVT::v1i32, MVT::i32}, {"TypeSplitVector", MVT::v4i32, MVT::v2i32},
        {"TypeWidenVector", MVT::v2i32, MVT::v4i32},   {"TypePromoteFloat", MVT::f16, MVT::f32},
        {"TypeSoftPromoteHalf", MVT::f16, MVT::f32}};
    for (MVT Type : MVT::all_valuetypes()) {
      TLI.ValueTypeActions.setTypeAction(Type, TargetLowering::TypeLegal);
      for (unsigned Opcode : {ISD::UNDEF, ISD::STORE})
        TLI.setOperationAction(Opcode, Type, TargetLowering::Legal);
    }
    SmallVector<Functions, MaxTypeHandlers> Stacks;
    for (unsigned Number = 1; Number < 32; ++Number) {
      auto Action = TargetLowering::LegalizeTypeAction(Number);
      StringRef Name = enumName<32>(Action);
      auto *Known = find_if(Samples, [&](const Sample &It) { return It.Action == Name; });
      if (Known == std::end(Samples) && Name.starts_with("Type") && Name != "TypeScalarizeScalableVector")
        return;
      if (Known == std::end(Samples))
        continue;
      TLI.ValueTypeActions.setTypeAction(Known->From, Action);
      TLI.TransformToType[Known->From.SimpleTy] = Known->To;
      SDValue Undef = DAG.getUNDEF(Known->From);
      storeAlone(DAG, Undef);
      Functions *Pair = &*Stacks.insert(Stacks.end(), 2, Functions());
      SelectionDAG::DAGNodeInsertedListener Listener(DAG, [&](SDNode *) {
        // The undef's id is 0 until it has been processed.
        if (Functions &Stack = Pair[Undef->getNodeId() != 0]; Stack.empty())
          Stack = callers(nullptr);
      });
      DAG.LegalizeTypes();
      TLI.ValueTypeActions.setTypeAction(Known->From, TargetLowering::TypeLegal);
    }
    // The stacks part where the legalizer calls a handler.
    auto From = [](const Functions &Stack, size_t Top) { return Top < Stack.size() ? Stack.rbegin()[Top] : nullptr; };
    size_t Shared = 0;
    while (From(Stacks[0], Shared) && From(Stacks[0], Shared) == From(Stacks[1], Shared))
      ++Shared;
    for (const Functions &Stack : Stacks) {
      if (!Shared || From(Stack, Shared - 1) != From(Stacks[0], Shared - 1) ||
          is_contained(Found->TypeHandlers, From(Stack, Shared)))
        return;
      Found->TypeHandlers[Found->TypeHandlerCount++] = From(Stack, Shared);
    }
    Found->RunTypes = From(Stacks[0], Shared - 1);
  }

  // The start of each function on the stack, from the one that Return lies in, or with null from this one.
  static Functions callers(void *Return) {
    struct Walk {
      uintptr_t Return;
      Functions Starts;
    } State{reinterpret_cast<uintptr_t>(Return), {}};
    auto Visit = [](_Unwind_Context *Frame, void *Untyped) {
      auto &[Return, Starts] = *static_cast<Walk *>(Untyped);
      if (!Return || !Starts.empty() || _Unwind_GetIP(Frame) == Return)
        Starts.push_back(reinterpret_cast<void *>(_Unwind_GetRegionStart(Frame)));
      return _URC_NO_REASON;
    };
    _Unwind_Backtrace(Visit, &State);
    return State.Starts;
  }

  static inline Entries *Found;
};

} // namespace dagscope
