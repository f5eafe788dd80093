"""Where a block meets the world: what it reads, and what can be seen of it."""

import re
from typing import NamedTuple

import z3

from .lanes import NEVER, Lane, Shape, resize, shape_of, truncate
from .meanings import comparison
from .site import Site
from .traces import Graph, Node

# Other targets return through CopyToReg.
HANDING_OVER = ("CopyToReg", "WebAssemblyISD::RETURN")


class Sight(NamedTuple):
    shape: Shape
    lanes: list[Lane]


def memory_shape(node: Node, graph: Graph) -> Shape | None:
    """What a plain load or store moves. None for any other node."""
    if node.category or node.op not in ("load", "store") or re.search(r"<(pre|post)-(inc|dec)>", node.detail):
        return None
    whole = shape_of(node.types[0] if node.op == "load" else graph.type_of(node.operands[1]))
    narrow = re.search(r"(?:ext from|trunc to) (\w+)>$", node.detail)
    if whole is None or narrow is None:
        return whole
    return None if whole.is_float else shape_of(narrow[1])


def role(node: Node, graph: Graph) -> str | None:
    """Nodes of one role can stand in for each other. None if the node's effect is unknown."""
    if shape := memory_shape(node, graph):
        return f"{node.op} of {shape.count * shape.width} bits"
    if not all(name in ("ch", "glue") or shape_of(name) for name in map(graph.type_of, node.operands)):
        return None
    if node.op in ("brcond", "br_cc"):
        return f"branch to {node.operands[-1].node}"
    return node.op if node.op in HANDING_OVER else None


def sights(site: Site) -> list[Sight]:
    """What a node with a role shows of its operands."""
    match site.node.op:
        case "brcond":
            return [Sight(Shape(1, 1), site.conditions(1))]
        case "br_cc":
            return [Sight(Shape(1, 1), comparison(site, 2, 1))]
        case "load":
            return [operand_sight(site, 1)]
        case "store":
            shape = memory_shape(site.node, site.graph)
            return [Sight(shape, [truncate(lane, shape.width) for lane in site.operands[1]]), operand_sight(site, 2)]
    return all_operands(site)


def operand_sight(site: Site, index: int) -> Sight:
    return Sight(site.operand_shape(index) or Shape(1, site.operands[index][0].bits.size()), site.operands[index])


def all_operands(site: Site) -> list[Sight]:
    return [operand_sight(site, index) for index, lanes in enumerate(site.operands) if lanes]


def arbitrary(name: str, shape: Shape, may_be_poison: bool = True) -> list[Lane]:
    names = (f"{name}[{lane}]" for lane in range(shape.count))
    return [Lane(z3.BitVec(it, shape.width), z3.Bool(f"{it} is poison") if may_be_poison else NEVER) for it in names]


def loaded(site: Site, memory: list[Lane]) -> list[Lane]:
    lanes, width = (site.regroup(memory, memory_shape(site.node, site.graph).width), site.shape.width)
    if "anyext from" in site.node.detail:
        return [site.any_extend(lane, width) for lane in lanes]
    return [Lane(resize(lane.bits, width, "sext from" in site.node.detail), lane.poison) for lane in lanes]
