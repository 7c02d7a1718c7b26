
declare void @GetCurrentThreadStackLimits(ptr, ptr)

; The linker has set the stack's size.
define internal i64 @cerune.stack.end() nounwind {
  %low = alloca i64
  %high = alloca i64
  call void @GetCurrentThreadStackLimits(ptr %low, ptr %high)
  %end = load i64, ptr %low
  ret i64 %end
}
