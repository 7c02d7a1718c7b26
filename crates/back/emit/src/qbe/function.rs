//! One expanded function in QBE's language. QBE builds SSA form itself, so variables are its temporaries as they are.

use std::fmt::{self, Display};

use cerune_base::{Platform, StopCode};
use cerune_pir::{
    Address, BinaryOp, BlockId, Cond, DataId, Function, Inst, Operand, OperandKind, SlotId, Test, Ty, UnaryOp, Var,
};

use super::{class, is_narrow, memory_type};
use crate::context::{Context, SYSCALL, SYSCALL_OPERANDS, by_kind, commas, might_be_variadic, parameters, stem};
use crate::stack::Guard;

#[derive(Clone, Copy)]
enum Value<'a> {
    Variable(&'static str, Var),
    Temporary(u32),
    /// QBE takes the bits of a float as an integer, too.
    Bits(i64),
    Slot(&'static str, SlotId),
    Data(&'a Context<'a>, DataId),
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Variable(name, var) => write!(f, "%{name}.{}", var.0),
            Self::Temporary(number) => write!(f, "%t{number}"),
            Self::Bits(bits) => bits.fmt(f),
            Self::Slot(name, slot) => write!(f, "%{name}.s{}", slot.0),
            Self::Data(context, data) => write!(f, "${}", context.data_symbol(data)),
        }
    }
}

struct Printer<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    text: &'a mut String,
    /// Numbers temporaries and added labels.
    fresh: u32,
    /// The label, code and instruction of each check so far. Their failing sides come at the end, out of the way.
    failures: Vec<(u32, StopCode, usize)>,
}

macro_rules! line {
    ($printer:expr, $($format:tt)*) => {
        put!(*$printer.text, "\t{}\n", format_args!($($format)*))
    };
}

pub fn print(context: &Context, function: &Function, text: &mut String) {
    let mut printer = Printer { context, function, text, fresh: 0, failures: Vec::new() };
    printer.header();
    let mut last_origin = None;
    for index in 1..function.insts.len() {
        for comment in context.origin_comments(function, index, &mut last_origin) {
            line!(printer, "# {comment}");
        }
        printer.inst(index);
    }
    for (label, code, index) in std::mem::take(&mut printer.failures) {
        put!(*printer.text, "@stop{label}\n");
        for comment in context.origin_comments(function, index, &mut last_origin) {
            line!(printer, "# {comment}");
        }
        printer.stop(code, context.site(function, function.origins[index]));
    }
    text.push_str("}\n");
}

impl<'a> Printer<'a> {
    fn operand(&self, operand: impl Into<Operand>) -> Value<'a> {
        let operand = operand.into();
        match operand.kind() {
            OperandKind::Var(var) => Value::Variable(stem(self.function.vars[var].name, "v"), var),
            OperandKind::Slot(slot) => Value::Slot(stem(self.function.slots[slot].name, "v"), slot),
            OperandKind::Data(data) => Value::Data(self.context, data),
            _ => Value::Bits(self.function.constant_bits(operand).expect("any other operand is a number")),
        }
    }

    fn fresh(&mut self) -> u32 {
        self.fresh += 1;
        self.fresh
    }

    fn compute(&mut self, class: &str, expression: fmt::Arguments) -> Value<'a> {
        let result = Value::Temporary(self.fresh());
        line!(self, "{result} ={class} {expression}");
        result
    }

    /// Prints `dst = expression`, or the bare expression if `dst` is `NONE`.
    fn assign(&mut self, dst: Var, expression: fmt::Arguments) {
        let Some(dst) = dst.get() else { return line!(self, "{expression}") };
        let name = self.operand(dst);
        line!(self, "{name} ={} {expression}", class(self.function.vars[dst].ty));
    }

    /// As [`Self::assign`], for an expression whose upper bits may be anything.
    fn assign_wrapped(&mut self, dst: Var, expression: fmt::Arguments) {
        self.assign(dst, expression);
        if let Some(ty) = dst.get().map(|dst| self.function.vars[dst].ty).filter(|&ty| is_narrow(ty)) {
            let name = self.operand(dst);
            line!(self, "{name} =w ext{} {name}", memory_type(ty));
        }
    }

    fn header(&mut self) {
        let (context, function) = (self.context, self.function);
        let params =
            commas(parameters(function).map(|(var, ty)| format!("{} {}", class(ty), self.operand(var)))).to_string();
        let result = function.result.map_or(String::new(), |ty| format!("{} ", class(ty)));
        put!(
            *self.text,
            "\nfunction {result}${}({params}) {{\n@b{}\n",
            context.symbol(function.id),
            function.entry().0
        );
        for (slot, row) in function.slots.iter() {
            let name = self.operand(slot);
            line!(self, "{name} =l alloc8 {}", row.size.next_multiple_of(8));
        }
        if context.guard(function.id) == Guard::OnEntry {
            line!(self, "call $cerune.check_stack(l 0, w {})", context.stack_site(function.id));
        }
    }

    fn stop(&mut self, code: StopCode, site: i32) {
        line!(self, "call $cerune.stop(w {}, w {site})\n\thlt", code as u8);
    }

    fn test(&mut self, Test { cond, ty, lhs, rhs }: Test) -> Value<'a> {
        let name = match cond {
            Cond::Eq | Cond::Ne => ["", cond.name()],
            Cond::Below => ["u", "lt"],
            Cond::NotBelow => ["u", "ge"],
            _ => [by_kind(ty, ["s", "u", ""]), cond.name()],
        };
        let (lhs, rhs) = (self.operand(lhs), self.operand(rhs));
        self.compute("w", format_args!("c{}{}{} {lhs}, {rhs}", name[0], name[1], class(ty)))
    }

    fn address(&mut self, Address { base, index, scale, offset, .. }: Address) -> Value<'a> {
        let mut pointer = self.operand(base);
        if index != Operand::NONE {
            // QBE 1.2 folds any constant that is added into a 32-bit displacement, even an index that a check guards
            // and that does not fit. It leaves a subtraction alone.
            let distance = self.compute("l", format_args!("mul {}, -{scale}", self.operand(index)));
            pointer = self.compute("l", format_args!("sub {pointer}, {distance}"));
        }
        if offset == 0 { pointer } else { self.compute("l", format_args!("add {pointer}, {offset}")) }
    }

    fn arguments(&self, classes: impl Iterator<Item = &'static str> + Clone, args: &[Operand]) -> String {
        let typed =
            |(class, &arg): (&'static str, &Operand)| fmt::from_fn(move |f| write!(f, "{class} {}", self.operand(arg)));
        commas(classes.zip(args).map(typed)).to_string()
    }

    /// QBE 1.2 can abort on a loop of one block, so such a block gets a second label to fall into.
    fn label(&mut self, block: BlockId, index: usize) {
        put!(*self.text, "@b{}\n", block.0);
        let mut is_loop = false;
        if let Some(&last) = self.function.insts[index..].iter().find(|inst| inst.is_terminator()) {
            self.function.each_successor(last, |target| is_loop |= target == block);
        }
        if is_loop {
            put!(*self.text, "@pass{}\n", block.0);
        }
    }

    fn inst(&mut self, index: usize) {
        let (context, function) = (self.context, self.function);
        let inst = function.insts[index];
        let site = || context.site(function, function.origins[index]);
        let ty = inst.dst().map_or(Ty::Ptr, |dst| function.vars[dst].ty);
        match inst {
            Inst::Label(block) => self.label(block, index),
            Inst::Copy { dst, src } => self.assign(dst, format_args!("copy {}", self.operand(src))),
            Inst::Unary { op, dst, src } => self.unary(op, ty, dst, self.operand(src)),
            Inst::Binary { op, dst, lhs, rhs } => {
                let name = match op {
                    BinaryOp::Div => by_kind(ty, ["div", "udiv", "div"]),
                    BinaryOp::Rem => by_kind(ty, ["rem", "urem", "rem"]),
                    BinaryOp::Shr => by_kind(ty, ["sar", "shr", "shr"]),
                    _ => op.name(),
                };
                let (lhs, mut rhs) = (self.operand(lhs), self.operand(rhs));
                if ty.is_float() && matches!(rhs, Value::Bits(0 | 1)) {
                    // QBE 1.2 would take these bits for the integers that change nothing.
                    rhs = self.compute(class(ty), format_args!("cast {rhs}"));
                }
                self.assign_wrapped(dst, format_args!("{name} {lhs}, {rhs}"));
            }
            Inst::Compare { dst, test } => {
                let holds = self.test(test);
                self.assign(dst, format_args!("copy {holds}"));
            }
            Inst::Select { dst, test, then, otherwise } => {
                let (holds, label) = (self.test(test), self.fresh());
                put!(*self.text, "\tjnz {holds}, @then{label}, @else{label}\n@then{label}\n");
                self.assign(dst, format_args!("copy {}", self.operand(then)));
                put!(*self.text, "\tjmp @chosen{label}\n@else{label}\n");
                self.assign(dst, format_args!("copy {}", self.operand(otherwise)));
                put!(*self.text, "@chosen{label}\n");
            }
            Inst::Convert { dst, from, src } => self.convert(from, ty, dst, self.operand(src)),
            Inst::Bitcast { dst, src, .. } => self.assign(dst, format_args!("cast {}", self.operand(src))),
            Inst::Check { code, test } => {
                let (holds, label) = (self.test(test), self.fresh());
                put!(*self.text, "\tjnz {holds}, @ok{label}, @stop{label}\n@ok{label}\n");
                self.failures.push((label, code, index));
            }
            Inst::AddressOf { dst, address } => {
                let pointer = self.address(address);
                self.assign(dst, format_args!("copy {pointer}"));
            }
            Inst::Load { dst, address, .. } => {
                let pointer = self.address(address);
                self.assign(dst, format_args!("load{} {pointer}", memory_type(ty)));
            }
            Inst::Store { ty, address, value, .. } => {
                let (pointer, value, width) = (self.address(address), self.operand(value), memory_type(ty));
                line!(self, "store{} {value}, {pointer}", &width[width.len() - 1..]);
            }
            Inst::MoveBytes { to, from, size, may_overlap } => {
                const MOST_BLITTED: i64 = 64;
                match (self.operand(to), self.operand(from), self.operand(size)) {
                    (to, from, Value::Bits(size @ 1..=MOST_BLITTED)) if !may_overlap => {
                        line!(self, "blit {from}, {to}, {size}")
                    }
                    (to, from, size) => line!(self, "call $memmove(l {to}, l {from}, l {size})"),
                }
            }
            Inst::FillBytes { to, byte, size } => {
                let [to, byte, size] = [to, byte, size].map(|operand| self.operand(operand));
                line!(self, "call $memset(l {to}, w {byte}, l {size})");
            }
            Inst::Call { dst, func, args, .. } => {
                if let Some(site) = context.blame(function, index) {
                    line!(self, "call $cerune.blame(w {site})");
                }
                if let Guard::BeforeCall(frame) = context.guard(func) {
                    line!(self, "call $cerune.check_stack(l {frame}, w {})", context.stack_site(func));
                }
                let classes = parameters(context.program.function(func)).map(|(_, ty)| class(ty));
                let args = self.arguments(classes, &function.operands[args]);
                self.assign(dst, format_args!("call ${}({args})", context.symbol(func)));
            }
            Inst::CallExtern { dst, callee, args } => {
                let callee = &function.externs[callee as usize];
                let (fixed, operands) = (callee.fixed_params().len(), &function.operands[args]);
                let classes = super::c_classes(context, callee.params.iter().copied()).into_iter();
                let mut args = self.arguments(classes.clone().take(fixed), operands);
                if callee.fixed.is_some() || might_be_variadic(callee) {
                    args += ", ...";
                }
                if fixed < operands.len() {
                    args += ", ";
                    args += &self.arguments(classes.skip(fixed), &operands[fixed..]);
                }
                if callee.name.as_str() == SYSCALL {
                    args += &", l 0".repeat(SYSCALL_OPERANDS.saturating_sub(callee.params.len()));
                }
                self.assign_wrapped(dst, format_args!("call ${}({args})", callee.name));
            }
            Inst::Jump(target) => line!(self, "jmp @b{}", target.0),
            Inst::Branch { test, then, otherwise } => {
                let holds = self.test(test);
                line!(self, "jnz {holds}, @b{}, @b{}", then.0, otherwise.0);
            }
            Inst::Switch { ty, value, targets, otherwise } => {
                self.switch(ty, value, &function.tables[targets], otherwise)
            }
            Inst::Return(Operand::NONE) => line!(self, "ret"),
            Inst::Return(value) => {
                let value = self.operand(value);
                line!(self, "ret {value}");
            }
            Inst::Stop(code) => self.stop(code, site()),
            Inst::Unreachable => line!(self, "hlt"),
            Inst::Phi { .. }
            | Inst::Guard { .. }
            | Inst::Checked { .. }
            | Inst::Retain { .. }
            | Inst::Release { .. }
            | Inst::Unshare { .. } => {
                unreachable!("the function has left SSA form and is expanded")
            }
        }
    }

    fn change_sign(&mut self, operation: &str, mask: i64, ty: Ty, dst: Var, src: Value) {
        let class = if ty == Ty::F32 { "w" } else { "l" };
        let bits = self.compute(class, format_args!("cast {src}"));
        let changed = self.compute(class, format_args!("{operation} {bits}, {mask}"));
        self.assign(dst, format_args!("cast {changed}"));
    }

    fn unary(&mut self, op: UnaryOp, ty: Ty, dst: Var, src: Value) {
        match op {
            // There, QBE 1.2 has no section for the mask that it would use.
            UnaryOp::Neg if ty.is_float() && self.context.program.image.platform == Platform::X64Darwin => {
                self.change_sign("xor", if ty == Ty::F32 { i32::MIN.into() } else { i64::MIN }, ty, dst, src)
            }
            UnaryOp::Neg => self.assign_wrapped(dst, format_args!("neg {src}")),
            UnaryOp::Not => self.assign_wrapped(dst, format_args!("xor {src}, -1")),
            UnaryOp::Abs => {
                self.change_sign("and", if ty == Ty::F32 { i32::MAX.into() } else { i64::MAX }, ty, dst, src)
            }
            UnaryOp::Sqrt if ty == Ty::F32 => self.assign(dst, format_args!("call $sqrtf(s {src})")),
            UnaryOp::Sqrt => self.assign(dst, format_args!("call $sqrt(d {src})")),
            _ => self.assign(dst, format_args!("call $cerune.{op}(l {src})")),
        }
    }

    fn convert(&mut self, from: Ty, to: Ty, dst: Var, mut src: Value<'a>) {
        match (from, to) {
            _ if from == to => self.assign(dst, format_args!("copy {src}")),
            (Ty::F32, Ty::F64) => self.assign(dst, format_args!("exts {src}")),
            (Ty::F64, Ty::F32) => self.assign(dst, format_args!("truncd {src}")),
            (Ty::F32 | Ty::F64, Ty::U64) => self.assign(dst, format_args!("{}toui {src}", class(from))),
            (Ty::F32 | Ty::F64, _) => {
                let whole = self.compute("l", format_args!("{}tosi {src}", class(from)));
                self.assign(dst, format_args!("copy {whole}"));
            }
            (_, Ty::F32 | Ty::F64) => {
                if from.size() < 8 {
                    src = self.compute("l", format_args!("ext{} {src}", memory_type(from)));
                }
                self.assign(dst, format_args!("{}ltof {src}", if from == Ty::U64 { 'u' } else { 's' }));
            }
            _ if is_narrow(to) => self.assign(dst, format_args!("ext{} {src}", memory_type(to))),
            _ if to.size() == 8 && from.size() < 8 => self.assign(dst, format_args!("ext{} {src}", memory_type(from))),
            _ => self.assign(dst, format_args!("copy {src}")),
        }
    }

    /// QBE has no jump table, so this is a binary search among runs of entries that share a target.
    fn switch(&mut self, ty: Ty, value: Operand, targets: &[BlockId], otherwise: BlockId) {
        let mut runs: Vec<(i64, BlockId)> = (0..).zip(targets.iter().copied().chain([otherwise])).collect();
        runs.dedup_by_key(|&mut (_, target)| target);
        self.search(ty, self.operand(value), &runs);
    }

    fn search(&mut self, ty: Ty, value: Value, runs: &[(i64, BlockId)]) {
        if let [(_, target)] = runs {
            return line!(self, "jmp @b{}", target.0);
        }
        let (lower, upper) = runs.split_at(runs.len() / 2);
        let (is_lower, label) =
            (self.compute("w", format_args!("cult{} {value}, {}", class(ty), upper[0].0)), self.fresh());
        put!(*self.text, "\tjnz {is_lower}, @lower{label}, @upper{label}\n@lower{label}\n");
        self.search(ty, value, lower);
        put!(*self.text, "@upper{label}\n");
        self.search(ty, value, upper);
    }
}
