"""make_corpus.py on a mock checkout, with shell scripts in place of llc and opt. It needs no LLVM."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import make_corpus

FUNCTION = "define void @f() {\n  ret void\n}\n"
PLAIN = f"; RUN: llc -mtriple=t < %s\n{FUNCTION}"
# A word in the input's name decides what these do.
LLC = """#!/bin/sh
case "$*" in *rejected.ll*) exit 1 ;; *endless.ll*) exec sleep 60 ;; esac
[ "$(ulimit -v)" != unlimited ]
"""
OPT = """#!/bin/sh
case "$*" in *straight.ll*) ;; *) echo 'Loop at depth 1' >&2 ;; esac
"""


class MakeCorpus(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)
        self.write("llc", LLC).chmod(0o755)
        self.write("opt", OPT).chmod(0o755)

    def write(self, name: str, text: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def checkout(self, codegen: dict[str, str], indvars: dict[str, str]) -> None:
        for directory, files in (("CodeGen", codegen), ("Transforms/IndVarSimplify", indvars)):
            for name, text in files.items():
                self.write(f"llvm/test/{directory}/{name}", text)

    def run_script(self, output: str = "out") -> subprocess.CompletedProcess[str]:
        command = [sys.executable, make_corpus.__file__, ".", output, "--llc=./llc", "--opt=./opt", "--timeout=2"]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)

    def manifest(self, output: str = "out") -> dict[str, str]:
        return dict(row.split("\t") for row in (self.root / output / "manifest.tsv").read_text().splitlines()[1:])

    def test_a_full_checkout_gives_the_counts_and_files_that_the_corpus_tests_assume(self) -> None:
        names = [f"{directory}/{index}.ll" for directory in make_corpus.CODEGEN_COUNTS for index in range(40)]
        self.checkout(dict.fromkeys([*names, *make_corpus.NAMED_TESTS], PLAIN), {f"{i}.ll": PLAIN for i in range(50)})
        self.assertEqual([self.run_script(output).returncode for output in ("out", "again")], [0, 0])
        manifest = self.manifest()
        self.assertEqual(manifest, self.manifest("again"))
        self.assertEqual(len(manifest), 298)
        self.assertEqual(sum(name.startswith("Hexagon/") for name in manifest), 49)
        self.assertEqual(len(list((self.root / "out/IndVarSimplify").iterdir())), 43)
        self.assertLessEqual(set(make_corpus.NAMED_TESTS), set(manifest))
        self.assertTrue(all((self.root / "out" / name).read_text() == PLAIN for name in manifest))

    def test_only_usable_tests_are_taken_with_only_their_target_flags(self) -> None:
        continued = "; RUN: opt %s\n; RUN: llc --mtriple t -load x.so \\\n; RUN:  -mattr=+a | grep 'a|b' -mcpu=c\n"
        codegen = {
            "X86/continued.ll": continued + FUNCTION,
            "X86/own-triple.ll": f'; RUN: llc < %s\ntarget triple = "t"\n{FUNCTION}',
            "Mips/fp64a.ll": f"; RUN: not llc -march=wrong\n{PLAIN}",
            "X86/host.ll": f"; RUN: llc < %s\n{FUNCTION}",
            "X86/substitution.ll": f"; RUN: llc -mtriple=%triple\n{FUNCTION}",
            "X86/no-function.ll": "; RUN: llc -mtriple=t\n",
            "X86/large.ll": PLAIN + ";" * make_corpus.MAX_FILE_BYTES,
            "X86/GlobalISel/add.ll": PLAIN,
            "X86/rejected.ll": PLAIN,
            "X86/endless.ll": PLAIN,
        }
        self.checkout(codegen, {"loop.ll": PLAIN, "straight.ll": PLAIN})
        result = self.run_script()
        self.assertEqual(result.returncode, 1)
        self.assertIn("X86 has 2 usable tests of the 25 wanted", result.stderr)
        self.assertIn("X86/swizzle-2.ll is missing", result.stderr)
        expected = {"X86/continued.ll": "-mtriple=t -mattr=+a", "X86/own-triple.ll": "", "Mips/fp64a.ll": "-mtriple=t"}
        self.assertEqual(self.manifest(), expected)
        self.assertEqual([path.name for path in (self.root / "out/IndVarSimplify").iterdir()], ["loop.ll"])

    def test_a_wrong_checkout_and_a_used_output_are_refused(self) -> None:
        self.assertIn("give the root of an llvm-project checkout", self.run_script().stderr)
        self.checkout({"X86/a.ll": PLAIN}, {"a.ll": PLAIN})
        kept = self.write("out/manifest.tsv", "mine")
        self.assertEqual((self.run_script().returncode, kept.read_text()), (2, "mine"))


if __name__ == "__main__":
    unittest.main()
