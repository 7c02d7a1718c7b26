//! Runs a checked program in the sandbox.

use std::ffi::OsString;
use std::path::Path;

use cerune_base::{Diagnostic, FuncId, NodeRef, Set};
use cerune_exec::{Ending, FileRoot, HeapStats, Host, Outcome};
use cerune_hir::{FunctionKind, Node, Program};

use crate::{Compilation, Error, Limits, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Executor {
    Hir,
    Mir,
}

impl Compilation {
    pub fn execute(&self, executor: Executor, entry: Option<FuncId>, host: &mut Host) -> Outcome {
        let Some(entry) = entry else { return Outcome { ending: Ending::Finished, heap: HeapStats::default() } };
        let Limits { string_bytes, array_bytes, call_depth, .. } = self.options.limits;
        let limits = cerune_exec::Limits { call_depth, string_bytes, array_bytes, ..Default::default() };
        self.timer.stage("run", || match executor {
            Executor::Hir => cerune_exec::run_hir(self.unit(), entry, &limits, host),
            Executor::Mir => cerune_exec::run_mir(self.unit(), entry, &limits, host),
        })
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

/// This process's standard streams, with these arguments and files. A refusal is a record.
pub fn standard_host(arguments: Vec<OsString>, file_root: Option<&Path>, limits: &Limits) -> Result<Host<'static>> {
    let mut host = Host::standard();
    host.arguments = capture(arguments, limits)?;
    host.file_root = file_root.map(open_root).transpose()?;
    Ok(host)
}

pub fn open_root(path: &Path) -> Result<FileRoot> {
    FileRoot::open(path)
        .map_err(|code| Error(format!("file-v1 operation=connect phase=open-root code={code} origin=host")))
}

fn capture(arguments: Vec<OsString>, limits: &Limits) -> Result<Vec<String>> {
    let refuse = |code: &str| Error(format!("arguments-v1 phase=capture code={code}"));
    if arguments.len() as u64 > limits.argument_count {
        return Err(refuse("count-limit-exceeded"));
    }
    let mut bytes = 0;
    let capture = |(index, argument): (usize, OsString)| {
        bytes += argument.len() as u64;
        if bytes > limits.argument_bytes {
            return Err(refuse(&format!("byte-limit-exceeded index={index}")));
        }
        argument.into_string().map_err(|_| refuse(&format!("invalid-unicode index={index}")))
    };
    arguments.into_iter().enumerate().map(capture).collect()
}
