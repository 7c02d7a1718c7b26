
// `arguments` holds the address of each argument, in eight bytes.
static void ce_run(u64 stack_end, int count, u64 *arguments) {
    CE_STORE(u64, cerune_state.bytes + $STACK_LIMIT, stack_end + $RESERVE);
    $ENTRY(count, (uintptr_t)arguments);
}

#ifdef _WIN32
int main(void) {
    int count;
    wchar_t **texts = CommandLineToArgvW(GetCommandLineW(), &count);
    u64 *arguments = texts ? calloc((size_t)count + 1, sizeof *arguments) : 0;
    if (!arguments) return 1;
    for (int at = 0; at < count; at++) {
        int size = 3 * (int)wcslen(texts[at]) + 2;
        char *text = calloc((size_t)size, 1);
        if (!text) return 1;
        // A lone surrogate becomes a byte that is no UTF-8, for the runtime to refuse.
        if (!WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, texts[at], -1, text, size, 0, 0)) strcpy(text, "\377");
        arguments[at] = (uintptr_t)text;
    }
    // The linker has set the stack's size.
    MEMORY_BASIC_INFORMATION stack;
    VirtualQuery(&count, &stack, sizeof stack);
    ce_run((uintptr_t)stack.AllocationBase, count, arguments);
    return 0;
}
#else
#include <sys/resource.h>

int main(int count, char **texts) {
    struct rlimit stack = {0, 0};
    getrlimit(RLIMIT_STACK, &stack);
#ifdef __linux__
    // Here a running program can let its stack grow further. The arguments and the environment lie on it too.
    u64 wanted = (u64)CERUNE_STACK_SIZE + $ARGUMENT_ROOM;
    stack.rlim_cur = stack.rlim_max < wanted ? stack.rlim_max : wanted;
    setrlimit(RLIMIT_STACK, &stack);
    getrlimit(RLIMIT_STACK, &stack);
#endif
    u64 *arguments = calloc((size_t)count + 1, sizeof *arguments);
    if (!arguments) return 1;
    for (int at = 0; at < count; at++) arguments[at] = (uintptr_t)texts[at];
    // The arguments may take a quarter of the limit.
    u64 room = stack.rlim_cur - (stack.rlim_cur / 4 < $ARGUMENT_ROOM ? stack.rlim_cur / 4 : $ARGUMENT_ROOM);
    u64 size = room < CERUNE_STACK_SIZE ? room : CERUNE_STACK_SIZE;
    ce_run(CE_STACK_POINTER - size, count, arguments);
    return 0;
}
#endif
