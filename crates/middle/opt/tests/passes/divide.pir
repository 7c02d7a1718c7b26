;--- natural: division is by multiplying, once the sign is known
fn @f(%x: i64, %y: u16) -> i64 {
b0:
  check ge i64 %x, 0 else panic
  %a: i64 = div %x, 10
  %b: u16 = rem %y, 7
  %c: i64 = convert u16 %b
  %d: i64 = sub %a, %c
  %e: i64 = div %d, 10
  return %e
}
;=== divide,fold
fn @f(%x.0: i64, %y.1: u16) -> i64 ssa {
b0:
  check ge i64 %x.0, 0 else panic
  %2: u64 = convert i64 %x.0
  %3: u64 = mul_high %2, 7378697629483820647
  %4: u64 = shr %3, 2
  %a.5: i64 = convert u64 %4
  %6: u64 = convert u16 %y.1
  %7: u64 = mul %6, 74899
  %8: u64 = shr %7, 19
  %9: u16 = convert u64 %8
  %10: u16 = mul %9, 7
  %b.11: u16 = sub %y.1, %10
  %c.12: i64 = convert u16 %b.11
  %d.13: i64 = sub %a.5, %c.12
  %e.14: i64 = div %d.13, 10
  return %e.14
}
