"""Reads the combines out of a trace, and writes rewrites as a trace of their own. See docs/trace-format.md."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class Value(NamedTuple):
    node: int
    result: int = 0

    @staticmethod
    def parse(value: int | list[int]) -> "Value":
        return Value(value) if isinstance(value, int) else Value(*value)

    def json(self) -> int | list[int]:
        return list(self) if self.result else self.node


class Node(NamedTuple):
    id: int
    op: str
    types: tuple[str, ...]
    operands: tuple[Value, ...] = ()
    flags: tuple[str, ...] = ()
    detail: str = ""
    category: str | None = None
    bits: str | None = None

    @staticmethod
    def parse(node: Json) -> "Node":
        types, flags = (tuple(node.get("types", "").split(",")), tuple(node.get("flags", "").split()))
        operands = tuple(map(Value.parse, node.get("in", ())))
        optional = node.get("detail", ""), node.get("class"), node.get("bits")
        return Node(node["id"], node["op"], types, operands, flags, *optional)

    def json(self) -> Json:
        optional = {
            "in": [operand.json() for operand in self.operands],
            "flags": " ".join(self.flags),
            "detail": self.detail,
            "class": self.category,
            "bits": self.bits,
        }
        required = {"id": self.id, "op": self.op, "types": ",".join(self.types)}
        return required | {name: field for name, field in optional.items() if field}


@dataclass(frozen=True)
class Graph:
    nodes: dict[int, Node]
    root: Value

    def type_of(self, value: Value) -> str:
        return self.nodes[value.node].types[value.result]

    @cached_property
    def live(self) -> dict[int, Node]:
        """What the root reaches, operands first."""
        order: dict[int, Node] = {}
        seen, stack = set(), [(self.root.node, False)]
        while stack:
            number, finished = stack.pop()
            if finished:
                order[number] = self.nodes[number]
            elif number not in seen:
                seen.add(number)
                stack.append((number, True))
                stack.extend((operand.node, False) for operand in self.nodes[number].operands)
        return order


@dataclass(frozen=True)
class Rewrite:
    file: str
    step: int
    function: Json
    phase: str
    popped: int
    before: Graph
    after: Graph
    added: list[Node]
    replaced: list[tuple[Value, Value]]


def read_rewrites(path: Path) -> Iterator[Rewrite]:
    """The combines that add a node."""
    function, phase, index = {}, "", -1
    nodes: dict[int, Node] = {}
    root = Value(0)
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            if line.startswith('{"pop"'):
                index += 1
                continue
            event = json.loads(line)
            function, phase = event.get("function", function), event.get("phase", phase)
            if "block" in event:
                nodes = {}
            if "step" not in event:
                continue
            index += 1
            if phase in ("preprocess", "select", "postprocess"):
                continue
            step, effects = event["step"], event["step"].get("effects", {})
            wanted = step["kind"] == "combine" and "added" in effects
            before = Graph(dict(nodes), root) if wanted else None
            for node in effects.get("added", []) + effects.get("updated", []):
                nodes[node["id"]] = Node.parse(node)
            for number in effects.get("removed", []):
                del nodes[number]
            root = Value.parse(effects["root"]) if "root" in effects else root
            if before:
                replaced = [(Value.parse(old), Value.parse(new)) for old, new in effects.get("replaced", [])]
                after, added = (Graph(dict(nodes), root), [nodes[node["id"]] for node in effects["added"]])
                yield Rewrite(path.stem, index, function, phase, step["node"], before, after, added, replaced)


def write_rewrites(path: Path, rewrites: Iterable[Rewrite]) -> None:
    """A function for each: step 2n builds the graph before the nth rewrite, and step 2n + 1 is the rewrite."""
    engine, source = {"kind": "llvm", "version": "22"}, {"name": "mutants", "text": ""}
    events = [{"dagtrace": 1, "engine": engine, "graph": "dag", "input": source, "flags": []}]
    for rewrite in rewrites:
        events += _events(rewrite)
    events.append({"end": {"reason": "finished"}})
    path.write_text("".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events), encoding="utf-8")


def _events(rewrite: Rewrite) -> list[Json]:
    before, after = rewrite.before.nodes, rewrite.after.nodes
    build = {"added": [node.json() for node in before.values()], "root": rewrite.before.root.json()}
    combine = {
        "worklist": [rewrite.popped],
        "added": [node.json() for node in after.values() if node.id not in before],
        "updated": [node.json() for node in after.values() if before.get(node.id, node) != node],
        "removed": [number for number in before if number not in after],
        "replaced": [[old.json(), new.json()] for old, new in rewrite.replaced],
    }
    if rewrite.after.root != rewrite.before.root:
        combine["root"] = rewrite.after.root.json()
    return [
        {"function": rewrite.function | {"ir": ""}},
        {"block": {"name": "entry", "number": 0}},
        {"phase": "build"},
        {"step": {"kind": "build", "effects": build}},
        {"phase": rewrite.phase},
        {"step": {"kind": "combine", "node": rewrite.popped, "effects": combine}},
    ]
