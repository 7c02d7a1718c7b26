// What the loader and its stand-ins for libSystem know of each other.
#include <stdint.h>

#ifdef __aarch64__
enum { PROCESSOR = 0x0100000c, PROCESSOR_VARIANT = 0, PAGE = 0x4000 };
#else
enum { PROCESSOR = 0x01000007, PROCESSOR_VARIANT = 3, PAGE = 0x1000 };
#endif

// Ends the process with status 127.
_Noreturn void refuse(const char *why, const char *detail);

// The function for a symbol of libSystem. It refuses a symbol that it does not know.
void *stand_in(const char *symbol);
