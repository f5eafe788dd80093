"""Runs a whole block on numbers, with its loads and stores. It can refute a rewrite, and never proves one."""

from random import Random

import z3

from . import effects, meanings
from .encoding import is_transparent
from .lanes import Lane, Undecided, number, shape_of, truncate
from .site import Site
from .traces import Graph, Json, Node, Rewrite

MOST_NODES = 60
MOST_LANES = 16
SEEDS = range(2)
# A byte of memory or a lane that an observer sees, with None for poison.
Seen = dict[tuple[object, ...], int | None]


class Execution:
    def __init__(self, graph: Graph, function: Json, seed: int, filling: int) -> None:
        """Every undefined bit is that of `filling`."""
        self.graph, self.function, self.seed, self.filling = (graph, function, seed, filling)
        self.values: dict[int, list[list[Lane]]] = {}
        self.seen: Seen = {}

    def run(self, backwards: bool) -> Seen:
        for node in schedule(self.graph, backwards):
            has_value = [self.graph.type_of(operand) not in ("ch", "glue") for operand in node.operands]
            pairs = zip(node.operands, has_value, strict=True)
            operands = [self.values[value.node][value.result] if wanted else [] for value, wanted in pairs]
            site = Site(node, self.graph, self.function, operands)
            self.values[node.id] = [[self.known(lane, site) for lane in lanes] for lanes in self.results(site)]
        return self.seen

    def given(self, name: object, width: int) -> int:
        return Random(f"{self.seed} {name}").getrandbits(width)

    def known(self, lane: Lane, site: Site) -> Lane:
        lane = site.settle(lane)
        picks = [(bits, number(self.filling, bits.size())) for bits in site.choices.values()]
        return Lane(*(z3.simplify(z3.substitute(term, *picks)) for term in lane[:2]))

    def number_in(self, lane: Lane, site: Site) -> int | None:
        bits, poison, _ = self.known(lane, site)
        if not z3.is_bv_value(bits):
            raise Undecided("unknown node")
        return bits.as_long() if z3.is_false(poison) else None

    def results(self, site: Site) -> list[list[Lane]]:
        node, shape = site.node, shape_of(site.node.types[0])
        if shape and shape.count > MOST_LANES:
            raise Undecided("too large")
        if effects.memory_shape(node, self.graph):
            return self.access(site)
        if node.op == "TokenFactor" or (not node.operands and shape is None):
            return []
        if is_transparent(node, self.graph):
            return site.operands if node.op == "merge_values" else meanings.results(site)
        if shape and node.op in ("CopyFromReg", "Register", "FrameIndex"):
            name = site.operand_node(1).detail if node.operands else node.op + node.detail
            return [[Lane(number(self.given((name, at), shape.width), shape.width)) for at in range(shape.count)]]
        if shape or node.detail.startswith("<(") or "CALL" in node.op.upper():
            raise Undecided("unknown node")
        sights = effects.sights(site) if effects.role(node, self.graph) else effects.all_operands(site)
        observer = (
            node.op,
            *(site.operand_node(at).detail for at in range(len(node.operands)) if node.op == "CopyToReg" and at == 1),
        )
        for place, lane in enumerate(lane for sight in sights for lane in sight.lanes):
            self.seen[*observer, place] = self.number_in(lane, site)
        return []

    def access(self, site: Site) -> list[list[Lane]]:
        shape, is_load = (effects.memory_shape(site.node, self.graph), site.node.op == "load")
        address = self.number_in(site.operands[1 if is_load else 2][0], site)
        if address is None or shape.width % 8:
            raise Undecided("memory")
        places = [("byte", address + at) for at in range(shape.count * shape.width // 8)]
        if is_load:
            found = [self.seen.get(place, self.given(place, 8)) for place in places]
            return [effects.loaded(site, [Lane(number(it or 0, 8), z3.BoolVal(it is None)) for it in found])]
        stored = site.regroup([truncate(site.settle(lane), shape.width) for lane in site.operands[1]], 8)
        self.seen |= {place: self.number_in(byte, site) for place, byte in zip(places, stored, strict=True)}
        return []


def schedule(graph: Graph, backwards: bool) -> list[Node]:
    """One of two orders that the edges allow."""
    if len(graph.live) > MOST_NODES:
        raise Undecided("too large")
    if not backwards:
        return list(graph.live.values())
    mirrored = {it.id: it._replace(operands=it.operands[::-1]) for it in graph.live.values()}
    return [graph.nodes[number] for number in Graph(mirrored, graph.root).live]


class Tester:
    """For one recorded rewrite and its mutants."""

    def __init__(self, rewrite: Rewrite) -> None:
        def outcomes(seed: int) -> list[Seen]:
            return [Execution(rewrite.before, rewrite.function, seed, it).run(it != 0) for it in (0, -1)]

        self.before = {seed: outcomes(seed) for seed in SEEDS}

    def refines(self, rewrite: Rewrite) -> bool:
        """As far as some runs show. What the two runs before the rewrite disagree on may be anything."""
        for seed, (first, second) in self.before.items():
            for backwards in (False, True):
                execution = Execution(rewrite.after, rewrite.function, seed, 0)
                after = execution.run(backwards)
                for place in first.keys() | after.keys():
                    was, also, now = (it.get(place, execution.given(place, 8)) for it in (first, second, after))
                    if was is not None and was == also and was != now:
                        return False
        return True
