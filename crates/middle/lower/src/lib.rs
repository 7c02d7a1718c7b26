//! Lowers Cerune's MIR to the portable IR: layout and runtime calls.
//!
//! A function's PIR depends only on its own HIR, the types that it uses and how its callees take their parameters,
//! so workers lower functions in any order.

mod arithmetic;
mod builder;
mod compare;
mod convert;
mod data;
mod dispatch;
mod format;
mod glue;
mod image;
mod order;
mod sharing;
mod specialize;
mod summary;
mod switch;
mod translate;
mod value;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cerune_base::{FuncId, Platform};
use cerune_hir::{Body, Modes, Program, TypeId};
use cerune_pir::{Function, Origin, Synthetic};
use cerune_stdlib::Runtime;

use builder::{Builder, Memo};
pub use cerune_layout::{self as layout, Layout, Layouts};
use glue::Glue;
pub use specialize::Specialized;
pub use summary::Summary;
use translate::Translator;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub platform: Platform,
    /// With a limit, user code counts its calls.
    pub call_depth_limit: Option<u64>,
    /// What a failed check calls.
    pub stop: Runtime,
    /// Gives each variable a place of its own, and fills in [`Function::bindings`].
    pub debug: bool,
    /// User code leaves each index and length in the runtime's state before it checks them, for a stop to show.
    pub notes_indices: bool,
    /// For code that no pass will see. Types of one layout share the code that only stores them, and structs are
    /// copied as bytes, so regions would tell a pass little.
    pub is_compact: bool,
    /// There is a block of state for each of [`cerune_pir::abi::state::CALLERS`].
    pub serves_threads: bool,
    /// The program imports `std:parallel`, so each effect must first be admitted.
    pub is_parallel: bool,
    /// A slice of a string that is only appended or compared is not copied.
    pub lends_slices: bool,
}

/// What all workers share while they lower one program.
pub struct Lowering<'a> {
    program: &'a dyn Program,
    /// The same as `program`, if that is specialized.
    specialized: Option<&'a Specialized<'a>>,
    options: Options,
    modes: Modes,
    /// Where the program starts; `None` until all of it is checked.
    roots: Option<Vec<FuncId>>,
    callables: std::sync::OnceLock<dispatch::Callables>,
    /// Tells this lowering from all others, whose ids may mean other things.
    serial: u64,
}

/// One worker's buffers. They may serve one [`Lowering`] after another.
#[derive(Default)]
pub struct Scratch {
    tables: translate::Tables,
    memo: Memo,
    memo_serial: u64,
}

impl<'a> Lowering<'a> {
    pub fn new(program: &'a dyn Program, options: Options) -> Self {
        static LAST_SERIAL: AtomicU64 = AtomicU64::new(0);
        Self {
            program,
            specialized: None,
            options,
            modes: Modes::default(),
            roots: None,
            callables: Default::default(),
            serial: LAST_SERIAL.fetch_add(1, Ordering::Relaxed) + 1,
        }
    }

    pub fn specialized(program: &'a Specialized<'a>, options: Options) -> Self {
        Self { specialized: Some(program), modes: Modes::inferring_closures(), ..Self::new(program, options) }
    }

    pub fn program(&self) -> &'a dyn Program {
        self.program
    }

    /// The HIR to lower for `func`, which is no glue, if that is not the checked one.
    pub fn rewritten_body(&self, func: FuncId) -> Option<Arc<Body>> {
        self.specialized?.rewritten_body(func)
    }

    /// How each function takes its parameters.
    pub fn modes(&self) -> &Modes {
        &self.modes
    }

    /// Lowers a source function, given its HIR and MIR, or else generates glue, into `function`.
    pub fn function(
        &self,
        func: FuncId,
        source: Option<(&Body, &cerune_mir::Function)>,
        function: &mut Function,
        scratch: &mut Scratch,
    ) -> Summary {
        let Scratch { tables, memo, memo_serial } = scratch;
        if std::mem::replace(memo_serial, self.serial) != self.serial {
            *memo = Memo::default();
        }
        function.reset(func);
        memo.mentions.start(source.map(|(body, _)| body));
        if let Some((body, mir)) = source {
            let builder = Builder::new(self, function, memo, Origin::synthetic(Synthetic::Frame));
            Translator::run(builder, mir, tables, body);
        } else {
            let (kind, subject) = Glue::of(self.program.pool(), func).expect("only glue has no source");
            Builder::new(self, function, memo, Origin::synthetic(Synthetic::Glue)).generate(kind, subject);
        }
        if self.options.is_compact && function.is_bundled {
            sharing::widen_regions(function);
        }
        debug_assert_eq!(cerune_pir::verify(function), Ok(()), "lowering `{}`", self.name(func));
        memo.mentions.finish(function, source.map(|(body, _)| body))
    }

    /// The function that starts the runtime, calls `main` and exits: [`cerune_pir::Image::entry`].
    pub fn entry(&self, main: Option<FuncId>) -> FuncId {
        Glue::entry_for(self.program, main).instance(self.program.pool(), main.unwrap_or(FuncId::NONE).0)
    }

    /// What [`Self::entry`] is for most programs. It takes no look at any body.
    pub fn usual_entry(&self, main: FuncId) -> FuncId {
        Glue::Entry.instance(self.program.pool(), main.0)
    }

    /// [`cerune_pir::Image::stop`]. Checks do not mention it, so it is a root beside the entry.
    pub fn stop(&self) -> FuncId {
        self.program.bundled(self.options.stop.module(), self.options.stop.name(), &[])
    }

    /// [`cerune_pir::Image::send_early`], which is another root. A library keeps what waits for its next call.
    pub fn send_early(&self, entry: Option<FuncId>) -> Option<FuncId> {
        let is_wanted = entry.is_some() && self.options.platform == Platform::Wasi;
        is_wanted.then(|| self.program.bundled(Runtime::SendEarly.module(), Runtime::SendEarly.name(), &[]))
    }

    /// What people call a function, glue included.
    pub fn name(&self, func: FuncId) -> String {
        let pool = self.program.pool();
        match Glue::of(pool, func) {
            Some((kind, _)) if kind.is_entry() => "glue::entry".into(),
            Some((kind, ty)) => format!("glue::{kind}<{}>", pool.type_name(TypeId(ty))),
            None => self.program.function_name(func),
        }
    }
}
