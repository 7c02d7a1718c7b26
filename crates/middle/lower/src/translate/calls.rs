//! Calls of source functions and of C.

use cerune_base::{FuncId, NodeId, Symbol};
use cerune_hir::{FunctionKind, Param, Signature, TypeId};
use cerune_mir::{self as mir, Local};
use cerune_pir::{Extern, Inst, Operand, Origin, Ty, Var};
use cerune_stdlib::{HostFn, Runtime, darwin};

use super::Translator;
use crate::glue::Glue;
use crate::layout::scalar_ty;
use crate::value::{Memory, Value};

impl Translator<'_> {
    pub(super) fn call(&mut self, dst: Local, func: FuncId, args: &[mir::Operand], site: NodeId) {
        let signature = self.out.lowering.program.signature(func);
        if signature.kind == FunctionKind::Extern {
            return self.call_extern(dst, signature, args);
        }
        let lowering = self.out.lowering;
        if lowering.options.lends_slices && self.lend_slice(dst, func, args) {
            return;
        }
        if lowering.options.is_parallel && signature.source.is_bundled() && signature.kind == FunctionKind::Plain {
            let module = &lowering.program.file(signature.file).name;
            if HostFn::find(module, signature.name.as_str()).is_some_and(HostFn::has_effect) {
                self.admit_effect();
            }
        }
        let origin = self.out.origin;
        self.out.origin = site.get().map_or(origin, Origin::node);
        let has_depth_limit = self.out.lowering.options.call_depth_limit.is_some();
        let is_counted = has_depth_limit && !self.out.function.is_bundled && self.out.enter_call(func);
        self.out.origin = origin;

        self.tables.arguments.clear();
        for (&arg, param) in args.iter().zip(&signature.params) {
            let argument = if param.is_inout { self.lend(arg) } else { self.argument(arg) };
            self.tables.arguments.push(argument);
        }
        let mut result = Var::NONE;
        if let Some(dst) = dst.get() {
            if self.out.layout(signature.result).word.is_some() {
                result = self.target(dst);
            } else {
                let room = self.argument(dst.into());
                self.tables.arguments.push(room);
            }
        }
        if let cerune_hir::Instance::Invoke(ty) = *self.out.pool.instance(func) {
            let dispatcher = self.out.glue(Glue::Invoke, ty);
            self.out.call_back(result, dispatcher, &self.tables.arguments, true);
            self.first_user_call.get_or_insert(origin);
        } else if signature.kind == FunctionKind::Closure {
            self.out.call_back(result, func, &self.tables.arguments, signature.source.is_bundled());
            self.first_user_call = self.first_user_call.or((!signature.source.is_bundled()).then_some(origin));
        } else if signature.source.is_bundled() {
            let shared = self.out.shared_instance(func);
            self.out.call(result, shared, &self.tables.arguments);
        } else {
            self.out.call_without_blame(result, func, &self.tables.arguments);
            self.first_user_call.get_or_insert(origin);
        }
        if func == self.out.function.id {
            self.recursive_call.get_or_insert(origin);
        }
        if !self.tables.lent.is_empty() {
            self.take_back_lent(result);
        }
        if is_counted {
            self.out.call_runtime(Runtime::Leave, &[]);
        }
    }

    /// The address of a place for the length of one call. A variable moves to a slot for that time only.
    fn lend(&mut self, place: mir::Place) -> Operand {
        match self.value(place) {
            Value::Word(word) => {
                let var = word.var().expect("a writable place is no constant");
                let ty = self.out.function.vars[var].ty;
                let slot = self.word_slot(ty);
                self.out.store_word(ty, Memory::at(slot), word);
                self.tables.lent.push((var, slot));
                slot.into()
            }
            value => self.out.pointer_to(value),
        }
    }

    /// In `x = f(&x)` the result is the later write, and so the one that stays.
    fn take_back_lent(&mut self, result: Var) {
        for (var, slot) in self.tables.lent.drain(..) {
            if var != result {
                self.out.read(var, Value::Memory(Memory::at(slot)));
            }
            self.tables.spare_slots.push((self.out.function.vars[var].ty, slot));
        }
    }

    pub(super) fn admit_effect(&mut self) {
        if self.out.lowering.options.is_parallel {
            self.out.call_runtime(Runtime::Admit, &[]);
        }
    }

    fn call_extern(&mut self, dst: Local, signature: &Signature, args: &[mir::Operand]) {
        if !self.out.function.is_bundled {
            self.admit_effect();
            self.out.call_runtime(Runtime::GiveWay, &[]);
        }
        let mut copies = Vec::new();
        let (mut params, mut arguments) = (Vec::new(), Vec::new());
        for ((&arg, param), position) in args.iter().zip(&signature.params).zip(0..) {
            let (ty, value) = self.c_argument(arg, param, &mut copies);
            let is_variadic = signature.fixed_params.is_some_and(|fixed| position >= fixed);
            let passed = if is_variadic { Extern::promoted(ty) } else { ty };
            params.push(passed);
            arguments.push(self.out.convert(passed, ty, value));
        }
        let result = (signature.result != TypeId::VOID).then(|| scalar_ty(signature.result));
        let renamed = darwin::renamed(signature.name.as_str(), self.out.lowering.options.platform);
        let name = renamed.map_or(signature.name, |name| Symbol::intern(&name));
        let callee = Extern { name, params, fixed: signature.fixed_params, result, kernel: None };
        let callee = self.out.function.intern_extern(&callee);
        let dst = dst.get().map_or(Var::NONE, |dst| self.target(dst));
        let args = self.out.function.operands.push(&arguments);
        self.out.push(Inst::CallExtern { dst, callee, args });
        self.take_back_lent(dst);
        for copy in copies {
            self.out.count(Glue::Release, TypeId::STRING, Value::Word(copy));
        }
    }

    /// An argument as C takes it. A string that had to be copied for its NUL is added to `copies`.
    fn c_argument(&mut self, arg: mir::Operand, param: &Param, copies: &mut Vec<Operand>) -> (Ty, Operand) {
        if param.ty.is_scalar() {
            return if param.is_inout { (Ty::Ptr, self.lend(arg)) } else { (scalar_ty(param.ty), self.scalar(arg)) };
        }
        if param.is_inout {
            self.unshare(arg);
        }
        let mut buffer = self.buffer(arg);
        if param.ty == TypeId::STRING && !matches!(arg.kind(), mir::OperandKind::Const(_)) {
            let terminated = self.out.runtime(Runtime::Terminated);
            buffer = self.out.call_for(Ty::Ptr, terminated, &[buffer]);
            copies.push(buffer);
        }
        (Ty::Ptr, self.out.pointer(self.out.elements_of_buffer(buffer)))
    }
}
