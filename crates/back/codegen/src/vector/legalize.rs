//! Spells a kernel's steps in the operations that a [`Unit`] has, for vectors of one size.

use std::collections::BTreeMap;

use cerune_base::Map;
use cerune_pir::Ty;
use cerune_pir::vector::LaneBinary::{self, *};
use cerune_pir::vector::LaneShift::{self, *};
use cerune_pir::vector::{Kernel, LaneUnary, Lanes, Step, Stream, Total, top_bit, unsigned};

use super::{BLOCK, Cursor, Op, Unit};

/// A row of a stage.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Vector(pub usize);

pub(super) struct Row {
    pub op: Op<Vector>,
    /// Its result takes the place of this carried vector.
    pub carries: Option<usize>,
}

/// Straight code. Its first rows stand for the vectors that are carried: the totals, and then the iterations' numbers.
pub(super) struct Stage<'a> {
    kernel: &'a Kernel,
    unit: &'a Unit,
    pub bytes: u8,
    pub is_loop: bool,
    pub rows: Vec<Row>,
    /// Whether a row is the same in each turn of the loop.
    pub is_invariant: Vec<bool>,
    pub is_used: Vec<bool>,
    known: Map<Op<Vector>, Vector>,
}

fn cursor(stream: &Stream) -> Cursor {
    Cursor { argument: stream.argument, stride: stream.stride }
}

impl<'a> Stage<'a> {
    pub fn carried_count(kernel: &Kernel) -> usize {
        kernel.totals.len() + usize::from(kernel.steps.rows.contains(&Step::Iteration))
    }

    fn new(kernel: &'a Kernel, unit: &'a Unit, bytes: u8, is_loop: bool, fill: impl FnOnce(&mut Self)) -> Self {
        let carried = Self::carried_count(kernel);
        let rows = (0..carried).map(|_| Row { op: Op::Constant(0), carries: None }).collect();
        let (is_used, known) = Default::default();
        let mut stage = Self { kernel, unit, bytes, is_loop, rows, is_invariant: vec![false; carried], is_used, known };
        fill(&mut stage);
        stage.is_used = stage.rows.iter().map(|row| row.op.is_effect() || row.carries.is_some()).collect();
        for row in (0..stage.rows.len()).rev() {
            if stage.is_used[row] {
                stage.rows[row].op.map(|Vector(operand)| stage.is_used[operand] = true);
            }
        }
        stage
    }

    /// Gives the carried vectors their first values.
    pub fn start(kernel: &'a Kernel, unit: &'a Unit) -> Self {
        Self::new(kernel, unit, unit.bytes, false, |stage| {
            for (row, &total) in kernel.totals.iter().enumerate() {
                let first = stage.origin(total, unit.bytes);
                stage.carry(row, first);
            }
            if Self::carried_count(kernel) > kernel.totals.len() {
                let numbers = stage.push(Op::Numbers(kernel.width));
                stage.carry(kernel.totals.len(), numbers);
            }
        })
    }

    /// One turn of the loop.
    pub fn turn(kernel: &'a Kernel, unit: &'a Unit, bytes: u8) -> Self {
        Self::new(kernel, unit, bytes, true, Self::fill_turn)
    }

    /// Folds each total into half as many lanes, or from a single block into its result.
    pub fn fold(kernel: &'a Kernel, unit: &'a Unit, bytes: u8) -> Self {
        Self::new(kernel, unit, bytes, false, |stage| {
            for (row, &total) in kernel.totals.iter().enumerate() {
                let (op, width) = stage.operation(total);
                let (mut lanes, mut half) = (Vector(row), bytes / 2);
                if matches!(total, Total::BoundedSum { .. }) {
                    let origin = stage.origin(total, bytes);
                    lanes = stage.binary(Sub, width, lanes, origin);
                }
                while half >= if bytes > BLOCK { BLOCK } else { width } {
                    let upper = stage.push(Op::Lower(lanes, half));
                    (lanes, half) = (stage.binary(op, width, lanes, upper), half / 2);
                }
                if bytes == BLOCK {
                    stage.push(Op::Result(row as u8, lanes));
                    continue;
                }
                if matches!(total, Total::BoundedSum { .. }) {
                    let origin = stage.origin(total, bytes / 2);
                    lanes = stage.binary(Add, width, lanes, origin);
                }
                stage.carry(row, lanes);
            }
        })
    }

    fn operation(&self, total: Total) -> (LaneBinary, u8) {
        match total {
            Total::Fold(op) => (op, self.kernel.width),
            Total::WideSum => (Add, 8),
            Total::BoundedSum { .. } => (Add, self.kernel.width),
        }
    }

    /// How far from 0 each lane of a bounded sum may go.
    fn share(&self, bits: u8, bytes: u8) -> i64 {
        (1 << bits) / i64::from(bytes / self.kernel.width)
    }

    /// What the lanes of a total hold when it is empty. A bounded sum lies at the low end, so one comparison tests it.
    fn origin(&mut self, total: Total, bytes: u8) -> Vector {
        let (op, width) = self.operation(total);
        let bits = match total {
            Total::BoundedSum { bits } => top_bit(width) + self.share(bits, bytes),
            _ => op.identity(width).expect("the kernel was verified"),
        };
        self.constant(width, bits)
    }

    fn fill_turn(&mut self) {
        let (kernel, width) = (self.kernel, self.kernel.width);
        let (mut vectors, mut refusals) = (Vec::new(), Vec::new());
        let mut totals: Vec<Vector> = (0..kernel.totals.len()).map(Vector).collect();
        let mut stores: Vec<(Stream, Vector)> = Vec::new();
        let mut late = Vec::new();
        for &step in &kernel.steps.rows {
            let get = |lanes: Lanes| -> Vector { vectors[lanes.0 as usize] };
            let mut result = Vector(0);
            match step {
                Step::Argument(argument) => result = self.push(Op::Argument(argument, width)),
                Step::Constant(bits) => result = self.constant(width, bits),
                Step::Iteration => result = Vector(kernel.totals.len()),
                Step::Load(stream) => result = self.load(&stream),
                Step::Unary(LaneUnary::ToSingle, only) => {
                    let singles = self.push(Op::Demote(get(only)));
                    result = self.push(Op::Promote(singles));
                }
                Step::Unary(op, only) => result = self.push(Op::Unary(op, width, get(only))),
                Step::Binary(op, lhs, rhs) => result = self.binary(op, width, get(lhs), get(rhs)),
                Step::Shift(op, only, count) => result = self.shift(op, width, get(only), count),
                Step::Select(mask, then, otherwise) => result = self.select(get(mask), get(then), get(otherwise)),
                Step::Refuse(only) => {
                    let any = refusals.pop().map_or(get(only), |earlier| self.binary(Or, width, earlier, get(only)));
                    refusals.push(any);
                }
                Step::Store(stream, value) => stores.push((stream, get(value))),
                Step::Gather(row, value) => match kernel.totals[usize::from(row)] {
                    Total::BoundedSum { bits } => {
                        let sum = self.binary(Add, width, totals[usize::from(row)], get(value));
                        let most = self.constant(width, top_bit(width) + 2 * self.share(bits, self.bytes) - 1);
                        totals[usize::from(row)] = sum;
                        refusals.insert(0, self.binary(Greater, width, sum, most));
                    }
                    total => late.push((usize::from(row), total, get(value))),
                },
            }
            vectors.push(result);
        }
        // What is stored back between fields is loaded before any store.
        let rows = self.rows_to_store(&stores);
        if let Some(any) = refusals.into_iter().reduce(|one, other| self.binary(Or, width, one, other)) {
            self.push(Op::Refuse(width, any));
        }
        for (stream, value) in stores.iter().filter(|(stream, _)| !stream.has_gaps()) {
            self.store(stream, *value);
        }
        for (cursor, start, columns) in rows {
            self.store_rows(cursor, start, columns);
        }
        for (row, total) in totals.into_iter().enumerate().filter(|&(row, total)| total != Vector(row)) {
            self.carry(row, total);
        }
        for (row, total, value) in late {
            let value = if total == Total::WideSum { self.widely_summed(value) } else { value };
            let (op, width) = self.operation(total);
            let next = self.binary(op, width, Vector(row), value);
            self.carry(row, next);
        }
        if Self::carried_count(kernel) > kernel.totals.len() {
            let lanes = self.constant(width, (self.bytes / width).into());
            let next = self.binary(Add, width, Vector(kernel.totals.len()), lanes);
            self.carry(kernel.totals.len(), next);
        }
    }

    fn push(&mut self, op: Op<Vector>) -> Vector {
        if let Some(&known) = self.known.get(&op).filter(|_| !op.is_effect()) {
            return known;
        }
        let mut is_invariant = self.is_loop && op.cursor().is_none() && !op.is_effect();
        op.map(|Vector(operand)| is_invariant &= self.is_invariant[operand]);
        self.rows.push(Row { op, carries: None });
        self.is_invariant.push(is_invariant);
        self.known.insert(op, Vector(self.rows.len() - 1));
        Vector(self.rows.len() - 1)
    }

    /// Nothing may read the old value of that carried vector after this.
    fn carry(&mut self, row: usize, value: Vector) {
        let last = self.rows.len() - 1;
        if value.0 == last
            && last >= Self::carried_count(self.kernel)
            && !self.is_invariant[last]
            && self.rows[last].carries.is_none()
        {
            self.known.remove(&self.rows[last].op);
            self.rows[last].carries = Some(row);
        } else {
            self.rows.push(Row { op: Op::Copy(value), carries: Some(row) });
            self.is_invariant.push(false);
        }
    }

    fn constant(&mut self, width: u8, bits: i64) -> Vector {
        let repeated = unsigned(width, bits).wrapping_mul(u64::MAX / unsigned(width, -1));
        self.push(Op::Constant(repeated as i64))
    }

    fn with_constant(&mut self, op: LaneBinary, width: u8, lhs: Vector, bits: i64) -> Vector {
        let rhs = self.constant(width, bits);
        self.binary(op, width, lhs, rhs)
    }

    fn select(&mut self, mask: Vector, then: Vector, otherwise: Vector) -> Vector {
        if (self.unit.has)(Op::Select((), (), ())) {
            return self.push(Op::Select(mask, then, otherwise));
        }
        let (kept, rest) = (self.binary(And, 8, mask, then), self.binary(AndNot, 8, mask, otherwise));
        self.binary(Or, 8, kept, rest)
    }

    /// The mask of the lanes of eight bytes whose top bit is set.
    fn spread_sign(&mut self, lanes: Vector) -> Vector {
        let (zero, sign) = (self.constant(8, 0), self.shift(Right, 8, lanes, 63));
        self.binary(Sub, 8, zero, sign)
    }

    fn binary(&mut self, op: LaneBinary, width: u8, lhs: Vector, rhs: Vector) -> Vector {
        if (self.unit.has)(Op::Binary(op, width, (), ())) {
            return self.push(Op::Binary(op, width, lhs, rhs));
        }
        match op {
            Min | Max | MinUnsigned | MaxUnsigned | FloatMin | FloatMax => {
                let [mut less, mut greater] =
                    if matches!(op, Min | MinUnsigned | FloatMin) { [lhs, rhs] } else { [rhs, lhs] };
                if matches!(op, MinUnsigned | MaxUnsigned) {
                    [less, greater] = [less, greater].map(|side| self.with_constant(Xor, width, side, top_bit(width)));
                }
                let takes_first = match op {
                    FloatMin | FloatMax => self.binary(FloatLess, width, less, greater),
                    _ => self.binary(Greater, width, greater, less),
                };
                self.select(takes_first, lhs, rhs)
            }
            Equal => {
                let halves = self.binary(Equal, 4, lhs, rhs);
                let raised = self.shift(Left, 8, halves, 32);
                let both = self.binary(And, 8, halves, raised);
                self.spread_sign(both)
            }
            Greater => {
                // The sign of the difference, unless that overflows.
                let difference = self.binary(Sub, 8, rhs, lhs);
                let [first, second] = [lhs, difference].map(|other| self.binary(Xor, 8, rhs, other));
                let overflows = self.binary(And, 8, first, second);
                let sign = self.binary(Xor, 8, difference, overflows);
                self.spread_sign(sign)
            }
            MulHalves => {
                let [lhs, rhs] = [lhs, rhs].map(|side| {
                    let raised = self.shift(Left, 8, side, 32);
                    self.shift(RightSigned, 8, raised, 32)
                });
                self.binary(Mul, 8, lhs, rhs)
            }
            Mul => {
                let [left, right] = [lhs, rhs].map(|side| self.shift(Right, 8, side, 32));
                let mut low = self.binary(MulHalvesUnsigned, 8, lhs, rhs);
                let high = if width == 4 {
                    low = self.with_constant(And, 8, low, 0xffff_ffff);
                    self.binary(MulHalvesUnsigned, 8, left, right)
                } else {
                    let crossed =
                        [(left, rhs), (lhs, right)].map(|(one, other)| self.binary(MulHalvesUnsigned, 8, one, other));
                    self.binary(Add, 8, crossed[0], crossed[1])
                };
                let high = self.shift(Left, 8, high, 32);
                self.binary(Add, 8, low, high)
            }
            _ => unreachable!("every unit has `{op}`"),
        }
    }

    fn shift(&mut self, op: LaneShift, width: u8, lanes: Vector, count: u8) -> Vector {
        if (self.unit.has)(Op::Shift(op, width, (), count)) {
            return self.push(Op::Shift(op, width, lanes, count));
        }
        if op == RightSigned {
            let (shifted, sign) = (self.shift(Right, width, lanes, count), 1 << (8 * width - 1 - count));
            let flipped = self.with_constant(Xor, width, shifted, sign);
            return self.with_constant(Sub, width, flipped, sign);
        }
        let shifted = self.shift(op, 2 * width, lanes, count);
        self.with_constant(And, width, shifted, op.apply(width, -1, count))
    }

    /// Lanes of eight bytes, which together hold the sum of `lanes`.
    fn widely_summed(&mut self, mut lanes: Vector) -> Vector {
        let mut width = self.kernel.width;
        if width == 1 && (self.unit.has)(Op::SumBytes(())) {
            return self.push(Op::SumBytes(lanes));
        }
        while width < 8 {
            let low = self.with_constant(And, 2 * width, lanes, unsigned(width, -1) as i64);
            let high = self.shift(Right, 2 * width, lanes, 8 * width);
            width *= 2;
            lanes = self.binary(Add, width, low, high);
        }
        lanes
    }

    fn lanes(&self) -> u8 {
        self.bytes / self.kernel.width
    }

    fn load(&mut self, stream: &Stream) -> Vector {
        let (cursor, offset, size, width) = (cursor(stream), stream.offset, stream.ty.size() as u8, self.kernel.width);
        if stream.has_gaps() {
            return self.load_column(cursor, offset);
        }
        let extended = Op::LoadExtended { cursor, offset, from: stream.ty, width };
        if size < width && stream.ty != Ty::F32 && (self.unit.has)(extended.map(|_: Vector| ())) {
            return self.push(extended);
        }
        let mut lanes = self.push(Op::Load { cursor, offset, bytes: size * self.lanes() });
        if size == width || stream.ty == Ty::F32 {
            return if size == width { lanes } else { self.push(Op::Promote(lanes)) };
        }
        // Each lane is filled with copies of its number, all but one of which are shifted out.
        for doubled in (size.ilog2()..width.ilog2()).map(|power| 1 << power) {
            lanes = self.push(Op::Zip { is_high: false, width: doubled, first: lanes, second: lanes });
        }
        self.shift(if stream.ty.is_signed() { RightSigned } else { Right }, width, lanes, 8 * (width - size))
    }

    fn store(&mut self, stream: &Stream, mut value: Vector) {
        let (size, mut width) = (stream.ty.size() as u8, self.kernel.width);
        while width > size {
            value = self.push(if stream.ty == Ty::F32 { Op::Demote(value) } else { Op::Narrow(width, value) });
            width /= 2;
        }
        self.push(Op::Store { cursor: cursor(stream), offset: stream.offset, bytes: size * self.lanes(), value });
    }

    /// Within each block, turns rows into columns.
    fn transposed(&mut self, mut vectors: Vec<Vector>) -> Vec<Vector> {
        let (width, half) = (self.kernel.width, vectors.len() / 2);
        for _ in 0..vectors.len().ilog2() {
            let zip = |position: usize| Op::Zip {
                is_high: position % 2 == 1,
                width,
                first: vectors[position / 2],
                second: vectors[position / 2 + half],
            };
            let zips: Vec<_> = (0..vectors.len()).map(zip).collect();
            vectors = zips.into_iter().map(|zip| self.push(zip)).collect();
        }
        vectors
    }

    /// Where the row that holds a field starts. Fields share rows, of which none passes the last field by much.
    fn row_of(&self, wanted: Cursor, offset: i32) -> i32 {
        let field = |step: &Step| match step {
            Step::Load(stream) | Step::Store(stream, _) if stream.has_gaps() && cursor(stream) == wanted => {
                Some(stream.offset)
            }
            _ => None,
        };
        let mut offsets: Vec<i32> = self.kernel.steps.rows.iter().filter_map(field).collect();
        offsets.sort_unstable();
        let fits = |start: i32, field: i32| {
            field - start < BLOCK.into() && (field - start) % i32::from(self.kernel.width) == 0
        };
        let start = offsets
            .into_iter()
            .take_while(|&field| field <= offset)
            .reduce(|start, field| if fits(start, field) { start } else { field });
        start.filter(|&start| fits(start, offset)).unwrap_or(offset)
    }

    fn load_rows(&mut self, cursor: Cursor, start: i32) -> Vec<Vector> {
        let (count, stride) = (i32::from(BLOCK / self.kernel.width), cursor.stride as i32);
        let row = |row| Op::LoadBlocks { cursor, offset: start + row * stride, apart: count * stride };
        let rows = (0..count).map(row).map(|op| self.push(op)).collect();
        self.transposed(rows)
    }

    fn load_column(&mut self, cursor: Cursor, offset: i32) -> Vector {
        let start = self.row_of(cursor, offset);
        self.load_rows(cursor, start)[((offset - start) / i32::from(self.kernel.width)) as usize]
    }

    /// The rows that cover the stored fields, with their columns. If an element is shorter than a row, each row ends in
    /// what the next element held before, and the next row then mends that.
    fn rows_to_store(&mut self, stores: &[(Stream, Vector)]) -> Vec<(Cursor, i32, Vec<Vector>)> {
        let mut groups = BTreeMap::<(u8, u32), BTreeMap<i32, Vector>>::new();
        for (stream, value) in stores.iter().filter(|(stream, _)| stream.has_gaps()) {
            groups.entry((stream.argument, stream.stride)).or_default().insert(stream.offset, *value);
        }
        let (mut rows, width, block) = (Vec::new(), i32::from(self.kernel.width), i32::from(BLOCK));
        for ((argument, stride), fields) in groups {
            let (cursor, first) = (Cursor { argument, stride }, *fields.keys().next().expect("a group has a field"));
            let mut covered = first;
            while let Some((&next, _)) = fields.range(covered..).next() {
                let start = next.min(first + (stride as i32 - block).max(0));
                let mut column = |column: i32| match fields.get(&(start + column * width)) {
                    Some(&value) => value,
                    None => self.load_rows(cursor, start)[column as usize],
                };
                rows.push((cursor, start, (0..block / width).map(&mut column).collect()));
                covered = start + block;
            }
        }
        rows
    }

    fn store_rows(&mut self, cursor: Cursor, start: i32, columns: Vec<Vector>) {
        let rows = self.transposed(columns);
        for element in 0..usize::from(self.lanes()) {
            let (offset, block) = (start + element as i32 * cursor.stride as i32, (element / rows.len()) as u8);
            self.push(Op::StoreBlock { cursor, offset, block, value: rows[element % rows.len()] });
        }
    }
}
