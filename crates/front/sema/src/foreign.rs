//! The signatures of `extern fn` and `export fn`: what can cross to C, and which parameters are variadic.

use cerune_base::{Span, Symbol};
use cerune_hir::{FunctionKind, GenericArg, Param, Signature, Type, TypeId};
use cerune_uir as uir;

use crate::checker::Checker;
use crate::unit::Unit;

/// How many parameters are fixed, for the variadic functions of C, POSIX and Linux. A declaration of one of these is
/// variadic whether it says so or not, since on some targets a call would otherwise go wrong in silence.
fn standard_fixed_params(name: &str) -> Option<usize> {
    Some(match name {
        "printf" | "scanf" | "wprintf" | "wscanf" | "prctl" | "syscall" => 1,
        "fprintf" | "sprintf" | "dprintf" | "asprintf" | "fscanf" | "sscanf" | "fwprintf" | "fwscanf" | "swscanf" => 2,
        "open" | "fcntl" | "ioctl" | "execl" | "execle" | "execlp" | "syslog" | "sem_open" | "mq_open" => 2,
        "snprintf" | "swprintf" | "strfmon" | "openat" | "semctl" => 3,
        _ => return None,
    })
}

fn is_plain(ty: TypeId) -> bool {
    ty.is_scalar() || ty == TypeId::ERROR || ty == TypeId::VOID
}

impl Unit {
    /// How an instance of a variadic function records an argument: `&place` is an array of one, as C would see it.
    pub(crate) fn further_argument(&self, ty: TypeId, is_inout: bool) -> TypeId {
        if is_inout { self.fixed_type(ty, 1) } else { ty }
    }

    /// Undoes [`Self::further_argument`].
    fn further_parameter(&self, recorded: TypeId) -> Param {
        let name = Symbol::intern("_");
        match *self.pool.ty(recorded) {
            Type::Fixed { element, .. } => Param { name, ty: element, is_inout: true },
            _ => Param { name, ty: recorded, is_inout: false },
        }
    }
}

impl Checker<'_> {
    /// Completes the signature of an `extern fn`, which so far has the parameters that its declaration names.
    pub(crate) fn add_variadic_part(&self, signature: &mut Signature, is_variadic: bool) {
        let named = signature.params.len();
        let standard = standard_fixed_params(signature.name.as_str()).filter(|&fixed| fixed <= named);
        signature.fixed_params = standard.or(is_variadic.then_some(named)).map(|fixed| fixed as u32);
        if is_variadic && self.decl.generics.is_empty() {
            let further = self.args.iter().filter_map(|&arg| match arg {
                GenericArg::Type(recorded) => Some(self.unit.further_parameter(recorded)),
                GenericArg::Length(_) => None,
            });
            signature.params = signature.params.iter().copied().chain(further).collect();
        }
    }

    /// Reports the types that cannot cross to or from C.
    pub(crate) fn check_c_signature(&mut self, signature: &Signature, result: uir::NodeId) {
        for (param, local) in signature.params.iter().zip(self.locals) {
            let Some(span) = local.annotation.get().map(|annotation| self.span(annotation)) else { continue };
            if signature.kind == FunctionKind::Extern {
                self.check_extern_parameter(span, param.ty, param.is_inout);
            } else if !is_plain(param.ty) || param.is_inout {
                self.cannot_cross(span, param.ty, param.is_inout, "an `export fn` takes numbers and `bool`, by value");
            }
        }
        if !is_plain(signature.result) {
            self.cannot_cross(
                self.span(result),
                signature.result,
                false,
                "a result must be a number, `bool` or `void`",
            );
        }
    }

    /// Says whether C can take such a parameter, and reports it if not.
    pub(crate) fn check_extern_parameter(&mut self, span: Span, ty: TypeId, is_inout: bool) -> bool {
        let is_buffer = matches!(*self.unit.pool.ty(ty), Type::Dynamic { element } if element.is_number());
        if is_plain(ty) || is_buffer || ty == TypeId::STRING && !is_inout {
            return true;
        }
        let rule = if is_inout {
            "an `extern fn` takes `inout` of a number, a `bool` or a dynamic array of numbers"
        } else {
            "an `extern fn` takes numbers, `bool`, `string` and dynamic arrays of numbers"
        };
        self.cannot_cross(span, ty, is_inout, rule);
        false
    }

    fn cannot_cross(&mut self, span: Span, ty: TypeId, is_inout: bool, rule: &'static str) {
        let written = format!("{}{}", if is_inout { "inout " } else { "" }, self.type_name(ty));
        self.error(self.diagnostic(span, format!("`{written}` cannot cross to C")).note(rule));
    }
}
