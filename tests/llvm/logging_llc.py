"""Stands in for an llc with assertions: `logging_llc.py MAJOR` and then llc's arguments.

llvmlite's wheels hold such LLVMs. tests/run.sh installs the one for LLVM 14 in a folder of the environment.
"""

import sys
from pathlib import Path


def main(major: str, arguments: list[str]) -> None:
    if major != "22":
        sys.path.insert(0, str(Path(sys.prefix, f"llvmlite-{major}")))
    import llvmlite.binding as llvm

    version = ".".join(map(str, llvm.llvm_version_info))
    assert version.startswith(f"{major}."), f"tests/run.sh installs llvmlite for LLVM {major}"
    if arguments == ["--version"]:
        print(f"LLVM (http://llvm.org/):\n  LLVM version {version}\n  Optimized build with assertions.")
        return
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    for flag in arguments:
        if flag.startswith("-debug"):
            llvm.set_option("", flag)
    text = Path(next(word for word in arguments if not word.startswith("-"))).read_text(encoding="utf-8")
    try:
        triple = llvm.parse_assembly(text).triple
    except RuntimeError as error:
        sys.exit(f"llc: error: {error}")
    machine = llvm.Target.from_triple(triple).create_target_machine(opt=2, codemodel="default")
    assembly = machine.emit_assembly(llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{text}'))
    if "-o" in arguments:
        Path(arguments[arguments.index("-o") + 1]).write_text(assembly, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
