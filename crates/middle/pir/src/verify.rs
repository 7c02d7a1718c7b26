//! Checks the invariants of [`Function`], the types of all operands, guards, and SSA form.
//!
//! A failure is a fault of the stage that made the function, so the message quotes the instruction.

use std::ops::Range;

use cerune_base::{FuncId, Id, Table};

use crate::{
    Address, BinaryOp, BlockId, Cfg, Cond, Function, Guard, Inst, Operand, OperandKind, ParamKind, Printer, Program,
    Test, Ty, UnaryOp, Var, abi,
};

/// Checks one function, but not its calls against their callees.
pub fn verify(function: &Function) -> Result<(), String> {
    Verifier { function, program: None }.run().map_err(|fault| fault.describe(function, &Printer::new(None)))
}

/// Checks every function, and that each call fits its callee and all that is named exists.
pub fn verify_program(program: &Program) -> Result<(), String> {
    program.functions.iter().try_for_each(|function| {
        let result = Verifier { function, program: Some(program) }.run();
        result.map_err(|fault| fault.describe(function, &Printer::new(Some(&program.image))))
    })
}

struct Fault {
    at: Option<usize>,
    message: String,
}

impl Fault {
    fn at(index: usize, message: impl Into<String>) -> Self {
        Self { at: Some(index), message: message.into() }
    }

    fn describe(&self, function: &Function, printer: &Printer) -> String {
        let place = self.at.map(|index| format!(", at instruction {index}, `{}`", printer.inst(function, index)));
        format!("in {}{}: {}", printer.function_name(function.id), place.unwrap_or_default(), self.message)
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

struct Verifier<'a> {
    function: &'a Function,
    program: Option<&'a Program>,
}

type Ranges = Table<BlockId, Range<usize>>;

impl Verifier<'_> {
    fn run(&self) -> Result<(), Fault> {
        self.check_header().map_err(|message| Fault { at: None, message })?;
        self.check_blocks()?;
        for (index, &inst) in self.function.insts.iter().enumerate() {
            self.check_inst(inst).map_err(|message| Fault::at(index, message))?;
        }
        let (cfg, ranges) = (Cfg::of(self.function), self.function.block_ranges());
        self.check_layout(&cfg, &ranges)?;
        if self.function.is_ssa {
            self.check_guards()?;
        }
        self.check_assignment(&cfg, &ranges)
    }

    fn check_header(&self) -> Result<(), String> {
        let function = self.function;
        require(function.insts.len() == function.origins.len(), "each instruction needs one origin")?;
        require(function.insts.last().is_some_and(Inst::is_terminator), "the last block has no terminator")?;
        require(function.params.len() <= function.vars.len(), "a parameter has no variable")?;
        let mut params = function.params.iter().zip(&function.vars.rows);
        require(params.all(|(&kind, var)| kind == ParamKind::Plain || var.ty == Ty::Ptr), "a parameter must be a ptr")?;
        let frame: u64 = function.slots.rows.iter().map(|slot| u64::from(slot.size)).sum();
        let is_guarded = function.stack_check.is_some() || frame <= abi::UNCHECKED_FRAME.into();
        require(is_guarded, "so large a frame needs a stack check")?;
        require(function.inlined.is_sorted_by_key(|inlined| inlined.first), "inlined bodies are out of order")
    }

    fn check_blocks(&self) -> Result<(), Fault> {
        let function = self.function;
        let mut is_labelled = Table::<BlockId, _>::filled(function.block_count as usize, false);
        let mut previous = Inst::Unreachable;
        for (index, (&inst, origin)) in function.insts.iter().zip(&function.origins).enumerate() {
            let problem = match inst {
                _ if origin.as_synthetic().is_none() && origin.0 >= function.origin_count => {
                    "its origin is out of range"
                }
                Inst::Label(_) if !previous.is_terminator() => "the block before it has no terminator",
                Inst::Label(block) if is_labelled.get(block) != Some(&false) => "the label is repeated or out of range",
                Inst::Label(block) => {
                    is_labelled[block] = true;
                    ""
                }
                _ if previous.is_terminator() => "it lies in no block",
                Inst::Phi { .. } if !function.is_ssa => "only SSA form has phis",
                Inst::Guard { .. } if !function.is_ssa => "only SSA form has guard instructions",
                Inst::Phi { .. } if !matches!(previous, Inst::Label(_) | Inst::Phi { .. }) => "phis come first",
                _ => "",
            };
            require(problem.is_empty(), problem).map_err(|message| Fault::at(index, message))?;
            previous = inst;
        }
        is_labelled[function.entry()] = false;
        for (index, &inst) in function.insts.iter().enumerate() {
            let mut is_valid = true;
            function.each_successor(inst, |target| is_valid &= is_labelled.get(target) == Some(&true));
            if !is_valid {
                return Err(Fault::at(index, "it goes to the entry or to no block"));
            }
        }
        Ok(())
    }

    fn check_layout(&self, cfg: &Cfg, ranges: &Ranges) -> Result<(), Fault> {
        if !cfg.is_reducible() {
            return Err(Fault { at: None, message: "a loop has two ways in".into() });
        }
        let mut loop_ends = Table::filled(cfg.loops().len(), 0);
        for (block, range) in self.function.blocks() {
            if !cfg.is_reachable(block) {
                return Err(Fault::at(range.start, "the block cannot be reached"));
            }
            if cfg.successors(block).iter().any(|&to| ranges[to].start < range.end && !cfg.dominates(to, block)) {
                return Err(Fault::at(range.end - 1, "it goes backward, but not to the head of its loop"));
            }
            if let Some(id) = cfg.innermost_loop(block) {
                loop_ends[id] = range.end;
            }
        }
        for (id, inner) in cfg.loops().iter() {
            if let Some(parent) = inner.parent.get() {
                loop_ends[parent] = loop_ends[parent].max(loop_ends[id]);
            }
        }
        // A way out of a loop may lie among its blocks, if only the loop leads there.
        let mut open = Vec::new();
        for (block, range) in self.function.blocks() {
            while open.pop_if(|id| loop_ends[*id] <= range.start).is_some() {}
            let headed = cfg.loop_headed_by(block);
            if let Some(&around) = open.last()
                && (!cfg.dominates(cfg.loops()[around].header, block)
                    || headed.is_some_and(|id| loop_ends[id] > loop_ends[around]))
            {
                return Err(Fault::at(range.start, "the block lies among those of a loop that it is no part of"));
            }
            open.extend(headed);
        }
        Ok(())
    }

    /// Most uses are dominated by the variable's first assignment. From the others we search backward.
    fn check_assignment(&self, cfg: &Cfg, ranges: &Ranges) -> Result<(), Fault> {
        let function = self.function;
        let mut assigned_in = Table::<Var, Vec<BlockId>>::filled(function.vars.len(), Vec::new());
        assigned_in.rows[..function.params.len()].fill(vec![function.entry()]);
        let mut doubtful = Vec::new();
        for (block, range) in function.blocks() {
            for index in range {
                let inst = function.insts[index];
                if !matches!(inst, Inst::Phi { .. }) {
                    function.each_operand(inst, |operand| {
                        if let Some(var) = operand.var()
                            && assigned_in[var].last() != Some(&block)
                            && !assigned_in[var].first().is_some_and(|&first| cfg.dominates(first, block))
                        {
                            doubtful.push((var, block, index));
                        }
                    });
                }
                if let Some(dst) = inst.dst() {
                    if function.is_ssa && !assigned_in[dst].is_empty() {
                        return Err(Fault::at(index, "in SSA form a variable is assigned once"));
                    }
                    assigned_in[dst].push(block);
                }
            }
        }
        doubtful.sort_unstable();
        let mut is_settled_for = Table::<BlockId, _>::filled(ranges.len(), Var::NONE);
        for uses in doubtful.chunk_by(|left, right| left.0 == right.0) {
            let var = uses[0].0;
            assigned_in[var].iter().for_each(|&block| is_settled_for[block] = var);
            for &(_, block, index) in uses {
                let mut pending = vec![block];
                while let Some(block) = pending.pop() {
                    if block == function.entry() {
                        return Err(Fault::at(index, format!("%{} is not assigned on every path to here", var.0)));
                    }
                    let unsettled = |&&from: &&BlockId| std::mem::replace(&mut is_settled_for[from], var) != var;
                    pending.extend(cfg.predecessors(block).iter().filter(unsettled));
                }
            }
        }
        for (block, range) in function.blocks() {
            for index in range.skip(1) {
                let Inst::Phi { incoming, .. } = function.insts[index] else { break };
                let mut sources = Vec::new();
                for (from, value) in function.phi_inputs(incoming) {
                    let reaches = |var| assigned_in[var].first().is_some_and(|&home| cfg.dominates(home, from));
                    if !cfg.is_reachable(from) || !value.var().is_none_or(reaches) {
                        return Err(Fault::at(index, format!("its value from b{} is not assigned there", from.0)));
                    }
                    sources.push(from);
                }
                let mut expected = cfg.predecessors(block).to_vec();
                sources.sort_unstable();
                expected.sort_unstable();
                if sources != expected {
                    return Err(Fault::at(index, "a phi needs one value from each predecessor"));
                }
            }
        }
        Ok(())
    }

    fn check_inst(&self, inst: Inst) -> Result<(), String> {
        let function = self.function;
        let result = inst.dst().map(|dst| self.type_of(dst)).transpose()?;
        let ty = result.unwrap_or(Ty::Ptr);
        match inst {
            Inst::Label(_) | Inst::Jump(_) | Inst::Stop(_) | Inst::Unreachable => Ok(()),
            Inst::Phi { incoming, .. } => function.phi_inputs(incoming).try_for_each(|(_, value)| self.is(value, ty)),
            Inst::Copy { src, .. } => self.is(src, ty),
            Inst::Guard { src, .. } => require(ty == Ty::Ptr, "only a ptr is guarded").and(self.is(src, ty)),
            Inst::Unary { op, src, .. } => {
                let (is_valid, from) = match op {
                    UnaryOp::Neg => (ty != Ty::Ptr, ty),
                    UnaryOp::Not => (ty.is_integer(), ty),
                    UnaryOp::Abs | UnaryOp::Sqrt => (ty.is_float(), ty),
                    _ => (matches!(ty, Ty::I64 | Ty::U64), Ty::U64),
                };
                require(is_valid, "the operator does not work in this type")?;
                self.is(src, from)
            }
            Inst::Binary { op, lhs, rhs, .. } => {
                let is_valid = match op {
                    BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => ty != Ty::Ptr,
                    BinaryOp::MulHigh => matches!(ty, Ty::I64 | Ty::U64),
                    _ => ty.is_integer(),
                };
                require(is_valid, "the operator does not work in this type")?;
                self.is(lhs, ty).and(self.is(rhs, ty))
            }
            Inst::Checked { lhs, rhs, .. } => {
                require(ty.is_integer(), "only integers overflow").and(self.is(lhs, ty)).and(self.is(rhs, ty))
            }
            Inst::Compare { test, .. } => require(ty == Ty::U8, "a comparison gives a u8").and(self.check_test(test)),
            Inst::Select { test, then, otherwise, .. } => {
                self.check_test(test).and(self.is(then, ty)).and(self.is(otherwise, ty))
            }
            Inst::Convert { from, src, .. } => {
                let is_valid = (from != Ty::Ptr && ty != Ty::Ptr) || from == Ty::U64 || ty == Ty::U64;
                require(is_valid, "a ptr converts to and from u64 only").and(self.is(src, from))
            }
            Inst::Bitcast { from, src, .. } => {
                let is_valid = matches!((from.min(ty), from.max(ty)), (Ty::U32, Ty::F32) | (Ty::U64, Ty::F64));
                require(is_valid, "a bitcast is between a float and its unsigned integer").and(self.is(src, from))
            }
            Inst::Check { test, .. } | Inst::Branch { test, .. } => self.check_test(test),
            Inst::AddressOf { address, .. } => {
                require(ty == Ty::Ptr, "an address is a ptr").and(self.check_address(address))
            }
            Inst::Load { address, .. } => self.check_address(address).and_then(|()| self.check_extent(address, ty)),
            Inst::Store { ty, address, value, .. } => self.check_address(address).and(self.is(value, ty)),
            Inst::MoveBytes { to, from, size, .. } => {
                self.is(to, Ty::Ptr).and(self.is(from, Ty::Ptr)).and(self.is(size, Ty::I64))
            }
            Inst::FillBytes { to, byte, size } => {
                self.is(to, Ty::Ptr).and(self.is(byte, Ty::U8)).and(self.is(size, Ty::I64))
            }
            Inst::Retain { buffer } => self.is(buffer, Ty::Ptr),
            Inst::Release { buffer, free: func } | Inst::Unshare { buffer, duplicate: func, .. } => {
                require(ty == Ty::Ptr, "a buffer is a ptr").and(self.is(buffer, Ty::Ptr))?;
                self.check_call(func, &[buffer], result)
            }
            Inst::Call { func, args, .. } => self.check_call(func, &function.operands[args], result),
            Inst::CallExtern { callee, args, .. } => {
                let callee = function.externs.get(callee as usize).ok_or("there is no such extern")?;
                callee.kernel.iter().try_for_each(|kernel| kernel.verify(&callee.params))?;
                let fixed = callee.fixed.map_or(callee.params.len(), |fixed| fixed as usize);
                let variadic = callee.params.get(fixed..).ok_or("it has too few parameters to be fixed")?;
                let is_promoted = variadic.iter().all(|&ty| crate::Extern::promoted(ty) == ty);
                require(is_promoted, "a variadic argument is not promoted")?;
                self.check_signature(&callee.params, callee.result, &function.operands[args], result)
            }
            Inst::Switch { ty, value, .. } => require(ty.is_integer(), "it needs an integer").and(self.is(value, ty)),
            Inst::Return(value) => match function.result {
                Some(ty) => self.is(value, ty),
                None => require(value == Operand::NONE, "the function has no result"),
            },
        }
    }

    fn check_call(&self, func: FuncId, args: &[Operand], result: Option<Ty>) -> Result<(), String> {
        let Some(program) = self.program else {
            return args.iter().filter_map(|arg| arg.var()).try_for_each(|var| self.type_of(var).map(drop));
        };
        require(program.image.has_function(func), "the callee is not in the program")?;
        let callee = program.function(func);
        let params: Vec<Ty> = callee.vars.rows.iter().take(callee.params.len()).map(|var| var.ty).collect();
        self.check_signature(&params, callee.result, args, result)
    }

    fn check_signature(
        &self,
        params: &[Ty],
        gives: Option<Ty>,
        args: &[Operand],
        result: Option<Ty>,
    ) -> Result<(), String> {
        require(params.len() == args.len(), "the callee takes another number of arguments")?;
        require(result.is_none() || result == gives, "the callee gives another type")?;
        args.iter().zip(params).try_for_each(|(&arg, &ty)| self.is(arg, ty))
    }

    fn check_test(&self, Test { cond, ty, lhs, rhs }: Test) -> Result<(), String> {
        require(!ty.is_float() || !matches!(cond, Cond::Below | Cond::NotBelow), "floats are never unsigned")?;
        self.is(lhs, ty).and(self.is(rhs, ty))
    }

    fn check_address(&self, address: Address) -> Result<(), String> {
        self.is(address.base, Ty::Ptr)?;
        let Some(index) = address.index.get() else { return Ok(()) };
        require(address.guard != Guard::None, "an address with an index needs a guard")?;
        self.is(index, Ty::I64)
    }

    /// A load with no guard may run where the source would not have run it, so it must lie within its slot.
    fn check_extent(&self, address: Address, ty: Ty) -> Result<(), String> {
        let (OperandKind::Slot(slot), Guard::None) = (address.base.kind(), address.guard) else { return Ok(()) };
        let last_start = i64::from(self.function.slots[slot].size) - i64::from(ty.size());
        require((0..=last_start).contains(&address.offset.into()), "a load outside its slot needs a guard")
    }

    /// In SSA form, an address that is computed from an index or a number is only arithmetic, which passes move
    /// freely. Whatever relies on it must carry a guard of its own, or take it from a `Guard`.
    fn check_guards(&self) -> Result<(), Fault> {
        let function = self.function;
        let mut is_bare = Table::<Var, _>::filled(function.vars.len(), false);
        for (index, &inst) in function.insts.iter().enumerate() {
            let mut uses_bare = false;
            match inst {
                Inst::Guard { .. } | Inst::Convert { .. } | Inst::Copy { .. } | Inst::Phi { .. } => {}
                Inst::AddressOf { address, .. } | Inst::Load { address, .. } | Inst::Store { address, .. }
                    if address.guard != Guard::None => {}
                Inst::AddressOf { .. } | Inst::Load { .. } | Inst::Call { .. } | Inst::Unshare { .. } => {
                    function.each_operand(inst, |operand| uses_bare |= operand.var().is_some_and(|var| is_bare[var]));
                }
                _ => {}
            }
            if uses_bare {
                return Err(Fault::at(index, "it relies on an address that has passed no guard"));
            }
            match inst {
                Inst::AddressOf { dst, address } => is_bare[dst] = address.guard != Guard::None,
                Inst::Convert { dst, .. } => is_bare[dst] = function.vars[dst].ty == Ty::Ptr,
                _ => {}
            }
        }
        Ok(())
    }

    fn type_of(&self, var: Var) -> Result<Ty, String> {
        self.function.vars.get(var).map(|var| var.ty).ok_or_else(|| format!("there is no variable %{}", var.0))
    }

    fn is(&self, operand: Operand, ty: Ty) -> Result<(), String> {
        let fits = |bits| if ty.wrap(bits) == bits { Ok(()) } else { Err(format!("{bits} is no {ty}")) };
        let is_pointer =
            |exists| require(exists, "it names no slot or data").and(require(ty == Ty::Ptr, "an address is a ptr"));
        match operand.kind() {
            OperandKind::Var(var) => match self.type_of(var)? {
                found if found == ty => Ok(()),
                found => Err(format!("%{} is a {found}, where a {ty} is needed", var.0)),
            },
            OperandKind::Small(bits) => fits(bits.into()),
            OperandKind::Large(id) => fits(*self.function.constants.get(id).ok_or("there is no such constant")?),
            OperandKind::Slot(slot) => is_pointer(slot.index() < self.function.slots.len()),
            OperandKind::Data(data) => is_pointer(self.program.is_none_or(|program| program.image.has_data(data))),
            OperandKind::None => Err("an operand is missing".into()),
        }
    }
}
