//! Functions and calls.

use std::mem::take;

use super::Generator;
use super::observe::show;
use super::place::{Place, Use, guarded};
use super::types::{I64, Signature, Type};
use crate::draft::removable;

/// A recursive function is entered with less fuel than this.
const FUEL: u32 = 4;

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Each with whether it is `inout`.
    params: Vec<(Type, bool)>,
    pub result: Option<Type>,
    /// Whether it has a first parameter for fuel, and may call itself with less.
    pub is_recursive: bool,
    is_quiet: bool,
    pub work: usize,
}

impl Function {
    pub fn signature(&self) -> Signature {
        Signature { params: self.params.clone(), result: self.result.clone() }
    }

    /// Its name after a dot, if its first parameter is `self`.
    fn method(&self) -> Option<&str> {
        Some(self.name.split_once("::")?.1)
    }
}

/// What a `return` takes.
#[derive(Clone, Default)]
pub enum Exit {
    /// There may be none.
    #[default]
    None,
    Void,
    With(Type),
}

/// Where the code under way may jump and what it may call back.
#[derive(Default)]
pub struct Frame {
    pub exit: Exit,
    /// Those that the loops around it allow.
    pub jumps: Vec<String>,
    recursion: Option<Recursion>,
}

impl Frame {
    pub fn leaving_by(exit: Exit) -> Self {
        Self { exit, ..Self::default() }
    }
}

struct Recursion {
    function: Function,
    fuel: String,
    calls_left: u32,
}

impl Generator {
    pub(super) fn start_function(&mut self, frame: Frame) {
        (self.frame, self.work, self.size, self.block_depth) = (frame, 0, 0, 3);
    }

    /// Declares a function, which later ones may call.
    pub(super) fn function(&mut self) {
        let mut function = self.signature();
        let exit = function.result.clone().map_or(Exit::Void, Exit::With);
        self.start_function(Frame::leaving_by(exit));
        let text = self.scoped(|this| this.quiet_if(function.is_quiet, |this| this.definition(&function)));
        // Two calls at each level of fuel make that many in all.
        function.work = (self.work + 1) * if function.is_recursive { 1 << FUEL } else { 1 };
        self.items.push(text);
        self.functions.push(function);
    }

    fn signature(&mut self) -> Function {
        let is_scalar = self.tends_to("write functions of numbers", 25);
        let mut params = Vec::new();
        for _ in 0..self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 7, 12]) {
            let ty = self.type_where(|ty| ty.is_scalar() || !is_scalar).unwrap_or(I64);
            params.push((ty, !is_scalar && self.tends_to("pass by inout", 25)));
        }
        let result = match self.random.u32(..10) {
            _ if is_scalar => self.type_where(Type::is_scalar),
            0 => None,
            1..=2 => params.first().map(|(ty, _)| ty.clone()),
            3..=4 => self.type_where(|ty| matches!(ty, Type::Option(_) | Type::Result(_))),
            5..=7 => Some(I64),
            _ => Some(self.any_type()),
        };
        let is_quiet = result.as_ref().is_some_and(Type::is_integer) && self.tends_to("keep functions quiet", 50);
        let is_recursive = self.tends_to("recurse", 15);
        let name = match params.first() {
            Some((owner @ (Type::Struct(_) | Type::Enum(_)), _)) if !is_recursive => self.fresh(&format!("{owner}::g")),
            _ => self.fresh("g"),
        };
        Function { name, params, result, is_recursive, is_quiet, work: 1 }
    }

    fn definition(&mut self, function: &Function) -> String {
        let (first, mut params, mut body) = (self.scope.variables.len(), Vec::new(), String::new());
        let fuel = function.is_recursive.then(|| self.declare("fuel", &I64, false));
        params.extend(fuel.iter().map(|fuel| format!("{fuel}: i64")));
        for (ty, is_inout) in &function.params {
            params.push(parameter(&self.declare("p", ty, *is_inout), ty, *is_inout));
        }
        if function.method().is_some() {
            params[0] = if function.params[0].1 { "inout self" } else { "self" }.to_owned();
            self.scope.variables[first].name = "self".to_owned();
        }
        if let Some(fuel) = fuel {
            let way_out = function.result.as_ref().map_or(String::new(), |ty| format!(" {}", self.atom(ty)));
            body += &format!("if {fuel} <= 0 {{\nreturn{way_out};\n}}\n");
            self.frame.recursion = Some(Recursion { function: function.clone(), fuel, calls_left: 2 });
        }
        // Small functions are the ones that get inlined.
        let length = if function.result.is_some() && self.tends_to("write small functions", 25) { 0 } else { 4 };
        if length > 0 {
            body += &self.body(length);
            body += &self.show_variables(first);
        }
        if let Some(ty) = &function.result {
            self.expression_depth = 2;
            let mut value = self.expression(ty);
            if let Some(total) = self.total().filter(|_| ty.is_integer()) {
                value = format!("{value} ^ wrap<{ty}>({total})");
            }
            body += &format!("return {value};\n");
        }
        let is_plain = function.params.iter().all(|(ty, is_inout)| ty.is_scalar() && !is_inout);
        let is_export = is_plain && function.result.as_ref().is_none_or(Type::is_scalar) && self.chance(20);
        let prefix = if is_export { "export " } else { "" };
        let result = function.signature().result_name();
        format!("{prefix}fn {}({}) -> {result} {{\n{body}}}\n", function.name, params.join(", "))
    }

    pub(super) fn body(&mut self, length: usize) -> String {
        let start = if self.is_quiet || self.random.bool() { self.atom(&I64) } else { self.opaque(&I64) };
        let mut text = removable(&self.bind(&I64, true, &start));
        for _ in 0..self.random.usize(..=length / 2) {
            let (ty, is_writable) = (self.any_type(), self.chance(75));
            text += &removable(&self.binding(&ty, is_writable));
        }
        text + &self.statements(length)
    }

    /// Makes the body of another function, which sees nothing of this one.
    pub(super) fn in_own_function(&mut self, make: impl FnOnce(&mut Self) -> String) -> String {
        let scope = take(&mut self.scope);
        let frame = take(&mut self.frame);
        let body = make(self);
        (self.scope, self.frame) = (scope, frame);
        body
    }

    /// Moves statements to a function of their own, which takes the variables that they mention. So any code may meet
    /// parameters in place of locals, inlining, and a recursion through two functions.
    pub(super) fn outlined(&mut self, make: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        let outer = (take(&mut self.frame.exit), take(&mut self.frame.jumps));
        let body = self.scoped(make);
        (self.frame.exit, self.frame.jumps) = outer;
        let (body, name) = (body?, self.fresh("g"));
        let words = Vec::from_iter(body.split(|c: char| !c.is_ascii_alphanumeric()));
        let (mut params, mut args) = (Vec::new(), Vec::new());
        for variable in &self.scope.variables[self.scope.constants..] {
            if words.contains(&variable.name.as_str()) {
                params.push(parameter(&variable.name, &variable.ty, variable.is_writable));
                args.push(format!("{}{}", if variable.is_writable { "&" } else { "" }, variable.name));
            }
        }
        self.items.push(format!("fn {name}({}) -> void {{\n{body}}}\n", params.join(", ")));
        Some(format!("{name}({});\n", args.join(", ")))
    }

    pub(super) fn perhaps_outlined(&mut self, make: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        if self.tends_to("outline loops", 40) { self.outlined(make) } else { self.scoped(make) }
    }

    pub(super) fn callee(&mut self, wanted: impl Fn(&Function) -> bool) -> Option<Function> {
        let is_fit = |function: &&Function| (function.is_quiet || !self.is_quiet) && self.can_afford(function.work);
        let callees = self.functions.iter().filter(is_fit).filter(|function| wanted(function));
        self.random.choice(Vec::from_iter(callees.cloned()))
    }

    /// A call, and the guards of its `&` arguments.
    pub(super) fn call(&mut self, callee: &Function, usage: Use) -> Option<(String, Vec<String>)> {
        let fuel = match &self.frame.recursion {
            Some(recursion) if recursion.function.name == callee.name => format!("{} - 1", recursion.fuel),
            _ => self.random.u32(..FUEL).to_string(),
        };
        let (mut args, guards) = self.arguments(&callee.params, usage)?;
        args.splice(..0, callee.is_recursive.then_some(fuel));
        self.work += self.iterations * callee.work;
        let head = match callee.method() {
            Some(method) if self.chance(75) => match args.remove(0) {
                receiver if callee.params[0].1 => format!("{}.{method}", &receiver[1..]),
                receiver => format!("({receiver}).{method}"),
            },
            _ => callee.name.clone(),
        };
        Some((format!("{head}({})", args.join(", ")), guards))
    }

    /// With the guards of those that take `&`.
    pub(super) fn arguments(&mut self, params: &[(Type, bool)], usage: Use) -> Option<(Vec<String>, Vec<String>)> {
        let (mut args, mut lent) = (Vec::new(), Vec::<Place>::new());
        for (ty, is_inout) in params {
            if !is_inout {
                args.push(self.expression(ty));
                continue;
            }
            let place = self.place(usage, |found| found == ty)?;
            if !lent.iter().all(|other| other.is_apart_from(&place)) {
                return None;
            }
            args.push(format!("&{}", place.text));
            lent.push(place);
        }
        Some((args, lent.into_iter().flat_map(|place| place.guards).collect()))
    }

    /// The passes may reuse the first result, unless the callee or what comes between has an effect.
    pub(super) fn same_call_twice(&mut self, ty: &Type) -> Option<String> {
        let callee = self.callee(|function| function.result.as_ref() == Some(ty) && ty.is_number())?;
        self.expression_depth = 0;
        let (call, _) = self.call(&callee, Use::WriteUnguarded)?;
        self.work += self.iterations * callee.work;
        let (between, operator) = (self.value(ty), self.total_operator(ty));
        Some(format!("(({call} {operator} {between}) {operator} {call})"))
    }

    /// The function under way, if it may call itself once more here.
    fn recursive_callee(&mut self, wanted: impl Fn(&Function) -> bool) -> Option<Function> {
        let recursion = self.frame.recursion.as_mut().filter(|it| self.iterations == 1 && wanted(&it.function))?;
        recursion.calls_left = recursion.calls_left.checked_sub(1)?;
        Some(recursion.function.clone())
    }

    pub(super) fn recursive_value(&mut self, ty: &Type) -> Option<String> {
        let callee = self.recursive_callee(|function| function.result.as_ref() == Some(ty))?;
        Some(self.call(&callee, Use::WriteUnguarded)?.0)
    }

    pub(super) fn call_statement(&mut self) -> Option<String> {
        let callee = self.recursive_callee(|_| true).or_else(|| self.callee(|_| true))?;
        let (call, guards) = self.call(&callee, Use::Write)?;
        Some(self.use_of_call(&call, callee.result.as_ref(), &guards))
    }

    pub(super) fn use_of_call(&mut self, call: &str, result: Option<&Type>, guards: &[String]) -> String {
        let target = result.and_then(|ty| self.place(Use::WriteUnguarded, |found| found == ty));
        let statement = match (result, target) {
            (None, _) => format!("{call};\n"),
            (_, Some(target)) if self.random.bool() => format!("{} = {call};\n", target.text),
            _ if self.chance(20) => format!("_ = {call};\n"),
            _ => format!("print({call});\n"),
        };
        guarded(guards, &statement)
    }

    /// Calls a function on new values, so that none goes unrun. A call in a loop has the compiler take it for hot.
    pub(super) fn exercise(&mut self, callee: &Function) -> String {
        let mut text = String::new();
        for _ in 0..self.pick(&[1, 1, 2]) {
            let mut args = Vec::from_iter(callee.is_recursive.then(|| self.random.u32(1..FUEL).to_string()));
            let (mut before, mut after) = (String::new(), String::new());
            for (ty, is_inout) in &callee.params {
                let value = if self.chance(70) { self.opaque(ty) } else { self.literal(ty) };
                if *is_inout {
                    let name = self.fresh("v");
                    before += &format!("mut {name}: = {value};\n");
                    after += &show(&name, ty);
                    args.push(format!("&{name}"));
                } else {
                    args.push(value);
                }
            }
            let call = format!("{}({})", callee.name, args.join(", "));
            let mut call = if callee.result.is_some() { format!("print({call});\n") } else { format!("{call};\n") };
            if self.tends_to("call in loops", 35) {
                call = format!("for ({}: in 0..2) {{\n{call}}}\n", self.fresh("i"));
            }
            text += &removable(&format!("{before}{call}{after}"));
        }
        text
    }
}

pub fn parameter(name: &str, ty: &Type, is_inout: bool) -> String {
    format!("{}{name}: {ty}", if is_inout { "inout " } else { "" })
}
