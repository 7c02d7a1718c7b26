//! What other languages need in order to call a program's `export fn`s: a C header, and a typed loader for JavaScript.

use std::fmt::Write;

use cerune_driver::Compilation;
use cerune_hir::{Program, Signature, TypeId};
use serde_json::{Value, json};

const LOADER: &str = include_str!("loader.js");
const LOADER_TYPES: &str = include_str!("loader.d.ts");

fn exported(compilation: &Compilation) -> impl Iterator<Item = &Signature> {
    compilation.unit().exports().iter().map(|&func| compilation.unit().signature(func))
}

/// Parameters are named in comments, since a name may be one of C's keywords or macros.
pub fn c_header(compilation: &Compilation) -> String {
    let mut functions = String::new();
    for signature in exported(compilation) {
        let params: Vec<_> =
            signature.params.iter().map(|param| format!("{} /* {} */", c_type(param.ty), param.name)).collect();
        let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
        _ = writeln!(functions, "{} {}({params});", c_type(signature.result), signature.name);
    }
    fill_header(include_str!("header.h"), &functions)
}

/// Goes by lines, so that it is the same however the template's lines end.
fn fill_header(template: &str, functions: &str) -> String {
    template.lines().flat_map(|line| if line == "/* FUNCTIONS */" { [functions, ""] } else { [line, "\n"] }).collect()
}

/// An ES module that loads the WebAssembly file called `module`, which lies beside it.
pub fn javascript_loader(compilation: &Compilation, module: &str) -> String {
    let name = |ty| compilation.unit().pool().type_name(ty);
    let mut functions = String::from("[\n");
    for signature in exported(compilation) {
        let params: Value = signature.params.iter().map(|param| name(param.ty)).collect();
        _ = writeln!(functions, "  {},", json!([signature.name.as_str(), params, name(signature.result)]));
    }
    let with_functions = LOADER.replacen("FUNCTIONS = [", &format!("FUNCTIONS = {functions}"), 1);
    with_functions.replacen("MODULE = \"\"", &format!("MODULE = {}", Value::from(module)), 1)
}

pub fn javascript_types(compilation: &Compilation) -> String {
    let mut functions = String::from("export interface Exports {\n");
    for signature in exported(compilation) {
        // The `$` keeps a name clear of JavaScript's keywords.
        let params: Vec<_> =
            signature.params.iter().map(|param| format!("${}: {}", param.name, script_type(param.ty))).collect();
        _ = writeln!(functions, "  {}: ({}) => {};", signature.name, params.join(", "), script_type(signature.result));
    }
    LOADER_TYPES.replacen("export type Exports = object;", &(functions + "}"), 1)
}

fn c_type(ty: TypeId) -> String {
    match ty {
        TypeId::VOID => "void".into(),
        TypeId::BOOL => "bool".into(),
        TypeId::F32 => "float".into(),
        TypeId::F64 => "double".into(),
        _ => format!("{}int{}_t", if ty.is_signed() { "" } else { "u" }, ty.bits()),
    }
}

fn script_type(ty: TypeId) -> &'static str {
    match ty {
        TypeId::VOID => "void",
        TypeId::BOOL => "boolean",
        TypeId::I64 | TypeId::U64 => "bigint",
        _ => "number",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_header_has_its_functions_however_the_template_was_checked_out() {
        let lines: Vec<_> = include_str!("header.h").lines().collect();
        let [lf, crlf] = ["\n", "\r\n"].map(|end| super::fill_header(&lines.join(end), "void f(void);\n"));
        assert!(lf.contains("\nvoid f(void);\n"));
        assert_eq!(lf, crlf);
    }
}
