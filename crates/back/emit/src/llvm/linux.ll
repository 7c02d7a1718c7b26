
define internal i64 @cerune_syscall(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f) nounwind {
  %result = call i64 asm sideeffect "syscall", "={rax},{rax},{rdi},{rsi},{rdx},{r10},{r8},{r9},~{rcx},~{r11},~{memory},~{flags}"(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f)
  ret i64 %result
}

; Asks for the stack's size with getrlimit and setrlimit, and gives the lowest address that it can then reach.
define internal i64 @cerune.stack.end() nounwind {
  %limits = alloca [2 x i64]
  %address = ptrtoint ptr %limits to i64
  call i64 @cerune_syscall(i64 97, i64 3, i64 %address, i64 0, i64 0, i64 0, i64 0)
  %hard.address = getelementptr i64, ptr %limits, i64 1
  %hard = load i64, ptr %hard.address
  %is.capped = icmp ult i64 %hard, $STACK_SIZE
  %size = select i1 %is.capped, i64 %hard, i64 $STACK_SIZE
  %wanted = add i64 %size, $ARGUMENT_ROOM
  %is.allowed = icmp ule i64 %wanted, %hard
  %soft = select i1 %is.allowed, i64 %wanted, i64 %hard
  store i64 %soft, ptr %limits
  call i64 @cerune_syscall(i64 160, i64 3, i64 %address, i64 0, i64 0, i64 0, i64 0)
  %pointer = call i64 @cerune.stack.pointer()
  %end = sub i64 %pointer, %size
  ret i64 %end
}
