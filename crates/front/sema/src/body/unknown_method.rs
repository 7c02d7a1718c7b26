//! Says why a value has no such method, and what was likely meant.

use cerune_base::{Diagnostic, Span, Symbol};
use cerune_hir::TypeId;
use cerune_uir::{self as uir, Name};

use super::call::Call;
use crate::checker::Checker;
use crate::foreign_names::{self, Method};
use crate::wording;

impl<'a> Checker<'a> {
    /// The receiver, of type `ty`, is the first of the arguments of `call`.
    #[cold]
    pub(super) fn unknown_method(&mut self, call: Call<'a>, ty: TypeId, Name { symbol, span }: Name) {
        let unit = self.unit;
        let owner = unit.declaration(ty).map(|(owner, _)| owner);
        let member = owner.and_then(|owner| unit.member(owner, symbol));
        let is_lost = owner.is_some_and(|owner| unit.file_of(owner).whole().has_lost_decls);
        if is_lost || member.is_some_and(|member| unit.has_syntax_errors(member)) {
            return self.poison();
        }
        let error = self.diagnostic(span, format!("`{}` has no method `{symbol}`", self.type_name(ty)));
        let error = if let Some(member) = member {
            error.label(format!("it takes no `self`, so call it as `{}(…)`", unit.syntax(member).name.symbol))
        } else if owner.is_some_and(|owner| !unit.is_enum(owner) && unit.field_named(owner, 0, symbol).is_some()) {
            error.label("this is a field, and holds no function")
        } else if self.file.scope().get(symbol).function.get().is_some() {
            let value = Some(self.text(self.span(call.args[0]))).filter(|text| text.len() <= 40).unwrap_or("value");
            error.label(format!("this is a plain function, so call it as `{symbol}({value}, …)`"))
        } else if self.is_past_advice() {
            error
        } else if self.wrapped(ty).is_some_and(|inner| self.find_method(inner, symbol).is_some()) {
            self.offer_unwrapping(error.label("the value inside has one"))
        } else {
            self.offer_method(error, call, ty, symbol)
        };
        self.error(error);
    }

    fn offer_method(&self, error: Diagnostic, call: Call<'a>, ty: TypeId, name: Symbol) -> Diagnostic {
        let known: Vec<&str> = self.unit.methods(ty, self.file.id).iter().map(|method| method.0.as_str()).collect();
        // From the end of the receiver through `()`, unless parentheses group the call.
        let (receiver, whole) = (self.span(call.args[0]), self.span(call.node));
        let tail = (call.args.len() == 1 && receiver.start == whole.start)
            .then(|| self.absolute(Span::new(receiver.end, whole.end)));
        let renamed = match (foreign_names::method(name.as_str()), tail) {
            (Some(Method::Renamed(ours)), _) => ours.iter().copied().find(|ours| known.contains(ours)),
            (Some(Method::Needless(why)), Some(tail)) => return error.note(why).fix("remove the call", [(tail, "")]),
            (Some(Method::Pattern(pattern)), _) if self.wrapped(ty).is_some() => {
                return error.note(format!("test for a variant with `is`, as in `if value is {pattern}`"));
            }
            (Some(Method::Advice(advice)), _) if !self.is_users(ty) => return error.note(advice),
            _ => None,
        };
        match renamed.or_else(|| self.closest(name.as_str(), known.iter().copied())) {
            None if !known.is_empty() => error.label(format!("it has {}", wording::listing(&known))),
            meant => wording::suggest(error.label("not found"), meant),
        }
    }

    /// Whether the user's code declares `ty`.
    pub(super) fn is_users(&self, ty: TypeId) -> bool {
        self.unit.declaration(ty).is_some_and(|(decl, _)| !self.unit.file_of(decl).source.kind.is_bundled())
    }

    /// Reports `", ".join(parts)`.
    #[cold]
    pub(super) fn joined_by_receiver(&mut self, call: Call<'a>) {
        let error = self.diagnostic(self.path_span(call.path), "`join` is a method of the array, not of the separator");
        self.error(match *call.args {
            [separator, parts] if !matches!(self.code.nodes[parts], uir::Node::Binary { .. }) => {
                let swap = |at, with| (self.absolute(self.span(at)), self.text(self.span(with)));
                error.fix("swap the two", [swap(separator, parts), swap(parts, separator)])
            }
            _ => error,
        });
    }
}
