@hex = constant [16 x i8] c"%016llx%016llx\0A\00"
declare i32 @printf(ptr, ...)

; Calls a function for each case, and prints its results.
define void @each(ptr %function, i64 %count) {
entry:
  br label %loop
loop:
  %case = phi i64 [0, %entry], [%next, %loop]
  %result = call i128 %function(i64 %case)
  %upper = lshr i128 %result, 64
  %high = trunc i128 %upper to i64
  %low = trunc i128 %result to i64
  call i32 (ptr, ...) @printf(ptr @hex, i64 %high, i64 %low)
  %next = add i64 %case, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Older C runtimes lack the conversions to bfloat. A double is first rounded to odd, so that it is rounded only once.
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %nan = fcmp uno float %x, %x
  %rounded = select i1 %nan, i32 -1, i32 %sum
  %halves = bitcast i32 %rounded to <2 x bfloat>
  %result = extractelement <2 x bfloat> %halves, i32 1
  ret bfloat %result
}

define bfloat @__truncdfbf2(double %x) {
  %near = fptrunc double %x to float
  %back = fpext float %near to double
  %inexact = fcmp one double %back, %x
  %size = call double @llvm.fabs(double %x)
  %near.size = call double @llvm.fabs(double %back)
  %grew = fcmp ogt double %near.size, %size
  %bits = bitcast float %near to i32
  %step = zext i1 %grew to i32
  %cut = sub i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %cut, %sticky
  %float = bitcast i32 %odd to float
  %result = call bfloat @__truncsfbf2(float %float)
  ret bfloat %result
}
