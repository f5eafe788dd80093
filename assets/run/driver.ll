; The program that `check --run` links with a module. It needs no C library.
;
; It first writes where its arena and its slots are, and the address of each of the module's symbols. Then it serves
; requests: a thunk's index, a count, so many pairs of an address and a length, and the bytes for each pair. It calls the
; thunk, and answers with a zero and the same bytes as they are then. All numbers have 32 bits.
;
; dagscope replaces the words that start with a dollar sign.

@dagscope.arena = global [$MAPPED_BYTES x i8] zeroinitializer, align 65536
@dagscope.slots = global [$SLOT_BYTES x i8] zeroinitializer, align 256
@dagscope.routine.slots = global [256 x i8] zeroinitializer, align 256
@dagscope.request = internal global [$REQUEST_WORDS x i32] zeroinitializer, align 8
@dagscope.symbols = external global [0 x ptr]

define internal void @dagscope.transfer($WORD %number, $WORD %stream, ptr %start, i32 %length) noinline #0 {
entry:
  br label %test
test:
  %done = phi i32 [ 0, %entry ], [ %further, %next ]
  %left = sub i32 %length, %done
  %is_over = icmp eq i32 %left, 0
  br i1 %is_over, label %return, label %call
call:
  %at = getelementptr i8, ptr %start, i32 %done
  %address = ptrtoint ptr %at to $WORD
  %left.pointer = inttoptr i32 %left to ptr
  %count = ptrtoint ptr %left.pointer to $WORD
  %result = call $WORD @dagscope.system_call($WORD %number, $WORD %stream, $WORD %address, $WORD %count)
  %has_failed = icmp sle $WORD %result, 0
  br i1 %has_failed, label %exit, label %next
next:
  %result.pointer = inttoptr $WORD %result to ptr
  %moved = ptrtoint ptr %result.pointer to i32
  %further = add i32 %done, %moved
  br label %test
exit:
  call $WORD @dagscope.system_call($WORD $EXIT, $WORD 0, $WORD 0, $WORD 0)
  unreachable
return:
  ret void
}

; A runtime routine's stub has put its number and its arguments into its slots. dagscope works out the result.
define void @dagscope.ask($WORD %size) noinline #0 {
  %pointer = inttoptr $WORD %size to ptr
  %length = ptrtoint ptr %pointer to i32
  call void @dagscope.transfer($WORD $WRITE, $WORD 1, ptr @dagscope.routine.slots, i32 %length)
  call void @dagscope.transfer($WORD $READ, $WORD 0, ptr @dagscope.routine.slots, i32 %length)
  ret void
}

; Between requests the arena is all zero. Returns an address at which it is not, and clears that; or else null.
define internal ptr @dagscope.clear(ptr %start, i32 %length) noinline #0 {
entry:
  %end = getelementptr i8, ptr %start, i32 %length
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %step ]
  %found = phi ptr [ null, %entry ], [ %last, %step ]
  %word = load volatile $WORD, ptr %at
  %is_zero = icmp eq $WORD %word, 0
  br i1 %is_zero, label %step, label %clear
clear:
  store volatile $WORD 0, ptr %at
  br label %step
step:
  %last = phi ptr [ %found, %loop ], [ %at, %clear ]
  %next = getelementptr $WORD, ptr %at, i32 1
  %has_more = icmp ult ptr %next, %end
  br i1 %has_more, label %loop, label %return
return:
  ret ptr %last
}

; The first thunk.
define internal void @dagscope.find_stray_write() #0 {
  %found = call ptr @dagscope.clear(ptr @dagscope.arena, i32 $ARENA_BYTES)
  %address = ptrtoint ptr %found to i32
  store volatile i32 %address, ptr @dagscope.slots
  ret void
}

define internal void @dagscope.transfer_spans($WORD %number, $WORD %stream, i32 %count) noinline #0 {
entry:
  br label %loop
loop:
  %index = phi i32 [ 1, %entry ], [ %next, %step ]
  %pair = getelementptr [2 x i32], ptr @dagscope.request, i32 %index
  %second = getelementptr i32, ptr %pair, i32 1
  %address = load volatile i32, ptr %pair
  %length = load volatile i32, ptr %second
  %start = inttoptr i32 %address to ptr
  call void @dagscope.transfer($WORD %number, $WORD %stream, ptr %start, i32 %length)
  %arena = ptrtoint ptr @dagscope.arena to i32
  %offset = sub i32 %address, %arena
  %is_in_arena = icmp ult i32 %offset, $ARENA_BYTES
  %is_answer = icmp eq $WORD %stream, 1
  %is_spent = and i1 %is_in_arena, %is_answer
  br i1 %is_spent, label %clear, label %step
clear:
  call ptr @dagscope.clear(ptr %start, i32 %length)
  br label %step
step:
  %next = add i32 %index, 1
  %has_more = icmp ult i32 %index, %count
  br i1 %has_more, label %loop, label %return
return:
  ret void
}

define internal void @dagscope.serve() noinline #0 {
entry:
  ; What follows the arena is unmapped, so that an access past its end faults.
  %guard = ptrtoint ptr getelementptr (i8, ptr @dagscope.arena, i32 $ARENA_BYTES) to $WORD
  call $WORD @dagscope.system_call($WORD $MUNMAP, $WORD %guard, $WORD 65536, $WORD 0)
  %second = getelementptr i32, ptr @dagscope.request, i32 1
  %pairs = getelementptr i32, ptr @dagscope.request, i32 2
  %arena = ptrtoint ptr @dagscope.arena to i32
  %slots = ptrtoint ptr @dagscope.slots to i32
  store volatile i32 %arena, ptr @dagscope.request
  store volatile i32 %slots, ptr %second
  call void @dagscope.transfer($WORD $WRITE, $WORD 1, ptr @dagscope.request, i32 8)
  call void @dagscope.transfer($WORD $WRITE, $WORD 1, ptr @dagscope.symbols, i32 $SYMBOL_BYTES)
  br label %loop
loop:
  call void @dagscope.transfer($WORD $READ, $WORD 0, ptr @dagscope.request, i32 8)
  %index = load volatile i32, ptr @dagscope.request
  %count = load volatile i32, ptr %second
  %size = shl i32 %count, 3
  call void @dagscope.transfer($WORD $READ, $WORD 0, ptr %pairs, i32 %size)
  call void @dagscope.transfer_spans($WORD $READ, $WORD 0, i32 %count)
  %place = getelementptr ptr, ptr @dagscope.thunks, i32 %index
  %thunk = load volatile ptr, ptr %place
  call void %thunk()
  store volatile i32 0, ptr @dagscope.request
  call void @dagscope.transfer($WORD $WRITE, $WORD 1, ptr @dagscope.request, i32 4)
  call void @dagscope.transfer_spans($WORD $WRITE, $WORD 1, i32 %count)
  br label %loop
}

; The kernel does not align the stack as a call does.
define void @dagscope.start() "stackrealign" #0 {
  notail call void @dagscope.serve()
  unreachable
}
