//! Prints the portable IR. Functions and data are named by their place in the image, never by their ids.

use std::fmt::{self, Display, Formatter, from_fn};

use cerune_base::{FuncId, Map, Symbol};

use crate::{
    ARRAY_HOLDER, Address, Data, DataId, Function, Guard, Image, Inst, Operand, OperandKind, Origin, ParamKind,
    Program, Region, TAG_HOLDER, Test, Ty, Var,
};

/// The first line of a printed program.
pub const HEADING: &str = "; Cerune PIR v1";
/// The column at which origins start.
const ORIGIN_COLUMN: usize = 62;

pub struct Printer<'a> {
    image: Option<&'a Image>,
    names: Map<FuncId, String>,
    shows_origins: bool,
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(Some(&self.image)).program(&self.functions).fmt(f)
    }
}

/// For debugging: with no image, callees and data show their ids and nodes count from the function's first.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(None).function(self).fmt(f)
    }
}

fn word(text: &str) -> impl Display {
    from_fn(move |f| {
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte)) {
            f.write_str(text)
        } else {
            write!(f, "\"{}\"", text.as_bytes().escape_ascii())
        }
    })
}

fn list<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", if index > 0 { ", " } else { "" }))
    })
}

fn numbered(sigil: char, name: Option<Symbol>, number: u32) -> impl Display {
    from_fn(move |f| match name {
        Some(name) => write!(f, "{sigil}{}", word(&format!("{name}.{number}"))),
        None => write!(f, "{sigil}{number}"),
    })
}

fn result(ty: Option<Ty>) -> impl Display {
    from_fn(move |f| ty.map_or(Ok(()), |ty| write!(f, " -> {ty}")))
}

impl Display for Region {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("raw"),
            Self::Bytes => f.write_str("bytes"),
            Self::Length => f.write_str("length"),
            Self::Value { field: 0 } => f.write_str("value"),
            Self::Value { field: ARRAY_HOLDER } => f.write_str("element"),
            Self::Value { field: TAG_HOLDER } => f.write_str("tag"),
            Self::Value { field } => write!(f, "field {}", field - 1),
        }
    }
}

impl<'a> Printer<'a> {
    pub fn new(image: Option<&'a Image>) -> Self {
        let mut namesakes = Map::<&str, u32>::default();
        let functions = image.iter().flat_map(|image| &image.functions);
        let names = functions.map(|info| {
            let count = namesakes.entry(&info.name).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { info.name.clone() } else { format!("{}.{count}", info.name) };
            (info.id, format!("@{}", word(&name)))
        });
        Self { image, names: names.collect(), shows_origins: true }
    }

    pub fn without_origins(self) -> Self {
        Self { shows_origins: false, ..self }
    }

    /// The image's own lines, then `functions`.
    pub fn program(&self, functions: &[Function]) -> impl Display {
        from_fn(move |f| {
            write!(f, "{}", self.image())?;
            functions.iter().try_for_each(|function| write!(f, "\n{}", self.function(function)))
        })
    }

    /// What comes before the functions: the heading, the entry points and the data.
    pub fn image(&self) -> impl Display {
        from_fn(move |f| {
            writeln!(f, "{HEADING}")?;
            let Some(image) = self.image else { return Ok(()) };
            writeln!(f, "platform {}", image.platform)?;
            if let Some(entry) = image.entry {
                writeln!(f, "entry {}", self.function_name(entry))?;
            }
            writeln!(f, "stop {}", self.function_name(image.stop))?;
            if let Some(send_early) = image.send_early {
                writeln!(f, "send_early {}", self.function_name(send_early))?;
            }
            image.data.iter().try_for_each(|data| self.write_data(f, data))
        })
    }

    pub fn function_name(&self, func: FuncId) -> impl Display {
        from_fn(move |f| match self.names.get(&func) {
            Some(name) => f.write_str(name),
            None => write!(f, "@function{}", func.0),
        })
    }

    pub fn function(&self, function: &Function) -> impl Display {
        from_fn(move |f| {
            self.write_head(f, function)?;
            for (index, inst) in function.insts.iter().enumerate() {
                let indent = if matches!(inst, Inst::Label(_)) { "" } else { "  " };
                let line = format!("{indent}{}", self.inst(function, index));
                if self.shows_origins {
                    writeln!(f, "{line:ORIGIN_COLUMN$} ; {}", self.origin(function, function.origins[index]))?;
                } else {
                    writeln!(f, "{line}")?;
                }
            }
            writeln!(f, "}}")
        })
    }

    /// Instruction number `index` of `function`, without its origin.
    pub fn inst(&self, function: &Function, index: usize) -> impl Display {
        from_fn(move |f| Line { printer: self, function }.write(f, function.insts[index]))
    }

    /// `hir=#N` or `synthetic=WHY`. A node of an inlined body also names the body, as in `hir=#N in=0`.
    pub fn origin(&self, function: &Function, origin: Origin) -> impl Display {
        from_fn(move |f| match function.node(origin) {
            Err(why) => write!(f, "synthetic={why}"),
            Ok(at) => {
                write!(f, "hir=#{}", self.first_node(at.func) + at.node.0)?;
                match function.inlined.partition_point(|inlined| inlined.first <= origin) {
                    0 => Ok(()),
                    after => write!(f, " in={}", after - 1),
                }
            }
        })
    }

    fn first_node(&self, func: FuncId) -> u32 {
        let numbering = self.image.map(|image| &image.numbering).filter(|numbering| numbering.contains(func));
        numbering.map_or(0, |numbering| numbering.first_node(func))
    }

    fn data_name(&self, data: DataId) -> impl Display {
        from_fn(move |f| match (data, self.image) {
            (DataId::STATE, _) => f.write_str("&state"),
            (DataId::SITE_TABLE, _) => f.write_str("&sites"),
            (_, Some(image)) if image.has_data(data) => write!(f, "&data{}", image.data_position(data)),
            _ => write!(f, "&constant{}", data.0),
        })
    }

    fn write_data(&self, f: &mut Formatter<'_>, data: &Data) -> fmt::Result {
        write!(f, "data {} {} \"{}\"", self.data_name(data.id), data.size, data.bytes.escape_ascii())?;
        data.pointers.iter().try_for_each(|&(offset, target)| write!(f, ", {offset}: {}", self.data_name(target)))?;
        writeln!(f)
    }

    fn write_head(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        let line = &Line { printer: self, function };
        let params = function.params.iter().zip(0..).map(|(kind, index)| {
            from_fn(move |f| {
                write!(f, "{}", line.declared(Var(index)))?;
                match kind {
                    ParamKind::Plain => Ok(()),
                    ParamKind::Borrowed => f.write_str(" borrowed"),
                    ParamKind::ReadOnly { size } => write!(f, " readonly {size}"),
                    ParamKind::Exclusive { size } => write!(f, " exclusive {size}"),
                }
            })
        });
        write!(f, "fn {}({}){}", self.function_name(function.id), list(params), result(function.result))?;
        for (is_set, flag) in [
            (function.is_bundled, " bundled"),
            (function.is_ssa, " ssa"),
            (function.is_allocator, " allocator"),
            (function.fills_room, " fills_room"),
        ] {
            f.write_str(if is_set { flag } else { "" })?;
        }
        let image = self.image.filter(|image| image.has_function(function.id));
        if let Some(export) = image.and_then(|image| image.functions[image.function_position(function.id)].export) {
            write!(f, " export {}", word(export.as_str()))?;
        }
        writeln!(f, " {{")?;
        if self.shows_origins {
            self.write_bodies(f, function)?;
        }
        match function.stack_check {
            Some(origin) if self.shows_origins => writeln!(f, "  stack_check ; {}", self.origin(function, origin))?,
            Some(_) => writeln!(f, "  stack_check")?,
            None => {}
        }
        for (id, slot) in function.slots.iter() {
            writeln!(f, "  slot {} {}", numbered('$', slot.name, id.0), slot.size)?;
        }
        function.externs.iter().try_for_each(|callee| {
            let name = word(callee.name.as_str());
            let mut params: Vec<_> = callee.params.iter().map(|ty| ty.name()).collect();
            if let Some(fixed) = callee.fixed {
                params.insert(params.len().min(fixed as usize), "...");
            }
            writeln!(f, "  extern {name}({}){}", params.join(", "), result(callee.result))?;
            callee.kernel.iter().try_for_each(|kernel| kernel.fmt(f))
        })
    }

    /// The first node and the number of nodes, of the function's own body and of each one inlined.
    fn write_bodies(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        let end = |index: usize| function.inlined.get(index).map_or(function.origin_count, |next| next.first.0);
        writeln!(f, "  nodes #{} {}", self.first_node(function.id), end(0))?;
        function.inlined.iter().enumerate().try_for_each(|(index, inlined)| {
            let (first, count) = (self.first_node(inlined.func), end(index + 1) - inlined.first.0);
            let bundled = if inlined.is_bundled { " bundled" } else { "" };
            writeln!(f, "  inlined {index} #{first} {count}{bundled} ; {}", self.origin(function, inlined.call))
        })
    }
}

struct Line<'a> {
    printer: &'a Printer<'a>,
    function: &'a Function,
}

impl Line<'_> {
    fn type_of(&self, var: Var) -> Option<Ty> {
        self.function.vars.get(var).map(|var| var.ty)
    }

    fn declared(&self, var: Var) -> impl Display {
        from_fn(move |f| {
            write!(f, "{}: {}", self.operand(var.into(), Ty::I64), self.type_of(var).map_or("?", Ty::name))
        })
    }

    fn operand(&self, operand: Operand, ty: Ty) -> impl Display {
        let function = self.function;
        from_fn(move |f| {
            let bits = match operand.kind() {
                OperandKind::Var(var) => {
                    return numbered('%', function.vars.get(var).and_then(|var| var.name), var.0).fmt(f);
                }
                OperandKind::Slot(slot) => {
                    return numbered('$', function.slots.get(slot).and_then(|slot| slot.name), slot.0).fmt(f);
                }
                OperandKind::Data(data) => return self.printer.data_name(data).fmt(f),
                OperandKind::Small(bits) => bits.into(),
                OperandKind::Large(id) if function.constants.get(id).is_some() => function.constants[id],
                OperandKind::Large(_) | OperandKind::None => return f.write_str("none"),
            };
            let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
            match ty {
                Ty::F32 if !single.is_nan() => write!(f, "{single:?}f32"),
                Ty::F64 if !double.is_nan() => write!(f, "{double:?}f64"),
                Ty::U64 => write!(f, "{}", bits as u64),
                _ => write!(f, "{bits}"),
            }
        })
    }

    fn test(&self, Test { cond, ty, lhs, rhs }: Test) -> impl Display {
        from_fn(move |f| write!(f, "{cond} {ty} {}, {}", self.operand(lhs, ty), self.operand(rhs, ty)))
    }

    fn address(&self, Address { base, index, scale, offset, guard }: Address) -> impl Display {
        from_fn(move |f| {
            write!(f, "[{}", self.operand(base, Ty::Ptr))?;
            if index != Operand::NONE {
                write!(f, " + {} * {scale}", self.operand(index, Ty::I64))?;
            }
            if offset != 0 {
                write!(f, " + {offset}")?;
            }
            if guard != Guard::None {
                write!(f, " {guard}")?;
            }
            f.write_str("]")
        })
    }

    fn write(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let function = self.function;
        if let Some(dst) = inst.dst() {
            write!(f, "{} = ", self.declared(dst))?;
        }
        let ty = inst.dst().and_then(|dst| self.type_of(dst)).unwrap_or(Ty::I64);
        let value = |operand| self.operand(operand, ty);
        let args = |args| list(function.operands[args].iter().map(|&arg| self.operand(arg, Ty::I64)));
        let name = |func| self.printer.function_name(func);
        match inst {
            Inst::Label(block) if function.cold.binary_search(&block).is_ok() => write!(f, "b{}: cold", block.0),
            Inst::Label(block) => write!(f, "b{}:", block.0),
            Inst::Phi { incoming, .. } => {
                let inputs =
                    function.phi_inputs(incoming).map(|(from, input)| format!("b{}: {}", from.0, value(input)));
                write!(f, "phi {}", list(inputs))
            }
            Inst::Copy { src, .. } => write!(f, "copy {}", value(src)),
            Inst::Guard { src, .. } => write!(f, "guard {}", value(src)),
            Inst::Unary { op, src, .. } => write!(f, "{op} {}", value(src)),
            Inst::Binary { op, lhs, rhs, .. } => write!(f, "{op} {}, {}", value(lhs), value(rhs)),
            Inst::Checked { op, lhs, rhs, .. } => write!(f, "checked {op} {}, {}", value(lhs), value(rhs)),
            Inst::Compare { test, .. } => write!(f, "compare {}", self.test(test)),
            Inst::Select { test, then, otherwise, .. } => {
                write!(f, "select {} then {} else {}", self.test(test), value(then), value(otherwise))
            }
            Inst::Convert { from, src, .. } => write!(f, "convert {from} {}", self.operand(src, from)),
            Inst::Bitcast { from, src, .. } => write!(f, "bitcast {from} {}", self.operand(src, from)),
            Inst::Check { code, test } => write!(f, "check {} else {code}", self.test(test)),
            Inst::AddressOf { address, .. } => write!(f, "address {}", self.address(address)),
            Inst::Load { region, address, .. } => write!(f, "load {region} {}", self.address(address)),
            Inst::Store { ty, region, address, value } => {
                write!(f, "store {ty} {region} {}, {}", self.address(address), self.operand(value, ty))
            }
            Inst::MoveBytes { to, from, size, may_overlap } => {
                let overlap = if may_overlap { " may_overlap" } else { "" };
                write!(f, "move_bytes {}, {}, {}{overlap}", value(to), value(from), value(size))
            }
            Inst::FillBytes { to, byte, size } => {
                write!(f, "fill_bytes {}, {}, {}", value(to), value(byte), value(size))
            }
            Inst::Retain { buffer } => write!(f, "retain {}", value(buffer)),
            Inst::Release { buffer, free } => write!(f, "release {}, {}", value(buffer), name(free)),
            Inst::Unshare { buffer, duplicate, .. } => write!(f, "unshare {}, {}", value(buffer), name(duplicate)),
            Inst::Call { func, args: list, blames, .. } => {
                write!(f, "call {}({}){}", name(func), args(list), if blames { " blames" } else { "" })
            }
            Inst::CallExtern { callee, args: list, .. } => {
                let name = function.externs.get(callee as usize).map_or("?", |callee| callee.name.as_str());
                write!(f, "call_extern {}({})", word(name), args(list))?;
                // One name may be declared in several forms, as a variadic function often is.
                let earlier = function.externs.iter().take(callee as usize);
                match earlier.filter(|other| other.name.as_str() == name).count() {
                    0 => Ok(()),
                    form => write!(f, " form {form}"),
                }
            }
            Inst::Jump(target) => write!(f, "jump b{}", target.0),
            Inst::Branch { test, then, otherwise } => {
                write!(f, "branch {} then b{} else b{}", self.test(test), then.0, otherwise.0)
            }
            Inst::Switch { ty, value, targets, otherwise } => {
                let targets = list(function.tables[targets].iter().map(|target| format!("b{}", target.0)));
                write!(f, "switch {ty} {} [{targets}] else b{}", self.operand(value, ty), otherwise.0)
            }
            Inst::Return(Operand::NONE) => f.write_str("return"),
            Inst::Return(result) => write!(f, "return {}", self.operand(result, function.result.unwrap_or(ty))),
            Inst::Stop(code) => write!(f, "stop {code}"),
            Inst::Unreachable => f.write_str("unreachable"),
        }
    }
}
