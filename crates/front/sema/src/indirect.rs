//! The functions behind function values, which have no declaration of their own.

use cerune_base::{FileId, FuncId, SourceKind, Symbol};
use cerune_hir::{Body, FunctionKind, FunctionType, Instance, Local, Node, Param, Signature, Type, TypeId};

use crate::body::Draft;
use crate::checker::Worker;
use crate::unit::Unit;

impl Unit {
    pub(crate) fn function_type(&self, params: Box<[(TypeId, bool)]>, result: TypeId) -> TypeId {
        let function = FunctionType { params, result };
        if function.parts().any(|part| part == TypeId::ERROR) {
            return TypeId::ERROR;
        }
        self.pool.intern_type(Type::Function(Box::new(function)))
    }

    /// The signature of a closure, an adapter or the call of a function value; `None` for any other function.
    pub(crate) fn indirect_signature(&self, worker: &mut Worker, func: FuncId) -> Option<Signature> {
        let parameter = |name, (ty, is_inout)| Param { name, ty, is_inout };
        let first = |ty| parameter(Symbol::intern("fn"), (ty, false));
        let function = |ty| self.pool.function_type(ty).expect("it is the type of a function value");
        let signature = |name: &str, kind, (file, source): (FileId, SourceKind), params, result| Signature {
            name: Symbol::intern(name),
            kind,
            file,
            source,
            params,
            fixed_params: None,
            result,
        };
        Some(match *self.pool.instance(func) {
            Instance::Closure(ref closure) => {
                let (file, ty) = (self.file_of(self.origin(func).0), function(closure.ty));
                let params = closure.param_names.iter().zip(&ty.params).map(|(&name, &param)| parameter(name, param));
                let params = [first(self.pool.captures_type(func))].into_iter().chain(params).collect();
                let name = format!("{}::fn", self.instance_name(closure.parent));
                signature(&name, FunctionKind::Closure, (file.id, file.source.kind), params, ty.result)
            }
            Instance::Adapter(target) => {
                let declared = &self.declared(worker, target).signature;
                let params = [first(self.pool.captures_type(func))].iter().chain(&declared.params).copied().collect();
                let home = (declared.file, SourceKind::Standard);
                signature(&self.instance_name(target), FunctionKind::Closure, home, params, declared.result)
            }
            Instance::Invoke(ty) => {
                let params = function(ty).params.iter().map(|&param| parameter(Symbol::UNDERSCORE, param));
                let params = [first(ty)].into_iter().chain(params).collect();
                let home = (self.prelude.unwrap_or(self.order[0]), SourceKind::Runtime);
                signature("invoke", FunctionKind::Invoke, home, params, function(ty).result)
            }
            _ => return None,
        })
    }

    /// The body of an adapter with this `signature`: one call of `target`.
    pub(crate) fn adapter_body(&self, signature: &Signature, target: FuncId) -> Body {
        let span = self.syntax(self.origin(target).0).name.span;
        let mut draft = Draft::spare();
        let mut args = Vec::new();
        for (position, &Param { name, ty, is_inout }) in signature.params.iter().enumerate() {
            let local = draft.body.locals.push(Local {
                name: Some(name),
                ty,
                is_writable: is_inout,
                is_part: false,
                is_box: false,
                span,
            });
            if position > 0 {
                let place = draft.push(Node::Local(local), ty, span);
                args.push(if is_inout { draft.push(Node::Inout { place }, ty, span) } else { place });
            }
        }
        let args = draft.body.lists.push(&args);
        let call = draft.push(Node::Call { func: target, args }, signature.result, span);
        draft.body.callees.push(target);
        draft.body.root = draft.ending_with(call);
        let body = draft.finish();
        draft.put_away();
        body
    }
}
