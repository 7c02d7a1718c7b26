;--- countdown: the calls get fewer, but stay calls
fn @f(%n: i64) {
  stack_check
b0:
  branch eq i64 %n, 0 then b1 else b2
b1:
  return
b2:
  %m: i64 = checked sub %n, 1
  call @f(%m)
  return
}
;=== unfold leave
fn @f(%n.0: i64) {
  stack_check
b0:
  branch eq i64 %n.0, 0 then b1 else b2
b1:
  return
b2:
  %m.1: i64 = checked sub %n.0, 1
  branch eq i64 %m.1, 0 then b6 else b3
b3:
  %m.2: i64 = checked sub %m.1, 1
  branch eq i64 %m.2, 0 then b6 else b4
b4:
  %m.3: i64 = checked sub %m.2, 1
  branch eq i64 %m.3, 0 then b6 else b5
b5:
  %m.4: i64 = checked sub %m.3, 1
  call @f(%m.4)
  jump b6
b6:
  return
}
