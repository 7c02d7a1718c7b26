//! One function in LLVM IR.
//!
//! A variable that is assigned once is an LLVM value, since PIR assigns it on every path to its uses. Any other lives
//! in an `alloca`, which LLVM turns into phis.

use std::fmt::{self, Display};

use cerune_base::Platform;
use cerune_base::Table;
use cerune_pir::abi::buffer;
use cerune_pir::{
    Address, BinaryOp, Cond, DataId, Extern, Function, Inst, Operand, OperandKind, ParamKind, Region, SlotId, Test, Ty,
    UnaryOp, Var,
};

use super::{access, extension, is_called_as_variadic, parameter_types, result_name, type_name};
use crate::context::{Context, SYSCALL, SYSCALL_OPERANDS, by_kind, commas, parameters, stem};
use crate::fold::{Usage, usage};
use crate::stack::{Guard, slot_bytes};

/// With its spills, a frame with this much in slots may pass a page.
const PROBED_BYTES: u64 = 2048;

#[derive(Clone, Copy)]
enum Value<'a> {
    Variable(&'static str, Var),
    Temporary(u32),
    Constant(Ty, i64),
    Slot(&'static str, SlotId),
    Data(&'a Context<'a>, DataId),
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Variable(name, var) => write!(f, "%{name}.{}", var.0),
            Self::Temporary(number) => write!(f, "%t{number}"),
            Self::Constant(Ty::F32, bits) => write!(f, "0x{:016X}", widen(bits as u32)),
            Self::Constant(Ty::F64, bits) => write!(f, "0x{bits:016X}"),
            Self::Constant(Ty::Ptr, 0) => f.write_str("null"),
            Self::Constant(Ty::Ptr, bits) => write!(f, "inttoptr (i64 {bits} to ptr)"),
            Self::Constant(_, bits) => bits.fmt(f),
            Self::Slot(name, slot) => write!(f, "%{name}.s{}", slot.0),
            Self::Data(context, data) => write!(f, "@{}", context.data_symbol(data)),
        }
    }
}

/// LLVM spells a `float` as the `double` of the same value. A NaN keeps its very bits.
fn widen(bits: u32) -> u64 {
    let (float, bits) = (f32::from_bits(bits), u64::from(bits));
    if float.is_nan() { bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7F_FFFF) << 29 } else { f64::from(float).to_bits() }
}

struct Printer<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    usage: Table<Var, Usage>,
    text: &'a mut String,
    temporaries: u32,
}

/// Prints one instruction.
macro_rules! line {
    ($printer:expr, $($format:tt)*) => {
        put!(*$printer.text, "  {}\n", format_args!($($format)*))
    };
}

/// Prints an instruction whose result is a new temporary, and gives that.
macro_rules! compute {
    ($printer:expr, $($format:tt)*) => {{
        let result = $printer.temporary();
        put!(*$printer.text, "  {result} = {}\n", format_args!($($format)*));
        result
    }};
}

pub fn print(context: &Context, function: &Function, text: &mut String) {
    let mut printer = Printer { context, function, usage: usage(function), text, temporaries: 0 };
    printer.header();
    let mut last_origin = None;
    for index in 1..function.insts.len() {
        for comment in context.origin_comments(function, index, &mut last_origin) {
            line!(printer, "; {comment}");
        }
        printer.inst(index);
    }
    text.push_str("}\n");
}

impl<'a> Printer<'a> {
    fn variable(&self, var: Var) -> Value<'a> {
        Value::Variable(stem(self.function.vars[var].name, "v"), var)
    }

    fn is_in_memory(&self, var: Var) -> bool {
        self.usage[var].assignments > 1
    }

    fn temporary(&mut self) -> Value<'a> {
        self.temporaries += 1;
        Value::Temporary(self.temporaries)
    }

    fn header(&mut self) {
        let (function, guard) = (self.function, self.context.guard(self.function.id));
        let params = parameters(function).zip(&function.params).map(|((var, ty), kind)| {
            let attributes = match kind {
                ParamKind::Plain => String::new(),
                ParamKind::Borrowed => format!(" align 8 dereferenceable({})", buffer::ELEMENTS),
                ParamKind::ReadOnly { size } => format!(" noalias readonly dereferenceable({size})"),
                ParamKind::Exclusive { size } => format!(" noalias dereferenceable({size})"),
            };
            format!("{}{attributes} {}", type_name(ty), self.variable(var))
        });
        let params = commas(params).to_string();
        let (result, name) = (result_name(function.result), self.context.symbol(function.id));
        // Windows always probes. An export's caller may have only one guard page, which a large frame could step over.
        let probes = self.context.program.image.platform != Platform::Windows && slot_bytes(function) >= PROBED_BYTES;
        let probing = if probes { " \"probe-stack\"=\"inline-asm\"" } else { "" };
        let inlining = if matches!(guard, Guard::BeforeCall(_)) { " noinline" } else { "" };
        put!(
            *self.text,
            "\ndefine internal {result} @{name}({params}) {}{inlining}{probing} {{\nb{}:\n",
            super::function_attributes(self.context),
            function.entry().0
        );
        for (slot, row) in function.slots.iter() {
            line!(self, "{} = alloca [{} x i8], align 8", Value::Slot(stem(row.name, "v"), slot), row.size);
        }
        for (var, row) in function.vars.iter() {
            if self.is_in_memory(var) {
                let (name, ty) = (self.variable(var), type_name(row.ty));
                line!(self, "{name}.home = alloca {ty}");
                if (var.0 as usize) < function.params.len() {
                    line!(self, "store {ty} {name}, ptr {name}.home");
                }
            }
        }
        if guard == Guard::OnEntry {
            line!(self, "call void @cerune.check.stack(i64 0, i32 {})", self.context.stack_site(function.id));
        }
    }

    fn operand(&mut self, ty: Ty, operand: Operand) -> Value<'a> {
        match operand.kind() {
            OperandKind::Var(var) if self.is_in_memory(var) => {
                let name = self.variable(var);
                compute!(self, "load {}, ptr {name}.home", type_name(ty))
            }
            OperandKind::Var(var) => self.variable(var),
            OperandKind::Slot(slot) => Value::Slot(stem(self.function.slots[slot].name, "v"), slot),
            OperandKind::Data(data) => Value::Data(self.context, data),
            _ => Value::Constant(ty, self.function.constant_bits(operand).expect("any other operand is a number")),
        }
    }

    /// Prints `dst = expression`, or the bare expression if `dst` is `NONE`.
    fn assign(&mut self, dst: Var, expression: fmt::Arguments) {
        let Some(dst) = dst.get() else { return line!(self, "{expression}") };
        let name = self.variable(dst);
        if self.is_in_memory(dst) {
            let value = compute!(self, "{expression}");
            line!(self, "store {} {value}, ptr {name}.home", type_name(self.function.vars[dst].ty));
        } else {
            line!(self, "{name} = {expression}");
        }
    }

    fn copy(&mut self, dst: Var, value: Value) {
        let (name, ty) = (self.variable(dst), type_name(self.function.vars[dst].ty));
        if self.is_in_memory(dst) {
            line!(self, "store {ty} {value}, ptr {name}.home");
        } else {
            line!(self, "{name} = bitcast {ty} {value} to {ty}");
        }
    }

    fn test(&mut self, Test { cond, ty, lhs, rhs }: Test) -> Value<'a> {
        let [signed, unsigned, float] = match cond {
            Cond::Eq => ["icmp eq", "icmp eq", "fcmp oeq"],
            Cond::Ne => ["icmp ne", "icmp ne", "fcmp une"],
            Cond::Lt => ["icmp slt", "icmp ult", "fcmp olt"],
            Cond::Le => ["icmp sle", "icmp ule", "fcmp ole"],
            Cond::Gt => ["icmp sgt", "icmp ugt", "fcmp ogt"],
            Cond::Ge => ["icmp sge", "icmp uge", "fcmp oge"],
            Cond::Below => ["icmp ult"; 3],
            Cond::NotBelow => ["icmp uge"; 3],
        };
        let (lhs, rhs) = (self.operand(ty, lhs), self.operand(ty, rhs));
        compute!(self, "{} {} {lhs}, {rhs}", by_kind(ty, [signed, unsigned, float]), type_name(ty))
    }

    /// An address that is loaded from or stored to as part of a value lies within that value, step by step.
    fn address(&mut self, Address { base, index, scale, offset, .. }: Address, region: Region) -> Value<'a> {
        let step = if region != Region::Any && offset >= 0 { "getelementptr inbounds" } else { "getelementptr" };
        let mut pointer = self.operand(Ty::Ptr, base);
        if offset != 0 {
            pointer = compute!(self, "{step} i8, ptr {pointer}, i64 {offset}");
        }
        if index != Operand::NONE {
            let index = self.operand(Ty::I64, index);
            pointer = compute!(self, "{step} [{scale} x i8], ptr {pointer}, i64 {index}");
        }
        pointer
    }

    fn inst(&mut self, index: usize) {
        let (context, function) = (self.context, self.function);
        let inst = function.insts[index];
        let site = || context.site(function, function.origins[index]);
        let ty = inst.dst().map_or(Ty::Ptr, |dst| function.vars[dst].ty);
        let name = type_name(ty);
        match inst {
            Inst::Label(block) => put!(*self.text, "b{}:\n", block.0),
            Inst::Phi { .. } | Inst::Guard { .. } => unreachable!("an emitter's input has left SSA form"),
            Inst::Copy { dst, src } => {
                let value = self.operand(ty, src);
                self.copy(dst, value);
            }
            Inst::Unary { op, dst, src } => self.unary(op, ty, dst, src),
            Inst::Binary { op, dst, lhs, rhs } => self.binary(op, ty, dst, lhs, rhs),
            Inst::Checked { op, dst, lhs, rhs } => {
                let (lhs, rhs) = (self.operand(ty, lhs), self.operand(ty, rhs));
                self.assign(
                    dst,
                    format_args!("call {name} @cerune.{op}.{ty}({name} {lhs}, {name} {rhs}, i32 {})", site()),
                );
            }
            Inst::Compare { dst, test } => {
                let holds = self.test(test);
                self.assign(dst, format_args!("zext i1 {holds} to i8"));
            }
            Inst::Select { dst, test, then, otherwise } => {
                let (holds, then, otherwise) = (self.test(test), self.operand(ty, then), self.operand(ty, otherwise));
                self.assign(dst, format_args!("select i1 {holds}, {name} {then}, {name} {otherwise}"));
            }
            Inst::Convert { dst, from, src } | Inst::Bitcast { dst, from, src } => {
                let how = if matches!(inst, Inst::Convert { .. }) { conversion(from, ty) } else { "bitcast" };
                let src = self.operand(from, src);
                self.assign(dst, format_args!("{how} {} {src} to {name}", type_name(from)));
            }
            Inst::Check { code, test } => {
                let holds = self.test(test);
                line!(self, "call void @cerune.check(i1 {holds}, i8 {}, i32 {})", code as u8, site());
            }
            Inst::AddressOf { dst, address } => {
                let pointer = self.address(address, Region::Any);
                self.copy(dst, pointer);
            }
            Inst::Load { dst, region, address } => {
                let (pointer, range) =
                    (self.address(address, region), if region == Region::Length { ", !range !8" } else { "" });
                self.assign(dst, format_args!("load {name}, ptr {pointer}{}{range}", access(ty, region)));
            }
            Inst::Store { ty, region, address, value } => {
                let (pointer, value) = (self.address(address, region), self.operand(ty, value));
                line!(self, "store {} {value}, ptr {pointer}{}", type_name(ty), access(ty, region));
            }
            Inst::MoveBytes { to, from, size, may_overlap } => {
                let how = if may_overlap { "memmove" } else { "memcpy" };
                let (to, from, size) =
                    (self.operand(Ty::Ptr, to), self.operand(Ty::Ptr, from), self.operand(Ty::I64, size));
                line!(self, "call void @llvm.{how}.p0.p0.i64(ptr {to}, ptr {from}, i64 {size}, i1 false)");
            }
            Inst::FillBytes { to, byte, size } => {
                let (to, byte, size) =
                    (self.operand(Ty::Ptr, to), self.operand(Ty::U8, byte), self.operand(Ty::I64, size));
                line!(self, "call void @llvm.memset.p0.i64(ptr {to}, i8 {byte}, i64 {size}, i1 false)");
            }
            Inst::Retain { buffer } => {
                let buffer = self.operand(Ty::Ptr, buffer);
                line!(self, "call void @cerune.retain(ptr {buffer})");
            }
            Inst::Release { buffer, free } => {
                let buffer = self.operand(Ty::Ptr, buffer);
                line!(self, "call void @cerune.release(ptr {buffer}, ptr @{})", context.symbol(free));
            }
            Inst::Unshare { dst, buffer, duplicate } => {
                let (buffer, duplicate) = (self.operand(Ty::Ptr, buffer), context.symbol(duplicate));
                self.assign(
                    dst,
                    format_args!("call ptr @cerune.unshare(ptr {buffer}, ptr @{duplicate}, i32 {})", site()),
                );
            }
            Inst::Call { dst, func, args, .. } => {
                if let Some(site) = context.blame(function, index) {
                    line!(self, "call void @cerune.blame(i32 {site})");
                }
                let (callee, guard) = (context.program.function(func), context.guard(func));
                if let Guard::BeforeCall(frame) = guard {
                    line!(self, "call void @cerune.check.stack(i64 {frame}, i32 {})", context.stack_site(func));
                }
                let args = self.arguments(parameters(callee).map(|(_, ty)| ty), &function.operands[args], |_| "");
                // Endless recursion must run out of stack, and not become a loop.
                let call = if guard == Guard::None { "call" } else { "notail call" };
                self.assign(
                    dst,
                    format_args!("{call} {} @{}({args})", result_name(callee.result), context.symbol(func)),
                );
            }
            Inst::CallExtern { dst, callee, args } => {
                self.call_extern(dst, &function.externs[callee as usize], &function.operands[args]);
            }
            Inst::Jump(target) => line!(self, "br label %b{}", target.0),
            Inst::Branch { test, then, otherwise } => {
                let holds = self.test(test);
                line!(self, "br i1 {holds}, label %b{}, label %b{}", then.0, otherwise.0);
            }
            Inst::Switch { ty, value, targets, otherwise } => {
                let (value, name) = (self.operand(ty, value), type_name(ty));
                line!(self, "switch {name} {value}, label %b{} [", otherwise.0);
                for (target, entry) in function.tables[targets].iter().zip(0..=ty.bounds().1) {
                    if *target != otherwise {
                        line!(self, "  {name} {entry}, label %b{}", target.0);
                    }
                }
                line!(self, "]");
            }
            Inst::Return(value) => match function.result {
                Some(ty) => {
                    let value = self.operand(ty, value);
                    line!(self, "ret {} {value}", type_name(ty));
                }
                None => line!(self, "ret void"),
            },
            Inst::Stop(code) => line!(self, "call void @cerune.stop(i8 {}, i32 {})\n  unreachable", code as u8, site()),
            Inst::Unreachable => line!(self, "unreachable"),
        }
    }

    fn arguments(
        &mut self,
        types: impl Iterator<Item = Ty>,
        args: &[Operand],
        attribute: fn(Ty) -> &'static str,
    ) -> String {
        let values: Vec<_> = types.zip(args).map(|(ty, &arg)| (ty, self.operand(ty, arg))).collect();
        let typed = |&(ty, value)| fmt::from_fn(move |f| write!(f, "{}{} {value}", type_name(ty), attribute(ty)));
        commas(values.iter().map(typed)).to_string()
    }

    fn call_extern(&mut self, dst: Var, callee: &Extern, args: &[Operand]) {
        let mut arguments = self.arguments(callee.params.iter().copied(), args, extension);
        if callee.name.as_str() == SYSCALL {
            arguments += &", i64 0".repeat(SYSCALL_OPERANDS.saturating_sub(args.len()));
        }
        let result = result_name(callee.result);
        if is_called_as_variadic(callee) {
            self.assign(
                dst,
                format_args!("call {result} ({}) @{}({arguments})", parameter_types(callee, |_| ""), callee.name),
            );
        } else {
            self.assign(dst, format_args!("call {result} @{}({arguments})", callee.name));
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Ty, dst: Var, src: Operand) {
        let (src, name) = (self.operand(ty, src), type_name(ty));
        match op {
            UnaryOp::Neg if ty.is_float() => self.assign(dst, format_args!("fneg {name} {src}")),
            UnaryOp::Neg => self.assign(dst, format_args!("sub {name} 0, {src}")),
            UnaryOp::Not => self.assign(dst, format_args!("xor {name} {src}, -1")),
            UnaryOp::Abs | UnaryOp::Sqrt => self.assign(dst, format_args!("call {name} @llvm.{op}.{ty}({name} {src})")),
            UnaryOp::CountOnes => self.assign(dst, format_args!("call i64 @llvm.ctpop.i64(i64 {src})")),
            UnaryOp::LeadingZeros => self.assign(dst, format_args!("call i64 @llvm.ctlz.i64(i64 {src}, i1 false)")),
            UnaryOp::TrailingZeros => self.assign(dst, format_args!("call i64 @llvm.cttz.i64(i64 {src}, i1 false)")),
        }
    }

    fn binary(&mut self, op: BinaryOp, ty: Ty, dst: Var, lhs: Operand, rhs: Operand) {
        let (lhs, rhs) = (self.operand(ty, lhs), self.operand(ty, rhs));
        let names = match op {
            BinaryOp::Add => ["add", "add", "fadd"],
            BinaryOp::Sub => ["sub", "sub", "fsub"],
            BinaryOp::Mul => ["mul", "mul", "fmul"],
            BinaryOp::Div => ["sdiv", "udiv", "fdiv"],
            BinaryOp::Rem => ["srem", "urem", "frem"],
            BinaryOp::Shr => ["ashr", "lshr", "lshr"],
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl => [op.name(); 3],
            BinaryOp::MulHigh => {
                let extend = if ty.is_signed() { "sext" } else { "zext" };
                let [lhs, rhs] = [lhs, rhs].map(|factor| compute!(self, "{extend} i64 {factor} to i128"));
                let product = compute!(self, "mul i128 {lhs}, {rhs}");
                let high = compute!(self, "lshr i128 {product}, 64");
                return self.assign(dst, format_args!("trunc i128 {high} to i64"));
            }
        };
        self.assign(dst, format_args!("{} {} {lhs}, {rhs}", by_kind(ty, names), type_name(ty)));
    }
}

fn conversion(from: Ty, to: Ty) -> &'static str {
    match (from, to) {
        _ if type_name(from) == type_name(to) => "bitcast",
        (Ty::Ptr, _) => "ptrtoint",
        (_, Ty::Ptr) => "inttoptr",
        (_, Ty::F32) => by_kind(from, ["sitofp", "uitofp", "fptrunc"]),
        (_, Ty::F64) => by_kind(from, ["sitofp", "uitofp", "fpext"]),
        (Ty::F32 | Ty::F64, _) if to.is_signed() => "fptosi",
        (Ty::F32 | Ty::F64, _) => "fptoui",
        _ if to.size() < from.size() => "trunc",
        _ if from.is_signed() => "sext",
        _ => "zext",
    }
}
