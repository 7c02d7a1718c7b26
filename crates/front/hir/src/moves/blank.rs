//! The value that a vacated element holds until it is assigned again.

use cerune_base::ValueId;

use crate::{Bits, Constant, InternPool, Type, TypeId, Value};

/// A blank takes room in the output, so a value of more parts, which only long fixed arrays give, has none.
const MOST_PARTS: u64 = 1 << 16;

/// A constant of this counted type whose strings and arrays are all empty.
pub fn blank(pool: &InternPool, ty: TypeId) -> Option<ValueId> {
    match blank_constant(pool, ty)? {
        Constant::Pooled(value) => Some(value),
        Constant::Scalar(_) => None,
    }
}

/// The same for any type.
pub fn blank_constant(pool: &InternPool, ty: TypeId) -> Option<Constant> {
    constant(pool, ty, &mut { MOST_PARTS })
}

fn constant(pool: &InternPool, ty: TypeId, budget: &mut u64) -> Option<Constant> {
    *budget = budget.checked_sub(1)?;
    let value = match *pool.ty(ty) {
        Type::BuiltIn if ty.is_scalar() => return Some(Constant::Scalar(Bits::new(0))),
        Type::BuiltIn => Value::String("".into()),
        Type::Dynamic { element } => Value::array(ty, element, Box::default()),
        Type::Function(_) => {
            let environment = blank(pool, pool.intern_type(Type::Dynamic { element: TypeId::U8 }))?;
            Value::Function { ty, environment }
        }
        Type::Fixed { element, length } => {
            let before = *budget;
            let part = constant(pool, element, budget)?;
            *budget = before.checked_sub((before - *budget).checked_mul(length)?)?;
            Value::array(ty, element, vec![part; length as usize].into())
        }
        _ => {
            let variants = (0..).zip(&pool.definition(ty)?.variants);
            let (variant, smallest) = variants.min_by_key(|(_, variant)| variant.fields.len())?;
            let parts = smallest.fields.iter().map(|field| constant(pool, field.ty, budget)).collect::<Option<_>>()?;
            Value::Aggregate { ty, variant, parts }
        }
    };
    Some(Constant::Pooled(pool.intern_value(value)))
}
