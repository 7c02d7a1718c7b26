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

;--- tag: the tag of an inlined Option comes in a word
fn @f(%n: i64) -> i64 {
b0:
  branch lt i64 %n, 0 then b1 else b2
b1:
  %word: u64 = copy 1
  jump b3
b2:
  %word: u64 = copy 0
  jump b3
b3:
  %tag: u8 = convert u64 %word
  branch eq u8 %tag, 0 then b4 else b5
b4:
  return %n
b5:
  return 7
}
;=== fold,thread
fn @f(%n.0: i64) -> i64 ssa {
b0:
  branch lt i64 %n.0, 0 then b1 else b2
b1:
  return 7
b2:
  return %n.0
}

;--- again: a test that has just been made is not made twice
fn @f(%n: i64, %at: ptr exclusive 8) -> i64 {
b0:
  branch eq i64 %n, 44 then b1 else b2
b1:
  store i64 value [%at], 1
  jump b2
b2:
  branch eq i64 %n, 44 then b3 else b4
b3:
  return 5
b4:
  return 7
}
;=== thread
fn @f(%n.0: i64, %at.1: ptr exclusive 8) -> i64 ssa {
b0:
  branch eq i64 %n.0, 44 then b1 else b2
b1:
  store i64 value [%at.1], 1
  return 5
b2:
  return 7
}
