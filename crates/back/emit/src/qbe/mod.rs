//! QBE's intermediate language, for each native target.
//!
//! Invariant: an integer narrower than 32 bits lies in a word, extended by its sign.

mod function;

use std::fmt;

use cerune_base::{Platform, System, Target};
use cerune_pir::{Data, Program, Ty};

use crate::Options;
use crate::context::{Context, commas, parameters};
use crate::data::{Escape, Piece, pieces, quoted};
use crate::expand::expand;

pub fn qbe(program: &Program, options: Options) -> String {
    let context = Context::new(program, options);
    let mut text = String::from("# Cerune QBE IL\n");
    context.print_functions(&mut text, |function, text| function::print(&context, &expand(function), text));
    print_exports(&context, &mut text);
    text.push('\n');
    program.image.data.iter().for_each(|data| print_data(&context, data, &mut text));
    if program.image.entry.is_some() {
        context.fill_in(&mut text, include_str!("main.ssa"));
    }
    let system = match program.image.platform.target().map(Target::system) {
        Some(System::Windows) => include_str!("windows.ssa"),
        Some(System::Darwin) => include_str!("darwin.ssa"),
        Some(System::Freestanding) => include_str!("none.ssa"),
        _ => include_str!("linux.ssa"),
    };
    context.fill_in(&mut text, system);
    context.fill_in(&mut text, include_str!("prelude.ssa"));
    text
}

/// The type of the temporary that holds a `ty`.
fn class(ty: Ty) -> &'static str {
    match ty {
        Ty::F32 => "s",
        Ty::F64 => "d",
        _ if ty.size() == 8 => "l",
        _ => "w",
    }
}

/// What follows `load` or `ext` for a `ty`.
fn memory_type(ty: Ty) -> &'static str {
    match ty {
        Ty::I8 => "sb",
        Ty::U8 => "ub",
        Ty::I16 => "sh",
        Ty::U16 => "uh",
        Ty::I32 => "sw",
        Ty::U32 => "uw",
        _ => class(ty),
    }
}

/// The types of the arguments to or from C. On an Arm Mac, one that goes on the stack takes only its own size there. One
/// in a register stays a word, since QBE 1.2 loses it otherwise.
fn c_classes(context: &Context, types: impl Iterator<Item = Ty>) -> Vec<&'static str> {
    const INTEGER_REGISTERS: usize = 8;
    let packs_stack = context.program.image.platform == Platform::Arm64Darwin;
    let mut integers = 0;
    let c_class = |ty: Ty| {
        integers += usize::from(!ty.is_float());
        if packs_stack && is_narrow(ty) && integers > INTEGER_REGISTERS { memory_type(ty) } else { class(ty) }
    };
    types.map(c_class).collect()
}

fn is_narrow(ty: Ty) -> bool {
    ty.size() < 4
}

fn print_exports(context: &Context, text: &mut String) {
    for (name, function) in context.exports() {
        let params = || commas(parameters(function).map(|(var, ty)| format!("{} %p{}", class(ty), var.0)));
        let classes = c_classes(context, parameters(function).map(|(_, ty)| ty));
        let from_c = commas(parameters(function).zip(classes).map(|((var, _), class)| format!("{class} %p{}", var.0)));
        put!(*text, "\nexport function {} ${name}({from_c}) {{\n@start\n", function.result.map_or("", class));
        // C need not have cleared the upper bits.
        for (var, ty) in parameters(function).filter(|&(_, ty)| is_narrow(ty)) {
            put!(*text, "\t%p{0} =w ext{1} %p{0}\n", var.0, memory_type(ty));
        }
        let call = format!("call ${}({})", context.symbol(function.id), params());
        match function.result {
            Some(ty) => put!(*text, "\t%result ={} {call}\n\tret %result\n}}\n", class(ty)),
            None => put!(*text, "\t{call}\n\tret\n}}\n"),
        }
    }
}

fn print_data(context: &Context, data: &Data, text: &mut String) {
    let pieces = pieces(data);
    let items = pieces.iter().map(|piece| {
        fmt::from_fn(move |f| match *piece {
            Piece::Bytes(bytes) => write!(f, "b {}", quoted(bytes, Escape::Octal)),
            Piece::Zeros(count) => write!(f, "z {count}"),
            Piece::Pointer(target) => write!(f, "l ${}", context.data_symbol(target)),
        })
    });
    put!(*text, "data ${} = align 8 {{ {} }}\n", context.data_symbol(data.id), commas(items));
}
