//! Checks an image once, so that the machine need not check each instruction.
//!
//! In a verified image every register lies within its function's window, every jump and call has a target, and no
//! code runs off its end. Addresses are not checked: the machine wraps them into its own memory.

use cerune_base::StopCode;

use crate::{ARGUMENTS, Form, Function, HostCall, Image, Inst, Op};

/// These bound the memory that loading takes, and keep sums of registers from overflowing.
const MAX_INSTRUCTIONS: usize = 1 << 25;
const MAX_REGISTERS: u32 = 1 << 24;

/// An image that is safe to run.
pub struct Verified(Image);

impl Verified {
    /// The error names the first fault.
    pub fn new(image: Image) -> Result<Self, String> {
        let takes =
            |function: u32, count| image.functions.get(function as usize).is_some_and(|it| it.param_count == count);
        let mut later = image.initializers.iter().map(|initializer| initializer.function).chain(image.main);
        if !(takes(image.start, 2) && takes(image.stop, 1) && later.all(|function| takes(function, 0))) {
            return Err("an entry point is missing, or takes the wrong parameters".to_owned());
        }
        if image.memory.len() as u64 > image.heap || u64::from(image.state) + 4 > image.heap {
            return Err("its data reaches into the free memory".to_owned());
        }
        if image.functions.iter().map(|function| function.code.len()).sum::<usize>() > MAX_INSTRUCTIONS {
            return Err(format!("it has more than {MAX_INSTRUCTIONS} instructions"));
        }
        for function in &image.functions {
            check(&image, function).map_err(|fault| format!("in function `{}`, {fault}", function.name))?;
        }
        Ok(Self(image))
    }

    pub fn image(&self) -> &Image {
        &self.0
    }
}

fn check(image: &Image, function: &Function) -> Result<(), String> {
    if function.register_count <= function.param_count || function.register_count > MAX_REGISTERS {
        return Err("the count of registers is out of range".to_owned());
    }
    if !function.code.last().is_some_and(|last| last.op.is_terminator()) {
        return Err("the code runs off its end".to_owned());
    }
    match function.code.iter().enumerate().find_map(|(at, inst)| Some((at, fault(image, function, at, inst)?))) {
        Some((at, fault)) => Err(format!("instruction {at} {fault}")),
        None => Ok(()),
    }
}

fn fault(image: &Image, function: &Function, at: usize, inst: &Inst) -> Option<&'static str> {
    let (form, k) = (inst.op.form(), inst.k as u32 as usize);
    let is_register = |number: u64| number < function.register_count.into();
    let has_registers =
        is_register(inst.a.into()) && is_register(inst.b.into()) && (inst.is_immediate || is_register(inst.c));
    let param_count = match inst.op {
        Op::Call => image.functions.get(k).map(|callee| callee.param_count),
        _ => HostCall::ALL.get(k).map(|call| call.param_count()),
    };
    let has_table =
        || function.code[at + 1..].get(..=k).is_some_and(|table| table.iter().all(|entry| entry.op == Op::Jump));
    match form {
        _ if !has_registers => Some("names no register"),
        _ if form.jumps() && k >= function.code.len() => Some("jumps out of the function"),
        Form::Select if !is_register(k as u64) => Some("names no register"),
        Form::Load if inst.is_immediate => Some("has an immediate for an index"),
        Form::Switch if !has_table() => Some("has no table of jumps"),
        Form::Stop | Form::StopIf if usize::from(inst.code) >= StopCode::ALL.len() => Some("has no known stop code"),
        Form::Call => match param_count {
            None => Some("calls no function"),
            Some(count) if !is_register(u64::from(inst.b) + u64::from(ARGUMENTS) + u64::from(count) - 1) => {
                Some("has no registers for its arguments")
            }
            Some(_) => None,
        },
        _ => None,
    }
}
