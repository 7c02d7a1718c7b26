;--- a shared buffer is read, and freed once
b0:
  %a: ptr = call @new()
  retain %a
  %x: i64 = load element [%a + 32]
  check eq i64 %x, %x else panic
  release %a, @free
  release %a, @free
  return
}
;=== fine

;--- past the length
b0:
  %a: ptr = call @new()
  %x: i64 = load element [%a + 40]
  return
}
;=== a read of element 2 of a buffer whose length is 2

;--- bundled code may pass the length
b0:
  %a: ptr = call @new()
  call @put(%a)
  release %a, @free
  return
}
fn @put(%a: ptr) bundled {
b0:
  store i64 element [%a + 40], 3
  return
}
;=== fine

;--- past the capacity
b0:
  %a: ptr = call @new()
  %x: i64 = load raw [%a + 49]
  return
}
;=== a read of 8 bytes at offset 49 of a buffer

;--- before the first element
b0:
  %a: ptr = call @new()
  %x: i64 = load element [%a + 16]
  return
}
;=== a read of a value in the header

;--- past a slot
b0:
  store i64 element [$s + 16], 1
  return
}
;=== a write of 8 bytes at offset 16 of a slot

;--- an index that reaches another block
b0:
  %a: ptr = call @new()
  %i: i64 = copy 4294967296
  %x: i64 = load raw [$s + %i * 1 guarded]
  return
}
;=== a read of 8 bytes at offset 4294967296 of a slot

;--- after a free, though the memory is used again
b0:
  %a: ptr = call @new()
  release %a, @free
  %b: ptr = call @new()
  %x: i64 = load length [%a + 8]
  return
}
;=== memory is used after it was freed

;--- a release of null
b0:
  %a: ptr = convert u64 0
  release %a, @free
  return
}
;=== the number 0x0 is used as an address

;--- after growing
b0:
  %a: ptr = call @new()
  %b: ptr = call @"rt:heap::grow_buffer"(%a, 8, 8)
  retain %a
  return
}
;=== memory is used after it was freed

;--- after a return
b0:
  %p: ptr = call @f()
  store i64 raw [%p], 1
  return
}
fn @f() -> ptr {
  slot $t 8
b0:
  return $t
}
;=== a slot is used after its function returned

;--- a number is followed
b0:
  store i64 raw [$s], 64
  %p: ptr = load raw [$s]
  %x: i64 = load length [%p + 8]
  return
}
;=== the number 0x48 is used as an address

;--- an address keeps its provenance as a number, and in halves
b0:
  %a: ptr = call @new()
  %n: u64 = convert ptr %a
  %m: u64 = add %n, 24
  store u64 raw [$s], %m
  %low: u32 = load raw [$s]
  %high: u32 = load raw [$s + 4]
  store u32 raw [$s + 8], %low
  store u32 raw [$s + 12], %high
  %p: ptr = load raw [$s + 8]
  %x: i64 = load element [%p]
  check eq i64 %x, %x else panic
  release %a, @free
  return
}
;=== fine

;--- an address that is partly overwritten
b0:
  %a: ptr = call @new()
  store ptr raw [$s], %a
  store u8 raw [$s], 0
  %p: ptr = load raw [$s]
  retain %p
  return
}
;=== the number 0x

;--- undefined bytes are copied and masked
b0:
  store u8 raw [$s], 7
  %w: i64 = load raw [$s]
  store i64 raw [$s + 8], %w
  %v: i64 = load raw [$s + 8]
  %x: i64 = and %v, 255
  check eq i64 %x, %x else panic
  return
}
;=== fine

;--- undefined bytes are tested
b0:
  store u8 raw [$s], 7
  %w: i64 = load raw [$s]
  %x: i64 = shr %w, 1
  check eq i64 %x, %x else panic
  return
}
;=== what a check tests is undefined

;--- undefined bytes decide a branch
b0:
  %x: i64 = load raw [$s]
  branch eq i64 %x, 0 then b1 else b1
b1:
  return
}
;=== what a branch tests is undefined

;--- undefined bytes are shown
  extern cerune_os_write(i64, u64, i64) -> i64
b0:
  %p: u64 = convert ptr $s
  %n: i64 = call_extern cerune_os_write(1, %p, 1)
  return
}
;=== a byte that is given to the system is undefined

;--- a load whose region cannot see the store
b0:
  store u64 element [$s], 1
  %x: i64 = load element [$s]
  check eq i64 %x, %x else panic
  return
}
;=== what a check tests is undefined

;--- a load of another field
b0:
  store i64 tag [$s], 1
  %x: i64 = load element [$s]
  check eq i64 %x, %x else panic
  return
}
;=== what a check tests is undefined

;--- a value that is not aligned
b0:
  store i64 element [$s + 4], 1
  return
}
;=== a write of i64 at offset 4, which is not aligned

;--- a length that is none
b0:
  %x: i64 = load length [$s + 8]
  return
}
;=== offset 8 of a slot is taken for a length

;--- a write to a shared buffer
b0:
  %a: ptr = call @new()
  retain %a
  store i64 element [%a + 24], 0
  return
}
;=== a write to a buffer that 2 values hold

;--- a copy to a shared buffer
b0:
  %a: ptr = call @new()
  retain %a
  %p: ptr = address [%a + 24]
  move_bytes %p, $s, 8
  return
}
;=== a write to a buffer that 2 values hold

;--- a write to a constant
b0:
  store u8 element [&data1 + 24], 0
  return
}
;=== a write to a constant

;--- a write through a borrowed parameter
b0:
  %a: ptr = call @new()
  call @f(%a)
  return
}
fn @f(%a: ptr borrowed) {
b0:
  store i64 element [%a + 24], 0
  return
}
;=== a write through a borrowed parameter

;--- a write to what a borrowed parameter holds
b0:
  %a: ptr = call @new()
  store ptr element [$s], %a
  call @f($s)
  return
}
fn @f(%p: ptr readonly 8) {
b0:
  %a: ptr = load element [%p]
  store i64 element [%a + 24], 0
  return
}
;=== a write through a borrowed parameter

;--- a borrowed buffer changes under another name
b0:
  %a: ptr = call @new()
  call @f(%a, %a)
  return
}
fn @f(%a: ptr borrowed, %b: ptr) {
b0:
  store i64 element [%b + 24], 0
  return
}
;=== a write to a value that a call under way has borrowed

;--- a borrowed buffer is freed
b0:
  %a: ptr = call @new()
  call @f(%a)
  return
}
fn @f(%a: ptr borrowed) {
b0:
  release %a, @free
  return
}
;=== a buffer is freed or moved while a call under way has borrowed it

;--- a loan ends with its call
b0:
  %a: ptr = call @new()
  %b: ptr = call @f(%a)
  store i64 element [%b + 24], 0
  release %a, @free
  return
}
fn @f(%a: ptr borrowed) -> ptr {
b0:
  return %a
}
;=== fine

;--- past a parameter, within its slot
b0:
  call @f($s)
  return
}
fn @f(%p: ptr exclusive 8) {
b0:
  %x: i64 = load element [%p + 8]
  return
}
;=== a read at offset 8 of a parameter that has 8 bytes

;--- an exclusive parameter has another name
b0:
  call @f($s, $s)
  return
}
fn @f(%p: ptr exclusive 8, %q: ptr readonly 16) {
b0:
  return
}
;=== a read of bytes that only an exclusive parameter may reach

;--- a release too many
b0:
  %a: ptr = call @new()
  release %a, @free
  release %a, @free
  return
}
;=== memory is used after it was freed

;--- a count that jumps
b0:
  %a: ptr = call @new()
  store i64 raw [%a], 3
  return
}
;=== the count of a buffer goes from 1 to 3

;--- a length past the capacity
b0:
  %a: ptr = call @new()
  store i64 length [%a + 8], 5
  return
}
;=== a buffer with room for 4 elements gets the length 5

;--- a shared buffer is freed
b0:
  %a: ptr = call @new()
  retain %a
  call @free(%a)
  return
}
;=== a buffer that 2 values hold is freed

;--- a buffer is freed as another size
b0:
  %a: ptr = call @new()
  call @"rt:heap::free_buffer"(%a, 4)
  return
}
;=== a buffer of 32 bytes is freed or grown as 4 times 4

;--- a leak
b0:
  %a: ptr = call @new()
  retain %a
  release %a, @free
  return
}
;=== a leak of a buffer with length 2 and count 1

;--- a divisor of 0
b0:
  %x: i64 = rem 1, 0
  return
}
;=== a division of 1 by 0

;--- a quotient that does not fit
b0:
  %x: i8 = div -128, -1
  return
}
;=== a division of -128 by -1

;--- a shift by the width
b0:
  %x: u8 = shl 1, 8
  return
}
;=== a shift of u8 by 8

;--- a float that is too large
b0:
  %x: u8 = convert f64 256.0f64
  return
}
;=== a conversion of 256.0 to u8

;--- a float that truncates into range
b0:
  %x: u8 = convert f64 -0.5f64
  return
}
;=== fine

;--- a copy that overlaps
b0:
  %p: ptr = address [$s + 4]
  move_bytes %p, $s, 8
  return
}
;=== the two ranges of a copy overlap

;--- a copy that may overlap
b0:
  %p: ptr = address [$s + 4]
  move_bytes %p, $s, 8 may_overlap
  move_bytes $s, $s, 8
  return
}
;=== fine

;--- the unreachable
b0:
  unreachable
}
;=== `unreachable` is reached

;--- an endless loop
b0:
  jump b1
b1:
  jump b1
}
;=== the program takes more than 1000 steps
