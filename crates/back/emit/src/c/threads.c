
// A string or dynamic array points to a buffer, which starts with the count of its holders. While threads share buffers,
// counts change atomically, and those of constants not at all. Without GNU's extensions there is one thread.
#ifdef __GNUC__
#define CE_PER_THREAD __thread
#define CE_HOLDERS(buffer) __atomic_load_n((i64 *)(buffer), __ATOMIC_ACQUIRE)
#define CE_COUNT(buffer, step) __atomic_add_fetch((i64 *)(buffer), step, __ATOMIC_ACQ_REL)
#else
#define CE_PER_THREAD
#define CE_HOLDERS(buffer) CE_LOAD(i64, buffer)
#define CE_COUNT(buffer, step) (*(i64 *)(buffer) += step)
#endif

CE_INLINE int ce_is_sharing(void);

// The runtime reads a count as it does any other word.
CE_INLINE i64 ce_raw_word(ptr at) { return (uintptr_t)at % 8 == 0 ? CE_HOLDERS(at) : CE_LOAD(i64, at); }

// Gives the new count.
CE_INLINE i64 ce_count(ptr buffer, i64 step) {
    i64 holders = CE_HOLDERS(buffer);
    if (ce_is_sharing() && holders != 1) return holders >> 56 ? holders : CE_COUNT(buffer, step);
    if (ce_is_sharing() && step > 0) return CE_COUNT(buffer, step);
    CE_STORE(i64, buffer, holders + step);
    return holders + step;
}

CE_INLINE void ce_retain(ptr buffer) { ce_count(buffer, 1); }

CE_INLINE void ce_release(ptr buffer, void (*free_buffer)(ptr)) {
    if (ce_count(buffer, -1) == 0) free_buffer(buffer);
}

CE_INLINE ptr ce_unshare(ptr buffer, ptr (*duplicate)(ptr), i32 site) {
    if (CE_HOLDERS(buffer) == 1) return buffer;
    ce_blame(site);
    return duplicate(buffer);
}
