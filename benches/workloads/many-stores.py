#!/usr/bin/env python3
"""many-stores.py N prints one block of N stores, which LLVM joins in one wide TokenFactor."""

import random
import sys

values = random.Random(1)
print('target triple = "x86_64-linux-gnu"\ndefine void @fill(ptr %p, i32 %x) {')
for index in range(int(sys.argv[1])):
    print(f"  %at{index} = getelementptr i32, ptr %p, i64 {index}")
    print(f"  store i32 {values.randrange(999) if index % 5 else '%x'}, ptr %at{index}")
print("  ret void\n}")
