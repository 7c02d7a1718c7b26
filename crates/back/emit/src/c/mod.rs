//! Portable C11 that a person can read, over [`cerune_base::Platform::Hosted`].
//!
//! Invariant: the output has no undefined behaviour. Arithmetic that may wrap is unsigned, memory is reached through
//! `memcpy`, and the order of effects never rests on that of operands. No name of the source stands alone: each has a
//! number after it, or is given to the linker in quotes, so none can meet a keyword, macro or library function.

mod expression;
mod statement;

use std::fmt::{self, Display};

use cerune_base::{Set, StopCode, Symbol};
use cerune_pir::{Data, DataId, Extern, Function, Program, Ty};

use crate::Options;
use crate::context::{Context, commas, might_be_variadic, parameters, stem};
use crate::data::{Escape, quoted};
use crate::stack::Guard;

/// What the names of the functions of [`cerune_stdlib::HOSTED_C`] start with.
const SYSTEM_PREFIX: &str = "cerune_os_";

pub fn c(program: &Program, options: Options) -> String {
    let context = Context::new(program, options);
    let (mut text, externs) = (String::new(), context.externs());
    context.fill_in(&mut text, include_str!("prelude.c"));
    let counts = if context.has_threads() { include_str!("threads.c") } else { include_str!("counts.c") };
    context.fill_in(&mut text, counts);
    text.push_str("\nenum {\n");
    StopCode::ALL.iter().for_each(|&code| put!(text, "    {},\n", stop_name(code)));
    text.push_str("};\n\n");
    for callee in &externs {
        print_extern(&context, callee, &mut text);
    }
    for function in &program.functions {
        let types = parameters(function).map(|(_, ty)| ty);
        put!(
            text,
            "{}{};\n",
            storage(&context, function),
            signature(function.result, context.symbol(function.id), types)
        );
    }
    print_data(&context, &mut text);
    context.print_functions(&mut text, |function, text| statement::print_function(&context, function, text));
    context.exports().for_each(|(name, function)| print_export(&context, name, function, &mut text));
    context.fill_in(&mut text, include_str!("stop.c"));

    let mut wanted: Set<&str> =
        externs.iter().filter_map(|callee| callee.name.as_str().strip_prefix(SYSTEM_PREFIX)).collect();
    wanted.insert("always");
    text += &sections(cerune_stdlib::HOSTED_C, &wanted);
    if program.image.entry.is_some() {
        if context.has_threads() {
            context.fill_in(&mut text, include_str!("start_thread.c"));
        }
        context.fill_in(&mut text, include_str!("main.c"));
    }
    text
}

/// The sections of `source` that are wanted. Each starts with `//@` and the names of those who want it.
fn sections(source: &str, wanted: &Set<&str>) -> String {
    let all = source.split("//@ ").skip(1).filter_map(|section| section.split_once('\n'));
    let is_wanted = |names: &str| names.split_whitespace().any(|name| wanted.contains(name));
    all.filter(|(names, _)| is_wanted(names)).flat_map(|(_, code)| ["\n", code]).collect()
}

fn stop_name(code: StopCode) -> impl Display {
    let shout = |letter: char| if letter == '-' { '_' } else { letter.to_ascii_uppercase() };
    fmt::from_fn(move |f| write!(f, "CE_{}", code.name().chars().map(shout).collect::<String>()))
}

fn extern_name(context: &Context, callee: &Extern) -> impl Display {
    let (name, form) = (callee.name.as_str(), context.form_number(callee));
    fmt::from_fn(move |f| match form {
        _ if name.starts_with(SYSTEM_PREFIX) => f.write_str(name),
        0 => write!(f, "ce_extern_{name}"),
        _ => write!(f, "ce_extern{form}_{name}"),
    })
}

fn print_extern(context: &Context, callee: &Extern, text: &mut String) {
    let mut params = commas(callee.fixed_params().iter()).to_string();
    if params.is_empty() {
        params += "void";
    } else if callee.fixed.is_some() {
        params += ", ...";
    } else if might_be_variadic(callee) {
        params += " CE_MAYBE_MORE";
    }
    let declaration = format!("{} {}({params})", callee.result.map_or("void", Ty::name), extern_name(context, callee));
    if callee.name.as_str().starts_with(SYSTEM_PREFIX) {
        put!(*text, "static {declaration};\n");
    } else {
        put!(*text, "extern {declaration} CE_SYMBOL(\"{}\");\n", callee.name);
    }
}

/// The source's name for a variable or slot, if it has one, and then `mark` and `number`.
fn local_name(name: Option<Symbol>, mark: &'static str, number: u32) -> impl Display {
    fmt::from_fn(move |f| match stem(name, "") {
        "" => write!(f, "{}{number}", if mark.is_empty() { "t" } else { mark }),
        name => {
            // Macros start with a capital or `_`.
            let is_safe = name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.starts_with("cerune_");
            write!(f, "{}{name}_{mark}{number}", if is_safe { "" } else { "v" })
        }
    })
}

fn storage(context: &Context, function: &Function) -> &'static str {
    if matches!(context.guard(function.id), Guard::BeforeCall(_)) { "CE_FUNCTION CE_NOINLINE " } else { "CE_FUNCTION " }
}

fn signature<T: Display>(
    result: Option<Ty>,
    name: impl Display,
    params: impl Iterator<Item = T> + Clone,
) -> impl Display {
    fmt::from_fn(move |f| {
        let none = if params.clone().next().is_none() { "void" } else { "" };
        write!(f, "{} {name}({none}{})", result.map_or("void", Ty::name), commas(params.clone()))
    })
}

fn print_export(context: &Context, name: Symbol, function: &Function, text: &mut String) {
    let params = parameters(function).map(|(var, ty)| format!("{ty} p{}", var.0));
    let head = signature(function.result, format!("ce_export_{name}"), params);
    let args = commas(parameters(function).map(|(var, _)| format!("p{}", var.0)));
    let (keyword, callee) = (if function.result.is_some() { "return " } else { "" }, context.symbol(function.id));
    put!(*text, "\n{head} CE_SYMBOL(\"{name}\");\n{head} {{ {keyword}{callee}({args}); }}\n");
}

/// Data that points to other data is declared with the rest, and given its words once all is declared.
fn print_data(context: &Context, text: &mut String) {
    const LINE_BYTES: usize = 64;
    let all = &context.program.image.data;
    text.push('\n');
    for data in all {
        // The spare byte is for a string literal's NUL.
        let (name, words) = (context.data_symbol(data.id), data.size / 8 + 1);
        let storage = if data.id == DataId::STATE && context.has_threads() { "static CE_PER_THREAD" } else { "static" };
        put!(*text, "{storage} union {name} {{ u8 bytes[{}]; ce_word words[{words}]; }} {name}", 8 * u64::from(words));
        if data.pointers.is_empty() && !data.bytes.is_empty() {
            text.push_str(" = {");
            data.bytes.chunks(LINE_BYTES).for_each(|line| put!(*text, "\n    {}", quoted(line, Escape::Octal)));
            text.push('}');
        }
        text.push_str(";\n");
    }
    for data in all.iter().filter(|data| !data.pointers.is_empty()) {
        put!(*text, "static union {0} {0} = {{.words = {{", context.data_symbol(data.id));
        print_words(context, data, text);
        text.push_str("\n}};\n");
    }
}

fn print_words(context: &Context, data: &Data, text: &mut String) {
    const LINE_WORDS: u32 = 3;
    let mut pointers = data.pointers.iter().peekable();
    let end = data.pointers.last().map_or(0, |&(offset, _)| offset + 1).max(data.bytes.len() as u32);
    for word in 0..end.div_ceil(8) {
        text.push_str(if word % LINE_WORDS == 0 { "\n    " } else { " " });
        if let Some(&(_, target)) = pointers.next_if(|&&(offset, _)| offset == 8 * word) {
            put!(*text, "{{.pointer = {}.bytes}},", context.data_symbol(target));
        } else {
            let bytes = std::array::from_fn(|at| data.bytes.get(8 * word as usize + at).copied().unwrap_or(0));
            put!(*text, "{{{:#x}}},", u64::from_le_bytes(bytes));
        }
    }
}
