//! Objects for a machine with no system.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use cerune_base::Target;

use crate::support::{Folder, tool};

/// With the name that GCC and QEMU have for the processor.
fn targets() -> impl Iterator<Item = (Target, &'static str)> {
    let all = [(Target::X64Freestanding, "x86_64"), (Target::Arm64Freestanding, "aarch64")];
    all.into_iter().filter(|(_, processor)| tool(&format!("{processor}-linux-gnu-gcc")).is_some())
}

/// All that other targets use vector registers for, with no float in it.
const BUSY: &str = r#"
import "std:map" as map; import "std:math" as math; import "std:text" as text;
type Wide { words: [i64; 9], bytes: [u8; 43] }
fn turned(wide: Wide, by: i64) -> Wide {
    mut other: = wide;
    other.words[by % 9] += by;
    other.bytes = [u8(by % 200); 43];
    return other;
}
mut wide: = Wide { words: [0; 9], bytes: [7; 43] };
mut numbers: [i32] = [];
for (turn: in 0..70) { wide = turned(wide, turn); numbers.push(i32(turn * 37 % 71)); }
mut doubled: = numbers;
for (index: in 0..array_len(numbers)) { doubled[index] = numbers[index] +% numbers[index]; }
mut total: i32 = 0;
for (number: in doubled) { total +%= number; }
doubled.sort();
doubled.insert(1, 5);
_ = doubled.remove(3);
mut counts: map::Map<string, i64> = map::new();
line: = text::repeat("a needle in a haystack ", 4);
for (word: in text::split(line, " ")) { map::insert(&counts, word, map::get_or(counts, word, 0) + 1); }
print((wide.words, wide.bytes[42], total, doubled[0..5], map::values(counts), text::find(line, "stack a", 0)));
print((math::count_ones(u64(total)), text::to_upper(line[0..40]), wide == turned(wide, 0)));
"#;

#[test]
fn the_example_boots() {
    for (_, processor) in targets().filter(|(_, processor)| tool(&format!("qemu-system-{processor}")).is_some()) {
        let folder = Folder::with_example("bare");
        let boot =
            |flags| folder.shell(&format!("make -Bs run ARCH={processor} CERUNE=$0 CERUNE_FLAGS={flags}")).success();
        assert_eq!(boot("-O"), "BARE METAL: [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]\n");

        // Its start-up code leaves the vector registers off.
        folder.write("main.ceru", BUSY);
        let expected = folder.cerune(&["run", "main.ceru"]).success();
        assert_eq!([boot(""), boot("-O")], [&*expected; 2]);

        folder.write("main.ceru", "print(1);\nprint([1][byte_len(f\"{2}\")..3]);");
        assert!(boot("").starts_with("1\ncerune: runtime-v1 code=array-range-out-of-bounds "));
    }
}

#[test]
fn an_object_needs_only_what_its_program_reaches() {
    let programs = [
        ("extern fn tick() -> i64; mut seen: = [0; 40]; seen[tick()] += 1; assert(seen[3] == 0);", "tick"),
        ("extern fn show(text: string) -> void; show(f\"{[1, 2]}\");", "cerune_allocate show"),
        ("print(1);", "cerune_allocate cerune_exit cerune_write"),
    ];
    for (target, processor) in targets() {
        for (source, needed) in programs {
            let folder = Folder::with_main(source);
            folder.shell(&format!("$0 emit-obj main.ceru --target {target} -o main.o")).success();
            let names = folder.shell(&format!("{processor}-linux-gnu-nm -uj main.o")).success();
            assert_eq!(names.trim_end().replace('\n', " "), needed);
            let error = folder.shell(&format!("$0 build-exe main.ceru --target {target}")).failure();
            assert!(error.contains("`emit-obj` makes an object"), "{error}");
        }
    }
}

#[test]
fn code_without_floats_names_no_vector_register_and_calls_no_system() {
    for (target, processor) in targets() {
        let folder = Folder::with_main(BUSY);
        let mut ways = vec!["emit-obj -o main.o".to_owned(), "emit-obj -O -o main.o".to_owned()];
        let by_llvm = format!("emit-llvm -O -o main.ll && clang-19 --target={target} -O1 -c main.ll");
        ways.extend(tool("clang-19").map(|_| by_llvm));
        let by_qbe =
            format!("qbe -t {} main.ssa -o main.s", if processor == "x86_64" { "amd64_sysv" } else { "arm64" });
        ways.extend(
            tool("qbe")
                .map(|_| format!("emit-qbe -o main.ssa && {by_qbe} && {processor}-linux-gnu-as main.s -o main.o")),
        );
        for way in ways {
            let (command, rest) = way.split_once(' ').unwrap();
            folder.shell(&format!("$0 {command} main.ceru --target {target} {rest}")).success();
            let code =
                folder.shell(&format!("{processor}-linux-gnu-objdump -d --no-show-raw-insn --no-addresses main.o"));
            let is_barred = |word: &&str| {
                let is_arm_vector =
                    word.strip_prefix(['b', 'h', 's', 'd', 'q', 'v']).is_some_and(|rest| rest.parse::<u8>().is_ok());
                word.contains("mm") && word.starts_with('%')
                    || ["syscall", "svc"].contains(word)
                    || is_arm_vector && processor == "aarch64"
            };
            let code = code.success();
            let instructions =
                code.lines().filter(|line| line.starts_with('\t')).map(|line| line.split('<').next().unwrap());
            let words: Vec<_> = instructions.flat_map(|line| line.split([' ', '\t', ',', '.', '{'])).collect();
            assert!(words.len() > 5000);
            assert_eq!(words.into_iter().find(is_barred), None, "{target} {way}");
        }
    }
}

/// Stops after each instruction of `main`, and then writes below the stack pointer as an interrupt would.
const INTERRUPTER: &str = r#"
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
int __real_main(int argc, char **argv);
static char heap[1 << 22], output[4096], handler_stack[1 << 17];
static size_t used, written, steps;
void *cerune_allocate(uint64_t size) { return (used += size) <= sizeof heap ? heap + used - size : NULL; }
void cerune_write(int32_t stream, const char *bytes, int64_t count) { while (count--) output[written++] = *bytes++; }
void cerune_exit(int32_t status) { _exit(status); }
static void interrupt(int signal, siginfo_t *about, void *context) {
    memset((char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP] - 256, 0xa5, 256);
    steps++;
}
int __wrap_main(void) {
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = interrupt, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
    int status = __real_main(0, NULL);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100);
    fputs(output, stdout);
    return steps > 10000 ? status : 2;
}
"#;

#[test]
fn nothing_is_kept_below_the_stack_pointer() {
    let Some(_) = tool("cc") else { return };
    let folder = Folder::with_main(BUSY);
    folder.write("interrupter.c", INTERRUPTER);
    let expected = folder.cerune(&["run", "main.ceru"]).success();
    for flags in ["", "-O"] {
        folder
            .shell(&format!("$0 emit-obj main.ceru {flags} --target {} -o main.o", Target::X64Freestanding))
            .success();
        folder.shell("cc -O1 -mno-red-zone -fno-builtin -Wl,--wrap=main interrupter.c main.o -o main").success();
        assert_eq!(folder.start("main", &[]).success(), expected, "{flags}");
    }
}
