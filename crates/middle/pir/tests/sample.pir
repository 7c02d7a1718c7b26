; Cerune PIR v1
platform linux
entry @main
stop @"rt:stop::stop"
data &state 2048 ""
data &data1 40 "a\x00\"\n", 24: &data1, 32: &state

fn @main(%count.0: i64, %1: ptr borrowed, %2: ptr exclusive 16) -> f64 ssa export run {
  nodes #10 5
  inlined 0 #30 3 bundled ; hir=#12
  stack_check ; hir=#10
  slot $pair.0 16
  extern cos(f64) -> f64
b0: ; synthetic=frame
  %3: i64 = load length [%1 + 8] ; hir=#11
  jump b1 ; hir=#11
b1: ; hir=#11
  %i.4: i64 = phi b0: 0, b2: %i.5 ; synthetic=merge
  branch lt i64 %i.4, %count.0 then b2 else b3 ; hir=#11
b2: ; hir=#11
  check below i64 %i.4, %3 else array-index-out-of-bounds ; hir=#31 in=0
  store f32 field 1 [$pair.0 + %i.4 * 4 + -4 in_bounds], -1.5f32 ; hir=#13
  %i.5: i64 = checked add %i.4, 4611686018427387904 ; hir=#13
  switch i64 %i.5 [b1, b1] else b3 ; hir=#13
b3: ; hir=#14
  %6: ptr = unshare &data1, @copy ; hir=#14
  move_bytes %2, $pair.0, 16 ; hir=#14
  call @"rt:stop::stop"(3) blames ; hir=#14
  %7: f64 = call_extern cos(0) ; hir=#14
  %8: f64 = select ge f64 %7, inff64 then 1e300f64 else -0.0f64 ; hir=#14
  return %8 ; hir=#14
}

fn @copy(%0: ptr) -> ptr bundled {
  nodes #0 0
b0: ; synthetic=glue
  return %0 ; synthetic=glue
}

fn @"rt:stop::stop"(%code.0: u8) bundled {
  nodes #20 1
b0: ; hir=#20
  unreachable ; hir=#20
}
