//! Whether a call does anything but give a result and change its `inout` arguments.

use cerune_base::{FuncId, Set};
use cerune_hir::{FunctionKind, Node, Program};

use crate::Linter;

/// A function that reaches more than this many others is taken to have an effect.
const MOST_CALLEES: usize = 200;

/// The bundled modules that only compute, unless they are given a function to call.
const COMPUTING_MODULES: [&str; 12] = [
    "rt:format",
    "rt:prelude",
    "std:array",
    "std:deque",
    "std:heap",
    "std:json",
    "std:map",
    "std:math",
    "std:num",
    "std:path",
    "std:set",
    "std:text",
];

/// A `panic` or `assert` is an effect, since a function may be called for its check. A failed operation is not.
pub fn may_have_effect(linter: &Linter, func: FuncId) -> bool {
    let unit = linter.unit;
    let (mut pending, mut seen) = (vec![func], Set::default());
    while let Some(func) = pending.pop() {
        let signature = unit.signature(func);
        if seen.len() > MOST_CALLEES || matches!(signature.kind, FunctionKind::Extern | FunctionKind::Invoke) {
            return true;
        }
        if signature.source.is_bundled() {
            let takes_function = signature.params.iter().any(|param| unit.pool().function_type(param.ty).is_some());
            if takes_function || !COMPUTING_MODULES.contains(&unit.file(signature.file).name.as_str()) {
                return true;
            }
            continue;
        }
        let Ok(body) = unit.check(func) else { return true };
        for node in &body.nodes.rows {
            match *node {
                Node::Print { .. } | Node::Flush | Node::Assert { .. } | Node::Panic { .. } => return true,
                Node::Call { func, .. } if seen.insert(func) => pending.push(func),
                _ => {}
            }
        }
    }
    false
}
