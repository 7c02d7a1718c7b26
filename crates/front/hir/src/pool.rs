//! The intern pool: every type, constant value and instance as a `u32`.
//!
//! Threads insert through sharded locks and read without any. Ids depend on who wins, so they never order anything.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use cerune_base::{FuncId, Id, Symbol, ValueId};
use hashbrown::HashTable;

use crate::{DeclId, Definition, Field, GenericArg, Type, TypeId, Value, Variant};

/// What makes a function the one it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instance {
    /// A function, a `test`, a constant's initializer or a file's top-level statements.
    Declared {
        decl: DeclId,
        args: Box<[GenericArg]>,
    },
    /// The default of a struct's field.
    Default {
        owner: TypeId,
        field: u32,
    },
    Closure(Box<crate::Closure>),
    /// Stands for this declared function in a function value: it takes its arguments as a closure does, and passes them on.
    Adapter(FuncId),
    /// Calls its first argument, a value of this function type, with the others. It has a signature, but no HIR.
    Invoke(TypeId),
    /// A copy of `func` whose parameters at these positions are the bare captures of these closures or adapters. Only
    /// lowering makes one. Its nodes have the numbers and spans of those of `func`.
    Specialized {
        func: FuncId,
        given: Box<[(usize, FuncId)]>,
        /// A bit for each parameter that it borrows, whatever its body does.
        borrowed: u64,
    },
    /// Calls a `main` that returns a `Result`, and ends the program if that is an `Err`.
    Entry {
        main: DeclId,
    },
    /// A helper that lowering makes, such as the `==` of a type. It has no HIR, and only lowering reads the fields.
    Glue {
        kind: u8,
        subject: u32,
    },
}

pub struct InternPool {
    types: Interner<Type, OnceLock<Definition>>,
    values: Interner<Value, ()>,
    instances: Interner<Instance, ()>,
}

impl Default for InternPool {
    fn default() -> Self {
        let pool = Self { types: Interner::default(), values: Interner::default(), instances: Interner::default() };
        for _ in TypeId::BUILT_IN_NAMES {
            pool.types.rows.push((Type::BuiltIn, OnceLock::new()));
        }
        pool
    }
}

impl InternPool {
    pub fn intern_type(&self, ty: Type) -> TypeId {
        TypeId(self.types.intern(ty, 0))
    }

    /// A [`Type::Anonymous`], with its definition.
    pub fn anonymous_type(&self, is_enum: bool, variants: Box<[Box<[TypeId]>]>) -> TypeId {
        let id = self.intern_type(Type::Anonymous { is_enum, variants });
        if let (Type::Anonymous { variants, .. }, definition) = &self.types.rows[id.index()] {
            definition.get_or_init(|| {
                let name = Symbol::intern("_");
                let is_counted = variants.iter().flatten().any(|&field| self.is_counted(field));
                let fields = |types: &[TypeId]| types.iter().map(|&ty| Field::new(name, ty)).collect();
                let variants = variants.iter().map(|types| Variant { name, fields: fields(types) }).collect();
                Definition { name, is_enum, is_counted, collection: None, is_open_file: false, variants }
            });
        }
        id
    }

    pub fn intern_value(&self, value: Value) -> ValueId {
        let bytes = match &value {
            Value::String(text) => text.len(),
            Value::Scalars { bytes, .. } => bytes.len(),
            Value::Aggregate { parts, .. } => size_of_val(&**parts),
            Value::Function { .. } => 0,
        };
        ValueId(self.values.intern(value, bytes))
    }

    pub fn intern_instance(&self, instance: Instance) -> FuncId {
        FuncId(self.instances.intern(instance, 0))
    }

    /// The function of a declaration with no generic arguments. Its caller asks once and keeps the answer, so it is not
    /// hashed, and [`Self::intern_instance`] does not know it.
    pub fn add_plain_instance(&self, decl: DeclId) -> FuncId {
        FuncId(self.instances.rows.push((Instance::Declared { decl, args: Box::default() }, ())) as u32)
    }

    /// Roughly the bytes that the pool holds. Nothing ever leaves it, so a long-lived owner starts a new one in time.
    pub fn weight(&self) -> usize {
        self.types.weight() + self.values.weight() + self.instances.weight()
    }

    #[inline]
    pub fn ty(&self, id: TypeId) -> &Type {
        &self.types.rows[id.index()].0
    }

    #[inline]
    pub fn value(&self, id: ValueId) -> &Value {
        &self.values.rows[id.index()].0
    }

    #[inline]
    pub fn instance(&self, id: FuncId) -> &Instance {
        &self.instances.rows[id.index()].0
    }

    /// Completes a [`Type::Declared`]. Threads that race to do so bring equal definitions.
    pub fn define(&self, id: TypeId, definition: Definition) -> &Definition {
        self.types.rows[id.index()].1.get_or_init(|| definition)
    }

    /// `None` for any type but a struct or enum. Each of those that a finished body can reach has one.
    #[inline]
    pub fn definition(&self, id: TypeId) -> Option<&Definition> {
        self.types.rows[id.index()].1.get()
    }

    /// The variant and the number of the field of `ty` that a [`crate::Node::Field`] names.
    #[inline]
    pub fn field_at(&self, ty: TypeId, key: u32) -> (u32, u32) {
        self.definition(ty).expect("only a struct or enum has fields").field_at(key)
    }

    #[inline]
    pub fn is_enum(&self, ty: TypeId) -> bool {
        self.definition(ty).is_some_and(|definition| definition.is_enum)
    }

    /// The element type of an array, or `u8` for a string.
    #[inline]
    pub fn element(&self, id: TypeId) -> Option<TypeId> {
        match *self.ty(id) {
            Type::Fixed { element, .. } | Type::Dynamic { element } => Some(element),
            _ => (id == TypeId::STRING).then_some(TypeId::U8),
        }
    }

    pub fn is_open_file(&self, id: TypeId) -> bool {
        self.definition(id).is_some_and(|definition| definition.is_open_file)
    }

    /// Whether a value of this type holds a string or dynamic array, so that copying and dropping it is work.
    #[inline]
    pub fn is_counted(&self, id: TypeId) -> bool {
        if id.0 <= TypeId::ERROR.0 { id == TypeId::STRING } else { self.aggregate_is_counted(id) }
    }

    fn aggregate_is_counted(&self, id: TypeId) -> bool {
        match &self.types.rows[id.index()] {
            (Type::Dynamic { .. } | Type::Function(_), _) => true,
            (Type::Fixed { element, .. }, _) => self.is_counted(*element),
            (_, definition) => definition.get().is_some_and(|definition| definition.is_counted),
        }
    }
}

const SHARDS: usize = 16;

/// Numbers each distinct key, and keeps an `Extra` beside it.
struct Interner<Key, Extra> {
    rows: boxcar::Vec<(Key, Extra)>,
    shards: [Mutex<HashTable<(u64, u32)>>; SHARDS],
    hasher: foldhash::fast::RandomState,
    /// What the keys own on the heap.
    owned_bytes: AtomicUsize,
}

impl<Key, Extra> Default for Interner<Key, Extra> {
    fn default() -> Self {
        Self { rows: boxcar::Vec::new(), shards: Default::default(), hasher: Default::default(), owned_bytes: 0.into() }
    }
}

impl<Key: Hash + Eq, Extra: Default> Interner<Key, Extra> {
    fn weight(&self) -> usize {
        self.rows.count() * size_of::<(Key, Extra)>() + self.owned_bytes.load(Ordering::Relaxed)
    }

    fn intern(&self, key: Key, owned_bytes: usize) -> u32 {
        let hash = self.hasher.hash_one(&key);
        let mut shard = self.shards[(hash >> 32) as usize % SHARDS].lock().expect("interning never panics");
        let entry = shard.entry(hash, |&(known, id)| known == hash && self.rows[id as usize].0 == key, |row| row.0);
        let insert = || {
            self.owned_bytes.fetch_add(owned_bytes, Ordering::Relaxed);
            (hash, self.rows.push((key, Extra::default())) as u32)
        };
        entry.or_insert_with(insert).get().1
    }
}
