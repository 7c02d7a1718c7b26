;--- pair: a row that is only read is not counted
fn @f(%rows: ptr) -> i64 {
b0:
  %row: ptr = load element [%rows + 24 in_bounds]
  retain %row
  %n: i64 = load length [%row + 8]
  release %row, @free
  return %n
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== counts
fn @f(%rows.0: ptr) -> i64 ssa {
b0:
  %row.1: ptr = load element [%rows.0 + 24 in_bounds]
  %n.2: i64 = load length [%row.1 + 8]
  return %n.2
}

;--- owner: the count stays while the owner is let go
fn @f(%rows: ptr) -> i64 {
b0:
  %row: ptr = load element [%rows + 24 in_bounds]
  retain %row
  release %rows, @free
  %n: i64 = load length [%row + 8]
  release %row, @free
  return %n
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== counts
fn @f(%rows.0: ptr) -> i64 ssa {
b0:
  %row.1: ptr = load element [%rows.0 + 24 in_bounds]
  retain %row.1
  release %rows.0, @free
  %n.2: i64 = load length [%row.1 + 8]
  release %row.1, @free
  return %n.2
}

;--- handed-back: the count stays across a write to what may be the same buffer under another name
fn @f(%a: ptr) -> i64 {
b0:
  retain %a
  %b: ptr = call @same(%a)
  %c: ptr = unshare %b, @same
  store i64 element [%c + 24 in_bounds], 9
  %first: i64 = load element [%a + 24 in_bounds]
  release %a, @free
  return %first
}
fn @same(%b: ptr) -> ptr {
b0:
  return %b
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== counts
fn @f(%a.0: ptr) -> i64 ssa {
b0:
  retain %a.0
  %b.1: ptr = call @same(%a.0)
  %c.2: ptr = unshare %b.1, @same
  store i64 element [%c.2 + 24 in_bounds], 9
  %first.3: i64 = load element [%a.0 + 24 in_bounds]
  release %a.0, @free
  return %first.3
}

;--- other-holder: a borrowed buffer keeps its retain if that holder is given up, and the release is another's
fn @f(%a: ptr borrowed, %b: ptr borrowed) {
b0:
  retain %a
  %copy: ptr = unshare %a, @copy
  retain %b
  release %a, @free
  return
}
fn @copy(%a: ptr) -> ptr {
b0:
  return %a
}
fn @free(%a: ptr) {
b0:
  return
}
;=== counts
fn @f(%a.0: ptr borrowed, %b.1: ptr borrowed) ssa {
b0:
  retain %a.0
  %copy.2: ptr = unshare %a.0, @copy
  retain %b.1
  release %a.0, @free
  return
}

;--- fields: the first field of a struct does not stand in the way of its second
fn @f(%pair: ptr exclusive 16) -> i64 {
b0:
  %a: ptr = load field 0 [%pair]
  %b: ptr = load field 1 [%pair + 8]
  retain %a
  retain %b
  %n: i64 = load length [%b + 8]
  release %a, @free
  release %b, @free
  return %n
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== counts
fn @f(%pair.0: ptr exclusive 16) -> i64 ssa {
b0:
  %a.1: ptr = load field 0 [%pair.0]
  %b.2: ptr = load field 1 [%pair.0 + 8]
  %n.3: i64 = load length [%b.2 + 8]
  return %n.3
}

;--- delayed: only the path that keeps a key counts it
fn @f(%keys: ptr, %n: i64, %kept: ptr exclusive 8) {
b0:
  %key: ptr = load element [%keys + 24 in_bounds]
  retain %key
  branch lt i64 %n, 0 then b1 else b2
b1:
  store ptr value [%kept], %key
  return
b2:
  release %key, @free
  return
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== counts
fn @f(%keys.0: ptr, %n.1: i64, %kept.2: ptr exclusive 8) ssa {
b0:
  %key.3: ptr = load element [%keys.0 + 24 in_bounds]
  branch lt i64 %n.1, 0 then b1 else b2
b1:
  retain %key.3
  store ptr value [%kept.2], %key.3
  return
b2:
  return
}

;--- not-delayed: the count is there before the owner is let go
fn @f(%keys: ptr, %n: i64, %kept: ptr exclusive 8) {
b0:
  %key: ptr = load element [%keys + 24 in_bounds]
  retain %key
  release %keys, @free
  branch lt i64 %n, 0 then b1 else b2
b1:
  store ptr value [%kept], %key
  return
b2:
  release %key, @free
  return
}
fn @free(%b: ptr) bundled {
b0:
  return
}
;=== counts
fn @f(%keys.0: ptr, %n.1: i64, %kept.2: ptr exclusive 8) ssa {
b0:
  %key.3: ptr = load element [%keys.0 + 24 in_bounds]
  retain %key.3
  release %keys.0, @free
  branch lt i64 %n.1, 0 then b1 else b2
b1:
  store ptr value [%kept.2], %key.3
  return
b2:
  release %key.3, @free
  return
}
