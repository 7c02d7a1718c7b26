
declare i64 @pthread_self()
declare i64 @pthread_get_stackaddr_np(i64)
declare i64 @pthread_get_stacksize_np(i64)

; The linker has set the stack's size.
define internal i64 @cerune.stack.end() nounwind {
  %thread = call i64 @pthread_self()
  %top = call i64 @pthread_get_stackaddr_np(i64 %thread)
  %size = call i64 @pthread_get_stacksize_np(i64 %thread)
  %end = sub i64 %top, %size
  ret i64 %end
}
