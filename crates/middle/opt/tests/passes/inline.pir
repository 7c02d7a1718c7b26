;--- blame: inlined code keeps its origins, and library code is blamed on the call
fn @f(%x: i64) -> i64 {
b0:
  %y: i64 = call @double(%x) blames
  return %y
}
fn @double(%n: i64) -> i64 bundled {
b0:
  %r: i64 = checked add %n, %n
  return %r
}
;=== inline
fn @f(%x.0: i64) -> i64 ssa {
  nodes #0 3
  inlined 0 #3 3 bundled ; hir=#1
b0:                                                            ; hir=#0
  %r.1: i64 = checked add %x.0, %x.0                           ; hir=#4 in=0
  return %r.1                                                  ; hir=#2
}

;--- site: what reads the blamed site stays a call
data &state 2048 ""
fn @f() -> u32 {
b0:
  %y: u32 = call @site() blames
  return %y
}
fn @site() -> u32 bundled {
b0:
  %r: u32 = load raw [&state]
  return %r
}
;=== inline
fn @f() -> u32 ssa {
b0:
  %y.0: u32 = call @site() blames
  return %y.0
}
