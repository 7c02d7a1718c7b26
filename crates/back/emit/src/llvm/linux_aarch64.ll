
define internal i64 @cerune_syscall(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f) nounwind {
  %result = call i64 asm sideeffect "svc #0", "={x0},{x8},{x0},{x1},{x2},{x3},{x4},{x5},~{memory}"(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f)
  ret i64 %result
}

define internal void @cerune.get.stack.limits(ptr %limits) nounwind {
  %address = ptrtoint ptr %limits to i64
  call i64 @cerune_syscall(i64 163, i64 3, i64 %address, i64 0, i64 0, i64 0, i64 0)
  ret void
}

define internal void @cerune.set.stack.limits(ptr %limits) nounwind {
  %address = ptrtoint ptr %limits to i64
  call i64 @cerune_syscall(i64 164, i64 3, i64 %address, i64 0, i64 0, i64 0, i64 0)
  ret void
}
