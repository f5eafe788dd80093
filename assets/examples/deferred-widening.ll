; One induction variable can be widened only after the users of another have been visited.
; %to and %from are both {0,+,1}, but only %from's users show that this cannot wrap.
; With --without deferred-widening, %to's extension is asked about before that is known, and stays in the loop.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @copy_tail(ptr %target, ptr %source) {
entry:
  br label %loop

loop:
  %from = phi i32 [ 0, %entry ], [ %from.next, %loop ]
  %to = phi i32 [ 0, %entry ], [ %to.next, %loop ]
  %from.next = add nsw i32 %from, 1
  %from.index = sext i32 %from.next to i64
  %from.address = getelementptr inbounds i8, ptr %source, i64 %from.index
  %byte = load i8, ptr %from.address
  %to.index = sext i32 %to to i64
  %to.address = getelementptr inbounds i8, ptr %target, i64 %to.index
  store i8 %byte, ptr %to.address
  %to.next = add i32 %to, 1
  %more = icmp ne i8 %byte, 0
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
