;--- fill: bounds and sharing are tested once
fn @f(%a: ptr, %n: i64) -> ptr {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %length: i64 = load length [%a + 8]
  check below i64 %i, %length else array-index-out-of-bounds
  %a: ptr = unshare %a, @copy
  store i64 element [%a + %i * 8 + 24 in_bounds], %i
  %i: i64 = add %i, 1
  jump b1
b3:
  return %a
}
fn @copy(%b: ptr) -> ptr bundled {
b0:
  return %b
}
;=== fold,version,values,dead leave
fn @f(%a.0: ptr, %n.1: i64) -> ptr {
b0:
  %length.2: i64 = load length [%a.0 + 8]
  branch gt i64 %n.1, 0 then b1 else b6
b1:
  %3: i64 = add %n.1, -1
  branch below i64 %3, %length.2 then b2 else b6
b2:
  %4: i64 = load raw [%a.0 guarded]
  branch eq i64 %4, 1 then b3 else b6
b3:
  %i.5: i64 = copy 0
  jump b4
b4:
  branch lt i64 %i.5, %n.1 then b5 else b9
b5:
  store i64 element [%a.0 + %i.5 * 8 + 24 in_bounds], %i.5
  %i.5: i64 = add %i.5, 1
  jump b4
b6: cold
  %i.6: i64 = copy 0
  jump b7
b7: cold
  branch lt i64 %i.6, %n.1 then b8 else b9
b8: cold
  %length.7: i64 = load length [%a.0 + 8]
  check below i64 %i.6, %length.7 else array-index-out-of-bounds
  %a.0: ptr = unshare %a.0, @copy
  store i64 element [%a.0 + %i.6 * 8 + 24 in_bounds], %i.6
  %i.6: i64 = add %i.6, 1
  jump b7
b9:
  return %a.0
}

;--- retained: a buffer that the loop shares out is tested on each pass
fn @f(%a: ptr, %n: i64) -> ptr {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  retain %a
  %a: ptr = unshare %a, @copy
  %i: i64 = add %i, 1
  jump b1
b3:
  return %a
}
fn @copy(%b: ptr) -> ptr bundled {
b0:
  return %b
}
;=== fold,version leave
fn @f(%a.0: ptr, %n.1: i64) -> ptr {
b0:
  %i.2: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i.2, %n.1 then b2 else b3
b2:
  retain %a.0
  %a.0: ptr = unshare %a.0, @copy
  %i.2: i64 = add %i.2, 1
  jump b1
b3:
  return %a.0
}

;--- copy: the tests are tried again once the first pass has unshared the buffer
fn @f(%a: ptr, %n: i64) -> ptr {
b0:
  retain %a
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %a: ptr = unshare %a, @copy
  store i64 element [%a + %i * 8 + 24 in_bounds], %i
  %i: i64 = add %i, 1
  jump b1
b3:
  return %a
}
fn @copy(%b: ptr) -> ptr bundled {
b0:
  return %b
}
;=== fold,version,fold leave
fn @f(%a.0: ptr, %n.1: i64) -> ptr {
b0:
  retain %a.0
  %2: i64 = load raw [%a.0 guarded]
  branch eq i64 %2, 1 then b1 else b2
b1:
  %i.3: i64 = copy 0
  jump b8
b2: cold
  %i.3: i64 = copy 0
  %4: u8 = copy 1
  jump b3
b3: cold
  branch lt i64 %i.3, %n.1 then b4 else b10
b4: cold
  %a.0: ptr = unshare %a.0, @copy
  store i64 element [%a.0 + %i.3 * 8 + 24 in_bounds], %i.3
  %i.3: i64 = add %i.3, 1
  branch ne u8 %4, 0 then b5 else b7
b5: cold
  %5: i64 = load raw [%a.0 guarded]
  branch eq i64 %5, 1 then b8 else b6
b6: cold
  %4: u8 = copy 0
  jump b3
b7: cold
  %4: u8 = copy 0
  jump b3
b8:
  branch lt i64 %i.3, %n.1 then b9 else b10
b9:
  store i64 element [%a.0 + %i.3 * 8 + 24 in_bounds], %i.3
  %i.3: i64 = add %i.3, 1
  jump b8
b10:
  return %a.0
}
