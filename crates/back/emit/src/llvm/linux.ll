
; Asks for the stack's size with getrlimit and setrlimit, and gives the lowest address that it can then reach.
define internal i64 @cerune.stack.end() nounwind {
  %limits = alloca [2 x i64]
  call void @cerune.get.stack.limits(ptr %limits)
  %hard.address = getelementptr i64, ptr %limits, i64 1
  %hard = load i64, ptr %hard.address
  %wanted = add i64 $STACK_SIZE, $ARGUMENT_ROOM
  %is.allowed = icmp ule i64 %wanted, %hard
  %soft = select i1 %is.allowed, i64 %wanted, i64 %hard
  ; The arguments may take a quarter of the limit.
  %quarter = lshr i64 %soft, 2
  %is.small = icmp ult i64 %quarter, $ARGUMENT_ROOM
  %taken = select i1 %is.small, i64 %quarter, i64 $ARGUMENT_ROOM
  %room = sub i64 %soft, %taken
  %is.capped = icmp ult i64 %room, $STACK_SIZE
  %size = select i1 %is.capped, i64 %room, i64 $STACK_SIZE
  store i64 %soft, ptr %limits
  call void @cerune.set.stack.limits(ptr %limits)
  %pointer = call i64 @cerune.stack.pointer()
  %end = sub i64 %pointer, %size
  ret i64 %end
}
