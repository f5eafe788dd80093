#!/usr/bin/env python3
"""Copies a selection of LLVM's regression tests out of an llvm-project checkout, as a corpus for the corpus tests.

The same checkout and the same LLVM give the same selection. docs/testing.md describes the rules.
"""

import hashlib
import re
import resource
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

# How many tests to take from each directory of llvm/test/CodeGen. The corpus tests assert the totals.
CODEGEN_COUNTS = {
    "AArch64": 23,
    "AMDGPU": 20,
    "ARM": 21,
    "Hexagon": 20,
    "Hexagon/autohvx": 29,
    "Mips": 20,
    "NVPTX": 20,
    "PowerPC": 20,
    "RISCV": 20,
    "SystemZ": 20,
    "Thumb": 20,
    "Thumb2": 20,
    "WebAssembly": 20,
    "X86": 25,
}
INDVARS_COUNT = 43
# The corpus tests name these, so they come first and are exempt from the rules. The flags are for a file that has no
# RUN line that llc must pass.
NAMED_TESTS = {
    "AArch64/trunc-v1i64.ll": [],
    "ARM/unfold-shifts.ll": [],
    "Hexagon/autohvx/isel-shuffle-isdisel.ll": ["-march=hexagon"],
    "Mips/fp64a.ll": [],
    "X86/swizzle-2.ll": [],
}
# Directories and files that test a selector other than SelectionDAG.
OTHER_SELECTORS = re.compile(r"global-?isel|fast-?isel", re.IGNORECASE)
TARGET_OPTIONS = ("mtriple", "march", "mcpu", "mattr")
# `--verify` takes time in proportion to steps times nodes, so large files would dominate the tests' time.
MAX_FILE_BYTES = 50_000
MAX_ADDRESS_SPACE_BYTES = 2 << 30


class Tools(NamedTuple):
    llc: str
    opt: str
    timeout: float


class LlcRun(NamedTuple):
    """A RUN line that runs llc."""

    target_flags: list[str]
    must_fail: bool


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the root of llvm-project")
    parser.add_argument("output", type=Path, help="a new or empty directory")
    parser.add_argument("--llc", default="llc-22", help="default: %(default)s")
    parser.add_argument("--opt", default="opt-22", help="default: %(default)s")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each file; default: %(default)s")
    arguments = parser.parse_args()
    tools, output = (Tools(arguments.llc, arguments.opt, arguments.timeout), arguments.output)
    codegen = arguments.checkout.resolve() / "llvm/test/CodeGen"
    indvars = arguments.checkout.resolve() / "llvm/test/Transforms/IndVarSimplify"
    for directory in (codegen, indvars):
        if not directory.is_dir():
            parser.error(f"{directory} does not exist; give the root of an llvm-project checkout")
    for option, program in (("--llc", tools.llc), ("--opt", tools.opt)):
        if not shutil.which(program):
            parser.error(f"{program} was not found; name it with {option}")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        parser.error(f"{output} exists and is not an empty directory")
    try:
        gaps = make_corpus(codegen, indvars, output, tools)
    except OSError as error:
        parser.error(str(error))
    for gap in gaps:
        print(f"incomplete: {gap}", file=sys.stderr)
    return 1 if gaps else 0


def make_corpus(codegen: Path, indvars: Path, output: Path, tools: Tools) -> list[str]:
    """Returns what the corpus lacks."""
    flags_of: dict[str, list[str]] = {}
    gaps = []
    for directory, count in CODEGEN_COUNTS.items():
        chosen = dict(islice(codegen_tests(codegen, directory, tools), count))
        flags_of |= chosen
        if len(chosen) < count:
            gaps.append(f"{directory} has {len(chosen)} usable tests of the {count} wanted")
    gaps += [f"{name} is missing, or llc does not compile it" for name in NAMED_TESTS if name not in flags_of]
    loop_tests = list(islice(indvars_tests(indvars, tools), INDVARS_COUNT))
    if len(loop_tests) < INDVARS_COUNT:
        gaps.append(f"IndVarSimplify has {len(loop_tests)} usable tests of the {INDVARS_COUNT} wanted")

    (output / "IndVarSimplify").mkdir(parents=True)
    for name in loop_tests:
        shutil.copyfile(indvars / name, output / "IndVarSimplify" / name)
    for name in flags_of:
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(codegen / name, output / name)
    # Last, since tests/run.sh takes the manifest as the sign that there is a corpus.
    rows = [f"{name}\t{' '.join(flags)}\n" for name, flags in sorted(flags_of.items())]
    (output / "manifest.tsv").write_text("path\tllc flags\n" + "".join(rows), encoding="utf-8")
    print(f"{output}: {len(flags_of)} code generation tests and {len(loop_tests)} IndVarSimplify tests")
    return gaps


def codegen_tests(codegen: Path, directory: str, tools: Tools) -> Iterator[tuple[str, list[str]]]:
    """Yields each usable test of a directory with its flags, in the order of preference."""
    names = (path.relative_to(codegen).as_posix() for path in (codegen / directory).rglob("*.ll"))
    names = shuffled(name for name in names if counted_under(name) == directory)
    for name in sorted(names, key=lambda name: name not in NAMED_TESTS):
        flags = manifest_flags(name, codegen / name)
        if flags is not None and run_limited([tools.llc, *flags, str(codegen / name), "-o", "-"], tools.timeout):
            yield name, flags


def indvars_tests(indvars: Path, tools: Tools) -> Iterator[str]:
    for name in shuffled(path.name for path in indvars.glob("*.ll")):
        text = read_if_small(indvars / name)
        # dagscope records no `optnone` function, and a module with nothing to record is an error.
        if text is None or "optnone" in text:
            continue
        passes = "-passes=function(print<loops>,loop(indvars))"
        result = run_limited([tools.opt, passes, "-disable-output", str(indvars / name)], tools.timeout)
        if result and b"Loop at depth" in result.stderr:
            yield name


def counted_under(name: str) -> str:
    return max((directory for directory in CODEGEN_COUNTS if name.startswith(f"{directory}/")), key=len)


def shuffled(names: Iterable[str]) -> list[str]:
    """Orders by a hash of the name, so that most of a selection survives when LLVM adds or removes tests."""
    return sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())


def manifest_flags(name: str, path: Path) -> list[str] | None:
    """The flags to compile a test with, or None if the rules exclude it."""
    if name in NAMED_TESTS:
        runs = llc_runs(path.read_text(encoding="utf-8", errors="replace"))
        return next((run.target_flags for run in runs if not run.must_fail), NAMED_TESTS[name])
    text = read_if_small(path)
    if text is None or OTHER_SELECTORS.search(name) or not re.search(r"^\s*define ", text, re.MULTILINE):
        return None
    # run_lines.rs compares the manifest with the first llc line, so a later one cannot stand in for it.
    first = next(llc_runs(text), None)
    if first is None or any(re.search(r"[%\s]", flag) for flag in first.target_flags):
        return None
    # Without a target, llc would compile for the host.
    has_target_flag = any(flag.startswith(("-mtriple=", "-march=")) for flag in first.target_flags)
    return first.target_flags if has_target_flag or re.search(r"^target triple", text, re.MULTILINE) else None


def llc_runs(text: str) -> Iterator[LlcRun]:
    script = "\n".join(re.findall(r"\bRUN:(.*?)[ \t\r]*$", text, re.MULTILINE)).replace("\\\n", " ")
    for line in script.splitlines():
        for command in line.split("|"):
            try:
                words = shlex.split(command)
            except ValueError:
                # A quoted `|`, as in a pattern for grep or FileCheck.
                continue
            if "llc" in words:
                start = words.index("llc")
                yield LlcRun(target_flags(words[start + 1 :]), "not" in words[:start])
                break


def target_flags(words: list[str]) -> list[str]:
    """Keeps the flags that choose the target, as `-name=value`. No other part of a RUN line is ever run."""
    flags, rest = [], iter(words)
    for word in rest:
        option, has_value, value = word.lstrip("-").partition("=")
        if word.startswith("-") and option in TARGET_OPTIONS:
            flags.append(f"-{option}={value if has_value else next(rest, '')}")
    return flags


def read_if_small(path: Path) -> str | None:
    """None for a file that is too large, or that is not UTF-8, which the corpus tests cannot read."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return None
    try:
        return path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        return None


def run_limited(command: list[str], timeout: float) -> subprocess.CompletedProcess[bytes] | None:
    """Runs llc or opt under limits, since some inputs make them loop for ever. None unless it succeeds."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=timeout,
            preexec_fn=limit_resources,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return None
    return result if result.returncode == 0 else None


def limit_resources() -> None:
    inherited, _ = resource.getrlimit(resource.RLIMIT_AS)
    limit = MAX_ADDRESS_SPACE_BYTES if inherited == resource.RLIM_INFINITY else min(inherited, MAX_ADDRESS_SPACE_BYTES)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    sys.exit(main())
