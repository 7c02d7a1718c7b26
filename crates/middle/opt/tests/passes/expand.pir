;--- field: the buffer is stored back only if it was copied
fn @f(%p: ptr exclusive 8) {
b0:
  %a: ptr = load field 0 [%p]
  %b: ptr = unshare %a, @copy
  store ptr field 0 [%p], %b
  store u8 element [%b + 24 in_bounds], 1
  return
}
fn @copy(%b: ptr) -> ptr bundled {
b0:
  return %b
}
;=== expand leave
fn @f(%p.0: ptr exclusive 8) {
b0:
  %a.1: ptr = load field 0 [%p.0]
  %2: i64 = load raw [%a.1 guarded]
  branch eq i64 %2, 1 then b2 else b1
b1: cold
  %a.1: ptr = unshare %a.1, @copy
  store ptr field 0 [%p.0], %a.1
  jump b2
b2:
  store u8 element [%a.1 + 24 in_bounds], 1
  return
}
