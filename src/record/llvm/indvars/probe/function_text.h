// One function as lines of text, each with a key that lasts as long as its block or instruction.
#pragma once

#include "channel.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/ValueHandle.h"

namespace dagscope {

// Numbered after those of Tag. indvars/wire.rs reads them.
enum class IRTag : uint32_t {
  Function = 100,
  FunctionEnd,
  FunctionText,
  Loop,
  PassEnd,
  Replacing,
  Replaced,
  Deleted,
  Evolutions
};

inline Channel &begin(IRTag Kind) { return Out.begin(Tag(Kind)); }

class FunctionText {
public:
  // What the value handles announce. A replacement is yet to happen, and a deleted instruction has left its block.
  void (*OnReplace)(llvm::Value *Old, llvm::Value *New) = nullptr;
  void (*OnDelete)(uint32_t Key) = nullptr;

  FunctionText(llvm::Function &F, llvm::ModuleSlotTracker &Names) : F(F), Names(Names) {}

  uint32_t keyOf(const llvm::Value *V) const {
    auto Found = Lines.find(V);
    return Found == Lines.end() ? None : Found->second->Key;
  }

  // Sends what has changed since the last call, if anything has. Nothing is printed unless a hash differs.
  // Hashes leave out debug records, so the last look at a pass's work must print a function that may have any.
  void send(bool IsLastLook = false) {
    std::vector<TrackedValue *> Now;
    std::vector<uint32_t> Keys;
    for (llvm::BasicBlock &Block : F) {
      Now.push_back(&watch(Block));
      for (llvm::Instruction &I : Block)
        Now.push_back(&watch(I));
    }
    bool IsChanged = false;
    for (TrackedValue *L : Now) {
      Keys.push_back(L->Key);
      size_t Hash = hashOf(*L->value());
      IsChanged |= L->IsEdited = std::exchange(L->Hash, Hash) != Hash;
    }
    bool IsReordered = Keys != Order;
    if (!IsChanged && !IsReordered && !(IsLastLook && F.getParent()->getNamedMetadata("llvm.dbg.cu")))
      return;
    Order = std::move(Keys);

    std::vector<std::string> Texts = print();
    require(Texts.size() == Now.size() + 1, "a printed function has a line for each block and instruction");
    begin(IRTag::FunctionText).text(Texts[0]).word(IsReordered ? Order.size() : 0);
    if (IsReordered)
      for (uint32_t Key : Order)
        Out.word(Key);
    for (auto [L, Text] : llvm::zip(Now, llvm::drop_begin(Texts))) {
      if (!L->IsEdited && L->Text == Text)
        continue;
      L->Text = std::move(Text);
      auto *I = llvm::dyn_cast<llvm::Instruction>(L->value());
      Out.word(L->Key).word(L->IsEdited).text(L->Text).text(I ? I->getOpcodeName() : "");
      if (I)
        for (llvm::Value *Operand : I->operand_values())
          if (uint32_t Key = keyOf(Operand); Key != None)
            Out.word(Key);
      Out.word(None);
    }
    Out.send();
  }

  // Sends the function as it will be once Old is replaced, since LLVM may change more before its next callback.
  // The uses point at New only meanwhile, and stay linked as they are, so no use list changes its order.
  void sendAsReplaced(llvm::Value *Old, llvm::Value *New) {
    for (llvm::Use &U : Old->uses())
      U.Val = New;
    send();
    for (llvm::Use &U : Old->uses())
      U.Val = Old;
  }

private:
  struct TrackedValue final : llvm::CallbackVH {
    TrackedValue(llvm::Value &V, FunctionText &Owner) : CallbackVH(&V), Owner(Owner), Key(Owner.NextKey++) {}
    llvm::Value *value() const { return getValPtr(); }

    void allUsesReplacedWith(llvm::Value *New) override {
      if (Owner.OnReplace)
        Owner.OnReplace(value(), New);
    }

    void deleted() override {
      auto *Tell = Owner.OnDelete;
      uint32_t Gone = Key;
      Owner.Lines.erase(value()); // Destroys this.
      if (Tell)
        Tell(Gone);
    }

    FunctionText &Owner;
    uint32_t Key;
    size_t Hash = 0;
    bool IsEdited = false; // Its text also changes when unnamed values are renumbered.
    std::string Text;
  };

  TrackedValue &watch(llvm::Value &V) {
    std::unique_ptr<TrackedValue> &Slot = Lines[&V];
    if (!Slot)
      Slot = std::make_unique<TrackedValue>(V, *this);
    return *Slot;
  }

  size_t hashOf(const llvm::Value &V) const {
    llvm::hash_code Hash = llvm::hash_value(V.getName());
    auto *I = llvm::dyn_cast<llvm::Instruction>(&V);
    if (!I)
      return Hash;
    // These hold the flags, and the predicate or alignment.
    Hash = llvm::hash_combine(Hash, I->getType(), I->getRawSubclassOptionalData(), V.getSubclassDataFromValue());
    for (const llvm::Value *Operand : I->operand_values())
      Hash = llvm::hash_combine(Hash, Operand, keyOf(Operand)); // An address may be used again.
    if (auto *Phi = llvm::dyn_cast<llvm::PHINode>(I))
      Hash = llvm::hash_combine(Hash, llvm::hash_combine_range(Phi->block_begin(), Phi->block_end()));
    llvm::SmallVector<std::pair<unsigned, llvm::MDNode *>> Attached;
    I->getAllMetadata(Attached);
    return llvm::hash_combine(Hash, llvm::hash_combine_range(Attached.begin(), Attached.end()));
  }

  // The define line, then each label and instruction. One print of all costs less than a few prints of one
  // instruction, each of which walks the module's globals.
  std::vector<std::string> print() {
    Names.F = reinterpret_cast<const llvm::Function *>(this); // The tracker numbers a function anew only after another.
    Names.incorporateFunction(F);
    std::string Whole;
    llvm::raw_string_ostream OS(Whole);
    static_cast<const llvm::Value &>(F).print(OS, Names);

    std::vector<std::string> Texts;
    std::string Records; // They go with the instruction that follows them.
    for (llvm::StringRef Text : llvm::split(Whole, '\n')) {
      if (Text.empty() || Text.starts_with(";") || Text == "}")
        continue;
      if (Text.starts_with("    #dbg_"))
        Records += Text.str() + "\n";
      else if (Text.starts_with("   ") || Text.starts_with("  ]"))
        Texts.back() += "\n" + Text.str();
      else
        Texts.push_back(std::exchange(Records, "") + Text.str());
    }
    if (!F.getEntryBlock().hasName())
      Texts.emplace(Texts.begin() + 1);
    return Texts;
  }

  llvm::Function &F;
  llvm::ModuleSlotTracker &Names;
  llvm::DenseMap<const llvm::Value *, std::unique_ptr<TrackedValue>> Lines;
  std::vector<uint32_t> Order;
  uint32_t NextKey = 0;
};

} // namespace dagscope
