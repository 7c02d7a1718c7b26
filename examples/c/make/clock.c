#include <stdio.h>

void show_time(int hours, int minutes) {
    printf("%02d:%02d\n", hours, minutes);
}
