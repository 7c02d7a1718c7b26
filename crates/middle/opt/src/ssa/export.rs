//! Writes a [`Body`] out as a flat function, with phis or with copies.
//!
//! Invariant: the result keeps all invariants of [`Function`], and holds no variable, slot or extern that it does not
//! use. Blocks come in the order of [`cerune_pir::Cfg::order`].

use cerune_base::{Map, Table};
use cerune_pir::{BlockId, Function, Inst, Operand, OperandKind, Origin, SlotId, Var};

use super::coalesce;
use crate::analysis::union_find::UnionFind;
use crate::body::{Body, MERGE, Node, copy_lists, edit_successors};

pub(crate) fn with_phis(body: &Body) -> Function {
    let mut writer = Writer::new(body, UnionFind::new(body.function.vars.len()));
    writer.function.is_ssa = true;
    for &block in body.cfg.order() {
        writer.labels[block] = writer.function.new_block();
    }
    for &id in body.cfg.order() {
        let block = &body.blocks[id];
        writer.label(id);
        for (index, &param) in block.params.iter().enumerate() {
            let dst = writer.var(param);
            let input = |&from| [Operand::block(writer.labels[from]), writer.operand(body.blocks[from].args[index])];
            let inputs: Vec<_> = body.cfg.predecessors(id).iter().flat_map(input).collect();
            let incoming = writer.function.operands.push(&inputs);
            writer.function.push(Inst::Phi { dst, incoming }, MERGE);
        }
        block.nodes.iter().chain([&block.exit]).for_each(|&node| writer.write(node));
    }
    writer.function
}

pub(crate) fn leave_ssa(body: &Body) -> Function {
    let mut writer = Writer::new(body, coalesce::classes(body));
    let mut is_skipped = Table::filled(body.blocks.len(), false);
    for &id in body.cfg.order() {
        let block = &body.blocks[id];
        is_skipped[id] = id != body.entry
            && block.nodes.is_empty()
            && block.jump_target().is_some()
            && body.cfg.loop_headed_by(id).is_none()
            && writer.copies(id).is_empty();
        if !is_skipped[id] {
            writer.labels[id] = writer.function.new_block();
        }
    }
    for &id in body.cfg.order().iter().rev().filter(|&&id| is_skipped[id]) {
        writer.labels[id] = writer.labels[body.cfg.successors(id)[0]];
    }
    for &id in body.cfg.order().iter().filter(|&&id| !is_skipped[id]) {
        let block = &body.blocks[id];
        writer.label(id);
        block.nodes.iter().for_each(|&node| writer.write(node));
        let copies = writer.copies(id);
        let copies = copies.into_iter().map(|(dst, src)| (writer.var(dst), writer.operand(src))).collect();
        write_parallel_copies(&mut writer.function, copies, MERGE);
        writer.write(block.exit);
    }
    writer.function
}

/// Orders the copies so that none overwrites what another has yet to read; a cycle goes through a new variable.
fn write_parallel_copies(function: &mut Function, copies: Vec<(Var, Operand)>, origin: Origin) {
    let mut sources: Map<Var, Operand> = copies.iter().copied().collect();
    let mut readers = Map::<Var, u32>::default();
    copies.iter().filter_map(|(_, src)| src.var()).for_each(|src| *readers.entry(src).or_default() += 1);
    for &(first, _) in &copies {
        let mut next = Some(first);
        while let Some(dst) = next.filter(|dst| readers.get(dst).is_none_or(|&count| count == 0))
            && let Some(src) = sources.remove(&dst)
        {
            function.push(Inst::Copy { dst, src }, origin);
            next = src.var().inspect(|src| *readers.entry(*src).or_default() -= 1);
        }
    }
    for &(first, _) in &copies {
        if !sources.contains_key(&first) {
            continue;
        }
        let saved = function.new_var(function.vars[first].ty);
        function.push(Inst::Copy { dst: saved, src: first.into() }, origin);
        let mut dst = first;
        while let Some(src) = sources.remove(&dst).and_then(Operand::var) {
            function.push(Inst::Copy { dst, src: if src == first { saved } else { src }.into() }, origin);
            dst = src;
        }
    }
}

struct Writer<'a> {
    body: &'a Body,
    function: Function,
    classes: UnionFind<Var>,
    vars: Table<Var, Var>,
    slots: Table<SlotId, SlotId>,
    labels: Table<BlockId, BlockId>,
}

impl<'a> Writer<'a> {
    fn new(body: &'a Body, classes: UnionFind<Var>) -> Self {
        let old = &body.function;
        let function = Function {
            is_bundled: old.is_bundled,
            is_allocator: old.is_allocator,
            fills_room: old.fills_room,
            params: old.params.clone(),
            result: old.result,
            stack_check: old.stack_check,
            constants: old.constants.clone(),
            origin_count: old.origin_count,
            inlined: old.inlined.clone(),
            remarks: old.remarks.clone(),
            ..Function::new(old.id)
        };
        let (vars, slots) = (Table::filled(old.vars.len(), Var::NONE), Table::filled(old.slots.len(), SlotId::NONE));
        let labels = Table::filled(body.blocks.len(), BlockId::NONE);
        let mut writer = Self { body, function, classes, vars, slots, labels };
        for param in 0..old.params.len() as u32 {
            writer.var(Var(param));
        }
        writer
    }

    fn label(&mut self, block: BlockId) {
        let (label, block) = (self.labels[block], &self.body.blocks[block]);
        self.function.push(Inst::Label(label), block.origin);
        self.function.cold.extend(block.is_cold.then_some(label));
    }

    fn var(&mut self, old: Var) -> Var {
        let (class, variable) = (self.classes.find(old), self.body.function.vars[old]);
        if self.vars[class] == Var::NONE {
            self.vars[class] = self.function.vars.push(variable);
        }
        let name = &mut self.function.vars[self.vars[class]].name;
        *name = name.or(variable.name);
        self.vars[class]
    }

    fn operand(&mut self, old: Operand) -> Operand {
        match old.kind() {
            OperandKind::Var(var) => self.var(var).into(),
            OperandKind::Slot(slot) => {
                if self.slots[slot] == SlotId::NONE {
                    self.slots[slot] = self.function.slots.push(self.body.function.slots[slot]);
                }
                self.slots[slot].into()
            }
            _ => old,
        }
    }

    /// The parameters that the jump from `block` must still assign, with their values.
    fn copies(&mut self, block: BlockId) -> Vec<(Var, Operand)> {
        let block = &self.body.blocks[block];
        let params = block.jump_target().map_or(&[][..], |to| &self.body.blocks[to].params);
        let pairs = params.iter().copied().zip(block.args.iter().copied());
        pairs.filter(|&(param, arg)| arg.var().is_none_or(|arg| !self.classes.are_united(param, arg))).collect()
    }

    fn write(&mut self, Node { mut inst, origin }: Node) {
        inst.each_inline_operand(|operand| *operand = self.operand(*operand));
        copy_lists(Some(&self.body.function), &mut self.function, &mut inst);
        for index in 0..self.function.operands[inst.operand_list()].len() {
            let list = inst.operand_list();
            self.function.operands[list][index] = self.operand(self.function.operands[list][index]);
        }
        edit_successors(&mut self.function, &mut inst, |target| *target = self.labels[*target]);
        if let Some(dst) = inst.dst_mut() {
            *dst = self.var(*dst);
        }
        if let Inst::CallExtern { callee, .. } = &mut inst {
            *callee = self.function.intern_extern(&self.body.function.externs[*callee as usize]);
        }
        self.function.push(inst, origin);
    }
}
