// Reads and writes the file of an image.

#include "rt.h"

#include <errno.h>

static const u8 magic[] = IMAGE_MAGIC;
enum { VERSION_AT = sizeof magic, CHECKSUM_AT = VERSION_AT + 4 };

// CRC-32, sixteen bytes a step. `tables[n]` is for a byte that `n` more follow.
static u32 checksum(const u8 *at, size_t size) {
    static u32 tables[16][256];
    for (u32 byte = 0; byte < 256; byte++) {
        u32 rest = byte;
        for (int bit = 0; bit < 8; bit++) rest = rest >> 1 ^ (rest & 1) * CHECKSUM_POLYNOMIAL;
        tables[0][byte] = rest;
    }
    for (int n = 1; n < 16; n++)
        for (int byte = 0; byte < 256; byte++)
            tables[n][byte] = tables[n - 1][byte] >> 8 ^ tables[0][tables[n - 1][byte] & 255];

#define FOUR(n, a, b, c, d) (tables[n + 3][a] ^ tables[n + 2][b] ^ tables[n + 1][c] ^ tables[n][d])
    u32 sum = 0xFFFFFFFF;
    for (; size >= 16; at += 16, size -= 16) {
        u32 first = sum ^ get32(at);
        sum = FOUR(0, at[12], at[13], at[14], at[15]) ^ FOUR(4, at[8], at[9], at[10], at[11]) ^
              FOUR(8, at[4], at[5], at[6], at[7]) ^ FOUR(12, first & 255, first >> 8 & 255, first >> 16 & 255, first >> 24);
    }
    for (; size > 0; at++, size--) sum = sum >> 8 ^ tables[0][(sum ^ *at) & 255];
    return ~sum;
}

typedef struct {
    const Image *image;
    Bytes rest;
} Reader;

static const u8 *take(Reader *reader, u64 size) {
    if (size > reader->rest.size) fail(reader->image, "it is damaged: it ends too soon");
    reader->rest.start += size;
    reader->rest.size -= (size_t)size;
    return reader->rest.start - size;
}

static u32 number(Reader *reader) { return get32(take(reader, 4)); }

static Bytes blob(Reader *reader) {
    u32 size = number(reader);
    return (Bytes){take(reader, size), size};
}

// Room for the items of a list. Each takes at least eight bytes of the file, which bounds what this asks for.
static void *list(Reader *reader, u32 *count, size_t item_size) {
    *count = number(reader);
    if (*count > reader->rest.size / 8) fail(reader->image, "it is damaged: it ends too soon");
    void *items = calloc((size_t)*count + 1, item_size);
    if (!items) fail(reader->image, "there is no room for its tables");
    return items;
}

void load_image(Image *image, Bytes file) {
    if (file.size < SEAL_SIZE || memcmp(file.start, magic, sizeof magic) != 0) fail(image, "it is not a Cerune image");
    unsigned long version = get32(file.start + VERSION_AT);
    if (version != IMAGE_VERSION) fail(image, "it is of version %lu, and not %u", version, IMAGE_VERSION);
    Reader reader = {image, {file.start + SEAL_SIZE, file.size - SEAL_SIZE}};
    if (get32(file.start + CHECKSUM_AT) != checksum(reader.rest.start, reader.rest.size))
        fail(image, "it is damaged: its checksum is wrong");

    image->heap = get64(take(&reader, 8));
    image->program = reader.rest;
    image->state = number(&reader);
    image->start = number(&reader);
    image->main = number(&reader);
    image->stop = number(&reader);
    image->functions = list(&reader, &image->function_count, sizeof(Function));
    for (u32 i = 0; i < image->function_count; i++) {
        Function *function = &image->functions[i];
        function->name = blob(&reader);
        function->parameter_count = number(&reader);
        function->register_count = number(&reader);
        function->frame_size = number(&reader);
        function->site = number(&reader);
        function->length = number(&reader);
        function->code = take(&reader, (u64)function->length * INSTRUCTION_SIZE);
    }
    image->program.size -= reader.rest.size;
    image->initializers = list(&reader, &image->initializer_count, sizeof(Initializer));
    for (u32 i = 0; i < image->initializer_count; i++) {
        image->initializers[i].function = number(&reader);
        image->initializers[i].name = blob(&reader);
    }
    image->memory = blob(&reader);
    if (reader.rest.size > 0) fail(image, "it is damaged: it goes on after its end");
}

static u8 *put(u8 *at, const void *bytes, size_t size) { return (u8 *)memcpy(at, bytes, size) + size; }
static u8 *put32(u8 *at, u32 word) { return put(at, &word, sizeof word); }

void save_image(const Machine *machine, const char *path) {
    const Image *image = machine->image;
    u32 used = (u32)machine->heap;
    while (used > 0 && machine->memory[used - 1] == 0) used--;

    size_t size = SEAL_SIZE + 8 + image->program.size + 4 + 4 + used;
    u8 *bytes = malloc(size);
    if (!bytes) fail(image, "there is no room to save it");
    u8 *at = put(bytes + SEAL_SIZE, &machine->heap, 8);
    at = put(at, image->program.start, image->program.size);
    at = put32(at, 0);
    put(put32(at, used), machine->memory, used);
    put32(put32(put(bytes, magic, sizeof magic), IMAGE_VERSION), checksum(bytes + SEAL_SIZE, size - SEAL_SIZE));

    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        fail(image, "cannot write %s: %s", path, strerror(errno));
    free(bytes);
}
