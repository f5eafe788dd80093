; ARM's fold makes a new `or` that merges with the one above it, if the combiner ever visits it.
target triple = "armv7-unknown-linux-gnueabihf"

define i32 @tagged_offset(i32 %index, i32 %base, ptr %out) {
  %odd = or i32 %index, 2
  store i32 %odd, ptr %out
  %scaled = shl i32 %odd, 3
  %tagged = or i32 %scaled, 1384
  %sum = add i32 %tagged, %base
  ret i32 %sum
}
