; "Cannot select", because the function lacks the feature that its intrinsic needs.
target triple = "x86_64-unknown-linux-gnu"

define <2 x i64> @round(<2 x i64> %state, <2 x i64> %key) {
  %next = call <2 x i64> @llvm.x86.aesni.aesenc(<2 x i64> %state, <2 x i64> %key)
  ret <2 x i64> %next
}
