"""Nodes that move lanes about."""

import operator
from collections.abc import Callable
from functools import partial, reduce

import z3

from .integers import TOTAL, Operation
from .lanes import Lane, Undecided, bit, either, pick, poison, resize, truncate, undef
from .site import Site
from .traces import Node


def mask_of(shuffle: Node) -> list[int | None]:
    return [None if index == "u" else int(index) for index in shuffle.detail.strip("<>").split(",")]


def shuffle(site: Site) -> list[Lane]:
    both = site.operands[0] + site.operands[1]
    return [undef(site.shape.width) if index is None else both[index] for index in mask_of(site.node)]


def fixed_index(site: Site, operand: int) -> int | None:
    return site.operands[operand][0].bits.as_long() if site.operand_node(operand).op.endswith("Constant") else None


def extract(site: Site) -> list[Lane]:
    lanes, index = site.operands[0], fixed_index(site, 1)
    result = poison(site.operand_shape(0).width)
    if index is None:
        [at] = site.read(1)
        for place, lane in enumerate(site.read(0)):
            result = pick(Lane(bit(at.bits == place), at.poison), lane, result)
    elif index < len(lanes):
        result = lanes[index]
    return [site.any_extend(result, site.shape.width)]


def insert(site: Site) -> list[Lane]:
    lanes, index = site.operands[0], fixed_index(site, 2)
    new = truncate(site.operands[1][0], site.shape.width)
    if index is not None and index < len(lanes):
        return [*lanes[:index], new, *lanes[index + 1 :]]
    [at], new = site.read(2), site.settle(new)
    outside = either(at.poison, z3.UGE(at.bits, len(lanes)))
    return [pick(Lane(bit(at.bits == place), outside), new, lane) for place, lane in enumerate(site.read(0))]


def subvector(site: Site, operand: int, count: int) -> slice:
    start = fixed_index(site, operand)
    if start is None or start % count or start + count > len(site.operands[0]):
        raise Undecided("malformed")
    return slice(start, start + count)


def insert_subvector(site: Site) -> list[Lane]:
    lanes = list(site.operands[0])
    lanes[subvector(site, 2, len(site.operands[1]))] = site.operands[1]
    return lanes


def scalars(site: Site) -> list[Lane]:
    return [truncate(lane, site.shape.width) for [lane] in site.operands]


def extend_low_lanes(signed: bool, site: Site) -> list[Lane]:
    return [Lane(resize(lane.bits, site.shape.width, signed), lane.poison) for lane in site.read(0)[: site.shape.count]]


def reduction(operation: Operation, site: Site) -> list[Lane]:
    lanes = site.read(0)
    result = Lane(reduce(operation, (lane.bits for lane in lanes)), either(*(lane.poison for lane in lanes)))
    return [site.any_extend(result, site.shape.width)]


REDUCTIONS = {"add": operator.add, "mul": operator.mul, "or": operator.or_} | {
    name: TOTAL[name] for name in ("and", "xor", "smin", "smax", "umin", "umax")
}

MOVES: dict[str, Callable[[Site], list[Lane]]] = {
    "BUILD_VECTOR": scalars,
    "splat_vector": lambda site: scalars(site) * site.shape.count,
    "scalar_to_vector": lambda site: scalars(site) + [poison(site.shape.width)] * (site.shape.count - 1),
    "concat_vectors": lambda site: [lane for operand in site.operands for lane in operand],
    "vector_shuffle": shuffle,
    "extract_vector_elt": extract,
    "insert_vector_elt": insert,
    "extract_subvector": lambda site: site.operands[0][subvector(site, 1, site.shape.count)],
    "insert_subvector": insert_subvector,
    "bitcast": lambda site: site.regroup(site.operands[0], site.shape.width),
    "zero_extend_vector_inreg": partial(extend_low_lanes, False),
    "sign_extend_vector_inreg": partial(extend_low_lanes, True),
    "any_extend_vector_inreg": lambda site: [
        site.any_extend(lane, site.shape.width) for lane in site.operands[0][: site.shape.count]
    ],
} | {f"vecreduce_{name}": partial(reduction, operation) for name, operation in REDUCTIONS.items()}
