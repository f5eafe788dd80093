// A node's text, printed by LLVM's own printers.
#pragma once

#include "channel.h"
#include "versions.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/SelectionDAG.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/ModuleSlotTracker.h"

namespace dagscope {

struct Description {
  std::string Opcode;
  SmallString<32> Types, Bits, Subregisters;
  SmallString<128> Details, Location;
};

// Of any node with this opcode.
inline std::string opcodeName(const SelectionDAG &DAG, unsigned Opcode) {
  // These take their names from what a sample does not have.
  for (auto [Known, Name] : {std::pair<unsigned, const char *>(ISD::INTRINSIC_WO_CHAIN, "intrinsic_wo_chain"),
                             {ISD::INTRINSIC_W_CHAIN, "intrinsic_w_chain"},
                             {ISD::INTRINSIC_VOID, "intrinsic_void"},
                             {ISD::CONDCODE, "cond"}})
    if (Opcode == Known)
      return Name;
  return SDNode(Opcode, 0, DebugLoc(), SDNode::getSDVTList(MVT::Other)).getOperationName(&DAG);
}

class Describer {
public:
  Describer(const SelectionDAG &DAG, ModuleSlotTracker &Names)
      : DAG(DAG), Names(Names), StandIn(MachinePointerInfo(), MachineMemOperand::MOLoad, LLT(), Align(1)) {
    raw_string_ostream OS(StandInText);
    printMemory(OS, StandIn);
  }

  // Valid until the next call.
  const Description &describe(const SDNode *N) {
    Text.Opcode = N->getOperationName(&DAG);
    Text.Types.clear();
    Text.Bits.clear();
    Text.Subregisters.clear();
    Text.Details.clear();
    Text.Location.clear();
    raw_svector_ostream Types(Text.Types), Details(Text.Details), Location(Text.Location);
    N->print_types(Types, &DAG);
    printDetails(Details, N);
    // The dump rounds these two types to seven digits.
    if (auto *Number = dyn_cast<ConstantFPSDNode>(N); Number && (Text.Types == "f32" || Text.Types == "f64"))
      Number->getValueAPF().bitcastToAPInt().toString(Text.Bits, 16, /*Signed=*/false, /*formatAsCLiteral=*/true,
                                                      /*UpperCase=*/false);
    if (N->isMachineOpcode())
      nameSubregisters(N);
    if (N->getDebugLoc())
      N->getDebugLoc().print(Location);
    return Text;
  }

private:
  // LLVM numbers the whole module anew for each memory operand it prints, so it is shown a copy of the node
  // without the real ones. Where it prints an address, we print a name, which is the same in every run.
  void printDetails(raw_ostream &OS, const SDNode *N) {
    if (auto *Machine = dyn_cast<MachineSDNode>(N); Machine && !Machine->memoperands_empty()) {
      auto *Bare = cast<MachineSDNode>(copyOf(N));
      Bare->clearMemRefs();
      Bare->print_details(OS, &DAG);
      const char *Before = "<Mem:";
      for (const MachineMemOperand *Memory : Machine->memoperands())
        printMemory(OS << std::exchange(Before, " "), *Memory);
      OS << '>';
    } else if (auto *Access = dyn_cast<MemSDNode>(N); Access && !Machine) {
      auto *Bare = cast<MemSDNode>(copyOf(N));
      setMemOperand(Bare, &StandIn);
      SmallString<64> Printed;
      raw_svector_ostream Frame(Printed);
      Bare->print_details(Frame, &DAG);
      auto [Before, After] = Printed.str().split(StandInText);
      require(Before.size() < Printed.size(), "a memory node's dump shows its memory operand");
      interleave(
          memOperands(Access), OS << Before, [&](const MachineMemOperand *Memory) { printMemory(OS, *Memory); }, " ");
      OS << After;
    } else if (auto *Block = dyn_cast<BasicBlockSDNode>(N)) {
      const BasicBlock *Source = Block->getBasicBlock()->getBasicBlock();
      OS << '<' << (Source ? Source->getName() : "") << (Source && Source->hasName() ? " " : "");
      OS << "%bb." << Block->getBasicBlock()->getNumber() << '>';
    } else if (auto *Source = dyn_cast<SrcValueSDNode>(N); Source && Source->getValue()) {
      Source->getValue()->printAsOperand(OS << '<', /*PrintType=*/false, Names);
      OS << '>';
    } else if (auto *Data = dyn_cast<MDNodeSDNode>(N); Data && Data->getMD()) {
      Data->getMD()->printAsOperand(OS << '<', Names);
      OS << '>';
    } else {
      N->print_details(OS, &DAG);
    }
  }

  void nameSubregisters(const SDNode *N) {
    unsigned Opcode = N->getMachineOpcode(), Count = N->getNumOperands();
    bool IsLast =
        is_contained({TargetOpcode::EXTRACT_SUBREG, TargetOpcode::INSERT_SUBREG, TargetOpcode::SUBREG_TO_REG}, Opcode);
    const TargetRegisterInfo &Registers = *DAG.getSubtarget().getRegisterInfo();
    for (unsigned At = IsLast ? Count - 1 : Opcode == TargetOpcode::REG_SEQUENCE ? 2 : Count; At < Count; At += 2)
      if (auto *Index = dyn_cast<ConstantSDNode>(N->getOperand(At));
          Index && Index->getZExtValue() - 1 < Registers.getNumSubRegIndices() - 1)
        Text.Subregisters.append(
            {Text.Subregisters.empty() ? "" : " ", Registers.getSubRegIndexName(Index->getZExtValue())});
  }

  void printMemory(raw_ostream &OS, const MachineMemOperand &Memory) {
    Memory.print(OS, Names, SyncScopes, *DAG.getContext(), &DAG.getMachineFunction().getFrameInfo(),
                 DAG.getSubtarget().getInstrInfo());
  }

  // Every node but the entry token lives in a cell of this size.
  SDNode *copyOf(const SDNode *N) { return static_cast<SDNode *>(memcpy(Copy, N, sizeof Copy)); }

  const SelectionDAG &DAG;
  ModuleSlotTracker &Names;
  SmallVector<StringRef, 0> SyncScopes;
  MachineMemOperand StandIn;
  std::string StandInText;
  alignas(MostAlignedSDNode) char Copy[sizeof(LargestSDNode)];
  Description Text;
};

} // namespace dagscope
