// `cerune-rt`: runs an image, or runs its initializers and saves the warm heap.

#include "rt.h"

#include <stdarg.h>

// Sizes of memory, as powers of two. Saving takes the same on every machine, so that no address depends on it.
enum { LEAST_MEMORY = 26, MOST_MEMORY = sizeof(void *) < 8 ? 30 : 35, MEMORY_FOR_SAVING = 30 };
enum { SPARE_BYTES = 16, MOST_FRAME_BYTES = 5 << 28, REGISTER_COUNT = 1 << 25 };

void fail(const Image *image, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "cerune: failed to run %s: ", image->path);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

// Zeros from `calloc` take no room until they are touched.
static Machine make_machine(const Image *image, int least, int most) {
    Machine machine = {.image = image, .registers = calloc(REGISTER_COUNT, sizeof(u64))};
    for (int power = most; power >= least && !machine.memory; power--) {
        machine.frames_end = (u64)1 << power;
        machine.memory = calloc((size_t)machine.frames_end + SPARE_BYTES, 1);
    }
    u64 size = machine.frames_end;
    machine.mask = size - 1;
    machine.frames_start = size - (size / 4 < MOST_FRAME_BYTES ? size / 4 : MOST_FRAME_BYTES);
    if (!machine.registers || !machine.memory || image->heap > machine.frames_start)
        fail(image, "there is no room for its memory");
    machine.registers_end = machine.registers + REGISTER_COUNT;
    machine.heap = (image->heap + 7) / 8 * 8;
    memcpy(machine.memory, image->memory.start, image->memory.size);
    return machine;
}

// Gives the address of `size` bytes above the frames.
static u64 reserve(Machine *machine, u64 size) {
    size = (size + 7) / 8 * 8;
    if (size > machine->frames_end - machine->frames_start) fail(machine->image, "there is no room for its arguments");
    return machine->frames_end -= size;
}

static u64 push_arguments(Machine *machine, int count, char **words) {
    u64 list = reserve(machine, 8 * (u64)count);
    for (int i = 0; i < count; i++) {
        u64 address = reserve(machine, strlen(words[i]) + 1);
        strcpy((char *)machine->memory + address, words[i]);
        memcpy(machine->memory + list + 8 * i, &address, 8);
    }
    return list;
}

// Cold init: runs the queue that genesis left.
static void initialize(Machine *machine) {
    for (u32 i = 0; i < machine->image->initializer_count; i++) {
        machine->initializer = &machine->image->initializers[i];
        enter(machine, machine->initializer->function, 0, 0);
    }
    machine->initializer = NULL;
}

int main(int count, char **words) {
    int saves = count == 4 && strcmp(words[1], "--save") == 0;
    if (!saves && (count < 2 || words[1][0] == '-')) {
        fputs("usage: cerune-rt IMAGE [ARGUMENT...]   run an image\n"
              "       cerune-rt --save OUT IMAGE      run its initializers, and save the warm image\n", stderr);
        return 1;
    }
    static Image image;
    static Machine machine;
    image.path = words[saves ? 3 : 1];
    if (get16((const u8 *)"\1") != 1) fail(&image, "this machine is not little-endian");
    load_image(&image, read_file(&image));
    verify_image(&image);

    if (saves) {
        machine = make_machine(&image, MEMORY_FOR_SAVING, MEMORY_FOR_SAVING);
        enter(&machine, image.start, 0, 0);
        initialize(&machine);
        save_image(&machine, words[2]);
    } else {
        machine = make_machine(&image, LEAST_MEMORY, MOST_MEMORY);
        enter(&machine, image.start, (u64)count - 1, push_arguments(&machine, count - 1, words + 1));
        initialize(&machine);
        if (image.main != ABSENT) enter(&machine, image.main, 0, 0);
    }
    return 0;
}
