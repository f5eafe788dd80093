"""Which nodes the oracle understands, and what they compute."""

from collections.abc import Callable

import z3

from . import floats, integers, vectors
from .lanes import Lane, bit, either, number, pick, poison, resize, shape_of, undef
from .site import Site
from .traces import Graph, Node

LANEWISE = integers.LANEWISE | floats.LANEWISE


def is_understood(node: Node, graph: Graph) -> bool:
    if node.category or not (node.op in LANEWISE or node.op in WHOLE or node.op in integers.TWO_RESULTS):
        return False
    if node.op == "ConstantFP" and floats.constant_bits(node) is None:
        return False
    operands = (name for name in map(graph.type_of, node.operands) if name != "ch")
    return all(map(shape_of, (*node.types, *operands))) and floats.LOOSE_FLAGS.isdisjoint(node.flags)


def results(site: Site) -> list[list[Lane]]:
    op = site.node.op
    if op in integers.TWO_RESULTS:
        return integers.TWO_RESULTS[op](site)
    return [WHOLE.get(op, lanewise)(site)]


def lanewise(site: Site) -> list[Lane]:
    lanes = []
    for row in site.rows(*(index for index, operand in enumerate(site.operands) if operand)):
        bits, spoiled = LANEWISE[site.node.op](site, *(lane.bits for lane in row))
        lanes.append(Lane(bits, either(spoiled, *(lane.poison for lane in row))))
    return lanes


def comparison(site: Site, first: int, code_at: int) -> list[Lane]:
    """Of operand `first` with the next, as single bits."""
    code, lanes = site.operand_node(code_at).op, []
    for a, b in site.rows(first, first + 1):
        if site.operand_shape(first).is_float:
            truth, spoiled = floats.compare(site, code, first, a.bits, b.bits)
        else:
            truth, spoiled = integers.compare(site, code, a.bits, b.bits)
        lanes.append(Lane(bit(truth), either(spoiled, a.poison, b.poison)))
    return lanes


def select(site: Site, conditions: list[Lane], first: int) -> list[Lane]:
    conditions = conditions * (site.shape.count // len(conditions))
    lanes = [pick(condition, *arms) for condition, arms in zip(conditions, site.rows(first, first + 1), strict=True)]
    if not (site.shape.is_float and site.node.flags):
        return lanes
    flagged = (floats.finish(site, lane.bits) for lane in lanes)
    return [Lane(bits, either(spoiled, lane.poison)) for lane, (bits, spoiled) in zip(lanes, flagged, strict=True)]


def integer_of(constant: Node) -> int:
    return int(constant.detail.strip("<>"))


def constant(site: Site) -> list[Lane]:
    return [Lane(number(integer_of(site.node), site.shape.width))]


def freeze(site: Site) -> list[Lane]:
    return [Lane(z3.If(lane.poison, site.choose(site.shape.width), lane.bits)) for lane in site.read(0)]


def vscale(site: Site) -> list[Lane]:
    """A power of two up to 16, which is the same all through the program."""
    scale = z3.URem(z3.BitVec("vscale", 8), 5)
    return [Lane(site.operands[0][0].bits << resize(scale, site.shape.width))]


WHOLE: dict[str, Callable[[Site], list[Lane]]] = vectors.MOVES | {
    "Constant": constant,
    "TargetConstant": constant,
    "ConstantFP": lambda site: [Lane(number(floats.constant_bits(site.node), site.shape.width))],
    "undef": lambda site: [undef(site.shape.width)] * site.shape.count,
    "poison": lambda site: [poison(site.shape.width)] * site.shape.count,
    "freeze": freeze,
    "vscale": vscale,
    "setcc": lambda site: [site.boolean(it, site.shape.width, site.operand_shape(0)) for it in comparison(site, 0, 2)],
    "select": lambda site: select(site, site.conditions(0), 1),
    "vselect": lambda site: select(site, site.conditions(0), 1),
    "select_cc": lambda site: select(site, comparison(site, 0, 4), 2),
}
