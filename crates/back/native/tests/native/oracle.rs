//! A plain interpreter of the portable IR, which says what generated code must do.

use cerune_base::{FuncId, Id, StopCode};
use cerune_pir::*;

/// The code, and the number of the node that is blamed.
pub type Stop = (StopCode, u32);

pub struct Oracle<'a> {
    program: &'a Program,
    memory: Vec<u8>,
}

struct Frame<'a> {
    function: &'a Function,
    vars: Vec<i64>,
    slots: Vec<i64>,
}

impl Frame<'_> {
    fn get(&self, operand: Operand) -> i64 {
        match operand.kind() {
            OperandKind::Var(var) => self.vars[var.index()],
            OperandKind::Slot(slot) => self.slots[slot.index()],
            _ => self.function.constant_bits(operand).unwrap_or(0),
        }
    }

    fn address(&self, address: Address) -> usize {
        (self.get(address.base) + self.get(address.index) * i64::from(address.scale) + i64::from(address.offset))
            as usize
    }

    fn holds(&self, Test { cond, ty, lhs, rhs }: Test) -> bool {
        let (lhs, rhs) = (self.get(lhs), self.get(rhs));
        let order = match cond {
            _ if ty.is_float() => float(ty, lhs).partial_cmp(&float(ty, rhs)),
            Cond::Below | Cond::NotBelow => Some((lhs as u64).cmp(&(rhs as u64))),
            _ => Some(exact(ty, lhs).cmp(&exact(ty, rhs))),
        };
        order.map_or(cond == Cond::Ne, |order| match cond {
            Cond::Eq => order.is_eq(),
            Cond::Ne => order.is_ne(),
            Cond::Lt | Cond::Below => order.is_lt(),
            Cond::Le => order.is_le(),
            Cond::Gt => order.is_gt(),
            Cond::Ge | Cond::NotBelow => order.is_ge(),
        })
    }
}

fn exact(ty: Ty, bits: i64) -> i128 {
    if ty.is_signed() { bits.into() } else { (bits as u64).into() }
}

fn float(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// Rounding twice is harmless here: a double has more than twice the digits of a single.
pub fn float_bits(ty: Ty, value: f64) -> i64 {
    if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

fn unary(op: UnaryOp, ty: Ty, bits: i64) -> i64 {
    let sign = 1 << (ty.bits() - 1);
    match op {
        UnaryOp::Neg if ty.is_float() => bits ^ sign,
        UnaryOp::Neg => bits.wrapping_neg(),
        UnaryOp::Not => !bits,
        UnaryOp::Abs => bits & !sign,
        UnaryOp::Sqrt => float_bits(ty, float(ty, bits).sqrt()),
        UnaryOp::CountOnes => bits.count_ones().into(),
        UnaryOp::LeadingZeros => bits.leading_zeros().into(),
        UnaryOp::TrailingZeros => bits.trailing_zeros().into(),
    }
}

fn binary(op: BinaryOp, ty: Ty, lhs: i64, rhs: i64) -> i64 {
    if ty.is_float() {
        let (lhs, rhs) = (float(ty, lhs), float(ty, rhs));
        return float_bits(ty, [lhs + rhs, lhs - rhs, lhs * rhs, lhs / rhs][op as usize]);
    }
    let (lhs, rhs) = (exact(ty, lhs), exact(ty, rhs));
    let result = match op {
        BinaryOp::Add => lhs + rhs,
        BinaryOp::Sub => lhs - rhs,
        BinaryOp::Mul => lhs.wrapping_mul(rhs),
        BinaryOp::Div => lhs / rhs,
        BinaryOp::Rem => lhs % rhs,
        BinaryOp::And => lhs & rhs,
        BinaryOp::Or => lhs | rhs,
        BinaryOp::Xor => lhs ^ rhs,
        BinaryOp::Shl => lhs << rhs,
        BinaryOp::Shr => lhs >> rhs,
        BinaryOp::MulHigh => lhs.wrapping_mul(rhs) >> 64,
    };
    result as i64
}

fn checked(op: CheckedOp, ty: Ty, lhs: i64, rhs: i64) -> Option<i64> {
    let (lhs, rhs, (least, greatest)) = (exact(ty, lhs), exact(ty, rhs), ty.bounds());
    let result = [lhs + rhs, lhs - rhs, lhs.saturating_mul(rhs)][op as usize];
    (least..=greatest).contains(&result).then_some(result as i64)
}

fn convert(from: Ty, to: Ty, bits: i64) -> i64 {
    match (from.is_float(), to) {
        (true, Ty::F32 | Ty::F64) => float_bits(to, float(from, bits)),
        (true, _) => float(from, bits) as i128 as i64,
        (false, Ty::F32) => (exact(from, bits) as f32).to_bits().into(),
        (false, Ty::F64) => float_bits(to, exact(from, bits) as f64),
        (false, _) => bits,
    }
}

impl<'a> Oracle<'a> {
    pub fn run(program: &'a Program, func: FuncId) -> Result<i64, Stop> {
        Self { program, memory: vec![0; 8] }.call(func, &[])
    }

    fn load(&self, ty: Ty, address: usize) -> i64 {
        self.memory[address..][..ty.size() as usize].iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte))
    }

    fn store(&mut self, ty: Ty, address: usize, bits: i64) {
        let size = ty.size() as usize;
        self.memory[address..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    fn count(&mut self, buffer: i64, change: i64) -> i64 {
        let count = self.load(Ty::I64, buffer as usize).wrapping_add(change);
        self.store(Ty::I64, buffer as usize, count);
        count
    }

    fn call(&mut self, func: FuncId, args: &[i64]) -> Result<i64, Stop> {
        let function = self.program.function(func);
        let mut frame = Frame { function, vars: args.to_vec(), slots: Vec::new() };
        frame.vars.resize(function.vars.len(), 0);
        for slot in &function.slots.rows {
            frame.slots.push(self.memory.len() as i64);
            self.memory.resize(self.memory.len() + slot.size as usize, 0);
        }
        let mut position = 0;
        loop {
            let inst = function.insts[position];
            let stop = |code| (code, self.program.image.numbering.first_node(func) + function.origins[position].0);
            let target = match inst {
                Inst::Return(value) => return Ok(frame.get(value)),
                Inst::Jump(target) => target,
                Inst::Branch { test, then, otherwise } => [otherwise, then][usize::from(frame.holds(test))],
                Inst::Switch { value, targets, otherwise, .. } => {
                    *function.tables[targets].get(frame.get(value) as usize).unwrap_or(&otherwise)
                }
                _ => {
                    let ty = inst.dst().map_or(Ty::I64, |dst| function.vars[dst].ty);
                    let result = self.step(&frame, inst, ty, stop)?;
                    inst.dst().into_iter().for_each(|dst| frame.vars[dst.index()] = ty.wrap(result));
                    position += 1;
                    continue;
                }
            };
            position =
                function.insts.iter().position(|&inst| inst == Inst::Label(target)).expect("a block has a label");
        }
    }

    fn step(&mut self, frame: &Frame<'_>, inst: Inst, ty: Ty, stop: impl Fn(StopCode) -> Stop) -> Result<i64, Stop> {
        let get = |operand| frame.get(operand);
        Ok(match inst {
            Inst::Copy { src, .. } | Inst::Bitcast { src, .. } => get(src),
            Inst::Unary { op, src, .. } => unary(op, ty, get(src)),
            Inst::Binary { op, lhs, rhs, .. } => binary(op, ty, get(lhs), get(rhs)),
            Inst::Checked { op, lhs, rhs, .. } => {
                checked(op, ty, get(lhs), get(rhs)).ok_or_else(|| stop(StopCode::IntegerOverflow))?
            }
            Inst::Compare { test, .. } => frame.holds(test).into(),
            Inst::Select { test, then, otherwise, .. } => get(if frame.holds(test) { then } else { otherwise }),
            Inst::Convert { from, src, .. } => convert(from, ty, get(src)),
            Inst::AddressOf { address, .. } => frame.address(address) as i64,
            Inst::Load { address, .. } => self.load(ty, frame.address(address)),
            Inst::Unshare { buffer, .. } if self.count(get(buffer), 0) == 1 => get(buffer),
            Inst::Unshare { buffer, duplicate, .. } => self.call(duplicate, &[get(buffer)])?,
            Inst::Call { func, args, .. } => {
                self.call(func, &Vec::from_iter(frame.function.operands[args].iter().copied().map(get)))?
            }
            Inst::Retain { buffer } => self.count(get(buffer), 1),
            Inst::Release { buffer, free } if self.count(get(buffer), -1) == 0 => self.call(free, &[get(buffer)])?,
            Inst::Check { code, test } if !frame.holds(test) => return Err(stop(code)),
            Inst::Stop(code) => return Err(stop(code)),
            _ => {
                self.write(frame, inst);
                0
            }
        })
    }

    fn write(&mut self, frame: &Frame<'_>, inst: Inst) {
        let run = |start, size| frame.get(start) as usize..(frame.get(start) + frame.get(size)) as usize;
        match inst {
            Inst::Store { ty, address, value, .. } => self.store(ty, frame.address(address), frame.get(value)),
            Inst::MoveBytes { to, from, size, .. } => self.memory.copy_within(run(from, size), frame.get(to) as usize),
            Inst::FillBytes { to, byte, size } => self.memory[run(to, size)].fill(frame.get(byte) as u8),
            _ => {}
        }
    }
}
