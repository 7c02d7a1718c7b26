;--- inout: a sum stays in a variable, and is stored on the way out
fn @f(%sum: ptr exclusive 8, %n: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %old: i64 = load value [%sum]
  %new: i64 = checked add %old, %i
  store i64 value [%sum], %new
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== promote,fold
fn @f(%sum.0: ptr exclusive 8, %n.1: i64) ssa {
b0:
  %2: i64 = load bytes [%sum.0]
  jump b1
b1:
  %i.3: i64 = phi b0: 0, b2: %i.4
  %old.5: i64 = phi b0: %2, b2: %new.6
  branch lt i64 %i.3, %n.1 then b2 else b3
b2:
  %new.6: i64 = checked add %old.5, %i.3
  %i.4: i64 = add %i.3, 1
  jump b1
b3:
  store i64 bytes [%sum.0], %old.5
  return
}
