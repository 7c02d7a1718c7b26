
// A string or dynamic array points to a buffer, which starts with the count of its holders.
CE_INLINE void ce_retain(ptr buffer) { CE_STORE(i64, buffer, CE_LOAD(i64, buffer) + 1); }

CE_INLINE void ce_release(ptr buffer, void (*free_buffer)(ptr)) {
    i64 left = CE_LOAD(i64, buffer) - 1;
    CE_STORE(i64, buffer, left);
    if (left == 0) free_buffer(buffer);
}

CE_INLINE ptr ce_unshare(ptr buffer, ptr (*duplicate)(ptr), i32 site) {
    if (CE_LOAD(i64, buffer) == 1) return buffer;
    ce_blame(site);
    return duplicate(buffer);
}
