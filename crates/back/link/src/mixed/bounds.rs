//! The symbols that the linker itself defines, which mark where parts of the output start and end.

use object::elf;
use object::read::elf::Sym;

use super::input::split_version;
use super::resolve::{Program, Strength};
use super::sections::{Part, Sections, Spot};
use super::{text, write};
use crate::Error;

/// Defines those that the program mentions, and refuses any other name that is still missing. The sections that they
/// mark the end of must be complete.
pub fn define(program: &mut Program, sections: &Sections) -> Result<(), Error> {
    let is_shared = program.is_shared();
    for symbol in program.symbols.rows.iter_mut().filter(|symbol| !symbol.is_defined_by_object()) {
        let name = symbol.source.name;
        // Each file has bounds of its own, whatever a library shows.
        if let Some(spot) = bound(name, sections).filter(|_| !symbol.source.raw.is_local()) {
            (symbol.spot, symbol.import, symbol.visibility) = (Some(spot), None, elf::STV_HIDDEN);
        } else if symbol.strength == Strength::Reference && symbol.import.is_none() {
            // A shared library may count on the program that loads it.
            let is_left_to_loader = is_shared && symbol.is_public() && split_version(name).is_none();
            if !is_left_to_loader {
                return Err(Error::Undefined(cerune_base::Symbol::intern(&text(name))));
            }
        }
    }
    Ok(())
}

fn bound(name: &[u8], sections: &Sections) -> Option<Spot> {
    if let Some(set) = name.strip_prefix(b"__start_") {
        return Some(sections.sets.get(set)?[0]);
    }
    if let Some(set) = name.strip_prefix(b"__stop_") {
        return Some(sections.sets.get(set)?[1]);
    }
    Some(match name {
        b"__ehdr_start" | b"__executable_start" => write::file_start(),
        b"__GNU_EH_FRAME_HDR" => Part::FrameIndex.start(),
        b"etext" | b"_etext" | b"__etext" => sections.end(Part::Text),
        b"__preinit_array_start" => Part::EarlyInitializers.start(),
        b"__preinit_array_end" => sections.end(Part::EarlyInitializers),
        b"__init_array_start" => Part::Initializers.start(),
        b"__init_array_end" => sections.end(Part::Initializers),
        b"__fini_array_start" => Part::Finalizers.start(),
        b"__fini_array_end" => sections.end(Part::Finalizers),
        b"_TLS_MODULE_BASE_" => Part::ThreadData.start(),
        b"_DYNAMIC" => Part::Dynamic.start(),
        b"_GLOBAL_OFFSET_TABLE_" => Part::Addresses.start(),
        b"data_start" | b"__data_start" => Part::Data.start(),
        b"edata" | b"_edata" => sections.end(Part::Data),
        b"__bss_start" => Part::Zeros.start(),
        b"end" | b"_end" => sections.end(Part::Zeros),
        _ => return None,
    })
}
