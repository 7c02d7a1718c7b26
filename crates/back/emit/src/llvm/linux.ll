
; Asks for the stack's size with getrlimit and setrlimit, and gives the lowest address that it can then reach.
define internal i64 @cerune.stack.end() nounwind {
  %limits = alloca [2 x i64]
  call void @cerune.get.stack.limits(ptr %limits)
  %hard.address = getelementptr i64, ptr %limits, i64 1
  %hard = load i64, ptr %hard.address
  %is.capped = icmp ult i64 %hard, $STACK_SIZE
  %size = select i1 %is.capped, i64 %hard, i64 $STACK_SIZE
  %wanted = add i64 %size, $ARGUMENT_ROOM
  %is.allowed = icmp ule i64 %wanted, %hard
  %soft = select i1 %is.allowed, i64 %wanted, i64 %hard
  store i64 %soft, ptr %limits
  call void @cerune.set.stack.limits(ptr %limits)
  %pointer = call i64 @cerune.stack.pointer()
  %end = sub i64 %pointer, %size
  ret i64 %end
}
