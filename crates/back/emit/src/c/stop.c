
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
    CE_CHECK(CE_STACK_POINTER >= CE_LOAD(u64, cerune_state.bytes + $STACK_LIMIT) + frame, $STACK_OVERFLOW, site);
}
