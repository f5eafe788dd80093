"""Floating-point nodes, lane by lane, in the default environment."""

import re
from collections.abc import Callable
from functools import partial

import z3

from .integers import Meaning
from .lanes import NEVER, Bits, Truth, either, number
from .site import Site
from .traces import Node

# These allow another value, and say too little about which.
LOOSE_FLAGS = {"reassoc", "arcp", "contract", "afn"}


def constant_bits(node: Node) -> int | None:
    """None where there are only the dump's seven digits, which may be rounded."""
    if node.bits:
        return int(node.bits, 16)
    match = re.fullmatch(r"<APFloat\((-?\d+)\)>", node.detail)
    return int(match[1]) if match else None


def decode(site: Site, bits: Bits, operand: int = 0) -> z3.FPRef:
    return z3.fpBVToFP(bits, site.operand_shape(operand).float_sort)


def excluded(site: Site, *numbers: z3.FPRef) -> Truth:
    return either(*(site.broken(nnan=z3.fpIsNaN(each), ninf=z3.fpIsInf(each)) for each in numbers))


def sign_bit(width: int) -> Bits:
    return number(1 << width - 1, width)


def finish(site: Site, bits: Bits, *operands: z3.FPRef) -> tuple[Bits, Truth]:
    """Applies the flags to a result."""
    result = z3.fpBVToFP(bits, site.shape.float_sort)
    if "nsz" in site.node.flags:
        bits = z3.If(z3.fpIsZero(result), z3.Concat(site.choose(1), number(0, bits.size() - 1)), bits)
    return bits, excluded(site, result, *operands)


def encode(site: Site, result: z3.FPRef, *operands: z3.FPRef) -> tuple[Bits, Truth]:
    """A computed NaN may be any NaN."""
    chosen = site.choose(site.shape.width)
    nan = z3.If(z3.fpIsNaN(z3.fpBVToFP(chosen, result.sort())), chosen, number(-1, site.shape.width))
    return finish(site, z3.If(z3.fpIsNaN(result), nan, z3.fpToIEEEBV(result)), *operands)


def arithmetic(operation: Callable[..., z3.FPRef], site: Site, *bits: Bits) -> tuple[Bits, Truth]:
    operands = [decode(site, each) for each in bits]
    return encode(site, operation(z3.RNE(), *operands), *operands)


def convert(site: Site, a: Bits) -> tuple[Bits, Truth]:
    return encode(site, z3.fpFPToFP(z3.RNE(), decode(site, a), site.shape.float_sort), decode(site, a))


def copy_sign(site: Site, a: Bits, b: Bits) -> tuple[Bits, Truth]:
    sign = sign_bit(a.size())
    return finish(site, z3.If(b < 0, a | sign, a & ~sign), decode(site, b, 1))


def from_integer(signed: bool, site: Site, a: Bits) -> tuple[Bits, Truth]:
    result = (z3.fpSignedToFP if signed else z3.fpUnsignedToFP)(z3.RNE(), a, site.shape.float_sort)
    return z3.fpToIEEEBV(result), site.broken(nneg=a < 0)


LANEWISE: dict[str, Meaning] = {
    "fadd": partial(arithmetic, z3.fpAdd),
    "fsub": partial(arithmetic, z3.fpSub),
    "fmul": partial(arithmetic, z3.fpMul),
    "fdiv": partial(arithmetic, z3.fpDiv),
    "fma": partial(arithmetic, z3.fpFMA),
    "fneg": lambda site, a: finish(site, a ^ sign_bit(a.size())),
    "fabs": lambda site, a: finish(site, a & ~sign_bit(a.size())),
    "fcopysign": copy_sign,
    "fp_extend": convert,
    "sint_to_fp": partial(from_integer, True),
    "uint_to_fp": partial(from_integer, False),
}

RELATIONS: dict[str, Callable[[z3.FPRef, z3.FPRef], Truth]] = {
    "eq": z3.fpEQ,
    "ne": z3.fpNEQ,
    "lt": z3.fpLT,
    "le": z3.fpLEQ,
    "gt": z3.fpGT,
    "ge": z3.fpGEQ,
}


def compare(site: Site, code: str, operand: int, left: Bits, right: Bits) -> tuple[Truth, Truth]:
    a, b = decode(site, left, operand), decode(site, right, operand)
    unordered = z3.Or(z3.fpIsNaN(a), z3.fpIsNaN(b))
    if code in ("seto", "setuo"):
        return unordered if code == "setuo" else z3.Not(unordered), excluded(site, a, b)
    # A code that is neither ordered nor unordered leaves open what a NaN gives.
    for_nan = {"o": NEVER, "u": z3.Not(NEVER)}[code[3]] if len(code) == 6 else site.choose(1) == 1
    return z3.If(unordered, for_nan, RELATIONS[code[-2:]](a, b)), excluded(site, a, b)
