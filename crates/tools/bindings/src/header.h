/* Written by cerune from a program's `export fn`s. Call them from one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* FUNCTIONS */

/* Define this to hear of a stop, such as "integer-overflow". The message, which has no NUL at its end, is that of a
 * `panic` or `assert`. It should not return: the process ends if it does. */
void cerune_on_stop(const char *code, const char *file, uint32_t line, uint32_t column,
                    const char *message, int64_t message_length);

#ifdef __cplusplus
}
#endif
