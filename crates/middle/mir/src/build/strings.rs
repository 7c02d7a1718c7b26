//! Chooses among string patterns: by length, then by the bytes at which those that are left differ, and last by one
//! comparison. So the time is that of reading the subject twice, however many patterns there are.

use cerune_base::{NodeId, ValueId};
use cerune_hir::{TypeId, Value};

use super::Emitter;
use crate::{BlockId, Case, Inst, Operand, Step};

/// So many comparisons, most of which end at the length, cost no more than the switches would.
const MOST_COMPARED: usize = 3;

struct Text<'a> {
    bytes: &'a [u8],
    value: ValueId,
    target: BlockId,
}

/// Patterns of one length that are still to be told apart, from a block on.
type Group<'t, 'a> = (BlockId, &'t [Text<'a>]);

impl Emitter<'_> {
    /// Goes to the block of the first pattern that equals `subject`, or else to `otherwise`.
    pub(super) fn choose_string(
        &mut self,
        node: NodeId,
        subject: Operand,
        patterns: &[(ValueId, BlockId)],
        otherwise: BlockId,
    ) {
        if patterns.len() <= MOST_COMPARED {
            for &(value, target) in patterns {
                let next = self.new_block();
                self.branch_if_equal(subject, value.into(), target, next, node);
                self.start(next, node);
            }
            return self.jump(otherwise, node);
        }
        let pool = self.pool;
        let text = |&(value, target): &(ValueId, BlockId)| match pool.value(value) {
            Value::String(text) => Text { bytes: text.as_bytes(), value, target },
            _ => unreachable!("a string pattern is a string"),
        };
        let mut texts: Vec<Text> = patterns.iter().map(text).collect();
        texts.sort_by_key(|text| (text.bytes.len(), text.bytes));
        texts.dedup_by_key(|text| text.value);

        let length = self.temporary(TypeId::I64);
        self.emit(Inst::Length { dst: length, src: subject }, node);
        let mut groups = self.switch_by(node, length.into(), &texts, |bytes| bytes.len() as u64, otherwise);
        while let Some((block, group)) = groups.pop() {
            self.start(block, node);
            let (first, last) = (&group[0], &group[group.len() - 1]);
            // They are in order, so any two differ no earlier than the outermost do.
            let Some(at) = first.bytes.iter().zip(last.bytes).position(|(a, b)| a != b) else {
                self.branch_if_equal(subject, first.value.into(), first.target, otherwise, node);
                continue;
            };
            let (byte, index) = (self.temporary(TypeId::U8), self.constant(TypeId::I64, at as u64));
            let src = self.part(subject, Step::Index(index), TypeId::U8);
            // It cannot fail, but tells the passes what the load depends on.
            self.emit(Inst::CheckIndex { array: subject, index }, node);
            self.emit(Inst::Copy { dst: byte.into(), src }, node);
            groups.extend(self.switch_by(node, byte.into(), group, |bytes| bytes[at].into(), otherwise));
        }
    }

    /// Switches on `value` to a new block for each run of `texts` with one `key`, which rises.
    fn switch_by<'t, 'a>(
        &mut self,
        node: NodeId,
        value: Operand,
        texts: &'t [Text<'a>],
        key: impl Fn(&[u8]) -> u64,
        otherwise: BlockId,
    ) -> Vec<Group<'t, 'a>> {
        let runs = texts.chunk_by(|a, b| key(a.bytes) == key(b.bytes));
        let groups: Vec<Group> = runs.map(|run| (self.new_block(), run)).collect();
        let case = |&(target, run): &Group| Case { low: key(run[0].bytes), high: key(run[0].bytes), target };
        let cases = self.out.switches.push(groups.iter().map(case).collect());
        self.terminate(Inst::Switch { value, cases, otherwise }, node);
        groups
    }
}
