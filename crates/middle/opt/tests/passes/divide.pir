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

;--- multiples: a test for a multiple needs no remainder
fn @f(%x: i64, %y: u8) -> u8 {
b0:
  %a: i64 = rem %x, 6
  %b: u8 = compare eq i64 %a, 0
  %c: u8 = rem %y, 3
  %d: u8 = select ne u8 %c, 0 then %b else 7
  %e: i64 = rem %x, 8
  branch eq i64 %e, 0 then b1 else b2
b1:
  return %d
b2:
  return 9
}
;=== divide,dead
fn @f(%x.0: i64, %y.1: u8) -> u8 ssa {
b0:
  %2: u64 = convert i64 %x.0
  %3: u64 = mul %2, 12297829382473034411
  %4: u64 = add %3, 3074457345618258602
  %5: u64 = shr %4, 1
  %6: u64 = shl %4, 63
  %7: u64 = or %5, %6
  %b.8: u8 = compare le u64 %7, 3074457345618258602
  %9: u64 = convert u8 %y.1
  %10: u64 = mul %9, 12297829382473034411
  %d.11: u8 = select gt u64 %10, 85 then %b.8 else 7
  %12: u64 = convert i64 %x.0
  %13: u64 = and %12, 7
  branch eq u64 %13, 0 then b1 else b2
b1:
  return %d.11
b2:
  return 9
}
