
CE_INLINE int ce_is_sharing(void) { return cerune_state.bytes[$IS_SHARING]; }

static void ce_run_thread(void *state) {
    memcpy(cerune_state.bytes, state, sizeof cerune_state.bytes - 8);
    // The system keeps the thread's own variables on its stack too.
    CE_STORE(u64, cerune_state.bytes + $STACK_LIMIT, CE_STACK_POINTER - CERUNE_STACK_SIZE + $RESERVE);
    $ENTRY(0, 0);
}

#define CE_THREAD_STACK ((size_t)CERUNE_STACK_SIZE + (1 << 21))
#ifdef _WIN32
static DWORD WINAPI ce_thread(void *state) { return ce_run_thread(state), 0; }

static u8 cerune_os_start_thread(u64 state) {
    return CreateThread(0, CE_THREAD_STACK, ce_thread, CE_POINTER(state), STACK_SIZE_PARAM_IS_A_RESERVATION, 0) != 0;
}
#else
static void *ce_thread(void *state) { return ce_run_thread(state), state; }

static u8 cerune_os_start_thread(u64 state) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0) return 0;
    int failed = pthread_attr_setstacksize(&attributes, CE_THREAD_STACK) != 0 ||
                 pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) != 0 ||
                 pthread_create(&thread, &attributes, ce_thread, CE_POINTER(state)) != 0;
    pthread_attr_destroy(&attributes);
    return !failed;
}
#endif
