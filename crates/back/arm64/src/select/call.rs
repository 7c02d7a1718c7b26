//! Calls, parameters and results.

use cerune_base::{FuncId, List, Symbol};
use cerune_codegen::{Move, parallel_move};
use cerune_link::Referent;
use cerune_pir::{Operand, Origin, Synthetic, Ty, Var};

use super::{Machine, Selector, Value};
use crate::abi::{Arguments, Convention, INCOMING_OFFSET, Passed, REGISTER_ARGUMENTS, result_register};
use crate::lir::*;

impl<M: Machine> Selector<'_, M> {
    /// Copies between registers of one class, `(to, from)`, as if at once.
    fn make_moves(&mut self, moves: &mut [(Reg, Reg)]) {
        parallel_move(moves, |step| match step {
            Move::Copy { to, from } => self.move_register(to, from),
            Move::Swap(first, second) => Inst::swap(first, second).into_iter().for_each(|inst| self.emit_any(inst)),
        });
    }

    pub(super) fn take_parameters(&mut self) {
        self.machine.set_origin(Origin::synthetic(Synthetic::Frame));
        let params = (0..self.function.params.len() as u32).map(Var);
        let (mut moves, mut count) = ([(X0, X0); REGISTER_ARGUMENTS], 0);
        for param in params.clone().take(REGISTER_ARGUMENTS) {
            let from = Reg(param.0);
            match self.machine.home(param) {
                Value::Reg(to) if to.is_float() => self.emit_any(Inst::wide(Op::BitsToFloat, to, from, ZR)),
                Value::Reg(to) => (moves[count], count) = ((to, from), count + usize::from(to != from)),
                _ => self.define(param, from),
            }
        }
        self.make_moves(&mut moves[..count]);
        for (param, offset) in params.skip(REGISTER_ARGUMENTS).zip((INCOMING_OFFSET..).step_by(8)) {
            self.copy(param, Value::Frame(offset));
        }
    }

    pub(super) fn give_result(&mut self, value: Operand) {
        let reg = self.function.result.map(result_register);
        if let Some(reg) = reg {
            self.load(reg, self.value(value));
        }
        self.emit(Inst::bare(Op::Return).with(RegSet::of(reg.as_slice()).0 as i64));
    }

    pub(super) fn call_function(&mut self, dst: Var, func: FuncId, args: List, blames: bool) {
        if blames {
            self.emit(Inst::bare(Op::Blame));
        }
        self.call_own(Referent::Function(func), &self.function.operands[args]);
        if let Some(dst) = dst.get() {
            self.define(dst, result_register(self.ty(dst)));
        }
    }

    pub(super) fn call_routine(&mut self, name: Symbol, args: &[Operand]) {
        self.call_own(Referent::Named(name), args);
    }

    #[inline(always)]
    fn call_own(&mut self, target: Referent, args: &[Operand]) {
        if !self.can_pass_last_first(args) {
            return self.call(target, Convention::Internal, args, |arguments, _| arguments.next(Ty::I64));
        }
        for (position, &arg) in args.iter().enumerate().rev() {
            self.load(Reg(position as u32), self.value(arg));
        }
        self.emit(Inst::call(target, RegSet((1 << args.len()) - 1)));
    }

    /// Whether each argument can go straight to its register, from the last to the first, with no harm to the others.
    /// Most can, since temporaries are given the first of those registers.
    #[inline(always)]
    fn can_pass_last_first(&self, args: &[Operand]) -> bool {
        let is_safe = |(position, arg): (usize, &Operand)| match arg.var().map(|var| self.machine.home(var)) {
            Some(Value::Reg(from)) => !(position + 1..args.len()).contains(&(from.0 as usize)),
            _ => true,
        };
        args.len() <= REGISTER_ARGUMENTS && args.iter().enumerate().all(is_safe)
    }

    pub(super) fn call_extern(&mut self, dst: Var, callee: u32, args: List) {
        let callee = &self.function.externs[callee as usize];
        if callee.kernel.is_some() {
            self.call_routine(callee.name, &self.function.operands[args]);
            return dst.get().into_iter().for_each(|dst| self.define(dst, X0));
        }
        let place = |arguments: &mut Arguments, position: usize| match callee.fixed_params().get(position) {
            Some(&ty) => arguments.next(ty),
            None => arguments.next_variadic(callee.params[position]),
        };
        let convention = Convention::of(self.settings.target);
        self.call(Referent::Named(callee.name), convention, &self.function.operands[args], place);
        match dst.get().map(|dst| self.ty(dst)) {
            Some(ty) if ty.is_integer() && ty.size() < 8 => self.finish(dst, Inst::extend(ty, ZR, X0)),
            Some(ty) => self.define(dst, result_register(ty)),
            None => {}
        }
    }

    /// `place` says where the argument at a position goes.
    #[inline(never)]
    fn call(
        &mut self,
        target: Referent,
        convention: Convention,
        args: &[Operand],
        place: impl Fn(&mut Arguments, usize) -> Passed + Copy,
    ) {
        let places = || {
            let mut arguments = convention.arguments();
            args.iter().enumerate().map(move |(position, &arg)| (arg, place(&mut arguments, position)))
        };
        let (mut moves, mut count) = ([(X0, X0); 2 * REGISTER_ARGUMENTS], 0);
        let (mut regs, mut arguments) = (RegSet::EMPTY, convention.arguments());
        for (position, &arg) in args.iter().enumerate() {
            let Passed::Reg(to) = place(&mut arguments, position) else { continue };
            regs = regs.with(to);
            if let Value::Reg(from) = self.value(arg)
                && from.is_float() == to.is_float()
            {
                (moves[count], count) = ((to, from), count + 1);
            }
        }

        let stack_size = arguments.stack_size();
        if stack_size > 0 {
            self.emit_any(Inst::on(Op::MoveStack, SP).with(-stack_size));
            for (arg, place) in places() {
                if let Passed::Stack(offset, size) = place {
                    self.store_value(size, Mem::at(SP, offset), self.value(arg));
                }
            }
        }
        self.make_moves(&mut moves[..count]);
        for (arg, place) in places() {
            match (place, self.value(arg)) {
                (Passed::Reg(to), Value::Reg(from)) if from.is_float() == to.is_float() => {}
                (Passed::Reg(to), value) => self.load(to, value),
                (Passed::Stack(..), _) => {}
            }
        }
        self.emit(Inst::call(target, regs));
        if stack_size > 0 {
            self.emit_any(Inst::on(Op::MoveStack, SP).with(stack_size));
        }
    }
}
