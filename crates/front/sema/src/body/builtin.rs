//! The functions that need no import.

use cerune_base::{NodeId, Symbol};
use cerune_hir::{Bits, Builtin, Constant, Node, Type, TypeId, Value};
use cerune_uir as uir;

use super::call::{Call, Callee};
use super::{ANY, Because, Typed};
use crate::checker::Checker;
use crate::fold::fit;

impl<'a> Checker<'a> {
    pub(super) fn call_builtin(&mut self, name: Symbol, call: Call<'a>) -> Typed {
        let (least, most) = match name {
            Symbol::CONCAT | Symbol::ARRAY_REPEAT | Symbol::BUILD_OPTION => (2, 2),
            Symbol::ARRAY_COPY_RANGE => (3, 3),
            Symbol::ASSERT => (1, 2),
            _ => (1, 1),
        };
        if name != Symbol::ARRAY_REPEAT {
            self.refuse_arguments(call.path);
        }
        if !self.check_arity(call, least, most, None) {
            return self.failed();
        }
        let Call { node, args, .. } = call;
        match name {
            Symbol::BYTE_LEN => {
                let text = self.text_argument(args[0]);
                self.builtin(node, Builtin::Length, &[text], TypeId::I64)
            }
            Symbol::CONCAT => {
                let parts = [self.text_argument(args[0]), self.text_argument(args[1])];
                let parts = self.draft.body.lists.push(&parts);
                self.emit(node, Node::Concat { parts }, TypeId::STRING)
            }
            Symbol::ARRAY_LEN => {
                let (array, _) = self.array_argument(name, call);
                self.builtin(node, Builtin::Length, &[array], TypeId::I64)
            }
            Symbol::ARRAY_COPY => {
                let (array, element) = self.array_argument(name, call);
                self.new_array(node, Builtin::ArrayCopy, &[array], element)
            }
            Symbol::ARRAY_COPY_RANGE => {
                let (array, element) = self.array_argument(name, call);
                let [from, to] = [args[1], args[2]].map(|bound| self.check(bound, TypeId::I64, Because::Index));
                self.new_array(node, Builtin::ArrayCopyRange, &[array, from, to], element)
            }
            Symbol::ARRAY_REPEAT => self.array_repeat(call),
            Symbol::PANIC => {
                let message = self.text_argument(args[0]);
                self.emit(node, Node::Panic { message }, TypeId::VOID)
            }
            Symbol::ASSERT => {
                let condition = self.check(args[0], TypeId::BOOL, Because::Condition);
                let message = args.get(1).map_or(NodeId::NONE, |&message| self.text_argument(message));
                self.emit(node, Node::Assert { condition, message }, TypeId::VOID)
            }
            _ => self.build_option(call),
        }
    }

    /// Checks `node` if it is a call of the built-in `panic`. Its type is left to be set.
    pub(super) fn panic_arm(&mut self, node: uir::NodeId) -> Option<NodeId> {
        let uir::Node::Call { callee: path, args } = self.code.nodes[node] else { return None };
        let is_named = matches!(self.path_names(path), [name] if name.symbol == Symbol::PANIC);
        let is_builtin = is_named && matches!(self.callee_at(node, path), Some(Callee::Builtin(_)));
        let call = Call { node, path, args: &self.code.lists[args], expected: ANY };
        is_builtin.then(|| self.call_builtin(Symbol::PANIC, call).node)
    }

    fn builtin(&mut self, node: uir::NodeId, op: Builtin, args: &[NodeId], ty: TypeId) -> Typed {
        let args = self.draft.body.lists.push(args);
        self.emit(node, Node::Builtin { op, args }, ty)
    }

    pub(super) fn new_array(&mut self, node: uir::NodeId, op: Builtin, args: &[NodeId], element: TypeId) -> Typed {
        let ty = self.unit.dynamic_type(element);
        self.complete(ty, self.span(node));
        self.builtin(node, op, args, ty)
    }

    fn text_argument(&mut self, node: uir::NodeId) -> NodeId {
        let value = self.expression(node, ANY);
        self.require(node, value, TypeId::STRING, Because::Context)
    }

    /// The first argument, and the type of its elements.
    fn array_argument(&mut self, name: Symbol, call: Call<'a>) -> (NodeId, TypeId) {
        let value = self.expression(call.args[0], ANY);
        let element = self.unit.array_element(value.ty);
        if element.is_none() && self.unless_open(value.ty) != TypeId::ERROR {
            let message = format!("`{name}` takes an array, not `{}`", self.type_name(value.ty));
            let error = self.diagnostic(self.span(call.args[0]), message);
            self.error(match (name, value.ty) {
                (Symbol::ARRAY_LEN, TypeId::STRING) => {
                    error.fix("count its bytes", [(self.absolute(self.path_span(call.path)), "byte_len")])
                }
                _ => error,
            });
        }
        (value.node, element.unwrap_or(TypeId::ERROR))
    }

    fn array_repeat(&mut self, call: Call<'a>) -> Typed {
        let element = match *self.path_args(call.path) {
            [] => {
                self.extension(self.span(call.node), "an inferred type argument");
                match call.expected.get().map(|expected| self.unit.pool.ty(expected)) {
                    Some(&Type::Dynamic { element }) => element,
                    _ if call.expected == TypeId::ERROR => TypeId::ERROR,
                    _ => ANY,
                }
            }
            [written] => self.written_type(written),
            [_, extra, ..] => self.fail_at(extra, "`array_repeat` takes 1 generic argument").ty,
        };
        let value = self.expression(call.args[0], element);
        let element = element.get().unwrap_or(value.ty);
        let value = self.require(call.args[0], value, element, Because::Context);
        let count = self.check(call.args[1], TypeId::I64, Because::Index);
        self.new_array(call.node, Builtin::ArrayRepeat, &[value, count], element)
    }

    fn build_option(&mut self, Call { node, args, .. }: Call<'a>) -> Typed {
        let uir::Node::String(name) = self.code.nodes[args[0]] else {
            self.error_at(self.span(args[0]), "the name of a build option must be a string literal");
            return self.check_orphans([args[1]]);
        };
        let name = &self.code.strings[name.range()];
        self.report.options.push(Symbol::intern(name));
        let mark = self.draft.mark();
        let Typed { node: default, ty } = self.expression(args[1], ANY);
        if !(ty.is_integer() || matches!(ty, TypeId::BOOL | TypeId::STRING | TypeId::ERROR)) {
            let message = format!("a build option is a `bool`, an integer or a `string`, not `{}`", self.type_name(ty));
            return self.fail_at(args[1], message);
        }
        let Some(default) = self.constant_value(&mark, default) else {
            if !self.report.has_failed() {
                self.error_at(self.span(args[1]), "the default of a build option must be a constant");
            }
            return self.failed_as(ty);
        };
        self.draft.truncate(&mark);
        let Some((_, text)) =
            self.unit.options.defines.iter().rfind(|(defined, _)| defined.trim_end_matches('?') == name)
        else {
            return self.constant(node, default, ty);
        };
        let value = match ty {
            TypeId::STRING => Some(Constant::Pooled(self.unit.pool.intern_value(Value::String(text.as_str().into())))),
            TypeId::BOOL => text.parse().ok().map(|value: bool| Constant::Scalar(Bits::new(value.into()))),
            _ => text.parse().ok().and_then(|value| fit(ty, value)).map(Constant::Scalar),
        };
        let Some(value) = value else {
            let wanted = match ty {
                TypeId::BOOL => "`true` or `false`".to_owned(),
                _ => format!("a decimal integer from {} to {}", ty.bounds().0, ty.bounds().1),
            };
            let message = format!("the option `{name}={text}` does not give a `{}`", self.type_name(ty));
            self.error(self.diagnostic(self.span(node), message).label(format!("this takes {wanted}")));
            return self.failed_as(ty);
        };
        self.constant(node, value, ty)
    }
}
