// Pauses llc, and answers dagscope's questions about the DAG until it is told to go on. questions/mod.rs asks them.
// Each command is answered with any number of records, and then with a pause.
#pragma once

#include "analyses.h"
#include "entries.h"
#include "stop.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"

namespace dagscope {

enum class Pause : uint32_t { Ready, CopyEnded, Stopped, MatcherStarts, MatcherAsked, MatcherEnds, StepEnds };

// The first four are virtual functions, which the matcher is seen to call.
enum class Question : uint32_t {
  PatternPredicate,
  NodePredicate,
  OperandsPredicate,
  ComplexPattern,
  AndMask,
  OrMask,
  AllOnes,
  AllZeros,
  ProfitableToFold,
  LegalToFold,
};

class Questions {
public:
  void pause(Pause Why, const SDNode *N = nullptr, uint32_t Kind = 0, uint32_t Index = 0, bool Answer = false) {
    if (IsAnswering)
      return;
    SaveAndRestore Answering(IsAnswering, true);
    if (Why != Pause::MatcherAsked || Question(Kind) == Question::ComplexPattern)
      Current->sendGraph(/*IsWhole=*/std::exchange(Out.IsMuted, false));
    const Cell *C = Current->graph().find(N);
    Out.begin(Tag::Paused).word(uint32_t(Why)).word(C ? C->Id : None).word(Kind).word(Index).word(Answer).send();
    while (serve())
      Out.begin(Tag::Paused).word(uint32_t(std::exchange(Outcome, Pause::Ready))).send();
  }

  // The last argument came with LLVM 23, and the operands of what is emitted are now there.
  void sendTable(const uint8_t *Table, unsigned Size) {
    Out.begin(Tag::Table).text(StringRef(reinterpret_cast<const char *>(Table), Size));
    Out.word(sizeof(MVT::SimpleValueType) > 1);
    Out.word(firstOf(*Selector, IF_DECLARED(!std::is_void_v<decltype(X.SelectCodeCommon(nullptr, Table, Size))>),
                     IF_DECLARED(true)));
    Out.text(Selector->TM.getTarget().getBackendName()).word(TargetOpcode::GENERIC_OP_END);
    for (unsigned Opcode = 0; Opcode < 256; ++Opcode)
      Out.text(enumName<256>(SelectionDAGISel::BuiltinOpcodes(Opcode)));
    Out.send();
  }

  SelectionDAGISel *Selector = nullptr;
  // What dagscope wants to hear of when LLVM goes on.
  bool WatchesStep = false, WatchesQueries = false, WantsTable = false;

private:
  enum class Command : uint32_t { RunTo, Watch, Fork, Exit, Table, Names, Ask, Know, Processors, TrySubtarget };
  enum class NameKind : uint32_t { Opcode, Type, TypeByHwMode, CondCode, Intrinsic, Instruction, Mnemonics };

  // False if LLVM is to go on.
  bool serve() {
    SelectionDAG &DAG = *Selector->CurDAG;
    switch (receive(); Command(word())) {
    case Command::RunTo:
      Out.IsMuted = !Stop.moveTo({wide(), wide(), word(), word()});
      return WatchesStep = WatchesQueries = false;
    case Command::Watch:
      WatchesStep = true;
      WatchesQueries = word();
      return false;
    case Command::Fork:
      if (pid_t Copy = fork()) {
        require(Copy > 0, "llc can fork a copy of itself");
        while (waitpid(Copy, nullptr, 0) < 0 && errno == EINTR)
          ;
        Outcome = Pause::CopyEnded;
      } else {
        silenceThisCopy();
      }
      break;
    case Command::Exit:
      _exit(0);
    case Command::Table: {
      SaveAndRestore Wanting(WantsTable, true);
      SaveAndRestore<Observer *> Unobserved(Current, nullptr);
      Selector->Select(DAG.getEntryNode().getNode());
      break;
    }
    case Command::Names:
      sendNames(NameKind(word()));
      break;
    case Command::Ask:
      ask();
      break;
    case Command::Know:
      while (!Words.empty())
        if (SDValue Value = value())
          Analyses::send(DAG, Value, "");
      break;
    case Command::Processors:
      Out.begin(Tag::Texts);
      for (const auto &Processor : DAG.getSubtarget().ProcDesc)
        Out.text(keyOf(Processor));
      Out.send();
      break;
    case Command::TrySubtarget: {
      uint32_t Count = word();
      sendFeatures(switchSubtarget(*Selector, reinterpret_cast<const char *>(Words.data() + Count)));
      for (uint32_t Predicate : Words.take_front(Count))
        Out.begin(Tag::Answer).word(Selector->CheckPatternPredicate(Predicate)).text("").send();
      break;
    }
    }
    return true;
  }

  void sendFeatures(const TargetSubtargetInfo &Subtarget) {
    Out.begin(Tag::Texts);
    for (const SubtargetFeatureKV &Feature : Subtarget.ProcFeatures)
      Out.text((Subtarget.hasFeature(Feature.Value) ? "+" : "-") + std::string(keyOf(Feature)));
    Out.send();
  }

  // Naming a node may make one, so the record is begun last.
  void sendNames(NameKind Kind) {
    std::vector<std::string> Names;
    while (!Words.empty())
      Names.push_back(name(Kind, word()));
    Out.begin(Tag::Texts);
    for (const std::string &Name : Names)
      Out.text(Name);
    Out.send();
  }

  std::string name(NameKind Kind, unsigned Number) {
    SelectionDAG &DAG = *Selector->CurDAG;
    MVT Type = MVT::SimpleValueType(Number);
    switch (Kind) {
    case NameKind::Opcode:
      return opcodeName(DAG, Number);
    case NameKind::TypeByHwMode:
      Type = firstOf(*Selector, IF_DECLARED(X.getValueTypeForHwMode(Number)), IF_DECLARED(MVT()));
      [[fallthrough]];
    case NameKind::Type:
      if (Type == MVT::iPTR)
        Type = Selector->TLI->getPointerTy(DAG.getDataLayout());
      return Type.isValid() ? EVT(Type).getEVTString() : "none";
    case NameKind::CondCode:
      return DAG.getCondCode(ISD::CondCode(Number))->getOperationName();
    case NameKind::Intrinsic:
      return Number && Number < Intrinsic::num_intrinsics ? Intrinsic::getBaseName(Number).str() : "";
    case NameKind::Instruction:
      return Selector->TII->getName(Number).str();
    case NameKind::Mnemonics:
      return mnemonic(Number, 0) + "\n" + mnemonic(Number, 1);
    }
    return "";
  }

  std::string mnemonic(unsigned Opcode, unsigned Syntax) {
    const TargetMachine &TM = Selector->TM;
    auto Pointer = [](auto &&It) { return firstOf(It, IF_DECLARED(&*X), IF_DECLARED(&X)); };
    static MCInstPrinter *Printers[2];
    if (!Printers[Syntax] && (!Syntax || TM.getTargetTriple().isX86()))
      Printers[Syntax] = TM.getTarget().createMCInstPrinter(TM.getTargetTriple(), Syntax, *Pointer(TM.getMCAsmInfo()),
                                                            *Selector->TII, *Pointer(TM.getMCRegisterInfo()));
    MCInst Sample;
    Sample.setOpcode(Opcode);
    const char *Text = nullptr;
    if (Printers[Syntax])
      Text = firstOf(*Printers[Syntax], IF_DECLARED(X.getMnemonic(Sample)), IF_DECLARED(X.getMnemonic(&Sample))).first;
    return Text ? Text : "";
  }

  // The question, and then any number of variations. Each answer comes with the details of the node that was asked
  // about.
  void ask() {
    Question Kind = Question(word());
    uint64_t Index = wide();
    SmallVector<SDValue> Values(word());
    for (SDValue &Value : Values)
      if (!(Value = value()))
        return;
    if (word())
      Analyses::watch();
    while (!Words.empty()) {
      Variation Varied = Variation(word());
      int64_t Number = wide();
      vary(*Selector->CurDAG, Values[0], Varied, Number, [&](SDValue Value) {
        std::string Details;
        raw_string_ostream OS(Details);
        if (Varied == Variation::Flag && !isa<MemSDNode>(Value))
          Value->print_details(OS, Selector->CurDAG);
        bool Answer = answer(Kind, Index, Value, ArrayRef(Values).drop_front());
        Out.begin(Tag::Answer).word(Answer).text(Details).send();
      });
    }
    if (Kind == Question::ComplexPattern)
      Current->sendGraph(/*IsWhole=*/false);
  }

  // Others holds a predicate's operands, or else the root and the value's parent, which may be missing.
  bool answer(Question Kind, uint64_t Index, SDValue Value, ArrayRef<SDValue> Others) {
    SDNode *N = Value.getNode(), *Root = Others.empty() ? N : Others[0].getNode();
    SDNode *Parent = Others.size() > 1 ? Others[1].getNode() : nullptr;
    SmallVector<std::pair<SDValue, SDNode *>, 8> Results;
    SmallVector<SDValue> Operands(Others);
    switch (Kind) {
    case Question::PatternPredicate:
      return Selector->CheckPatternPredicate(Index);
    case Question::NodePredicate:
      return firstOf(*Selector, IF_DECLARED(X.CheckNodePredicate(Value, Index)),
                     IF_DECLARED(X.CheckNodePredicate(N, Index)));
    case Question::OperandsPredicate:
      return firstOf(*Selector, IF_DECLARED(X.CheckNodePredicateWithOperands(Value, Index, Operands)),
                     IF_DECLARED(X.CheckNodePredicateWithOperands(N, Index, Operands)));
    case Question::ComplexPattern:
      return Selector->CheckComplexPattern(Root, Parent, Value, Index, Results);
    case Question::AndMask:
      return Selector->CheckAndMask(N->getOperand(0), cast<ConstantSDNode>(N->getOperand(1)), Index);
    case Question::OrMask:
      return Selector->CheckOrMask(N->getOperand(0), cast<ConstantSDNode>(N->getOperand(1)), Index);
    case Question::AllOnes:
      return ISD::isConstantSplatVectorAllOnes(N);
    case Question::AllZeros:
      return ISD::isConstantSplatVectorAllZeros(N);
    case Question::ProfitableToFold:
      return Selector->IsProfitableToFold(Value, Parent, Root);
    case Question::LegalToFold:
      return SelectionDAGISel::IsLegalToFold(Value, Parent, Root, Selector->OptLevel, /*IgnoreChains=*/true);
    }
    return false;
  }

  void receive() {
    auto Fill = [](void *Start, size_t Size) {
      for (ssize_t Read; Size; Size -= Read, Start = static_cast<char *>(Start) + Read)
        if ((Read = read(Out.Socket, Start, Size)) <= 0)
          _exit(1);
    };
    uint32_t Count;
    Fill(&Count, sizeof Count);
    Received.resize(Count);
    Fill(Received.data(), Count * sizeof(uint32_t));
    Words = Received;
  }

  uint32_t word() { return std::exchange(Words, Words.drop_front()).front(); }

  uint64_t wide() {
    uint64_t Low = word();
    return Low | uint64_t(word()) << 32;
  }

  // Null if the node has been deleted.
  SDValue value() {
    uint32_t Id = word(), Result = word();
    for (const Cell *C : Current->graph().nodes())
      if (C->Id == Id && Result < C->Node->getNumValues())
        return SDValue(const_cast<SDNode *>(C->Node), Result);
    return SDValue();
  }

  std::vector<uint32_t> Received;
  ArrayRef<uint32_t> Words; // Those that are still to be read.
  Pause Outcome = Pause::Ready;
  bool IsAnswering = false;
};

inline Questions &Asker = *new Questions;

} // namespace dagscope
