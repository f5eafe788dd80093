// The entries of the target's legalization tables that bear on the nodes seen so far. Each is sent once.
#pragma once

#include "channel.h"
#include "versions.h"
#include "llvm/ADT/DenseSet.h"
#include <map>

namespace dagscope {

class ActionTables {
public:
  static ActionTables &of(const TargetLowering &TLI) {
    static auto &All = *new std::map<const TargetLowering *, ActionTables>;
    return All.try_emplace(&TLI, TLI, All.size()).first->second;
  }

  ActionTables(const TargetLowering &TLI, uint32_t Subtarget) : Subtarget(Subtarget), TLI(TLI) {}

  // The node has just been reported under this number.
  void sendFor(const SDNode *N, uint32_t Id, LLVMContext &Context) {
    if (N->isMachineOpcode())
      return;
    // A target's own opcodes have no entries, so they share one key.
    unsigned Opcode = std::min<unsigned>(N->getOpcode(), ISD::BUILTIN_OP_END);
    // The node tells all of the key in the tables that are not by opcode.
    auto Send = [&](StringRef Type, TargetLowering::LegalizeAction Action) {
      Out.begin(Tag::OperationAction).word(Id).text(Type).text(enumName<16>(Action)).send();
    };
    auto SendFor = [&](EVT Type) {
      if (!isNew(Operations, Opcode, Type))
        return;
      if (isNew(Types, 0, Type))
        sendTypeAction(Type, Context);
      if (Opcode != ISD::BUILTIN_OP_END)
        Send(Type.getEVTString(), TLI.getOperationAction(Opcode, Type));
    };
    SendFor(MVT::Other);
    for_each(N->values(), SendFor);
    EVT FirstData = MVT::Other;
    const CondCodeSDNode *Condition = nullptr;
    for (const SDUse &Use : N->ops()) {
      auto *Named = dyn_cast<VTSDNode>(Use.getNode());
      SendFor(Named ? Named->getVT() : Use.getValueType());
      FirstData = FirstData == MVT::Other ? Use.getValueType() : FirstData;
      Condition = Condition ? Condition : dyn_cast<CondCodeSDNode>(Use.getNode());
    }
    if (Condition && FirstData.isSimple() && isNew(Conditions, Condition->get(), FirstData))
      Send("", TLI.getCondCodeAction(Condition->get(), FirstData.getSimpleVT()));
    if (auto *Load = dyn_cast<LoadSDNode>(N); Load && Load->getExtensionType() != ISD::NON_EXTLOAD)
      if (isNew(ExtendingLoads, Load->getExtensionType(), N->getValueType(0), Load->getMemoryVT()))
        Send("", extendingLoadAction(TLI, Load));
    if (auto *Store = dyn_cast<StoreSDNode>(N); Store && Store->isTruncatingStore())
      if (isNew(TruncatingStores, 0, FirstData, Store->getMemoryVT()))
        Send("", truncatingStoreAction(TLI, Store));
  }

  const uint32_t Subtarget;

private:
  enum Table : uint32_t { Operations, Conditions, ExtendingLoads, TruncatingStores, Types };

  // Such types as iPTR lie past the end of the tables.
  bool isNew(Table Kind, uint64_t Row, EVT Type, EVT InMemory = MVT::Other) {
    return (Type.isExtended() || Type.getSimpleVT().SimpleTy < MVT::VALUETYPE_SIZE) &&
           Sent.insert({uint64_t(Type.getRawBits()) << 12 ^ Row, uint64_t(InMemory.getRawBits()) << 4 ^ Kind}).second;
  }

  void sendTypeAction(EVT Type, LLVMContext &Context) const {
    auto [Action, Next] = TLI.getTypeConversion(Context, Type);
    Out.begin(Tag::TypeAction).text(Type.getEVTString()).text(enumName<32>(Action));
    Out.text(Action == TargetLowering::TypeLegal || Next == EVT() ? "" : Next.getEVTString()).send();
  }

  const TargetLowering &TLI;
  DenseSet<std::pair<uint64_t, uint64_t>> Sent;
};

} // namespace dagscope
