//! The pieces of a local that live and die apart, as bits of one word.
//!
//! A struct has one cell for its *shell*, which stands for its uncounted fields and for its being there at all,
//! and then the cells of each counted field. Any other value is one cell, and so is a part that would not fit.

use cerune_base::Map;

use crate::{InternPool, TypeId};

/// The cells of one place within its local.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    first: u32,
    width: u32,
}

impl Extent {
    pub fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(u64::BITS - self.width).unbounded_shl(self.first)
    }

    pub fn shell(self) -> u64 {
        1 << self.first
    }

    /// Whether its fields have cells of their own.
    pub fn is_split(self) -> bool {
        self.width > 1
    }
}

pub(super) struct Cells<'a> {
    pool: &'a InternPool,
    /// For each struct seen: its width, and where its fields start in `fields`.
    structs: Map<TypeId, (u32, usize)>,
    fields: Vec<Extent>,
}

impl<'a> Cells<'a> {
    pub fn new(pool: &'a InternPool) -> Self {
        Self { pool, structs: Map::default(), fields: Vec::new() }
    }

    /// Of a whole local. It is empty for a type that is not counted.
    pub fn whole(&mut self, ty: TypeId) -> Extent {
        Extent { first: 0, width: if self.pool.is_counted(ty) { self.split(ty).0 } else { 0 } }
    }

    /// Of a field of `outer`, which is a split struct of type `ty`.
    pub fn field(&mut self, outer: Extent, ty: TypeId, field: u32) -> Extent {
        let start = self.split(ty).1;
        let inner = self.fields[start + field as usize];
        Extent { first: outer.first + inner.first, width: inner.width }
    }

    fn split(&mut self, ty: TypeId) -> (u32, usize) {
        let Some(definition) = self.pool.definition(ty).filter(|definition| !definition.is_enum) else {
            return (1, 0);
        };
        if let Some(&known) = self.structs.get(&ty) {
            return known;
        }
        let mut widths: Vec<u32> =
            definition.variants[0].fields.iter().map(|field| self.whole(field.ty).width).collect();
        if widths.iter().sum::<u32>() >= u64::BITS {
            widths.iter_mut().for_each(|width| *width = (*width).min(1));
        }
        let (start, mut next) = (self.fields.len(), 1);
        if widths.iter().sum::<u32>() < u64::BITS {
            for width in widths {
                self.fields.push(Extent { first: next, width });
                next += width;
            }
        }
        self.structs.insert(ty, (next, start));
        (next, start)
    }
}
