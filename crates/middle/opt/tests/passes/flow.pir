;--- check: a branch to a stop becomes a check
fn @f(%x: i64) {
b0:
  branch lt i64 %x, 0 then b1 else b2
b1:
  stop panic
b2:
  jump b3
b3:
  return
}
;=== flow
fn @f(%x.0: i64) ssa {
b0:
  check ge i64 %x.0, 0 else panic
  return
}

;--- endless: an empty loop stays
fn @f() {
b0:
  jump b1
b1:
  jump b2
b2:
  jump b1
}
;=== flow,dead leave
fn @f() {
b0:
  jump b1
b1:
  jump b1
}
