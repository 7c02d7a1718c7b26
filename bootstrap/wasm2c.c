/* Turns the seed into C: `wasm2c IN.wasm OUT.c`.
 *
 * It takes WebAssembly 1.0 without tables, plus sign extension, saturating conversion, `memory.copy` and
 * `memory.fill`, and refuses the rest. Each operand stack slot becomes a C variable named by its type and height, and
 * each block a label. Every access to memory is checked. An import `name` becomes a call of `wasi_name`, which
 * wasi.c defines, and the export `_start` becomes `wasm_start`. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { I32, I64, F32, F64, VOID, MAX_HEIGHT = 1 << 16 };

static const char *const TYPE_NAMES[] = {"u32", "u64", "float", "double", "void"};
/* A slot's first letter, and the spelling of types in the tables below. */
static const char TYPE_LETTERS[] = "ilfd";

static const char PRELUDE[] =
    "#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
    "typedef uint32_t u32; typedef uint64_t u64; typedef int32_t s32; typedef int64_t s64;\n"
    "static unsigned char *memory; static u64 memory_size;\n"
    "static void trap(void) { fputs(\"the seed trapped\\n\", stderr); exit(1); }\n"
    "unsigned char *wasm_memory(u64 at, u64 size) { if (at + size > memory_size) trap(); return memory + at; }\n"
    "static u64 load(u64 at, int size) {\n"
    "    unsigned char *p = wasm_memory(at, size); u64 v = 0; while (size--) v = v << 8 | p[size]; return v; }\n"
    "static void store(u64 at, int size, u64 v) {\n"
    "    unsigned char *p = wasm_memory(at, size); for (; size--; v >>= 8) *p++ = (unsigned char)v; }\n"
    "static u32 grow(u32 pages) {\n"
    "    u64 old = memory_size, size = old + (u64)pages * 65536; unsigned char *grown;\n"
    "    if (size > (u64)1 << 32 || size >= SIZE_MAX || !(grown = realloc(memory, size + 1))) return (u32)-1;\n"
    "    memory = grown; memory_size = size; memset(memory + old, 0, size - old); return (u32)(old >> 16); }\n"
    "static u32 bits32(float x) { u32 v; memcpy(&v, &x, 4); return v; }\n"
    "static u64 bits64(double x) { u64 v; memcpy(&v, &x, 8); return v; }\n"
    "static float float32(u64 bits) { u32 v = (u32)bits; float x; memcpy(&x, &v, 4); return x; }\n"
    "static double float64(u64 v) { double x; memcpy(&x, &v, 8); return x; }\n"
    "static u64 clz(u64 v, int width) { int n = width; for (; v; v >>= 1) n--; return n; }\n"
    "static u64 ctz(u64 v, int width) { int n = 0; for (; n < width && !(v >> n & 1); n++) {} return n; }\n"
    "static u64 ones(u64 v) { int n = 0; for (; v; v &= v - 1) n++; return n; }\n"
    "static u64 nonzero(u64 v) { if (!v) trap(); return v; }\n"
    "static u64 sdiv(s64 a, s64 b, s64 min) { if (!b || (b == -1 && a == min)) trap(); return a / b; }\n"
    "static u64 srem(s64 a, s64 b) { if (!b) trap(); return b == -1 ? 0 : a % b; }\n"
    "static u64 to_signed(double x, s64 max) {\n"
    "    return x != x ? 0 : x >= (double)max ? max : x <= -(double)max - 1 ? -max - 1 : (s64)x; }\n"
    "static u64 to_unsigned(double x, u64 max) { return x >= (double)max ? max : x > 0 ? (u64)x : 0; }\n"
    "static double least(double a, double b) { return a != a || a < b || (a == b && signbit(a)) ? a : b; }\n"
    "static double most(double a, double b) { return -least(-a, -b); }\n";

/* Each instruction from 0x45 on: the letter of its result, then its C over the operands A and B. */
static const char *const NUMERIC[] = {
    "i!A", "iA==B", "iA!=B", "i(s32)A<(s32)B", "iA<B", "i(s32)A>(s32)B", "iA>B", "i(s32)A<=(s32)B", "iA<=B",
    "i(s32)A>=(s32)B", "iA>=B",
    "i!A", "iA==B", "iA!=B", "i(s64)A<(s64)B", "iA<B", "i(s64)A>(s64)B", "iA>B", "i(s64)A<=(s64)B", "iA<=B",
    "i(s64)A>=(s64)B", "iA>=B",
    "iA==B", "iA!=B", "iA<B", "iA>B", "iA<=B", "iA>=B",
    "iA==B", "iA!=B", "iA<B", "iA>B", "iA<=B", "iA>=B",
    /* 0x67 */ "iclz(A,32)", "ictz(A,32)", "iones(A)", "iA+B", "iA-B", "iA*B", "isdiv((s32)A,(s32)B,-0x7fffffff-1)",
    "iA/nonzero(B)", "isrem((s32)A,(s32)B)", "iA%nonzero(B)", "iA&B", "iA|B", "iA^B", "iA<<(B&31)", "i(s32)A>>(B&31)",
    "iA>>(B&31)", "iA<<(B&31)|A>>(-B&31)", "iA>>(B&31)|A<<(-B&31)",
    /* 0x79 */ "lclz(A,64)", "lctz(A,64)", "lones(A)", "lA+B", "lA-B", "lA*B", "lsdiv(A,B,-0x7fffffffffffffff-1)",
    "lA/nonzero(B)", "lsrem(A,B)", "lA%nonzero(B)", "lA&B", "lA|B", "lA^B", "lA<<(B&63)", "l(s64)A>>(B&63)",
    "lA>>(B&63)", "lA<<(B&63)|A>>(-B&63)", "lA>>(B&63)|A<<(-B&63)",
    /* 0x8b */ "ffloat32(bits32(A)&0x7fffffff)", "ffloat32(bits32(A)^0x80000000)", "fceil(A)", "ffloor(A)", "ftrunc(A)",
    "frint(A)", "fsqrt(A)", "fA+B", "fA-B", "fA*B", "fA/B", "fleast(A,B)", "fmost(A,B)", "fcopysign(A,B)",
    /* 0x99 */ "dfloat64(bits64(A)<<1>>1)", "dfloat64(bits64(A)^(u64)1<<63)", "dceil(A)", "dfloor(A)", "dtrunc(A)",
    "drint(A)", "dsqrt(A)", "dA+B", "dA-B", "dA*B", "dA/B", "dleast(A,B)", "dmost(A,B)", "dcopysign(A,B)",
    /* 0xa7. The seed checks a float's range itself, so the trapping conversions can share the saturating ones. */
    "iA", "ito_signed(A,0x7fffffff)", "ito_unsigned(A,0xffffffff)", "ito_signed(A,0x7fffffff)",
    "ito_unsigned(A,0xffffffff)", "l(s32)A", "lA", "lto_signed(A,0x7fffffffffffffff)", "lto_unsigned(A,-1)",
    "lto_signed(A,0x7fffffffffffffff)", "lto_unsigned(A,-1)",
    /* 0xb2 */ "f(s32)A", "fA", "f(s64)A", "fA", "fA", "d(s32)A", "dA", "d(s64)A", "dA", "dA",
    /* 0xbc */ "ibits32(A)", "lbits64(A)", "ffloat32(A)", "dfloat64(A)",
    /* 0xc0 */ "i(int8_t)A", "i(int16_t)A", "l(int8_t)A", "l(int16_t)A", "l(s32)A",
};
static const unsigned char SATURATING[] = {0xa8, 0xa9, 0xaa, 0xab, 0xae, 0xaf, 0xb0, 0xb1};

/* Each load and store from 0x28 on: the letter of its type, its bytes, and what converts the value. */
static const char *const ACCESS[] = {
    "i4", "l8", "f4float32", "d8float64", "i1(int8_t)", "i1", "i2(int16_t)", "i2", "l1(int8_t)", "l1", "l2(int16_t)",
    "l2", "l4(s32)", "l4",
    /* 0x36 */ "i4", "l8", "f4bits32", "d8bits64", "i1", "i2", "l1", "l2", "l4",
};

typedef struct {
    uint32_t count;
    unsigned char *params;
    int result;
} Signature;

typedef struct {
    Signature *signature;
    char name[80];
} Function;

typedef struct {
    int opcode, result, height;
    uint32_t label;
} Block;

static const unsigned char *next, *end;
static FILE *out;
static Signature *signatures;
static Function *functions;
static unsigned char *globals, *locals;
static uint32_t signature_count, function_count, import_count, global_count, local_count;

static unsigned char stack[MAX_HEIGHT];
static Block blocks[MAX_HEIGHT];
static int height, depth, tallest[VOID];
static uint32_t labels;

static void require(int holds, const char *otherwise) {
    if (holds) return;
    fprintf(stderr, "wasm2c: %s\n", otherwise);
    exit(1);
}

static void *allocate(size_t count, size_t size) {
    void *block = calloc(count + 1, size);
    require(block != NULL, "out of memory");
    return block;
}

static int byte(void) {
    require(next < end, "the module is cut short");
    return *next++;
}

static uint64_t leb(int is_signed) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        int part = byte();
        require(shift < 64, "a number is too long");
        value |= (uint64_t)(part & 127) << shift;
        if (part < 128) return is_signed && part & 64 && shift < 57 ? value | ~(uint64_t)0 << (shift + 7) : value;
    }
}

static uint32_t below(uint64_t limit) {
    uint64_t value = leb(0);
    require(value < limit, "an index or count is out of range");
    return (uint32_t)value;
}

/* Of things that each take a byte or more of what is left. */
static uint32_t count(void) {
    return below((uint64_t)(end - next));
}

static uint64_t little_endian(int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++) value |= (uint64_t)byte() << 8 * i;
    return value;
}

static int value_type(void) {
    int code = byte();
    require(code == 0x40 || (code >= 0x7c && code <= 0x7f), "unsupported type");
    return code == 0x40 ? VOID : 0x7f - code;
}

static int variable_type(void) {
    int type = value_type();
    require(type != VOID, "a variable has no type");
    return type;
}

static int type_of_letter(char letter) {
    return (int)(strchr(TYPE_LETTERS, letter) - TYPE_LETTERS);
}

/* Keeps only what is safe in a C name. */
static void read_name(char *name, size_t room) {
    size_t used = 0;
    for (uint32_t left = count(); left > 0; left--) {
        int c = byte();
        if (used + 1 < room) name[used++] = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? (char)c : '_';
    }
    name[used] = 0;
}

/* The stack slots that one instruction names, in a small ring of buffers. */
static const char *slot(int type, int at) {
    static char names[8][16];
    static unsigned turn;
    char *name = names[turn++ % 8];
    if (at >= tallest[type]) tallest[type] = at + 1;
    sprintf(name, "%c%d", TYPE_LETTERS[type], at);
    return name;
}

static const char *push(int type) {
    require(height < MAX_HEIGHT, "the operand stack is too deep");
    stack[height] = (unsigned char)type;
    return slot(type, height++);
}

static const char *pop(void) {
    require(height > 0, "the operand stack is empty");
    height--;
    return slot(stack[height], height);
}

#define EMIT(...) (out ? (void)fprintf(out, __VA_ARGS__) : (void)0)

static void numeric(int opcode) {
    const char *form = NUMERIC[opcode - 0x45];
    const char *b = strchr(form, 'B') ? pop() : "", *a = pop();
    const char *result = push(type_of_letter(*form++));
    EMIT("%s=", result);
    for (; *form; form++) *form == 'A' ? EMIT("%s", a) : *form == 'B' ? EMIT("%s", b) : EMIT("%c", *form);
    EMIT(";\n");
}

static void access(int opcode) {
    const char *form = ACCESS[opcode - 0x28];
    uint64_t offset = (leb(0), below((uint64_t)1 << 32));
    const char *value = opcode >= 0x36 ? pop() : NULL, *address = pop();
    if (value) {
        EMIT("store(%s+%" PRIu64 "ull,%c,%s(%s));\n", address, offset, form[1], form + 2, value);
    } else {
        const char *result = push(type_of_letter(form[0]));
        EMIT("%s=%s(load(%s+%" PRIu64 "ull,%c));\n", result, form + 2, address, offset, form[1]);
    }
}

static void branch(uint32_t levels) {
    const Block *target = &blocks[depth - 1 - (int)levels];
    if (target->opcode != 0x03 && target->result != VOID) {
        require(height > 0, "a branch has no value");
        const char *to = slot(target->result, target->height), *from = slot(target->result, height - 1);
        EMIT("%s=%s;", to, from);
    }
    EMIT("goto b%" PRIu32 ";\n", target->label);
}

static void call(const Function *callee) {
    const Signature *signature = callee->signature;
    require(signature->count <= (uint32_t)height, "a call lacks arguments");
    int first = height -= (int)signature->count;
    const char *result = signature->result == VOID ? NULL : push(signature->result);
    EMIT("%s%s%s(", result ? result : "", result ? "=" : "", callee->name);
    for (int i = 0; i < (int)signature->count; i++) EMIT("%s%s", i ? "," : "", slot(signature->params[i], first + i));
    EMIT(");\n");
}

static void open_block(int opcode, int result) {
    require(depth < MAX_HEIGHT, "blocks nest too deeply");
    blocks[depth++] = (Block){opcode, result, height, labels++};
}

/* Reads past what follows a jump, up to the `else` or `end` of the current block. */
static void skip_unreachable(void) {
    for (int nested = 0; nested > 0 || (next < end && *next != 0x05 && *next != 0x0b);) {
        int opcode = byte(), numbers = 0;
        if (opcode >= 0x02 && opcode <= 0x04) nested++, numbers = 1;
        else if (opcode == 0x0b) nested--;
        else if (opcode == 0x0e) numbers = (int)count() + 1;
        else if (opcode == 0x0c || opcode == 0x0d || opcode == 0x10 || (opcode >= 0x20 && opcode <= 0x24)) numbers = 1;
        else if (opcode >= 0x28 && opcode <= 0x42) numbers = opcode < 0x3f ? 2 : 1;
        else if (opcode == 0x43 || opcode == 0x44) little_endian(opcode == 0x43 ? 4 : 8);
        else if (opcode == 0xfc) opcode = (int)below(12), numbers = opcode == 10 ? 2 : opcode == 11;
        while (numbers-- > 0) leb(0);
    }
}

static void control(int opcode) {
    Block *block = &blocks[depth - 1];
    const char *test = opcode == 0x04 || opcode == 0x0d || opcode == 0x0e ? pop() : "";
    switch (opcode) {
    case 0x00: EMIT("trap();\n"); break;
    case 0x01: return;
    case 0x02: open_block(opcode, value_type()); return;
    case 0x03: open_block(opcode, value_type()); EMIT("b%" PRIu32 ":;\n", labels - 1); return;
    case 0x04: open_block(opcode, value_type()); EMIT("if(!%s)goto e%" PRIu32 ";\n", test, labels - 1); return;
    case 0x05:
        EMIT("goto b%" PRIu32 ";e%" PRIu32 ":;\n", block->label, block->label);
        block->opcode = opcode;
        height = block->height;
        return;
    case 0x0b:
        if (block->opcode == 0x04) EMIT("e%" PRIu32 ":;", block->label);
        if (block->opcode != 0x03) EMIT("b%" PRIu32 ":;\n", block->label);
        height = block->height;
        if (block->result != VOID) push(block->result);
        depth--;
        return;
    case 0x0c: branch(below((uint64_t)depth)); break;
    case 0x0d: EMIT("if(%s){", test); branch(below((uint64_t)depth)); EMIT("}"); return;
    case 0x0e:
        EMIT("switch(%s){\n", test);
        for (uint32_t i = 0, cases = count(); i <= cases; i++) {
            i < cases ? EMIT("case %" PRIu32 ":", i) : EMIT("default:");
            branch(below((uint64_t)depth));
        }
        EMIT("}\n");
        break;
    case 0x0f: branch((uint32_t)depth - 1); break;
    default: require(0, "unsupported instruction");
    }
    skip_unreachable();
}

static void variable(int opcode) {
    int is_global = opcode >= 0x23;
    uint32_t index = below(is_global ? global_count : local_count);
    int type = (is_global ? globals : locals)[index];
    if (opcode == 0x20 || opcode == 0x23) {
        const char *result = push(type);
        EMIT("%s=%c%" PRIu32 ";\n", result, "vg"[is_global], index);
    } else {
        const char *value = pop();
        EMIT("%c%" PRIu32 "=%s;\n", "vg"[is_global], index, value);
        if (opcode == 0x22) push(type);
    }
}

static void constant(int opcode) {
    static const char *const FORMS[] = {"(u32)", "", "float32", "float64"};
    uint64_t bits = opcode <= 0x42 ? leb(1) : little_endian(opcode == 0x43 ? 4 : 8);
    EMIT("%s(%" PRIu64 "ull)", FORMS[opcode - 0x41], bits);
}

static void instruction(int opcode) {
    const char *a, *b, *c;
    if (opcode == 0xfc && (opcode = (int)below(12) + 0x100) < 0x108) opcode = SATURATING[opcode - 0x100];
    if (opcode < 0x10) {
        control(opcode);
    } else if (opcode == 0x10) {
        call(&functions[below(function_count)]);
    } else if (opcode == 0x1a) {
        pop();
    } else if (opcode == 0x1b) {
        c = pop(), b = pop(), pop(), a = push(stack[height]);
        EMIT("if(!%s)%s=%s;\n", c, a, b);
    } else if (opcode >= 0x20 && opcode <= 0x24) {
        variable(opcode);
    } else if (opcode >= 0x28 && opcode <= 0x3e) {
        access(opcode);
    } else if (opcode == 0x3f || opcode == 0x40) {
        b = opcode == 0x40 ? pop() : "0", a = push(I32), byte();
        EMIT("%s=grow(%s);\n", a, b);
    } else if (opcode >= 0x41 && opcode <= 0x44) {
        a = push(opcode - 0x41);
        EMIT("%s=", a), constant(opcode), EMIT(";\n");
    } else if (opcode >= 0x45 && opcode <= 0xc4) {
        numeric(opcode);
    } else if (opcode == 0x10a) {
        c = pop(), b = pop(), a = pop(), byte(), byte();
        EMIT("memmove(wasm_memory(%s,%s),wasm_memory(%s,%s),%s);\n", a, c, b, c, c);
    } else {
        require(opcode == 0x10b, "unsupported instruction");
        c = pop(), b = pop(), a = pop(), byte();
        EMIT("memset(wasm_memory(%s,%s),(int)%s,%s);\n", a, c, b, c);
    }
}

static void translate(const unsigned char *code, int result) {
    next = code, height = 0, labels = 0;
    open_block(0x02, result);
    while (depth > 0) instruction(byte());
}

static void declare(const Function *function) {
    const Signature *signature = function->signature;
    EMIT("%s%s %s(", function < functions + import_count ? "" : "static ", TYPE_NAMES[signature->result], function->name);
    for (uint32_t i = 0; i < signature->count; i++) EMIT("%s%s v%" PRIu32, i ? "," : "", TYPE_NAMES[signature->params[i]], i);
    EMIT("%s)", signature->count ? "" : "void");
}

static void define(const Function *function) {
    enum { MAX_LOCALS = 1 << 20 };
    const Signature *signature = function->signature;
    FILE *file = out;
    if (!locals) locals = allocate(MAX_LOCALS, 1);
    require(signature->count < MAX_LOCALS, "too many parameters");
    memcpy(locals, signature->params, local_count = signature->count);
    declare(function);
    EMIT("{\n");
    count();
    for (uint32_t groups = count(); groups > 0; groups--) {
        uint32_t more = below(MAX_LOCALS - local_count);
        for (int type = variable_type(); more > 0; more--) {
            EMIT("%s v%" PRIu32 "=0;", TYPE_NAMES[type], local_count);
            locals[local_count++] = (unsigned char)type;
        }
    }

    /* A first, silent pass learns which slots to declare. */
    const unsigned char *code = next;
    memset(tallest, 0, sizeof tallest);
    out = NULL, translate(code, signature->result), out = file;
    for (int type = I32; type < VOID; type++) {
        for (int at = 0; at < tallest[type]; at++) EMIT("%s %s=0;", TYPE_NAMES[type], slot(type, at));
    }
    translate(code, signature->result);
    EMIT("return %s;}\n", signature->result == VOID ? "" : pop());
}

/* The start function is written last, from what the sections left here. */
static const unsigned char *global_section, *data_section;
static uint32_t data_count, pages;
static const Function *start;

static void constant_expression(void) {
    int opcode = byte();
    require(opcode >= 0x41 && opcode <= 0x44, "unsupported initializer");
    constant(opcode);
    require(byte() == 0x0b, "unsupported initializer");
}

static void add_function(const char *import) {
    Function *function = &functions[function_count];
    function->signature = &signatures[below(signature_count)];
    import ? sprintf(function->name, "wasi_%s", import) : sprintf(function->name, "fn%" PRIu32, function_count);
    function_count++;
    import_count += import != NULL;
    declare(function);
    EMIT(";\n");
}

static void read_signature(Signature *signature) {
    require(byte() == 0x60, "unsupported type");
    signature->params = allocate(signature->count = count(), 1);
    for (uint32_t i = 0; i < signature->count; i++) signature->params[i] = (unsigned char)variable_type();
    signature->result = below(2) ? variable_type() : VOID;
}

static void section(int id) {
    char name[64];
    uint32_t entries = id == 0 || id == 12 ? 0 : count();
    require(id != 4 && id != 8 && id != 9 && id <= 12, "unsupported section");
    if (id == 1) signatures = allocate(signature_count = entries, sizeof *signatures);
    if (id == 6) global_section = next, global_count = entries;
    if (id == 11) data_section = next, data_count = entries;
    if (id == 6) globals = allocate(entries, 1);
    if (id == 10) require(entries == function_count - import_count, "a function has no code");
    for (uint32_t i = 0; i < entries; i++) {
        if (id == 1) read_signature(&signatures[i]);
        if (id == 2) read_name(name, sizeof name), read_name(name, sizeof name), below(1), add_function(name);
        if (id == 3) add_function(NULL);
        if (id == 5) pages = below(2) ? (pages = below(65537), leb(0), pages) : below(65537);
        if (id == 10) define(&functions[import_count + i]);
        if (id == 6) {
            FILE *file = out;
            globals[i] = (unsigned char)variable_type(), byte();
            EMIT("static %s g%" PRIu32 ";\n", TYPE_NAMES[globals[i]], i);
            out = NULL, constant_expression(), out = file;
        }
        if (id == 7) {
            read_name(name, sizeof name);
            int is_start = byte() == 0 && strcmp(name, "_start") == 0;
            is_start ? (void)(start = &functions[below(function_count)]) : (void)leb(0);
        }
    }
}

static void define_start(void) {
    require(start != NULL, "the module exports no `_start`");
    EMIT("void wasm_start(void){\nif(grow(%" PRIu32 "))trap();\n", pages);
    next = global_section;
    for (uint32_t i = 0; i < global_count; i++) byte(), byte(), EMIT("g%" PRIu32 "=", i), constant_expression(), EMIT(";\n");
    next = data_section;
    for (uint32_t i = 0; i < data_count; i++) {
        below(1);
        EMIT("{u32 at="), constant_expression(), EMIT(";static const unsigned char data[]={");
        uint32_t size = count();
        for (uint32_t at = 0; at < size; at++) {
            int value = byte();
            EMIT("%d,%s", value, at % 32 == 31 ? "\n" : "");
        }
        EMIT("0};memcpy(wasm_memory(at,%" PRIu32 "),data,%" PRIu32 ");}\n", size, size);
    }
    EMIT("%s();}\n", start->name);
}

int main(int argc, char **argv) {
    enum { MAX_BYTES = 16 << 20 };
    require(argc == 3, "usage: wasm2c IN.wasm OUT.c");
    FILE *in = fopen(argv[1], "rb");
    require(in != NULL, "cannot read the module");
    unsigned char *module = allocate(MAX_BYTES, 1);
    size_t size = fread(module, 1, MAX_BYTES, in);
    require(size >= 8 && size < MAX_BYTES && memcmp(module, "\0asm\1\0\0\0", 8) == 0, "not a WebAssembly module of under 16 MiB");
    require((out = fopen(argv[2], "wb")) != NULL, "cannot write the output");

    functions = allocate(size, sizeof *functions);
    fputs(PRELUDE, out);
    for (next = module + 8, end = module + size; next < end;) {
        int id = byte();
        uint32_t length = count();
        const unsigned char *after = next + length;
        require(length <= (size_t)(end - next), "the module is cut short");
        section(id);
        next = after;
    }
    define_start();
    require(!ferror(out) && fclose(out) == 0, "cannot write the output");
    return 0;
}
