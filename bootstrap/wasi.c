/* As much of WASI preview 1 as the seed calls, over the C library: arguments, standard streams and whole files.
 * The seed sees two folders, `.` and `/`, and so reaches what its user may. */

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef uint32_t u32;
typedef uint64_t u64;

/* wasm2c defines these. */
unsigned char *wasm_memory(u64 at, u64 size);
void wasm_start(void);

enum { HERE = 3, ROOT = 4, MAX_HANDLES = 64, MAX_PATH_BYTES = 4096 };
enum { SUCCESS = 0, DENIED = 2, BAD_HANDLE = 8, EXISTS = 20, FAILED = 29, NOT_FOUND = 44, NO_SPACE = 51 };
enum { OPEN_TO_WRITE = 1, OPEN_ONLY_NEW = 4, TYPE_DIRECTORY = 3, TYPE_FILE = 4, FILESTAT_TYPE = 16 };

static FILE *files[MAX_HANDLES];
static char **arguments;

static u32 get32(u32 at) {
    const unsigned char *bytes = wasm_memory(at, 4);
    return bytes[0] | (u32)bytes[1] << 8 | (u32)bytes[2] << 16 | (u32)bytes[3] << 24;
}

static u32 put32(u32 at, size_t value) {
    unsigned char *bytes = wasm_memory(at, 4);
    for (int i = 0; i < 4; i++) bytes[i] = (unsigned char)(value >> 8 * i);
    return SUCCESS;
}

static u32 last_error(void) {
    return errno == ENOENT ? NOT_FOUND : errno == EACCES ? DENIED : errno == ENOSPC ? NO_SPACE : FAILED;
}

/* A path that is too long comes out empty, and so names nothing. */
static const char *host_path(char *path, u32 folder, u32 at, u32 length) {
    int written = snprintf(path, MAX_PATH_BYTES, "%s%.*s", folder == ROOT ? "/" : "", (int)length, (char *)wasm_memory(at, length));
    return written < MAX_PATH_BYTES ? path : "";
}

u32 wasi_args_sizes_get(u32 count_at, u32 size_at) {
    size_t count = 0, size = 0;
    while (arguments[count]) size += strlen(arguments[count++]) + 1;
    put32(count_at, count);
    return put32(size_at, size);
}

u32 wasi_args_get(u32 pointers, u32 bytes) {
    for (u32 i = 0; arguments[i]; i++) {
        u32 size = (u32)strlen(arguments[i]) + 1;
        memcpy(wasm_memory(bytes, size), arguments[i], size);
        put32(pointers + 4 * i, bytes);
        bytes += size;
    }
    return SUCCESS;
}

void wasi_proc_exit(u32 status) {
    exit((int)status);
}

/* Only the first piece is moved, which WASI allows. */
static u32 transfer(u32 handle, u32 pieces, u32 done_at, int is_write) {
    FILE *file = handle < MAX_HANDLES ? files[handle] : NULL;
    if (!file) return BAD_HANDLE;
    u32 size = get32(pieces + 4);
    unsigned char *bytes = wasm_memory(get32(pieces), size);
    size_t done = is_write ? fwrite(bytes, 1, size, file) : fread(bytes, 1, size, file);
    return (is_write && fflush(file) != 0) || ferror(file) ? last_error() : put32(done_at, done);
}

u32 wasi_fd_read(u32 handle, u32 pieces, u32 count, u32 done_at) {
    return count ? transfer(handle, pieces, done_at, 0) : put32(done_at, 0);
}

u32 wasi_fd_write(u32 handle, u32 pieces, u32 count, u32 done_at) {
    return count ? transfer(handle, pieces, done_at, 1) : put32(done_at, 0);
}

/* The C library's streams wait by themselves, so the seed never asks. */
u32 wasi_poll_oneoff(u32 subscriptions, u32 events, u32 count, u32 done_at) {
    (void)subscriptions, (void)events, (void)count;
    return put32(done_at, 0);
}

u32 wasi_fd_close(u32 handle) {
    FILE *file = handle < MAX_HANDLES ? files[handle] : NULL;
    if (!file) return BAD_HANDLE;
    files[handle] = NULL;
    return fclose(file) == 0 ? SUCCESS : last_error();
}

/* No stream is a terminal. */
u32 wasi_fd_fdstat_get(u32 handle, u32 status_at) {
    memset(wasm_memory(status_at, 24), 0, 24);
    return handle < MAX_HANDLES && files[handle] ? SUCCESS : BAD_HANDLE;
}

u32 wasi_fd_prestat_get(u32 handle, u32 status_at) {
    if (handle != HERE && handle != ROOT) return BAD_HANDLE;
    put32(status_at, 0);
    return put32(status_at + 4, 1);
}

u32 wasi_fd_prestat_dir_name(u32 handle, u32 name_at, u32 length) {
    memset(wasm_memory(name_at, length), handle == ROOT ? '/' : '.', length);
    return SUCCESS;
}

u32 wasi_path_filestat_get(u32 folder, u32 lookup, u32 at, u32 length, u32 status_at) {
    char path[MAX_PATH_BYTES];
    struct stat status;
    (void)lookup;
    if (stat(host_path(path, folder, at, length), &status) != 0) return last_error();
    memset(wasm_memory(status_at, 64), 0, 64);
    return put32(status_at + FILESTAT_TYPE, S_ISREG(status.st_mode) ? TYPE_FILE : S_ISDIR(status.st_mode) ? TYPE_DIRECTORY : 0);
}

/* Opens a file to read it, or an empty one to write. */
u32 wasi_path_open(u32 folder, u32 lookup, u32 at, u32 length, u32 how, u64 rights, u64 inherited, u32 flags, u32 handle_at) {
    char room[MAX_PATH_BYTES];
    const char *path = host_path(room, folder, at, length);
    struct stat status;
    u32 handle = ROOT + 1;
    (void)lookup, (void)rights, (void)inherited, (void)flags;
    while (handle < MAX_HANDLES && files[handle]) handle++;
    if (handle == MAX_HANDLES) return FAILED;
    if (how & OPEN_ONLY_NEW && stat(path, &status) == 0) return EXISTS;
    files[handle] = fopen(path, how & OPEN_TO_WRITE ? "wb" : "rb");
    return files[handle] ? put32(handle_at, handle) : last_error();
}

u32 wasi_path_rename(u32 folder, u32 at, u32 length, u32 new_folder, u32 new_at, u32 new_length) {
    char from[MAX_PATH_BYTES], room[MAX_PATH_BYTES];
    const char *to = host_path(room, new_folder, new_at, new_length);
#ifdef _WIN32
    remove(to);
#endif
    return rename(host_path(from, folder, at, length), to) == 0 ? SUCCESS : last_error();
}

u32 wasi_path_unlink_file(u32 folder, u32 at, u32 length) {
    char path[MAX_PATH_BYTES];
    return remove(host_path(path, folder, at, length)) == 0 ? SUCCESS : last_error();
}

u32 wasi_path_remove_directory(u32 folder, u32 at, u32 length) {
    return wasi_path_unlink_file(folder, at, length);
}

int main(int argc, char **argv) {
    (void)argc;
    arguments = argv;
    files[0] = stdin, files[1] = stdout, files[2] = stderr;
    wasm_start();
    return 0;
}
