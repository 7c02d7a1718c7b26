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

;--- callback: the site is restored only where the user's code may still change it
data &state 2048 ""
fn @each(%x: i64) -> i64 bundled {
b0:
  %first: u32 = load raw [&state]
  %y: i64 = call @double(%x)
  store u32 raw [&state], %first
  %second: u32 = load raw [&state]
  %z: i64 = call @forever(%y)
  store u32 raw [&state], %second
  return %z
}
fn @double(%x: i64) -> i64 {
b0:
  %y: i64 = checked add %x, %x
  return %y
}
fn @forever(%x: i64) -> i64 {
b0:
  jump b1
b1:
  jump b1
}
;=== inline
fn @each(%x.0: i64) -> i64 bundled ssa {
b0:
  %3: u32 = load raw [&state]
  %y.1: i64 = checked add %x.0, %x.0
  %z.2: i64 = call @forever(%y.1)
  store u32 raw [&state], %3
  return %z.2
}
