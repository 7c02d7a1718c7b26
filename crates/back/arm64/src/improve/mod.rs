//! What `-O` does to the selector's instructions beside allocating registers.
//!
//! The selector works out each constant, address and shift anew where it is needed. [`share`] finds those that a block
//! has already, [`merge`] makes one instruction of two, [`pair`] does so for neighbouring accesses, and [`hoist`] takes
//! the rest out of loops.
//!
//! All of them lean on a register that is *written once*. Since a variable is assigned on every path to each of its
//! uses, that one write then comes before every use, on every path.

mod hoist;
mod merge;
mod pair;
mod share;

use cerune_codegen::optimize::Graph;

use crate::lir::*;
pub use pair::append;

/// Storage that a worker keeps between functions.
#[derive(Default)]
pub struct Improver {
    registers: Registers,
    available: Vec<Inst>,
    hoister: hoist::Hoister,
}

/// What is known of each virtual register.
#[derive(Default)]
struct Registers(Vec<Usage>);

#[derive(Clone, Copy)]
struct Usage {
    writes: u32,
    reads: u32,
    /// One that holds the same wherever this one is read, and is to take its place; or `ZR`.
    replacement: Reg,
}

impl Improver {
    pub fn fold(&mut self, graph: &mut Graph<Inst>) {
        let Self { registers, available, .. } = self;
        registers.count(graph);
        for block in &graph.blocks.rows {
            share::run(&mut graph.items[block.items.clone()], registers, available);
        }
        registers.replace_all(graph);
        for block in &graph.blocks.rows {
            merge::run(&mut graph.items[block.items.clone()], &block.exit, registers);
            pair::run(&mut graph.items[block.items.clone()]);
        }
    }

    pub fn hoist(&mut self, graph: &mut Graph<Inst>) {
        if !graph.cfg.loops().is_empty() && graph.cfg.is_reducible() {
            self.registers.count(graph);
            self.hoister.run(graph, &mut self.registers);
        }
    }
}

impl Registers {
    fn count(&mut self, graph: &Graph<Inst>) {
        self.0.clear();
        self.0.resize(graph.register_count, Usage { writes: 0, reads: 0, replacement: ZR });
        for item in &graph.items {
            item.inst.each_register(|reg, role| {
                if reg.is_virtual() {
                    let usage = &mut self.0[reg.index()];
                    usage.writes += u32::from(role.writes());
                    usage.reads += u32::from(role.reads());
                }
            });
        }
    }

    #[inline]
    fn is_written_once(&self, reg: Reg) -> bool {
        reg != ZR && reg.is_virtual() && self.0[reg.index()].writes == 1
    }

    /// Whether it only carries a value from one instruction to one other.
    #[inline]
    fn is_lone(&self, reg: Reg) -> bool {
        self.is_written_once(reg) && self.0[reg.index()].reads == 1
    }

    /// `new` is not itself replaced.
    fn replace(&mut self, old: Reg, new: Reg) {
        self.0[old.index()].replacement = new;
        self.0[new.index()].reads += self.0[old.index()].reads;
    }

    #[inline]
    fn apply_replacements(&self, inst: &mut Inst) {
        inst.each_register_mut(|reg, _| {
            if reg.is_virtual() && self.0[reg.index()].replacement != ZR {
                *reg = self.0[reg.index()].replacement;
            }
        });
    }

    fn replace_all(&self, graph: &mut Graph<Inst>) {
        graph.items.iter_mut().for_each(|item| self.apply_replacements(&mut item.inst));
    }
}

/// Whether `reg` keeps its value until an instruction names it as a result. A call changes others without naming them.
#[inline]
fn is_steady(reg: Reg) -> bool {
    reg.is_virtual() || reg == FP || reg == STATE
}

/// Whether the two do the same, whatever register they do it to.
#[inline]
fn is_same_work(first: &Inst, second: &Inst) -> bool {
    Inst { d: second.d, ..*first } == *second
}
