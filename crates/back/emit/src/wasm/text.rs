//! The text form of a module.

use std::fmt::{self, Display};

use cerune_pir::{Program, Ty};

use super::scopes::Label;
use super::simd::{Immediate, Simd};
use super::{Callee, Local, LocalAccess, Module, Plain, Sink, ValueType, function, import_module, kernel};
use crate::Options;
use crate::data::{Escape, quoted};

pub fn wat(program: &Program, options: Options) -> String {
    const LINE_BYTES: usize = 48;
    let module = &Module::new(program, options);
    let mut text = String::from(";; Cerune WebAssembly\n(module\n");
    for import in &module.imports {
        put!(text, "  (import \"{}\" \"{}\" (func {}", import_module(import), import.name, module.import_label(import));
        import.params.iter().for_each(|&ty| put!(text, " (param {})", ValueType::from(ty)));
        put!(text, "{}))\n", result(import.result));
    }
    let export = if module.exports_memory() { " (export \"memory\")" } else { "" };
    put!(text, "  (memory{export} {})\n", module.pages);
    put!(text, "  (global $stack (mut i32) (i32.const {}))\n", module.stack_top);
    for (name, function) in module.context.exports() {
        put!(text, "  (export \"{name}\" (func ${}))\n", module.context.symbol(function.id));
    }
    module.context.print_functions(&mut text, |function, text| {
        function::encode(module, function, &mut Text::new(module, text));
        text.push_str("  )\n");
    });
    for each in &module.kernels {
        kernel::encode(each, &mut Text::new(module, &mut text));
        text.push_str("  )\n");
    }
    if let Some(entry) = program.image.entry {
        text.push_str("\n  (func (export \"_start\")\n");
        module.start(entry, &mut Text::new(module, &mut text));
        text.push_str("  )\n");
    }
    for (address, bytes) in module.segments() {
        put!(text, "\n  (data (i32.const {})", address as i32);
        bytes.chunks(LINE_BYTES).for_each(|line| put!(text, "\n    {}", quoted(line, Escape::Hex)));
        text.push_str(")\n");
    }
    text + ")\n"
}

fn result(ty: Option<Ty>) -> impl Display {
    fmt::from_fn(move |f| ty.map_or(Ok(()), |ty| write!(f, " (result {})", ValueType::from(ty))))
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}{}", if self.is_loop { "loop" } else { "b" }, self.target)
    }
}

struct Text<'a> {
    module: &'a Module<'a>,
    text: &'a mut String,
    local_names: Vec<String>,
    depth: usize,
}

impl<'a> Text<'a> {
    fn new(module: &'a Module<'a>, text: &'a mut String) -> Self {
        Self { module, text, local_names: Vec::new(), depth: 2 }
    }

    /// Starts a line with these words. Indentation has a limit, since a large `match` nests a scope for each arm.
    #[inline]
    fn start(&mut self, words: &[&str]) {
        const INDENTATION: &str = "                        ";
        self.text.push_str(&INDENTATION[..INDENTATION.len().min(2 * self.depth)]);
        words.iter().for_each(|word| self.text.push_str(word));
    }
}

impl Sink for Text<'_> {
    fn begin(&mut self, symbol: &str, returned: Option<Ty>, parameters: &[Local], others: &[Local]) {
        let locals = [parameters, others].concat();
        self.local_names = locals.iter().enumerate().map(|(index, local)| format!("${}.{index}", local.name)).collect();
        let mut declared = locals.iter().zip(&self.local_names).map(|(local, name)| (name, local.ty));
        put!(*self.text, "\n  (func ${symbol}");
        declared.by_ref().take(parameters.len()).for_each(|(name, ty)| put!(*self.text, " (param {name} {ty})"));
        put!(*self.text, "{}", result(returned));
        for ((name, ty), count) in declared.zip(0..) {
            put!(*self.text, "{}(local {name} {ty})", if count % 4 == 0 { "\n    " } else { " " });
        }
        self.text.push('\n');
    }

    fn comment(&mut self, text: &str) {
        self.start(&[";; ", text, "\n"]);
    }

    fn plain(&mut self, op: Plain) {
        self.depth -= usize::from(op == Plain::END);
        self.start(&[op.0, "\n"]);
        self.depth += usize::from(op == Plain::IF);
    }

    fn numeric(&mut self, ty: ValueType, name: &str) {
        self.start(&[ty.name(), ".", name, "\n"]);
    }

    fn constant(&mut self, ty: ValueType, bits: i64) {
        self.start(&[ty.name(), ".const "]);
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
        let nan = |is_negative, payload: i64| format!("{}nan:{payload:#x}\n", if is_negative { "-" } else { "" });
        match ty {
            ValueType::I32 => put!(*self.text, "{}\n", bits as i32),
            ValueType::I64 => put!(*self.text, "{bits}\n"),
            ValueType::F32 if single.is_nan() => *self.text += &nan(single.is_sign_negative(), bits & ((1 << 23) - 1)),
            ValueType::F64 if double.is_nan() => *self.text += &nan(double.is_sign_negative(), bits & ((1 << 52) - 1)),
            ValueType::F32 => put!(*self.text, "{single:?}\n"),
            ValueType::F64 => put!(*self.text, "{double:?}\n"),
            ValueType::V128 => unreachable!("`simd` makes those"),
        }
    }

    fn memory(&mut self, ty: ValueType, name: &str, _bytes: u32, offset: u32) {
        self.start(&[ty.name(), ".", name]);
        if offset == 0 { self.text.push('\n') } else { put!(*self.text, " offset={offset}\n") }
    }

    fn simd(&mut self, op: Simd) {
        self.start(&[op.shape, ".", op.name]);
        match op.immediate {
            Immediate::None => {}
            Immediate::Memory { offset, .. } => put!(*self.text, " offset={offset}"),
            Immediate::FirstLane { offset, .. } => put!(*self.text, " offset={offset} 0"),
            Immediate::Constant(bytes) | Immediate::Shuffle(bytes) => {
                self.text.push_str(if matches!(op.immediate, Immediate::Constant(_)) { " i8x16" } else { "" });
                bytes.iter().for_each(|byte| put!(*self.text, " {byte}"));
            }
        }
        self.text.push('\n');
    }

    fn local(&mut self, access: LocalAccess, index: u32) {
        self.start(&[match access {
            LocalAccess::Get => "local.get ",
            LocalAccess::Set => "local.set ",
            LocalAccess::Tee => "local.tee ",
        }]);
        self.text.push_str(&self.local_names[index as usize]);
        self.text.push('\n');
    }

    fn call(&mut self, callee: Callee) {
        match callee {
            Callee::Import(index) => {
                self.start(&["call ", &self.module.import_label(self.module.imports[index as usize]), "\n"])
            }
            Callee::Kernel(index) => self.start(&["call $", self.module.kernels[index as usize].name.as_str(), "\n"]),
            Callee::Defined(func) => self.start(&["call $", self.module.context.symbol(func), "\n"]),
        }
    }

    fn open(&mut self, label: Label) {
        self.start(&[if label.is_loop { "loop" } else { "block" }]);
        put!(*self.text, " {label}\n");
        self.depth += 1;
    }

    fn branch(&mut self, is_conditional: bool, label: Label, _depth: u32) {
        self.start(&[if is_conditional { "br_if" } else { "br" }]);
        put!(*self.text, " {label}\n");
    }

    fn branch_table(&mut self, labels: &[(Label, u32)]) {
        self.start(&["br_table"]);
        labels.iter().for_each(|(label, _)| put!(*self.text, " {label}"));
        self.text.push('\n');
    }
}
