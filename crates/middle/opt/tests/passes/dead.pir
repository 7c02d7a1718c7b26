;--- unused: a value goes, but a check stays
fn @f(%x: i64) {
  slot $s 8
b0:
  %a: i64 = mul %x, %x
  %b: i64 = checked add %x, 1
  store i64 value [$s], %a
  return
}
;=== dead
fn @f(%x.0: i64) ssa {
b0:
  %b.1: i64 = checked add %x.0, 1
  return
}
