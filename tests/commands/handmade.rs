//! The linker alone, on AArch64 code that is spelt out here and uses every kind of relocation.

#![cfg(target_os = "linux")]

use cerune_base::{FileId, FuncId, Numbering, Platform, Symbol, System};
use cerune_link::RelocationKind::{self, *};
use cerune_link::{Code, Error, Machine, Module, Output, Referent, Relocation, Routine};
use cerune_pir::{FunctionInfo, Image};

use crate::support::{Folder, run, tool};

const EARLIER_NODES: u32 = 0x3_0000;
const EXPECTED_STATUS: i32 = 20 + 7 + 3;

/// With its addend.
type Field = (RelocationKind, Referent, i32);

fn code(words: &[(u32, Option<Field>)]) -> Code {
    let fields = words.iter().zip((0..).step_by(4)).filter_map(|(word, offset)| Some((word.1?, offset)));
    Code {
        bytes: words.iter().flat_map(|word| word.0.to_le_bytes()).collect(),
        alignment_log: 2,
        relocations: fields
            .map(|((kind, target, addend), offset)| Relocation { offset, kind, target, addend })
            .collect(),
        ..Code::default()
    }
}

/// Links a program that has `filler` bytes between a call and its callee.
fn link(filler: usize, output: Output<'_>) -> Result<Vec<u8>, Error> {
    let [far, between] = [FuncId(0), FuncId(1)];
    let (callee, exit) = (Referent::Function(far), Referent::Named(Symbol::intern("leave")));
    let start = code(&[
        (0x9000_0001, Some((Page21, Referent::Constants, 0x1008))), // adrp x1
        (0xf940_0020, Some((AccessLow12(3), Referent::Constants, 0x1008))), // ldr x0, [x1]
        (0x9400_0000, Some((Branch26, callee, 0))),                 // bl
        (0x9000_0001, Some((Page21, callee, 0))),                   // adrp x1
        (0x9100_0021, Some((AddLow12, callee, 0))),                 // add x1, x1
        (0xd63f_0020, None),                                        // blr x1
        (0x5280_0002, Some((MoveLow16, Referent::FirstNode(between), 7))), // movz w2
        (0x72a0_0002, Some((MoveHigh16, Referent::FirstNode(between), 7))), // movk w2, lsl 16
        (0x0b02_0000, None),                                        // add w0, w0, w2
        (0x0b42_4000, None),                                        // add w0, w0, w2, lsr 16
        (0x9000_0001, Some((GotPage21, exit, 0))),                  // adrp x1
        (0xf940_0021, Some((GotLow12, exit, 0))),                   // ldr x1, [x1]
        (0xd61f_0020, None),                                        // br x1
    ]);
    let constants = [vec![0; 0x1008], 5_u64.to_le_bytes().into()].concat();
    // mov x8, #94; svc #0
    let leave = code(&[(0xd280_0bc8, None), (0xd400_0001, None)]);
    // add x0, x0, x0; ret
    let double = code(&[(0x8b00_0000, None), (0xd65f_03c0, None)]);

    let mut numbering = Numbering::default();
    numbering.push(far, EARLIER_NODES as usize, FileId(0), 0);
    numbering.push(between, 8, FileId(0), 0);
    let infos = [far, between].map(|id| FunctionInfo { id, name: "f".into(), export: None }).into();
    let routine = |name, code| Routine { name: Symbol::intern(name), is_global: true, is_weak: false, code };
    let module = Module {
        machine: Machine::AARCH64,
        image: &Image::new(Platform::Arm64Linux, infos, Vec::new(), None, far, numbering),
        functions: &[&double, &Code { bytes: vec![0; filler], alignment_log: 2, ..Code::default() }],
        routines: vec![routine("_start", Code { constants, ..start }), routine("leave", leave)],
        debug: Vec::new(),
    };
    cerune_link::link(&module, System::Linux, output)
}

#[test]
fn an_aarch64_executable_runs_under_pages_of_any_size() {
    let (Some(qemu), folder) = (tool("qemu-aarch64"), Folder::new()) else { return };
    folder.write("program", link(300_000, Output::Executable).unwrap());
    folder.shell("chmod +x program").success();
    for page in ["4096", "16384", "65536"] {
        assert_eq!(run(&mut folder.command(&qemu, &["-p", page, "program"])).status, EXPECTED_STATUS, "{page}");
    }
}

#[test]
fn other_linkers_finish_an_aarch64_object() {
    let (Some(qemu), folder) = (tool("qemu-aarch64"), Folder::new()) else { return };
    folder.write("program.o", link(300_000, Output::Object).unwrap());
    for linker in ["aarch64-linux-gnu-ld", "ld.lld-19"].into_iter().filter_map(tool) {
        run(&mut folder.command(&linker, &["--fatal-warnings", "program.o", "-o", "program"])).success();
        assert_eq!(run(&mut folder.command(&qemu, &["program"])).status, EXPECTED_STATUS, "{linker:?}");
    }
}

#[test]
fn code_beyond_the_reach_of_a_call_is_refused() {
    assert_eq!(link(128 << 20, Output::Executable), Err(Error::TooMuchCode(128 << 20)));
}
