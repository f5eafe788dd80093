; The last `add` is visited again after ARM's fold: without the hook, two folds then undo each other for ever.
target triple = "armv7-unknown-linux-gnueabihf"

define i32 @revisited(i32 %index, i32 %key, i32 %salt, ptr %out) {
  ; These two cancel, but only after %mixed has been visited, so %mixed is reassociated in the last phase.
  %masked = xor i32 %key, 85
  %there = add i32 %index, %masked
  %back = sub i32 %there, %masked
  store i32 %back, ptr %out
  %mixed = xor i32 %masked, %salt

  %inverse = sub i32 0, %index
  %scaled = shl i32 %inverse, 3
  %tagged = or i32 %scaled, 1384
  %sum = add i32 %tagged, %mixed
  ret i32 %sum
}
