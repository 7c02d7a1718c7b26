//! Relocations. [`Fixups::gather`] reserves what each needs, and reduces it to a sum of addresses;
//! [`Fixups::apply`] works those out once the sections have their places.

use cerune_base::{Map, Set};
use object::read::elf::{Rela, Sym};
use object::{LittleEndian as LE, elf};

use super::input::{self, damaged};
use super::resolve::{Program, Symbol, SymbolId};
use super::sections::{PAGE, Part, Sections, Spot};
use super::{bounds, text, unsupported, x86_64};
use crate::Error;

/// What a relocation asks for. "The table" is the table of addresses, `.got`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formula {
    Absolute,
    /// The distance to the symbol from the field.
    Relative,
    /// As `Relative`, but it may lead to a stub.
    Call,
    /// The distance to the symbol from the table.
    FromTable,
    CallFromTable,
    /// The distance to the table from the field.
    Table,
    /// The distance to an entry of the table from the field.
    Entry(Helper),
    /// The offset in the table of the entry that holds the symbol's address.
    EntryFromTable,
    /// As `Entry`, of the [`Helper::ThreadIndex`] for the start of this file's thread variables.
    ThreadBlock,
    WithinThreadBlock,
    FromThreadPointer,
    Size,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Empty,
    Signed32,
    Unsigned32,
    Full,
}

/// What is made once for a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Helper {
    Address,
    Stub,
    ThreadOffset,
    /// The argument of `__tls_get_addr`.
    ThreadIndex,
    ThreadDescriptor,
}

/// What the loader can be asked to put somewhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Address,
    OwnAddress,
    /// The function itself, even where a stub stands for its address.
    CallTarget,
    Copy,
    ThreadOffset,
    ThreadModule,
    WithinThreadBlock,
    ThreadDescriptor,
    /// What the resolver of an indirect function returns.
    RunResolver,
}

#[derive(Clone, Copy)]
pub enum Value {
    Number(u64),
    Address(Spot),
    /// For the thread variable at this offset in the executable's own block.
    FromThreadPointer(u64),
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
    pub action: Action,
    pub symbol: Option<SymbolId>,
    pub addend: Value,
}

struct Reference {
    object: usize,
    at: Spot,
    formula: Formula,
    width: Width,
    symbol: SymbolId,
    addend: i64,
}

#[derive(Default)]
pub struct Fixups {
    fields: Vec<Field>,
    pub deferred: Vec<Deferred>,
    helpers: Map<(Helper, SymbolId), Spot>,
    /// The libraries' functions whose address the executable takes to be fixed, and which is therefore their stub's.
    canonical: Set<SymbolId>,
}

impl Fixups {
    pub fn gather(program: &mut Program, sections: &mut Sections) -> Result<Self, Error> {
        let mut fixups = Self::default();
        let references = references(program, sections)?;
        // These come first, since they change where every other reference finds its symbol.
        if !program.is_shared() {
            for reference in references.iter().filter(|reference| reference.needs_fixed_place()) {
                fixups.pin_import(program, sections, reference)?;
            }
        }
        fixups.add_indirect_functions(program, sections);
        bounds::define(program, sections)?;
        references.iter().try_for_each(|reference| fixups.add(program, sections, reference))?;
        // A resolver is ordinary code, which needs the other relocations done.
        fixups.deferred.sort_by_key(|deferred| deferred.action == Action::RunResolver);
        Ok(fixups)
    }

    pub fn canonical_stub(&self, id: SymbolId) -> Option<Spot> {
        self.canonical.contains(&id).then(|| self.helpers[&(Helper::Stub, id)])
    }

    /// Gives something of a library a place in the executable, which the whole process then uses for it: a function
    /// gets a stub, and the loader moves a variable.
    fn pin_import(
        &mut self,
        program: &mut Program,
        sections: &mut Sections,
        reference: &Reference,
    ) -> Result<(), Error> {
        let (id, symbol) = (reference.symbol, program.symbols[reference.symbol]);
        let Some((library, index)) = symbol.import.filter(|_| symbol.spot.is_none()) else { return Ok(()) };
        let library_name = text(&program.libraries[library].name);
        let original = program.libraries[library].defined[index].symbol;
        if original.is_function() {
            self.canonical.insert(id);
            self.helper(program, sections, Helper::Stub, id);
            return Ok(());
        }
        // The library would go on using its own.
        if original.raw.st_visibility() == elf::STV_PROTECTED || original.raw.st_type() == elf::STT_TLS {
            return Err(reference.needs_pic(program));
        }

        let address = original.raw.st_value(LE);
        // The library does not say what alignment it needs, only what it has.
        let alignment = 1 << (address | PAGE).trailing_zeros();
        let at = sections.reserve_checked(&library_name, Part::Zeros as usize, original.raw.st_size(LE), alignment)?;
        self.defer(at, Action::Copy, Some(id), Value::Number(0));
        program.symbols[id].spot = Some(at);
        // The library may use the variable by another of its names, as with `environ`.
        for (index, alias) in program.libraries[library].defined.iter().enumerate() {
            let input::Symbol { name, raw, .. } = alias.symbol;
            if alias.is_default && raw.st_value(LE) == address && raw.st_type() == elf::STT_OBJECT {
                let source = input::Symbol { name, ..symbol.source };
                let fresh = Symbol { source, import: Some((library, index)), ..symbol };
                let id = *program.globals.entry(name).or_insert_with(|| program.symbols.push(fresh));
                program.symbols[id].spot.get_or_insert(at);
            }
        }
        Ok(())
    }

    /// Makes each indirect function stand for a stub, which jumps to what its resolver has chosen.
    fn add_indirect_functions(&mut self, program: &mut Program, sections: &mut Sections) {
        for symbol in &mut program.symbols.rows {
            if let (elf::STT_GNU_IFUNC, Some(resolver)) = (symbol.source.raw.st_type(), symbol.spot) {
                symbol.spot = Some(self.stub(sections, Action::RunResolver, None, Value::Address(resolver)));
            }
        }
    }

    fn add(&mut self, program: &Program, sections: &mut Sections, reference: &Reference) -> Result<(), Error> {
        let &Reference { at, formula, width, symbol: id, addend, .. } = reference;
        let symbol = &program.symbols[id];
        if symbol.source.raw.is_local() && symbol.source.section.is_some() && symbol.spot.is_none() {
            return self.add_discarded(program, sections, reference);
        }
        let is_preemptible = at.is_loaded() && program.is_preemptible(id);
        if formula == Formula::Absolute && width == Width::Full && at.is_writable() {
            self.pointer(program, at, id, addend);
            return Ok(());
        }
        let is_position_dependent = match formula {
            Formula::Absolute => program.is_shared() && (is_preemptible || symbol.spot.is_some()),
            Formula::Relative | Formula::FromTable => program.is_shared() && is_preemptible,
            Formula::FromThreadPointer => program.is_shared() || is_preemptible,
            _ => false,
        };
        if is_position_dependent && at.is_loaded() {
            return Err(reference.needs_pic(program));
        }

        let direct = self.canonical_stub(id).map_or(own_value(symbol), Value::Address);
        let (table, thread_offset) = (Part::Addresses.start(), symbol.spot.map_or(0, |spot| spot.offset));
        let mut helper = |helper, id| Value::Address(self.helper(program, sections, helper, id));
        let (value, base) = match formula {
            Formula::Call if is_preemptible => (helper(Helper::Stub, id), Some(at)),
            Formula::CallFromTable if is_preemptible => (helper(Helper::Stub, id), Some(table)),
            Formula::Absolute => (direct, None),
            Formula::Relative | Formula::Call => (direct, Some(at)),
            Formula::FromTable | Formula::CallFromTable => (direct, Some(table)),
            Formula::Table => (Value::Address(table), Some(at)),
            Formula::Entry(kind) => (helper(kind, id), Some(at)),
            Formula::EntryFromTable => (helper(Helper::Address, id), Some(table)),
            Formula::ThreadBlock => (helper(Helper::ThreadIndex, SymbolId::NONE), Some(at)),
            Formula::WithinThreadBlock => (Value::Number(thread_offset), None),
            Formula::FromThreadPointer => (Value::FromThreadPointer(thread_offset), None),
            Formula::Size => {
                let definition = program.imported(symbol).map_or(symbol.source, |export| export.symbol);
                (Value::Number(definition.raw.st_size(LE)), None)
            }
        };
        self.fields.push(Field { at, width, value, addend, base });
        Ok(())
    }

    /// For a reference into a section that is left out. Only the tables that describe code may have one.
    fn add_discarded(&mut self, program: &Program, sections: &Sections, reference: &Reference) -> Result<(), Error> {
        let &Reference { at, width, .. } = reference;
        if at.section == Part::Text as usize || at.is_writable() {
            return Err(damaged(&program.objects[reference.object].0.name, "it refers to a discarded section"));
        }
        // In these, a pair of zeros would end the list.
        let is_list = [".debug_ranges", ".debug_loc"].contains(&sections.all[at.section].name.as_str());
        self.fields.push(Field { at, width, value: Value::Number(is_list.into()), addend: 0, base: None });
        Ok(())
    }

    fn defer(&mut self, at: Spot, action: Action, symbol: Option<SymbolId>, addend: Value) {
        self.deferred.push(Deferred { at, action, symbol, addend });
    }

    /// Has the address of a symbol put at `at`, by us if it is known now and otherwise by the loader.
    fn pointer(&mut self, program: &Program, at: Spot, id: SymbolId, addend: i64) {
        match own_value(&program.symbols[id]) {
            _ if program.is_preemptible(id) => self.defer(at, Action::Address, Some(id), Value::Number(addend as u64)),
            Value::Address(spot) if program.is_shared() => {
                self.defer(at, Action::OwnAddress, None, Value::Address(spot.plus(addend as u64)));
            }
            value => self.fields.push(Field { at, width: Width::Full, value, addend, base: None }),
        }
    }

    /// Code that jumps to an address, which the loader supplies by `action`.
    fn stub(&mut self, sections: &mut Sections, action: Action, symbol: Option<SymbolId>, addend: Value) -> Spot {
        let (stub, entry) = (sections.append(Part::Stubs, &x86_64::STUB), sections.reserve(Part::Addresses, 8, 8));
        self.defer(entry, action, symbol, addend);
        let (at, value) = (stub.plus(x86_64::STUB_FIELD), Value::Address(entry));
        self.fields.push(Field { at, width: Width::Signed32, value, addend: x86_64::DISTANCE_ADDEND, base: Some(at) });
        stub
    }

    fn helper(&mut self, program: &Program, sections: &mut Sections, helper: Helper, id: SymbolId) -> Spot {
        if let Some(&spot) = self.helpers.get(&(helper, id)) {
            return spot;
        }
        // The loader finds a thread variable by its name, or else by its offset in our own block.
        let symbol = id.get().filter(|&id| program.is_preemptible(id));
        let own = id.get().filter(|_| symbol.is_none()).and_then(|id| program.symbols[id].spot);
        let offset = Value::Number(own.map_or(0, |spot| spot.offset));
        let at = match helper {
            Helper::Stub => self.stub(sections, Action::CallTarget, Some(id), Value::Number(0)),
            Helper::Address | Helper::ThreadOffset => sections.reserve(Part::Addresses, 8, 8),
            Helper::ThreadIndex | Helper::ThreadDescriptor => sections.reserve(Part::Addresses, 16, 8),
        };
        match helper {
            Helper::Stub => {}
            Helper::Address => self.pointer(program, at, id, 0),
            Helper::ThreadOffset => self.defer(at, Action::ThreadOffset, symbol, offset),
            Helper::ThreadDescriptor => self.defer(at, Action::ThreadDescriptor, symbol, offset),
            Helper::ThreadIndex => {
                self.defer(at, Action::ThreadModule, symbol, Value::Number(0));
                self.defer(at.plus(8), Action::WithinThreadBlock, symbol, offset);
            }
        }
        self.helpers.insert((helper, id), at);
        at
    }

    pub fn apply(&self, sections: &mut Sections) -> Result<(), Error> {
        for &Field { at, width, value, addend, base } in &self.fields {
            let base = base.map_or(0, |base| sections.address(base));
            let sum = value.get(sections).wrapping_add_signed(addend).wrapping_sub(base);
            let fits = match width {
                Width::Empty | Width::Full => true,
                Width::Signed32 => i32::try_from(sum as i64).is_ok(),
                Width::Unsigned32 => u32::try_from(sum).is_ok(),
            };
            if !fits {
                return Err(Error::TooLarge);
            }
            sections.write(at, &sum.to_le_bytes()[..width.bytes() as usize]);
        }
        Ok(())
    }
}

/// The relocations of all sections that have a place in the output.
fn references(program: &Program, sections: &Sections) -> Result<Vec<Reference>, Error> {
    let mut references = Vec::new();
    for (number, (object, ids)) in program.objects.iter().enumerate() {
        for (section, &start) in object.sections.iter().zip(&sections.spots[number]) {
            let Some(start) = start else { continue };
            // These run in the opposite order to the arrays that they join.
            let is_reversed = section.is_named(".ctors") || section.is_named(".dtors");
            for relocation in section.relocations {
                let (offset, kind) = (relocation.r_offset(LE), relocation.r_type(LE, false));
                let Some((formula, width)) = x86_64::meaning(kind) else {
                    return unsupported(&object.name, format_args!("it has a relocation of type {}", kind.0));
                };
                let bytes_after = (section.bytes.len() as u64).checked_sub(offset.saturating_add(width.bytes()));
                let (Some(&symbol), Some(bytes_after)) = (ids.get(relocation.r_sym(LE, false) as usize), bytes_after)
                else {
                    return Err(damaged(&object.name, "a relocation is out of range"));
                };
                let (at, addend) =
                    (start.plus(if is_reversed { bytes_after } else { offset }), relocation.r_addend(LE));
                references.push(Reference { object: number, at, formula, width, symbol, addend });
            }
        }
    }
    Ok(references)
}

impl Reference {
    /// Whether it reaches its symbol with no table between, in a way that the loader cannot fill in.
    fn needs_fixed_place(&self) -> bool {
        let is_direct = matches!(self.formula, Formula::Absolute | Formula::Relative | Formula::FromTable);
        let is_pointer = self.formula == Formula::Absolute && self.width == Width::Full && self.at.is_writable();
        self.at.is_loaded() && is_direct && !is_pointer
    }

    fn needs_pic(&self, program: &Program) -> Error {
        let (object, symbol) = (&program.objects[self.object].0, program.symbols[self.symbol].source);
        let section = symbol.section.and_then(|index| object.sections.get(index)).filter(|_| symbol.name.is_empty());
        let name = text(section.map_or(symbol.name, |section| section.name));
        Error::NotPositionIndependent { name, user: object.name.clone() }
    }
}

fn own_value(symbol: &Symbol) -> Value {
    symbol.spot.map_or(Value::Number(symbol.absolute().unwrap_or(0)), Value::Address)
}

impl Width {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Empty => 0,
            Self::Signed32 | Self::Unsigned32 => 4,
            Self::Full => 8,
        }
    }
}

impl Value {
    pub fn get(self, sections: &Sections) -> u64 {
        let block = &sections[Part::ThreadData];
        match self {
            Self::Number(number) => number,
            Self::Address(spot) => sections.address(spot),
            Self::FromThreadPointer(offset) => x86_64::from_thread_pointer(offset, block.size, block.alignment),
        }
    }
}
