//! The pass `specialize`: gives a known function to its callee as a type, and calls it directly.
//!
//! A closure or function that is written as an argument, or as the value of an immutable variable, is *known*. If
//! all that is ever done with it is to call it, it needs no buffer and no number. Its bare captures are passed
//! instead, to a copy of the callee that is made for it, and each call of it becomes a plain one.
//!
//! This works on HIR, before ownership is decided, so the closure borrows what it only reads, as any function does.
//!
//! Why it is safe:
//! - Only immutable locals change their type, and only if `uses` has shown that each mention calls the local or passes
//!   it to another such. So each direct call goes where the dispatcher would have sent it, with the same captures.
//! - The captures are evaluated at the same point and held as long. Only the buffer around them is gone, which nothing
//!   can see but a limit on the heap. Under a limit the driver does not specialize.
//! - Nodes keep their numbers and spans, and a copy names the nodes of its original, so a stop has the same record.
//!
//! A function is also copied to borrow a tree that its caller keeps; `lending` has the argument for that.
//!
//! A copy depends only on what it is given, never on which worker asked first. `uses` bounds their size.

mod lending;
mod rewrite;
mod uses;

use std::sync::{Arc, OnceLock};

use cerune_base::{FileId, FuncId, Numbering, Set, Slots, SourceFile};
use cerune_hir::{Body, FunctionKind, GenericArg, Instance, InternPool, Modes, Program, Signature, TypeId};

use self::rewrite::Rewritten;
use self::uses::Uses;

/// A checked program as `specialize` leaves it. Each body is rewritten when it is first asked for.
pub struct Specialized<'a> {
    original: &'a dyn Program,
    original_modes: Modes,
    functions: Slots<FuncId, Facts>,
    /// Whether each type holds one that holds itself.
    trees: Slots<TypeId, OnceLock<bool>>,
}

#[derive(Default)]
struct Facts {
    /// Only of a copy.
    signature: OnceLock<Signature>,
    /// `None` if it stays as it is.
    rewritten: OnceLock<Option<Box<Rewritten>>>,
    uses: OnceLock<Uses>,
    /// The positions at which it may be given a known function.
    open_parameters: OnceLock<Box<[usize]>>,
    owned_trees: OnceLock<Box<[usize]>>,
}

/// No lock is held meanwhile, since checking a body may wait for other workers.
fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}

impl<'a> Specialized<'a> {
    pub fn new(original: &'a dyn Program) -> Self {
        Self { original, original_modes: Modes::default(), functions: Slots::default(), trees: Slots::default() }
    }

    /// The closures and adapters that `func` mentions, but of which it makes no function value.
    pub(crate) fn only_called_by(&self, func: FuncId) -> Set<FuncId> {
        self.rewritten(func).into_iter().flat_map(|rewritten| &rewritten.only_called).copied().collect()
    }

    pub(crate) fn rewritten_body(&self, func: FuncId) -> Option<Arc<Body>> {
        self.rewritten(func).map(|rewritten| Arc::clone(&rewritten.body))
    }

    fn rewritten(&self, func: FuncId) -> Option<&Rewritten> {
        let is_closure = |&callee: &FuncId| self.original.signature(callee).kind == FunctionKind::Closure;
        let rewrite = || {
            let (is_copy, lendings) = (self.source(func) != func, self.lendings(func));
            let changes = is_copy || !lendings.is_empty() || self.callees(func).iter().any(is_closure);
            changes.then(|| Box::new(self.rewrite(func, &lendings)))
        };
        cached(&self.functions[func].rewritten, rewrite).as_deref()
    }

    /// The known functions that a copy is made for, by position.
    fn given(&self, func: FuncId) -> &[(usize, FuncId)] {
        match self.pool().instance(func) {
            Instance::Specialized { given, .. } => given,
            _ => &[],
        }
    }

    fn source(&self, func: FuncId) -> FuncId {
        self.pool().unspecialized(func)
    }
}

impl Program for Specialized<'_> {
    fn pool(&self) -> &InternPool {
        self.original.pool()
    }

    fn file(&self, file: FileId) -> &SourceFile {
        self.original.file(file)
    }

    fn signature(&self, func: FuncId) -> &Signature {
        let Instance::Specialized { func: source, given, .. } = self.pool().instance(func) else {
            return self.original.signature(func);
        };
        cached(&self.functions[func].signature, || {
            let mut signature = self.original.signature(*source).clone();
            for &(position, known) in given {
                signature.params[position].ty = self.pool().captures_type(known);
            }
            signature
        })
    }

    fn body(&self, func: FuncId) -> &Body {
        self.rewritten(func).map_or_else(|| self.original.body(func), |rewritten| &rewritten.body)
    }

    /// Those of the source, which lead to all that the rewritten body can reach.
    fn callees(&self, func: FuncId) -> &[FuncId] {
        self.original.callees(self.source(func))
    }

    fn start(&self, func: FuncId) -> u32 {
        self.original.start(self.source(func))
    }

    fn function_number(&self, func: FuncId) -> u32 {
        self.original.function_number(self.source(func))
    }

    fn traced_numbering(&self) -> Option<&Numbering> {
        self.original.traced_numbering()
    }

    fn has_module(&self, module: &str) -> bool {
        self.original.has_module(module)
    }

    fn bundled(&self, module: &str, name: &str, args: &[GenericArg]) -> FuncId {
        self.original.bundled(module, name, args)
    }

    fn number(&self, numbering: &mut Numbering, functions: &[FuncId]) {
        self.original.number(numbering, &Vec::from_iter(functions.iter().map(|&func| self.source(func))));
    }

    /// A copy is `std:array::map<i64, i64>[main::fn]`, or `eval[&tree]` if it borrows that parameter.
    fn function_name(&self, func: FuncId) -> String {
        let mut name = self.original.function_name(self.source(func));
        for &(_, known) in self.given(func) {
            name.extend(["[", &self.original.function_name(known), "]"]);
        }
        let borrowed = self.pool().borrowed_by_copy(func);
        for (param, position) in self.signature(func).params.iter().zip(0..u64::BITS) {
            if borrowed >> position & 1 != 0 {
                name.extend(["[&", param.name.as_str(), "]"]);
            }
        }
        name
    }
}
