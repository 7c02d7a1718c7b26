//! Lets types of one layout share the instances and glue that only store their values.
//!
//! Such code never looks at what a value means, so it can be made for a *representative*: an anonymous type that has
//! the same bytes in the same places, and nothing else. `push<Point>` and `push<Size>` are both `push<{u64, u64}>`.
//!
//! Invariant: a representative has the size, the alignment and the way of being passed of each type that it stands
//! for, its buffers lie at the same offsets under the same tags, and it depends on that type alone, never on which
//! types a worker met before. Its fields have other numbers and types, so shared code claims no more of a value than
//! that it is bytes. That would hold the passes back, so nothing is shared where they run.

use cerune_base::{FuncId, Id, Map, Table};
use cerune_hir::{GenericArg, Instance, InternPool, Type, TypeId};
use cerune_pir::{Function, Inst, Region};

use crate::{Layouts, Lowering};

/// A type that is made of more parts stands for itself, since no other is likely to have its layout.
const MOST_PARTS: u32 = 96;
/// A larger value is copied as bytes whatever its fields, so only its buffers tell it from another.
const LARGEST_COPIED_BY_FIELD: u32 = 32;

/// The most that some code does with a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handling {
    /// Moves and copies it, for which any buffer is as good as another.
    Copies,
    /// May also drop it, and so must know what its buffers hold.
    Drops,
}

/// What a bundled function does with values of its last type parameter, if it only stores them.
///
/// In a program that `is_parallel`, whatever copies a shared buffer may find that it held the last count.
pub(crate) fn handling(module: &str, name: &str, is_parallel: bool) -> Option<Handling> {
    match (module, name) {
        ("rt:array", "new" | "with_room" | "duplicate" | "copy_into" | "copy_range" | "copy_elements")
        | ("rt:array", "retain_elements")
        | ("std:array", "address" | "shrink" | "grow")
        | ("std:array", "push" | "pop" | "insert" | "remove" | "extend" | "reserve" | "swap" | "reverse") => {
            Some(if is_parallel { Handling::Drops } else { Handling::Copies })
        }
        ("rt:array", "free" | "drop_elements" | "repeat")
        | ("std:array", "truncate")
        | ("std:map", "builtin_position" | "new" | "len" | "insert" | "get" | "get_or" | "contains" | "remove") => {
            Some(Handling::Drops)
        }
        _ => None,
    }
}

/// Whether this is what a buffer holds for code that only [`Handling::Copies`].
fn is_unknown(pool: &InternPool, element: TypeId) -> bool {
    matches!(pool.ty(element), Type::Anonymous { variants, .. } if variants.is_empty())
}

#[derive(Clone, Copy)]
struct Representative {
    ty: TypeId,
    parts: u32,
}

/// What one worker has worked out.
#[derive(Default)]
pub(crate) struct Sharing {
    /// By [`Handling`]. A type that stands for itself has more than [`MOST_PARTS`].
    types: [Table<TypeId, Option<Representative>>; 2],
    instances: Map<FuncId, FuncId>,
}

impl Sharing {
    /// The function to call in place of `func`, which is bundled.
    pub fn instance(&mut self, lowering: &Lowering, layouts: &mut Layouts, func: FuncId) -> FuncId {
        let (program, is_parallel) = (lowering.program, lowering.options.is_parallel);
        let pool = program.pool();
        let Instance::Declared { decl, ref args } = *pool.instance(func) else { return func };
        let [ref earlier @ .., GenericArg::Type(stored)] = **args else { return func };
        if stored.is_scalar() {
            return func;
        }
        if let Some(&known) = self.instances.get(&func) {
            return known;
        }
        let signature = program.signature(func);
        let mut shared = func;
        if let Some(handling) = handling(&program.file(signature.file).name, signature.name.as_str(), is_parallel) {
            let last = GenericArg::Type(self.representative(pool, layouts, stored, handling));
            let args = earlier.iter().copied().chain([last]).collect();
            shared = pool.intern_instance(Instance::Declared { decl, args });
        }
        self.instances.insert(func, shared);
        shared
    }

    pub fn representative(&mut self, pool: &InternPool, layouts: &mut Layouts, ty: TypeId, how: Handling) -> TypeId {
        // A scalar that stands alone is passed in the register, and with the extension, of its own type.
        if ty.is_scalar() {
            return ty;
        }
        let mut search = Search { pool, layouts, known: &mut self.types[how as usize], how };
        let mut budget = MOST_PARTS;
        let Some(found) = search.find(ty, &mut budget) else {
            search.remember(ty, Representative { ty, parts: MOST_PARTS + 1 });
            return ty;
        };
        found
    }
}

struct Search<'a> {
    pool: &'a InternPool,
    layouts: &'a mut Layouts,
    known: &'a mut Table<TypeId, Option<Representative>>,
    how: Handling,
}

impl Search<'_> {
    /// Takes the parts of `ty` from `budget`, or gives `None` if it has more.
    fn find(&mut self, ty: TypeId, budget: &mut u32) -> Option<TypeId> {
        if let Some(&Some(known)) = self.known.get(ty) {
            *budget = budget.checked_sub(known.parts)?;
            return Some(known.ty);
        }
        let before = *budget;
        *budget = budget.checked_sub(1)?;
        // A type that is met again within itself has no end of parts.
        self.remember(ty, Representative { ty, parts: MOST_PARTS + 1 });
        let found = self.make(ty, budget);
        self.known[ty] = found.map(|found| Representative { ty: found, parts: before - *budget });
        found
    }

    fn remember(&mut self, ty: TypeId, representative: Representative) {
        if self.known.len() <= ty.index() {
            self.known.rows.resize(ty.index() + 1, None);
        }
        self.known[ty] = Some(representative);
    }

    fn make(&mut self, ty: TypeId, budget: &mut u32) -> Option<TypeId> {
        assert!(!is_unknown(self.pool, ty), "code that was said only to copy values drops one");
        let (pool, layout) = (self.pool, self.layouts.of(self.pool, ty));
        if layout.buffers == 0 && layout.word.is_some() {
            return Some(unsigned(layout.size));
        }
        if layout.buffers == 0 && layout.size > LARGEST_COPIED_BY_FIELD {
            let (element, length) = (unsigned(layout.align), u64::from(layout.size / layout.align));
            return Some(pool.intern_type(Type::Fixed { element, length }));
        }
        match *pool.ty(ty) {
            Type::BuiltIn | Type::Dynamic { .. } | Type::Function(_) if self.how == Handling::Copies => {
                Some(pool.intern_type(Type::Dynamic { element: pool.anonymous_type(true, Box::default()) }))
            }
            Type::BuiltIn | Type::Function(_) | Type::Captures(_) | Type::Parameter(_) => Some(ty),
            Type::Dynamic { element } if pool.is_open_file(element) => Some(ty),
            Type::Dynamic { element } => Some(pool.intern_type(Type::Dynamic { element: self.find(element, budget)? })),
            Type::Fixed { element, length } => {
                Some(pool.intern_type(Type::Fixed { element: self.find(element, budget)?, length }))
            }
            Type::Declared { .. } | Type::Tuple { .. } | Type::Anonymous { .. } => {
                let definition = pool.definition(ty).expect("a struct or enum has a definition");
                let mut variants = Vec::new();
                for variant in &definition.variants {
                    *budget = budget.checked_sub(definition.is_enum.into())?;
                    let mut fields = Vec::new();
                    for field in &variant.fields {
                        fields.push(self.find(field.ty, budget)?);
                    }
                    // The order in which `Layouts` places them.
                    fields.sort_by_key(|&field| self.layouts.of(pool, field).align);
                    variants.push(fields.into());
                }
                Some(pool.anonymous_type(definition.is_enum, variants.into()))
            }
        }
    }
}

fn unsigned(bytes: u32) -> TypeId {
    match bytes {
        1 => TypeId::U8,
        2 => TypeId::U16,
        4 => TypeId::U32,
        _ => TypeId::U64,
    }
}

/// Keeps the regions of a function true whatever types it stands for. LLVM relies on them even where no pass has run.
pub(crate) fn widen_regions(function: &mut Function) {
    for inst in &mut function.insts {
        if let Inst::Load { region, .. } | Inst::Store { region, .. } = inst
            && matches!(region, Region::Value { .. })
        {
            *region = Region::Bytes;
        }
    }
}
