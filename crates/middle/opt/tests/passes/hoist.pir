;--- zero-passes: a length leaves the loop, but not what could stop
fn @f(%a: ptr borrowed, %n: i64, %k: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %length: i64 = load length [%a + 8]
  check below i64 %k, %length else array-index-out-of-bounds
  %q: i64 = div %n, %k
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,hoist
fn @f(%a.0: ptr borrowed, %n.1: i64, %k.2: i64) ssa {
b0:
  %length.3: i64 = load length [%a.0 + 8]
  jump b1
b1:
  %i.4: i64 = phi b0: 0, b2: %i.5
  branch lt i64 %i.4, %n.1 then b2 else b3
b2:
  check below i64 %k.2, %length.3 else array-index-out-of-bounds
  %q.6: i64 = div %n.1, %k.2
  %i.5: i64 = add %i.4, 1
  jump b1
b3:
  return
}

;--- variant: a buffer is not read before the tag says that there is one
fn @f(%e: ptr readonly 16, %n: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %tag: u8 = load tag [%e]
  check eq u8 %tag, 0 else panic
  %a: ptr = load field 0 [%e + 8 guarded]
  %length: i64 = load length [%a + 8]
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,hoist
fn @f(%e.0: ptr readonly 16, %n.1: i64) ssa {
b0:
  %tag.2: u8 = load tag [%e.0]
  jump b1
b1:
  %i.3: i64 = phi b0: 0, b2: %i.4
  branch lt i64 %i.3, %n.1 then b2 else b3
b2:
  check eq u8 %tag.2, 0 else panic
  %a.5: ptr = load field 0 [%e.0 + 8 guarded]
  %length.6: i64 = load length [%a.5 + 8]
  %i.4: i64 = add %i.3, 1
  jump b1
b3:
  return
}
