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
