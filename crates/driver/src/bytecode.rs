//! Compiles a program to bytecode, and runs that in the sandbox.

use cerune_base::{NodeId, NodeRef, StopCode, one_line};
use cerune_exec::{Call, Detail, Ending, Host, Reason, Stop};
use cerune_hir::{FunctionKind, Instance, Node, Program, TypeId};
use cerune_opt::Consumer;
use cerune_vm::{Bytecode, Reporting, Verified};

use crate::{Compilation, Error, Result};

impl Compilation {
    /// The compilation must be for [`cerune_base::Platform::Hosted`].
    pub fn bytecode(&self) -> Bytecode {
        let program = self.portable_for(Consumer::Interpreter);
        self.timer.stage("bytecode", || cerune_vm::compile(&program))
    }

    /// Under [`Reporting::Record`] it never ends as [`Ending::Stopped`].
    pub fn run_bytecode(&self, host: &mut Host, reporting: Reporting) -> Result<Ending> {
        let program = self.portable_for(Consumer::Interpreter);
        let image = self.timer.stage("bytecode", || Verified::new(cerune_vm::compile(&program).image));
        let failure = |cause: String| Error(format!("failed to run the bytecode: {}", one_line(&cause)));
        let image = image.map_err(failure)?;
        match self.timer.stage("run", || cerune_vm::run(&image, host, reporting)) {
            cerune_vm::Ending::Exited(status) => Ok(Ending::Exited(status)),
            cerune_vm::Ending::Stopped(stop) => Ok(Ending::Stopped(self.describe_stop(stop, &program.image))),
            cerune_vm::Ending::Failed(cause) => Err(failure(cause)),
        }
    }

    /// The stop as the other executors would give it.
    fn describe_stop(&self, stop: cerune_vm::Stop, image: &cerune_pir::Image) -> Stop {
        let unit = self.unit();
        // A call that is a statement is shown through its `;`.
        let call_in = |site: NodeRef| {
            let (body, node) = (unit.body(site.func), NodeId(site.node.0 + 1));
            let is_statement = matches!(body.nodes.get(node), Some(&Node::Discard { value }) if value == site.node);
            if is_statement && body.types[site.node] == TypeId::VOID { NodeRef { node, ..site } } else { site }
        };
        // The call of a function value is that of the glue before it, and an adapter stands for the function after it.
        let (mut site_of_glue, mut is_adapted) = (None, false);
        let calls = stop.calls.iter().filter_map(|call| {
            let callee = image.functions[call.function as usize].id;
            let site = self.numbering().node(call.site).map(call_in);
            let instance = unit.pool().instance(callee);
            if matches!(instance, Instance::Glue { .. }) {
                site_of_glue = site;
                return None;
            }
            let was_adapted = std::mem::replace(&mut is_adapted, matches!(instance, Instance::Adapter(_)));
            let signature = unit.signature(callee);
            match signature.kind {
                FunctionKind::Closure => Some(Call { callee, site: site_of_glue.take().or(site) }),
                FunctionKind::Plain | FunctionKind::Export if !signature.source.is_bundled() && !was_adapted => {
                    Some(Call { callee, site })
                }
                _ => None,
            }
        });
        let reason = match stop.code {
            Some(code) if stop.text.is_empty() => Reason::Code { code, detail: Detail::None },
            Some(code @ StopCode::AssertionFailed) if let Some(detail) = read_comparison(&stop.text) => {
                Reason::Code { code, detail }
            }
            Some(code) => Reason::Code { code, detail: Detail::Message(stop.text) },
            None => self.read_record(&stop.text),
        };
        Stop { reason, site: self.numbering().node(stop.site), calls: calls.collect() }
    }

    fn read_record(&self, text: &str) -> Reason {
        let line = text.lines().next().unwrap_or_default().trim_start_matches("cerune: ");
        let record = line.rsplit_once(" node=").or(line.rsplit_once(" origin=")).map_or(line, |(record, _)| record);
        let refused = || {
            let number: u32 = record.strip_prefix("call-v1 ")?.rsplit_once("function=")?.1.parse().ok()?;
            let callee = *self.unit().functions().iter().find(|&&func| self.unit().function_number(func) == number)?;
            Some(Reason::DepthLimit { limit: self.options.limits.call_depth?, callee })
        };
        refused().unwrap_or_else(|| Reason::Record(record.to_owned()))
    }
}

/// Takes apart what lowered code says of a failed comparison, unless the program's own text leaves that in doubt.
fn read_comparison(text: &str) -> Option<Detail> {
    let split = |text, label| str::split_once(text, label).filter(|(_, rest)| !rest.contains(label));
    let (before, sides) = split(text, "left: ")?;
    let message = if before.is_empty() { None } else { Some(before.strip_suffix("; ")?.to_owned()) };
    let (left, right) = split(sides, ", right: ")?;
    Some(Detail::Assertion { message, sides: Some([left.to_owned(), right.to_owned()]) })
}
