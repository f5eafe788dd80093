// Watches the questions in hooks.def, and gives the answers that --override forces.
#pragma once

#include "observer.h"
#include "vtable.h"
#include "llvm/Support/SaveAndRestore.h"

namespace dagscope {

// An unsigned parameter that is printed as a node's name.
enum class Opcode : unsigned {};

class ArgumentPrinter {
public:
  explicit ArgumentPrinter(const Observer &Watcher) : Watcher(Watcher) {}

  void add(EVT Type) { next() << Type.getEVTString(); }
  void add(bool Value) { next() << (Value ? "true" : "false"); }
  void add(unsigned Value) { next() << Value; }
  void add(int64_t Value) { next() << Value; }
  void add(std::optional<unsigned> Value) { Value ? add(*Value) : void(next() << "none"); }
  void add(ISD::LoadExtType Kind) { next() << enumName<4>(Kind); }
  void add(CombineLevel Level) { next() << enumName<4>(Level); }
  void add(SDNode *N) { add(SDValue(N, 0)); }
  void add(const SDNode *N) { add(SDValue(const_cast<SDNode *>(N), 0)); }

  void add(Opcode Code) { next() << opcodeName(Watcher.DAG, unsigned(Code)); }

  void add(const APFloat &Value) {
    SmallString<32> Digits;
    Value.toString(Digits);
    next() << Digits;
  }

  void add(ArrayRef<int> Mask) {
    next() << '<';
    interleave(Mask, OS, [&](int Lane) { Lane < 0 ? OS << 'u' : OS << Lane; }, ",");
    OS << '>';
  }

  void add(SDValue Value) {
    const Cell *C = Watcher.graph().find(Value.getNode());
    if (!C)
      next() << (Value ? "unknown" : "null");
    else if (auto *Number = dyn_cast<ConstantSDNode>(C->Node))
      next() << "Constant<" << Number->getAPIntValue() << '>';
    else if (next() << 't' << C->Id; Value.getResNo())
      OS << ':' << Value.getResNo();
  }

  // The others, such as the DAG and the function, say nothing that the step does not show.
  template <class Other> void add(const Other &) {}

  SmallString<64> Text;

private:
  raw_ostream &next() { return OS << (Text.empty() ? "" : ", "); }

  const Observer &Watcher;
  raw_svector_ostream OS{Text};
};

// Exists while a function is in instruction selection, recorded or not. Other passes get the target's own answers.
class HookQueries {
public:
  HookQueries(const TargetLowering &TLI, Observer *const &Watcher);
  ~HookQueries() { Active = nullptr; }

private:
  template <class T> using Declared = std::conditional_t<std::is_same_v<T, Opcode>, unsigned, T>;

  template <int Line, class... Parameters> struct Row {
    static inline StringRef Name;
    static inline std::optional<bool> Forced;

    template <class Class> static auto choose(bool (Class::*Method)(Declared<Parameters>...) const) { return Method; }

    template <class Class>
    static void install(const TargetLowering &TLI, StringRef Hooked,
                        bool (Class::*Method)(Declared<Parameters>...) const) {
      if (!vtableSlot(Method))
        return install(TLI, Hooked, nullptr);
      if (Name.empty())
        Forced = forcedAnswer(Name = Hooked);
      Hook<ask>::install(&TLI, Method);
    }

    // In this LLVM the method has other parameters than the row.
    template <class Class, class... Actual,
              class = std::enable_if_t<!std::is_same_v<void(Actual...), void(Declared<Parameters>...)>>>
    static void install(const TargetLowering &TLI, StringRef Hooked, bool (Class::*Method)(Actual...) const) {
      Row<Line, Actual...>::install(TLI, Hooked, Method);
    }

    static void install(const TargetLowering &, StringRef Missing, ...) {
      if (forcedAnswer(Missing))
        require(false, ("TargetLowering has a virtual method " + Missing + ", for --override to change").str().c_str());
    }

    static bool ask(const TargetLowering *TLI, Declared<Parameters>... Arguments) {
      SingleStep::Suspended Unstepped;
      auto Original = Hook<ask>::original(TLI);
      // The answer that an override replaces is the target's own, so nothing is forced inside it.
      if (!Active || Active->IsInsideForced)
        return Original(TLI, Arguments...);
      bool Answer;
      {
        SaveAndRestore Inside(Active->IsInside, true), InsideForced(Active->IsInsideForced, Forced.has_value());
        Answer = Original(TLI, Arguments...);
      }
      if (Active->Watcher && (Forced || !Active->IsInside) && Active->Watcher->announceAsker()) {
        ArgumentPrinter Printer(*Active->Watcher);
        (Printer.add(static_cast<Parameters>(Arguments)), ...);
        Out.begin(Tag::HookQuery).text(Name).text(Printer.Text).word(Answer).word(Forced ? *Forced : None).send();
      }
      return Forced.value_or(Answer);
    }
  };

  // The variable holds " isZExtFree=true hasAndNot=false".
  static std::optional<bool> forcedAnswer(StringRef Name) {
    StringRef Rest = StringRef(getenv("DAGSCOPE_PROBE_OVERRIDES")).split((" " + Name + "=").str()).second;
    return Rest.empty() ? std::nullopt : std::optional(Rest.starts_with("true"));
  }

  static inline HookQueries *Active;
  Observer *const &Watcher;
  bool IsInside = false, IsInsideForced = false;
};

inline HookQueries::HookQueries(const TargetLowering &TLI, Observer *const &Watcher) : Watcher(Watcher) {
#define METHOD(Name) &std::decay_t<decltype(X)>::Name
#define HOOK(Name, ...)                                                                                                \
  Row<__LINE__, __VA_ARGS__>::install(TLI, #Name,                                                                      \
                                      firstOf(TLI, IF_DECLARED(Row<__LINE__, __VA_ARGS__>::choose(METHOD(Name))),      \
                                              IF_DECLARED(METHOD(Name)), IF_DECLARED(nullptr)));
#include "hooks.def"
#undef HOOK
#undef METHOD
  Active = this;
}

} // namespace dagscope
