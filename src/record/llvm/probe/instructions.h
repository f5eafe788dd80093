// Follows selected nodes into machine instructions, those through the later passes, and on into the assembly.
#pragma once

#include "observer.h"
#include "passes.h"
#include "versions.h"
#include "vtable.h"

#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/FormattedStream.h"

namespace dagscope {

class Instructions {
public:
  // Where a hook cannot be set, no instruction is reported.
  static void follow(const MachineFunction &MF) {
    static const bool CanFollow = install();
    if (CanFollow)
      Followed.insert(&MF);
  }

private:
  struct Origin {
    uint32_t Block = None, Node = None;
    bool IsInferred = false;
    const Pass *MadeBy = nullptr; // Null for what was emitted for a node.
    uint64_t MadeIn = 0;          // Which run of a pass.
  };

  static bool install() {
    void *Create = addressOf(&MachineFunction::CreateMachineInstr);
    void *Clone = addressOf(&MachineFunction::CloneMachineInstr);
    void *Delete = addressOf(&MachineFunction::deleteMachineInstr), *Body = addressOf(&AsmPrinter::emitFunctionBody);
    void *Emit = dlsym(RTLD_DEFAULT, "_ZN4llvm18ScheduleDAGSDNodes12EmitScheduleERNS_26MachineInstrBundleIteratorINS_"
                                     "12MachineInstrELb0EEE");
    if (!all_of(ArrayRef<void *>{Create, Clone, Delete, Body, Emit}, movablePrologue))
      return false;
    Detour<onCreate>::installIfPossible(Create);
    Detour<onClone>::installIfPossible(Clone);
    Detour<onDelete>::installIfPossible(Delete);
    Detour<onFunctionBody>::installIfPossible(Body);
    Detour<onEmit>::installIfPossible(Emit);
    Detour<onRemove>::installIfPossible(
        dlsym(RTLD_DEFAULT, "_ZN4llvm12MachineInstr29removeRegOperandsFromUseListsERNS_19MachineRegisterInfoE"));
    return true;
  }

  // The emitter hands a node's PC sections on to its first instruction, and never reads them. So each node gets a
  // tag in their place, which is taken off again before any other code sees it.
  static MachineBasicBlock *onEmit(void *Scheduler, MachineBasicBlock::iterator &End) {
    if (!Current || !Current->block())
      return Detour<onEmit>::Original(Scheduler, End);
    SelectionDAG &DAG = Current->DAG;
    MachineBasicBlock &Block = *Current->block();
    std::vector<uint64_t> Tags;
    Tags.reserve(DAG.allnodes_size());
    for (SDNode &N : DAG.allnodes()) {
      // The scheduler makes nodes of its own, perhaps where a known one was.
      const Cell *C = Current->graph().find(&N);
      Tags.push_back(C && C->Seen.Opcode == N.getOpcode() ? C->Id : None);
      if (!DAG.getPCSections(&N))
        DAG.addPCSections(&N, reinterpret_cast<MDNode *>(&Tags.back()));
    }
    MachineInstr *Before = End == Block.begin() ? nullptr : &*std::prev(End);
    MachineBasicBlock *Result = Detour<onEmit>::Original(Scheduler, End);
    uint32_t Node = None;
    for (MachineInstr &MI :
         make_range(Before ? std::next(Before->getIterator()) : Block.instr_begin(), Block.instr_end())) {
      if (MI.getIterator() == End.getInstrIterator())
        break;
      auto *Tag = reinterpret_cast<const uint64_t *>(MI.getPCSections());
      bool IsTagged = Tag >= Tags.data() && Tag < Tags.data() + Tags.size();
      if (IsTagged)
        MI.setPCSections(*Block.getParent(), nullptr);
      if (Tag)
        Node = IsTagged ? *Tag : None;
      // The scheduler also emits copies that are no node's.
      if (Node != None)
        Origins[&MI] = {Observer::BlocksBegun - 1, Node, !Tag && MI.isCopy()};
    }
    return Result;
  }

  static MachineInstr *onCreate(MachineFunction *MF, const MCInstrDesc &Desc, void *Location, bool NoImplicit) {
    MachineInstr *MI = Detour<onCreate>::Original(MF, Desc, Location, NoImplicit);
    if (Followed.contains(MF))
      Origins[MI] = {None, None, false, Passes::Running, Passes::Runs};
    return MI;
  }

  static MachineInstr *onClone(MachineFunction *MF, const MachineInstr *Original) {
    MachineInstr *MI = Detour<onClone>::Original(MF, Original);
    if (Followed.contains(MF)) {
      Origin Known = Origins.lookup(Original);
      Origins[MI] = {Known.Block, Known.Node, Known.IsInferred, Passes::Running, Passes::Runs};
    }
    return MI;
  }

  // The instruction is about to leave its block.
  static void onRemove(MachineInstr *MI, MachineRegisterInfo &Registers) {
    Removed = MI;
    Neighbors[0] = MI->getPrevNode();
    Neighbors[1] = MI->getNextNode();
    Detour<onRemove>::Original(MI, Registers);
  }

  // A pass replaces an instruction by building new ones beside it, at the same source place, and then deleting it.
  static void onDelete(MachineFunction *MF, MachineInstr *MI) {
    bool WasJustRemoved = std::exchange(Removed, nullptr) == MI;
    Origin Old = Origins.lookup(MI);
    auto Inherits = [&](const MachineInstr *New) {
      auto Found = New ? Origins.find(New) : Origins.end();
      if (Found == Origins.end() || Found->second.Node != None || Found->second.MadeIn != Passes::Runs ||
          !New->getParent() || New->getDebugLoc() != MI->getDebugLoc() || New->getFlag(MachineInstr::FrameSetup) ||
          New->getFlag(MachineInstr::FrameDestroy))
        return false;
      Found->second = {Old.Block, Old.Node, true, Found->second.MadeBy, Passes::Runs};
      return true;
    };
    if (WasJustRemoved && Old.Node != None) {
      for (const MachineInstr *New = Neighbors[0]; Inherits(New);)
        New = New->getPrevNode();
      for (const MachineInstr *New = Neighbors[1]; Inherits(New);)
        New = New->getNextNode();
    }
    Origins.erase(MI);
    Detour<onDelete>::Original(MF, MI);
  }

  static void onFunctionBody(AsmPrinter *Printer) {
    bool IsFollowed = Followed.contains(Printer->MF);
    Stream = IsFollowed ? streamOf(*Printer->OutStreamer) : nullptr;
    if (Stream)
      Hook<onPrint>::install(Printer, &AsmPrinter::emitInstruction);
    Detour<onFunctionBody>::Original(Printer);
    Stream = nullptr;
    if (Followed.erase(Printer->MF))
      for (const MachineBasicBlock &Block : *Printer->MF)
        for (const MachineInstr &MI : Block.instrs())
          Origins.erase(&MI);
  }

  // MCAsmStreamer is private to its file. It begins with its stream, held once as owner and once by reference.
  static raw_ostream *streamOf(MCStreamer &Streamer) {
    static auto **Table = static_cast<void **>(dlsym(RTLD_DEFAULT, "_ZTVN4llvm21formatted_raw_ostreamE"));
    if (!Table || !Streamer.hasRawTextSupport())
      return nullptr;
    auto *Words = reinterpret_cast<raw_ostream *const *>(static_cast<AsmStreamerBase *>(&Streamer) + 1) - 1;
    for (unsigned At = 0; At < 4; ++At)
      if (Words[At] && Words[At] == Words[At + 1] && vtableOf(Words[At]) == Table + 2)
        return Words[At];
    return nullptr;
  }

  static void onPrint(AsmPrinter *Printer, const MachineInstr *MI) {
    uint64_t Start = Stream ? Stream->tell() : 0;
    Hook<onPrint>::original(Printer)(Printer, MI);
    if (!Stream || Stream->tell() == Start)
      return;
    Out.begin(Tag::Printed).wide(Start).word(Stream->tell() - Start);
    const TargetSubtargetInfo &Subtarget = Printer->MF->getSubtarget();
    bool IsBundle = MI->isBundledWithSucc() && !MI->isBundledWithPred();
    for (; MI; MI = IsBundle && MI->isBundledWithSucc() ? MI->getNextNode() : nullptr) {
      if (MI->isBundle() || (IsBundle && MI->isMetaInstruction()))
        continue;
      Origin Known = Origins.lookup(MI);
      Out.word(Known.Block).word(Known.Node).word(Known.IsInferred);
      Out.text(Known.MadeBy ? Known.MadeBy->getPassName() : "");
      // By these, dagscope finds each member of a bundle among its lines.
      Out.text(IsBundle ? Subtarget.getInstrInfo()->getName(MI->getOpcode()) : "");
      for (const MachineOperand &Operand : MI->explicit_operands())
        if (IsBundle && Operand.isReg() && Operand.getReg().isPhysical())
          Out.word(Subtarget.getRegisterInfo()->getEncodingValue(Operand.getReg()));
        else if (IsBundle && Operand.isImm())
          Out.word(uint32_t(std::abs(Operand.getImm() % INT32_MAX)));
      Out.word(None);
    }
    Out.send();
  }

  static inline auto &Followed = *new DenseSet<const MachineFunction *>;
  static inline auto &Origins = *new DenseMap<const MachineInstr *, Origin>;
  static inline const MachineInstr *Removed, *Neighbors[2];
  static inline raw_ostream *Stream;
};

} // namespace dagscope
