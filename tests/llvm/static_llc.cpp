// As much of llc as dagscope needs, for ARM alone, to link from LLVM's static libraries.
#include "llvm-c/Core.h"
#include "llvm-c/IRReader.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/Support/PluginLoader.h"

using namespace llvm;

static cl::opt<std::string> Input(cl::Positional), Output("o");

int main(int Count, char **Arguments) {
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTarget();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMAsmPrinter();
  cl::ParseCommandLineOptions(Count, Arguments);

  const char *Triple = "armv7-unknown-linux-gnueabihf";
  char *Error;
  LLVMMemoryBufferRef Text;
  LLVMModuleRef Module;
  LLVMTargetRef Target;
  if (LLVMCreateMemoryBufferWithContentsOfFile(Input.c_str(), &Text, &Error) ||
      LLVMParseIRInContext2(LLVMContextCreate(), Text, &Module, &Error) ||
      LLVMGetTargetFromTriple(Triple, &Target, &Error))
    report_fatal_error(Error);
  LLVMSetTarget(Module, Triple);
  LLVMTargetMachineRef Machine =
      LLVMCreateTargetMachine(Target, Triple, "", "", LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault);
  LLVMSetTargetMachineAsmVerbosity(Machine, true);
  if (LLVMTargetMachineEmitToFile(Machine, Module, Output.c_str(), LLVMAssemblyFile, &Error))
    report_fatal_error(Error);
}
