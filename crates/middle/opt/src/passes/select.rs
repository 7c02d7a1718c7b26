//! Turns a small `if` that only chooses values into conditional moves, which cost the same whichever way it goes, and
//! two tests of a range, or any two that lead to such an `if`, into one.
//!
//! Invariant: what was in an arm now runs always, so it must be cheap and unable to stop. A checked sum qualifies by
//! adding 0 when its arm is not taken, and a shift by keeping only the low bits of its count.

use std::mem::take;

use cerune_pir::{BinaryOp, BlockId, CheckedOp, Cond, Inst, Operand, Origin, Test, Ty, UnaryOp};

use super::fold::{integer, negated};
use super::{Context, flow};
use crate::body::{Body, Node};
use crate::guards::is_total;

const MAX_COST: usize = 6;
const MAX_ROUNDS: usize = 4;

pub(super) fn run(body: &mut Body, _: &Context) -> bool {
    let mut rounds = 0;
    while rounds < MAX_ROUNDS
        && flow::change_each_block(body, |body, block| {
            convert(body, block) || merge_range_tests(body, block) || merge_tests(body, block)
        })
    {
        body.refresh();
        flow::tidy(body);
        rounds += 1;
    }
    rounds > 0
}

fn cost(body: &Body, inst: Inst) -> Option<usize> {
    let is_integer = inst.dst().is_some_and(|dst| body.ty(dst).is_integer());
    match inst {
        Inst::Checked { op: CheckedOp::Add | CheckedOp::Sub, .. } => Some(2),
        Inst::Binary { op: BinaryOp::Shl | BinaryOp::Shr, rhs, .. } if rhs.var().is_some() => Some(2),
        _ if !is_integer || !is_total(body, inst) => None,
        Inst::Binary { op: BinaryOp::Div | BinaryOp::Rem | BinaryOp::MulHigh, .. } => None,
        Inst::Binary { op: BinaryOp::Mul, .. } | Inst::Select { .. } | Inst::Compare { .. } => Some(2),
        Inst::Binary { .. } | Inst::Unary { op: UnaryOp::Neg | UnaryOp::Not, .. } => Some(1),
        Inst::Convert { from, .. } if from.is_integer() => Some(0),
        _ => None,
    }
}

/// What a branch asks of a variable to go to `arm`, as the least and the greatest value that pass.
fn passing_values(body: &Body, exit: Inst, arm: BlockId) -> Option<(Test, i128, i128)> {
    let Inst::Branch { test, then, .. } = exit else { return None };
    let test = if arm == then { test } else { negated(test)? };
    let ((least, greatest), bound) =
        (test.ty.bounds(), integer(test.ty, body.bits(test.rhs).filter(|_| test.ty.is_integer())?));
    match test.cond {
        Cond::Lt => Some((test, least, bound - 1)),
        Cond::Le => Some((test, least, bound)),
        Cond::Gt => Some((test, bound + 1, greatest)),
        Cond::Ge => Some((test, bound, greatest)),
        _ => None,
    }
}

/// `low <= x && x <= high` as one unsigned comparison of `x - low`.
fn merge_range_tests(body: &mut Body, block: BlockId) -> bool {
    let arms = |block: BlockId| match body.blocks[block].exit.inst {
        Inst::Branch { then, otherwise, .. } if body.cfg.is_reachable(block) => {
            vec![(then, otherwise), (otherwise, then)]
        }
        _ => Vec::new(),
    };
    let are_alike = |first: BlockId, second: BlockId| {
        let [first, second] = [first, second].map(|arm| &body.blocks[arm]);
        first.nodes.is_empty()
            && second.nodes.is_empty()
            && first.jump_target().is_some()
            && (first.exit.inst, &first.args) == (second.exit.inst, &second.args)
    };
    let found = arms(block).into_iter().filter(|&(middle, _)| body.blocks[middle].nodes.is_empty()).find_map(
        |(middle, otherwise)| {
            let (then, _) = arms(middle).into_iter().find(|&(_, failed)| are_alike(otherwise, failed))?;
            let first = passing_values(body, body.blocks[block].exit.inst, middle)?;
            let second = passing_values(body, body.blocks[middle].exit.inst, then)
                .filter(|second| second.0.lhs == first.0.lhs)?;
            let (low, high) = (first.1.max(second.1), first.2.min(second.2));
            (low <= high && high - low < first.0.ty.bounds().1).then_some((
                first.0,
                low,
                high,
                [middle, then, otherwise],
            ))
        },
    );
    let Some((test, low, high, [middle, then, otherwise])) = found else { return false };
    let (dst, origin) = (body.function.new_var(test.ty), body.blocks[block].exit.origin);
    let inst = Inst::Binary { op: BinaryOp::Sub, dst, lhs: test.lhs, rhs: body.constant(low as i64) };
    let test = Test { cond: Cond::Below, lhs: dst.into(), rhs: body.constant((high - low + 1) as i64), ..test };
    body.blocks[block].nodes.push(Node { inst, origin });
    body.blocks[block].exit.inst = Inst::Branch { test, then, otherwise };
    body.blocks[middle].exit.inst = Inst::Unreachable;
    true
}

/// `a || b` or `a && b` as one test, where all that it decides is a small arm, which [`convert`] then takes.
///
/// The second test has nothing before it in its block, so its operands are there already, and it cannot stop.
fn merge_tests(body: &mut Body, block: BlockId) -> bool {
    // Each arm of a branch between integers, with the test that leads to it, and the other arm.
    let arms = |block: BlockId| match body.blocks[block].exit.inst {
        Inst::Branch { test, then, otherwise } if test.ty.is_integer() && body.cfg.is_reachable(block) => {
            Vec::from_iter([(test, then, otherwise)].into_iter().chain(negated(test).map(|not| (not, otherwise, then))))
        }
        _ => Vec::new(),
    };
    let is_bare = |arm: BlockId| body.blocks[arm].nodes.is_empty() && body.blocks[arm].params.is_empty();
    let passes_on = |arm: BlockId| body.blocks[arm].jump_target().filter(|_| is_bare(arm));
    let is_small = |arm: BlockId| {
        let costs = body.blocks[arm].nodes.iter().map(|node| cost(body, node.inst));
        costs.sum::<Option<usize>>().is_some_and(|cost| cost < MAX_COST)
    };
    let found =
        arms(block).into_iter().filter(|&(_, _, middle)| is_bare(middle)).find_map(|(first, shared, middle)| {
            let meeting = passes_on(shared)?;
            let is_alike = |arm| passes_on(arm) == Some(meeting) && body.blocks[arm].args == body.blocks[shared].args;
            let (second, _, other) = arms(middle).into_iter().find(|&(_, arm, _)| is_alike(arm))?;
            let join = body.blocks[other].jump_target().filter(|_| is_small(other))?;
            let is_diamond = meeting == join || body.blocks[meeting].jump_target() == Some(join) && is_small(meeting);
            let chooses_numbers = body.blocks[join].params.iter().any(|&param| body.ty(param).is_integer());
            (is_diamond && chooses_numbers).then_some(([first, second], [shared, middle, other]))
        });
    let Some(([first, second], [shared, middle, other])) = found else { return false };
    let ([lhs, rhs, dst], origin) = ([Ty::U8; 3].map(|ty| body.function.new_var(ty)), body.blocks[block].exit.origin);
    let insts = [
        Inst::Compare { dst: lhs, test: first },
        Inst::Compare { dst: rhs, test: second },
        Inst::Binary { op: BinaryOp::Or, dst, lhs: lhs.into(), rhs: rhs.into() },
    ];
    let test = Test { cond: Cond::Ne, ty: Ty::U8, lhs: dst.into(), rhs: Operand::ZERO };
    body.blocks[block].nodes.extend(insts.map(|inst| Node { inst, origin }));
    body.blocks[block].exit.inst = Inst::Branch { test, then: shared, otherwise: other };
    body.blocks[middle].exit.inst = Inst::Unreachable;
    true
}

fn convert(body: &mut Body, block: BlockId) -> bool {
    let Node { inst: Inst::Branch { test, then, otherwise }, origin } = body.blocks[block].exit else { return false };
    let Some(join) = body.blocks[then].jump_target() else { return false };
    let arms = [&body.blocks[then], &body.blocks[otherwise]];
    if then == otherwise || arms[1].jump_target() != Some(join) {
        return false;
    }
    let choices = body.blocks[join].params.iter().zip(arms[0].args.iter().zip(&arms[1].args));
    // Floats have no conditional move, only a minimum and a maximum. A chosen buffer would hide which one it is.
    let is_extreme = |pair| {
        test.ty.is_float()
            && matches!(test.cond, Cond::Lt | Cond::Gt)
            && [(test.lhs, test.rhs), (test.rhs, test.lhs)].contains(&pair)
    };
    let choices = choices.filter(|(_, (left, right))| left != right).map(|(&param, (&left, &right))| {
        (body.ty(param).is_integer() || body.ty(param) == test.ty && is_extreme((left, right))).then_some(1)
    });
    let nodes = arms.iter().flat_map(|arm| &arm.nodes).map(|node| cost(body, node.inst));
    if choices.chain(nodes).sum::<Option<usize>>().is_none_or(|cost| cost > MAX_COST) {
        return false;
    }

    let mut nodes = take(&mut body.blocks[block].nodes);
    let mut choose = Chooser { nodes: &mut nodes, test, origin };
    // Each checked sum, with the value that it has when its arm is not taken.
    let mut idle_sums = Vec::new();
    for arm in [then, otherwise] {
        for mut node in take(&mut body.blocks[arm].nodes) {
            if let Inst::Checked { dst, lhs, rhs, .. } = &mut node.inst {
                let (first, second) = if arm == then { (*rhs, Operand::ZERO) } else { (Operand::ZERO, *rhs) };
                *rhs = choose.between(body, body.ty(*dst), first, second);
                idle_sums.push((arm, Operand::from(*dst), *lhs));
            }
            if let Inst::Binary { op: BinaryOp::Shl | BinaryOp::Shr, dst, rhs, .. } = &mut node.inst
                && rhs.var().is_some()
            {
                let (count, most) = (body.twin(*dst), body.constant(i64::from(body.ty(*dst).bits()) - 1));
                choose
                    .nodes
                    .push(Node { inst: Inst::Binary { op: BinaryOp::And, dst: count, lhs: *rhs, rhs: most }, origin });
                *rhs = count.into();
            }
            choose.nodes.push(node);
        }
    }
    let values = take(&mut body.blocks[then].args).into_iter().zip(take(&mut body.blocks[otherwise].args));
    let args = body.blocks[join].params.clone().into_iter().zip(values).map(|(param, (first, second))| match () {
        () if first == second || idle_sums.contains(&(then, first, second)) => first,
        () if idle_sums.contains(&(otherwise, second, first)) => second,
        () => choose.between(body, body.ty(param), first, second),
    });
    let args = args.collect();
    let block = &mut body.blocks[block];
    (block.nodes, block.args, block.exit.inst) = (nodes, args, Inst::Jump(join));
    true
}

struct Chooser<'a> {
    nodes: &'a mut Vec<Node>,
    test: Test,
    origin: Origin,
}

impl Chooser<'_> {
    fn between(&mut self, body: &mut Body, ty: Ty, then: Operand, otherwise: Operand) -> Operand {
        let (dst, origin) = (body.function.new_var(ty), self.origin);
        let test = match (body.bits(then), body.bits(otherwise)) {
            _ if ty.is_float() => None,
            (Some(1), Some(0)) => Some(self.test),
            (Some(0), Some(1)) => negated(self.test),
            _ => None,
        };
        if let Some(test) = test {
            let flag = body.function.new_var(Ty::U8);
            let insts = [Inst::Compare { dst: flag, test }, Inst::Convert { dst, from: Ty::U8, src: flag.into() }];
            self.nodes.extend(insts.map(|inst| Node { inst, origin }));
        } else {
            self.nodes.push(Node { inst: Inst::Select { dst, test: self.test, then, otherwise }, origin });
        }
        dst.into()
    }
}
