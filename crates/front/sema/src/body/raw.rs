//! The `raw::` primitives of bundled code. [`Raw`] says what each does.

use cerune_base::{StopCode, Symbol};
use cerune_hir::{Bits, Constant, Node, Raw, TypeId};
use cerune_uir as uir;

use super::call::Call;
use super::{ANY, Because, Typed};
use crate::checker::Checker;

/// A parameter or result of a primitive, which has at most one type parameter, `T`.
#[derive(Clone, Copy)]
enum Slot {
    Is(TypeId),
    Any,
    T,
    InoutT,
    /// `inout [T]`.
    InoutArray,
}

fn signature(op: Raw) -> (&'static [Slot], Slot) {
    use Slot::{Any, InoutArray, InoutT, Is, T};
    const U64: Slot = Is(TypeId::U64);
    const I64: Slot = Is(TypeId::I64);
    const F64: Slot = Is(TypeId::F64);
    const VOID: Slot = Is(TypeId::VOID);
    match op {
        Raw::Sqrt => (&[F64], F64),
        Raw::Bitcast => (&[Any], T),
        Raw::MulHigh => (&[U64, U64], U64),
        Raw::CountOnes | Raw::LeadingZeros | Raw::TrailingZeros => (&[U64], I64),
        Raw::SortOrder => (&[T, T], I64),
        Raw::Hash => (&[T, U64], U64),
        Raw::Buffer => (&[T], U64),
        Raw::Stop => (&[Any], VOID),
        Raw::Load | Raw::Copy | Raw::Adopt => (&[U64], T),
        Raw::Store => (&[U64, T], VOID),
        Raw::TakeElement => (&[InoutArray, I64], T),
        Raw::PutElement => (&[InoutArray, I64, T], VOID),
        Raw::SetLength => (&[InoutT, I64], VOID),
        Raw::Unshare => (&[InoutT], VOID),
        Raw::AddressOf => (&[InoutT], U64),
        Raw::MoveBytes => (&[U64, U64, I64], VOID),
        Raw::FillBytes => (&[U64, Is(TypeId::U8), I64], VOID),
        Raw::Close | Raw::Trace => unreachable!("no source can spell its name"),
        Raw::State | Raw::SiteTable => (&[], U64),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn call_raw(&mut self, name: Symbol, call: Call<'a>) -> Typed {
        let mut generic = self.path_args(call.path).first().map_or(ANY, |&written| self.written_type(written));
        let Some(op) = Raw::from_name(name.as_str()) else { return self.type_query(name, generic, call) };
        let (params, result) = signature(op);
        if !self.check_arity(call, params.len(), params.len(), None) {
            return self.failed();
        }
        let start = self.draft.pending.len();
        for (&arg, &slot) in call.args.iter().zip(params) {
            let value = if op == Raw::Stop { self.stop_code(arg) } else { self.raw_argument(arg, slot, &mut generic) };
            self.draft.pending.push(value.node);
        }
        let args = self.draft.close_list(start);
        if op == Raw::Hash
            && let contents = self.contents(generic)
            && (contents.has_float || contents.has_function || contents.has_collection || !contents.opaque.is_empty())
        {
            let fault = if contents.has_float {
                "holds a float"
            } else if contents.has_function {
                "is or holds a function"
            } else if contents.has_collection {
                "is or holds a map or a set"
            } else {
                "is or holds an opaque type"
            };
            let message = format!("`{}` {fault}, so it cannot be a key", self.type_name(generic));
            self.error_at(self.span(call.node), message);
        }
        match (result, generic.get().or(call.expected.get())) {
            (Slot::Is(ty), _) | (_, Some(ty)) => self.emit(call.node, Node::Raw { op, args }, ty),
            (_, None) => self.fail_at(call.node, format!("`raw::{name}` needs a type argument")),
        }
    }

    fn raw_argument(&mut self, node: uir::NodeId, slot: Slot, generic: &mut TypeId) -> Typed {
        let expected = match slot {
            Slot::Is(ty) => ty,
            Slot::T | Slot::InoutT => *generic,
            Slot::Any | Slot::InoutArray => ANY,
        };
        let value = self.argument(node, matches!(slot, Slot::InoutT | Slot::InoutArray), expected);
        match slot {
            _ if expected != ANY => _ = self.require(node, value, expected, Because::Context),
            Slot::InoutArray => match self.unit.array_element(value.ty) {
                Some(element) => *generic = element,
                None if value.ty == TypeId::ERROR => *generic = value.ty,
                None => *generic = self.fail_at(node, "expected an array").ty,
            },
            Slot::T | Slot::InoutT => *generic = value.ty,
            Slot::Is(_) | Slot::Any => {}
        }
        value
    }

    fn stop_code(&mut self, node: uir::NodeId) -> Typed {
        match self.code.nodes[node] {
            uir::Node::String(name) if let Some(code) = StopCode::from_name(&self.code.strings[name.range()]) => {
                self.scalar(node, code as u64, TypeId::U8)
            }
            _ => self.fail_at(node, "expected the name of a stop code"),
        }
    }

    /// The primitives that only ask about a type.
    fn type_query(&mut self, name: Symbol, ty: TypeId, call: Call<'a>) -> Typed {
        let answer = match (name.as_str(), call.args) {
            _ if ty == ANY => return self.fail_at(call.node, format!("`raw::{name}` is unknown or misused")),
            ("size_of", []) => return self.emit(call.node, Node::SizeOf(ty), TypeId::I64),
            ("require", &[condition, kind]) => return self.require_kind(call.node, ty, condition, kind),
            ("is_counted", []) => self.unit.pool.is_counted(ty),
            ("is_number", []) => ty.is_number(),
            ("is_float", []) => ty.is_float(),
            ("is_unsigned", []) => ty.is_integer() && !ty.is_signed(),
            ("is_string", []) => ty == TypeId::STRING,
            ("is_ordered", []) => !self.contents(ty).has_unordered,
            ("has_float", []) => self.contents(ty).has_float,
            ("has_text", []) => !self.contents(ty).has_function && self.contents(ty).opaque.is_empty(),
            _ => return self.fail_at(call.node, format!("`raw::{name}` is unknown or misused")),
        };
        self.scalar(call.node, answer.into(), TypeId::BOOL)
    }

    /// `raw::require::<T>(condition, "kind")`: an error unless the constant `condition` holds.
    fn require_kind(&mut self, node: uir::NodeId, ty: TypeId, condition: uir::NodeId, kind: uir::NodeId) -> Typed {
        let mark = self.draft.mark();
        let condition = self.check(condition, TypeId::BOOL, Because::Condition);
        let holds = self.constant_value(&mark, condition) == Some(Constant::Scalar(Bits::new(1)));
        self.draft.truncate(&mark);
        if !holds {
            let kind = self.text(self.span(kind)).trim_matches('"');
            self.error_at(self.span(node), format!("expected {kind}, found `{}`", self.type_name(ty)));
        }
        Typed { node: self.statement_block(&[], self.span(node)), ty: TypeId::VOID }
    }
}
