//! Functions, and how they take their arguments.
//!
//! A frame starts with the result, then the parameters. It begins inside the caller's frame, above all that the caller
//! still needs, so the caller makes each argument where the callee reads it.

use std::cell::{Cell, OnceCell};

use bumpalo::Bump;
use cerune_base::{FuncId, Map, NodeId, NodeRef, ValueId};
use cerune_hir::{FunctionKind, Modes, Program, TypeId};
use cerune_stdlib::HostFn;

use crate::Limits;
use crate::handler::{Code, Maker, Place};
use crate::machine::{CallSite, Site};
use crate::value::{Constants, ValueShape, ValueShapes, WORD};

pub struct Function<'a> {
    pub id: FuncId,
    pub result: Option<&'a ValueShape<'a>>,
    pub params: &'a [Parameter<'a>],
    /// Of the result and the parameters.
    pub head_size: usize,
    /// Made at the first call.
    pub prepared: OnceCell<Prepared<'a>>,
    /// The same, once a call needs to do no more than run it. Until then its frame fits nowhere.
    pub direct: Cell<Prepared<'a>>,
}

#[derive(Clone, Copy)]
pub struct Prepared<'a> {
    pub code: Code<'a>,
    pub frame_size: usize,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub offset: usize,
    pub shape: &'a ValueShape<'a>,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// The callee drops it.
    Owned,
    /// The caller keeps it unchanged during the call; see [`Place::view`].
    Borrowed,
    /// An `inout` word, moved in and back out. In the word after it the caller may note where it came from.
    InoutWord,
    InoutAddress,
}

impl<'a> Parameter<'a> {
    /// Where the callee finds it.
    pub fn place(&self) -> Place<'a> {
        match self.passing {
            Passing::Owned | Passing::InoutWord => Place::slot(self.offset, self.shape),
            Passing::Borrowed => Place::view(self.offset, self.shape),
            Passing::InoutAddress => Place::pointer(self.offset, self.shape),
        }
    }

    pub fn size(&self) -> usize {
        if self.passing == Passing::InoutWord { 2 * WORD } else { self.place().frame_bytes() }
    }
}

/// What a call reaches.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Function(&'a Function<'a>),
    Host(HostFn),
    Extern,
}

/// The Rust that stands in for `func`, if any.
pub fn host_function(program: &dyn Program, func: FuncId) -> Option<HostFn> {
    let signature = program.signature(func);
    let is_candidate = signature.source.is_bundled() && signature.kind == FunctionKind::Plain;
    is_candidate.then(|| HostFn::find(&program.file(signature.file).name, signature.name.as_str()))?
}

/// The program as far as a run has met it.
pub struct Loader<'a> {
    pub arena: &'a Bump,
    pub program: &'a dyn Program,
    pub modes: Modes,
    /// Whether calls and iterations are counted.
    pub is_metered: bool,
    counts_sites: bool,
    shapes: ValueShapes<'a>,
    constants: Constants<'a>,
    callees: Map<FuncId, Callee<'a>>,
}

impl<'a> Loader<'a> {
    pub fn new(arena: &'a Bump, program: &'a dyn Program, limits: &Limits) -> Self {
        let (is_metered, counts_sites) = (limits.steps.is_some() || limits.call_depth.is_some(), limits.counts_sites);
        let (shapes, constants) = (ValueShapes::new(arena, program.pool()), Constants::new(arena, program.pool()));
        Self {
            arena,
            program,
            modes: Modes::default(),
            is_metered,
            counts_sites,
            shapes,
            constants,
            callees: Map::default(),
        }
    }

    /// Whether a loop must give the machine a chance to stop it.
    pub fn interrupts_loops(&self) -> bool {
        self.is_metered || cerune_base::quota::is_set()
    }

    pub fn maker(&self, func: FuncId, node: NodeId, within: Option<&'a CallSite<'a>>) -> Maker<'a> {
        let counts_site = self.counts_sites && self.is_users(func);
        Maker { arena: self.arena, site: Site { at: NodeRef { func, node }, within }, counts_site }
    }

    fn is_users(&self, func: FuncId) -> bool {
        let signature = self.program.signature(func);
        !signature.source.is_bundled() && signature.kind != FunctionKind::Invoke
    }

    pub fn environments(&self) -> crate::value::Environments<'a> {
        self.shapes.environments.clone()
    }

    pub fn shape(&mut self, ty: TypeId) -> &'a ValueShape<'a> {
        self.shapes.get(ty)
    }

    pub fn constant(&mut self, value: ValueId, ty: TypeId) -> Place<'a> {
        let shape = self.shape(ty);
        Place::constant(&mut self.constants, &mut self.shapes, value, shape)
    }

    pub fn callee(&mut self, func: FuncId) -> Callee<'a> {
        if let Some(&known) = self.callees.get(&func) {
            return known;
        }
        let callee = match host_function(self.program, func) {
            Some(host) => Callee::Host(host),
            None if self.program.signature(func).kind == FunctionKind::Extern => Callee::Extern,
            None => Callee::Function(self.declare(func)),
        };
        *self.callees.entry(func).or_insert(callee)
    }

    pub fn declare(&mut self, id: FuncId) -> &'a Function<'a> {
        let (arena, signature) = (self.arena, self.program.signature(id));
        let result = (signature.result != TypeId::VOID).then(|| self.shape(signature.result));
        let mut head_size = result.map_or(0, |shape| shape.size);
        let params = arena.alloc_slice_fill_iter(signature.params.iter().enumerate().map(|(index, param)| {
            let shape = self.shape(param.ty);
            let passing = match param.is_inout {
                true if shape.is_plain || shape.is_buffer() => Passing::InoutWord,
                true => Passing::InoutAddress,
                false if shape.is_counted && self.modes.of(self.program, id).is_owned(index) => Passing::Owned,
                false => Passing::Borrowed,
            };
            let parameter = Parameter { offset: head_size, shape, passing };
            head_size += parameter.size();
            parameter
        }));
        let direct = Cell::new(Prepared { code: &|_, _| Ok(0), frame_size: usize::MAX });
        arena.alloc(Function { id, result, params, head_size, prepared: OnceCell::new(), direct })
    }
}

/// Hands out the bytes of one frame, as a stack.
pub struct FrameLayout {
    pub top: usize,
    size: usize,
}

impl FrameLayout {
    pub fn new(function: &Function<'_>) -> Self {
        Self { top: function.head_size, size: function.head_size }
    }

    pub fn reserve(&mut self, bytes: usize) -> usize {
        self.top += bytes;
        self.size = self.size.max(self.top);
        self.top - bytes
    }

    /// A word that nothing keeps.
    pub fn scratch(&mut self) -> usize {
        self.size = self.size.max(self.top + WORD);
        self.top
    }

    pub fn size(&self) -> usize {
        self.size
    }
}
