;--- prefix-sum: what one pass stores and the next loads stays in a variable
fn @f(%a: ptr, %n: i64) {
b0:
  %i: i64 = copy 1
  jump b1
b1:
  %last: i64 = load element [%a + %i * 8 + 16 in_bounds]
  %own: i64 = load element [%a + %i * 8 + 24 in_bounds]
  %sum: i64 = checked add %last, %own
  store i64 element [%a + %i * 8 + 24 in_bounds], %sum
  %i: i64 = add %i, 1
  branch lt i64 %i, %n then b1 else b2
b2:
  return
}
;=== fold,carry,fold
fn @f(%a.0: ptr, %n.1: i64) ssa {
b0:
  %last.2: i64 = load element [%a.0 + 24 guarded]
  jump b1
b1:
  %i.3: i64 = phi b0: 1, b2: %i.4
  %last.5: i64 = phi b0: %last.2, b2: %sum.6
  %own.7: i64 = load element [%a.0 + %i.3 * 8 + 24 in_bounds]
  %sum.6: i64 = checked add %last.5, %own.7
  store i64 element [%a.0 + %i.3 * 8 + 24 in_bounds], %sum.6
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
  %last: i64 = load element [%a + %i * 8 + 16 in_bounds]
  store i64 element [%a + %i * 8 + 24 in_bounds], %last
  store i64 element [%a + %k * 8 + 24 in_bounds], 0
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
  %last.5: i64 = load element [%a.0 + %i.3 * 8 + 16 in_bounds]
  store i64 element [%a.0 + %i.3 * 8 + 24 in_bounds], %last.5
  store i64 element [%a.0 + %k.2 * 8 + 24 in_bounds], 0
  %i.4: i64 = add %i.3, 1
  branch lt i64 %i.4, %n.1 then b2 else b3
b2:
  jump b1
b3:
  return
}

;--- behind-a-test: the first value is loaded only if it is in bounds, since the overflow may be what keeps it so
fn @f(%a: ptr, %from: i64, %n: i64, %big: i64) {
b0:
  %i: i64 = copy %from
  jump b1
b1:
  %sum: i64 = checked add %i, %big
  %last: i64 = load element [%a + %i * 8 + 24 in_bounds]
  %next: i64 = add %last, %sum
  store i64 element [%a + %i * 8 + 32 in_bounds], %next
  %i: i64 = add %i, 1
  branch lt i64 %i, %n then b1 else b2
b2:
  return
}
;=== fold,carry,fold
fn @f(%a.0: ptr, %from.1: i64, %n.2: i64, %big.3: i64) ssa {
b0:
  %4: i64 = load length [%a.0 + 8]
  branch below i64 %from.1, %4 then b1 else b2
b1:
  %last.5: i64 = load element [%a.0 + %from.1 * 8 + 24 in_bounds]
  jump b3
b2: cold
  jump b3
b3:
  %last.6: i64 = phi b1: %last.5, b2: 0
  jump b4
b4:
  %i.7: i64 = phi b3: %from.1, b5: %i.8
  %last.9: i64 = phi b3: %last.6, b5: %next.10
  %sum.11: i64 = checked add %i.7, %big.3
  %next.10: i64 = add %last.9, %sum.11
  store i64 element [%a.0 + %i.7 * 8 + 32 in_bounds], %next.10
  %i.8: i64 = add %i.7, 1
  branch lt i64 %i.8, %n.2 then b5 else b6
b5:
  jump b4
b6:
  return
}
