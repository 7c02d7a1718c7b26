//! Which routines a program needs beside its functions. Each back end writes them in its own LIR.
//!
//! `main` maps a large stack, sets the limit that functions check, and runs the program on it. From its lowest address,
//! the stack is a guard that faults, a reserve, and the room that ends at the limit.

use cerune_base::{Cpu, FuncId, Set, Symbol, System, Target};
use cerune_link::{Code, Referent, Routine};
use cerune_pir::vector::Kernel;
use cerune_pir::{Image, Ty, abi};

use crate::Listing;
use crate::isa::Backend;

/// Where the operating system starts an executable.
pub const PROCESS_ENTRY: &str = cerune_link::elf::ENTRY;
pub const DETECT_PROCESSOR: &str = "cerune_detect_processor";
pub const RUN_THREAD: &str = "cerune_run_thread";
const SYSTEM_CALL: &str = "cerune_syscall";
/// What the user of a library may define in place of ours.
const STOP_HOOK: &str = "cerune_on_stop";

/// Room for 100,000 frames of 2 KB, and little enough that endless recursion uses it up in a blink.
const USUAL_STACK: u64 = 256 << 20;
/// Each frame of this size or more gets room of its own on top of that.
const LARGE_FRAME: u64 = 1 << 20;
const LARGEST_STACK: u64 = 7 << 29;
/// Lies below the limit: for stopping, for functions without a stack check, and for C.
pub const STACK_RESERVE: i32 = 2 << 20;
/// Stops C, which checks no limit. It is as large as the gap that Linux keeps below a process's own stack.
pub const STACK_GUARD: i32 = 1 << 20;

/// Where `main` finds out whether a Linux program was linked with a stack that can be executed.
pub mod elf_header {
    pub const SYMBOL: &str = "__ehdr_start";
    /// The fields that say where the program headers are, and how many.
    pub const HEADERS_OFFSET: i32 = 32;
    pub const HEADER_COUNT: i32 = 56;
    pub const HEADER_BYTES: i32 = 56;
    /// A program header's first two words: the type `PT_GNU_STACK`, and the flags to read, write and execute.
    pub const EXECUTABLE_STACK: i64 = 7 << 32 | 0x6474_e551;
}

/// The routines that compiled functions call.
#[derive(Clone, Copy)]
pub struct Names {
    pub fail: Symbol,
    pub stop: Symbol,
    pub check_truncation: Symbol,
    pub move_bytes: Symbol,
    pub fill_bytes: Symbol,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            fail: Symbol::intern("cerune_fail"),
            stop: Symbol::intern("cerune_stop"),
            check_truncation: Symbol::intern("cerune_check_truncation"),
            move_bytes: Symbol::intern("cerune_move_bytes"),
            fill_bytes: Symbol::intern("cerune_fill_bytes"),
        }
    }
}

/// Which block of state an export runs on. See [`abi::state::CALLERS`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExportState {
    /// The program has only one.
    Only,
    Shared,
    Own,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// C's `main`. It never returns, since the program exits by itself. With no system, it keeps its caller's stack
    /// and returns 0.
    Main {
        entry: FuncId,
        stack_size: u64,
        calls_c: bool,
        asks_processor: bool,
    },
    ProcessEntry {
        main: Symbol,
    },
    /// The C face of an `export fn`: it takes arguments the platform's way, and passes them on in ours.
    Export {
        func: FuncId,
        params: &'a [Ty],
        state: ExportState,
    },
    /// Lifts the stack limit, so that the `runtime` can report even an overflow.
    Stop {
        runtime: FuncId,
    },
    /// Adds a failing check's node to its function's first, which is blamed so far, and goes on as `Stop`.
    Fail {
        runtime: FuncId,
    },
    /// As `Fail`, for a truncation that gave MIN. It returns if that was right.
    CheckTruncation {
        fail: Symbol,
    },
    /// Takes a target, a source and a length. The runs may overlap.
    MoveBytes,
    /// Takes a target, a byte and a length.
    FillBytes,
    /// Only on x86-64: the vector searches of `rt:bytes`.
    MarkBytes,
    FindByte,
    /// A C function of a Linux system call's number and up to six arguments.
    SystemCall,
    /// A C function that stores, at its argument, its caller's frame pointer and the addresses of the first function
    /// and of the table of calls.
    DescribeStack {
        image: &'a Image,
        functions: &'a [&'a Code],
    },
    Kernel {
        kernel: &'a Kernel,
        argument_count: usize,
        cpu: Cpu,
    },
    /// Notes in the runtime's state what the processor can do.
    DetectProcessor,
    /// A C function of a thread's block of state, which is also the top of its stack. It runs `entry` there, for good.
    RunThread {
        entry: FuncId,
        asks_processor: bool,
    },
    /// A C function that gives the address of [`RUN_THREAD`].
    ThreadEntry,
    /// A C function of flags for Linux's `clone`, and of what the new thread passes to [`RUN_THREAD`].
    CloneThread,
    /// C functions that read a word, and that exchange one. All threads see them in one order.
    AtomicLoad,
    AtomicSwap,
    Trap,
    /// It returns at once.
    Nothing,
}

pub struct Routines<I> {
    pub routines: Vec<Routine>,
    pub listings: Vec<Listing<I>>,
}

/// Those for `image`, whose functions have this code. An object file leaves the process's entry to the C library.
pub fn routines<B: Backend>(
    target: Target,
    image: &Image,
    functions: &[&Code],
    is_executable: bool,
) -> Routines<B::Inst> {
    let (mut all, names) = (Routines { routines: Vec::new(), listings: Vec::new() }, Names::default());
    let has_threads = functions.iter().any(|code| code.has_threads);
    let asks_processor = functions.iter().any(|code| code.asks_processor);
    let mut add = |name: Symbol, is_global, purpose| {
        if let Some((code, listing)) = B::routine(target, has_threads, purpose) {
            all.routines.push(Routine { name, is_global, is_weak: name.as_str() == STOP_HOOK, code });
            all.listings.push(listing);
        }
    };
    let called = called_names(functions);
    if let Some(entry) = image.entry {
        let calls_c = called.iter().any(|name| !name.as_str().starts_with("cerune_"));
        let main = Symbol::intern("main");
        add(main, true, Purpose::Main { entry, stack_size: stack_size(functions), calls_c, asks_processor });
        if has_threads {
            add(Symbol::intern(RUN_THREAD), false, Purpose::RunThread { entry, asks_processor });
        }
        // dyld calls `main` itself.
        if is_executable && target.system() != System::Darwin {
            add(Symbol::intern(PROCESS_ENTRY), true, Purpose::ProcessEntry { main });
        }
    }
    let needs_system = (has_threads && image.entry.is_none()).then(|| needs_system(image, functions));
    for (position, (function, code)) in image.functions.iter().zip(functions).enumerate() {
        if let Some(name) = function.export {
            let state = match &needs_system {
                None => ExportState::Only,
                Some(needs) if needs[position] => ExportState::Own,
                Some(_) => ExportState::Shared,
            };
            add(name, true, Purpose::Export { func: function.id, params: &code.params, state });
        }
    }
    add(names.stop, false, Purpose::Stop { runtime: image.stop });
    add(names.fail, false, Purpose::Fail { runtime: image.stop });
    add(names.check_truncation, false, Purpose::CheckTruncation { fail: names.fail });
    add(names.move_bytes, false, Purpose::MoveBytes);
    add(names.fill_bytes, false, Purpose::FillBytes);
    let mut kernels = cerune_base::Map::default();
    for (callee, cpu) in functions.iter().flat_map(|code| &code.kernels) {
        let kernel = callee.kernel.as_deref().expect("it is a kernel");
        match kernels.insert(callee.name, kernel) {
            None => add(callee.name, false, Purpose::Kernel { kernel, argument_count: callee.params.len(), cpu: *cpu }),
            Some(known) => assert!(known == kernel, "two kernels have one hash"),
        }
    }
    if asks_processor || !kernels.is_empty() {
        add(Symbol::intern(DETECT_PROCESSOR), false, Purpose::DetectProcessor);
    }
    for (name, purpose) in [
        (abi::MARK_BYTES, Purpose::MarkBytes),
        (abi::FIND_BYTE, Purpose::FindByte),
        (SYSTEM_CALL, Purpose::SystemCall),
        ("cerune_describe_stack", Purpose::DescribeStack { image, functions }),
        ("cerune_thread_entry", Purpose::ThreadEntry),
        ("cerune_clone_thread", Purpose::CloneThread),
        ("cerune_atomic_load", Purpose::AtomicLoad),
        ("cerune_atomic_swap", Purpose::AtomicSwap),
        ("cerune_trap", Purpose::Trap),
        (STOP_HOOK, Purpose::Nothing),
    ] {
        if called.contains(&Symbol::intern(name)) {
            add(Symbol::intern(name), name == STOP_HOOK, purpose);
        }
    }
    all
}

/// For each function, whether it may have the runtime call the system, other than to stop. All that allocates may.
fn needs_system(image: &Image, functions: &[&Code]) -> Vec<bool> {
    let (mut callers, mut pending) = (vec![Vec::new(); functions.len()], Vec::new());
    for (position, (function, code)) in image.functions.iter().zip(functions).enumerate() {
        let is_bundled = ["rt:", "std:"].iter().any(|start| function.name.starts_with(start));
        for relocation in code.relocations.iter().filter(|_| !function.name.starts_with("rt:stop::")) {
            match relocation.target {
                Referent::Function(callee) => callers[image.function_position(callee)].push(position),
                Referent::Named(name) if name.as_str() == SYSTEM_CALL => pending.push(position),
                Referent::Named(name) if is_bundled && !name.as_str().starts_with("cerune_") => pending.push(position),
                _ => {}
            }
        }
    }
    let mut needs = vec![false; functions.len()];
    while let Some(position) = pending.pop() {
        if !std::mem::replace(&mut needs[position], true) {
            pending.extend(&callers[position]);
        }
    }
    needs
}

/// The names that the functions with an `extern` call refer to.
fn called_names(functions: &[&Code]) -> Set<Symbol> {
    let relocations = functions.iter().filter(|code| code.has_externs).flat_map(|code| &code.relocations);
    relocations
        .filter_map(|relocation| match relocation.target {
            Referent::Named(name) => Some(name),
            _ => None,
        })
        .collect()
}

fn stack_size(functions: &[&Code]) -> u64 {
    let large: u64 = functions.iter().map(|code| code.frame.size).filter(|&size| size >= LARGE_FRAME).sum();
    (USUAL_STACK + large).min(LARGEST_STACK).next_multiple_of(LARGE_FRAME) + STACK_GUARD as u64
}
