//! The loop over instructions. It reads the IR as it is: a translation would be one more thing to trust.

use std::convert::Infallible;

use cerune_base::{List, StopCode};
use cerune_host::Host;
use cerune_pir::abi::buffer;
use cerune_pir::{Address, BlockId, DataId, Function, Image, Inst, Operand, OperandKind, Test, Ty, Var};
use cerune_vm::Os;

use crate::heap::Intercept;
use crate::memory::{self, Kind, Memory, Scalar};
use crate::value::{Value, undefined};
use crate::{Checked, Options, arithmetic, fault, limit};

const BYTES_PER_STEP: u64 = 64;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub function: &'a Function,
    /// In the image.
    pub position: usize,
    /// The instruction that is running, or that ran last.
    pub at: usize,
    pub first_var: usize,
    pub first_slot: usize,
    pub first_loan: usize,
    /// Of this frame and its callers.
    pub stack_bytes: u64,
}

pub struct Interpreter<'a, 'io> {
    pub image: &'a Image,
    pub functions: &'a [&'a Function],
    pub options: Options,
    pub os: Os<'io>,
    pub memory: Memory,
    /// These two have a row for each function. Its labels are found at its first call.
    pub intercepts: Vec<Option<Intercept>>,
    pub labels: Vec<Vec<usize>>,
    data: Vec<memory::BlockId>,

    pub frame: Frame<'a>,
    pub callers: Vec<Frame<'a>>,
    /// Those of all frames, end to end.
    pub vars: Vec<Value>,
    pub slots: Vec<memory::BlockId>,
    /// Of the call that is being made, or of the phis that are being entered.
    pub arguments: Vec<Value>,
    pub is_stopping: bool,
    pub steps: u64,
}

impl<'a, 'io> Interpreter<'a, 'io> {
    pub fn new(image: &'a Image, functions: &'a [&'a Function], host: &'io mut Host, options: Options) -> Self {
        let position = image.function_position(image.entry.expect("a program that is run has an entry"));
        let function = functions[position];
        Self {
            image,
            functions,
            options,
            os: Os::new(host),
            memory: Memory::new(),
            intercepts: image.functions.iter().map(|info| Intercept::from_name(&info.name)).collect(),
            labels: vec![Vec::new(); functions.len()],
            data: Vec::new(),
            frame: Frame { function, position, at: 0, first_var: 0, first_slot: 0, first_loan: 0, stack_bytes: 0 },
            callers: Vec::new(),
            vars: Vec::new(),
            slots: Vec::new(),
            arguments: Vec::new(),
            is_stopping: false,
            steps: 0,
        }
    }

    pub fn run(&mut self, arguments: &[String]) -> Checked<Infallible> {
        self.load_data()?;
        self.arguments = self.program_arguments(arguments)?.into();
        self.call(self.frame.function.id)?;
        while self.steps < self.options.steps {
            if cerune_base::quota::is_spent() {
                return limit(format_args!("the program has used up its quota"));
            }
            self.steps += 1;
            self.frame.at += 1;
            self.execute(&self.frame.function.insts[self.frame.at])?;
        }
        limit(format_args!("the program takes more than {} steps", self.options.steps))
    }

    fn load_data(&mut self) -> Checked {
        let image = self.image;
        for data in &image.data {
            let kind = if data.id == DataId::STATE { Kind::Raw } else { Kind::Constant };
            self.data.push(self.memory.allocate(kind, data.size.into())?.id);
        }
        for (data, &block) in image.data.iter().zip(&self.data) {
            self.memory.initialize(block, data, |target| self.data[image.data_position(target)].start());
        }
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, inst: &'a Inst) -> Checked {
        let frame = self.frame;
        let function = frame.function;
        let ty_of = |var: Var| function.vars[var].ty;
        match *inst {
            Inst::Label(_) | Inst::Phi { .. } => return fault("a label or a phi lies within a block"),
            Inst::Copy { dst, src } | Inst::Guard { dst, src } | Inst::Bitcast { dst, src, .. } => {
                self.set(dst, self.get(src))
            }
            Inst::Unary { op, dst, src } => self.set(dst, arithmetic::unary(op, ty_of(dst), self.get(src))),
            Inst::Binary { op, dst, lhs, rhs } => {
                self.set(dst, arithmetic::binary(op, ty_of(dst), self.get(lhs), self.get(rhs))?);
            }
            Inst::Checked { op, dst, lhs, rhs } => {
                match arithmetic::checked(op, ty_of(dst), self.get(lhs), self.get(rhs))? {
                    Some(result) => self.set(dst, result),
                    None => self.fail(StopCode::IntegerOverflow)?,
                }
            }
            Inst::Compare { dst, test } => {
                let unknown = Value { undefined: 1, ..Value::number(0) };
                self.set(dst, self.holds(test).map_or(unknown, |holds| Value::number(holds.into())));
            }
            Inst::Select { dst, test, then, otherwise } => {
                let chosen = self.holds(test).map(|holds| self.get(if holds { then } else { otherwise }));
                self.set(dst, chosen.unwrap_or(Value::UNDEFINED.wrapped(ty_of(dst))));
            }
            Inst::Convert { dst, from, src } => self.set(dst, arithmetic::convert(from, ty_of(dst), self.get(src))?),
            Inst::Check { code, test } => match self.holds(test) {
                Some(true) => {}
                Some(false) => self.fail(code)?,
                None => return undefined("what a check tests"),
            },

            Inst::AddressOf { dst, address } => self.set(dst, self.address(address)),
            Inst::Load { dst, region, address } => {
                let scalar = Scalar { pointer: self.address(address), ty: ty_of(dst), region };
                self.set(dst, self.memory.load(scalar, || frame.is_in_bundled_code())?);
            }
            Inst::Store { ty, region, address, value } => {
                let scalar = Scalar { pointer: self.address(address), ty, region };
                self.memory.store(scalar, self.get(value), || frame.is_in_bundled_code())?;
            }
            Inst::MoveBytes { to, from, size, may_overlap } => {
                let size = self.byte_count(size)?;
                self.memory.move_bytes(self.get(to), self.get(from), size, may_overlap)?;
            }
            Inst::FillBytes { to, byte, size } => {
                let size = self.byte_count(size)?;
                self.memory.fill_bytes(self.get(to), self.get(byte), size)?;
            }

            Inst::Retain { buffer } => self.memory.retain(self.get(buffer))?,
            Inst::Release { buffer, free } => {
                if self.memory.release(self.get(buffer))? {
                    self.pass(&[buffer]);
                    self.call(free)?;
                }
            }
            Inst::Unshare { dst, buffer: shared, duplicate } => {
                if self.memory.buffer(self.get(shared))?.header(buffer::COUNT) == 1 {
                    self.set(dst, self.get(shared));
                } else {
                    self.blame_current()?;
                    self.pass(&[shared]);
                    self.call(duplicate)?;
                }
            }
            Inst::Call { func, args, blames, .. } => {
                if blames {
                    self.blame_current()?;
                }
                self.pass(&function.operands[args]);
                self.call(func)?;
            }
            Inst::CallExtern { callee, args, .. } => {
                let callee = &function.externs[callee as usize];
                self.pass(&function.operands[args]);
                let result = match &callee.kernel {
                    Some(kernel) => self.run_kernel(kernel, frame.is_in_bundled_code())?,
                    None => self.call_host(callee.name.as_str())?,
                };
                self.take_result(result.wrapped(callee.result.unwrap_or(Ty::U64)))?;
            }

            Inst::Jump(target) => self.jump(target)?,
            Inst::Branch { test, then, otherwise } => match self.holds(test) {
                Some(holds) => self.jump(if holds { then } else { otherwise })?,
                None => return undefined("what a branch tests"),
            },
            Inst::Switch { value, targets, otherwise, .. } => {
                let entry = usize::try_from(self.get(value).defined("what a switch tests")?).ok();
                let target = entry.and_then(|entry| function.tables[targets].get(entry).copied());
                self.jump(target.unwrap_or(otherwise))?;
            }
            Inst::Return(result) => self.leave(self.get(result))?,
            Inst::Stop(code) => self.fail(code)?,
            Inst::Unreachable => return fault("`unreachable` is reached"),
        }
        Ok(())
    }

    #[inline(always)]
    fn get(&self, operand: Operand) -> Value {
        if let Some(var) = operand.var() {
            return self.vars[self.frame.first_var + var.0 as usize];
        }
        match operand.kind() {
            OperandKind::Small(bits) => Value::number(i64::from(bits) as u64),
            OperandKind::Large(id) => Value::number(self.frame.function.constants[id] as u64),
            OperandKind::Slot(slot) => self.slots[self.frame.first_slot + slot.0 as usize].start(),
            OperandKind::Data(id) => self.data(id),
            OperandKind::Var(_) | OperandKind::None => Value::UNDEFINED,
        }
    }

    #[inline]
    pub fn set(&mut self, var: Var, value: Value) {
        self.vars[self.frame.first_var + var.0 as usize] = value;
    }

    pub fn data(&self, id: DataId) -> Value {
        self.data[self.image.data_position(id)].start()
    }

    #[inline(always)]
    fn holds(&self, Test { cond, ty, lhs, rhs }: Test) -> Option<bool> {
        arithmetic::holds(cond, ty, self.get(lhs), self.get(rhs))
    }

    /// Only the base gives provenance, however far the index leads.
    #[inline(always)]
    fn address(&self, Address { base, index, scale, offset, .. }: Address) -> Value {
        let mut pointer = self.get(base).plus(offset.into());
        if index != Operand::NONE {
            let index = self.get(index);
            pointer = pointer.plus((index.bits as i64).wrapping_mul(scale.into()));
            pointer.undefined |= index.undefined;
        }
        pointer
    }

    fn byte_count(&mut self, size: Operand) -> Checked<u64> {
        let size = self.get(size).defined("a number of bytes")?;
        self.steps = self.steps.saturating_add(size / BYTES_PER_STEP);
        Ok(size)
    }

    fn pass(&mut self, operands: &[Operand]) {
        self.arguments.clear();
        for &operand in operands {
            self.arguments.push(self.get(operand));
        }
    }

    #[inline]
    fn jump(&mut self, target: BlockId) -> Checked {
        let mut start = self.labels[self.frame.position][target.0 as usize];
        if self.frame.function.is_ssa {
            start += self.assign_phis(start + 1)?;
        }
        self.frame.at = start;
        Ok(())
    }

    /// Assigns the phis from instruction `first` on, all at once, and gives their number.
    fn assign_phis(&mut self, first: usize) -> Checked<usize> {
        let function = self.frame.function;
        let phis = function.insts[first..].iter().map_while(|inst| match *inst {
            Inst::Phi { dst, incoming } => Some((dst, incoming)),
            _ => None,
        });
        self.arguments.clear();
        for (_, incoming) in phis.clone() {
            self.arguments.push(self.get(self.phi_input(incoming)?));
        }
        for (index, (dst, _)) in phis.enumerate() {
            self.set(dst, self.arguments[index]);
        }
        Ok(self.arguments.len())
    }

    /// The current block is the predecessor that starts nearest before the current instruction.
    fn phi_input(&self, incoming: List) -> Checked<Operand> {
        let Frame { function, position, at, .. } = self.frame;
        let start = |&(block, _): &(BlockId, Operand)| self.labels[position][block.0 as usize];
        match function.phi_inputs(incoming).filter(|input| start(input) < at).max_by_key(start) {
            Some((_, value)) => Ok(value),
            None => fault("a phi has no value for this edge"),
        }
    }
}

impl Frame<'_> {
    fn is_in_bundled_code(&self) -> bool {
        let inlined = self.function.inlined_at(self.function.origins[self.at]);
        inlined.map_or(self.function.is_bundled, |inlined| inlined.is_bundled)
    }
}
