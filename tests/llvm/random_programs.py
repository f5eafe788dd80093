"""Prints a module of random functions: `random_programs.py FIRST_SEED COUNT`. Each depends on its seed alone."""

import random
import sys

# The width, and the number of lanes or 0.
Type = tuple[int, int]

INTEGERS = [1, 8, 8, 16, 16, 32, 32, 32, 64, 64, 64, 24, 128]
LANES = [0, 0, 0, 0, 2, 3, 4, 4, 8, 16]
FLAGS = {
    "add": ["nsw", "nuw"],
    "sub": ["nsw", "nuw"],
    "mul": ["nsw", "nuw"],
    "shl": ["nsw", "nuw"],
    "lshr": ["exact"],
    "ashr": ["exact"],
    "or": ["disjoint"],
    "and": [],
    "xor": [],
}
BINARY_INTRINSICS = ["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "slt", "sle", "sgt"]
FLOATS = {32: "float", 64: "double"}


def spelled(ty: Type, scalar: str | None = None) -> str:
    width, lanes = ty
    scalar = scalar or f"i{width}"
    return f"<{lanes} x {scalar}>" if lanes else scalar


class Function:
    def __init__(self, seed: int) -> None:
        self.random, self.lines, self.values = random.Random(seed), [], []
        self.lanes = self.random.choice(LANES)

    def any_type(self) -> Type:
        lanes = self.random.choice([0, self.lanes, self.lanes])
        return self.random.choice([width for width in INTEGERS if not lanes or width not in (24, 128)]), lanes

    def add(self, ty: Type | None, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        if ty:
            self.values.append((ty, name))
        return name

    def constant(self, ty: Type, below: int | None = None) -> str:
        width, lanes = ty

        def number() -> int:
            bit = 1 << self.random.randrange(width)
            choices = [0, 1, -1, bit, bit - 1, -bit, self.random.getrandbits(width), self.random.randrange(16)]
            return self.random.randrange(below) if below else self.random.choice(choices) % (1 << width)

        if not lanes or self.random.random() < 0.6:
            return f"splat (i{width} {number()})" if lanes else str(number())
        return "<" + ", ".join(f"i{width} {number()}" for _ in range(lanes)) + ">"

    def address(self) -> str:
        base, offset = (self.random.choice("ppq"), self.random.choice([0, 0, 1, 2, 4, 4, 8, 12, 16]))
        return "ptr " + self.add(None, f"getelementptr inbounds i8, ptr %{base}, i64 {offset}") + ", align 1"

    def value(self, ty: Type) -> str:
        known = [name for other, name in self.values if other == ty][-3:]
        if known and self.random.random() < 0.85:
            return self.random.choice(known)
        others = [value for value in self.values if value[0][1] == ty[1] and value[0] != ty]
        if not others or self.random.random() < 0.3:
            return self.add(ty, f"load {spelled(ty)}, {self.address()}")
        other, name = self.random.choice(others[-4:])
        cast = "trunc" if other[0] > ty[0] else self.random.choice(["zext", "sext"])
        return self.add(ty, f"{cast} {spelled(other)} {name} to {spelled(ty)}")

    def operand(self, ty: Type) -> str:
        return self.constant(ty) if self.random.random() < 0.35 else self.value(ty)

    def arithmetic(self, ty: Type) -> None:
        opcode = self.random.choice(list(FLAGS))
        flags = " ".join(flag for flag in FLAGS[opcode] if self.random.random() < 0.2)
        is_fixed_shift = opcode.endswith(("shl", "shr")) and self.random.random() < 0.7
        right = self.constant(ty, ty[0]) if is_fixed_shift else self.operand(ty)
        self.add(ty, f"{opcode} {flags} {spelled(ty)} {self.value(ty)}, {right}")

    def division(self, ty: Type) -> None:
        opcode, by = (self.random.choice(["udiv", "sdiv", "urem", "srem"]), self.random.randrange(2, 100))
        divisor = f"splat (i{ty[0]} {by})" if ty[1] else by
        if ty[0] > 1:
            self.add(ty, f"{opcode} {spelled(ty)} {self.value(ty)}, {divisor}")

    def select(self, ty: Type) -> None:
        name, test = spelled(ty), spelled((1, ty[1]))
        bit = self.add((1, ty[1]), f"icmp {self.random.choice(PREDICATES)} {name} {self.value(ty)}, {self.operand(ty)}")
        self.add(ty, f"select {test} {bit}, {name} {self.operand(ty)}, {name} {self.operand(ty)}")

    def intrinsic(self, ty: Type) -> None:
        name = spelled(ty)
        calls = [(it, 2, "") for it in BINARY_INTRINSICS] + [("fshl", 3, ""), ("fshr", 3, ""), ("ctpop", 1, "")]
        calls += [(it, 1, ", i1 false") for it in ["abs", "ctlz", "cttz"]] + [("bswap", 1, "")] * (ty[0] % 16 == 0)
        called, count, rest = self.random.choice(calls)
        operands = [self.value(ty)] + [self.operand(ty) for _ in range(count - 1)]
        self.add(ty, f"call {name} @llvm.{called}({', '.join(f'{name} {it}' for it in operands)}{rest})")

    def floating(self, ty: Type) -> None:
        ty = (self.random.choice(list(FLOATS)), ty[1])
        bits, name = spelled(ty), spelled(ty, FLOATS[ty[0]])
        casts = ["bitcast", "bitcast", "sitofp", "uitofp"]
        left, right = (self.add(None, f"{self.random.choice(casts)} {bits} {self.value(ty)} to {name}") for _ in "lr")
        operations = [f"{opcode} {name} {left}, {right}" for opcode in ["fadd", "fsub", "fmul"]]
        operations += [f"fneg {name} {left}", f"call {name} @llvm.copysign({name} {left}, {name} {right})"]
        result = self.add(None, self.random.choice(operations))
        self.add(ty, f"{self.random.choice(['bitcast', 'fptosi', 'fptoui'])} {name} {result} to {bits}")

    def lanewise(self, ty: Type) -> str:
        if not ty[1]:
            return self.add(ty, f"freeze {spelled(ty)} {self.value(ty)}")
        name, lane, index = spelled(ty), (ty[0], 0), self.random.randrange(ty[1])
        mask = ", ".join(f"i32 {self.random.choice(['poison', *range(2 * ty[1])])}" for _ in range(ty[1]))
        vector = f"{name} {self.value(ty)}"
        choices = [
            (lane, f"extractelement {vector}, i32 {index}"),
            (ty, f"insertelement {vector}, {spelled(lane)} {self.operand(lane)}, i32 {index}"),
            (ty, f"shufflevector {vector}, {name} {self.operand(ty)}, <{ty[1]} x i32> <{mask}>"),
            (lane, f"call {spelled(lane)} @llvm.vector.reduce.{self.random.choice(['add', 'or', 'umax'])}({vector})"),
        ]
        return self.add(*self.random.choice(choices))

    def store(self, ty: Type) -> None:
        self.lines.append(f"store {spelled(ty)} {self.operand(ty)}, {self.address()}")

    def text(self, name: str) -> str:
        self.values = [((32, 0), "%a"), ((64, 0), "%b")]
        kinds = [self.arithmetic] * 6 + [self.select, self.lanewise, self.store] * 2
        kinds += [self.division, self.intrinsic, self.floating]
        for _ in range(self.random.randrange(4, 14)):
            self.random.choice(kinds)(self.values[-1][0] if self.random.random() < 0.6 else self.any_type())
        for ty, value in self.values[-3:]:
            self.lines.append(f"store {spelled(ty)} {value}, {self.address()}")
        self.lines.append(f"ret i32 {self.value((32, 0))}")
        body = "".join(f"  {line}\n" for line in self.lines)
        return f"define i32 @{name}(ptr %p, ptr %q, i32 %a, i64 %b) {{\n{body}}}\n"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print("\n".join(Function(seed).text(f"f{seed}") for seed in range(first, first + count)))
