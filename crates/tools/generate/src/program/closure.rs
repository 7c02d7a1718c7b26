//! Function values: closures, declared functions as values, and calls of them.

use std::mem::{replace, take};

use super::function::{Exit, Frame, parameter};
use super::place::Use;
use super::types::{I64, Signature, Type};
use super::{Generator, WORK_BUDGET};

/// What a call of any function value is reckoned to cost. That leaves a closure room for one such call, so a variable
/// that is wrapped again and again makes a chain, and never a tree.
pub const CLOSURE_WORK: usize = 20;

impl Generator {
    fn any_signature(&mut self) -> Signature {
        let count = self.pick(&[0, 1, 1, 1, 2, 2, 3, 7]);
        let params = (0..count).map(|_| (self.light_type(6), self.tends_to("pass by inout", 25))).collect();
        Signature { params, result: self.chance(85).then(|| self.any_type()) }
    }

    /// A variable that holds a function, and a first use of it.
    pub(super) fn function_binding(&mut self) -> Option<String> {
        let declared = self.callee(|function| function.work <= CLOSURE_WORK).filter(|_| self.chance(30));
        let (ty, value) = match declared {
            Some(function) if !function.is_recursive => (function.signature().into(), function.name),
            _ => {
                let ty = self.any_signature().into();
                let value = self.value(&ty);
                (ty, value)
            }
        };
        let is_writable = self.chance(40);
        let binding = self.bind(&ty, is_writable, &value);
        Some(binding + &self.indirect_statement().unwrap_or_default())
    }

    /// Of a type that needs no context. Some go through memory, so that the compiler cannot tell which they are.
    pub(super) fn function_value(&mut self, signature: &Signature) -> String {
        let ty = Type::from(signature.clone());
        let one = |this: &mut Self| match this.variable(|variable, _| variable.ty == ty) {
            Some(variable) if this.random.bool() => variable.name,
            _ => this.closure(signature, true),
        };
        let value = one(self);
        match self.random.u32(..8) {
            0 => format!("unknown({value})"),
            1 => format!("either({}, {value}, {})", self.opaque(&Type::Bool), one(self)),
            2 => format!("({value}, 0).0"),
            _ => value,
        }
    }

    /// An argument whose parameter has this type.
    pub(super) fn function_argument(&mut self, signature: &Signature) -> String {
        match self.random.u32(..5) {
            0 => self.function_value(signature),
            choice => self.closure(signature, choice == 1),
        }
    }

    pub(super) fn closure(&mut self, signature: &Signature, is_annotated: bool) -> String {
        let exit = signature.result.clone().map_or(Exit::Void, Exit::With);
        let has_result_type = is_annotated || self.random.bool();
        let frame = Frame::leaving_by(if has_result_type { exit } else { Exit::None });
        let outer = (replace(&mut self.frame, frame), self.work, self.iterations, self.expression_depth);
        let (variables, expressions) = (self.scope.variables.clone(), take(&mut self.scope.expressions));
        self.scope.variables.iter_mut().for_each(|captured| captured.is_writable = false);
        (self.work, self.iterations) = (WORK_BUDGET - CLOSURE_WORK, 1);

        let text = self.scoped(|this| {
            let mut params = Vec::new();
            for (ty, is_inout) in &signature.params {
                let name = this.declare("p", ty, *is_inout);
                let bare = format!("{}{name}", if *is_inout { "inout " } else { "" });
                params.push(if is_annotated { parameter(&name, ty, *is_inout) } else { bare });
                this.scope.focus_on_last();
            }
            let result = if has_result_type { format!(" -> {}", signature.result_name()) } else { String::new() };
            format!("fn({}){result} {}", params.join(", "), this.closure_body(signature.result.as_ref()))
        });

        (self.frame, self.work, self.iterations, self.expression_depth) = outer;
        (self.scope.variables, self.scope.expressions) = (variables, expressions);
        text
    }

    fn closure_body(&mut self, result: Option<&Type>) -> String {
        let wants_block = result.is_none() || self.tends_to("give closures blocks", 30);
        let statements = if wants_block { self.inline_statements() } else { None };
        match (result, statements) {
            (None, statements) => format!("{{ {} }}", statements.unwrap_or_default()),
            (Some(ty), Some(statements)) => format!("{{ {statements}return {}; }}", self.expression(ty)),
            (Some(ty), None) => format!("=> {}", self.expression(ty)),
        }
    }

    /// A call of a function in a variable, and the guards of its `&` arguments.
    fn indirect_call(&mut self, wanted: impl Fn(&Signature) -> bool, usage: Use) -> Option<IndirectCall> {
        let variable = self.variable(|variable, _| variable.ty.signature().is_some_and(&wanted))?;
        let signature = variable.ty.signature().filter(|_| self.can_afford(CLOSURE_WORK))?;
        self.work += self.iterations * CLOSURE_WORK;
        let (args, guards) = self.arguments(&signature.params, usage)?;
        let text = format!("{}({})", variable.name, args.join(", "));
        Some(IndirectCall { text, guards, result: signature.result.clone() })
    }

    pub(super) fn indirect_value(&mut self, ty: &Type) -> Option<String> {
        Some(self.indirect_call(|signature| signature.result.as_ref() == Some(ty), Use::WriteUnguarded)?.text)
    }

    pub(super) fn indirect_statement(&mut self) -> Option<String> {
        let IndirectCall { text, guards, result } = self.indirect_call(|_| true, Use::Write)?;
        Some(self.use_of_call(&text, result.as_ref(), &guards))
    }

    pub(super) fn function_assignment(&mut self) -> Option<String> {
        let target = self.variable(|variable, _| variable.is_writable && variable.ty.signature().is_some())?;
        Some(format!("{} = {};\n", target.name, self.value(&target.ty)))
    }

    /// A closure that is handed to generic code of the program's own, or called where it is written.
    pub(super) fn applied_closure(&mut self, ty: &Type) -> Option<String> {
        if !self.can_afford(CLOSURE_WORK) {
            return None;
        }
        self.work += self.iterations * CLOSURE_WORK;
        let from = if self.random.bool() { I64 } else { self.light_type(6) };
        let (argument, signature) = (self.expression(&from), Signature::of(&[&from], ty));
        Some(match self.random.u32(..4) {
            0 => format!("({})({argument})", self.closure(&signature, true)),
            1 => format!("later({argument}, {})()", self.function_argument(&signature)),
            _ => format!("apply({argument}, {})", self.function_argument(&signature)),
        })
    }
}

struct IndirectCall {
    text: String,
    guards: Vec<String>,
    result: Option<Type>,
}
