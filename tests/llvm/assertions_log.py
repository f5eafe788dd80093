"""Prints LLVM's own log of combining and selecting FILE.ll on standard error.

llvmlite's wheel holds an LLVM 22 that was built with assertions, and so has -debug-only.
"""

import sys
from pathlib import Path

import llvmlite.binding as llvm


def main(source: Path) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.set_option("", "-debug-only=dagcombine,isel")
    text = source.read_text(encoding="utf-8")
    target = llvm.Target.from_triple(llvm.parse_assembly(text).triple)
    # These are llc's defaults, and not llvmlite's.
    machine = target.create_target_machine(opt=2, codemodel="default")
    # The parser takes default alignments from the layout, so it cannot be set afterwards.
    machine.emit_assembly(llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\n{text}'))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
