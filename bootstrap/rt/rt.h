// What the parts of `cerune-rt` share. docs/images.md defines the format and the machine.
//
// Instructions are run where they lie in the file, so that a start costs one checksum and one check of each.

#define _DEFAULT_SOURCE 1

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The compiler writes this, from its own tables.
#include "bytecode.h"

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;

// `main` has checked that the machine is little-endian.
static inline u8 get8(const u8 *at) { return *at; }
static inline uint16_t get16(const u8 *at) { uint16_t word; memcpy(&word, at, sizeof word); return word; }
static inline u32 get32(const u8 *at) { u32 word; memcpy(&word, at, sizeof word); return word; }
static inline u64 get64(const u8 *at) { u64 word; memcpy(&word, at, sizeof word); return word; }

typedef struct {
    const u8 *start;
    size_t size;
} Bytes;

typedef struct {
    Bytes name;
    u32 parameter_count, register_count, frame_size, site, length;
    const u8 *code;
} Function;

typedef struct {
    u32 function;
    Bytes name;
} Initializer;

typedef struct {
    const char *path;
    u64 heap;
    u32 state, start, main, stop, function_count, initializer_count;
    Function *functions;
    Initializer *initializers;
    Bytes memory;
    // From `state` through the last function: what a warm image has in common with this one.
    Bytes program;
} Image;

typedef struct {
    const Image *image;
    // `mask + 1` bytes, a power of two, and some zeros, so that masking an address is all the check it needs.
    u8 *memory;
    u64 mask;
    // The heap is free from `heap` up to `frames_start`.
    u64 heap, frames_start, frames_end;
    u64 *registers, *registers_end;
    // The one that is running, or null.
    const Initializer *initializer;
} Machine;

// main.c. Reports a fault and ends the process.
void fail(const Image *image, const char *format, ...);

// image.c
void load_image(Image *image, Bytes file);
void save_image(const Machine *machine, const char *path);

// verify.c
void verify_image(const Image *image);

// machine.c. Calls an entry point. After a stop it does not return.
void enter(Machine *machine, u32 function, u64 first, u64 second);

// system.c
Bytes read_file(const Image *image);
u64 call_host(Machine *machine, u32 call, const u64 *arguments);

// Null unless all of the bytes lie in memory.
static inline u8 *span(const Machine *machine, u64 start, u64 size) {
    return start <= machine->mask && size <= machine->mask + 1 - start ? machine->memory + start : NULL;
}
