;--- counter: an index below the length needs no check, but the next one does
fn @f(%a: ptr borrowed) {
b0:
  %n: i64 = load length [%a + 8]
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  check below i64 %i, %n else array-index-out-of-bounds
  %next: i64 = checked add %i, 1
  check below i64 %next, %n else array-index-out-of-bounds
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,ranges
fn @f(%a.0: ptr borrowed) ssa {
b0:
  %n.1: i64 = load length [%a.0 + 8]
  jump b1
b1:
  %i.2: i64 = phi b0: 0, b2: %i.3
  branch lt i64 %i.2, %n.1 then b2 else b3
b2:
  %next.4: i64 = add %i.2, 1
  check below i64 %next.4, %n.1 else array-index-out-of-bounds
  %i.3: i64 = add %i.2, 1
  jump b1
b3:
  return
}

;--- wrapping: a counter that may wrap is not taken to stay positive
fn @f(%n: i64) -> i64 {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  %i: i64 = add %i, 3
  branch ne i64 %i, %n then b1 else b2
b2:
  %half: i64 = div %i, 2
  return %half
}
;=== fold,ranges
fn @f(%n.0: i64) -> i64 ssa {
b0:
  jump b1
b1:
  %i.1: i64 = phi b0: 0, b2: %i.2
  %i.2: i64 = add %i.1, 3
  branch ne i64 %i.2, %n.0 then b2 else b3
b2:
  jump b1
b3:
  %half.3: i64 = div %i.2, 2
  return %half.3
}

;--- conversion: a small number is exact as a float
fn @f(%x: i64) -> f64 {
b0:
  %r: i64 = rem %x, 1000
  %f: f64 = convert i64 %r
  check lt f64 %f, 9.223372036854776e18f64 else conversion-inexact
  %back: i64 = convert f64 %f
  check eq i64 %back, %r else conversion-inexact
  return %f
}
;=== ranges,dead
fn @f(%x.0: i64) -> f64 ssa {
b0:
  %r.1: i64 = rem %x.0, 1000
  %f.2: f64 = convert i64 %r.1
  return %f.2
}

;--- shift-back: a shift that loses no bit needs no check
fn @f(%n: i64) -> i64 {
b0:
  %place: i64 = and %n, 31
  %shifted: i64 = shl 3, %place
  %restored: i64 = shr %shifted, %place
  check eq i64 %restored, 3 else integer-overflow
  return %shifted
}
;=== ranges,fold,dead
fn @f(%n.0: i64) -> i64 ssa {
b0:
  %place.1: i64 = and %n.0, 31
  %shifted.2: i64 = shl 3, %place.1
  return %shifted.2
}
