//! What a C toolchain's own start-up objects would supply, so that a link needs none of them.

use object::write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{BinaryFormat, Endianness, RelocationFlags, RelocationKind, SectionKind, SymbolKind, SymbolScope};

use super::Output;
use super::x86_64::{self, Snippet};
use crate::Error;
use crate::relocatable::{flags, import, symbol};

pub fn object(output: Output) -> Result<Vec<u8>, Error> {
    let mut file = Object::new(BinaryFormat::Elf, x86_64::ARCHITECTURE, Endianness::Little);
    let data = file.section_id(StandardSection::Data);
    // `atexit` passes this on, to say which file's handler it is: 0 in an executable, and otherwise its own address.
    let handle = symbol("__dso_handle".into(), SymbolKind::Data, SymbolSection::Undefined);
    let handle = file.add_symbol(Symbol { scope: SymbolScope::Linkage, ..handle });
    file.add_symbol_data(handle, data, &[0; 8], 8);

    if output == Output::Executable {
        let entry = import(&mut file, crate::elf::ENTRY);
        add_function(&mut file, entry, &x86_64::ENTRY)?;
    } else {
        point_to(&mut file, data, handle)?;
        // When the library is unloaded, this runs the handlers that it has registered.
        let finalizer = file.add_symbol(symbol("cerune_finalize".into(), SymbolKind::Text, SymbolSection::Undefined));
        let runner = import(&mut file, "__cxa_finalize");
        file.symbol_mut(runner).weak = true;
        add_function(&mut file, finalizer, &x86_64::FINALIZER)?;
        let finalizers = file.add_section(Vec::new(), b".fini_array".into(), SectionKind::Data);
        file.append_section_data(finalizers, &[0; 8], 8);
        point_to(&mut file, finalizers, finalizer)?;
    }
    Ok(file.write()?)
}

fn add_function(file: &mut Object<'_>, name: SymbolId, snippet: &Snippet) -> Result<(), Error> {
    let text = file.section_id(StandardSection::Text);
    let start = file.add_symbol_data(name, text, snippet.bytes, 16);
    for &(offset, r_type, target) in snippet.references {
        let symbol = file.symbol_id(target.as_bytes()).unwrap_or_else(|| import(file, target));
        let flags = RelocationFlags::Elf { r_type };
        file.add_relocation(
            text,
            Relocation { offset: start + offset, symbol, addend: x86_64::DISTANCE_ADDEND, flags },
        )?;
    }
    Ok(())
}

/// Puts the address of `symbol` at the start of `section`.
fn point_to(file: &mut Object<'_>, section: SectionId, symbol: SymbolId) -> Result<(), Error> {
    let flags = flags(RelocationKind::Absolute, 64);
    Ok(file.add_relocation(section, Relocation { offset: 0, symbol, addend: 0, flags })?)
}
