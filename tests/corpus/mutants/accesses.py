"""Small mistakes in the loads, stores and chains that a combine added."""

import re
from collections.abc import Callable, Iterator
from random import Random

from .effects import memory_shape
from .mutations import Mutation
from .traces import Node, Rewrite, Value


def offsets(rewrite: Rewrite, node: Node, random: Random) -> Iterator[Mutation]:
    if shape := memory_shape(node, rewrite.after):
        index, size = 1 if node.op == "load" else 2, shape.count * shape.width // 8
        by, types = (random.choice([1, -1, size, -size]), (rewrite.after.type_of(node.operands[index]),))
        constant = Node(max(*rewrite.before.nodes, *rewrite.after.nodes) + 1, "Constant", types, detail=f"<{by}>")
        address = Node(constant.id + 1, "add", types, (node.operands[index], Value(constant.id)))
        operands = (*node.operands[:index], Value(address.id), *node.operands[index + 1 :])
        yield Mutation(f"t{node.id}: {node.op} moved by {by}", (constant, address, node._replace(operands=operands)))


def widths(rewrite: Rewrite, node: Node, _: Random) -> Iterator[Mutation]:
    shape = memory_shape(node, rewrite.after)
    if shape and not shape.is_vector and not shape.is_float and shape.width in (16, 32, 64):
        kept = re.search(r"\w+ext from", node.detail)
        how = "trunc to" if node.op == "store" else kept[0] if kept else "zext from"
        detail = f"<({node.op} (s{shape.width // 2}), align 1), {how} i{shape.width // 2}>"
        yield Mutation(f"t{node.id}: {node.op} of half the width", (node._replace(detail=detail),))


def chains(rewrite: Rewrite, node: Node, random: Random) -> Iterator[Mutation]:
    """One chain operand is replaced by one of its own."""
    if node.op == "TokenFactor" or memory_shape(node, rewrite.after):
        index = random.randrange(len(node.operands)) if node.op == "TokenFactor" else 0
        skipped = rewrite.after.nodes[node.operands[index].node]
        if earlier := [it for it in skipped.operands if rewrite.after.type_of(it) == "ch"]:
            operands = (*node.operands[:index], random.choice(earlier), *node.operands[index + 1 :])
            yield Mutation(f"t{node.id}: {node.op} skips t{skipped.id}", (node._replace(operands=operands),))


KINDS: dict[str, Callable[[Rewrite, Node, Random], Iterator[Mutation]]] = {
    "offset": offsets,
    "width": widths,
    "chain": chains,
}


def draw(kind: str, rewrite: Rewrite, random: Random) -> Mutation | None:
    live = [node for node in rewrite.added if node.id in rewrite.after.live]
    mutations = [mutation for node in live for mutation in KINDS[kind](rewrite, node, random)]
    return random.choice(mutations) if mutations else None
