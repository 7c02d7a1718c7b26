//! LLVM IR, for each native target.
//!
//! Checks and counts are calls of small `alwaysinline` functions, so each PIR block stays one block. What PIR knows
//! about aliasing becomes parameter attributes and type-based alias metadata.

mod function;

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use cerune_base::{Architecture, StopCode, Target};
use cerune_pir::{CheckedOp, Data, Extern, Inst, Program, Region, Ty};

use crate::Options;
use crate::context::{Context, SYSCALL, commas, might_be_variadic, parameters};
use crate::data::{Escape, Piece, pieces, quoted};

pub fn llvm(program: &Program, options: Options) -> String {
    let context = Context::new(program, options);
    let target = program.image.platform.target().unwrap_or(Target::Linux);
    let system = match target {
        Target::Windows => include_str!("windows.ll"),
        Target::Arm64Linux => concat!(include_str!("linux_aarch64.ll"), include_str!("linux.ll")),
        Target::X64Darwin | Target::Arm64Darwin => include_str!("darwin.ll"),
        Target::X64Freestanding | Target::Arm64Freestanding => include_str!("none.ll"),
        Target::Linux | Target::Wasi => concat!(include_str!("linux_x86_64.ll"), include_str!("linux.ll")),
    };
    let mut text = format!("; Cerune LLVM IR\ntarget triple = \"{target}\"\n");
    context.print_functions(&mut text, |function, text| function::print(&context, function, text));
    print_c_interface(&context, &mut text);
    text.push('\n');
    program.image.data.iter().for_each(|data| print_data(&context, data, &mut text));
    if program.image.entry.is_some() {
        context.fill_in(&mut text, &include_str!("main.ll").replace("uwtable", function_attributes(&context)));
    }
    context.fill_in(&mut text, system);

    let (mut operators, mut regions) = (BTreeSet::new(), BTreeSet::new());
    for (function, &inst) in context.insts() {
        match inst {
            Inst::Checked { op, dst, .. } => _ = operators.insert((op, function.vars[dst].ty)),
            Inst::Load { dst, region: Region::Value { field }, .. } => {
                _ = regions.insert((function.vars[dst].ty, field))
            }
            Inst::Store { ty, region: Region::Value { field }, .. } => _ = regions.insert((ty, field)),
            _ => {}
        }
    }
    operators.into_iter().for_each(|(op, ty)| print_checked_operator(op, ty, &mut text));
    let read = if target.architecture() == Architecture::Arm64 { "mov $0, sp" } else { "movq %rsp, $0" };
    context.fill_in(&mut text, &include_str!("prelude.ll").replace("$READ_STACK_POINTER", read));
    print_regions(regions, &mut text);
    text
}

/// Without a system, an interrupt may write below the stack pointer, and the vector registers may be another's.
fn function_attributes(context: &Context) -> &'static str {
    if context.program.image.platform.is_freestanding() { "noredzone noimplicitfloat" } else { "uwtable" }
}

fn type_name(ty: Ty) -> &'static str {
    match ty {
        Ty::I8 | Ty::U8 => "i8",
        Ty::I16 | Ty::U16 => "i16",
        Ty::I32 | Ty::U32 => "i32",
        Ty::I64 | Ty::U64 => "i64",
        Ty::F32 => "float",
        Ty::F64 => "double",
        Ty::Ptr => "ptr",
    }
}

fn result_name(result: Option<Ty>) -> &'static str {
    result.map_or("void", type_name)
}

/// The attribute with which C widens an argument of this type, after a space.
fn extension(ty: Ty) -> &'static str {
    match ty {
        Ty::I8 | Ty::I16 => " signext",
        Ty::U8 | Ty::U16 => " zeroext",
        _ => "",
    }
}

fn is_called_as_variadic(callee: &Extern) -> bool {
    callee.fixed.is_some() || might_be_variadic(callee)
}

fn parameter_types(callee: &Extern, attribute: fn(Ty) -> &'static str) -> String {
    let fixed = commas(callee.fixed_params().iter().map(|&ty| format!("{}{}", type_name(ty), attribute(ty))));
    format!("{fixed}{}", if is_called_as_variadic(callee) { ", ..." } else { "" })
}

fn print_c_interface(context: &Context, text: &mut String) {
    for (name, function) in context.exports() {
        let (result, callee) = (result_name(function.result), context.symbol(function.id));
        let params = || commas(parameters(function).map(|(var, ty)| format!("{} %{}", type_name(ty), var.0)));
        let widened = function.result.map_or("", extension);
        put!(*text, "\ndefine{widened} {result} @{name}({}) {} {{\n", params(), function_attributes(context));
        match function.result {
            Some(_) => put!(*text, "  %result = call {result} @{callee}({})\n  ret {result} %result\n}}\n", params()),
            None => put!(*text, "  call void @{callee}({})\n  ret void\n}}\n", params()),
        }
    }
    let is_defined = |name| context.exports().any(|(export, _)| export == name);
    for callee in context.externs() {
        if callee.name.as_str() != SYSCALL && !is_defined(callee.name) && context.form_number(callee) == 0 {
            let params = parameter_types(callee, extension);
            put!(*text, "\ndeclare {} @{}({params})\n", result_name(callee.result), callee.name);
        }
    }
}

fn print_data(context: &Context, data: &Data, text: &mut String) {
    let pieces = pieces(data);
    let ty = |piece: &Piece| match *piece {
        Piece::Bytes(bytes) => format!("[{} x i8]", bytes.len()),
        Piece::Zeros(count) => format!("[{count} x i8]"),
        Piece::Pointer(_) => "ptr".into(),
    };
    let values = pieces.iter().map(|piece| {
        fmt::from_fn(move |f| match *piece {
            Piece::Bytes(bytes) => write!(f, "{} c{}", ty(piece), quoted(bytes, Escape::Hex)),
            Piece::Zeros(_) => write!(f, "{} zeroinitializer", ty(piece)),
            Piece::Pointer(target) => write!(f, "ptr @{}", context.data_symbol(target)),
        })
    });
    let (name, types) = (context.data_symbol(data.id), commas(pieces.iter().map(ty)));
    put!(*text, "@{name} = internal global <{{ {types} }}> <{{ {} }}>, align 8\n", commas(values));
}

fn print_checked_operator(op: CheckedOp, ty: Ty, text: &mut String) {
    let (int, code) = (type_name(ty), StopCode::IntegerOverflow as u8);
    let intrinsic = format!("{{ {int}, i1 }} @llvm.{}{op}.with.overflow.{int}", if ty.is_signed() { 's' } else { 'u' });
    put!(
        *text,
        "
declare {intrinsic}({int}, {int})
define internal {int} @cerune.{op}.{ty}({int} %a, {int} %b, i32 %site) alwaysinline nounwind {{
  %both = call {intrinsic}({int} %a, {int} %b)
  %result = extractvalue {{ {int}, i1 }} %both, 0
  %overflows = extractvalue {{ {int}, i1 }} %both, 1
  %fits = xor i1 %overflows, true
  call void @cerune.check(i1 %fits, i8 {code}, i32 %site)
  ret {int} %result
}}
"
    );
}

/// The number of the metadata node for a [`Region::Value`]; its access tag is the next. `prelude.ll` has the first few.
fn region_node(ty: Ty, field: u8) -> u32 {
    const FIRST: u32 = 100;
    FIRST + 2 * (u32::from(ty as u8) << 8 | u32::from(field))
}

/// What follows a load or store of `ty` in `region`.
fn access(ty: Ty, region: Region) -> impl Display {
    fmt::from_fn(move |f| match region {
        Region::Any | Region::Bytes => f.write_str(", align 1"),
        Region::Length => f.write_str(", !tbaa !6"),
        Region::Value { field } => write!(f, ", !tbaa !{}", region_node(ty, field) + 1),
    })
}

/// Each field is a child of the region that names none, which therefore overlaps them all.
fn print_regions(mut regions: BTreeSet<(Ty, u8)>, text: &mut String) {
    regions.extend(Ty::ALL.iter().map(|&ty| (ty, 0)));
    for (ty, field) in regions {
        let (node, parent) = (region_node(ty, field), if field == 0 { 0 } else { region_node(ty, 0) });
        put!(
            *text,
            "!{node} = !{{!\"{ty} {field}\", !{parent}, i64 0}}\n!{} = !{{!{node}, !{node}, i64 0}}\n",
            node + 1
        );
    }
}
