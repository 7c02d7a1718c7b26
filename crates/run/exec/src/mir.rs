//! The MIR executor: a handler for each instruction, and a loop that goes from block to block.
//!
//! It does each copy, move and drop that MIR spells out and none of its own, so a fault in MIR's ownership shows here
//! as a wrong value or a leak.

use cerune_base::{FuncId, Id, List, Map, NodeId, Table};
use cerune_hir::{Bits, TypeId};
use cerune_mir::{self as mir, BlockId, Builder, Inst, Local, LocalKind, OperandKind, Step};

use crate::function::{Callee, FrameLayout, Function, Loader, Passing, Prepared};
use crate::handler::{Action, Block, Code, Maker, Operand, Place, Selector};
use crate::library::Invocation;
use crate::machine::{CallSite, Preparer};
use crate::number;
use crate::value::WORD;

#[derive(Default)]
pub struct MirPreparer {
    builder: Builder,
}

// SAFETY: each local has a slot of its own, and MIR's verifier states when it holds a value.
#[allow(unsafe_code)]
unsafe impl Preparer for MirPreparer {
    fn prepare<'a>(&mut self, loader: &mut Loader<'a>, function: &'a Function<'a>) -> Prepared<'a> {
        let source = self.builder.build(loader.program, &loader.modes, function.id, loader.program.body(function.id));
        let mut frame = FrameLayout::new(function);
        let mut place = |(id, local): (Local, &mir::LocalDecl)| {
            let shape = loader.shape(local.ty);
            match function.params.get(id.index()) {
                Some(parameter) => parameter.place(),
                None if id == source.result => Place::slot(0, shape),
                None if local.kind == LocalKind::View => {
                    Place::view(frame.reserve(Place::view(0, shape).frame_bytes()), shape)
                }
                None => Place::slot(frame.reserve(shape.size), shape),
            }
        };
        let locals = source.locals.iter().map(&mut place).collect();
        let maker = loader.maker(function.id, loader.program.body(function.id).root, None);
        let scratch = frame.reserve(WORD);
        let mut walk =
            Walk { source, loader, locals, frame, scratch, maker, actions: Vec::new(), checks: Map::default() };
        Prepared { code: walk.blocks(), frame_size: walk.frame.size() }
    }
}

struct Walk<'a, 'w> {
    source: &'w mir::Function,
    loader: &'w mut Loader<'a>,
    locals: Table<Local, Place<'a>>,
    frame: FrameLayout,
    scratch: usize,
    /// For the instruction under way.
    maker: Maker<'a>,
    /// The block under way.
    actions: Vec<Action<'a>>,
    /// The latest check of each array and index. Following a path checks it, in the name of that check.
    checks: Map<[mir::Operand; 2], Maker<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn blocks(&mut self) -> Code<'a> {
        let source = self.source;
        let mut blocks: Table<BlockId, _> = Table::filled(source.block_count as usize, Block::RETURN);
        let mut is_placed: Table<BlockId, _> = Table::filled(source.block_count as usize, false);
        let (mut entry, mut current, root) = (None, BlockId::NONE, self.maker.site.at.node);
        for (position, (&inst, origin)) in source.insts.iter().zip(&source.origins).enumerate() {
            self.maker.site.at.node = origin.node().unwrap_or(root);
            let top = self.frame.top;
            match inst {
                Inst::Label(block) => (current, _) = (block, entry.get_or_insert(block)),
                Inst::CheckIndex { array, index } => self.check(array, index, source.insts[position + 1]),
                _ if inst.is_terminator() => {
                    // Every loop has a jump to a block that stands no later.
                    is_placed[current] = true;
                    let mut goes_back = false;
                    source.each_successor(inst, |next| goes_back |= is_placed[next]);
                    if goes_back && self.loader.interrupts_loops() {
                        self.actions.push(self.maker.step());
                    }
                    let exit = self.terminator(inst);
                    blocks[current] = Block { actions: self.maker.keep(&self.actions), exit };
                    self.actions.clear();
                }
                _ => self.instruction(inst),
            }
            self.frame.top = top;
        }
        // A jump to a block that only branches, such as the head of a loop, branches at once.
        for block in blocks.ids() {
            if let Operand::Const(next) = blocks[block].exit
                && let Some(&Block { actions: [], exit }) = blocks.rows.get(next as usize)
            {
                blocks[block].exit = exit;
            }
        }
        self.maker.graph(&blocks.rows, entry.expect("a function has a block").index())
    }

    /// A check needs no handler of its own if the `next` instruction starts by following the same path.
    fn check(&mut self, array: mir::Operand, index: mir::Operand, next: Inst) {
        self.checks.insert([array, index], self.maker);
        if let Inst::Copy { src: mut path, .. } | Inst::CheckIndex { array: mut path, .. } = next {
            while let OperandKind::Part(part) = path.kind() {
                let mir::Part { base, step, .. } = self.source.parts[part];
                if (base, step) == (array, Step::Index(index)) {
                    return;
                }
                path = base;
            }
        }
        let element = self.maker.element(self.place(array), self.word(index), false);
        self.actions.extend(self.maker.check(element));
    }

    /// Says which block comes next.
    fn terminator(&mut self, inst: Inst) -> Operand<'a> {
        let maker = self.maker;
        let number = |block: BlockId| u64::from(block.0);
        Operand::Code(match inst {
            Inst::Jump(target) => return Operand::Const(number(target)),
            Inst::Branch { op, ty, lhs, rhs, then, otherwise } => {
                let condition = maker.condition(op, ty, self.word(lhs), self.word(rhs), self.scratch);
                maker.choose(condition, number(then), number(otherwise))
            }
            Inst::Switch { value, cases, otherwise } => {
                let cases = self.source.switches[cases].iter().map(|case| (case.low, case.high, number(case.target)));
                maker.select(self.word(value), Selector::new(maker, &Vec::from_iter(cases), number(otherwise)))
            }
            Inst::Return(value) => {
                if value.get().is_some() && self.source.result == Local::NONE {
                    let word = self.word(value);
                    self.actions.push(Action::store(word, 0));
                }
                return Block::RETURN.exit;
            }
            Inst::Panic { message } => maker.panic(self.place(message)),
            Inst::AssertFailed { message, lhs, rhs } => {
                let sides = lhs.get().map(|_| [self.place(lhs), self.place(rhs)]);
                maker.fail_assertion(message.get().map(|message| self.place(message)), sides)
            }
            Inst::Stop(code) => maker.stop(code),
            _ => &|_, _| unreachable!("MIR says that control never gets here"),
        })
    }

    fn instruction(&mut self, inst: Inst) {
        let (maker, source) = (self.maker, self.source);
        let dest = inst.dst().and_then(|dst| dst.local()).map_or(self.scratch, |dst| self.locals[dst].frame_offset());
        let word = match inst {
            Inst::Copy { dst, src } => return maker.copy(self.place(src), self.place(dst), &mut self.actions),
            Inst::Move { dst, src } => return maker.transfer(self.place(src), self.place(dst), &mut self.actions),
            Inst::Borrow { src, .. } => return maker.borrow(self.place(src), dest, &mut self.actions),
            Inst::Drop { place } => return self.with_place(place, Maker::release),
            Inst::Unshare { array } => return self.with_place(array, Maker::unshare),
            Inst::Unary { op, ty, src, .. } => maker.unary(op, ty, self.word(src), dest),
            Inst::Binary { op, ty, lhs, rhs, .. } => maker.binary(op, ty, self.word(lhs), self.word(rhs), dest),
            Inst::Compare { op, lhs, rhs, .. } => maker.compare_any(op, self.place(lhs), self.place(rhs), dest),
            Inst::Convert { how, from, to, src, .. } if number::is_identity(how, from, to) => self.word(src),
            Inst::Convert { how, from, to, src, .. } => maker.convert(how, from, to, self.word(src), dest),
            Inst::IsUnique { array, .. } => maker.is_unique(self.place(array), dest),
            Inst::Length { src, .. } => maker.length(self.place(src), dest),
            Inst::Variant { src, .. } => maker.load(self.place(src), dest),
            Inst::SizeOf { ty, .. } => Operand::Const(self.loader.shape(ty).stride as u64),
            Inst::Build { dst, variant, fields } => return self.build(self.locals[dst], variant, fields),
            Inst::Array { dst, elements } => return self.array(self.locals[dst], elements),
            Inst::Repeat { dst, value } => Operand::Code(maker.fill(self.locals[dst].shape, self.place(value), dest)),
            Inst::Concat { dst, parts } => {
                let (string, mut places) = (self.locals[dst], self.places(parts));
                let appends = source.operands[parts].first().is_some_and(|first| first.is_moved());
                if appends {
                    maker.transfer(places.remove(0), string, &mut self.actions);
                }
                Operand::Code(maker.join(string, appends, &places))
            }
            Inst::Builtin { op, dst, args } => {
                Operand::Code(maker.builtin(op, &self.places(args), self.locals[dst].shape, dest))
            }
            Inst::Raw { op, dst, args } => return self.primitive(dst, dest, args, |invocation| invocation.raw(op)),
            Inst::Call { dst, func, args, site } => return self.call(dst, dest, func, args, site),
            Inst::Print { value } => Operand::Code(maker.print(self.place(value))),
            Inst::Flush => Operand::Code(maker.flush()),
            _ => unreachable!("{inst:?} is no plain instruction"),
        };
        self.actions.push(Action::store(word, dest));
    }

    fn with_place(&mut self, operand: mir::Operand, make: fn(Maker<'a>, Place<'a>) -> Action<'a>) {
        let place = self.place(operand);
        self.actions.push(make(self.maker, place));
    }

    fn place(&mut self, operand: mir::Operand) -> Place<'a> {
        let (ty, bits) = match operand.kind() {
            OperandKind::Local(local) | OperandKind::Moved(local) => return self.locals[local],
            OperandKind::Const(value) => {
                return self.loader.constant(value, self.source.type_of(self.loader.program.pool(), operand));
            }
            OperandKind::Part(part) => {
                let mir::Part { base, step, .. } = self.source.parts[part];
                return match step {
                    Step::Field(field) => self.place(base).field(0, field),
                    Step::Payload { variant, field } => self.place(base).field(variant, field),
                    Step::Index(index) => {
                        let maker = self.checks.get(&[base, index]).copied().unwrap_or(self.maker);
                        maker.element(self.place(base), self.word(index), false)
                    }
                };
            }
            OperandKind::Small(value) => (TypeId::I64, Bits::new(i64::from(value) as u64)),
            OperandKind::Scalar(id) => self.source.scalars[id],
            OperandKind::None => unreachable!("an absent operand is not read"),
        };
        self.maker.constant(bits.get(), self.loader.shape(ty))
    }

    fn places(&mut self, operands: List) -> Vec<Place<'a>> {
        self.source.operands[operands].iter().map(|&operand| self.place(operand)).collect()
    }

    fn word(&mut self, operand: mir::Operand) -> Operand<'a> {
        match self.source.constant_bits(operand) {
            Some(word) => Operand::Const(word),
            None => self.maker.load(self.place(operand), self.scratch),
        }
    }

    fn build(&mut self, whole: Place<'a>, variant: u32, fields: List) {
        if whole.shape.is_enum() {
            // First, since fields may lie in the rest of that word.
            self.actions.push(Action::Set { word: variant.into(), to: whole.frame_offset() });
        }
        for (field, value) in (0..).zip(self.places(fields)) {
            self.maker.transfer(value, whole.field(variant, field), &mut self.actions);
        }
    }

    fn array(&mut self, whole: Place<'a>, elements: List) {
        let (element, values) = (whole.shape.element(), self.places(elements));
        let first = self.frame.reserve(values.len() * element.size);
        for (index, &value) in values.iter().enumerate() {
            self.maker.transfer(value, Place::slot(first + index * element.size, element), &mut self.actions);
        }
        self.actions.push(self.maker.pack(whole.shape, first, values.len(), whole.frame_offset()));
    }

    /// A primitive only reads its arguments, so those that were moved to it are dropped here.
    fn primitive(&mut self, dst: Local, dest: usize, args: List, make: impl FnOnce(Invocation<'a, '_>) -> Code<'a>) {
        let (maker, places) = (self.maker, self.places(args));
        let result = self.loader.shape(dst.get().map_or(TypeId::VOID, |dst| self.source.locals[dst].ty));
        self.actions.push(Action::Run(make(Invocation { maker, args: &places, result, dest })));
        let moved = self.source.operands[args].iter().zip(places).filter(|(operand, _)| operand.is_moved());
        self.actions.extend(moved.map(|(_, place)| maker.release(place)));
    }

    fn call(&mut self, dst: Local, dest: usize, func: FuncId, args: List, statement: NodeId) {
        let maker = self.maker;
        let site = CallSite::new(self.loader.program, func, maker.site, statement);
        let function = match self.loader.callee(func) {
            Callee::Function(function) => function,
            Callee::Host(function) => {
                self.actions.extend(self.loader.is_metered.then(|| maker.admit(site)));
                self.actions.extend(function.has_effect().then(|| maker.admit_effect()));
                return self.primitive(dst, dest, args, |invocation| invocation.host(function));
            }
            Callee::Extern => {
                return self
                    .actions
                    .extend([maker.admit_effect(), Action::Run(maker.refuse("call an `extern` function"))]);
            }
        };
        let base = self.frame.reserve(function.head_size.max(WORD));
        let (mut arguments, mut returns) = (Vec::new(), Vec::new());
        for (place, parameter) in self.places(args).into_iter().zip(function.params) {
            let slot = base + parameter.offset;
            match parameter.passing {
                Passing::Owned => maker.transfer(place, Place::slot(slot, place.shape), &mut arguments),
                Passing::Borrowed => maker.borrow(place, slot, &mut arguments),
                _ => returns.extend(maker.lend(place, parameter, base, &mut arguments)),
            }
        }
        self.actions.push(Action::Run(maker.call(function, site, &arguments, base, dest)));
        self.actions.append(&mut returns);
        if let Some(shape) = function.result.filter(|shape| !shape.is_plain) {
            maker.transfer(Place::slot(base, shape), Place::slot(dest, shape), &mut self.actions);
        }
    }
}
