"""Values as z3 terms: lanes of bits, each with a poison bit."""

import re
from functools import cache
from typing import NamedTuple

import z3

Bits = z3.BitVecRef
Truth = z3.BoolRef

NEVER = z3.BoolVal(False)
FLOAT_SORTS = {"f16": z3.Float16(), "bf16": z3.FPSort(8, 8), "f32": z3.Float32(), "f64": z3.Float64()}


class Undecided(Exception):
    """The oracle has no answer. The argument says why."""


class Shape(NamedTuple):
    count: int
    width: int
    is_vector: bool = False
    float_sort: z3.FPSortRef | None = None

    @property
    def is_float(self) -> bool:
        return self.float_sort is not None


@cache
def shape_of(name: str) -> Shape | None:
    """None for chains, scalable vectors and the rarer floating-point types."""
    match = re.fullmatch(r"(?:v(\d+))?(i(\d+)|b?f(16)|f(32|64))", name)
    if not match:
        return None
    width = int(match[3] or match[4] or match[5])
    return Shape(int(match[1] or 1), width, bool(match[1]), FLOAT_SORTS.get(match[2]))


class Lane(NamedTuple):
    bits: Bits
    poison: Truth = NEVER
    # Such a lane is moved about as it is, and takes new bits each time that something computes with it.
    undef: bool = False


@cache
def number(value: int, width: int) -> Bits:
    return z3.BitVecVal(value, width)


@cache
def undef(width: int) -> Lane:
    return Lane(number(0, width), undef=True)


@cache
def poison(width: int) -> Lane:
    return Lane(number(0, width), z3.BoolVal(True))


def either(*conditions: Truth) -> Truth:
    possible = [condition for condition in conditions if condition is not NEVER]
    return z3.Or(possible) if len(possible) > 1 else possible[0] if possible else NEVER


def resize(bits: Bits, width: int, signed: bool = False) -> Bits:
    if width > bits.size():
        return (z3.SignExt if signed else z3.ZeroExt)(width - bits.size(), bits)
    return bits if width == bits.size() else z3.Extract(width - 1, 0, bits)


def truncate(lane: Lane, width: int) -> Lane:
    return lane._replace(bits=resize(lane.bits, width))


def pick(condition: Lane, yes: Lane, no: Lane) -> Lane:
    """Poison in the lane that is not picked does no harm."""
    taken = condition.bits == 1
    return Lane(z3.If(taken, yes.bits, no.bits), either(condition.poison, z3.If(taken, yes.poison, no.poison)))


def bit(condition: Truth) -> Bits:
    return z3.If(condition, number(1, 1), number(0, 1))
