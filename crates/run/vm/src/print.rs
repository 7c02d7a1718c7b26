//! Bytecode as text: an instruction a line, each with its origin.

use std::fmt::{Display, Formatter, Result, Write, from_fn};

use cerune_base::StopCode;
use rayon::prelude::*;

use crate::compile::Origin;
use crate::{ARGUMENTS, Bytecode, Form, Function, HostCall, Image, Inst, Op};

const ORIGIN_COLUMN: usize = 56;

pub fn print(bytecode: &Bytecode) -> String {
    let image = &bytecode.image;
    let name = |function: u32| &image.functions[function as usize].name;
    let (start, stop, heap, state) = (name(image.start), name(image.stop), image.heap, image.state);
    let mut parts = vec![format!("; Cerune bytecode v1\nstart {start}\nstop {stop}\nstate {state}\nheap {heap}\n")];
    parts.par_extend(image.functions.par_iter().zip(&bytecode.origins).map(|(function, origins)| {
        let mut text = String::with_capacity((ORIGIN_COLUMN + 16) * function.code.len());
        write_function(image, function, origins, &mut text).expect("a string takes any text");
        text
    }));
    parts.join("\n")
}

fn write_function(image: &Image, function: &Function, origins: &[Origin], out: &mut String) -> Result {
    let Function { name, param_count, register_count, frame_size, .. } = function;
    writeln!(out, "fn {} params={param_count} registers={register_count} frame={frame_size}", name.escape_debug())?;
    for (at, (inst, origin)) in function.code.iter().zip(origins).enumerate() {
        let start = out.len();
        write!(out, "  {at:04}  {}", from_fn(|f| write_inst(image, inst, f)))?;
        let padding = ORIGIN_COLUMN.saturating_sub(out.len() - start);
        out.extend(std::iter::repeat_n(' ', padding));
        match origin {
            Ok(node) => writeln!(out, " ; hir=#{node}")?,
            Err(why) => writeln!(out, " ; synthetic={why}")?,
        }
    }
    Ok(())
}

fn write_inst(image: &Image, inst: &Inst, f: &mut Formatter) -> Result {
    let Inst { op, test, a, b, k, m, .. } = *inst;
    let c = from_fn(|f| match op {
        _ if !inst.is_immediate => write!(f, "r{}", inst.c),
        Op::AddF32 | Op::SubF32 | Op::MulF32 | Op::DivF32 => write!(f, "{:?}", f32::from_bits(inst.c as u32)),
        Op::AddF64 | Op::SubF64 | Op::MulF64 | Op::DivF64 => write!(f, "{:?}", f64::from_bits(inst.c)),
        _ if test >= crate::Test::EqF => write!(f, "{:?}", f64::from_bits(inst.c)),
        _ => write!(f, "{}", inst.c as i64),
    });
    let code = StopCode::ALL[usize::from(inst.code)];
    match op.form() {
        Form::Bare => write!(f, "{op}"),
        Form::Move => write!(f, "r{a} = {c}"),
        Form::Select => write!(f, "r{a} = {op} r{b}, {c}, r{k}"),
        Form::Compare => write!(f, "r{a} = {op} {test} r{b}, {c}"),
        Form::Binary => write!(f, "r{a} = {op} r{b}, {c}"),
        Form::Unary => write!(f, "r{a} = {op} r{b}"),
        Form::Load => write!(f, "r{a} = {op} {}", address(inst, inst.c)),
        Form::Store => write!(f, "{op} {}, {c}", address(inst, a.into())),
        Form::Bytes => write!(f, "{op} r{a}, r{b}, {c}"),
        Form::Index => write!(f, "{op} r{b}, {c}"),
        Form::Buffer => write!(f, "{op} r{b}"),
        Form::BufferJump => write!(f, "{op} r{b} -> {k:04}"),
        Form::Jump => write!(f, "{op} {k:04}"),
        Form::JumpIf => write!(f, "{op} {test} r{b}, {c} -> {k:04}"),
        Form::Switch => write!(f, "{op} r{b}, {k}"),
        Form::Blame => write!(f, "{op} #{m}"),
        Form::Stop => write!(f, "{op} {code}"),
        Form::StopIf => write!(f, "{op} {test} r{b}, {c} -> {code}"),
        Form::Return => write!(f, "{op} {c}"),
        Form::Call => {
            let (name, count) = match op {
                Op::Call => (&*image.functions[k as usize].name, image.functions[k as usize].param_count),
                _ => (HostCall::ALL[k as usize].name(), HostCall::ALL[k as usize].param_count()),
            };
            write!(f, "r{a} = {op} {name}(")?;
            (0..count).try_for_each(|at| write!(f, "{}r{}", if at == 0 { "" } else { ", " }, b + ARGUMENTS + at))?;
            f.write_str(")")
        }
    }
}

fn address(inst: &Inst, index: u64) -> impl Display {
    from_fn(move |f| {
        write!(f, "[r{}", inst.b)?;
        if inst.m != 0 {
            write!(f, " + r{index} * {}", inst.m)?;
        }
        if inst.k != 0 {
            write!(f, " + {}", inst.k)?;
        }
        f.write_str("]")
    })
}
