//! The relocations of x86-64. [`Plan::make`] reserves what each needs, and reduces it to a sum of addresses;
//! [`Plan::apply`] works those out once the sections have their places.

use cerune_base::Map;
use object::read::elf::{Rela, Sym};
use object::{LittleEndian as LE, elf};

use super::input::damaged;
use super::resolve::{Program, SymbolId};
use super::sections::{Part, Sections, Spot};
use super::{text, unsupported};
use crate::Error;

/// `jmp [rip + distance]`, padded.
const STUB: [u8; 8] = [0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc];

#[derive(Clone, Copy)]
pub enum Value {
    Number(u64),
    Address(Spot),
    /// The offset of a thread's variable from the thread pointer, which points past the executable's own.
    FromThreadPointer(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    Signed32,
    Unsigned32,
    Full,
}

/// `value + addend - base` goes to `at`.
struct Field {
    at: Spot,
    width: Width,
    value: Value,
    addend: i64,
    base: Option<Spot>,
}

/// What the loader must do.
pub struct Deferred {
    pub at: Spot,
    pub kind: elf::RelocationType,
    pub symbol: Option<SymbolId>,
    pub addend: Value,
}

/// What is made once for a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Helper {
    Address,
    Stub,
    ThreadOffset,
    /// The argument of `__tls_get_addr`; with no symbol, for the start of this file's variables.
    ThreadIndex,
}

#[derive(Default)]
pub struct Plan {
    fields: Vec<Field>,
    pub deferred: Vec<Deferred>,
    helpers: Map<(Helper, SymbolId), Spot>,
}

impl Plan {
    pub fn make(program: &mut Program, sections: &mut Sections) -> Result<Self, Error> {
        let mut plan = Self::default();
        let mut references = Vec::new();
        for (number, (object, ids)) in program.objects.iter().enumerate() {
            for (section, start) in object
                .sections
                .iter()
                .zip(&sections.spots[number])
                .filter_map(|(section, start)| Some((section, (*start)?)))
            {
                for relocation in section.relocations {
                    let (offset, kind) = (relocation.r_offset(LE), relocation.r_type(LE, false));
                    let size = if WIDE.contains(&kind) { 8 } else { 4 };
                    let is_inside = offset.saturating_add(size) <= section.bytes.len() as u64;
                    let symbol = ids
                        .get(relocation.r_sym(LE, false) as usize)
                        .filter(|_| is_inside || kind == elf::R_X86_64_NONE);
                    let symbol = *symbol.ok_or_else(|| damaged(&object.name, "a relocation is out of range"))?;
                    references.push(Reference {
                        object: number,
                        at: start.plus(offset),
                        kind,
                        symbol,
                        addend: relocation.r_addend(LE),
                    });
                }
            }
        }
        // First, since a copy changes how every other reference reaches that variable.
        for reference in references.iter().filter(|reference| DIRECT.contains(&reference.kind) && reference.is_loaded())
        {
            plan.copy_variable(program, sections, reference)?;
        }
        references.iter().try_for_each(|reference| plan.add(program, sections, reference))?;
        Ok(plan)
    }

    /// Code that takes a library's variable to be near gets it so: the loader moves it into the executable.
    fn copy_variable(
        &mut self,
        program: &mut Program,
        sections: &mut Sections,
        reference: &Reference,
    ) -> Result<(), Error> {
        let symbol = program.symbols[reference.symbol];
        let Some(((original, _), (library, _))) = program.imported(&symbol).zip(symbol.import) else { return Ok(()) };
        if original.raw.st_type() != elf::STT_OBJECT || symbol.spot.is_some() || program.is_shared() {
            return Ok(());
        }
        let at = sections.reserve_checked(
            &text(&program.libraries[library].name),
            Part::Zeros as usize,
            original.raw.st_size(LE),
            32,
        )?;
        self.deferred.push(Deferred {
            at,
            kind: elf::R_X86_64_COPY,
            symbol: Some(reference.symbol),
            addend: Value::Number(0),
        });
        // The library may use the variable by another of its names, as with `environ`.
        for (index, &(alias, _)) in program.libraries[library].defined.iter().enumerate() {
            if alias.raw.st_value(LE) == original.raw.st_value(LE) && alias.raw.st_type() == elf::STT_OBJECT {
                let source = super::input::Symbol { name: alias.name, ..symbol.source };
                let fresh = super::resolve::Symbol { source, import: Some((library, index)), ..symbol };
                let id = *program.globals.entry(alias.name).or_insert_with(|| program.symbols.push(fresh));
                program.symbols[id].spot.get_or_insert(at);
            }
        }
        Ok(())
    }

    fn add(&mut self, program: &Program, sections: &mut Sections, reference: &Reference) -> Result<(), Error> {
        let &Reference { at, kind, symbol: id, addend, .. } = reference;
        let (symbol, file) = (&program.symbols[id], &program.objects[reference.object].0.name);
        let needs_pic = || {
            unsupported(file, format_args!("its use of `{}` needs it compiled with `-fPIC`", text(symbol.source.name)))
        };
        let is_variable = program.imported(symbol).is_some_and(|(source, _)| source.raw.st_type() == elf::STT_OBJECT);
        let thread_offset = symbol.spot.map_or(0, |spot| spot.offset);
        let table = Spot { section: Part::Addresses as usize, offset: 0 };
        let mut helper = |helper, id| Value::Address(self.helper(program, sections, helper, id));
        let mut near = || match symbol.import {
            Some(_) if symbol.is_outside() => helper(Helper::Stub, id),
            _ => own_value(program, id),
        };

        let (width, value, base) = match kind {
            elf::R_X86_64_NONE => return Ok(()),
            elf::R_X86_64_64 if reference.is_loaded() && (symbol.is_outside() || program.is_shared()) => {
                if at.section >= Part::ThreadData as usize {
                    self.pointer(program, at, id, addend);
                    return Ok(());
                }
                if program.is_shared() || is_variable {
                    return needs_pic();
                }
                (Width::Full, near(), None)
            }
            _ if program.is_shared()
                && reference.is_loaded()
                && (is_variable && DIRECT.contains(&kind) || FIXED.contains(&kind)) =>
            {
                return needs_pic();
            }
            elf::R_X86_64_64 => (Width::Full, near(), None),
            elf::R_X86_64_32 => (Width::Unsigned32, near(), None),
            elf::R_X86_64_32S => (Width::Signed32, near(), None),
            elf::R_X86_64_PC32 => (Width::Signed32, near(), Some(at)),
            elf::R_X86_64_PC64 => (Width::Full, near(), Some(at)),
            elf::R_X86_64_GOTOFF64 => (Width::Full, near(), Some(table)),
            elf::R_X86_64_PLT32 if !is_replaceable(program, id) => (Width::Signed32, near(), Some(at)),
            elf::R_X86_64_PLT32 => (Width::Signed32, helper(Helper::Stub, id), Some(at)),
            elf::R_X86_64_GOTPC32 => (Width::Signed32, Value::Address(table), Some(at)),
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                (Width::Signed32, helper(Helper::Address, id), Some(at))
            }
            elf::R_X86_64_TPOFF32 => (Width::Signed32, Value::FromThreadPointer(thread_offset), None),
            elf::R_X86_64_GOTTPOFF => (Width::Signed32, helper(Helper::ThreadOffset, id), Some(at)),
            elf::R_X86_64_TLSGD => (Width::Signed32, helper(Helper::ThreadIndex, id), Some(at)),
            elf::R_X86_64_TLSLD => (Width::Signed32, helper(Helper::ThreadIndex, SymbolId::NONE), Some(at)),
            elf::R_X86_64_DTPOFF32 => (Width::Signed32, Value::Number(thread_offset), None),
            elf::R_X86_64_DTPOFF64 => (Width::Full, Value::Number(thread_offset), None),
            _ => return unsupported(file, format_args!("it has a relocation of type {}", kind.0)),
        };
        self.fields.push(Field { at, width, value, addend, base });
        Ok(())
    }

    /// Has the address of a symbol put at `at`, by us if it is known now and otherwise by the loader.
    fn pointer(&mut self, program: &Program, at: Spot, id: SymbolId, addend: i64) {
        let deferred = |kind, symbol, addend| Deferred { at, kind, symbol, addend };
        match own_value(program, id) {
            _ if is_replaceable(program, id) => {
                self.deferred.push(deferred(elf::R_X86_64_64, Some(id), Value::Number(addend as u64)))
            }
            Value::Address(spot) if program.is_shared() => {
                self.deferred.push(deferred(elf::R_X86_64_RELATIVE, None, Value::Address(spot.plus(addend as u64))))
            }
            value => self.fields.push(Field { at, width: Width::Full, value, addend, base: None }),
        }
    }

    fn helper(&mut self, program: &Program, sections: &mut Sections, helper: Helper, id: SymbolId) -> Spot {
        if let Some(&spot) = self.helpers.get(&(helper, id)) {
            return spot;
        }
        let at = match helper {
            Helper::Stub => sections.append(Part::Stubs, &STUB),
            _ => sections.reserve(Part::Addresses, if helper == Helper::ThreadIndex { 16 } else { 8 }, 8),
        };
        let symbol = id.get().filter(|&id| program.symbols[id].is_outside());
        let addend = Value::Number(id.get().and_then(|id| program.symbols[id].spot).map_or(0, |spot| spot.offset));
        match helper {
            Helper::Address => self.pointer(program, at, id, 0),
            Helper::Stub => {
                let value = Value::Address(self.helper(program, sections, Helper::Address, id));
                self.fields.push(Field {
                    at: at.plus(2),
                    width: Width::Signed32,
                    value,
                    addend: 0,
                    base: Some(at.plus(6)),
                });
            }
            Helper::ThreadOffset => self.deferred.push(Deferred { at, kind: elf::R_X86_64_TPOFF64, symbol, addend }),
            Helper::ThreadIndex => {
                self.deferred.push(Deferred { at, kind: elf::R_X86_64_DTPMOD64, symbol, addend: Value::Number(0) });
                self.deferred.push(Deferred { at: at.plus(8), kind: elf::R_X86_64_DTPOFF64, symbol, addend });
            }
        }
        self.helpers.insert((helper, id), at);
        at
    }

    pub fn apply(&self, sections: &mut Sections) -> Result<(), Error> {
        for &Field { at, width, value, addend, base } in &self.fields {
            let sum = value
                .get(sections)
                .wrapping_add_signed(addend)
                .wrapping_sub(base.map_or(0, |base| sections.address(base)));
            match width {
                Width::Full => sections.write(at, &sum.to_le_bytes()),
                Width::Signed32 => {
                    sections.write(at, &i32::try_from(sum as i64).map_err(|_| Error::TooLarge)?.to_le_bytes())
                }
                Width::Unsigned32 => {
                    sections.write(at, &u32::try_from(sum).map_err(|_| Error::TooLarge)?.to_le_bytes())
                }
            }
        }
        Ok(())
    }
}

struct Reference {
    object: usize,
    at: Spot,
    kind: elf::RelocationType,
    symbol: SymbolId,
    addend: i64,
}

impl Reference {
    fn is_loaded(&self) -> bool {
        self.at.section < Part::ALL.len()
    }
}

const WIDE: [elf::RelocationType; 4] =
    [elf::R_X86_64_64, elf::R_X86_64_PC64, elf::R_X86_64_GOTOFF64, elf::R_X86_64_DTPOFF64];
/// These reach their symbol with no table between.
const DIRECT: [elf::RelocationType; 3] = [elf::R_X86_64_PC32, elf::R_X86_64_32, elf::R_X86_64_32S];
/// These only work in an executable at a fixed address.
const FIXED: [elf::RelocationType; 3] = [elf::R_X86_64_32, elf::R_X86_64_32S, elf::R_X86_64_TPOFF32];

/// Whether the loader picks its definition: it is another file's, or a shared library's weak default.
fn is_replaceable(program: &Program, id: SymbolId) -> bool {
    let symbol = &program.symbols[id];
    symbol.is_outside() || program.is_shared() && symbol.is_public() && symbol.source.raw.is_weak()
}

fn own_value(program: &Program, id: SymbolId) -> Value {
    let symbol = &program.symbols[id];
    let number = if symbol.source.raw.is_absolute(LE) { symbol.source.raw.st_value(LE) } else { 0 };
    symbol.spot.map_or(Value::Number(number), Value::Address)
}

impl Value {
    pub fn get(self, sections: &Sections) -> u64 {
        let thread_data = &sections[Part::ThreadData];
        match self {
            Self::Number(number) => number,
            Self::Address(spot) => sections.address(spot),
            Self::FromThreadPointer(offset) => {
                offset.wrapping_sub(thread_data.size.next_multiple_of(thread_data.alignment))
            }
        }
    }
}
