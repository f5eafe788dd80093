// dagscope's probe: a plugin for llc that reports what instruction selection does. docs/probe.md explains it.
// This file gets in, and passes each hook on to the Observer.
#include "counter.h"
#include "detour.h"
#include "entries.h"
#include "hooks.h"
#include "instructions.h"
#include "legalizers.h"
#include "matcher.h"
#include "observer.h"
#include "passes.h"
#include "stop.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/SourceMgr.h"
#include <dlfcn.h>

using namespace dagscope;

namespace {

CombineCounter &Counter = *new CombineCounter;
const Module *Announced;
Settings Asked;
StringSet<> &Unwanted = *new StringSet<>;
ModuleSlotTracker *Names;

// Either of the two functions that this can stand for has at most four parameters, all in registers.
void onCombinerRun(void *First, void *Second, void *Third, void *Fourth) {
  if (Current)
    Current->combinerStarts();
  Detour<onCombinerRun>::Original(First, Second, Third, Fourth);
  if (Current)
    Current->combinerEnds();
}

SDValue onCombine(const CombinerLayout *Combiner, SDNode *N) {
  auto [Number, Executes] = Counter.next();
  if (Current) {
    Current->combineStarts(Combiner, N, Number, Executes);
    if (!Current->isInNestedCombine())
      Stop.popStarts(Number, N, Current->DAG, Detour<onCombine>::Body);
  }
  bool IsWatched = std::exchange(Asker.WatchesStep, false);
  if (IsWatched) {
    sendLoadedObjects();
    Analyses::watch();
    SingleStep::start();
  }
  SDValue Result = Executes ? Detour<onCombine>::Original(Combiner, N) : SDValue();
  if (IsWatched)
    Asker.pause(Pause::StepEnds, Result.getNode(), 0, 0, SingleStep::stop());
  if (Current)
    Current->combineEnds();
  return Result;
}

SDValue onTargetCombine(const TargetLowering *TLI, SDNode *N, TargetLowering::DAGCombinerInfo &Info) {
  bool IsPopped = Current && Current->targetCombines(N);
  SDValue Result = Hook<onTargetCombine>::original(TLI)(TLI, N, Info);
  if (IsPopped && !Result)
    Current->targetDeclines();
  return Result;
}

template <WorkSpan During, WorkSpan After> void onProcess(SelectionDAGISel *Selector) {
  if (Current)
    Current->targetProcesses(During);
  Hook<onProcess<During, After>>::original(Selector)(Selector);
  if (Current)
    Current->targetProcesses(After);
}

void onSelect(SelectionDAGISel *Selector, SDNode *N) {
  Selection Matching(*Selector, Current ? &Current->graph() : nullptr, N);
  if (Current)
    Current->selectionStarts(N);
  auto *Select = Hook<onSelect>::original(Selector);
  bool IsWithinWatched = Asker.WatchesStep;
  Stop.selectionStarts(N, *Selector->CurDAG, reinterpret_cast<void *>(Select));
  Matching.IsWatched = Asker.WatchesStep && !IsWithinWatched;
  Select(Selector, N);
  if (Matching.IsWatched && Asker.WatchesStep)
    Asker.pause(Pause::StepEnds);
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
  Out.begin(Tag::Function).text(MF.getName()).text(MF.getTarget().getTargetTriple().str());
  Out.text(Subtarget.getCPU()).text(Subtarget.getFeatureString()).text(MF.getDataLayout().getStringRepresentation());
  for (auto [IsVector, IsFloat] : {std::pair(false, false), {false, true}, {true, false}})
    Out.text(enumName<3>(TLI.getBooleanContents(IsVector, IsFloat)));
  Out.text(IR);
  for (const char *Name : {"no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math"})
    Out.word(MF.getFunction().getFnAttribute(Name).getValueAsString() == "true");
  Out.word(alwaysContracts(MF.getTarget().Options));
  Out.word(MF.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE() ||
           MF.getDenormalMode(APFloat::IEEEdouble()) != DenormalMode::getIEEE());
  Out.word(ActionTables::of(TLI).Subtarget).send();
}

// Lists the module's functions. dagscope answers on standard input with a byte each: whether to record it.
void announce(const Module &M, const TargetMachine &Target) {
  Announced = &M;
  Names = nullptr;
  sendLoadedObjects();
  Out.begin(Tag::Module).word(Target.Options.EnableGlobalISel);
  for (const Function &F : M)
    Out.text(F.getName()).word(!F.isDeclarationForLinker());
  Out.send();
  for (const Function &F : M) {
    int Answer = Out.isOpen() ? getchar() : 1;
    require(Answer != EOF, "dagscope says which functions to record");
    if (!Answer)
      Unwanted.insert(F.getName());
  }
}

void hookSelector(SelectionDAGISel *Selector) {
  if (!Detour<onCombine>::Original) {
    Entries Found = Entries::find(*Selector);
    Detour<onCombine>::install(Found.Combine, "DAGCombiner::combine");
    Detour<onCombinerRun>::install(Found.Run, "DAGCombiner::Run");
    Legalizers::install(Found);
  }
  Hook<onSelect>::install(Selector, &SelectionDAGISel::Select);
  Hook<onProcess<WorkSpan::Preprocess, WorkSpan::BetweenSelections>>::install(Selector,
                                                                              &SelectionDAGISel::PreprocessISelDAG);
  Hook<onProcess<WorkSpan::Postprocess, WorkSpan::Outside>>::install(Selector, &SelectionDAGISel::PostprocessISelDAG);
  Hook<onTargetCombine>::install(&Selector->CurDAG->getTargetLoweringInfo(), &TargetLowering::PerformDAGCombine);
  Legalizers::watch(Selector->CurDAG->getTargetLoweringInfo());
  Selection::install(Selector);
}

void onFunction(SelectionDAGISel *Selector, const Function &F) {
  const MachineFunction &MF = *Selector->MF;
  // The new pass manager has no TargetPassConfig.
  if (Announced != F.getParent())
    announce(*F.getParent(), MF.getTarget());
  hookSelector(Asker.Selector = Selector);
  std::optional<Observer> Watching;
  HookQueries Asking(*MF.getSubtarget().getTargetLowering(), Current);
  if (Unwanted.contains(MF.getName())) {
    Out.begin(Tag::SkippedFunction).text(MF.getName()).send();
  } else if (Out.isOpen() || Stop.isSet()) {
    if (!Names)
      Names = new ModuleSlotTracker(F.getParent());
    sendFunction(MF);
    if (Out.isOpen())
      Instructions::follow(MF);
    Current = &Watching.emplace(*Selector, *Names, Asked);
  }
  Detour<onFunction>::Original(Selector, F);
  Current = nullptr;
  Out.begin(Tag::FunctionEnd).send();
}

// Announces the module before any pass runs, so that a pass that fails before selection still leaves a trace.
struct Announcer : ImmutablePass {
  static inline char ID;
  const TargetMachine *Target;
  explicit Announcer(const TargetMachine *Target = nullptr) : ImmutablePass(ID), Target(Target) {}

  bool doInitialization(Module &M) override {
    announce(M, *Target);
    Passes::watch(M);
    return false;
  }
};

bool onAddPasses(TargetPassConfig *Config) {
  static auto *Registered [[maybe_unused]] = new RegisterPass<Announcer>("dagscope-probe", "dagscope probe");
  Config->PM->add(new Announcer(Config->TM));
  return Detour<onAddPasses>::Original(Config);
}

// The assembler reads a file for .incbin and .include, and what it reads ends up in the trace.
template <int Which> void *onInclude(void *First, void *Second, void *Third, void *Fourth, void *Fifth) {
  Out.begin(Tag::Included).send();
  return Detour<onInclude<Which>>::Original(First, Second, Third, Fourth, Fifth);
}

void takeLastLook() {
  leaveLastStack();
  if (Current)
    Current->takeLastLook(Legalizers::examined());
  if (!Current || Current->span() == WorkSpan::Outside)
    Passes::sendRunning();
}

unsigned long setting(const char *Name) {
  const char *Text = getenv(Name);
  return Text ? strtoul(Text, nullptr, 10) : 0;
}

// With no channel and no debugger, the probe only skips combines and overrides hooks.
void start() {
  if (!Stop.read(getenv("DAGSCOPE_PROBE_STOP")) && getenv("DAGSCOPE_PROBE_CHANNEL"))
    Out.open(setting("DAGSCOPE_PROBE_CHANNEL"));
  if (setting("DAGSCOPE_PROBE_QUESTIONS")) {
    Out.Socket = STDIN_FILENO;
    Stop.Pause = [](const SDNode *N) { Asker.pause(Pause::Stopped, N); };
  }
  Asked = {setting("DAGSCOPE_PROBE_VERIFY") != 0, setting("DAGSCOPE_PROBE_FULL_SCAN")};
  Counter.allow(getenv("DAGSCOPE_COMBINES"));
  if (setting("DAGSCOPE_PROBE_TIMES"))
    Watch.switchOn();
  Detour<onAddPasses>::install(dlsym(RTLD_DEFAULT, "_ZN4llvm16TargetPassConfig13addISelPassesEv"),
                               "TargetPassConfig::addISelPasses");
  Detour<onFunction>::install(dlsym(RTLD_DEFAULT, "_ZN4llvm16SelectionDAGISel20SelectAllBasicBlocksERKNS_8FunctionE"),
                              "SelectionDAGISel::SelectAllBasicBlocks");
  Detour<onInclude<0>>::installIfPossible(addressOf(&SourceMgr::AddIncludeFile));
  Detour<onInclude<1>>::installIfPossible(addressOf(&SourceMgr::OpenIncludeFile));
  sys::AddSignalHandler([](void *) { takeLastLook(); }, nullptr);
  atexit(takeLastLook);
  // dagscope asks for several stacks of an llc that hangs, and clears each when it has read it.
  if (Out.isOpen())
    signal(SIGURG, [](int) { leaveLastStack(Current ? Current->busyBelow() : nullptr); });
  if (Out.isOpen())
    signal(SIGTERM, [](int) {
      leaveLastStack(Current ? Current->busyBelow() : nullptr);
      takeLastLook();
      _exit(1);
    });
  Out.begin(Tag::Loaded).word(getpid()).send();
}

// Last in the file, so that it runs after the other globals have been initialized.
const bool IsStarted = (start(), true);

} // namespace
