// Checks an image once, so that the machine need not check each instruction.
//
// In a verified image every register lies within its function's window, every jump and call has a target, and no
// code runs off its end. Addresses are not checked: the machine wraps them into its own memory.

#include "rt.h"

static const u8 forms[OP_COUNT] = FORMS_OF_OPS;
static const u8 host_parameter_counts[HOST_COUNT] = PARAMETERS_OF_HOST_CALLS;

static int takes(const Image *image, u32 function, u32 parameter_count) {
    return function < image->function_count && image->functions[function].parameter_count == parameter_count;
}

static const char *table_fault(const Function *function, u32 position, u32 last) {
    if (last >= function->length - position - 1) return "has no table of jumps";
    for (u32 entry = position + 1; entry <= position + 1 + last; entry++)
        if (FIELD_OP(function->code + entry * INSTRUCTION_SIZE) != OP_JUMP) return "has no table of jumps";
    return NULL;
}

static const char *call_fault(const Function *function, const u8 *at, u32 parameter_count) {
    u64 end = (u64)FIELD_B(at) + ARGUMENTS + parameter_count;
    return end > function->register_count ? "has no registers for its arguments" : NULL;
}

static const char *fault(const Image *image, const Function *function, u32 position) {
    const u8 *at = function->code + position * INSTRUCTION_SIZE;
    u32 k = FIELD_K(at), window = function->register_count;
    if (FIELD_OP(at) >= OP_COUNT || FIELD_TEST(at) >= TEST_COUNT || FIELD_IS_IMMEDIATE(at) > 1) return "is unknown";
    // No branch on `is_immediate`, which could not be predicted.
    u64 c = FIELD_C(at) & ((u64)FIELD_IS_IMMEDIATE(at) - 1);
    if (FIELD_A(at) >= window || FIELD_B(at) >= window || c >= window) return "names no register";
    switch (forms[FIELD_OP(at)]) {
    case FORM_SELECT: return k >= window ? "names no register" : NULL;
    case FORM_INDEXED: return FIELD_IS_IMMEDIATE(at) ? "has an immediate for an index" : NULL;
    case FORM_BRANCH: case FORM_JUMP: return k >= function->length ? "jumps out of the function" : NULL;
    case FORM_SWITCH: return table_fault(function, position, k);
    case FORM_STOP: case FORM_STOP_IF: return FIELD_CODE(at) >= STOP_COUNT ? "has no known stop code" : NULL;
    case FORM_CALL:
        return k >= image->function_count ? "calls no function"
                                          : call_fault(function, at, image->functions[k].parameter_count);
    case FORM_CALL_HOST: return k >= HOST_COUNT ? "calls no function" : call_fault(function, at, host_parameter_counts[k]);
    default: return NULL;
    }
}

static void verify_function(const Image *image, const Function *function) {
    int size = (int)function->name.size;
    const u8 *name = function->name.start;
    if (function->register_count <= function->parameter_count || function->register_count > MAX_REGISTERS)
        fail(image, "it is damaged: in function `%.*s`, the count of registers is out of range", size, name);
    for (u32 position = 0; position < function->length; position++) {
        const char *found = fault(image, function, position);
        if (found)
            fail(image, "it is damaged: in function `%.*s`, instruction %lu %s", size, name, (unsigned long)position, found);
    }
    int last = function->length ? forms[FIELD_OP(function->code + (function->length - 1) * INSTRUCTION_SIZE)] : FORM_PLAIN;
    if (last != FORM_END && last != FORM_JUMP && last != FORM_STOP)
        fail(image, "it is damaged: in function `%.*s`, the code runs off its end", size, name);
}

void verify_image(const Image *image) {
    int has_entries = takes(image, image->start, 2) && takes(image, image->stop, 1) &&
                      (image->main == ABSENT || takes(image, image->main, 0));
    for (u32 i = 0; i < image->initializer_count; i++) has_entries &= takes(image, image->initializers[i].function, 0);
    if (!has_entries) fail(image, "it is damaged: an entry point is missing, or takes the wrong parameters");
    if (image->memory.size > image->heap || (u64)image->state + 4 > image->heap)
        fail(image, "it is damaged: its data reaches into the free memory");
    u64 total = 0;
    for (u32 i = 0; i < image->function_count; i++) {
        total += image->functions[i].length;
        if (total > MAX_INSTRUCTIONS) fail(image, "it is damaged: it has more than %u instructions", MAX_INSTRUCTIONS);
        verify_function(image, &image->functions[i]);
    }
}
