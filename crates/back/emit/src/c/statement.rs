//! One function as C statements, with its loops and `if`s recovered.
//!
//! Blocks are printed in their order, and braces only go around runs of them. So any jump can be a `goto`, and is one
//! unless falling through, `break` or `continue` leads to the same block. A `goto` that repeats an outer loop goes
//! forward, to the end of its body, so a label is known to be needed by the time that its place is reached.

use std::fmt::{self, Display};
use std::ops::Range;

use cerune_base::Table;
use cerune_pir::{Function, Inst, Operand, OperandKind, Origin, Test, Ty};

use super::expression::Expressions;
use super::{signature, stop_name, storage};
use crate::context::{Context, parameters};
use crate::fold::Folding;
use crate::stack::Guard;
use crate::structure::Structure;

/// Compilers limit nesting, and so do readers. Anything deeper stays flat.
const DEEPEST_IF: usize = 24;
const DEEPEST_LOOP: usize = 48;
const MOST_JOINED_TESTS: usize = 8;
const NOWHERE: usize = usize::MAX;

/// A run of blocks in one pair of braces. All numbers but `depth` are positions of blocks.
#[derive(Clone, Copy)]
struct Run {
    end: usize,
    /// Where falling off its end leads.
    follow: usize,
    /// Where `continue` and `break` lead.
    on_continue: usize,
    on_break: usize,
    depth: usize,
}

impl Run {
    fn inner(self, end: usize, follow: usize) -> Self {
        Self { end, follow, depth: self.depth + 1, ..self }
    }

    /// Where control goes from just before `position`.
    fn onward(self, position: usize) -> usize {
        if position == self.end { self.follow } else { position }
    }

    /// Where braces must close for `target` to come next, if that is at `earliest` or later.
    fn boundary(self, earliest: usize, target: usize) -> Option<usize> {
        if target == self.follow {
            Some(self.end)
        } else {
            Some(target).filter(|target| (earliest..self.end).contains(target))
        }
    }
}

/// The branches that end `blocks`, joined by `&&` and `||`. They lead to the next block, or else to `otherwise`.
struct Condition {
    blocks: Range<usize>,
    otherwise: usize,
}

/// An `if` whose `else`, if it is not empty, is the blocks `otherwise`.
struct Conditional {
    condition: Condition,
    otherwise: Range<usize>,
}

#[derive(Clone, Copy, Default)]
struct Labels {
    /// Whether a `goto` leads to the block, and whether one leads to the end of the loop that it heads.
    is_target: bool,
    is_repeated: bool,
    /// Whether it heads a loop that is too deep for braces, and so takes a `goto` backward.
    is_flat_loop: bool,
}

struct Printer<'a> {
    expressions: &'a Expressions<'a>,
    structure: &'a Structure,
    text: &'a mut String,
    /// By position.
    labels: Vec<Labels>,
    last_origin: Option<Origin>,
}

macro_rules! line {
    ($printer:expr, $depth:expr, $($format:tt)*) => {{
        $printer.text.extend(std::iter::repeat_n("    ", $depth));
        put!(*$printer.text, $($format)*);
        $printer.text.push('\n');
    }};
}

pub fn print_function(context: &Context, function: &Function, text: &mut String) {
    let expressions = &Expressions { context, function, folding: Folding::of(function) };
    let params = parameters(function).map(|(var, ty)| format!("{ty} {}", expressions.variable(var)));
    put!(
        *text,
        "\n{}{} {{\n",
        storage(context, function),
        signature(function.result, context.symbol(function.id), params)
    );
    print_declarations(expressions, text);
    if context.guard(function.id) == Guard::OnEntry {
        put!(*text, "    ce_check_stack(0, {});\n", context.stack_site(function.id));
    }
    let structure = &Structure::of(function);
    let end = structure.blocks.len();
    let mut printer = Printer { expressions, structure, text, labels: vec![Labels::default(); end], last_origin: None };
    printer.run(0, Run { end, follow: NOWHERE, on_continue: NOWHERE, on_break: NOWHERE, depth: 1 });
    text.push_str("}\n");
}

fn print_declarations(expressions: &Expressions, text: &mut String) {
    const LINE_LENGTH: usize = 100;
    let Expressions { function, folding, .. } = expressions;
    let mut params: Vec<_> =
        function.vars.iter().filter(|&(var, _)| folding.is_kept(var)).map(|(var, row)| (row.ty, var)).collect();
    let mut locals = params.split_off(function.params.len());
    locals.sort_unstable();
    let (mut open, mut line_start) = (None, 0);
    for &(ty, var) in &locals {
        if open == Some(ty) && text.len() - line_start < LINE_LENGTH {
            put!(*text, ", {}", expressions.variable(var));
        } else {
            line_start = text.len();
            put!(
                *text,
                "{}    {ty} {}",
                if open.replace(ty).is_some() { ";\n" } else { "" },
                expressions.variable(var)
            );
        }
    }
    text.push_str(if open.is_some() { ";\n" } else { "" });
    let mut is_declared = Table::filled(function.slots.len(), false);
    for &inst in function.insts.iter().take_while(|_| !function.slots.is_empty()) {
        function.each_operand(inst, |operand| {
            if let OperandKind::Slot(slot) = operand.kind()
                && !std::mem::replace(&mut is_declared[slot], true)
            {
                put!(*text, "    u64 {}[{}];\n", expressions.slot(slot), function.slots[slot].size.div_ceil(8).max(1));
            }
        });
    }
    for &(_, var) in params.iter().chain(&locals).filter(|&&(_, var)| folding.usage[var].reads == 0) {
        put!(*text, "    (void)&{};\n", expressions.variable(var));
    }
}

impl Printer<'_> {
    /// The test that ends a block, and where it leads if it holds and if not.
    fn branch(&self, position: usize) -> Option<(Test, usize, usize)> {
        let Inst::Branch { test, then, otherwise } = self.structure.blocks[position].terminator else { return None };
        Some((test, self.structure.position(then), self.structure.position(otherwise)))
    }

    /// Whether a block is just its terminator, with operands folded in.
    fn is_bare(&self, position: usize) -> bool {
        let insts = &self.expressions.function.insts[self.structure.blocks[position].body.clone()];
        insts.iter().all(|&inst| self.expressions.folding.is_folded(inst))
    }

    /// Whether a block can be no more than a part of the condition that comes before it.
    fn is_just_a_test(&self, position: usize) -> bool {
        self.structure.blocks[position].loop_end.is_none() && self.branch(position).is_some() && self.is_bare(position)
    }

    /// Where a branch leads other than to the next block, if it leads to that at all.
    fn side_exit(&self, position: usize) -> Option<usize> {
        let (_, then, otherwise) = self.branch(position).filter(|(_, then, otherwise)| then != otherwise)?;
        [(then, otherwise), (otherwise, then)].into_iter().find(|&(next, _)| next == position + 1).map(|(_, exit)| exit)
    }

    /// The longest condition that starts with the branch of block `first`, and leaves a block before `end`.
    fn condition(&self, first: usize, end: usize) -> Option<Condition> {
        let mut longest = None;
        for last in first..(first + MOST_JOINED_TESTS).min(end - 1) {
            let is_joinable = last == first || (self.structure.blocks[last].entries == 1 && self.is_just_a_test(last));
            let Some(otherwise) = self.side_exit(last).filter(|_| is_joinable) else { break };
            if (first..last)
                .all(|earlier| self.side_exit(earlier).is_some_and(|exit| exit == otherwise || exit == last + 1))
            {
                longest = Some(Condition { blocks: first..last + 1, otherwise });
            }
        }
        longest
    }

    fn condition_text(&self, condition: &Condition) -> String {
        let (mut text, mut open, mut last_operator) = (String::new(), 0, "");
        for position in condition.blocks.clone() {
            let (test, then, _) = self.branch(position).expect("a condition is made of branches");
            let exit = self.side_exit(position).expect("each of them may go on to the next block");
            let (operator, holds) =
                if exit == condition.otherwise { (" && ", then != exit) } else { (" || ", then == exit) };
            let operator = if position + 1 == condition.blocks.end { "" } else { operator };
            if !last_operator.is_empty() && !operator.is_empty() && operator != last_operator {
                text.push('(');
                open += 1;
            }
            put!(text, "{}{operator}", self.expressions.test(test, holds));
            last_operator = operator;
        }
        text + &")".repeat(open)
    }

    fn conditional(&self, position: usize, run: Run) -> Option<Conditional> {
        let condition = self.condition(position, run.end).filter(|_| run.depth < DEEPEST_IF)?;
        let then_end = run.boundary(condition.blocks.end + 1, condition.otherwise)?;
        let else_end = match self.structure.blocks[then_end - 1].terminator {
            Inst::Jump(join) => run.boundary(then_end, self.structure.position(join)),
            _ => None,
        };
        Some(Conditional { condition, otherwise: then_end..else_end.unwrap_or(then_end) })
    }

    fn run(&mut self, mut position: usize, run: Run) {
        while position < run.end {
            let (loop_end, labels) = (self.structure.blocks[position].loop_end, &mut self.labels[position]);
            labels.is_flat_loop = loop_end.is_some() && run.depth >= DEEPEST_LOOP;
            if labels.is_target || labels.is_flat_loop {
                line!(self, run.depth - 1, "b{position}:;");
            }
            position = match loop_end {
                Some(end) if !self.labels[position].is_flat_loop => self.whole_loop(position, end, run),
                _ => self.block(position, run),
            };
        }
    }

    fn whole_loop(&mut self, head: usize, end: usize, outer: Run) -> usize {
        let run = Run { on_continue: head, on_break: outer.onward(end), ..outer.inner(end, head) };
        let rest = match self.condition(head, end).filter(|test| test.otherwise == run.on_break && self.is_bare(head)) {
            Some(condition) => {
                self.comment_blocks(condition.blocks.clone(), outer.depth);
                let test = self.condition_text(&condition);
                line!(self, outer.depth, "CE_WHILE ({test}) {{");
                condition.blocks.end
            }
            None => {
                line!(self, outer.depth, "for (;;) {{");
                self.block(head, run)
            }
        };
        self.run(rest, run);
        if self.labels[head].is_repeated {
            line!(self, outer.depth, "repeat_b{head}:;");
        }
        line!(self, outer.depth, "}}");
        end
    }

    /// Prints a block, with any that its terminator takes in, and gives the position after those.
    fn block(&mut self, position: usize, run: Run) -> usize {
        let (block, expressions) = (&self.structure.blocks[position], self.expressions);
        block.body.clone().for_each(|index| self.statement(index, run.depth));
        self.comment(block.body.end, run.depth);
        let next = run.onward(position + 1);
        match block.terminator {
            Inst::Jump(target) => self.go_on(position, self.structure.position(target), next, run),
            Inst::Branch { .. } if let Some(conditional) = self.conditional(position, run) => {
                return self.if_chain(conditional, run);
            }
            Inst::Branch { test, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|target| self.structure.position(target));
                let (holds, exit, rest) = if then == next { (false, otherwise, then) } else { (true, then, otherwise) };
                let jump = self.jump(position, exit, run);
                line!(self, run.depth, "if ({}) {jump};", expressions.test(test, holds));
                self.go_on(position, rest, next, run);
            }
            Inst::Switch { ty, value, targets, otherwise } => {
                let inside = Run { on_break: NOWHERE, ..run };
                line!(self, run.depth, "switch ({}) {{", expressions.alone(ty, value));
                for (&target, entry) in expressions.function.tables[targets].iter().zip(0..=ty.bounds().1) {
                    if target != otherwise {
                        let jump = self.jump(position, self.structure.position(target), inside);
                        line!(self, run.depth, "case {entry}: {jump};");
                    }
                }
                let jump = self.jump(position, self.structure.position(otherwise), inside);
                line!(self, run.depth, "default: {jump};");
                line!(self, run.depth, "}}");
            }
            Inst::Return(value) => match expressions.function.result {
                Some(ty) => line!(self, run.depth, "return {};", expressions.alone(ty, value)),
                None if next == NOWHERE => {}
                None => line!(self, run.depth, "return;"),
            },
            Inst::Stop(code) => {
                line!(self, run.depth, "ce_stop({}, {});", stop_name(code), expressions.site(block.body.end))
            }
            _ => line!(self, run.depth, "CE_UNREACHABLE;"),
        }
        position + 1
    }

    fn if_chain(&mut self, mut conditional: Conditional, run: Run) -> usize {
        let end = conditional.otherwise.end;
        let (whole, mut keyword) = (Run { end, follow: run.onward(end), ..run }, "if");
        let mut uncommented = conditional.condition.blocks.start + 1;
        loop {
            self.comment_blocks(uncommented..conditional.condition.blocks.end, run.depth);
            let (test, else_start) = (self.condition_text(&conditional.condition), conditional.otherwise.start);
            line!(self, run.depth, "{keyword} ({test}) {{");
            self.run(conditional.condition.blocks.end, whole.inner(else_start, whole.follow));
            if else_start == end {
                break;
            }
            let is_chained = !self.labels[else_start].is_target && self.is_just_a_test(else_start);
            match is_chained
                .then(|| self.conditional(else_start, whole))
                .flatten()
                .filter(|next| next.otherwise.end == end)
            {
                Some(next) => (conditional, keyword, uncommented) = (next, "} else if", else_start),
                None => {
                    line!(self, run.depth, "}} else {{");
                    self.run(else_start, whole.inner(end, whole.follow));
                    break;
                }
            }
        }
        line!(self, run.depth, "}}");
        end
    }

    fn go_on(&mut self, from: usize, target: usize, next: usize, run: Run) {
        if target != next {
            let jump = self.jump(from, target, run);
            line!(self, run.depth, "{jump};");
        }
    }

    fn jump(&mut self, from: usize, target: usize, run: Run) -> impl Display + use<> {
        let labels = &mut self.labels[target];
        let (word, label) = match target {
            _ if target == run.on_continue => ("continue", None),
            _ if target == run.on_break => ("break", None),
            _ if target <= from && !labels.is_flat_loop => {
                labels.is_repeated = true;
                ("goto repeat_b", Some(target))
            }
            _ => {
                labels.is_target = true;
                ("goto b", Some(target))
            }
        };
        fmt::from_fn(move |f| f.write_str(word).and(label.map_or(Ok(()), |label| label.fmt(f))))
    }

    fn comment(&mut self, index: usize, depth: usize) {
        let Expressions { context, function, .. } = self.expressions;
        for comment in context.origin_comments(function, index, &mut self.last_origin) {
            line!(self, depth, "// {comment}");
        }
    }

    /// Names the origins of blocks that become one line.
    fn comment_blocks(&mut self, positions: Range<usize>, depth: usize) {
        for block in &self.structure.blocks[positions] {
            (block.body.start..=block.body.end).for_each(|index| self.comment(index, depth));
        }
    }

    fn statement(&mut self, index: usize, depth: usize) {
        let expressions @ Expressions { context, function, folding } = self.expressions;
        let inst = function.insts[index];
        self.comment(index, depth);
        if folding.is_folded(inst) || matches!(inst, Inst::Copy { dst, src } if src == dst.into()) {
            return;
        }
        if let Some(site) = context.blame(function, index) {
            line!(self, depth, "ce_blame({site});");
        }
        let pointer = |operand: Operand| expressions.alone(Ty::Ptr, operand);
        let count = |operand: Operand| expressions.alone(Ty::I64, operand);
        match inst {
            Inst::Check { code, test } => {
                line!(
                    self,
                    depth,
                    "CE_CHECK({}, {}, {});",
                    expressions.test(test, true),
                    stop_name(code),
                    expressions.site(index)
                );
            }
            Inst::Store { ty, address, value, .. } => {
                line!(
                    self,
                    depth,
                    "CE_STORE({ty}, {}, {});",
                    expressions.address(address),
                    expressions.alone(ty, value)
                );
            }
            Inst::MoveBytes { to, from, size, .. } => {
                line!(self, depth, "memmove({}, {}, {});", pointer(to), pointer(from), count(size))
            }
            Inst::FillBytes { to, byte, size } => {
                line!(self, depth, "memset({}, {}, {});", pointer(to), expressions.alone(Ty::U8, byte), count(size));
            }
            Inst::Retain { buffer } => line!(self, depth, "ce_retain({});", pointer(buffer)),
            Inst::Release { buffer, free } => {
                line!(self, depth, "ce_release({}, {});", pointer(buffer), context.symbol(free))
            }
            _ => match inst.dst() {
                Some(dst) => line!(self, depth, "{} = {};", expressions.variable(dst), expressions.value(index)),
                None => line!(self, depth, "{};", expressions.value(index)),
            },
        }
    }
}
