//! Builds MIR from HIR, in one walk.
//!
//! [`Moves`] has decided when each local moves and dies. What is left to own is temporaries: `held` lists those that
//! hold a value, and each is dropped when the operation that reads it is done, or on the way out of its scope.
//!
//! Invariant: nothing is emitted between a terminator and the next block that something jumps to, so every block can
//! be reached.

mod assign;
mod cleanup;
mod control;
mod dispatch;
mod expression;
mod matching;
mod strings;

use cerune_base::{FuncId, Id, NodeId};
use cerune_hir::{
    Bits, Body, CellSet, InternPool, LocalId, Modes, Moment, Moves, Probe, Probes, Program, Raw, TypeId, When,
};

use self::cleanup::Cleanup;
use crate::{BlockId, Function, Inst, Local, LocalDecl, LocalKind, Operand, Origin, Part, Place, Step};

/// A worker's scratch space, which it reuses from one function to the next.
#[derive(Default)]
pub struct Builder {
    function: Function,
    moves: Moves,
    stacks: Stacks,
}

#[derive(Default)]
struct Stacks {
    /// Counted temporaries. One that is `Moved` is about to be handed to an operation.
    held: Vec<Operand>,
    /// The operands of the lists under way.
    operands: Vec<Operand>,
    loops: Vec<control::Targets>,
    fallbacks: Vec<matching::Fallback>,
    /// For each block, whether anything jumps to it.
    is_reached: Vec<bool>,
}

impl Builder {
    pub fn build(&mut self, program: &dyn Program, modes: &Modes, func: FuncId, body: &Body) -> &Function {
        self.moves.analyze(program, func, body, modes);
        self.function.reset(func);
        self.stacks.is_reached.clear();
        let probes = Probes::of(program, func, body);
        let mut emitter = Emitter {
            program,
            pool: program.pool(),
            body,
            modes,
            moves: &self.moves,
            probes: probes.as_ref(),
            out: std::mem::take(&mut self.function),
            stacks: std::mem::take(&mut self.stacks),
            is_open: false,
            returns: Cleanup::default(),
            returned_scalar: Local::NONE,
        };
        emitter.function();
        (self.function, self.stacks) = (emitter.out, emitter.stacks);
        debug_assert_eq!(crate::verify(program, modes, &self.function), Ok(()), "in `{}`", program.function_name(func));
        &self.function
    }

    /// What was built last.
    pub fn function(&self) -> &Function {
        &self.function
    }
}

struct Emitter<'a> {
    program: &'a dyn Program,
    pool: &'a InternPool,
    body: &'a Body,
    modes: &'a Modes,
    moves: &'a Moves,
    probes: Option<&'a Probes>,
    out: Function,
    stacks: Stacks,
    /// Whether control can be where the next instruction goes.
    is_open: bool,
    /// The ways out of the function that share their drops, and where they leave a scalar result meanwhile.
    returns: Cleanup,
    returned_scalar: Local,
}

impl Emitter<'_> {
    fn function(&mut self) {
        let signature = self.program.signature(self.out.id);
        self.out.locals.rows.extend(self.body.locals.iter().map(|(id, local)| {
            let kind = match signature.params.get(id.index()) {
                Some(param) if param.is_inout => LocalKind::Inout,
                _ if self.moves.is_view(id) => LocalKind::View,
                _ => LocalKind::Value,
            };
            LocalDecl { ty: local.ty, kind, name: local.name, is_addressed: false }
        }));
        self.out.param_count = signature.params.len() as u32;
        if !signature.result.is_scalar() && signature.result != TypeId::VOID {
            self.out.result = self.temporary(signature.result);
        }

        let entry = self.new_block();
        self.stacks.is_reached[entry.index()] = true;
        self.start(entry, Origin::FRAME);
        self.release(self.body.root, Moment::Before);
        self.statement(self.body.root);
        self.probe(self.body.root, When::Done);
        let end = if signature.result == TypeId::VOID { Inst::Return(Operand::NONE) } else { Inst::Unreachable };
        self.terminate(end, Origin::FRAME);
        self.finish_returns();
    }

    #[inline(always)]
    fn emit(&mut self, inst: Inst, origin: impl Into<Origin>) {
        if self.is_open {
            self.out.insts.push(inst);
            self.out.origins.push(origin.into());
        }
    }

    #[inline(always)]
    fn terminate(&mut self, inst: Inst, origin: impl Into<Origin>) {
        if self.is_open {
            self.out.each_successor(inst, |block| self.stacks.is_reached[block.index()] = true);
            self.emit(inst, origin);
            self.is_open = false;
        }
    }

    #[inline(always)]
    fn probe(&mut self, node: NodeId, when: When) {
        if let Some(probes) = self.probes {
            self.emit_probes(probes.at(node, when), node);
        }
    }

    #[cold]
    fn emit_probes(&mut self, probes: &[Probe], node: NodeId) {
        for probe in probes {
            let args = self.out.operands.push(&probe.map(Operand::from));
            self.emit(Inst::Raw { op: Raw::Trace, dst: Local::NONE, args }, node);
        }
    }

    #[inline(always)]
    fn emit_call(&mut self, call: Inst, node: NodeId) {
        self.probe(node, When::Calling);
        self.emit(call, node);
        self.probe(node, When::Done);
    }

    #[inline]
    fn jump(&mut self, target: BlockId, origin: NodeId) {
        self.terminate(Inst::Jump(target), origin);
    }

    #[inline]
    fn new_block(&mut self) -> BlockId {
        self.stacks.is_reached.push(false);
        self.out.block_count += 1;
        BlockId(self.out.block_count - 1)
    }

    /// Goes on in `block`, into which the block before it falls if it is still open.
    #[inline]
    fn start(&mut self, block: BlockId, origin: impl Into<Origin>) {
        let origin = origin.into();
        self.terminate(Inst::Jump(block), origin);
        self.is_open = self.stacks.is_reached[block.index()];
        self.emit(Inst::Label(block), origin);
    }

    #[inline]
    fn temporary(&mut self, ty: TypeId) -> Local {
        self.out.locals.push(LocalDecl { ty, kind: LocalKind::Value, name: None, is_addressed: false })
    }

    fn constant(&mut self, ty: TypeId, bits: u64) -> Operand {
        self.out.scalar(ty, Bits::new(bits))
    }

    #[inline]
    fn type_of(&self, operand: Operand) -> TypeId {
        self.out.type_of(self.pool, operand)
    }

    #[inline]
    fn part(&mut self, base: Place, step: Step, ty: TypeId) -> Place {
        self.out.parts.push(Part { base, step, ty }).into()
    }

    fn field(&mut self, base: Place, field: u32) -> Place {
        let ty = fields_of(self.pool, self.type_of(base), 0)[field as usize].ty;
        self.part(base, Step::Field(field), ty)
    }

    fn payload(&mut self, base: Place, variant: u32, field: u32) -> Place {
        let ty = fields_of(self.pool, self.type_of(base), variant)[field as usize].ty;
        self.part(base, Step::Payload { variant, field }, ty)
    }

    /// The number of the variant that the enum at `src` holds.
    fn variant_of(&mut self, src: Place, origin: NodeId) -> Operand {
        let dst = self.temporary(crate::variant_type(self.pool, self.type_of(src)));
        self.emit(Inst::Variant { dst, src }, origin);
        dst.into()
    }

    /// Gives `dst` the value of `src`, which has no more use for it.
    fn transfer(&mut self, dst: Place, src: Operand, origin: NodeId) {
        let src = src.local().map_or(src, Place::from);
        let is_counted = self.pool.is_counted(self.type_of(dst));
        self.emit(if is_counted { Inst::Move { dst, src } } else { Inst::Copy { dst, src } }, origin);
    }

    fn drop_if_counted(&mut self, place: Place, origin: NodeId) {
        if self.pool.is_counted(self.type_of(place)) {
            self.emit(Inst::Drop { place }, origin);
        }
    }

    /// Drops the locals and fields that die at this moment.
    #[inline(always)]
    fn release(&mut self, node: NodeId, moment: Moment) {
        if let Some(cells) = self.moves.dying(node, moment) {
            self.drop_cells(cells, node.into());
        }
    }

    fn drop_cells(&mut self, cells: &CellSet, origin: Origin) {
        self.moves.each_release(self.pool, cells, |release| {
            let place = release.fields.iter().fold(local(release.local).into(), |base, &field| self.field(base, field));
            self.emit(Inst::Drop { place }, origin);
        });
    }

    /// Ends the temporaries above `mark`, now that the operation that they were for is done.
    #[inline(always)]
    fn end_temporaries(&mut self, mark: usize, origin: NodeId) {
        while self.stacks.held.len() > mark {
            if let Some(place) = self.stacks.held.pop().filter(|held| !held.is_moved()) {
                self.emit(Inst::Drop { place }, origin);
            }
        }
    }

    /// Drops the temporaries above `mark` on a path that leaves their operations undone.
    fn abandon_temporaries(&mut self, mark: usize, origin: NodeId) {
        for at in (mark..self.stacks.held.len()).rev() {
            let place = self.stacks.held[at].local().expect("temporaries are locals").into();
            self.emit(Inst::Drop { place }, origin);
        }
    }
}

#[inline]
fn local(id: LocalId) -> Local {
    Local(id.0)
}

pub(crate) fn fields_of(pool: &InternPool, ty: TypeId, variant: u32) -> &[cerune_hir::Field] {
    &pool.definition(ty).expect("only a struct or enum has fields").variants[variant as usize].fields
}
