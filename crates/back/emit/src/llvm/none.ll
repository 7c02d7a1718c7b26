
; The stack is the caller's, and nothing is checked against it.
define internal i64 @cerune.stack.end() alwaysinline nounwind {
  ret i64 0
}
