"""Prints random functions with loops, branches, calls and a stack: `random_control_flow.py FIRST_SEED COUNT`.

Each `g` function calls two of `random_programs.py`, and has their signature.
"""

import random
import sys

from random_programs import FLAGS, PREDICATES, Function

SIGNATURE = "(ptr %p, ptr %q, i32 %a, i64 %b)"


def caller(seed: int) -> str:
    choose = random.Random(seed)
    first, second = choose.choice(list(FLAGS)[:3] + ["and", "or", "xor"]), choose.choice(["add", "xor", "sub"])
    cases = " ".join(
        f"i32 {case}, label %{choose.choice(['left', 'right', 'join'])}" for case in choose.sample(range(8), 3)
    )
    joined = "".join(", [ %sum, %loop ]" for _ in range(cases.count("%join")))
    width, offset = choose.choice([8, 16, 32]), choose.randrange(5)
    return f"""define i32 @g{seed}{SIGNATURE} {{
entry:
  %pair = alloca {{ i32, [4 x i16] }}, align 4
  call void @llvm.memset(ptr %pair, i8 {choose.randrange(256)}, i64 12, i1 false)
  %count = and i32 %a, {choose.choice([1, 3, 7])}
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ {choose.randrange(100)}, %entry ], [ %total, %join ]
  %key = {first} i32 %sum, %i
  %low = and i32 %key, 7
  switch i32 %low, label %left [ {cases} ]
left:
  %l = call i32 @f{seed}(ptr %p, ptr %q, i32 %key, i64 %b)
  store i32 %l, ptr %pair
  br label %join
right:
  %r = call i32 @f{seed + 1}(ptr %q, ptr %p, i32 %a, i64 %b)
  call void @llvm.memcpy(ptr %pair, ptr %q, i64 {choose.randrange(1, 13)}, i1 false)
  %is = icmp {choose.choice(PREDICATES)} i32 %r, %key
  br i1 %is, label %join, label %done
join:
  %value = phi i32 [ %l, %left ], [ %r, %right ]{joined}
  %total = {second} i32 %value, %i
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %i, %count
  br i1 %more, label %loop, label %done
done:
  %last = phi i32 [ %r, %right ], [ %total, %join ]
  %field = getelementptr inbounds i8, ptr %pair, i32 {offset}
  %kept = load i{width}, ptr %field, align 1
  store i{width} %kept, ptr %p, align 1
  ret i32 %last
}}
"""


if __name__ == "__main__":
    start, count = map(int, sys.argv[1:])
    print("\n".join(Function(seed).text(f"f{seed}") for seed in range(start, start + count + 1)))
    print("\n".join(caller(seed) for seed in range(start, start + count)))
