//! Calls, returns and stops.

use cerune_base::{FuncId, StopCode};
use cerune_pir::abi::state;
use cerune_pir::{DataId, Function, Inst, Origin, Printer, Region, Ty};

use crate::heap::Intercept;
use crate::interpreter::{Frame, Interpreter};
use crate::memory::{Kind, Scalar};
use crate::value::Value;
use crate::{Checked, Step, fault};

/// Frames are measured as if each variable took a word. This is room for a few hundred thousand small ones.
const STACK_BYTES: u64 = 64 << 20;
const FRAME_OVERHEAD: u64 = 64;
const LONGEST_TRACE: usize = 8;

impl<'a> Interpreter<'a, '_> {
    /// Calls `func` with [`Self::arguments`], for the current instruction.
    pub fn call(&mut self, func: FuncId) -> Checked {
        let position = self.image.function_position(func);
        match self.intercepts[position] {
            None => {}
            Some(Intercept::Finish) => self.memory.check_for_leaks()?,
            Some(intercept) => {
                return match self.memory.intercept(intercept, &self.arguments)? {
                    Ok(result) => self.take_result(result),
                    Err(code) => self.stop(code),
                };
            }
        }
        let function = self.functions[position];
        let slot_bytes: u64 = function.slots.rows.iter().map(|slot| u64::from(slot.size) + FRAME_OVERHEAD).sum();
        let stack_bytes = self.frame.stack_bytes + FRAME_OVERHEAD + function.vars.len() as u64 * 8 + slot_bytes;
        if let Some(origin) = function.stack_check.filter(|_| stack_bytes > STACK_BYTES && !self.is_stopping) {
            self.blame_current()?;
            self.blame(function, origin)?;
            return self.stop(StopCode::StackOverflow);
        }
        let frame = Frame {
            function,
            position,
            at: 0,
            first_var: self.vars.len(),
            first_slot: self.slots.len(),
            first_loan: self.memory.loan_count(),
            stack_bytes,
        };
        self.enter(frame)
    }

    fn enter(&mut self, frame: Frame<'a>) -> Checked {
        let function = frame.function;
        if function.params.len() != self.arguments.len() {
            return fault("a call has the wrong number of arguments");
        }
        for (&kind, &argument) in function.params.iter().zip(&self.arguments) {
            self.vars.push(self.memory.lend(kind, argument)?);
        }
        self.vars.resize(frame.first_var + function.vars.len(), Value::UNDEFINED);
        for slot in &function.slots.rows {
            self.slots.push(self.memory.allocate(Kind::Slot, slot.size.into())?.id);
        }
        if self.labels[frame.position].is_empty() {
            self.labels[frame.position] = labels(function);
        }
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    pub fn leave(&mut self, result: Value) -> Checked {
        // The first caller only stands in for the system.
        let Some(&caller) = self.callers.last().filter(|_| self.callers.len() > 1) else {
            return fault("the entry returns");
        };
        let result = self.memory.end_loans(self.frame.first_loan, result);
        for slot in self.slots.drain(self.frame.first_slot..) {
            self.memory.deallocate(slot);
        }
        self.vars.truncate(self.frame.first_var);
        self.callers.pop();
        self.frame = caller;
        self.take_result(result)
    }

    /// Ends the call at the current instruction.
    pub fn take_result(&mut self, result: Value) -> Checked {
        match self.frame.function.insts[self.frame.at] {
            Inst::Checked { .. } | Inst::Check { .. } | Inst::Stop(_) => return fault("a stop returns"),
            inst => inst.dst().into_iter().for_each(|dst| self.set(dst, result)),
        }
        Ok(())
    }

    pub fn blame_current(&mut self) -> Checked {
        let Frame { function, at, .. } = self.frame;
        self.blame(function, function.origins[at])
    }

    fn blame(&mut self, function: &Function, origin: Origin) -> Checked {
        let Some(site) = function.site(origin) else { return Ok(()) };
        let number = self.image.numbering.number(site);
        let pointer = self.data(DataId::STATE).plus(state::BLAMED.into());
        self.memory.store(Scalar { pointer, ty: Ty::U32, region: Region::Any }, Value::number(number.into()), || false)
    }

    /// For a check of the current instruction that failed.
    pub fn fail(&mut self, code: StopCode) -> Checked {
        self.blame_current()?;
        self.stop(code)
    }

    fn stop(&mut self, code: StopCode) -> Checked {
        if std::mem::replace(&mut self.is_stopping, true) {
            return fault(format_args!("the stop `{code}` while another is reported"));
        }
        self.arguments = vec![Value::number(code as u64)];
        self.call(self.image.stop)
    }

    pub fn trace(&self) -> Vec<Step> {
        let printer = Printer::new(Some(self.image));
        let step = |frame: &Frame| Step {
            function: self.image.functions[frame.position].name.clone(),
            instruction: printer.inst(frame.function, frame.at).to_string(),
            site: frame.function.site(frame.function.origins[frame.at]),
        };
        std::iter::once(&self.frame).chain(self.callers.iter().skip(1).rev()).take(LONGEST_TRACE).map(step).collect()
    }
}

/// Where each block starts.
fn labels(function: &Function) -> Vec<usize> {
    let mut labels = vec![0; function.block_count as usize];
    for (at, inst) in function.insts.iter().enumerate() {
        if let Inst::Label(block) = inst {
            labels[block.0 as usize] = at;
        }
    }
    labels
}
