//! Function values.
//!
//! A function value is a counted buffer of one element: a struct of a word that says which function it is, and then its
//! captures. So it is copied, moved and freed as an array is, and one that captures nothing is a constant.
//!
//! Every call of one has the same convention. The callee borrows the captures, which are its first parameter, and owns
//! each other argument that is not `inout`. Owning never causes a duplication, whatever the callee does.

use cerune_base::{FuncId, Set, Symbol, ValueId};

use crate::{Bits, Constant, Definition, Field, Instance, InternPool, Type, TypeId, Value, Variant};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The type of each, and whether it is `inout`.
    pub params: Box<[(TypeId, bool)]>,
    pub result: TypeId,
}

/// What tells one closure from all others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    /// The function with a declaration of its own whose text holds it.
    pub parent: FuncId,
    /// Where it starts in that declaration.
    pub offset: u32,
    pub ty: TypeId,
    pub param_names: Box<[Symbol]>,
    pub captures: Box<[(Symbol, TypeId)]>,
}

impl FunctionType {
    /// The types of its parameters, and then its result.
    pub fn parts(&self) -> impl Iterator<Item = TypeId> {
        self.params.iter().map(|&(ty, _)| ty).chain([self.result])
    }
}

impl InternPool {
    #[inline]
    pub fn function_type(&self, ty: TypeId) -> Option<&FunctionType> {
        match self.ty(ty) {
            Type::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The struct that a value of the closure or adapter `func` holds. Field 0 lies first, and is 0 in HIR: each stage
    /// that runs the program keeps there its own number for `func`. The captures follow.
    pub fn captures_type(&self, func: FuncId) -> TypeId {
        let ty = self.intern_type(Type::Captures(func));
        if self.definition(ty).is_none() {
            let captures = match self.instance(func) {
                Instance::Closure(closure) => &*closure.captures,
                _ => &[],
            };
            let name = Symbol::intern("fn");
            let is_counted = captures.iter().any(|&(_, ty)| self.is_counted(ty));
            let fields = [(name, TypeId::U64)].iter().chain(captures).map(|&(name, ty)| Field::new(name, ty)).collect();
            self.define(
                ty,
                Definition {
                    name,
                    is_enum: false,
                    is_counted,
                    collection: None,
                    is_open_file: false,
                    variants: Box::new([Variant { name, fields }]),
                },
            );
        }
        ty
    }

    /// The closure or adapter whose captures an array of type `environment` holds.
    pub fn function_of_environment(&self, environment: TypeId) -> Option<FuncId> {
        match *self.ty(self.element(environment)?) {
            Type::Captures(func) => Some(func),
            _ => None,
        }
    }

    /// The function of which `func` is an [`Instance::Specialized`], or else `func` itself.
    #[inline]
    pub fn unspecialized(&self, func: FuncId) -> FuncId {
        match *self.instance(func) {
            Instance::Specialized { func, .. } => func,
            _ => func,
        }
    }

    /// The parameters that `func` must borrow because it is such a copy, as bits.
    pub fn borrowed_by_copy(&self, func: FuncId) -> u64 {
        match *self.instance(func) {
            Instance::Specialized { borrowed, .. } => borrowed,
            _ => 0,
        }
    }

    /// The value, of type `ty`, of a closure or adapter that captures nothing.
    pub fn bare_function(&self, ty: TypeId, func: FuncId) -> ValueId {
        let element = self.captures_type(func);
        let captures = Value::Aggregate { ty: element, variant: 0, parts: Box::new([Constant::Scalar(Bits::new(0))]) };
        let parts = Box::new([Constant::Pooled(self.intern_value(captures))]);
        let array = Value::array(self.intern_type(Type::Dynamic { element }), element, parts);
        self.intern_value(Value::Function { ty, environment: self.intern_value(array) })
    }

    /// The closures and adapters that a constant holds, at any depth, each once.
    pub fn functions_in(&self, root: ValueId) -> Vec<FuncId> {
        let (mut functions, mut known) = (Vec::new(), Set::default());
        let (mut pending, mut seen) = (vec![root], Set::default());
        while let Some(id) = pending.pop() {
            match self.value(id) {
                _ if !seen.insert(id) => {}
                &Value::Function { environment, .. } => {
                    let func = self.function_of_environment(self.value(environment).ty());
                    functions.extend(func.filter(|&func| known.insert(func)));
                    pending.push(environment);
                }
                Value::Aggregate { parts, .. } => pending.extend(parts.iter().filter_map(|part| match *part {
                    Constant::Pooled(part) => Some(part),
                    Constant::Scalar(_) => None,
                })),
                Value::String(_) | Value::Scalars { .. } => {}
            }
        }
        functions
    }
}
