//! What a C toolchain's own start-up objects would supply, so that a link needs none of them.

use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationKind, SymbolKind, SymbolScope};

use crate::Error;
use crate::relocatable::{flags, import, symbol};

/// Calls `__libc_start_main(main, argc, argv, 0, 0, loader's finalizer, end of stack)`.
#[rustfmt::skip]
const ENTRY: &[u8] = &[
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
];
const REFERENCES: [(u64, &str); 2] = [(23, "main"), (28, "__libc_start_main")];

pub fn object(is_executable: bool) -> Result<Vec<u8>, Error> {
    let mut file = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let data = file.section_id(StandardSection::Data);
    // `atexit` passes this on, to say which file's handler it is.
    let handle = symbol("__dso_handle".into(), SymbolKind::Data, SymbolSection::Undefined);
    let handle = file.add_symbol(Symbol { scope: SymbolScope::Linkage, ..handle });
    file.add_symbol_data(handle, data, &[0; 8], 8);
    if is_executable {
        let text = file.section_id(StandardSection::Text);
        let entry = import(&mut file, crate::elf::ENTRY);
        file.add_symbol_data(entry, text, ENTRY, 16);
        for (offset, name) in REFERENCES {
            let symbol = import(&mut file, name);
            file.add_relocation(
                text,
                Relocation { offset, symbol, addend: -4, flags: flags(RelocationKind::PltRelative, 32) },
            )?;
        }
    }
    Ok(file.write()?)
}
