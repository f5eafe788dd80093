"""Integer nodes, lane by lane, as ISDOpcodes.h and the language reference describe them."""

import operator
from collections.abc import Callable
from functools import partial, reduce

import z3

from .lanes import NEVER, Bits, Lane, Truth, bit, either, number, resize, shape_of
from .site import Site

Operation = Callable[[Bits, Bits], Bits]
# From a lane of each operand to the result's bits, and when they are poison although no operand is.
Meaning = Callable[..., tuple[Bits, Truth]]


def exactly(operation: Operation, a: Bits, b: Bits, signed: bool) -> Bits:
    """In so many bits that nothing wraps, to be read as signed."""
    width = (2 * a.size() if operation is operator.mul else a.size()) + 2
    return operation(resize(a, width, signed), resize(b, width, signed))


def overflows(operation: Operation, a: Bits, b: Bits, signed: bool) -> Truth:
    exact = exactly(operation, a, b, signed)
    return exact != resize(operation(a, b), exact.size(), signed)


def wrapping(operation: Operation, site: Site, a: Bits, b: Bits) -> tuple[Bits, Truth]:
    if not site.node.flags:
        return operation(a, b), NEVER
    return operation(a, b), site.broken(nuw=overflows(operation, a, b, False), nsw=overflows(operation, a, b, True))


def saturating(operation: Operation, signed: bool, a: Bits, b: Bits) -> Bits:
    exact, width = exactly(operation, a, b, signed), a.size()
    low, high = (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)
    return z3.If(exact < low, number(low, width), z3.If(exact > high, number(high, width), operation(a, b)))


def high_half(signed: bool, a: Bits, b: Bits) -> Bits:
    return z3.Extract(2 * a.size() - 1, a.size(), exactly(operator.mul, a, b, signed))


def average(signed: bool, rounding: int, a: Bits, b: Bits) -> Bits:
    return z3.Extract(a.size(), 1, exactly(operator.add, a, b, signed) + rounding)


def divide(operation: Operation, signed: bool, site: Site, a: Bits, b: Bits) -> tuple[Bits, Truth]:
    too_large = z3.And(a == 1 << a.size() - 1, b == -1) if signed else NEVER
    poisoned = (lane.poison for lane in site.operands[1])
    site.undefined_behaviour = either(site.undefined_behaviour, b == 0, too_large, *poisoned)
    return operation(a, b), site.broken(exact=(z3.SRem if signed else z3.URem)(a, b) != 0)


def shift(operation: Operation, site: Site, a: Bits, amount: Bits) -> tuple[Bits, Truth]:
    too_far = z3.UGE(resize(amount, max(amount.size(), 32)), a.size())
    by = resize(amount, a.size())
    result = operation(a, by)
    lost = site.broken(nuw=z3.LShR(result, by) != a, nsw=result >> by != a, exact=result << by != a)
    return result, either(too_far, lost)


def funnel(left: bool, high: Bits, low: Bits, amount: Bits) -> Bits:
    width, both = high.size(), z3.Concat(high, low)
    by = resize(z3.URem(resize(amount, max(amount.size(), 32)), width), 2 * width)
    return z3.Extract(2 * width - 1, width, both << by) if left else resize(z3.LShR(both, by), width)


def reverse(unit: int, a: Bits) -> Bits:
    parts = [z3.Extract(low + unit - 1, low, a) for low in range(0, a.size(), unit)]
    return reduce(z3.Concat, parts)


def trailing_zeros(a: Bits) -> Bits:
    count = number(a.size(), a.size())
    for place in reversed(range(a.size())):
        count = z3.If(z3.Extract(place, place, a) == 1, number(place, a.size()), count)
    return count


def ones(a: Bits) -> Bits:
    narrow = a.size().bit_length()
    return resize(sum(resize(z3.Extract(place, place, a), narrow) for place in range(a.size())), a.size())


def truncated(site: Site, a: Bits) -> tuple[Bits, Truth]:
    result = resize(a, site.shape.width)
    return result, site.broken(nuw=resize(result, a.size()) != a, nsw=resize(result, a.size(), True) != a)


def extended_in_place(site: Site, a: Bits, signed: bool) -> Bits:
    return resize(resize(a, shape_of(site.operand_node(1).detail.lstrip(":")).width), a.size(), signed)


def zero_undefined(count: Callable[[Bits], Bits], site: Site, a: Bits) -> tuple[Bits, Truth]:
    return z3.If(a == 0, site.choose(a.size()), count(a)), NEVER


TOTAL: dict[str, Callable[..., Bits]] = {
    "and": operator.and_,
    "xor": operator.xor,
    "smin": lambda a, b: z3.If(a < b, a, b),
    "smax": lambda a, b: z3.If(a > b, a, b),
    "umin": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "umax": lambda a, b: z3.If(z3.UGT(a, b), a, b),
    "abds": lambda a, b: z3.If(a > b, a - b, b - a),
    "abdu": lambda a, b: z3.If(z3.UGT(a, b), a - b, b - a),
    "abs": lambda a: z3.If(a < 0, -a, a),
    "mulhs": partial(high_half, True),
    "mulhu": partial(high_half, False),
    "saddsat": partial(saturating, operator.add, True),
    "uaddsat": partial(saturating, operator.add, False),
    "ssubsat": partial(saturating, operator.sub, True),
    "usubsat": partial(saturating, operator.sub, False),
    "avgfloors": partial(average, True, 0),
    "avgflooru": partial(average, False, 0),
    "avgceils": partial(average, True, 1),
    "avgceilu": partial(average, False, 1),
    "fshl": partial(funnel, True),
    "fshr": partial(funnel, False),
    "rotl": lambda a, by: funnel(True, a, a, by),
    "rotr": lambda a, by: funnel(False, a, a, by),
    "bswap": partial(reverse, 8),
    "bitreverse": partial(reverse, 1),
    "ctpop": ones,
    "cttz": trailing_zeros,
    "ctlz": lambda a: trailing_zeros(reverse(1, a)),
    "build_pair": lambda low, high: z3.Concat(high, low),
}


def total(operation: Callable[..., Bits], _: Site, *operands: Bits) -> tuple[Bits, Truth]:
    return operation(*operands), NEVER


LANEWISE: dict[str, Meaning] = {name: partial(total, operation) for name, operation in TOTAL.items()} | {
    "add": partial(wrapping, operator.add),
    "ptradd": partial(wrapping, operator.add),
    "sub": partial(wrapping, operator.sub),
    "mul": partial(wrapping, operator.mul),
    "or": lambda site, a, b: (a | b, site.broken(disjoint=a & b != 0)),
    "sdiv": partial(divide, operator.truediv, True),
    "udiv": partial(divide, z3.UDiv, False),
    "srem": partial(divide, z3.SRem, True),
    "urem": partial(divide, z3.URem, False),
    "shl": partial(shift, operator.lshift),
    "sra": partial(shift, operator.rshift),
    "srl": partial(shift, z3.LShR),
    "cttz_zero_undef": partial(zero_undefined, TOTAL["cttz"]),
    "ctlz_zero_undef": partial(zero_undefined, TOTAL["ctlz"]),
    "truncate": truncated,
    "zero_extend": lambda site, a: (resize(a, site.shape.width), site.broken(nneg=a < 0)),
    "sign_extend": lambda site, a: (resize(a, site.shape.width, True), NEVER),
    "any_extend": lambda site, a: (site.any_extend(Lane(a), site.shape.width).bits, NEVER),
    "sign_extend_inreg": lambda site, a: (extended_in_place(site, a, True), NEVER),
    "AssertSext": lambda site, a: (a, a != extended_in_place(site, a, True)),
    "AssertZext": lambda site, a: (a, a != extended_in_place(site, a, False)),
    "AssertAlign": lambda site, a: (a, a & int(site.node.detail.strip("<>")) - 1 != 0),
    "extract_element": lambda site, a, half: (
        resize(z3.LShR(a, resize(half, a.size()) * site.shape.width), site.shape.width),
        NEVER,
    ),
}

COMPARISONS: dict[str, Callable[[Bits, Bits], Truth]] = {
    "seteq": operator.eq,
    "setne": operator.ne,
    "setlt": operator.lt,
    "setle": operator.le,
    "setgt": operator.gt,
    "setge": operator.ge,
    "setult": z3.ULT,
    "setule": z3.ULE,
    "setugt": z3.UGT,
    "setuge": z3.UGE,
}


def compare(site: Site, code: str, a: Bits, b: Bits) -> tuple[Truth, Truth]:
    return COMPARISONS[code](a, b), site.broken(samesign=a ^ b < 0)


def with_overflow(operation: Operation, signed: bool, site: Site) -> list[list[Lane]]:
    rows = site.rows(0, 1)
    carries = site.conditions(2) if len(site.operands) == 3 else [Lane(number(0, 1))] * len(rows)
    results, flags = [], []
    for (a, b), carry in zip(rows, carries, strict=True):
        exact = exactly(operation, a.bits, b.bits, signed)
        if len(site.operands) == 3:
            exact = operation(exact, resize(carry.bits, exact.size()))
        result = Lane(resize(exact, site.shape.width), either(a.poison, b.poison, carry.poison))
        wrapped = Lane(bit(exact != resize(result.bits, exact.size(), signed)), result.poison)
        results.append(result)
        flags.append(site.boolean(wrapped, shape_of(site.node.types[1]).width, site.shape))
    return [results, flags]


def both_halves(signed: bool, site: Site) -> list[list[Lane]]:
    rows = site.rows(0, 1)
    halves = (operator.mul, partial(high_half, signed))
    return [[Lane(half(a.bits, b.bits), either(a.poison, b.poison)) for a, b in rows] for half in halves]


TWO_RESULTS: dict[str, Callable[[Site], list[list[Lane]]]] = {
    "saddo": partial(with_overflow, operator.add, True),
    "uaddo": partial(with_overflow, operator.add, False),
    "ssubo": partial(with_overflow, operator.sub, True),
    "usubo": partial(with_overflow, operator.sub, False),
    "smulo": partial(with_overflow, operator.mul, True),
    "umulo": partial(with_overflow, operator.mul, False),
    "uaddo_carry": partial(with_overflow, operator.add, False),
    "usubo_carry": partial(with_overflow, operator.sub, False),
    "smul_lohi": partial(both_halves, True),
    "umul_lohi": partial(both_halves, False),
}
