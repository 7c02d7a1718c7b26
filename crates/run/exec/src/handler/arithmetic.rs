//! Operators, comparisons and conversions.

use cerune_base::StopCode;
use cerune_hir::{BinaryOp, CompareOp, Conversion, TypeId, UnaryOp};

use super::place::with_place;
use super::{Action, Code, Evaluate, Frame, Locate, Maker, Operand, Place, Slot, deliver};
use crate::fault::Fault;
use crate::machine::{Escape, Flow, HandlerMachine, Site};
use crate::number::{self, Arithmetic, Checked, F32, F64, I64, Integer, U64};
use crate::value::{Buffer, Width, equal, order};

/// Expands `$body` once for each pairing of kinds of operand. A constant on the left is rare, and gets a handler.
macro_rules! with_operands {
    ($maker:expr, $lhs:ident, $rhs:ident, $body:expr) => {
        match $lhs {
            Operand::Slot(slot) => with_operands!(@right Slot(slot), $lhs, $rhs, $body),
            other => with_operands!(@right $maker.evaluated(other), $lhs, $rhs, $body),
        }
    };
    (@right $left:expr, $lhs:ident, $rhs:ident, $body:expr) => {{
        let $lhs = $left;
        match $rhs {
            Operand::Slot(slot) => { let $rhs = Slot(slot); $body }
            Operand::Const($rhs) => $body,
            Operand::Code($rhs) => $body,
        }
    }};
}

/// Expands `$body` once for each listed operator, with `$constant` naming it.
macro_rules! with_operator {
    ($op:expr, $kind:ident[$($variant:ident)*], $constant:ident => $body:expr) => {
        match $op {
            $(op if op == $kind::$variant => { const $constant: $kind = $kind::$variant; $body })*
            op => unreachable!("HIR has no `{op}` for this type"),
        }
    };
}

macro_rules! with_comparison {
    ($op:expr, $constant:ident => $body:expr) => {
        with_operator!($op, CompareOp[Eq Ne Lt Le Gt Ge], $constant => $body)
    };
}

/// A comparison of two words as `i64`s, which whatever branches on it can take in.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    op: CompareOp,
    lhs: Operand<'a>,
    rhs: Operand<'a>,
}

impl<'a> Condition<'a> {
    pub fn is(operand: Operand<'a>, truth: bool) -> Self {
        Self { op: if truth { CompareOp::Ne } else { CompareOp::Eq }, lhs: operand, rhs: Operand::Const(0) }
    }

    pub fn negated(self) -> Self {
        let op = match self.op {
            CompareOp::Eq => CompareOp::Ne,
            CompareOp::Ne => CompareOp::Eq,
            CompareOp::Lt => CompareOp::Ge,
            CompareOp::Le => CompareOp::Gt,
            CompareOp::Gt => CompareOp::Le,
            CompareOp::Ge => CompareOp::Lt,
        };
        Self { op, ..self }
    }
}

/// A [`Condition`] whose operator and kinds of operand are in its type.
pub trait Test<'a>: Fn(&mut HandlerMachine<'a>, Frame) -> Flow<bool> + Copy + 'a {}

impl<'a, T: Fn(&mut HandlerMachine<'a>, Frame) -> Flow<bool> + Copy + 'a> Test<'a> for T {}

/// Makes a handler around a test.
pub trait Consumer<'a> {
    fn make(self, maker: Maker<'a>, test: impl Test<'a>) -> Code<'a>;
}

/// Computes the `bool`.
struct Truth(usize);

impl<'a> Consumer<'a> for Truth {
    fn make(self, maker: Maker<'a>, test: impl Test<'a>) -> Code<'a> {
        let Self(dest) = self;
        maker.code(move |machine, frame| deliver(frame, dest, test(machine, frame)?.into()))
    }
}

/// What a failed operator needs for its message.
#[derive(Clone, Copy)]
struct Operator<'a> {
    site: Site<'a>,
    ty: TypeId,
}

impl<'a> Operator<'a> {
    #[cold]
    #[inline(never)]
    fn fail(&self, machine: &mut HandlerMachine<'a>, code: StopCode, lhs: u64, rhs: u64) -> Escape {
        machine.halt(self.site, Fault::operands(code, self.ty, lhs, rhs))
    }
}

impl<'a> Maker<'a> {
    pub fn evaluated(self, operand: Operand<'a>) -> Code<'a> {
        match operand {
            Operand::Slot(slot) => self.code(move |machine, frame| Slot(slot).evaluate(machine, frame)),
            Operand::Const(word) => self.code(move |_, _| Ok(word)),
            Operand::Code(code) => code,
        }
    }

    pub fn binary(self, op: BinaryOp, ty: TypeId, lhs: Operand<'a>, rhs: Operand<'a>, dest: usize) -> Operand<'a> {
        if let (Operand::Const(lhs), Operand::Const(rhs)) = (lhs, rhs)
            && let Ok(word) = number::binary(op, ty, lhs, rhs)
        {
            return Operand::Const(word);
        }
        let operands = (Operator { site: self.site, ty }, lhs, rhs, dest);
        Operand::Code(match ty {
            TypeId::I64 => self.integer_binary(I64, op, operands),
            TypeId::U64 => self.integer_binary(U64, op, operands),
            TypeId::F32 => self.basic_binary(F32, op, operands),
            TypeId::F64 => self.basic_binary(F64, op, operands),
            _ => self.integer_binary(Integer::of(ty), op, operands),
        })
    }

    fn basic_binary(self, kind: impl Arithmetic + 'a, op: BinaryOp, operands: Operands<'a>) -> Code<'a> {
        with_operator!(op, BinaryOp[Add Sub Mul Div], OP => {
            self.operation(operands, move |lhs, rhs| kind.apply(OP, lhs, rhs))
        })
    }

    fn integer_binary(self, kind: impl Arithmetic + 'a, op: BinaryOp, operands: Operands<'a>) -> Code<'a> {
        if op <= BinaryOp::Div {
            return self.basic_binary(kind, op, operands);
        }
        with_operator!(op, BinaryOp[Rem And Or Xor Shl Shr WrappingAdd WrappingSub WrappingMul WrappingShl], OP => {
            self.operation(operands, move |lhs, rhs| kind.apply(OP, lhs, rhs))
        })
    }

    fn operation(self, operands: Operands<'a>, apply: impl Fn(u64, u64) -> Checked + Copy + 'a) -> Code<'a> {
        let (operator, lhs, rhs, dest) = operands;
        with_operands!(
            self,
            lhs,
            rhs,
            self.code(move |machine, frame| {
                let (lhs, rhs) = (lhs.evaluate(machine, frame)?, rhs.evaluate(machine, frame)?);
                match apply(lhs, rhs) {
                    Ok(word) => deliver(frame, dest, word),
                    Err(code) => Err(operator.fail(machine, code, lhs, rhs)),
                }
            })
        )
    }

    /// `place op= value`, where `value` leaves the place where it is.
    pub fn update(self, op: BinaryOp, place: Place<'a>, value: Operand<'a>) -> Action<'a> {
        let (operator, width) = (Operator { site: self.site, ty: place.shape.ty }, place.width());
        let update = Update { operator, value };
        Action::Run(with_place!(self, place, [op: BinaryOp, width: Width, update: Update<'a>], |maker, place| {
            let ty = update.operator.ty;
            match ty {
                TypeId::I64 | TypeId::F64 if op <= BinaryOp::Sub => with_operator!(op, BinaryOp[Add Sub], OP => {
                    if ty == TypeId::I64 {
                        update.make(maker, place, || Width::Word, |lhs, rhs| I64.apply(OP, lhs, rhs))
                    } else {
                        update.make(maker, place, || Width::Word, |lhs, rhs| F64.apply(OP, lhs, rhs))
                    }
                }),
                _ => update.make(maker, place, move || width, move |lhs, rhs| number::binary(op, ty, lhs, rhs)),
            }
        }))
    }

    pub fn unary(self, op: UnaryOp, ty: TypeId, operand: Operand<'a>, dest: usize) -> Operand<'a> {
        self.map(ty, operand, dest, move |word| number::unary(op, ty, word))
    }

    pub fn convert(self, how: Conversion, from: TypeId, to: TypeId, operand: Operand<'a>, dest: usize) -> Operand<'a> {
        match (how, from, to) {
            (Conversion::Wrap, ..) => {
                let to = Integer::of(to);
                self.map(from, operand, dest, move |word| Ok(to.wrap(word)))
            }
            (Conversion::Exact, TypeId::I64, TypeId::F64) => {
                self.map(from, operand, dest, |word| number::convert(Conversion::Exact, TypeId::I64, TypeId::F64, word))
            }
            _ => self.map(from, operand, dest, move |word| number::convert(how, from, to, word)),
        }
    }

    /// Applies a function of one word of type `ty`.
    pub fn map(
        self,
        ty: TypeId,
        operand: Operand<'a>,
        dest: usize,
        apply: impl Fn(u64) -> Checked + Copy + 'a,
    ) -> Operand<'a> {
        if let Operand::Const(word) = operand
            && let Ok(word) = apply(word)
        {
            return Operand::Const(word);
        }
        let site = self.site;
        Operand::Code(self.code(move |machine, frame| {
            let word = operand.evaluate(machine, frame)?;
            deliver(frame, dest, apply(word).map_err(|code| machine.halt(site, Fault::operand(code, ty, word)))?)
        }))
    }

    /// Of two plain values. `scratch` may be written.
    pub fn condition(
        self,
        op: CompareOp,
        ty: TypeId,
        lhs: Operand<'a>,
        rhs: Operand<'a>,
        scratch: usize,
    ) -> Condition<'a> {
        self.compare_unless_signed(op, ty, lhs, rhs, scratch)
            .map_or(Condition { op, lhs, rhs }, |code| Condition::is(Operand::Code(code), true))
    }

    /// Of two plain values.
    pub fn compare(self, op: CompareOp, ty: TypeId, lhs: Operand<'a>, rhs: Operand<'a>, dest: usize) -> Operand<'a> {
        let signed = || self.consume(Condition { op, lhs, rhs }, Truth(dest));
        Operand::Code(self.compare_unless_signed(op, ty, lhs, rhs, dest).unwrap_or_else(signed))
    }

    fn compare_unless_signed(
        self,
        op: CompareOp,
        ty: TypeId,
        lhs: Operand<'a>,
        rhs: Operand<'a>,
        dest: usize,
    ) -> Option<Code<'a>> {
        Some(match ty {
            TypeId::U64 if op > CompareOp::Ne => self.compare_as(op, lhs, rhs, dest, |word| word),
            TypeId::F32 => self.compare_as(op, lhs, rhs, dest, |word| f32::from_bits(word as u32)),
            TypeId::F64 => self.compare_as(op, lhs, rhs, dest, f64::from_bits),
            _ => return None,
        })
    }

    fn compare_as<T: PartialOrd>(
        self,
        op: CompareOp,
        lhs: Operand<'a>,
        rhs: Operand<'a>,
        dest: usize,
        read: impl Fn(u64) -> T + Copy + 'a,
    ) -> Code<'a> {
        with_comparison!(op, OP => self.code(move |machine, frame| {
            let (lhs, rhs) = (lhs.evaluate(machine, frame)?, rhs.evaluate(machine, frame)?);
            deliver(frame, dest, OP.holds(read(lhs), read(rhs)).into())
        }))
    }

    /// Of two values of any type.
    pub fn compare_any(self, op: CompareOp, lhs: Place<'a>, rhs: Place<'a>, dest: usize) -> Operand<'a> {
        if lhs.shape.is_plain {
            return self.compare(op, lhs.shape.ty, self.load(lhs, dest), self.load(rhs, dest), dest);
        }
        Operand::Code(self.compare_places(op, lhs, rhs, dest))
    }

    /// Of two values that are not plain.
    pub fn compare_places(self, op: CompareOp, lhs: Place<'a>, rhs: Place<'a>, dest: usize) -> Code<'a> {
        let shape = lhs.shape;
        match shape.ty {
            TypeId::STRING if op <= CompareOp::Ne => self.query([lhs, rhs], dest, move |machine, [lhs, rhs]| unsafe {
                let (lhs, rhs) = (Buffer::at(lhs).bytes(), Buffer::at(rhs).bytes());
                machine.heap.effort.note_bytes(lhs.len().min(rhs.len()));
                Ok(((lhs == rhs) == (op == CompareOp::Eq)).into())
            }),
            TypeId::STRING => self.query([lhs, rhs], dest, move |machine, [lhs, rhs]| unsafe {
                let (lhs, rhs) = (Buffer::at(lhs).bytes(), Buffer::at(rhs).bytes());
                machine.heap.effort.note_bytes(lhs.len().min(rhs.len()));
                Ok(op.holds(lhs, rhs).into())
            }),
            _ if op > CompareOp::Ne => self.walk([lhs, rhs], dest, move |effort, [lhs, rhs]| unsafe {
                order(lhs, rhs, shape, effort).is_some_and(|order| op.holds(order as i8, 0)).into()
            }),
            _ => self.walk([lhs, rhs], dest, move |effort, [lhs, rhs]| unsafe {
                (equal(lhs, rhs, shape, effort) == (op == CompareOp::Eq)).into()
            }),
        }
    }

    /// The truth of `condition`, after `on_failure` if it is false.
    pub fn decide(self, condition: Condition<'a>, on_failure: &[Action<'a>], dest: usize) -> Operand<'a> {
        Operand::Code(if on_failure.is_empty() {
            self.consume(condition, Truth(dest))
        } else {
            let [no, yes] = [0, 1].map(|word| [Action::Set { word, to: dest }]);
            self.branch(condition, &yes, &[on_failure, &no].concat())
        })
    }

    pub fn consume(self, Condition { op, lhs, rhs }: Condition<'a>, consumer: impl Consumer<'a>) -> Code<'a> {
        with_comparison!(op, OP => with_operands!(self, lhs, rhs, {
            consumer.make(self, #[inline(always)] move |machine: &mut HandlerMachine<'a>, frame| {
                Ok(OP.holds(lhs.evaluate(machine, frame)? as i64, rhs.evaluate(machine, frame)? as i64))
            })
        }))
    }
}

/// The operator, its two sides and its `dest`.
type Operands<'a> = (Operator<'a>, Operand<'a>, Operand<'a>, usize);

#[derive(Clone, Copy)]
struct Update<'a> {
    operator: Operator<'a>,
    value: Operand<'a>,
}

impl<'a> Update<'a> {
    fn make(
        self,
        maker: Maker<'a>,
        place: impl Locate<'a>,
        width: impl Fn() -> Width + Copy + 'a,
        apply: impl Fn(u64, u64) -> Checked + Copy + 'a,
    ) -> Code<'a> {
        maker.code(move |machine, frame| unsafe {
            let target = place.locate(machine, frame)?;
            let (old, value) = (width().load(target), self.value.evaluate(machine, frame)?);
            let new = apply(old, value).map_err(|code| self.operator.fail(machine, code, old, value))?;
            width().store(target, new);
            Ok(new)
        })
    }
}
