;--- row: the fixed part of an index joins the base
fn @f(%a: ptr, %row: i64, %n: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %k: i64 = add %row, %i
  %j: i64 = add %k, 1
  store i64 field 0 [%a + %j * 24 + 24 in_bounds], 0
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,address,hoist,dead
fn @f(%a.0: ptr, %row.1: i64, %n.2: i64) ssa {
b0:
  %3: ptr = address [%a.0 + %row.1 * 24 guarded]
  jump b1
b1:
  %i.4: i64 = phi b0: 0, b2: %i.5
  branch lt i64 %i.4, %n.2 then b2 else b3
b2:
  %6: i64 = mul %i.4, 3
  store i64 field 0 [%3 + %6 * 8 + 48 guarded], 0
  %i.5: i64 = add %i.4, 1
  jump b1
b3:
  return
}
