;--- count: a checked sum adds 0 where its arm is not taken
fn @f(%x: i64, %count: i64) -> i64 {
b0:
  branch gt i64 %x, 0 then b1 else b2
b1:
  %count: i64 = checked add %count, 1
  jump b2
b2:
  return %count
}
;=== select
fn @f(%x.0: i64, %count.1: i64) -> i64 ssa {
b0:
  %2: u8 = compare gt i64 %x.0, 0
  %3: i64 = convert u8 %2
  %count.4: i64 = checked add %count.1, %3
  return %count.4
}

;--- division: what needs its test stays behind it
fn @f(%x: i64, %y: i64) -> i64 {
b0:
  branch gt i64 %y, 0 then b1 else b2
b1:
  %x: i64 = div %x, %y
  jump b2
b2:
  return %x
}
;=== select
fn @f(%x.0: i64, %y.1: i64) -> i64 ssa {
b0:
  branch gt i64 %y.1, 0 then b1 else b2
b1:
  %x.2: i64 = div %x.0, %y.1
  jump b3
b2:
  jump b3
b3:
  %x.3: i64 = phi b1: %x.2, b2: %x.0
  return %x.3
}

;--- range: two tests of a byte become one
fn @f(%x: u8) -> i64 {
b0:
  branch ge u8 %x, 48 then b1 else b3
b1:
  branch gt u8 %x, 57 then b3 else b2
b2:
  %y: i64 = convert u8 %x
  %z: i64 = div 1000, %y
  return %z
b3:
  return 0
}
;=== select
fn @f(%x.0: u8) -> i64 ssa {
b0:
  %1: u8 = sub %x.0, 48
  branch below u8 %1, 10 then b1 else b2
b1:
  %y.2: i64 = convert u8 %x.0
  %z.3: i64 = div 1000, %y.2
  return %z.3
b2:
  return 0
}

;--- either: two tests that decide a small arm become one, and then no branch
fn @f(%c: i64, %x: i64, %y: i64, %n: i64) -> i64 {
b0:
  branch eq i64 %c, %x then b2 else b1
b1:
  branch eq i64 %c, %y then b2 else b3
b2:
  %n: i64 = checked add %n, 1
  jump b3
b3:
  return %n
}
;=== fold,select,fold
fn @f(%c.0: i64, %x.1: i64, %y.2: i64, %n.3: i64) -> i64 ssa {
b0:
  %4: u8 = compare eq i64 %c.0, %x.1
  %5: u8 = compare eq i64 %c.0, %y.2
  %6: u8 = or %4, %5
  %7: u8 = compare ne u8 %6, 0
  %8: i64 = convert u8 %7
  %n.9: i64 = checked add %n.3, %8
  return %n.9
}

;--- shift: a count that is too large in the arm not taken is cut down
fn @f(%bit: u8, %place: i64) -> i64 {
b0:
  branch ne u8 %bit, 0 then b1 else b2
b1:
  %value: i64 = shl 1, %place
  jump b3
b2:
  %value: i64 = copy 0
  jump b3
b3:
  return %value
}
;=== fold,select
fn @f(%bit.0: u8, %place.1: i64) -> i64 ssa {
b0:
  %value.2: i64 = and %place.1, 63
  %value.3: i64 = shl 1, %value.2
  %4: i64 = select ne u8 %bit.0, 0 then %value.3 else 0
  return %4
}
