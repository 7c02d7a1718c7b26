/* cerune build-lib geometry.ceru && cc main.c libgeometry.a -o main */
#include <stdio.h>
#include <stdlib.h>

#include "geometry.h"

void cerune_on_stop(const char *code, const char *file, uint32_t line, uint32_t column, const char *message,
                    int64_t message_length) {
    printf("%s at %s:%u:%u%.*s\n", code, file, line, column, (int)message_length, message);
    exit(0);
}

int main(void) {
    printf("%g\n", distance(0, 0, 3, 4));
    printf("%d\n", area(6, 7));
    printf("%d\n", area(100000, 100000));
    return 1;
}
