// The interpreter. It trusts what verify.c has checked, and masks every address.
//
// A call leaves its way back in the register below the callee's window, which the callee cannot reach.

#include "rt.h"

#include <math.h>

#define OUTERMOST UINT64_MAX
#define SIGN ((u64)1 << 63)

static inline float in32(u64 word) { u32 low = (u32)word; float x; memcpy(&x, &low, sizeof x); return x; }
static inline double in64(u64 word) { double x; memcpy(&x, &word, sizeof x); return x; }
static inline u64 out32(float x) { u32 word; memcpy(&word, &x, sizeof x); return word; }
static inline u64 out64(double x) { u64 word; memcpy(&word, &x, sizeof x); return word; }

static u64 count_ones(u64 a) {
    u64 count = 0;
    for (; a; a &= a - 1) count++;
    return count;
}

static u64 leading_zeros(u64 a) {
    for (int shift = 1; shift < 64; shift *= 2) a |= a >> shift;
    return count_ones(~a);
}

static inline u64 unsigned_high(u64 a, u64 b) {
    u64 middle = (a >> 32) * (u32)b + ((u64)(u32)a * (u32)b >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (((u64)(u32)a * (b >> 32) + (u32)middle) >> 32);
}

static inline u64 signed_high(u64 a, u64 b) { return unsigned_high(a, b) - (a >> 63) * b - (b >> 63) * a; }
static inline int has_quotient(u64 a, u64 b) { return b != 0 && !(a == SIGN && b == UINT64_MAX); }

// An odd test is the negation of the one before it.
static inline int holds(u8 test, u64 a, u64 b) {
    int negates = test & 1;
    switch (test - negates) {
    case TEST_EQ: return (a == b) ^ negates;
    case TEST_LT_S: return ((i64)a < (i64)b) ^ negates;
    case TEST_LE_S: return ((i64)a <= (i64)b) ^ negates;
    case TEST_LT_U: return (a < b) ^ negates;
    case TEST_LE_U: return (a <= b) ^ negates;
    case TEST_EQ_F: return (in64(a) == in64(b)) ^ negates;
    case TEST_LT_F: return (in64(a) < in64(b)) ^ negates;
    case TEST_LE_F: return (in64(a) <= in64(b)) ^ negates;
    case TEST_GT_F: return (in64(a) > in64(b)) ^ negates;
    default: return (in64(a) >= in64(b)) ^ negates;
    }
}

typedef struct {
    int has_stopped;
    u32 code, site;
} Ending;

// The operands of the instruction at `at`, named as in docs/images.md.
#define A window[FIELD_A(at)]
#define B window[FIELD_B(at)]
#define K FIELD_K(at)
#define M FIELD_M(at)
#define ADDRESS(index) (B + (index) * M + (u64)(int32_t)K)
#define AT(address) (memory + ((address) & mask))
#define STORE(type, address, value) { type word = (type)(value); memcpy(AT(address), &word, sizeof word); }
#define GO(position) { at = function->code + (position) * INSTRUCTION_SIZE; continue; }
#define STOP_IF(condition, code) if (condition) return (Ending){1, code, M}
#define CHECKED(operator, has_overflowed) \
    { u64 b = B, a = b operator c; STOP_IF(has_overflowed, STOP_INTEGER_OVERFLOW); A = a; }

static Ending run(Machine *machine, u32 entry, u64 first, u64 second) {
    const Function *const functions = machine->image->functions, *function = &functions[entry];
    u8 *const memory = machine->memory;
    const u64 mask = machine->mask, state = machine->image->state;
    if (function->frame_size > machine->frames_end - machine->frames_start)
        return (Ending){1, STOP_STACK_OVERFLOW, function->site};
    u64 *window = machine->registers + 1;
    window[-1] = OUTERMOST;
    window[0] = machine->frames_end - function->frame_size;
    window[1] = first;
    window[2] = second;

    for (const u8 *at = function->code;;) {
        // No branch on `is_immediate`, which could not be predicted.
        u64 register_mask = (u64)FIELD_IS_IMMEDIATE(at) - 1, c = FIELD_C(at);
        c = (window[c & register_mask] & register_mask) | (c & ~register_mask);
        switch (FIELD_OP(at)) {
        case OP_MOVE: A = c; break;
        case OP_SELECT: A = B ? c : window[K]; break;
        case OP_COMPARE: A = (u64)holds(FIELD_TEST(at), B, c); break;
        case OP_ELEMENT: A = ADDRESS(c); break;

        case OP_ADD: A = B + c; break;
        case OP_SUB: A = B - c; break;
        case OP_MUL: A = B * c; break;
        case OP_DIV_S: A = has_quotient(B, c) ? (u64)((i64)B / (i64)c) : 0; break;
        case OP_DIV_U: A = c ? B / c : 0; break;
        case OP_REM_S: A = has_quotient(B, c) ? (u64)((i64)B % (i64)c) : 0; break;
        case OP_REM_U: A = c ? B % c : 0; break;
        case OP_MUL_HIGH_S: A = signed_high(B, c); break;
        case OP_MUL_HIGH_U: A = unsigned_high(B, c); break;
        case OP_AND: A = B & c; break;
        case OP_OR: A = B | c; break;
        case OP_XOR: A = B ^ c; break;
        case OP_SHL: A = B << (c & 63); break;
        case OP_SHR_S: A = (u64)((i64)B >> (c & 63)); break;
        case OP_SHR_U: A = B >> (c & 63); break;
        case OP_ADD_CHECKED_S: CHECKED(+, (b ^ a) & (c ^ a) & SIGN) break;
        case OP_ADD_CHECKED_U: CHECKED(+, a < b) break;
        case OP_SUB_CHECKED_S: CHECKED(-, (b ^ c) & (b ^ a) & SIGN) break;
        case OP_SUB_CHECKED_U: CHECKED(-, b < c) break;
        case OP_MUL_CHECKED_S: CHECKED(*, (b | c) >> 31 && signed_high(b, c) + (a >> 63)) break;
        case OP_MUL_CHECKED_U: CHECKED(*, unsigned_high(b, c) != 0) break;
        case OP_EXTEND_I8: A = (u64)(int8_t)B; break;
        case OP_EXTEND_I16: A = (u64)(int16_t)B; break;
        case OP_EXTEND_I32: A = (u64)(int32_t)B; break;
        case OP_COUNT_ONES: A = count_ones(B); break;
        case OP_LEADING_ZEROS: A = leading_zeros(B); break;
        case OP_TRAILING_ZEROS: A = count_ones(~B & (B - 1)); break;

        case OP_ADD_F32: A = out32(in32(B) + in32(c)); break;
        case OP_ADD_F64: A = out64(in64(B) + in64(c)); break;
        case OP_SUB_F32: A = out32(in32(B) - in32(c)); break;
        case OP_SUB_F64: A = out64(in64(B) - in64(c)); break;
        case OP_MUL_F32: A = out32(in32(B) * in32(c)); break;
        case OP_MUL_F64: A = out64(in64(B) * in64(c)); break;
        case OP_DIV_F32: A = out32(in32(B) / in32(c)); break;
        case OP_DIV_F64: A = out64(in64(B) / in64(c)); break;
        case OP_SQRT: A = out64(sqrt(in64(B))); break;
        case OP_TRUNC: A = out64(trunc(in64(B))); break;
        case OP_FLOOR: A = out64(floor(in64(B))); break;
        case OP_CEIL: A = out64(ceil(in64(B))); break;
        case OP_ROUND_EVEN: A = out64(nearbyint(in64(B))); break;
        case OP_TO_F32_S: A = out32((float)(i64)B); break;
        case OP_TO_F32_U: A = out32((float)B); break;
        case OP_TO_F64_S: A = out64((double)(i64)B); break;
        case OP_TO_F64_U: A = out64((double)B); break;
        case OP_TO_INTEGER_S: A = fabs(in64(B)) < 0x1p63 ? (u64)(i64)in64(B) : SIGN; break;
        case OP_TO_INTEGER_U: A = in64(B) > 0 && in64(B) < 0x1p64 ? (u64)in64(B) : 0; break;
        case OP_PROMOTE: A = out64(in32(B)); break;
        case OP_DEMOTE: A = out32((float)in64(B)); break;

        case OP_LOAD_I8: A = (u64)(int8_t)get8(AT(ADDRESS(c))); break;
        case OP_LOAD_U8: A = get8(AT(ADDRESS(c))); break;
        case OP_LOAD_I16: A = (u64)(int16_t)get16(AT(ADDRESS(c))); break;
        case OP_LOAD_U16: A = get16(AT(ADDRESS(c))); break;
        case OP_LOAD_I32: A = (u64)(int32_t)get32(AT(ADDRESS(c))); break;
        case OP_LOAD_U32: A = get32(AT(ADDRESS(c))); break;
        case OP_LOAD_64: A = get64(AT(ADDRESS(c))); break;
        case OP_STORE_8: STORE(u8, ADDRESS(A), c) break;
        case OP_STORE_16: STORE(uint16_t, ADDRESS(A), c) break;
        case OP_STORE_32: STORE(u32, ADDRESS(A), c) break;
        case OP_STORE_64: STORE(u64, ADDRESS(A), c) break;
        case OP_MOVE_BYTES:
            if (!span(machine, A, c) || !span(machine, B, c)) goto trap;
            memmove(memory + A, memory + B, (size_t)c);
            break;
        case OP_FILL_BYTES:
            if (!span(machine, A, c)) goto trap;
            memset(memory + A, (u8)B, (size_t)c);
            break;
        case OP_CHECK_INDEX: STOP_IF(c >= get64(AT(B + 8)), STOP_INDEX_OUT_OF_BOUNDS); break;
        case OP_RETAIN: STORE(u64, B, get64(AT(B)) + 1) break;
        case OP_RELEASE:
            if (B == 0) break;
            STORE(u64, B, get64(AT(B)) - 1)
            if (get64(AT(B)) == 0) GO(K)
            break;

        case OP_JUMP_IF_SHARED: if (get64(AT(B)) != 1) GO(K) break;
        case OP_JUMP: GO(K)
        case OP_JUMP_IF: if (holds(FIELD_TEST(at), B, c)) GO(K) break;
        case OP_SWITCH: at += (B < K ? B : K) * INSTRUCTION_SIZE; break;
        case OP_BLAME: STORE(u32, state, M) break;
        case OP_STOP: return (Ending){1, FIELD_CODE(at), M};
        case OP_STOP_IF: STOP_IF(holds(FIELD_TEST(at), B, c), FIELD_CODE(at)); break;
        case OP_CALL_HOST: A = call_host(machine, K, &B + ARGUMENTS); break;
        case OP_CALL: {
            const Function *callee = &functions[K];
            u64 *inner = &B + 1, frame = window[0];
            if (callee->register_count > (u64)(machine->registers_end - inner) ||
                frame < machine->frames_start + callee->frame_size)
                return (Ending){1, STOP_STACK_OVERFLOW, callee->site == ABSENT ? M : callee->site};
            inner[-1] = (u64)(function - functions) << 32 | (u64)(at - function->code);
            inner[0] = frame - callee->frame_size;
            window = inner;
            function = callee;
            GO(0)
        }
        case OP_RETURN:
            if (window[-1] == OUTERMOST) return (Ending){0, 0, 0};
            function = &functions[window[-1] >> 32];
            at = function->code + (u32)window[-1];
            window -= FIELD_B(at) + 1;
            A = c;
            break;
        default:
        trap:
            fail(machine->image, "it trapped, at instruction %lu of `%.*s`",
                 (unsigned long)(at - function->code) / INSTRUCTION_SIZE, (int)function->name.size, function->name.start);
        }
        at += INSTRUCTION_SIZE;
    }
}

void enter(Machine *machine, u32 function, u64 first, u64 second) {
    const Image *image = machine->image;
    Ending ending = run(machine, function, first, second);
    if (!ending.has_stopped) return;
    if (ending.site != ABSENT) memcpy(machine->memory + image->state, &ending.site, sizeof ending.site);
    // No call that is under way will go on, so `stop` gets the whole stack.
    ending = run(machine, image->stop, ending.code, 0);
    fail(image, ending.has_stopped ? "it stopped while reporting a stop" : "its `stop` function returned");
}
