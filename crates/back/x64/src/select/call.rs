//! Calls, parameters and results.

use cerune_base::{FuncId, List, Symbol};
use cerune_codegen::{Move, parallel_move};
use cerune_link::Referent;
use cerune_pir::{Operand, Origin, Synthetic, Ty, Var};

use super::{Machine, Selector, Value};
use crate::abi::{
    Convention, INCOMING_OFFSET, INTEGER_ARGUMENTS, MOST_REGISTER_ARGUMENTS, Passed, result_register, windows_shadow,
};
use crate::lir::*;

/// Copies between registers of one class, which must happen as if at once.
struct Moves {
    pairs: [(Reg, Reg); MOST_REGISTER_ARGUMENTS],
    count: usize,
}

impl Moves {
    fn new() -> Self {
        Self { pairs: [(RAX, RAX); MOST_REGISTER_ARGUMENTS], count: 0 }
    }

    fn push(&mut self, to: Reg, from: Reg) {
        self.pairs[self.count] = (to, from);
        self.count += usize::from(to != from);
    }
}

impl<M: Machine> Selector<'_, M> {
    fn make_moves(&mut self, moves: &mut Moves) {
        parallel_move(&mut moves.pairs[..moves.count], |step| match step {
            Move::Copy { to, from } => self.move_register(to, from),
            Move::Swap(first, second) => self.emit_all(&Inst::swap(first, second)),
        });
    }

    pub(super) fn take_parameters(&mut self) {
        self.machine.set_origin(Origin::synthetic(Synthetic::Frame));
        let places = |count| {
            let mut arguments = Convention::Internal.arguments();
            (0..count as u32).map(move |param| (Var(param), arguments.next(false)))
        };
        let mut moves = Moves::new();
        for (param, place) in places(self.function.params.len()) {
            match (place, self.machine.home(param)) {
                (Passed::Reg(from), Value::Reg(to)) if to.is_float() => {
                    self.emit(Inst::new(Op::BitsToFloat, Size::Quad, to, from));
                }
                (Passed::Reg(from), Value::Reg(to)) => moves.push(to, from),
                (Passed::Reg(from), _) => self.define(param, from),
                (Passed::Stack(_), _) => break,
            }
        }
        self.make_moves(&mut moves);
        if self.function.params.len() <= INTEGER_ARGUMENTS.len() {
            return;
        }
        for (param, place) in places(self.function.params.len()) {
            if let Passed::Stack(offset) = place {
                self.copy(param, Value::Frame(INCOMING_OFFSET + offset));
            }
        }
    }

    pub(super) fn give_result(&mut self, value: Operand) {
        let reg = self.function.result.map(result_register);
        if let Some(reg) = reg {
            self.set(reg, self.value(value));
        }
        self.emit(Inst::bare(Op::Return).with(RegSet::of(reg.as_slice()).0 as i64));
    }

    pub(super) fn call_function(&mut self, dst: Var, func: FuncId, args: List, blames: bool) {
        if blames {
            self.emit(Inst::bare(Op::Blame));
        }
        let args = &self.function.operands[args];
        if self.can_pass_last_first(args) {
            let mut regs = RegSet::EMPTY;
            for (position, &arg) in args.iter().enumerate().rev() {
                let to = INTEGER_ARGUMENTS[position];
                match self.value(arg) {
                    Value::Reg(from) => self.load(to, Value::Reg(from)),
                    other => self.set(to, other),
                }
                regs = regs.with(to);
            }
            self.emit(Inst::call(Referent::Function(func), regs));
        } else {
            self.call(Referent::Function(func), Convention::Internal, args, &[]);
        }
        if let Some(dst) = dst.get() {
            self.define(dst, result_register(self.ty(dst)));
        }
    }

    /// Whether each argument can go straight to its register, from the last to the first, with no harm to the others.
    /// Most can, since temporaries are given the first of those registers.
    #[inline(always)]
    fn can_pass_last_first(&self, args: &[Operand]) -> bool {
        if M::IS_VIRTUAL || args.len() > INTEGER_ARGUMENTS.len() {
            return false;
        }
        let mut written = RegSet::FLOATS;
        for (position, arg) in args.iter().enumerate().rev() {
            if let Some(Value::Reg(from)) = arg.var().map(|var| self.machine.home(var))
                && (from.is_virtual() || written.contains(from))
            {
                return false;
            }
            written = written.with(INTEGER_ARGUMENTS[position]);
        }
        true
    }

    pub(super) fn call_routine(&mut self, name: Symbol, args: &[Operand]) {
        self.call(Referent::Named(name), Convention::Internal, args, &[]);
    }

    pub(super) fn call_extern(&mut self, dst: Var, callee: u32, args: List) {
        let callee = &self.function.externs[callee as usize];
        let args = &self.function.operands[args];
        match callee.kernel {
            Some(_) => self.call_routine(callee.name, args),
            None => self.call(Referent::Named(callee.name), Convention::of(self.settings.target), args, &callee.params),
        }
        if let Some(dst) = dst.get() {
            let (ty, reg) = (self.ty(dst), result_register(self.ty(dst)));
            if ty.is_integer() && ty.size() < 8 {
                self.extend(ty, reg, reg.into());
            }
            self.define(dst, reg);
        }
    }

    /// `types` are those of the arguments, where the convention asks for them.
    fn call(&mut self, target: Referent, convention: Convention, args: &[Operand], types: &[Ty]) {
        let is_float = |position: usize| types.get(position).is_some_and(|ty| ty.is_float());
        let places = || {
            let mut arguments = convention.arguments();
            args.iter().enumerate().map(move |(position, &arg)| (arg, arguments.next(is_float(position))))
        };
        let (mut moves, mut regs, mut arguments) = (Moves::new(), RegSet::EMPTY, convention.arguments());
        for (position, &arg) in args.iter().enumerate() {
            if let Passed::Reg(to) = arguments.next(is_float(position)) {
                regs = regs.with(to);
                match self.value(arg) {
                    Value::Reg(from) if from.is_float() == to.is_float() => moves.push(to, from),
                    _ => {}
                }
            }
        }

        let stack_size = arguments.stack_size();
        if stack_size > 0 {
            self.emit_all(&[Inst::immediate(Op::SubImmediate, Size::Quad, RSP, stack_size)]);
            for (arg, place) in places() {
                if let Passed::Stack(offset) = place {
                    self.store_value(Size::Quad, Rm::at(RSP, offset), self.value(arg));
                }
            }
        }
        self.make_moves(&mut moves);
        for (arg, place) in places() {
            match (place, self.value(arg)) {
                (Passed::Reg(to), Value::Reg(from)) if from.is_float() != to.is_float() => {
                    self.emit(Inst::new(Op::FloatToBits, Size::Quad, from, to));
                }
                (Passed::Stack(_), _) | (_, Value::Reg(_)) => {}
                (Passed::Reg(to), value) => self.set(to, value),
            }
        }
        if convention == Convention::Windows {
            // A variadic C function takes each float from the general register of its position, which is otherwise free.
            for float in (regs & RegSet::FLOATS).iter() {
                let general = windows_shadow(float);
                self.emit(Inst::new(Op::FloatToBits, Size::Quad, float, general));
                regs = regs.with(general);
            }
        }
        if convention == Convention::SystemV {
            // A variadic C function reads the number of float registers from `al`.
            self.set(RAX, Value::Bits((regs & RegSet::FLOATS).len().into()));
            regs = regs.with(RAX);
        }
        self.emit(Inst::call(target, regs));
        if stack_size > 0 {
            self.emit_all(&[Inst::immediate(Op::AddImmediate, Size::Quad, RSP, stack_size)]);
        }
    }
}
