//! MIR as text. Each instruction takes one line, which ends with `; hir=#N` or `; synthetic=WHY`.

use std::fmt::{Display, Formatter, Result, Write, from_fn};

use cerune_base::{List, Numbering};
use cerune_hir::print::{conversion, pooled, scalar};
use cerune_hir::{Bits, InternPool, Program, TypeId};

use crate::build::fields_of;
use crate::{BlockId, Function, Inst, Local, LocalKind, Operand, OperandKind, Step};

pub const HEADER: &str = "; Cerune MIR v0.1";

/// Where origins start, unless the instruction is longer.
const ORIGIN_COLUMN: usize = 64;

pub fn print_function(program: &dyn Program, numbering: &Numbering, function: &Function) -> String {
    let mut text = String::new();
    Printer { program, pool: program.pool(), function }
        .function(numbering, &mut text)
        .expect("a string takes any text");
    text
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    program: &'a dyn Program,
    pool: &'a InternPool,
    function: &'a Function,
}

impl Printer<'_> {
    fn function(self, numbering: &Numbering, out: &mut String) -> Result {
        let Self { program, pool, function } = self;
        let (params, others) = (0..function.param_count, function.param_count..function.locals.len() as u32);
        let params: Vec<_> = params.map(|param| self.declaration(Local(param)).to_string()).collect();
        let result = pool.type_name(program.signature(function.id).result);
        writeln!(
            out,
            "fn {}({}) -> {result} {{",
            program.function_name(function.id).escape_debug(),
            params.join(", ")
        )?;
        let mut is_assigned = vec![false; function.locals.len()];
        function.insts.iter().filter_map(|inst| inst.dst()?.local()).for_each(|dst| is_assigned[dst.0 as usize] = true);
        for local in others.filter(|&local| is_assigned[local as usize]) {
            writeln!(out, "    {}", self.declaration(Local(local)))?;
        }
        let first_node = numbering.first_node(function.id);
        for (at, (&inst, origin)) in function.insts.iter().zip(&function.origins).enumerate() {
            if let Inst::Label(block) = inst {
                writeln!(out, "{block}:")?;
                continue;
            }
            let start = out.len();
            write!(out, "    i{at:<3} {}", from_fn(|f| self.inst(inst, f)))?;
            let padding = ORIGIN_COLUMN.saturating_sub(out.len() - start);
            out.extend(std::iter::repeat_n(' ', padding));
            match origin.node() {
                Ok(node) => writeln!(out, " ; hir=#{}", first_node + node.0)?,
                Err(why) => writeln!(out, " ; synthetic={why}")?,
            }
        }
        writeln!(out, "}}")
    }

    fn declaration(self, local: Local) -> impl Display {
        let declared = self.function.locals[local];
        from_fn(move |f| {
            if declared.kind != LocalKind::Value {
                write!(f, "{} ", declared.kind)?;
            }
            write!(f, "{}: {}", self.operand(local), self.pool.type_name(declared.ty))
        })
    }

    fn inst(self, inst: Inst, f: &mut Formatter) -> Result {
        if let Some(dst) = inst.dst() {
            write!(f, "{} = ", self.operand(dst))?;
        }
        let name = |ty: TypeId| self.pool.type_name(ty);
        let made = || self.function.type_of(self.pool, inst.dst().unwrap_or(Operand::NONE));
        match inst {
            Inst::Label(block) => return write!(f, "{block}:"),
            Inst::Jump(block) => return write!(f, "jump {block}"),
            Inst::Call { func, args, .. } => return self.call(func, args, f),
            Inst::Copy { .. } => f.write_str("copy"),
            Inst::Move { .. } => f.write_str("move"),
            Inst::Drop { .. } => f.write_str("drop"),
            Inst::Borrow { .. } => f.write_str("borrow"),
            Inst::Unshare { .. } => f.write_str("unshare"),
            Inst::IsUnique { .. } => f.write_str("is_unique"),
            Inst::CheckIndex { .. } => f.write_str("check_index"),
            Inst::Unary { op, ty, .. } => write!(f, "{op}.{}", name(ty)),
            Inst::Binary { op, ty, .. } => write!(f, "{op}.{}", name(ty)),
            Inst::Compare { op, ty, .. } => write!(f, "{op}.{}", name(ty)),
            Inst::Convert { how, from, to, .. } => write!(f, "{}.{}.{}", conversion(how), name(from), name(to)),
            Inst::Length { .. } => f.write_str("length"),
            Inst::Variant { .. } => f.write_str("variant"),
            Inst::SizeOf { ty, .. } => write!(f, "size_of {}", name(ty)),
            Inst::Build { variant, .. } => {
                write!(f, "build {}", cerune_hir::print::variant(self.pool, made(), variant))
            }
            Inst::Array { .. } => f.write_str("array"),
            Inst::Repeat { .. } => f.write_str("repeat"),
            Inst::Concat { .. } => f.write_str("concat"),
            Inst::Builtin { op, .. } => write!(f, "{op}"),
            Inst::Raw { op, .. } => write!(f, "raw::{op}"),
            Inst::Print { .. } => f.write_str("print"),
            Inst::Flush => f.write_str("flush"),
            Inst::Branch { op, ty, .. } => write!(f, "branch {op}.{}", name(ty)),
            Inst::Switch { .. } => f.write_str("switch"),
            Inst::Return(_) => f.write_str("return"),
            Inst::Panic { .. } => f.write_str("panic"),
            Inst::AssertFailed { .. } => f.write_str("assert_failed"),
            Inst::Stop(code) => write!(f, "stop {code}"),
            Inst::Unreachable => f.write_str("unreachable"),
        }?;
        let (mut result, mut separator) = (Ok(()), " ");
        self.function.each_operand(inst, |operand| {
            result =
                result.and_then(|()| write!(f, "{}{}", std::mem::replace(&mut separator, ", "), self.operand(operand)));
        });
        result.and_then(|()| self.targets(inst, f))
    }

    fn call(self, func: cerune_base::FuncId, args: List, f: &mut Formatter) -> Result {
        write!(f, "call {}(", self.program.function_name(func))?;
        let params = &self.program.signature(func).params;
        for (position, (param, &arg)) in params.iter().zip(&self.function.operands[args]).enumerate() {
            let (separator, mark) = (if position == 0 { "" } else { ", " }, if param.is_inout { "&" } else { "" });
            write!(f, "{separator}{mark}{}", self.operand(arg))?;
        }
        f.write_str(")")
    }

    fn targets(self, inst: Inst, f: &mut Formatter) -> Result {
        match inst {
            Inst::Branch { then, otherwise, .. } => write!(f, " then {then} else {otherwise}"),
            Inst::Switch { value, cases, otherwise } => {
                let number = |bits| scalar(self.function.type_of(self.pool, value), Bits::new(bits));
                f.write_str(" [")?;
                for case in &self.function.switches[cases] {
                    write!(f, "{}", number(case.low))?;
                    if case.high != case.low {
                        write!(f, "..={}", number(case.high))?;
                    }
                    write!(f, " => {}, ", case.target)?;
                }
                write!(f, "_ => {otherwise}]")
            }
            _ => Ok(()),
        }
    }

    fn operand(self, operand: impl Into<Operand>) -> impl Display {
        let operand = operand.into();
        from_fn(move |f| self.write_operand(operand, f))
    }

    fn write_operand(self, operand: Operand, f: &mut Formatter) -> Result {
        let Self { pool, function, .. } = self;
        match operand.kind() {
            OperandKind::Local(local) if local == function.result => f.write_str("%result"),
            OperandKind::Local(local) => match function.locals[local].name {
                Some(name) => write!(f, "%{name}@{}", local.0),
                None => write!(f, "%{}", local.0),
            },
            OperandKind::Moved(local) => f.write_str("move ").and_then(|()| self.write_operand(local.into(), f)),
            OperandKind::Part(part) => {
                let part = function.parts[part];
                let outer = function.type_of(pool, part.base);
                self.write_operand(part.base, f)?;
                match part.step {
                    Step::Field(field) => write!(f, ".{}", fields_of(pool, outer, 0)[field as usize].name),
                    Step::Payload { variant, field } => {
                        let variant = &pool.definition(outer).expect("it is an enum").variants[variant as usize];
                        write!(f, ".{}.{}", variant.name, variant.fields[field as usize].name)
                    }
                    Step::Index(index) => write!(f, "[{}]", self.operand(index)),
                }
            }
            OperandKind::Small(value) => write!(f, "{value}i64"),
            OperandKind::Scalar(id) => write!(f, "{}", scalar(function.scalars[id].0, function.scalars[id].1)),
            OperandKind::Const(value) => write!(f, "{}", pooled(pool, value)),
            OperandKind::None => f.write_str("none"),
        }
    }
}

impl Display for BlockId {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "bb{}", self.0)
    }
}
