//! Runs a checked program in the sandbox.

use cerune_base::{Diagnostic, FuncId, NodeRef, Set};
use cerune_exec::{Ending, HeapStats, Host, Outcome, Stop};
use cerune_hir::{FunctionKind, Node, Program};
use cerune_stdlib::{CHECK_REGISTRY, RUN_MODULE};

use crate::{Compilation, Limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Executor {
    Hir,
    Mir,
}

impl Compilation {
    pub fn execute(&self, executor: Executor, entry: Option<FuncId>, host: &mut Host) -> Outcome {
        if let Some(trace) = &mut host.trace {
            trace.is_connected = self.options.with_trace;
        }
        let Some(entry) = entry else { return Outcome { ending: Ending::Finished, heap: HeapStats::default() } };
        let Limits { string_bytes, array_bytes, call_depth, .. } = self.options.limits;
        let counts_sites = self.options.heap_stats;
        let limits = cerune_exec::Limits { call_depth, string_bytes, array_bytes, counts_sites, ..Default::default() };
        let mut run = |func| match executor {
            Executor::Hir => cerune_exec::run_hir(self.unit(), func, &limits, host),
            Executor::Mir => cerune_exec::run_mir(self.unit(), func, &limits, host),
        };
        if self.unit().has_module(RUN_MODULE)
            && let Ending::Stopped(stop) = run(self.unit().bundled(CHECK_REGISTRY.0, CHECK_REGISTRY.1, &[])).ending
        {
            let ending = Ending::Stopped(Stop { site: None, calls: Vec::new(), ..stop });
            return Outcome { ending, heap: HeapStats::default() };
        }
        self.timer.stage("run", || run(entry))
    }

    /// An error at the first call of an `extern fn` that `roots` can reach, since no sandbox could hold that.
    pub fn refuse_externs(&self, roots: impl IntoIterator<Item = FuncId>) -> Result<(), Box<Diagnostic>> {
        let unit = self.unit();
        let mut pending: Vec<_> = roots.into_iter().collect();
        let mut seen: Set<_> = pending.iter().copied().collect();
        while let Some(caller) = pending.pop() {
            for &callee in unit.callees(caller) {
                let signature = unit.signature(callee);
                if signature.kind == FunctionKind::Extern {
                    let body = unit.body(caller);
                    let is_call = |node| matches!(body.nodes[node], Node::Call { func, .. } if func == callee);
                    let node = body.nodes.ids().find(|&node| is_call(node)).unwrap_or(body.root);
                    let message =
                        format!("`{}` is an `extern` function, which the sandbox cannot call", signature.name);
                    let error = Diagnostic::new(self.locate(NodeRef { func: caller, node }), message);
                    return Err(error.note("`cerune run-native` and `cerune build-exe` can call C").into());
                }
                if !signature.source.is_bundled() && seen.insert(callee) {
                    pending.push(callee);
                }
            }
        }
        Ok(())
    }
}
