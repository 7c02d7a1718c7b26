;--- copies: a copy of a slot becomes copies of its fields
fn @f(%x: i64, %y: f64, %out: ptr exclusive 16) {
  slot $p 16
  slot $q 16
b0:
  store i64 field 0 [$p], %x
  store f64 field 1 [$p + 8], %y
  move_bytes $q, $p, 16
  move_bytes %out, $q, 16
  return
}
;=== split,fold
fn @f(%x.0: i64, %y.1: f64, %out.2: ptr exclusive 16) ssa {
b0:
  store i64 bytes [%out.2], %x.0
  store f64 bytes [%out.2 + 8], %y.1
  return
}

;--- variants: fields of different types share one piece
fn @f(%e: ptr readonly 16) -> f64 {
  slot $e 16
b0:
  move_bytes $e, %e, 16
  %tag: u8 = load tag [$e]
  branch eq u8 %tag, 0 then b1 else b2
b1:
  %a: f64 = load field 0 [$e + 8]
  return %a
b2:
  %b: i32 = load field 1 [$e + 12]
  %c: f64 = convert i32 %b
  return %c
}
;=== split,fold
fn @f(%e.0: ptr readonly 16) -> f64 ssa {
b0:
  %e_0.1: u8 = load bytes [%e.0]
  %e_8.2: u64 = load bytes [%e.0 + 8]
  branch eq u8 %e_0.1, 0 then b1 else b2
b1:
  %a.3: f64 = bitcast u64 %e_8.2
  return %a.3
b2:
  %4: u64 = shr %e_8.2, 32
  %5: u32 = convert u64 %4
  %b.6: i32 = convert u64 %4
  %c.7: f64 = convert i32 %b.6
  return %c.7
}

;--- inout: a piece goes through memory around a call
fn @f(%x: i64) -> i64 {
  slot $s 8
b0:
  store i64 value [$s], %x
  call @keep($s)
  %a: i64 = load value [$s]
  %b: i64 = load value [$s]
  %c: i64 = add %a, %b
  return %c
}
fn @keep(%b: ptr exclusive 8) {
b0:
  return
}
;=== split,fold
fn @f(%x.0: i64) -> i64 ssa {
  slot $s.0 8
b0:
  store i64 bytes [$s.0], %x.0
  call @keep($s.0)
  %s.1: i64 = load bytes [$s.0]
  %c.2: i64 = add %s.1, %s.1
  return %c.2
}

;--- guards: a pointer that comes out of a payload is yielded by a guard
fn @f(%a: ptr) -> i64 {
  slot $e 16
b0:
  store ptr field 0 [$e + 8 guarded], %a
  %payload: ptr = load field 0 [$e + 8 guarded]
  %length: i64 = load length [%payload + 8]
  return %length
}
;=== split
fn @f(%a.0: ptr) -> i64 ssa {
b0:
  %e.1: ptr = copy 0
  %e.2: ptr = copy %a.0
  %payload.3: ptr = guard %e.2
  %length.4: i64 = load length [%payload.3 + 8]
  return %length.4
}

;--- result: room for a result is only read back, and goes on in variables
fn @f(%out: ptr exclusive 16) {
  slot $0 16
b0:
  store i64 field 0 [$0], 1
  store i64 field 1 [$0 + 8], 2
  call @make($0)
  move_bytes %out, $0, 16
  return
}
fn @make(%room: ptr exclusive 16) fills_room {
b0:
  store i64 field 0 [%room], 3
  store i64 field 1 [%room + 8], 4
  return
}
;=== split,fold,dead
fn @f(%out.0: ptr exclusive 16) ssa {
  slot $0 16
b0:
  call @make($0)
  %1: i64 = load bytes [$0]
  %2: i64 = load bytes [$0 + 8]
  store i64 bytes [%out.0], %1
  store i64 bytes [%out.0 + 8], %2
  return
}
