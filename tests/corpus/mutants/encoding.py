"""One side of a rewrite as terms. Only what is asked for is built."""

from typing import NamedTuple

from . import effects, meanings
from .lanes import NEVER, Bits, Lane, Shape, Truth, Undecided, either, shape_of
from .site import Site
from .traces import Graph, Json, Node

# Building terms takes most of the time.
MOST_LANES = 1500
# Stands for a value of a type that the oracle cannot compute with.
TOKEN = Shape(1, 64)


class Basis(NamedTuple):
    """What terms depend on besides the inputs."""

    choices: dict[str, Bits]
    unknowns: dict[str, Lane]
    undefined_behaviour: Truth

    @staticmethod
    def of(parts: list["Basis"]) -> "Basis":
        choices = {name: bits for part in parts for name, bits in part.choices.items()}
        unknowns = {name: lane for part in parts for name, lane in part.unknowns.items()}
        return Basis(choices, unknowns, either(*(part.undefined_behaviour for part in parts)))

    def with_own(self, site: Site) -> "Basis":
        return Basis.of([self, Basis(site.choices, {}, site.undefined_behaviour)])


class Terms(NamedTuple):
    results: list[list[Lane]]
    basis: Basis


class Side:
    def __init__(self, graph: Graph, function: Json, origins: dict[int, tuple[Node, Graph]], doubted: set[int]) -> None:
        """`origins` has the old load whose memory a new one reads. The loads in `doubted` count as unknown nodes."""
        self.graph, self.function, self.origins, self.doubted = (graph, function, origins, doubted)
        self.terms: dict[int, Terms] = {}

    def site(self, node: Node) -> tuple[Site, Basis]:
        """The node with terms for its operands, and what those depend on."""
        self._build(node)
        return self._site(node)

    def _site(self, node: Node) -> tuple[Site, Basis]:
        has_value = [self.graph.type_of(operand) not in ("ch", "glue") for operand in node.operands]
        pairs = list(zip(node.operands, has_value, strict=True))
        operands = [self.terms[value.node].results[value.result] if wanted else [] for value, wanted in pairs]
        basis = Basis.of([self.terms[value.node].basis for value, wanted in pairs if wanted])
        return Site(node, self.graph, self.function, operands), basis

    def _build(self, user: Node) -> None:
        needed, stack = set(), [user]
        while stack:
            for operand in stack.pop().operands:
                node = self.graph.nodes[operand.node]
                if node.id in needed or node.id in self.terms or self.graph.type_of(operand) in ("ch", "glue"):
                    continue
                needed.add(node.id)
                if is_transparent(node, self.graph):
                    stack.append(node)
        order = [node for node in self.graph.live.values() if node.id in needed]
        if sum((shape_of(node.types[0]) or TOKEN).count for node in order) > MOST_LANES:
            raise Undecided("too large")
        for node in order:
            self.terms[node.id] = self._computed(node) if is_transparent(node, self.graph) else self._given(node)

    def _computed(self, node: Node) -> Terms:
        site, basis = self._site(node)
        results = site.operands if node.op == "merge_values" else meanings.results(site)
        return Terms(results, basis.with_own(site))

    def _given(self, node: Node) -> Terms:
        site = Site(node, self.graph, self.function, [])
        if node.op == "load" and effects.role(node, self.graph):
            origin, graph = self.origins.get(node.id, (node, self.graph))
            free = effects.arbitrary(f"memory {origin.id}", effects.memory_shape(origin, graph))
            results = [effects.loaded(site, free)]
            is_input = node.id not in self.doubted and "!range" not in origin.detail
        else:
            shapes = [shape_of(name) or TOKEN for name in node.types]
            # A register is never poison: getNode folds the freeze of one away.
            is_input = node.op == "CopyFromReg"
            results = [effects.arbitrary(f"t{node.id}:{at}", shape, not is_input) for at, shape in enumerate(shapes)]
            free = [lane for lanes in results for lane in lanes]
        unknowns = {} if is_input else {lane.bits.decl().name(): lane for lane in free}
        return Terms(results, Basis(site.choices, unknowns, NEVER))


def is_transparent(node: Node, graph: Graph) -> bool:
    """Whether the node's results are computed from its operands. Those of any other are variables."""
    return node.op in ("merge_values", "TokenFactor") or meanings.is_understood(node, graph)
