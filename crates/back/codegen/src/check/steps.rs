//! Builds one version of a function for the checker, in terms that all processors share.
//!
//! A vector register is two locations. What a pseudo-instruction means is said here and in each back end's `describe`,
//! apart from how the emitter expands it, so that stubs are checked too.

use cerune_base::{Id, NodeId, NodeRef, Symbol};
use cerune_check::{self as check, Arithmetic, Call, Join, Location, Operand, Operation, Routine, Step};
use cerune_link::Referent;

use super::Reference;
use crate::isa::{Instruction, Kind};
use crate::routines::Names;
use crate::stubs::node_bits;
use crate::{Label, Pool, Reg, RegSet};

/// The upper halves of the vector registers lie before this.
pub const FLAGS: Location = Location(3 * Reg::PHYSICAL_COUNT as u32 / 2);
/// The cell of the runtime's state that holds the blamed site.
pub const BLAMED: Location = Location(FLAGS.0 + 1);
/// Where the reference keeps its caller's frame pointer, and its return address if that came in a register.
pub const CALLERS_FRAME: Location = Location(FLAGS.0 + 2);
pub const RETURN_ADDRESS: Location = Location(FLAGS.0 + 3);

pub fn low(reg: Reg) -> Location {
    Location(if reg.is_virtual() { Location::FIRST_VIRTUAL + 2 * reg.index() as u32 } else { reg.0 })
}

/// Of a vector register.
pub fn high(reg: Reg) -> Location {
    Location(low(reg).0 + if reg.is_virtual() { 1 } else { Reg::PHYSICAL_COUNT as u32 / 2 })
}

/// The flags, and all of `regs`.
pub fn clobbers(regs: RegSet) -> u128 {
    let halves = regs.iter().map(low).chain((regs & RegSet::FLOATS).iter().map(high));
    halves.fold(FLAGS.bit(), |all, half| all | half.bit())
}

pub struct Steps<'a> {
    pub routine: Routine,
    pub pool: &'a Pool,
    frame_pointer: Reg,
    /// The labels below this stand for the same block in both versions, but for the one that has moved.
    shared_labels: u32,
    moved_label: Option<Label>,
    label_count: u32,
}

impl<'a> Steps<'a> {
    pub fn new<I: Instruction>(reference: &Reference<I>, pool: &'a Pool) -> Self {
        let first_label = reference.insts.iter().find(|(inst, _)| inst.kind() == Kind::Label);
        Self {
            routine: Routine::default(),
            pool,
            frame_pointer: I::REGISTERS.frame_pointer,
            shared_labels: reference.shared_labels,
            moved_label: first_label.and_then(|(inst, _)| inst.target()).filter(|_| reference.moves_first_label),
            label_count: reference.label_count,
        }
    }

    pub fn push(&mut self, step: Step) -> Operand {
        self.routine.push(step)
    }

    pub fn constant(&mut self, number: i64) -> Operand {
        self.push(Step::Constant(number))
    }

    pub fn read(&mut self, location: Location) -> Operand {
        self.push(Step::Read(location))
    }

    pub fn read_all(&mut self, regs: impl IntoIterator<Item = Reg>) -> Vec<Operand> {
        regs.into_iter().map(|reg| self.read(low(reg))).collect()
    }

    pub fn write(&mut self, location: Location, value: Operand) {
        self.push(Step::Write(location, value));
    }

    pub fn apply(&mut self, operation: Operation, size: u8, left: Operand, right: Operand) -> Operand {
        self.push(Step::Apply(operation, size, [left, right, right]))
    }

    pub fn with_constant(&mut self, arithmetic: Arithmetic, size: u8, left: Operand, right: i64) -> Operand {
        let right = self.constant(right);
        self.apply(Operation::Arithmetic(arithmetic), size, left, right)
    }

    pub fn set_flags(&mut self, operation: Operation, size: u8, left: Operand, right: Operand) {
        let flags = self.apply(operation, size, left, right);
        self.write(FLAGS, flags);
    }

    pub fn spoil(&mut self, location: Location) {
        let unknown = self.push(Step::Undefined);
        self.write(location, unknown);
    }

    /// An address is taken to be a constant that lies far from every other, and from the numbers that programs use.
    pub fn address_of(&mut self, referent: Referent, offset: i32) -> Operand {
        let (kind, number, offset) = match referent {
            Referent::Function(func) => (0, func.index(), offset),
            Referent::Data(data) => (1, data.index(), offset),
            Referent::Named(name) => (2, name.index(), offset),
            Referent::FirstNode(func) => (3, func.index(), offset),
            // The two versions have a pool each, so a jump table goes by its number.
            Referent::Constants => {
                (4, self.pool.tables.partition_point(|table| 8 * table.first_word < offset as usize), 0)
            }
        };
        self.constant(((0xa8 + kind) << 56 | (number as i64) << 28).wrapping_add(offset.into()))
    }

    /// `own_label` is what a label means that only this version has.
    pub fn place(&mut self, label: Label, own_label: Join) {
        let join = match label.0 < self.shared_labels {
            _ if self.moved_label == Some(label) => Join::Unknown,
            true => Join::Block,
            false => own_label,
        };
        self.push(Step::Label(check::Label(label.0), join));
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// Places a label from [`Self::new_label`].
    pub fn place_own(&mut self, label: Label, join: Join) {
        self.push(Step::Label(check::Label(label.0), join));
    }

    pub fn jump(&mut self, target: Label) {
        self.push(Step::Jump(check::Label(target.0)));
    }

    /// Jumps if the truth of `condition` is `when`.
    pub fn branch(&mut self, (condition, when): (Operand, bool), target: Label) {
        self.push(Step::Branch { condition, when, target: check::Label(target.0) });
    }

    pub fn switch(&mut self, selector: Operand, table: usize) {
        let labels = &self.pool.targets[self.pool.tables[table].targets.clone()];
        self.push(Step::Switch { selector, targets: labels.iter().map(|to| check::Label(to.0)).collect() });
    }

    /// Beside its arguments a callee may look at the blamed site, and walk the chain of frames.
    fn inputs(&mut self, callee: Referent, arguments: Vec<Operand>) -> Vec<Operand> {
        let mut inputs = vec![self.address_of(callee, 0), self.read(BLAMED), self.read(low(self.frame_pointer))];
        inputs.extend(arguments);
        inputs
    }

    pub fn call(&mut self, callee: Referent, arguments: Vec<Operand>, outputs: Vec<Location>, clobbers: u128) {
        let inputs = self.inputs(callee, arguments);
        self.push(Step::Call(Box::new(Call { inputs, outputs, clobbers })));
    }

    pub fn stop(&mut self, routine: Symbol, reason: Operand) {
        let inputs = self.inputs(Referent::Named(routine), vec![reason]);
        self.push(Step::Stop(inputs));
    }

    /// What stands for the number of `site`.
    pub fn site(&mut self, site: NodeRef) -> Operand {
        self.constant(i64::from(site.func.0) << 32 | i64::from(site.node.0))
    }

    pub fn blame(&mut self, site: Option<NodeRef>) {
        if let Some(site) = site {
            let number = self.site(site);
            self.write(BLAMED, number);
        }
    }

    pub fn fail(&mut self, names: &Names, site: Option<NodeRef>, code: i64) {
        self.blame(site.map(|site| NodeRef { node: NodeId(0), ..site }));
        let reason = self.constant(node_bits(site) | code);
        self.stop(if site.is_some() { names.fail } else { names.stop }, reason);
    }

    /// The reference has its frame from the start, and saves no register since it uses none. The offsets are those of
    /// the frame pointer and of the frame's end, from the stack pointer at the entry.
    pub fn enter_frame(&mut self, stack_pointer: Reg, frame_pointer: i64, frame_end: i64) {
        let (frame, top) = (self.read(low(self.frame_pointer)), self.read(low(stack_pointer)));
        self.write(CALLERS_FRAME, frame);
        for (reg, offset) in [(self.frame_pointer, frame_pointer), (stack_pointer, frame_end)] {
            let address = self.with_constant(Arithmetic::Add, 8, top, offset);
            self.write(low(reg), address);
        }
    }

    /// Undoes [`Self::enter_frame`].
    pub fn leave_frame(&mut self, stack_pointer: Reg, frame_pointer: i64) {
        let (own, callers) = (self.read(low(self.frame_pointer)), self.read(CALLERS_FRAME));
        let top = self.with_constant(Arithmetic::Add, 8, own, -frame_pointer);
        self.write(low(stack_pointer), top);
        self.write(low(self.frame_pointer), callers);
    }
}
