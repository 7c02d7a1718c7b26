;--- checked: a lane that overflows refuses before anything is stored
fn @f(%a: ptr, %n: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %x: i64 = load element [%a + %i * 8 + 24 in_bounds]
  %y: i64 = checked add %x, %x
  store i64 element [%a + %i * 8 + 24 in_bounds], %y
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,vectorize,fold
fn @f(%a.0: ptr, %n.1: i64) ssa {
  extern cerune_vector_b07b00725ef9f948(i64, ptr, ptr) -> i64
    lanes of 8 for 5
    lanes v0 = load i64 element [a2 + 24 by 8]
    lanes v1 = add v0 v0
    lanes v2 = xor v1 v0
    lanes v3 = and v2 v2
    lanes refuse v3
    lanes store i64 element [a2 + 24 by 8] v1
b0:
  branch gt i64 %n.1, 0 then b1 else b4
b1:
  %2: ptr = address [%a.0 guarded]
  %3: ptr = guard %2
  branch ge i64 %n.1, 8 then b2 else b3
b2:
  %4: i64 = call_extern cerune_vector_b07b00725ef9f948(%n.1, 0, %3)
  jump b6
b3:
  jump b5
b4:
  jump b5
b5:
  jump b6
b6:
  %i.5: i64 = phi b2: %4, b5: 0, b7: %i.6
  branch lt i64 %i.5, %n.1 then b7 else b8
b7:
  %x.7: i64 = load element [%a.0 + %i.5 * 8 + 24 in_bounds]
  %y.8: i64 = checked add %x.7, %x.7
  store i64 element [%a.0 + %i.5 * 8 + 24 in_bounds], %y.8
  %i.6: i64 = add %i.5, 1
  jump b6
b8:
  return
}

;--- total: a wrapping sum is taken in afterwards
fn @f(%a: ptr, %n: i64) -> i64 {
b0:
  %i: i64 = copy 0
  %sum: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %x: i64 = load element [%a + %i * 8 + 24 in_bounds]
  %sum: i64 = add %sum, %x
  %i: i64 = add %i, 1
  jump b1
b3:
  return %sum
}
;=== fold,vectorize,fold
fn @f(%a.0: ptr, %n.1: i64) -> i64 ssa {
  slot $0 8
  extern cerune_vector_ea5157f19d258221(i64, ptr, ptr) -> i64
    lanes of 8 for 4
    lanes total add
    lanes v0 = load i64 element [a2 + 24 by 8]
    lanes gather t0 v0
b0:
  branch gt i64 %n.1, 0 then b1 else b4
b1:
  %2: ptr = address [%a.0 guarded]
  %3: ptr = guard %2
  branch ge i64 %n.1, 8 then b2 else b3
b2:
  %4: i64 = call_extern cerune_vector_ea5157f19d258221(%n.1, $0, %3)
  %5: i64 = load raw [$0 guarded]
  jump b6
b3:
  jump b5
b4:
  jump b5
b5:
  jump b6
b6:
  %i.6: i64 = phi b2: %4, b5: 0, b7: %i.7
  %sum.8: i64 = phi b2: %5, b5: 0, b7: %sum.9
  branch lt i64 %i.6, %n.1 then b7 else b8
b7:
  %x.10: i64 = load element [%a.0 + %i.6 * 8 + 24 in_bounds]
  %sum.9: i64 = add %sum.8, %x.10
  %i.7: i64 = add %i.6, 1
  jump b6
b8:
  return %sum.8
}

;--- carried: not if an iteration reads what the last one wrote
fn @f(%a: ptr, %n: i64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %x: i64 = load element [%a + %i * 8 + 24 in_bounds]
  store i64 element [%a + %i * 8 + 32 in_bounds], %x
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,vectorize,fold
fn @f(%a.0: ptr, %n.1: i64) ssa {
b0:
  jump b1
b1:
  %i.2: i64 = phi b0: 0, b2: %i.3
  branch lt i64 %i.2, %n.1 then b2 else b3
b2:
  %x.4: i64 = load element [%a.0 + %i.2 * 8 + 24 in_bounds]
  store i64 element [%a.0 + %i.2 * 8 + 32 in_bounds], %x.4
  %i.3: i64 = add %i.2, 1
  jump b1
b3:
  return
}

;--- float-sum: not if the order of floats would change
fn @f(%a: ptr, %n: i64, %sum: f64) {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b3
b2:
  %x: f64 = load element [%a + %i * 8 + 24 in_bounds]
  %sum: f64 = add %sum, %x
  store f64 element [%a + %i * 8 + 24 in_bounds], %sum
  %i: i64 = add %i, 1
  jump b1
b3:
  return
}
;=== fold,vectorize,fold
fn @f(%a.0: ptr, %n.1: i64, %sum.2: f64) ssa {
b0:
  jump b1
b1:
  %sum.3: f64 = phi b0: %sum.2, b2: %sum.4
  %i.5: i64 = phi b0: 0, b2: %i.6
  branch lt i64 %i.5, %n.1 then b2 else b3
b2:
  %x.7: f64 = load element [%a.0 + %i.5 * 8 + 24 in_bounds]
  %sum.4: f64 = add %sum.3, %x.7
  store f64 element [%a.0 + %i.5 * 8 + 24 in_bounds], %sum.4
  %i.6: i64 = add %i.5, 1
  jump b1
b3:
  return
}

;--- skip: not if it goes on only at a few bytes
fn @f(%a: ptr, %n: i64) -> i64 {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b5
b2:
  %byte: u8 = load element [%a + %i * 1 + 24 in_bounds]
  branch eq u8 %byte, 32 then b4 else b3
b3:
  branch ne u8 %byte, 10 then b5 else b4
b4:
  %i: i64 = add %i, 1
  jump b1
b5:
  return %i
}
;=== fold,vectorize,fold
fn @f(%a.0: ptr, %n.1: i64) -> i64 ssa {
b0:
  jump b1
b1:
  %i.2: i64 = phi b0: 0, b6: %i.3
  branch lt i64 %i.2, %n.1 then b2 else b8
b2:
  %byte.4: u8 = load element [%a.0 + %i.2 * 1 + 24 in_bounds]
  branch eq u8 %byte.4, 32 then b3 else b4
b3:
  jump b6
b4:
  branch ne u8 %byte.4, 10 then b7 else b5
b5:
  jump b6
b6:
  %i.3: i64 = add %i.2, 1
  jump b1
b7:
  jump b9
b8:
  jump b9
b9:
  return %i.2
}

;--- search: but if it leaves only at some bytes, less a few
fn @f(%a: ptr, %n: i64) -> i64 {
b0:
  %i: i64 = copy 0
  jump b1
b1:
  branch lt i64 %i, %n then b2 else b5
b2:
  %byte: u8 = load element [%a + %i * 1 + 24 in_bounds]
  branch ge u8 %byte, 32 then b4 else b3
b3:
  branch ne u8 %byte, 10 then b5 else b4
b4:
  %i: i64 = add %i, 1
  jump b1
b5:
  return %i
}
;=== fold,vectorize,fold
fn @f(%a.0: ptr, %n.1: i64) -> i64 ssa {
  extern cerune_vector_58bcd400940bd85b(i64, ptr, ptr) -> i64
    lanes of 1 for 5
    lanes v0 = load u8 element [a2 + 24 by 1]
    lanes v1 = constant -128
    lanes v2 = constant -96
    lanes v3 = xor v0 v1
    lanes v4 = greater v2 v3
    lanes v5 = constant 10
    lanes v6 = equal v0 v5
    lanes v7 = and_not v6 v4
    lanes refuse v7
b0:
  jump b1
b1:
  %i.2: i64 = phi b0: 0, b14: %3, b20: %i.4
  %5: i64 = phi b0: 16, b14: %6, b20: %7
  jump b2
b2:
  %i.8: i64 = phi b1: %i.2, b8: %i.4
  %9: i64 = phi b1: %5, b8: %10
  branch lt i64 %i.8, %n.1 then b3 else b22
b3:
  %byte.11: u8 = load element [%a.0 + %i.8 * 1 + 24 in_bounds]
  branch ge u8 %byte.11, 32 then b4 else b5
b4:
  jump b7
b5:
  branch ne u8 %byte.11, 10 then b21 else b6
b6:
  jump b7
b7:
  %i.4: i64 = add %i.8, 1
  %10: i64 = add %9, -1
  branch ne i64 %10, 0 then b8 else b9
b8:
  jump b2
b9:
  branch lt i64 %i.4, %n.1 then b10 else b19
b10:
  %12: i64 = sub %n.1, %i.4
  %13: ptr = address [%a.0 + %i.4 * 1 guarded]
  %14: ptr = guard %13
  %15: i64 = load length [%a.0 + 8]
  branch ge i64 %i.4, 0 then b11 else b18
b11:
  branch ge i64 %15, 0 then b12 else b17
b12:
  branch lt i64 %i.4, %15 then b13 else b16
b13:
  %16: i64 = sub %15, %i.4
  %17: i64 = select below i64 %16, %12 then %16 else %12
  branch ge i64 %17, 16 then b14 else b15
b14:
  %18: i64 = call_extern cerune_vector_58bcd400940bd85b(%17, 0, %14)
  %3: i64 = add %i.4, %18
  %19: i64 = add %5, %5
  %6: i64 = select lt i64 %18, 32 then %19 else 16
  jump b1
b15:
  jump b20
b16:
  jump b20
b17:
  jump b20
b18:
  jump b20
b19:
  jump b20
b20:
  %7: i64 = add %5, %5
  jump b1
b21:
  jump b23
b22:
  jump b23
b23:
  return %i.8
}
