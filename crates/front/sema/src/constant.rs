//! Evaluates constants, and the conditions that gate code.

use cerune_base::{
    Diagnostic, FileId, FuncId, Location, NodeId, NodeRef, Numbering, Set, SourceFile, SourceKind, Span, StopCode,
};
use cerune_exec::{Detail, Reason, Stop};
use cerune_hir::{Body, Constant, DeclId, FunctionKind, GenericArg, Instance, InternPool, Node, Program};
use cerune_hir::{Signature, TypeId};

use crate::body::Mark;
use crate::checker::{Checker, Worker};
use crate::fold::fold;
use crate::report::{Item, Report};
use crate::survey::MAX_INSTANCE_DEPTH;
use crate::unit::{Unit, publish};
use crate::wording;

/// How many constants may wait on each other, so that their evaluation fits in a worker's stack.
const MAX_DEPENDENCY_CHAIN: usize = 20_000;

pub(crate) struct Evaluated {
    pub ty: TypeId,
    /// `None` if the report has failed.
    pub value: Option<Constant>,
    /// The declarations whose bodies the value depends on.
    pub runs: Vec<DeclId>,
    /// The closures and adapters that the value holds.
    pub functions: Vec<FuncId>,
    pub report: Report,
}

/// The functions that the evaluation of a constant may run, and their declarations.
#[derive(Default)]
struct Reach {
    runs: Vec<DeclId>,
    seen: Set<FuncId>,
}

impl Unit {
    pub(crate) fn constant(&self, worker: &mut Worker, decl: DeclId) -> &Evaluated {
        publish::<Box<_>>(&self.decls[decl].constant, || {
            worker.evaluating.push(decl);
            worker.is_evaluating.insert(decl);
            let evaluated = Checker::new(self, worker, decl, &[]).evaluate();
            worker.evaluating.pop();
            worker.is_evaluating.remove(&decl);
            Box::new(evaluated)
        })
    }
}

impl Checker<'_> {
    /// The type and value of the constant `decl`, which is named at `span`.
    pub fn use_constant(&mut self, decl: DeclId, span: Span) -> (TypeId, Option<Constant>) {
        let unit = self.unit;
        if unit.decls[decl].constant.get().is_none() {
            if self.worker.is_evaluating.contains(&decl) {
                self.constant_cycle(decl, span);
                return (TypeId::ERROR, None);
            }
            if self.worker.evaluating.len() >= MAX_DEPENDENCY_CHAIN {
                self.error_at(span, format!("constants depend on each other more than {MAX_DEPENDENCY_CHAIN} deep"));
                return (TypeId::ERROR, None);
            }
        }
        let evaluated = unit.constant(self.worker, decl);
        if evaluated.value.is_none() {
            self.poison();
            self.need(Item::Function(unit.instantiate(decl, &[])), span);
        }
        (evaluated.ty, evaluated.value)
    }

    #[cold]
    fn constant_cycle(&mut self, decl: DeclId, span: Span) {
        let name = |decl| self.unit.syntax(decl).name.symbol;
        let others: Vec<_> =
            self.worker.evaluating.iter().skip_while(|&&open| open != decl).skip(1).map(|&open| name(open)).collect();
        let error = self
            .diagnostic(span, format!("the constant `{}` depends on itself", name(decl)))
            .label("its value is needed here")
            .related(self.unit.name_location(decl), "to work out this constant");
        self.error(match others.is_empty() {
            true => error,
            false => error.note(format!("the cycle passes through {}", wording::listing(&others))),
        });
    }

    fn evaluate(&mut self) -> Evaluated {
        let unit = self.unit;
        let func = unit.instantiate(self.id, &[]);
        let ty = unit.declared(self.worker, func).signature.result;
        let mut reach = Reach::default();
        self.check_reachable(func, None, &mut reach);
        let value = (!self.report.has_failed()).then(|| self.run(func, &mut reach)).flatten();
        let functions = match value {
            Some(Constant::Pooled(value)) if self.contents(ty).has_function => unit.pool.functions_in(value),
            _ => Vec::new(),
        };
        Evaluated { ty, value, runs: reach.runs, functions, report: self.take_report() }
    }

    fn run(&mut self, func: FuncId, reach: &mut Reach) -> Option<Constant> {
        let unit = self.unit;
        let body = unit.body(func);
        let value = crate::body::returned_value(body);
        fold(&unit.pool, body, value).or_else(|| {
            // A function value is held to the rules only once it is called.
            let mut may_call = |callee| {
                self.check_reachable(callee, Some(body.spans[value]), reach);
                !self.report.has_failed()
            };
            match cerune_exec::evaluate_constant(unit, func, &unit.options.constant_limits(), &mut may_call) {
                Ok(value) => return Some(value),
                Err(stop) if !self.report.has_failed() => self.stopped(func, body.spans[value], &stop),
                Err(_) => {}
            }
            None
        })
    }

    /// Checks every function that `root` can reach, and that none does input or output. Unless it is the initializer
    /// itself, `call` is the part of that which leads to it.
    fn check_reachable(&mut self, root: FuncId, call: Option<Span>, Reach { runs, seen }: &mut Reach) {
        let unit = self.unit;

        // Each function, with the call in the initializer that leads to it, and the instances on the way.
        let mut pending = vec![(root, call, 0)];
        while let Some((func, call, depth)) = pending.pop() {
            let (decl, _) = unit.origin(func);
            let body = unit.kept_body(self.worker, func);
            let (declared, checked) = (unit.declared(self.worker, func), unit.checked(self.worker, func));
            runs.push(decl);
            self.report.reads.extend(declared.report().reads.iter().chain(&checked.report.reads));
            self.report.is_poisoned |= checked.report.has_failed();
            if depth > MAX_INSTANCE_DEPTH {
                self.error(wording::endless_instances(self.at(call.unwrap_or(self.decl.name.span))));
                break;
            }
            if seen.len() > unit.instance_limit {
                self.error(wording::too_many_instances(
                    self.at(call.unwrap_or(self.decl.name.span)),
                    unit.instance_limit,
                ));
                break;
            }
            for (node, &kind) in body.nodes.iter().filter(|_| !checked.report.has_failed()) {
                let span = call.unwrap_or(body.spans[node]);
                let here = || unit.locate(decl, body.spans[node]);
                if self.rejects_extensions() {
                    self.check_v02_constant(kind, body.types[node], span);
                }
                match kind {
                    Node::Print { .. } | Node::Flush => self.forbidden(span, here(), "writes output"),
                    Node::Call { func: callee, .. } => {
                        let signature = &unit.declared(self.worker, callee).signature;
                        if signature.kind == FunctionKind::Extern {
                            if !signature.source.is_bundled() {
                                self.forbidden(span, here(), "calls an `extern` function");
                            }
                        } else if cerune_exec::does_input_or_output(unit, callee) {
                            self.forbidden(span, here(), "does input or output");
                        } else if signature.source != SourceKind::Runtime && seen.insert(callee) {
                            pending.push((callee, Some(span), depth + u32::from(!unit.origin(callee).1.is_empty())));
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    fn check_v02_constant(&mut self, node: Node, ty: TypeId, span: Span) {
        if !self.report.extensions.is_empty() {
            return;
        }
        if matches!(node, Node::Call { func, .. } if matches!(self.unit.pool.instance(func), Instance::Declared { .. }))
        {
            self.extension(span, "a call in a constant");
        } else if self.contents(ty).has_dynamic_array {
            self.extension(span, "a dynamic array in a constant");
        }
    }

    #[cold]
    fn forbidden(&mut self, span: Span, cause: Location, deed: &str) {
        if self.report.errors.is_empty() {
            let name = self.decl.name.symbol;
            let error = self.diagnostic(span, format!("the constant `{name}` reaches code that {deed}"));
            let error = self.with_cause(error, cause, format!("this {deed}"));
            self.error(error.note("a constant is evaluated at compile time, where there is no input or output"));
        }
    }

    /// Points at `cause` too, if that lies in user code and apart from the error.
    fn with_cause(&self, error: Diagnostic, cause: Location, text: String) -> Diagnostic {
        match cause {
            _ if cause == error.location => error.label(text),
            _ if self.unit.file(cause.file).kind.is_bundled() => error,
            _ => error.related(cause, text),
        }
    }

    #[cold]
    fn stopped(&mut self, func: FuncId, initializer: Span, stop: &Stop) {
        let unit = self.unit;
        let span_of = |site: NodeRef| unit.body(site.func).spans[site.node];
        let mut sites = stop.calls.iter().filter_map(|call| call.site).chain(stop.site);
        let span = sites.find(|site| site.func == func).map_or(initializer, span_of);
        let name = self.decl.name.symbol;
        let (problem, detail) = match &stop.reason {
            Reason::Code { code: code @ (StopCode::AllocationFailed | StopCode::StackOverflow), .. }
                if cerune_base::quota::spent().is_none() =>
            {
                let limit = unit.options.const_memory_limit;
                (format!("stops with {code}"), format!("`--const-memory-limit` gives it {limit} bytes"))
            }
            Reason::Code { code, detail } => (format!("stops with {code}"), describe(detail)),
            Reason::StepLimit { limit } => {
                (format!("takes more than {limit} steps"), "raise `--const-step-limit` if this does end".to_owned())
            }
            _ => ("cannot be evaluated".to_owned(), describe(&Detail::None)),
        };
        let error = self.diagnostic(span, format!("the constant `{name}` {problem}"));
        let cause = stop.site.map_or(error.location, |site| unit.locate(unit.origin(site.func).0, span_of(site)));
        // A default is a part of the initializer, wherever it is written.
        let is_of_default = |site: NodeRef| unit.signature(site.func).kind == FunctionKind::Default;
        if stop.calls.is_empty() && stop.site.is_some_and(is_of_default) && !unit.file(cause.file).kind.is_bundled() {
            let construction = error.location;
            let error = Diagnostic { location: cause, ..error }.label(detail);
            return self.error(error.related(construction, "the default is needed here"));
        }
        self.error(self.with_cause(error, cause, detail));
    }

    #[inline]
    pub fn constant_condition(&mut self, mark: &Mark, condition: NodeId) -> Option<bool> {
        self.constant_value(mark, condition).map(|value| matches!(value, Constant::Scalar(bits) if bits.get() != 0))
    }

    /// The value of `node`, which is made of all the nodes since `mark`, if it is constant and does not stop.
    #[inline]
    pub fn constant_value(&mut self, mark: &Mark, node: NodeId) -> Option<Constant> {
        let is_constant = |node: &Node| match *node {
            Node::Local(local) => local.0 >= mark.locals,
            Node::Call { .. } | Node::Raw { .. } | Node::SizeOf(_) | Node::Try { .. } | Node::Panic { .. } => false,
            Node::Return { .. } | Node::Break { .. } | Node::Continue { .. } | Node::Loop { .. } => false,
            Node::Print { .. } | Node::Flush | Node::Assert { .. } => false,
            _ => true,
        };
        if !self.draft.body.nodes.rows[mark.nodes as usize..].iter().all(is_constant) || self.report.has_failed() {
            return None;
        }
        fold(&self.unit.pool, &self.draft.body, node).or_else(|| self.run_draft(node))
    }

    /// Has the executor run the draft as a function that returns `value`.
    #[cold]
    fn run_draft(&mut self, value: NodeId) -> Option<Constant> {
        let (unit, mark) = (self.unit, self.draft.mark());
        self.draft.body.root = self.draft.returning(value);
        let signature = Signature {
            name: self.decl.name.symbol,
            kind: FunctionKind::Constant,
            file: self.file.id,
            source: self.file.source.kind,
            params: Box::default(),
            fixed_params: None,
            result: self.draft.body.types[value],
        };
        let func = unit.pool.intern_instance(Instance::Declared { decl: DeclId::NONE, args: Box::default() });
        let program = LoneFunction { unit, signature, body: &self.draft.body };
        let value =
            cerune_exec::evaluate_constant(&program, func, &unit.options.constant_limits(), &mut |_| false).ok();
        self.draft.truncate(&mark);
        value
    }
}

fn describe(detail: &Detail) -> String {
    match detail {
        Detail::Operands(text) | Detail::Message(text) | Detail::Assertion { message: Some(text), .. } => text.clone(),
        Detail::Assertion { sides: Some([left, right]), .. } => format!("left is {left}, right is {right}"),
        Detail::None | Detail::Assertion { .. } => "evaluation stops here".to_owned(),
    }
}

/// A program of one function, which calls nothing.
struct LoneFunction<'a> {
    unit: &'a Unit,
    signature: Signature,
    body: &'a Body,
}

impl Program for LoneFunction<'_> {
    fn pool(&self) -> &InternPool {
        &self.unit.pool
    }

    fn file(&self, file: FileId) -> &SourceFile {
        self.unit.file(file)
    }

    fn signature(&self, _: FuncId) -> &Signature {
        &self.signature
    }

    fn body(&self, _: FuncId) -> &Body {
        self.body
    }

    fn start(&self, _: FuncId) -> u32 {
        0
    }

    fn function_number(&self, _: FuncId) -> u32 {
        0
    }

    fn traced_numbering(&self) -> Option<&Numbering> {
        None
    }

    fn has_module(&self, module: &str) -> bool {
        self.unit.has_module(module)
    }

    fn bundled(&self, module: &str, name: &str, args: &[GenericArg]) -> FuncId {
        self.unit.bundled(module, name, args)
    }
}
