//! Evaluates the simplest constant expressions without starting an executor.
//!
//! Invariant: where this gives a value, the executor would give the same. It gives none for whatever would stop.

use cerune_base::NodeId;
use cerune_hir::{BinaryOp, Bits, Body, Constant, Conversion, InternPool, Node, TypeId, UnaryOp, Value};

/// The number that the bits of an integer or `bool` stand for.
#[inline]
pub(crate) fn integer(ty: TypeId, bits: Bits) -> i128 {
    if ty.is_signed() { i128::from(bits.get() as i64) } else { i128::from(bits.get()) }
}

/// The bits of `value`, if the integer type `ty` can hold it.
#[inline]
pub(crate) fn fit(ty: TypeId, value: i128) -> Option<Bits> {
    let (least, greatest) = ty.bounds();
    (least..=greatest).contains(&value).then_some(Bits::new(value as u64))
}

pub(crate) fn fold(pool: &InternPool, body: &Body, node: NodeId) -> Option<Constant> {
    let ty = body.types[node];
    let number = |operand: NodeId| match fold(pool, body, operand)? {
        Constant::Scalar(bits) if !body.types[operand].is_float() => Some(integer(body.types[operand], bits)),
        _ => None,
    };
    let pooled = |value| Some(Constant::Pooled(pool.intern_value(value)));
    let value = match body.nodes[node] {
        Node::Scalar(bits) => return Some(Constant::Scalar(bits)),
        Node::Const(value) => return Some(Constant::Pooled(value)),
        Node::Array { elements } => {
            let parts = body.lists[elements].iter().map(|&part| fold(pool, body, part)).collect::<Option<_>>()?;
            return pooled(Value::array(ty, pool.element(ty)?, parts));
        }
        Node::Build(build) if body.builds[build].base == NodeId::NONE => {
            let mut fields = body.builds[build].fields.clone();
            fields.sort_unstable();
            let parts = fields.iter().map(|&(_, part)| fold(pool, body, part)).collect::<Option<_>>()?;
            return pooled(Value::Aggregate { ty, variant: body.builds[build].variant, parts });
        }
        Node::Unary { op: UnaryOp::Not, operand } => 1 - number(operand)?,
        Node::Unary { op: UnaryOp::Negate, operand } => -number(operand)?,
        Node::Convert { how: Conversion::Exact, operand } if ty.is_integer() => number(operand)?,
        Node::And { lhs, rhs } => number(lhs)? & number(rhs)?,
        Node::Or { lhs, rhs } => number(lhs)? | number(rhs)?,
        Node::Compare { op, lhs, rhs } => op.holds(number(lhs)?, number(rhs)?).into(),
        Node::Binary { op, lhs, rhs } => arithmetic(op, ty, number(lhs)?, number(rhs)?)?,
        _ => return None,
    };
    fit(ty, value).map(Constant::Scalar)
}

fn arithmetic(op: BinaryOp, ty: TypeId, lhs: i128, rhs: i128) -> Option<i128> {
    let count = || (0..i128::from(ty.bits())).contains(&rhs).then_some(rhs);
    match op {
        BinaryOp::Add => Some(lhs + rhs),
        BinaryOp::Sub => Some(lhs - rhs),
        BinaryOp::Mul => lhs.checked_mul(rhs),
        BinaryOp::Div => lhs.checked_div(rhs),
        BinaryOp::Rem => lhs.checked_rem(rhs),
        BinaryOp::And => Some(lhs & rhs),
        BinaryOp::Or => Some(lhs | rhs),
        BinaryOp::Xor => Some(lhs ^ rhs),
        BinaryOp::Shl => Some(lhs << count()?),
        BinaryOp::Shr => Some(lhs >> count()?),
        BinaryOp::WrappingAdd | BinaryOp::WrappingSub | BinaryOp::WrappingMul | BinaryOp::WrappingShl => None,
    }
}
