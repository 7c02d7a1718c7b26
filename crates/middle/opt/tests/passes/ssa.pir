;--- loop: a variable that a loop assigns gets a phi, and keeps its name
fn @f(%n: i64) -> i64 {
b0:
  %sum: i64 = copy 0
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %sum: i64 = checked add %sum, %i
  %i: i64 = add %i, 1
  jump b1
b3:
  return %sum
}
;=== ssa
fn @f(%n.0: i64) -> i64 ssa {
b0:
  %sum.1: i64 = copy 0
  %i.2: i64 = copy 0
  jump b1
b1:
  %sum.3: i64 = phi b0: %sum.1, b2: %sum.4
  %i.5: i64 = phi b0: %i.2, b2: %i.6
  branch lt i64 %i.5, %n.0 then b2 else b3
b2:
  %sum.4: i64 = checked add %sum.3, %i.5
  %i.6: i64 = add %i.5, 1
  jump b1
b3:
  return %sum.3
}

;--- swap: variables that trade places are right after leaving SSA form
fn @f(%n: i64, %a: i64, %b: i64) -> i64 {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %t: i64 = copy %a
  %a: i64 = copy %b
  %b: i64 = copy %t
  %i: i64 = add %i, 1
  jump b1
b3:
  return %a
}
;=== fold leave
fn @f(%n.0: i64, %a.1: i64, %b.2: i64) -> i64 {
b0:
  %i.3: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i.3, %n.0 then b2 else b3
b2:
  %i.3: i64 = add %i.3, 1
  %4: i64 = copy %a.1
  %a.1: i64 = copy %b.2
  %b.2: i64 = copy %4
  jump b1
b3:
  return %a.1
}

;--- lost-copy: a value from before the last step outlives the loop
fn @f(%n: i64) -> i64 {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  %old: i64 = copy %i
  %i: i64 = add %i, 1
  branch lt i64 %i, %n then b1 else b2
b2:
  return %old
}
;=== fold leave
fn @f(%n.0: i64) -> i64 {
b0:
  %i.1: i64 = copy 0
  jump b1
b1:
  %i.2: i64 = add %i.1, 1
  branch lt i64 %i.2, %n.0 then b2 else b3
b2:
  %i.1: i64 = copy %i.2
  jump b1
b3:
  return %i.1
}
