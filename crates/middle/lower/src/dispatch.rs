//! Calls and frees function values.
//!
//! The whole program is known, so each function type has one *dispatcher* for calls and one for freeing. It switches on
//! the number that the value holds, and calls that function directly. So the call graph stays exact for the passes and
//! the back ends, and no address of code is ever data.
//!
//! Invariant: only dispatchers and static data depend on which closures the program has. Code that makes a closure
//! loads its number from data, and so stays valid when others come or go.

use cerune_base::{FuncId, Map, Set};
use cerune_hir::{self as hir, FunctionKind, FunctionType, Type, TypeId};
use cerune_pir::abi::{buffer, state};
use cerune_pir::{DataId, Inst, Operand, ParamKind, Ty, Var};
use cerune_stdlib::Runtime;

use crate::Lowering;
use crate::builder::Builder;
use crate::glue::Glue;
use crate::switch::Case;
use crate::value::{Memory, Value};

/// The closures and adapters of which the program can make a value, in an order that the sources alone decide.
#[derive(Default)]
pub(crate) struct Callables {
    by_type: Map<TypeId, Vec<FuncId>>,
    /// The position of each among those of its type; 0 for one that is only called directly.
    numbers: Map<FuncId, u64>,
}

impl Callables {
    fn reached_from(lowering: &Lowering, roots: &[FuncId]) -> Self {
        let program = lowering.program;
        let (mut closures, mut made) = (Vec::new(), Set::default());
        let mut seen: Set<FuncId> = roots.iter().copied().collect();
        let mut pending = roots.to_vec();
        while let Some(func) = pending.pop() {
            let signature = program.signature(func);
            closures.extend((signature.kind == FunctionKind::Closure).then_some(func));
            if signature.kind != FunctionKind::Extern {
                pending.extend(program.callees(func).iter().rev().filter(|&&callee| seen.insert(callee)));
                if let Some(specialized) = lowering.specialized {
                    let only_called = specialized.only_called_by(func);
                    made.extend(program.callees(func).iter().copied().filter(|callee| !only_called.contains(callee)));
                }
            }
        }
        let mut callables = Self::default();
        for func in closures {
            if lowering.specialized.is_some() && !made.contains(&func) {
                callables.numbers.insert(func, 0);
                continue;
            }
            let signature = program.signature(func);
            let params = signature.params[1..].iter().map(|param| (param.ty, param.is_inout)).collect();
            let ty = Type::Function(Box::new(FunctionType { params, result: signature.result }));
            let alike = callables.by_type.entry(program.pool().intern_type(ty)).or_default();
            callables.numbers.insert(func, alike.len() as u64);
            alike.push(func);
        }
        callables
    }

    pub fn number(&self, func: FuncId) -> u64 {
        self.numbers[&func]
    }

    fn of_type(&self, ty: TypeId) -> &[FuncId] {
        self.by_type.get(&ty).map_or(&[], Vec::as_slice)
    }
}

impl Lowering<'_> {
    /// Says where a program that is checked whole starts. Without this, no dispatcher and no image can be made.
    pub fn starting_at(self, roots: Vec<FuncId>) -> Self {
        Self { roots: Some(roots), ..self }
    }

    /// Whether the code of `func` depends on the whole program, so that no other build can use it.
    pub fn is_dispatcher(&self, func: FuncId) -> bool {
        matches!(Glue::of(self.program.pool(), func), Some((Glue::Invoke | Glue::FreeFunction, _)))
    }

    /// Whether the whole program is not known yet.
    pub fn is_early(&self) -> bool {
        self.roots.is_none()
    }

    /// Whether `func` must be left for a lowering that knows the whole program.
    pub fn must_put_off(&self, func: FuncId) -> bool {
        self.is_early() && self.is_dispatcher(func)
    }

    pub(crate) fn callables(&self) -> &Callables {
        let roots = self.roots.as_ref().expect("dispatchers wait for the whole program");
        self.callables.get_or_init(|| Callables::reached_from(self, roots))
    }
}

/// Where the function value in `buffer` has its number, with which its captures start.
fn number_in(buffer: Operand) -> Memory {
    at_offset(buffer, buffer::ELEMENTS)
}

pub fn at_offset(base: Operand, offset: i32) -> Memory {
    let mut memory = Memory::at(base);
    memory.address.offset = offset;
    memory
}

impl Builder<'_> {
    /// Makes a function value of a new array of type `environment`.
    pub fn close(&mut self, environment: TypeId, buffer: Operand) {
        let captures = hir::Value::Aggregate { ty: self.element_type(environment), variant: 0, parts: Box::default() };
        let source = self.memory(Value::Constant(self.pool.intern_value(captures)));
        let number = self.word(Ty::U64, Value::Memory(source));
        self.store_word(Ty::U64, number_in(buffer), number);
    }

    /// Calls a dispatcher, a closure or an adapter. One that `is_bundled` is told the site.
    pub fn call_back(&mut self, dst: Var, func: FuncId, args: &[Operand], is_bundled: bool) {
        let call = if is_bundled { Self::call } else { Self::call_without_blame };
        if !self.function.is_bundled {
            return call(self, dst, func, args);
        }
        // The user's code that is called back blames its own calls, and a later stop here is not theirs.
        let blamed = at_offset(self.data(DataId::STATE), state::BLAMED).loose();
        let site = self.word(Ty::U32, Value::Memory(blamed));
        call(self, dst, func, args);
        self.store_word(Ty::U32, blamed, site);
    }

    /// The body of [`Glue::Invoke`].
    pub fn invoke(&mut self, ty: TypeId) {
        let function = self.pool.function_type(ty).expect("only a function is called");
        let callee = self.parameter(Ty::Ptr, ParamKind::Borrowed).into();
        let mut args = vec![Operand::NONE];
        for &(param, is_inout) in &function.params {
            let layout = self.layout(param);
            args.push(match layout.word.filter(|_| !is_inout) {
                Some(word) => self.parameter(word, ParamKind::Plain).into(),
                // An aggregate that holds no buffer is never handed over, so it may lie in the caller's array.
                None if !is_inout && !self.pool.is_counted(param) => {
                    self.parameter(Ty::Ptr, ParamKind::ReadOnly { size: layout.size }).into()
                }
                None => self.parameter(Ty::Ptr, ParamKind::Exclusive { size: layout.size }).into(),
            });
        }
        if function.result != TypeId::VOID {
            let layout = self.layout(function.result);
            self.function.result = layout.word;
            if layout.word.is_none() {
                args.push(self.parameter(Ty::Ptr, ParamKind::Exclusive { size: layout.size }).into());
            }
        }
        let targets = self.lowering.callables().of_type(ty);
        self.dispatch(callee, targets, |builder, target| {
            // The captures are like a variant's payload: what lies there depends on the number.
            args[0] = builder.pointer(number_in(callee).pinned());
            let result = builder.function.result.map_or(Var::NONE, |ty| builder.var(ty));
            builder.call_without_blame(result, target, &args);
            builder.release_borrowed(target, &args);
            result.get().map_or(Operand::NONE, Operand::from)
        });
    }

    /// A dispatcher owns its arguments, and `target` may only have borrowed them.
    fn release_borrowed(&mut self, target: FuncId, args: &[Operand]) {
        let program = self.lowering.program;
        let modes = self.lowering.modes.of(program, target);
        for (position, param) in program.signature(target).params.iter().enumerate().skip(1) {
            if !param.is_inout && !modes.is_owned(position) {
                let arg = args[position];
                let value = self.layout(param.ty).word.map_or(Value::Memory(Memory::at(arg)), |_| Value::Word(arg));
                self.count(Glue::Release, param.ty, value);
            }
        }
    }

    /// The body of [`Glue::FreeFunction`]. The free of an array needs no deep stack, so neither does this.
    pub fn free_captures(&mut self, ty: TypeId) {
        let buffer = self.parameter(Ty::Ptr, ParamKind::Plain).into();
        let has_captures = |&func: &FuncId| matches!(self.pool.instance(func), hir::Instance::Closure(closure) if !closure.captures.is_empty());
        let targets: Vec<FuncId> = self.lowering.callables().of_type(ty).iter().copied().filter(has_captures).collect();
        self.dispatch(buffer, &targets, |builder, target| {
            let free = builder.runtime_for(Runtime::FreeArray, builder.pool.captures_type(target));
            let buffer = builder.pointer(Memory::at(buffer).pinned());
            builder.call_without_blame(Var::NONE, free, &[buffer]);
            Operand::NONE
        });
    }

    /// Returns what `case` gives for the one of `targets` that the function value in `buffer` holds.
    fn dispatch(&mut self, buffer: Operand, targets: &[FuncId], mut case: impl FnMut(&mut Self, FuncId) -> Operand) {
        let Some((_, earlier)) = targets.split_last() else { return self.push(Inst::Unreachable) };
        let blocks: Vec<_> = targets.iter().map(|_| self.block()).collect();
        let cases = earlier.iter().zip(&blocks).map(|(&func, &target)| {
            let number = self.lowering.callables().number(func) as i64;
            Case { low: number, high: number, target }
        });
        let cases: Vec<Case> = cases.collect();
        let number = self.word(Ty::U64, Value::Memory(number_in(buffer)));
        self.switch(Ty::U64, number, &cases, blocks[earlier.len()]);
        for (&target, block) in targets.iter().zip(blocks) {
            self.push(Inst::Label(block));
            let result = case(self, target);
            self.push(Inst::Return(result));
        }
    }
}
