//! All that the linker knows of a processor, beside its [relocations](crate::RelocationKind).

use crate::unwind;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub architecture: object::Architecture,
    pub elf_machine: object::elf::Machine,
    /// The largest that a Linux or Windows kernel may use. A file that is laid out for it loads under any smaller one.
    pub page_size: u64,
    /// Fills the gaps between functions, and traps if it is run.
    pub padding: u8,
    /// How far a call reaches, in bytes. All the code must lie within that.
    pub call_range: u64,
    pub frames: unwind::dwarf::FrameRules,
}

impl Machine {
    pub const X86_64: Self = Self {
        architecture: object::Architecture::X86_64,
        elf_machine: object::elf::EM_X86_64,
        page_size: 4 << 10,
        padding: 0xcc,
        call_range: 2 << 30,
        frames: unwind::x86_64::FRAMES,
    };

    pub const AARCH64: Self = Self {
        architecture: object::Architecture::Aarch64,
        elf_machine: object::elf::EM_AARCH64,
        page_size: 64 << 10,
        // A word of zeros is `udf #0`.
        padding: 0,
        call_range: 128 << 20,
        frames: unwind::aarch64::FRAMES,
    };
}
