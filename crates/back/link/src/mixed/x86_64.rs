//! What the mixed linker knows of x86-64: its relocations, and the little code that a link adds.

use object::elf::{self, RelocationType};

use super::relocate::{Action, Formula, Helper, Width};

pub const MACHINE: elf::Machine = elf::EM_X86_64;
pub const ARCHITECTURE: object::Architecture = object::Architecture::X86_64;
pub const INTERPRETER: &[u8] = b"/lib64/ld-linux-x86-64.so.2\0";

/// `jmp [rip + distance]`, padded.
pub const STUB: [u8; 8] = [0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc];
pub const STUB_FIELD: u64 = 2;
/// A distance in an instruction counts from the end of its field.
pub const DISTANCE_ADDEND: i64 = -4;

/// A function of the start-up code.
pub struct Snippet {
    pub bytes: &'static [u8],
    /// The offset of each distance in it, and what that leads to.
    pub references: &'static [(u64, RelocationType, &'static str)],
}

/// Calls `__libc_start_main(main, argc, argv, 0, 0, loader's finalizer, end of stack)`.
#[rustfmt::skip]
pub const ENTRY: Snippet = Snippet {
    bytes: &[
        0x31, 0xed,                   // xor ebp, ebp
        0x49, 0x89, 0xd1,             // mov r9, rdx
        0x5e,                         // pop rsi
        0x48, 0x89, 0xe2,             // mov rdx, rsp
        0x48, 0x83, 0xe4, 0xf0,       // and rsp, -16
        0x50, 0x54,                   // push rax; push rsp
        0x45, 0x31, 0xc0,             // xor r8d, r8d
        0x31, 0xc9,                   // xor ecx, ecx
        0x48, 0x8d, 0x3d, 0, 0, 0, 0, // lea rdi, [main]
        0xe8, 0, 0, 0, 0,             // call __libc_start_main
        0xf4,                         // hlt
    ],
    references: &[(23, elf::R_X86_64_PLT32, "main"), (28, elf::R_X86_64_PLT32, "__libc_start_main")],
};

/// Calls `__cxa_finalize(&__dso_handle)`, if there is a C library to define it.
#[rustfmt::skip]
pub const FINALIZER: Snippet = Snippet {
    bytes: &[
        0x48, 0x8b, 0x05, 0, 0, 0, 0, // mov rax, [address of __cxa_finalize]
        0x48, 0x8d, 0x3d, 0, 0, 0, 0, // lea rdi, [__dso_handle]
        0x48, 0x85, 0xc0,             // test rax, rax
        0x74, 0x02,                   // jz past the jump
        0xff, 0xe0,                   // jmp rax
        0xc3,                         // ret
    ],
    references: &[(3, elf::R_X86_64_GOTPCREL, "__cxa_finalize"), (10, elf::R_X86_64_PC32, "__dso_handle")],
};

/// `None` for a relocation that we do not know.
pub fn meaning(kind: RelocationType) -> Option<(Formula, Width)> {
    Some(match kind {
        // The second only marks a call, for linkers that rewrite it.
        elf::R_X86_64_NONE | elf::R_X86_64_TLSDESC_CALL => (Formula::Size, Width::Empty),
        elf::R_X86_64_64 => (Formula::Absolute, Width::Full),
        elf::R_X86_64_32 => (Formula::Absolute, Width::Unsigned32),
        elf::R_X86_64_32S => (Formula::Absolute, Width::Signed32),
        elf::R_X86_64_PC32 => (Formula::Relative, Width::Signed32),
        elf::R_X86_64_PC64 => (Formula::Relative, Width::Full),
        elf::R_X86_64_PLT32 => (Formula::Call, Width::Signed32),
        elf::R_X86_64_PLTOFF64 => (Formula::CallFromTable, Width::Full),
        elf::R_X86_64_GOTOFF64 => (Formula::FromTable, Width::Full),
        elf::R_X86_64_GOTPC32 => (Formula::Table, Width::Signed32),
        elf::R_X86_64_GOTPC64 => (Formula::Table, Width::Full),
        elf::R_X86_64_GOT64 => (Formula::EntryFromTable, Width::Full),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            (Formula::Entry(Helper::Address), Width::Signed32)
        }
        elf::R_X86_64_GOTPCREL64 => (Formula::Entry(Helper::Address), Width::Full),
        elf::R_X86_64_GOTTPOFF => (Formula::Entry(Helper::ThreadOffset), Width::Signed32),
        elf::R_X86_64_TLSGD => (Formula::Entry(Helper::ThreadIndex), Width::Signed32),
        elf::R_X86_64_TLSLD => (Formula::ThreadBlock, Width::Signed32),
        elf::R_X86_64_GOTPC32_TLSDESC => (Formula::Entry(Helper::ThreadDescriptor), Width::Signed32),
        elf::R_X86_64_TPOFF32 => (Formula::FromThreadPointer, Width::Signed32),
        elf::R_X86_64_TPOFF64 => (Formula::FromThreadPointer, Width::Full),
        elf::R_X86_64_DTPOFF32 => (Formula::WithinThreadBlock, Width::Signed32),
        elf::R_X86_64_DTPOFF64 => (Formula::WithinThreadBlock, Width::Full),
        elf::R_X86_64_SIZE32 => (Formula::Size, Width::Unsigned32),
        elf::R_X86_64_SIZE64 => (Formula::Size, Width::Full),
        _ => return None,
    })
}

pub fn dynamic_relocation(action: Action) -> RelocationType {
    match action {
        Action::Address => elf::R_X86_64_64,
        Action::OwnAddress => elf::R_X86_64_RELATIVE,
        Action::CallTarget => elf::R_X86_64_JUMP_SLOT,
        Action::Copy => elf::R_X86_64_COPY,
        Action::ThreadOffset => elf::R_X86_64_TPOFF64,
        Action::ThreadModule => elf::R_X86_64_DTPMOD64,
        Action::WithinThreadBlock => elf::R_X86_64_DTPOFF64,
        Action::ThreadDescriptor => elf::R_X86_64_TLSDESC,
        Action::RunResolver => elf::R_X86_64_IRELATIVE,
    }
}

/// The thread pointer points past the executable's own variables, which take `block_size` bytes.
pub fn from_thread_pointer(offset: u64, block_size: u64, alignment: u64) -> u64 {
    offset.wrapping_sub(block_size.next_multiple_of(alignment))
}
