// Runs a Mach-O executable on Linux: `loader PROGRAM ARGUMENTS…`.
//
// It refuses a file that XNU (`mach_loader.c`) or dyld (`Header.cpp`, `Image.cpp`) would, by their strictest rules. It
// then maps the file away from its own address, applies its fixups, and binds its imports to `libsystem.c`. It shares
// nothing with the linker, so each number here is a second copy. The signature's hashes are left to other tests.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __x86_64__
#include <asm/prctl.h>
#endif

#include "libsystem.h"

enum { MOST_SEGMENTS = 8, READ = 1, WRITE = 2, EXECUTE = 4, SG_READ_ONLY = 0x10, ZEROFILL = 1 };

typedef struct {
    uint32_t magic, processor, variant, kind, command_count, command_bytes, flags, reserved;
} Header;
typedef struct {
    uint32_t kind, size, words[];
} Command;
typedef struct {
    uint32_t kind, size;
    char name[16];
    uint64_t address, memory_size, offset, file_size;
    uint32_t most_rights, rights, section_count, flags;
} Segment;
typedef struct {
    char name[16], segment[16];
    uint64_t address, size;
    uint32_t offset, alignment_log, relocations, relocation_count, flags, reserved[3];
} Section;

static const uint8_t *file;
static uint64_t file_size, slide;
static const Segment *segments[MOST_SEGMENTS];
static unsigned segment_count;

void refuse(const char *why, const char *detail) {
    fprintf(stderr, "loader: %s%s\n", why, detail);
    _exit(127);
}

#define REQUIRE(holds, why) ((holds) ? (void)0 : refuse(why, ""))

// The one command of a kind. It has `size` bytes, unless that is 0.
static const Command *command(uint32_t kind, uint32_t size) {
    const Header *header = (const Header *)file;
    const Command *found = NULL, *next = (const Command *)(header + 1);
    for (uint32_t index = 0; index < header->command_count; index++) {
        if (next->kind == kind) {
            REQUIRE(!found && (size == 0 || next->size == size), "a command is repeated, or has the wrong size");
            found = next;
        }
        next = (const Command *)((const uint8_t *)next + next->size);
    }
    REQUIRE(found, "a command is missing");
    return found;
}

static const char *command_text(const Command *holder) {
    const uint32_t start = holder->words[0];
    REQUIRE(start < holder->size && memchr((const char *)holder + start, 0, holder->size - start), "a name has no end");
    return (const char *)holder + start;
}

static void read_commands(void) {
    const Header *header = (const Header *)file;
    const uint32_t dynamic = 0x4, two_level = 0x80, movable = 0x200000, needed = dynamic | two_level | movable;
    REQUIRE(file_size >= sizeof *header && header->magic == 0xfeedfacf && header->kind == 2, "not an executable");
    REQUIRE(header->processor == PROCESSOR && (header->variant & 0xffffff) == PROCESSOR_VARIANT, "for another processor");
    REQUIRE((header->flags & needed) == needed, "not dynamic and position-independent");
    uint64_t at = sizeof *header, end = at + header->command_bytes;
    REQUIRE(end <= file_size, "the commands pass the end of the file");
    for (uint32_t index = 0; index < header->command_count; index++) {
        const Command *next = (const Command *)(file + at);
        REQUIRE(at + 8 <= end && next->size >= 8 && next->size % 8 == 0 && at + next->size <= end, "a bad command");
        if (next->kind == 0x19) {
            REQUIRE(segment_count < MOST_SEGMENTS, "too many segments");
            segments[segment_count++] = (const Segment *)next;
        }
        at += next->size;
    }
    REQUIRE(at == end && segment_count >= 3, "commands are missing");
    REQUIRE(strcmp(command_text(command(0xe, 0)), "/usr/lib/dyld") == 0, "the loader is not dyld");
    REQUIRE(strcmp(command_text(command(0xc, 0)), "/usr/lib/libSystem.B.dylib") == 0, "the library is not libSystem");
    const Command *version = command(0x32, 0);
    REQUIRE(version->words[0] == 1 && version->size == 24 + 8 * version->words[3], "not built for macOS");
    command(0x1b, 24);
}

static int is_named(const Segment *segment, const char *name) { return strncmp(segment->name, name, 16) == 0; }

static void check_sections(const Segment *segment) {
    const Section *sections = (const Section *)(segment + 1);
    REQUIRE(segment->size == sizeof *segment + segment->section_count * sizeof *sections, "sections are miscounted");
    uint64_t free_from = segment->address;
    if (segment->offset == 0) free_from += sizeof(Header) + ((const Header *)file)->command_bytes;
    for (const Section *section = sections; section < sections + segment->section_count; section++) {
        const uint64_t start = section->address - segment->address, end = start + section->size;
        REQUIRE(section->address >= free_from && end <= segment->memory_size, "a section is out of place");
        REQUIRE(section->address % (1u << section->alignment_log) == 0, "a section is not aligned");
        if ((section->flags & 0xff) != ZEROFILL)
            REQUIRE(section->offset == segment->offset + start && end <= segment->file_size, "a section's bytes stray");
        free_from = section->address + section->size;
    }
}

static void check_segments(void) {
    const Segment *zero = segments[0], *text = segments[1], *last = segments[segment_count - 1];
    REQUIRE(zero->address == 0 && zero->memory_size >= 1ull << 32 && zero->most_rights == 0, "low memory is not barred");
    REQUIRE(is_named(text, "__TEXT") && text->offset == 0 && text->rights == (READ | EXECUTE), "a bad __TEXT");
    REQUIRE(is_named(last, "__LINKEDIT") && last->rights == READ, "a bad __LINKEDIT");
    REQUIRE(last->offset + last->file_size == file_size, "__LINKEDIT does not end the file");
    for (unsigned index = 1; index < segment_count; index++) {
        const Segment *segment = segments[index], *before = segments[index - 1];
        REQUIRE((segment->address | segment->offset) % PAGE == 0, "a segment does not start on a page");
        REQUIRE(segment->address >= before->address + before->memory_size, "segments overlap in memory");
        REQUIRE(segment->offset >= before->offset + before->file_size, "segments overlap in the file");
        REQUIRE(segment->file_size <= segment->memory_size, "a segment has more bytes than room");
        REQUIRE((segment->rights & ~segment->most_rights) == 0 && segment->rights != 7, "a segment has too many rights");
        if (strncmp(segment->name, "__DATA", 6) == 0) REQUIRE(segment->rights == (READ | WRITE), "data is not rw-");
        if (is_named(segment, "__DATA_CONST")) REQUIRE(segment->flags & SG_READ_ONLY, "__DATA_CONST stays writable");
        check_sections(segment);
    }
}

// The tables must be aligned, and lie apart and in this order within __LINKEDIT.
static void check_tables(void) {
    const uint32_t *fixups = command(0x80000022, 48)->words, *symbols = command(0x2, 24)->words;
    const uint32_t *groups = command(0xb, 80)->words, *signature = command(0x1d, 16)->words;
    const struct {
        uint64_t offset, size, alignment;
    } tables[] = {
        {fixups[0], fixups[1], 8},   {fixups[2], fixups[3], 8},         {fixups[6], fixups[7], 8},
        {fixups[8], fixups[9], 8},   {symbols[0], 16ull * symbols[1], 8}, {groups[12], 4ull * groups[13], 4},
        {symbols[2], symbols[3], 1}, {signature[0], signature[1], 16},
    };
    uint64_t free_from = segments[segment_count - 1]->offset;
    for (size_t index = 0; index < sizeof tables / sizeof *tables; index++) {
        if (tables[index].size == 0) continue;
        REQUIRE(tables[index].offset >= free_from, "tables overlap");
        REQUIRE(tables[index].offset % tables[index].alignment == 0, "a table is not aligned");
        free_from = tables[index].offset + tables[index].size;
    }
    REQUIRE(free_from == file_size, "the signature does not end the file");
    REQUIRE(groups[0] == 0 && groups[2] == groups[1] && groups[4] == groups[2] + groups[3], "groups of symbols have gaps");
    REQUIRE(groups[4] + groups[5] == symbols[1], "the symbols are miscounted");
    REQUIRE(groups[15] == 0 && groups[17] == 0, "there are relocations beside the fixups");
}

static void map_segments(void) {
    const Segment *first = segments[1], *last = segments[segment_count - 1];
    const uint64_t size = last->address + last->memory_size - first->address;
    uint8_t *room = mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(room != MAP_FAILED, "no memory");
    slide = ((uint64_t)room + PAGE - 1) / PAGE * PAGE - first->address;
    for (unsigned index = 1; index < segment_count; index++)
        memcpy((void *)(segments[index]->address + slide), file + segments[index]->offset, segments[index]->file_size);
}

static void protect_segments(void) {
    for (unsigned index = 1; index < segment_count; index++) {
        const Segment *segment = segments[index];
        char *start = (char *)(segment->address + slide);
        if (segment->rights & EXECUTE) __builtin___clear_cache(start, start + segment->memory_size);
        const int rights = segment->flags & SG_READ_ONLY ? READ : (int)segment->rights;
        REQUIRE(mprotect(start, segment->memory_size, rights) == 0, "cannot protect a segment");
    }
}

// Where a list of dyld's instructions has got to.
typedef struct {
    const uint8_t *next, *end;
    unsigned segment;
    uint64_t offset;
    int takes_pointers;
} Cursor;

static Cursor cursor(const uint32_t *table) { return (Cursor){file + table[0], file + table[0] + table[1], 0, 0, 0}; }

static uint64_t number(Cursor *at) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        REQUIRE(at->next < at->end && shift < 64, "a number has no end");
        value |= (uint64_t)(*at->next & 0x7f) << shift;
        if (*at->next++ < 0x80) return value;
    }
}

// The pointer at the cursor, which moves past it and `skip` more bytes.
static uint64_t *take_field(Cursor *at, uint64_t skip) {
    REQUIRE(at->takes_pointers && at->segment < segment_count, "a fixup has no kind or segment");
    const Segment *segment = segments[at->segment];
    REQUIRE(segment->rights == (READ | WRITE) && at->offset + 8 <= segment->file_size, "a fixup is outside the data");
    REQUIRE(at->offset % 8 == 0, "a pointer is not aligned");
    uint64_t *field = (uint64_t *)(segment->address + slide + at->offset);
    at->offset += 8 + skip;
    return field;
}

static void rebase(Cursor at) {
    while (at.next < at.end && *at.next != 0) {
        const uint8_t operation = *at.next & 0xf0, operand = *at.next & 0x0f;
        uint64_t count = 0, skip = 0;
        at.next++;
        switch (operation) {
        case 0x10: at.takes_pointers = operand == 1; break;
        case 0x20: at.segment = operand, at.offset = number(&at); break;
        case 0x30: at.offset += number(&at); break;
        case 0x40: at.offset += 8u * operand; break;
        case 0x50: count = operand; break;
        case 0x60: count = number(&at); break;
        case 0x70: count = 1, skip = number(&at); break;
        case 0x80: count = number(&at), skip = number(&at); break;
        default: refuse("an unknown instruction for rebasing", "");
        }
        while (count--) *take_field(&at, skip) += slide;
    }
}

// In the list for lazy binding, which is done here at once, each entry ends as the whole list would.
static void bind(Cursor at, int is_lazy) {
    const char *name = NULL;
    unsigned library = 0;
    at.takes_pointers = is_lazy;
    while (at.next < at.end && (is_lazy || *at.next != 0)) {
        const uint8_t operation = *at.next & 0xf0, operand = *at.next & 0x0f;
        at.next++;
        switch (operation) {
        case 0x00: break;
        case 0x10: library = operand; break;
        case 0x40: name = (const char *)at.next, at.next += strlen(name) + 1; break;
        case 0x50: at.takes_pointers = operand == 1; break;
        case 0x70: at.segment = operand, at.offset = number(&at); break;
        case 0x80: at.offset += number(&at); break;
        case 0x90:
            REQUIRE(name && library == 1, "an import has no name or library");
            *take_field(&at, 0) = (uint64_t)stand_in(name);
            break;
        default: refuse("an unknown instruction for binding", "");
        }
    }
}

int main(int argc, char **argv, char **environment) {
    struct stat status;
    const int handle = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    REQUIRE(handle >= 0 && fstat(handle, &status) == 0, "cannot open the program");
    file_size = (uint64_t)status.st_size;
    file = mmap(NULL, file_size, PROT_READ, MAP_PRIVATE, handle, 0);
    REQUIRE(file != MAP_FAILED && close(handle) == 0, "cannot read the program");

    read_commands();
    check_segments();
    check_tables();
    map_segments();
    const uint32_t *fixups = command(0x80000022, 48)->words;
    rebase(cursor(fixups));
    bind(cursor(fixups + 2), 0);
    bind(cursor(fixups + 6), 1);
    protect_segments();

#ifdef __x86_64__
    // On a Mac, the first word of the segment `gs` is the thread's own address.
    static void *thread = &thread;
    REQUIRE(syscall(SYS_arch_prctl, ARCH_SET_GS, &thread) == 0, "cannot set gs");
#endif

    const uint32_t entry = command(0x80000028, 24)->words[0];
    REQUIRE(entry < segments[1]->file_size, "the entry is outside the code");
    int (*program)(int, char **, char **) = (int (*)(int, char **, char **))(segments[1]->address + slide + entry);
    exit(program(argc - 1, argv + 1, environment));
}
