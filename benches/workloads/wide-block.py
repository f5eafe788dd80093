#!/usr/bin/env python3
"""Print a function whose one block has about N DAG nodes. Usage: wide-block.py N"""

import random
import sys

random.seed(1)
print('target triple = "aarch64-unknown-linux-gnu"')
print("define i64 @wide(i64 %v0, i64 %v1, i64 %v2, i64 %v3) {")
live, count = [], 4
for _ in range(int(sys.argv[1]) // 5):
    a, b = (f"%v{random.randrange(max(0, count - 60), count)}" for _ in range(2))
    print(f"  %a{count} = add i64 {a}, {random.randrange(1, 1 << 20)}")
    print(f"  %s{count} = shl i64 %a{count}, {random.randrange(1, 9)}")
    print(f"  %v{count} = {random.choice(['xor', 'mul', 'sub'])} i64 %s{count}, {b}")
    live.append(f"%v{count}")
    count += 1
while len(live) > 1:
    print(f"  %r{count} = xor i64 {live.pop(0)}, {live.pop(0)}")
    live.append(f"%r{count}")
    count += 1
print(f"  ret i64 {live[0]}\n}}")
