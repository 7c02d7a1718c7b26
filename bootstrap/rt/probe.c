// Reports the constants of the machine that it runs on, as the module `selfhost/image/target.ceru`.

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>

static long page_size(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return (long)system.dwPageSize;
}
#else
#include <unistd.h>

static long page_size(void) { return sysconf(_SC_PAGESIZE); }
#endif

#define REPORT(name) printf("    ErrorNumber { name: \"%s\", number: %d },\n", #name, name)

int main(void) {
    puts("// The machine that images are made for, as `bootstrap/rt/probe.c` reports it.\n");
    puts("pub type ErrorNumber {\n    name: string,\n    number: i64,\n}\n");
    printf("pub const PAGE_SIZE: i64 = %ld;\n", page_size());
    printf("/// The most memory that an image may start with.\npub const LARGEST_IMAGE: i64 = 1 << %d;\n\n",
           sizeof(void *) < 8 ? 28 : 31);
    puts("pub const ERRORS: [ErrorNumber] = [");
    REPORT(ENOENT);
    REPORT(EEXIST);
    REPORT(EACCES);
    REPORT(ENOTDIR);
    REPORT(EISDIR);
    REPORT(ENOTEMPTY);
    REPORT(ENOSPC);
    REPORT(EPIPE);
    puts("];");
    return fflush(stdout) != 0;
}
