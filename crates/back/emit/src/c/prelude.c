// Cerune C11. Build with `cc -O2 FILE -lm`, and with -DCERUNE_STACK_SIZE=BYTES for another stack.

#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#define _FILE_OFFSET_BITS 64
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifndef CERUNE_STACK_SIZE
#define CERUNE_STACK_SIZE $STACK_SIZE
#endif

#if (defined __BYTE_ORDER__ && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__) || __FLT_EVAL_METHOD__ == 2
#error "this program needs a little-endian machine that computes each float in its own precision"
#endif

// Each float operation is rounded by itself, and every call takes a frame, so that endless recursion stops.
#if defined __clang__
#pragma STDC FP_CONTRACT OFF
#define CE_FUNCTION static __attribute__((disable_tail_calls))
#elif defined __GNUC__
#pragma GCC optimize("fp-contract=off", "no-optimize-sibling-calls")
#pragma GCC diagnostic ignored "-Wpragmas"
// These see paths that an earlier check rules out.
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#define CE_FUNCTION static
#else
#define CE_FUNCTION static
#endif

#define CE_TEXT_OF(word) #word
#define CE_TEXT(word) CE_TEXT_OF(word)
#if defined __GNUC__
// Cerune allows what these warn of.
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#define CE_INLINE static inline __attribute__((unused))
#define CE_NOINLINE __attribute__((noinline))
#define CE_STOPS __attribute__((cold, noinline, noreturn))
#define CE_UNREACHABLE __builtin_unreachable()
#define CE_STACK_POINTER ((uintptr_t)__builtin_frame_address(0))
#define CE_SYMBOL(name) __asm__(CE_TEXT(__USER_LABEL_PREFIX__) name)
#else
#define CE_INLINE static inline
#define CE_NOINLINE
#define CE_STOPS
#define CE_UNREACHABLE for (;;) {}
#define CE_STACK_POINTER ((uintptr_t)&(char){0})
#define CE_SYMBOL(name) __asm__(name)
#endif

// Here a call with `...` suits any callee, and one that is variadic without being declared so needs it for its floats.
#ifdef __x86_64__
#define CE_MAYBE_MORE , ...
#else
#define CE_MAYBE_MORE
#endif

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef float f32;
typedef double f64;
typedef u8 *ptr;

// A pointer takes eight bytes in memory on every machine.
typedef union {
    u64 bits;
    ptr pointer;
} ce_word;

static CE_STOPS void ce_stop(int code, i32 site);
CE_INLINE void ce_blame(i32 site);
CE_INLINE void ce_check_stack(u64 frame, i32 site);

// C may assume that a plain `while` ends.
#define CE_WHILE(holds) for (;;) if (!(holds)) break; else

#define CE_CHECK(holds, code, site) \
    do { \
        if (!(holds)) ce_stop(code, site); \
    } while (0)

// tcc inlines nothing, and assumes nothing about aliasing.
#ifdef __TINYC__
#define CE_LOAD(type, address) (*(type *)(address))
#define CE_STORE(type, address, value) (*(type *)(address) = (value))
#else
#define CE_LOAD(type, address) ce_load_##type(address)
#define CE_STORE(type, address, value) ce_store_##type(address, value)
#define CE_ACCESSORS(type, widened, stored) \
    CE_INLINE type ce_load_##type(const u8 *address) { \
        type value; \
        memcpy(&value, address, sizeof value); \
        return value; \
    } \
    CE_INLINE void ce_store_##type(ptr address, type value) { \
        stored whole = (widened)value; \
        memcpy(address, &whole, sizeof whole); \
    }
#define CE_NUMBER(type) CE_ACCESSORS(type, type, type)
CE_NUMBER(i8) CE_NUMBER(i16) CE_NUMBER(i32) CE_NUMBER(i64) CE_NUMBER(f32)
CE_NUMBER(u8) CE_NUMBER(u16) CE_NUMBER(u32) CE_NUMBER(u64) CE_NUMBER(f64)
CE_ACCESSORS(ptr, uintptr_t, u64)
#endif

#define CE_BITCAST(to, from) \
    CE_INLINE to ce_##to##_from_##from(from value) { \
        union { from given; to taken; } both = {value}; \
        return both.taken; \
    }
CE_BITCAST(f32, u32) CE_BITCAST(u32, f32) CE_BITCAST(f64, u64) CE_BITCAST(u64, f64)

#define CE_SIGN(type, bits, sign) \
    CE_INLINE type ce_fabs_##type(type x) { return ce_##type##_from_##bits(ce_##bits##_from_##type(x) & ~(sign)); } \
    CE_INLINE type ce_neg_##type(type x) { return ce_##type##_from_##bits(ce_##bits##_from_##type(x) ^ (sign)); }
CE_SIGN(f32, u32, (u32)1 << 31) CE_SIGN(f64, u64, (u64)1 << 63)

CE_INLINE u64 ce_mul_high_u64(u64 a, u64 b) {
#ifdef __SIZEOF_INT128__
    return (u64)(__extension__(unsigned __int128)a * b >> 64);
#else
    u64 middle = (a >> 32) * (u32)b + ((u64)(u32)a * (u32)b >> 32);
    u64 other = (u32)a * (b >> 32) + (u32)middle;
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
#endif
}

CE_INLINE i64 ce_mul_high_i64(i64 a, i64 b) {
    return (i64)(ce_mul_high_u64((u64)a, (u64)b) - (a < 0 ? (u64)b : 0) - (b < 0 ? (u64)a : 0));
}

#ifdef __GNUC__
#define CE_OVERFLOWS(name, op, a, b, result) __builtin_##name##_overflow(a, b, &result)
CE_INLINE u64 ce_count_ones(u64 bits) { return (u64)__builtin_popcountll(bits); }
CE_INLINE u64 ce_leading_zeros(u64 bits) { return bits ? (u64)__builtin_clzll(bits) : 64; }
CE_INLINE u64 ce_trailing_zeros(u64 bits) { return bits ? (u64)__builtin_ctzll(bits) : 64; }
#else
#define CE_OVERFLOWS(name, op, a, b, result) (result = (u64)a op (u64)b, CE_WRAPPED_##name(a, b, result))
#define CE_WRAPPED_add(a, b, result) (b < 0 ? result > a : result < a)
#define CE_WRAPPED_sub(a, b, result) (b < 0 ? result < a : result > a)
#define CE_WRAPPED_mul(a, b, result) (b < 0 && b == -1 ? a < 0 && result < 0 : b != 0 && result / b != a)
CE_INLINE u64 ce_count_ones(u64 bits) {
    u64 count = 0;
    for (; bits; bits &= bits - 1) count++;
    return count;
}
CE_INLINE u64 ce_leading_zeros(u64 bits) {
    u64 count = 64;
    for (; bits; bits >>= 1) count--;
    return count;
}
CE_INLINE u64 ce_trailing_zeros(u64 bits) { return ce_count_ones(~bits & (bits - 1)); }
#endif

// ce_add_i64(a, b, site) and its kin stop unless the exact result fits.
#define CE_CHECKED(type, name, op) \
    CE_INLINE type ce_##name##_##type(type a, type b, i32 site) { \
        type result; \
        CE_CHECK(!CE_OVERFLOWS(name, op, a, b, result), $INTEGER_OVERFLOW, site); \
        return result; \
    }
#define CE_ARITHMETIC(type) CE_CHECKED(type, add, +) CE_CHECKED(type, sub, -) CE_CHECKED(type, mul, *)
CE_ARITHMETIC(i8) CE_ARITHMETIC(i16) CE_ARITHMETIC(i32) CE_ARITHMETIC(i64)
CE_ARITHMETIC(u8) CE_ARITHMETIC(u16) CE_ARITHMETIC(u32) CE_ARITHMETIC(u64)
