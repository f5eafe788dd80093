"""One node as its meaning sees it: the operands, the target, and a supply of arbitrary bits."""

from dataclasses import dataclass, field

import z3

from .lanes import NEVER, Bits, Lane, Shape, Truth, bit, either, number, resize, shape_of, undef
from .traces import Graph, Json, Node


@dataclass
class Site:
    node: Node
    graph: Graph
    function: Json
    operands: list[list[Lane]]
    # Bits that the node is free to pick. They are named after it, so both sides of a rewrite can pick alike.
    choices: dict[str, Bits] = field(default_factory=dict)
    undefined_behaviour: Truth = NEVER

    @property
    def shape(self) -> Shape:
        return shape_of(self.node.types[0])

    def operand_shape(self, index: int) -> Shape:
        return shape_of(self.graph.type_of(self.node.operands[index]))

    def operand_node(self, index: int) -> Node:
        return self.graph.nodes[self.node.operands[index].node]

    def choose(self, width: int) -> Bits:
        name = f"choice {self.node.id}.{len(self.choices)}:{width}"
        return self.choices.setdefault(name, z3.BitVec(name, width))

    def settle(self, lane: Lane) -> Lane:
        return Lane(self.choose(lane.bits.size())) if lane.undef else lane

    def read(self, index: int) -> list[Lane]:
        return [self.settle(lane) for lane in self.operands[index]]

    def rows(self, *indices: int) -> list[tuple[Lane, ...]]:
        """The operands' lanes side by side."""
        return list(zip(*map(self.read, indices), strict=True))

    def broken(self, **promises: Truth) -> Truth:
        """Whether any of the node's flags is untrue. Each argument says when the flag of its name is."""
        return either(*(untrue for flag, untrue in promises.items() if flag in self.node.flags))

    def any_extend(self, lane: Lane, width: int) -> Lane:
        extra = width - lane.bits.size()
        if lane.undef:
            return undef(width)
        return Lane(z3.Concat(self.choose(extra), lane.bits), lane.poison) if extra else lane

    def regroup(self, lanes: list[Lane], width: int) -> list[Lane]:
        """As if stored, and loaded again in lanes of this width."""
        old = lanes[0].bits.size()
        if old == width:
            return lanes
        order = -1 if self.function["data_layout"].startswith("E") else 1
        lanes, result = lanes[::order], []
        for low in range(0, old * len(lanes), width):
            parts = lanes[low // old : (low + width - 1) // old + 1]
            if all(part.undef for part in parts):
                result.append(undef(width))
                continue
            bits = [self.settle(part).bits for part in reversed(parts)]
            joined = z3.Concat(bits) if len(bits) > 1 else bits[0]
            spoiled = either(*(part.poison for part in parts))
            result.append(Lane(z3.Extract(low % old + width - 1, low % old, joined), spoiled))
        return result[::order]

    def boolean(self, truth: Lane, width: int, compared: Shape) -> Lane:
        """One bit, widened as the target widens the result of comparing such values."""
        contents = self.function["boolean_contents"][2 if compared.is_vector else int(compared.is_float)]
        if contents == "low-bit-only":
            return self.any_extend(truth, width)
        return Lane(resize(truth.bits, width, signed=contents == "zero-or-all-ones"), truth.poison)

    def conditions(self, index: int) -> list[Lane]:
        """An operand as single bits. One that is no boolean of the target's is poison."""
        scalar, floating, vector = self.function["boolean_contents"]
        shape = self.operand_shape(index)
        contents = {vector} if shape.is_vector else {scalar, floating}
        if shape.width == 1 or "low-bit-only" in contents:
            return [Lane(resize(lane.bits, 1), lane.poison) for lane in self.read(index)]
        allowed = [0] + [1 if content == "zero-or-one" else -1 for content in sorted(contents)]
        result = []
        for lane in self.read(index):
            strange = z3.And([lane.bits != number(value, shape.width) for value in allowed])
            result.append(Lane(bit(lane.bits != 0), either(lane.poison, strange)))
        return result
