"""Small mistakes in what a combine added. Each leaves the graph well typed."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from . import floats, integers
from .lanes import shape_of
from .meanings import integer_of, is_understood
from .traces import Graph, Node, Rewrite, Value
from .vectors import mask_of

FAMILIES = [
    family.split()
    for family in (
        "add sub mul and or xor",
        "smin smax umin umax abds abdu",
        "saddsat uaddsat ssubsat usubsat",
        "avgfloors avgflooru avgceils avgceilu",
        "mulhs mulhu",
        "smul_lohi umul_lohi",
        "sdiv udiv srem urem",
        "shl srl sra rotl rotr",
        "fshl fshr",
        "abs bitreverse ctpop ctlz cttz",
        "zero_extend sign_extend any_extend",
        "zero_extend_vector_inreg sign_extend_vector_inreg any_extend_vector_inreg",
        "saddo uaddo ssubo usubo",
        "uaddo_carry usubo_carry",
        "vecreduce_add vecreduce_and vecreduce_or vecreduce_xor",
        "fadd fsub fmul fdiv",
        "fneg fabs",
        "sint_to_fp uint_to_fp",
    )
]
FLOAT_CODES = [f"set{order}{relation}" for order in "ou" for relation in floats.RELATIONS]
# Where the condition code is, and one of the operands that it compares.
COMPARING = {"setcc": (2, 0), "select_cc": (4, 0), "br_cc": (1, 2)}
FLAGS = {
    "nuw": ["add", "sub", "mul", "shl", "truncate"],
    "nsw": ["add", "sub", "mul", "shl", "truncate"],
    "exact": ["srl", "sra", "sdiv", "udiv"],
    "disjoint": ["or"],
    "nneg": ["zero_extend", "uint_to_fp"],
    "nnan": ["fadd", "fsub", "fmul", "fdiv", "fma", "fneg", "fabs"],
    "ninf": ["fadd", "fsub", "fmul", "fdiv", "fma", "fneg", "fabs"],
}
# Most swaps would be of these, and change nothing. A few are kept, as bait for false alarms.
COMMUTATIVE = ["add", "ptradd", "mul", "and", "or", "xor", "fadd", "fmul"]
COMMUTED_SHARE = 0.05


class Mutation(NamedTuple):
    description: str
    # To be put in the graph after the rewrite, in place of any with the same numbers. The mutated node is last.
    nodes: tuple[Node, ...]

    def apply(self, rewrite: Rewrite) -> Rewrite:
        nodes = rewrite.after.nodes | {node.id: node for node in self.nodes}
        return replace(rewrite, after=Graph(nodes, rewrite.after.root))


def with_leaf(rewrite: Rewrite, user: Node, index: int, leaf: Node) -> tuple[Node, ...]:
    """Other users of the old operand keep it."""
    leaf = leaf._replace(id=max(*rewrite.before.nodes, *rewrite.after.nodes) + 1)
    return leaf, user._replace(operands=(*user.operands[:index], Value(leaf.id), *user.operands[index + 1 :]))


def other_constant(node: Node, random: Random) -> Node | None:
    """Off by one, or with one bit flipped."""
    if node.op == "ConstantFP" and node.bits:
        width = shape_of(node.types[0]).width
        bits = int(node.bits, 16) ^ 1 << random.randrange(width)
        [value] = struct.unpack(">f" if width == 32 else ">d", bits.to_bytes(width // 8, "big"))
        return node._replace(detail=f"<{value:e}>", bits=hex(bits))
    if node.op != "Constant":
        return None
    value, width = integer_of(node), shape_of(node.types[0]).width
    value = random.choice([value + 1, value - 1, value ^ 1 << random.randrange(width)])
    half = 1 << width - 1
    return node._replace(detail=f"<{(value + half) % (2 * half) - half}>")


def constants(rewrite: Rewrite, node: Node, random: Random) -> Iterator[Mutation]:
    if other := other_constant(node, random):
        yield Mutation(f"t{node.id}: {node.detail} to {other.detail}", (other,))
    if node.op.endswith("_subvector"):
        return
    for index, operand in enumerate(node.operands):
        old = rewrite.before.nodes.get(operand.node)
        if old and (other := other_constant(old, random)):
            description = f"t{node.id}: {node.op}'s operand {index}, {old.detail} to {other.detail}"
            yield Mutation(description, with_leaf(rewrite, node, index, other))


def opcodes(rewrite: Rewrite, node: Node, random: Random) -> Iterator[Mutation]:
    for family in FAMILIES:
        if node.op in family:
            op = random.choice([op for op in family if op != node.op])
            yield Mutation(f"t{node.id}: {node.op} to {op}", (node._replace(op=op, flags=()),))
    if node.op in COMPARING:
        index, compared = COMPARING[node.op]
        old = rewrite.after.nodes[node.operands[index].node]
        codes = integers.COMPARISONS if compares_integers(rewrite, node.operands[compared]) else FLOAT_CODES
        op = random.choice([op for op in codes if op != old.op])
        yield Mutation(f"t{node.id}: {old.op} to {op}", with_leaf(rewrite, node, index, old._replace(op=op)))


def compares_integers(rewrite: Rewrite, operand: Value) -> bool:
    return "i" in rewrite.after.type_of(operand)


def swaps(rewrite: Rewrite, node: Node, random: Random) -> Iterator[Mutation]:
    operands, types = (list(node.operands), list(map(rewrite.after.type_of, node.operands)))
    places = [place for place, name in enumerate(types) if name != "ch" and types.count(name) > 1]
    if not places or (node.op in COMMUTATIVE and random.random() > COMMUTED_SHARE):
        return
    first = random.choice(places)
    if others := [it for it in places if types[it] == types[first] and operands[it] != operands[first]]:
        second = random.choice(others)
        operands[first], operands[second] = operands[second], operands[first]
        description = f"t{node.id}: {node.op}'s operands {min(first, second)} and {max(first, second)}"
        yield Mutation(description, (node._replace(operands=tuple(operands)),))


def flags(rewrite: Rewrite, node: Node, _: Random) -> Iterator[Mutation]:
    allowed = [flag for flag, ops in FLAGS.items() if node.op in ops]
    if node.op == "setcc":
        allowed = ["samesign"] if compares_integers(rewrite, node.operands[0]) else ["nnan", "ninf"]
    for flag in allowed:
        if flag not in node.flags:
            yield Mutation(f"t{node.id}: {node.op} {flag}", (node._replace(flags=(*node.flags, flag)),))


def mask_lanes(_: Rewrite, node: Node, random: Random) -> Iterator[Mutation]:
    if node.op == "vector_shuffle":
        mask = mask_of(node)
        lane = random.randrange(len(mask))
        mask[lane] = random.choice([index for index in (None, *range(2 * len(mask))) if index != mask[lane]])
        texts = ["u" if index is None else str(index) for index in mask]
        yield Mutation(f"t{node.id}: lane {lane} to {texts[lane]}", (node._replace(detail=f"<{','.join(texts)}>"),))


KINDS: dict[str, Callable[[Rewrite, Node, Random], Iterator[Mutation]]] = {
    "constant": constants,
    "opcode": opcodes,
    "swap": swaps,
    "flag": flags,
    "mask": mask_lanes,
}


def draw(kind: str, rewrite: Rewrite, random: Random) -> Mutation | None:
    nodes = [node for node in rewrite.added if node.op == "br_cc" or is_understood(node, rewrite.after)]
    mutations = [mutation for node in nodes for mutation in KINDS[kind](rewrite, node, random)]
    live = [mutation for mutation in mutations if mutation.nodes[-1].id in rewrite.after.live]
    return random.choice(live) if live else None
