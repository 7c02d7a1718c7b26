//! Slices and the formats of an f-string's holes, which become built-ins and calls of the library.

use cerune_base::NodeId;
use cerune_hir::{Bits, Builtin, GenericArg, Node, Type, TypeId};
use cerune_stdlib::{FORMAT_MODULE, TEXT_MODULE};
use cerune_uir::{self as uir, Style};

use super::{ANY, Because, Typed};
use crate::checker::Checker;

/// The digits after the point of the kind `e`, unless a precision is given.
const USUAL_PRECISION: u64 = 6;

impl Checker<'_> {
    /// `base[low..high]`, where either bound may be `NONE`.
    pub(super) fn slice(&mut self, node: uir::NodeId, [base, low, high]: [uir::NodeId; 3]) -> Typed {
        let whole = self.expression(base, ANY);
        if self.unit.pool.element(whole.ty).is_none() {
            if self.unless_open(whole.ty) != TypeId::ERROR {
                let error = self.diagnostic(self.span(base), format!("cannot slice `{}`", self.type_name(whole.ty)));
                self.error(error.label("this is not an array or string"));
            }
            return self.check_orphans([low, high].into_iter().filter_map(uir::NodeId::get));
        }
        let fixed_length = match *self.unit.pool.ty(whole.ty) {
            Type::Fixed { length, .. } => Some(length),
            _ => None,
        };
        if high.get().is_some() || fixed_length.is_some() {
            let bounds = [self.bound(node, low, 0), self.bound(node, high, fixed_length.unwrap_or(0))];
            return self.part_of(node, whole, bounds);
        }
        // The length is that of the value as it was before `low` was evaluated.
        let local = self.nameless_local(whole.ty, self.span(base));
        let keep = self.emit(base, Node::Let { local, value: whole.node }, TypeId::VOID).node;
        let kept = self.emit(base, Node::Local(local), whole.ty);
        let low = self.bound(node, low, 0);
        let measured = self.emit(base, Node::Local(local), whole.ty).node;
        let args = self.draft.body.lists.push(&[measured]);
        let high = self.emit(node, Node::Builtin { op: Builtin::Length, args }, TypeId::I64).node;
        let part = self.part_of(node, kept, [low, high]);
        let statements = self.draft.body.lists.push(&[keep]);
        self.emit(node, Node::Block { statements, value: part.node }, part.ty)
    }

    fn bound(&mut self, slice: uir::NodeId, written: uir::NodeId, default: u64) -> NodeId {
        match written.get() {
            Some(written) => self.check(written, TypeId::I64, Because::Index),
            None => self.scalar(slice, default, TypeId::I64).node,
        }
    }

    fn part_of(&mut self, node: uir::NodeId, whole: Typed, [low, high]: [NodeId; 2]) -> Typed {
        let args = [whole.node, low, high];
        match self.unit.array_element(whole.ty) {
            Some(element) => self.new_array(node, Builtin::ArrayCopyRange, &args, element),
            None => self.call_library(node, (TEXT_MODULE, "slice", &[]), &args),
        }
    }

    /// A hole with a format. The width and the precision may be `NONE`.
    pub(super) fn formatted(&mut self, node: uir::NodeId, parts: [uir::NodeId; 3], fill: char, style: Style) -> Typed {
        let [written, width, precision] = parts;
        let value = self.expression(written, ANY);
        if self.unless_open(value.ty) == TypeId::ERROR
            || !self.check_style(node, value.ty, style, precision.get().is_some())
        {
            self.check_orphans([width, precision].into_iter().filter_map(uir::NodeId::get));
            return self.failed_as(TypeId::STRING);
        }
        self.check_transparent(value.ty, self.span(written), "print");
        let is_rounded = precision.get().is_some() || style.kind == b'e';
        let shown = if is_rounded { self.widened(written, value) } else { self.shown(node, value, style.kind) };
        if !is_rounded && width == uir::NodeId::NONE && !style.has_plus {
            return shown;
        }
        let mut args = vec![shown.node, self.count(node, width, 0)];
        if is_rounded {
            args.push(self.count(node, precision, USUAL_PRECISION));
            args.push(self.scalar(node, (style.kind == b'e').into(), TypeId::BOOL).node);
        }
        let align = match style.align {
            Style::NONE if value.ty.is_number() => b'>',
            Style::NONE => b'<',
            written => written,
        };
        args.push(self.string(node, fill.encode_utf8(&mut [0; 4])).node);
        args.push(self.scalar(node, align.into(), TypeId::U8).node);
        args.push(self.scalar(node, style.has_plus.into(), TypeId::BOOL).node);
        self.call_library(node, (FORMAT_MODULE, if is_rounded { "pad_rounded" } else { "pad" }, &[]), &args)
    }

    /// Whether each part of a format suits the type `ty`; an error if not.
    fn check_style(&mut self, node: uir::NodeId, ty: TypeId, style: Style, has_precision: bool) -> bool {
        let (part, wanted) = match style.kind {
            b'x' | b'X' | b'o' | b'b' if !ty.is_integer() => (format!("`{}`", style.kind as char), "integers"),
            b'e' | b'g' if !ty.is_float() => (format!("`{}`", style.kind as char), "floats"),
            b'g' if has_precision => {
                let error = self.diagnostic(self.span(node), "the format `g` takes no precision");
                self.error(error.label("it gives the fewest digits that read back as the same value"));
                return false;
            }
            _ if has_precision && !ty.is_float() => ("a precision".into(), "floats"),
            _ if style.has_plus && !ty.is_number() => ("`+`".into(), "numbers"),
            _ if style.align == Style::ZEROS && !ty.is_number() => ("`0`".into(), "numbers"),
            _ => return true,
        };
        self.error_at(self.span(node), format!("in a format, {part} is for {wanted}, not `{}`", self.type_name(ty)));
        false
    }

    fn widened(&mut self, node: uir::NodeId, value: Typed) -> Typed {
        match value.ty {
            TypeId::F64 => value,
            _ => self.emit(
                node,
                Node::Convert { how: cerune_hir::Conversion::Nearest, operand: value.node },
                TypeId::F64,
            ),
        }
    }

    /// The text of a value, before it is laid out.
    fn shown(&mut self, node: uir::NodeId, value: Typed, kind: u8) -> Typed {
        match (kind, value.ty) {
            (Style::NONE, TypeId::STRING) => value,
            (Style::NONE, _) => {
                let parts = self.draft.body.lists.push(&[value.node]);
                self.emit(node, Node::Concat { parts }, TypeId::STRING)
            }
            (b'g', TypeId::F32) => self.call_library(node, (FORMAT_MODULE, "shortest_f32", &[]), &[value.node]),
            (b'g', _) => self.call_library(node, (FORMAT_MODULE, "shortest", &[]), &[value.node]),
            _ => {
                let args = [value.node, self.scalar(node, kind.into(), TypeId::U8).node];
                self.call_library(node, (FORMAT_MODULE, "in_base", &[GenericArg::Type(value.ty)]), &args)
            }
        }
    }

    /// A width or precision. One that may be negative is checked, and blamed.
    fn count(&mut self, hole: uir::NodeId, written: uir::NodeId, default: u64) -> NodeId {
        let count = self.bound(hole, written, default);
        match self.draft.body.nodes[count] {
            Node::Scalar(bits) if Bits::get(bits) as i64 >= 0 => count,
            _ => self.call_library(written, (FORMAT_MODULE, "count", &[]), &[count]).node,
        }
    }

    /// Calls a function of a module that the form `node` implies.
    fn call_library(&mut self, node: uir::NodeId, callee: (&str, &str, &[GenericArg]), args: &[NodeId]) -> Typed {
        use cerune_hir::Program;
        let (module, name, generic_args) = callee;
        let func = self.unit.bundled(module, name, generic_args);
        let result = self.use_function(func, !generic_args.is_empty(), self.span(node)).result;
        let args = self.draft.body.lists.push(args);
        self.emit(node, Node::Call { func, args }, result)
    }
}
