//! One function as WebAssembly's stack code. Folded temporaries stay on the operand stack.

use cerune_base::{FuncId, StopCode};
use cerune_pir::abi::{buffer, state};
use cerune_pir::{
    Address, BinaryOp, BlockId, Cond, DataId, Function, Inst, Operand, OperandKind, Origin, Test, Ty, UnaryOp, Var,
};

use super::ValueType::{F32, F64, I32, I64};
use super::depth::{self, DEEP};
use super::limits::{MOST_TABLE_ENTRIES, pass_in_memory};
use super::scopes::{Label, scopes};
use super::storage::{Home, Storage};
use super::{Callee, LocalAccess, MEMORY_GROW, Module, Plain, STACK_RESERVE, STOP_HOOK, Sink, TRAP, ValueType};
use crate::context::{NO_SITE, by_kind, parameters};
use crate::expand::expand;
use crate::fold::Folding;
use crate::stack::Guard;
use crate::structure::Structure;

struct Encoder<'a, S> {
    module: &'a Module<'a>,
    function: &'a Function,
    folding: Folding,
    structure: &'a Structure,
    storage: Storage,
    sink: &'a mut S,
    /// The ends of the scopes that are open.
    open: Vec<usize>,
    /// By target: how many scopes lie around its `block`, and around its `loop`.
    levels: Vec<[u32; 2]>,
    /// The instruction whose code is being written.
    current: usize,
    last_origin: Option<Origin>,
}

pub(super) fn encode(module: &Module, function: &Function, sink: &mut impl Sink) {
    let mut function = expand(function);
    if let Some(area) = module.argument_area {
        pass_in_memory(module.context.program, &mut function, area);
    }
    let function = &function;
    let (folding, structure) = (Folding::of(function), &Structure::of(function));
    let storage = Storage::of(function, &folding, structure, module.takes_depth(function.id));
    let levels = vec![[0; 2]; structure.blocks.len()];
    let (parameters, others) = storage.locals.split_at(function.params.len() + storage.depth.iter().len());
    sink.begin(module.context.symbol(function.id), function.result, parameters, others);
    Encoder {
        module,
        function,
        folding,
        structure,
        storage,
        sink,
        open: Vec::new(),
        levels,
        current: 0,
        last_origin: None,
    }
    .body();
}

impl<S: Sink> Encoder<'_, S> {
    fn body(&mut self) {
        self.enter();
        let mut scopes = scopes(self.structure).into_iter().peekable();
        for (position, block) in self.structure.blocks.iter().enumerate() {
            while let Some(scope) = scopes.next_if(|scope| scope.start == position) {
                self.levels[scope.label.target][usize::from(scope.label.is_loop)] = self.open.len() as u32;
                self.open.push(scope.end);
                self.sink.open(scope.label);
            }
            for index in block.body.start..=block.body.end {
                if !self.folding.is_folded(self.function.insts[index]) {
                    self.comment(index);
                    self.statement(position, index);
                }
            }
            while self.open.pop_if(|end| *end == position + 1).is_some() {
                self.sink.plain(Plain::END);
            }
        }
        self.sink.plain(Plain::UNREACHABLE);
    }

    fn comment(&mut self, index: usize) {
        self.current = index;
        for comment in self.module.context.origin_comments(self.function, index, &mut self.last_origin) {
            self.sink.comment(&comment);
        }
    }

    /// Only the stack of slots is checked. The engine looks after its own.
    fn enter(&mut self) {
        let context = &self.module.context;
        let image = &context.program.image;
        if image.functions[image.function_position(self.function.id)].export.is_some() {
            // The host may pass any `i32`.
            for (var, ty) in parameters(self.function).filter(|&(_, ty)| ty.size() < 4) {
                self.sink.local(LocalAccess::Get, var.0);
                self.wrap(ty);
                self.sink.local(LocalAccess::Set, var.0);
            }
        }
        if let Some(send_early) = image.send_early.filter(|_| context.guard(self.function.id) != Guard::None) {
            self.push_depth();
            self.sink.constant(I32, DEEP);
            self.sink.numeric(I32, "ge_u");
            self.sink.plain(Plain::IF);
            self.call(send_early);
            self.sink.plain(Plain::END);
        }
        if self.storage.frame_bytes == 0 {
            return;
        }
        self.sink.plain(Plain::GET_STACK);
        self.add_constant(-i64::from(self.storage.frame_bytes));
        self.sink.local(LocalAccess::Tee, self.storage.frame_pointer());
        if self.function.stack_check.is_some() {
            self.sink.constant(I32, STACK_RESERVE as i64);
            self.sink.numeric(I32, "lt_s");
            self.stop_if(StopCode::StackOverflow, context.stack_site(self.function.id));
            self.push_frame();
        }
        self.sink.plain(Plain::SET_STACK);
    }

    /// An export cannot know how deep it is, and assumes the worst.
    fn push_depth(&mut self) {
        match self.storage.depth {
            Some(local) => self.sink.local(LocalAccess::Get, local),
            None => self.sink.constant(I32, DEEP),
        }
    }

    /// Its own arguments are on the stack.
    fn call(&mut self, func: FuncId) {
        if self.module.takes_depth(func) {
            self.push_depth();
            self.add_constant(depth::frame_bytes(self.storage.locals.len()));
        }
        self.sink.call(Callee::Defined(func));
    }

    fn push_frame(&mut self) {
        self.sink.local(LocalAccess::Get, self.storage.frame_pointer());
    }

    fn add_constant(&mut self, term: i64) {
        if term != 0 {
            self.sink.constant(I32, term);
            self.sink.numeric(I32, "add");
        }
    }

    /// Brings the value on the stack back into the range of `ty`.
    fn wrap(&mut self, ty: Ty) {
        match ty {
            Ty::I8 => self.sink.numeric(I32, "extend8_s"),
            Ty::I16 => self.sink.numeric(I32, "extend16_s"),
            Ty::U8 | Ty::U16 => {
                self.sink.constant(I32, ty.bounds().1 as i64);
                self.sink.numeric(I32, "and");
            }
            _ => {}
        }
    }

    fn blame(&mut self, site: i32) {
        self.sink.constant(I32, self.module.address(DataId::STATE).into());
        self.sink.constant(I32, site.into());
        self.store(Ty::U32, state::BLAMED as u32);
    }

    fn stop(&mut self, code: StopCode, site: i32) {
        if site != NO_SITE {
            self.blame(site);
        }
        self.sink.constant(I32, code as i64);
        self.call(self.module.context.program.image.stop);
        self.sink.plain(Plain::UNREACHABLE);
    }

    fn stop_if(&mut self, code: StopCode, site: i32) {
        self.sink.plain(Plain::IF);
        self.stop(code, site);
        self.sink.plain(Plain::END);
    }

    fn push(&mut self, ty: Ty, operand: Operand) {
        match operand.kind() {
            _ if let Some(index) = self.folding.definition(operand) => {
                let user = self.current;
                self.comment(index);
                self.value(index);
                self.comment(user);
            }
            OperandKind::Var(var) => match self.storage.homes[var] {
                Home::Local(index) => self.sink.local(LocalAccess::Get, index),
                Home::Frame(offset) => {
                    self.push_frame();
                    self.load(ty, offset);
                }
            },
            OperandKind::Slot(slot) => {
                self.push_frame();
                self.add_constant(self.storage.slots[slot].into());
            }
            OperandKind::Data(data) => self.sink.constant(I32, self.module.address(data).into()),
            _ => self
                .sink
                .constant(ty.into(), self.function.constant_bits(operand).expect("any other operand is a number")),
        }
    }

    /// Pushes an `I64` as an `i32`.
    fn push_size(&mut self, operand: Operand) {
        if let Some(bits) = self.function.constant_bits(operand) {
            return self.sink.constant(I32, bits);
        }
        self.push(Ty::I64, operand);
        self.sink.numeric(I32, "wrap_i64");
    }

    /// Pushes an address but for an offset, which it gives.
    fn push_address(&mut self, Address { base, index, scale, offset, .. }: Address) -> u32 {
        // An access adds its own offset without wrapping. Past the first element, one may make up for a negative index.
        let may_wrap = index != Operand::NONE && i64::from(offset) >= i64::from(scale) + i64::from(buffer::ELEMENTS);
        let mut offset = i64::from(offset);
        if let OperandKind::Slot(slot) = base.kind() {
            self.push_frame();
            offset += i64::from(self.storage.slots[slot]);
        } else {
            self.push(Ty::Ptr, base);
        }
        if index != Operand::NONE {
            self.push_size(index);
            if scale != 1 {
                self.sink.constant(I32, scale.into());
                self.sink.numeric(I32, "mul");
            }
            self.sink.numeric(I32, "add");
        }
        let kept = if may_wrap { 0 } else { offset.max(0) };
        self.add_constant(offset - kept);
        kept as u32
    }

    fn load(&mut self, ty: Ty, offset: u32) {
        let name = match ty {
            Ty::I8 => "load8_s",
            Ty::U8 => "load8_u",
            Ty::I16 => "load16_s",
            Ty::U16 => "load16_u",
            _ => "load",
        };
        self.sink.memory(ty.into(), name, if ty == Ty::Ptr { 4 } else { ty.size() }, offset);
    }

    fn store(&mut self, ty: Ty, offset: u32) {
        match ty.size() {
            1 => self.sink.memory(I32, "store8", 1, offset),
            2 => self.sink.memory(I32, "store16", 2, offset),
            _ if ty == Ty::Ptr => {
                self.sink.numeric(I64, "extend_i32_u");
                self.sink.memory(I64, "store", 8, offset);
            }
            bytes => self.sink.memory(ty.into(), "store", bytes, offset),
        }
    }

    /// Pushes whether the test's outcome is `holds`.
    fn test(&mut self, Test { cond, ty, lhs, rhs }: Test, holds: bool) {
        const LESS: [&str; 3] = ["lt_s", "lt_u", "lt"];
        const AT_MOST: [&str; 3] = ["le_s", "le_u", "le"];
        const GREATER: [&str; 3] = ["gt_s", "gt_u", "gt"];
        const AT_LEAST: [&str; 3] = ["ge_s", "ge_u", "ge"];
        let (names, opposites) = match cond {
            Cond::Eq => (["eq"; 3], ["ne"; 3]),
            Cond::Ne => (["ne"; 3], ["eq"; 3]),
            Cond::Lt => (LESS, AT_LEAST),
            Cond::Le => (AT_MOST, GREATER),
            Cond::Gt => (GREATER, AT_MOST),
            Cond::Ge => (AT_LEAST, LESS),
            Cond::Below => (["lt_u"; 3], ["ge_u"; 3]),
            Cond::NotBelow => (["ge_u"; 3], ["lt_u"; 3]),
        };
        self.push(ty, lhs);
        self.push(ty, rhs);
        self.sink.numeric(ty.into(), by_kind(ty, if holds || ty.is_float() { names } else { opposites }));
        if !holds && ty.is_float() {
            self.sink.numeric(I32, "eqz");
        }
    }

    /// Pushes the value of an instruction, if it has one.
    fn value(&mut self, index: usize) {
        let (function, inst) = (self.function, self.function.insts[index]);
        let ty = inst.dst().map_or(Ty::Ptr, |dst| function.vars[dst].ty);
        match inst {
            Inst::Copy { src, .. } => self.push(ty, src),
            Inst::Unary { op, src, .. } => self.unary(op, ty, src),
            Inst::Binary { op, lhs, rhs, .. } => {
                self.push(ty, lhs);
                self.push(ty, rhs);
                let name = match op {
                    BinaryOp::Div => by_kind(ty, ["div_s", "div_u", "div"]),
                    BinaryOp::Rem => by_kind(ty, ["rem_s", "rem_u", "rem_u"]),
                    BinaryOp::Shr => by_kind(ty, ["shr_s", "shr_u", "shr_u"]),
                    _ => op.name(),
                };
                self.sink.numeric(ty.into(), name);
                if matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl) {
                    self.wrap(ty);
                }
            }
            Inst::Compare { test, .. } => self.test(test, true),
            Inst::Select { test, then, otherwise, .. } => {
                self.push(ty, then);
                self.push(ty, otherwise);
                self.test(test, true);
                self.sink.plain(Plain::SELECT);
            }
            Inst::Convert { from, src, .. } => {
                self.push(from, src);
                self.convert(from, ty);
            }
            Inst::Bitcast { from, src, .. } => {
                self.push(from, src);
                let names = ["reinterpret_i32", "reinterpret_i64", "reinterpret_f32", "reinterpret_f64"];
                self.sink.numeric(ty.into(), names[ValueType::from(from) as usize]);
            }
            Inst::AddressOf { address, .. } => {
                let offset = self.push_address(address);
                self.add_constant(offset.into());
            }
            Inst::Load { address, .. } => {
                let offset = self.push_address(address);
                self.load(ty, offset);
            }
            Inst::Call { dst, func, args, .. } => {
                let callee = self.module.context.program.function(func);
                parameters(callee).zip(&function.operands[args]).for_each(|((_, ty), &arg)| self.push(ty, arg));
                self.call(func);
                self.drop_unless_wanted(dst, callee.result);
            }
            Inst::CallExtern { callee, args, .. } if function.externs[callee as usize].name.as_str() == STOP_HOOK => {
                let arguments = function.externs[callee as usize].params.iter().zip(&function.operands[args]);
                for ((&ty, &arg), offset) in arguments.zip((0..).step_by(8)) {
                    self.sink.constant(ValueType::I32, 0);
                    self.push(ty, arg);
                    self.sink.memory(ty.into(), "store", ty.size(), offset);
                }
            }
            Inst::CallExtern { dst, callee, args } => {
                let callee = &function.externs[callee as usize];
                callee.params.iter().zip(&function.operands[args]).for_each(|(&ty, &arg)| self.push(ty, arg));
                match callee.name.as_str() {
                    MEMORY_GROW => self.sink.plain(Plain::MEMORY_GROW),
                    TRAP => self.sink.plain(Plain::UNREACHABLE),
                    _ => self.sink.call(self.module.callees[callee]),
                }
                self.wrap(ty);
                self.drop_unless_wanted(dst, callee.result);
            }
            _ => unreachable!("the function has left SSA form and is expanded"),
        }
    }

    fn drop_unless_wanted(&mut self, dst: Var, result: Option<Ty>) {
        if dst == Var::NONE && result.is_some() {
            self.sink.plain(Plain::DROP);
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Ty, src: Operand) {
        self.push(ty, src);
        let name = match op {
            UnaryOp::Neg if ty.is_float() => "neg",
            UnaryOp::Neg | UnaryOp::Not => {
                self.sink.constant(ty.into(), -1);
                if op == UnaryOp::Neg { "mul" } else { "xor" }
            }
            UnaryOp::Abs => "abs",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::CountOnes => "popcnt",
            UnaryOp::LeadingZeros => "clz",
            UnaryOp::TrailingZeros => "ctz",
        };
        self.sink.numeric(ty.into(), name);
        self.wrap(ty);
    }

    fn convert(&mut self, from: Ty, to: Ty) {
        let by_sign = |ty: Ty, signed, unsigned| Some(if ty.is_signed() { signed } else { unsigned });
        let name = match (from.into(), to.into()) {
            (I32, I32) | (I64, I64) | (F32, F32) | (F64, F64) => None,
            (I64, I32) => Some("wrap_i64"),
            (I32, I64) => by_sign(from, "extend_i32_s", "extend_i32_u"),
            (I32, _) => by_sign(from, "convert_i32_s", "convert_i32_u"),
            (I64, _) => by_sign(from, "convert_i64_s", "convert_i64_u"),
            (F32, F64) => Some("promote_f32"),
            (F64, F32) => Some("demote_f64"),
            (F32, _) => by_sign(to, "trunc_f32_s", "trunc_f32_u"),
            _ => by_sign(to, "trunc_f64_s", "trunc_f64_u"),
        };
        if let Some(name) = name {
            self.sink.numeric(to.into(), name);
        }
        self.wrap(to);
    }

    fn label(&self, from: usize, block: BlockId) -> (Label, u32) {
        let target = self.structure.position(block);
        let label = Label { target, is_loop: target <= from };
        (label, self.open.len() as u32 - 1 - self.levels[target][usize::from(label.is_loop)])
    }

    fn jump(&mut self, from: usize, block: BlockId) {
        if self.structure.position(block) != from + 1 {
            let (label, depth) = self.label(from, block);
            self.sink.branch(false, label, depth);
        }
    }

    fn statement(&mut self, position: usize, index: usize) {
        let (context, function, inst) = (&self.module.context, self.function, self.function.insts[index]);
        let site = || context.site(function, function.origins[index]);
        match inst {
            Inst::Check { code, test } => {
                self.test(test, false);
                self.stop_if(code, site());
            }
            Inst::Store { ty, address, value, .. } => {
                let offset = self.push_address(address);
                self.push(ty, value);
                self.store(ty, offset);
            }
            Inst::MoveBytes { to, from, size, may_overlap } => self.move_bytes(to, from, size, may_overlap),
            Inst::FillBytes { to, byte, size } => {
                self.push(Ty::Ptr, to);
                self.push(Ty::U8, byte);
                self.push_size(size);
                self.sink.plain(Plain::MEMORY_FILL);
            }
            Inst::Jump(target) => self.jump(position, target),
            Inst::Branch { test, then, otherwise } => {
                let holds = self.structure.position(then) != position + 1;
                let (exit, rest) = if holds { (then, otherwise) } else { (otherwise, then) };
                let (label, depth) = self.label(position, exit);
                self.test(test, holds);
                self.sink.branch(true, label, depth);
                self.jump(position, rest);
            }
            Inst::Switch { ty, value, targets, otherwise } => {
                let targets = function.tables[targets].iter().chain([&otherwise]);
                let labels: Vec<_> = targets.map(|&target| self.label(position, target)).collect();
                self.push(ty, value);
                if ValueType::from(ty) == I64 {
                    self.clamp_entry(labels.len() as i64 - 1);
                }
                self.branch_table(&labels);
            }
            Inst::Return(value) => {
                function.result.into_iter().for_each(|ty| self.push(ty, value));
                if self.storage.frame_bytes != 0 {
                    self.push_frame();
                    self.add_constant(self.storage.frame_bytes.into());
                    self.sink.plain(Plain::SET_STACK);
                }
                self.sink.plain(Plain::RETURN);
            }
            Inst::Stop(code) => self.stop(code, site()),
            Inst::Unreachable => self.sink.plain(Plain::UNREACHABLE),
            _ => {
                context.blame(function, index).into_iter().for_each(|site| self.blame(site));
                self.assign(inst.dst(), index);
            }
        }
    }

    fn assign(&mut self, dst: Option<Var>, index: usize) {
        match dst.map(|dst| (self.storage.homes[dst], self.function.vars[dst].ty)) {
            None => self.value(index),
            Some((Home::Local(local), _)) => {
                self.value(index);
                self.sink.local(LocalAccess::Set, local);
            }
            Some((Home::Frame(offset), ty)) => {
                self.push_frame();
                self.value(index);
                self.store(ty, offset);
            }
        }
    }

    /// Goes to the label that the `i32` on the stack picks, or else to the last. A long table is taken in parts.
    fn branch_table(&mut self, labels: &[(Label, u32)]) {
        if labels.len() <= MOST_TABLE_ENTRIES {
            return self.sink.branch_table(labels);
        }
        let (&otherwise, entries) = labels.split_last().expect("there are many");
        let [entry, _] = self.storage.copy_pointers();
        self.sink.local(LocalAccess::Set, entry);
        for (start, part) in (0..).step_by(MOST_TABLE_ENTRIES).zip(entries.chunks(MOST_TABLE_ENTRIES)) {
            self.sink.local(LocalAccess::Get, entry);
            self.sink.constant(I32, start + part.len() as i64);
            self.sink.numeric(I32, "lt_u");
            self.sink.plain(Plain::IF);
            self.sink.local(LocalAccess::Get, entry);
            self.add_constant(-start);
            let within_if: Vec<_> = part.iter().map(|&(label, depth)| (label, depth + 1)).collect();
            self.sink.branch_table(&within_if);
            self.sink.plain(Plain::END);
        }
        self.sink.branch(false, otherwise.0, otherwise.1);
    }

    /// Turns the `i64` on the stack into an `i32` that is past the table just if it was.
    fn clamp_entry(&mut self, entries: i64) {
        self.sink.local(LocalAccess::Tee, self.storage.table_entry());
        self.sink.numeric(I32, "wrap_i64");
        self.sink.constant(I32, entries);
        self.sink.local(LocalAccess::Get, self.storage.table_entry());
        self.sink.constant(I64, entries);
        self.sink.numeric(I64, "lt_u");
        self.sink.plain(Plain::SELECT);
    }

    /// Engines make `memory.copy` a call, so a few whole words are moved one by one.
    fn move_bytes(&mut self, to: Operand, from: Operand, size: Operand, may_overlap: bool) {
        const MOST_BYTES_INLINE: i64 = 64;
        self.push(Ty::Ptr, to);
        self.push(Ty::Ptr, from);
        let is_inline = |size: &i64| (0..=MOST_BYTES_INLINE).contains(size) && size % 8 == 0 && !may_overlap;
        let Some(size) = self.function.constant_bits(size).filter(is_inline) else {
            self.push_size(size);
            return self.sink.plain(Plain::MEMORY_COPY);
        };
        let pointers = self.storage.copy_pointers();
        pointers.into_iter().rev().for_each(|pointer| self.sink.local(LocalAccess::Set, pointer));
        for offset in (0..size as u32).step_by(8) {
            pointers.into_iter().for_each(|pointer| self.sink.local(LocalAccess::Get, pointer));
            self.load(Ty::I64, offset);
            self.store(Ty::I64, offset);
        }
    }
}
