"""Mutates recorded combines, and asks z3 which mutants change the meaning of their block.

Prints a line of JSON for each question. The rewrites that got an answer are written as a trace, for dagscope to judge.
This package is dagscope's examiner, so it takes its meanings from LLVM's documentation and nothing from src/eval.
"""

import gc
import json
from argparse import ArgumentParser
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from . import accesses, mutations
from .execution import Tester
from .lanes import Undecided
from .mutations import Mutation
from .refinement import Oracle
from .traces import Rewrite, read_rewrites, write_rewrites

# The most mutants of one kind that come from one rewrite.
ROUNDS = 8
# By file and step. None where the recorded rewrite was not proved right.
Oracles = dict[tuple[str, int], Oracle | Tester | None]


class Case(NamedTuple):
    kind: str
    change: str
    rewrite: Rewrite
    # "refines", "differs", or why there is no answer.
    answer: str


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--each", type=int, required=True, help="how many mutants of each kind")
    parser.add_argument("--memory", action="store_true", help="mutate loads, stores and chains, and judge by running")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("traces", type=Path, nargs="+")
    arguments = parser.parse_args()
    # Every graph is kept to the end, so looking for garbage would only double the time.
    gc.disable()
    files = [list(read_rewrites(path)) for path in sorted(arguments.traces)]
    oracles: Oracles = {}
    answered = []
    for kind in accesses.KINDS if arguments.memory else mutations.KINDS:
        for case in sample(kind, arguments.each, files, oracles, Random(f"{arguments.seed} {kind}")):
            source = f"{case.rewrite.file}, step {case.rewrite.step}"
            line = {"kind": case.kind, "source": source, "change": case.change, "answer": case.answer}
            if case.answer in ("refines", "differs"):
                line["step"] = 2 * len(answered) + 1
                answered.append(case.rewrite)
            print(json.dumps(line))
    write_rewrites(arguments.output, answered)


def sample(kind: str, count: int, files: list[list[Rewrite]], oracles: Oracles, random: Random) -> Iterator[Case]:
    """Mutants of rewrites that are proved right, each rewrite coming first as it is when it is new to `oracles`."""
    seen = set()
    for rewrite, mutation in candidates(kind, files, random):
        if len(seen) == count:
            return
        key = rewrite.file, rewrite.step
        if key not in oracles:
            oracles[key], answer = prove(rewrite, Tester if kind in accesses.KINDS else Oracle)
            yield Case("unmutated", "", rewrite, answer)
        if (oracle := oracles[key]) and (key, mutation) not in seen:
            seen.add((key, mutation))
            mutant = mutation.apply(rewrite)
            yield Case(kind, mutation.description, mutant, ask(oracle, mutant))


def candidates(kind: str, files: list[list[Rewrite]], random: Random) -> Iterator[tuple[Rewrite, Mutation]]:
    """The files take turns. Otherwise one rewrite, which a single file repeats, would be most of the sample."""
    turns = deque(candidates_in(kind, rewrites, random) for rewrites in random.sample(files, len(files)))
    while turns:
        file = turns.popleft()
        if candidate := next(file, None):
            yield candidate
            turns.append(file)


def candidates_in(kind: str, rewrites: list[Rewrite], random: Random) -> Iterator[tuple[Rewrite, Mutation]]:
    draw = accesses.draw if kind in accesses.KINDS else mutations.draw
    for _ in range(ROUNDS):
        for rewrite in random.sample(rewrites, len(rewrites)):
            if mutation := draw(kind, rewrite, random):
                yield rewrite, mutation


def prove(rewrite: Rewrite, judge: type[Oracle | Tester]) -> tuple[Oracle | Tester | None, str]:
    try:
        oracle = judge(rewrite)
    except Undecided as reason:
        return None, str(reason)
    answer = ask(oracle, rewrite)
    return oracle if answer == "refines" else None, answer


def ask(oracle: Oracle | Tester, rewrite: Rewrite) -> str:
    try:
        return "refines" if oracle.refines(rewrite) else "differs"
    except Undecided as reason:
        return str(reason)


if __name__ == "__main__":
    main()
