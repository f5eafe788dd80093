; What the stubs of the runtime routines call, for `check --run`. The accesses are volatile, so that LLVM keeps the loops.

@dagscope.routine.slots = external global [256 x i8], align 256
declare void @dagscope.ask($WORD)

define internal void @dagscope.move(ptr %to, ptr %from, $WORD %size) noinline #0 {
entry:
  %goes_up = icmp ult ptr %to, %from
  br label %test
test:
  %left = phi $WORD [ %size, %entry ], [ %fewer, %copy ]
  %is_over = icmp eq $WORD %left, 0
  br i1 %is_over, label %return, label %copy
copy:
  %fewer = sub $WORD %left, 1
  %done = sub $WORD %size, %left
  %index = select i1 %goes_up, $WORD %done, $WORD %fewer
  %source = getelementptr i8, ptr %from, $WORD %index
  %destination = getelementptr i8, ptr %to, $WORD %index
  %byte = load volatile i8, ptr %source
  store volatile i8 %byte, ptr %destination
  br label %test
return:
  ret void
}

define internal void @dagscope.set(ptr %to, i32 %value, $WORD %size) noinline #0 {
entry:
  %byte = trunc i32 %value to i8
  br label %test
test:
  %index = phi $WORD [ 0, %entry ], [ %next, %set ]
  %is_over = icmp eq $WORD %index, %size
  br i1 %is_over, label %return, label %set
set:
  %destination = getelementptr i8, ptr %to, $WORD %index
  store volatile i8 %byte, ptr %destination
  %next = add $WORD %index, 1
  br label %test
return:
  ret void
}
