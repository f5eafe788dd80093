// dagscope's probe for opt: a pass plugin that reports what IndVarSimplify does. docs/probe.md explains it.
#include "evolutions.h"
#include "stack.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/Signals.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else // Until LLVM 21.
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;
using namespace dagscope;

namespace {

DenseSet<const Function *> &Wanted = *new DenseSet<const Function *>;
ModuleSlotTracker *Names;
Function *Subject;
FunctionText *Current; // Null outside the functions that are recorded.
bool IsBeforeFirstLoop;
const void *Floor; // Stacks end here, in the pass manager.

void onReplace(Value *Old, Value *New) {
  uint32_t Stack = AllStacks.capture(Floor, false);
  Current->send();
  std::string Text;
  raw_string_ostream OS(Text);
  New->printAsOperand(OS, false, *Names);
  begin(IRTag::Replacing).word(Stack).word(Current->keyOf(Old)).word(Current->keyOf(New)).text(Text).send();
  Current->sendAsReplaced(Old, New);
  begin(IRTag::Replaced).send();
}

void onDelete(uint32_t Key) {
  uint32_t Stack = AllStacks.capture(Floor, false);
  Current->send();
  begin(IRTag::Deleted).word(Stack).word(Key).send();
}

// Lists the module's functions. dagscope answers on standard input with a byte each: whether to record it.
void beginModule(const Module &M) {
  Names = new ModuleSlotTracker(&M, false);
  Out.begin(Tag::Module).word(false);
  for (const Function &F : M)
    Out.text(F.getName()).word(!F.isDeclaration());
  Out.send();
  for (const Function &F : M) {
    int Answer = getchar();
    require(Answer != EOF, "dagscope says which functions to record");
    if (Answer)
      Wanted.insert(&F);
  }
}

void beginFunction(Function &F) {
  // Numbers its metadata and attributes in the order that a print of the module would.
  Names->incorporateFunction(F);
  Names->getLocalSlot(&F.getEntryBlock());
  if (!Wanted.contains(&F) || LoopInfo(DominatorTree(F)).empty())
    return Out.begin(Tag::SkippedFunction).text(F.getName()).send();
  Subject = &F;
  Current = new FunctionText(F, *Names);
  IsBeforeFirstLoop = true;
  Current->send();
  begin(IRTag::Function).text(F.getName()).text(Triple(F.getParent()->getTargetTriple()).str());
  Out.text(F.getParent()->getDataLayout().getStringRepresentation()).word(F.hasOptNone()).send();
  if (F.hasOptNone())
    delete std::exchange(Current, nullptr);
}

void beginLoop(const Loop &L) {
  if (std::exchange(IsBeforeFirstLoop, false))
    sendEvolutions(*Subject, *Current, false);
  begin(IRTag::Loop).word(L.isLoopSimplifyForm());
  for (const BasicBlock *Block : L.blocks()) // The header is first.
    Out.word(Current->keyOf(Block));
  Out.send();
  Current->OnReplace = onReplace;
  Current->OnDelete = onDelete;
}

void beforePass(StringRef Pass, Any IR) {
  if (const auto **M = any_cast<const Module *>(&IR); M && !Names) {
    beginModule(**M);
  } else if (Pass == "FunctionToLoopPassAdaptor") {
    Floor = __builtin_frame_address(0);
    beginFunction(const_cast<Function &>(*any_cast<const Function *>(IR)));
  } else if (Current && Pass == "IndVarSimplifyPass") {
    beginLoop(*any_cast<const Loop *>(IR));
  }
}

void afterPass(StringRef Pass) {
  if (!Current)
    return;
  Current->OnReplace = nullptr;
  Current->OnDelete = nullptr;
  Current->send(true);
  begin(IRTag::PassEnd).text(Pass).send();
  if (Pass != "FunctionToLoopPassAdaptor")
    return;
  if (!IsBeforeFirstLoop)
    sendEvolutions(*Subject, *Current, true);
  delete std::exchange(Current, nullptr);
  begin(IRTag::FunctionEnd).send();
}

void openChannel() {
  const char *Channel = getenv("DAGSCOPE_PROBE_CHANNEL");
  if (!Channel) {
    fputs("DAGSCOPE_PROBE_CHANNEL is not set: this plugin works only when dagscope starts opt\n", stderr);
    _exit(1);
  }
  Out.open(atoi(Channel));
  Out.begin(Tag::Loaded).word(getpid()).send();
}

void start(PassBuilder &Builder) {
  sendLoadedObjects();
  sys::AddSignalHandler([](void *) { leaveLastStack(); }, nullptr);
  atexit([] { leaveLastStack(); });
  signal(SIGTERM, [](int) {
    leaveLastStack();
    _exit(1);
  });
  PassInstrumentationCallbacks &Callbacks = *Builder.getPassInstrumentationCallbacks();
  Callbacks.registerBeforeNonSkippedPassCallback(beforePass);
  Callbacks.registerAfterPassCallback([](StringRef Pass, Any, const PreservedAnalyses &) { afterPass(Pass); });
  Callbacks.registerAfterPassInvalidatedCallback([](StringRef Pass, const PreservedAnalyses &) { afterPass(Pass); });
}

} // namespace

// opt calls this before it reads its input, and start after that.
extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  openChannel();
  return {LLVM_PLUGIN_API_VERSION, "dagscope", "1", start};
}
