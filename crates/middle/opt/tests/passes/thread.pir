;--- and: the false side of `&&` skips the second test
fn @f(%x: i64) -> i64 {
b0:
  %both: u8 = copy 0
  branch gt i64 %x, 0 then b1 else b2
b1:
  %both: u8 = compare lt i64 %x, 9
  jump b2
b2:
  branch ne u8 %both, 0 then b3 else b4
b3:
  return 1
b4:
  return 2
}
;=== fold,thread
fn @f(%x.0: i64) -> i64 ssa {
b0:
  branch gt i64 %x.0, 0 then b1 else b4
b1:
  %both.1: u8 = compare lt i64 %x.0, 9
  branch lt i64 %x.0, 9 then b2 else b3
b2:
  return 1
b3:
  jump b5
b4:
  jump b5
b5:
  return 2
}
