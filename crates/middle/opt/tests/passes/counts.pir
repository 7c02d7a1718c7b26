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
