//! All that the linker knows of a processor, beside its [relocations](crate::RelocationKind).

use object::macho::{self, CpuSubtype};

use crate::imports::Stub;
use crate::{RelocationKind, unwind};

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub architecture: object::Architecture,
    pub elf_machine: object::elf::Machine,
    pub macho_processor: (macho::CpuType, CpuSubtype),
    /// The largest that a Linux or Windows kernel may use. A file that is laid out for it loads under any smaller one.
    pub page_size: u64,
    pub darwin_page_size: u64,
    /// Fills the gaps between functions, and traps if it is run.
    pub padding: u8,
    /// How far a call reaches, in bytes. All the code must lie within that.
    pub call_range: u64,
    pub stub: Stub,
    pub frames: unwind::dwarf::FrameRules,
}

impl Machine {
    pub const X86_64: Self = Self {
        architecture: object::Architecture::X86_64,
        elf_machine: object::elf::EM_X86_64,
        macho_processor: (
            macho::CPU_TYPE_X86_64,
            CpuSubtype(macho::CPU_SUBTYPE_X86_64_ALL.0 | macho::CPU_SUBTYPE_LIB64.0),
        ),
        page_size: 4 << 10,
        darwin_page_size: 4 << 10,
        padding: 0xcc,
        call_range: 2 << 30,
        // `jmp [rip + distance]`, padded.
        stub: Stub { bytes: &[0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc], fields: &[(2, RelocationKind::Relative32, -4)] },
        frames: unwind::x86_64::FRAMES,
    };

    pub const AARCH64: Self = Self {
        architecture: object::Architecture::Aarch64,
        elf_machine: object::elf::EM_AARCH64,
        macho_processor: (macho::CPU_TYPE_ARM64, CpuSubtype(macho::CPU_SUBTYPE_ARM64_ALL.0)),
        page_size: 64 << 10,
        darwin_page_size: 16 << 10,
        // A word of zeros is `udf #0`.
        padding: 0,
        call_range: 128 << 20,
        // `adrp x16, slot; ldr x16, [x16, :lo12:slot]; br x16`
        stub: Stub {
            bytes: &[0x10, 0x00, 0x00, 0x90, 0x10, 0x02, 0x40, 0xf9, 0x00, 0x02, 0x1f, 0xd6],
            fields: &[(0, RelocationKind::Page21, 0), (4, RelocationKind::AccessLow12(3), 0)],
        },
        frames: unwind::aarch64::FRAMES,
    };
}
