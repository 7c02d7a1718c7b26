;--- regions: a store spoils only what it may overlap
fn @f(%rows: ptr, %i: i64, %j: i64) -> i64 {
b0:
  %a: ptr = load element [%rows + 24 in_bounds]
  %b: ptr = load element [%rows + 32 in_bounds]
  %n: i64 = load length [%a + 8]
  %x: i64 = load element [%a + %i * 8 + 24 in_bounds]
  store i64 element [%b + %j * 8 + 24 in_bounds], %x
  %m: i64 = load length [%a + 8]
  %y: i64 = load element [%a + %i * 8 + 24 in_bounds]
  %r: i64 = add %m, %y
  return %r
}
;=== values
fn @f(%rows.0: ptr, %i.1: i64, %j.2: i64) -> i64 ssa {
b0:
  %a.3: ptr = load element [%rows.0 + 24 in_bounds]
  %b.4: ptr = load element [%rows.0 + 32 in_bounds]
  %n.5: i64 = load length [%a.3 + 8]
  %x.6: i64 = load element [%a.3 + %i.1 * 8 + 24 in_bounds]
  store i64 element [%b.4 + %j.2 * 8 + 24 in_bounds], %x.6
  %y.7: i64 = load element [%a.3 + %i.1 * 8 + 24 in_bounds]
  %r.8: i64 = add %n.5, %y.7
  return %r.8
}

;--- shrunk: an index is checked again once the length has changed
fn @f(%a: ptr, %i: i64) {
b0:
  %n: i64 = load length [%a + 8]
  check below i64 %i, %n else array-index-out-of-bounds
  check below i64 %i, %n else array-index-out-of-bounds
  store i64 length [%a + 8], 1
  %m: i64 = load length [%a + 8]
  check below i64 %i, %m else array-index-out-of-bounds
  return
}
;=== values
fn @f(%a.0: ptr, %i.1: i64) ssa {
b0:
  %n.2: i64 = load length [%a.0 + 8]
  check below i64 %i.1, %n.2 else array-index-out-of-bounds
  store i64 length [%a.0 + 8], 1
  check below i64 %i.1, 1 else array-index-out-of-bounds
  return
}

;--- unshared: a buffer stays unshared until it is retained
fn @f(%a: ptr) -> ptr {
b0:
  %b: ptr = unshare %a, @copy
  %c: ptr = unshare %b, @copy
  retain %c
  %d: ptr = unshare %c, @copy
  return %d
}
fn @copy(%b: ptr) -> ptr bundled {
b0:
  return %b
}
;=== values
fn @f(%a.0: ptr) -> ptr ssa {
b0:
  %b.1: ptr = unshare %a.0, @copy
  retain %b.1
  %d.2: ptr = unshare %b.1, @copy
  return %d.2
}

;--- allocated: a new buffer has the length that was asked for, and stays unshared through a loop
fn @f(%n: i64) -> i64 {
b0:
  %a: ptr = call @new(%n)
  %i: i64 = copy 0
  jump b1
b1:
  %a: ptr = unshare %a, @copy
  %i: i64 = add %i, 1
  branch lt i64 %i, 9 then b1 else b2
b2:
  %length: i64 = load length [%a + 8]
  return %length
}
fn @new(%length: i64) -> ptr bundled allocator {
b0:
  unreachable
}
fn @copy(%b: ptr) -> ptr bundled {
b0:
  return %b
}
;=== values,values
fn @f(%n.0: i64) -> i64 ssa {
b0:
  %a.1: ptr = call @new(%n.0)
  jump b1
b1:
  %i.2: i64 = phi b0: 0, b2: %i.3
  %i.3: i64 = add %i.2, 1
  branch lt i64 %i.3, 9 then b2 else b3
b2:
  jump b1
b3:
  return %n.0
}

;--- reads: a call that only reads is reused until a value changes
fn @f(%pair: ptr exclusive 16, %other: ptr) -> i64 {
b0:
  %a: i64 = call @first(%pair)
  release %other, @free
  %b: i64 = call @first(%pair)
  store i64 field 0 [%pair], 5
  %c: i64 = call @first(%pair)
  %d: i64 = add %a, %b
  %e: i64 = add %c, %d
  return %e
}
fn @first(%pair: ptr readonly 16) -> i64 {
b0:
  %x: i64 = load field 0 [%pair]
  return %x
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== values
fn @f(%pair.0: ptr exclusive 16, %other.1: ptr) -> i64 ssa {
b0:
  %a.2: i64 = call @first(%pair.0)
  release %other.1, @free
  store i64 field 0 [%pair.0], 5
  %c.3: i64 = call @first(%pair.0)
  %d.4: i64 = add %a.2, %a.2
  %e.5: i64 = add %c.3, %d.4
  return %e.5
}

;--- guards: a payload that is at hand stays behind its guard, and an element only if something may have been freed
fn @f(%e: ptr exclusive 16, %rows: ptr, %other: ptr, %a: ptr, %n: i64) {
b0:
  store ptr raw [%e + 8 guarded], %a
  %first: ptr = load element [%rows + 24 in_bounds]
  jump b1
b1:
  %payload: ptr = load field 0 [%e + 8 guarded]
  %row: ptr = load element [%rows + 24 in_bounds]
  check ne ptr %payload, %row else panic
  branch lt i64 0, %n then b1 else b2
b2:
  release %other, @free
  jump b3
b3:
  %again: ptr = load element [%rows + 24 in_bounds]
  check ne ptr %again, %other else panic
  branch lt i64 1, %n then b3 else b4
b4:
  return
}
fn @free(%a: ptr) {
b0:
  return
}
;=== values
fn @f(%e.0: ptr exclusive 16, %rows.1: ptr, %other.2: ptr, %a.3: ptr, %n.4: i64) ssa {
b0:
  store ptr raw [%e.0 + 8 guarded], %a.3
  %first.5: ptr = load element [%rows.1 + 24 in_bounds]
  jump b1
b1:
  %payload.6: ptr = guard %a.3
  check ne ptr %payload.6, %first.5 else panic
  branch gt i64 %n.4, 0 then b2 else b3
b2:
  jump b1
b3:
  release %other.2, @free
  jump b4
b4:
  %again.7: ptr = guard %first.5
  check ne ptr %again.7, %other.2 else panic
  branch gt i64 %n.4, 1 then b5 else b6
b5:
  jump b4
b6:
  return
}

;--- lookup: a call that reads only keys is reused past a store of another type, but not past one of a key
fn @f(%map: ptr exclusive 8, %n: i64) -> i64 {
b0:
  %rows: ptr = load field 0 [%map]
  %first: i64 = call @find(%map)
  store f64 field 1 [%rows + 32 in_bounds], 0
  %second: i64 = call @find(%map)
  store i64 field 0 [%rows + 24 in_bounds], %n
  %third: i64 = call @find(%map)
  %two: i64 = add %first, %second
  %three: i64 = add %two, %third
  return %three
}
fn @find(%map: ptr readonly 8) -> i64 {
b0:
  %rows: ptr = load field 0 [%map]
  %key: i64 = load field 0 [%rows + 24 in_bounds]
  return %key
}
;=== values
fn @f(%map.0: ptr exclusive 8, %n.1: i64) -> i64 ssa {
b0:
  %rows.2: ptr = load field 0 [%map.0]
  %first.3: i64 = call @find(%map.0)
  store f64 field 1 [%rows.2 + 32 in_bounds], 0.0f64
  store i64 field 0 [%rows.2 + 24 in_bounds], %n.1
  %third.4: i64 = call @find(%map.0)
  %two.5: i64 = add %first.3, %first.3
  %three.6: i64 = add %two.5, %third.4
  return %three.6
}

;--- seed: a number that is only hashed is no address, so the call changes nothing
fn @f(%text: ptr borrowed, %seed: u64) -> u64 {
b0:
  %first: u64 = call @hash(%text, %seed)
  %second: u64 = call @hash(%text, %seed)
  %both: u64 = add %first, %second
  return %both
}
fn @hash(%text: ptr borrowed, %seed: u64) -> u64 bundled {
b0:
  %word: u64 = load raw [%text + 24 guarded]
  %mixed: u64 = xor %word, %seed
  return %mixed
}
;=== values
fn @f(%text.0: ptr borrowed, %seed.1: u64) -> u64 ssa {
b0:
  %first.2: u64 = call @hash(%text.0, %seed.1)
  %both.3: u64 = add %first.2, %first.2
  return %both.3
}
