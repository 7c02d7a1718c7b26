// The constants and layouts of macOS. `headers.c` holds them to Apple's own headers.
#include <stdint.h>

#define ERRORS(X)                                                                                                      \
    X(EPERM, 1) X(ENOENT, 2) X(EINTR, 4) X(EIO, 5) X(ENXIO, 6) X(EBADF, 9) X(ENOMEM, 12) X(EACCES, 13) X(EBUSY, 16)    \
    X(EEXIST, 17) X(EXDEV, 18) X(ENOTDIR, 20) X(EISDIR, 21) X(EINVAL, 22) X(EMFILE, 24) X(EFBIG, 27) X(ENOSPC, 28)     \
    X(EROFS, 30) X(EPIPE, 32) X(EAGAIN, 35) X(ELOOP, 62) X(ENAMETOOLONG, 63) X(ENOTEMPTY, 66) X(EDQUOT, 69)            \
    X(EILSEQ, 92) X(EOPNOTSUPP, 102) X(E2BIG, 7) X(ENOEXEC, 8) X(ECHILD, 10) X(ESPIPE, 29)
#define OPEN_FLAGS(X)                                                                                                  \
    X(O_WRONLY, 1) X(O_RDWR, 2) X(O_NONBLOCK, 4) X(O_APPEND, 8) X(O_NOFOLLOW, 0x100) X(O_CREAT, 0x200)                 \
    X(O_TRUNC, 0x400) X(O_EXCL, 0x800) X(O_DIRECTORY, 0x100000) X(O_CLOEXEC, 0x1000000)
#define AT_FLAGS(X) X(AT_SYMLINK_NOFOLLOW, 0x20)
#define MAP_FLAGS(X) X(MAP_PRIVATE, 2) X(MAP_FIXED, 0x10) X(MAP_NORESERVE, 0x40) X(MAP_ANON, 0x1000)
#define SETTINGS(X) X(_SC_NPROCESSORS_ONLN, 58)
#define MASK_CHANGES(X) X(SIG_BLOCK, 1) X(SIG_UNBLOCK, 2) X(SIG_SETMASK, 3)
// Linux has the same numbers for these.
#define SIGNALS(X) X(SIGHUP, 1) X(SIGINT, 2) X(SIGQUIT, 3) X(SIGKILL, 9) X(SIGPIPE, 13) X(SIGTERM, 15)
#define WAIT_FLAGS(X) X(WNOHANG, 1)
#define OTHER_NUMBERS(X)                                                                                               \
    X(AT_FDCWD, -2) X(CLOCK_REALTIME, 0) X(CLOCK_UPTIME_RAW, 8) X(ACL_TYPE_EXTENDED, 0x100) X(PATH_MAX, 1024)          \
    X(F_SETFL, 4) X(F_DUPFD_CLOEXEC, 67)

#define DECLARE(name, value) DARWIN_##name = value,
enum { OTHER_NUMBERS(DECLARE) };

typedef struct {
    int32_t st_dev;
    uint16_t st_mode, st_nlink;
    uint64_t st_ino;
    uint32_t st_uid, st_gid;
    int32_t st_rdev;
    int64_t accessed[2], st_mtimespec[2], other_times[4], st_size, rest[5];
} DarwinStat;

typedef struct {
    uint64_t d_ino, d_seekoff;
    uint16_t d_reclen, d_namlen;
    uint8_t d_type;
    char d_name[1024];
} DarwinEntry;
