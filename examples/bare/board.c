// What a Cerune program that prints and allocates asks of its surroundings, on QEMU's `pc` and `virt` boards.
#include <stddef.h>
#include <stdint.h>

int main(int argc, char **argv);

#ifdef __x86_64__
enum { SERIAL = 0x3f8, SERIAL_STATUS = 0x3fd, HAS_ROOM = 0x20, POWER = 0x604, SLEEP = 0x2000 };

static void put(char byte) {
    uint8_t status;
    do __asm__ volatile("inb %1, %0" : "=a"(status) : "d"((uint16_t)SERIAL_STATUS));
    while (!(status & HAS_ROOM));
    __asm__ volatile("outb %0, %1" : : "a"(byte), "d"((uint16_t)SERIAL));
}

static void power_off(void) { __asm__ volatile("outw %0, %1" : : "a"((uint16_t)SLEEP), "d"((uint16_t)POWER)); }
#else
enum { SERIAL = 0x9000000, SERIAL_STATUS = 0x9000018, IS_FULL = 0x20 };

static void put(char byte) {
    while (*(volatile uint32_t *)SERIAL_STATUS & IS_FULL) {}
    *(volatile uint32_t *)SERIAL = (uint8_t)byte;
}

static void power_off(void) {
    register uint64_t system_off __asm__("x0") = 0x84000008;
    __asm__ volatile("hvc #0" : "+r"(system_off));
}
#endif

void cerune_write(int32_t stream, const char *bytes, int64_t count) {
    (void)stream;
    while (count-- > 0) put(*bytes++);
}

void *cerune_allocate(uint64_t size) {
    static _Alignas(8) char heap[16 << 20];
    static uint64_t used;
    if (size > sizeof heap - used) return NULL;
    used += size;
    return heap + used - size;
}

void cerune_exit(int32_t status) {
    (void)status;
    for (;;) power_off();
}

// Called by the start-up code, on its stack.
void boot(void) { cerune_exit(main(0, NULL)); }
