//! The types and kinds of operands.

use cerune_base::List;
use cerune_hir::{Builtin, Modes, Program, Type, TypeId};

use super::{Verdict, require};
use crate::{Function, Inst, Local, LocalKind, Operand, OperandKind, Part, Step};

pub(super) struct Checker<'a> {
    pub program: &'a dyn Program,
    pub modes: &'a Modes,
    pub function: &'a Function,
}

impl Checker<'_> {
    pub fn check(&self, inst: Inst) -> Verdict {
        let (function, pool) = (self.function, self.program.pool());
        let mut paths = inst.dst().map_or(Ok(()), |dst| self.path(dst));
        function.each_operand(inst, |operand| paths = paths.clone().and_then(|()| self.path(operand)));
        paths?;
        match inst {
            Inst::Copy { dst, src } | Inst::Move { dst, src } => {
                require(self.ty(dst) == self.ty(src) && !src.is_moved(), "the two sides differ")?;
                if matches!(inst, Inst::Move { .. }) {
                    self.owned(src)?;
                }
                self.writable(dst)
            }
            Inst::Drop { place } => self.owned(place),
            Inst::Borrow { dst, src } => {
                require(function.locals[dst].kind == LocalKind::View && !self.ty(src).is_scalar(), "it is no view")?;
                self.read(src, function.locals[dst].ty)
            }
            Inst::Unshare { array } => {
                require(matches!(pool.ty(self.ty(array)), Type::Dynamic { .. }), "it is no dynamic array")?;
                self.writable(array)
            }
            Inst::IsUnique { dst, array } => {
                require(matches!(pool.ty(self.ty(array)), Type::Dynamic { .. }), "it is no dynamic array")?;
                self.gives(dst, TypeId::BOOL)
            }
            Inst::CheckIndex { array, index } => self.element(array).and(self.read(index, TypeId::I64)),
            Inst::Unary { ty, dst, src, .. } => self.gives(dst, ty).and(self.read(src, ty)),
            Inst::Binary { ty, dst, lhs, rhs, .. } => self.gives(dst, ty).and(self.pair(lhs, rhs, ty)),
            Inst::Compare { ty, dst, lhs, rhs, .. } => self.gives(dst, TypeId::BOOL).and(self.pair(lhs, rhs, ty)),
            Inst::Convert { from, to, dst, src, .. } => self.gives(dst, to).and(self.read(src, from)),
            Inst::Length { dst, src } => self.element(src).and(self.gives(dst, TypeId::I64)),
            Inst::Variant { dst, src } => {
                require(pool.definition(self.ty(src)).is_some_and(|definition| definition.is_enum), "it is no enum")?;
                self.gives(dst, TypeId::U32).or_else(|_| self.gives(dst, crate::variant_type(pool, self.ty(src))))
            }
            Inst::SizeOf { dst, .. } => self.gives(dst, TypeId::I64),
            Inst::Build { dst, variant, fields } => {
                let declared = self.fields(function.locals[dst].ty, variant)?;
                require(declared.len() == function.operands[fields].len(), "the fields are miscounted")?;
                function.operands[fields]
                    .iter()
                    .zip(declared)
                    .try_for_each(|(&value, field)| self.kept(value, field.ty))
            }
            Inst::Array { dst, elements } => {
                let element = self.element(dst.into())?;
                function.operands[elements].iter().try_for_each(|&value| self.kept(value, element))
            }
            Inst::Repeat { dst, value } => self.read(value, self.element(dst.into())?),
            Inst::Concat { dst, parts } => {
                let is_extended = |part: &Operand| part.is_moved() && self.ty(*part) == TypeId::STRING;
                let parts = &function.operands[parts];
                self.gives(dst, TypeId::STRING)
                    .and(self.all_read(&parts[parts.first().is_some_and(is_extended).into()..]))
            }
            Inst::Builtin { op, args, .. } => {
                require(op != Builtin::Length, "it has an instruction of its own")?;
                self.all_read(&function.operands[args])
            }
            Inst::Raw { op, args, .. } => (0..).zip(&function.operands[args]).try_for_each(|(position, &arg)| {
                if op.keeps(position) {
                    self.kept(arg, self.ty(arg))
                } else {
                    require(!arg.is_moved(), "it only reads")
                }
            }),
            Inst::Call { dst, func, args, .. } => self.call(dst, func, args),
            Inst::Print { value } => self.all_read(&[value]),
            Inst::Branch { ty, lhs, rhs, .. } => {
                require(ty.is_scalar(), "it is no scalar").and(self.pair(lhs, rhs, ty))
            }
            Inst::Switch { value, cases, .. } => {
                let key = |bits: u64| bits ^ u64::from(self.ty(value).is_signed()) << 63;
                let cases = &function.switches[cases];
                let rises = cases.is_sorted_by(|before, after| key(before.high) < key(after.low));
                require(rises && !cases.is_empty(), "the cases do not rise").and(self.all_read(&[value]))
            }
            Inst::Return(value) => {
                require(
                    function.result == Local::NONE || value.local() == Some(function.result),
                    "it is not the result",
                )?;
                self.kept(value, self.program.signature(function.id).result)
            }
            Inst::Panic { message } => self.read(message, TypeId::STRING),
            Inst::AssertFailed { lhs, rhs, .. } => self.pair(lhs, rhs, self.ty(lhs)),
            Inst::Label(_) | Inst::Flush | Inst::Jump(_) | Inst::Stop(_) | Inst::Unreachable => Ok(()),
        }
    }

    fn call(&self, dst: Local, func: cerune_base::FuncId, args: List) -> Verdict {
        let (signature, args) = (self.program.signature(func), &self.function.operands[args]);
        let modes = self.modes.of(self.program, func);
        require(signature.params.len() == args.len(), "the arguments are miscounted")?;
        for (position, (param, &arg)) in signature.params.iter().zip(args).enumerate() {
            if param.is_inout {
                require(self.ty(arg) == param.ty, "the type is wrong").and(self.writable(arg))?;
            } else if modes.is_owned(position) {
                self.kept(arg, param.ty)?;
            } else {
                self.read(arg, param.ty)?;
            }
        }
        dst.get().map_or(require(signature.result == TypeId::VOID, "the result is lost"), |dst| {
            self.gives(dst, signature.result)
        })
    }

    fn ty(&self, operand: Operand) -> TypeId {
        self.function.type_of(self.program.pool(), operand)
    }

    fn fields(&self, ty: TypeId, variant: u32) -> Verdict<&[cerune_hir::Field]> {
        let variant =
            self.program.pool().definition(ty).and_then(|definition| definition.variants.get(variant as usize));
        Ok(&variant.ok_or("there is no such variant")?.fields)
    }

    fn element(&self, array: Operand) -> Verdict<TypeId> {
        Ok(self.program.pool().element(self.ty(array)).ok_or("it has no elements")?)
    }

    fn path(&self, operand: Operand) -> Verdict {
        let OperandKind::Part(part) = operand.kind() else { return Ok(()) };
        let Part { base, step, ty } = self.function.parts[part];
        let field =
            |variant, field: u32| Ok(self.fields(self.ty(base), variant)?.get(field as usize).map(|field| field.ty));
        let found: Verdict<_> = match step {
            Step::Field(number) => field(0, number),
            Step::Payload { variant, field: number } => field(variant, number),
            Step::Index(index) => self.read(index, TypeId::I64).and(self.element(base).map(Some)),
        };
        require(found? == Some(ty) && !base.is_moved(), "a step is mistyped").and_then(|()| self.path(base))
    }

    fn kind(&self, operand: Operand) -> Option<LocalKind> {
        operand.local().map(|local| self.function.locals[local].kind)
    }

    fn gives(&self, dst: Local, ty: TypeId) -> Verdict {
        require(self.ty(dst.into()) == ty && self.kind(dst.into()) == Some(LocalKind::Value), "the result does not fit")
    }

    fn read(&self, operand: Operand, ty: TypeId) -> Verdict {
        require(self.ty(operand) == ty, "the type is wrong")?;
        require(!operand.is_moved(), "an operand that is only read is moved")?;
        let is_direct = self.function.constant_bits(operand).is_some() || self.kind(operand) == Some(LocalKind::Value);
        require(is_direct || !ty.is_scalar(), "a scalar lies in a place")
    }

    fn pair(&self, lhs: Operand, rhs: Operand, ty: TypeId) -> Verdict {
        self.read(lhs, ty).and(self.read(rhs, ty))
    }

    fn all_read(&self, operands: &[Operand]) -> Verdict {
        operands.iter().try_for_each(|&operand| self.read(operand, self.ty(operand)))
    }

    fn kept(&self, operand: Operand, ty: TypeId) -> Verdict {
        if !self.program.pool().is_counted(ty) {
            return self.read(operand, ty);
        }
        require(operand.is_moved(), "an operand that is kept is not moved")?;
        operand.local().map_or(Ok(()), |local| self.gives(local, ty))
    }

    fn writable(&self, place: Operand) -> Verdict {
        let kind = self.kind(self.function.root(place));
        require(
            matches!(kind, Some(LocalKind::Value | LocalKind::Inout)) && !place.is_moved(),
            "the place is only lent",
        )
    }

    fn owned(&self, place: Operand) -> Verdict {
        require(self.program.pool().is_counted(self.ty(place)), "the type is not counted").and(self.writable(place))
    }
}
