// The host functions, over the same calls to the operating system as the C output has.

#include "rt.h"

#include "../../crates/stdlib/c/hosted.c"

#ifdef _WIN32
static const u8 *contents(int handle, size_t size) {
    u8 *bytes = malloc(size);
    _setmode(handle, _O_BINARY);
    return bytes && _read(handle, bytes, (unsigned)size) == (int)size ? bytes : NULL;
}
#else
#include <sys/mman.h>

static const u8 *contents(int handle, size_t size) {
    const u8 *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, handle, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}
#endif

Bytes read_file(const Image *image) {
    struct stat status;
    int handle = open(image->path, O_RDONLY);
    if (handle < 0 || fstat(handle, &status) != 0) fail(image, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size == 0) fail(image, "it is not a Cerune image");
    Bytes file = {contents(handle, (size_t)status.st_size), (size_t)status.st_size};
    if (!file.start) fail(image, "%s", strerror(errno));
    close(handle);
    return file;
}

// Only the last block can grow or shrink. Gives the block, or 0.
static u64 resize(Machine *machine, u64 block, u64 old_size, u64 size) {
    if (block > machine->heap || old_size != machine->heap - block || size > machine->frames_start - block) return 0;
    machine->heap = block + size;
    return block;
}

static i64 discard(const Machine *machine, u64 start, u64 size) {
    u8 *bytes = span(machine, start, size);
    if (bytes) cerune_os_discard((uintptr_t)bytes, size);
    return bytes ? 0 : CE_FAILED;
}

// Memory ends in zeros that no store reaches, so text at any address has its NUL.
static u64 text(const Machine *machine, u64 address) { return (uintptr_t)(machine->memory + (address & machine->mask)); }

static i64 transfer(const Machine *machine, i64 (*call)(i64, u64, i64), u64 first, u64 start, u64 size) {
    u8 *bytes = span(machine, start, size);
    return bytes ? call((i64)first, (uintptr_t)bytes, (i64)size) : CE_FAILED;
}

static i64 list_names(i64 path, u64 to, i64 capacity) { return cerune_os_list((u64)path, to, capacity); }

static i64 replace_file(i64 path, u64 from, i64 count) { return cerune_os_replace((u64)path, from, count); }

// For a call that takes bytes and nothing else.
static i64 pass(const Machine *machine, i64 (*call)(u64, i64), const u64 *word) {
    u8 *bytes = span(machine, word[0], word[1]);
    return bytes ? call((uintptr_t)bytes, (i64)word[1]) : CE_FAILED;
}

static i64 describe(const Machine *machine, const u64 *word) {
    u8 *facts = span(machine, word[1], 5 * sizeof(u64));
    return facts ? cerune_os_describe(text(machine, word[0]), (uintptr_t)facts, word[2] != 0) : CE_FAILED;
}

static i64 spawn(const Machine *machine, const u64 *word) {
    u8 *plan = span(machine, word[0], word[1]);
    if (!plan || word[1] == 0 || plan[word[1] - 1] != 0 || word[2] > word[1]) return CE_FAILED;
    return cerune_os_spawn((uintptr_t)plan, (i64)word[1], (i64)word[2], (i64)word[3]);
}

static i64 stop(const Machine *machine, const u64 *word) {
    const Initializer *running = machine->initializer;
    if (running) fprintf(stderr, "cerune: failed to initialize %.*s\n", (int)running->name.size, running->name.start);
    return cerune_os_stop((i64)word[0], (u32)word[1], text(machine, word[2]), (i64)word[3]);
}

u64 call_host(Machine *machine, u32 call, const u64 *word) {
    // An image's heap lies in its own memory, and not in that of the C library.
    (void)cerune_os_allocate, (void)cerune_os_resize, (void)cerune_os_release;
    switch (call) {
    case HOST_START: cerune_os_start(); return 0;
    case HOST_EXIT: cerune_os_exit((u8)word[0]); return 0;
    case HOST_STOP: return stop(machine, word);
    case HOST_ALLOCATE: return resize(machine, machine->heap, 0, word[0]);
    case HOST_RESIZE: return resize(machine, word[0], word[1], word[2]);
    case HOST_RELEASE: return resize(machine, word[0], word[1], 0) != 0;
    case HOST_DISCARD: return discard(machine, word[0], word[1]);
    case HOST_READ: return transfer(machine, cerune_os_read, word[0], word[1], word[2]);
    case HOST_WRITE: return transfer(machine, cerune_os_write, word[0], word[1], word[2]);
    case HOST_IS_TERMINAL: return cerune_os_is_terminal();
    case HOST_NOW_NS: return cerune_os_now_ns();
    case HOST_ENTROPY: return cerune_os_entropy();
    case HOST_CONFINEMENT: return cerune_os_confinement();
    case HOST_OPEN_ROOT: return cerune_os_open_root(text(machine, word[0]));
    case HOST_OPEN: return cerune_os_open(text(machine, word[0]), (i64)word[1]);
    case HOST_CLOSE: return cerune_os_close((i64)word[0]);
    case HOST_REPLACE: return transfer(machine, replace_file, text(machine, word[0]), word[1], word[2]);
    case HOST_REMOVE: return cerune_os_remove(text(machine, word[0]));
    case HOST_MAKE_DIR: return cerune_os_make_dir(text(machine, word[0]));
    case HOST_KIND: return cerune_os_kind(text(machine, word[0]));
    case HOST_LIST: return transfer(machine, list_names, text(machine, word[0]), word[1], word[2]);
    case HOST_CREATE: return cerune_os_create(text(machine, word[0]), word[1] != 0, (i64)word[2]);
    case HOST_SEEK: return cerune_os_seek((i64)word[0], (i64)word[1], (i64)word[2]);
    case HOST_DESCRIBE: return describe(machine, word);
    case HOST_RENAME: return cerune_os_rename(text(machine, word[0]), text(machine, word[1]));
    case HOST_IS_WINDOWS: return cerune_os_is_windows();
    case HOST_VARIABLES: return pass(machine, cerune_os_variables, word);
    case HOST_DIRECTORY: return pass(machine, cerune_os_directory, word);
    case HOST_UNIX_NS: return cerune_os_unix_ns();
    case HOST_SLEEP: cerune_os_sleep((i64)word[0]); return 0;
    case HOST_IS_GRANTED: return cerune_os_is_granted((i64)word[0], text(machine, word[1]), (i64)word[2]);
    case HOST_PROCESS_CONFIG: return pass(machine, cerune_os_process_config, word);
    case HOST_SPAWN: return spawn(machine, word);
    case HOST_SEND: return pass(machine, cerune_os_send, word);
    case HOST_RECEIVE: return transfer(machine, cerune_os_receive, word[0] == 2 ? 2 : 1, word[1], word[2]);
    case HOST_PAUSE: cerune_os_pause((i64)word[0]); return 0;
    case HOST_WAIT: return cerune_os_wait(word[0] != 0);
    case HOST_KILL: cerune_os_kill(); return 0;
    case HOST_FINISH: cerune_os_finish(); return 0;
    default: return (u64)CE_FAILED;
    }
}
