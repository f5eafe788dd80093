// dagscope's probe: a plugin for llc that reports what instruction selection does. docs/probe.md explains it.
// This file gets in, and passes each hook on to the Observer.
#include "hooks.h"
#include "matcher.h"
#include "observer.h"
#include "stop.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/CodeGen/SelectionDAGTargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Debug.h"
#include "llvm/Support/DebugCounter.h"
#include "llvm/Support/Signals.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace dagscope;

namespace {

Observer *Current; // Null outside the functions that are recorded.
TargetMachine *Target;
Settings Asked;
StopPoint ForDebugger;
StringSet<> &Unwanted = *new StringSet<>;
ModuleSlotTracker *Names;

// The counter prints "DebugCounter dagcombine=16 execute" in pieces, and nothing else tells of a pop.
__attribute__((noinline)) void onCounterLine(StringRef Line) {
  __builtin_unwind_init(); // Puts the callers' registers on the stack.
  SDNode *volatile Anchor = nullptr;
  uint64_t Counter;
  if (Current && Line.consume_front("dagcombine=") && !Line.consumeInteger(10, Counter)) {
    Current->counterQueried(Counter, Line.starts_with(" execute"), &Anchor);
    ForDebugger.counterQueried(Counter, Current->Subject->Node, Current->DAG);
  }
}

void onWrite(raw_ostream *Stream, const char *Bytes, size_t Size) {
  static raw_ostream *const Debug = &dbgs();
  static SmallString<64> &Line = *new SmallString<64>;
  static bool InLine;
  StringRef Text(Bytes, Size);
  if (Stream == Debug && InLine) {
    Line += Text;
    InLine = !Text.ends_with("\n");
    if (!InLine) {
      onCounterLine(Line);
      Watch.resume();
    }
  } else if (Stream == Debug && Text == "DebugCounter ") {
    Watch.pause();
    Line.clear();
    InLine = true;
  } else {
    Hook<&raw_ostream::write_impl, onWrite>::original(Stream)(Stream, Bytes, Size);
  }
}

bool onCombinerStart(const SelectionDAGTargetInfo *Info, CodeGenOptLevel Level) {
  if (Current)
    Current->combinerStarts();
  return Hook<&SelectionDAGTargetInfo::disableGenericCombines, onCombinerStart>::original(Info)(Info, Level);
}

SDValue onTargetCombine(const TargetLowering *TLI, SDNode *N, TargetLowering::DAGCombinerInfo &Info) {
  bool IsPopped = Current && Current->targetCombines(N);
  SDValue Result = Hook<&TargetLowering::PerformDAGCombine, onTargetCombine>::original(TLI)(TLI, N, Info);
  if (IsPopped && !Result)
    Current->targetDeclines();
  return Result;
}

template <auto Method, WorkSpan During, WorkSpan After> void onProcess(SelectionDAGISel *Selector) {
  if (Current)
    Current->targetProcesses(During);
  Hook<Method, onProcess<Method, During, After>>::original(Selector)(Selector);
  if (Current)
    Current->targetProcesses(After);
}

template <auto Method, WorkSpan During, WorkSpan After> void hookProcess(SelectionDAGISel *Selector) {
  Hook<Method, onProcess<Method, During, After>>::install(Selector);
}

void onSelect(SelectionDAGISel *Selector, SDNode *N) {
  Selection Matching(*Selector, Current ? &Current->graph() : nullptr, N);
  if (Current)
    Current->selectionStarts(N);
  auto *Select = Hook<&SelectionDAGISel::Select, onSelect>::original(Selector);
  ForDebugger.selectionStarts(N, *Selector->CurDAG, reinterpret_cast<void *>(Select));
  Select(Selector, N);
  if (Current)
    Current->selectionEnds();
}

void sendFunction(const MachineFunction &MF) {
  const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
  const TargetLowering &TLI = *Subtarget.getTargetLowering();
  std::string IR;
  raw_string_ostream OS(IR);
  static_cast<const Value &>(MF.getFunction()).print(OS, *Names);
  Names->incorporateFunction(MF.getFunction());
  Out.begin(Tag::Function).text(MF.getName()).text(Target->getTargetTriple().str());
  Out.text(Subtarget.getCPU()).text(Subtarget.getFeatureString()).text(MF.getDataLayout().getStringRepresentation());
  Out.word(TLI.getBooleanContents(false, false)).word(TLI.getBooleanContents(false, true));
  Out.word(TLI.getBooleanContents(true, false)).text(IR);
  for (const char *Name : {"no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math"})
    Out.word(MF.getFunction().getFnAttribute(Name).getValueAsString() == "true");
  Out.word(MF.getTarget().Options.AllowFPOpFusion == FPOpFusion::Fast);
  Out.word(MF.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE() ||
           MF.getDenormalMode(APFloat::IEEEdouble()) != DenormalMode::getIEEE());
  Out.send();
}

bool onFunction(SelectionDAGISel *Selector, MachineFunction &MF) {
  std::optional<Observer> Watching;
  HookQueries Asking(*MF.getSubtarget().getTargetLowering(), Current);
  if (Unwanted.contains(MF.getName())) {
    Out.begin(Tag::SkippedFunction).text(MF.getName()).send();
  } else {
    const SelectionDAGTargetInfo *Info = MF.getSubtarget().getSelectionDAGInfo();
    require(Info, "the target has a SelectionDAGTargetInfo");
    Hook<&SelectionDAGTargetInfo::disableGenericCombines, onCombinerStart>::install(Info);
    Hook<&TargetLowering::PerformDAGCombine, onTargetCombine>::install(MF.getSubtarget().getTargetLowering());
    if (!Names)
      Names = new ModuleSlotTracker(MF.getFunction().getParent());
    sendFunction(MF);
    Current = &Watching.emplace(*Selector, *Names, Asked);
  }
  // Nobody listens to the pops of other functions. The counter goes on counting them.
  static const bool WasAsked = DebugCounter::instance().ShouldPrintCounterQueries;
  DebugCounter::instance().ShouldPrintCounterQueries = WasAsked && Current;
  bool Changed = Hook<&SelectionDAGISel::runOnMachineFunction, onFunction>::original(Selector)(Selector, MF);
  Current = nullptr;
  Out.begin(Tag::FunctionEnd).send();
  return Changed;
}

// Without RTTI, the selector's pass is known by what it points at: an object whose DAG is for our target machine.
SelectionDAGISel *selectorOf(Pass *P) {
  if (P->getPassKind() != PT_Function)
    return nullptr;
  auto *Selector = static_cast<SelectionDAGISel *>(peek(&static_cast<SelectionDAGISelLegacy *>(P)->Selector));
  bool HasTarget = Selector && peek(reinterpret_cast<void **>(Selector) + 1) == Target;
  return HasTarget && peek(peek(&Selector->CurDAG)) == Target ? Selector : nullptr;
}

void onAddPass(legacy::PassManagerBase *Manager, Pass *P) {
  if (SelectionDAGISel *Selector = selectorOf(P)) {
    Hook<&SelectionDAGISel::runOnMachineFunction, onFunction>::install(Selector);
    Hook<&SelectionDAGISel::Select, onSelect>::install(Selector);
    Selection::install(Selector);
    hookProcess<&SelectionDAGISel::PreprocessISelDAG, WorkSpan::Preprocess, WorkSpan::BetweenSelections>(Selector);
    hookProcess<&SelectionDAGISel::PostprocessISelDAG, WorkSpan::Postprocess, WorkSpan::Outside>(Selector);
  }
  Hook<&legacy::PassManagerBase::add, onAddPass>::original(Manager)(Manager, P);
}

// Lists the module's functions. dagscope answers on standard input with a byte each: whether to record it.
struct FunctionChooser : ImmutablePass {
  static inline char ID;
  FunctionChooser() : ImmutablePass(ID) {}
  StringRef getPassName() const override { return "dagscope probe"; }

  bool doInitialization(Module &M) override {
    Names = nullptr;
    Out.begin(Tag::Module).word(Target->Options.EnableGlobalISel);
    for (const Function &F : M)
      Out.text(F.getName()).word(!F.isDeclarationForLinker());
    Out.send();
    for (const Function &F : M) {
      int Answer = ForDebugger.isSet() ? 1 : getchar();
      require(Answer != EOF, "dagscope says which functions to record");
      if (!Answer)
        Unwanted.insert(F.getName());
    }
    return false;
  }
};

void takeLastLook() {
  leaveLastStack();
  if (Current)
    Current->takeLastLook();
}

unsigned long setting(const char *Name) {
  const char *Text = getenv(Name);
  if (!Text) {
    fprintf(stderr, "%s is not set: this plugin works only when dagscope starts llc\n", Name);
    _exit(1);
  }
  return strtoul(Text, nullptr, 10);
}

void start() {
  if (!ForDebugger.read(getenv("DAGSCOPE_PROBE_STOP")))
    Out.open(setting("DAGSCOPE_PROBE_CHANNEL"));
  sendLoadedObjects();
  Asked = {setting("DAGSCOPE_PROBE_VERIFY") != 0, setting("DAGSCOPE_PROBE_FULL_SCAN")};
  if (setting("DAGSCOPE_PROBE_TIMES"))
    Watch.switchOn();
  Hook<&raw_ostream::write_impl, onWrite>::install(&dbgs());
  sys::AddSignalHandler([](void *) { takeLastLook(); }, nullptr);
  atexit(takeLastLook);
  signal(SIGTERM, [](int) {
    leaveLastStack(Current ? Current->busyBelow() : nullptr);
    takeLastLook();
    _exit(1);
  });
}

RegisterTargetPassConfigCallback Entry([](TargetMachine &TM, legacy::PassManagerBase &Manager, TargetPassConfig *) {
  if (!std::exchange(Target, &TM))
    start();
  Manager.add(new FunctionChooser);
  Hook<&legacy::PassManagerBase::add, onAddPass>::install(&Manager);
});

} // namespace
