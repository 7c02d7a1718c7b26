//! Invents the types of one program.

use super::Generator;
use super::policy::{Rule, rule};
use super::types::{Field, I64, Integer, Type, Variant};

/// In scalars. A heavier type is held in no other, so that values stay quick to build and print.
const HEAVIEST_PART: usize = 24;
const HEAVIEST_SIBLING: usize = 6;

/// Each makes a type that holds the given one.
const WRAPPERS: &[Rule<Type, Type>] = &[
    rule("dynamic array", 8, |_, part| Some(part.dynamic())),
    rule("short array", 5, |g, part| Some(Type::Fixed(Box::new(part.clone()), g.pick(&[1, 2, 2, 2, 3, 4])))),
    rule("struct", 6, |g, part| {
        let siblings = g.random.usize(0..=3);
        Some(g.invent_struct(part, siblings, HEAVIEST_SIBLING))
    }),
    rule("long array", 2, |g, part| {
        let length = g.pick(&[5, 7, 8, 9, 16, 17, 33, 40]);
        (g.weight(part) == 1).then(|| Type::Fixed(Box::new(part.clone()), length))
    }),
    rule("wide struct", 1, |g, part| {
        let siblings = g.random.usize(5..=20);
        Some(g.invent_struct(part, siblings, 1))
    }),
    rule("enum", 6, |g, part| Some(g.invent_enum(part))),
    rule("enum without fields", 1, |g, _| {
        let count = g.pick(&[1, 2, 3, 5, 8]);
        Some(g.declare_enum(vec![Vec::new(); count]))
    }),
    rule("option", 2, |_, part| Some(part.optional())),
    rule("result", 1, |_, part| Some(Type::Result(Box::new(part.clone())))),
    rule("pair", 1, |g, part| Some(Type::Pair(Box::new([part.clone(), g.light_type(HEAVIEST_SIBLING)])))),
    rule("tuple", 5, |g, part| {
        let mut parts = Vec::from_iter((0..g.pick(&[1, 1, 2])).map(|_| g.light_type(HEAVIEST_SIBLING)));
        parts.extend(g.chance(5).then_some(Type::Tuple(Vec::new())));
        parts.insert(g.random.usize(..=parts.len()), part.clone());
        Some(Type::Tuple(parts))
    }),
    rule("chain", 2, |_, part| Some(Type::Chain(Box::new(part.clone())))),
    rule("node", 1, |_, part| Some(Type::Node(Box::new(part.clone())))),
    rule("tree", 1, |_, _| Some(Type::Tree)),
];

/// The first rows of `WRAPPERS`, which a path can go through.
const PLAIN_WRAPPERS: usize = 3;

impl Generator {
    pub(super) fn invent_palette(&mut self) {
        self.palette = vec![I64, I64, Type::Bool, Type::String];
        for _ in 0..self.random.usize(1..=3) {
            let number = self.any_number();
            self.palette.push(number);
        }
        if self.chance(35) {
            self.palette.push(Type::Float(64));
        }
        let element = if self.chance(25) { Type::Integer(Integer::U8) } else { self.any_type() };
        self.palette.push(element.dynamic());
        for _ in 0..self.random.usize(2..=7) {
            let last = self.palette[self.palette.len() - 1].clone();
            let nests = self.weight(&last) <= HEAVIEST_PART && self.tends_to("nest types", 60);
            let part = if nests { last } else { self.light_type(HEAVIEST_SIBLING) };
            let ty = self.apply(WRAPPERS, &part).expect("any type has an array");
            self.palette.push(ty);
        }
    }

    /// Arrays and structs within each other, down to a buffer, so that a path has several indices.
    pub(super) fn deep_type(&mut self) -> Type {
        let element = self.light_type(1);
        let mut ty = if self.chance(25) { Type::String } else { element.dynamic() };
        let mut rows = Vec::from_iter(0..PLAIN_WRAPPERS);
        self.random.shuffle(&mut rows);
        // Most data is a list of something.
        if self.random.bool() {
            rows.sort_by_key(|&row| row == 0);
        }
        for row in rows.split_off(self.pick(&[0, 0, 1])) {
            ty = self.apply(&WRAPPERS[row..=row], &ty).expect("a plain wrapper takes any type");
        }
        ty
    }

    pub(super) fn any_number(&mut self) -> Type {
        if self.chance(30) {
            return Type::Float(self.pick(&[32, 64]));
        }
        Type::Integer(self.any_integer())
    }

    pub(super) fn any_integer(&mut self) -> Integer {
        Integer { is_signed: self.random.bool(), bits: self.pick(&[8, 16, 32, 64, 64]) }
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.palette[self.random.usize(..self.palette.len())].clone()
    }

    pub(super) fn type_where(&mut self, wanted: impl Fn(&Type) -> bool) -> Option<Type> {
        self.random.choice(Vec::from_iter(self.palette.iter().filter(|ty| wanted(ty)).cloned()))
    }

    pub(super) fn integer_type(&mut self) -> Integer {
        match self.type_where(Type::is_integer) {
            Some(Type::Integer(integer)) => integer,
            _ => Integer::I64,
        }
    }

    pub(super) fn light_type(&mut self, heaviest: usize) -> Type {
        loop {
            let ty = self.any_type();
            if self.weight(&ty) <= heaviest {
                return ty;
            }
        }
    }

    fn invent_struct(&mut self, part: &Type, siblings: usize, heaviest: usize) -> Type {
        let mut types = Vec::from_iter((0..siblings).map(|_| self.light_type(heaviest)));
        types.insert(self.random.usize(..=siblings), part.clone());
        let (mut fields, mut texts) = (named(types), Vec::new());
        for Field { name, ty, has_default } in &mut fields {
            *has_default = self.tends_to("give defaults", 12);
            let default = if *has_default { format!(" = trace::<{ty}>({})", self.literal(ty)) } else { String::new() };
            texts.push(format!("{name}: {ty}{default}"));
        }
        let ty = Type::Struct(self.structs.len());
        self.structs.push(fields);
        self.items.push(format!("type {ty} {{ {} }}\n", texts.join(", ")));
        ty
    }

    /// Its variants put unlike things in the same bytes.
    fn invent_enum(&mut self, part: &Type) -> Type {
        let mut payloads = vec![vec![part.clone()]];
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 2, 3, 5]) {
            let count = self.pick(&[0, 1, 1, 1, 2, 3]);
            payloads.push((0..count).map(|_| self.light_type(HEAVIEST_SIBLING)).collect());
        }
        self.random.shuffle(&mut payloads);
        self.declare_enum(payloads)
    }

    fn declare_enum(&mut self, payloads: Vec<Vec<Type>>) -> Type {
        let (mut variants, mut texts) = (Vec::new(), Vec::new());
        for (number, types) in payloads.into_iter().enumerate() {
            let fields = named(types);
            let list = Vec::from_iter(fields.iter().map(|field| format!("{}: {}", field.name, field.ty)));
            texts.push(format!("V{number} {{ {} }}", list.join(", ")));
            variants.push(Variant { name: format!("V{number}"), fields });
        }
        let ty = Type::Enum(self.enums.len());
        self.enums.push(variants);
        self.items.push(format!("enum {ty} {{ {} }}\n", texts.join(", ")));
        ty
    }
}

fn named(types: Vec<Type>) -> Vec<Field> {
    let field = |(number, ty)| Field { name: format!("m{number}"), ty, has_default: false };
    types.into_iter().enumerate().map(field).collect()
}
