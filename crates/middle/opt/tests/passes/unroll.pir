;--- three: each pass gets its constant
fn @f(%a: ptr) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, 3 then b2 else b3
b2:
  store i64 element [%a + %i * 8 + 24 in_bounds], %i
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,unroll
fn @f(%a.0: ptr) ssa {
b0:
  store i64 element [%a.0 + 24 in_bounds], 0
  store i64 element [%a.0 + 32 in_bounds], 1
  store i64 element [%a.0 + 40 in_bounds], 2
  return
}
