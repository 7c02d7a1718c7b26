//@ start
static void cerune_os_start(void) { signal(SIGPIPE, SIG_IGN); }
//@ read write
// Whether a transfer that failed is worth another try, for which it then waits.
static int ce_may_retry(i64 handle, short event) {
    struct pollfd wanted = {(int)handle, event, 0};
    return errno == EINTR || (errno == EAGAIN && poll(&wanted, 1, -1) >= 0);
}
//@ read
static i64 cerune_os_read(i64 handle, u64 to, i64 count) {
    i64 done;
    do done = read((int)handle, CE_POINTER(to), CE_PORTION(count));
    while (done < 0 && ce_may_retry(handle, POLLIN));
    return ce_outcome(done);
}
//@ write
static i64 cerune_os_write(i64 handle, u64 from, i64 count) {
    i64 done;
    do done = write((int)handle, CE_POINTER(from), CE_PORTION(count));
    while (done < 0 && ce_may_retry(handle, POLLOUT));
    return ce_outcome(done);
}
//@ now_ns
static i64 cerune_os_now_ns(void) {
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (i64)now.tv_sec * 1000000000 + now.tv_nsec;
}
//@ open open_root
static int ce_root = -1;
//@ open_root
static i64 cerune_os_open_root(u64 path) {
    ce_root = open(CE_POINTER(path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return ce_root >= 0 ? 0 : errno == ENOTDIR ? CE_NOT_REGULAR : ce_outcome(-1);
}
//@ open
static i64 cerune_os_open(u64 path, i64 mode) {
    int directory = mode >= CE_READ_IN_ROOT ? ce_root : AT_FDCWD;
    if (mode != CE_READ_IN_ROOT) {
        int how = mode == CE_READ ? O_RDONLY : O_WRONLY | O_CREAT | O_EXCL;
        return ce_outcome(openat(directory, CE_POINTER(path), how | O_CLOEXEC, 0666));
    }
    // Looks before, since opening a device has effects, and after, since the name may have moved on.
    struct stat status;
    if (fstatat(directory, CE_POINTER(path), &status, AT_SYMLINK_NOFOLLOW) != 0) return ce_outcome(-1);
    if (!S_ISREG(status.st_mode)) return CE_NOT_REGULAR;
    int handle = openat(directory, CE_POINTER(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (handle < 0 || (fstat(handle, &status) == 0 && S_ISREG(status.st_mode))) return ce_outcome(handle);
    close(handle);
    return CE_NOT_REGULAR;
}
//@ replace
static i64 cerune_os_replace(u64 from, u64 to) {
    struct stat status;
    if (stat(CE_POINTER(to), &status) == 0) chmod(CE_POINTER(from), status.st_mode & 0777);
    return ce_outcome(rename(CE_POINTER(from), CE_POINTER(to)));
}
//@ remove
static i64 cerune_os_remove(u64 path) { return ce_outcome(remove(CE_POINTER(path))); }
//@ make_dir
static i64 cerune_os_make_dir(u64 path) { return ce_outcome(mkdir(CE_POINTER(path), 0777)); }
//@ kind
static i64 cerune_os_kind(u64 path) {
    struct stat status;
    if (stat(CE_POINTER(path), &status) != 0) return ce_outcome(-1);
    return S_ISREG(status.st_mode) ? CE_FILE : S_ISDIR(status.st_mode) ? CE_DIRECTORY : CE_OTHER_KIND;
}
//@ list
static i64 cerune_os_list(u64 path, u64 to, i64 capacity) {
    DIR *directory = opendir(CE_POINTER(path));
    if (!directory) return ce_outcome(-1);
    i64 size = 0;
    for (struct dirent *entry; (entry = readdir(directory));) size = ce_list_name(entry->d_name, to, size, capacity);
    closedir(directory);
    return size;
}
//@ main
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
    u64 size = stack.rlim_cur < CERUNE_STACK_SIZE ? stack.rlim_cur : CERUNE_STACK_SIZE;
    ce_run(CE_STACK_POINTER - size, count, arguments);
    return 0;
}
