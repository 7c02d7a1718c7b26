//! Where the parts of a value lie in memory: the one rule, for compiled code and for the executors.
//!
//! Every number takes its own width. Fields are placed by rising alignment, which leaves the least padding. An enum
//! starts with its tag, and the fields of its variants overlap. Padding holds anything, so nothing may compare it.

use cerune_base::{Id, Map, Table};
use cerune_hir::{InternPool, Type, TypeId};
use cerune_pir::Ty;

/// The PIR type of each scalar, by its `TypeId`.
const SCALARS: [Ty; 11] =
    [Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::U8, Ty::U16, Ty::U32, Ty::U64, Ty::F32, Ty::F64, Ty::U8];

#[inline]
pub fn scalar_ty(ty: TypeId) -> Ty {
    SCALARS[ty.index()]
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// A multiple of `align`, and so also the distance between array elements.
    pub size: u32,
    pub align: u32,
    /// The type of the one variable that holds a scalar, a string, a dynamic array or an enum without fields.
    /// Other values live in memory.
    pub word: Option<Ty>,
    /// The type of the variant's number, with which an enum starts.
    pub tag: Option<Ty>,
    /// How many words it is made of, and how many of those are buffers; [`Self::VARYING`] if a variant decides that.
    pub words: u32,
    pub buffers: u32,
    /// Whether the fields of two of its own variants lie in the same bytes.
    pub overlaps: bool,
    /// Where its variants start in [`Layouts::variants`].
    first_variant: u32,
}

impl Layout {
    pub const VARYING: u32 = u32::MAX;

    #[inline]
    fn word(ty: Ty) -> Self {
        let (size, buffers) = (ty.size(), (ty == Ty::Ptr).into());
        Self { size, align: size, word: Some(ty), tag: None, words: 1, buffers, overlaps: false, first_variant: 0 }
    }
}

/// The layouts of one pool's types, each worked out when first asked for.
#[derive(Default)]
pub struct Layouts {
    known: Table<TypeId, Option<Layout>>,
    /// If there is one, it takes the place of `known`.
    sparse: Option<Map<TypeId, Layout>>,
    /// Where the fields of each variant start in `offsets`.
    variants: Vec<u32>,
    offsets: Vec<u32>,
}

impl Layouts {
    /// For a few of a pool's many types: it takes no time or memory for the others.
    pub fn sparse() -> Self {
        Self { sparse: Some(Map::default()), ..Self::default() }
    }

    #[inline]
    pub fn of(&mut self, pool: &InternPool, ty: TypeId) -> Layout {
        if ty.is_scalar() {
            return Layout::word(scalar_ty(ty));
        }
        match self.known.get(ty) {
            Some(&Some(layout)) => layout,
            _ => self.learn(pool, ty),
        }
    }

    /// The offset of a field; a struct's variant is 0.
    #[inline]
    pub fn offset(&mut self, pool: &InternPool, ty: TypeId, variant: u32, field: u32) -> u32 {
        let first_variant = self.of(pool, ty).first_variant;
        self.offsets[(self.variants[(first_variant + variant) as usize] + field) as usize]
    }

    #[cold]
    fn learn(&mut self, pool: &InternPool, ty: TypeId) -> Layout {
        if let Some(&layout) = self.sparse.as_ref().and_then(|sparse| sparse.get(&ty)) {
            return layout;
        }
        let layout = match *pool.ty(ty) {
            Type::BuiltIn | Type::Dynamic { .. } | Type::Function(_) => Layout::word(Ty::Ptr),
            Type::Fixed { element, length } => {
                let element = self.of(pool, element);
                let [size, words, buffers] =
                    [element.size, element.words, element.buffers].map(|each| each.saturating_mul(length as u32));
                Layout { size, word: None, tag: None, words, buffers, overlaps: false, ..element }
            }
            Type::Declared { .. } | Type::Tuple { .. } | Type::Anonymous { .. } | Type::Captures(_) => {
                self.place_fields(pool, ty)
            }
            Type::Parameter(_) => unreachable!("no HIR holds a generic parameter"),
        };
        if let Some(sparse) = &mut self.sparse {
            sparse.insert(ty, layout);
            return layout;
        }
        if self.known.len() <= ty.index() {
            self.known.rows.resize(ty.index() + 1, None);
        }
        self.known[ty] = Some(layout);
        layout
    }

    fn place_fields(&mut self, pool: &InternPool, ty: TypeId) -> Layout {
        let definition = pool.definition(ty).expect("a declared type has a definition");
        // Field types take their own rows first, so that those of this type lie together.
        let mut fields: Vec<Vec<(usize, Layout)>> = (definition.variants.iter())
            .map(|variant| variant.fields.iter().map(|field| self.of(pool, field.ty)).enumerate().collect())
            .collect();
        // Whatever a function value captures, the number of its function lies first.
        let pinned = usize::from(matches!(pool.ty(ty), Type::Captures(_)));
        fields.iter_mut().for_each(|fields| fields[pinned..].sort_by_key(|(_, field)| field.align));
        let tag = definition.is_enum.then(|| tag_for(&fields));
        let start = tag.map_or(0, Ty::size);
        let (mut size, mut align, mut words, mut buffers) = (start, start.max(1), 0_u32, 0_u32);
        let first_variant = self.variants.len() as u32;
        for fields in &fields {
            let first_field = self.offsets.len();
            self.variants.push(first_field as u32);
            self.offsets.resize(first_field + fields.len(), 0);
            let mut end = start;
            for &(number, field) in fields {
                let offset = end.next_multiple_of(field.align);
                self.offsets[first_field + number] = offset;
                end = offset + field.size;
                align = align.max(field.align);
                (words, buffers) = (words.saturating_add(field.words), buffers.saturating_add(field.buffers));
            }
            size = size.max(end);
        }
        let size = size.next_multiple_of(align);
        let filled_variants = fields.iter().filter(|fields| !fields.is_empty()).count();
        let word = tag.filter(|_| filled_variants == 0);
        if tag.is_some() {
            words = if word.is_some() { 1 } else { Layout::VARYING };
            buffers = if buffers == 0 { 0 } else { Layout::VARYING };
        }
        Layout { size, align, word, tag, words, buffers, overlaps: filled_variants > 1, first_variant }
    }
}

/// The widest tag that makes an enum no larger. A word that is copied soon after only a byte of it was stored stalls the
/// processor.
fn tag_for(variants: &[Vec<(usize, Layout)>]) -> Ty {
    let least = match variants.len() {
        0..=0x100 => Ty::U8,
        0x101..=0x1_0000 => Ty::U16,
        _ => Ty::U32,
    };
    let align = variants.iter().flatten().map(|(_, field)| field.align).fold(least.size(), u32::max);
    let size_with = |tag: Ty| {
        let place = |end: u32, (_, field): &(usize, Layout)| end.next_multiple_of(field.align) + field.size;
        let ends = variants.iter().map(|fields| fields.iter().fold(tag.size(), place));
        ends.fold(tag.size(), u32::max).next_multiple_of(align)
    };
    let fits = |tag: &Ty| tag.size() > least.size() && tag.size() <= align && size_with(*tag) == size_with(least);
    [Ty::U64, Ty::U32, Ty::U16].into_iter().find(fits).unwrap_or(least)
}
