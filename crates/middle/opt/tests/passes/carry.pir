;--- prefix-sum: what one pass stores and the next loads stays in a variable
fn @f(%a: ptr, %n: i64) {
b0:
  %i: i64 = copy 1
  jump b1
b1:
  %last: i64 = load element [%a + %i * 8 + 16]
  %own: i64 = load element [%a + %i * 8 + 24]
  %sum: i64 = checked add %last, %own
  store i64 element [%a + %i * 8 + 24], %sum
  %i: i64 = add %i, 1
  branch lt i64 %i, %n then b1 else b2
b2:
  return
}
;=== fold,carry,fold
fn @f(%a.0: ptr, %n.1: i64) ssa {
b0:
  %last.2: i64 = load element [%a.0 + 24]
  jump b1
b1:
  %i.3: i64 = phi b0: 1, b2: %i.4
  %last.5: i64 = phi b0: %last.2, b2: %sum.6
  %own.7: i64 = load element [%a.0 + %i.3 * 8 + 24]
  %sum.6: i64 = checked add %last.5, %own.7
  store i64 element [%a.0 + %i.3 * 8 + 24], %sum.6
  %i.4: i64 = add %i.3, 1
  branch lt i64 %i.4, %n.1 then b2 else b3
b2:
  jump b1
b3:
  return
}

;--- overwritten: not if another store may change it
fn @f(%a: ptr, %n: i64, %k: i64) {
b0:
  %i: i64 = copy 1
  jump b1
b1:
  %last: i64 = load element [%a + %i * 8 + 16]
  store i64 element [%a + %i * 8 + 24], %last
  store i64 element [%a + %k * 8 + 24], 0
  %i: i64 = add %i, 1
  branch lt i64 %i, %n then b1 else b2
b2:
  return
}
;=== fold,carry,fold
fn @f(%a.0: ptr, %n.1: i64, %k.2: i64) ssa {
b0:
  jump b1
b1:
  %i.3: i64 = phi b0: 1, b2: %i.4
  %last.5: i64 = load element [%a.0 + %i.3 * 8 + 16]
  store i64 element [%a.0 + %i.3 * 8 + 24], %last.5
  store i64 element [%a.0 + %k.2 * 8 + 24], 0
  %i.4: i64 = add %i.3, 1
  branch lt i64 %i.4, %n.1 then b2 else b3
b2:
  jump b1
b3:
  return
}
