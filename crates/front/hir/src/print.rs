//! HIR as text: a statement a line, with `#N` before each statement and expression.
//!
//! A node's text runs from its marker to the end of its operands, which brackets enclose.

use std::fmt::{Display, Formatter, Result, from_fn};

use cerune_base::{FuncId, Id, List, NodeId, Numbering, ValueId};

use crate::{
    Arm, Bits, Body, Constant, Conversion, FunctionKind, InternPool, LocalId, Loop, Node, Pattern, Program, TypeId,
    Value,
};

pub const HEADER: &str = "; Cerune IR v0.2";

/// How many elements and fields of one constant are shown. A table that is read in many places would drown the code.
const CONSTANT_PARTS: usize = 32;

pub fn function(program: &dyn Program, numbering: &Numbering, func: FuncId) -> String {
    let (signature, pool) = (program.signature(func), program.pool());
    let kind = match signature.kind {
        FunctionKind::Plain | FunctionKind::TopLevel => "fn",
        FunctionKind::Export => "export fn",
        FunctionKind::Extern => "extern fn",
        FunctionKind::Default => "default",
        FunctionKind::Constant => "const",
        FunctionKind::Test => "test",
        FunctionKind::Closure | FunctionKind::Invoke => "closure",
    };
    let params = signature.params.iter().enumerate().map(|(number, param)| {
        format!("{}%{}@{number}: {}", if param.is_inout { "inout " } else { "" }, param.name, pool.type_name(param.ty))
    });
    let mut params: Vec<_> = params.collect();
    if let Some(fixed) = signature.fixed_params {
        params.insert(fixed as usize, "...".into());
    }
    let (name, params) = (program.function_name(func), params.join(", "));
    let head = format!("{kind} {}({params}) -> {}", name.escape_debug(), pool.type_name(signature.result));
    if signature.kind == FunctionKind::Extern {
        return head + "\n";
    }
    let printer = Printer { program, pool, body: program.body(func), first_node: numbering.first_node(func), depth: 0 };
    format!("{head} {}\n", printer.node(printer.body.root))
}

/// A literal with its suffix.
pub fn scalar(ty: TypeId, bits: Bits) -> impl Display {
    let (bits, suffix) = (bits.get(), TypeId::BUILT_IN_NAMES[ty.index()]);
    from_fn(move |f| match ty {
        TypeId::BOOL => write!(f, "{}", bits != 0),
        TypeId::F32 => write!(f, "{:?}{suffix}", f32::from_bits(bits as u32)),
        TypeId::F64 => write!(f, "{:?}{suffix}", f64::from_bits(bits)),
        _ if ty.is_signed() => write!(f, "{}{suffix}", bits as i64),
        _ => write!(f, "{bits}{suffix}"),
    })
}

/// A constant, cut short if it is long.
pub fn pooled(pool: &InternPool, value: ValueId) -> impl Display {
    from_fn(move |f| write_value(pool, value, &mut { CONSTANT_PARTS }, f))
}

fn write_value(pool: &InternPool, value: ValueId, budget: &mut usize, f: &mut Formatter) -> Result {
    let value = pool.value(value);
    if let Value::String(text) = value {
        return write!(f, "{text:?}");
    }
    if let Value::Function { ty, .. } = *value {
        return write!(f, "({})", pool.type_name(ty));
    }
    let (ty, number) = (value.ty(), value.variant());
    let fields = pool.definition(ty).map(|definition| &definition.variants[number as usize].fields);
    if fields.is_some() { write!(f, "{} {{", variant(pool, ty, number)) } else { f.write_str("[") }?;
    for (position, part) in value.parts().enumerate() {
        f.write_str(if position == 0 { "" } else { ", " })?;
        if *budget == 0 {
            f.write_str("...")?;
            break;
        }
        *budget -= 1;
        let field = fields.map(|fields| fields[position]);
        field.map_or(Ok(()), |field| write!(f, "{}: ", field.name))?;
        match part {
            Constant::Scalar(bits) => {
                let ty = field.map(|field| field.ty).or(pool.element(ty)).expect("an aggregate has parts");
                write!(f, "{}", scalar(ty, bits))?;
            }
            Constant::Pooled(inner) => write_value(pool, inner, budget, f)?,
        }
    }
    f.write_str(if fields.is_some() { "}" } else { "]" })
}

/// `Point` for a struct, and `Shape::Circle` for a variant.
pub fn variant(pool: &InternPool, ty: TypeId, number: u32) -> impl Display {
    from_fn(move |f| match pool.definition(ty).filter(|definition| definition.is_enum) {
        Some(definition) => write!(f, "{}::{}", pool.type_name(ty), definition.variants[number as usize].name),
        None => f.write_str(&pool.type_name(ty)),
    })
}

pub fn conversion(how: Conversion) -> impl Display {
    from_fn(move |f| match how {
        Conversion::Exact => f.write_str("convert"),
        Conversion::Rounded(rounding) => write!(f, "{rounding}"),
        Conversion::Saturating(rounding) => write!(f, "saturating_{rounding}"),
        Conversion::Wrap => f.write_str("wrap"),
        Conversion::Nearest => f.write_str("nearest"),
    })
}

fn separated<T: Display>(items: impl Iterator<Item = T> + Clone, separator: &str) -> impl Display {
    from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { "" } else { separator }))
    })
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    program: &'a dyn Program,
    pool: &'a InternPool,
    body: &'a Body,
    first_node: u32,
    depth: usize,
}

impl Printer<'_> {
    fn node(self, node: NodeId) -> impl Display {
        from_fn(move |f| {
            write!(f, "#{} ", self.first_node + node.0)?;
            self.write_node(node, f)
        })
    }

    /// `node` after `prefix`, or nothing for `NONE`.
    fn optional(self, prefix: &str, node: NodeId) -> impl Display {
        from_fn(move |f| node.get().map_or(Ok(()), |node| write!(f, "{prefix}{}", self.node(node))))
    }

    fn list(self, list: List) -> impl Display {
        separated(self.body.lists[list].iter().map(move |&node| self.node(node)), ", ")
    }

    fn type_of(self, node: NodeId) -> String {
        self.pool.type_name(self.body.types[node])
    }

    fn local(self, local: LocalId) -> impl Display {
        from_fn(move |f| match self.body.locals[local].name {
            Some(name) => write!(f, "%{name}@{}", local.0),
            None => write!(f, "%{}", local.0),
        })
    }

    fn declaration(self, local: LocalId) -> impl Display {
        let declared = self.body.locals[local];
        let prefix = if declared.is_writable { "mut " } else { "" };
        from_fn(move |f| write!(f, "{prefix}{}: {}", self.local(local), self.pool.type_name(declared.ty)))
    }

    fn field(self, ty: TypeId, variant: u32, field: u32) -> impl Display {
        self.pool.definition(ty).expect("it has fields").variants[variant as usize].fields[field as usize].name
    }

    /// Braces around a line for each item.
    fn lines<T: Copy>(
        self,
        items: &[T],
        f: &mut Formatter,
        line: impl Fn(Self, T, &mut Formatter) -> Result,
    ) -> Result {
        f.write_str("{\n")?;
        for &item in items {
            (0..=self.depth).try_for_each(|_| f.write_str("    "))?;
            line(Self { depth: self.depth + 1, ..self }, item, f)?;
            f.write_str("\n")?;
        }
        (0..self.depth).try_for_each(|_| f.write_str("    "))?;
        f.write_str("}")
    }

    fn write_node(self, node: NodeId, f: &mut Formatter) -> Result {
        let (body, show, ty) = (self.body, |child| self.node(child), |of| self.type_of(of));
        match body.nodes[node] {
            Node::Scalar(bits) => write!(f, "{}", scalar(body.types[node], bits)),
            Node::Const(value) => write!(f, "{}", pooled(self.pool, value)),
            Node::Local(local) => write!(f, "{}", self.local(local)),
            Node::Field { base, field } => {
                let (variant, field) = self.pool.field_at(body.types[base], field);
                write!(f, "field({}, {})", show(base), self.field(body.types[base], variant, field))
            }
            Node::Index { base, index } => write!(f, "index({}, {})", show(base), show(index)),
            Node::Unary { op, operand } => write!(f, "{op}.{}({})", ty(node), show(operand)),
            Node::Binary { op, lhs, rhs } => write!(f, "{op}.{}({}, {})", ty(node), show(lhs), show(rhs)),
            Node::Compare { op, lhs, rhs } => write!(f, "{op}.{}({}, {})", ty(lhs), show(lhs), show(rhs)),
            Node::And { lhs, rhs } => write!(f, "and_then({}, {})", show(lhs), show(rhs)),
            Node::Or { lhs, rhs } => write!(f, "or_else({}, {})", show(lhs), show(rhs)),
            Node::Convert { how, operand } => {
                write!(f, "{}.{}.{}({})", conversion(how), ty(operand), ty(node), show(operand))
            }
            Node::Concat { parts } => write!(f, "concat({})", self.list(parts)),
            Node::Array { elements } => write!(f, "array.{}({})", ty(node), self.list(elements)),
            Node::Repeat { value } => write!(f, "repeat.{}({})", ty(node), show(value)),
            Node::Build(build) => self.build(body.types[node], &body.builds[build], f),
            Node::Call { func, args } => write!(f, "call {}({})", self.program.function_name(func), self.list(args)),
            Node::Inout { place } => write!(f, "inout({})", show(place)),
            Node::Builtin { op, args } => write!(f, "{op}({})", self.list(args)),
            Node::Raw { op, args } => write!(f, "raw::{op}({})", self.list(args)),
            Node::SizeOf(of) => write!(f, "size_of({})", self.pool.type_name(of)),
            Node::Try { operand } => write!(f, "try({})", show(operand)),
            Node::Block { statements, value } => {
                let items: Vec<_> = body.lists[statements].iter().copied().chain(value.get()).collect();
                self.lines(&items, f, |inner, item, f| write!(f, "{}", inner.node(item)))
            }
            Node::If { branches, otherwise } => {
                let branch =
                    |&[test, then]: &[NodeId; 2]| from_fn(move |f| write!(f, "if {} then {}", show(test), show(then)));
                let branches = separated(body.lists[branches].as_chunks().0.iter().map(branch), " else ");
                write!(f, "{branches}{}", self.optional(" else ", otherwise))
            }
            Node::Match { subject, arms } => {
                write!(f, "match {} ", show(subject))?;
                let arms: Vec<_> = body.matches[arms].iter().collect();
                self.lines(&arms, f, |inner, arm, f| inner.arm(body.types[subject], arm, f))
            }
            Node::Panic { message } => write!(f, "panic({})", show(message)),
            Node::Let { local, value } => write!(f, "{} = {}", self.declaration(local), show(value)),
            Node::Assign { place, value } => write!(f, "set {} = {}", show(place), show(value)),
            Node::Update { op, place, value } => write!(f, "set {} {op}.{}= {}", show(place), ty(place), show(value)),
            Node::Discard { value } => write!(f, "discard {}", show(value)),
            Node::Print { value } => write!(f, "print.{}({})", ty(value), show(value)),
            Node::Flush => f.write_str("flush"),
            Node::Assert { condition, message } => {
                write!(f, "assert({}{})", show(condition), self.optional(", ", message))
            }
            Node::Return { value } => write!(f, "return{}", self.optional(" ", value)),
            Node::Loop { head, body: inside } => {
                self.head(body.loops[head], f).and_then(|()| write!(f, " do {}", show(inside)))
            }
            Node::Break { outward: 0 } => f.write_str("break"),
            Node::Continue { outward: 0 } => f.write_str("continue"),
            Node::Break { outward } => write!(f, "break.outward({outward})"),
            Node::Continue { outward } => write!(f, "continue.outward({outward})"),
            Node::Fail => f.write_str("fail"),
            Node::First { alternatives } => {
                f.write_str("first")?;
                let mut separators = std::iter::once(" ").chain(std::iter::repeat(" or "));
                body.lists[alternatives]
                    .iter()
                    .zip(&mut separators)
                    .try_for_each(|(&node, before)| write!(f, "{before}{}", show(node)))
            }
        }
    }

    fn build(self, ty: TypeId, build: &crate::Build, f: &mut Formatter) -> Result {
        let fields = build.fields.iter().map(|&(field, value)| {
            from_fn(move |f| write!(f, "{}: {}", self.field(ty, build.variant, field), self.node(value)))
        });
        let (name, base) = (variant(self.pool, ty, build.variant), self.optional("..", build.base));
        let separator = if build.base == NodeId::NONE || build.fields.is_empty() { "" } else { ", " };
        write!(f, "{name} {{{base}{separator}{}}}", separated(fields, ", "))
    }

    fn head(self, head: Loop, f: &mut Formatter) -> Result {
        match head {
            Loop::While { condition, update } => {
                write!(f, "while {}{}", self.node(condition), self.optional(" next ", update))
            }
            Loop::Range { local, low, high, is_inclusive } => {
                let dots = if is_inclusive { "..=" } else { ".." };
                write!(f, "for {} in {} {dots} {}", self.declaration(local), self.node(low), self.node(high))
            }
            Loop::Each { index, element, subject } => {
                let bindings = index.get().into_iter().chain([element]).map(|local| self.declaration(local));
                write!(f, "for {} in {}", separated(bindings, ", "), self.node(subject))
            }
        }
    }

    fn arm(self, subject: TypeId, arm: &Arm, f: &mut Formatter) -> Result {
        let pattern = |&pattern: &Pattern| {
            from_fn(move |f| match pattern {
                Pattern::Variant(number) => {
                    let bindings = arm.bindings.iter().map(|&(field, local)| {
                        from_fn(move |f| write!(f, "{}: {}", self.field(subject, number, field), self.local(local)))
                    });
                    write!(f, "{} {{{}}}", variant(self.pool, subject, number), separated(bindings, ", "))
                }
                Pattern::Range { low, high } if low == high => write!(f, "{}", scalar(subject, low)),
                Pattern::Range { low, high } => write!(f, "{}..={}", scalar(subject, low), scalar(subject, high)),
                Pattern::String(text) => write!(f, "{}", pooled(self.pool, text)),
            })
        };
        let (patterns, wildcard) =
            (separated(arm.patterns.iter().map(pattern), " | "), if arm.patterns.is_empty() { "_" } else { "" });
        write!(f, "{patterns}{wildcard}{} => {}", self.optional(" if ", arm.guard), self.node(arm.body))
    }
}
