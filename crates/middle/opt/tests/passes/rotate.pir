;--- count: the test comes last
fn @f(%a: ptr, %n: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  store i64 element [%a + %i * 8 + 24 in_bounds], 0
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,rotate,fold leave
fn @f(%a.0: ptr, %n.1: i64) {
b0:
  branch gt i64 %n.1, 0 then b1 else b3
b1:
  %i.2: i64 = copy 0
  jump b2
b2:
  store i64 element [%a.0 + %i.2 * 8 + 24 in_bounds], 0
  %i.2: i64 = add %i.2, 1
  branch lt i64 %i.2, %n.1 then b2 else b3
b3:
  return
}
