;--- joins: a constant is carried through a branch that it decides
fn @f() -> i64 {
b0:
  %a: i64 = checked mul 6, 7
  branch gt i64 %a, 0 then b1 else b2
b1:
  %r: i64 = sub %a, 2
  jump b3
b2:
  %r: i64 = copy 0
  jump b3
b3:
  return %r
}
;=== fold
fn @f() -> i64 ssa {
b0:
  return 40
}

;--- overflow: a sum that overflows is left to stop
fn @f() -> i8 {
b0:
  %a: i8 = checked add 100, 100
  return %a
}
;=== fold
fn @f() -> i8 ssa {
b0:
  %a.0: i8 = checked add 100, 100
  return %a.0
}

;--- floats: nothing that would lose -0 or a NaN is done
fn @f(%x: f64) -> u8 {
b0:
  %a: f64 = add %x, 0.0f64
  %b: f64 = mul %a, 0.0f64
  %c: f64 = div %b, 4.0f64
  %d: f64 = div %c, 3.0f64
  %e: u8 = compare eq f64 %d, %d
  return %e
}
;=== fold
fn @f(%x.0: f64) -> u8 ssa {
b0:
  %a.1: f64 = add %x.0, 0.0f64
  %b.2: f64 = mul %a.1, 0.0f64
  %c.3: f64 = mul %b.2, 0.25f64
  %d.4: f64 = div %c.3, 3.0f64
  %e.5: u8 = compare eq f64 %d.4, %d.4
  return %e.5
}
