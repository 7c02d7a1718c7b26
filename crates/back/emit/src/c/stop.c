
// A site of -1 leaves the blame where it is.
CE_INLINE void ce_blame(i32 site) {
    if (site != -1) CE_STORE(i32, cerune_state.bytes + $BLAMED, site);
}

static CE_STOPS void ce_stop(int code, i32 site) {
    ce_blame(site);
    $STOP((u8)code);
    CE_UNREACHABLE;
}

CE_INLINE void ce_check_stack(u64 frame, i32 site) {
    u64 pointer = CE_STACK_POINTER, limit = CE_LOAD(u64, cerune_state.bytes + $STACK_LIMIT);
    // Far below the limit lie the stacks of C's other threads, which may call an export.
    CE_CHECK(pointer >= limit + frame || ($HAS_EXPORTS && pointer + $RESERVE < limit), $STACK_OVERFLOW, site);
}
