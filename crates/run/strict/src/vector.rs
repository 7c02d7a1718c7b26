//! Runs a kernel lane by lane, with the longest vectors that a back end may choose, and then with the shortest.

use cerune_pir::vector::{
    Kernel, LaneBinary, MOST_BYTES, ROW_BYTES, Step, Stream, Total, float_bits, signed, unsigned,
};
use cerune_pir::{Region, Ty};

use crate::Checked;
use crate::interpreter::Interpreter;
use crate::memory::Scalar;
use crate::value::Value;

const SHORTEST_BYTES: u32 = 16;

impl Interpreter<'_, '_> {
    /// Takes the arguments that were just passed, and gives the iterations that it ran.
    pub fn run_kernel(&mut self, kernel: &Kernel, is_bundled: bool) -> Checked<Value> {
        let (count, width) = (self.arguments[0].defined("the count of a kernel")? as i64, kernel.width);
        let identity = |total: &Total| if let Total::Fold(op) = total { op.identity(width).unwrap_or(0) } else { 0 };
        let mut results: Vec<i64> = kernel.totals.iter().map(identity).collect();
        let mut done = 0;
        for lanes in [MOST_BYTES, SHORTEST_BYTES].map(|bytes| (bytes / u32::from(width)) as usize) {
            // As in a back end, a lane of the shorter vector takes over the sums of two.
            let share = |result: &i64| (0..lanes).map(|lane| (result + lane as i64).div_euclid(lanes as i64)).collect();
            let is_bounded = |total: &Total| matches!(total, Total::BoundedSum { .. });
            let mut sums: Vec<Vec<i64>> = results
                .iter()
                .zip(&kernel.totals)
                .map(|(result, total)| if is_bounded(total) { share(result) } else { Vec::new() })
                .collect();
            while done + lanes as i64 <= count {
                let Some(vectors) = self.compute_vector(kernel, (done, lanes), &mut sums, is_bundled)? else { break };
                self.commit_vector(kernel, done, &vectors, &mut results, is_bundled)?;
                done += lanes as i64;
                self.steps += (lanes * kernel.steps.len()) as u64;
            }
        }
        for (result, offset) in results.into_iter().zip((0..).step_by(8)) {
            let scalar = Scalar { pointer: self.arguments[1].plus(offset), ty: Ty::I64, region: Region::Any };
            self.memory.store(scalar, Value::number(result as u64), || true)?;
        }
        Ok(Value::number(done as u64))
    }

    fn scalar_of(&self, stream: &Stream, iteration: i64) -> Checked<Scalar> {
        let offset = i64::from(stream.offset) + iteration * i64::from(stream.stride);
        let pointer = self.arguments[usize::from(stream.argument)].plus(offset);
        if stream.has_gaps() {
            self.memory.check_extent(pointer, ROW_BYTES.into())?;
        }
        Ok(Scalar { pointer, ty: stream.ty, region: stream.region })
    }

    /// The lanes of each step, or `None` if one refuses.
    fn compute_vector(
        &self,
        kernel: &Kernel,
        (first, lanes): (i64, usize),
        sums: &mut [Vec<i64>],
        is_bundled: bool,
    ) -> Checked<Option<Vec<Vec<i64>>>> {
        let (width, mut is_refused) = (kernel.width, false);
        let mut vectors: Vec<Vec<i64>> = Vec::new();
        for step in &kernel.steps.rows {
            let mut vector = Vec::with_capacity(lanes);
            for (lane, iteration) in (0..lanes).zip(first..) {
                let get = |operand: cerune_pir::vector::Lanes| vectors[operand.0 as usize][lane];
                vector.push(match *step {
                    Step::Argument(argument) => self.arguments[usize::from(argument)].bits as i64,
                    Step::Constant(bits) => bits,
                    Step::Iteration => iteration,
                    Step::Load(stream) => {
                        let bits =
                            self.memory.load(self.scalar_of(&stream, iteration)?, || is_bundled)?.defined("a lane")?;
                        if stream.ty == Ty::F32 && width == 8 {
                            float_bits(8, f32::from_bits(bits as u32).into())
                        } else {
                            bits as i64
                        }
                    }
                    Step::Unary(op, only) => op.apply(width, get(only)),
                    Step::Binary(op, lhs, rhs) => op.apply(width, get(lhs), get(rhs)),
                    Step::Shift(op, only, count) => op.apply(width, get(only), count),
                    Step::Select(mask, then, otherwise) => get(mask) & get(then) | !get(mask) & get(otherwise),
                    Step::Refuse(only) => {
                        is_refused |= signed(width, get(only)) < 0;
                        0
                    }
                    Step::Store(_, only) => get(only),
                    Step::Gather(total, only) => {
                        if let Total::BoundedSum { bits } = kernel.totals[usize::from(total)] {
                            let (sum, share) = (&mut sums[usize::from(total)][lane], (1 << bits) / lanes as i64);
                            *sum = signed(width, sum.wrapping_add(get(only)));
                            is_refused |= !(-share..share).contains(sum);
                        }
                        get(only)
                    }
                });
            }
            vectors.push(vector);
        }
        Ok((!is_refused).then_some(vectors))
    }

    fn commit_vector(
        &mut self,
        kernel: &Kernel,
        first: i64,
        vectors: &[Vec<i64>],
        results: &mut [i64],
        is_bundled: bool,
    ) -> Checked {
        let width = kernel.width;
        for (step, vector) in kernel.steps.rows.iter().zip(vectors) {
            for (&lane, iteration) in vector.iter().zip(first..) {
                match *step {
                    Step::Store(stream, _) => {
                        let bits = if stream.ty == Ty::F32 && width == 8 {
                            float_bits(4, f64::from_bits(lane as u64))
                        } else {
                            lane
                        };
                        let value = Value::number(stream.ty.wrap(bits) as u64);
                        self.memory.store(self.scalar_of(&stream, iteration)?, value, || is_bundled)?;
                    }
                    Step::Gather(total, _) => {
                        let result = &mut results[usize::from(total)];
                        *result = match kernel.totals[usize::from(total)] {
                            Total::Fold(op) => op.apply(width, *result, lane),
                            Total::WideSum => result.wrapping_add(unsigned(width, lane) as i64),
                            Total::BoundedSum { .. } => LaneBinary::Add.apply(width, *result, lane),
                        };
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
