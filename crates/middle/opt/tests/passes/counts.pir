;--- pair: a row that is only read is not counted
fn @f(%rows: ptr) -> i64 {
b0:
  %row: ptr = load element [%rows + 24]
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
  %row.1: ptr = load element [%rows.0 + 24]
  %n.2: i64 = load length [%row.1 + 8]
  return %n.2
}

;--- owner: the count stays while the owner is let go
fn @f(%rows: ptr) -> i64 {
b0:
  %row: ptr = load element [%rows + 24]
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
  %row.1: ptr = load element [%rows.0 + 24]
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
  store i64 element [%c + 24], 9
  %first: i64 = load element [%a + 24]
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
  store i64 element [%c.2 + 24], 9
  %first.3: i64 = load element [%a.0 + 24]
  release %a.0, @free
  return %first.3
}
